//! Where llc writes wrong code. A pass asks about each through `Context::repeats`; `docs/faults.md` lists them for
//! users, and `mir-tests/faults/` has an input for each.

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
            /// The releases that have it, and what they do, as the end of a sentence that starts with "llc".
            fn facts(self) -> (RangeInclusive<u32>, &'static str) {
                match self {
                    $(Self::$name => ($releases, $what),)*
                }
            }
        }
    };
}

faults! {
    // prologepilog
    ChainReloadThroughSp in 18..=19 => "reloads a chain function's saves through SP, which it has not set",

    // si-fold-operands
    OrWithAllOnes in 22..=22 => "turns an `or` with -1 into a move of the other source",
    FalseConstant in 22..=22 => "takes the operand of S_CMOV or S_MOVK for its result",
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

    // instruction-select
    ScalarHighHalf in 22..=22 => "reads the low half of a scalar register for its high half",
}

impl LlcFault {
    pub fn is_in(self, release: Release) -> bool {
        self.facts().0.contains(&release.number())
    }

    /// Tells the user that our code is not llc's, and why.
    pub fn note(self, release: Release) -> Diagnostic {
        Diagnostic::note(format!("this differs from llc {release}, which {}", self.facts().1))
            .help("--as-llc gives llc's code")
    }
}
