//! The bytes that instructions take, as LLVM's `getInstSizeInBytes` counts them. That is exact but
//! for inline assembly and for a branch that the assembler may pad, where it is the most.

use crate::mir::{Context, Function, Inst, InstId, Operand};
use crate::target::{InstDesc, InstKind, InstProps, OpName, OperandType, Target, feature, op};

/// The bytes of one instruction; for a `BUNDLE`, of all that it holds.
pub fn inst_bytes(cx: &Context, func: &Function, id: InstId) -> u64 {
    let inst = &func[id];
    match (inst.opcode, inst.operands.first()) {
        (op::BUNDLE, _) => {
            let members = func.bundle(id).skip(1).filter(|&it| func[it].opcode != op::BUNDLE);
            members.map(|member| inst_bytes(cx, func, member)).sum()
        }
        (op::INLINEASM | op::INLINEASM_BR, Some(&Operand::Address(text))) => {
            inline_asm_bytes(cx.target, &func.names[text.name])
        }
        _ => encoded_bytes(cx.target, inst).into(),
    }
}

fn encoded_bytes(target: &Target, inst: &Inst) -> u32 {
    let desc = target.desc(inst.opcode);
    let syntax = target.syntax(inst.opcode).or_else(|| target.syntax(inst.opcode.by_half()?[0]));
    let (bytes, kind) = (syntax.map_or(desc.size(), |syntax| syntax.bytes()), desc.kind());
    if kind.contains(InstKind::FIXED_SIZE) {
        let may_be_padded =
            desc.props().contains(InstProps::BRANCH) && target.has(feature::OFFSET_3F_BUG);
        bytes + if may_be_padded { 4 } else { 0 }
    } else if kind.contains(InstKind::DPP) {
        bytes
    } else if kind.intersects(InstKind::VALU | InstKind::SALU) {
        bytes + literal_bytes(target, desc, inst)
    } else if kind.contains(InstKind::MIMG) {
        // The first address is in the instruction proper, and each further dword holds four.
        let span = desc.index_of(OpName::Vaddr0).zip(desc.index_of(OpName::Srsrc));
        8 + span.map_or(0, |(first, end)| (end - first - 1).next_multiple_of(4) as u32)
    } else if desc.props().contains(InstProps::META) {
        0
    } else {
        bytes
    }
}

fn literal_bytes(target: &Target, desc: InstDesc, inst: &Inst) -> u32 {
    for (operand, slot) in inst.operands.iter().zip(desc.operands()) {
        let (value, ty) = (operand.imm_with_any_flags(), slot.ty());
        if operand.as_reg().is_some() || value.is_some_and(|it| target.is_inline_constant(it, ty)) {
            continue;
        }
        let is_wide = match ty {
            OperandType::RegImmFp64 => value.is_some_and(|value| value as u32 != 0),
            OperandType::RegImmInt64 => {
                value.is_none_or(|value| !(i32::MIN.into()..=u32::MAX.into()).contains(&value))
            }
            _ => false,
        };
        return if is_wide && target.has(feature::_64_BIT_LITERALS) { 8 } else { 4 };
    }
    0
}

/// Each line that is not blank or a comment is taken for the longest instruction.
fn inline_asm_bytes(target: &Target, text: &str) -> u64 {
    let longest = match () {
        _ if target.has(feature::NSA_ENCODING) => 20,
        _ if target.has(feature::GFX950_INSTS) || target.has_gfx1250_insts() => 16,
        _ if target.has_vop3_literal() => 12,
        _ => 8,
    };
    let statements = text.lines().filter_map(|line| line.split(';').next()).map(str::trim);
    let bytes = |statement: &str| {
        let space = statement.strip_prefix(".space").and_then(|n| n.trim().parse::<i32>().ok());
        space.map_or(longest, |bytes| u64::try_from(bytes).unwrap_or(0))
    };
    statements.filter(|statement| !statement.is_empty()).map(bytes).sum()
}
