//! Lays out what an image instruction stores, and takes apart what it returns.

use super::super::Legalizer;
use super::{CHANNELS, Call, DATA};
use crate::edit::generic::{DWORD, S16, S32, V2S16, V4S16, Value, Values};
use crate::mir::Type;
use crate::target::{feature, op};

impl Legalizer<'_> {
    pub(super) fn pack_atomic_data(&mut self, call: &Call) -> Option<Value> {
        let operation = call.info.operation;
        let data =
            self.argument(call, DATA).filter(|data| operation.packed || !data.ty.is_vector())?;
        if !operation.atomic_x2 {
            return Some(data);
        }
        let both = [data, self.argument(call, DATA + 1)?];
        Some(self.merge(data.ty.with_count(2), &both))
    }

    pub(super) fn pack_stored_halves(&mut self, call: &Call) -> Option<Value> {
        let data = self.argument(call, DATA).filter(|data| data.ty.num_elements() <= CHANNELS)?;
        let dword_each = S32.with_count(data.ty.num_elements());
        Some(if !data.ty.is_vector() {
            data
        } else if self.cx.target.has(feature::UNPACKED_D16_VMEM) {
            let halves = self.unmerge(S16, data);
            let dwords: Values =
                halves.into_iter().map(|half| self.op(op::G_ANYEXT, S32, &[half])).collect();
            self.merge(dword_each, &dwords)
        } else if self.cx.target.has(feature::IMAGE_STORE_D16_BUG) {
            self.pad_halves(data, dword_each)
        } else if data.ty.divides_into(S32) {
            data
        } else {
            self.resize_vector(V4S16, data)
        })
    }

    /// Some processors pack the halves, yet take as many registers as if they did not.
    fn pad_halves(&mut self, data: Value, padded: Type) -> Value {
        if !data.ty.divides_into(S32) {
            let halves = self.resize_vector(S16.with_count(padded.bits() / S16.bits()), data);
            return self.op(op::G_BITCAST, padded, &[halves]);
        }
        let cast = self.op(op::G_BITCAST, S32.with_count(data.bits() / DWORD), &[data]);
        self.resize_vector(padded, cast)
    }

    /// Makes `texel` and the status from the one register that the hardware fills, and returns that
    /// register.
    pub(super) fn unpack_result(&mut self, call: &Call, texel: Value) -> Option<Value> {
        let channels = call.channels().unwrap_or(texel.ty.num_elements());
        if channels > texel.ty.num_elements()
            || texel.ty.num_elements() > CHANNELS
            || !texel.ty.scalar_type().is_scalar()
        {
            return None;
        }
        let is_unpacked = texel.ty.scalar_type() == S16
            && !call.info.operation.packed
            && self.cx.target.has(feature::UNPACKED_D16_VMEM);
        let lane = if is_unpacked { S32 } else { texel.ty.scalar_type() };
        let dwords = (channels * lane.bits()).div_ceil(DWORD);
        let (returned, part) = match call.status {
            Some(status) => (S32.with_count(dwords + 1), Some(status.ty).filter(|&ty| ty == S32)?),
            None => (
                lane.with_count(dwords * DWORD / lane.bits()),
                if lane == S16 { V2S16 } else { S32 },
            ),
        };
        if call.status.is_none() && (returned == texel.ty || !texel.ty.is_vector()) {
            return Some(texel);
        }
        if ![S16, S32].contains(&lane) {
            return None;
        }

        let returned = self.fresh(returned);
        let parts: Values = match call.status {
            Some(_) if texel.ty == S32 => Values::from_elem(texel, 1),
            None if dwords == 1 => Values::from_elem(returned, 1),
            _ => (0..dwords).map(|_| self.fresh(part)).collect(),
        };
        if returned.bits() > DWORD {
            self.unmerge_into(
                &parts.iter().copied().chain(call.status).collect::<Values>(),
                returned,
            );
        }
        match (texel.ty, &parts[..]) {
            (S32, _) => {}
            (S16, &[dword]) => _ = self.op(op::G_TRUNC, texel, &[dword]),
            _ if lane == S16 => self.join_pairs(texel, returned, parts),
            _ => self.join_channels(texel, parts),
        }
        Some(returned)
    }

    /// Makes `texel` from a dword for each channel that was read.
    fn join_channels(&mut self, texel: Value, mut parts: Values) {
        if texel.ty.scalar_type() == S16 {
            parts.iter_mut().for_each(|part| *part = self.op(op::G_TRUNC, S16, &[*part]));
        }
        self.pad(&mut parts, texel.ty.num_elements());
        self.merge(texel, &parts);
    }

    /// Makes `texel` from the `parts` of `returned`, which hold two channels each.
    fn join_pairs(&mut self, texel: Value, returned: Value, mut parts: Values) {
        if texel.ty == V2S16 {
            self.op(op::G_BITCAST, texel, &parts);
            return;
        }
        parts
            .iter_mut()
            .filter(|part| part.ty == S32)
            .for_each(|part| *part = self.op(op::G_BITCAST, V2S16, &[*part]));
        if texel.ty == V4S16 {
            self.pad(&mut parts, texel.bits() / DWORD);
            self.merge(texel, &parts);
            return;
        }
        let halves = match parts[..] {
            [pair] => pair,
            _ if returned.ty == V4S16 => returned,
            _ => self.merge(V4S16, &parts),
        };
        self.resize_vector(texel, halves);
    }
}
