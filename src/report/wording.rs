//! The words that the text and the page share.

use std::fmt;

use super::Report;
use super::agreement::FunctionReport;
use super::findings::{Findings, Portable, Usage};
use super::live::{Live, LiveReg, Peak};
use super::picture::{FramePicture, Lane, Pointer, PointerReason, Reason};
use crate::analysis::pressure::Kind;
use crate::analysis::resources::{Figures, KernelFigures, Limit, Occupancy, Overrun, Resource};

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(match self {
            Self::CalleeSaved => "callee-saved",
            Self::WwmInactiveLanes => "inactive lanes of a WWM register",
            Self::WwmAllLanes => "all lanes of a callee-saved WWM register",
            Self::FramePointer => "the caller's frame pointer",
            Self::BasePointer => "the caller's base pointer",
            Self::ReturnAddress => "return address",
            Self::Spill => "spill",
            Self::Object => "object",
            Self::DynamicObject => "object, sized at run time",
            Self::Argument => "stack argument",
            Self::EmergencySlot => "emergency slot, in case no register is free",
            Self::OutgoingArguments => "reserved for the largest call's arguments",
            Self::Padding => "padding",
        })
    }
}

/// The reasons that are drawn in one colour.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Group {
    Saved,
    WholeWave,
    Spill,
    Object,
    Unused,
}

impl Reason {
    pub(super) fn group(self) -> Group {
        match self {
            Self::CalleeSaved | Self::FramePointer | Self::BasePointer | Self::ReturnAddress => {
                Group::Saved
            }
            Self::WwmInactiveLanes | Self::WwmAllLanes => Group::WholeWave,
            Self::Spill | Self::EmergencySlot => Group::Spill,
            Self::Object | Self::DynamicObject | Self::Argument => Group::Object,
            Self::OutgoingArguments | Self::Padding => Group::Unused,
        }
    }
}

impl PointerReason {
    fn clause(self) -> &'static str {
        match self {
            Self::Calls => "the function has a frame and makes calls",
            Self::Realigned => "the frame is realigned",
            Self::DynamicAlloca => "an alloca moves the stack pointer",
            Self::FrameAddressTaken => "the frame's address is taken",
            Self::StackMap => "the function has a stack map",
            Self::DynamicVgprs => "scratch starts with room for dynamic VGPRs",
            Self::Attribute => "the frame-pointer attribute asks for one",
        }
    }
}

impl fmt::Display for Pointer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let reasons: Vec<_> = self.reasons.iter().map(|reason| reason.clause()).collect();
        write!(f, "{}, because {}", self.register, reasons.join(" and "))?;
        self.saved_in.iter().try_for_each(|copy| write!(f, "; the caller's is kept in {copy}"))
    }
}

impl FramePicture {
    /// Each pointer that it has, with what it is called.
    pub(super) fn pointers(&self) -> impl Iterator<Item = (&'static str, &Pointer)> {
        let both = [("frame pointer", &self.frame_pointer), ("base pointer", &self.base_pointer)];
        both.into_iter().filter_map(|(title, pointer)| Some((title, pointer.as_ref()?)))
    }
}

impl Lane {
    pub(super) fn place(&self) -> String {
        format!("{} lane {}", self.vgpr, self.lane)
    }
}

/// `LLVM 22`, `LLVM 21 or 22`, `LLVM 18, 19 or 20`.
pub fn release_list(releases: &[u32]) -> String {
    let numbers: Vec<String> = releases.iter().map(u32::to_string).collect();
    match numbers.split_last() {
        Some((last, others @ [_, ..])) => format!("LLVM {} or {last}", others.join(", ")),
        _ => format!("LLVM {}", numbers.concat()),
    }
}

impl Report {
    pub(super) fn release(&self) -> String {
        let known = release_list(&self.releases);
        if self.newer { format!("newer than {known}") } else { known }
    }
}

impl FunctionReport {
    pub(super) fn target(&self) -> String {
        let processor = self.agreed(|findings| findings.processor).flatten();
        let wave_size = self.agreed(|findings| findings.wave_size).flatten();
        let wave = wave_size.map(|size| format!(", wave{size}")).unwrap_or_default();
        format!("{}{wave}", processor.unwrap_or("unknown processor"))
    }
}

