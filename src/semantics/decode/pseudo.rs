//! The opcodes that are neither arithmetic nor memory accesses: pseudos, control flow, lanes.

use super::{Name, alu};
use crate::semantics::Control::*;
use crate::semantics::Operation::{self, *};
use crate::semantics::Transfer::{Load, Store};
use crate::semantics::{
    AddressOf, Barrier, Condition, Half, HardwareRegister, Indexed, Lane, Lanes, Op, Spilled,
    Structured, Subregisters, Ty,
};

/// The starts of the names of what changes no value. Time and caches are not modelled.
#[rustfmt::skip]
const NOPS: &[&str] = &[
    "BUNDLE", "DBG_", "CFI_INSTRUCTION", "EH_LABEL", "GC_LABEL", "ANNOTATION_LABEL", "LIFETIME_",
    "FAKE_USE", "PSEUDO_PROBE", "MEMBARRIER", "ATOMIC_FENCE", "WAVE_BARRIER", "SCHED_", "IGLP_OPT",
    "CONVERGENCECTRL_", "SI_MASKED_UNREACHABLE", "ENTER_PSEUDO_WM", "EXIT_PSEUDO_WM",
    "S_NOP", "V_NOP", "DS_NOP", "S_WAITCNT", "S_WAIT_", "S_CLAUSE", "S_DELAY_ALU",
    "S_SLEEP", "S_WAKEUP", "S_SETPRIO", "S_INST_PREFETCH", "S_PREFETCH_", "S_BUFFER_PREFETCH_",
    "S_SINGLEUSE_VDST", "S_INCPERFLEVEL", "S_DECPERFLEVEL", "S_TTRACEDATA", "S_SET_GPR_IDX_OFF",
    "S_ICACHE_INV", "S_DCACHE_INV", "S_DCACHE_WB", "S_GL1_INV", "BUFFER_GL", "BUFFER_INV",
    "BUFFER_WB", "GLOBAL_INV", "GLOBAL_WB", "GLOBAL_PREFETCH_", "FLAT_PREFETCH_",
];

pub fn decode(name: &str) -> Option<Operation> {
    by_name(name.trim_end_matches("_pad_s_nop"))
        .or_else(|| by_prefix(name))
        .or_else(|| by_stem(&Name::new(name)))
}

fn by_name(name: &str) -> Option<Operation> {
    Some(match name {
        "IMPLICIT_DEF" | "INIT_UNDEF" => Undefined,
        "KILL" => Kill,
        "COPY" | "ARITH_FENCE" | "SOFT_WQM" | "EXIT_STRICT_WWM" | "EXIT_STRICT_WQM" => {
            Copy(Lanes::Active)
        }
        "WWM_COPY" => Copy(Lanes::All),
        "STRICT_WWM" => StrictWwm,
        "ENTER_STRICT_WWM" => return alu::scalar("OR_SAVEEXEC_B64"),
        "AV_MOV_B32_IMM_PSEUDO" | "AV_MOV_B64_IMM_PSEUDO" => return alu::vector(&name[3..]),
        "REG_SEQUENCE" => Subregisters(Subregisters::Sequence),
        "INSERT_SUBREG" => Subregisters(Subregisters::Insert),
        "EXTRACT_SUBREG" => Subregisters(Subregisters::Extract),
        "SUBREG_TO_REG" => Subregisters(Subregisters::Widen),
        "PHI" | "G_PHI" => Phi,
        "INLINEASM" => InlineAsm,
        "SI_SPILL_S32_TO_VGPR" => Lane(Lane::Write),
        "SI_RESTORE_S32_FROM_VGPR" => Lane(Lane::Read),
        "V_MOV_B32_indirect_read" => Indexed(Indexed::InIndexMode(Load)),
        "V_MOV_B32_indirect_write" => Indexed(Indexed::InIndexMode(Store)),
        "S_SET_GPR_IDX_ON" => Indexed(Indexed::EnterIndexMode),

        "S_GETREG_B32" | "S_GETREG_B32_const" => HardwareRegister(HardwareRegister::Get),
        "S_ROUND_MODE" => HardwareRegister(HardwareRegister::SetRounding),
        "S_DENORM_MODE" => HardwareRegister(HardwareRegister::SetDenormals),
        "SI_INIT_M0" => HardwareRegister(HardwareRegister::InitM0),
        "SI_INIT_EXEC" => HardwareRegister(HardwareRegister::InitExec),
        "S_SENDMSG" => HardwareRegister(HardwareRegister::SendMessage),
        "S_GETPC_B64" | "S_GETPC_B64_pseudo" => Address(AddressOf::NextInstruction),
        "SI_PC_ADD_REL_OFFSET" | "SI_PC_ADD_REL_OFFSET64" => Address(AddressOf::Symbol),
        "GET_GROUPSTATICSIZE" => Address(AddressOf::DynamicLds),
        _ => Control(control(name)?),
    })
}

