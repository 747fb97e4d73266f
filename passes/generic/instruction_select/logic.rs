//! Bitwise operations and shifts.

use super::{Selected, Selector};
use crate::edit::generic::{DWORD, Node, S32, Value};
use crate::mir::Function;
use crate::target::{Generation, Opcode, RegBank, op};

/// The instructions for one bitwise operation.
pub struct Forms {
    pub scalar: Opcode,
    scalar_pair: Opcode,
    pub vector: Opcode,
    pub half: Opcode,
}

pub fn forms(opcode: Opcode) -> Option<Forms> {
    let [scalar, scalar_pair, vector, half] = match opcode {
        op::G_AND => [op::S_AND_B32, op::S_AND_B64, op::V_AND_B32_e64, op::V_AND_B16_t16_e64],
        op::G_OR => [op::S_OR_B32, op::S_OR_B64, op::V_OR_B32_e64, op::V_OR_B16_t16_e64],
        op::G_XOR => [op::S_XOR_B32, op::S_XOR_B64, op::V_XOR_B32_e64, op::V_XOR_B16_t16_e64],
        _ => return None,
    };
    Some(Forms { scalar, scalar_pair, vector, half })
}

/// An operation, one that feeds it, the vector instruction that does both, and the first generation
/// to have that. The first row that fits is taken.
const FUSED: [(Opcode, Opcode, Opcode, Generation); 4] = [
    (op::G_OR, op::G_AND, op::V_AND_OR_B32_e64, Generation::Gfx9),
    (op::G_OR, op::G_OR, op::V_OR3_B32_e64, Generation::Gfx9),
    (op::G_OR, op::G_SHL, op::V_LSHL_OR_B32_e64, Generation::Gfx9),
    (op::G_XOR, op::G_XOR, op::V_XOR3_B32_e64, Generation::Gfx10),
];

pub fn bitwise(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [left, right]) = node.operands()?;
    let (forms, bank) = (forms(node.opcode)?, s.bank(result)?);
    let is_not = node.opcode == op::G_XOR
        && s.func.traced(right, Function::integer).is_some_and(|c| c.signed() == -1);
    let srcs = [left.into(), right.into()];
    match (bank, result.bits()) {
        (RegBank::Sgpr, DWORD) if is_not => s.emit(op::S_NOT_B32, result, &[left.into()]),
        (RegBank::Sgpr, 64) if is_not => s.emit(op::S_NOT_B64, result, &[left.into()]),
        (RegBank::Vgpr, DWORD) if is_not => s.emit(op::V_NOT_B32_e32, result, &[left.into()]),
        (RegBank::Vcc, _) if !s.target.is_wave32() => s.emit(forms.scalar_pair, result, &srcs),
        (RegBank::Vcc | RegBank::Sgpr, ..=DWORD) => s.emit(forms.scalar, result, &srcs),
        (RegBank::Sgpr, 64) => s.emit(forms.scalar_pair, result, &srcs),
        (RegBank::Vgpr, 16) if s.is_in_half(result) => s.emit_vector(forms.half, result.reg, &srcs),
        (RegBank::Vgpr, 16 | DWORD) => match s.fused(node).filter(|_| result.ty == S32) {
            Some((opcode, srcs)) => s.emit(opcode, result, &srcs.map(Into::into)),
            None => s.emit(forms.vector, result, &srcs),
        },
        _ => return None,
    }
    Some(Selected)
}

impl Selector<'_> {
    fn fused(&self, node: &Node) -> Option<(Opcode, [Value; 3])> {
        let (_, [left, right]) = node.operands()?;
        let fuse = |inner, fused, [fed, other]: [Value; 2]| {
            let (_, [first, second]) =
                self.func.sole_use(fed.reg).and(self.func.opcode_def(inner, fed))?.operands()?;
            let srcs = [first, second, other];
            let scalars = srcs.iter().filter(|&&src| self.is_scalar(src)).count();
            (scalars <= self.target.constant_bus_limit(fused) as usize).then_some((fused, srcs))
        };
        let mut rows = FUSED.into_iter().filter(|&(outer, .., since)| {
            outer == node.opcode && self.target.generation() >= since
        });
        rows.find_map(|(_, inner, fused, _)| {
            fuse(inner, fused, [left, right]).or_else(|| fuse(inner, fused, [right, left]))
        })
    }
}

