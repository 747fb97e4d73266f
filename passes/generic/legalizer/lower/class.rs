//! `G_IS_FPCLASS` as comparisons of a float's bits.

use bitflags::bitflags;

use super::super::Legalizer;
use crate::edit::generic::{Node, Value};
use crate::mir::IntPredicate::{self, *};
use crate::mir::Type;
use crate::target::op;

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    struct Classes: u32 {
        const SIGNALING_NAN = 1;
        const QUIET_NAN = 1 << 1;
        const NEGATIVE_INFINITY = 1 << 2;
        const NEGATIVE_NORMAL = 1 << 3;
        const NEGATIVE_DENORMAL = 1 << 4;
        const NEGATIVE_ZERO = 1 << 5;
        const POSITIVE_ZERO = 1 << 6;
        const POSITIVE_DENORMAL = 1 << 7;
        const POSITIVE_NORMAL = 1 << 8;
        const POSITIVE_INFINITY = 1 << 9;

        const NAN = 0b00_0000_0011;
        const INFINITY = 0b10_0000_0100;
        const NORMAL = 0b01_0000_1000;
        const DENORMAL = 0b00_1001_0000;
        const ZERO = 0b00_0110_0000;
        const NEGATIVE_FINITE = 0b00_0011_1000;
        const POSITIVE_FINITE = 0b01_1100_0000;
        const FINITE = 0b01_1111_1000;
    }
}

/// The work on one test.
struct Test<'a, 'f> {
    at: &'a mut Legalizer<'f>,
    condition: Type,
    bits: Value,
    magnitude: Value,
    is_negative: Value,
    /// The encodings of infinity and of the least normal number.
    infinity: i128,
    least_normal: i128,
    /// Whether it is in one of the classes so far.
    found: Value,
}

impl Legalizer<'_> {
    pub(super) fn lower_class_test(&mut self, node: &Node) -> Option<Value> {
        let (result, [src]) = node.operands()?;
        let classes = Classes::from_bits(self.func[node.id].bit_count()?)?;
        if classes.is_empty() || classes.is_all() {
            return Some(self.constant(result, classes.is_all()));
        }
        let least_normal = match src.bits() {
            16 => 1 << 10,
            32 => 1 << 23,
            64 => 1 << 52,
            _ => return None,
        };
        let (condition, sign) = (result.ty, 1 << (src.bits() - 1));
        let (bits, infinity) = (self.op(op::COPY, src.ty, &[src]), sign - least_normal);
        let [_, unsigned, _, _] =
            [sign, sign - 1, infinity, 0].map(|number| self.constant(src.ty, number));
        let magnitude = self.binary(op::G_AND, bits, unsigned);
        let is_negative = self.icmp(Ne, condition, bits, magnitude);
        let found = self.constant(condition, 0);
        let mut test = Test {
            at: self,
            condition,
            bits,
            magnitude,
            is_negative,
            infinity,
            least_normal,
            found,
        };
        let rest = test.ranges(classes);
        test.single_classes(rest);
        let found = test.found;
        Some(self.op(op::COPY, result, &[found]))
    }
}

impl Test<'_, '_> {
    /// Tests for the runs of classes that one comparison covers. Returns the classes that are left.
    fn ranges(&mut self, mut classes: Classes) -> Classes {
        let finite = classes & Classes::FINITE;
        if [Classes::FINITE, Classes::POSITIVE_FINITE, Classes::NEGATIVE_FINITE].contains(&finite) {
            let is_finite =
                self.compare(Ult, self.tested(finite == Classes::POSITIVE_FINITE), self.infinity);
            let is_in = if finite == Classes::NEGATIVE_FINITE {
                self.negative(is_finite)
            } else {
                is_finite
            };
            self.add(is_in);
            classes -= finite;
        }
        if classes.contains(Classes::ZERO | Classes::DENORMAL) {
            let exponent = self.at.with_constant(op::G_AND, self.bits, self.infinity);
            self.add_comparison(Eq, exponent, 0);
            classes -= Classes::ZERO | Classes::DENORMAL;
        }
        classes
    }

    fn single_classes(&mut self, classes: Classes) {
        self.exact(classes & Classes::ZERO, 0);
        let denormal = classes & Classes::DENORMAL;
        if !denormal.is_empty() {
            let tested = self.tested(denormal == Classes::POSITIVE_DENORMAL);
            let is_in = self.is_within(tested, 1, self.least_normal);
            let is_in =
                if denormal == Classes::NEGATIVE_DENORMAL { self.negative(is_in) } else { is_in };
            self.add(is_in);
        }
        self.exact(classes & Classes::INFINITY, self.infinity);
        self.nans(classes & Classes::NAN);
        let normal = classes & Classes::NORMAL;
        if !normal.is_empty() {
            let is_normal = self.is_within(self.magnitude, self.least_normal, self.infinity);
            let is_in = match normal {
                Classes::NEGATIVE_NORMAL => self.negative(is_normal),
                Classes::POSITIVE_NORMAL => {
                    let is_positive = self.at.not(self.is_negative);
                    self.at.binary(op::G_AND, is_normal, is_positive)
                }
                _ => is_normal,
            };
            self.add(is_in);
        }
    }

    /// Tests for one magnitude, with the signs that `classes` has.
    fn exact(&mut self, classes: Classes, magnitude: i128) {
        let is_negative = classes.intersects(Classes::NEGATIVE_ZERO | Classes::NEGATIVE_INFINITY);
        let is_positive = classes.intersects(Classes::POSITIVE_ZERO | Classes::POSITIVE_INFINITY);
        match (is_negative, is_positive) {
            (true, true) => self.add_comparison(Eq, self.magnitude, magnitude),
            (false, true) => self.add_comparison(Eq, self.bits, magnitude),
            (true, false) => {
                self.add_comparison(Eq, self.bits, magnitude | 1 << (self.bits.bits() - 1))
            }
            (false, false) => {}
        }
    }

    fn nans(&mut self, classes: Classes) {
        if classes.is_empty() {
            return;
        }
        let least_quiet = self.at.constant(self.bits.ty, self.infinity + self.least_normal / 2);
        let is_in = match classes {
            Classes::NAN => self.compare(Ugt, self.magnitude, self.infinity),
            Classes::QUIET_NAN => self.at.icmp(Uge, self.condition, self.magnitude, least_quiet),
            _ => {
                let is_nan = self.compare(Ugt, self.magnitude, self.infinity);
                let is_not_quiet = self.at.icmp(Ult, self.condition, self.magnitude, least_quiet);
                self.at.binary(op::G_AND, is_nan, is_not_quiet)
            }
        };
        self.add(is_in);
    }

    /// With its sign, a negative float is above every positive one.
    fn tested(&self, only_positive: bool) -> Value {
        if only_positive { self.bits } else { self.magnitude }
    }

    fn is_within(&mut self, tested: Value, start: i128, end: i128) -> Value {
        let offset = self.at.with_constant(op::G_SUB, tested, start);
        self.compare(Ult, offset, end - start)
    }

    fn negative(&mut self, is_in: Value) -> Value {
        self.at.binary(op::G_AND, is_in, self.is_negative)
    }

    fn compare(&mut self, predicate: IntPredicate, left: Value, right: i128) -> Value {
        let right = self.at.constant(left.ty, right);
        self.at.icmp(predicate, self.condition, left, right)
    }

    fn add_comparison(&mut self, predicate: IntPredicate, left: Value, right: i128) {
        let is_in = self.compare(predicate, left, right);
        self.add(is_in);
    }

    fn add(&mut self, is_in: Value) {
        self.found = self.at.binary(op::G_OR, self.found, is_in);
    }
}
