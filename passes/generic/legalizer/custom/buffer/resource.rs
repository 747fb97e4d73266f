//! `llvm.amdgcn.make.buffer.rsrc`: packs a buffer's descriptor.

use super::super::super::{Legalized, Legalizer};
use super::super::formula::Int;
use crate::edit::generic::{Node, S16, S32, S64};
use crate::mir::Type;
use crate::target::{feature, op};

impl Legalizer<'_> {
    pub(in super::super) fn make_resource(&mut self, node: &Node) -> Option<Legalized> {
        let (result, [base, stride, records, flags]) = node.operands()?;
        if (result.bits(), base.bits()) != (128, 64)
            || [stride.ty, records.ty, flags.ty] != [S16, S64, S32]
        {
            return None;
        }
        self.go_after(node.id);
        self.expand(node, |m, fields| {
            let [base, stride, records, flags] = fields.map(|field| Int::of(m, field));
            let fields = [base, stride.unary(op::G_ANYEXT, S32), records, flags];
            let is_long = m.cx.target.has(feature::_45_BIT_NUM_RECORDS_BUFFER_RESOURCE);
            let pack = if is_long { with_long_size } else { with_dword_size };
            Some([pack(result.ty, fields).value])
        })
    }
}

/// 48 bits of base, 16 of stride, 32 of size and 32 of flags.
fn with_dword_size(ty: Type, [base, stride, records, flags]: [Int<'_>; 4]) -> Int<'_> {
    let (records, (low, high)) = (records.unary(op::G_TRUNC, S32), base.halves());
    Int::merge(ty, [low, (high & 0xffff) | stride.shift_left(stride.constant(16)), records, flags])
}

/// 57 bits of base, 45 of size, 6 of zero, 16 of stride and 4 of flags.
fn with_long_size(ty: Type, [base, stride, records, flags]: [Int<'_>; 4]) -> Int<'_> {
    let (zero, by) = (flags.constant(0), |bits| flags.constant(bits));
    let base = base.unary(op::G_PTRTOINT, S64).resized(op::G_ANYEXT, S64);
    let low = base | records.shift_left(by(57));
    let rest = records.lshr(by(7));
    let stride = Int::join(zero, stride.shift_left(by(12)));
    let flags = Int::join(zero, flags.shift_left(by(28)));
    Int::merge(ty, [low, rest | stride | flags])
}
