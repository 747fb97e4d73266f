//! The operands of an instruction.

use bitflags::bitflags;

use super::{BlockId, FrameIndex, RegListId, ShuffleMaskId, Symbol, VirtReg};
use crate::target::{Intrinsic, PhysReg, RegMask, SubReg, TargetFlags};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Reg(RegOperand),
    /// Also a sub-register index (`%subreg.sub0`) or an inline assembly flag word, as the release
    /// numbers them.
    Imm(i64),
    /// `i32 7`, sign-extended.
    Int {
        bits: u32,
        value: i64,
    },
    /// An integer constant that 64 bits cannot hold, in signed decimal.
    WideInt {
        bits: u32,
        digits: Symbol,
    },
    /// `float 1.0`, as that format encodes it.
    Float {
        format: FloatFormat,
        encoding: u64,
    },
    /// `fp128 0xL...` and its like, which no AMD GPU computes with.
    WideFloat {
        bits: u32,
        text: Symbol,
    },
    Block(BlockId),
    Frame(FrameIndex),
    Address(Address),
    RegMask(RegMask),
    /// The registers that a call preserves.
    CustomRegMask(RegListId),
    LiveOut(RegListId),
    /// A metadata node, which passes do not look into.
    Metadata(Symbol),
    /// A call frame directive, which passes do not look into.
    Cfi(Symbol),
    DebugInstrRef {
        inst: u32,
        operand: u32,
    },
    Intrinsic(Intrinsic),
    Predicate(Predicate),
    ShuffleMask(ShuffleMaskId),
    LaneMask(u64),
    /// A form that no known release has, as it is written. Its instruction's opcode is unknown.
    Unknown(Symbol),
}

// Operands are most of a function's memory, and every walk reads them all. So their larger parts
// are packed.
const _: () = assert!(size_of::<Operand>() == 16);

impl Operand {
    pub fn as_reg(&self) -> Option<&RegOperand> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }

    pub fn as_reg_mut(&mut self) -> Option<&mut RegOperand> {
        if let Self::Reg(reg) = self { Some(reg) } else { None }
    }

    /// The physical register that it names; none for `$noreg`.
    pub fn phys(&self) -> Option<PhysReg> {
        self.as_reg()?.reg.phys()
    }

    pub fn virt(&self) -> Option<VirtReg> {
        self.as_reg()?.reg.virt()
    }

    pub fn imm(&self) -> Option<i64> {
        if let Self::Imm(value) = *self { Some(value) } else { None }
    }

    /// As `imm`, and also an immediate that has target flags.
    pub fn imm_with_any_flags(&self) -> Option<i64> {
        match *self {
            Self::Address(Address { kind: AddressKind::Absolute, offset, .. }) => Some(offset),
            _ => self.imm(),
        }
    }

    pub fn frame_index(&self) -> Option<FrameIndex> {
        if let Self::Frame(index) = *self { Some(index) } else { None }
    }

    pub fn block(&self) -> Option<BlockId> {
        if let Self::Block(block) = *self { Some(block) } else { None }
    }

    pub fn is_implicit(&self) -> bool {
        self.as_reg().is_some_and(RegOperand::is_implicit)
    }

    /// Whether it may follow the operands that an opcode lists, even if that is not variadic.
    #[inline]
    pub fn may_trail(&self) -> bool {
        match self {
            Self::Reg(reg) => reg.is_implicit(),
            Self::RegMask(_) | Self::CustomRegMask(_) | Self::Metadata(_) => true,
            Self::Address(address) => address.kind == AddressKind::McSymbol,
            _ => false,
        }
    }
}

