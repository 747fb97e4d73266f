//! Splits packed single-precision arithmetic that follows an MFMA. From gfx940 on, the plain
//! instructions can issue while the matrix unit is busy, and the packed ones cannot.

use crate::analysis::legality::{modifiers_of, select};
use crate::analysis::timing::timing;
use crate::edit::builder::Builder;
use crate::mir::{Context, Function, Inst, InstId, Operand, RegFlags, RegOperand};
use crate::target::{InstKind, InstProps, OpName, Opcode, PhysReg, op, reg, sub};

/// The cycles of the two instructions that stand for a packed one.
const UNPACKED_CYCLES: u32 = 2;

const NEGATES_LOW: i64 = 1;
const NEGATES_HIGH: i64 = 2;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Half {
    Low,
    High,
}

pub fn beside_mfmas(cx: &Context, func: &mut Function) {
    let mut packed = Vec::new();
    for mfma in func.all_insts().filter(|&inst| is_mfma(cx, &func[inst])) {
        find_in_shadow(cx, func, mfma, &mut packed);
    }
    packed.into_iter().for_each(|(inst, plain)| unpack(cx, func, inst, plain));
}

/// Adds the packed instructions that would issue before `mfma` is done, each with its plain opcode.
fn find_in_shadow(cx: &Context, func: &Function, mfma: InstId, found: &mut Vec<(InstId, Opcode)>) {
    let Some(result) = func[mfma].regs().next().map(|def| def.reg) else { return };
    // It takes a cycle to issue.
    let shadow = u32::from(timing(cx.target, &func[mfma]).busy).saturating_sub(1);
    let mut elapsed = 0;
    for id in std::iter::successors(func.next_inst(mfma), |&inst| func.next_inst(inst)) {
        let (inst, desc) = (&func[id], cx.desc(&func[id]));
        if desc.props().contains(InstProps::META) {
            continue;
        }
        let (plain, cycles) = (plain_opcode(inst.opcode), timing(cx.target, inst).busy.into());
        if cx.is_terminator(func, id)
            || plain.is_none() && waits_for_matrix_unit(cx, inst)
            || desc.implicit_defs().contains(&reg::MODE) && inst.writes(reg::EXEC)
            || elapsed + cycles >= shadow
            || inst.regs().any(|operand| operand.reg.overlaps(result))
            || plain.is_some() && overwrites_own_source(cx, inst)
        {
            return;
        }
        elapsed += if plain.is_some() { UNPACKED_CYCLES } else { cycles };
        found.extend(plain.filter(|_| elapsed < shadow).map(|plain| (id, plain)));
    }
}

fn plain_opcode(packed: Opcode) -> Option<Opcode> {
    match packed {
        op::V_PK_ADD_F32 => Some(op::V_ADD_F32_e64),
        op::V_PK_MUL_F32 => Some(op::V_MUL_F32_e64),
        op::V_PK_FMA_F32 => Some(op::V_FMA_F32_e64),
        _ => None,
    }
}

fn is_mfma(cx: &Context, inst: &Inst) -> bool {
    cx.desc(inst).kind().contains(InstKind::MAI)
        && !matches!(inst.opcode, op::V_ACCVGPR_READ_B32_e64 | op::V_ACCVGPR_WRITE_B32_e64)
}

fn waits_for_matrix_unit(cx: &Context, inst: &Inst) -> bool {
    let name = inst.opcode.name();
    is_mfma(cx, inst)
        || cx.desc(inst).kind().intersects(InstKind::TRANS | InstKind::DOT)
        || name.starts_with("V_PK_")
            && !name.starts_with("V_PK_MINIMUM3")
            && !name.starts_with("V_PK_MAXIMUM3")
        || matches!(
            inst.opcode,
            op::V_CVT_PK_BF8_F32_e64
                | op::V_CVT_PK_FP8_F32_e64
                | op::V_MQSAD_PK_U16_U8_e64
                | op::V_MQSAD_U32_U8_e64
                | op::V_QSAD_PK_U16_U8_e64
        )
}

/// Whether the low result would land on what the high one reads.
fn overwrites_own_source(cx: &Context, inst: &Inst) -> bool {
    let low = result(inst, Half::Low);
    sources(cx, inst, Half::High)
        .any(|[_, source]| source.phys().is_some_and(|it| it.overlaps(low)))
}

fn unpack(cx: &Context, func: &mut Function, id: InstId, plain: Opcode) {
    let inst = func[id].clone();
    let clamp = inst.named(cx.desc(&inst), OpName::Clamp).copied();
    let mut at = Builder::before(cx, func, id);
    for half in [Half::Low, Half::High] {
        let draft =
            at.build(plain).def(result(&inst, half)).args(sources(cx, &inst, half).flatten());
        draft.args(clamp).imm(0).flags(inst.flags.without_bundling()).emit();
    }
    func.remove(id);
}

fn result(inst: &Inst, half: Half) -> PhysReg {
    dword(inst.operands.first().and_then(Operand::phys).unwrap_or_default(), half == Half::High)
}

fn dword(pair: PhysReg, is_high: bool) -> PhysReg {
    pair.sub(if is_high { sub::SUB1 } else { sub::SUB0 }).unwrap_or(pair)
}

/// The modifiers and the value of each source of one half of the result.
fn sources(cx: &Context, inst: &Inst, half: Half) -> impl Iterator<Item = [Operand; 2]> {
    let desc = cx.desc(inst);
    let (negates, reads_high) = match half {
        Half::Low => (NEGATES_LOW, select::LOW_READS_HIGH),
        Half::High => (NEGATES_HIGH, select::HIGH_READS_HIGH),
    };
    [OpName::Src0, OpName::Src1, OpName::Src2].into_iter().filter_map(move |name| {
        let modifiers = inst.named(desc, modifiers_of(name)?)?.imm()?;
        let source = *inst.named(desc, name)?;
        let value = source.as_reg().zip(source.phys()).map_or(source, |(operand, pair)| {
            let is_read_again =
                half == Half::Low && matches!(modifiers & select::BOTH, 0 | select::BOTH);
            let kill =
                if is_read_again { RegFlags::empty() } else { operand.flags & RegFlags::KILL };
            RegOperand::from(dword(pair, modifiers & reads_high != 0)).with(kill).into()
        });
        Some([Operand::Imm(i64::from(modifiers & negates != 0)), value])
    })
}
