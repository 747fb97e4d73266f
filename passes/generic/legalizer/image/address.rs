//! Packs an image address: 16-bit parts in pairs, and then as many dwords into a tuple as the
//! encoding demands.

use std::ops::Range;

use super::super::Legalizer;
use super::Call;
use crate::edit::generic::{S16, S32, V2S16, Value, Values};
use crate::mir::{Context, Operand};
use crate::target::{Generation, feature, op};

/// The bits of the immediate that ends the new instruction.
const HALF_COORDINATES: i64 = 1;
const HALF_GRADIENTS: i64 = 2;

impl Legalizer<'_> {
    /// Returns the operand that says which parts of the address are 16 bits wide.
    pub(super) fn pack_address(&mut self, call: &mut Call) -> Option<Operand> {
        let (info, target) = (call.info, self.cx.target);
        let values = |range: Range<usize>| {
            range.map(|index| self.argument(call, index)).collect::<Option<Values>>()
        };
        let extras = values(info.vaddr_start..info.gradient_start)?;
        let gradients = values(info.gradient_start..info.coord_start)?;
        let coordinates = values(info.coord_start..info.vaddr_end)?;

        // Without G16, one bit sets the width of gradients and coordinates alike.
        let a16 = coordinates.first()?.ty == S16;
        let g16 = gradients
            .first()
            .map_or(a16 && !target.has(feature::G16), |gradient| gradient.ty == S16);
        let has_a16 = target.has(feature::A16) || target.has(feature::R128_A16);
        if (a16 && !has_a16) || (a16 != g16 && !target.has(feature::G16)) {
            return None;
        }

        let mut dwords: Values = if a16 || g16 {
            // The gradients along each axis start a dword of their own.
            let (horizontal, vertical) = gradients.split_at(gradients.len() / 2);
            let groups = extras.chunks(1).chain([horizontal, vertical, &coordinates]);
            groups.flat_map(|group| self.as_pairs(group)).collect()
        } else {
            [extras, gradients, coordinates].into_iter().flatten().collect()
        };
        let apart = dwords_apart(&self.cx, call, dwords.len());
        if let Some(rest @ [first, _, ..]) = dwords.get(apart..) {
            let tuple =
                self.merge(first.ty.with_count(first.ty.num_elements() * rest.len() as u32), rest);
            dwords.truncate(apart);
            dwords.push(tuple);
        }
        call.set_arguments(info.vaddr_start, info.vaddr_end, &dwords);
        Some(Operand::Imm(
            if a16 { HALF_COORDINATES } else { 0 } | if g16 { HALF_GRADIENTS } else { 0 },
        ))
    }

    /// Each dword of `group` as a pair of halves.
    fn as_pairs(&mut self, group: &[Value]) -> Values {
        if group.iter().all(|part| part.ty == S32) {
            return group.iter().map(|&dword| self.op(op::G_BITCAST, V2S16, &[dword])).collect();
        }
        let join = |halves: &[Value]| {
            let mut pair = Values::from(halves);
            self.pad(&mut pair, V2S16.num_elements());
            self.merge(V2S16, &pair)
        };
        group.chunks(V2S16.count().into()).map(join).collect()
    }
}

/// How many of an address's `dwords` go before the tuple that holds the rest. The non-sequential
/// address (NSA) encoding names several registers, and in its partial form the last of them may be
/// a tuple.
fn dwords_apart(cx: &Context, call: &Call, dwords: usize) -> usize {
    let target = cx.target;
    let asked = cx
        .ir
        .attributes
        .integer("amdgpu-nsa-threshold")
        .filter(|_| target.generation() < Generation::Gfx12);
    if !target.has(feature::NSA_ENCODING) || asked.is_some_and(|least| dwords < least as usize) {
        return 0;
    }
    let most = target.nsa_max_size(call.info.operation) as usize;
    match dwords <= most {
        true => dwords,
        false if target.has(feature::PARTIAL_NSA_ENCODING) => most - 1,
        false => 0,
    }
}
