//! A value of any width.

use smallvec::SmallVec;

use crate::semantics::{Ty, Value};

#[derive(Clone, Default)]
pub struct Bits<'d> {
    /// Lowest first. What the last one has beyond `len` means nothing.
    pub dwords: SmallVec<[Value<'d>; 4]>,
    pub len: u32,
}

impl<'d> Bits<'d> {
    /// The bits from `offset` on as a `ty`, which must start within it.
    pub fn field(&self, offset: u32, ty: Ty) -> Value<'d> {
        let (at, shift) = (offset as usize / 32, offset % 32);
        let dword = |index| self.dwords.get(index).copied().unwrap_or(self.dwords[at].like(0));
        let from = |index, bits| match shift + bits {
            ..=32 => dword(index).field(shift, Ty::U32),
            _ => dword(index).concat(dword(index + 1)).field(shift, Ty::U32),
        };
        match u32::from(ty.bits) {
            bits @ ..=32 => from(at, bits).cast(ty),
            bits => from(at, 32).concat(from(at + 1, bits - 32)).cast(ty),
        }
    }

    pub fn element(&self, index: u32, ty: Ty) -> Value<'d> {
        self.field(index * u32::from(ty.bits), ty)
    }

    /// Its lowest 64 bits, or as many as it has.
    pub fn value(&self) -> Value<'d> {
        self.field(0, Ty::unsigned(self.len.min(64) as u8))
    }

    /// A dword of copies of its top bit.
    pub fn sign(&self) -> Value<'d> {
        self.field(self.len - 1, Ty::signed(1)).to(Ty::U32)
    }

    /// As much of the `len` bits from `offset` on as it has.
    pub fn slice(&self, offset: u32, len: u32) -> Self {
        let end = offset.saturating_add(len).min(self.len);
        let piece = |at| self.field(at, Ty::unsigned((end - at).min(32) as u8));
        (offset..end).step_by(32).map(piece).collect()
    }

    pub fn push(&mut self, value: Value<'d>) {
        let (value, used) = (value.unsigned(), self.len % 32);
        let room = (32 - used) as u8;
        if value.ty.bits > room {
            self.push(value.cast(Ty::unsigned(room)));
            return self.push(value.field(room.into(), Ty::unsigned(value.ty.bits - room)));
        }
        let dword = match (used != 0).then(|| self.dwords.pop()).flatten() {
            Some(last) => last.cast(Ty::unsigned(used as u8)).concat(value),
            None => value,
        };
        self.dwords.push(dword.cast(Ty::U32));
        self.len += u32::from(value.ty.bits);
    }

    pub fn append(&mut self, other: &Self) {
        for at in (0..other.len).step_by(32) {
            self.push(other.field(at, Ty::unsigned((other.len - at).min(32) as u8)));
        }
    }

    /// Cut to `len` bits, or filled up to them with the bits of `filler`.
    pub fn resized(&self, len: u32, filler: Value<'d>) -> Self {
        let mut resized = self.slice(0, len);
        while resized.len < len {
            resized.push(
                filler.cast(Ty::unsigned((32 - resized.len % 32).min(len - resized.len) as u8)),
            );
        }
        resized
    }

    /// The same, with `part` in place of the bits from `offset` on.
    pub fn replaced(&self, offset: u32, part: &Self) -> Self {
        let mut all = self.slice(0, offset);
        all.append(part);
        all.append(&self.slice(offset.saturating_add(part.len), u32::MAX));
        all
    }

    /// This where `condition` holds, and `other` elsewhere.
    pub fn or_else(&self, condition: Value<'d>, other: &Self) -> Self {
        let pairs = self.dwords.iter().zip(&other.dwords);
        let dwords: SmallVec<_> =
            pairs.map(|(&set, &clear)| condition.select(set, clear)).collect();
        Self { len: self.len.min(other.len), dwords }
    }

    pub fn map(&self, of_dword: impl Fn(Value<'d>) -> Value<'d>) -> Self {
        Self { dwords: self.dwords.iter().copied().map(of_dword).collect(), len: self.len }
    }
}

impl<'d> FromIterator<Value<'d>> for Bits<'d> {
    fn from_iter<I: IntoIterator<Item = Value<'d>>>(values: I) -> Self {
        let mut bits = Self::default();
        values.into_iter().for_each(|value| bits.push(value));
        bits
    }
}

impl<'d> From<Value<'d>> for Bits<'d> {
    fn from(value: Value<'d>) -> Self {
        [value].into_iter().collect()
    }
}
