//! Arithmetic on integers of which only some bits are known.

use crate::edit::generic::low_mask;
use crate::target::{Opcode, op};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KnownBits {
    width: u32,
    zeros: u128,
    ones: u128,
}

impl KnownBits {
    /// Nothing is known of a wider value.
    pub const WIDEST: u32 = u128::BITS;

    fn new(width: u32, zeros: u128, ones: u128) -> Self {
        let mask = if width > Self::WIDEST { 0 } else { low_mask(width) };
        Self { width, zeros: zeros & mask, ones: ones & mask }
    }

    pub fn unknown(width: u32) -> Self {
        Self::new(width, 0, 0)
    }

    pub fn exactly(width: u32, number: u128) -> Self {
        Self::new(width, !number, number)
    }

    /// What all of `cases` agree on.
    pub fn common(mut cases: impl Iterator<Item = Self>) -> Option<Self> {
        let mut all = cases.next()?;
        while all.zeros | all.ones != 0
            && let Some(case) = cases.next()
        {
            all = Self::new(all.width, all.zeros & case.zeros, all.ones & case.ones);
        }
        Some(all)
    }

    pub fn constant(self) -> Option<u128> {
        (self.ones == self.max()).then_some(self.ones)
    }

    pub fn max(self) -> u128 {
        !self.zeros & low_mask(self.width)
    }

    /// `bits`, moved so that the highest that counts is the highest of all.
    fn at_top(self, bits: u128) -> u128 {
        bits.unbounded_shl(Self::WIDEST.saturating_sub(self.width))
    }

    pub fn leading_zeros(self) -> u32 {
        self.at_top(self.zeros).leading_ones()
    }

    pub fn sign_bits(self) -> u32 {
        self.leading_zeros().max(self.at_top(self.ones).leading_ones())
    }

    pub fn most_leading_zeros(self) -> u32 {
        if self.ones == 0 { self.width } else { self.at_top(self.ones).leading_zeros() }
    }

    pub fn most_ones(self) -> u32 {
        self.width - self.zeros.count_ones()
    }

    /// So many bits from `offset` on; those past its end are unknown.
    pub fn field(self, offset: u32, width: u32) -> Self {
        Self::new(width, self.zeros.unbounded_shr(offset), self.ones.unbounded_shr(offset))
    }

    pub fn zext(self, width: u32) -> Self {
        Self::new(width, self.zeros | !low_mask(self.width), self.ones)
    }

    pub fn sext(self, width: u32) -> Self {
        let extended = |bits| {
            if (self.at_top(bits) as i128) < 0 { bits | !low_mask(self.width) } else { bits }
        };
        Self::new(width, extended(self.zeros), extended(self.ones))
    }

    pub fn concat(self, high: Self) -> Self {
        let join = |low: u128, high: u128| low | high.unbounded_shl(self.width);
        Self::new(self.width + high.width, join(self.zeros, high.zeros), join(self.ones, high.ones))
    }

    /// After `reverse`, which turns all 128 bits about in some way.
    pub fn permuted(self, reverse: fn(u128) -> u128) -> Self {
        Self::new(self.width, reverse(self.at_top(self.zeros)), reverse(self.at_top(self.ones)))
    }

    /// Its magnitude, given that so many bits at its top are equal.
    pub fn abs(self, sign_bits: u32) -> Self {
        let negated = Self::exactly(self.width, 0).add(self.flipped(u128::MAX), 1);
        let cases = [(self.ones, self), (self.zeros, negated)].into_iter();
        let possible = cases.filter(|&(against, _)| self.at_top(against) as i128 >= 0);
        let known = Self::common(possible.map(|(_, case)| case)).unwrap_or(self);
        known.field(0, self.width + 1 - sign_bits).zext(self.width)
    }

    /// Whether [`Self::binary`] knows `opcode`.
    pub fn follows(opcode: Opcode) -> bool {
        Self::exactly(1, 0).binary(opcode, Self::exactly(1, 0)).is_some()
    }

    pub fn binary(self, opcode: Opcode, other: Self) -> Option<Self> {
        let (x, y, width) = (self, other, self.width);
        let (all, sign) = (u128::MAX, 1u128.unbounded_shl(width - 1));
        // Flipping these bits makes any of the orders the unsigned one.
        let extreme = |flips| x.flipped(flips).umax(y.flipped(flips)).flipped(flips);
        Some(match opcode {
            op::G_AND => Self::new(width, x.zeros | y.zeros, x.ones & y.ones),
            op::G_OR => Self::new(width, x.zeros & y.zeros, x.ones | y.ones),
            op::G_XOR => {
                let (known, sum) = ((x.zeros | x.ones) & (y.zeros | y.ones), x.ones ^ y.ones);
                Self::new(width, known & !sum, known & sum)
            }
            op::G_ADD | op::G_PTR_ADD => x.add(y, 0),
            op::G_SUB => x.add(y.flipped(all), 1),
            op::G_MUL => x.mul(y),
            op::G_UMULH => x.zext(2 * width).mul(y.zext(2 * width)).field(width, width),
            op::G_SMULH => x.sext(2 * width).mul(y.sext(2 * width)).field(width, width),
            op::G_SHL => x.shifted(y, |by| Self::exactly(by, 0).concat(x.field(0, width - by))),
            op::G_LSHR => x.shifted(y, |by| x.field(by, width - by).zext(width)),
            op::G_ASHR => x.shifted(y, |by| x.field(by, width - by).sext(width)),
            op::G_UMAX => extreme(0),
            op::G_UMIN => extreme(all),
            op::G_SMAX => extreme(sign),
            op::G_SMIN => extreme(!sign),
            _ => return None,
        })
    }

