//! Opcodes: their names, their shape in each release, and the maps between them.

use std::collections::BTreeSet;

use crate::layout::{ABSENT, Form, NO_INDEX, Operand, RELEASES, Shape, Sibling, Traits};
use crate::output::Output;
use crate::registers::Registers;
use crate::table::{Line, Numbering, Pool, Table, halve, list, narrow, number, release_rows};

pub fn write(
    opcodes: &Table,
    table: &Table,
    classes: &Numbering<&str>,
    registers: &Registers<'_>,
    out: &mut Output,
) {
    let (operands, name_count) = write_operands(table, classes, out);
    write_forms(table, &operands, name_count, out);
    let pseudo = write_traits(table, registers, out);

    let shape_lines: Vec<Line<'_>> = table.lines("shape").collect();
    let shapes: Vec<Shape> = shape_lines.iter().map(shape).collect();
    let is_pseudo = |history: &History| {
        let mut shapes = history.iter().filter_map(|&shape| shapes.get(usize::from(shape)));
        shapes.any(|shape| pseudo[usize::from(shape.traits)])
    };
    let mut opcodes = read_opcodes(opcodes, table);
    // Nearly all MIR has only pseudo opcodes. Side by side, they take a run fewer pages to load.
    opcodes.sort_by_key(|(_, history)| !is_pseudo(history));
    let pseudo_count = opcodes.partition_point(|(_, history)| is_pseudo(history));
    for (id, (name, _)) in opcodes[..pseudo_count].iter().enumerate() {
        out.constant("op", "Opcode", name, id);
    }
    let (names, histories): (Vec<_>, Vec<_>) = opcodes.into_iter().unzip();
    let shape_of = Vec::from_iter(
        (0..RELEASES).map(|row| histories.iter().map(|history| history[row]).collect()),
    );
    write_maps(&names, &shape_of, &shape_lines, out);
    let newest = names.iter().zip(&shape_of[RELEASES - 1]);
    let newest = Vec::from_iter(newest.map(|(name, &shape)| (shape != ABSENT).then_some(&**name)));
    crate::assembly::write(&Table::read("assembly"), &newest, out);
    crate::scheduling::write(&Table::read("scheduling"), &newest, out);
    out.names("OPCODES", &names);
    out.first_names("PSEUDO_OPCODES", "OPCODES", &names[..pseudo_count]);
    out.array("SHAPES", "Shape", &shapes);
    out.rows("SHAPE_OF", "u16", &shape_of, ABSENT);
}

/// An opcode's shape in each release.
type History = [u16; RELEASES];

fn read_opcodes(opcodes: &Table, table: &Table) -> Vec<(String, History)> {
    let histories: Vec<History> = table.lines("history").map(|line| history(&line)).collect();
    let mut all = Vec::new();
    for line in opcodes.lines("opcodes") {
        for (suffix, history) in line.fields[1..].iter().map(|member| halve(member, '=')) {
            all.push((format!("{}{suffix}", line.fields[0]), histories[number::<usize>(history)]));
        }
    }
    all
}

fn history(line: &Line<'_>) -> History {
    let mut shapes = [ABSENT; RELEASES];
    for (releases, shape) in line.fields.iter().map(|entry| halve(entry, ':')) {
        release_rows(releases).for_each(|row| shapes[row] = number(shape));
    }
    shapes
}

fn shape(line: &Line<'_>) -> Shape {
    let [form, traits, bytes, families, ..] = line.fields[..] else {
        panic!("a `shape` line is cut short")
    };
    let families = u16::from_str_radix(families, 16).expect("hex");
    Shape { form: number(form), traits: number(traits), families, bytes: number(bytes) }
}

/// Numbers the words that occur in one column of the lines of `kind`, in alphabetical order.
fn vocabulary<'a>(table: &'a Table, kind: &'a str, column: usize) -> Numbering<&'a str> {
    table
        .lines(kind)
        .flat_map(|line| list(line.fields[column]))
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect()
}

