//! Whether the hardware can encode an instruction's operands.

use smallvec::SmallVec;

use crate::mir::{Context, Inst, Operand};
use crate::target::constants::Takes;
use crate::target::{Bank, InstKind, OpName, OperandDesc, op, reg};

/// The fault, if the offset of a scratch access does not fit its field.
pub fn offset_fault(cx: &Context, inst: &Inst) -> Option<String> {
    let desc = cx.desc(inst);
    let offset = inst.named(desc, OpName::Offset)?.imm()?;
    let fits = if desc.kind().contains(InstKind::MUBUF) {
        cx.target.is_buffer_offset(offset)
    } else {
        cx.target.is_flat_scratch_offset(offset)
    };
    (!fits).then(|| format!("the offset {offset} does not fit this instruction"))
}

/// The fault, if a source is of a sort that its slot cannot hold, or the sources are too many of
/// one sort.
pub fn operand_fault(cx: &Context, inst: &Inst) -> Option<String> {
    let desc = cx.desc(inst);
    let (mut literals, mut scalars) = (SmallVec::<[i64; 2]>::new(), SmallVec::<[_; 3]>::new());
    for (slot, operand) in desc.operands().zip(&inst.operands) {
        if !fits(cx, desc.kind(), slot, operand) {
            let what = operand
                .phys()
                .map_or_else(|| operand.imm().unwrap_or(0).to_string(), |reg| reg.to_string());
            return Some(format!("{} cannot take {what} there", inst.opcode));
        }
        match (operand.imm(), operand.phys()) {
            _ if slot.ty().source().is_none() => {}
            (Some(value), _)
                if !cx.target.is_inline_constant(value, slot.ty())
                    && !literals.contains(&value) =>
            {
                literals.push(value)
            }
            (_, Some(reg))
                if !reg.is_vector() && reg != reg::SGPR_NULL && !scalars.contains(&reg) =>
            {
                scalars.push(reg)
            }
            _ => {}
        }
    }
    let uses_bus = desc.kind().contains(InstKind::VALU)
        && !matches!(inst.opcode, op::V_WRITELANE_B32 | op::SI_SPILL_S32_TO_VGPR);
    if literals.len() > 1 {
        Some("an instruction has room for one literal only".to_owned())
    } else if uses_bus
        && literals.len() + scalars.len() > cx.target.constant_bus_limit(inst.opcode) as usize
    {
        Some("it reads more scalar values than a vector instruction can".to_owned())
    } else {
        None
    }
}

fn fits(cx: &Context, kind: InstKind, slot: OperandDesc, operand: &Operand) -> bool {
    let Some(class) = slot.class().map(|class| cx.target.class(class)) else { return true };
    match (operand.imm(), operand.phys(), slot.ty().source()) {
        (Some(_), _, None) => false,
        (Some(value), _, Some((takes, _))) => {
            let has_room = takes == Takes::Literals
                && (!kind.contains(InstKind::VOP3) || cx.target.has_vop3_literal());
            has_room || cx.target.is_inline_constant(value, slot.ty())
        }
        (_, Some(reg), _) => match reg.bank() {
            Bank::Vgpr => class.has_vgprs(),
            Bank::Agpr => class.has_agprs(),
            // A 16-bit source takes a whole SGPR.
            Bank::Sgpr => class.has_sgprs() || class.bits() == 16 && slot.ty().source().is_some(),
            Bank::Special | Bank::Ttmp => true,
        },
        _ => true,
    }
}
