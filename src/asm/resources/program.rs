//! The settings with which the hardware starts a function, and the registers that hold them. LLVM's
//! counterpart is `SIProgramInfo`.

use super::expr::{Builtin, Expr, Operator};
use super::{Figure, Inputs, Profile};
use crate::target::{CallingConv, Generation, INIT_BUG_SGPRS, Os, Target, feature};

/// The bytes of code that are prefetched as one.
const CACHE_LINE: u64 = 128;

/// All zeros for a function that only the module calls.
#[derive(Default)]
pub struct Program {
    pub inputs: Inputs,
    pub user_sgprs: u32,
    /// With those behind `$vcc` and its like, which are `hidden_sgprs`.
    pub sgprs: Expr,
    pub hidden_sgprs: Expr,
    pub vgprs: Expr,
    pub agprs: Expr,
    pub total_vgprs: Expr,
    /// What a wave takes, which is more than it needs if further waves must be kept out.
    pub claimed_sgprs: Expr,
    pub claimed_vgprs: Expr,
    pub sgpr_blocks: Expr,
    pub vgpr_blocks: Expr,
    /// Where the AGPRs start, in fours and less one.
    pub accum_offset: Expr,
    /// In fours.
    pub named_barriers: Expr,
    pub scratch_bytes: Expr,
    pub scratch_blocks: Expr,
    pub has_dynamic_stack: Expr,
    pub uses_scratch: Expr,
    pub lds_blocks: u32,
    /// The blocks that the registers ask for. An HSA runtime takes them from the dispatch.
    pub requested_lds_blocks: u32,
    pub float_mode: u32,
    pub ieee_mode: bool,
    pub dx10_clamp: bool,
    pub wgp_mode: bool,
    /// Loads return in order, and the oldest wave goes on.
    pub is_ordered: bool,
    pub has_trap_handler: bool,
    pub prefetched_lines: u32,
}

impl Program {
    /// `module` is the code object's processor, and `xnack` its setting.
    pub fn of(
        index: usize,
        profile: &Profile,
        module: &Target,
        xnack: bool,
        user_sgprs: u32,
    ) -> Self {
        let (cx, mode, target) = (&profile.cx, profile.info.mode, profile.cx.target);
        let scratch_unit = if target.generation() >= Generation::Gfx11 { 256 } else { 1024 };
        let scratch_blocks = (Figure::Stack.of(index) * target.wave_size()).div_ceil(scratch_unit);
        let has_dynamic_stack = Figure::HasDynamicStack.of(index) | Figure::HasRecursion.of(index);
        let has_blocks = scratch_blocks.clone().binary(Operator::Greater, 0);
        let lds_blocks = profile.info.lds_size.div_ceil(lds_unit(target).next_power_of_two());
        let denormals = |input: bool, output: bool| u32::from(input) | u32::from(output) << 1;
        let most_lines = if target.generation() == Generation::Gfx11 { 63 } else { 255 };
        Self {
            inputs: Inputs::of(cx),
            user_sgprs,
            named_barriers: Figure::NamedBarriers.of(index).div_ceil(4),
            scratch_bytes: Figure::Stack.of(index),
            uses_scratch: has_blocks.binary(Operator::LogicalOr, has_dynamic_stack.clone()),
            scratch_blocks,
            has_dynamic_stack,
            lds_blocks,
            requested_lds_blocks: if target.os() == Os::AmdHsa { 0 } else { lds_blocks },
            float_mode: denormals(mode.fp32_input_denormals, mode.fp32_output_denormals) << 4
                | denormals(mode.fp64_fp16_input_denormals, mode.fp64_fp16_output_denormals) << 6,
            ieee_mode: mode.ieee,
            dx10_clamp: mode.dx10_clamp,
            wgp_mode: has_wgps(target) && !target.has(feature::CUMODE),
            is_ordered: module.generation() >= Generation::Gfx10,
            has_trap_handler: target.os() != Os::AmdHsa && target.has(feature::TRAP_HANDLER),
            prefetched_lines: profile.code_bytes.div_ceil(CACHE_LINE).min(most_lines) as u32,
            ..Self::registers(index, profile, xnack)
        }
    }

