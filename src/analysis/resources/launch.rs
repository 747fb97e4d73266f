//! What it takes to start a kernel or a shader: the registers that it is granted.

use serde::Serialize;

use super::demand::{Demand, Xnack};
use super::occupancy::Occupancy;
use super::total_vgprs;
use crate::mir::{Context, Function, Parameter};
use crate::target::{
    CallingConv, Generation, INIT_BUG_SGPRS, Os, Target, VgprFile, WaveRequest, feature,
};

/// A descriptor counts SGPRs in blocks of this many.
const SGPR_BLOCK: u32 = 8;

/// A pixel shader's first parameters are the inputs that `psInputAddr` has a bit for.
const PIXEL_INPUTS: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct Launch {
    filled: Filled,
    xnack: Xnack,
    pub request: WaveRequest,
    pub lds_size: u32,
    pub file: VgprFile,
}

/// The registers that the hardware fills, which a wave must have whether or not it reads them.
#[derive(Clone, Copy, Debug, Default)]
struct Filled {
    sgprs: u32,
    /// `$vcc` and its like come on top of `sgprs`.
    below_hidden: bool,
    vgprs: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct KernelFigures {
    pub sgpr_blocks: u32,
    pub vgpr_blocks: u32,
    /// More than it uses, if `amdgpu-waves-per-eu` must keep waves out.
    pub vgprs_for_waves_per_eu: u32,
    #[serde(flatten)]
    pub waves: Occupancy,
}

impl Launch {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let (info, convention) = (&func.info, cx.ir.calling_conv);
        let filled = if cx.release.records_dispatch_registers() {
            let vgprs = Some(info.num_wave_dispatch_vgprs).filter(|&count| count > 0);
            Filled { sgprs: info.num_wave_dispatch_sgprs, below_hidden: true, vgprs }
        } else if convention.is_shader() {
            Filled::by_parameters(cx, func)
        } else {
            Filled::default()
        };
        // The header and the IR may claim any number; no wave has more than this.
        let cap = |count: u32| count.min(u16::MAX.into());
        Self {
            filled: Filled { sgprs: cap(filled.sgprs), vgprs: filled.vgprs.map(cap), ..filled },
            xnack: Xnack::of_module(cx),
            request: cx.wave_request(),
            lds_size: info.lds_size,
            file: cx.vgpr_file(),
        }
    }

    /// The SGPRs and the VGPRs that each wave needs.
    pub fn registers(&self, target: &Target, demand: &Demand) -> (u32, u32) {
        let hidden = demand.hidden_sgprs(target, self.xnack);
        let filled = self.filled.sgprs + if self.filled.below_hidden { hidden } else { 0 };
        let sgprs = if target.has(feature::SGPR_INIT_BUG) {
            INIT_BUG_SGPRS
        } else {
            filled.max(demand.sgprs + hidden)
        };
        // llc compares with the total here, and so counts the AGPRs of such a function twice.
        let with_agprs = total_vgprs(target, demand.vgprs, demand.agprs);
        (sgprs, self.filled.vgprs.map_or(demand.vgprs, |filled| filled.max(with_agprs)))
    }

    /// The SGPRs and the vector registers that each wave takes, which may be more than it needs.
    pub fn claims(&self, target: &Target, demand: &Demand) -> (u32, u32) {
        let (sgprs, vgprs) = self.registers(target, demand);
        let (least_sgprs, least_vgprs) = self.least_claims(target);
        (sgprs.max(least_sgprs), total_vgprs(target, vgprs, demand.agprs).max(least_vgprs))
    }

    /// What a wave takes just to keep out more waves than were asked for.
    pub fn least_claims(&self, target: &Target) -> (u32, u32) {
        let waves = self.request.granted(target).max;
        let sgprs = if target.has(feature::SGPR_INIT_BUG) { 0 } else { target.min_sgprs(waves) };
        (sgprs, self.file.fewest(waves).max(1))
    }

    pub fn figures(&self, target: &Target, demand: &Demand) -> KernelFigures {
        let (sgprs, vgprs) = self.claims(target, demand);
        let ignores_sgprs = target.generation() >= Generation::Gfx10
            && target.release().zeroes_ignored_sgpr_blocks();
        KernelFigures {
            sgpr_blocks: if ignores_sgprs { 0 } else { sgprs.saturating_sub(1) / SGPR_BLOCK },
            vgpr_blocks: (vgprs - 1) / target.vgpr_encoding_granule(),
            vgprs_for_waves_per_eu: vgprs,
            waves: Occupancy::of(target, self, demand),
        }
    }
}

impl Filled {
    fn by_parameters(cx: &Context, func: &Function) -> Self {
        let dwords = |parameter: &Parameter| {
            u32::try_from(parameter.bits.div_ceil(u32::BITS.into())).unwrap_or(u32::MAX)
        };
        let parameters = cx.ir.parameters.iter();
        let vectors: Vec<u32> = parameters.clone().filter(|it| !it.is_in_reg).map(dwords).collect();
        let has_inputs = cx.ir.calling_conv == CallingConv::Ps && cx.target.os() != Os::AmdHsa;
        // An input past the last enabled one takes room only if further parameters lie behind it.
        let end = if vectors.len() > PIXEL_INPUTS {
            PIXEL_INPUTS
        } else {
            func.info.ps_input_enable.max(1).ilog2() as usize + 1
        };
        let is_filled = |index: usize| {
            !has_inputs
                || index >= PIXEL_INPUTS
                || (index < end && func.info.ps_input_addr >> index & 1 == 1)
        };
        let filled_vectors = vectors.iter().enumerate().filter(|&(index, _)| is_filled(index));
        Self {
            sgprs: parameters.filter(|it| it.is_in_reg).map(dwords).fold(0, u32::saturating_add),
            below_hidden: false,
            vgprs: Some(filled_vectors.map(|(_, &count)| count).fold(0, u32::saturating_add)),
        }
    }
}
