//! Loops over 64 lanes for the commonest primitives. Each is the general meaning with its
//! operation and type fixed, which lets the compiler vectorize it.

use crate::run::program::{Pair, Row};
use crate::semantics::concrete::{integer, single};
use crate::semantics::{Op, Relation, Ty};

/// Takes the index of the result's row, and those of the arguments', which may be the same.
pub type Kernel = fn(&mut [Row], usize, [usize; 3]);

#[inline(always)]
fn each_lane(rows: &mut [Row], to: usize, from: [usize; 3], work: impl Fn([u32; 3]) -> u32) {
    // Copies of a few lanes at a time fit the host's registers, and cannot overlap the result.
    const CHUNK: usize = 8;
    for chunk in 0..64 / CHUNK {
        let read = |row: usize| rows[row].as_chunks::<CHUNK>().0[chunk];
        let (mut a, b, c) = (read(from[0]), read(from[1]), read(from[2]));
        for lane in 0..CHUNK {
            a[lane] = work([a[lane], b[lane], c[lane]]);
        }
        rows[to].as_chunks_mut().0[chunk] = a;
    }
}

#[cfg_attr(not(debug_assertions), inline(always))]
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
    let ignores_sign = matches!(op, Add | Sub | Mul | And | Or | Xor | Shl | EQ | NE);
    let ty = if ty == Ty::I32 && ignores_sign { Ty::U32 } else { ty };
    macro_rules! kernels {
        (
            $($ty:ident: $($op:ident)*;)*
            @uniform $($shift_ty:ident: $($shift:ident)*;)*
            @single $($float:ident)*
        ) => {
            match (op, ty) {
                $($(($shift, Ty::$shift_ty) if has_uniform_count => |rows, to, from| {
                    let count = rows[from[1]][0];
                    each_lane(rows, to, from, |[a, ..]| {
                        narrow($shift, Ty::$shift_ty, [a, count, 0])
                    });
                },)*)*
                $($(($op, Ty::$ty) => |rows, to, from| {
                    each_lane(rows, to, from, |lane| narrow($op, Ty::$ty, lane));
                },)*)*
                $(($float, Ty::F32) => |rows, to, from| {
                    each_lane(rows, to, from, |lane| single($float, lane));
                },)*
                _ => return None,
            }
        };
    }
    Some(kernels! {
        U32: Add Sub Mul And Or Xor Shl Shr Min Max Select AddOverflows SubOverflows
            LT LE EQ NE GE GT;
        I32: Shr Min Max LT LE GE GT;
        BOOL: And Or Xor Select;
        @uniform U32: Shl Shr; I32: Shr;
        @single Add Sub Mul Fma
    })
}
