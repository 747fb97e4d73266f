//! Compares the functions of two files.

use rayon::prelude::*;

use super::printed::{Printed, print_both};
use super::{
    Changes, Diff, Figures, FunctionDiff, Ignored, Input, Side, Sides, Status, header,
    pair_by_name, rows,
};
use crate::analysis::resources::{self, Summary};
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function};
use crate::report::FramePicture;
use crate::text::File;

/// What is wrong with one side.
pub type Fault = (Side, Diagnostic);

/// Whether to draw the frames of the functions that differ, which only a page shows.
#[derive(Clone, Copy, PartialEq)]
pub enum Frames {
    Drawn,
    Omitted,
}

pub fn compare_files(files: Sides<&File>, ignored: Ignored, frames: Frames) -> Result<Diff, Fault> {
    let pairs =
        pair_by_name(files.map(|file| (0..file.len()).map(|index| file.name(index)).collect()));
    // Collected whole, so that the error shown is the first in the file and not the first to be found.
    let compared: Vec<_> = pairs
        .par_iter()
        .map(|&(name, at)| compare_function(files, name, at, ignored, frames))
        .collect();
    let (mut functions, mut summaries): (Vec<_>, Vec<_>) =
        compared.into_iter().collect::<Result<_, _>>()?;
    for side in [Side::Old, Side::New] {
        // The call graph is followed in each file's own order.
        let mut order: Vec<usize> =
            (0..pairs.len()).filter(|&pair| pairs[pair].1[side].is_some()).collect();
        order.sort_by_key(|&pair| pairs[pair].1[side]);
        let summaries: Vec<Summary> =
            order.iter().filter_map(|&pair| summaries[pair][side].take()).collect();
        for (pair, resources) in order.into_iter().zip(resources::figures(&summaries)) {
            if let (Some(figures), Some(resources)) =
                (&mut functions[pair].figures[side], resources)
            {
                figures.add_resources(&resources);
            }
        }
    }
    let inputs = files.map(|file| Input {
        name: file.source().name.to_owned(),
        llvm: Some(file.release().number()),
    });
    Ok(Diff { inputs, functions })
}

/// The comparison, less the figures that depend on callees, and what those are worked out from.
fn compare_function(
    files: Sides<&File>,
    name: &str,
    indices: Sides<Option<usize>>,
    ignored: Ignored,
    frames: Frames,
) -> Result<(FunctionDiff, Sides<Option<Summary>>), Fault> {
    let read = |side: Side| {
        indices[side].map(|index| files[side].read(index)).transpose().map_err(|e| (side, e))
    };
    let Sides { old, new } = Sides::in_parallel(read);
    let mut functions = Sides { old: old?, new: new? };
    let summaries = each(&functions, Summary::of);
    let printed = match (&mut functions.old, &mut functions.new) {
        (Some(old), Some(new)) => print_both(Sides { old, new }),
        // Every default of a function that has come or gone would bury its code.
        _ => {
            each(&functions, |cx, func| Printed { header: String::new(), ..Printed::of(cx, func) })
                .map(Option::unwrap_or_default)
        }
    };
    let figures = each(&functions, |_, func| Figures::of(func));
    let is_unchanged = printed.as_ref().map(|printed| (&printed.header, &printed.body)).agree();
    let is_drawn = frames == Frames::Drawn && !is_unchanged;
    let pictures =
        is_drawn.then(|| each(&functions, FramePicture::of).map(Option::unwrap_or_default));
    // The comparison needs only the text, and as much memory again.
    drop(functions);
    let changes = if is_unchanged { Changes::default() } else { compare_printed(printed, ignored) };
    let mut diff = FunctionDiff::new(name, figures, changes);
    diff.frames = pictures.filter(|_| diff.status != Status::Same).unwrap_or_default();
    Ok((diff, summaries))
}

fn each<T>(
    functions: &Sides<Option<(Context, Function)>>,
    of: impl Fn(&Context, &Function) -> T,
) -> Sides<Option<T>> {
    functions.as_ref().map(|read| read.as_ref().map(|(cx, func)| of(cx, func)))
}

fn compare_printed(mut printed: Sides<Printed>, ignored: Ignored) -> Changes {
    let mut headers = header::flatten(printed.as_ref().map(|printed| &*printed.header));
    let mut bodies = Sides::from_fn(|side| std::mem::take(&mut printed[side].body));
    for side in [Side::Old, Side::New] {
        printed[side].restore_ids(&mut headers[side]);
        printed[side].restore_ids(&mut bodies[side]);
    }
    rows::compare(headers, bodies, ignored)
}
