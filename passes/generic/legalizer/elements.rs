//! The actions for shuffles, and for reading or writing one element of a vector.

use rustc_hash::FxHashMap;

use super::numbers::ones;
use super::pieces::{gcd, lcm};
use super::{Legalized, Legalizer};
use crate::edit::generic::{Dst, Node, S32, Value, Values};
use crate::mir::{
    AddressSpace, Align, Function, InstFlags, MemBase, MemFlags, MemOperand, Operand, StackObject,
    Type,
};
use crate::target::op;

/// A `G_EXTRACT_VECTOR_ELT` or a `G_INSERT_VECTOR_ELT`.
#[derive(Clone, Copy)]
struct ElementAccess {
    result: Value,
    vector: Value,
    inserted: Option<Value>,
    index: Value,
}

impl ElementAccess {
    fn of(node: &Node) -> Option<Self> {
        let (vector, inserted, index) = match node.srcs[..] {
            [vector, index] => (vector, None, index),
            [vector, inserted, index] => (vector, Some(inserted), index),
            _ => return None,
        };
        vector.ty.is_vector().then_some(Self { result: node.result()?, vector, inserted, index })
    }
}

impl Legalizer<'_> {
    pub(super) fn lower_shuffle(&mut self, node: &Node) -> Option<Legalized> {
        let (result, [first, second]) =
            node.operands().filter(|(_, [first, _])| first.ty.is_vector())?;
        let &Operand::ShuffleMask(mask) = self.func[node.id].operands.last()? else { return None };
        let (mask, lanes) = (self.func.side[mask].to_vec(), first.ty.num_elements());
        let mut picked = FxHashMap::default();
        let pick = |index: Option<u32>| {
            *picked.entry(index).or_insert_with(|| match index {
                None => self.undefined(result.ty.scalar_type()),
                Some(index) if index < lanes => self.element_at(first, index),
                Some(index) => self.element_at(second, index - lanes),
            })
        };
        let elements: Values = mask.into_iter().map(pick).collect();
        result.ty.is_vector().then(|| self.merge(result, &elements))?;
        Some(Legalized::Replaced)
    }

    pub(super) fn element_at(&mut self, vector: Value, index: u32) -> Value {
        let index = self.constant(S32, index);
        self.extract_element(vector.ty.scalar_type(), vector, index)
    }

    fn extract_element(&mut self, dst: impl Into<Dst>, vector: Value, index: Value) -> Value {
        self.op(op::G_EXTRACT_VECTOR_ELT, dst, &[vector, index])
    }

    fn constant_index(&self, access: ElementAccess) -> Option<usize> {
        let index = self.func.traced(access.index, Function::integer)?;
        Some(index.unsigned().try_into().unwrap_or(usize::MAX))
    }

    pub(super) fn fold_index(&mut self, node: &Node) -> Option<Legalized> {
        let access = ElementAccess::of(node)?;
        let Some(index) = self.constant_index(access) else { return Some(Legalized::Legal) };
        self.access_by_unmerge(access, index, Self::unmerge)
    }

    fn access_by_unmerge(
        &mut self,
        ElementAccess { result, vector, inserted, .. }: ElementAccess,
        index: usize,
        unmerge_to_read: fn(&mut Self, Type, Value) -> Values,
    ) -> Option<Legalized> {
        let lane = vector.ty.scalar_type();
        if index >= vector.ty.count().into() {
            self.undefined(result);
        } else if let Some(inserted) = inserted {
            let mut elements = self.unmerge_anew(lane, vector);
            elements[index] = inserted;
            self.merge(result, &elements);
        } else {
            let element = unmerge_to_read(self, lane, vector)[index];
            self.op(op::COPY, result, &[element]);
        }
        Some(Legalized::Replaced)
    }

    /// For a vector that no tuple of registers holds.
    pub(super) fn element_of_piece(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let access @ ElementAccess { result, vector, .. } = ElementAccess::of(node)?;
        let Some(index) = self.constant_index(access) else {
            return self.lower_element_access(node);
        };
        let (count, each) = (vector.ty.num_elements(), piece.num_elements());
        if index >= count as usize {
            self.undefined(result);
            return Some(Legalized::Replaced);
        }
        let whole = piece.with_count(lcm(count, each));
        let units = self.split_to(piece.with_count(gcd(count, each)), vector);
        let mut pieces = self.regroup(whole.bits(), piece, units, op::G_ANYEXT)?;
        let chosen = pieces.get_mut(index / each as usize)?;
        let index = self.constant(access.index.ty, index as u32 % each);
        if let Some(inserted) = access.inserted {
            *chosen = self.op(op::G_INSERT_VECTOR_ELT, piece, &[*chosen, inserted, index]);
            self.merge_low_bits(result, whole, &pieces);
        } else {
            self.extract_element(result, *chosen, index);
        }
        Some(Legalized::Replaced)
    }

    /// As a last resort, the vector goes through the stack.
    pub(super) fn lower_element_access(&mut self, node: &Node) -> Option<Legalized> {
        let access @ ElementAccess { result, vector, index, .. } = ElementAccess::of(node)?;
        if let Some(index) = self.func.integer(index) {
            let index = index.unsigned().try_into().unwrap_or(usize::MAX);
            return self.access_by_unmerge(access, index, Self::unmerge_anew);
        }
        let lane = Some(vector.ty.scalar_type()).filter(|lane| lane.bits().is_multiple_of(8))?;
        let natural = |ty: Type| Align::covering(ty.bytes().into());
        let (size, alignment) = (vector.ty.bytes().into(), natural(vector.ty));
        let slot = self.func.frame.add(StackObject { size, alignment, ..StackObject::default() });
        let memory = |flags, ty, base| {
            MemOperand::new(flags, Some(ty), base, natural(ty), AddressSpace::PRIVATE)
        };
        let pointer = Type::pointer(AddressSpace::PRIVATE);
        let start =
            self.emit(op::G_FRAME_INDEX, pointer, &[Operand::Frame(slot)], InstFlags::empty());
        self.store(vector, start, memory(MemFlags::STORE, vector.ty, MemBase::Frame(slot)));

        let count = vector.ty.num_elements();
        let clamp = if count.is_power_of_two() { op::G_AND } else { op::G_UMIN };
        let index = self.with_constant(clamp, index, count - 1);
        let offset = self.with_constant(op::G_MUL, index, lane.bytes());
        let address = self.binary(op::G_PTR_ADD, start, offset);
        let loaded = match access.inserted {
            Some(inserted) => {
                self.store(inserted, address, memory(MemFlags::STORE, lane, MemBase::Unknown));
                start
            }
            None => address,
        };
        self.load(op::G_LOAD, result, loaded, memory(MemFlags::LOAD, result.ty, MemBase::Unknown));
        Some(Legalized::Replaced)
    }

    /// Reaches the element in a vector of the type `words`, whose elements have another size.
    pub(super) fn bitcast_element_access(&mut self, node: &Node, words: Type) -> Option<Legalized> {
        let access = ElementAccess::of(node)?;
        let (lane, word) = (access.vector.ty.scalar_type(), words.scalar_type());
        if lane.is_pointer() && lane.bits() == word.bits() {
            self.access_as_integers(access, words);
        } else if lane.divides_into(word) && access.inserted.is_none() {
            self.extract_words(access, words);
        } else if word.divides_into(lane) {
            self.access_within_word(access, words);
        } else {
            return None;
        }
        Some(Legalized::Replaced)
    }

    fn access_as_integers(&mut self, access: ElementAccess, integers: Type) {
        let vector = self.op(op::G_PTRTOINT, integers, &[access.vector]);
        let integer = match access.inserted {
            Some(inserted) => {
                let inserted = self.op(op::G_PTRTOINT, integers.scalar_type(), &[inserted]);
                self.op(op::G_INSERT_VECTOR_ELT, integers, &[vector, inserted, access.index])
            }
            None => self.extract_element(integers.scalar_type(), vector, access.index),
        };
        self.op(op::G_INTTOPTR, access.result, &[integer]);
    }

    fn extract_words(
        &mut self,
        ElementAccess { result, vector, index, .. }: ElementAccess,
        words: Type,
    ) {
        let (vector, each) =
            (self.op(op::G_BITCAST, words, &[vector]), result.bits() / words.scalar_bits());
        let first = self.with_constant(op::G_MUL, index, each);
        let word = |nth| {
            let index = self.with_constant(op::G_ADD, first, nth);
            self.extract_element(words.scalar_type(), vector, index)
        };
        let parts: Values = (0..each).map(word).collect();
        let joined = self.merge(words.with_count(each), &parts);
        self.op(op::G_BITCAST, result, &[joined]);
    }

    fn access_within_word(&mut self, access: ElementAccess, words: Type) {
        let ElementAccess { result, vector, index, .. } = access;
        let (bits, ty) = (vector.ty.scalar_bits(), words.scalar_type());
        let (vector, in_each) = (self.op(op::G_BITCAST, words, &[vector]), ty.bits() / bits);
        let which = self.shift(op::G_LSHR, index, in_each.ilog2());
        let word = if words.is_vector() { self.extract_element(ty, vector, which) } else { vector };
        let place = self.with_constant(op::G_AND, index, in_each - 1);
        let offset = self.shift(op::G_SHL, place, bits.ilog2());
        let Some(inserted) = access.inserted else {
            let shifted = self.binary(op::G_LSHR, word, offset);
            self.op(op::G_TRUNC, result, &[shifted]);
            return;
        };
        let extended = self.op(op::G_ZEXT, ty, &[inserted]);
        let placed = self.binary(op::G_SHL, extended, offset);
        let mask = self.wide_constant(ty, &ones(bits));
        let mask = self.binary(op::G_SHL, mask, offset);
        let others = self.not(mask);
        let kept = self.binary(op::G_AND, word, others);
        let mut changed = self.binary(op::G_OR, kept, placed);
        if words.is_vector() {
            changed = self.op(op::G_INSERT_VECTOR_ELT, words, &[vector, changed, which]);
        }
        self.op(op::G_BITCAST, result, &[changed]);
    }
}
