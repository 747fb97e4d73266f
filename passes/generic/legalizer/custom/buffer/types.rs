//! The types that are loaded and stored as dwords, because selection has no patterns for them.

use super::super::super::Legalizer;
use crate::edit::generic::{DWORD, Node, S32, Value, Values};
use crate::mir::{AddressSpace, Type};
use crate::target::{Target, op};

impl Type {
    /// Whether it is one or more buffer descriptors.
    pub fn is_resource(self) -> bool {
        self.scalar_type().space() == Some(AddressSpace::BUFFER_RESOURCE)
    }

    /// The type to move it as, if that is not itself.
    pub fn bitcast_for_access(self, target: &Target, stored: Type) -> Option<Type> {
        let (bits, element) = (self.bits(), self.scalar_bits());
        let is_plain_vector = self.is_vector() && matches!(element, 32 | 64);
        let has_no_pattern = (self.is_vector() && self.scalar_type().is_pointer())
            || (bits > 64 && !is_plain_vector && !self.is_resource());
        let has_odd_elements = self.is_vector()
            && (!stored.is_vector() || stored == self)
            && (bits <= DWORD || self.is_register_size(target))
            && element != 16
            && !element.is_multiple_of(DWORD);
        let is_wanted = match bits == stored.bits() {
            true => (has_no_pattern && self.is_register_type(target)) || has_odd_elements,
            false => bits <= DWORD && self.is_vector(),
        };
        is_wanted
            .then(|| if bits <= DWORD { self.as_scalar() } else { S32.with_count(bits / DWORD) })
    }
}

impl Legalizer<'_> {
    pub(super) fn resource_as_dwords(&mut self, resource: Value) -> Value {
        let dwords = S32.with_count(resource.bits() / DWORD);
        if resource.ty.is_vector() {
            let numbers = self.op(op::G_PTRTOINT, resource.ty.with_scalar_bits(128), &[resource]);
            return self.op(op::G_BITCAST, dwords, &[numbers]);
        }
        let parts = self.unmerge(S32, resource);
        self.merge(dwords, &parts)
    }

    /// Gives `node` a result of dwords, from which its descriptors are made.
    pub(super) fn resource_from_dwords(&mut self, node: &Node) -> Option<Value> {
        let count = node.result()?.bits() / DWORD;
        let (resource, dwords) = self.retype_result(node, S32.with_count(count))?;
        if resource.ty.is_vector() {
            let numbers = self.op(op::G_BITCAST, resource.ty.with_scalar_bits(128), &[dwords]);
            self.op(op::G_INTTOPTR, resource, &[numbers]);
        } else {
            let parts = Values::from_iter((0..count).map(|index| {
                let index = self.constant(S32, index);
                self.op(op::G_EXTRACT_VECTOR_ELT, S32, &[dwords, index])
            }));
            self.merge(resource, &parts);
        }
        Some(dwords)
    }
}
