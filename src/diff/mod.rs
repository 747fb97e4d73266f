//! Compares MIR by meaning.
//!
//! Each side of a function is read and printed again, which settles comments, spacing, key order and defaults
//! ([`printed`]). The printed lines are cut into operands ([`listing`]), the two sides' names are matched up
//! ([`naming`]), and the lines are aligned and compared exactly under that match ([`rows`]).

mod checks;
mod code;
mod figures;
mod header;
mod lexer;
mod listing;
mod naming;
mod plain;
mod printed;
pub mod render;
mod rows;
mod sequence;
mod sides;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use smallvec::SmallVec;

pub use checks::{CheckedFunction, compare_checks};
pub use code::{Fault, Frames, compare_files};
pub use figures::Figures;
pub use plain::unified;
pub use sides::{Side, Sides};

use crate::diagnostic::Span;
use crate::report::FramePicture;

bitflags::bitflags! {
    /// What the user has set aside, beyond what never counts.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Ignored: u8 {
        const LIVENESS = 1;
        const LIVE_INS = 1 << 1;
        const MEMORY = 1 << 2;
        const REGISTER_NAMES = 1 << 3;
    }
}

pub struct Diff {
    pub inputs: Sides<Input>,
    /// In the new side's order, then those that it lacks.
    pub functions: Vec<FunctionDiff>,
}

impl Diff {
    pub fn is_same(&self) -> bool {
        self.functions.iter().all(|function| function.status == Status::Same)
    }
}

#[derive(Clone, Serialize)]
pub struct Input {
    pub name: String,
    /// The release that it was read as. CHECK lines have none.
    pub llvm: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Same,
    Changed,
    Removed,
    Added,
}

pub struct FunctionDiff {
    pub name: String,
    pub status: Status,
    pub figures: Sides<Option<Figures>>,
    pub changes: Changes,
    /// Empty unless they were asked for and the function differs.
    pub frames: Sides<FramePicture>,
}

impl FunctionDiff {
    /// A side that lacks the function has no figures.
    fn new(name: &str, figures: Sides<Option<Figures>>, changes: Changes) -> Self {
        let status = match (&figures.old, &figures.new) {
            (None, _) => Status::Added,
            (_, None) => Status::Removed,
            _ if changes.header.is_empty() && changes.body.is_empty() => Status::Same,
            _ => Status::Changed,
        };
        Self { name: name.to_owned(), status, figures, changes, frames: Sides::default() }
    }
}

#[derive(Default)]
pub struct Changes {
    /// Only the rows that differ.
    pub header: Vec<Row>,
    /// Every row, unless none differs.
    pub body: Vec<Row>,
}

/// A line, beside its other version if it has one.
pub struct Row {
    pub status: Status,
    pub cells: Sides<Option<Cell>>,
    pub is_label: bool,
}

pub struct Cell {
    source: Arc<String>,
    line: Span,
    marks: Marks,
}

/// Where in a line the operands that changed lie, in order.
type Marks = SmallVec<[Span; 2]>;

impl Cell {
    fn text(&self) -> &str {
        &self.source[self.line.range()]
    }
}

/// Each name, with its index on each side that has it. A name that repeats is paired in order.
fn pair_by_name<'n>(names: Sides<Vec<&'n str>>) -> Vec<(&'n str, Sides<Option<usize>>)> {
    let mut unpaired: FxHashMap<&str, VecDeque<usize>> = FxHashMap::default();
    names
        .old
        .iter()
        .enumerate()
        .for_each(|(index, name)| unpaired.entry(name).or_default().push_back(index));
    let pair = |(new, &name): (usize, &&'n str)| {
        (name, Sides { old: unpaired.get_mut(name).and_then(VecDeque::pop_front), new: Some(new) })
    };
    let mut pairs: Vec<_> = names.new.iter().enumerate().map(pair).collect();
    let mut removed: Vec<usize> = unpaired.into_values().flatten().collect();
    removed.sort_unstable();
    pairs.extend(
        removed.into_iter().map(|old| (names.old[old], Sides { old: Some(old), new: None })),
    );
    pairs
}
