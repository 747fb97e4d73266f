//! A function's register pressure in the terms of its file: lines, and registers as written.

use std::cmp::Reverse;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::analysis::pressure::{self, Counts, Kind, Pressure};
use crate::analysis::resources::{Occupancy, Overrun};
use crate::diagnostic::{Source, Span};
use crate::mir::{Context, Function, VirtReg};

#[derive(Debug, Serialize)]
pub struct Live {
    pub max_live_sgprs: u32,
    pub max_live_vgprs: u32,
    /// Only where there are AGPRs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_live_agprs: Option<u32>,
    /// None if the processor is not known.
    #[serde(flatten)]
    pub waves: Option<Occupancy>,
    #[serde(flatten)]
    pub overrun: Overrun,
    pub peaks: Vec<Peak>,
    #[serde(skip)]
    pub samples: Vec<Sample>,
}

/// The pressure after a line.
#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub line: usize,
    pub starts_block: bool,
    pub live: Counts,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Peak {
    pub kind: Kind,
    pub count: u32,
    /// The instruction or block label after which the count is first reached.
    pub line: usize,
    pub text: String,
    /// Largest first.
    pub live: Vec<LiveReg>,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct LiveReg {
    pub register: String,
    pub class: &'static str,
    pub count: u32,
    /// The nearest line above the peak that writes it, and below that reads it. A value that goes
    /// round a loop may lack either.
    pub written: Option<usize>,
    pub next_read: Option<usize>,
}

impl Live {
    pub fn of(
        cx: &Context,
        func: &Function,
        pressure: &Pressure,
        waves: Option<Occupancy>,
        lines: &Lines,
    ) -> Self {
        let Counts { sgprs, vgprs, agprs } = pressure.max;
        let sample = |point: &pressure::Point| Sample {
            line: lines.number(point.span(func)),
            starts_block: point.after.is_none(),
            live: point.live,
        };
        Self {
            max_live_sgprs: sgprs,
            max_live_vgprs: vgprs,
            max_live_agprs: (cx.target.has_mai() || agprs > 0).then_some(agprs),
            overrun: waves
                .as_ref()
                .map(|_| Overrun::of(cx, func, pressure.max))
                .unwrap_or_default(),
            waves,
            peaks: pressure.peaks.iter().map(|peak| Peak::of(func, peak, lines)).collect(),
            samples: pressure.points.iter().map(sample).collect(),
        }
    }
}

impl Peak {
    fn of(func: &Function, peak: &pressure::Peak, lines: &Lines) -> Self {
        let span = peak.point.span(func);
        let describe = |&(reg, count): &(VirtReg, u32)| {
            let (register, class) = (written_name(func, reg), func.vregs[reg].constraint.name());
            (reg, LiveReg { register, class, count, written: None, next_read: None })
        };
        let mut live: FxHashMap<_, _> = peak.live.iter().map(describe).collect();
        for inst in func.all_insts().map(|inst| &func[inst]).filter(|inst| !inst.is_debug()) {
            let is_above = inst.span.start <= span.start;
            for operand in inst.regs() {
                let Some(reg) = operand.reg.virt().and_then(|reg| live.get_mut(&reg)) else {
                    continue;
                };
                if is_above && operand.is_def() {
                    reg.written = Some(lines.number(inst.span));
                } else if !is_above && operand.is_use() && operand.reads() {
                    reg.next_read.get_or_insert_with(|| lines.number(inst.span));
                }
            }
        }
        let mut live: Vec<_> = peak.live.iter().filter_map(|(reg, _)| live.remove(reg)).collect();
        live.sort_by_key(|reg| (Reverse(reg.count), reg.written));
        let (count, text) = (peak.point.live[peak.kind], lines.text(span).to_owned());
        Self { kind: peak.kind, count, line: lines.number(span), text, live }
    }
}

pub fn written_name(func: &Function, reg: VirtReg) -> String {
    match (func.vregs[reg].name, func.vregs[reg].written_number) {
        (Some(name), _) => format!("%{}", &func.names[name]),
        (None, Some(number)) => format!("%{number}"),
        (None, None) => format!("%{}", reg.index()),
    }
}

/// Finds lines without counting from the top each time.
pub struct Lines<'a> {
    text: &'a str,
    ends: OnceLock<Vec<usize>>,
}

impl<'a> Lines<'a> {
    pub fn of(source: Source<'a>) -> Self {
        Self { text: source.text, ends: OnceLock::new() }
    }

    fn number(&self, span: Span) -> usize {
        let ends =
            self.ends.get_or_init(|| memchr::memchr_iter(b'\n', self.text.as_bytes()).collect());
        ends.partition_point(|&end| end < span.start as usize) + 1
    }

    /// From the start of `span` to the end of its line.
    fn text(&self, span: Span) -> &'a str {
        self.text[span.start as usize..].lines().next().unwrap_or("").trim()
    }
}
