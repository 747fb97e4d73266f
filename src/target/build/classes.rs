//! Register classes: members, subclasses and the classes of sub-registers.

use bytemuck::Zeroable;

use crate::layout::{ABSENT, Class, ClassSet, Part, RELEASES, Register, Run};
use crate::output::Output;
use crate::registers::{REGISTER_IDS, Registers};
use crate::table::{self, Numbering, Pool, Table, narrow, number};

/// What the releases share.
struct Pools {
    sets: Numbering<ClassSet>,
    runs: Pool<Run>,
    parts: Pool<Part>,
}

/// One release's classes by number.
struct Listed {
    numbers: Vec<u16>,
    records: Vec<Class>,
    members: Vec<Vec<u16>>,
    unrelated: Vec<(usize, usize)>,
}

pub fn write(table: &Table, names: &Numbering<&str>, registers: &Registers<'_>, out: &mut Output) {
    let mut pools = Pools {
        sets: [ClassSet::EMPTY].into_iter().collect(),
        runs: Pool::new(),
        parts: Pool::new(),
    };
    let (mut numbers, mut records, mut register_records) = (Vec::new(), Vec::new(), Vec::new());
    for row in 0..RELEASES {
        let mut listed = list(table, names, registers, row, &mut pools);
        let holders = holders(&listed, registers, names, row, &mut pools.sets);
        find_subclasses(&mut listed, &holders, &mut pools.sets);
        numbers.push(listed.numbers);
        records.push(listed.records);
        register_records.push(holders);
    }
    for (id, name) in names.items.iter().enumerate() {
        out.constant("class", "RegClass", name, id);
    }
    out.names("CLASS_NAMES", &names.items);
    out.names(
        "LOWER_CLASS_NAMES",
        &names.items.iter().map(|name| name.to_lowercase()).collect::<Vec<_>>(),
    );
    out.rows("CLASS_NUMBERS", "u16", &numbers, ABSENT);
    out.rows("CLASSES", "Class", &records, Class::zeroed());
    out.rows("REGISTERS", "Register", &register_records, Register::zeroed());
    out.array("CLASS_SETS", "ClassSet", &pools.sets.items);
    out.array("CLASS_RUNS", "Run", &pools.runs.items);
    out.array("CLASS_PARTS", "Part", &pools.parts.items);
    out.array("CLASSES_BY_WIDTH", "[[u16; 2]; 4]", &by_width(names));
}

fn list(
    table: &Table,
    names: &Numbering<&str>,
    registers: &Registers<'_>,
    row: usize,
    pools: &mut Pools,
) -> Listed {
    let order = table.line_of("order", row).fields;
    let mut numbers = vec![ABSENT; names.items.len()];
    for (position, id) in order.iter().enumerate() {
        numbers[number::<usize>(id)] = narrow(position);
    }
    let position = |id| usize::from(numbers[number::<usize>(id)]);
    let (mut records, mut members) =
        (vec![Class::zeroed(); order.len()], vec![Vec::new(); order.len()]);
    for line in table.lines_of("class", row) {
        let [id, bits, allocatable, banks, runs @ ..] = &line.fields[..] else {
            panic!("a `class` line is cut short")
        };
        let ids = registers.expand(runs);
        let flags = [
            (*allocatable == "allocatable", Class::ALLOCATABLE),
            (banks.contains('s'), Class::SGPRS),
            (banks.contains('v'), Class::VGPRS),
            (banks.contains('a'), Class::AGPRS),
        ];
        records[position(id)] = Class {
            id: number(id),
            bits: number(bits),
            flags: flags.iter().filter(|(set, _)| *set).map(|(_, flag)| flag).sum(),
            members: pools.runs.add(even_runs(&ids)),
            ..Class::zeroed()
        };
        members[position(id)] = ids;
    }
    for line in table.lines_of("parts", row) {
        records[position(line.fields[0])].parts = pools.parts.add(parts(&line.fields[1..]));
    }
    let unrelated = table
        .lines_of("unrelated", row)
        .map(|line| (position(line.fields[0]), position(line.fields[1])));
    Listed { unrelated: unrelated.collect(), numbers, records, members }
}

