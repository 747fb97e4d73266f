//! Makes generic instructions, and tells an observer of each edit. LLVM's counterparts are
//! `MachineIRBuilder` and `GISelChangeObserver`.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::{Constant, Node, Value, Values};
use crate::diagnostic::Span;
use crate::mir::{
    Constraint, Context, Function, Inst, InstFlags, InstId, Operand, Position, RegOperand, Symbol,
    Type,
};
use crate::target::{Opcode, op};

/// Where a result goes: a new register of some type, or one that is there.
#[derive(Clone, Copy, Debug)]
pub enum Dst {
    New(Type),
    Into(Value),
}

impl Dst {
    pub fn ty(self) -> Type {
        match self {
            Self::New(ty) | Self::Into(Value { ty, .. }) => ty,
        }
    }
}

impl From<Type> for Dst {
    fn from(ty: Type) -> Self {
        Self::New(ty)
    }
}

impl From<Value> for Dst {
    fn from(value: Value) -> Self {
        Self::Into(value)
    }
}

/// An instruction that a rule asks for.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub opcode: Opcode,
    pub dsts: &'a [Dst],
    pub srcs: &'a [Operand],
    pub flags: InstFlags,
}

/// What a pass does on the side of each edit.
pub trait ChangeObserver: Sized {
    /// Meets a request, by default with a new instruction.
    fn provide(builder: &mut MachineIrBuilder<'_, Self>, request: Request<'_>) -> InstId {
        builder.insert(request)
    }

    fn inserted(&mut self, func: &mut Function, id: InstId);

    fn changed(&mut self, _func: &Function, _id: InstId) {}

    fn removed(&mut self, _id: InstId) {}
}

pub struct MachineIrBuilder<'f, W> {
    pub cx: Context<'f>,
    pub func: &'f mut Function,
    pub observer: W,
    pub position: Position,
    pub debug_location: Option<Symbol>,
    span: Span,
}

impl<'f, W: ChangeObserver> MachineIrBuilder<'f, W> {
    /// None if the function has no blocks.
    pub fn new(cx: &Context<'f>, func: &'f mut Function, observer: W) -> Option<Self> {
        let (position, span) = (func.start_of(func.entry()?), func.span);
        Some(Self { cx: *cx, func, observer, position, debug_location: None, span })
    }

    /// Goes on before `id`, with its locations.
    pub fn go_before(&mut self, id: InstId) {
        self.position = self.func.before(id);
        Inst { debug_location: self.debug_location, span: self.span, .. } = self.func[id];
    }

    pub fn go_after(&mut self, id: InstId) {
        self.position = self.func.after(id);
    }

    /// Makes a new instruction, whatever the observer has to offer.
    pub fn insert(&mut self, request: Request<'_>) -> InstId {
        let debug_location = self.debug_location.filter(|_| request.opcode != op::G_CONSTANT);
        let mut inst = Inst {
            flags: request.flags,
            debug_location,
            span: self.span,
            ..Inst::new(request.opcode)
        };
        for &dst in request.dsts {
            let value = match dst {
                Dst::New(ty) => self.fresh(ty),
                Dst::Into(value) => value,
            };
            inst.operands.push(RegOperand::def(value).into());
        }
        inst.operands.extend_from_slice(request.srcs);
        let id = self.func.insert(self.position, inst);
        self.observer.inserted(self.func, id);
        id
    }

    pub fn changed(&mut self, id: InstId) {
        self.observer.changed(self.func, id);
    }

    pub fn remove(&mut self, id: InstId) {
        self.observer.removed(id);
        self.func.remove(id);
    }

    pub fn fresh(&mut self, ty: Type) -> Value {
        self.func.new_value(ty, Constraint::None)
    }

