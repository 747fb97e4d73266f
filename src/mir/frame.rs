//! Stack objects, and what the header's `frameInfo` says about them. Sizes and offsets are bytes of
//! one lane.

use std::ops::{Index, IndexMut};

use super::{AddressSpace, Align, BlockId, MemBase, MemFlags, MemOperand, Symbol, Type};
use crate::diagnostic::Span;
use crate::target::PhysReg;

/// Names a stack object. Each kind is numbered densely in order of creation.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum FrameIndex {
    /// At an offset that the caller chose.
    Fixed(u32),
    Stack(u32),
}

#[derive(Clone, Debug, Default)]
pub struct Frame {
    pub is_frame_address_taken: bool,
    pub is_return_address_taken: bool,
    pub has_stack_map: bool,
    pub has_patch_point: bool,
    pub stack_size: u64,
    pub offset_adjustment: i64,
    pub max_alignment: Align,
    pub adjusts_stack: bool,
    pub has_calls: bool,
    pub stack_protector: Option<FrameIndex>,
    pub function_context: Option<FrameIndex>,
    /// None until it has been computed.
    pub max_call_frame_size: Option<u64>,
    pub cv_bytes_of_callee_saved_registers: u32,
    pub has_opaque_sp_adjustment: bool,
    pub has_va_start: bool,
    pub has_must_tail_in_var_arg_func: bool,
    pub has_tail_call: bool,
    pub is_callee_saved_info_valid: bool,
    pub local_frame_size: u32,
    pub save_points: Vec<BlockId>,
    pub restore_points: Vec<BlockId>,
    pub callee_saved: Vec<CalleeSaved>,
    fixed: Vec<StackObject>,
    stack: Vec<StackObject>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CalleeSaved {
    pub reg: PhysReg,
    pub slot: FrameIndex,
    pub restored: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StackObject {
    pub kind: ObjectKind,
    /// The alloca that it stands for.
    pub name: Option<Symbol>,
    pub offset: i64,
    pub size: u64,
    pub alignment: Align,
    pub stack_id: StackId,
    /// Its offset in the block of locals that was laid out early.
    pub local_offset: Option<i64>,
    pub is_immutable: bool,
    pub is_aliased: bool,
    /// It keeps its index, but takes no room and is not printed.
    pub is_dead: bool,
    pub debug_variable: Option<DebugVariable>,
    /// The `id` that the file gave it, and where. None for an object that a pass made.
    pub declared: Option<(u32, Span)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ObjectKind {
    #[default]
    Default,
    SpillSlot,
    VariableSized,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum StackId {
    /// Scratch memory.
    #[default]
    Default,
    /// Lanes of a VGPR.
    SgprSpill,
    NoAlloc,
}

/// The metadata nodes that say which source variable lives in a place. Where several share a
/// slot, each field is a run of nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DebugVariable {
    pub variable: Symbol,
    pub expression: Symbol,
    pub location: Symbol,
}

impl StackObject {
    pub fn spill_slot(dwords: u32) -> Self {
        let size = 4 * u64::from(dwords);
        Self { kind: ObjectKind::SpillSlot, size, alignment: Align::DWORD, ..Self::default() }
    }
}

impl Frame {
    /// The memory operand of a load or a store of all of `slot`.
    pub fn access(&self, slot: FrameIndex, flags: MemFlags) -> MemOperand {
        let object = &self[slot];
        let ty = u32::try_from(object.size.saturating_mul(8)).ok().map(Type::scalar);
        MemOperand::new(flags, ty, MemBase::Frame(slot), object.alignment, AddressSpace::PRIVATE)
    }

    pub fn add(&mut self, object: StackObject) -> FrameIndex {
        self.make_room_for(&object);
        self.stack.push(object);
        FrameIndex::Stack(self.stack.len() as u32 - 1)
    }

    pub fn add_fixed(&mut self, object: StackObject) -> FrameIndex {
        self.fixed.push(object);
        FrameIndex::Fixed(self.fixed.len() as u32 - 1)
    }

    /// Raises `max_alignment` to that of an object in scratch memory.
    pub fn make_room_for(&mut self, object: &StackObject) {
        if object.stack_id == StackId::Default {
            self.max_alignment = self.max_alignment.max(object.alignment);
        }
    }

    /// The fixed objects, dead ones too, in the order in which llc visits and prints them: newest
    /// first.
    pub fn fixed_objects(
        &self,
    ) -> impl DoubleEndedIterator<Item = (FrameIndex, &StackObject)> + Clone {
        self.fixed
            .iter()
            .enumerate()
            .rev()
            .map(|(index, object)| (FrameIndex::Fixed(index as u32), object))
    }

    /// The other objects, dead ones too.
    pub fn stack_objects(
        &self,
    ) -> impl DoubleEndedIterator<Item = (FrameIndex, &StackObject)> + Clone {
        self.stack
            .iter()
            .enumerate()
            .map(|(index, object)| (FrameIndex::Stack(index as u32), object))
    }

    pub fn objects(&self) -> impl DoubleEndedIterator<Item = (FrameIndex, &StackObject)> + Clone {
        self.fixed_objects().chain(self.stack_objects())
    }

    /// The `id` under which an object is printed.
    pub fn printed_id(&self, index: FrameIndex) -> u32 {
        match index {
            FrameIndex::Fixed(index) => self.fixed.len() as u32 - 1 - index,
            FrameIndex::Stack(index) => index,
        }
    }

    pub fn has_variable_sized_objects(&self) -> bool {
        self.stack.iter().any(|object| object.kind == ObjectKind::VariableSized)
    }
}

impl Index<FrameIndex> for Frame {
    type Output = StackObject;

    fn index(&self, index: FrameIndex) -> &StackObject {
        match index {
            FrameIndex::Fixed(index) => &self.fixed[index as usize],
            FrameIndex::Stack(index) => &self.stack[index as usize],
        }
    }
}

impl IndexMut<FrameIndex> for Frame {
    fn index_mut(&mut self, index: FrameIndex) -> &mut StackObject {
        match index {
            FrameIndex::Fixed(index) => &mut self.fixed[index as usize],
            FrameIndex::Stack(index) => &mut self.stack[index as usize],
        }
    }
}
