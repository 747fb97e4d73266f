//! The product of two matrices that are spread over the lanes.

use super::Mode;
use super::format::{decode, encode};
use super::integer::number;
use crate::semantics::{Matrix, Place, Rounding, Ty};

/// `read` gives an element of A, B or C, or None if it is undefined; `write` takes one of D.
///
/// Singles and doubles are accumulated by fused steps, as the ISA says. It does not say how the
/// narrower types are, so their sum is rounded only once.
pub fn multiply(
    matrix: Matrix,
    lanes: u32,
    result_dwords: u32,
    mode: Mode,
    read: impl Fn(usize, Place, Ty) -> Option<u64>,
    mut write: impl FnMut(Place, Option<u64>),
) {
    let (size, depth) = (u32::from(matrix.size), u32::from(matrix.depth));
    let (blocks, result) = (matrix.blocks(result_dwords), matrix.result);
    let element = |operand, place, ty: Ty| {
        let bits = read(operand, place, ty)?;
        Some(if ty.is_float() { decode(bits, ty, mode) } else { number(bits, ty) as f64 })
    };
    for block in 0..blocks {
        let [rows, columns] = [(0, matrix.a), (1, matrix.b)].map(|(operand, ty)| {
            let at = |line, k| element(operand, matrix.input(lanes, blocks, block, line, k), ty);
            let line = |line| (0..depth).map(|k| at(line, k)).collect::<Option<Vec<f64>>>();
            (0..size).map(line).collect::<Vec<_>>()
        });
        for (row, a) in (0..).zip(&rows) {
            for (column, b) in (0..).zip(&columns) {
                let place = matrix.output(lanes, block, row, column);
                let sum = || {
                    let pairs = a.as_ref()?.iter().zip(b.as_ref()?);
                    let sum =
                        pairs.fold(element(2, place, result)?, |sum, (&a, &b)| match matrix.a {
                            Ty::F32 => (a as f32).mul_add(b as f32, sum as f32).into(),
                            Ty::F64 => a.mul_add(b, sum),
                            _ => a * b + sum,
                        });
                    let rounded = || encode(sum, result, Rounding::NearestEven, mode);
                    let whole = if matrix.saturates { (sum as i32).into() } else { sum as i64 };
                    Some(if result.is_float() { rounded() } else { whole as u64 & result.mask() })
                };
                write(place, sum());
            }
        }
    }
}
