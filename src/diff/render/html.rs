//! The diff as one page that needs no other file and runs no script.

use askama::Template;

use super::{Delta, Run, runs};
use crate::diff::{Diff, Figures, FunctionDiff};
use crate::report::FRAME_CSS;

#[derive(Template)]
#[template(path = "page.html", config = "src/diff/render/askama.toml")]
struct Page<'d> {
    diff: &'d Diff,
    functions: Vec<&'d FunctionDiff>,
    /// Whether each figure has a column: some function has a value for it other than zero.
    columns: Vec<bool>,
}

pub fn html(diff: &Diff) -> String {
    let functions: Vec<_> = diff.notable().collect();
    let figures = || {
        functions.iter().flat_map(|function| [function.figures.old, function.figures.new]).flatten()
    };
    let columns = (0..Figures::TITLES.len())
        .map(|column| figures().any(|figures| figures.values()[column] > Some(0)))
        .collect();
    Page { diff, functions, columns }.to_string()
}

impl Page<'_> {
    const STYLES: [&'static str; 2] = [include_str!("page.css"), FRAME_CSS];

    fn in_columns<T>(&self, cells: impl IntoIterator<Item = T>) -> Vec<T> {
        cells
            .into_iter()
            .zip(&self.columns)
            .filter_map(|(cell, is_shown)| is_shown.then_some(cell))
            .collect()
    }

    fn titles(&self) -> Vec<&'static str> {
        self.in_columns(Figures::TITLES)
    }

    fn deltas(&self, function: &FunctionDiff) -> Vec<Delta> {
        self.in_columns(function.deltas())
    }
}

impl FunctionDiff {
    fn body_runs(&self) -> Vec<Run<'_>> {
        runs(&self.changes.body)
    }
}

impl Delta {
    /// More is better only of occupancy.
    fn trend(&self) -> &'static str {
        if self.step().is_some_and(|step| (step > 0) == (self.title == "occupancy")) {
            "better"
        } else {
            "worse"
        }
    }
}
