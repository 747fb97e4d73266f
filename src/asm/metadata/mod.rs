//! What each runtime is told of the functions that it starts.

mod descriptor;
mod document;
mod hsa;
mod kernel_arguments;
mod mesa;
mod pal;
mod pal_registers;

pub use descriptor::kernel_descriptor;
pub use hsa::hsa_metadata;
pub use mesa::{configuration, kernel_code};
pub use pal::Pal;

use super::resources::{Profile, Program};

/// A function that something outside the module may start.
pub struct Entry<'f> {
    /// Its index among the module's functions.
    pub index: usize,
    pub profile: Profile<'f>,
    pub program: Program,
    pub has_dynamic_lds: bool,
}
