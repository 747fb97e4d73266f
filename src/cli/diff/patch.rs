//! Sums up a whole patch.

use rayon::prelude::*;

use super::Format;
use super::compare::{Comparer, Kind, Version};
use crate::cli::console::{Console, Failure, Input};
use crate::cli::{FAILED, SUCCESS, Status};
use crate::diagnostic::Diagnostic;
use crate::diff::{self, Detail, Diff, Patch, Sides, TestDiff};

/// A file's bytes, and its mode as git writes it.
pub struct Blob {
    pub bytes: Vec<u8>,
    pub mode: String,
}

/// A file that differs. It has the same path on both sides unless it was renamed.
pub struct Change {
    pub paths: Sides<String>,
    /// Both are None for a file that is no test, which need not be read.
    pub blobs: Sides<Option<Blob>>,
}

/// The two sides' names, and their changes, which are read as they are asked for.
pub type Changes<'a> =
    (Sides<String>, Box<dyn Iterator<Item = Result<Change, Failure>> + Send + 'a>);

pub fn sum_up(
    mut comparer: Comparer,
    changes: Changes,
    console: &mut Console,
) -> Result<Status, Failure> {
    let (args, (names, changes)) = (comparer.args, changes);
    if args.runs_passes() {
        return Err(Diagnostic::error("mirpass runs no passes on a whole patch"));
    }
    comparer.options.detail =
        if args.format == Format::Html { Detail::Lines } else { Detail::Verdicts };
    let reviewed = changes.par_bridge().map(|change| Ok(review(comparer, change?)));
    let (mut tests, mut others) = (Vec::new(), Vec::new());
    for reviewed in reviewed.collect::<Result<Vec<_>, Failure>>()? {
        reviewed.map_or_else(|path| others.push(path), |test| tests.push(test));
    }
    tests.sort_unstable_by(|one, other| one.path.cmp(&other.path));
    others.sort_unstable();
    let functions = tests.iter().flat_map(|test| &test.diff.functions);
    args.functions.require_match(functions.map(|function| &*function.name))?;
    if args.functions.is_given() {
        tests.retain(|test| test.diff.functions.iter().any(|it| it.status != diff::Status::Same));
        others.clear();
    }
    let patch = Patch::new(names, tests, others);
    args.write_patch(&patch, console)?;
    Ok(if patch.is_same() { SUCCESS } else { FAILED })
}

/// The error is the path of a file that is no test, or is not text.
fn review(comparer: Comparer, Change { paths, blobs }: Change) -> Result<TestDiff, String> {
    let path =
        if paths.agree() { paths.new.clone() } else { format!("{} -> {}", paths.old, paths.new) };
    let status = match blobs.as_ref().map(Option::is_some) {
        Sides { old: false, new: false } => return Err(path),
        Sides { old: false, .. } => diff::Status::Added,
        Sides { new: false, .. } => diff::Status::Removed,
        _ => diff::Status::Changed,
    };
    let version = |blob: Option<Blob>| {
        let (bytes, mode) = blob.map(|blob| (blob.bytes, Some(blob.mode))).unwrap_or_default();
        let input = Input { name: path.clone(), text: String::from_utf8(bytes).ok()? };
        Some(Version { input, mode })
    };
    let (Some(kind), Some(versions)) = (Kind::of_name(&paths.new), blobs.map(version).both())
    else {
        return Err(path);
    };
    let diff = comparer.review(kind, versions.as_ref()).unwrap_or_else(|(side, error)| {
        let input = &versions[side].input;
        let mut diff = Diff::default();
        diff.add_outside(versions.as_ref().map(|version| version.input.text.clone()));
        let place = error.span().map(|span| input.source().position(span));
        let place = place.map(|(line, column)| format!(" at {line}:{column}")).unwrap_or_default();
        let side = Sides { old: "old", new: "new" }[side];
        diff.notes.push(format!("compared as text, for the {side} side{place}: {error}"));
        diff
    });
    Ok(TestDiff { path, status, diff })
}