impl<R: Into<RegOperand>> From<R> for Operand {
    fn from(reg: R) -> Self {
        Self::Reg(reg.into())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Reg {
    Phys(PhysReg),
    Virt(VirtReg),
}

impl Reg {
    /// `$noreg`.
    pub const NONE: Self = Self::Phys(PhysReg::NONE);

    /// The physical register that it is; none for `$noreg`.
    pub fn phys(self) -> Option<PhysReg> {
        match self {
            Self::Phys(reg) if reg != PhysReg::NONE => Some(reg),
            _ => None,
        }
    }

    pub fn virt(self) -> Option<VirtReg> {
        if let Self::Virt(reg) = self { Some(reg) } else { None }
    }

    /// Whether the two share storage. A virtual register overlaps only itself.
    pub fn overlaps(self, other: Self) -> bool {
        match (self.phys(), other.phys()) {
            (Some(one), Some(other)) => one.overlaps(other),
            _ => self == other,
        }
    }
}

impl From<PhysReg> for Reg {
    fn from(reg: PhysReg) -> Self {
        Self::Phys(reg)
    }
}

impl From<VirtReg> for Reg {
    fn from(reg: VirtReg) -> Self {
        Self::Virt(reg)
    }
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct RegFlags: u16 {
        const DEF = 1;
        const IMPLICIT = 1 << 1;
        const KILL = 1 << 2;
        const DEAD = 1 << 3;
        const UNDEF = 1 << 4;
        /// Reads a value that the same bundle defines.
        const INTERNAL = 1 << 5;
        const EARLY_CLOBBER = 1 << 6;
        const DEBUG = 1 << 7;
        const RENAMABLE = 1 << 8;
        /// It has a flag that no known release has: see [`Attachments`](super::Attachments).
        const UNKNOWN = 1 << 9;
    }
}

/// A register as an operand. A bare register converts to a plain use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegOperand {
    pub reg: Reg,
    pub sub: SubReg,
    pub flags: RegFlags,
    /// The index of the operand that it is tied to, set on both ends.
    /// [`Inst::tie`](super::Inst::tie) sets it.
    pub tied: Option<u16>,
}

impl<R: Into<Reg>> From<R> for RegOperand {
    fn from(reg: R) -> Self {
        Self { reg: reg.into(), sub: SubReg::NONE, flags: RegFlags::empty(), tied: None }
    }
}

impl RegOperand {
    pub fn def(reg: impl Into<Reg>) -> Self {
        Self::from(reg).with(RegFlags::DEF)
    }

    pub fn implicit_use(reg: impl Into<Reg>) -> Self {
        Self::from(reg).with(RegFlags::IMPLICIT)
    }

    pub fn implicit_def(reg: impl Into<Reg>) -> Self {
        Self::from(reg).with(RegFlags::IMPLICIT | RegFlags::DEF)
    }

    #[must_use]
    pub fn with(self, flags: RegFlags) -> Self {
        Self { flags: self.flags | flags, ..self }
    }

    pub fn is_def(&self) -> bool {
        self.flags.contains(RegFlags::DEF)
    }

    pub fn is_use(&self) -> bool {
        !self.is_def()
    }

    pub fn is_implicit(&self) -> bool {
        self.flags.contains(RegFlags::IMPLICIT)
    }

    pub fn is_kill(&self) -> bool {
        self.flags.contains(RegFlags::KILL)
    }

    pub fn is_dead(&self) -> bool {
        self.flags.contains(RegFlags::DEAD)
    }

    pub fn is_undef(&self) -> bool {
        self.flags.contains(RegFlags::UNDEF)
    }

    /// Whether the value from before the instruction (or its bundle) matters. Writing a part keeps
    /// the rest.
    pub fn reads(&self) -> bool {
        !self.flags.intersects(RegFlags::UNDEF | RegFlags::INTERNAL)
            && (self.is_use() || self.sub != SubReg::NONE)
    }
}

/// A value that the assembler or the linker fills in.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(2))]
pub struct Address {
    pub kind: AddressKind,
    pub flags: TargetFlags,
    pub name: Symbol,
    pub offset: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressKind {
    Global,
    /// A global with no name; `name` is its number.
    NumberedGlobal,
    /// A symbol outside the module, or the text of inline assembly.
    External,
    McSymbol,
    /// A block address, a constant pool or jump table entry or a target index; `name` is its whole
    /// spelling.
    Other,
    /// An immediate with target flags; `offset` is its value.
    Absolute,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FloatFormat {
    Half,
    BFloat,
    Single,
    Double,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Predicate {
    Int(IntPredicate),
    Float(FloatPredicate),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum IntPredicate { Eq, Ne, Ugt, Uge, Ult, Ule, Sgt, Sge, Slt, Sle }

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[rustfmt::skip]
pub enum FloatPredicate {
    False, Oeq, Ogt, Oge, Olt, Ole, One, Ord, Uno, Ueq, Ugt, Uge, Ult, Ule, Une, True,
}
