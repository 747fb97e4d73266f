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

    // instruction-select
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
