//! What it takes to start a kernel or a shader: the registers that it is granted, and how many waves then fit.

use serde::Serialize;

use super::demand::{Demand, Xnack};
use super::total_vgprs;
use crate::mir::{Context, Function, Parameter};
use crate::target::{
    Bounds, CallingConv, Generation, INIT_BUG_SGPRS, Os, Target, VgprFile, feature,
};

/// A descriptor counts SGPRs in blocks of this many.
const SGPR_BLOCK: u32 = 8;

/// A pixel shader's first parameters are the inputs that `psInputAddr` has a bit for.
const PIXEL_INPUTS: usize = 16;

#[derive(Clone, Debug)]
pub struct Launch {
    filled: Filled,
    xnack: Xnack,
    max_waves: u32,
    work_items: Bounds,
    lds_size: u32,
    file: VgprFile,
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
    /// The vector registers that it claims: more than it uses, if `amdgpu-waves-per-eu` must keep waves out.
    pub vgprs_for_waves_per_eu: u32,
    pub lds_size: u32,
    /// Waves on each SIMD.
    pub occupancy: u32,
    pub max_occupancy: u32,
    /// Each thing that, alone, would keep occupancy where it is. Empty at `max_occupancy`.
    pub occupancy_limits: Vec<Limit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Limit {
    pub by: Resource,
    /// How many registers or bytes fewer would let in another wave, as far as this limit goes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fewer: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Vgprs,
    Sgprs,
    Lds,
    WorkGroupSize,
    WavesPerEu,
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
            max_waves: cx.waves_per_eu().max,
            work_items: cx.flat_work_group_size(),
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

    pub fn figures(&self, target: &Target, sgprs: u32, vgprs: u32) -> KernelFigures {
        let claimed_sgprs = if target.has(feature::SGPR_INIT_BUG) {
            sgprs
        } else {
            sgprs.max(target.min_sgprs(self.max_waves))
        };
        let claimed_vgprs = vgprs.max(self.file.fewest(self.max_waves)).max(1);
        let by_registers =
            target.occupancy_for_sgprs(claimed_sgprs).min(self.file.occupancy(claimed_vgprs));
        let occupancy =
            by_registers.min(target.occupancy_for_groups(self.work_items, self.lds_size));
        let ignores_sgprs = target.generation() >= Generation::Gfx10
            && target.release().zeroes_ignored_sgpr_blocks();
        KernelFigures {
            sgpr_blocks: if ignores_sgprs {
                0
            } else {
                claimed_sgprs.saturating_sub(1) / SGPR_BLOCK
            },
            vgpr_blocks: (claimed_vgprs - 1) / target.vgpr_encoding_granule(),
            vgprs_for_waves_per_eu: claimed_vgprs,
            lds_size: self.lds_size,
            occupancy,
            max_occupancy: target.max_waves_per_eu(),
            occupancy_limits: self.limits(target, sgprs, vgprs, occupancy),
        }
    }

    fn limits(&self, target: &Target, sgprs: u32, vgprs: u32, occupancy: u32) -> Vec<Limit> {
        if occupancy >= target.max_waves_per_eu() {
            return Vec::new();
        }
        let limit = |by, used, waves_with: &dyn Fn(u32) -> u32| {
            let fewer =
                excess(used, |amount| waves_with(amount) > occupancy).filter(|&fewer| fewer > 0);
            fewer.map(|fewer| Limit { by, fewer: Some(fewer) })
        };
        let by_groups = |lds_size| target.occupancy_for_groups(self.work_items, lds_size);
        let mut limits: Vec<Limit> = [
            limit(Resource::Vgprs, vgprs, &|count| self.file.occupancy(count)),
            limit(Resource::Sgprs, sgprs, &|count| target.occupancy_for_sgprs(count)),
            limit(Resource::Lds, self.lds_size, &by_groups),
            (by_groups(0) <= occupancy)
                .then_some(Limit { by: Resource::WorkGroupSize, fewer: None }),
        ]
        .into_iter()
        .flatten()
        .collect();
        if limits.is_empty()
            || (self.max_waves <= occupancy && self.max_waves < by_groups(self.lds_size))
        {
            limits.push(Limit { by: Resource::WavesPerEu, fewer: None });
        }
        limits
    }
}

/// The least that must come off `used` for `fits` to hold. None if it does not hold even of nothing.
fn excess(used: u32, fits: impl Fn(u32) -> bool) -> Option<u32> {
    let (mut fitting, mut too_much) = (0, used);
    if fits(used) {
        return Some(0);
    }
    while too_much - fitting > 1 {
        let middle = fitting.midpoint(too_much);
        if fits(middle) { fitting = middle } else { too_much = middle }
    }
    fits(fitting).then_some(used - fitting)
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
