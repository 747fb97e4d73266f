//! `mirpass diff -run-pass`: compares what passes make of the inputs.

use super::compare::{Comparer, runs};
use crate::cli::console::{Console, Failure, Input};
use crate::diagnostic::{Diagnostic, uncolored};
use crate::diff::{Diff, Side, Sides, mir};
use crate::driver::{self, LlcArgs, Options, Product, TargetArgs};
use crate::pipeline::Step;
use crate::target::Release;
use crate::text::File;

/// What one release's passes had to say about an input, and why they failed if they did.
struct Messages {
    input: Input,
    log: String,
    diagnostics: Vec<Diagnostic>,
}

/// `files` is how many the user gave. None if there is no comparison, which has been reported.
pub fn compare(
    comparer: Comparer,
    inputs: Sides<&Input>,
    files: usize,
    console: &mut Console,
) -> Result<Option<Diff>, Failure> {
    let mut targets = Sides::from_fn(|side| comparer.target(side, &runs(inputs[side])));
    let named = targets.as_ref().map(|target| target.llvm.first().copied());
    let readings = match named.both() {
        Some(named) => vec![named],
        None => {
            let fitting = Sides::try_from_fn(|side| fitting(inputs[side], &targets[side]))?;
            mir::readings(fitting.as_ref().map(Vec::as_slice))
        }
    };
    let (mut diffs, mut told) = (Vec::new(), None);
    for releases in readings {
        Side::BOTH.into_iter().for_each(|side| targets[side].llvm = vec![releases[side]]);
        // One file and one release leave only the passes' input to compare their output with.
        let sides = if files == 1 && releases.agree() { &[Side::New][..] } else { &Side::BOTH };
        // Two releases are compared for what their llc does. Mended code would hide a fix.
        let as_llc = comparer.args.llc.as_llc || !comparer.releases.agree();
        let (mut outputs, mut messages) = (Sides::<Option<Input>>::default(), Vec::new());
        for &side in sides {
            let args = LlcArgs { target: targets[side].clone(), ..comparer.args.llc.clone() };
            let mut options = Options::from_args(&LlcArgs { as_llc: false, ..args })?;
            options.read.codegen.as_llc = as_llc;
            if options.product == Product::Assembly && sides.len() == 1 {
                let error = Diagnostic::error("assembly cannot be compared with its MIR");
                return Err(error.help("give -stop-before or -stop-after, or a second file"));
            }
            let (output, said) = run(inputs[side], &targets[side], &options);
            outputs[side] = output;
            messages.push(said);
        }
        let has_run = sides.iter().all(|&side| outputs[side].is_some());
        let compared = Sides::from_fn(|side| outputs[side].as_ref().unwrap_or(inputs[side]));
        match has_run.then(|| comparer.code_for(compared, targets.as_ref())) {
            Some(Ok(diff)) => diffs.push(diff),
            Some(Err((side, error))) => {
                console.report(compared[side].source(), [&error]);
                return Ok(None);
            }
            None => {}
        }
        // A release that cannot run the passes does not fit, unless none can.
        if diffs.len() == usize::from(has_run) {
            told = Some(messages);
        }
    }
    for Messages { input, log, diagnostics } in told.into_iter().flatten() {
        console.eprint(&log);
        console.report(input.source(), &diagnostics);
    }
    Ok(Diff::reconciled(diffs))
}

/// A file that cannot be opened is left for the passes to refuse.
fn fitting(input: &Input, target: &TargetArgs) -> Result<Vec<Release>, Failure> {
    let file = File::open(input.source(), &target.read_options(None)?);
    Ok(file.map_or(Release::ALL.to_vec(), |file| file.fitting_releases().to_vec()))
}

fn run(input: &Input, target: &TargetArgs, options: &Options) -> (Option<Input>, Messages) {
    let copy = || Input { name: input.name.clone(), text: input.text.clone() };
    let name = &input.name;
    let input = match respelled(input, target) {
        Ok(respelled) => respelled.unwrap_or_else(copy),
        Err(error) => {
            return (
                None,
                Messages { input: copy(), log: String::new(), diagnostics: vec![error] },
            );
        }
    };
    let outcome = driver::run(input.source(), options);
    let passes: Vec<_> = options.pipeline.steps.iter().map(Step::name).collect();
    let passes = if passes.is_empty() { "none".to_owned() } else { passes.join(", ") };
    let whose = if options.read.codegen.as_llc { "llc's " } else { "" };
    let name = format!("{name} after {whose}{passes}");
    let output = outcome.output().map(|text| Input { name, text });
    (output, Messages { input, log: uncolored(outcome.log), diagnostics: outcome.diagnostics })
}

/// The input as the target's release would have written it, if another release did.
fn respelled(input: &Input, target: &TargetArgs) -> Result<Option<Input>, Diagnostic> {
    let mut options = target.read_options(None)?;
    let Some(release) = options.release.take() else { return Ok(None) };
    let file = File::open(input.source(), &options)?;
    if file.fitting_releases().contains(&release) {
        return Ok(None);
    }
    let name = format!("{} as LLVM {release} would write it", input.name);
    Ok(Some(Input { name, text: mir::respelled(&file, release)? }))
}