    fn flipped(self, flips: u128) -> Self {
        let swapped = (self.zeros ^ self.ones) & flips;
        Self::new(self.width, self.zeros ^ swapped, self.ones ^ swapped)
    }

    /// A bit of the sum is known where both sources are, and the least and the greatest sum carry
    /// alike into it.
    fn add(self, other: Self, carry: u128) -> Self {
        let sum = |x: u128, y: u128| x.wrapping_add(y).wrapping_add(carry);
        let (least, most) = (sum(self.ones, other.ones), sum(self.max(), other.max()));
        let known = (self.zeros | self.ones) & (other.zeros | other.ones) & !(least ^ most);
        Self::new(self.width, known & !least, known & least)
    }

    fn mul(self, other: Self) -> Self {
        let most = self.max().checked_mul(other.max()).filter(|&most| most <= low_mask(self.width));
        let high = most.map_or(0, |most| !low_mask(u128::BITS - most.leading_zeros()));
        let known = |of: Self| (of.zeros | of.ones).trailing_ones();
        let clear = |of: Self| of.zeros.trailing_ones();
        let low = low_mask((known(self) + clear(other)).min(known(other) + clear(self)));
        let product = self.ones.wrapping_mul(other.ones);
        Self::new(self.width, high | (low & !product), low & product)
    }

    /// What holds for each amount that is possible, and less than the width.
    fn shifted(self, amount: Self, by: impl Fn(u32) -> Self) -> Self {
        let is_possible =
            |&by: &u32| u128::from(by) & !amount.max() == 0 && amount.ones & !u128::from(by) == 0;
        let results = (0..self.width.min(Self::WIDEST)).filter(is_possible).map(by);
        Self::common(results).unwrap_or(Self::exactly(self.width, 0))
    }

    fn umax(self, other: Self) -> Self {
        if self.ones >= other.max() {
            return self;
        }
        if other.ones >= self.max() {
            return other;
        }
        let (left, right) = (self.at_least(other.ones), other.at_least(self.ones));
        Self::new(self.width, left.zeros & right.zeros, left.ones & right.ones)
    }

    /// What more is known if it is no less than `least`.
    fn at_least(self, least: u128) -> Self {
        let forced = self.at_top(self.zeros | least).leading_ones();
        Self::new(self.width, self.zeros, self.ones | (least & !low_mask(self.width - forced)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every way to know some of three bits, with the numbers that fit it.
    fn all() -> impl Iterator<Item = (KnownBits, Vec<u128>)> + Clone {
        let pairs = (0..8).flat_map(|zeros| (0..8).map(move |ones| (zeros, ones)));
        pairs.filter(|(zeros, ones)| zeros & ones == 0).map(|(zeros, ones)| {
            let fits = |number: &u128| number & zeros == 0 && number & ones == ones;
            (KnownBits::new(3, zeros, ones), (0..8).filter(fits).collect())
        })
    }

    #[test]
    fn no_known_bit_is_ever_wrong() {
        fn signed(x: u128) -> i128 {
            (x as i128) << 125 >> 125
        }
        type Meaning = fn(u128, u128) -> Option<u128>;
        let meanings: [(Opcode, Meaning); 13] = [
            (op::G_XOR, |x, y| Some(x ^ y)),
            (op::G_ADD, |x, y| Some(x + y)),
            (op::G_SUB, |x, y| Some(8 + x - y)),
            (op::G_MUL, |x, y| Some(x * y)),
            (op::G_UMULH, |x, y| Some((x * y) >> 3)),
            (op::G_SMULH, |x, y| Some(((signed(x) * signed(y)) >> 3) as u128)),
            (op::G_SHL, |x, y| (y < 3).then(|| x << y)),
            (op::G_LSHR, |x, y| (y < 3).then(|| x >> y)),
            (op::G_ASHR, |x, y| (y < 3).then(|| (signed(x) >> y) as u128)),
            (op::G_UMIN, |x, y| Some(x.min(y))),
            (op::G_UMAX, |x, y| Some(x.max(y))),
            (op::G_SMIN, |x, y| Some(signed(x).min(signed(y)) as u128)),
            (op::G_SMAX, |x, y| Some(signed(x).max(signed(y)) as u128)),
        ];
        for (opcode, meaning) in meanings {
            for ((left, xs), (right, ys)) in all().flat_map(|x| all().map(move |y| (x.clone(), y)))
            {
                let known = left.binary(opcode, right).unwrap();
                for result in xs.iter().flat_map(|&x| ys.iter().filter_map(move |&y| meaning(x, y)))
                {
                    let is_right = result & known.zeros == 0 && result & known.ones == known.ones;
                    assert!(is_right, "{} of {left:?} and {right:?}", opcode.name());
                }
            }
        }
    }
}
