//! Sums, products, comparisons and counts of scalars in pieces.

use super::super::pieces::gcd;
use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Dst, Node, S1, Value, Values};
use crate::mir::IntPredicate::{self, *};
use crate::mir::{Predicate, Type};
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn narrow_sum(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let (first, middle) = match node.opcode {
            op::G_ADD | op::G_UADDO | op::G_UADDE | op::G_SADDE => (op::G_UADDO, op::G_UADDE),
            _ => (op::G_USUBO, op::G_USUBE),
        };
        let last =
            if matches!(node.opcode, op::G_SADDE | op::G_SSUBE) { node.opcode } else { middle };
        let left = self.cut_scalar(node.source()?, piece);
        let right = self.cut_scalar(*node.srcs.get(1)?, piece);
        let (mut carry, mut sums) = (node.srcs.get(2).copied(), Values::new());
        for (&x, &y) in left.iter().zip(&right) {
            let is_last = sums.len() + 1 == left.len();
            let carry_out =
                node.defs.get(1).filter(|_| is_last).map_or(Dst::New(S1), |&out| out.into());
            let dsts = [x.ty.into(), carry_out];
            let [sum, carry_out] = match carry {
                None => self.with_carry(first, dsts, &[x, y]),
                Some(carry) => {
                    self.with_carry(if is_last { last } else { middle }, dsts, &[x, y, carry])
                }
            };
            sums.push(sum);
            carry = Some(carry_out);
        }
        self.join_scalar(node.result()?, &sums)
    }

    /// Long multiplication, a column at a time.
    pub(super) fn narrow_product(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let (result, srcs) = node.operands().filter(|(result, _)| result.ty.divides_into(piece))?;
        let [left, right] = srcs.map(|src| self.unmerge_anew(piece, src));
        let count = left.len();
        let columns = if node.opcode == op::G_UMULH { 2 * count } else { count };
        let mut digits = Values::from_elem(self.binary(op::G_MUL, left[0], right[0]), 1);
        let mut carries = None;
        for column in 1..columns {
            let mut terms = Values::new();
            for (opcode, place) in [(op::G_MUL, column), (op::G_UMULH, column - 1)] {
                let rows = (place + 1).saturating_sub(count)..=place.min(count - 1);
                terms.extend(rows.map(|row| self.binary(opcode, left[place - row], right[row])));
            }
            terms.extend(carries.take());
            let add = |sum, term| {
                if column + 1 == columns {
                    return self.binary(op::G_ADD, sum, term);
                }
                let [sum, carry] =
                    self.with_carry(op::G_UADDO, [piece.into(), S1.into()], &[sum, term]);
                let carry = self.op(op::G_ZEXT, piece, &[carry]);
                carries = Some(carries.map_or(carry, |all| self.binary(op::G_ADD, all, carry)));
                sum
            };
            digits.push(terms.into_iter().reduce(add)?);
        }
        self.join_scalar(result, &digits[columns - count..])
    }

    pub(super) fn narrow_comparison(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let (result, srcs) = node.operands()?;
        let Predicate::Int(predicate) = self.func[node.id].predicate()? else { return None };
        let [left, right] = srcs.map(|src| self.cut_scalar(src, piece));
        if matches!(predicate, Eq | Ne) {
            let zero = self.constant(piece, 0);
            let differences = left.iter().zip(&right).map(|(&x, &y)| self.difference(piece, x, y));
            let differences: Values = differences.collect::<Option<_>>()?;
            let any =
                differences.into_iter().reduce(|any, next| self.binary(op::G_OR, any, next))?;
            self.icmp(predicate, result, any, zero);
            return Some(Legalized::Replaced);
        }
        // A higher piece decides, unless it is equal.
        let mut lower = None;
        for (nth, (&x, &y)) in left.iter().zip(&right).enumerate() {
            let (predicate, dst) = match nth + 1 == left.len() {
                true => (predicate, result),
                false => (unsigned(predicate), self.fresh(result.ty)),
            };
            if let Some(lower) = lower {
                let here = self.icmp(predicate, result.ty, x, y);
                let is_equal = self.icmp(Eq, result.ty, x, y);
                self.op(op::G_SELECT, dst, &[is_equal, lower, here]);
            } else {
                self.icmp(predicate, dst, x, y);
            }
            lower = Some(dst);
        }
        Some(Legalized::Replaced)
    }

    /// The bits in which `x` and `y` differ, as a whole `piece`.
    fn difference(&mut self, piece: Type, x: Value, y: Value) -> Option<Value> {
        let difference = self.binary(op::G_XOR, x, y);
        let units = self.split_to(Type::scalar(gcd(piece.bits(), x.bits())), difference);
        self.regroup(piece.bits(), piece, units, op::G_ZEXT)?.pop()
    }

    pub(super) fn narrow_count(&mut self, node: &Node, half: Type) -> Option<Legalized> {
        let (result, [src]) = node.operands().filter(|(_, [src])| src.bits() == 2 * half.bits())?;
        let [low, high] = self.unmerge(half, src)[..] else { return None };
        let (near, far, nonzero_count) = match node.opcode {
            op::G_CTLZ | op::G_CTLZ_ZERO_UNDEF => (high, low, op::G_CTLZ_ZERO_UNDEF),
            op::G_CTTZ | op::G_CTTZ_ZERO_UNDEF => (low, high, op::G_CTTZ_ZERO_UNDEF),
            _ => {
                let [low, high] = [low, high].map(|half| self.op(op::G_CTPOP, result.ty, &[half]));
                self.op(op::G_ADD, result, &[high, low]);
                return Some(Legalized::Replaced);
            }
        };
        let zero = self.constant(half, 0);
        let near_is_zero = self.icmp(Eq, S1, near, zero);
        let in_far = self.op(node.opcode, result.ty, &[far]);
        let past_near = self.with_constant(op::G_ADD, in_far, half.bits());
        let in_near = self.op(nonzero_count, result.ty, &[near]);
        self.op(op::G_SELECT, result, &[near_is_zero, past_near, in_near]);
        Some(Legalized::Replaced)
    }
}

fn unsigned(predicate: IntPredicate) -> IntPredicate {
    match predicate {
        Sgt => Ugt,
        Sge => Uge,
        Slt => Ult,
        Sle => Ule,
        _ => predicate,
    }
}
