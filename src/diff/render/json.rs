//! The diff for programs.

use serde::Serialize;

use crate::diff::{Cell, Diff, Figures, FunctionDiff, Input, Row, Sides, Status};

#[derive(Serialize)]
struct Document<'d> {
    verdict: &'static str,
    #[serde(flatten)]
    inputs: &'d Sides<Input>,
    functions: Vec<Function<'d>>,
}

#[derive(Serialize)]
struct Function<'d> {
    name: &'d str,
    verdict: Status,
    #[serde(flatten)]
    figures: Sides<Option<Figures>>,
    changes: Vec<Change<'d>>,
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

pub fn json(diff: &Diff) -> String {
    let functions = diff.functions.iter().map(function).collect();
    let document = Document { verdict: diff.verdict(), inputs: &diff.inputs, functions };
    // Only a map whose keys are not strings could fail.
    serde_json::to_string_pretty(&document).unwrap_or_default() + "\n"
}

fn function(function: &FunctionDiff) -> Function<'_> {
    let mut changes: Vec<_> =
        function.changes.header.iter().map(|row| change(row, "header", None)).collect();
    let mut block = None;
    for row in &function.changes.body {
        block = row.label().or(block);
        changes.extend((row.status != Status::Same).then(|| change(row, "body", block)));
    }
    Function { name: &function.name, verdict: function.status, figures: function.figures, changes }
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
