//! What a file's functions need, under one release.

use rustc_hash::FxHashSet;
use serde::Serialize;

use super::live::{Lines, Live, written_name};
use super::{FramePicture, Options};
use crate::analysis::pressure::{Mention, Pressure, Uncountable};
use crate::analysis::resources::{self, Figures, Occupancy, Summary};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Align, Context, Function};
use crate::target::PhysReg;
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
    /// It is from an LLVM newer than any that we know.
    #[serde(skip)]
    pub is_newer: bool,
    /// None if nobody named it.
    pub processor: Option<&'static str>,
    /// None unless the target is known.
    pub wave_size: Option<u32>,
    #[serde(flatten)]
    pub usage: Usage,
    #[serde(flatten)]
    none_live: Option<NoneLive>,
    /// The launch adds LDS, and nobody said how much.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub dynamic_lds: bool,
    pub frame: FramePicture,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum Usage {
    Allocated(Figures),
    Portable(Portable),
    /// Before register allocation.
    Live(Live),
    Uncounted {},
}

/// The pressure after allocation, when no virtual register is left: zeros, as llc prints.
#[derive(Debug, Default, Serialize)]
struct NoneLive {
    max_live_sgprs: u32,
    max_live_vgprs: u32,
}

/// The figures that do not depend on the processor.
#[derive(Debug, Serialize)]
pub struct Portable {
    pub numbered_sgprs: u32,
    pub vgprs: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agprs: Option<u32>,
    pub scratch_size: u64,
    pub dynamic_stack: bool,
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
        // llc records its `-mcpu` in what it writes. With none there or here, it compiled for
        // `generic`.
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
            let unknown = summary.unknown_register().map(|reg| unknown_register(&func, reg));
            Ok((summary, (found, unknown)))
        });
        let errors: Vec<Diagnostic> =
            read.iter().filter_map(|read| read.as_ref().err().cloned()).collect();
        if !errors.is_empty() {
            return Err(errors);
        }
        let (summaries, found): (Vec<_>, Vec<_>) = read.into_iter().flatten().unzip();

        let (mut functions, mut warnings) = (Vec::new(), file.notes());
        for ((found, unknown), figures) in found.into_iter().zip(resources::figures(&summaries)) {
            warnings.extend(unknown);
            let Some((mut findings, own)) = found else { continue };
            figures.into_iter().for_each(|figures| findings.settle(figures, options));
            functions.push(findings);
            warnings.extend(own);
        }
        // What holds of a whole file is said once.
        let mut said = FxHashSet::default();
        warnings.retain(|warning| said.insert(warning.message().to_owned()));
        Ok(Self { llvm: file.release().number(), functions, warnings })
    }
}

impl Findings {
    fn settle(&mut self, mut figures: Figures, options: &Options) {
        // llc never sees dynamic LDS, and newer ones round LDS up as we do.
        let is_llcs = !self.is_newer && options.dynamic_lds.is_none();
        if let Some(kernel) = figures.kernel.as_mut().filter(|_| !is_llcs) {
            kernel.waves.llc_occupancy = None;
        }
        let Figures { numbered_sgprs, vgprs, scratch_size, dynamic_stack, .. } = figures;
        let agprs = figures.agprs.filter(|&count| count > 0);
        self.none_live = Some(NoneLive::default());
        self.usage = match self.wave_size {
            Some(_) => Usage::Allocated(figures),
            None => Usage::Portable(Portable {
                numbered_sgprs,
                vgprs,
                agprs,
                scratch_size,
                dynamic_stack,
            }),
        };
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
    fn examine(&self) -> (Findings, Vec<Diagnostic>) {
        let Self { cx, func, options, .. } = self;
        let mut warnings = Vec::from_iter(self.unknown_target());
        let target = Some(cx.target).filter(|_| warnings.is_empty());
        let mut findings = Findings {
            name: func.name.clone(),
            span: func.span,
            is_newer: func.side.is_newer,
            processor: self.has_processor.then(|| cx.target.cpu()),
            wave_size: target.map(|target| target.wave_size()),
            usage: Usage::Uncounted {},
            none_live: None,
            dynamic_lds: func.info.dyn_lds_align != Align::BYTE && options.dynamic_lds.is_none(),
            frame: FramePicture::default(),
        };
        if resources::is_allocated(func) {
            findings.frame = FramePicture::of(cx, func);
            warnings.extend((!findings.frame.is_lowered).then(|| not_lowered(func)));
            return (findings, warnings);
        }
        match Pressure::of(cx, func) {
            Ok(pressure) => {
                let waves = target.map(|_| resources::occupancy_at(cx, func, pressure.max));
                findings.usage = Usage::Live(Live::of(cx, func, &pressure, waves, self.lines));
                warnings.extend(pressure.unwritten_read.map(|read| unwritten(func, read)));
            }
            Err(cause) => warnings.push(uncountable(func, cause)),
        }
        (findings, warnings)
    }

    fn unknown_target(&self) -> Option<Diagnostic> {
        let warning = if self.has_processor {
            let unknown = self.cx.unknown(self.func)?;
            Diagnostic::warning(format!("the figures that depend on {unknown} are left out"))
        } else {
            Diagnostic::warning(
                "no processor is named, so the figures that depend on it are left out",
            )
            .help("name it, as in -mcpu=gfx942")
        };
        Some(warning.at(self.func.span))
    }
}

fn unknown_register(func: &Function, reg: PhysReg) -> Diagnostic {
    let name = &func.name;
    let message = format!("{reg} may be of any kind, so '{name}' and its callers have no figures");
    Diagnostic::warning(message).at(func.span)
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
    Diagnostic::warning(format!("{reg} is read before anything in '{}' writes it", func.name))
        .at(span)
        .help("move this below the write; until then the pressure leaves that value out")
}

fn uncountable(func: &Function, cause: Uncountable) -> Diagnostic {
    let (Uncountable::Class(mention) | Uncountable::SubReg(mention, _)) = cause;
    let what = match (cause, func.vregs[mention.reg].class()) {
        (Uncountable::SubReg(_, sub), _) => format!("the unknown sub-register '{}'", sub.name()),
        (_, Some(class)) => format!("the unknown register class '{}'", class.lower_name()),
        (_, None) => "no register class".to_owned(),
    };
    let (reg, name) = (written_name(func, mention.reg), &func.name);
    Diagnostic::warning(format!("{reg} has {what}, so '{name}' has no figures")).at(mention.span)
}
