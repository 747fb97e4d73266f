//! Extraction of bit fields: `G_SBFX`, `G_UBFX` and their intrinsics.

use super::super::{Mapped, Mapper};
use super::erase;
use crate::edit::generic::{DWORD, Dst, Node, S32, S64, Value};
use crate::mir::Function;
use crate::target::RegBank::{Sgpr, Vgpr};
use crate::target::{LlcFault, class, intrinsic, op};

/// `S_BFE` takes the offset and the width in one operand.
const OFFSET_MASK: u32 = 0x3f;
const WIDTH_SHIFT: u32 = 16;

struct Field {
    is_signed: bool,
    src: Value,
    offset: Value,
    width: Value,
}

pub fn extract_bit_field(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [src, offset, width]) = node.operands()?;
    let is_signed = node.opcode == op::G_SBFX
        || mapper.func[node.id].intrinsic() == Some(intrinsic::AMDGCN_SBFE);
    let field = Field { is_signed, src, offset, width };
    match (mapper.observer.bank, result.ty) {
        (Sgpr, S32 | S64) => on_scalar_unit(mapper, node, result, field),
        (Vgpr, S32) => return Some(Mapped),
        (Vgpr, S64) => by_shifting(mapper, node, result, field),
        _ => return None,
    }
    erase(mapper, node)
}

fn on_scalar_unit(mapper: &mut Mapper, node: &Node, result: Value, field: Field) {
    let offset = mapper.with_constant(op::G_AND, field.offset, OFFSET_MASK);
    let width = mapper.shift(op::G_SHL, field.width, WIDTH_SHIFT);
    let place = mapper.binary(op::G_OR, offset, width);
    let (opcode, class) = match (field.is_signed, result.ty) {
        (true, S32) => (op::S_BFE_I32, class::SReg_32),
        (false, S32) => (op::S_BFE_U32, class::SReg_32),
        (true, _) => (op::S_BFE_I64, class::SReg_64),
        (false, _) => (op::S_BFE_U64, class::SReg_64),
    };
    mapper.machine(node.id).build(opcode).def(result).arg(field.src).arg(place).emit();
    for (value, class) in [(result, class), (field.src, class), (place, class::SReg_32)] {
        mapper.constrain(value, class);
    }
}

/// The vector unit extracts only from a dword.
fn by_shifting(mapper: &mut Mapper, node: &Node, result: Value, field: Field) {
    let (shift_right, extract) =
        if field.is_signed { (op::G_ASHR, op::G_SBFX) } else { (op::G_LSHR, op::G_UBFX) };
    let shifted = mapper.binary(shift_right, field.src, field.offset);
    let [low, high] = mapper.halves(Vgpr, S32, shifted);
    let Some(width) = mapper.func.traced(field.width, Function::integer) else {
        let all = mapper.constant(S32, 64);
        let spare = mapper.binary(op::G_SUB, all, field.width);
        let at_top = mapper.binary(op::G_SHL, shifted, spare);
        let is_lost = mapper.repeats(LlcFault::BitFieldLost, node.id);
        mapper.op(
            shift_right,
            if is_lost { Dst::New(S64) } else { result.into() },
            &[at_top, spare],
        );
        return;
    };
    let zero = mapper.constant(S32, 0);
    let halves = match width.unsigned().checked_sub(DWORD.into()) {
        None | Some(0) => {
            let low = mapper.op(extract, S32, &[low, zero, field.width]);
            [low, if field.is_signed { mapper.shift(op::G_ASHR, low, DWORD - 1) } else { zero }]
        }
        Some(rest) => {
            let rest = mapper.constant(S32, rest as u32);
            [low, mapper.op(extract, S32, &[high, zero, rest])]
        }
    };
    mapper.merge(result, &halves);
}
