//! Gives a verdict on each function of a file.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{AFTER, Doubt, Side, Validated, Verdict, judge};
use crate::diagnostic::{Diagnostic, Source};
use crate::target::Release;
use crate::text::{File, ReadOptions};

/// What is wrong with a file, and which file that is.
pub type Trouble<'a> = (Source<'a>, Diagnostic);

pub type Selects<'s> = &'s (dyn Fn(&str) -> bool + Sync);

/// Opens both files and validates them. Where nobody named the release, a verdict stands only if
/// all that fit agree on it.
pub fn validate_sources<'a>(
    before: Source<'a>,
    after: Source<'a>,
    options: &ReadOptions,
    selects: Selects,
) -> Result<Vec<Validated>, Trouble<'a>> {
    let open = |source, options: &_| File::open(source, options).map_err(|error| (source, error));
    let (old, new) = (open(before, options)?, open(after, options)?);
    let fits = |release: &Release| old.fitting_releases().contains(release);
    let mut releases: Vec<Release> = new.fitting_releases().iter().copied().filter(fits).collect();
    let wrote = |it: &Release| new.ir_text().contains(&format!("\"{}\"", it.data_layout()));
    if releases.iter().any(wrote) {
        releases.retain(wrote);
    }
    if releases.is_empty() || releases == [new.release()] && old.release() == new.release() {
        return validate(&old, &new, selects);
    }
    let under = |&release: &Release| {
        let options = ReadOptions { release: Some(release), ..options.clone() };
        Ok((release, validate(&open(before, &options)?, &open(after, &options)?, selects)?))
    };
    // A file that cannot be read under one release is not meant for it, unless that is so for all.
    let (mut read, mut trouble) = (Vec::new(), None);
    releases.iter().map(under).for_each(|result| match result {
        Ok(verdicts) => read.push(verdicts),
        Err(error) => trouble = Some(error),
    });
    let Some((newest, mut all)) = read.pop() else { return trouble.map_or(Ok(Vec::new()), Err) };
    for (release, others) in read {
        for (it, other) in all.iter_mut().zip(others) {
            match (&it.verdict, other.verdict) {
                (Verdict::Unknown(_), _) | (Verdict::Tested { .. }, Verdict::Proved) => {}
                (Verdict::Proved, tested @ Verdict::Tested { .. }) => it.verdict = tested,
                (one, other) if one.name() == other.name() => {}
                (one, other) => {
                    it.verdict = Verdict::Unknown(Doubt::new(format!(
                        "it is {} under LLVM {newest} but {} under LLVM {release}; \
                         name the release with --llvm=N",
                        one.name(),
                        other.name()
                    )));
                }
            }
        }
    }
    Ok(all)
}

/// The verdicts on the functions of `after` that `selects` takes, in order.
pub fn validate<'a>(
    before: &File<'a>,
    after: &File<'a>,
    selects: Selects,
) -> Result<Vec<Validated>, Trouble<'a>> {
    let originals: FxHashMap<&str, usize> =
        (0..before.len()).map(|index| (before.name(index), index)).collect();
    let one = |index: usize| {
        let (cx, func) = after.read(index).map_err(|error| (after.source(), error))?;
        let Some(&old_index) = originals.get(after.name(index)) else {
            let message = format!("{} has no function `{}`", before.source().name, func.name);
            return Err((after.source(), Diagnostic::error(message).at(func.span)));
        };
        let (old_cx, old) = before.read(old_index).map_err(|error| (before.source(), error))?;
        if old.entry().is_none() && func.entry().is_none() {
            return Ok(None);
        }
        let sides =
            [Side { file: before, cx: old_cx, func: &old }, Side { file: after, cx, func: &func }];
        let has_processor = |file: &File, index| file.names_processor(index) || file.is_from_llc();
        let obstacle = match old_cx.unknown(&old).or_else(|| cx.unknown(&func)) {
            Some(what) => Some(format!("it has {what}")),
            None if !has_processor(before, old_index) || !has_processor(after, index) => {
                Some("nothing says which processor it is for; name it with -mcpu".into())
            }
            None if old_cx.target.cpu() != cx.target.cpu() => {
                Some(format!("it is for {}, but was for {}", cx.target.cpu(), old_cx.target.cpu()))
            }
            None if old_cx.target.wave_size() != cx.target.wave_size() => {
                Some("the size of its waves has changed".into())
            }
            None if old_cx.ir.calling_conv != cx.ir.calling_conv => {
                Some("its calling convention has changed".into())
            }
            None if old.entry().is_none() || func.entry().is_none() => {
                Some("only one of the files has code for it".into())
            }
            None => None,
        };
        let verdict = match obstacle {
            Some(reason) => Verdict::Unknown(Doubt::new(reason).at(AFTER, func.span)),
            None => judge(sides),
        };
        Ok(Some(Validated { name: func.name.clone(), verdict }))
    };
    let selected: Vec<usize> = (0..after.len()).filter(|&at| selects(after.name(at))).collect();
    let verdicts: Vec<_> = match selected[..] {
        [only] => vec![one(only)],
        _ => selected.into_par_iter().map(one).collect(),
    };
    verdicts.into_iter().filter_map(Result::transpose).collect()
}
