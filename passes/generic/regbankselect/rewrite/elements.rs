//! Reads and writes the element of a vector at an index that is not a constant: with a select for
//! each element, or by indexing the registers if the vector is long and the index scalar.

use super::super::{Mapped, Mapper};
use super::erase;
use crate::edit::generic::{DWORD, Node, S1, S32, Value, Values};
use crate::mir::{IntPredicate, Type};
use crate::target::RegBank::{Sgpr, Vcc, Vgpr};
use crate::target::{LlcFault, feature, op};

pub fn extract_element(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [vector, index]) = node.operands()?;
    let is_split = mapper.is_split(result);
    let parts: Values = if mapper.prefers_selects(vector.ty, index) {
        let (index, part) = (mapper.comparable(index), if is_split { S32 } else { result.ty });
        let parts = mapper.unmerge(part, vector);
        let mut elements = parts.chunks((result.bits() / part.bits()) as usize);
        let mut chosen = Values::from_slice(elements.next()?);
        for (place, element) in (1..).zip(elements) {
            let is_here = mapper.is_at(index, place);
            for (chosen, &part) in chosen.iter_mut().zip(element) {
                *chosen = mapper.select(is_here, part, *chosen);
            }
        }
        if let [whole] = chosen[..] {
            mapper.op(op::COPY, result, &[whole]);
            return erase(mapper, node);
        }
        chosen.into_iter().map(|part| mapper.op(op::COPY, S32, &[part])).collect()
    } else if is_split {
        let (dwords, places) = mapper.as_dwords(node, vector, index);
        places
            .iter()
            .map(|&place| mapper.op(op::G_EXTRACT_VECTOR_ELT, S32, &[dwords, place]))
            .collect()
    } else {
        return mapper.index_registers(node, vector, index);
    };
    mapper.merge(result, &parts);
    erase(mapper, node)
}

pub fn insert_element(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [vector, element, index]) = node.operands()?;
    let (unit, is_split) = (mapper.observer.bank, mapper.is_split(element));
    let new = match is_split {
        true => Values::from_slice(&mapper.halves(mapper.bank_or_vector(element), S32, element)),
        false => Values::from_elem(element, 1),
    };
    let filled = if mapper.prefers_selects(vector.ty, index) {
        let index = mapper.comparable(index);
        let mut parts = mapper.unmerge(new[0].ty, vector);
        for (place, old) in (0..).zip(parts.chunks_mut(new.len())) {
            let is_here = mapper.is_at(index, place);
            for (old, &new) in old.iter_mut().zip(&new) {
                let new =
                    if mapper.bank(new) == Some(unit) { new } else { mapper.copy_to(unit, new) };
                *old = mapper.select(is_here, new, *old);
            }
        }
        if !is_split {
            mapper.merge(result, &parts);
            return erase(mapper, node);
        }
        mapper.merge(S32.with_count(parts.len() as u32), &parts)
    } else if is_split {
        let (dwords, places) = mapper.as_dwords(node, vector, index);
        new.into_iter().zip(places).fold(dwords, |dwords, (half, place)| {
            mapper.op(op::G_INSERT_VECTOR_ELT, dwords.ty, &[dwords, half, place])
        })
    } else {
        return mapper.index_registers(node, vector, index);
    };
    mapper.op(op::G_BITCAST, result, &[filled]);
    erase(mapper, node)
}

impl Mapper<'_> {
    fn is_split(&self, element: Value) -> bool {
        self.observer.bank != Sgpr && element.bits() == 64
    }

    fn prefers_selects(&self, vector: Type, index: Value) -> bool {
        if vector.scalar_bits() < DWORD {
            return vector.bits() > 64;
        }
        let instructions = vector.num_elements() * (1 + vector.scalar_bits().div_ceil(DWORD));
        let has = |feature| self.cx.target.has(feature);
        match () {
            () if !self.is_scalar(index) => true,
            () if has(feature::MOVREL) => instructions < 16,
            () if has(feature::VGPR_INDEX_MODE) => instructions <= 16,
            () => true,
        }
    }

    /// `index`, on the unit that selects.
    fn comparable(&mut self, index: Value) -> Value {
        let must_move = self.observer.bank != Sgpr && self.is_scalar(index);
        if must_move { self.copy_to(Vgpr, index) } else { index }
    }

    fn is_at(&mut self, index: Value, place: u32) -> Value {
        let place = self.on(Sgpr, |this| this.constant(index.ty, place));
        let (bank, ty) = if self.is_scalar(index) { (Sgpr, S32) } else { (Vcc, S1) };
        let is_here = self.new_in(bank, ty);
        self.icmp(IntPredicate::Eq, is_here, index, place)
    }

    /// Leaves `node` as it is. Only short vectors of narrow elements, which are not legal, come
    /// here with an index that differs between lanes.
    fn index_registers(&mut self, node: &Node, vector: Value, index: Value) -> Option<Mapped> {
        match (self.is_scalar(index), self.is_scalar(vector)) {
            (true, _) => Some(Mapped),
            (false, true) => None,
            (false, false) => self.waterfall(node.id, node.id, &[index]),
        }
    }

    /// A vector of 64-bit elements as dwords, and the places of the two at the scalar `index`.
    fn as_dwords(&mut self, node: &Node, vector: Value, index: Value) -> (Value, [Value; 2]) {
        let index = match self.base_and_offset(index) {
            Some((base, 0)) => base,
            Some((base, _)) if self.repeats(LlcFault::IndexOffsetDropped, node.id) => base,
            _ => index,
        };
        let dwords =
            self.new_in(self.bank_or_vector(vector), S32.with_count(vector.bits() / DWORD));
        self.op(op::G_BITCAST, dwords, &[vector]);
        self.on(Sgpr, |this| {
            let one = this.constant(S32, 1);
            let low = this.op(op::G_SHL, S32, &[index, one]);
            (dwords, [low, this.binary(op::G_ADD, low, one)])
        })
    }
}
