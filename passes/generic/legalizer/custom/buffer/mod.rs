//! Turns the buffer intrinsics into `G_AMDGPU_BUFFER_*`, whose operands are the hardware's.

mod address;
mod load;
mod resource;
mod scalar;

use self::address::Arguments;
use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Dst, Node, S16, S32, V4S16, Value, Values};
use crate::mir::Type;
use crate::target::{BufferFormat, BufferIntrinsic, BufferOperation, Opcode, feature, op};

impl Legalizer<'_> {
    pub(super) fn buffer(&mut self, node: &Node, call: BufferIntrinsic) -> Option<Legalized> {
        let arguments = Arguments::of(self.func, node, call)?;
        match call.operation {
            BufferOperation::Load(format) => self.buffer_load(node, &arguments, format),
            BufferOperation::Store(format) => self.buffer_store(node, &arguments, format),
            BufferOperation::Atomic(opcode) => self.buffer_access(
                node,
                opcode,
                &[node.result()?.into()],
                &arguments,
                arguments.data,
            ),
        }
    }

    fn buffer_store(
        &mut self,
        node: &Node,
        arguments: &Arguments,
        format: BufferFormat,
    ) -> Option<Legalized> {
        let &[data] = arguments.data else { return None };
        let opcode = match (format, data.ty.scalar_bits() == 16) {
            (BufferFormat::OfInstruction, true) => op::G_AMDGPU_TBUFFER_STORE_FORMAT_D16,
            (BufferFormat::OfInstruction, false) => op::G_AMDGPU_TBUFFER_STORE_FORMAT,
            (BufferFormat::OfResource, true) => op::G_AMDGPU_BUFFER_STORE_FORMAT_D16,
            (BufferFormat::OfResource, false) => op::G_AMDGPU_BUFFER_STORE_FORMAT,
            (BufferFormat::None, _) => match arguments.stored.bytes() {
                1 => op::G_AMDGPU_BUFFER_STORE_BYTE,
                2 => op::G_AMDGPU_BUFFER_STORE_SHORT,
                _ => op::G_AMDGPU_BUFFER_STORE,
            },
        };
        let data = self.in_registers(data, arguments.stored, format);
        self.buffer_access(node, opcode, &[], arguments, &[data])
    }

    fn buffer_access(
        &mut self,
        node: &Node,
        opcode: Opcode,
        results: &[Dst],
        arguments: &Arguments,
        data: &[Value],
    ) -> Option<Legalized> {
        let record = self.buffer_record(arguments);
        let operands = self.buffer_operands(data, record, arguments);
        let new = self.anew(opcode, results, &operands);
        self.copy_memory(node, new);
        Some(Legalized::Replaced)
    }

    /// `data` as a store takes it.
    fn in_registers(&mut self, mut data: Value, stored: Type, format: BufferFormat) -> Value {
        if data.ty.is_resource() {
            return self.resource_as_dwords(data);
        }
        if let Some(ty) = data.ty.bitcast_for_access(self.cx.target, stored) {
            data = self.op(op::G_BITCAST, ty, &[data]);
        }
        let is_d16 = format != BufferFormat::None && data.ty.scalar_type() == S16;
        match data.ty.num_elements() {
            1 if matches!(data.bits(), 8 | 16) => self.op(op::G_ANYEXT, S32, &[data]),
            count @ 2..=4 if is_d16 && self.cx.target.has(feature::UNPACKED_D16_VMEM) => {
                let halves = self.unmerge(S16, data).into_iter();
                let dwords = Values::from_iter(halves.map(|it| self.op(op::G_ANYEXT, S32, &[it])));
                self.merge(S32.with_count(count), &dwords)
            }
            3 if is_d16 => self.resize_vector(V4S16, data),
            _ => data,
        }
    }
}
