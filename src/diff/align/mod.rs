//! Sets two listings side by side, pairs the lines that are versions of each other, and marks what
//! changed in them.

mod listing;
mod naming;
mod order;
mod sequence;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use smallvec::{SmallVec, smallvec};

pub use listing::{Line, Listing, Name, NameKind, Role, hash, split_directive};
use naming::Naming;
pub use order::{Access, Effects};
use sequence::likeliest_pairs;
pub use sequence::{Stretch, common_pairs, with_gaps};

use super::{Cell, Changes, Marks, Row, Side, Sides, Status};
use crate::diagnostic::Span;

/// Weighing each line of a gap against each other is quadratic, so a larger gap is cut at equal
/// opcodes first.
const MAX_WEIGHINGS: usize = 1024;

/// For the same reason, only so many operands of a line count towards its likeness to another.
const MAX_ITEMS_WEIGHED: usize = 24;

/// One side of a function, as text.
#[derive(Clone, Default, PartialEq)]
pub struct Code {
    header: Arc<String>,
    body: Arc<String>,
}

impl Code {
    pub fn new(header: String, body: String) -> Self {
        Self { header: Arc::new(header), body: Arc::new(body) }
    }

    pub fn header(&self) -> &str {
        &self.header
    }

    pub fn body(&self) -> &str {
        &self.body
    }
}

/// `listings` were made of `code`. `effects` tells what an instruction reads and writes.
pub fn compare(
    code: Sides<&Code>,
    listings: Sides<Listing>,
    effects: fn(&str) -> Effects,
) -> Changes {
    let headers = code.map(|code| code.header.clone());
    let bodies = code.map(|code| code.body.clone());
    let naming = Naming::find(listings.as_ref());
    let keys = Sides::from_fn(|side| {
        let (listing, meaning) = (&listings[side], naming.meaning(side));
        listing.items.iter().map(|item| listing.item_key(item, &meaning)).collect()
    });
    let mut header = Rows { naming: &naming, keys: &keys, texts: &headers, rows: Vec::new() };
    header.align(listings.as_ref().map(|listing| &listing.header[..]), Rows::align_gap);
    naming.declarations().into_iter().for_each(|lines| header.push(lines));
    header.rows.retain(|row| row.status != Status::Same);
    let rows = Vec::with_capacity(listings.old.body.len().max(listings.new.body.len()));
    let mut body = Rows { texts: &bodies, rows, ..header };
    let lines = listings.as_ref().map(|listing| &listing.body[..]);
    let is_equal = |(old, new)| naming.are_equal(Sides { old, new });
    let status = if lines.map(<[_]>::len).agree() && lines.old.iter().zip(lines.new).all(is_equal) {
        Status::Same
    } else if order::keeps_dependences(&naming, effects) {
        // Lines that moved are no versions of those that took their places.
        body.align(lines, Rows::push_unpaired);
        Status::Reordered
    } else {
        body.align(lines, Rows::align_gap);
        Status::Changed
    };
    let status = if header.rows.is_empty() { status } else { Status::Changed };
    Changes { status, header: header.rows, body: body.rows }
}

struct Rows<'a> {
    naming: &'a Naming<'a, 'a>,
    /// The hash of each item of a listing, under the naming.
    keys: &'a Sides<Vec<u64>>,
    /// What the lines are slices of.
    texts: &'a Sides<Arc<String>>,
    rows: Vec<Row>,
}