/// The instructions for one direction of shift. Those in `vector` and `half` take the amount first.
struct Shifts {
    scalar: [Opcode; 2],
    vector: [Opcode; 2],
    half: [Opcode; 3],
    /// The 16-bit one of gfx10.
    half_with_op_sel: Opcode,
    /// The only 64-bit one before gfx8.
    early_pair: Opcode,
}

fn shifts(opcode: Opcode) -> Shifts {
    match opcode {
        op::G_SHL => Shifts {
            scalar: [op::S_LSHL_B32, op::S_LSHL_B64],
            vector: [op::V_LSHLREV_B32_e64, op::V_LSHLREV_B64_e64],
            half: [op::V_LSHLREV_B16_e64, op::V_LSHLREV_B16_fake16_e64, op::V_LSHLREV_B16_t16_e64],
            half_with_op_sel: op::V_LSHLREV_B16_opsel_e64,
            early_pair: op::V_LSHL_B64_e64,
        },
        op::G_LSHR => Shifts {
            scalar: [op::S_LSHR_B32, op::S_LSHR_B64],
            vector: [op::V_LSHRREV_B32_e64, op::V_LSHRREV_B64_e64],
            half: [op::V_LSHRREV_B16_e64, op::V_LSHRREV_B16_fake16_e64, op::V_LSHRREV_B16_t16_e64],
            half_with_op_sel: op::V_LSHRREV_B16_opsel_e64,
            early_pair: op::V_LSHR_B64_e64,
        },
        _ => Shifts {
            scalar: [op::S_ASHR_I32, op::S_ASHR_I64],
            vector: [op::V_ASHRREV_I32_e64, op::V_ASHRREV_I64_e64],
            half: [op::V_ASHRREV_I16_e64, op::V_ASHRREV_I16_fake16_e64, op::V_ASHRREV_I16_t16_e64],
            half_with_op_sel: op::V_ASHRREV_I16_opsel_e64,
            early_pair: op::V_ASHR_I64_e64,
        },
    }
}

pub fn shift(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [src, amount]) = node.operands().filter(|(result, _)| result.ty.is_scalar())?;
    let Shifts {
        scalar: [scalar, scalar_pair],
        vector: [vector, vector_pair],
        half,
        half_with_op_sel,
        early_pair,
    } = shifts(node.opcode);
    let (forwards, reversed) = ([src.into(), amount.into()], [amount.into(), src.into()]);
    let generation = s.target.generation();
    match (s.bank(result)?, result.bits()) {
        (RegBank::Sgpr, DWORD) => s.emit(scalar, result, &forwards),
        (RegBank::Sgpr, 64) => s.emit(scalar_pair, result, &forwards),
        (RegBank::Vgpr, 16) if generation == Generation::Gfx10 => {
            s.emit_vector(half_with_op_sel, result.reg, &reversed)
        }
        (RegBank::Vgpr, 16) if generation >= Generation::Gfx8 => {
            s.emit_vector(s.half_form(half), result.reg, &reversed)
        }
        (RegBank::Vgpr, DWORD) => s.emit(vector, result, &reversed),
        (RegBank::Vgpr, 64) if generation < Generation::Gfx8 => {
            s.emit(early_pair, result, &forwards)
        }
        (RegBank::Vgpr, 64) if generation >= Generation::Gfx12 && node.opcode == op::G_SHL => {
            s.emit(op::V_LSHLREV_B64_pseudo_e64, result, &reversed);
        }
        (RegBank::Vgpr, 64) => s.emit(vector_pair, result, &reversed),
        _ => return None,
    }
    Some(Selected)
}
