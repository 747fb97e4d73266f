//! Finds which name on one side stands for which on the other.
//!
//! Any one-to-one correspondence is safe, since lines are compared exactly under it afterwards: a
//! poor one can only show too much. So it is found by guesswork. Lines are paired with ever less
//! regard for their names, and each pair votes for the names that stand in the same places.

use std::cmp::Reverse;

use rustc_hash::FxHashMap;

use super::listing::{Atom, Item, Line, Listing, NameId, Role, hash};
use super::sequence::common_pairs;
use crate::diff::{Side, Sides};

pub struct Naming<'l, 't> {
    pub listings: Sides<&'l Listing<'t>>,
    partners: Sides<Vec<Option<NameId>>>,
}

/// What a line is aligned by, beyond the names that have partners already.
#[derive(Clone, Copy, PartialEq)]
enum Round {
    /// Its words, and the shapes of the lines that define its names.
    Origins,
    /// Its words.
    Shapes,
    /// Only its opcode.
    Heads,
}

/// Definitions outweigh any number of uses.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Votes {
    definitions: u32,
    uses: u32,
}

impl<'l, 't> Naming<'l, 't> {
    pub fn find(listings: Sides<&'l Listing<'t>>) -> Self {
        let mut naming =
            Self { listings, partners: listings.map(|listing| vec![None; listing.names.len()]) };
        let mut lines =
            listings.map(|listing| listing.header.iter().chain(&listing.body).collect::<Vec<_>>());
        naming.elect(equal_values(listings), Round::Origins);
        let mut live_ins = Vec::new();
        for round in [Round::Origins, Round::Shapes, Round::Heads] {
            for side in Side::BOTH {
                lines[side].retain(|line| naming.can_vote(side, line, round));
            }
            if lines.old.is_empty() || lines.new.is_empty() {
                break;
            }
            let keys = Sides::from_fn(|side| naming.keys(side, &lines[side], round));
            let pairs = common_pairs(keys.as_ref().map(Vec::as_slice));
            let (unordered, ordered): (Vec<_>, Vec<_>) = pairs
                .into_iter()
                .map(|pair| Sides::from_fn(|side| lines[side][pair[side]]))
                .partition(|pair| pair.old.role == Role::LiveIns);
            naming.elect(ordered, round);
            live_ins.extend(unordered);
        }
        naming.pair_declarations();
        naming.pair_by_spelling();
        live_ins.into_iter().for_each(|pair| naming.pair_in_order(pair));
        naming
    }

    pub fn partner(&self, side: Side, id: NameId) -> Option<NameId> {
        self.partners[side][id]
    }

    /// A number that a name shares with its partner alone.
    pub fn meaning(&self, side: Side) -> impl Fn(NameId) -> u64 {
        move |id| match (side, self.partner(side, id)) {
            (Side::Old, _) => hash((Side::Old, id)),
            (Side::New, Some(old)) => hash((Side::Old, old)),
            (Side::New, None) => hash((Side::New, id)),
        }
    }

    /// Whether the lines say the same. It trusts no hash.
    pub fn are_equal(&self, lines: Sides<&Line>) -> bool {
        let is_equal = |(old, new): (&Item, &Item)| {
            let atoms =
                Sides { old: self.listings.old.atoms(old), new: self.listings.new.atoms(new) };
            let same = |pair| match pair {
                (&Atom::Name(old), &Atom::Name(new)) => self.partner(Side::Old, old) == Some(new),
                (old, new) => old == new,
            };
            let is_same = match (atoms.old, atoms.new) {
                ([], []) => old.text == new.text,
                (old, new) => old.len() == new.len() && old.iter().zip(new).all(same),
            };
            is_same && old.defines == new.defines
        };
        let items = Sides::from_fn(|side| self.listings[side].items(lines[side]));
        if !items.map(<[_]>::len).agree() || lines.old.role != lines.new.role {
            return false;
        }
        if lines.old.role != Role::LiveIns {
            return items.old.iter().zip(items.new).all(is_equal);
        }
        let sorted = Sides::from_fn(|side| {
            let mut items: Vec<_> = items[side].iter().collect();
            items
                .sort_by_cached_key(|item| self.listings[side].item_key(item, &self.meaning(side)));
            items
        });
        sorted.old.into_iter().zip(sorted.new).all(is_equal)
    }

    fn can_vote(&self, side: Side, line: &Line, round: Round) -> bool {
        let counts = |defines| defines || round != Round::Heads || line.role == Role::LiveIns;
        let mut names = self.listings[side].names_in(line);
        line.has_names
            && names.any(|(id, defines)| counts(defines) && self.partner(side, id).is_none())
    }

    fn keys(&self, side: Side, lines: &[&Line], round: Round) -> Vec<u64> {
        let listing = self.listings[side];
        let guesses = match round {
            Round::Origins => origins(listing),
            Round::Shapes => listing.names.iter().map(|name| hash(name.kind)).collect(),
            Round::Heads => return lines.iter().map(|line| hash((line.role, line.head))).collect(),
        };
        let known = self.meaning(side);
        let meaning = |id| if self.partner(side, id).is_some() { known(id) } else { guesses[id] };
        lines.iter().map(|line| listing.line_key(line, &meaning)).collect()
    }

