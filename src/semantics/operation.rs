//! What an opcode stands for, whatever its encoding.

use super::{Alu, Half, Matrix, Op, Ty};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// It changes no register and no memory: a wait, a hint, a cache operation, a marker.
    Nop,
    /// `IMPLICIT_DEF`, which emits no code.
    Undefined,
    /// `KILL`, which emits no code.
    Kill,
    Copy(Lanes),
    /// A copy of what is to be computed with every lane on: `STRICT_WWM`.
    StrictWwm,
    Subregisters(Subregisters),
    /// Its values move along the edges, which is for whoever follows those.
    Phi,
    InlineAsm,
    Alu(Alu),
    /// Two operations that both read before either writes: VOPD.
    Dual(Alu, Alu),
    /// A comparison that also writes EXEC: `V_CMPX`.
    CompareExec(Alu),
    /// EXEC becomes the formula of the source and EXEC.
    SaveExec(Alu, Saved),
    Lane(Lane),
    Indexed(Indexed),
    Matrix(Matrix),
    /// Forms of one access that differ in how they find the address have the same [`Memory`].
    Memory(Memory, BufferAddress),
    Spill(Transfer, Spilled),
    HardwareRegister(HardwareRegister),
    /// The address of a symbol, or what goes into one.
    Address(AddressOf),
    Control(Control),
    /// A `G_*` opcode. Its meaning depends on its types, so only stepping tells whether it has one.
    Generic,
}

/// The lanes that a write to a vector register reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    Active,
    All,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Subregisters {
    Sequence,
    Insert,
    Extract,
    /// `SUBREG_TO_REG`.
    Widen,
}

/// The value of EXEC that goes to the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Saved {
    Old,
    New,
}

/// An operation between lanes, or on a lane's number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lane {
    Read,
    ReadFirst,
    Write,
    SetInactive,
    /// `V_MBCNT`, for this half of the wave.
    CountBelow(Half),
    /// `V_PERMLANE16`, and with `crosses`, `V_PERMLANEX16`.
    PermuteRow {
        crosses: bool,
    },
    /// `V_PERMLANE64`.
    OtherHalf,
    /// `V_PERMLANE16_SWAP` and `V_PERMLANE32_SWAP`, by their number of lanes.
    SwapRows(u8),
    /// `V_SWAP`, of two registers.
    Swap,
    /// `DS_BPERMUTE`.
    Gather,
    /// `DS_PERMUTE`.
    Scatter,
    Swizzle,
    Reduce(Op, Ty),
}

/// An access to the element of a tuple that a register chooses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexed {
    /// `MOVRELS` and `MOVRELD`, which count from a register by M0.
    Relative(Transfer),
    /// The same between `S_SET_GPR_IDX_ON` and `_OFF`, by the low byte of M0.
    InIndexMode(Transfer),
    /// `S_SET_GPR_IDX_ON`.
    EnterIndexMode,
    /// `INDIRECT_REG_WRITE_MOVREL`.
    WriteByM0,
    /// `INDIRECT_REG_*_GPR_IDX`.
    ByOperand(Transfer),
    /// `SI_INDIRECT_SRC` and `SI_INDIRECT_DST`, whose index may differ from lane to lane.
    ByLane(Transfer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    Load,
    Store,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spilled {
    Scalar,
    Vector(Lanes),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub segment: Segment,
    pub access: Access,
}

/// The family of instructions, which says how an address is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Segment {
    Flat,
    Global,
    Scratch,
    Buffer,
    Lds,
    Scalar,
    ScalarBuffer,
}

/// What a buffer instruction's `vaddr` holds. Other families have `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BufferAddress {
    None,
    Offset,
    Index,
    IndexAndOffset,
    Addr64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Move(Transfer, Data),
    /// A load whose data goes to LDS, at M0.
    LoadToLds(Data),
    /// `DS_READ2` and `DS_WRITE2`: two of so many dwords, whose offsets count `stride` of them.
    Pair {
        transfer: Transfer,
        dwords: u8,
        stride: u8,
    },
    /// `ADDTID`: a dword at the lane's number.
    ByLane(Transfer),
    /// A load that transposes elements of this many bits between lanes.
    Transposed(u8),
    Atomic(Atomic, Ty),
    /// One whose effect is not modelled, such as a typed or a `TFE` access.
    Other(Transfer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Data {
    Dwords(u8),
    /// A byte or a short, which a load extends to the width of its register.
    Narrow(Ty),
    /// A byte or a short in one half of a dword, whose other half stays.
    D16(Ty, Half),
    /// The dwords that M0 has a bit for.
    Block,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Atomic {
    Apply(Op),
    /// The same to each half of a dword.
    Packed(Op),
    Swap,
    /// The new value comes first, then the one to compare with.
    CompareSwap,
    /// The one to compare with comes first: `DS_CMPST`.
    CompareStore,
    ReverseSub,
    /// Subtracts, unless that would borrow.
    ConditionalSub,
    Increment,
    Decrement,
    Nand,
    MaskOr,
    Wrap,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HardwareRegister {
    Get,
    Set,
    SetRounding,
    SetDenormals,
    /// `SI_INIT_M0`.
    InitM0,
    /// `SI_INIT_EXEC`.
    InitExec,
    SendMessage,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressOf {
    NextInstruction,
    /// `SI_PC_ADD_REL_OFFSET`.
    Symbol,
    /// `GET_GROUPSTATICSIZE`.
    DynamicLds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Control {
    Branch(Condition),
    /// `S_SETPC_B64`.
    IndirectBranch,
    Call,
    Return,
    TailCall,
    ChainCall,
    /// The wave ends, or goes on to code that is not in the module.
    End,
    Trap,
    Structured(Structured),
    Barrier(Barrier),
    CallFrameSetup,
    CallFrameDestroy,
    WholeWaveSetup,
    WholeWaveReturn,
    WholeWaveTailCall,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    Always,
    Scc(bool),
    /// Whether VCC has a bit set.
    Vcc(bool),
    Exec(bool),
}

/// The pseudos and intrinsics that stand for divergent control flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Structured {
    If,
    Else,
    IfBreak,
    Loop,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Barrier {
    Signal,
    Wait,
    SignalAndWait,
}
