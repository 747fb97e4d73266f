//! A launch, compiled to micro operations.

use std::ops::Range;

use super::fill::Fill;
use super::machine::Kernel;
use crate::diagnostic::Span;
use crate::semantics::concrete::Mode;
use crate::semantics::{Atomic, Barrier, Holding, Matrix, Op, Role, Space, Ty};
use crate::target::PhysReg;

/// One dword for each of 64 lanes. A narrower wave leaves the rest unused.
pub type Row = [u32; 64];

/// Where a wave keeps a dword of a register, a constant or a temporary.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Slot {
    Scalar(u32),
    Vector(u32),
}

/// The low and the high dword of a value.
pub type Pair = [Slot; 2];

impl Slot {
    pub const ZERO: Self = Self::Scalar(0);
    pub const UNDEFINED: Self = Self::Scalar(1);
    pub const EXEC: Pair = [Self::Scalar(2), Self::Scalar(3)];
    pub const MODE: Self = Self::Scalar(4);
    pub const WAVE_ID: Self = Self::Scalar(5);
    pub const WORKGROUP_ID: [Self; 3] = [Self::Scalar(6), Self::Scalar(7), Self::Scalar(8)];
    pub const FIXED_SCALARS: u32 = 9;

    /// These hold the copies of a scalar that a vector operation reads.
    pub const SPARE_ROWS: [usize; 3] = [0, 1, 2];
    pub const WORK_ITEM_ID: [Self; 3] = [Self::Vector(3), Self::Vector(4), Self::Vector(5)];
    pub const FIXED_VECTORS: u32 = 6;

    pub fn is_vector(self) -> bool {
        matches!(self, Self::Vector(_))
    }
}

/// A slot that is not wanted, of the result or of an argument, is [`Slot::ZERO`].
pub struct Micro {
    pub work: Work,
    pub to: Pair,
    pub arguments: [Pair; 3],
}

/// The arguments are in the order of the [`Domain`](crate::semantics::Domain)'s methods.
pub enum Work {
    Scalar(Op, Ty),
    Vector(Vector),
    Table(Box<Row>),
    Ballot,
    LaneBit,
    Uniform,
    Gather,
    Scatter,
    /// With the dwords of A, B, C and D.
    Matrix(Box<(Matrix, [Vec<Slot>; 4])>),
    /// A value, and the lanes.
    Write,
    /// These have the address first, and then the lanes.
    Load(Access),
    Store(Access),
    /// The fourth argument is here.
    Atomic(Access, Atomic, Ty, Pair),
    Require(&'static str),
    /// Makes sure that EXEC is defined.
    CheckExec,
    /// Gives registers what the launch has for them.
    Inputs,
}

#[derive(Clone, Copy)]
pub struct Vector {
    pub op: Op,
    pub ty: Ty,
    pub kernel: Option<Kernel>,
    /// Where the instruction's only write puts the result, under EXEC.
    pub register: Option<Slot>,
}

#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub offset: u32,
    pub bytes: u8,
    pub is_scalar: bool,
}

/// An instruction, or some work between two.
pub struct Code {
    pub micros: Range<usize>,
    pub next: Next,
    pub kind: Kind,
    pub span: Span,
    /// The registers that it writes.
    pub registers: Vec<Slot>,
    /// If it ends its function, the registers that it uses.
    pub results: Vec<Watched>,
    /// Whether it does nothing when no lane is on.
    pub needs_lanes: bool,
    /// Only under a seed.
    pub contact: Option<Box<Contact>>,
}

/// A [`StandIn`](crate::semantics::StandIn), with the slots of its registers.
pub struct Contact {
    pub role: Role,
    pub signature: u64,
    pub has_effects: bool,
    pub inputs: Vec<Watched>,
    pub outputs: Vec<Watched>,
    /// What a call need not preserve.
    pub clobbered: Vec<Slot>,
}

