//! The history of a compile, from a log of `-print-after-all`. Where the log leaves out something
//! that a verdict would rest on, that is `unknown`.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::{Failure, History, Request, Step};
use crate::diagnostic::Diagnostic;
use crate::text::log::{Converted, Dump, Log, Moment};
use crate::validate::{Validated, Verdict};

const MODE_FIELDS: [&[&str]; 4] = [
    &["ieee"],
    &["dx10-clamp"],
    &["fp32-input-denormals", "fp32-output-denormals"],
    &["fp64-fp16-input-denormals", "fp64-fp16-output-denormals"],
];

/// Two dumps of a function, one after the other.
struct Change<'a> {
    dumps: [&'a Dump<'a>; 2],
    instance: usize,
}

pub fn history(text: &str, request: &Request) -> Result<History, Failure> {
    let log = Log::parse(text)?;
    let (mut functions, mut runs) = (Vec::new(), FxHashMap::<_, Vec<&Dump>>::default());
    for dump in &log.dumps {
        let run = runs.entry(dump.function).or_default();
        functions.extend(run.is_empty().then(|| dump.function.to_owned()));
        run.push(dump);
    }
    request.functions.require_match(functions.iter().map(String::as_str))?;
    functions.retain(|name| request.functions.selects(name));
    if functions.iter().all(|name| runs[name.as_str()].len() < 2) {
        let error = Diagnostic::error("this log has no two dumps of a function to compare");
        return Err(error.help("give llc both -print-before-all and -print-after-all"));
    }
    let mut changes: Vec<_> = functions.iter().flat_map(|it| changes(&runs[it.as_str()])).collect();
    request.require_passes(&Vec::from_iter(changes.iter().map(|it| it.dumps[1].pass)))?;
    changes.retain(|change| request.wants(change.dumps[1].pass));
    let steps = changes.par_iter().filter_map(|change| step(&log, change, request)).collect();
    Ok(History { functions, steps, failure: None })
}

fn changes<'a>(run: &[&'a Dump<'a>]) -> Vec<Change<'a>> {
    let is_after = |dump: &Dump, pass| dump.moment == Moment::After && dump.pass == pass;
    // SelectionDAG's code has no meaning until then.
    let start = run.iter().position(|dump| is_after(dump, "finalize-isel"));
    let is_generic = run.iter().any(|dump| dump.pass == "irtranslator");
    let change = |at: usize| Change {
        dumps: [run[at - 1], run[at]],
        instance: run[..at].iter().filter(|dump| is_after(dump, run[at].pass)).count(),
    };
    (start.filter(|_| !is_generic).unwrap_or(0) + 1..run.len())
        .filter(|&at| run[at - 1].differs_from(run[at]))
        .map(change)
        .collect()
}

fn step(log: &Log, change: &Change, request: &Request) -> Option<Step> {
    let Change { dumps: [old, new], instance } = *change;
    let lacking = |what: &str| {
        let reason = format!("the log does not give {what}; use --llc");
        Step::new(new.pass, instance, ["", ""], vec![Validated::unknown(new.function, &reason)])
    };
    let sides = match (old.convert(), new.convert()) {
        (Err(what), _) | (_, Err(what)) => return Some(lacking(what)),
        (Ok(old), Ok(new)) if old.body.is_empty() || old.body == new.body => return None,
        (Ok(old), Ok(new)) => [old, new],
    };
    if log.module.is_none() && sides[0].names_ir {
        return Some(lacking("its IR module"));
    }
    let under = |info: &str| {
        let [before, after] = sides.each_ref().map(|side| log.file(side, info));
        let verdicts = request.judge([&before, &after], &[new.function]);
        Step::new(new.pass, instance, [&before, &after], verdicts)
    };
    let mut step = under("");
    let is_broken = step.broken().next().is_some();
    if is_broken && may_rest_on_ir(&sides) {
        return Some(lacking("what the IR says of its memory accesses"));
    }
    // MIR that was written by hand has its MODE in its header alone.
    let reads_mode = sides.iter().any(|it| it.body.contains("$mode") || it.body.contains("G_F"));
    if reads_mode && !sides[0].names_ir {
        for other in (0..1 << MODE_FIELDS.len()).map(|bits| under(&mode(bits))) {
            match other.verdicts.first().map(|it| &it.verdict) {
                Some(verdict) if verdict.is_broken() != is_broken => {
                    return Some(lacking("its floating-point mode"));
                }
                Some(Verdict::Tested { .. } | Verdict::Unknown(_)) if !is_broken => step = other,
                _ => {}
            }
        }
    }
    Some(Step { is_vague: new.moment == Moment::Before, ..step })
}

/// Whether the pass may have used the IR's word that accesses do not alias, or on a value's range.
fn may_rest_on_ir([old, new]: &[Converted; 2]) -> bool {
    old.accesses != new.accesses || old.accesses.iter().any(|access| access.contains("!range"))
}

/// A `machineFunctionInfo` that sets the fields of MODE as `bits` does.
fn mode(bits: u32) -> String {
    let fields = MODE_FIELDS.iter().enumerate().flat_map(|(bit, names)| {
        names.iter().map(move |name| format!("{name}: {}", bits >> bit & 1 == 1))
    });
    format!("mode: {{{}}}", Vec::from_iter(fields).join(", "))
}
