//! Registers, sub-register indices, masks and callee-saved lists.

use std::collections::HashMap;

use bytemuck::Zeroable;

use crate::layout::{ABSENT, RELEASES, Stretch, SubRegister, UnitSet, register, sub_register};
use crate::output::{Output, upper_snake_case};
use crate::table::{Numbering, Pool, Table, halve, narrow, number};

/// How many ids each kind has.
pub const REGISTER_IDS: usize = (register::VGPRS.end as usize) << register::WIDTH_BITS;
const SUB_REGISTER_IDS: usize =
    (sub_register::MAX_HALVES as usize + 1) << sub_register::OFFSET_BITS;

pub struct Registers<'a> {
    pub table: &'a Table,
    specials: HashMap<&'a str, u16>,
}

fn span(text: &str) -> (u32, u32) {
    let (offset, halves) = halve(text, '+');
    (number(offset), number(halves))
}

fn id(unit: u32, halves: u32) -> u16 {
    register::id(unit, halves)
        .unwrap_or_else(|| panic!("no register has {halves} halves from unit {unit}"))
}

fn sub_register_id(text: &str) -> u16 {
    let (offset, halves) = span(text);
    sub_register::id(offset, halves)
}

impl<'a> Registers<'a> {
    pub fn new(table: &'a Table) -> Self {
        let specials = table.lines("special").map(|line| {
            let (offset, halves) = span(line.fields[1]);
            let first = 2 * register::SPECIALS.start + offset;
            assert!(
                first + halves <= 2 * (register::SPECIALS.end - 1),
                "the named registers have outgrown their slots"
            );
            (line.fields[0], id(first, halves))
        });
        Self { table, specials: specials.collect() }
    }

    /// The id of a register given by its whole name.
    pub fn named(&self, name: &str) -> u16 {
        self.specials
            .get(name)
            .copied()
            .unwrap_or_else(|| panic!("`{name}` is not a named register"))
    }

    /// The ids in a list of runs.
    pub fn expand(&self, runs: &[&str]) -> Vec<u16> {
        let mut ids = Vec::new();
        for run in runs {
            let [bank, width, first, last, step] =
                run.split([':', '-', '/']).collect::<Vec<_>>()[..]
            else {
                ids.push(self.named(run));
                continue;
            };
            let slots = match bank {
                "sgpr" => register::SGPRS,
                "vgpr" => register::VGPRS,
                "agpr" => register::AGPRS,
                _ => register::TTMPS,
            };
            let (stride, halves) =
                if width == "half" { (1, 1) } else { (2, 2 * number::<u32>(width)) };
            let indices = (number::<u32>(first)..=number(last)).step_by(number(step));
            ids.extend(indices.map(|index| id(2 * slots.start + stride * index, halves)));
        }
        ids
    }

    /// A release's registers in the order of its numbers.
    pub fn order(&self, row: usize) -> Vec<u16> {
        self.expand(&self.table.line_of("order", row).fields)
    }

    pub fn write(&self, out: &mut Output) {
        self.write_specials(out);
        self.write_sub_registers(out);
        self.write_masks(out);

        let mut summaries = vec![0_u8; REGISTER_IDS];
        for row in 0..RELEASES {
            self.order(row).into_iter().for_each(|id| summaries[usize::from(id)] |= 1 << row);
        }
        for id in self.table.lines("constant").flat_map(|line| self.expand(&line.fields)) {
            summaries[usize::from(id)] |= register::CONSTANT;
        }
        out.array("REGISTER_SUMMARIES", "u8", &summaries);
    }

    fn write_specials(&self, out: &mut Output) {
        let names = self.table.names("special").items;
        let ids: Vec<u16> = names.iter().map(|name| self.named(name)).collect();
        for (name, id) in names.iter().zip(&ids) {
            out.constant("reg", "PhysReg", &upper_snake_case(name), id);
        }
        out.names("SPECIALS", &names);
        out.array("SPECIAL_REGISTERS", "PhysReg", &ids);
        crate::register_names::write(names.into_iter().zip(ids), out);
    }

