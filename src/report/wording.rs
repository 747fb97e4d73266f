//! The words that the text and the page share.

use std::fmt;

use super::FunctionReport;
use super::picture::{FramePicture, Lane, Pointer, PointerReason, Reason};
use crate::analysis::resources::{KernelFigures, Limit, Resource};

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

impl FunctionReport {
    /// Each figure that it has, with what it is called.
    pub(super) fn rows(&self) -> Vec<(&'static str, String)> {
        let figures = &self.figures;
        let mut rows =
            vec![("SGPRs", figures.sgprs.to_string()), ("VGPRs", figures.vgprs.to_string())];
        rows.extend(figures.agprs.map(|count| ("AGPRs", count.to_string())));
        rows.extend(figures.total_vgprs.map(|count| ("total VGPRs", count.to_string())));
        let growth = if figures.dynamic_stack { ", and it can grow at run time" } else { "" };
        rows.push(("scratch", format!("{} bytes a lane{growth}", figures.scratch_size)));
        if let Some(kernel) = &figures.kernel {
            rows.extend(
                (kernel.lds_size > 0).then(|| ("LDS", format!("{} bytes", kernel.lds_size))),
            );
            let KernelFigures { sgpr_blocks, vgpr_blocks, vgprs_for_waves_per_eu, .. } = kernel;
            let blocks = format!(
                "SGPR blocks {sgpr_blocks}, VGPR blocks {vgpr_blocks} (for {vgprs_for_waves_per_eu} VGPRs)"
            );
            rows.push(("descriptor", blocks));
            rows.push(("occupancy", occupancy(kernel)));
        }
        rows
    }
}

fn occupancy(kernel: &KernelFigures) -> String {
    let waves = format!("{} of {} waves", kernel.occupancy, kernel.max_occupancy);
    if kernel.occupancy_limits.is_empty() {
        return waves;
    }
    let limits = kernel.occupancy_limits.iter();
    let names: Vec<_> = limits.clone().map(|limit| limit.by.title()).collect();
    let savings: Option<Vec<_>> = limits.map(Limit::saving).collect();
    let advice = savings
        .map(|savings| format!("; {} would gain a wave", savings.join(" and ")))
        .unwrap_or_default();
    format!("{waves}, limited by {}{advice}", names.join(" and "))
}

impl Resource {
    fn title(self) -> &'static str {
        match self {
            Self::Vgprs => "VGPRs",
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
