//! Runs, proves, explains and diffs machine-level passes on LLVM MIR for AMD GPUs, with no LLVM
//! installed.
//!
//! [`run`] takes MIR text to MIR text as `llc -run-pass` does, under [`Options`] that may include a
//! pass of the caller's own, written against [`MachineFunction`]. [`run_captured`] runs any command
//! of the `mirpass` program in process; with `--format=json`, that is how a program gets the
//! answers of `check`, `validate`, `report` and `diff`.
//!
//! ```
//! use mirpass::{Color, Options, Source};
//!
//! let mir = "\
//! name: f
//! tracksRegLiveness: true
//! machineFunctionInfo: { stackPtrOffsetReg: '$sgpr32' }
//! body: |
//!   bb.0:
//!     $vgpr40 = V_MOV_B32_e32 1, implicit $exec
//!     SI_RETURN
//! ";
//! let source = Source::new("f.mir", mir);
//! let options = Options::parse(["--llvm=22", "-mcpu=gfx1100", "-run-pass=prologepilog"])?;
//! let outcome = mirpass::run(source, &options);
//! for diagnostic in outcome.diagnostics() {
//!     eprint!("{}", diagnostic.render(source, Color::Plain));
//! }
//! let save = "SCRATCH_STORE_DWORD_SADDR killed $vgpr40";
//! assert!(outcome.output().is_some_and(|text| text.contains(save)));
//! # Ok::<(), mirpass::Diagnostic>(())
//! ```

#![warn(missing_docs)]

mod analysis;
mod asm;
mod check;
mod cli;
mod diagnostic;
mod diff;
mod driver;
mod edit;
mod lit;
mod mir;
#[path = "../passes/mod.rs"]
mod passes;
mod pipeline;
mod report;
mod run;
mod semantics;
mod target;
mod text;
mod validate;
mod verify;

pub use cli::{Captured, main, run_captured};
pub use diagnostic::{Color, Diagnostic, Severity, Source};
pub use driver::{Options, Outcome, run};
pub use pipeline::api::*;

/// Executes MIR on the CPU, as `mirpass run` does. Start from [`interpreter::Launch`].
pub mod interpreter {
    pub use crate::run::{
        Argument, Buffer, Change, Execution, Launch, Observer, Register, RegisterValue, Stop,
        Trace, Traced, WaveId,
    };
}