type Row = (&'static str, String);

impl Findings {
    /// Each figure that it has, with what it is called.
    pub(super) fn rows(&self) -> Vec<Row> {
        let mut rows = match &self.usage {
            Usage::Allocated(figures) => allocated_rows(figures),
            Usage::Portable(figures) => portable_rows(figures),
            Usage::Live(live) => live_rows(live),
            Usage::Uncounted {} => Vec::new(),
        };
        if let Some(waves) = self.usage.waves() {
            let more =
                if self.dynamic_lds { ", and more at launch: give it with --lds" } else { "" };
            let has_lds = waves.lds_size > 0 || self.dynamic_lds;
            rows.extend(has_lds.then(|| ("LDS", format!("{} bytes{more}", waves.lds_size))));
            rows.push(("occupancy", self.occupancy(waves)));
        }
        rows
    }

    fn occupancy(&self, waves: &Occupancy) -> String {
        // Allocation may need more registers than are live, and the launch more LDS.
        let is_bound = self.usage.live().is_some() || self.dynamic_lds;
        let (bound, verb) = if is_bound { ("at most ", "allow") } else { ("", "gain") };
        let mut text = format!("{bound}{} of {} waves", waves.occupancy, waves.max_occupancy);
        if self.usage.live().is_some_and(|live| live.overrun != Overrun::default()) {
            text += " without spills";
        }
        if let Some(llc) = waves.llc_occupancy {
            text += &format!(" (llc says {llc}, but LDS comes in whole blocks)");
        }
        let limits = &waves.occupancy_limits;
        if limits.is_empty() {
            return text;
        }
        let names: Vec<_> = limits.iter().map(|limit| limit.by.title()).collect();
        text += &format!(", limited by {}", names.join(" and "));
        if let Some(savings) = limits.iter().map(Limit::saving).collect::<Option<Vec<_>>>() {
            let wave = if is_bound { "another" } else { "a wave" };
            text += &format!("; {} would {verb} {wave}", savings.join(" and "));
        }
        text
    }
}

fn allocated_rows(figures: &Figures) -> Vec<Row> {
    let mut rows = vec![("SGPRs", figures.sgprs.to_string()), ("VGPRs", figures.vgprs.to_string())];
    rows.extend(figures.agprs.map(|count| ("AGPRs", count.to_string())));
    rows.extend(figures.total_vgprs.map(|count| ("total VGPRs", count.to_string())));
    rows.push(scratch_row(figures.scratch_size, figures.dynamic_stack));
    if let Some(kernel) = &figures.kernel {
        let KernelFigures { sgpr_blocks, vgpr_blocks, vgprs_for_waves_per_eu: vgprs, .. } = kernel;
        let blocks =
            format!("SGPR blocks {sgpr_blocks}, VGPR blocks {vgpr_blocks} (for {vgprs} VGPRs)");
        rows.push(("descriptor", blocks));
    }
    rows
}

fn portable_rows(figures: &Portable) -> Vec<Row> {
    let sgprs = format!("{}, and those behind $vcc and its like", figures.numbered_sgprs);
    let mut rows = vec![("SGPRs", sgprs), ("VGPRs", figures.vgprs.to_string())];
    rows.extend(figures.agprs.map(|count| ("AGPRs", count.to_string())));
    rows.push(scratch_row(figures.scratch_size, figures.dynamic_stack));
    rows
}

fn scratch_row(size: u64, can_grow: bool) -> Row {
    let growth = if can_grow { ", and it can grow at run time" } else { "" };
    ("scratch", format!("{size} bytes a lane{growth}"))
}

fn live_rows(live: &Live) -> Vec<Row> {
    let mut rows = vec![
        ("live SGPRs", live.max_live_sgprs.to_string()),
        ("live VGPRs", live.max_live_vgprs.to_string()),
    ];
    rows.extend(live.max_live_agprs.map(|count| ("live AGPRs", count.to_string())));
    let budgets =
        [(live.overrun.sgpr_budget, "SGPRs"), (live.overrun.vector_budget, "vector registers")];
    let overrun: Vec<_> =
        budgets.iter().filter_map(|(most, kind)| Some(format!("{} {kind}", (*most)?))).collect();
    if !overrun.is_empty() {
        rows.push(("spills", format!("likely: it may use only {}", overrun.join(" and "))));
    }
    rows
}

impl Peak {
    pub(super) fn heading(&self) -> String {
        format!("{}s peak at {} after line {}", self.kind.title(), self.count, self.line)
    }
}

impl LiveReg {
    /// Where it is written and where it is next read.
    pub(super) fn lines(&self) -> [String; 2] {
        [(self.written, "below"), (self.next_read, "above")]
            .map(|(line, otherwise)| line.map_or(otherwise.to_owned(), |line| line.to_string()))
    }
}

impl Kind {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Sgpr => "SGPR",
            Self::Vgpr => "VGPR",
            Self::Agpr => "AGPR",
        }
    }

    pub(super) fn counted(self, count: u32) -> String {
        format!("{count} {}{}", self.title(), if count == 1 { "" } else { "s" })
    }
}

impl Resource {
    fn title(self) -> &'static str {
        match self {
            Self::Vgprs => "VGPRs",
            Self::Agprs => "AGPRs",
            Self::Sgprs => "SGPRs",
            Self::Lds => "LDS",
            Self::WorkGroupSize => "the work group size",
            Self::WavesPerEu => "amdgpu-waves-per-eu",
        }
    }
}

impl Limit {
    fn saving(&self) -> Option<String> {
        let fewer = self.fewer?;
        let plural = if fewer == 1 { "" } else { "s" };
        Some(match self.by {
            Resource::Lds => format!("{fewer} byte{plural} less of LDS"),
            by => format!("{fewer} {}{plural} fewer", by.title().trim_end_matches('s')),
        })
    }
}
