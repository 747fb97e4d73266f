//! Compares two files of MIR.
//!
//! Each side of a function is read and printed again, which settles comments, spacing, key order
//! and defaults.

pub(super) mod figures;
mod header;
pub(super) mod listing;
mod module;
mod printed;
mod surroundings;
mod syntax;

use std::sync::OnceLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{
    Changes, Detail, Diff, Fault, Figure, FunctionDiff, MovedPeak, Options, Place, Side, Sides,
    Status, pair_by_name,
};
use crate::analysis::resources::{self, Summary};
use crate::mir::{Context, Function};
use crate::report::FramePicture;
use crate::target::Release;
use crate::text::File;
use figures::Peak;
use module::Module;
use printed::Printed;
pub use printed::respelled;

/// The ways to read two files that these releases fit: each release that fits both or, failing
/// that, each pair.
pub fn readings(Sides { old, new }: Sides<&[Release]>) -> Vec<Sides<Release>> {
    let pairs = old.iter().flat_map(|&old| new.iter().map(move |&new| Sides { old, new }));
    let has_common = pairs.clone().any(|releases| releases.agree());
    pairs.filter(|releases| releases.agree() || !has_common).collect()
}

pub fn compare(files: Sides<&File>, options: Options) -> Result<Diff, Fault> {
    let read_as = |releases: Sides<Release>, first: Option<&Diff>| {
        let others = Sides::try_from_fn(|side| {
            let is_other = files[side].release() != releases[side];
            is_other.then(|| files[side].under(releases[side])).transpose().map_err(|e| (side, e))
        })?;
        let files = Sides::from_fn(|side| others[side].as_ref().unwrap_or(files[side]));
        // One release under which a function differs settles its verdict, though not its lines.
        let first = first.filter(|_| options.detail == Detail::Verdicts);
        let differing = first.iter().flat_map(|diff| &diff.functions).filter(|it| !it.is_same());
        compare_as_read(files, options, differing.map(|it| (&*it.name, it.status)).collect())
    };
    let (mut diffs, mut faults) = (Vec::new(), Vec::new());
    for releases in readings(files.map(File::fitting_releases)) {
        match read_as(releases, diffs.first()) {
            Ok(diff) => diffs.push(diff),
            Err(fault) => faults.push(fault),
        }
    }
    // A release that cannot read the files does not fit. The newest knows the most.
    Diff::reconciled(diffs).ok_or_else(|| faults.swap_remove(faults.len() - 1))
}

struct Comparison<'a> {
    files: Sides<&'a File<'a>>,
    modules: Sides<Module<'a>>,
    options: Options<'a>,
    /// The verdicts that need not be worked out again, by name.
    settled: FxHashMap<&'a str, Status>,
    line_ends: Sides<OnceLock<Vec<usize>>>,
}

/// What a function gives to the comparison of its file.
#[derive(Default)]
struct Contribution {
    /// What the figures that depend on callees are worked out from.
    summary: Option<Summary>,
    /// The metadata that it names.
    metadata: Vec<String>,
    /// A newer LLVM than any of ours wrote it.
    is_newer: bool,
    /// Its header names a processor or a register that we do not know.
    is_unknown: bool,
}

fn compare_as_read(
    files: Sides<&File>,
    options: Options,
    settled: FxHashMap<&str, Status>,
) -> Result<Diff, Fault> {
    let texts = files.map(module::text);
    let modules = texts.as_ref().map(|text| Module::of(text));
    let comparison = Comparison { files, modules, options, settled, line_ends: Sides::default() };
    let pairs = pair_by_name(files.map(|file| (0..file.len()).map(|at| file.name(at)).collect()));
    // Collected whole, so that the error shown is the first in the file, not the first to be found.
    let compared: Vec<_> =
        pairs.par_iter().map(|&(name, at)| comparison.function(name, at)).collect();
    let (mut functions, mut contributions): (Vec<_>, Vec<_>) =
        compared.into_iter().collect::<Result<_, _>>()?;
    let mut diff = Diff::between(files.map(|file| file.source().name));
    for side in Side::BOTH {
        let is_ours = contributions.iter().all(|function| !function[side].is_newer);
        diff.inputs[side].llvm = is_ours.then(|| files[side].release().number());
        // The call graph is followed in each file's own order.
        let mut order: Vec<(usize, usize)> =
            (0..pairs.len()).filter_map(|pair| Some((pairs[pair].1[side]?, pair))).collect();
        order.sort_unstable();
        let summaries: Vec<Summary> = order
            .iter()
            .filter_map(|&(_, pair)| contributions[pair][side].summary.take())
            .collect();
        for ((index, pair), resources) in order.into_iter().zip(resources::figures(&summaries)) {
            let Some(own) = &mut functions[pair].figures[side] else { continue };
            resources.iter().for_each(|resources| figures::add_resources(own, resources));
            if !files[side].names_processor(index) || contributions[pair][side].is_unknown {
                figures::forget_processor(own);
            }
        }
    }
    diff.add_outside(Sides::from_fn(|side| {
        let named = contributions.iter().flat_map(|function| &function[side].metadata);
        comparison.modules[side].describe(named.map(String::as_str), options.ignored)
    }));
    diff.functions = functions;
    diff.functions.retain(|function| (options.selects)(&function.name));
    Ok(diff)
}

