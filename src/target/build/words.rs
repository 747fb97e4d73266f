//! Intrinsics, and the lists of names that only some releases know.

use crate::layout::{RELEASES, intrinsic};
use crate::output::{Output, upper_snake_case};
use crate::table::Table;

pub fn write(table: &Table, out: &mut Output) {
    write_known(table, "operand-flag", "OPERAND_FLAGS", out);
    write_known(table, "target-index", "TARGET_INDICES", out);
    write_known(table, "intrinsic", "INTRINSICS", out);

    let names = table.names("intrinsic");
    let mut flags = vec![vec![0; names.items.len()]; RELEASES];
    for line in table.lines("intrinsic") {
        for row in line.rows() {
            flags[row][usize::from(names.of(line.fields[0]))] =
                line.fields[1..].iter().map(|name| flag(name)).sum();
        }
    }
    out.rows("INTRINSIC_FLAGS", "u8", &flags, 0);
    for (id, name) in names.items.iter().enumerate() {
        out.constant(
            "intrinsic",
            "Intrinsic",
            &upper_snake_case(name.trim_start_matches("llvm.")),
            id,
        );
    }
}

fn flag(name: &str) -> u8 {
    match name {
        "overloaded" => intrinsic::OVERLOADED,
        "convergent" => intrinsic::CONVERGENT,
        "reads" => intrinsic::READS,
        "writes" => intrinsic::WRITES,
        _ => panic!("`{name}` is no property of an intrinsic"),
    }
}

/// The names on the lines of `kind` as `NAME`, and a bit for each release that knows them as
/// `NAME_KNOWN`.
pub fn write_known(table: &Table, kind: &str, name: &str, out: &mut Output) {
    let names = table.names(kind);
    let mut known = vec![0_u8; names.items.len()];
    for line in table.lines(kind) {
        known[usize::from(names.of(line.fields[0]))] |= line.rows().map(|row| 1 << row).sum::<u8>();
    }
    out.names(name, &names.items);
    out.array(&format!("{name}_KNOWN"), "u8", &known);
}