fn even_runs(ids: &[u16]) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    for &id in ids {
        match runs.last_mut() {
            Some(run) if run.count == 1 && id > run.first => {
                *run = Run { step: id - run.first, count: 2, ..*run }
            }
            Some(run) if run.count > 1 && id == run.first + run.step * run.count => run.count += 1,
            _ => runs.push(Run { first: id, step: 0, count: 1 }),
        }
    }
    runs
}

fn parts(cells: &[&str]) -> impl Iterator<Item = Part> {
    cells.iter().scan(0, |end, cell| {
        let (class, count) = cell.split_once('*').unwrap_or((cell, "1"));
        *end += number::<u16>(count);
        let in_every_member = (!class.starts_with('~')).into();
        let class = table::list(class.trim_start_matches('~')).next().map_or(ABSENT, number);
        Some(Part { end: *end, class, in_every_member })
    })
}

/// Each register's record, with the classes that hold it.
fn holders(
    listed: &Listed,
    registers: &Registers<'_>,
    names: &Numbering<&str>,
    row: usize,
    sets: &mut Numbering<ClassSet>,
) -> Vec<Register> {
    let mut holding = vec![ClassSet::EMPTY; REGISTER_IDS];
    for (class, members) in listed.members.iter().enumerate() {
        members.iter().for_each(|&id| holding[usize::from(id)].insert(class));
    }
    let mut records = vec![Register { number: 0, base_class: ABSENT, classes: 0 }; REGISTER_IDS];
    for (position, id) in registers.order(row).into_iter().map(usize::from).enumerate() {
        records[id].number = narrow(position + 1);
        records[id].classes = sets.add(holding[id]);
    }
    for line in registers.table.lines_of("base", row) {
        let class = names.of(line.fields[0]);
        registers
            .expand(&line.fields[1..])
            .iter()
            .for_each(|&id| records[usize::from(id)].base_class = class);
    }
    records
}

/// A class is a subclass of each that holds all its members and is no wider, but for the listed
/// exceptions.
fn find_subclasses(listed: &mut Listed, registers: &[Register], sets: &mut Numbering<ClassSet>) {
    let mut subclasses = vec![ClassSet::EMPTY; listed.records.len()];
    for (class, members) in listed.members.iter().enumerate() {
        let mut holders: Vec<u16> =
            members.iter().map(|&id| registers[usize::from(id)].classes).collect();
        holders.dedup();
        let common = holders
            .iter()
            .map(|&set| sets.items[usize::from(set)])
            .reduce(|a, b| a.intersection(&b));
        let outer = (0..subclasses.len())
            .filter(|&outer| common.is_none_or(|common| common.contains(outer)));
        for outer in outer.filter(|&outer| listed.records[outer].bits <= listed.records[class].bits)
        {
            if !listed.unrelated.contains(&(outer, class)) {
                subclasses[outer].insert(class);
            }
        }
    }
    for (record, set) in listed.records.iter_mut().zip(subclasses) {
        record.subclasses = sets.add(set);
    }
}

/// For each width in dwords and each `Family`, the plain class and the one whose tuples start on an
/// even register.
fn by_width(names: &Numbering<&str>) -> Vec<[[u16; 2]; 4]> {
    let find =
        |name: String| names.items.iter().position(|&known| known == name).map(narrow::<u16>);
    let families = [("SGPR", "SGPR"), ("VGPR", "VReg"), ("AGPR", "AReg"), ("AV", "AV")];
    let classes = |dwords: u32| {
        families.map(|(single, tuple)| {
            let name = format!("{}_{}", if dwords == 1 { single } else { tuple }, 32 * dwords);
            let plain = find(name.clone()).unwrap_or(ABSENT);
            [plain, find(name + "_Align2").unwrap_or(plain)]
        })
    };
    (0..=32).map(classes).collect()
}
