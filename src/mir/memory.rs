//! What an instruction says about the memory that it touches.

use bitflags::bitflags;

use super::{AddressSpace, Align, FrameIndex, IrName, Symbol, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemOperand {
    pub flags: MemFlags,
    /// None if the size is unknown.
    pub ty: Option<Type>,
    pub base: MemBase,
    pub offset: i64,
    /// The alignment of `base`, before `offset` is added.
    pub base_align: Align,
    pub space: AddressSpace,
    pub scope: Option<Symbol>,
    pub ordering: Option<Ordering>,
    pub failure_ordering: Option<Ordering>,
    /// Alias and range metadata, which passes do not look into.
    pub metadata: Option<Symbol>,
    /// The flags that no known release has, as they are written.
    pub unknown_flags: Option<Symbol>,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct MemFlags: u16 {
        const LOAD = 1;
        const STORE = 1 << 1;
        const VOLATILE = 1 << 2;
        const NON_TEMPORAL = 1 << 3;
        const DEREFERENCEABLE = 1 << 4;
        const INVARIANT = 1 << 5;
        const NO_CLOBBER = 1 << 6;
        const LAST_USE = 1 << 7;
        const COOPERATIVE = 1 << 8;
        const THREAD_PRIVATE = 1 << 9;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MemBase {
    Unknown,
    Frame(FrameIndex),
    Value(IrName),
    Global(IrName),
    /// An IR constant expression, as the module spells it.
    Constant(Symbol),
    /// The outgoing arguments, relative to the stack pointer.
    Stack,
    Got,
    JumpTable,
    ConstantPool,
    /// `call-entry @f` or `custom "name"`, whole.
    Other(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Ordering {
    Unordered,
    Monotonic,
    Acquire,
    Release,
    AcqRel,
    SeqCst,
}

impl MemOperand {
    /// A plain access to the start of `base`.
    pub fn new(
        flags: MemFlags,
        ty: Option<Type>,
        base: MemBase,
        base_align: Align,
        space: AddressSpace,
    ) -> Self {
        let (scope, ordering, failure_ordering, metadata) = (None, None, None, None);
        Self {
            flags,
            ty,
            base,
            offset: 0,
            base_align,
            space,
            scope,
            ordering,
            failure_ordering,
            metadata,
            unknown_flags: None,
        }
    }

    pub(super) fn symbols_mut(&mut self) -> impl Iterator<Item = &mut Symbol> {
        let of_base = match &mut self.base {
            MemBase::Value(IrName::Named(name)) | MemBase::Global(IrName::Named(name)) => {
                Some(name)
            }
            MemBase::Constant(text) | MemBase::Other(text) => Some(text),
            _ => None,
        };
        of_base
            .into_iter()
            .chain(&mut self.scope)
            .chain(&mut self.metadata)
            .chain(&mut self.unknown_flags)
    }

    pub fn align(&self) -> Align {
        self.base_align.at_offset(self.offset)
    }
}
