//! `si-mode-register`: sets the 16- and 64-bit rounding mode that each instruction needs. LLVM's
//! counterpart is `SIModeRegister`.

mod known;
mod mend;
mod plan;

use known::Known;

use crate::analysis::access::Access;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{Context, Function, InstId, Operand};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{InstKind, InstProps, OpName, Opcode, Release, op};

pub const PASS: Pass = Pass::new(
    "si-mode-register",
    "Set the rounding mode that each instruction needs",
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

/// The conversions that name their rounding mode in their last operand, and what each becomes.
const ROUNDING_PSEUDOS: [(Opcode, Opcode); 4] = [
    (op::FPTRUNC_ROUND_F16_F32_PSEUDO, op::V_CVT_F16_F32_e32),
    (op::FPTRUNC_ROUND_F16_F32_PSEUDO_fake16_e32, op::V_CVT_F16_F32_fake16_e32),
    (op::FPTRUNC_ROUND_F16_F32_PSEUDO_t16_e64, op::V_CVT_F16_F32_t16_e64),
    (op::FPTRUNC_ROUND_F32_F64_PSEUDO, op::V_CVT_F32_F64_e32),
];

/// What an instruction has to do with MODE.
#[derive(Clone, Copy)]
enum Use {
    Needs(Known),
    /// The program's own `S_SETREG`: the bits that it writes, and their values if it has them.
    Writes(u32, Option<Known>),
    /// A call or a return, past which other code takes the default for granted.
    Leaves,
}

/// Each block's uses in order, by the block's number.
type Uses = Vec<Vec<(InstId, Use)>>;

/// Bits of MODE to write before an instruction.
type Change = (InstId, Known);

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    // Such a function chooses its own modes.
    if cx.ir.attributes.has("strictfp") {
        return Ok(());
    }
    let is_unusual = |id| match use_of(Access::of(cx, func, id)) {
        Some(Use::Needs(mode)) => mode != Known::DEFAULT || lowered(func[id].opcode).is_some(),
        found => matches!(found, Some(Use::Writes(..))),
    };
    if !func.all_insts().any(is_unusual) {
        return Ok(());
    }
    let found = |id| Some((id, use_of(Access::of(cx, func, id))?));
    let of_block = |&block| func.bundles(block).filter_map(found).collect();
    let uses: Uses = func.blocks().iter().map(of_block).collect();

    let mut changes = plan::changes(func, &uses);
    mend::add_missing_changes(cx, func, &uses, &mut changes);
    for (id, change) in changes {
        let mut at = Builder::new(cx, func.cursor(func.before(id)));
        for (value, field) in change.fields() {
            at.build(op::S_SETREG_IMM32_B32).imm(value).imm(field).emit();
        }
    }
    for &(id, _) in uses.iter().flatten() {
        if let Some(real) = lowered(func[id].opcode) {
            let index = cx.desc(&func[id]).num_operands() - 1;
            let mut inst = func.inst_mut(id);
            inst.remove(index);
            inst.opcode = real;
        }
    }
    Ok(())
}

fn lowered(opcode: Opcode) -> Option<Opcode> {
    ROUNDING_PSEUDOS.iter().find(|&&(pseudo, _)| pseudo == opcode).map(|&(_, real)| real)
}

fn use_of(it: Access) -> Option<Use> {
    match it.inst.opcode {
        op::V_INTERP_P1LL_F16 | op::V_INTERP_P1LV_F16 | op::V_INTERP_P2_F16 => {
            Some(Use::Needs(Known::TOWARD_ZERO))
        }
        op::S_SETREG_B32
        | op::S_SETREG_B32_mode
        | op::S_SETREG_IMM32_B32
        | op::S_SETREG_IMM32_B32_mode => {
            let mask = known::written_bits(it.immediate(OpName::Simm16)?)?;
            let place = |value: i64| Known::new(mask, (value as u32) << mask.trailing_zeros());
            Some(Use::Writes(mask, it.immediate(OpName::Imm).map(place)))
        }
        opcode if lowered(opcode).is_some() => {
            let mode = it.inst.operands.get(it.desc.num_operands() - 1).and_then(Operand::imm)?;
            Some(Use::Needs(Known::rounding(mode as u32)))
        }
        op::S_ENDPGM | op::S_ENDPGM_SAVED | op::SI_RETURN_TO_EPILOG => None,
        _ if it.is(InstKind::FP_DP_ROUNDING) => Some(Use::Needs(Known::DEFAULT)),
        _ => it.has(InstProps::CALL | InstProps::RETURN).then_some(Use::Leaves),
    }
}