impl Comparison<'_> {
    /// A function that is not selected is still read, since its callers' figures depend on it.
    fn function(
        &self,
        name: &str,
        indices: Sides<Option<usize>>,
    ) -> Result<(FunctionDiff, Sides<Contribution>), Fault> {
        let read = |side: Side| {
            let read = indices[side].map(|index| self.files[side].read(index));
            read.transpose().map_err(|error| (side, error))
        };
        let Sides { old, new } = Sides::in_parallel(read);
        let mut functions = Sides { old: old?, new: new? };
        let contribution = |cx: &Context, func: &Function| Contribution {
            summary: Some(Summary::of(cx, func)),
            metadata: Vec::new(),
            is_newer: func.side.is_newer,
            is_unknown: cx.unknown(func).is_some(),
        };
        let mut contributions = each(&functions, contribution).map(Option::unwrap_or_default);
        let mut figures = each(&functions, |_, func| figures::of_function(func));
        if !(self.options.selects)(name) {
            return Ok((FunctionDiff::new(name, figures, Changes::default()), contributions));
        }
        let peaks = Sides::from_fn(|side| match (&mut figures[side], &functions[side]) {
            (Some(figures), Some((cx, func))) => figures::add_pressure(figures, cx, func),
            _ => Vec::new(),
        });
        if let Some(&status) = self.settled.get(name) {
            let diff = FunctionDiff::new(name, figures, Changes::unlisted(status));
            return Ok((diff, contributions));
        }
        let printed = self.print(&mut functions);
        for side in Side::BOTH {
            contributions[side].metadata = printed[side].metadata().map(str::to_owned).collect();
        }
        let is_unchanged = printed.as_ref().map(|printed| (&printed.header, &printed.body)).agree();
        let is_drawn = self.options.detail == Detail::Frames && !is_unchanged;
        let pictures =
            is_drawn.then(|| each(&functions, FramePicture::of).map(Option::unwrap_or_default));
        // The comparison needs only the text, and as much memory again.
        drop(functions);
        let changes = match is_unchanged {
            true => Changes::default(),
            false => listing::compare(Printed::code(printed).as_ref(), self.options.ignored),
        };
        let mut diff = FunctionDiff::new(name, figures, changes);
        if self.options.detail == Detail::Verdicts {
            diff.changes = Changes::unlisted(diff.status);
        }
        diff.frames = pictures.filter(|_| diff.status != Status::Same).unwrap_or_default();
        if diff.status != Status::Same {
            diff.peaks = self.moved_peaks(&diff, &peaks);
        }
        Ok((diff, contributions))
    }

    fn moved_peaks(&self, diff: &FunctionDiff, peaks: &Sides<Vec<Peak>>) -> Vec<MovedPeak> {
        let moved = |figure: Figure| {
            let peaks =
                peaks.as_ref().map(|all| all.iter().find(|it| it.figure == figure)).both()?;
            let live = diff.values(figure).both()?;
            let place = |side: Side| {
                let (source, span) = (self.files[side].source(), peaks[side].span);
                let line_ends = self.line_ends[side]
                    .get_or_init(|| memchr::memchr_iter(b'\n', source.text.as_bytes()).collect());
                let line = 1 + line_ends.partition_point(|&end| end < span.range().start);
                Place { live: live[side], line, text: source.line(span).trim().to_owned() }
            };
            let places = Sides::from_fn(place);
            let stays = peaks.map(|it| it.position).agree() || places.old.text == places.new.text;
            (!live.agree() || !stays).then_some(MovedPeak { figure, places })
        };
        Figure::all().filter_map(moved).collect()
    }

    fn print(&self, functions: &mut Sides<Option<(Context, Function)>>) -> Sides<Printed> {
        let (Some(old), Some(new)) = (&mut functions.old, &mut functions.new) else {
            // Every default of a function that has come or gone would bury its code.
            let bare = |cx: &Context, func: &Function| Printed::of(cx, func).without_header();
            return each(functions, bare).map(Option::unwrap_or_default);
        };
        let mut printed = Printed::of_both(Sides { old, new });
        for (side, (cx, func)) in [(Side::Old, old), (Side::New, new)] {
            let (Printed { header, body, .. }, module) = (&mut printed[side], &self.modules[side]);
            surroundings::describe(header, cx.ir, module, self.files[side], self.options.ignored);
            // With no blocks yet, the IR is all the code that there is.
            if func.entry().is_none() {
                let quoted = |line: String| format!("    \"{}\"\n", line.replace('"', "\\22"));
                body.extend(module.body(&func.name).map(quoted));
            }
        }
        printed
    }
}

fn each<T>(
    functions: &Sides<Option<(Context, Function)>>,
    of: impl Fn(&Context, &Function) -> T,
) -> Sides<Option<T>> {
    functions.as_ref().map(|read| read.as_ref().map(|(cx, func)| of(cx, func)))
}
