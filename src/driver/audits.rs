//! `--check` and `--validate`: the judges of a run's own passes.

use super::LlcArgs;
use crate::check::{Unknowns, check_function};
use crate::diagnostic::{Diagnostic, Severity};
use crate::mir::{Context, Function};
use crate::passes::FRAME_LOWERING;
use crate::pipeline::{Audit, Selection, Step};
use crate::text::File;
use crate::validate::{Verdict, output, validate_pass};

pub fn audits(args: &LlcArgs, steps: &[Step]) -> Result<Vec<Audit>, Diagnostic> {
    if args.check && steps.iter().all(|step| step.name() != FRAME_LOWERING) {
        let error = Diagnostic::error(format!("--check needs -run-pass={FRAME_LOWERING}"));
        return Err(error.help("`mirpass check` proves a finished file"));
    }
    let unknowns = if args.strict { Unknowns::Fail } else { Unknowns::Warn };
    let frames = || {
        Audit::new(Selection::Named(vec![FRAME_LOWERING]), move |_, cx, [old, new]| {
            check_function(cx, Some(old), new).diagnostics(&new.name, unknowns)
        })
    };
    let meaning = || {
        Audit::new(Selection::All, move |file, cx, functions| {
            Vec::from_iter(validate(file, cx, functions, unknowns))
        })
    };
    Ok(args.check.then(frames).into_iter().chain(args.validate.then(meaning)).collect())
}

fn validate(
    file: &File,
    cx: &Context,
    functions @ [_, func]: [&Function; 2],
    unknowns: Unknowns,
) -> Option<Diagnostic> {
    let (finding, [old_place, new_place]) = match validate_pass(file, cx, functions) {
        Verdict::Proved | Verdict::Tested { .. } => return None,
        Verdict::Broken(it) => {
            let message = format!("`{}` is broken: {}", func.name, output::message(&it));
            let help = "`mirpass validate --before` on the pass's input and output shows how";
            (Diagnostic::error(message).help(help), it.seen)
        }
        Verdict::Unknown(it) => {
            let message = format!("no verdict on `{}`: {}", func.name, it.reason);
            let severity = match unknowns {
                Unknowns::Fail => Severity::Error,
                Unknowns::Warn => Severity::Warning,
            };
            (Diagnostic::error(message).with_severity(severity), it.places)
        }
    };
    Some(finding.at(old_place).at(new_place).at(func.span))
}