    fn registers(index: usize, Profile { cx, info, .. }: &Profile, xnack: bool) -> Self {
        let (target, waves) = (cx.target, cx.waves_per_eu().max);
        let hidden_sgprs = hidden_sgprs(index, xnack);
        let mut sgprs = Figure::Sgprs.of(index) + hidden_sgprs.clone();
        if info.num_wave_dispatch_sgprs != 0 {
            let filled = Expr::from(info.num_wave_dispatch_sgprs) + hidden_sgprs.clone();
            sgprs = Builtin::Max.of([sgprs, filled]);
        }
        let (mut vgprs, agprs) = (Figure::Vgprs.of(index), Figure::Agprs.of(index));
        let total = |vgprs: &Expr| Builtin::TotalVgprs.of([agprs.clone(), vgprs.clone()]);
        let accum_offset = Builtin::Max.of([1.into(), vgprs.clone()]).div_ceil(4) - 1;
        if info.num_wave_dispatch_vgprs != 0 {
            // A header may claim any number; no wave has more than this.
            let filled = info.num_wave_dispatch_vgprs.min(u16::MAX.into());
            vgprs = Builtin::Max.of([total(&vgprs), filled.into()]);
        }
        let claim = |used: Expr, fewest: u32| Builtin::Max.of([used, 1.into(), fewest.into()]);
        let mut claimed_sgprs = claim(sgprs.clone(), target.min_sgprs(waves));
        let claimed_vgprs = claim(total(&vgprs), cx.vgpr_file().fewest(waves));
        if target.has(feature::SGPR_INIT_BUG) {
            (sgprs, claimed_sgprs) = (INIT_BUG_SGPRS.into(), INIT_BUG_SGPRS.into());
        }
        let blocks =
            |count: &Expr, unit| Builtin::Max.of([count.clone(), 1.into()]).div_ceil(unit) - 1;
        let counts_sgprs = target.generation() < Generation::Gfx10;
        Self {
            sgpr_blocks: if counts_sgprs { blocks(&claimed_sgprs, 8) } else { 0.into() },
            vgpr_blocks: blocks(&claimed_vgprs, target.vgpr_encoding_granule()),
            total_vgprs: total(&vgprs),
            sgprs,
            hidden_sgprs,
            vgprs,
            agprs,
            claimed_sgprs,
            claimed_vgprs,
            accum_offset,
            ..Self::default()
        }
    }

    /// `PGM_RSRC1` of the stage that runs `convention`.
    pub fn rsrc1(&self, target: &Target, convention: CallingConv) -> Expr {
        let (wgp, ordered) = (u32::from(self.wgp_mode), u32::from(self.is_ordered));
        let of_stage = match convention {
            _ if convention.is_compute() => wgp << 29 | ordered << 30 | ordered << 31,
            CallingConv::Ps => ordered << 25,
            CallingConv::Vs => ordered << 27,
            CallingConv::Gs => wgp << 27 | ordered << 25,
            CallingConv::Hs => wgp << 26 | ordered << 24,
            _ => 0,
        };
        let modes = match target.generation() {
            Generation::Gfx12 => 0,
            _ => u32::from(self.dx10_clamp) << 21 | u32::from(self.ieee_mode) << 23,
        };
        let blocks = self.vgpr_blocks.clone() & 0x3f | (self.sgpr_blocks.clone() & 0xf) << 6;
        Expr::from(self.float_mode << 12 | modes | of_stage) | blocks
    }

    /// `COMPUTE_PGM_RSRC2`.
    pub fn rsrc2(&self) -> Expr {
        let [x, y, z] = self.inputs.workgroup_ids.map(u32::from);
        let settled = (self.user_sgprs & 0x1f) << 1
            | u32::from(self.has_trap_handler) << 6
            | (x | y << 1 | z << 2) << 7
            | self.inputs.last_workitem_id << 11
            | (self.requested_lds_blocks & 0x1ff) << 15;
        self.uses_scratch.clone() | settled
    }

    /// `COMPUTE_PGM_RSRC3`.
    pub fn rsrc3(&self, target: &Target) -> Expr {
        let mut register = Expr::default();
        if target.has_gfx90a_insts() {
            let splits_groups = u32::from(target.has(feature::TGSPLIT));
            register = register.with_field(0, 6, self.accum_offset.clone());
            register = register.with_field(16, 1, splits_groups.into());
        }
        if target.has_gfx1250_insts() {
            register = register.with_field(14, 3, self.named_barriers.clone());
        }
        match target.generation() {
            Generation::Gfx11 => register.with_field(4, 6, self.prefetched_lines.into()),
            Generation::Gfx12 => register.with_field(4, 8, self.prefetched_lines.into()),
            _ => register,
        }
    }

    /// A pixel shader's LDS, in the blocks that its register counts.
    pub fn extra_lds_blocks(&self, target: &Target) -> u32 {
        self.lds_blocks.div_ceil(if target.generation() >= Generation::Gfx11 { 2 } else { 1 })
    }
}

pub fn hidden_sgprs(index: usize, xnack: bool) -> Expr {
    let (vcc, flat_scratch) = (Figure::UsesVcc.of(index), Figure::UsesFlatScratch.of(index));
    Builtin::ExtraSgprs.of([vcc, flat_scratch, u32::from(xnack).into()])
}

/// Whether a work group may spread over two compute units.
pub fn has_wgps(target: &Target) -> bool {
    target.generation() >= Generation::Gfx10 && !target.has_gfx1250_insts()
}

/// The bytes in which a register counts LDS.
pub fn lds_unit(target: &Target) -> u32 {
    match () {
        _ if target.has(feature::ADDRESSABLELOCALMEMORYSIZE327680) => 2048,
        _ if target.has(feature::ADDRESSABLELOCALMEMORYSIZE163840) => 1280,
        _ if target.has(feature::ADDRESSABLELOCALMEMORYSIZE65536) => 512,
        _ => 256,
    }
}
