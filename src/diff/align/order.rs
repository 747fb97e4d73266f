//! Tells a reordering from a change.
//!
//! Two bodies are reorderings of each other if, between the same two fences, they have the same
//! instructions, and each of those reads what the same instructions wrote.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::listing::{Atom, Line, Listing, NameId, Role, hash, split_directive};
use super::naming::Naming;
use crate::diff::{Side, Sides};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// A write whose value need not be wanted, as of a carry.
    Clobber,
}

/// What one instruction depends on and brings about.
#[derive(Default)]
pub struct Effects {
    /// Each with the hash of a register or other state, and a mask of its parts.
    accesses: SmallVec<[(Access, u64, u64); 8]>,
    /// Nothing may move across it.
    pub is_fence: bool,
    /// Its results arrive only with a later wait.
    is_load: bool,
    /// It may wait for only some of the loads before it, so their order matters.
    pub counts_loads: bool,
}

const MEMORY: &str = "memory";
const LDS: &str = "LDS";
const COUNTERS: &str = "wait counters";

impl Effects {
    /// Those that the name of an opcode or a mnemonic tells of.
    pub fn of_opcode(name: &str) -> Self {
        const FENCES: [&str; 11] = [
            "branch",
            "endpgm",
            "return",
            "call",
            "pc_",
            "_term",
            "inlineasm",
            "setreg",
            "sendmsg",
            "trap",
            "bundle",
        ];
        let name = name.to_ascii_lowercase();
        let has = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
        let mut effects = Self { is_fence: has(&FENCES), ..Self::default() };
        let space = if name.starts_with("ds_") { LDS } else { MEMORY };
        if name.starts_with("s_wait") {
            effects.order_memory();
            effects.update(COUNTERS);
            effects.counts_loads = name.contains("cnt");
        } else if has(&["fence", "barrier", "_inv", "_wb"]) {
            effects.order_memory();
        } else if has(&["load", "ds_read", "image_sample", "image_gather", "_restore"]) {
            effects.add(Access::Read, if name.starts_with("s_") { COUNTERS } else { space });
            effects.is_load = true;
        } else if space == LDS || has(&["store", "atomic", "_save_"]) || name.ends_with("_save") {
            effects.update(space);
            effects.is_load = true;
        }
        effects
    }

    pub fn fence() -> Self {
        Self { is_fence: true, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.accesses.is_empty()
    }

    pub fn add(&mut self, access: Access, state: impl std::hash::Hash) {
        self.add_parts(access, state, u64::MAX);
    }

    pub fn add_parts(&mut self, access: Access, state: impl std::hash::Hash, parts: u64) {
        self.accesses.push((access, hash(state), parts));
    }

    /// Makes it stay in order with every access to memory.
    pub fn order_memory(&mut self) {
        [MEMORY, LDS].into_iter().for_each(|state| self.update(state));
    }

    fn update(&mut self, state: &str) {
        self.add(Access::Read, state);
        self.add(Access::Write, state);
    }
}

pub fn keeps_dependences(naming: &Naming, effects: fn(&str) -> Effects) -> bool {
    let heads = |listing: &Listing| {
        listing.body.iter().map(|line| hash(line.head)).fold(0, u64::wrapping_add)
    };
    let lines = |side: Side| {
        let (listing, meaning) = (naming.listings[side], naming.meaning(side));
        listing.body.iter().map(|line| bare_key(listing, line, &meaning)).fold(0, u64::wrapping_add)
    };
    // Each test implies the one before, and costs several times as much.
    naming.listings.map(heads).agree()
        && Sides::from_fn(lines).agree()
        && Sides::from_fn(|side| values(naming, side, effects)).agree()
}

/// What some parts of a register or other state hold.
struct Value {
    parts: u64,
    writer: u64,
    /// It has not been read, though it was meant to be.
    is_pending: bool,
    is_loaded: bool,
}

/// For each line, a hash of it, of its region and of the lines whose results it reads; sorted.
fn values(naming: &Naming, side: Side, effects: fn(&str) -> Effects) -> Vec<u64> {
    let (listing, meaning) = (naming.listings[side], naming.meaning(side));
    let mut state: FxHashMap<u64, SmallVec<[Value; 1]>> = FxHashMap::default();
    let (mut region, mut load_order) = (0_usize, 0);
    let number = |line: &Line| {
        let effects = match line.role {
            Role::Instruction => effects(split_directive(line.text).1),
            _ => Effects::fence(),
        };
        // A function's first wait is for whatever its caller left under way.
        let is_entry_wait = state.is_empty()
            && effects.accesses.iter().any(|it| it.0 == Access::Write && it.1 == hash(COUNTERS));
        let is_fence = effects.is_fence || is_entry_wait;
        region += usize::from(is_fence);
        let loads = effects.counts_loads.then_some(load_order);
        let mut key = hash((region, loads, bare_key(listing, line, &meaning)));
        region += usize::from(is_fence);
        if effects.is_load {
            load_order = hash((load_order, key));
        }
        let waits = state.get(&hash(COUNTERS)).and_then(|values| values.first()).map(|v| v.writer);
        for &(access, place, parts) in &effects.accesses {
            let held = state.get_mut(&place).into_iter().flatten();
            let mut read = 0_u64;
            for value in held.filter(|value| value.parts & parts != 0) {
                if access == Access::Read || access == Access::Write && value.is_pending {
                    read =
                        read.wrapping_add(hash((value.writer, waits.filter(|_| value.is_loaded))));
                    value.is_pending = false;
                }
            }
            key = hash((key, read));
        }
        for &(access, place, parts) in effects.accesses.iter().filter(|it| it.0 != Access::Read) {
            let held = state.entry(place).or_default();
            held.iter_mut().for_each(|value| value.parts &= !parts);
            held.retain(|value| value.parts != 0);
            let is_pending = access == Access::Write;
            held.push(Value { parts, writer: key, is_pending, is_loaded: effects.is_load });
        }
        key
    };
    let mut values: Vec<u64> = listing.body.iter().map(number).collect();
    values.sort_unstable();
    values
}

/// A hash of the line less the flags that follow from where it stands.
fn bare_key(listing: &Listing, line: &Line, meaning: &impl Fn(NameId) -> u64) -> u64 {
    let words = |key: u64, text: &str| {
        let words = text.split_ascii_whitespace().filter(|word| !Listing::is_liveness_flag(word));
        words.fold(key, |key, word| hash((key, word)))
    };
    line.key(listing.items(line).iter().map(|item| match listing.atoms(item) {
        [] => words(0, item.text),
        atoms => atoms.iter().fold(0, |key, atom| match *atom {
            Atom::Word(text) => words(key, text),
            Atom::Number(number) => hash((key, number)),
            Atom::Name(id) => hash((key, meaning(id))),
        }),
    }))
}