/// A register, with its name.
pub struct Watched {
    pub name: String,
    pub slots: Vec<Slot>,
    pub physical: Option<PhysReg>,
    /// The bits of the slots that it has.
    pub offset: u32,
    pub bits: u32,
    pub holding: Holding,
    pub is_undef: bool,
}

pub enum Next {
    Following,
    /// To the code of this index, if the slot's lowest bit is set.
    Jump(Slot, usize),
    Call(Pair),
    TailCall(Pair),
    Return(Option<Pair>),
    Barrier(Barrier),
    End,
    /// On to the next, after its contact has stood in for it.
    StandIn,
    /// The wave runs off the end of a block that leads nowhere.
    Nowhere,
    Trap,
    Fault(&'static str),
    /// With the whole message.
    NoMeaning(String),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Salu,
    Valu,
    Matrix,
    Smem,
    Vmem,
    Lds,
    Control,
    Generic,
    Other,
    /// It is not an instruction, or only marks a place.
    Uncounted,
}

/// By [`Kind`].
pub type Counts = [u64; Kind::Uncounted as usize + 1];

impl Kind {
    pub const NAMES: [&str; 9] =
        ["salu", "valu", "matrix", "smem", "vmem", "lds", "control", "generic", "other"];
}

#[derive(Default)]
pub struct Routine {
    pub name: String,
    /// None if the module only declares it.
    pub start: Option<usize>,
    /// What each call has its own of: virtual registers, and the like.
    pub locals: Vec<Slot>,
    /// The most that its frame adds to the stack of a lane. None if that is not known.
    pub frame_bytes: Option<u64>,
    /// Its callers put these above their own frames.
    pub argument_bytes: u64,
    /// Whether it has been named, and so is to be compiled.
    pub is_named: bool,
}

pub struct Program {
    pub micros: Vec<Micro>,
    pub code: Vec<Code>,
    pub routines: Vec<Routine>,
    /// What each scalar slot starts as, if it is a constant.
    pub scalars: Vec<Option<u32>>,
    /// The same for the vector slots.
    pub vectors: Vec<Option<u32>>,
    /// The slots of registers.
    pub names: rustc_hash::FxHashMap<Slot, String>,
    /// The physical ones, in order.
    pub physical: Vec<(PhysReg, Slot)>,
    /// What the launch puts in them.
    pub inputs: Vec<(Slot, Row)>,
    pub fill: Option<Fill>,
    /// Where the launched function's stack pointer starts, in bytes of one lane.
    pub stack_start: u64,
    pub has_caller: bool,
    /// Whether the launched function's own code must restore its caller's registers.
    pub restores_registers: bool,
    pub shown: Vec<Watched>,
    pub traced: Vec<Slot>,
    pub wave_size: u32,
    pub workgroup_size: [u32; 3],
    pub lds_bytes: u64,
    pub mode: Mode,
    /// Whether workgroups may talk to each other, by atomics or volatile accesses.
    pub communicates: bool,
}

/// The index of the routine that the waves start in.
pub const LAUNCHED: usize = 0;

/// Addresses of code lie above all memory, and within the 48 bits that `S_GETPC` gives.
pub const CODE_BASE: u64 = 0x7f00 << 32;
const ROUTINE_BASE: u64 = CODE_BASE + (1 << 31);
/// Where the launched function returns to.
pub const HOST: u64 = ROUTINE_BASE - 4;

pub fn code_address(index: usize) -> u64 {
    CODE_BASE + 4 * index as u64
}

pub fn routine_address(index: usize) -> u64 {
    ROUTINE_BASE + 256 * index as u64
}

impl Program {
    pub fn routine_at(&self, address: u64) -> Option<usize> {
        let index = usize::try_from(address.checked_sub(ROUTINE_BASE)? / 256).ok()?;
        (index < self.routines.len() && routine_address(index) == address).then_some(index)
    }

    pub fn waves(&self) -> u32 {
        self.workgroup_size.iter().product::<u32>().div_ceil(self.wave_size)
    }
}
