//! What an instruction acts on. `run` makes lanes of it, and `validate` terms.

use super::{Atomic, Barrier, Id, Matrix, Op, Ty, Unit, Values};
use crate::mir::{Address, BlockId, FrameIndex, Preloaded, VirtReg};
use crate::target::PhysReg;

/// The state of one wave. Registers are read as they were before the instruction, and are written
/// at its end, in order. Memory is reached at once. A lane mask is a value of 64 bits.
pub trait Domain: Values {
    fn undefined(&self) -> Id;
    /// A constant that differs from lane to lane.
    fn per_lane(&self, of_lane: &dyn Fn(u32) -> u32) -> Id;
    fn given(&self, given: Given) -> Meaning<Id>;

    fn read(&self, word: Word) -> Id;
    /// Changes these `bits` of the word: in these `lanes`, or once if it is scalar.
    fn write(&self, word: Word, bits: u32, value: Id, lanes: Id);

    /// The mask of the lanes, active or not, in which `condition` holds.
    fn ballot(&self, condition: Id) -> Id;
    /// The same of these `lanes` only.
    fn ballot_among(&self, condition: Id, lanes: Id) -> Id {
        self.apply(Op::And, Ty::U64, &[lanes, self.ballot(condition)])
    }
    /// Each lane's own bit of `mask`.
    fn lane_bit(&self, mask: Id) -> Id;
    /// The one value that these lanes have. It is a fault if they disagree.
    fn uniform(&self, value: Id, lanes: Id) -> Id;
    /// The value in the lane that each lane names.
    fn gather(&self, value: Id, lane: Id) -> Id;
    /// The same, where only what comes from these `lanes` is going to be used.
    fn gather_among(&self, value: Id, lane: Id, _lanes: Id) -> Id {
        self.gather(value, lane)
    }
    /// These `lanes` each send a dword to the lane that they name. The highest sender wins, and a
    /// lane that gets nothing has zero.
    fn scatter(&self, value: Id, lane: Id, lanes: Id) -> Id;
    /// The dwords of D, from those of A, B and C.
    fn matrix(&self, matrix: Matrix, operands: [&[Id]; 3]) -> Vec<Id>;

    /// Up to four bytes. Lanes that take no part get zero.
    fn load(&self, at: Location, bytes: u8) -> Id;
    fn store(&self, at: Location, bytes: u8, value: Id);
    /// Each lane in turn applies [`Atomic::apply`], and gets the old value.
    fn atomic(&self, at: Location, atomic: Atomic, ty: Ty, data: [Id; 2]) -> Id;

    /// The instruction has a meaning only where the scalar `condition` holds.
    fn require(&self, condition: Id, otherwise: &'static str);
    /// What follows the instruction, if not simply the next one.
    fn flow(&self, flow: Flow);
}

pub type Meaning<T = ()> = Result<T, NoMeaning>;

/// Why an instruction has no meaning here, as the end of a sentence.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoMeaning(pub String);

impl From<&str> for NoMeaning {
    fn from(reason: &str) -> Self {
        Self(reason.into())
    }
}

/// 32 bits of a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Word {
    pub holder: Holder,
    pub unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    /// A register of one dword.
    Phys(PhysReg),
    Virt(VirtReg, u32),
    /// A spill slot of scalar registers, which is not in memory.
    Slot(FrameIndex, u32),
    /// `$private_rsrc_reg`.
    ScratchDescriptor(u32),
}

/// A value that the launch, the linker or the frame's layout decides.
#[derive(Clone, Copy, Debug)]
pub enum Given {
    /// With its relocation applied.
    Symbol(Address),
    /// The same as if it had none, though through the GOT if it asks for that.
    AbsoluteSymbol(Address),
    /// In bytes of one lane.
    Object(FrameIndex),
    NextInstruction,
    ReturnAddress,
    Preloaded(Preloaded),
    WaveInGroup,
    /// The high dword of a space's flat addresses.
    Aperture(Space),
    DynamicLds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Flat,
    Global,
    Lds,
    /// Each lane has its own.
    Scratch,
}

#[derive(Clone, Copy, Debug)]
pub struct Location {
    pub space: Space,
    /// Where the whole access starts.
    pub address: Id,
    /// How far into the access this piece lies.
    pub offset: u32,
    /// A scalar access is made once, if `lanes` is not zero.
    pub unit: Unit,
    pub lanes: Id,
}

#[derive(Clone, Copy, Debug)]
pub enum Flow {
    /// If the scalar condition holds.
    Jump(Id, BlockId),
    Call(Id),
    TailCall(Id),
    /// To the caller, by way of this address if the instruction names one.
    Return(Option<Id>),
    Barrier(Barrier),
    End,
    Trap,
}
