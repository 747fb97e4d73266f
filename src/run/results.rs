//! What a run gives back.

use std::collections::BTreeMap;
use std::fmt;

use super::WaveId;
use crate::diagnostic::Diagnostic;

/// A run that came to its end.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Execution {
    /// The name of what ran.
    pub function: String,
    /// Those of the arguments, and then those of the registers, each in order.
    pub buffers: Vec<Buffer>,
    /// Under a seed, each stretch of memory outside the buffers that was written.
    pub stored: Vec<Buffer>,
    /// What the first wave ended with: the registers that its last instruction uses, and those that
    /// were asked for.
    pub registers: Vec<Register>,
    /// How many instructions of each kind the waves executed.
    pub counts: BTreeMap<&'static str, u64>,
}

/// A buffer after the run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Buffer {
    /// Such as `argument 1`.
    pub name: String,
    /// Its contents.
    pub bytes: Vec<u8>,
    /// The offsets of the bytes that depend on a value never written, in order.
    pub undefined: Vec<u64>,
}

/// A register's contents.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Register {
    /// As MIR spells it, with a dword's number in brackets if it is a part of a virtual register.
    pub name: String,
    /// The register that was asked for or used, of which this is one dword.
    pub whole: String,
    /// One dword for each lane, or just one if it is scalar. None is a value never written.
    pub lanes: Vec<Option<u32>>,
}

/// Why a run gave no result.
#[derive(Clone, Debug)]
pub enum Stop {
    /// The program did something wrong, or reached a limit.
    Fault(Diagnostic),
    /// The file or the launch is wrong, or an instruction has no meaning here.
    Trouble(Diagnostic),
}

impl Stop {
    /// What happened, and where.
    pub fn diagnostic(&self) -> &Diagnostic {
        let (Self::Fault(diagnostic) | Self::Trouble(diagnostic)) = self;
        diagnostic
    }
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.diagnostic().message())
    }
}

impl std::error::Error for Stop {}

impl From<Diagnostic> for Stop {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Trouble(diagnostic)
    }
}

/// Watches a run.
pub trait Observer {
    /// So many of all the workgroups have ended. It is also called, with no change, while one runs.
    fn progress(&mut self, _done: u64, _all: u64) {}
    /// An instruction has been executed.
    fn trace(&mut self, _traced: &Traced<'_>) {}
}

impl Observer for () {}

/// An instruction that a wave has executed.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Traced<'a> {
    /// Who executed it.
    pub wave: WaveId,
    /// The number of its line.
    pub line: usize,
    /// That line, less the indentation.
    pub text: &'a str,
    /// The registers that it changed.
    pub changes: Vec<Change>,
}

/// A change to one dword of a register.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Change {
    /// The new contents.
    pub register: Register,
    /// A bit for each lane that differs from before.
    pub lanes: u64,
}
