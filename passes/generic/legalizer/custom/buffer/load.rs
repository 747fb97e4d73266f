//! Loads from a buffer, into whole registers.

use super::super::super::{Legalized, Legalizer};
use super::address::Arguments;
use crate::edit::generic::{DWORD, Node, S32, Value, Values, reinterpretation};
use crate::mir::Type;
use crate::target::{BufferFormat, Opcode, feature, op};

impl Legalizer<'_> {
    pub(super) fn buffer_load(
        &mut self,
        node: &Node,
        arguments: &Arguments,
        format: BufferFormat,
    ) -> Option<Legalized> {
        let (status, stored) = (node.defs.get(1).copied(), arguments.stored);
        let record = self.buffer_record(arguments);
        let result = self.loadable_result(node, stored)?;
        let is_d16 = format != BufferFormat::None && result.ty.scalar_bits() == 16;
        let operands = self.buffer_operands(&[], record, arguments);
        let (plain, with_status) = opcodes(format, is_d16, stored);
        let opcode = if status.is_some() { with_status? } else { plain };

        let is_narrow = if is_d16 { !result.ty.is_vector() } else { stored.bits() < DWORD };
        let is_unpacked = is_d16 && self.cx.target.has(feature::UNPACKED_D16_VMEM);
        let loaded = match status {
            Some(_) => self.fresh(S32.with_count(result.bits().div_ceil(DWORD) + 1)),
            None if is_narrow || is_unpacked => self.fresh(result.ty.with_scalar_bits(DWORD)),
            None => result,
        };
        let new = self.anew(opcode, &[loaded.into()], &operands);
        self.copy_memory(node, new);
        match status {
            Some(status) => return self.split_off_status(loaded, result, status),
            None if is_narrow => _ = self.resize(op::G_ANYEXT, result, loaded),
            None if is_unpacked => {
                let (dwords, half) = (self.unmerge(S32, loaded), result.ty.scalar_type());
                let halves = dwords.into_iter().map(|it| self.op(op::G_TRUNC, half, &[it]));
                let halves = Values::from_iter(halves);
                self.merge(result, &halves);
            }
            None => {}
        }
        Some(Legalized::Replaced)
    }

    /// Gives `node` a result of a type that can be loaded, and returns that result.
    pub(super) fn loadable_result(&mut self, node: &Node, stored: Type) -> Option<Value> {
        if node.result()?.ty.is_resource() {
            self.resource_from_dwords(node)?;
        }
        let node = &self.func.node(node.id)?;
        let result = match node.result()?.ty.bitcast_for_access(self.cx.target, stored) {
            Some(ty) => self.cast_result(node, op::G_BITCAST, ty),
            None => node.result(),
        };
        self.go_before(node.id);
        result
    }

    /// With TFE, a dword after the data tells whether the load failed.
    fn split_off_status(
        &mut self,
        loaded: Value,
        result: Value,
        status: Value,
    ) -> Option<Legalized> {
        let is_dwords =
            result.bits() <= DWORD || result.ty.scalar_bits() == DWORD || !result.ty.is_vector();
        if status.ty != S32 || !is_dwords {
            return None;
        }
        let mut parts = match result.ty {
            S32 => Values::from_elem(result, 1),
            _ => (0..result.bits().div_ceil(DWORD)).map(|_| self.fresh(S32)).collect(),
        };
        parts.push(status);
        self.unmerge_into(&parts, loaded);
        match parts[..parts.len() - 1] {
            [dword] if dword == result => result,
            [dword] if result.bits() < DWORD => self.op(op::G_TRUNC, result, &[dword]),
            [dword] => self.op(reinterpretation(S32, result.ty), result, &[dword]),
            ref dwords => self.merge(result, dwords),
        };
        Some(Legalized::Replaced)
    }
}

/// The opcode, and its form with a status, if it has one.
fn opcodes(format: BufferFormat, is_d16: bool, stored: Type) -> (Opcode, Option<Opcode>) {
    use op::*;
    match (format, is_d16, stored.bits()) {
        (BufferFormat::OfInstruction, true, _) => (G_AMDGPU_TBUFFER_LOAD_FORMAT_D16, None),
        (BufferFormat::OfInstruction, ..) => (G_AMDGPU_TBUFFER_LOAD_FORMAT, None),
        (BufferFormat::OfResource, true, _) => (G_AMDGPU_BUFFER_LOAD_FORMAT_D16, None),
        (BufferFormat::OfResource, ..) => {
            (G_AMDGPU_BUFFER_LOAD_FORMAT, Some(G_AMDGPU_BUFFER_LOAD_FORMAT_TFE))
        }
        (.., 8) => (G_AMDGPU_BUFFER_LOAD_UBYTE, Some(G_AMDGPU_BUFFER_LOAD_UBYTE_TFE)),
        (.., 16) => (G_AMDGPU_BUFFER_LOAD_USHORT, Some(G_AMDGPU_BUFFER_LOAD_USHORT_TFE)),
        _ => (G_AMDGPU_BUFFER_LOAD, Some(G_AMDGPU_BUFFER_LOAD_TFE)),
    }
}
