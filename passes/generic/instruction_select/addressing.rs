//! Gives an address in the way that the processor takes it, with a constant offset folded in where
//! it fits.

use smallvec::{SmallVec, smallvec};

use super::families::{self, Family};
use super::write::{imm, part};
use super::{Selected, Selector};
use crate::edit::generic::{DWORD, Node, Value};
use crate::mir::{AddressSpace, Function, InstFlags, Operand, RegFlags, RegOperand};
use crate::target::OpName::{self, Offset, Saddr, Sbase, Srsrc, Vaddr};
use crate::target::{Generation, class, feature, op, sub};

pub type Address = SmallVec<[(OpName, Operand); 5]>;

/// `G_PTR_ADD` of 64 bits, as two additions with a carry.
pub fn add(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [left, right]) =
        node.operands().filter(|(result, _)| result.bits() == 2 * DWORD)?;
    s.flags = InstFlags::empty();
    let class = s.class_on(s.bank(result)?, DWORD)?;
    let [lows, highs] =
        [sub::SUB0, sub::SUB1].map(|sub| [left, right].map(|src| s.copy_as(class, part(src, sub))));
    let [low, high] = [class; 2].map(|class| s.func.vregs.of_class(class));
    if s.is_scalar(result) {
        s.write(op::S_ADD_U32, [RegOperand::def(low).into()].into_iter().chain(lows));
        s.emit(op::S_ADDC_U32, high, &highs);
        s.constrain(result.reg, class::SReg_64_XEXEC)?;
    } else {
        let [carry, lost] =
            [s.target.wave().mask_class; 2].map(|class| s.func.vregs.of_class(class));
        s.here().build(op::V_ADD_CO_U32_e64).def(low).def(carry).args(lows).imm(0).emit();
        let lost = RegOperand::def(lost).with(RegFlags::DEAD);
        s.here()
            .build(op::V_ADDC_U32_e64)
            .def(high)
            .arg(lost)
            .args(highs)
            .kill(carry)
            .imm(0)
            .emit();
        s.constrain_to_bank(result)?;
    }
    s.sequence(result.reg, DWORD, &[low.into(), high.into()])
}

