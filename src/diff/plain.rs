//! Compares texts line by line, where they are not code or cannot be read as such.

use std::sync::Arc;
use std::time::Duration;

use similar::TextDiff;

use super::align::{Stretch, common_pairs, hash, with_gaps};
use super::{Cell, Marks, Row, Side, Sides, Status};

/// The search is not linear. Past this it settles for a diff that is right but longer.
const PATIENCE: Duration = Duration::from_secs(2);

/// A row for each line, or none if the texts are equal.
pub fn rows(texts: Sides<String>) -> Vec<Row> {
    if texts.agree() {
        return Vec::new();
    }
    let texts = texts.map(Arc::new);
    let lines = texts.as_ref().map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let keys = lines.as_ref().map(|lines| lines.iter().map(hash).collect::<Vec<_>>());
    let mut pairs = common_pairs(keys.as_ref().map(Vec::as_slice));
    pairs.retain(|at| lines.old[at.old] == lines.new[at.new]);
    let row = |status, at: Sides<Option<usize>>| {
        let cell = |side: Side, at: usize| {
            Cell::new(&texts[side], lines[side][at].trim_end_matches('\n'), Marks::new())
        };
        Row { status, cells: Sides::from_fn(|side| Some(cell(side, at[side]?))), is_label: false }
    };
    let mut rows = Vec::new();
    for stretch in with_gaps(pairs, lines.as_ref().map(Vec::len)) {
        match stretch {
            Stretch::Pair(at) => rows.push(row(Status::Same, at.map(Some))),
            Stretch::Gap(Sides { old, new }) => {
                rows.extend(old.map(|at| row(Status::Removed, Sides { old: Some(at), new: None })));
                rows.extend(new.map(|at| row(Status::Added, Sides { old: None, new: Some(at) })));
            }
        }
    }
    rows
}

/// What `diff -u` would print.
pub fn unified(names: Sides<&str>, texts: Sides<&str>) -> String {
    let lines = TextDiff::configure().timeout(PATIENCE).diff_lines(texts.old, texts.new);
    lines.unified_diff().header(names.old, names.new).to_string()
}
