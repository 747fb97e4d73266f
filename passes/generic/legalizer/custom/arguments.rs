//! Reads what a function is given unasked: preloaded registers, and a kernel's hidden arguments.

use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Dst, Node, S32, S64, Value};
use crate::mir::{
    AddressSpace, Align, ArgumentPlace, Constraint, InstFlags, LiveIn, MemBase, MemFlags,
    MemOperand, Preloaded, Type,
};
use crate::target::{LlcFault, Os, PhysReg, RegClass, class, op};

pub const CONSTANT_POINTER: Type = Type::pointer(AddressSpace::CONSTANT);

/// Hidden arguments of code object version 5, by their offsets after the kernel's own.
#[derive(Clone, Copy)]
pub enum Hidden {
    PrivateBase = 192,
    SharedBase = 196,
    QueuePtr = 200,
}

/// A value in a register that is set on entry.
#[derive(Clone, Copy)]
pub struct Input {
    pub reg: PhysReg,
    pub class: RegClass,
    pub ty: Type,
    /// The bits that hold it, where several share the register.
    pub mask: Option<u32>,
}

impl Legalizer<'_> {
    pub(super) fn preloaded_value(&mut self, node: &Node, value: Preloaded) -> Option<Legalized> {
        self.preloaded(node.result()?.into(), value).map(|_| Legalized::Replaced)
    }

    pub(super) fn kernel_arguments(&mut self, node: &Node) -> Option<Legalized> {
        if self.cx.ir.calling_conv.is_kernel() {
            return self.preloaded_value(node, Preloaded::KernargSegmentPtr);
        }
        self.constant(node.result()?, 0);
        Some(Legalized::Replaced)
    }

    /// A kernel's hidden arguments follow its own. Other functions are told where they are.
    pub(super) fn implicit_arguments(&mut self, node: &Node) -> Option<Legalized> {
        if !self.func.info.is_entry_function {
            return self.preloaded_value(node, Preloaded::ImplicitArgPtr);
        }
        self.kernel_argument_address(node.result()?.into(), self.hidden_offset()?)?;
        Some(Legalized::Replaced)
    }

    /// None if it is on the stack.
    pub(super) fn preloaded(&mut self, dst: Dst, value: Preloaded) -> Option<Value> {
        use Preloaded::*;
        let dst = self.register_for(dst).into();
        let Some(argument) = self.func.info.arguments[value] else {
            // A kernel with no arguments gets no address for them. Any other value is missing
            // because an `amdgpu-no-*` attribute promised that it is not read.
            let is_null = value == KernargSegmentPtr;
            return Some(if is_null { self.constant(dst, 0) } else { self.undefined(dst) });
        };
        let ArgumentPlace::Register(reg) = argument.place else { return None };
        let (ty, class) = match value {
            WorkItemIdX | WorkItemIdY | WorkItemIdZ => (S32, class::VGPR_32),
            WorkGroupIdX | WorkGroupIdY | WorkGroupIdZ | LdsKernelId => (S32, class::SGPR_32),
            DispatchId => (S64, class::SGPR_64),
            _ => (CONSTANT_POINTER, class::SGPR_64),
        };
        self.input(dst, Input { reg, class, ty, mask: argument.mask })
    }

    pub(super) fn input(&mut self, dst: Dst, input: Input) -> Option<Value> {
        let mut whole = self.live_in_copy(input).filter(|it| it.bits() == dst.ty().bits())?;
        let Some(mask) = input.mask.filter(|&mask| mask != u32::MAX) else {
            return Some(self.op(op::COPY, dst, &[whole]));
        };
        self.func.vregs[whole.reg].ty.get_or_insert(whole.ty);
        let shift = (mask != 0).then(|| mask.trailing_zeros())?;
        if shift > 0 {
            whole = self.shift(op::G_LSHR, whole, shift);
        }
        let mask = self.constant(whole.ty, mask >> shift);
        Some(self.op(op::G_AND, dst, &[whole, mask]))
    }

    /// The copy of a register at the function's entry, which may have gone as dead code.
    fn live_in_copy(&mut self, Input { reg, class, ty, .. }: Input) -> Option<Value> {
        let listed = self.func.live_ins.iter().find(|&&(live, _)| live == reg);
        let copy = listed.and_then(|&(_, copy)| copy).unwrap_or_else(|| {
            let copy = self.func.new_value(ty, Constraint::Class(class)).reg;
            self.func.live_ins.push((reg, Some(copy)));
            copy
        });
        if self.func.def_of(copy).is_none() {
            let (entry, resume) = (self.func.entry()?, self.position);
            if self.func.vregs[copy].constraint == Constraint::None {
                self.func.vregs[copy].ty.get_or_insert(ty);
            }
            self.position = self.func.start_of(entry);
            self.machine().build(op::COPY).def(copy).arg(reg).emit();
            self.position = resume;
            if !self.func[entry].lists_live_in(reg) {
                self.func[entry].live_ins.push(LiveIn::whole(reg));
            }
        }
        Some(Value { reg: copy, ty })
    }

    pub(super) fn has_hidden_arguments(&self) -> bool {
        self.cx.code_object_version() >= 5
    }

    pub(super) fn load_hidden(&mut self, ty: Type, argument: Hidden) -> Option<Value> {
        let is_called = !self.func.info.is_entry_function
            && self.func.info.arguments[Preloaded::KernargSegmentPtr].is_none();
        if is_called && !self.repeats(LlcFault::HiddenArgumentFromNull) {
            let start = self.preloaded(CONSTANT_POINTER.into(), Preloaded::ImplicitArgPtr)?;
            let address = self.field_address(start.ty, start, argument as i64);
            return Some(self.load_invariant(
                ty,
                address,
                (MemBase::Unknown, 0),
                Align::covering(4),
            ));
        }
        let offset = self.hidden_offset()?.checked_add(argument as i64)?;
        self.load_kernel_argument(ty.into(), offset, Align::covering(64).at_offset(offset))
    }

    pub(super) fn load_kernel_argument(
        &mut self,
        dst: Dst,
        offset: i64,
        align: Align,
    ) -> Option<Value> {
        let address = self.fresh(CONSTANT_POINTER);
        self.kernel_argument_address(address.into(), offset)?;
        Some(self.load_invariant(dst, address, (MemBase::ConstantPool, offset), align))
    }

    fn kernel_argument_address(&mut self, dst: Dst, offset: i64) -> Option<Value> {
        let start = self.preloaded(dst.ty().into(), Preloaded::KernargSegmentPtr)?;
        Some(self.field_address(dst, start, offset))
    }

    fn hidden_offset(&self) -> Option<i64> {
        // With no runtime named, nine dwords about the grid come first.
        let (start, align) = match self.cx.target.os() {
            Os::AmdHsa => (0, 8),
            Os::AmdPal | Os::Mesa3d => (0, 4),
            Os::Unknown => (36, 4),
        };
        let own = Align::covering(align).round_up(self.func.info.explicit_kernarg_size)?;
        Some(i64::from(u32::try_from(own).ok()?) + start)
    }

    /// An address within the object at `start`.
    pub(super) fn field_address(
        &mut self,
        dst: impl Into<Dst>,
        start: Value,
        offset: i64,
    ) -> Value {
        let offset = self.constant(start.ty.as_scalar(), offset);
        let flags = InstFlags::NO_UNSIGNED_WRAP | InstFlags::IN_BOUNDS;
        self.flagged(op::G_PTR_ADD, dst, &[start, offset], flags)
    }

    /// Loads what is always there and never changes.
    pub(super) fn load_invariant(
        &mut self,
        dst: impl Into<Dst>,
        address: Value,
        (base, offset): (MemBase, i64),
        align: Align,
    ) -> Value {
        let dst = dst.into();
        let memory =
            MemOperand::new(INVARIANT_LOAD, Some(dst.ty()), base, align, AddressSpace::CONSTANT);
        self.load(op::G_LOAD, dst, address, MemOperand { offset, ..memory })
    }
}

pub const INVARIANT_LOAD: MemFlags =
    MemFlags::LOAD.union(MemFlags::DEREFERENCEABLE).union(MemFlags::INVARIANT);
