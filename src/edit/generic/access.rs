//! Generic loads and stores, and their parts.

use super::{ChangeObserver, Dst, MachineIrBuilder, Node, Request, Value, Values, spans};
use crate::mir::{InstFlags, MemBase, MemOperand, Type};
use crate::target::{Opcode, op};

/// A load or a store.
#[derive(Clone, Copy)]
pub struct Access {
    /// What it loads into, or stores.
    pub value: Value,
    pub address: Value,
    pub memory: MemOperand,
    /// The type in memory.
    pub stored: Type,
}

impl Access {
    pub fn part(&self, offset: u32, ty: Type) -> MemOperand {
        self.memory.part(offset, ty)
    }
}

impl MemOperand {
    /// The description of the part of type `ty` that starts `offset` bits in.
    pub fn part(self, offset: u32, ty: Type) -> Self {
        let (memory, bytes) = (self, i64::from(offset / 8));
        // Without a base, the offset is not kept, and the alignment has to account for it.
        let base_align = if memory.base == MemBase::Unknown {
            memory.base_align.at_offset(bytes)
        } else {
            memory.base_align
        };
        MemOperand {
            ty: Some(ty),
            offset: memory.offset.saturating_add(bytes),
            base_align,
            ..memory
        }
    }
}

impl<W: ChangeObserver> MachineIrBuilder<'_, W> {
    pub fn access(&self, node: &Node) -> Option<Access> {
        let memory = *self.func[node.id].memory.first()?;
        Some(Access {
            value: node.result().or(node.source())?,
            address: *node.srcs.last()?,
            memory,
            stored: memory.ty?,
        })
    }

    pub fn offset_address(&mut self, address: Value, offset: u32) -> Value {
        if offset == 0 {
            return address;
        }
        let (sum, bytes) =
            (self.fresh(address.ty), self.constant(address.ty.as_scalar(), offset / 8));
        self.within_object(sum, address, bytes)
    }

    /// The address so many `bytes` into the object that starts at `start`.
    pub fn within_object(&mut self, dst: impl Into<Dst>, start: Value, bytes: Value) -> Value {
        let flags = InstFlags::NO_UNSIGNED_WRAP | InstFlags::IN_BOUNDS;
        self.flagged(op::G_PTR_ADD, dst, &[start, bytes], flags)
    }

    /// As [`MemOperand::part`], and less the range of the whole value.
    pub fn part_of(&mut self, memory: MemOperand, offset: u32, ty: Type) -> MemOperand {
        let metadata = memory.metadata.and_then(|all| {
            let Some((aliasing, _)) = self.func.names[all].split_once(", !range") else {
                return Some(all);
            };
            let aliasing = aliasing.to_owned();
            (!aliasing.is_empty()).then(|| self.func.names.intern(&aliasing))
        });
        MemOperand { metadata, ..memory.part(offset, ty) }
    }

    pub fn load_pieces(&mut self, access: &Access, piece: Type) -> Values {
        let load = |(offset, ty)| {
            let address = self.offset_address(access.address, offset);
            self.load(op::G_LOAD, ty, address, access.part(offset, ty))
        };
        spans(access.value.ty, piece).map(load).collect()
    }

    pub fn load(
        &mut self,
        opcode: Opcode,
        dst: impl Into<Dst>,
        address: Value,
        memory: MemOperand,
    ) -> Value {
        let value = self.op(opcode, dst, &[address]);
        if let Some(load) = self.func.def_of(value.reg) {
            self.func.inst_mut(load).memory.push(memory);
        }
        value
    }

    pub fn store(&mut self, value: Value, address: Value, memory: MemOperand) {
        let srcs = &[value.into(), address.into()];
        let store = self.insert(Request {
            opcode: op::G_STORE,
            dsts: &[],
            srcs,
            flags: InstFlags::empty(),
        });
        self.func.inst_mut(store).memory.push(memory);
    }
}
