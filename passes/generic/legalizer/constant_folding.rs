//! Works out an operation on constants instead of emitting it.

use std::cmp::Ordering;

use num_bigint::{BigInt, Sign};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use smallvec::SmallVec;

use super::Legalizer;
use super::numbers::Number;
use crate::edit::generic::{Dst, Request, Value, Values};
use crate::mir::{FloatFormat, InstFlags, InstId, IntPredicate, Operand, Predicate};
use crate::target::{Opcode, op};

impl Legalizer<'_> {
    /// The constant that meets `request`, if its sources are constants.
    pub(super) fn fold(&mut self, request: Request<'_>) -> Option<InstId> {
        let Request { opcode, dsts: &[dst], srcs, .. } = request else { return None };
        #[rustfmt::skip]
        let folded = match (opcode, srcs) {
            (op::G_ADD | op::G_SUB | op::G_MUL | op::G_UDIV | op::G_SDIV | op::G_UREM | op::G_SREM
            | op::G_AND | op::G_OR | op::G_XOR | op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_PTR_ADD
            | op::G_SMIN | op::G_SMAX | op::G_UMIN | op::G_UMAX, [_, _]) => {
                self.fold_elements(dst, srcs, |pair| integer(opcode, &pair[0], &pair[1]))
            }
            (op::G_ICMP, [Operand::Predicate(Predicate::Int(predicate)), pair @ ..])
                if pair.len() == 2 => {
                let truth = |pair: &[Number]| Some(holds(*predicate, &pair[0], &pair[1]).into());
                self.fold_elements(dst, pair, truth)
            }
            (op::G_CTLZ | op::G_CTTZ, [_]) => {
                self.fold_elements(dst, srcs, |only| Some(zeros(opcode, &only[0]).into()))
            }
            (op::G_SEXT_INREG, &[src, Operand::Imm(bits)]) => {
                let number = self.integer_number(self.func.value(&src)?)?;
                let kept = Number::new(bits.try_into().ok()?, &number.signed);
                Some(self.wide_constant(dst, &kept.signed))
            }
            (op::G_FADD | op::G_FSUB | op::G_FMUL | op::G_FDIV | op::G_FREM | op::G_FCOPYSIGN
            | op::G_FMINNUM | op::G_FMAXNUM | op::G_FMINIMUM | op::G_FMAXIMUM, [left, right]) => {
                self.fold_floats(opcode, dst, left, right)
            }
            (op::G_SITOFP | op::G_UITOFP, [src]) => self.fold_conversion(opcode, dst, src),
            _ => None,
        };
        self.func.def_of(folded?.reg)
    }

    fn fold_elements(
        &mut self,
        dst: Dst,
        srcs: &[Operand],
        evaluate: impl Fn(&[Number]) -> Option<BigInt>,
    ) -> Option<Value> {
        let elements = |src| {
            let src = self.func.value(src)?;
            let elements = match src.ty.is_vector() {
                true => {
                    self.func.opcode_def(op::G_BUILD_VECTOR, self.func.ignoring_copies(src))?.srcs
                }
                false => Values::from_elem(src, 1),
            };
            let is_constant = |&element: &Value| {
                matches!(self.func.opcode_of(element), Some(op::G_CONSTANT | op::G_FCONSTANT))
            };
            elements.iter().all(is_constant).then_some(elements)
        };
        let srcs: SmallVec<[Values; 2]> = srcs.iter().map(elements).collect::<Option<_>>()?;
        let lane = |lane: usize| {
            let numbers = srcs.iter().map(|src| self.number(*src.get(lane)?));
            evaluate(&numbers.collect::<Option<Vec<_>>>()?)
        };
        let numbers: Vec<BigInt> = (0..dst.ty().count().into()).map(lane).collect::<Option<_>>()?;
        if let [number] = &numbers[..] {
            return Some(self.wide_constant(dst, number));
        }
        let lanes: Values = numbers
            .iter()
            .map(|number| self.wide_constant(dst.ty().scalar_type(), number))
            .collect();
        Some(self.merge(dst, &lanes))
    }

    /// The format and the encoding of what a `G_FCONSTANT` defines.
    pub(super) fn float_number(&self, value: Value) -> Option<(FloatFormat, u64)> {
        let inst = &self.func[self.func.def_of(value.reg)?];
        match (inst.opcode, inst.operands.last()?) {
            (op::G_FCONSTANT, &Operand::Float { format, encoding }) => Some((format, encoding)),
            _ => None,
        }
    }

    fn fold_floats(
        &mut self,
        opcode: Opcode,
        dst: Dst,
        left: &Operand,
        right: &Operand,
    ) -> Option<Value> {
        let (format, left) = self.float_number(self.func.value(left)?)?;
        let (_, right) =
            self.float_number(self.func.value(right)?).filter(|right| right.0 == format)?;
        let encoding = match format {
            FloatFormat::Half => float::<Half>(opcode, left, right),
            FloatFormat::BFloat => float::<BFloat>(opcode, left, right),
            FloatFormat::Single => float::<Single>(opcode, left, right),
            FloatFormat::Double => float::<Double>(opcode, left, right),
        };
        let number = Operand::Float { format, encoding };
        Some(self.emit(op::G_FCONSTANT, dst, &[number], InstFlags::empty()))
    }

    fn fold_conversion(&mut self, opcode: Opcode, dst: Dst, src: &Operand) -> Option<Value> {
        let src = self.func.value(src).filter(|src| src.bits() < i128::BITS)?;
        let constant = self.func.integer(src)?;
        let number =
            if opcode == op::G_SITOFP { constant.signed() } else { constant.unsigned() as i128 };
        let encoding = match dst.ty().bits() {
            16 => Half::from_i128(number).value.to_bits(),
            32 => Single::from_i128(number).value.to_bits(),
            64 => Double::from_i128(number).value.to_bits(),
            _ => return None,
        };
        Some(self.float_bits(dst, encoding as u64))
    }
}

