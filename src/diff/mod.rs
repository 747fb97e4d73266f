//! Compares MIR, assembly and the CHECK lines of tests by meaning.
//!
//! [`mir`], [`asm`] and [`checks`] each cut their input into functions, and those into lines of
//! operands. [`align`] matches up the two sides' names and compares the lines exactly under that
//! match. A [`Patch`] ranks the comparisons of many files, and [`render`] writes either.

mod align;
pub mod asm;
pub mod checks;
mod figures;
pub mod mir;
mod patch;
mod plain;
pub mod render;
mod sides;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::Serialize;
use smallvec::SmallVec;

use figures::{Figure, Figures};
pub use patch::{Patch, TestDiff};
pub use plain::unified;
pub use sides::{Side, Sides};

use crate::diagnostic::{Diagnostic, Span};
use crate::report::FramePicture;

/// What is wrong with one side.
pub type Fault = (Side, Diagnostic);

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub ignored: Ignored,
    pub detail: Detail,
    /// Whether a function of this name is to be compared.
    pub selects: &'a (dyn Fn(&str) -> bool + Sync),
}

/// How much of a comparison will be shown, and so must be worked out.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// Each function's verdict, and the figures of those that differ.
    Verdicts,
    Lines,
    /// The lines, and the frames drawn.
    Frames,
}

bitflags::bitflags! {
    /// What the user has set aside, beyond what never counts.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Ignored: u8 {
        const LIVENESS = 1;
        const LIVE_INS = 1 << 1;
        const MEMORY = 1 << 2;
        const REGISTER_NAMES = 1 << 3;
        const ATTRIBUTES = 1 << 4;
    }
}

#[derive(Default)]
pub struct Diff {
    pub inputs: Sides<Input>,
    /// In the new side's order, then those that it lacks.
    pub functions: Vec<FunctionDiff>,
    /// What lies outside the functions: every row, unless none differs.
    pub outside: Vec<Row>,
    /// What the reader must know about how it was made.
    pub notes: Vec<String>,
}

impl Diff {
    fn between(names: Sides<&str>) -> Self {
        let inputs = names.map(|name| Input { name: name.to_owned(), ..Input::default() });
        Self { inputs, ..Self::default() }
    }

    /// Compares lines that belong to no function.
    pub fn add_outside(&mut self, texts: Sides<String>) {
        self.outside.extend(plain::rows(texts));
    }

    pub fn is_same(&self) -> bool {
        self.outside.is_empty() && self.functions.iter().all(FunctionDiff::is_same)
    }

    /// One answer from the same comparison under each release that fits, so that no guess decides:
    /// a difference under any of them is shown, and a figure only if they all give it.
    pub fn reconciled(mut readings: Vec<Self>) -> Option<Self> {
        let shown = readings.iter().position(|diff| !diff.is_same()).unwrap_or(0);
        let mut diff = (shown < readings.len()).then(|| readings.remove(shown))?;
        let mut agree = true;
        for other in &readings {
            for (own, other) in diff.functions.iter_mut().zip(&other.functions) {
                agree &= own.status == other.status
                    && own.changes.body_size() == other.changes.body_size();
                for side in Side::BOTH {
                    if let (Some(own), Some(other)) = (&mut own.figures[side], other.figures[side])
                    {
                        own.keep_common(&other);
                    }
                }
            }
        }
        for side in Side::BOTH.into_iter().filter(|_| agree) {
            let llvm = &mut diff.inputs[side].llvm;
            *llvm = llvm.filter(|_| readings.iter().all(|other| other.inputs[side].llvm == *llvm));
        }
        if !agree {
            let note = "another release that fits gives another answer; choose with --llvm=N";
            diff.notes.push(note.to_owned());
        }
        Some(diff)
    }
}

#[derive(Clone, Default, Serialize)]
pub struct Input {
    pub name: String,
    /// The release that it was read as, unless several fit and agree, or it is newer than ours.
    pub llvm: Option<u32>,
    /// The processor that was taken from its RUN line.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub processor: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Same,
    /// The same assembly, with its values in other registers.
    Renamed,
    /// The same instructions, reading the same values, in another order.
    Reordered,
    Changed,
    Removed,
    Added,
}

#[derive(Default)]
pub struct FunctionDiff {
    pub name: String,
    /// The prefixes of its CHECK lines, where several sets of them are compared.
    pub prefix: Option<String>,
    pub status: Status,
    /// Why a renaming may not have kept the meaning.
    pub doubt: Option<&'static str>,
    figures: Sides<Option<Figures>>,
    pub changes: Changes,
    peaks: Vec<MovedPeak>,
    /// Empty unless they were asked for and the function differs.
    pub frames: Sides<FramePicture>,
}

impl FunctionDiff {
    /// A side that lacks the function has no figures.
    fn new(name: &str, figures: Sides<Option<Figures>>, changes: Changes) -> Self {
        let status = match (&figures.old, &figures.new) {
            (None, _) => Status::Added,
            (_, None) => Status::Removed,
            _ => changes.status,
        };
        Self { name: name.to_owned(), status, figures, changes, ..Self::default() }
    }

    fn is_same(&self) -> bool {
        matches!(self.status, Status::Same | Status::Renamed) && self.doubt.is_none()
    }
}

/// A peak of register pressure that has another height or place than it had.
#[derive(Serialize)]
struct MovedPeak {
    figure: Figure,
    #[serde(flatten)]
    places: Sides<Place>,
}

/// The line after which a peak is first reached.
#[derive(Serialize)]
struct Place {
    live: u64,
    line: usize,
    text: String,
}

#[derive(Default)]
pub struct Changes {
    status: Status,
    /// Only the rows that differ.
    pub header: Vec<Row>,
    /// Every row, unless none differs.
    pub body: Vec<Row>,
}

impl Changes {
    /// A verdict whose lines will not be shown.
    fn unlisted(status: Status) -> Self {
        Self { status, ..Self::default() }
    }

    /// How many lines of the body differ, on both sides together.
    fn body_size(&self) -> usize {
        let differing = self.body.iter().filter(|row| row.status != Status::Same);
        differing.map(|row| if row.status == Status::Changed { 2 } else { 1 }).sum()
    }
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
    /// `line` is a slice of `source`.
    fn new(source: &Arc<String>, line: &str, marks: Marks) -> Self {
        Self { source: source.clone(), line: Span::of(line, source), marks }
    }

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
