//! Carries out a mapping: gives or mends each operand's bank, then rewrites what the bank cannot
//! do.

use super::rules::{InstructionMapping, Rewrite};
use super::{Mapped, Mapper, NewResults};
use crate::edit::generic::{Constant, DWORD, Dst, Node, S32, Value, Values};
use crate::mir::{Constraint, Site, Type};
use crate::target::{Opcode, RegBank, op};

impl Mapper<'_> {
    pub(super) fn apply(&mut self, mut node: Node, mapping: &InstructionMapping) -> Option<Mapped> {
        self.observer = NewResults(mapping.results);
        self.repair_operands(&mut node, mapping);
        self.go_before(node.id);
        match mapping.rewrite {
            Rewrite::Nothing => Some(Mapped),
            Rewrite::ResultAsDword => self.make_as_dword(&node),
            Rewrite::ConditionAsDword => {
                self.cast_sources(&node, ..1, op::G_ZEXT, S32);
                Some(Mapped)
            }
            Rewrite::InDwords => self.work_in_dwords(&node),
            Rewrite::InHalves => self.work_in_halves(&node),
            Rewrite::Extension => self.extend_by_hand(&node),
            Rewrite::LoadsOf(bits) => self.load_in_pieces(&node, bits),
        }
    }

    fn repair_operands(&mut self, node: &mut Node, mapping: &InstructionMapping) {
        for (nth, (src, &bank)) in node.srcs.iter_mut().zip(&mapping.sources).enumerate() {
            if let Some(repaired) = bank.and_then(|bank| self.repair_register(*src, bank)) {
                *src = self.op(op::COPY, repaired, &[*src]);
                self.set_source(node.id, nth, repaired);
            }
        }
        for (index, result) in node.defs.iter_mut().enumerate() {
            if let Some(repaired) = self.repair_register(*result, mapping.results) {
                self.func.edit_reg(Site { inst: node.id, index }, |operand| {
                    operand.reg = repaired.into()
                });
                self.go_after(node.id);
                self.op(op::COPY, *result, &[repaired]);
                *result = repaired;
            }
        }
    }

    /// Puts `value` in `bank`; or, if it is in another, returns a new register to take its place.
    fn repair_register(&mut self, value: Value, bank: RegBank) -> Option<Value> {
        let Some(current) = self.bank(value) else {
            self.func.vregs[value.reg].constraint = Constraint::Bank(bank);
            return None;
        };
        (current != bank).then(|| self.func.new_value(value.ty, Constraint::Bank(bank)))
    }

    fn make_as_dword(&mut self, node: &Node) -> Option<Mapped> {
        if let Some(constant) = self.func.integer(node.result()?) {
            let operand = Constant::new(DWORD, constant.unsigned() as i128).to_operand(self.func);
            self.func.set_operand(Site { inst: node.id, index: node.defs.len() }, operand);
        }
        let dword = self.cast_result(node, op::G_TRUNC, S32)?;
        self.func.vregs[dword.reg].constraint = Constraint::Bank(self.observer.0);
        Some(Mapped)
    }

    fn work_in_dwords(&mut self, node: &Node) -> Option<Mapped> {
        let (_, [_, right]) = node.operands()?;
        let is_not = node.opcode == op::G_XOR
            && right.bits() > 1
            && self.func.integer(right).is_some_and(|c| c.signed() == -1);
        let [for_left, for_right] = match node.opcode {
            op::G_LSHR => [op::G_ZEXT, op::G_ZEXT],
            op::G_ASHR => [op::G_SEXT, op::G_ZEXT],
            op::G_SHL => [op::G_ANYEXT, op::G_ZEXT],
            // It is still seen to be a negation afterwards.
            _ if is_not => [op::G_ANYEXT, op::G_SEXT],
            _ => [op::G_ANYEXT, op::G_ANYEXT],
        };
        self.convert_sources(node, ..1, |this, src| this.extend(for_left, S32, src));
        self.convert_sources(node, 1.., |this, src| this.extend(for_right, S32, src));
        self.make_as_dword(node)
    }

    /// Extends `src` to a dword. No instruction extends a lane mask, so that becomes a select.
    fn extend(&mut self, extension: Opcode, dst: impl Into<Dst>, src: Value) -> Value {
        if self.bank(src) != Some(RegBank::Vcc) {
            return self.resize(extension, dst, src);
        }
        let set = self.constant(S32, if extension == op::G_SEXT { -1 } else { 1 });
        let clear = self.constant(S32, 0);
        self.op(op::G_SELECT, dst, &[src, set, clear])
    }

    fn work_in_halves(&mut self, node: &Node) -> Option<Mapped> {
        let (result, [condition @ .., left, right]) = (node.result()?, &node.srcs[..]) else {
            return None;
        };
        let half = if result.ty.is_vector() {
            result.ty.with_count(result.ty.num_elements() / 2)
        } else {
            S32
        };
        let (left, right) = (self.halves(node, *left, half)?, self.halves(node, *right, half)?);
        let halves: Values = (left.into_iter().zip(right))
            .map(|(left, right)| {
                self.repeat(node, half, condition.iter().copied().chain([left, right]))
            })
            .collect();
        self.merge(result, &halves);
        self.remove(node.id);
        Some(Mapped)
    }

    /// A select has its one scalar source in the condition. A logical operation can take one as it
    /// is.
    fn halves(&mut self, node: &Node, src: Value, half: Type) -> Option<[Value; 2]> {
        let bank = if node.opcode == op::G_SELECT { RegBank::Vgpr } else { self.bank(src)? };
        let halves = [half; 2].map(|half| self.func.new_value(half, Constraint::Bank(bank)));
        self.unmerge_into(&halves, src);
        Some(halves)
    }

    fn load_in_pieces(&mut self, node: &Node, bits: u32) -> Option<Mapped> {
        let access = self.access(node).filter(|access| access.value.ty.is_vector())?;
        let (ty, whole) = (access.value.ty, access.value.bits().next_power_of_two());
        if self.observer.0 == RegBank::Sgpr && access.memory.align().bytes() >= u64::from(whole / 8)
        {
            let long = ty.with_count(whole / ty.scalar_bits());
            let loaded = self.load(op::G_LOAD, long, access.address, access.part(0, long));
            self.resize_vector(access.value, loaded);
        } else {
            let pieces = self.load_pieces(&access, ty.with_count(bits / ty.scalar_bits()));
            self.join_vector(access.value, &pieces);
        }
        self.remove(node.id);
        Some(Mapped)
    }

    /// The low dword of a 64-bit `G_SEXT_INREG`.
    fn extend_low_half(&mut self, node: &Node, src: Value) -> Option<Value> {
        let bits = self.func[node.id].bit_count().filter(|&bits| bits <= DWORD)?;
        let [low, _] = self.halves(node, src, S32)?;
        // Both halves come of it, and must agree even if it is undefined.
        let low = self.op(op::G_FREEZE, S32, &[low]);
        Some(if bits < DWORD { self.op_with_bits(op::G_SEXT_INREG, S32, low, bits) } else { low })
    }

    fn extend_by_hand(&mut self, node: &Node) -> Option<Mapped> {
        let (result, [src]) = node.operands()?;
        if node.opcode == op::G_SEXT_INREG {
            let low = self.extend_low_half(node, src)?;
            let high = self.shift(op::G_ASHR, low, DWORD - 1);
            self.merge(result, &[low, high]);
        } else if src.bits() > DWORD {
            return None;
        } else if result.ty == S32 {
            self.extend(node.opcode, result, src);
        } else if result.bits() < DWORD {
            let dword = self.extend(node.opcode, S32, src);
            self.op(op::G_TRUNC, result, &[dword]);
        } else {
            let low = self.extend(node.opcode, S32, src);
            let high = match node.opcode {
                op::G_ZEXT => self.constant(S32, 0),
                op::G_SEXT if self.bank(src) == Some(RegBank::Vcc) => {
                    self.op(op::COPY, S32, &[low])
                }
                op::G_SEXT => self.shift(op::G_ASHR, low, DWORD - 1),
                _ => self.undefined(S32),
            };
            self.merge(result, &[low, high]);
        }
        self.remove(node.id);
        Some(Mapped)
    }
}
