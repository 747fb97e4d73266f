//! Where llc writes wrong code. A pass asks about each through `Context::repeats`; `docs/faults.md`
//! lists them for users, and `mir-tests/faults/` has an input for each.

use std::ops::RangeInclusive;

use super::Release;
use crate::diagnostic::Diagnostic;

macro_rules! faults {
    ($($name:ident in $releases:expr => $what:literal,)*) => {
        /// A kind of wrong code that some release of llc writes.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum LlcFault {
            $(#[doc = $what] $name,)*
        }

        impl LlcFault {
            /// The releases that have it, and what they do, as the end of a sentence that starts
            /// with "llc".
            fn facts(self) -> (RangeInclusive<u32>, &'static str) {
                match self {
                    $(Self::$name => ($releases, $what),)*
                }
            }
        }
    };
}

faults! {
    // prologepilog: saves
    UnlistedLaneVgpr in 20..=22 => "does not save a lane-spill VGPR that the header does not list",
    Writelane in 18..=22 => "does not save a lane that V_WRITELANE writes while it is inactive",
    WholeWaveWrite in 18..=22 => "does not save the inactive lanes of a whole-wave write",
    WholeWaveReload in 18..=22 => "does not save the inactive lanes of a whole-wave reload",
    WholeWaveCall in 18..=22 => "does not save the inactive lanes that a whole-wave call clobbers",
    WholeWaveSpillToAgpr in 18..=22 => "spills all lanes to a register that it does not save",
    WholeWaveTemporary in 18..=22 => "overwrites the inactive lanes of a temporary VGPR",
    CalleeSavedRelay in 18..=22 => "spills AGPRs through a callee-saved VGPR that it does not save",
    ResultOverwritten in 18..=22 => "restores a register that carries a result or an argument",
    ResultOfOneExit in 18..=22 => "does not save a register that only some exits pass on",
    UnsavedExecCopy in 18..=18 => "keeps EXEC in a callee-saved SGPR that it does not save",
    ScavengedExecCopy in 18..=22 => "forms a spill's address in the SGPR that holds EXEC",
    ExecInSavedSgpr in 22..=22 => "keeps the caller's EXEC in an SGPR that the body also needs",
    FpUnderExecCopy in 22..=22 => "keeps the caller's FP and EXEC in one SGPR",
    ExecInverted in 22..=22 => "inverts EXEC where a whole-wave function must fill it",

    // prologepilog: pointers
    ChainReloadThroughSp in 18..=19 => "reloads a chain function's saves through an unrelated SP",
    ChainFpFromUnsetSp in 18..=22 => "takes a chain function's FP from an SP that it has not set",
    ChainAddressWithoutFp in 18..=22 => "leaves FP out of an address in a chain function",
    UnsetStackPointer in 18..=22 => "does not set SP although the body reads it",
    StackPointerNotRestored in 18..=22 => "returns with SP where the body has moved it",
    MisalignedStackPointer in 18..=22 => "leaves SP misaligned above the frame",
    BasePointerAcrossCall in 18..=22 => "reads BP after a callee that need not keep it",
    PointerClobberedByAsm in 18..=22 => "relies on a pointer that inline assembly overwrites",
    ScavengedDescriptor in 18..=18 => "takes a part of the scratch descriptor as a temporary",

    // prologepilog: addresses
    LiveScc in 18..=19 => "overwrites a live SCC to form an address",
    SccOfReader in 18..=22 => "overwrites SCC to form an address for an instruction that reads it",
    VccOfReader in 18..=22 => "overwrites VCC to form an address for an instruction that reads it",
    OddOffsetOverScc in 18..=22 => "loses SCC and an odd offset's lowest bit in one addition",
    VectorOperand in 20..=22 => "mixes up SGPRs and VGPRs in an address while SCC is live",
    BasePutBackEarly in 18..=22 => "forms an address in SP or FP and undoes it before its use",
    BaseMovedInPlace in 18..=22 => "moves SP or FP around an instruction that reads it or sets SCC",
    SharedEmergencySlot in 18..=22 => "puts an SGPR and a VGPR aside in one emergency slot",
    CarryOfSplitAdd in 20..=22 => "changes the carry of an add that it folds a frame index into",
    BaseLostInVectorAdd in 20..=22 => "leaves the base out of an add whose constants cancel",
    BaseLostInScalarAdd in 20..=22 => "leaves the base out of an add when no SGPR is free",
    OffsetPastItsField in 18..=22 => "gives a spill's last piece an offset that does not fit",
    OwnOffsetDropped in 22..=22 => "drops the offset of an access that it gives a vector address",
    FrameIndexLeft in 18..=18 => "leaves the frame index in a scratch access to address 0",

    // si-fold-operands
    OrWithAllOnes in 22..=22 => "turns an `or` with -1 into a move of the other source",
    FalseConstant in 22..=22 => "takes the operand of S_CMOV for its result",
    FoldOutOfDivergentLoop in 22..=22 => "reads a scalar after a loop that lanes leave in turn",
    CommutedDpp in 22..=22 => "swaps the sources of a DPP instruction, which permutes only one",
    CommutedAsymmetric in 22..=22 => "swaps two sources whose order matters",
    CommutedDstOpSel in 22..=22 => "loses the result's op_sel bit when it swaps two sources",
    FoldIntoSwappedOperand in 22..=22 => "folds a value into an operand that has since moved",
    ShrinkDropsClamp in 22..=22 => "drops the clamp of an add or subtract that it shrinks",
    FoldDropsSubRegister in 22..=22 => "reads another part of a register than the one named",
    ClampDropsSourceModifier in 22..=22 => "folds a clamp whose maximum has a source modifier",
    ClampOfSharedValue in 22..=22 => "clamps a value that other instructions read too",
    OutputModifierMisapplied in 22..=22 => "moves a clamp or omod to where it has another effect",
    FrameAddUnderOtherExec in 22..=22 => "computes a frame address for fewer lanes than read it",
    IllegalFold in 22..=22 => "folds to an instruction that its own verifier rejects",
    StaleM0 in 22..=22 => "drops a write to M0 though a move in between has changed it",

    // legalizer
    RotationCalledDisjoint in 22..=22 => "calls the halves of a rotation by zero disjoint",
    HalfFmaRoundedTwice in 22..=22 => "rounds a fused multiply-add of halves twice",
    NanOfSecondSourceLost in 22..=22 => "loses a NaN in the second source of a minimum or maximum",
    RoundingLosesSignOfZero in 22..=22 => "rounds a small negative double to +0.0",
    FloorByFraction in 22..=22 => "subtracts a wrong fraction to round a double down",
    RoundedRemainder in 22..=22 => "takes a float's remainder from a quotient that it has rounded",
    HiddenArgumentFromNull in 22..=22 => "reads a kernel's hidden argument through a null pointer",
    GlobalOffsetDropped in 22..=22 => "drops the offset from the address of a global",
    LogOfUnscaledDenormal in 22..=22 => "corrects a logarithm for a scaling that it leaves out",

    // si-insert-waitcnts, si-mode-register and si-insert-hard-clauses
    LdsLoadNotAwaited in 22..=22 => "uses LDS without waiting for a load that may write it",
    LdsLoadInLgkmcnt in 22..=22 => "counts a load to LDS in lgkmcnt, and so waits too little",
    FlatTakenInOrder in 22..=22 => "relies on a wait that a flat access may satisfy out of turn",
    SoftWaitInLoop in 22..=22 => "drops a fence's wait for the accesses of a loop's earlier round",
    VgprsReleasedEarly in 22..=22 => "releases the VGPRs though a loop's scratch store may run",
    RoundingModeAtJoin in 22..=22 => "takes one path's rounding mode for that of all paths",
    RoundingModeLeaks in 22..=22 => "calls or returns with the rounding mode that it has changed",
    ClauseTooLong in 22..=22 => "lets S_NOPs carry a clause past the processor's limit",

    // regbankselect
    ScalarAtDivergentJoin in 22..=22 => "keeps a PHI scalar although lanes come by different paths",
    ScalarAfterDivergentLoop in 22..=22 => "keeps one value for lanes that leave a loop in turn",
    SignOfLowHalf in 22..=22 => "extends the low half of a vector pair in place of its high half",
    ShiftByBothHalves in 22..=22 => "shifts the low half of a scalar pair by both amounts at once",
    BitFieldLost in 22..=22 => "never writes the result of a 64-bit extract of variable width",
    IndexOffsetDropped in 22..=22 => "drops the constant in the index of a 64-bit element",
    ResultsReordered in 22..=22 => "reads a result of a divergent call before it is defined",

    // post-RA-hazard-rec
    HazardOnAnotherPath in 22..=22 => "waits too little for a hazard on one of several paths",
    TwentiethWaitState in 22..=22 => "leaves 19 wait states after an MFMA that needs 20",
    HazardOfM0Reader in 22..=22 => "misses V_ACCVGPR_READ before a memory access that takes M0",
    HazardInBundles in 22..=22 => "does not order LDS and VMEM if all of one kind are in bundles",
    SecondWmmaHazard in 22..=22 => "waits for only one of two WMMA instructions",

    // amdgpu-lower-vgpr-encoding
    VgprModeSetEarly in 22..=22 => "sets the VGPRs' high bits above an instruction that needs others",
    VgprModeDropped in 22..=22 => "puts S_SET_VGPR_MSB right after a write to MODE, which drops it",

    // postrapseudos
    OverlappingHalves in 22..=22 => "overwrites the high half of a 64-bit source too early",

    // si-shrink-instructions
    SwapOfOtherSource in 22..=22 => "swaps with a register that the second move does not copy",
    SwapAcrossWrite in 22..=22 => "makes a swap of moves between which EXEC or a register changes",

    // si-pre-emit-peephole
    ErasedAndSetsScc in 22..=22 => "erases an `and` with EXEC although its SCC is read",
    MisreadBranchMask in 22..=22 => "decides a branch by a constant that is not its mask",
    ErasedNeededMove in 22..=22 => "erases a move that sets more than a branch's mask",
    TakenEdgeDropped in 22..=22 => "takes a block off the successors of one that still reaches it",
    UnskippedBundle in 22..=22 => "lets a bundle of scalar stores run while no lane is active",

    // branch-relaxation
    FarBranchOverScc in 22..=22 => "overwrites a live SCC to form the address of a far branch",
    StaleSuccessor in 22..=22 => "lists a successor that a block which it has split does not reach",

    // si-lower-sgpr-spills
    LanesUndefinedInLoop in 22..=22 => "calls a VGPR undefined in a loop that carries spills in it",

    // the assembly printer
    UserSgprsLost in 22..=22 => "declares another number of user SGPRs than the code expects",
    DynamicLdsLost in 22..=22 => "does not ask the runtime for the size of dynamic LDS",
    RealignmentLost in 22..=22 => "reserves no scratch memory for realigning the stack",
    NamedBarriersLost in 22..=22 => "declares none of the named barriers that the code uses",
    ProcessorOfOptions in 22..=22 => "names another processor than the one that the code is for",
    OccupancyOfUnroundedLds in 22..=22 => "overstates occupancy by not rounding LDS up to blocks",

    // instruction-select
    ScalarHighHalf in 22..=22 => "reads the low half of a scalar register for its high half",
}

impl LlcFault {
    pub fn is_in(self, release: Release) -> bool {
        self.facts().0.contains(&release.number())
    }

    /// Tells the user that our code has the fault too.
    pub fn warning(self, release: Release) -> Diagnostic {
        let message = format!("this code is wrong: as llc {release} does, it {}", self.facts().1);
        Diagnostic::warning(message).help("it is mended for --llvm=19 and later")
    }

    /// Tells the user that our code is not llc's, and why.
    pub fn note(self, release: Release) -> Diagnostic {
        Diagnostic::note(format!("this differs from llc {release}, which {}", self.facts().1))
            .help("--as-llc gives llc's code")
    }
}
