//! The hazards that `S_NOP` does not end, in the order in which they are worked around.

use super::pattern::Regs::{Named, Read, Results, ScalarResult, Sources, Touched, Writing};
use super::pattern::*;
use super::processors::*;
use super::reach::Hazard;
use super::search::{Code, Site, Step};
use super::{
    Recognizer, export_priority, forwarding, lds_direct, mask_write, scratch_base, shift64, wmma,
};
use crate::mir::{InstId, Operand, RegFlags, RegOperand};
use crate::target::Dependency::{SaSdst, VaVdst, VmVsrc};
use crate::target::OpName::{Sdst, Simm16, Src0, Src1, Src2, Waitvsrc};
use crate::target::abi::hardware_field as hardware;
use crate::target::{DepCtr, Dependency, InstKind, LlcFault, OpName, feature, op, reg};

pub struct Workaround {
    processors: Processors,
    /// What a function must have for the hazard to arise.
    first: Class,
    pub second: Pattern,
    remedy: Remedy,
}

enum Remedy {
    /// If `first` can come before with a register in common, and nothing in between `ends` it.
    Separate {
        hazard: Hazard,
        first: Pattern,
        ends: fn(Site) -> bool,
        cure: Cure,
    },
    When(fn(Site) -> bool, Cure),
    Own(fn(&mut Recognizer, InstId)),
}

/// What goes before the second instruction.
#[derive(Clone, Copy)]
enum Cure {
    Drain(Dependency),
    DrainAll,
    VNops(u32),
    ScalarMove,
    /// `V_NOP` would not do: it is dropped before it issues.
    VectorMove,
    /// The instruction waits by itself, once this operand is zero.
    Zero(OpName),
}

const fn separate(
    hazard: Hazard,
    processors: Processors,
    [first, second]: [Pattern; 2],
    ends: fn(Site) -> bool,
    cure: Cure,
) -> Workaround {
    let remedy = Remedy::Separate { hazard, first, ends, cure };
    Workaround { processors, first: first.class, second, remedy }
}

const fn when(
    processors: Processors,
    [first, second]: [Class; 2],
    holds: fn(Site) -> bool,
    cure: Cure,
) -> Workaround {
    Workaround { processors, first, second: second.any(), remedy: Remedy::When(holds, cure) }
}

const fn own(
    processors: Processors,
    [first, second]: [Class; 2],
    apply: fn(&mut Recognizer, InstId),
) -> Workaround {
    Workaround { processors, first, second: second.any(), remedy: Remedy::Own(apply) }
}

const MEMORY: Class = VMEM.or(DS);
const MATRIX: Class = WMMA.or(SWMMAC);

