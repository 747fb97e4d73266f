//! MFMA and WMMA.

use crate::semantics::{Half, Matrix, MatrixFamily, Ty};

/// `name` is such as `MFMA_F32_32X32X8F16_vgprcd_e64` or `WMMA_I32_16X16X16_IU8_w32_twoaddr`.
pub fn decode(name: &str) -> Option<Matrix> {
    // Its operands say which 8-bit floats these are.
    let name = name.replace("F8F6F4_f8_f8", "FP8");
    let mut words = name.split('_');
    let (unit, result) = (words.next()?, Ty::from_name(words.next()?)?);
    let mut shape = words.next()?.splitn(3, 'X');
    let (size, _, rest) = (shape.next()?.parse().ok()?, shape.next()?, shape.next()?);
    let (depth, joined) = rest.split_at(rest.find(char::is_alphabetic).unwrap_or(rest.len()));
    let depth = depth.parse().ok()?;
    let mut types = [joined].into_iter().chain(words).filter_map(Ty::from_name);
    let a = types.next()?;
    let family = match unit {
        "MFMA" => MatrixFamily::Mfma,
        // The deeper ones are gfx1250's.
        _ if depth != 16 && a.bits != 4 => return None,
        _ if name.ends_with("addr") => MatrixFamily::WmmaGfx12,
        _ => MatrixFamily::WmmaGfx11(Half::Low),
    };
    Some(Matrix { family, size, depth, a, b: types.next().unwrap_or(a), result, saturates: false })
}