fn control(name: &str) -> Option<crate::semantics::Control> {
    Some(match name {
        "S_BRANCH" | "G_BR" => Branch(Condition::Always),
        "S_CBRANCH_SCC0" => Branch(Condition::Scc(false)),
        "S_CBRANCH_SCC1" => Branch(Condition::Scc(true)),
        "S_CBRANCH_VCCZ" => Branch(Condition::Vcc(false)),
        "S_CBRANCH_VCCNZ" => Branch(Condition::Vcc(true)),
        "S_CBRANCH_EXECZ" => Branch(Condition::Exec(false)),
        "S_CBRANCH_EXECNZ" | "SI_WATERFALL_LOOP" => Branch(Condition::Exec(true)),
        "S_SETPC_B64" => IndirectBranch,
        "SI_CALL" | "SI_CALL_ISEL" | "G_SI_CALL" | "S_SWAPPC_B64" => Call,
        "SI_RETURN" | "S_SETPC_B64_return" => Return,
        "SI_TCRETURN" | "SI_TCRETURN_GFX" => TailCall,
        "SI_TCRETURN_CHAIN" => ChainCall,
        _ if name.starts_with("SI_CS_CHAIN_TC") => ChainCall,
        _ if name.starts_with("S_ENDPGM") => End,
        "SI_RETURN_TO_EPILOG" => End,
        "S_TRAP" | "ENDPGM_TRAP" | "SIMULATED_TRAP" | "G_TRAP" | "V_ILLEGAL" => Trap,
        "SI_IF" => Structured(Structured::If),
        "SI_ELSE" => Structured(Structured::Else),
        "SI_IF_BREAK" => Structured(Structured::IfBreak),
        "SI_LOOP" => Structured(Structured::Loop),
        "SI_END_CF" => Structured(Structured::End),
        "S_BARRIER" => Barrier(Barrier::SignalAndWait),
        "S_BARRIER_SIGNAL_IMM" => Barrier(Barrier::Signal),
        "S_BARRIER_WAIT" => Barrier(Barrier::Wait),
        "ADJCALLSTACKUP" => CallFrameSetup,
        "ADJCALLSTACKDOWN" => CallFrameDestroy,
        "SI_WHOLE_WAVE_FUNC_SETUP" => WholeWaveSetup,
        "SI_WHOLE_WAVE_FUNC_RETURN" => WholeWaveReturn,
        "SI_TCRETURN_GFX_WholeWave" => WholeWaveTailCall,
        _ => return None,
    })
}

fn by_prefix(name: &str) -> Option<Operation> {
    let starts = |prefix: &str| name.starts_with(prefix);
    let spill = |spilled| Spill(if name.ends_with("_SAVE") { Store } else { Load }, spilled);
    Some(match () {
        () if NOPS.iter().any(|nop| starts(nop)) => Nop,
        () if starts("SI_SPILL_WWM") => spill(Spilled::Vector(Lanes::All)),
        () if starts("SI_SPILL_S") => spill(Spilled::Scalar),
        () if starts("SI_SPILL_") => spill(Spilled::Vector(Lanes::Active)),
        () if starts("S_SETREG_") => HardwareRegister(HardwareRegister::Set),
        () if starts("SI_INDIRECT_SRC") => Indexed(Indexed::ByLane(Load)),
        () if starts("SI_INDIRECT_DST") => Indexed(Indexed::ByLane(Store)),
        () if starts("V_INDIRECT_REG_READ_GPR_IDX") => Indexed(Indexed::ByOperand(Load)),
        () if starts("V_INDIRECT_REG_WRITE_GPR_IDX") => Indexed(Indexed::ByOperand(Store)),
        () if name.contains("_INDIRECT_REG_WRITE_MOVREL") => Indexed(Indexed::WriteByM0),
        () => return None,
    })
}

fn by_stem(Name { stem, types }: &Name) -> Option<Operation> {
    Some(Lane(match stem.as_str() {
        "V_MOVRELS" | "S_MOVRELS" => return Some(Indexed(Indexed::Relative(Load))),
        "V_MOVRELD" | "S_MOVRELD" => return Some(Indexed(Indexed::Relative(Store))),
        "V_READLANE" => Lane::Read,
        "V_READFIRSTLANE" => Lane::ReadFirst,
        "V_WRITELANE" => Lane::Write,
        "V_SET_INACTIVE" => Lane::SetInactive,
        "V_MBCNT_LO" => Lane::CountBelow(Half::Low),
        "V_MBCNT_HI" => Lane::CountBelow(Half::High),
        "V_PERMLANE16" | "V_PERMLANE16_VAR" => Lane::PermuteRow { crosses: false },
        "V_PERMLANEX16" | "V_PERMLANEX16_VAR" => Lane::PermuteRow { crosses: true },
        "V_PERMLANE64" => Lane::OtherHalf,
        "V_PERMLANE16_SWAP" => Lane::SwapRows(16),
        "V_PERMLANE32_SWAP" => Lane::SwapRows(32),
        "V_SWAP" => Lane::Swap,
        "DS_BPERMUTE" => Lane::Gather,
        "DS_PERMUTE" => Lane::Scatter,
        "DS_SWIZZLE" => Lane::Swizzle,
        _ => reduction(stem.strip_prefix("WAVE_REDUCE_")?, types.first()?.bits)?,
    }))
}

/// The reduction of a wave that is called `UMIN`, `ADD` or the like.
pub fn reduction(name: &str, bits: u8) -> Option<Lane> {
    let (op, ty): (_, fn(u8) -> Ty) = match name {
        "ADD" => (Op::Add, Ty::unsigned),
        "AND" => (Op::And, Ty::unsigned),
        "OR" => (Op::Or, Ty::unsigned),
        "XOR" => (Op::Xor, Ty::unsigned),
        "UMIN" => (Op::Min, Ty::unsigned),
        "UMAX" => (Op::Max, Ty::unsigned),
        "MIN" => (Op::Min, Ty::signed),
        "MAX" => (Op::Max, Ty::signed),
        _ => return None,
    };
    Some(Lane::Reduce(op, ty(bits)))
}
