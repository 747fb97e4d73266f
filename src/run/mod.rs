//! `mirpass run`: executes a kernel or a function on the CPU, lane by lane.
//!
//! `compile` steps each instruction once, over a domain that records the primitives as micro
//! operations. `machine` then runs those on rows of 64 lanes.

mod compile;
mod dispatch;
mod fault;
mod fill;
mod inputs;
mod launch;
mod machine;
mod program;
mod results;
pub mod trial;

pub use compile::Layout;
pub use dispatch::work_items;
pub use fill::mix;
pub use launch::{Argument, Launch, RegisterValue, Trace, WaveId};
pub use results::{Buffer, Change, Execution, Observer, Register, Stop, Traced};

use crate::diagnostic::{Diagnostic, Source};
use crate::target::Release;
use crate::text::{File, ReadOptions, Strictness};

impl Launch {
    /// Runs the code in `source`.
    pub fn run(&self, source: Source<'_>) -> Result<Execution, Stop> {
        self.run_observed(source, &mut ())
    }

    /// The same, telling `observer` of its progress and of what [`Launch::trace`] asks for.
    pub fn run_observed(
        &self,
        source: Source<'_>,
        observer: &mut dyn Observer,
    ) -> Result<Execution, Stop> {
        let release = |number| {
            Release::from_number(number)
                .ok_or_else(|| Diagnostic::error(format!("LLVM {number} is not known")))
        };
        let options = ReadOptions {
            release: self.llvm.map(release).transpose()?,
            cpu: self.cpu.clone(),
            features: self.features.clone(),
            strictness: Strictness::Lenient,
            ..ReadOptions::default()
        };
        self.run_file(&File::open(source, &options)?, observer)
    }

    pub(crate) fn run_file(
        &self,
        file: &File,
        observer: &mut dyn Observer,
    ) -> Result<Execution, Stop> {
        let (cx, func) = compile::read(file, compile::launched(file, self)?, self)?;
        let linked = compile::link(file, &cx, &func, self, Layout::Packed, &Default::default())?;
        let compile::Linked { program, memory, .. } = linked;
        machine::run_grid(&program, memory, self, file.source(), observer)
    }
}