#[rustfmt::skip]
pub const WORKAROUNDS: &[Workaround] = &[
    separate(Hazard::VmemToScalarWrite, |it| it.has(feature::VMEM_TO_SCALAR_WRITE_HAZARD),
        [MEMORY.with(Read), SALU.or(SMEM).with(Results)],
        |it| it.is(VALU) || has_read_sources(it), Cure::Drain(VmVsrc)),
    separate(Hazard::VcmpxPermlane, |it| it.has(feature::VCMPX_PERMLANE_HAZARD),
        [VCMPX.any(), PERMLANE.any()],
        |it| it.is(VALU) && !it.is(V_NOP), Cure::VectorMove),
    separate(Hazard::SmemToVectorWrite, |it| it.has(feature::SMEM_TO_VECTOR_WRITE_HAZARD),
        [SMEM.with(Read), VALU.with(ScalarResult)],
        holds_up_smem, Cure::ScalarMove),
    separate(Hazard::VcmpxExecWar, |it| it.has(feature::VCMPX_EXEC_WAR_HAZARD),
        [ANY.with(Read).except(VALU), VALU.with(Writing(reg::EXEC))],
        |it| writes_lane_mask(it) || it.drains(SaSdst), Cure::Drain(SaSdst)),
    own(|it| it.has(feature::LDS_BRANCH_VMEM_WAR_HAZARD), [BRANCH, MEMORY], order_lds_and_vmem),

    own(GFX11_ON, [ANY, LDSDIR], lds_direct::count_valus),
    separate(Hazard::LdsDirectVmem, GFX11,
        [MEMORY.with(Touched), LDSDIR.with(VDST)],
        |it| it.is(VALU.or(EXPORT)) || has_read_sources(it), Cure::Drain(VmVsrc)),
    separate(Hazard::LdsDirectVmem, GFX12_ON,
        [MEMORY.with(Touched), LDSDIR.with(VDST)],
        |it| it.is(VALU.or(EXPORT)) || has_read_sources(it) || it.imm(Waitvsrc) == Some(0),
        Cure::Zero(Waitvsrc)),
    when(GFX11_WAVE64, [SALU, VALU], forwarding::is_partial, Cure::Drain(VaVdst)),
    when(|it| it.has(feature::VALU_TRANS_USE_HAZARD), [TRANS, VALU],
        forwarding::is_from_trans, Cure::Drain(VaVdst)),
    separate(Hazard::TransResult, GFX1250,
        [TRANS.with(VDST), VALU.with(Sources).except(TRANS)],
        |it| it.is(VALU), Cure::VNops(1)),
    separate(Hazard::TransSource, GFX1250,
        [TRANS.with(Sources), VALU.with(VDST).except(TRANS)],
        |it| it.is(VALU), Cure::VNops(1)),
    separate(Hazard::WmmaResult, |_| true,
        [MATRIX.with(VDST), MATRIX.with(Named(&[Src0, Src1]))],
        |it| it.is(VALU), Cure::VNops(1)),
    separate(Hazard::WmmaResult, GFX12_ON,
        [MATRIX.with(VDST), SWMMAC.with(Named(&[Src2]))],
        |it| it.is(VALU), Cure::VNops(1)),
    own(GFX1250, [XDL, VALU], wmma::keep_apart),
    own(CDNA2, [ANY, SHIFT64], shift64::move_amount),
    own(GFX11_WAVE64, [VALU, SALU.or(VALU)], mask_write::wait_after),
    own(|it| it.has(feature::REQUIRED_EXPORT_PRIORITY), [ANY, ANY], export_priority::adjust),

    when(GFX1250, [ANY, GETREG], reads_status, Cure::DrainAll),
    own(GFX12_ON, [ANY, DS], fence_barrier_arrival),
    own(GFX1250, [ANY, ANY], scratch_base::wait_before),
    when(GFX1250, [ANY, SETREG],
        |it| it.imm(Simm16) == Some(hardware::MODE.into()), Cure::VNops(2)),
];

impl Workaround {
    pub fn applies_to(&self, code: &Code) -> bool {
        code.present.meets(self.first)
            && code.present.meets(self.second.class)
            && (self.processors)(code.cx.target)
    }

    pub fn apply(&self, recognizer: &mut Recognizer, inst: InstId) {
        let second = recognizer.code.site(inst);
        let (holds, cure) = match self.remedy {
            Remedy::Own(apply) => return apply(recognizer, inst),
            Remedy::When(holds, cure) => (holds(second), cure),
            Remedy::Separate { hazard, first, ends, cure } => {
                let mut holds = false;
                self.second.for_each(second, |Shared { reg, .. }| {
                    holds |= second.is_reached(hazard.of(&[reg]), |_, site| match site {
                        _ if first.admits(site.class) && first.touches(site, reg) => Step::Found,
                        _ if ends(site) => Step::EndPath,
                        _ => Step::Onward,
                    });
                });
                (holds, cure)
            }
        };
        if holds {
            cure.insert(recognizer, inst);
        }
    }
}

impl Cure {
    fn insert(self, recognizer: &mut Recognizer, inst: InstId) {
        let site = recognizer.code.site(inst);
        let (idle, source) = (DepCtr::idle(site.target()), site.named(Src0).copied());
        let mut at = recognizer.before(inst);
        match self {
            Self::Drain(it) => _ = at.build(op::S_WAITCNT_DEPCTR).imm(idle.draining(it).0).emit(),
            Self::DrainAll => _ = at.build(op::S_WAITCNT_DEPCTR).imm(0).emit(),
            Self::VNops(count) => (0..count).for_each(|_| _ = at.build(op::V_NOP_e32).emit()),
            Self::ScalarMove => _ = at.build(op::S_MOV_B32).def(reg::SGPR_NULL).imm(0).emit(),
            Self::VectorMove => {
                let Some(Operand::Reg(live)) = source else { return };
                let (written, read) = match live.is_undef() {
                    true => (RegFlags::DEAD, RegFlags::UNDEF),
                    false => (RegFlags::empty(), RegFlags::KILL),
                };
                let result = RegOperand::def(live.reg).with(written);
                at.build(op::V_MOV_B32_e32)
                    .arg(result)
                    .arg(RegOperand::from(live.reg).with(read))
                    .emit();
            }
            Self::Zero(name) => recognizer.set_imm(inst, name, 0),
        }
    }
}

