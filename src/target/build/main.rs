//! Turns the text in `../tables/` into flat arrays and constants, so that a run builds nothing at start-up.
//!
//! The tables are committed, so a fault in them is a fault of ours: this program panics on it.

mod classes;
#[path = "../layout.rs"]
mod layout;
mod opcodes;
mod output;
mod processors;
mod registers;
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

    // A program at a fixed address is spared some 10,000 relocations at each start, which a small run notices.
    let is = |key, value| std::env::var(key).is_ok_and(|set| set == value);
    let is_static = std::env::var("CARGO_CFG_TARGET_FEATURE").is_ok_and(|features| features.contains("crt-static"));
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        println!("cargo::rustc-link-arg-bins=-no-pie");
        // With its own copy of the unwinder it has one library fewer to load.
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state");
    }
}
