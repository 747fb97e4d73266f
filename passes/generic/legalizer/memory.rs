//! The actions for loads and stores.

use super::rules::misaligned_access;
use super::{Legalized, Legalizer};
use crate::edit::generic::{Access, DWORD, Dst, Node, S32, Value, Values, reinterpretation, spans};
use crate::mir::{AddressSpace, MemOperand, Type};
use crate::target::op;

impl Legalizer<'_> {
    pub(super) fn bitcast_access(&mut self, node: &Node, ty: Type) -> Option<Legalized> {
        let access = self.access(node).filter(|access| access.stored.bits() == ty.bits())?;
        match self.retype_result(node, ty) {
            Some((old, new)) => _ = self.recast(old.into(), new),
            None => self.convert_sources(node, ..1, |this, src| this.recast(ty.into(), src)),
        }
        self.describe(node, access.memory, ty)
    }

    /// A bitcast, by way of an integer if one end is a pointer.
    fn recast(&mut self, dst: Dst, mut src: Value) -> Value {
        if src.ty.is_pointer() || dst.ty().is_pointer() {
            src = self.op(reinterpretation(src.ty, src.ty.as_scalar()), src.ty.as_scalar(), &[src]);
        }
        self.op(reinterpretation(src.ty, dst.ty()), dst, &[src])
    }

    /// Says that `node` moves a `ty`.
    fn describe(&mut self, node: &Node, memory: MemOperand, ty: Type) -> Option<Legalized> {
        let memory = self.part_of(memory, 0, ty);
        self.func.inst_mut(node.id).memory = [memory].into();
        Some(Legalized::Changed)
    }

    pub(super) fn widen_address(&mut self, node: &Node) -> Option<Legalized> {
        let full = node.result().and(Some(Type::pointer(AddressSpace::CONSTANT)))?;
        self.cast_sources(node, .., op::G_ADDRSPACE_CAST, full);
        Some(Legalized::Changed)
    }

    pub(super) fn access_resource(&mut self, node: &Node) -> Option<Legalized> {
        if node.opcode == op::G_STORE {
            self.convert_sources(node, ..1, Self::resource_as_dwords);
        } else {
            self.resource_from_dwords(node)?;
        }
        Some(Legalized::Changed)
    }

    /// The dwords of a buffer resource, or of a vector of them.
    pub(super) fn resource_as_dwords(&mut self, resource: Value) -> Value {
        let dwords = S32.with_count(resource.bits() / DWORD);
        if resource.ty.is_vector() {
            let integers = resource.ty.with_scalar_bits(resource.ty.scalar_bits());
            let integers = self.op(op::G_PTRTOINT, integers, &[resource]);
            return self.op(op::G_BITCAST, dwords, &[integers]);
        }
        let parts = self.unmerge(S32, resource);
        self.merge(dwords, &parts)
    }

    /// Has `node` give dwords in the place of buffer resources. Returns those.
    pub(super) fn resource_from_dwords(&mut self, node: &Node) -> Option<Value> {
        let count = node.result()?.bits() / DWORD;
        let (resource, dwords) = self.retype_result(node, S32.with_count(count))?;
        if resource.ty.is_vector() {
            let integers = resource.ty.with_scalar_bits(resource.ty.scalar_bits());
            let integers = self.op(op::G_BITCAST, integers, &[dwords]);
            self.op(op::G_INTTOPTR, resource, &[integers]);
        } else {
            let parts: Values = (0..count).map(|nth| self.element_at(dwords, nth)).collect();
            self.merge(resource, &parts);
        }
        Some(dwords)
    }

    pub(super) fn widen_load(&mut self, node: &Node) -> Option<Legalized> {
        let Access { value, address, memory, stored } = self.access(node)?;
        let bits = stored.bits().next_power_of_two();
        if value.bits() == bits {
            return self.describe(node, memory, Type::scalar(bits));
        }
        let wide = match value.ty {
            _ if value.bits() > bits => return None,
            ty if ty.is_vector() => ty.with_count(ty.num_elements().next_power_of_two()),
            ty => Type::scalar(ty.bits().next_power_of_two()),
        };
        let memory = self.part_of(memory, 0, wide);
        let loaded = self.load(op::G_LOAD, wide, address, memory);
        match value.ty {
            ty if !ty.is_vector() => self.op(op::G_TRUNC, value, &[loaded]),
            ty if ty.is_register_type(self.cx.target) => {
                self.op_with_bits(op::G_EXTRACT, value, loaded, 0)
            }
            _ => self.resize_vector(value, loaded),
        };
        Some(Legalized::Replaced)
    }

    pub(super) fn narrow_access(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let Access { value, address, memory, stored } = self.access(node)?;
        let (load, extension) = match node.opcode {
            op::G_ZEXTLOAD | op::G_SEXTLOAD if stored.bits() > piece.bits() => return None,
            op::G_ZEXTLOAD => (node.opcode, op::G_ZEXT),
            op::G_SEXTLOAD => (node.opcode, op::G_SEXT),
            _ if stored.bytes() * 8 == value.bits() => return self.split_access(node, piece),
            _ if stored.bits() > piece.bits() || !value.ty.is_scalar() => return None,
            op::G_STORE => {
                let narrow = self.fresh(piece);
                self.op(op::G_TRUNC, narrow, &[value]);
                self.store(narrow, address, memory);
                return Some(Legalized::Replaced);
            }
            _ => (op::G_LOAD, op::G_ANYEXT),
        };
        let load = if stored.bits() == piece.bits() { op::G_LOAD } else { load };
        let narrow = self.load(load, piece, address, memory);
        self.op(extension, value, &[narrow]);
        Some(Legalized::Replaced)
    }

    pub(super) fn split_access(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let Access { value, address, memory, stored } = self.access(node)?;
        if !piece.bits().is_multiple_of(8)
            || stored.bytes() * 8 != value.bits()
            || piece.bits() >= value.bits()
            || memory.ordering.is_some()
        {
            return None;
        }
        let mut parts = match node.opcode {
            op::G_STORE => self.cut_for_stores(value, piece),
            _ => Values::new(),
        };
        for (nth, (offset, ty)) in spans(value.ty, piece).enumerate() {
            let (address, memory) =
                (self.offset_address(address, offset), self.part_of(memory, offset, ty));
            match node.opcode {
                op::G_STORE => self.store(*parts.get(nth)?, address, memory),
                _ => parts.push(self.load(op::G_LOAD, ty, address, memory)),
            }
        }
        match node.opcode {
            op::G_STORE => {}
            _ if value.ty.is_vector() => self.join_vector(value, &parts),
            _ => return self.join_scalar(value, &parts),
        }
        Some(Legalized::Replaced)
    }

    fn cut_for_stores(&mut self, value: Value, piece: Type) -> Values {
        let rest = value.ty.num_elements() % piece.num_elements();
        if !piece.is_vector() {
            return self.cut_scalar(value, piece);
        }
        if rest < 2 || !piece.num_elements().is_multiple_of(rest) {
            return self.cut_vector(value, piece.num_elements());
        }
        // Parts as long as the last piece make up the others too.
        let parts = self.unmerge_anew(value.ty.with_count(rest), value);
        let join =
            |group: &[Value]| if let [last] = *group { last } else { self.merge(piece, group) };
        parts.chunks((piece.num_elements() / rest) as usize).map(join).collect()
    }

    /// The bits of the two accesses that an odd or misaligned one is split into.
    fn halves_of(&self, access: &Access) -> Option<(u32, u32)> {
        let (bits, align) = (access.stored.bits(), access.memory.align());
        let is_allowed = align.bytes() >= access.stored.bytes().into()
            || misaligned_access(self.cx.target, bits, access.memory.space, align).is_some();
        let low = bits.next_power_of_two() / 2;
        (!bits.is_power_of_two() || !is_allowed).then_some((low, bits - low))
    }

    pub(super) fn lower_store(&mut self, node: &Node) -> Option<Legalized> {
        let access @ Access { value, address, memory, stored } = self.access(node)?;
        if !stored.bits().is_multiple_of(8) && !value.ty.is_vector() {
            let padded = self.keep_low_bits(value.ty, value, stored.bits());
            self.store(padded, address, whole_bytes(memory, stored));
            return Some(Legalized::Replaced);
        }
        if stored.is_vector() {
            return (stored == value.ty).then(|| self.split_access(node, stored.scalar_type()))?;
        }
        let (low, high) = self.halves_of(&access)?;
        let value = self.as_integer(value)?;
        let value = self.resize(op::G_ANYEXT, Type::scalar(2 * low), value);
        let upper = self.shift(op::G_LSHR, value, low);
        let offset = self.constant(address.ty.as_scalar(), low / 8);
        let upper_address = self.within_object(address.ty, address, offset);
        for (value, address, offset, bits) in
            [(value, address, 0, low), (upper, upper_address, low, high)]
        {
            let memory = self.part_of(memory, offset, Type::scalar(bits));
            self.store(value, address, memory);
        }
        Some(Legalized::Replaced)
    }

    pub(super) fn lower_load(&mut self, node: &Node) -> Option<Legalized> {
        let access @ Access { value, address, memory, stored } = self.access(node)?;
        if !stored.bits().is_multiple_of(8) {
            return (!stored.is_vector()).then(|| self.load_whole_bytes(node, access));
        }
        let (low, high) = self.halves_of(&access)?;
        if stored.is_vector() {
            return (stored == value.ty).then(|| self.split_access(node, stored.scalar_type()))?;
        }
        let wide = Type::scalar(value.bits().next_power_of_two());
        let [lower, upper] =
            [(op::G_ZEXTLOAD, 0, low), (node.opcode, low, high)].map(|(opcode, offset, bits)| {
                let (address, memory) = (
                    self.offset_address(address, offset),
                    self.part_of(memory, offset, Type::scalar(bits)),
                );
                self.load(opcode, wide, address, memory)
            });
        let upper = self.shift(op::G_SHL, upper, low);
        if wide == value.ty {
            self.op(op::G_OR, value, &[upper, lower]);
        } else {
            let both = self.binary(op::G_OR, upper, lower);
            let cast = match value.ty {
                ty if ty.is_vector() => op::G_BITCAST,
                ty if ty.bits() == wide.bits() => op::G_INTTOPTR,
                _ => op::G_TRUNC,
            };
            self.op(cast, value, &[both]);
        }
        Some(Legalized::Replaced)
    }

    /// A store leaves the spare bits of the last byte clear.
    fn load_whole_bytes(&mut self, node: &Node, access: Access) -> Legalized {
        let Access { value, address, stored, .. } = access;
        let memory = whole_bytes(access.memory, stored);
        let extension = match node.opcode {
            op::G_SEXTLOAD => op::G_SEXT_INREG,
            op::G_LOAD if memory.ty != Some(value.ty) => {
                self.load(op::G_LOAD, value, address, memory);
                return Legalized::Replaced;
            }
            _ => op::G_ASSERT_ZEXT,
        };
        let loaded = self.load(op::G_LOAD, value.ty, address, memory);
        self.op_with_bits(extension, value, loaded, stored.bits());
        Legalized::Replaced
    }
}

/// The description of the bytes that hold a `stored`, of which metadata says nothing.
fn whole_bytes(memory: MemOperand, stored: Type) -> MemOperand {
    MemOperand { ty: Some(Type::scalar(stored.bytes() * 8)), metadata: None, ..memory }
}
