//! Loops over 64 lanes for the commonest primitives. Each is the general meaning with its
//! operation and type fixed, which lets the compiler vectorize it.

use crate::run::program::{Pair, Row};
use crate::semantics::concrete::{integer, single};
use crate::semantics::{Op, Relation, Ty};

#[derive(Clone, Copy)]
pub struct Kernel {
    pub run: fn(&mut Row, [&Row; 3]),
    /// It reads only the first lane of its second argument.
    pub has_uniform_count: bool,
}

#[inline(always)]
fn each_lane(to: &mut Row, [a, b, c]: [&Row; 3], work: impl Fn([u32; 3]) -> u32) {
    for lane in 0..64 {
        to[lane] = work([a[lane], b[lane], c[lane]]);
    }
}

#[inline]
fn narrow(op: Op, ty: Ty, [a, b, c]: [u32; 3]) -> u32 {
    integer(op, ty, [a.into(), b.into(), c.into()]) as u32
}

/// A float kernel is right only in a mode that is the host's.
pub fn kernel(op: Op, ty: Ty, arguments: &[Pair]) -> Option<Kernel> {
    use Op::*;
    const LT: Op = Compare(Relation::LT);
    const LE: Op = Compare(Relation::LE);
    const EQ: Op = Compare(Relation::EQ);
    const NE: Op = Compare(Relation::NE);
    const GE: Op = Compare(Relation::GE);
    const GT: Op = Compare(Relation::GT);
    let has_uniform_count = matches!(op, Shl | Shr) && !arguments[1][0].is_vector();
    // These do not look at the sign.
    let ty = if ty == Ty::I32 && matches!(op, Add | Sub | Mul | And | Or | Xor | Shl | EQ | NE) {
        Ty::U32
    } else {
        ty
    };
    macro_rules! kernels {
        ($($ty:ident: $($op:ident)*;)* @uniform $($shift_ty:ident: $($shift:ident)*;)* @single $($float:ident)*) => {
            match (op, ty) {
                $($(($shift, Ty::$shift_ty) if has_uniform_count => |to, rows| {
                    let count = rows[1][0];
                    each_lane(to, rows, |[a, ..]| narrow($shift, Ty::$shift_ty, [a, count, 0]));
                },)*)*
                $($(($op, Ty::$ty) => |to, rows| each_lane(to, rows, |lane| narrow($op, Ty::$ty, lane)),)*)*
                $(($float, Ty::F32) => |to, rows| each_lane(to, rows, |lane| single($float, lane)),)*
                _ => return None,
            }
        };
    }
    let run: fn(&mut Row, [&Row; 3]) = kernels! {
        U32: Add Sub Mul And Or Xor Shl Shr Min Max Select LT LE EQ NE GE GT;
        I32: Shr Min Max LT LE GE GT;
        BOOL: And Or Xor Select;
        @uniform U32: Shl Shr; I32: Shr;
        @single Add Sub Mul Fma
    };
    Some(Kernel { run, has_uniform_count })
}
