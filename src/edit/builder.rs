//! Writes instructions at a cursor, so that a call reads like the MIR that it makes:
//!
//! ```text
//! at.build(op::S_ADD_I32).def(sp).arg(sp).imm(size).dead(reg::SCC).emit();
//! ```

use std::ops::{Deref, DerefMut};

use crate::mir::{
    Context, Cursor, FrameIndex, Function, Inst, InstFlags, InstId, MemOperand, Operand, Reg,
    RegFlags, RegOperand,
};
use crate::target::{InstDesc, Opcode, PhysReg, Target, op};

/// A cursor that knows the target's opcodes.
pub struct Builder<'f> {
    pub target: &'f Target,
    cursor: Cursor<'f>,
    /// What a [`Draft`] has so far. An instruction is large, so it stays here while the draft is
    /// passed along.
    pending: Inst,
}

impl<'f> Builder<'f> {
    #[inline]
    pub fn new(cx: &Context<'f>, cursor: Cursor<'f>) -> Self {
        Self { target: cx.target, cursor, pending: Inst::new(op::COPY) }
    }

    /// Writes before `inst`, with its debug location and line.
    pub fn before(cx: &Context<'f>, func: &'f mut Function, inst: InstId) -> Self {
        Self::new(cx, func.cursor(func.before(inst)).located_as(inst))
    }

    /// Starts an instruction, which will get its opcode's implicit operands.
    #[inline]
    pub fn build(&mut self, opcode: Opcode) -> Draft<'_, 'f> {
        let desc = self.target.desc(opcode);
        self.pending = Inst::new(opcode);
        self.pending.make_room_for(desc);
        Draft { desc, has_implied: false, builder: self }
    }
}

impl<'f> Deref for Builder<'f> {
    type Target = Cursor<'f>;

    fn deref(&self) -> &Cursor<'f> {
        &self.cursor
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.cursor
    }
}

/// An instruction that is not yet in the function.
#[must_use = "nothing is inserted until `emit`"]
pub struct Draft<'b, 'f> {
    builder: &'b mut Builder<'f>,
    desc: InstDesc,
    /// The opcode's implicit operands go in as late as can be, so that explicit ones are simply
    /// appended.
    has_implied: bool,
}

impl Draft<'_, '_> {
    /// Adds the next operand. A bare register is a plain use.
    #[inline]
    pub fn arg(mut self, operand: impl Into<Operand>) -> Self {
        match operand.into() {
            Operand::Reg(reg) => self.add_register(reg),
            other if self.has_implied => self.add_late(other),
            other => self.builder.pending.operands.push(other),
        }
        self
    }

    #[inline(never)]
    fn add_register(&mut self, reg: RegOperand) {
        if self.has_implied || reg.is_implicit() {
            self.add_late(reg.into());
        } else {
            self.builder.pending.operands.push(RegOperand { tied: None, ..reg }.into());
        }
    }

    #[inline(never)]
    fn add_late(&mut self, operand: Operand) {
        self.add_implied();
        self.builder.pending.add(self.desc, operand);
    }

    /// Adds each operand of a list, or of an `Option`.
    #[inline]
    pub fn args(self, operands: impl IntoIterator<Item = impl Into<Operand>>) -> Self {
        operands.into_iter().fold(self, Self::arg)
    }

    pub fn def(self, reg: impl Into<Reg>) -> Self {
        self.arg(RegOperand::def(reg))
    }

    /// Adds the last use of a register.
    pub fn kill(self, reg: impl Into<Reg>) -> Self {
        self.arg(RegOperand::from(reg.into()).with(RegFlags::KILL))
    }

    pub fn imm(self, value: impl Into<i64>) -> Self {
        self.arg(Operand::Imm(value.into()))
    }

    pub fn slot(self, object: FrameIndex) -> Self {
        self.arg(Operand::Frame(object))
    }

    pub fn implicit_use(self, reg: impl Into<Reg>) -> Self {
        self.arg(RegOperand::implicit_use(reg))
    }

    pub fn implicit_def(self, reg: impl Into<Reg>) -> Self {
        self.arg(RegOperand::implicit_def(reg))
    }

    /// Marks the definition of `reg` dead.
    pub fn dead(mut self, reg: PhysReg) -> Self {
        self.add_implied();
        self.builder.pending.mark_dead(reg);
        self
    }

    pub fn memory(self, memory: MemOperand) -> Self {
        self.builder.pending.add_memory(memory);
        self
    }

    pub fn flags(self, flags: InstFlags) -> Self {
        self.builder.pending.flags |= flags;
        self
    }

    /// See [`Inst::narrow_vcc`].
    pub fn narrow_vcc(mut self) -> Self {
        self.add_implied();
        self.builder.pending.narrow_vcc(self.builder.target);
        self
    }

    #[inline(never)]
    pub fn emit(mut self) -> InstId {
        self.add_implied();
        self.builder
            .cursor
            .insert(std::mem::replace(&mut self.builder.pending, Inst::new(op::COPY)))
    }

    #[inline(never)]
    fn add_implied(&mut self) {
        if !std::mem::replace(&mut self.has_implied, true) {
            let pending = &mut self.builder.pending;
            pending.constrain(self.desc, 0..pending.operands.len());
            pending.add_implicit_operands(self.desc);
        }
    }
}