fn write_operands(
    table: &Table,
    classes: &Numbering<&str>,
    out: &mut Output,
) -> (Vec<Operand>, usize) {
    let (names, types) = (vocabulary(table, "operand", 0), vocabulary(table, "operand", 1));
    let operand = |line: Line<'_>| {
        let [name, ty, by_mode, constraints @ ..] = &line.fields[..] else {
            panic!("an `operand` line is cut short")
        };
        let by_mode: Vec<u16> = by_mode
            .split(',')
            .map(|name| if name == "-" { ABSENT } else { classes.of(name) })
            .collect();
        Operand {
            classes: std::array::from_fn(|mode| by_mode[mode % by_mode.len()]),
            ty: narrow(types.of(ty).into()),
            name: list(name).next().map_or(NO_INDEX, |name| narrow(names.of(name).into())),
            tied_to: constraints
                .iter()
                .find_map(|word| word.strip_prefix("tied="))
                .map_or(NO_INDEX, number),
            early_clobber: constraints.contains(&"early").into(),
        }
    };
    let operands: Vec<Operand> = table.lines("operand").map(operand).collect();
    out.enumeration("OpName", &names.items);
    out.enumeration("OperandType", &types.items);
    out.array("OPERANDS", "Operand", &operands);
    (operands, names.items.len())
}

fn write_forms(table: &Table, operands: &[Operand], name_count: usize, out: &mut Output) {
    let (mut lists, mut indices) = (Pool::new(), Numbering::new());
    let form = |line: Line<'_>| {
        let list: Vec<u16> = line.fields[1..].iter().map(|id| number(id)).collect();
        let mut index_of = vec![NO_INDEX; name_count];
        for (index, &id) in list.iter().enumerate() {
            if let Some(entry) = index_of.get_mut(usize::from(operands[usize::from(id)].name)) {
                *entry = narrow(index);
            }
        }
        let is_constrained =
            |operand: Operand| operand.tied_to != NO_INDEX || operand.early_clobber != 0;
        let has_constraints =
            list.iter().any(|&id| is_constrained(operands[usize::from(id)])).into();
        Form {
            operands: lists.add(list),
            defs: number(line.fields[0]),
            has_constraints,
            names: indices.add(index_of),
        }
    };
    out.array("FORMS", "Form", &table.lines("form").map(form).collect::<Vec<_>>());
    out.array("FORM_OPERANDS", "u16", &lists.items);
    out.rows("NAMED_INDICES", "u8", &indices.items, NO_INDEX);
}

fn bits<'a>(names: &Numbering<&'a str>, field: &'a str) -> u64 {
    list(field).map(|name| 1 << names.of(name)).sum()
}

/// Returns, for each line, whether its opcodes are pseudo opcodes.
fn write_traits(table: &Table, registers: &Registers<'_>, out: &mut Output) -> Vec<bool> {
    let (props, kinds) = (vocabulary(table, "traits", 0), vocabulary(table, "traits", 1));
    let mut implicit = Pool::new();
    let traits = |line: Line<'_>| Traits {
        props: bits(&props, line.fields[0]),
        kind: bits(&kinds, line.fields[1]),
        implicit_defs: implicit.add(list(line.fields[2]).map(|name| registers.named(name))),
        implicit_uses: implicit.add(list(line.fields[3]).map(|name| registers.named(name))),
    };
    let traits: Vec<Traits> = table.lines("traits").map(traits).collect();
    out.flags("InstProps", &props.items);
    out.flags("InstKind", &kinds.items);
    out.array("TRAITS", "Traits", &traits);
    out.array("IMPLICIT_REGISTERS", "PhysReg", &implicit.items);
    traits.iter().map(|traits| traits.props >> props.of("PSEUDO") & 1 == 1).collect()
}

fn write_maps(names: &[String], shape_of: &[Vec<u16>], shapes: &[Line<'_>], out: &mut Output) {
    let ids: Numbering<&str> = names.iter().map(String::as_str).collect();
    let mut maps = Numbering::new();
    let mut rows = vec![Vec::new(); RELEASES];
    for (row, shape_of) in rows.iter_mut().zip(shape_of) {
        for (from, name) in names.iter().enumerate() {
            let edits =
                shapes.get(usize::from(shape_of[from])).map_or(&[][..], |shape| &shape.fields[4..]);
            for (map, edit) in edits.iter().map(|edit| halve(edit, ':')) {
                let (cut, put) = halve(edit, '>');
                let (head, tail) =
                    name.rsplit_once(cut).unwrap_or_else(|| panic!("`{name}` lacks `{cut}`"));
                row.push(Sibling {
                    from: narrow(from),
                    map: maps.add(map),
                    to: ids.of(&format!("{head}{put}{tail}")),
                });
            }
        }
        row.sort_unstable();
    }
    out.enumeration("OpcodeMap", &maps.items);
    out.rows("SIBLINGS", "Sibling", &rows, Sibling { from: ABSENT, map: ABSENT, to: ABSENT });
}