fn integer(opcode: Opcode, left: &Number, right: &Number) -> Option<BigInt> {
    let amount =
        || u32::try_from(right.unsigned()).map_or(left.bits, |amount| amount.min(left.bits));
    let (x, y) = (&left.signed, &right.signed);
    Some(match opcode {
        op::G_ADD | op::G_PTR_ADD => x + y,
        op::G_SUB => x - y,
        op::G_MUL => x * y,
        op::G_AND => x & y,
        op::G_OR => x | y,
        op::G_XOR => x ^ y,
        op::G_SHL => x << amount(),
        op::G_ASHR => x >> amount(),
        op::G_LSHR => left.unsigned() >> amount(),
        op::G_SMIN => x.min(y).clone(),
        op::G_SMAX => x.max(y).clone(),
        op::G_UMIN => left.unsigned().min(right.unsigned()),
        op::G_UMAX => left.unsigned().max(right.unsigned()),
        _ if y.sign() == Sign::NoSign => return None,
        op::G_SDIV => x / y,
        op::G_SREM => x % y,
        op::G_UDIV => left.unsigned() / right.unsigned(),
        op::G_UREM => left.unsigned() % right.unsigned(),
        _ => return None,
    })
}

fn holds(predicate: IntPredicate, left: &Number, right: &Number) -> bool {
    let (signed, unsigned) =
        (left.signed.cmp(&right.signed), left.unsigned().cmp(&right.unsigned()));
    match predicate {
        IntPredicate::Eq => signed.is_eq(),
        IntPredicate::Ne => signed.is_ne(),
        IntPredicate::Ugt => unsigned.is_gt(),
        IntPredicate::Uge => unsigned.is_ge(),
        IntPredicate::Ult => unsigned.is_lt(),
        IntPredicate::Ule => unsigned.is_le(),
        IntPredicate::Sgt => signed.is_gt(),
        IntPredicate::Sge => signed.is_ge(),
        IntPredicate::Slt => signed.is_lt(),
        IntPredicate::Sle => signed.is_le(),
    }
}

fn zeros(opcode: Opcode, number: &Number) -> u64 {
    let (unsigned, bits) = (number.unsigned(), u64::from(number.bits));
    if opcode == op::G_CTLZ {
        bits - unsigned.bits()
    } else {
        unsigned.trailing_zeros().unwrap_or(bits)
    }
}

fn float<F: Float>(opcode: Opcode, left: u64, right: u64) -> u64 {
    let (x, y) = (F::from_bits(left.into()), F::from_bits(right.into()));
    let quiet = |nan: F| F::from_bits(nan.to_bits() | F::NAN.to_bits());
    let result = match opcode {
        op::G_FADD => (x + y).value,
        op::G_FSUB => (x - y).value,
        op::G_FMUL => (x * y).value,
        op::G_FDIV => (x / y).value,
        op::G_FREM => x.c_fmod(y).value,
        op::G_FCOPYSIGN => x.copy_sign(y),
        op::G_FMINIMUM | op::G_FMAXIMUM if x.is_nan() => quiet(x),
        op::G_FMINIMUM | op::G_FMAXIMUM if y.is_nan() => quiet(y),
        _ if x.is_signaling() => quiet(x),
        _ if y.is_signaling() => quiet(y),
        _ => {
            let signs = y.is_negative().cmp(&x.is_negative());
            let is_min = matches!(opcode, op::G_FMINNUM | op::G_FMINIMUM);
            match x.partial_cmp(&y).map(|order| order.then(signs)) {
                None if x.is_nan() => y,
                Some(Ordering::Greater) if is_min => y,
                Some(Ordering::Less) if !is_min => y,
                _ => x,
            }
        }
    };
    result.to_bits() as u64
}
