//! Machine functions as typed data. Nothing here knows how they are spelled.

mod align;
mod block;
mod budget;
mod cfg;
mod context;
mod cursor;
mod frame;
mod function;
mod info;
mod inst;
mod layout;
mod memory;
mod module;
mod names;
mod operand;
mod side_tables;
mod types;
mod uses;
mod vreg;

pub use align::Align;
pub use block::*;
pub use budget::AGPR_ALIGNMENT;
pub use context::*;
pub use cursor::*;
pub use frame::*;
pub use function::*;
pub use info::*;
pub use inst::*;
pub use memory::*;
pub use module::*;
pub use names::*;
pub use operand::*;
pub use side_tables::*;
pub use types::*;
pub use uses::*;
pub use vreg::*;