    fn write_sub_registers(&self, out: &mut Output) {
        let names: Numbering<_> =
            self.table.lines("subreg").map(|line| (line.fields[1], line.fields[0])).collect();
        let ids: Vec<u16> = names.items.iter().map(|(_, span)| sub_register_id(span)).collect();
        let mut name_of = vec![ABSENT; SUB_REGISTER_IDS];
        for (index, (&(name, _), &id)) in names.items.iter().zip(&ids).enumerate() {
            assert_eq!(
                name_of[usize::from(id)],
                ABSENT,
                "`{name}` is a second name for one sub-register"
            );
            name_of[usize::from(id)] = narrow(index);
            out.constant("sub", "SubReg", &upper_snake_case(name), id);
        }
        out.names(
            "SUB_REGISTER_NAMES",
            &names.items.iter().map(|(name, _)| name).collect::<Vec<_>>(),
        );
        out.array("SUB_REGISTER_IDS", "SubReg", &ids);
        out.array("SUB_REGISTER_NAME_OF", "u16", &name_of);

        let (records, numbers): (Vec<_>, Vec<_>) =
            (0..RELEASES).map(|row| self.sub_registers(row)).unzip();
        out.rows("SUB_REGISTERS", "SubRegister", &records, SubRegister::zeroed());
        out.rows("SUB_REGISTER_NUMBERS", "u16", &numbers, 0);
    }

    /// A release's indices by number, and their numbers by id. Number 0 is the whole register.
    fn sub_registers(&self, row: usize) -> (Vec<SubRegister>, Vec<u16>) {
        let lanes: HashMap<u16, u64> = (self.table.lines_of("subreg", row))
            .map(|line| {
                (
                    sub_register_id(line.fields[0]),
                    u64::from_str_radix(line.fields[2], 16).expect("hex"),
                )
            })
            .collect();
        let mut records = vec![SubRegister { lanes: u64::MAX, id: 0, rank: 0 }];
        let mut numbers = vec![0; SUB_REGISTER_IDS];
        for id in self.table.line_of("subreg-order", row).fields.into_iter().map(sub_register_id) {
            numbers[usize::from(id)] = narrow(records.len());
            let rank = narrow(lanes.keys().filter(|&&other| other < id).count());
            records.push(SubRegister { lanes: lanes[&id], id: id.into(), rank });
        }
        (records, numbers)
    }

    fn write_masks(&self, out: &mut Output) {
        let masks = self.table.names("mask");
        let mut preserved = vec![vec![UnitSet::EMPTY; masks.items.len()]; RELEASES];
        for line in self.table.lines("mask") {
            let units = units_of(&self.expand(&line.fields[1..]));
            line.rows()
                .for_each(|row| preserved[row][usize::from(masks.of(line.fields[0]))] = units);
        }
        for (id, name) in masks.items.iter().enumerate() {
            out.constant("mask", "RegMask", &upper_snake_case(name), id);
        }
        crate::words::write_known(self.table, "mask", "MASKS", out);
        out.rows("PRESERVED_UNITS", "UnitSet", &preserved, UnitSet::EMPTY);

        let (conventions, mut pool) = (self.table.names("saved"), Pool::new());
        let mut lists = vec![vec![Stretch::default(); conventions.items.len()]; RELEASES];
        for line in self.table.lines("saved") {
            let list = pool.add(self.expand(&line.fields[1..]));
            line.rows()
                .for_each(|row| lists[row][usize::from(conventions.of(line.fields[0]))] = list);
        }
        let labels: Vec<_> = conventions.items.iter().map(|name| name.replace('-', "_")).collect();
        out.enumeration("SavedList", &labels.iter().map(String::as_str).collect::<Vec<_>>());
        out.rows("SAVED_LISTS", "Stretch", &lists, Stretch::default());
        out.array("SAVED_REGISTERS", "PhysReg", &pool.items);
        let units =
            |list: &Stretch| units_of(&pool.items[list.start as usize..][..list.len as usize]);
        let saved_units: Vec<Vec<_>> =
            lists.iter().map(|row| row.iter().map(units).collect()).collect();
        out.rows("SAVED_UNITS", "UnitSet", &saved_units, UnitSet::EMPTY);
    }
}

fn units_of(registers: &[u16]) -> UnitSet {
    let mut units = UnitSet::EMPTY;
    registers
        .iter()
        .copied()
        .flat_map(register::units)
        .for_each(|unit| units.insert(unit as usize));
    units
}
