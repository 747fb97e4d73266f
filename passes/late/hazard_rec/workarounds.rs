//! The hazards that `S_NOP` does not end, in the order in which they are worked around.

use super::pattern::Regs::{Named, Read, Results, ScalarResult, Sources, Touched, Writing};
use super::pattern::*;
use super::processors::*;
use super::search::{Code, Hazard, Question, Reenter, Site, Step};
use super::{Recognizer, export_priority, forwarding, mask_write, shift64, wmma};
use crate::analysis::reserved::Reserved;
use crate::mir::{InstId, Operand, RegFlags, RegOperand};
use crate::target::Dependency::{SaSdst, VaSdst, VaVdst, VmVsrc};
use crate::target::OpName::{Sdst, Simm16, Src0, Src1, Src2, Vdst, Waitvdst, Waitvsrc};
use crate::target::abi::hardware_field as hardware;
use crate::target::{DepCtr, Dependency, InstKind, LlcFault, OpName, PhysReg, feature, op, reg};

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

    own(GFX11_ON, [ANY, LDSDIR], count_valus_for_lds_direct),
    separate(Hazard::LdsDirectVmem, GFX11,
        [MEMORY.with(Touched), LDSDIR.with(VDST)],
        |it| it.is(VALU.or(EXPORT)) || has_read_sources(it), Cure::Drain(VmVsrc)),
    separate(Hazard::LdsDirectVmem, GFX12_ON,
        [MEMORY.with(Touched), LDSDIR.with(VDST)],
        |it| it.is(VALU.or(EXPORT)) || has_read_sources(it) || it.imm(Waitvsrc) == Some(0), Cure::Zero(Waitvsrc)),
    when(GFX11_WAVE64, [SALU, VALU], forwarding::is_partial, Cure::Drain(VaVdst)),
    when(|it| it.has(feature::VALU_TRANS_USE_HAZARD), [TRANS, VALU], forwarding::is_from_trans, Cure::Drain(VaVdst)),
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
    own(GFX1250, [ANY, ANY], wait_for_scratch_base),
    when(GFX1250, [ANY, SETREG], |it| it.imm(Simm16) == Some(hardware::MODE.into()), Cure::VNops(2)),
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
                    let question = Question { hazard, regs: [reg; 2] };
                    holds |= second.is_reached(question, |_, site| match site {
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
            Self::Zero(name) => set_imm(recognizer, inst, name, 0),
        }
    }
}

fn set_imm(recognizer: &mut Recognizer, inst: InstId, name: OpName, value: u32) {
    if let Some(index) = recognizer.code.site(inst).desc().index_of(name) {
        recognizer.code.func.inst_mut(inst).operands[index] = Operand::Imm(value.into());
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
    let question = Question { hazard, regs: [PhysReg::NONE; 2] };
    let holds = code.site(inst).is_reached(question, |has_branched, site| {
        *has_branched |= site.is(BRANCH);
        match hazard_of(site) {
            Some(other) if other != hazard && *has_branched => Step::Found,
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

/// A load from LDS to a VGPR says how many VALU instructions may still be running.
fn count_valus_for_lds_direct(recognizer: &mut Recognizer, inst: InstId) {
    const ANY_NUMBER: u32 = 15;
    let load = recognizer.code.site(inst);
    let Some(result) = load.reg(Vdst) else { return };
    let [by_llc, right] = [Reenter::Never, Reenter::InNewState].map(|reenter| {
        let mut allowed = ANY_NUMBER;
        load.walk_back(reenter, 0, |count, site| {
            // A TRANS instruction finishes out of order, so after one no count is safe.
            allowed = if site.is(TRANS) { 0 } else { allowed };
            if site.is(VALU) && (site.inst().reads(result) || site.modifies(result)) {
                allowed = allowed.min(*count);
                return Step::EndPath;
            }
            *count += u32::from(site.is(VALU));
            let has_ended = *count >= ANY_NUMBER || site.is(MEMORY.or(EXPORT));
            if has_ended { Step::EndPath } else { Step::Onward }
        });
        allowed
    });
    let is_mended = right < by_llc && !recognizer.repeats(LlcFault::HazardOnAnotherPath, inst);
    set_imm(recognizer, inst, Waitvdst, if is_mended { right } else { by_llc });
}

fn fence_barrier_arrival(recognizer: &mut Recognizer, inst: InstId) {
    if recognizer.code.func[inst].opcode == op::DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64 {
        let wait = DepCtr::idle(recognizer.code.cx.target).draining(VmVsrc);
        recognizer.before(inst).build(op::S_WAITCNT_DEPCTR).imm(wait.0).emit();
        recognizer.after(inst).build(op::S_WAITCNT_DEPCTR).imm(wait.0).emit();
    }
}

/// A recent write to `$sgpr102` or `$sgpr103` is forwarded to a read of the scratch base.
fn wait_for_scratch_base(recognizer: &mut Recognizer, inst: InstId) {
    const HALVES: [(PhysReg, u32, PhysReg); 2] = [
        (reg::SRC_FLAT_SCRATCH_BASE_LO, hardware::FLAT_SCRATCH_LOW_REGISTER, PhysReg::sgpr(102)),
        (reg::SRC_FLAT_SCRATCH_BASE_HI, hardware::FLAT_SCRATCH_HIGH_REGISTER, PhysReg::sgpr(103)),
    ];
    let (reader, usage) = (recognizer.code.site(inst), || recognizer.usage());
    let is_read = |&(half, register, _): &(PhysReg, u32, PhysReg)| {
        reader.inst().reads(half)
            || reader.is(GETREG) && reader.hardware_register() == Some(register)
    };
    let can_change = |&sgpr: &PhysReg| {
        usage().is_written(sgpr)
            || usage().is_modified(sgpr)
                && !Reserved::of(reader.code.cx, reader.code.func).contains(sgpr)
    };
    let holds = |reenter| {
        let mut aliases = HALVES.into_iter().filter(is_read).map(|row| row.2).filter(can_change);
        aliases.any(|sgpr| is_recently_written(reader, sgpr, reenter))
    };
    if holds(Reenter::InNewState)
        && (holds(Reenter::Never) || !recognizer.repeats(LlcFault::HazardOnAnotherPath, inst))
    {
        let wait = DepCtr::idle(recognizer.code.cx.target).draining(SaSdst).draining(VaSdst);
        recognizer.before(inst).build(op::S_WAITCNT_DEPCTR).imm(wait.0).emit();
    }
}

fn is_recently_written(reader: Site, sgpr: PhysReg, reenter: Reenter) -> bool {
    const SCALAR_WRITES: u32 = 10;
    let walked = reader.walk_back(reenter, 0, |writes, site| {
        let mut written = site.inst().defs().filter_map(|def| def.reg.phys());
        *writes +=
            u32::from(site.is(SALU.or(VALU)) && written.any(|it| site.target().is_scalar(it)));
        match site {
            _ if site.modifies(sgpr) => Step::Found,
            _ if *writes >= SCALAR_WRITES || site.drains(SaSdst) && site.drains(VaSdst) => {
                Step::EndPath
            }
            _ => Step::Onward,
        }
    });
    walked.has_found
}
