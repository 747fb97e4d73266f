//! How the checker follows an instruction, given the operation that it decodes to.

use std::cell::RefCell;

use rustc_hash::FxHashMap;

use crate::mir::{Context, FrameIndex, Inst, Operand, RegOperand};
use crate::semantics::{
    Access, Alu, BufferAddress, Control, Flag, Formula, Indexed, Lane, Lanes, Memory, Op,
    Operation, Packing, Saved, Segment, Spilled, Transfer, Unit, decode,
};
use crate::target::{InstDesc, InstKind, InstProps, Opcode, PhysReg, abi, op, reg};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It emits no code. What it defines is whatever was there.
    Nothing,
    /// Its results follow from its operands and EXEC.
    Compute(Computation),
    /// Its results are new values.
    Opaque(Opaque),
    /// An access that can reach the stack, whatever its addressing mode.
    Scratch(Memory),
    Branch,
    /// A branch to an address in registers.
    Jump,
    Call,
    Trap,
    Exit(Exit),
    /// A pseudo instruction that frame lowering replaces.
    Pseudo(Pseudo),
    /// It moves control or data in some way that its operands do not tell.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Computation {
    Move,
    Alu(Alu),
    SaveExec(Alu, Saved),
    WriteLane,
    ReadLane,
    ReadFirstLane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Opaque {
    Plain,
    /// Its results are masks with no bit outside EXEC.
    Compare,
    /// It writes every lane, whatever EXEC holds.
    WholeWave,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Return,
    TailCall,
    Chain,
    /// A shader runs on into code that the driver appends.
    Epilogue,
    /// Nothing runs afterwards that the function owes anything to.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pseudo {
    Spill(Transfer, Spilled),
    CallFrameSetup,
    CallFrameDestroy,
    WholeWaveSetup,
    /// It gives EXEC back, and becomes this exit.
    WholeWaveExit(Exit),
}

thread_local! {
    /// Decoding is slow, and a file may have thousands of functions.
    static DECODED: RefCell<FxHashMap<Opcode, Option<Operation>>> = RefCell::default();
}

impl Action {
    pub fn of(cx: &Context, inst: &Inst) -> Self {
        let (opcode, desc) = (inst.opcode, cx.desc(inst));
        let operation =
            DECODED.with_borrow_mut(|all| *all.entry(opcode).or_insert_with(|| decode(opcode)));
        match operation {
            _ if desc.props().contains(InstProps::TERMINATOR)
                && inst.operands.iter().any(|operand| operand.block().is_some()) =>
            {
                Action::Branch
            }
            Some(operation) => action(operation, inst, desc),
            None if is_erratic(inst.opcode, desc) => Action::Unknown,
            None if desc.kind().contains(InstKind::VOPC) => Action::Opaque(Opaque::Compare),
            None => Action::Opaque(Opaque::Plain),
        }
    }

    /// Whether the instruction changes the register of `def`. Some definitions only tell liveness
    /// about a tuple.
    #[inline]
    pub fn writes(self, cx: &Context, inst: &Inst, def: &RegOperand) -> bool {
        let Some(reg) = def.reg.phys().filter(|_| self != Self::Nothing) else { return false };
        if !def.is_implicit() || cx.desc(inst).implicit_defs().iter().any(|real| real.overlaps(reg))
        {
            return true;
        }
        let is_explicit_part =
            |other: &RegOperand| !other.is_implicit() && other.reg.overlaps(def.reg);
        match self {
            Self::Opaque(_) => inst.is_inline_asm() || !inst.defs().any(is_explicit_part),
            Self::Call | Self::Branch | Self::Trap => true,
            _ => false,
        }
    }
}

fn action(operation: Operation, inst: &Inst, desc: InstDesc) -> Action {
    let reaches_tuple = |def: &RegOperand| def.reg.phys().is_some_and(|reg| reg.dwords() > 1);
    Action::Compute(match operation {
        Operation::Undefined | Operation::Kill => return Action::Nothing,
        Operation::Nop if matches!(inst.opcode, op::ENTER_PSEUDO_WM | op::EXIT_PSEUDO_WM) => {
            return Action::Nothing;
        }
        Operation::Copy(_) if inst.opcode == op::COPY && is_dropped(inst) => {
            return Action::Nothing;
        }
        Operation::Copy(Lanes::Active) => Computation::Move,
        Operation::Copy(Lanes::All) | Operation::StrictWwm | Operation::Lane(Lane::SetInactive) => {
            return Action::Opaque(Opaque::WholeWave);
        }
        Operation::Alu(Alu { unit: Unit::Vector, flag: Flag::Result, .. })
        | Operation::CompareExec(_) => return Action::Opaque(Opaque::Compare),
        Operation::Alu(alu) if is_followed(alu, desc) => Computation::Alu(alu),
        Operation::SaveExec(alu, saved) => Computation::SaveExec(alu, saved),
        Operation::Lane(Lane::Write) => Computation::WriteLane,
        Operation::Lane(Lane::Read) => Computation::ReadLane,
        Operation::Lane(Lane::ReadFirst) => Computation::ReadFirstLane,
        // Only an implicit definition tells which registers the index can reach.
        Operation::Indexed(
            Indexed::Relative(Transfer::Store) | Indexed::InIndexMode(Transfer::Store),
        ) if !inst.defs().any(reaches_tuple) => {
            return Action::Unknown;
        }
        Operation::Memory(memory, BufferAddress::None | BufferAddress::Offset)
            if matches!(memory.segment, Segment::Scratch | Segment::Buffer) =>
        {
            return Action::Scratch(memory);
        }
        Operation::Spill(transfer, what) => return Action::Pseudo(Pseudo::Spill(transfer, what)),
        Operation::Control(operation) => return control(operation, inst),
        Operation::Generic | Operation::Phi | Operation::Subregisters(_) => return Action::Unknown,
        _ => return Action::Opaque(Opaque::Plain),
    })
}