type Lines<'a> = Sides<&'a [Line<'a>]>;

impl Rows<'_> {
    fn align(&mut self, lines: Lines, fill_gap: impl Fn(&mut Self, Lines)) {
        let key = |side, line: &Line| line.key(self.item_keys(side, line).iter().copied());
        let keys = Sides::from_fn(|side| {
            lines[side].iter().map(|line| key(side, line)).collect::<Vec<_>>()
        });
        self.lay_out(lines, common_pairs(keys.as_ref().map(Vec::as_slice)), fill_gap);
    }

    fn align_gap(&mut self, lines: Lines) {
        if is_small(lines) {
            return self.align_by_likeness(lines);
        }
        let heads = lines
            .map(|lines| lines.iter().map(|line| hash((line.role, line.head))).collect::<Vec<_>>());
        self.lay_out(lines, common_pairs(heads.as_ref().map(Vec::as_slice)), |rows, gap| {
            if is_small(gap) { rows.align_by_likeness(gap) } else { rows.push_unpaired(gap) }
        });
    }

    fn align_by_likeness(&mut self, lines: Lines) {
        let weigh = |at: Sides<usize>| {
            let pair = Sides::from_fn(|side| &lines[side][at[side]]);
            likeness(pair, Sides::from_fn(|side| self.item_keys(side, pair[side])))
        };
        match (lines.old, lines.new) {
            ([], _) | (_, []) => self.push_unpaired(lines),
            ([old], [new]) if weigh(Sides::default()) > 0 => {
                self.push(Sides { old, new }.map(Some))
            }
            ([_], [_]) => self.push_unpaired(lines),
            _ => self.lay_out(
                lines,
                likeliest_pairs(lines.map(<[_]>::len), weigh),
                Self::push_unpaired,
            ),
        }
    }

    fn lay_out(
        &mut self,
        lines: Lines,
        pairs: impl IntoIterator<Item = Sides<usize>>,
        fill_gap: impl Fn(&mut Self, Lines),
    ) {
        for stretch in with_gaps(pairs, lines.map(<[_]>::len)) {
            match stretch {
                Stretch::Pair(at) => self.push(Sides::from_fn(|side| Some(&lines[side][at[side]]))),
                Stretch::Gap(gap) => {
                    fill_gap(self, Sides::from_fn(|side| &lines[side][gap[side].clone()]))
                }
            }
        }
    }

    fn push_unpaired(&mut self, lines: Lines) {
        lines.old.iter().for_each(|line| self.push(Sides { old: Some(line), new: None }));
        lines.new.iter().for_each(|line| self.push(Sides { old: None, new: Some(line) }));
    }

    fn push(&mut self, lines: Sides<Option<&Line>>) {
        let (status, mut marks) = match lines.both() {
            Some(lines) if self.naming.are_equal(lines) => (Status::Same, Sides::default()),
            Some(lines) => (Status::Changed, self.marks(lines)),
            None if lines.old.is_some() => (Status::Removed, Sides::default()),
            None => (Status::Added, Sides::default()),
        };
        let cells = Sides::from_fn(|side| {
            Some(Cell::new(&self.texts[side], lines[side]?.text, std::mem::take(&mut marks[side])))
        });
        let is_label = lines.new.or(lines.old).is_some_and(|line| line.role == Role::Label);
        self.rows.push(Row { status, cells, is_label });
    }

    /// Where in each line the items stand that the other lacks.
    fn marks(&self, lines: Sides<&Line>) -> Sides<Marks> {
        let keys = Sides::from_fn(|side| self.item_keys(side, lines[side]));
        let mut is_kept: Sides<SmallVec<[bool; MAX_ITEMS_WEIGHED]>> =
            keys.map(|keys| smallvec![false; keys.len()]);
        if lines.old.role == Role::LiveIns {
            let sets = keys.map(|keys| keys.iter().collect::<FxHashSet<_>>());
            is_kept = keys.map(|keys| {
                keys.iter().map(|key| sets.old.contains(key) && sets.new.contains(key)).collect()
            });
        } else if keys.map(<[_]>::len).agree() {
            is_kept = Sides::from_fn(|_| {
                keys.old.iter().zip(keys.new).map(|(old, new)| old == new).collect()
            });
        } else {
            for at in common_pairs(keys) {
                (is_kept.old[at.old], is_kept.new[at.new]) = (true, true);
            }
        }
        Sides::from_fn(|side| {
            let items = self.naming.listings[side].items(lines[side]).iter().zip(&is_kept[side]);
            let changed = items.filter(|&(item, &is_kept)| !is_kept && !item.text.is_empty());
            changed.map(|(item, _)| Span::of(item.text, lines[side].text)).collect()
        })
    }

    fn item_keys(&self, side: Side, line: &Line) -> &[u64] {
        &self.keys[side][line.items.clone()]
    }
}

fn is_small(lines: Lines) -> bool {
    lines.old.len().saturating_mul(lines.new.len()) <= MAX_WEIGHINGS
}

/// How surely the lines are versions of each other: they have one head, or are instructions with
/// half their items in common.
fn likeness(lines: Sides<&Line>, items: Sides<&[u64]>) -> u32 {
    const WHOLE: usize = 100;
    let items = items.map(|items| items.get(..MAX_ITEMS_WEIGHED).unwrap_or(items));
    let shared = items.old.iter().filter(|item| items.new.contains(item)).count();
    let share = WHOLE * shared / items.old.len().max(items.new.len()).max(1);
    let likeness = match (lines.old.role, lines.new.role) {
        (old, new) if old == new && lines.old.head == lines.new.head => WHOLE + 2 * share,
        (Role::Instruction, Role::Instruction) if share >= WHOLE / 2 => share,
        _ => 0,
    };
    likeness as u32
}
