//! Reads and prints MIR. [`File`] indexes a file and reads its functions one by one;
//! [`print_function`] writes one.

mod buffer;
mod delay_alu;
mod documents;
mod file;
mod float;
mod grammar;
mod ir;
pub mod log;
mod mnemonics;
mod not_mir;
mod novelties;
mod print;
mod read;
mod release_choice;
mod scanner;
mod spelling;
mod spread;
mod successors;
mod yaml;

pub use buffer::Buffer;
pub use file::{File, MAX_INPUT_BYTES, ReadOptions, Strictness};
pub use ir::{GlobalSymbol, MetadataValue, SymbolKind};
pub use print::{Detail, Printer, print_function, usual_bytes};
pub use spelling::{prop_key, push_integer, push_name};
pub use spread::join_workers;
pub use yaml::push_scalar;

type Result<T> = std::result::Result<T, crate::diagnostic::Diagnostic>;

/// How deep YAML collections and IR types may nest.
const MAX_NESTING: usize = 64;
