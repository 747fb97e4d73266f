//! An instruction's contents. Its position is the [layout](super::layout)'s business.

use std::ops::Range;

use bitflags::bitflags;
use smallvec::SmallVec;
use thin_vec::ThinVec;

use super::{Address, MemOperand, Operand, RegFlags, RegOperand, Symbol};
use crate::diagnostic::Span;
use crate::target::{InstDesc, OpName, Opcode, op};

slotmap::new_key_type! {
    /// Names an instruction for as long as it is in its function.
    pub struct InstId;
}

pub type Operands = SmallVec<[Operand; 6]>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inst {
    pub opcode: Opcode,
    pub flags: InstFlags,
    /// Explicit definitions, explicit uses, then implicit registers.
    pub operands: Operands,
    pub memory: ThinVec<MemOperand>,
    pub debug_location: Option<Symbol>,
    pub attachments: Option<Box<Attachments>>,
    /// Its line in the input, or the line of the instruction that it was made for.
    pub span: Span,
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct InstFlags: u32 {
        const FRAME_SETUP = 1;
        const FRAME_DESTROY = 1 << 1;
        /// In one bundle with the instruction before it.
        const BUNDLED_PRED = 1 << 2;
        /// In one bundle with the instruction after it.
        const BUNDLED_SUCC = 1 << 3;
        const NO_NANS = 1 << 4;
        const NO_INFS = 1 << 5;
        const NO_SIGNED_ZEROS = 1 << 6;
        const ALLOW_RECIPROCAL = 1 << 7;
        const CONTRACT = 1 << 8;
        const APPROX_FUNC = 1 << 9;
        const REASSOC = 1 << 10;
        const NO_UNSIGNED_WRAP = 1 << 11;
        const NO_SIGNED_WRAP = 1 << 12;
        const EXACT = 1 << 13;
        const NO_FP_EXCEPT = 1 << 14;
        const NO_MERGE = 1 << 15;
        const UNPREDICTABLE = 1 << 16;
        const NO_CONVERGENT = 1 << 17;
        const NON_NEGATIVE = 1 << 18;
        const DISJOINT = 1 << 19;
        const NO_UNSIGNED_SIGNED_WRAP = 1 << 20;
        const SAME_SIGN = 1 << 21;
        const IN_BOUNDS = 1 << 22;
        /// A copy that splits a live range.
        const LR_SPLIT = 1 << 23;
        /// It moves a spilled value between registers. Only a comment in assembly shows it.
        const RELOAD_REUSE = 1 << 24;
    }
}

impl InstFlags {
    /// Those that an instruction which takes another's place takes over.
    #[must_use]
    pub fn without_bundling(self) -> Self {
        self - (Self::BUNDLED_PRED | Self::BUNDLED_SUCC)
    }
}

/// What few instructions carry.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Attachments {
    pub pre_symbol: Option<Symbol>,
    pub post_symbol: Option<Symbol>,
    pub heap_alloc_marker: Option<Symbol>,
    pub pc_sections: Option<Symbol>,
    pub mmra: Option<Symbol>,
    pub cfi_type: Option<u32>,
    pub debug_number: Option<u32>,
    /// A global, with its `@`.
    pub deactivation_symbol: Option<Symbol>,
    /// The flags before its opcode that no known release has.
    pub unknown_flags: Option<Symbol>,
    /// Those of each operand that is [`RegFlags::UNKNOWN`], in order.
    pub unknown_reg_flags: Vec<Symbol>,
}

impl Inst {
    /// An instruction with no operands, not even its opcode's implicit ones.
    pub fn new(opcode: Opcode) -> Self {
        Self {
            opcode,
            flags: InstFlags::empty(),
            operands: Operands::new(),
            memory: ThinVec::new(),
            debug_location: None,
            attachments: None,
            span: Span::default(),
        }
    }

    /// Makes room for the operands that its opcode always has.
    #[inline(always)]
    pub fn make_room_for(&mut self, desc: InstDesc) {
        let count = desc.num_operands() + desc.implicit_defs().len() + desc.implicit_uses().len();
        if count > self.operands.capacity() {
            self.operands.grow(count);
        }
    }

    /// Few have a second, so the first gets no spare room.
    #[inline]
    pub fn add_memory(&mut self, memory: MemOperand) {
        if self.memory.is_empty() {
            self.memory = ThinVec::with_capacity(1);
        }
        self.memory.push(memory);
    }

    pub fn regs(&self) -> impl DoubleEndedIterator<Item = &RegOperand> + Clone {
        self.operands.iter().filter_map(Operand::as_reg)
    }

    pub fn regs_mut(&mut self) -> impl Iterator<Item = &mut RegOperand> {
        self.operands.iter_mut().filter_map(Operand::as_reg_mut)
    }

    pub fn defs(&self) -> impl DoubleEndedIterator<Item = &RegOperand> + Clone {
        self.regs().filter(|reg| reg.is_def())
    }

    pub fn uses(&self) -> impl DoubleEndedIterator<Item = &RegOperand> + Clone {
        self.regs().filter(|reg| reg.is_use())
    }

    /// How many operands at its start are explicit definitions.
    pub fn leading_defs(&self) -> usize {
        let is_explicit_def =
            |operand: &&Operand| operand.as_reg().is_some_and(|r| r.is_def() && !r.is_implicit());
        self.operands.iter().take_while(is_explicit_def).count()
    }

    pub fn named(&self, desc: InstDesc, name: OpName) -> Option<&Operand> {
        self.operands.get(desc.index_of(name)?)
    }

    pub fn is_debug(&self) -> bool {
        self.is_debug_value()
            || matches!(self.opcode, op::DBG_INSTR_REF | op::DBG_PHI | op::DBG_LABEL)
    }

