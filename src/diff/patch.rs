//! The comparisons of a patch's files, worst first.

use std::cmp::Reverse;

use super::{Diff, Figure, FunctionDiff, Sides, Status};

/// What makes one change worse than another, weightiest first.
const GRAVITY: [Figure; 12] = [
    Figure::Occupancy,
    Figure::Spills,
    Figure::Scratch,
    Figure::Vgprs,
    Figure::Agprs,
    Figure::LiveVgprs,
    Figure::LiveAgprs,
    Figure::Instructions,
    Figure::Waits,
    Figure::Sgprs,
    Figure::LiveSgprs,
    Figure::FrameSize,
];

/// The lines of a test that decide whether and how it runs.
const SWITCHES: [&str; 5] = ["XFAIL", "REQUIRES", "UNSUPPORTED", "RUN", "DEFINE"];

pub struct Patch {
    pub inputs: Sides<String>,
    /// Those that a reviewer must look at, worst first, with their functions in the same order.
    pub tests: Vec<TestDiff>,
    /// Those in which only names changed.
    pub renamed: Vec<TestDiff>,
    /// The changed files that are no tests.
    pub others: Vec<String>,
}

pub struct TestDiff {
    pub path: String,
    /// `Added`, `Removed` or `Changed`, of the file.
    pub status: Status,
    pub diff: Diff,
}

impl Patch {
    pub fn new(inputs: Sides<String>, mut tests: Vec<TestDiff>, others: Vec<String>) -> Self {
        for test in &mut tests {
            test.diff.functions.sort_by_cached_key(|function| Reverse(function.rank()));
        }
        let (mut tests, renamed): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| {
            !test.diff.is_same()
                || test.notable().next().is_some()
                || test.status != Status::Changed
        });
        tests.sort_by_cached_key(|test| {
            let is_switched =
                test.status == Status::Changed && test.switches().any(|it| it != "RUN");
            Reverse((
                is_switched,
                test.notable().next().map_or_else(Rank::default, FunctionDiff::rank),
            ))
        });
        Self { inputs, tests, renamed, others }
    }

    pub fn is_same(&self) -> bool {
        self.others.is_empty()
            && self.tests.iter().all(|test| test.status == Status::Changed && test.diff.is_same())
    }
}

impl TestDiff {
    pub(super) fn notable(&self) -> impl Iterator<Item = &FunctionDiff> + Clone {
        self.diff.functions.iter().filter(|function| function.is_notable())
    }

    /// The kinds of lit's lines that changed.
    pub(super) fn switches(&self) -> impl Iterator<Item = &'static str> {
        SWITCHES.into_iter().filter(|switch| {
            let keyword = format!("{switch}:");
            self.changed_lines().any(|line| line.contains(&keyword))
        })
    }

    pub(super) fn has_other_changed_lines(&self) -> bool {
        let is_switch = |line: &str| {
            SWITCHES
                .iter()
                .any(|it| line.split_once(it).is_some_and(|(_, rest)| rest.starts_with(':')))
        };
        self.changed_lines().any(|line| !is_switch(line))
    }

    /// Those outside the functions.
    fn changed_lines(&self) -> impl Iterator<Item = &str> {
        let rows = self.diff.outside.iter().filter(|row| row.status != Status::Same);
        rows.filter_map(|row| Some(row.cells.new.as_ref().or(row.cells.old.as_ref())?.text()))
    }
}

/// Greater is worse: what got worse, then how much else there is to read, then what got better.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    harms: [i128; GRAVITY.len()],
    reading: u8,
    gains: [i128; GRAVITY.len()],
}

impl FunctionDiff {
    pub(super) fn rank(&self) -> Rank {
        let harms = GRAVITY.map(|figure| self.step(figure).map_or(0, |step| figure.harm(step)));
        let reading = match self.status {
            Status::Removed => 4,
            Status::Changed => 3,
            _ if self.doubt.is_some() => 3,
            Status::Added | Status::Reordered => 2,
            Status::Renamed | Status::Same => u8::from(self.is_notable()),
        };
        Rank { harms: harms.map(|harm| harm.max(0)), reading, gains: harms.map(|harm| harm.min(0)) }
    }
}

impl Figure {
    /// One step for many functions: the sum of a count, and otherwise the worst that moved.
    pub(super) fn overall<'d>(
        self,
        functions: impl Iterator<Item = &'d FunctionDiff>,
    ) -> Option<i128> {
        let steps = functions.filter_map(|function| function.step(self));
        match self {
            Self::Spills | Self::Waits | Self::Instructions => steps.reduce(|sum, step| sum + step),
            _ => steps.max_by_key(|&step| self.harm(step)),
        }
    }
}
