//! How many waves and registers a function may have, given its attributes.

use super::{Constraint, Context, Function};
use crate::target::{
    Bank, Bounds, CallingConv, ENCODABLE_VGPRS, Generation, INIT_BUG_SGPRS, VgprFile, WaveRequest,
    feature,
};

const MAX_WORK_GROUP_SIZE: u32 = 1024;

/// On gfx90a and later the AGPRs start at a multiple of this.
pub const AGPR_ALIGNMENT: u32 = 4;

impl Context<'_> {
    /// How many work items a group may have. A request that cannot be met is ignored.
    pub fn flat_work_group_size(&self) -> Bounds {
        use CallingConv::*;
        match (self.ir.attributes.pair("amdgpu-flat-work-group-size"), self.ir.calling_conv) {
            (Some((min @ 1.., Some(max @ ..=MAX_WORK_GROUP_SIZE))), _) if min <= max => {
                Bounds { min, max }
            }
            (_, Vs | Ls | Hs | Es | Gs | Ps) => Bounds { min: 1, max: self.target.wave_size() },
            _ => Bounds { min: 1, max: MAX_WORK_GROUP_SIZE },
        }
    }

    pub fn wave_request(&self) -> WaveRequest {
        let attributes = &self.ir.attributes;
        let (min, max) = attributes.pair("amdgpu-waves-per-eu").unwrap_or((1, None));
        WaveRequest {
            waves: Bounds { min, max: max.unwrap_or(self.target.max_waves_per_eu()) },
            work_items: self.flat_work_group_size(),
            lds_size: attributes.pair("amdgpu-lds-size").map_or(0, |(least, _)| least),
        }
    }

    /// How many waves should share a SIMD.
    pub fn waves_per_eu(&self) -> Bounds {
        self.wave_request().granted(self.target)
    }

    /// The most waves that its LDS and work group size allow: the `occupancy` of a header that
    /// gives none.
    pub fn initial_occupancy(&self, lds_size: u32) -> u32 {
        self.target.occupancy_for_groups(self.flat_work_group_size(), lds_size)
    }

    /// The size of the blocks in which it takes VGPRs as it runs, if it does.
    pub fn dynamic_vgpr_block_size(&self) -> Option<u32> {
        let requested = self.ir.attributes.integer("amdgpu-dynamic-vgpr-block-size");
        let by_feature = if self.target.has(feature::DYNAMIC_VGPR_BLOCK_SIZE_32) { 32 } else { 16 };
        (requested.filter(|size| matches!(size, 16 | 32) && self.release.has_dynamic_vgpr_blocks()))
            .or(self.target.has(feature::DYNAMIC_VGPR).then_some(by_feature))
    }

    pub fn vgpr_file(&self) -> VgprFile {
        self.target.vgpr_file(self.dynamic_vgpr_block_size())
    }

    /// The vector registers that it may use. From gfx90a on, VGPRs and AGPRs share them.
    pub fn max_vgprs(&self) -> u32 {
        let (waves, file) = (self.waves_per_eu(), self.vgpr_file());
        let most = file.most(waves.min);
        let Some(requested) = self.ir.attributes.integer("amdgpu-num-vgpr") else { return most };
        let fewest = if waves.max == 0 { 0 } else { file.fewest(waves.max) };
        let with_agprs =
            requested.saturating_mul(if self.target.has_gfx90a_insts() { 2 } else { 1 });
        if self.release.clamps_requested_vgprs() && requested != most {
            with_agprs.min(most).max(fewest)
        } else if (fewest.max(1)..=most).contains(&with_agprs) {
            with_agprs
        } else {
            most
        }
    }

    /// How many VGPRs, and how many AGPRs, it may use.
    pub fn max_vector_regs(&self, func: &Function) -> (u32, u32) {
        let total = self.max_vgprs();
        if !self.target.has_gfx90a_insts() {
            return (total, if self.target.has_mai() { total } else { 0 });
        }
        let half = Bounds { min: total / 2, max: total / 2 };
        let agprs = match self.ir.attributes.pair("amdgpu-agpr-alloc") {
            _ if !self.release.splits_vector_registers_by_attribute() => {
                if self.uses_agprs(func, total) { half } else { Bounds { min: 0, max: total } }
            }
            Some((min, max)) if min != u32::MAX => {
                let min = min.min(ENCODABLE_VGPRS).next_multiple_of(AGPR_ALIGNMENT);
                Bounds { min, max: max.unwrap_or(u32::MAX).max(min) }
            }
            _ => half,
        };
        let vgprs = total.saturating_sub(agprs.min).min(ENCODABLE_VGPRS);
        (vgprs, agprs.max.min(total - vgprs))
    }

    /// Whether half of its `total` vector registers must be kept for AGPRs.
    fn uses_agprs(&self, func: &Function, total: u32) -> bool {
        if !self.ir.calling_conv.is_entry() {
            return true;
        }
        let declines = if self.release.has_no_agpr_attribute() {
            self.ir.attributes.has("amdgpu-no-agpr")
        } else {
            !self.ir.may_use_agprs
        };
        if declines && total <= ENCODABLE_VGPRS {
            return false;
        }
        let may_be_agpr = |constraint| match constraint {
            Constraint::Class(class) => self.target.class(class).is_agpr(),
            Constraint::Bank(_) | Constraint::None => true,
        };
        let mut insts = func.all_insts().map(|inst| &func[inst]).filter(|inst| !inst.is_debug());
        func.frame.has_calls
            || func.vregs.iter().any(|(_, info)| may_be_agpr(info.constraint))
            || insts.any(|inst| {
                inst.regs()
                    .filter_map(|operand| operand.reg.phys())
                    .any(|reg| reg.bank() == Bank::Agpr)
            })
    }

    /// Whether the dispatcher passes it the base of flat scratch in user SGPRs.
    pub fn has_flat_scratch_init(&self) -> bool {
        let (target, convention, attributes) =
            (self.target, self.ir.calling_conv, &self.ir.attributes);
        let wants = if self.release.offers_flat_scratch_init_by_default() {
            !convention.is_graphics() && !attributes.has("amdgpu-no-flat-scratch-init")
        } else {
            attributes.has("amdgpu-calls") || attributes.has("amdgpu-stack-objects")
        };
        convention.is_entry()
            && target.has(feature::FLAT_ADDRESS_SPACE)
            && !target.has_architected_flat_scratch()
            && (target.uses_flat_scratch() || (target.has_compute_runtime(convention) && wants))
    }

    /// The SGPRs at the top of its share that hold `$vcc`, `$xnack_mask` and `$flat_scr`.
    fn hidden_sgprs(&self) -> u32 {
        let flat_scratch =
            self.has_flat_scratch_init() || self.target.has_architected_flat_scratch();
        match self.target.generation() {
            later if later >= Generation::Gfx10 => 2,
            Generation::Gfx8 | Generation::Gfx9 if flat_scratch => 6,
            Generation::Gfx7 if flat_scratch => 4,
            _ if self.target.xnack_enabled() => 4,
            _ => 2,
        }
    }

    /// The numbered SGPRs that it may use.
    pub fn max_sgprs(&self, func: &Function) -> u32 {
        let (target, waves, hidden) = (self.target, self.waves_per_eu(), self.hidden_sgprs());
        let most = target.max_sgprs(waves.min);
        let fewest = if waves.max == 0 { 0 } else { target.min_sgprs(waves.max) };
        let preloaded = func.info.num_user_sgprs.saturating_add(func.info.num_system_sgprs);
        let requested =
            self.ir.attributes.integer("amdgpu-num-sgpr").filter(|&count| count > hidden);
        let granted = requested
            .map(|count| count.max(preloaded))
            .filter(|count| (fewest..=most).contains(count));
        let share = if target.has(feature::SGPR_INIT_BUG) {
            INIT_BUG_SGPRS
        } else {
            granted.unwrap_or(most)
        };
        share.saturating_sub(hidden).min(most).min(target.addressable_sgprs())
    }
}
