//! Integers of any width up to 64.

use crate::semantics::{Op, Relation, Ty};

/// It is always inlined, so that a loop over lanes with a constant `op` and `ty` can vectorize.
#[inline(always)]
pub fn integer(op: Op, ty: Ty, [first, second, third]: [u64; 3]) -> u64 {
    let (a, b) = (first & ty.mask(), second & ty.mask());
    // With the sign flipped, signed numbers compare as unsigned ones do.
    let bias = if ty.is_signed() { ty.sign_bit() } else { 0 };
    let count = (b as u32) % ty.bits as u32;
    let result = match op {
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Shl => a << count,
        Op::Shr => ((a ^ bias) >> count).wrapping_sub(bias >> count),
        Op::Min => {
            if a ^ bias < b ^ bias {
                a
            } else {
                b
            }
        }
        Op::Max => {
            if a ^ bias < b ^ bias {
                b
            } else {
                a
            }
        }
        Op::Compare(relation) => {
            let holds = (relation.contains(Relation::LT) & (a ^ bias < b ^ bias))
                | (relation.contains(Relation::EQ) & (a == b))
                | (relation.contains(Relation::GT) & (a ^ bias > b ^ bias));
            holds as u64
        }
        // The result lies on the wrong side of `a` for the sign of `b`.
        Op::AddOverflows => {
            ((a.wrapping_add(b) & ty.mask() ^ bias < a ^ bias) != (b & bias != 0)) as u64
        }
        Op::SubOverflows => {
            ((a.wrapping_sub(b) & ty.mask() ^ bias > a ^ bias) != (b & bias != 0)) as u64
        }
        Op::Select => {
            if first & 1 == 1 {
                second
            } else {
                third
            }
        }
        Op::Convert(_) => (a ^ bias).wrapping_sub(bias),
        Op::Join => a | b << 32,
        _ => rarer(op, ty, a, b),
    };
    result & op.result(ty).mask()
}

fn rarer(op: Op, ty: Ty, a: u64, b: u64) -> u64 {
    let (x, y, (least, most)) = (number(a, ty), number(b, ty), ty.range());
    let spare = u64::BITS - u32::from(ty.bits);
    match op {
        Op::Div => x.checked_div(y).unwrap_or(0) as u64,
        Op::Rem => x.checked_rem(y).unwrap_or(0) as u64,
        Op::MulHigh => (x.wrapping_mul(y) >> ty.bits) as u64,
        Op::AddSat => (x + y).clamp(least, most) as u64,
        Op::SubSat => (x - y).clamp(least, most) as u64,
        Op::LeadingZeros => (a.leading_zeros() - spare).into(),
        Op::TrailingZeros => a.trailing_zeros().min(ty.bits.into()).into(),
        Op::CountOnes => a.count_ones().into(),
        Op::Reverse => a.reverse_bits() >> spare,
        Op::Freeze | Op::Loosen => a,
        _ => unreachable!("{op:?} is for floats"),
    }
}

pub fn number(bits: u64, ty: Ty) -> i128 {
    let bias = if ty.is_signed() { ty.sign_bit() } else { 0 };
    i128::from(bits & ty.mask() ^ bias) - i128::from(bias)
}
