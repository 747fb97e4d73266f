//! What the checker knows an opcode to do.

use rustc_hash::FxHashMap;

use crate::check::state::places::DWORD;
use crate::check::values::masks::Logic;
use crate::mir::{Context, FrameIndex, Inst, Operand, RegOperand};
use crate::target::{InstDesc, InstKind, InstProps, Opcode, OperandType, PhysReg, abi, op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// It emits no code. What it defines is whatever was there.
    Nothing,
    /// Its results follow from its operands and EXEC.
    Compute(Computation),
    /// Its results are new values.
    Opaque(Opaque),
    Scratch(Transfer, Width),
    Branch,
    /// A branch to an address in registers.
    Jump,
    Call,
    Trap,
    Exit(Exit),
    /// It moves control or data in some way that its operands do not tell.
    Unknown,
    /// A pseudo instruction that frame lowering replaces.
    Pseudo(Pseudo),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Computation {
    Move,
    Arithmetic(Arithmetic),
    Bitwise(Bitwise),
    /// Copies EXEC to its result, and then combines its source with EXEC.
    SaveExec(Bitwise),
    WriteLane,
    ReadLane,
    ReadFirstLane,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    SignedAdd,
    AddWithCarry,
    Multiply,
    MultiplyAdd24,
    ShiftLeft,
    ShiftRight,
    /// The count comes first.
    ShiftRightReversed,
    TestBit,
    ClearBit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bitwise {
    Plain(Logic),
    /// The second operand is inverted first.
    Inverted(Logic),
    Not,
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
pub enum Transfer {
    Load,
    Store,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    /// It moves its data register as it is.
    Register,
    /// It moves the dwords that M0 has a bit for.
    Block,
    /// It moves this many bytes to or from a part of its data register.
    Narrow(i64),
    /// It converts or combines this many bytes, or as many as a wider data register has.
    Unfollowed(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Return,
    TailCall,
    Chain,
    /// Nothing runs afterwards that the function owes anything to.
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pseudo {
    Spill(Transfer, Spilled),
    CallFrameSetup,
    CallFrameDestroy,
    WholeWaveSetup,
    WholeWaveExit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spilled {
    Scalar,
    ActiveLanes,
    WholeWave,
}

/// Remembers each opcode's action, as many are told by their names.
#[derive(Default)]
pub struct Actions(FxHashMap<Opcode, Action>);

impl Actions {
    pub fn of(&mut self, cx: &Context, inst: &Inst) -> Action {
        let action = *self.0.entry(inst.opcode).or_insert_with(|| {
            computation(inst.opcode)
                .map_or_else(|| classify(inst.opcode, cx.desc(inst)), Action::Compute)
        });
        let has_target = || inst.operands.iter().any(|operand| operand.block().is_some());
        match action {
            _ if inst.opcode == op::COPY && is_dropped(inst) => Action::Nothing,
            Action::Branch if !has_target() => Action::Unknown,
            Action::Jump if names_return_address(inst) => Action::Exit(Exit::Return),
            // Only an implicit definition tells which registers the index can reach.
            Action::Unknown
                if inst.defs().any(|def| {
                    def.is_implicit() && def.reg.phys().is_some_and(|reg| reg.dwords() > 1)
                }) && inst.opcode.name().contains("MOVREL") =>
            {
                Action::Opaque(Opaque::Plain)
            }
            _ => action,
        }
    }
}

/// Whether a COPY becomes no code at all.
fn is_dropped(copy: &Inst) -> bool {
    copy.defs().all(RegOperand::is_dead) || copy.uses().next().is_some_and(RegOperand::is_undef)
}

fn names_return_address(jump: &Inst) -> bool {
    let target = jump.operands.first().and_then(Operand::phys);
    target.is_some_and(|target| target.dword_parts().eq(abi::RETURN_ADDRESS))
}

/// Whether an exit runs on into code that the driver appends.
pub fn runs_on(exit: &Inst) -> bool {
    exit.opcode == op::SI_RETURN_TO_EPILOG
}

fn computation(opcode: Opcode) -> Option<Computation> {
    use Computation::{Bitwise as Bits, SaveExec};
    let arithmetic = Computation::Arithmetic;
    Some(match opcode {
        op::COPY
        | op::S_MOV_B32
        | op::S_MOV_B32_term
        | op::S_MOV_B64
        | op::S_MOV_B64_term
        | op::S_MOV_B64_IMM_PSEUDO
        | op::V_MOV_B32_e32
        | op::V_MOV_B32_e64
        | op::V_ACCVGPR_READ_B32_e64
        | op::V_ACCVGPR_WRITE_B32_e64
        | op::V_ACCVGPR_MOV_B32
        | op::EXIT_STRICT_WWM
        | op::EXIT_STRICT_WQM => Computation::Move,
        op::S_ADD_U32
        | op::V_ADD_U32_e32
        | op::V_ADD_U32_e64
        | op::V_ADD_CO_U32_e32
        | op::V_ADD_CO_U32_e64 => arithmetic(Arithmetic::Add),
        op::S_ADD_I32 => arithmetic(Arithmetic::SignedAdd),
        op::S_ADDC_U32 => arithmetic(Arithmetic::AddWithCarry),
        op::S_MUL_I32 => arithmetic(Arithmetic::Multiply),
        op::V_MAD_U32_U24_e64 => arithmetic(Arithmetic::MultiplyAdd24),
        op::S_LSHL_B32 => arithmetic(Arithmetic::ShiftLeft),
        op::S_LSHR_B32 => arithmetic(Arithmetic::ShiftRight),
        op::V_LSHRREV_B32_e32 | op::V_LSHRREV_B32_e64 => arithmetic(Arithmetic::ShiftRightReversed),
        op::S_BITCMP1_B32 => arithmetic(Arithmetic::TestBit),
        op::S_BITSET0_B32 => arithmetic(Arithmetic::ClearBit),
        op::S_AND_B32 | op::S_AND_B64 | op::S_AND_B32_term | op::S_AND_B64_term => {
            Bits(Bitwise::Plain(Logic::And))
        }
        op::S_OR_B32 | op::S_OR_B64 | op::S_OR_B32_term | op::S_OR_B64_term => {
            Bits(Bitwise::Plain(Logic::Or))
        }
        op::S_XOR_B32 | op::S_XOR_B64 | op::S_XOR_B32_term | op::S_XOR_B64_term => {
            Bits(Bitwise::Plain(Logic::Xor))
        }
        op::S_ANDN2_B32 | op::S_ANDN2_B64 | op::S_ANDN2_B32_term | op::S_ANDN2_B64_term => {
            Bits(Bitwise::Inverted(Logic::And))
        }
        op::S_ORN2_B32 | op::S_ORN2_B64 => Bits(Bitwise::Inverted(Logic::Or)),
        op::S_NOT_B32 | op::S_NOT_B64 => Bits(Bitwise::Not),
        op::S_AND_SAVEEXEC_B32
        | op::S_AND_SAVEEXEC_B64
        | op::S_AND_SAVEEXEC_B32_term
        | op::S_AND_SAVEEXEC_B64_term => SaveExec(Bitwise::Plain(Logic::And)),
        op::S_OR_SAVEEXEC_B32 | op::S_OR_SAVEEXEC_B64 | op::ENTER_STRICT_WWM => {
            SaveExec(Bitwise::Plain(Logic::Or))
        }
        op::S_XOR_SAVEEXEC_B32 | op::S_XOR_SAVEEXEC_B64 => SaveExec(Bitwise::Plain(Logic::Xor)),
        op::S_ANDN2_SAVEEXEC_B32 | op::S_ANDN2_SAVEEXEC_B64 => {
            SaveExec(Bitwise::Inverted(Logic::And))
        }
        op::S_ORN2_SAVEEXEC_B32 | op::S_ORN2_SAVEEXEC_B64 => SaveExec(Bitwise::Inverted(Logic::Or)),
        op::SI_SPILL_S32_TO_VGPR | op::V_WRITELANE_B32 => Computation::WriteLane,
        op::SI_RESTORE_S32_FROM_VGPR | op::V_READLANE_B32 => Computation::ReadLane,
        op::V_READFIRSTLANE_B32 => Computation::ReadFirstLane,
        _ => return None,
    })
}

fn classify(opcode: Opcode, desc: InstDesc) -> Action {
    let (name, props) = (opcode.name(), desc.props());
    let transfer =
        if props.contains(InstProps::MAY_STORE) { Transfer::Store } else { Transfer::Load };
    let spill = |spilled| Action::Pseudo(Pseudo::Spill(transfer, spilled));
    match opcode {
        op::IMPLICIT_DEF | op::KILL | op::ENTER_PSEUDO_WM | op::EXIT_PSEUDO_WM => Action::Nothing,
        op::ADJCALLSTACKUP => Action::Pseudo(Pseudo::CallFrameSetup),
        op::ADJCALLSTACKDOWN => Action::Pseudo(Pseudo::CallFrameDestroy),
        op::SI_WHOLE_WAVE_FUNC_SETUP => Action::Pseudo(Pseudo::WholeWaveSetup),
        op::SI_WHOLE_WAVE_FUNC_RETURN | op::SI_TCRETURN_GFX_WholeWave => {
            Action::Pseudo(Pseudo::WholeWaveExit)
        }
        op::V_SET_INACTIVE_B32 | op::V_SET_INACTIVE_B64 | op::WWM_COPY => {
            Action::Opaque(Opaque::WholeWave)
        }
        op::SI_RETURN | op::S_SETPC_B64_return | op::SI_RETURN_TO_EPILOG => {
            Action::Exit(Exit::Return)
        }
        op::SI_TCRETURN | op::SI_TCRETURN_GFX => Action::Exit(Exit::TailCall),
        op::S_ENDPGM | op::S_ENDPGM_SAVED | op::S_ENDPGM_ORDERED_PS_DONE | op::ENDPGM_TRAP => {
            Action::Exit(Exit::End)
        }
        op::S_TRAP | op::SIMULATED_TRAP => Action::Trap,
        op::S_SETPC_B64 => Action::Jump,
        op::SI_CALL | op::SI_CALL_ISEL => Action::Call,
        op::INLINEASM_BR => Action::Branch,
        _ if [
            "S_RFE",
            "S_CBRANCH_G_FORK",
            "S_CBRANCH_I_FORK",
            "S_CBRANCH_JOIN",
            "S_ADD_PC",
            "S_SUBVECTOR",
            "V_MOVRELD",
            "V_MOVRELSD",
            "S_MOVRELD",
            "S_MOVRELSD",
            "V_SWAPREL",
        ]
        .iter()
        .any(|it| name.starts_with(it)) =>
        {
            Action::Unknown
        }
        op::SI_TCRETURN_CHAIN => Action::Exit(Exit::Chain),
        _ if name.starts_with("SI_CS_CHAIN_TC") => Action::Exit(Exit::Chain),
        _ if name.starts_with("SI_SPILL_WWM") => spill(Spilled::WholeWave),
        _ if name.starts_with("SI_SPILL_S") => spill(Spilled::Scalar),
        _ if name.starts_with("SI_SPILL_") => spill(Spilled::ActiveLanes),
        _ if name.starts_with("V_CMP") => Action::Opaque(Opaque::Compare),
        _ if props.contains(InstProps::BRANCH) => Action::Branch,
        _ if props.intersects(InstProps::RETURN | InstProps::CALL) => Action::Unknown,
        _ => match scratch_operation(opcode, desc) {
            Some(operation) => Action::Scratch(transfer, width(operation, name)),
            None => Action::Opaque(Opaque::Plain),
        },
    }
}

/// The name of an opcode that can reach the stack, less its addressing mode: `BUFFER_LOAD_DWORD`.
pub fn scratch_operation(opcode: Opcode, desc: InstDesc) -> Option<&'static str> {
    let name = opcode.name();
    if desc.kind().contains(InstKind::MUBUF) {
        return ["_OFFEN", "_OFFSET"].into_iter().find_map(|mode| Some(name.split_once(mode)?.0));
    }
    let name = name.trim_end_matches("_t16");
    let stem = ["_SADDR", "_SVS", "_ST"].into_iter().find_map(|mode| name.strip_suffix(mode));
    desc.kind().contains(InstKind::FLAT_SCRATCH).then(|| stem.unwrap_or(name))
}

fn width(operation: &str, name: &str) -> Width {
    let data = operation
        .split_once("_LOAD_")
        .or_else(|| operation.split_once("_STORE_"))
        .map_or("", |(_, data)| data);
    match data {
        "DWORD" | "DWORDX2" | "DWORDX3" | "DWORDX4" if !name.contains("_LDS") => Width::Register,
        "SHORT" | "SHORT_D16" if name.ends_with("_t16") => Width::Register,
        "BLOCK" => Width::Block,
        _ if name.contains("_LDS") || name.contains("TFE") => Width::Unfollowed(DWORD),
        _ if data.contains("BYTE") => Width::Narrow(1),
        _ if data.contains("SHORT") => Width::Narrow(2),
        _ => Width::Unfollowed(DWORD),
    }
}

impl Action {
    /// Whether the instruction changes the register of `def`. Some definitions only tell liveness about a tuple.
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

/// The register of an instruction's first explicit definition.
pub fn result(inst: &Inst) -> Option<PhysReg> {
    inst.regs().next().filter(|reg| reg.is_def() && !reg.is_implicit())?.reg.phys()
}

/// The explicit operands that are not definitions, less any modifiers.
pub fn sources(inst: &Inst, desc: InstDesc) -> impl Iterator<Item = &Operand> {
    let is_modifier =
        move |index| desc.operand(index).is_some_and(|slot| slot.ty() == OperandType::InputMods);
    let explicit = inst.operands.iter().enumerate().skip(inst.leading_defs());
    explicit
        .filter(move |&(index, operand)| !operand.is_implicit() && !is_modifier(index))
        .map(|(_, operand)| operand)
}

pub fn frame_index(inst: &Inst) -> Option<FrameIndex> {
    inst.operands.iter().find_map(Operand::frame_index)
}
