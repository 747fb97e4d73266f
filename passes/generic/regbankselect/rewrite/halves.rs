//! Operations on 64 bits that the vector unit does a dword at a time.

use super::super::{Mapped, Mapper};
use super::erase;
use crate::edit::generic::{DWORD, Node, S32, Value};
use crate::mir::Type;
use crate::target::RegBank::{self, Agpr, Vcc, Vgpr};
use crate::target::{LlcFault, op};

/// A logical operation or a select.
pub fn work_in_halves(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [condition @ .., left, right]) = (node.result()?, &node.srcs[..]) else {
        return None;
    };
    let half = match result.ty.is_vector() {
        true => result.ty.with_count(result.ty.num_elements() / 2),
        false => S32,
    };
    // A select has its one scalar source in the condition. The others can take one as it is.
    let [left, right] = [*left, *right].map(|src| {
        let bank = if condition.is_empty() { mapper.bank_or_vector(src) } else { Vgpr };
        mapper.halves(bank, half, src)
    });
    let halves = [0, 1].map(|nth| {
        mapper.repeat(node, half, condition.iter().copied().chain([left[nth], right[nth]]))
    });
    mapper.merge(result, &halves);
    erase(mapper, node)
}

/// An extension from a dword or less.
pub fn extend_to_halves(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [src]) = node.operands()?;
    let bank = mapper.bank_or_vector(src);
    let low = mapper.extend(node.opcode, S32, src);
    let high = match node.opcode {
        op::G_ZEXT => mapper.constant(S32, 0),
        op::G_SEXT if bank == Vcc => mapper.op(op::COPY, S32, &[low]),
        op::G_SEXT => {
            let sign = mapper.on(bank, |mapper| mapper.constant(S32, DWORD - 1));
            mapper.binary(op::G_ASHR, low, sign)
        }
        _ => mapper.undefined(S32),
    };
    if bank == Agpr {
        mapper.set_bank(result, Agpr);
    }
    mapper.merge(result, &[low, high]);
    erase(mapper, node)
}

/// `G_SEXT_INREG`.
pub fn extend_in_halves(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [src]) = node.operands()?;
    let bits = mapper.func[node.id].bit_count()?;
    let [low, high] = mapper.halves(Vgpr, S32, src);
    let halves = if bits > DWORD {
        let low = mapper.op(op::COPY, S32, &[low]);
        let high = if mapper.repeats(LlcFault::SignOfLowHalf, node.id) { low } else { high };
        [low, mapper.op_with_bits(op::G_SEXT_INREG, S32, high, bits - DWORD)]
    } else {
        // Both halves come of it, and must agree even if it is undefined.
        let mut low = mapper.op(op::G_FREEZE, S32, &[low]);
        if bits < DWORD {
            low = mapper.op_with_bits(op::G_SEXT_INREG, S32, low, bits);
        }
        [low, mapper.shift(op::G_ASHR, low, DWORD - 1)]
    };
    mapper.merge(result, &halves);
    erase(mapper, node)
}

/// Counts, finds or reverses bits.
pub fn scan_halves(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [src]) = node.operands()?;
    mapper.observer.bank = Vgpr;
    let [low, high] = mapper.halves(Vgpr, S32, src);
    let (scan, first, second) = match node.opcode {
        op::G_CTLZ_ZERO_UNDEF | op::G_AMDGPU_FFBH_U32 => (op::G_AMDGPU_FFBH_U32, high, low),
        op::G_CTTZ_ZERO_UNDEF | op::G_AMDGPU_FFBL_B32 => (op::G_AMDGPU_FFBL_B32, low, high),
        op::G_BITREVERSE => (node.opcode, high, low),
        _ => (node.opcode, low, high),
    };
    let [first, second] = [first, second].map(|half| mapper.op(scan, S32, &[half]));
    match node.opcode {
        op::G_BITREVERSE => mapper.merge(result, &[first, second]),
        op::G_CTPOP => mapper.op(op::G_ADD, result, &[second, first]),
        _ => {
            // A search that finds nothing gives -1, which must stay so if zero has a meaning.
            let add = if node.opcode == scan { op::G_UADDSAT } else { op::G_ADD };
            let second = mapper.with_constant(add, second, DWORD);
            mapper.op(op::G_UMIN, result, &[first, second])
        }
    };
    erase(mapper, node)
}

impl Mapper<'_> {
    /// The low half of `src` and the high one.
    pub(super) fn halves(&mut self, bank: RegBank, half: Type, src: Value) -> [Value; 2] {
        let halves = [half; 2].map(|half| self.new_in(bank, half));
        self.unmerge_into(&halves, src);
        halves
    }
}
