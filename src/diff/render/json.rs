//! The diff for programs.

use serde::Serialize;

use crate::diff::{
    Cell, Diff, Figures, FunctionDiff, Input, MovedPeak, Patch, Row, Sides, Status, TestDiff,
};

#[derive(Serialize)]
struct Document<'d> {
    verdict: &'static str,
    #[serde(flatten)]
    inputs: &'d Sides<Input>,
    functions: Vec<Function<'d>>,
    outside: Vec<Change<'d>>,
    notes: &'d [String],
}

#[derive(Serialize)]
struct PatchDocument<'d> {
    verdict: &'static str,
    #[serde(flatten)]
    inputs: &'d Sides<String>,
    tests: Vec<Test<'d>>,
    functions: Vec<Function<'d>>,
    other_files: &'d [String],
}

#[derive(Serialize)]
struct Test<'d> {
    path: &'d str,
    verdict: Status,
    outside: Vec<Change<'d>>,
    notes: &'d [String],
}

#[derive(Serialize)]
struct Function<'d> {
    name: &'d str,
    #[serde(skip_serializing_if = "Option::is_none")]
    test: Option<&'d str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prefix: Option<&'d str>,
    verdict: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    doubt: Option<&'d str>,
    #[serde(flatten)]
    figures: &'d Sides<Option<Figures>>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    peaks: &'d [MovedPeak],
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Vec<Change<'d>>>,
}

#[derive(Serialize)]
struct Change<'d> {
    kind: Status,
    part: &'static str,
    block: Option<&'d str>,
    #[serde(flatten)]
    lines: Sides<Option<Line<'d>>>,
}

#[derive(Serialize)]
struct Line<'d> {
    text: &'d str,
    marked: Vec<&'d str>,
}

pub fn diff(diff: &Diff) -> String {
    let in_full = |own| Function { changes: Some(changes(own)), ..function(own) };
    write(&Document {
        verdict: diff.verdict(),
        inputs: &diff.inputs,
        functions: diff.functions.iter().map(in_full).collect(),
        outside: outside(diff),
        notes: &diff.notes,
    })
}

pub fn patch(patch: &Patch) -> String {
    let changed = patch.tests.iter().map(|test| (test, test.status));
    let tests = changed.chain(patch.renamed.iter().map(|test| (test, Status::Renamed)));
    let mut touched: Vec<(&TestDiff, &FunctionDiff)> = Vec::new();
    for (test, _) in tests.clone() {
        let own = test.diff.functions.iter();
        let own = own.filter(|own| own.is_notable() || own.status == Status::Renamed);
        touched.extend(own.map(|own| (test, own)));
    }
    touched.sort_by_cached_key(|(_, own)| std::cmp::Reverse(own.rank()));
    let in_test =
        touched.into_iter().map(|(test, own)| Function { test: Some(&test.path), ..function(own) });
    write(&PatchDocument {
        verdict: patch.verdict(),
        inputs: &patch.inputs,
        tests: tests.map(|(own, verdict)| test(own, verdict)).collect(),
        functions: in_test.collect(),
        other_files: &patch.others,
    })
}

fn test(test: &TestDiff, verdict: Status) -> Test<'_> {
    let outside = if test.status == Status::Changed { outside(&test.diff) } else { Vec::new() };
    Test { path: &test.path, verdict, outside, notes: &test.diff.notes }
}

fn write(document: &impl Serialize) -> String {
    // Only a map whose keys are not strings could fail.
    serde_json::to_string_pretty(document).unwrap_or_default() + "\n"
}

fn function(function: &FunctionDiff) -> Function<'_> {
    Function {
        name: &function.name,
        test: None,
        prefix: function.prefix.as_deref(),
        verdict: function.status,
        doubt: function.doubt,
        figures: &function.figures,
        peaks: &function.peaks,
        changes: None,
    }
}

fn outside(diff: &Diff) -> Vec<Change<'_>> {
    let differing = diff.outside.iter().filter(|row| row.status != Status::Same);
    differing.map(|row| change(row, "outside", None)).collect()
}

fn changes(function: &FunctionDiff) -> Vec<Change<'_>> {
    let mut changes: Vec<_> =
        function.changes.header.iter().map(|row| change(row, "header", None)).collect();
    let mut block = None;
    for row in &function.changes.body {
        block = row.label().or(block);
        changes.extend((row.status != Status::Same).then(|| change(row, "body", block)));
    }
    changes
}

fn change<'d>(row: &'d Row, part: &'static str, block: Option<&'d str>) -> Change<'d> {
    let line = |cell: &'d Cell| Line {
        text: cell.text().trim(),
        marked: cell.pieces().filter_map(|(piece, is_marked)| is_marked.then_some(piece)).collect(),
    };
    Change {
        kind: row.status,
        part,
        block,
        lines: row.cells.as_ref().map(|cell| cell.as_ref().map(line)),
    }
}
