//! What the pass refuses because 32 bits cannot hold it. llc lets such numbers wrap.
//!
//! Every number from the input passes one of these tests before it is added to another, so sums
//! fit 64 bits.

use super::Result;
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function};

pub fn check_objects(cx: &Context, func: &Function) -> Result {
    func.frame.objects().try_for_each(|(_, object)| {
        let span = object.declared.map_or(func.span, |(_, span)| span);
        let check =
            |bytes, what| in_pointer_units(cx, bytes, what).map(drop).map_err(|e| e.at(span));
        check(object.alignment.bytes(), "this object is aligned to")?;
        check(object.offset.unsigned_abs() + object.size, "this object and its offset span")
    })
}

/// `bytes` of each lane, as the stack registers count them. `what` takes that many.
pub fn in_pointer_units(cx: &Context, bytes: u64, what: &str) -> Result<u32> {
    let scale = cx.target.scratch_scale();
    u32::try_from(bytes).ok().and_then(|bytes| bytes.checked_mul(scale)).ok_or_else(|| {
        let help = format!("on this target it reaches {} bytes of each lane", u32::MAX / scale);
        let message = format!("{what} {bytes} bytes, which is too many for a 32-bit stack pointer");
        Diagnostic::error(message).help(help)
    })
}

/// A constant that is added to a stack address. It may be written as signed or as unsigned.
pub fn addend(constant: i64) -> Result<i64> {
    let fits = i32::try_from(constant).is_ok() || u32::try_from(constant).is_ok();
    let refusal =
        || Diagnostic::error(format!("{constant} is too large to add to a 32-bit stack address"));
    fits.then_some(constant).ok_or_else(refusal)
}
