//! One page that needs no other file and runs no script.

use std::cmp::Reverse;

use askama::Template;
use rustc_hash::FxHashMap;

use super::table::{Entry, Table, Trend, Value};
use super::{OUTSIDE, Run, counted, runs};
use crate::diff::{Diff, FunctionDiff, Patch, Row, Sides, Status};
use crate::report::FRAME_CSS;

const STYLES: [&str; 2] = [include_str!("page.css"), FRAME_CSS];

/// A patch's page shows the code of its worst functions until it has about so many lines, which a
/// browser still opens at once.
const MAX_PATCH_ROWS: usize = 20_000;

#[derive(Template)]
#[template(path = "page.html", config = "src/diff/render/askama.toml")]
struct Page<'d> {
    title: String,
    verdict: &'static str,
    tally: String,
    inputs: [String; 2],
    notes: Vec<String>,
    table: Table<'d>,
    /// For a patch: each test's entry, its section's number, and the entries of its functions.
    tests: Vec<(Entry<'d>, Option<usize>, Vec<Entry<'d>>)>,
    /// Lists of paths, folded away under their titles.
    lists: Vec<(String, Vec<&'d str>)>,
    sections: Vec<Section<'d>>,
    /// The number of each function's section, by its address.
    numbers: FxHashMap<*const FunctionDiff, usize>,
}

struct Section<'d> {
    title: String,
    function: Option<&'d FunctionDiff>,
    runs: Vec<Run<'d>>,
    /// Whether the lines that are folded away are on the page.
    unfolds: bool,
}

pub fn diff(diff: &Diff) -> String {
    let mut page = Page::new(
        diff.inputs.as_ref().map(ToString::to_string),
        Table::of_functions(diff.notable()),
    );
    (page.verdict, page.tally, page.notes) = (diff.verdict(), diff.tally(), diff.notes.clone());
    if !diff.outside.is_empty() {
        page.add(OUTSIDE.to_owned(), None, &diff.outside);
    }
    for function in diff.notable() {
        page.add(function.title(), Some(function), &function.changes.body);
    }
    page.sections.iter_mut().for_each(|section| section.unfolds = true);
    page.to_string()
}

pub fn patch(patch: &Patch) -> String {
    let mut page = Page::new(patch.inputs.clone(), Table::for_patch(patch));
    (page.verdict, page.tally) = (patch.verdict(), patch.tally());
    let changed = patch.tests.iter().enumerate().filter(|(_, test)| test.status == Status::Changed);
    let mut outside = vec![None; patch.tests.len()];
    let mut rows = 0;
    for (index, test) in changed.clone().filter(|(_, test)| !test.diff.outside.is_empty()) {
        if rows < MAX_PATCH_ROWS / 2 {
            outside[index] = Some(page.sections.len());
            rows += page.add(format!("{}: {OUTSIDE}", test.path), None, &test.diff.outside);
        }
    }
    let mut functions: Vec<_> =
        changed.flat_map(|(_, test)| test.notable().map(move |it| (test, it))).collect();
    functions.sort_by_cached_key(|(_, function)| Reverse(function.rank()));
    for (shown, &(test, function)) in functions.iter().enumerate() {
        if rows >= MAX_PATCH_ROWS {
            page.notes.push(format!(
                "The code of the {shown} worst functions is shown, of {}.",
                functions.len()
            ));
            break;
        }
        rows += page.add(
            format!("{}: {}", test.path, function.title()),
            Some(function),
            &function.changes.body,
        );
    }
    let entries = |(test, outside)| (page.table.test(test), outside, page.table.nested(test));
    page.tests = patch.tests.iter().zip(outside).map(entries).collect();
    let renamed = patch.renamed.iter().map(|test| &*test.path).collect();
    page.lists = vec![
        (format!("{} only renamed", counted(patch.renamed.len(), "test")), renamed),
        (
            counted(patch.others.len(), "other file"),
            patch.others.iter().map(String::as_str).collect(),
        ),
    ];
    page.lists.retain(|(_, paths)| !paths.is_empty());
    page.to_string()
}

impl<'d> Page<'d> {
    fn new(inputs: Sides<String>, table: Table<'d>) -> Self {
        Self {
            title: format!("{} → {}", inputs.old, inputs.new),
            verdict: "",
            tally: String::new(),
            inputs: [inputs.old, inputs.new],
            notes: Vec::new(),
            table,
            tests: Vec::new(),
            lists: Vec::new(),
            sections: Vec::new(),
            numbers: FxHashMap::default(),
        }
    }

    /// Returns how many rows of the new section are in view.
    fn add(&mut self, title: String, function: Option<&'d FunctionDiff>, rows: &'d [Row]) -> usize {
        let runs = runs(rows);
        let in_view =
            runs.iter().filter(|run| !run.is_folded).map(|run| run.rows.len()).sum::<usize>();
        self.numbers.extend(function.map(|it| (std::ptr::from_ref(it), self.sections.len())));
        self.sections.push(Section { title, function, runs, unfolds: false });
        in_view + 1
    }

    fn section_of(&self, entry: &Entry) -> Option<usize> {
        self.numbers.get(&std::ptr::from_ref(entry.function?)).copied()
    }
}

impl Value {
    fn class(self) -> &'static str {
        match self.trend() {
            Some(Trend::Better) => "better",
            Some(Trend::Worse) => "worse",
            None => "steady",
        }
    }

    fn with_arrow(self) -> String {
        self.to_string().replace("->", "→")
    }
}
