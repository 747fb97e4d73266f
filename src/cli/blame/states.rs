//! The history of a compile, from the MIR that llc writes when it is stopped after each pass.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::compile::{Compile, Cut, Plan};
use super::{Failure, History, Request, Step};
use crate::diagnostic::{Diagnostic, Source};
use crate::text::File;

pub fn history(compile: &Compile, request: &Request) -> Result<History, Failure> {
    let Plan { start, mut cuts, failure } = compile.plan()?;
    request.require_passes(&Vec::from_iter(cuts.iter().map(|cut| cut.pass.as_str())))?;
    let first = compile.state(&start)?;
    let functions = documents(&first, request)?.into_iter().map(|(name, _)| name);
    let mut functions: Vec<String> = functions.collect();
    request.functions.require_match(functions.iter().map(String::as_str))?;
    functions.retain(|name| request.functions.selects(name));

    cuts.retain(|cut| request.wants(&cut.pass));
    let states: Vec<_> = cuts.par_iter().map(|cut| compile.state(&cut.after)).collect();
    let reached = states.iter().rposition(Result::is_ok).map_or(0, |at| at + 1);
    let failure = failure.or_else(|| states.get(reached)?.clone().err());
    // Each step starts where the last one ended, so that no change goes unjudged, even by a pass at
    // which llc cannot stop.
    let (mut previous, mut stretches) = (first.as_str(), Vec::new());
    for (cut, state) in cuts.iter().zip(&states) {
        if let Ok(state) = state {
            stretches.push((cut, [std::mem::replace(&mut previous, state), state]));
        }
    }
    let steps = stretches.into_par_iter().map(|(cut, texts)| step(compile, request, cut, texts));
    Ok(History { functions, steps: steps.collect::<Result<_, _>>()?, failure })
}

fn step(
    compile: &Compile,
    request: &Request,
    cut: &Cut,
    [previous, after]: [&str; 2],
) -> Result<Step, Failure> {
    let from = |before: &str| -> Result<Step, Failure> {
        let old: FxHashMap<_, _> = documents(before, request)?.into_iter().collect();
        let mut changed = documents(after, request)?;
        changed.retain(|(name, it)| request.functions.selects(name) && old.get(name) != Some(it));
        let changed: Vec<&str> = changed.iter().map(|(name, _)| name.as_str()).collect();
        let texts = [before, after];
        Ok(Step::new(&cut.pass, cut.instance, texts, request.judge(texts, &changed)))
    };
    if !request.args.only.is_empty() {
        return from(&compile.state(&cut.before)?);
    }
    let wide = from(previous)?;
    if wide.broken().next().is_none() {
        return Ok(wide);
    }
    Ok(match compile.state(&cut.before).and_then(|before| from(&before)) {
        Ok(exact) if wide.broken().all(|name| exact.broken().any(|it| it == name)) => exact,
        _ => Step { is_vague: true, ..wide },
    })
}

/// Each function's name and text.
fn documents<'t>(text: &'t str, request: &Request) -> Result<Vec<(String, &'t str)>, Failure> {
    let file = File::open(Source::new("", text), &request.options).map_err(|error| {
        Diagnostic::error(format!("what llc wrote cannot be read: {}", error.message()))
    })?;
    Ok((0..file.len()).map(|at| (file.name(at).to_owned(), file.document(at))).collect())
}