/// Whether it waits until memory instructions have read their registers.
fn has_read_sources(site: Site) -> bool {
    let inst = site.inst();
    inst.opcode == op::S_WAITCNT && inst.first_imm() == Some(0) || site.drains(VmVsrc)
}

/// Whether it is `S_WAITCNT_VSCNT` or one like it, and waits for zero.
fn waits_for_none(site: Site) -> bool {
    site.reg(Sdst) == Some(reg::SGPR_NULL) && site.imm(Simm16) == Some(0)
}

/// Whether SMEM instructions have read their registers once it has issued.
fn holds_up_smem(site: Site) -> bool {
    const LGKMCNT: i64 = 0x3f00;
    match site.inst().opcode {
        op::S_WAITCNT => site.inst().first_imm().is_some_and(|counts| counts & LGKMCNT == 0),
        op::S_WAITCNT_LGKMCNT => waits_for_none(site),
        op::S_SETVSKIP | op::S_VERSION => false,
        _ => site.is(SALU) && !site.is(WAITCNT) && !site.desc().kind().contains(InstKind::SOPP),
    }
}

fn writes_lane_mask(site: Site) -> bool {
    site.is(VALU) && !site.is(READLANE.or(READFIRSTLANE)) && site.scalar_result().is_some()
}

fn reads_status(getreg: Site) -> bool {
    use hardware::{EXCEPTION_FLAGS, PRIVILEGED_EXCEPTION_FLAGS, PRIVILEGED_STATE, STATUS};
    matches!(
        getreg.hardware_register(),
        Some(STATUS | PRIVILEGED_STATE | PRIVILEGED_EXCEPTION_FLAGS | EXCEPTION_FLAGS)
    )
}

/// An LDS access and a VMEM access may pass each other if a branch lies between them.
fn order_lds_and_vmem(recognizer: &mut Recognizer, inst: InstId) {
    let hazard_of = |site: Site| match site {
        _ if site.is(DS.or(LDS_DMA)) => Some(Hazard::LdsAfterVmem),
        _ if site.is(VMEM) => Some(Hazard::VmemAfterLds),
        _ => None,
    };
    let code = &recognizer.code;
    let Some(hazard) = hazard_of(code.site(inst)) else { return };
    let holds = code.site(inst).is_reached(hazard.of(&[]), |[has_branched, ..], site| {
        *has_branched |= u8::from(site.is(BRANCH));
        match hazard_of(site) {
            Some(other) if other != hazard && *has_branched != 0 => Step::Found,
            None if site.inst().opcode != op::S_WAITCNT_VSCNT || !waits_for_none(site) => {
                Step::Onward
            }
            _ => Step::EndPath,
        }
    });
    let is_seen_by_llc = || {
        let loose = code.func.blocks().iter().flat_map(|&block| code.func.bundles(block));
        let mut kinds = loose.filter_map(|inst| hazard_of(code.site(inst)));
        kinds.next().is_some_and(|first| kinds.any(|other| other != first))
    };
    if holds
        && (*recognizer.has_loose_lds_and_vmem.get_or_init(is_seen_by_llc)
            || !recognizer.repeats(LlcFault::HazardInBundles, inst))
    {
        let null = RegOperand::from(reg::SGPR_NULL).with(RegFlags::UNDEF);
        recognizer.before(inst).build(op::S_WAITCNT_VSCNT).arg(null).imm(0).emit();
    }
}

fn fence_barrier_arrival(recognizer: &mut Recognizer, inst: InstId) {
    if recognizer.code.func[inst].opcode == op::DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64 {
        let wait = DepCtr::idle(recognizer.code.cx.target).draining(VmVsrc);
        recognizer.before(inst).build(op::S_WAITCNT_DEPCTR).imm(wait.0).emit();
        recognizer.after(inst).build(op::S_WAITCNT_DEPCTR).imm(wait.0).emit();
    }
}
