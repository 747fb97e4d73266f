//! How each opcode is written in assembly, and the names that its operands' values have there.

use crate::layout::{ABSENT, FAMILIES, Hole, Stretch, Symbol, Template, Wording};
use crate::output::Output;
use crate::table::{Line, Numbering, Pool, Table, halve, list, narrow, number};

/// `opcodes` has the name of each id that the table's release has.
pub fn write(table: &Table, opcodes: &[Option<&str>], out: &mut Output) {
    let mut text = Pool::new();
    write_templates(table, &mut text, out);
    let recipes = Vec::from_iter(table.lines("recipe").map(|line| recipe(&line)));
    out.array("RECIPES", "[Wording; FAMILIES]", &recipes);
    write_opcodes(table, opcodes, &mut text, out);
    write_symbols(table, &mut text, out);
    out.text("ASSEMBLY_TEXT", str::from_utf8(&text.items).expect("the table is text"));

    let ids: Numbering<&str> = opcodes.iter().flatten().copied().collect();
    let known = Vec::from_iter((0..).zip(opcodes).filter_map(|(id, name)| name.and(Some(id))));
    let id = |name| known[usize::from(ids.of(name))];
    let halves = table.lines("halves").map(|line| [0, 1, 2].map(|at| id(line.fields[at])));
    out.array("HALVES", "[u16; 3]", &halves.collect::<Vec<[u16; 3]>>());
}

fn hex(digits: &str) -> u16 {
    u16::from_str_radix(digits, 16).expect("hex")
}

fn write_templates(table: &Table, text: &mut Pool<u8>, out: &mut Output) {
    let (mut fields, mut holes) = (Numbering::new(), Pool::new());
    let mut add = |words: &str| text.add(words.replace('~', " ").bytes());
    let template = |line| {
        let Line { fields: line, .. } = line;
        let (mut rest, mut own) = (line.get(1).copied().unwrap_or(""), Vec::new());
        while let Some((before, opened)) = rest.split_once('{') {
            let (hole, after) = halve(opened, '}');
            let (field, place) = halve(hole, ':');
            let (operand, name) = place.split_once(':').unwrap_or((place, ""));
            let (field, operand) = (fields.add(field), number(operand));
            own.push(Hole { before: add(before), name: add(name), field, operand });
            rest = after;
        }
        Template { holes: holes.add(own), end: add(rest), bytes: number(line[0]) }
    };
    let templates = Vec::from_iter(table.lines("template").map(template));
    out.array("TEMPLATES", "Template", &templates);
    out.array("HOLES", "Hole", &holes.items);
    out.enumeration("Field", &fields.items);
}

fn recipe(line: &Line<'_>) -> [Wording; FAMILIES] {
    let mut by_family = [Wording { mnemonic: 0, template: ABSENT }; FAMILIES];
    for (families, rest) in line.fields.iter().map(|entry| halve(entry, ':')) {
        let (mnemonic, template) = halve(rest, ':');
        for family in (0..FAMILIES).filter(|family| hex(families) >> family & 1 == 1) {
            by_family[family] = Wording { mnemonic: number(mnemonic), template: number(template) };
        }
    }
    by_family
}

/// Each opcode's recipe, and the place among the mnemonics from which that recipe counts.
fn write_opcodes(table: &Table, opcodes: &[Option<&str>], text: &mut Pool<u8>, out: &mut Output) {
    let mut by_name = Vec::from_iter(opcodes.iter().zip(0..).filter(|(name, _)| name.is_some()));
    by_name.sort_unstable();
    let mut ids = by_name.into_iter().map(|(_, id): (_, usize)| id);
    let (mut entries, mut mnemonics) = (vec![[ABSENT; 2]; opcodes.len()], Vec::<Stretch>::new());
    for line in table.lines("opcodes") {
        let first = narrow(mnemonics.len());
        mnemonics.extend(list(line.fields[0]).map(|mnemonic| text.add(mnemonic.bytes())));
        for run in &line.fields[1..] {
            let (recipe, times) = run.split_once('*').unwrap_or((run, "1"));
            for _ in 0..number(times) {
                entries[ids.next().expect("no more recipes than opcodes")] =
                    [number(recipe), first];
            }
        }
    }
    assert!(ids.next().is_none(), "an opcode has no recipe");
    out.array("RECIPE_OF", "[u16; 2]", &entries);
    out.array("MNEMONICS", "Stretch", &mnemonics);
}

fn write_symbols(table: &Table, text: &mut Pool<u8>, out: &mut Output) {
    let kinds = table.names("symbol");
    let symbol = |line: Line<'_>| Symbol {
        kind: narrow(kinds.of(line.fields[0]).into()),
        value: number(line.fields[1]),
        name: text.add(line.fields[2].bytes()),
        dialects: hex(line.fields[3]),
    };
    out.array("SYMBOLS", "Symbol", &Vec::from_iter(table.lines("symbol").map(symbol)));
    out.enumeration("SymbolKind", &kinds.items);
}