    fn elect(&mut self, pairs: Vec<Sides<&Line>>, round: Round) {
        let mut ballot: FxHashMap<Sides<NameId>, Votes> = FxHashMap::default();
        for lines in pairs {
            let names = Sides::from_fn(|side| self.listings[side].names_in(lines[side]));
            for ((old, is_old_def), (new, is_new_def)) in names.old.zip(names.new) {
                let pair = Sides { old, new };
                match (is_old_def && is_new_def, self.is_open(pair)) {
                    (true, true) => ballot.entry(pair).or_default().definitions += 1,
                    // Lines that share only an opcode need not have their uses in the same places.
                    (false, true) if round != Round::Heads => {
                        ballot.entry(pair).or_default().uses += 1
                    }
                    _ => {}
                }
            }
        }
        let mut ranked: Vec<_> = ballot.into_iter().collect();
        let keeps_spelling = |pair: Sides<NameId>| {
            Sides::from_fn(|side| self.listings[side].names[pair[side]]).agree()
        };
        ranked.sort_by_cached_key(|&(pair, votes)| (Reverse((votes, keeps_spelling(pair))), pair));
        ranked.into_iter().for_each(|(pair, _)| self.bind(pair));
    }

    /// Pairs the objects that no instruction mentions with others that are declared alike.
    fn pair_declarations(&mut self) {
        let Sides { old, new } = self.listings;
        let mut alike: FxHashMap<u64, Vec<NameId>> = FxHashMap::default();
        for (id, line) in
            new.declared().rev().filter(|&(id, _)| self.partner(Side::New, id).is_none())
        {
            alike.entry(new.shape(line)).or_default().push(id);
        }
        for (id, line) in old.declared() {
            if self.partner(Side::Old, id).is_none()
                && let Some(new) = alike.get_mut(&old.shape(line)).and_then(Vec::pop)
            {
                self.bind(Sides { old: id, new });
            }
        }
        // They may name physical registers that appear nowhere else.
        let pairs = self.declarations().into_iter().filter_map(Sides::both).collect();
        self.elect(pairs, Round::Shapes);
    }

    /// Each declaration, beside that of its subject's partner if there is one.
    pub fn declarations(&self) -> Vec<Sides<Option<&'l Line<'t>>>> {
        let Sides { old, new } = self.listings;
        let mut unpaired: FxHashMap<NameId, &Line> = new.declared().collect();
        let mut beside = |(id, line)| Sides {
            old: Some(line),
            new: self.partner(Side::Old, id).and_then(|id| unpaired.remove(&id)),
        };
        let mut pairs: Vec<_> = old.declared().map(&mut beside).collect();
        let added = new.declared().filter(|(id, _)| unpaired.contains_key(id));
        pairs.extend(added.map(|(_, line)| Sides { old: None, new: Some(line) }));
        pairs
    }

    fn pair_by_spelling(&mut self) {
        for (old, name) in self.listings.old.names.iter().enumerate() {
            if let Some(&new) = self.listings.new.ids.get(name) {
                self.bind(Sides { old, new });
            }
        }
    }

    fn pair_in_order(&mut self, lines: Sides<&Line>) {
        let free = Sides::from_fn(|side| {
            let names = self.listings[side].names_in(lines[side]).map(|(id, _)| id);
            names.filter(|&id| self.partner(side, id).is_none()).collect::<Vec<_>>()
        });
        free.old.into_iter().zip(free.new).for_each(|(old, new)| self.bind(Sides { old, new }));
    }

    fn is_open(&self, pair: Sides<NameId>) -> bool {
        Sides::from_fn(|side| self.partner(side, pair[side])) == Sides::default()
            && Sides::from_fn(|side| self.listings[side].names[pair[side]].kind).agree()
    }

    fn bind(&mut self, pair: Sides<NameId>) {
        if self.is_open(pair) {
            self.partners.old[pair.old] = Some(pair.new);
            self.partners.new[pair.new] = Some(pair.old);
        }
    }
}

/// The instructions that compute a value which each side computes once, wherever they stand. This
/// is value numbering, along the lines as if they had no branches.
fn equal_values<'l, 't>(listings: Sides<&'l Listing<'t>>) -> Vec<Sides<&'l Line<'t>>> {
    // None for a value that repeats.
    let Sides { old, new } = listings.map(|listing| {
        let mut values: Vec<u64> = listing.names.iter().map(|name| hash(name.kind)).collect();
        let mut lines: FxHashMap<u64, Option<&Line>> = FxHashMap::default();
        for line in listing.body.iter().filter(|line| line.has_names) {
            let read = |item: &Item| {
                listing.item_key(item, &|id| if item.defines { 0 } else { values[id] })
            };
            let value = line.key(listing.items(line).iter().map(read));
            let results = listing.names_in(line).filter(|&(_, defines)| defines).enumerate();
            results.for_each(|(place, (id, _))| values[id] = hash((value, place)));
            if line.role == Role::Instruction {
                lines.entry(value).and_modify(|line| *line = None).or_insert(Some(line));
            }
        }
        lines
    });
    let pair = |(value, old)| Sides { old, new: *new.get(&value)? }.both();
    old.into_iter().filter_map(pair).collect()
}

/// For each name, a hash of the first line to define it. A label is known by its block's first
/// instruction.
fn origins(listing: &Listing) -> Vec<u64> {
    let mut origins: Vec<u64> = listing.names.iter().map(|name| hash(name.kind)).collect();
    let mut next_instruction = None;
    for line in listing.declarations.iter().chain(&listing.body).rev() {
        if line.role == Role::Instruction {
            next_instruction = Some(line);
        }
        let origin = if line.role == Role::Label { next_instruction.unwrap_or(line) } else { line };
        let mut shape = None;
        for (place, (id, _)) in
            listing.names_in(line).take_while(|&(_, defines)| defines).enumerate()
        {
            origins[id] = hash((*shape.get_or_insert_with(|| listing.shape(origin)), place));
        }
    }
    origins
}
