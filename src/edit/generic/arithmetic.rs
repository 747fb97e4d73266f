//! Short ways to ask for the instructions that expansions are made of.

use rustc_apfloat::ieee::{Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use smallvec::SmallVec;

use super::{ChangeObserver, Dst, MachineIrBuilder, Value, Values};
use crate::mir::{FloatFormat, FloatPredicate, InstFlags, IntPredicate, Operand, Predicate};
use crate::target::{Opcode, op};

impl<W: ChangeObserver> MachineIrBuilder<'_, W> {
    /// As [`Self::op`], with flags.
    pub fn flagged(
        &mut self,
        opcode: Opcode,
        dst: impl Into<Dst>,
        srcs: &[Value],
        flags: InstFlags,
    ) -> Value {
        let srcs: SmallVec<[Operand; 4]> = srcs.iter().map(|&src| src.into()).collect();
        self.emit(opcode, dst, &srcs, flags)
    }

    /// An operation whose result has the type of `left`.
    pub fn binary(&mut self, opcode: Opcode, left: Value, right: Value) -> Value {
        self.op(opcode, left.ty, &[left, right])
    }

    /// An operation on `left` and a constant of its type.
    pub fn with_constant(&mut self, opcode: Opcode, left: Value, right: impl Into<i128>) -> Value {
        let right = self.constant(left.ty, right);
        self.binary(opcode, left, right)
    }

    pub fn not(&mut self, src: Value) -> Value {
        self.with_constant(op::G_XOR, src, -1)
    }

    pub fn negate(&mut self, src: Value) -> Value {
        let zero = self.constant(src.ty, 0);
        self.binary(op::G_SUB, zero, src)
    }

    pub fn icmp(
        &mut self,
        predicate: IntPredicate,
        dst: impl Into<Dst>,
        left: Value,
        right: Value,
    ) -> Value {
        let srcs = &[Operand::Predicate(Predicate::Int(predicate)), left.into(), right.into()];
        self.emit(op::G_ICMP, dst, srcs, InstFlags::empty())
    }

    pub fn fcmp(
        &mut self,
        predicate: FloatPredicate,
        dst: impl Into<Dst>,
        left: Value,
        right: Value,
        flags: InstFlags,
    ) -> Value {
        let srcs = &[Operand::Predicate(Predicate::Float(predicate)), left.into(), right.into()];
        self.emit(op::G_FCMP, dst, srcs, flags)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.op(op::G_SELECT, then.ty, &[condition, then, otherwise])
    }

    /// `number`, rounded to the IEEE format of the size of `dst`; in a vector, every element is.
    pub fn float_constant(&mut self, dst: impl Into<Dst>, number: f64) -> Value {
        fn rounded<F: Float>(number: f64) -> u64
        where
            Double: FloatConvert<F>,
        {
            Double::from_bits(number.to_bits().into()).convert(&mut false).value.to_bits() as u64
        }
        let dst = dst.into();
        let encoding = match dst.ty().scalar_bits() {
            16 => rounded::<Half>(number),
            32 => rounded::<Single>(number),
            _ => number.to_bits(),
        };
        self.float_bits(dst, encoding)
    }

    /// The float of 16, 32 or 64 bits that has this encoding; in a vector, every element is.
    pub fn float_bits(&mut self, dst: impl Into<Dst>, encoding: u64) -> Value {
        let dst = dst.into();
        if dst.ty().is_vector() {
            let lane = self.float_bits(dst.ty().scalar_type(), encoding);
            return self.merge(dst, &Values::from_elem(lane, dst.ty().count().into()));
        }
        let format = match dst.ty().bits() {
            16 => FloatFormat::Half,
            32 => FloatFormat::Single,
            _ => FloatFormat::Double,
        };
        self.emit(op::G_FCONSTANT, dst, &[Operand::Float { format, encoding }], InstFlags::empty())
    }
}
