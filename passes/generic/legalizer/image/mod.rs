//! Turns an image intrinsic into a `G_AMDGPU_INTRIN_IMAGE_*`, whose operands lie as the hardware
//! wants them.
//!
//! The arguments keep their places. Where several are packed into one register, the freed places
//! hold `$noreg`.

mod address;
mod data;

use super::{Legalized, Legalizer};
use crate::edit::generic::{Node, S16, Value};
use crate::mir::{Operand, Operands, Reg, RegOperand};
use crate::target::{ImageInfo, Opcode, op};

/// How many channels a texel has at most, and how many texels a gather returns.
const CHANNELS: u32 = 4;
/// The argument that holds what is stored. What an atomic compares with comes next.
const DATA: usize = 0;

/// An image intrinsic in the course of being rewritten.
struct Call {
    info: ImageInfo,
    arguments: Operands,
    /// What it returns; None for a store.
    texel: Option<Value>,
    /// The word that tells, under TFE or LWE, whether the access failed.
    status: Option<Value>,
}

impl Call {
    /// Puts `values` in the places from `start` to `end`, and `$noreg` in those left over.
    fn set_arguments(&mut self, start: usize, end: usize, values: &[Value]) {
        let regs = values.iter().map(|&value| Reg::from(value)).chain(std::iter::repeat(Reg::NONE));
        let places = self.arguments.iter_mut().take(end).skip(start);
        places.zip(regs).for_each(|(place, reg)| *place = reg.into());
    }

    /// How many channels it reads or writes; None for an atomic, which has no mask.
    fn channels(&self) -> Option<u32> {
        let mask = self.arguments.get(self.info.dmask?)?.imm()? as u32;
        Some(if self.info.operation.gather4 { CHANNELS } else { mask.count_ones() })
    }
}

impl Legalizer<'_> {
    pub(super) fn image(&mut self, node: &Node, info: ImageInfo) -> Option<Legalized> {
        let (callee, arguments) =
            self.func[node.id].operands.get(node.defs.len()..)?.split_first()?;
        let (callee, operation) = (*callee, info.operation);
        let mut call = Call {
            info,
            arguments: arguments.into(),
            texel: node.result(),
            status: node.defs.get(1).copied(),
        };
        if call.channels() == Some(0) && call.status.is_none() && !operation.store {
            self.undefined(call.texel?);
            return Some(Legalized::Replaced);
        }
        if call.status.is_some() {
            // The status comes only with at least one channel.
            let mask = call.arguments.get_mut(info.dmask?)?;
            *mask = Operand::Imm(mask.imm().map(|mask| if mask == 0 { 1 } else { mask })?);
        }
        let data = if operation.store { node.source() } else { call.texel };
        let is_d16 = !operation.packed && data.is_some_and(|data| data.ty.scalar_type() == S16);

        if operation.atomic {
            let data = self.pack_atomic_data(&call)?;
            call.set_arguments(DATA, DATA + 1 + usize::from(operation.atomic_x2), &[data]);
        }
        let precision = self.pack_address(&mut call)?;
        if operation.store && is_d16 {
            let data = self.pack_stored_halves(&call)?;
            call.set_arguments(DATA, DATA + 1, &[data]);
        }
        self.go_after(node.id);
        let result = match call.texel {
            Some(texel) => Some(self.unpack_result(&call, texel)?),
            None => None,
        };

        let def = result.map(|result| RegOperand::def(result).into());
        let mut inst = self.func.inst_mut(node.id);
        inst.opcode = if is_d16 { half_opcode(info) } else { full_opcode(info) };
        inst.operands =
            def.into_iter().chain([callee]).chain(call.arguments).chain([precision]).collect();
        Some(Legalized::Legal)
    }

    fn argument(&self, call: &Call, index: usize) -> Option<Value> {
        self.func.value(call.arguments.get(index)?)
    }
}

fn full_opcode(info: ImageInfo) -> Opcode {
    match (info.operation.store, info.operation.no_return) {
        (true, _) => op::G_AMDGPU_INTRIN_IMAGE_STORE,
        (false, true) => op::G_AMDGPU_INTRIN_IMAGE_LOAD_NORET,
        (false, false) => op::G_AMDGPU_INTRIN_IMAGE_LOAD,
    }
}

fn half_opcode(info: ImageInfo) -> Opcode {
    if info.operation.store {
        op::G_AMDGPU_INTRIN_IMAGE_STORE_D16
    } else {
        op::G_AMDGPU_INTRIN_IMAGE_LOAD_D16
    }
}
