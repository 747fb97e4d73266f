//! What a file's functions need, under one release.

use serde::Serialize;

use super::live::{Lines, Live, written_name};
use super::{FramePicture, Options};
use crate::analysis::pressure::{Mention, Pressure, Unclassed};
use crate::analysis::resources::{self, Figures, Occupancy, Summary};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Align, Context, Function};
use crate::text::File;

pub struct Reading {
    pub llvm: u32,
    /// The functions that were asked for.
    pub functions: Vec<Findings>,
    pub warnings: Vec<Diagnostic>,
}

#[derive(Debug, Serialize)]
pub struct Findings {
    pub name: String,
    #[serde(skip)]
    pub span: Span,
    /// None if nobody named it, as is `wave_size`.
    pub processor: Option<&'static str>,
    pub wave_size: Option<u32>,
    #[serde(flatten)]
    pub usage: Usage,
    /// The launch adds LDS, and nobody said how much.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dynamic_lds: bool,
    pub frame: FramePicture,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Usage {
    Allocated(Figures),
    /// The figures that are the same on every processor.
    Portable {
        vgprs: u32,
        scratch_size: u64,
        dynamic_stack: bool,
    },
    /// Before register allocation.
    Live(Live),
    Uncounted {},
}

impl Usage {
    pub fn allocated(&self) -> Option<&Figures> {
        if let Self::Allocated(figures) = self { Some(figures) } else { None }
    }

    pub fn live(&self) -> Option<&Live> {
        if let Self::Live(live) = self { Some(live) } else { None }
    }

    pub fn waves(&self) -> Option<&Occupancy> {
        match self {
            Self::Live(live) => live.waves.as_ref(),
            other => Some(&other.allocated()?.kernel.as_ref()?.waves),
        }
    }
}

impl Reading {
    pub fn of(file: &File, options: &Options) -> Result<Self, Vec<Diagnostic>> {
        let lines = Lines::of(file.source());
        // llc records its `-mcpu` in what it writes. With none there or here, it compiled for `generic`.
        let is_generic = options.has_triple && file.ir_text().contains("; ModuleID = ");
        let read = file.map(|index| {
            let (cx, mut func) = file.read(index)?;
            if cx.ir.calling_conv.is_entry() {
                let dynamic = options.dynamic_lds.unwrap_or(0);
                func.info.lds_size = func.info.lds_size.saturating_add(dynamic);
            }
            let summary = Summary::of(&cx, &func);
            let has_processor = is_generic || file.names_processor(index);
            let subject = Subject { has_processor, cx, func: &func, options, lines: &lines };
            let found = (options.selects)(&func.name).then(|| subject.examine());
            Ok((summary, found))
        });
        let errors: Vec<Diagnostic> =
            read.iter().filter_map(|read| read.as_ref().err().cloned()).collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        let (summaries, found): (Vec<_>, Vec<_>) = read.into_iter().flatten().unzip();

        let (mut functions, mut warnings) = (Vec::new(), file.notes());
        for (found, figures) in found.into_iter().zip(resources::figures(&summaries)) {
            let Some((mut findings, warning)) = found else { continue };
            if let Some(figures) = figures {
                let Figures { vgprs, scratch_size, dynamic_stack, .. } = figures;
                findings.usage = match findings.processor {
                    Some(_) => Usage::Allocated(figures),
                    None => Usage::Portable { vgprs, scratch_size, dynamic_stack },
                };
            }
            functions.push(findings);
            warnings.extend(warning);
        }
        warnings.extend(functions.iter().find(|it| it.processor.is_none()).map(no_processor));
        Ok(Self { llvm: file.release().number(), functions, warnings })
    }
}

/// One function, while it is in memory.
struct Subject<'a> {
    has_processor: bool,
    cx: Context<'a>,
    func: &'a Function,
    options: &'a Options<'a>,
    lines: &'a Lines<'a>,
}

impl Subject<'_> {
    /// All but the figures that depend on callees, and what it leaves out.
    fn examine(&self) -> (Findings, Option<Diagnostic>) {
        let Self { cx, func, .. } = self;
        let target = Some(cx.target).filter(|_| self.has_processor);
        let mut findings = Findings {
            name: func.name.clone(),
            span: func.span,
            processor: target.map(|target| target.cpu()),
            wave_size: target.map(|target| target.wave_size()),
            usage: Usage::Uncounted {},
            dynamic_lds: func.info.dyn_lds_align != Align::BYTE
                && self.options.dynamic_lds.is_none(),
            frame: FramePicture::default(),
        };
        if resources::is_allocated(func) {
            findings.frame = FramePicture::of(cx, func);
            let warning = (!findings.frame.is_lowered).then(|| not_lowered(func));
            return (findings, warning);
        }
        match Pressure::of(cx, func) {
            Ok(pressure) => {
                let waves = target.map(|_| resources::occupancy_at(cx, func, pressure.max));
                findings.usage = Usage::Live(Live::of(cx, func, &pressure, waves, self.lines));
                (findings, pressure.unwritten_read.map(|read| unwritten(func, read)))
            }
            Err(unclassed) => (findings, Some(no_class(func, unclassed))),
        }
    }
}

fn no_processor(function: &Findings) -> Diagnostic {
    let name = &function.name;
    let message = format!(
        "no processor is named for '{name}', so the figures that depend on it are left out"
    );
    Diagnostic::warning(message).at(function.span).help("name it, as in -mcpu=gfx942")
}

fn not_lowered(func: &Function) -> Diagnostic {
    let name = &func.name;
    let message = format!(
        "the frame of '{name}' is not laid out yet, so its figures leave out the frame code"
    );
    Diagnostic::warning(message).at(func.span).help("run -run-pass=prologepilog first")
}

fn unwritten(func: &Function, Mention { reg, span }: Mention) -> Diagnostic {
    let reg = written_name(func, reg);
    Diagnostic::warning(format!("{reg} is read before anything writes it"))
        .at(span)
        .help("move this below the write; until then the pressure leaves that value out")
}

fn no_class(func: &Function, Unclassed(Mention { reg, span }): Unclassed) -> Diagnostic {
    let (reg, name) = (written_name(func, reg), &func.name);
    Diagnostic::warning(format!("{reg} has no register class, so '{name}' has no figures"))
        .at(span)
        .help("give MIR from after instruction selection: llc -stop-before=machine-scheduler")
}
