//! Turns the text in `../tables/` into flat arrays and constants, so that a run builds nothing at
//! start-up.
//!
//! The tables are committed, so a fault in them is a fault of ours: this program panics on it.

mod assembly;
mod classes;
#[allow(dead_code, reason = "some of it is for the crate alone")]
#[path = "../layout.rs"]
mod layout;
mod opcodes;
mod output;
mod processors;
mod register_names;
mod registers;
mod scheduling;
mod table;
mod words;

use output::Output;
use table::Table;

fn main() {
    println!("cargo::rerun-if-changed={}", table::FOLDER);
    let mut out = Output::default();
    let (register_table, class_table) = (Table::read("registers"), Table::read("classes"));
    let registers = registers::Registers::new(&register_table);
    let classes = class_table.names("name");

    registers.write(&mut out);
    classes::write(&class_table, &classes, &registers, &mut out);
    opcodes::write(&Table::read("opcodes"), &Table::read("shapes"), &classes, &registers, &mut out);
    processors::write(&Table::read("processors"), &mut out);
    words::write(&Table::read("words"), &mut out);
    out.finish();
}
