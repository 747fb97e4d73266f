//! Booleans that are no lane masks, and halves on the scalar unit, are worked on as dwords.

use super::super::{Mapped, Mapper};
use super::erase;
use crate::edit::generic::{Constant, DWORD, Dst, HALF, Node, S32, Value, Values};
use crate::mir::{Operand, Site};
use crate::target::{LlcFault, Opcode, RegBank, op};

pub fn make_as_dword(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    if let Some(constant) = mapper.func.integer(node.result()?) {
        let operand = Constant::new(DWORD, constant.unsigned() as i128).to_operand(mapper.func);
        mapper.func.set_operand(Site { inst: node.id, index: node.defs.len() }, operand);
    }
    mapper.widen_result(node, 0)
}

/// The condition of a scalar select or branch.
pub fn test_as_dword(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    mapper.cast_sources(node, ..1, op::G_ZEXT, S32);
    Some(Mapped)
}

pub fn carry_as_dword(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    mapper.cast_sources(node, 2.., op::G_ZEXT, S32);
    mapper.widen_result(node, 1)
}

pub fn work_in_dwords(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let right = *node.srcs.last()?;
    let is_all_ones = || mapper.func.integer(right).is_some_and(|constant| constant.signed() == -1);
    let for_left = extension_for(node.opcode);
    let for_right = match node.opcode {
        op::G_SHL | op::G_LSHR | op::G_ASHR => op::G_ZEXT,
        // It is still seen to be a negation afterwards.
        op::G_XOR if right.bits() > 1 && is_all_ones() => op::G_SEXT,
        _ => for_left,
    };
    mapper.convert_sources(node, ..1, |mapper, src| mapper.extend(for_left, S32, src));
    mapper.convert_sources(node, 1.., |mapper, src| mapper.extend(for_right, S32, src));
    mapper.widen_result(node, 0)
}

/// A pair of halves, each in a dword of its own.
pub fn work_unpacked(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let mut extensions = [extension_for(node.opcode); 2];
    if node.opcode == op::G_SHL && !mapper.repeats(LlcFault::ShiftByBothHalves, node.id) {
        extensions[1] = op::G_ZEXT;
    }
    let unpack = |(extension, &src)| mapper.unpack(extension, src);
    let (lows, highs): (Values, Values) =
        extensions.into_iter().zip(&node.srcs).map(unpack).unzip();
    let results = [lows, highs].map(|srcs| mapper.op(node.opcode, S32, &srcs));
    mapper.op(op::G_BUILD_VECTOR_TRUNC, node.result()?, &results);
    erase(mapper, node)
}

/// The extension under which `opcode` gives the same low bits.
fn extension_for(opcode: Opcode) -> Opcode {
    match opcode {
        op::G_ASHR | op::G_SMIN | op::G_SMAX | op::G_ABS => op::G_SEXT,
        op::G_LSHR | op::G_UMIN | op::G_UMAX => op::G_ZEXT,
        _ => op::G_ANYEXT,
    }
}

pub fn extend_lane_mask(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [mask]) = node.operands()?;
    match result.bits() {
        DWORD => mapper.extend(node.opcode, result, mask),
        ..DWORD => {
            let dword = mapper.extend(node.opcode, S32, mask);
            mapper.op(op::G_TRUNC, result, &[dword])
        }
        _ => return None,
    };
    erase(mapper, node)
}

/// Each input becomes a lane mask or a dword in the block that it comes from. The plain copy that
/// later replaces a PHI could do neither.
pub fn boolean_phi(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let is_mask = mapper.observer.bank == RegBank::Vcc;
    let mut operands = mapper.func[node.id].operands.clone();
    for input in operands.get_mut(1..)?.chunks_exact_mut(2) {
        let [Operand::Reg(operand), Operand::Block(from)] = input else { return None };
        let value = mapper.func.value(&Operand::Reg(*operand))?;
        mapper.position = mapper.cx.first_terminator(mapper.func, *from);
        operand.reg = match mapper.bank(value) {
            Some(RegBank::Vcc) if is_mask => value,
            _ if is_mask => mapper.copy_to(RegBank::Vcc, value),
            _ => mapper.extend(op::G_ANYEXT, S32, value),
        }
        .into();
    }
    mapper.func.inst_mut(node.id).operands = operands;
    if is_mask { Some(Mapped) } else { mapper.widen_result(node, 0) }
}

impl Mapper<'_> {
    /// Has `node` make the result at `index` as a dword, of which the old one is a truncation.
    fn widen_result(&mut self, node: &Node, index: usize) -> Option<Mapped> {
        let (narrow, dword) = (*node.defs.get(index)?, self.new_in(self.observer.bank, S32));
        self.func.edit_reg(Site { inst: node.id, index }, |operand| operand.reg = dword.into());
        self.position = self.after_results(node.id);
        self.op(op::G_TRUNC, narrow, &[dword]);
        Some(Mapped)
    }

    /// Extends `src` to a dword. No instruction extends a lane mask, so that becomes a select.
    pub(super) fn extend(&mut self, extension: Opcode, dst: impl Into<Dst>, src: Value) -> Value {
        if self.bank(src) != Some(RegBank::Vcc) {
            return self.resize(extension, dst, src);
        }
        let set = self.constant(S32, if extension == op::G_SEXT { -1 } else { 1 });
        let clear = self.constant(S32, 0);
        self.op(op::G_SELECT, dst, &[src, set, clear])
    }

    /// The low half of `pair` and the high one, extended.
    fn unpack(&mut self, extension: Opcode, pair: Value) -> (Value, Value) {
        let dword = self.op(op::G_BITCAST, S32, &[pair]);
        if extension == op::G_SEXT {
            let low = self.op_with_bits(op::G_SEXT_INREG, S32, dword, HALF);
            return (low, self.shift(op::G_ASHR, dword, HALF));
        }
        let high = self.shift(op::G_LSHR, dword, HALF);
        match extension {
            op::G_ZEXT => (self.with_constant(op::G_AND, dword, u16::MAX), high),
            _ => (dword, high),
        }
    }
}
