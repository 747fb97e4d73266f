//! How releases differ in what their verifiers refuse.

use super::Release;

impl Release {
    /// The verifier counts a frame index as a literal; later, as a register.
    pub(crate) fn counts_frame_index_as_literal(self) -> bool {
        !self.since(20)
    }
}
