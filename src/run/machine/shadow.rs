//! Which bits of a result are undefined. Compilers compute freely on registers that are undefined
//! in part, such as half of a dword or a mask's bits for lanes that are off, so this goes bit by
//! bit.

use super::registers::Datum;
use crate::semantics::concrete::{
    Mode, evaluate, infinity, integer, is_float, is_nan, is_signaling, quiet_bit,
};
use crate::semantics::{Op, Relation, Ty};

#[inline(always)]
pub fn apply(op: Op, ty: Ty, arguments: [Datum; 3], mode: Mode) -> Datum {
    let bits = evaluate(op, ty, arguments.map(|argument| argument.bits), mode);
    if op == Op::Loosen {
        let [value, loose, _] = arguments;
        return Datum {
            bits,
            undefined: (value.undefined | loose.bits | loose.undefined) & ty.mask(),
        };
    }
    let is_defined = arguments.iter().all(|argument| argument.undefined == 0);
    Datum { bits, undefined: if is_defined { 0 } else { undefined(op, ty, arguments) } }
}

/// The same, where a pass is free to change what a value is frozen to, the sign and the payload of
/// a NaN that is computed, and whether a signaling one is made quiet.
pub fn apply_loosely(op: Op, ty: Ty, mut arguments: [Datum; 3], mode: Mode) -> Datum {
    if op == Op::Freeze {
        return apply(Op::Or, ty, [arguments[0], Datum::ZERO, Datum::ZERO], mode);
    }
    if !is_float(op, ty) {
        return apply(op, ty, arguments, mode);
    }
    let quiet =
        |ty: Ty| if ty.is_float() && ty.bits > 8 { infinity(ty) | quiet_bit(ty) } else { 0 };
    let mut signals = false;
    for (index, argument) in arguments.iter_mut().enumerate().take(op.arity()) {
        let ty = op.argument(ty, index);
        if quiet(ty) != 0 && argument.bits & !argument.undefined & quiet(ty) == quiet(ty) {
            argument.undefined = 0;
        }
        signals |= quiet(ty) != 0 && is_signaling(argument.bits, ty);
    }
    let (mut result, to) = (apply(op, ty, arguments, mode), op.result(ty));
    if quiet(to) != 0 && signals {
        result.undefined = to.mask();
    } else if quiet(to) != 0 && is_nan(result.bits, to) {
        result.undefined |= to.mask() & !quiet(to);
    }
    result
}

fn undefined(op: Op, ty: Ty, arguments: [Datum; 3]) -> u64 {
    let read = |index: usize, part: u64| part & op.argument(ty, index).mask();
    let [a, b, c] = [0, 1, 2].map(|index| read(index, arguments[index].bits));
    let [x, y, z] = [0, 1, 2].map(|index| read(index, arguments[index].undefined));
    let (any, all) = (x | y | z, u64::MAX);
    let upward = |bits: u64| bits | bits.wrapping_neg();
    let undefined = match op {
        _ if any == 0 => 0,
        _ if is_float(op, ty) => all,
        Op::Freeze => 0,
        Op::And => any & (a | x) & (b | y),
        Op::Or => any & (!a | x) & (!b | y),
        Op::Xor => any,
        Op::Convert(_) | Op::Join | Op::Reverse => integer(op, ty, [x, y, 0]),
        Op::Shl | Op::Shr if y == 0 => integer(op, ty, [x, b, 0]),
        Op::Mul if a | x == 0 || b | y == 0 => 0,
        // The defined low zeros of one factor move the other's doubt up.
        Op::Mul => upward(
            x.unbounded_shl((b | y).trailing_zeros()) | y.unbounded_shl((a | x).trailing_zeros()),
        ),
        Op::Add | Op::Sub => upward(any),
        Op::Select if x == 0 => integer(op, ty, [a, y, z]),
        Op::Select => y | z | (b ^ c),
        Op::Compare(Relation::EQ | Relation::NE) if (a ^ b) & !any != 0 => 0,
        // The defined bits above all others may settle it.
        Op::Compare(_) if (a ^ b) & !any > any => 0,
        Op::TrailingZeros if a & !upward(x) != 0 => 0,
        Op::LeadingZeros if a & !x > x => 0,
        _ => all,
    };
    undefined & op.result(ty).mask()
}
