//! Buffer accesses by the scalar unit.

use super::super::super::{Legalized, Legalizer};
use super::super::arguments::INVARIANT_LOAD;
use crate::edit::generic::{Node, S32};
use crate::mir::{AddressSpace, Align, MemBase, MemOperand, Type};
use crate::target::{Generation, feature, op};

impl Legalizer<'_> {
    pub(in super::super) fn scalar_buffer_load(&mut self, node: &Node) -> Option<Legalized> {
        let (bits, target) = (node.result()?.bits(), self.cx.target);
        let ty = self.loadable_result(node, Type::scalar(bits))?.ty;
        let node = &self.func.node(node.id)?;
        let opcode = match bits {
            8 if target.generation() >= Generation::Gfx12 => op::G_AMDGPU_S_BUFFER_LOAD_UBYTE,
            16 if target.generation() >= Generation::Gfx12 => op::G_AMDGPU_S_BUFFER_LOAD_USHORT,
            _ => op::G_AMDGPU_S_BUFFER_LOAD,
        };
        let has_size =
            bits.is_power_of_two() || (bits == 96 && target.has(feature::SCALAR_DWORDX3_LOADS));
        if opcode != op::G_AMDGPU_S_BUFFER_LOAD {
            self.cast_result(node, op::G_TRUNC, S32)?;
        } else if !has_size && ty.is_vector() {
            let wide = ty.with_count(ty.num_elements().next_power_of_two());
            let (result, loaded) = self.retype_result(node, wide)?;
            self.resize_vector(result, loaded);
        } else if !has_size {
            self.cast_result(node, op::G_TRUNC, Type::scalar(bits.next_power_of_two()))?;
        }

        // The intrinsic counts as reading no memory, so it has no memory operand yet.
        let align =
            Align::covering(if ty.is_vector() { ty.bytes() } else { ty.bytes().min(8) }.into());
        let stored = Some(Type::scalar(bits.next_multiple_of(8)));
        let memory =
            MemOperand::new(INVARIANT_LOAD, stored, MemBase::Unknown, align, AddressSpace::FLAT);
        self.func.inst_mut(node.id).memory.push(memory);
        Some(self.become_opcode(node, opcode))
    }

    pub(in super::super) fn scalar_buffer_prefetch(&mut self, node: &Node) -> Option<Legalized> {
        let resource = self.resource_operand(node.source()?);
        self.set_source(node.id, 0, resource);
        Some(self.become_opcode(node, op::G_AMDGPU_S_BUFFER_PREFETCH))
    }
}
