//! The actions for loads and stores.

use super::{Legalized, Legalizer};
use crate::edit::generic::{Access, Node, Value, Values, low_mask, spans};
use crate::mir::Type;
use crate::target::op;

impl Access {
    /// The bits of the two accesses that an odd or misaligned one is split into.
    fn halves(&self) -> Option<(u32, u32)> {
        let bits = Some(self.stored.bits()).filter(|&bits| bits > 8 && bits.is_multiple_of(8))?;
        let low = bits.next_power_of_two() / 2;
        Some((low, bits - low))
    }
}

impl Legalizer<'_> {
    pub(super) fn bitcast_access(&mut self, node: &Node, ty: Type) -> Option<Legalized> {
        let access = self.access(node).filter(|access| access.stored.bits() == ty.bits())?;
        if self.cast_result(node, op::G_BITCAST, ty).is_none() {
            self.cast_sources(node, ..1, op::G_BITCAST, ty);
        }
        self.func.inst_mut(node.id).memory = [access.part(0, ty)].into();
        Some(Legalized::Changed)
    }

    pub(super) fn widen_load(&mut self, node: &Node) -> Option<Legalized> {
        let access @ Access { value, address, .. } = self.access(node)?;
        let bits = access.stored.bits().next_power_of_two();
        if value.bits() == bits {
            self.func.inst_mut(node.id).memory = [access.part(0, Type::scalar(bits))].into();
            return Some(Legalized::Changed);
        }
        let wide = match value.ty {
            ty if ty.is_vector() => ty.with_count(ty.num_elements().next_power_of_two()),
            ty => Type::scalar(ty.bits().next_power_of_two()),
        };
        let loaded = self.load(
            op::G_LOAD,
            Some(wide).filter(|wide| wide.bits() == bits)?,
            address,
            access.part(0, wide),
        );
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
        if stored.bytes() * 8 == value.bits() {
            self.split_access(node, piece)?;
        } else if node.opcode == op::G_STORE {
            let narrow = self.fresh(piece);
            self.op(op::G_TRUNC, narrow, &[value]);
            self.store(narrow, address, memory);
        } else {
            let narrow = self.load(op::G_LOAD, piece, address, memory);
            self.op(op::G_ANYEXT, value, &[narrow]);
        }
        Some(Legalized::Replaced)
    }

    pub(super) fn split_access(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let access @ Access { value, address, stored, .. } = self.access(node)?;
        if !piece.bits().is_multiple_of(8)
            || stored.bytes() * 8 != value.bits()
            || piece.bits() >= value.bits()
        {
            return None;
        }
        if node.opcode == op::G_STORE {
            for ((offset, ty), part) in
                spans(value.ty, piece).zip(self.cut_for_stores(value, piece))
            {
                let address = self.offset_address(address, offset);
                self.store(part, address, access.part(offset, ty));
            }
            return Some(Legalized::Replaced);
        }
        let parts = self.load_pieces(&access, piece);
        if value.ty.is_vector() {
            self.join_vector(value, &parts);
            return Some(Legalized::Replaced);
        }
        self.join_scalar(value, &parts)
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

    pub(super) fn lower_store(&mut self, node: &Node) -> Option<Legalized> {
        let access @ Access { value, address, stored, .. } = self.access(node)?;
        if stored.is_vector() {
            return self.split_access(node, stored.scalar_type());
        }
        let value = self.as_integer(value)?;
        if !stored.bits().is_multiple_of(8) {
            let mask = self.constant(value.ty, low_mask(stored.bits()) as i128);
            let padded = self.op(op::G_AND, value.ty, &[value, mask]);
            self.store(padded, address, access.part(0, Type::scalar(stored.bytes() * 8)));
            return Some(Legalized::Replaced);
        }
        let (low, high) = access.halves()?;
        let value = self.resize(op::G_ANYEXT, Type::scalar(2 * low), value);
        let upper = self.shift(op::G_LSHR, value, low);
        let upper_address = self.offset_address(address, low);
        self.store(value, address, access.part(0, Type::scalar(low)));
        self.store(upper, upper_address, access.part(low, Type::scalar(high)));
        Some(Legalized::Replaced)
    }

    pub(super) fn lower_load(&mut self, node: &Node) -> Option<Legalized> {
        let access @ Access { value, address, stored, .. } = self.access(node)?;
        if stored.is_vector() {
            return self.split_access(node, stored.scalar_type());
        }
        let (low, high) = access.halves()?;
        let wide = Type::scalar(value.bits().next_power_of_two());
        let lower = self.load(op::G_ZEXTLOAD, wide, address, access.part(0, Type::scalar(low)));
        let upper_address = self.offset_address(address, low);
        let upper =
            self.load(node.opcode, wide, upper_address, access.part(low, Type::scalar(high)));
        let upper = self.shift(op::G_SHL, upper, low);
        if wide == value.ty {
            self.op(op::G_OR, value, &[upper, lower]);
        } else {
            let both = self.op(op::G_OR, wide, &[upper, lower]);
            self.op(
                if value.ty.is_pointer() { op::G_INTTOPTR } else { op::G_TRUNC },
                value,
                &[both],
            );
        }
        Some(Legalized::Replaced)
    }
}
