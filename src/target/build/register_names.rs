//! The text of all registers' names. A tuple's is a slice of its bank's `vgpr0_vgpr1_vgpr2_...`.

use std::ops::Range;

use crate::layout::{Spelling, register};
use crate::output::Output;
use crate::registers::REGISTER_IDS;
use crate::table::narrow;

const BANKS: [(&str, Range<u32>); 4] = [
    ("sgpr", register::SGPRS),
    ("vgpr", register::VGPRS),
    ("agpr", register::AGPRS),
    ("ttmp", register::TTMPS),
];

struct Spellings {
    text: String,
    by_id: Vec<Spelling>,
}

pub fn write<'a>(specials: impl Iterator<Item = (&'a str, u16)>, out: &mut Output) {
    let mut all = Spellings { text: String::new(), by_id: vec![Spelling::default(); REGISTER_IDS] };
    for (name, id) in [("noreg", 0)].into_iter().chain(specials) {
        all.add(id, name);
    }
    BANKS.into_iter().for_each(|(prefix, slots)| all.add_tuples(prefix, slots));
    BANKS.into_iter().for_each(|(prefix, slots)| all.add_halves(prefix, slots));
    out.text("REGISTER_NAMES", &all.text);
    out.array("REGISTER_SPELLINGS", "Spelling", &all.by_id);
}

impl Spellings {
    fn add(&mut self, id: u16, name: &str) {
        self.text.push_str(name);
        self.end(id, self.text.len() - name.len());
    }

    /// Gives `id` the text from `start` on.
    fn end(&mut self, id: u16, start: usize) {
        let spelling = Spelling { start: narrow(start), len: narrow(self.text.len() - start) };
        let earlier = std::mem::replace(&mut self.by_id[usize::from(id)], spelling);
        assert_eq!(earlier.len, 0, "`{}` has the place of another register", &self.text[start..]);
    }

    fn add_tuples(&mut self, prefix: &str, slots: Range<u32>) {
        let mut firsts = Vec::new();
        for last in slots.clone() {
            firsts.push((last, self.text.len()));
            self.text += &format!("{prefix}{}", last - slots.start);
            for &(first, start) in &firsts {
                if let Some(id) = register::id(2 * first, 2 * (last + 1 - first)) {
                    self.end(id, start);
                }
            }
            self.text.push('_');
        }
    }

    fn add_halves(&mut self, prefix: &str, slots: Range<u32>) {
        for (index, slot) in slots.enumerate() {
            for (unit, half) in [(2 * slot, "lo16"), (2 * slot + 1, "hi16")] {
                self.add(
                    register::id(unit, 1).expect("every slot has halves"),
                    &format!("{prefix}{index}_{half}"),
                );
            }
        }
    }
}
