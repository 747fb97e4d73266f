//! The order in which llc visits a hash table of parts of registers, which shows in its output.

use crate::mir::VirtReg;
use crate::target::{Release, SubReg};

pub type Part = (VirtReg, SubReg);

/// Marks a virtual register among LLVM's register numbers.
const VIRTUAL_BIT: u32 = 1 << 31;
const FEWEST_SLOTS: usize = 64;

/// `parts` as they lie in a table that they were added to in turn. It doubles when it is three
/// quarters full.
pub fn in_hash_order(release: Release, parts: Vec<Part>) -> Vec<Part> {
    let mut slots = Vec::new();
    for (count, part) in (1..).zip(parts) {
        if count * 4 >= slots.len() * 3 {
            let larger = vec![None; FEWEST_SLOTS.max(slots.len() * 2)];
            std::mem::replace(&mut slots, larger)
                .into_iter()
                .flatten()
                .for_each(|old| place(release, &mut slots, old));
        }
        place(release, &mut slots, part);
    }
    slots.into_iter().flatten().collect()
}

fn place(release: Release, slots: &mut [Option<Part>], part: Part) {
    let (mut slot, mut step) = (hash(release, part) as usize % slots.len(), 0);
    while slots[slot].is_some() {
        step += 1;
        slot = (slot + step) % slots.len();
    }
    slots[slot] = Some(part);
}

fn hash(release: Release, (reg, sub): Part) -> u64 {
    let numbers = [VIRTUAL_BIT | reg.index() as u32, release.sub_register_number(sub) as u32];
    let [high, low] = numbers.map(|number| u64::from(number.wrapping_mul(37)));
    let mixed = (high << 32 | low).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    mixed ^ mixed >> 31
}