impl Selector<'_> {
    /// `pointer` as a base and an offset that `fits`; that is 0 if it has no other.
    fn split(&self, pointer: Value, fits: impl Fn(i64) -> bool) -> (Value, i64) {
        let parts = || {
            let (_, [base, offset]) = self
                .func
                .opcode_def(op::G_PTR_ADD, self.func.ignoring_copies(pointer))?
                .operands()?;
            Some((base, self.func.traced(offset, Function::integer)?.signed() as i64))
        };
        parts().filter(|&(_, offset)| offset != 0 && fits(offset)).unwrap_or((pointer, 0))
    }

    pub(super) fn scalar_address(&self, pointer: Value) -> Option<Address> {
        let (unit, bits) = match self.target.generation() {
            Generation::Gfx6 | Generation::Gfx7 => (4, 8),
            Generation::Gfx8 => (1, 20),
            Generation::Gfx12 => (1, 23),
            _ => (1, 19),
        };
        let (base, offset) = self.split(pointer, |offset| {
            offset % unit == 0 && (0..1 << bits).contains(&(offset / unit))
        });
        self.is_scalar(base).then(|| smallvec![(Sbase, base.into()), (Offset, imm(offset / unit))])
    }

    pub(super) fn vector_address(&mut self, pointer: Value) -> Option<(&'static Family, Address)> {
        match pointer.ty.space()? {
            AddressSpace::PRIVATE => Some(self.stack_address(pointer)),
            AddressSpace::GLOBAL | AddressSpace::CONSTANT
                if self.target.has(feature::FLAT_GLOBAL_INSTS) =>
            {
                Some(self.global_address(pointer))
            }
            AddressSpace::GLOBAL | AddressSpace::CONSTANT
                if self.target.has_addr64() && !self.target.has(feature::FLAT_FOR_GLOBAL) =>
            {
                self.buffer_address(pointer)
            }
            AddressSpace::GLOBAL | AddressSpace::CONSTANT | AddressSpace::FLAT => self
                .target
                .has(feature::FLAT_ADDRESS_SPACE)
                .then(|| (&families::FLAT, smallvec![(Vaddr, pointer.into())])),
            _ => None,
        }
    }

    fn stack_address(&self, pointer: Value) -> (&'static Family, Address) {
        let object = |pointer| {
            let def = self.func.opcode_def(op::G_FRAME_INDEX, pointer)?;
            self.func[def.id].operands.last().copied()
        };
        if !self.target.uses_flat_scratch() {
            let (descriptor, address) =
                (self.func.info.scratch_rsrc, object(pointer).unwrap_or(pointer.into()));
            return (
                &families::BUFFER_OFFEN,
                smallvec![(Vaddr, address), (Srsrc, descriptor.into())],
            );
        }
        match self.func.ignoring_copies(pointer) {
            origin if self.is_scalar(origin) => (
                &families::SCRATCH_SADDR,
                smallvec![(Saddr, object(origin).unwrap_or(origin.into()))],
            ),
            _ => (&families::SCRATCH, smallvec![(Vaddr, pointer.into())]),
        }
    }

    fn global_address(&mut self, pointer: Value) -> (&'static Family, Address) {
        let (base, offset) =
            self.split(pointer, |offset| self.target.is_flat_scratch_offset(offset));
        let origin = self.func.ignoring_copies(base);
        if !self.is_scalar(origin)
            || matches!(self.func.opcode_of(origin), Some(op::G_IMPLICIT_DEF | op::G_CONSTANT))
        {
            return (&families::GLOBAL, smallvec![(Vaddr, base.into()), (Offset, imm(offset))]);
        }
        let zero = self.temporary(op::V_MOV_B32_e32, &[imm(0)]);
        (
            &families::GLOBAL_SADDR,
            smallvec![(Saddr, origin.into()), (Vaddr, zero), (Offset, imm(offset))],
        )
    }

    /// A scalar base goes into the descriptor. A vector one is added to a descriptor that starts at
    /// 0.
    fn buffer_address(&mut self, pointer: Value) -> Option<(&'static Family, Address)> {
        let (base, offset) = self.split(pointer, |offset| self.target.is_buffer_offset(offset));
        let (start, index) = self.scalar_and_vector_parts(base);
        let format = self.target.global_descriptor_flags();
        let size = if index.is_some() { 0 } else { u32::MAX };
        let words = [size, format].map(|word| self.temporary(op::S_MOV_B32, &[imm(word)]));
        let [upper, descriptor] =
            [class::SReg_64, class::SGPR_128].map(|class| self.func.vregs.of_class(class));
        self.sequence(upper, DWORD, &words)?;
        let start = start.map_or_else(|| self.temporary(op::S_MOV_B64, &[imm(0)]), Operand::from);
        self.sequence(descriptor, 2 * DWORD, &[start, upper.into()])?;
        let mut address: Address = smallvec![(Srsrc, descriptor.into()), (Offset, imm(offset))];
        address.extend(index.map(|index| (Vaddr, index.into())));
        Some((if index.is_some() { &families::BUFFER_ADDR64 } else { &families::BUFFER }, address))
    }

    /// `pointer` as the sum of a scalar and something else, either of which may be missing.
    fn scalar_and_vector_parts(&self, pointer: Value) -> (Option<Value>, Option<Value>) {
        let sum = self
            .func
            .opcode_def(op::G_PTR_ADD, self.func.ignoring_copies(pointer))
            .and_then(|sum| sum.operands());
        match sum.map(|(_, terms)| terms.map(|term| self.func.ignoring_copies(term))) {
            Some([left, right]) if self.is_scalar(left) => (Some(left), Some(right)),
            Some([left, right]) if self.is_scalar(right) => (Some(right), Some(left)),
            None if self.is_scalar(pointer) => (Some(pointer), None),
            _ => (None, Some(pointer)),
        }
    }
}