fn control(control: Control, inst: &Inst) -> Action {
    let target = inst.operands.first().and_then(Operand::phys);
    let is_to_caller = || target.is_some_and(|reg| reg.dword_parts().eq(abi::RETURN_ADDRESS));
    match control {
        Control::Branch(_) => Action::Unknown,
        Control::IndirectBranch if is_to_caller() => Action::Exit(Exit::Return),
        Control::IndirectBranch => Action::Jump,
        Control::Call => Action::Call,
        Control::Return => Action::Exit(Exit::Return),
        Control::TailCall => Action::Exit(Exit::TailCall),
        Control::ChainCall if inst.opcode == op::SI_TCRETURN_CHAIN => Action::Exit(Exit::TailCall),
        Control::ChainCall => Action::Exit(Exit::Chain),
        Control::End if inst.opcode == op::SI_RETURN_TO_EPILOG => Action::Exit(Exit::Epilogue),
        Control::End => Action::Exit(Exit::End),
        Control::Trap => Action::Trap,
        Control::Structured(_) | Control::Barrier(_) => Action::Opaque(Opaque::Plain),
        Control::CallFrameSetup => Action::Pseudo(Pseudo::CallFrameSetup),
        Control::CallFrameDestroy => Action::Pseudo(Pseudo::CallFrameDestroy),
        Control::WholeWaveSetup => Action::Pseudo(Pseudo::WholeWaveSetup),
        Control::WholeWaveReturn => Action::Pseudo(Pseudo::WholeWaveExit(Exit::Return)),
        Control::WholeWaveTailCall => Action::Pseudo(Pseudo::WholeWaveExit(Exit::TailCall)),
    }
}

/// Whether addresses, masks or saved flags can come out of it. The rest is not worth its time.
fn is_followed(alu: Alu, desc: InstDesc) -> bool {
    use Op::{Add, And, Compare, Or, Reverse, Shl, Shr, Sub, Xor};
    let is_scalar = alu.unit == Unit::Scalar;
    let fits = match alu.formula {
        Formula::Move => true,
        Formula::Not | Formula::Inverted(..) | Formula::Apply(And | Or | Xor) => {
            alu.result.bits >= 32
        }
        Formula::Select => is_scalar,
        Formula::WithCarry(_) => is_scalar && desc.kind().contains(InstKind::SOP2),
        Formula::Apply(Add | Sub | Shl | Shr | Reverse | Compare(_))
        | Formula::Nested(Add | Shl, Add | Shl)
        | Formula::Multiply
        | Formula::MultiplyAdd
        | Formula::ShiftAdd(_)
        | Formula::Mask
        | Formula::TestBit(_)
        | Formula::SetBit(_) => alu.result.bits == 32,
        _ => false,
    };
    let moves_lanes = desc.kind().intersects(InstKind::SDWA | InstKind::DPP);
    fits && alu.packing == Packing::Single && !alu.source.is_float() && !moves_lanes
}

/// Whether an opcode with no meaning may do more than to write the registers that it defines.
fn is_erratic(opcode: Opcode, desc: InstDesc) -> bool {
    let (props, kind) = (desc.props(), desc.kind());
    props.intersects(InstProps::BRANCH | InstProps::CALL | InstProps::RETURN)
        || kind.contains(InstKind::SALU) && !props.contains(InstProps::PSEUDO)
        || kind.contains(InstKind::VOP1) && desc.implicit_uses().contains(&reg::M0)
        || matches!(
            opcode,
            op::S_RFE_B64
                | op::S_RFE_RESTORE_B64
                | op::S_ADD_PC_I64
                | op::S_CBRANCH_G_FORK
                | op::S_CBRANCH_I_FORK
                | op::S_CBRANCH_JOIN
                | op::S_SUBVECTOR_LOOP_BEGIN
                | op::S_SUBVECTOR_LOOP_END
                | op::S_MOVRELSD_2_B32
        )
}

/// Whether a COPY becomes no code at all.
fn is_dropped(copy: &Inst) -> bool {
    copy.defs().all(RegOperand::is_dead) || copy.uses().next().is_some_and(RegOperand::is_undef)
}

/// Whether an access changes memory, or a register.
pub fn transfer(memory: Memory) -> Transfer {
    match memory.access {
        Access::Move(transfer, _) | Access::ByLane(transfer) | Access::Other(transfer) => transfer,
        Access::LoadToLds(_) => Transfer::Load,
        _ => Transfer::Store,
    }
}

/// The register of an instruction's first explicit definition.
pub fn result(inst: &Inst) -> Option<PhysReg> {
    inst.operands.first()?.as_reg().filter(|reg| reg.is_def() && !reg.is_implicit())?.reg.phys()
}

/// The explicit operands that are not definitions.
pub fn sources(inst: &Inst) -> impl DoubleEndedIterator<Item = &Operand> {
    inst.operands[inst.leading_defs()..].iter().filter(|operand| !operand.is_implicit())
}

pub fn frame_index(inst: &Inst) -> Option<FrameIndex> {
    inst.operands.iter().find_map(Operand::frame_index)
}
