//! What a pass is, and the manager that orders, times, dumps and verifies.

mod external;
mod manager;
mod pass;

pub use external::api::MachineFunction;
pub use external::{ExternalPass, api};
pub use manager::{Audit, Job, Pipeline, Record, Selection, Step};
pub use pass::{Analyses, Analysis, IdlePass, Pass, Stage, Work};
