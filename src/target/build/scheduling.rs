//! How long the newest release's opcodes take, and which two make a dual instruction.

use std::collections::HashMap;

use crate::layout::{ABSENT, Half, NO_INDEX, Timing};
use crate::output::Output;
use crate::table::{Line, Numbering, Table, list, narrow, number};

/// `opcodes` has each id's name, if the newest release has it.
pub fn write(table: &Table, opcodes: &[Option<&str>], out: &mut Output) {
    write_models(table, out);
    write_timings(table, opcodes, out);
    write_halves(table, opcodes, out);
}

/// A processor of older releases only has the first model.
fn write_models(table: &Table, out: &mut Output) {
    let models = Vec::from_iter(table.lines("model"));
    let model = |name| models.iter().position(|line| line.fields.contains(name)).map_or(0, narrow);
    let processors = Table::read("processors");
    let processors = processors.names("processor");
    out.array::<u8>("MODEL_OF", "u8", &Vec::from_iter(processors.items.iter().map(model)));
}

fn write_timings(table: &Table, opcodes: &[Option<&str>], out: &mut Output) {
    let lines = Vec::from_iter(table.lines("timing"));
    let names: Numbering<&str> = lines.iter().flat_map(|line| list(line.fields[0])).collect();
    let traits = |line: &Line<'_>| list(line.fields[0]).map(|name| 1 << names.of(name)).sum();
    let by_format = |field: &&str| {
        let (wide, small) = field.split_once('/').unwrap_or((field, field));
        [timing(wide), timing(small)]
    };
    let rows = lines.iter().map(|line| line.fields[1..].iter().map(by_format).collect());
    out.flags("PipeTraits", &names.items);
    out.array::<u8>("PIPE_TRAITS", "u8", &Vec::from_iter(lines.iter().map(traits)));
    out.rows("TIMINGS", "[Timing; 2]", &Vec::from_iter(rows), [timing("0,0"); 2]);

    let runs = Vec::from_iter(table.lines("from"));
    let timing_of = |name: &Option<&str>| {
        let after = name.map(|name| runs.partition_point(|run| run.fields[0] <= name));
        after.map_or(NO_INDEX, |after| number(runs[after - 1].fields[1]))
    };
    out.array("TIMING_OF", "u8", &Vec::from_iter(opcodes.iter().map(timing_of)));
}

fn timing(field: &str) -> Timing {
    let cycles: Vec<u16> = field.split(',').map(number).collect();
    let result = |index: usize| cycles.get(2 + index).copied().unwrap_or(cycles[1]);
    Timing { busy: cycles[0], latency: cycles[1], results: [result(0), result(1)] }
}

fn write_halves(table: &Table, opcodes: &[Option<&str>], out: &mut Output) {
    let ids: HashMap<&str, u16> =
        opcodes.iter().zip(0..).filter_map(|(&name, id)| Some((name?, id))).collect();
    let encodings = table.names("half");
    let (mut halves, mut duals) = (Vec::new(), Vec::new());
    for encoding in &encodings.items {
        let mut sides = [Numbering::new(), Numbering::new()];
        let lines = table.lines("half").filter(|line| line.fields[0] == *encoding);
        let mut row = Vec::from_iter(lines.map(|line| {
            let [x, y] = [0, 1].map(|side| {
                let name = list(line.fields[2 + side]).next();
                name.map_or(NO_INDEX, |name| narrow(sides[side].add(name).into()))
            });
            Half { opcode: ids[line.fields[1]], x, y }
        }));
        row.sort_by_key(|half| half.opcode);
        halves.push(row);
        let mut square = vec![ABSENT; Half::MOST * Half::MOST];
        assert!(sides.iter().all(|names| names.items.len() <= Half::MOST), "raise `Half::MOST`");
        for (x, row) in sides[0].items.iter().zip(square.chunks_mut(Half::MOST)) {
            for (y, dual) in sides[1].items.iter().zip(row) {
                *dual = ids[&*format!("V_DUAL_{x}_X_{y}_{encoding}")];
            }
        }
        duals.push(square);
    }
    out.enumeration("DualEncoding", &encodings.items);
    out.rows("DUAL_HALVES", "Half", &halves, Half { opcode: ABSENT, x: NO_INDEX, y: NO_INDEX });
    out.rows("DUALS", "u16", &duals, ABSENT);
}
