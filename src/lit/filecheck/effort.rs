//! The work that one run of FileCheck may do, so that no pattern can hang a test.

use crate::diagnostic::Diagnostic;

const BASE_STEPS: usize = 50_000_000;
const STEPS_PER_BYTE: usize = 1000;

/// Plain text is compared or skipped about this many bytes at a time.
const BYTES_PER_STEP: usize = 32;

/// What it costs to keep a byte. This bounds memory too.
const STEPS_PER_BYTE_KEPT: usize = 4;

/// The steps that are left. One is about the time that a regex takes over a byte.
pub struct Effort(usize);

impl Effort {
    /// For an input and a check file that come to `bytes`.
    pub fn new(bytes: usize) -> Self {
        Self(BASE_STEPS.saturating_add(bytes.saturating_mul(STEPS_PER_BYTE)))
    }

    #[cfg(test)]
    pub fn of(steps: usize) -> Self {
        Self(steps)
    }

    pub fn spend(&mut self, steps: usize) -> Result<(), Diagnostic> {
        self.0 = self.0.saturating_sub(steps);
        if self.is_spent() {
            let error = Diagnostic::unsupported("the patterns can match in too many ways");
            return Err(error.help(
                "narrow their `.*` parts and repetitions, or split a long run of `-DAG` lines",
            ));
        }
        Ok(())
    }

    pub fn compare(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.spend(bytes / BYTES_PER_STEP)
    }

    pub fn keep(&mut self, bytes: usize) -> Result<(), Diagnostic> {
        self.spend(bytes.saturating_mul(STEPS_PER_BYTE_KEPT))
    }

    pub fn is_spent(&self) -> bool {
        self.0 == 0
    }
}
