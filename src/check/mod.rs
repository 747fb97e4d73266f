//! Proves finished frame code by symbolic execution. It shares no logic with the passes, so none of
//! their mistakes.
//!
//! [`program`] turns the function into steps, [`flow`] carries a [`state`] of symbolic [`values`]
//! through them, and [`rules`] says what each step must satisfy.
//!
//! # The lattice
//!
//! Each register and each dword of scratch memory is a *place* that holds a symbolic value. A
//! vector place holds two: one for the lanes that the function's own control flow has switched on
//! (*running*), one for the rest (*resting*), and under either, a value for any lane that was
//! written by its number. Given the original function too, both run in step over one table of
//! values, so that an instruction reads the same in both if the values are identical.
//!
//! Where paths meet, places that are equal on every path get one new value: states are ordered by
//! the equalities that they keep. Stack addresses stay linear sums and lane masks stay decision
//! diagrams. A loop's head starts from the guess that nothing changes, and each sweep over the
//! function weakens the guesses that it belies. Only the sweep that belies none, the fixed point,
//! may report faults.
//!
//! # Blind spots
//!
//! - Every path of the control flow graph is taken to be possible, and a lane that a branch
//!   switches off is taken to follow one. So a write by the running lanes replaces their value, as
//!   it does in LLVM's own liveness.
//! - The body's loads and stores are taken to stay inside their objects, and callees to keep their
//!   convention.
//! - What an instruction of the body writes is what its operands say, and what is not live in the
//!   original may be overwritten.
//! - A buffer descriptor or `$flat_scr` that is loaded from memory is taken to be right, once it
//!   has the wave's offset.
//! - Timing is not modelled: [`waits`] proves wait counts on its own.

pub mod baseline;
mod checker;
mod file;
mod flow;
pub mod output;
mod program;
mod rules;
mod state;
mod values;
mod verdict;
mod waits;

pub use file::{Checked, Inputs, Subject, Trouble};
pub use verdict::{Unknowns, Verdict};
pub use waits::{StrongWaits, check_waits};

use crate::mir::{Context, Function};

/// Proves that `after` keeps its calling convention and, given `before`, that it is a faithful
/// lowering of that.
pub fn check_function(cx: &Context, before: Option<&Function>, after: &Function) -> Verdict {
    match checker::Checker::new(cx, before, after) {
        Ok(checker) => checker.verdict(),
        // What cannot be compared may still be seen to break the convention.
        Err(doubt) => match before.map(|_| check_function(cx, None, after)) {
            Some(broken @ Verdict::Broken(_)) => broken,
            _ => Verdict::Unknown(doubt),
        },
    }
}