    /// The results of an instruction that was asked for with `dsts`.
    fn results<'a>(&'a self, id: InstId, dsts: &'a [Dst]) -> impl Iterator<Item = Value> {
        let regs = self.func[id].operands.iter().filter_map(Operand::virt);
        regs.zip(dsts).map(|(reg, dst)| Value { reg, ty: dst.ty() })
    }

    /// An instruction of one result.
    pub fn emit(
        &mut self,
        opcode: Opcode,
        dst: impl Into<Dst>,
        srcs: &[Operand],
        flags: InstFlags,
    ) -> Value {
        let dsts = &[dst.into()];
        let id = W::provide(self, Request { opcode, dsts, srcs, flags });
        self.results(id, dsts).next().expect("a request is met with as many results as it names")
    }

    /// An instruction of any number of results.
    pub fn emit_all(
        &mut self,
        opcode: Opcode,
        dsts: &[Dst],
        srcs: &[Operand],
        flags: InstFlags,
    ) -> Values {
        let id = W::provide(self, Request { opcode, dsts, srcs, flags });
        self.results(id, dsts).collect()
    }

    /// An addition or a subtraction that gives a sum and a carry.
    pub fn with_carry(&mut self, opcode: Opcode, dsts: [Dst; 2], srcs: &[Value]) -> [Value; 2] {
        let srcs: SmallVec<[Operand; 3]> = srcs.iter().map(|&src| src.into()).collect();
        let results = self.emit_all(opcode, &dsts, &srcs, InstFlags::empty());
        [results[0], results[1]]
    }

    /// An instruction of one result, whose sources are all registers.
    pub fn op(&mut self, opcode: Opcode, dst: impl Into<Dst>, srcs: &[Value]) -> Value {
        let srcs: SmallVec<[Operand; 4]> = srcs.iter().map(|&src| src.into()).collect();
        self.emit(opcode, dst, &srcs, InstFlags::empty())
    }

    /// An instruction whose source is followed by a bit offset or a width.
    pub fn op_with_bits(
        &mut self,
        opcode: Opcode,
        dst: impl Into<Dst>,
        src: Value,
        bits: u32,
    ) -> Value {
        self.emit(opcode, dst, &[src.into(), Operand::Imm(bits.into())], InstFlags::empty())
    }

    /// `node` once more, on other registers.
    pub fn repeat(
        &mut self,
        node: &Node,
        dst: impl Into<Dst>,
        srcs: impl IntoIterator<Item = Value>,
    ) -> Value {
        let mut srcs = srcs.into_iter().map(Operand::from);
        let old = self.func[node.id].operands.iter().skip(node.defs.len());
        let new =
            old.filter_map(
                |&operand| if operand.as_reg().is_some() { srcs.next() } else { Some(operand) },
            );
        self.emit(node.opcode, dst, &new.collect::<SmallVec<[Operand; 4]>>(), node.flags)
    }

    pub fn undefined(&mut self, dst: impl Into<Dst>) -> Value {
        self.op(op::G_IMPLICIT_DEF, dst, &[])
    }

    /// A constant; in a vector, every element is.
    pub fn constant(&mut self, dst: impl Into<Dst>, number: impl Into<i128>) -> Value {
        let (dst, number) = (dst.into(), number.into());
        if dst.ty().is_vector() {
            let lane = self.constant(dst.ty().scalar_type(), number);
            return self.merge(dst, &Values::from_elem(lane, dst.ty().count().into()));
        }
        let operand = Constant::new(dst.ty().bits(), number).to_operand(self.func);
        self.emit(op::G_CONSTANT, dst, &[operand], InstFlags::empty())
    }

    /// Shifts by a constant of the same type.
    pub fn shift(&mut self, opcode: Opcode, src: Value, amount: u32) -> Value {
        let amount = self.constant(src.ty, amount);
        self.op(opcode, src.ty, &[src, amount])
    }

    /// Extends, truncates or copies `src`, whichever gives the size of `dst`.
    pub fn resize(&mut self, extension: Opcode, dst: impl Into<Dst>, src: Value) -> Value {
        let dst = dst.into();
        let opcode = match dst.ty().bits().cmp(&src.bits()) {
            Ordering::Greater => extension,
            Ordering::Less => op::G_TRUNC,
            Ordering::Equal => op::COPY,
        };
        self.op(opcode, dst, &[src])
    }

    /// Joins `parts`, with the opcode that suits the types.
    pub fn merge(&mut self, dst: impl Into<Dst>, parts: &[Value]) -> Value {
        let dst = dst.into();
        let opcode = match parts.first() {
            _ if !dst.ty().is_vector() => op::G_MERGE_VALUES,
            Some(part) if part.ty.is_vector() => op::G_CONCAT_VECTORS,
            _ => op::G_BUILD_VECTOR,
        };
        self.op(opcode, dst, parts)
    }

    /// Splits `src` into parts of type `part`, perhaps with an instruction that is there already.
    pub fn unmerge(&mut self, part: Type, src: Value) -> Values {
        let count = src.bits().checked_div(part.bits()).unwrap_or(0);
        self.unmerge_to(&SmallVec::<[Dst; 8]>::from_elem(part.into(), count as usize), src)
    }

    /// Splits `src` into the given registers.
    pub fn unmerge_into(&mut self, parts: &[Value], src: Value) {
        self.unmerge_to(
            &parts.iter().map(|&part| part.into()).collect::<SmallVec<[Dst; 8]>>(),
            src,
        );
    }

    /// Splits `src` with an instruction of its own.
    pub fn unmerge_anew(&mut self, part: Type, src: Value) -> Values {
        let parts: Values = (0..src.bits().checked_div(part.bits()).unwrap_or(0))
            .map(|_| self.fresh(part))
            .collect();
        self.unmerge_into(&parts, src);
        parts
    }

    fn unmerge_to(&mut self, dsts: &[Dst], src: Value) -> Values {
        self.emit_all(op::G_UNMERGE_VALUES, dsts, &[src.into()], InstFlags::empty())
    }

    /// The elements of `src`, cut short or padded with undefined ones to as many as `dst` has.
    pub fn resize_vector(&mut self, dst: impl Into<Dst>, src: Value) -> Value {
        let dst = dst.into();
        let mut lanes = if src.ty.is_vector() {
            self.unmerge(src.ty.scalar_type(), src)
        } else {
            Values::from_elem(src, 1)
        };
        self.pad(&mut lanes, dst.ty().num_elements());
        lanes.truncate(dst.ty().count().into());
        if let [lane] = lanes[..] {
            self.op(op::COPY, dst, &[lane])
        } else {
            self.merge(dst, &lanes)
        }
    }

    /// Adds undefined parts until there are `count`.
    pub fn pad(&mut self, parts: &mut Values, count: u32) {
        if let Some(part) = parts.first().filter(|_| parts.len() < count as usize) {
            let undefined = self.undefined(part.ty);
            parts.resize(count as usize, undefined);
        }
    }
}
