//! `mirpass check`: gives a verdict on each function of a file.

use std::path::{Path, PathBuf};

use super::console::{Console, Failure, Input, write_file};
use super::filter::FunctionFilter;
use super::{FAILED, SUCCESS, Status, TROUBLE};
use crate::check::baseline::Baseline;
use crate::check::{Inputs, StrongWaits, Subject, Trouble, Unknowns, output};
use crate::diagnostic::Diagnostic;
use crate::driver::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// MIR whose frames have been lowered, or - for standard input
    #[arg(value_name = "OUT", default_value = "-")]
    input: PathBuf,
    /// The same functions before frame lowering, whose meaning OUT must keep
    #[arg(long, value_name = "IN")]
    before: Option<PathBuf>,
    /// Prove wait counts, in place of frame code
    #[arg(long, conflicts_with = "before")]
    waits: bool,
    /// List the waits that are stronger than needed
    #[arg(long, requires = "waits")]
    strong: bool,
    /// Fail on a verdict of unknown too
    #[arg(long)]
    strict: bool,
    /// The form of the result
    #[arg(long, default_value = "text")]
    format: Format,
    /// Fail only on findings that this file does not have
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Record the findings in this file as known; it keeps those of other functions
    #[arg(long, value_name = "FILE", conflicts_with = "baseline")]
    write_baseline: Option<PathBuf>,
    #[command(flatten)]
    functions: FunctionFilter,
    #[command(flatten)]
    target: TargetArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// The files that a run reads.
struct Files {
    before: Option<Input>,
    after: Input,
    baseline: Option<Input>,
}

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    let paths = [Some(&args.input), args.before.as_ref(), args.baseline.as_ref()];
    if paths.into_iter().flatten().filter(|&path| path == "-").count() > 1 {
        return Err(Diagnostic::error("only one of the files can be standard input"));
    }
    if args.write_baseline.as_deref() == Some(Path::new("-")) {
        return Err(Diagnostic::error(
            "--write-baseline needs a file: the verdicts go to standard output",
        ));
    }
    let is_written = |path: &&PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
    let baseline = args.baseline.as_ref().or(args.write_baseline.as_ref().filter(is_written));
    let files = Files {
        before: args.before.as_ref().map(|path| console.read(path)).transpose()?,
        after: console.read(&args.input)?,
        baseline: baseline.map(|path| console.read(path)).transpose()?,
    };
    check(&args, &files, console).or_else(|(source, error)| {
        console.report(source, [&error]);
        Ok(TROUBLE)
    })
}

fn check<'a>(args: &Args, files: &'a Files, console: &mut Console) -> Result<Status, Trouble<'a>> {
    let source = files.after.source();
    let here = |error| (source, error);
    let json_error = |error: serde_json::Error| here(Diagnostic::error(error.to_string()));
    let parse = |source| Baseline::parse(source).map_err(|error| (source, error));
    let baseline = files.baseline.as_ref().map(Input::source).map(parse).transpose()?;
    let mut baseline = baseline.unwrap_or_default();
    let options = args.target.read_options(console.default_release).map_err(here)?;
    let subject = match (args.waits, args.strong) {
        (false, _) => Subject::Frames(files.before.as_ref().map(Input::source)),
        (true, false) => Subject::Waits(StrongWaits::Ignore),
        (true, true) => Subject::Waits(StrongWaits::List),
    };
    let inputs = Inputs::open(subject, source, options)?;
    args.functions.require_match(inputs.names()).map_err(here)?;
    let (mut checked, notes) = inputs.check(&|name| args.functions.selects(name))?;
    notes.iter().for_each(|(source, note)| console.report(*source, [note]));

    if let Some(path) = &args.write_baseline {
        baseline.record(&checked);
        write_file(path, &[baseline.to_json().map_err(json_error)?]).map_err(here)?;
    }
    let gone = baseline.excuse(&mut checked);
    if gone > 0 {
        let note = Diagnostic::note(format!("{gone} of the baseline's findings no longer occur"));
        console.report(source, [&note.help("--write-baseline drops them")]);
    }
    let unknowns = if args.strict { Unknowns::Fail } else { Unknowns::Warn };
    let text = match args.format {
        Format::Text => output::text(&checked, source, unknowns, console.stdout_color()),
        Format::Json => output::json(&checked, source).map_err(json_error)?,
    };
    console.print(&text).map_err(here)?;
    Ok(if checked.iter().any(|it| it.verdict.fails(unknowns)) { FAILED } else { SUCCESS })
}