    pub fn is_debug_value(&self) -> bool {
        matches!(self.opcode, op::DBG_VALUE | op::DBG_VALUE_LIST)
    }

    /// Whether it only marks a place: a label or a call frame directive.
    pub fn is_position(&self) -> bool {
        matches!(
            self.opcode,
            op::EH_LABEL | op::GC_LABEL | op::ANNOTATION_LABEL | op::CFI_INSTRUCTION
        )
    }

    pub fn is_phi(&self) -> bool {
        matches!(self.opcode, op::PHI | op::G_PHI)
    }

    pub fn is_inline_asm(&self) -> bool {
        matches!(self.opcode, op::INLINEASM | op::INLINEASM_BR)
    }

    /// Whether it is in a bundle, and not the bundle's head.
    pub fn is_inside_bundle(&self) -> bool {
        self.flags.contains(InstFlags::BUNDLED_PRED)
    }

    pub fn heads_bundle(&self) -> bool {
        self.flags & (InstFlags::BUNDLED_PRED | InstFlags::BUNDLED_SUCC) == InstFlags::BUNDLED_SUCC
    }

    /// Adds an operand where llc would: an explicit one goes before the implicit registers, and is
    /// [constrained](Self::constrain). Returns its index.
    #[inline(always)]
    pub fn add(&mut self, desc: InstDesc, operand: impl Into<Operand>) -> usize {
        let mut operand = operand.into();
        if let Operand::Reg(reg) = &mut operand {
            reg.tied = None;
        }
        let mut index = self.operands.len();
        if operand.is_implicit()
            || !self.operands.last().is_some_and(Operand::is_implicit)
            || self.is_inline_asm()
        {
            self.operands.push(operand);
        } else {
            index = self.insert_explicit(operand);
        }
        self.constrain(desc, index..index + 1);
        index
    }

    #[cold]
    fn insert_explicit(&mut self, operand: Operand) -> usize {
        let index = self
            .operands
            .iter()
            .rposition(|operand| !operand.is_implicit())
            .map_or(0, |last| last + 1);
        self.insert(index, operand);
        index
    }

    /// Gives new operands the ties and early clobbers that `desc` asks for, and marks a debug
    /// instruction's uses.
    #[inline(always)]
    pub fn constrain(&mut self, desc: InstDesc, indices: Range<usize>) {
        if desc.has_constraints() || self.is_debug() {
            indices.for_each(|index| self.constrain_one(desc, index));
        }
    }

    #[inline(never)]
    fn constrain_one(&mut self, desc: InstDesc, index: usize) {
        let is_debug = self.is_debug();
        let Operand::Reg(reg) = &mut self.operands[index] else { return };
        if is_debug && reg.is_use() {
            reg.flags |= RegFlags::DEBUG;
        }
        let Some(slot) = desc.operand(index).filter(|_| !reg.is_implicit()) else { return };
        if slot.early_clobber() {
            reg.flags |= RegFlags::EARLY_CLOBBER;
        }
        if let Some(def) = slot.tied_to().filter(|_| reg.is_use()) {
            self.tie(def, index);
        }
    }

    /// Puts an operand at `index`, keeping the ties of those that move.
    pub fn insert(&mut self, index: usize, operand: Operand) {
        self.move_ties(
            |tied| if usize::from(tied) >= index { tied.saturating_add(1) } else { tied },
        );
        self.operands.insert(index.min(self.operands.len()), operand);
    }

    /// Takes out the operand at `index`, keeping the ties of those that move.
    pub fn remove(&mut self, index: usize) -> Operand {
        self.untie(index);
        self.move_ties(|tied| if usize::from(tied) > index { tied - 1 } else { tied });
        self.operands.remove(index)
    }

    /// Requires the definition and the use at these indices to share a register.
    pub fn tie(&mut self, def: usize, used: usize) {
        if let Ok([Operand::Reg(one), Operand::Reg(other)]) =
            self.operands.get_disjoint_mut([def, used])
        {
            (one.tied, other.tied) = (u16::try_from(used).ok(), u16::try_from(def).ok());
        }
    }

    pub fn untie(&mut self, index: usize) {
        let mut take = |index| {
            self.operands.get_mut(index).and_then(Operand::as_reg_mut).and_then(|r| r.tied.take())
        };
        take(index).and_then(|partner| take(usize::from(partner)));
    }

    /// Every name that it holds, for moving it to a function with other [`Names`](super::Names).
    pub fn symbols_mut(&mut self) -> impl Iterator<Item = &mut Symbol> {
        let of_operands = self.operands.iter_mut().filter_map(|operand| match operand {
            Operand::Address(Address { name, .. }) | Operand::WideInt { digits: name, .. } => {
                Some(name)
            }
            Operand::Metadata(text)
            | Operand::Cfi(text)
            | Operand::WideFloat { text, .. }
            | Operand::Unknown(text) => Some(text),
            _ => None,
        });
        let of_memory = self.memory.iter_mut().flat_map(MemOperand::symbols_mut);
        let attached = self.attachments.iter_mut().flat_map(|all| {
            let all = &mut **all;
            [
                &mut all.pre_symbol,
                &mut all.post_symbol,
                &mut all.heap_alloc_marker,
                &mut all.pc_sections,
                &mut all.mmra,
                &mut all.deactivation_symbol,
                &mut all.unknown_flags,
            ]
            .into_iter()
            .flatten()
            .chain(&mut all.unknown_reg_flags)
        });
        of_operands.chain(of_memory).chain(attached).chain(&mut self.debug_location)
    }

    fn move_ties(&mut self, moved: impl Fn(u16) -> u16) {
        self.regs_mut().for_each(|reg| reg.tied = reg.tied.map(&moved));
    }
}
