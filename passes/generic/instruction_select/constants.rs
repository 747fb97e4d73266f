//! Constants, undefined values and the addresses of stack objects.

use super::write::imm;
use super::{Selected, Selector};
use crate::edit::generic::{DWORD, Node};
use crate::target::constants::Format;
use crate::target::{RegBank, op};

pub fn constant(s: &mut Selector, node: &Node) -> Option<Selected> {
    let result = node.result()?;
    let constant = s.func.constant(result)?;
    let number = match node.opcode {
        op::G_FCONSTANT if result.bits() <= DWORD => constant.unsigned() as i64,
        _ => constant.signed() as i64,
    };
    let opcode = match (s.bank(result)?, result.bits()) {
        (RegBank::Vcc, 1) => s.target.wave().mov,
        (RegBank::Sgpr, 16 | DWORD) => op::S_MOV_B32,
        (RegBank::Sgpr, 64)
            if result.ty.is_scalar() && s.target.is_inline(number, Format::Int64) =>
        {
            op::S_MOV_B64
        }
        (RegBank::Sgpr, 64) => op::S_MOV_B64_IMM_PSEUDO,
        (RegBank::Vgpr, 16) if s.is_in_half(result) => {
            s.emit_vector(op::V_MOV_B16_t16_e64, result.reg, &[imm(number)]);
            return Some(Selected);
        }
        (RegBank::Vgpr, 16 | DWORD) => op::V_MOV_B32_e32,
        (RegBank::Vgpr, 64) => op::V_MOV_B64_PSEUDO,
        _ => return None,
    };
    s.emit(opcode, result, &[imm(number)]);
    Some(Selected)
}

pub fn undefined(s: &mut Selector, node: &Node) -> Option<Selected> {
    let result = node.result()?;
    s.emit(op::IMPLICIT_DEF, result, &[]);
    s.constrain_to_bank(result).and(Some(Selected))
}

pub fn frame_index(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, object) = (node.result()?, *s.func[node.id].operands.last()?);
    s.emit(if s.is_scalar(result) { op::S_MOV_B32 } else { op::V_MOV_B32_e32 }, result, &[object]);
    Some(Selected)
}
