//! The comments that sum up what a function needs.

use std::fmt::{self, Display};

use super::expr::{Builtin, Expr};
use super::program::hidden_sgprs;
use super::usage::Definitions;
use super::{Figure, Profile, Program, Usage};
use crate::asm::stream::{Stream, emit};
use crate::target::Generation;

pub fn function_comments(
    out: &mut Stream,
    usage: &Usage,
    index: usize,
    profile: &Profile,
    own: &Definitions,
) {
    let sgprs = Figure::Sgprs.of(index) + hidden_sgprs(index, profile.cx.target.xnack_enabled());
    let total = Builtin::TotalVgprs.of([Figure::Agprs.of(index), Figure::Vgprs.of(index)]);
    emit!(out, "; Function info:");
    common(
        out,
        usage,
        profile,
        [&sgprs, &own[Figure::Vgprs], &own[Figure::Agprs], &total, &own[Figure::Stack]],
    );
}

fn common(out: &mut Stream, usage: &Usage, profile: &Profile, figures: [&Expr; 5]) {
    let [sgprs, vgprs, agprs, total_vgprs, scratch] = figures.map(|figure| figure.folded(usage));
    emit!(out, "; codeLenInByte = {}", profile.code_bytes);
    emit!(out, "; TotalNumSgprs: {sgprs}\n; NumVgprs: {vgprs}");
    if profile.cx.target.has_mai() {
        emit!(out, "; NumAgprs: {agprs}\n; TotalNumVgprs: {total_vgprs}");
    }
    emit!(out, "; ScratchSize: {scratch}\n; MemoryBound: {}", u8::from(profile.info.memory_bound));
}

pub fn kernel_comments(
    out: &mut Stream,
    usage: &Usage,
    profile: &Profile,
    program: &Program,
    occupancy: Occupancy,
) {
    let (target, info) = (profile.cx.target, &profile.info);
    let Program { sgprs, vgprs, agprs, total_vgprs, scratch_bytes, inputs, .. } = program;
    emit!(out, "; Kernel info:");
    common(out, usage, profile, [sgprs, vgprs, agprs, total_vgprs, scratch_bytes]);
    emit!(out, "; FloatMode: {}\n; IeeeMode: {}", program.float_mode, u8::from(program.ieee_mode));
    emit!(out, "; LDSByteSize: {} bytes/workgroup (compile time only)", info.lds_size);
    let figure =
        |out: &mut Stream, name, figure: &Expr| emit!(out, "; {name}: {}", figure.folded(usage));
    figure(out, "SGPRBlocks", &program.sgpr_blocks);
    figure(out, "VGPRBlocks", &program.vgpr_blocks);
    figure(out, "NumSGPRsForWavesPerEU", &program.claimed_sgprs);
    figure(out, "NumVGPRsForWavesPerEU", &program.claimed_vgprs);
    if target.has_gfx90a_insts() {
        figure(out, "AccumOffset", &((program.accum_offset.clone() + 1) * 4));
    }
    if target.has_gfx1250_insts() {
        figure(out, "NamedBarCnt", &program.named_barriers);
    }
    emit!(out, "; Occupancy: {occupancy}\n; WaveLimiterHint : {}", u8::from(info.wave_limiter));
    figure(out, "COMPUTE_PGM_RSRC2:SCRATCH_EN", &program.uses_scratch);
    let [x, y, z] = inputs.workgroup_ids.map(u32::from);
    for (name, value) in [
        ("USER_SGPR", program.user_sgprs),
        ("TRAP_HANDLER", program.has_trap_handler.into()),
        ("TGID_X_EN", x),
        ("TGID_Y_EN", y),
        ("TGID_Z_EN", z),
        ("TIDIG_COMP_CNT", inputs.last_workitem_id),
    ] {
        emit!(out, "; COMPUTE_PGM_RSRC2:{name}: {value}");
    }
    if target.has_gfx90a_insts() {
        figure(out, "COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET", &program.rsrc3(target).field(0, 6));
        figure(out, "COMPUTE_PGM_RSRC3_GFX90A:TG_SPLIT", &program.rsrc3(target).field(16, 1));
    }
}

/// The waves that share a SIMD.
#[derive(Clone, Copy)]
pub struct Occupancy<'a> {
    pub usage: &'a Usage<'a>,
    pub profile: &'a Profile<'a>,
    pub program: &'a Program,
    pub lds_bytes: u32,
}

impl Occupancy<'_> {
    /// What the work groups and their LDS allow.
    pub fn of_groups(self) -> u32 {
        self.profile.cx.initial_occupancy(self.lds_bytes)
    }

    pub fn value(self) -> Option<u32> {
        let (cx, program) = (self.profile.cx, self.program);
        let sgprs = cx.target.occupancy_for_sgprs(program.claimed_sgprs.value(self.usage)? as u32);
        let vgprs = cx.vgpr_file().occupancy(program.claimed_vgprs.value(self.usage)? as u32);
        Some(self.of_groups().min(sgprs).min(vgprs))
    }
}

impl Display for Occupancy<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        /// The assembler numbers generations from those before GCN.
        const GFX6: u32 = 5;
        if let Some(waves) = self.value() {
            return write!(f, "{waves}");
        }
        let (target, file) = (self.profile.cx.target, self.profile.cx.vgpr_file());
        let generation = GFX6 + target.generation() as u32 - Generation::Gfx6 as u32;
        let [sgprs, vgprs] = [&self.program.claimed_sgprs, &self.program.claimed_vgprs]
            .map(|it| it.display(self.usage));
        write!(f, "occupancy({}, {}, {}, ", target.max_waves_per_eu(), file.granule, file.size)?;
        write!(f, "{generation}, {}, {sgprs}, {vgprs})", self.of_groups())
    }
}
