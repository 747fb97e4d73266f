//! `mirpass validate`: gives a verdict on each function of a file, against what it was before.

use std::path::PathBuf;

use super::console::{Console, Failure};
use super::filter::FunctionFilter;
use super::{FAILED, Format, SUCCESS, Status, TROUBLE, blame};
use crate::diagnostic::Diagnostic;
use crate::driver::TargetArgs;
use crate::text::{File, ReadOptions};
use crate::validate::output::{self, Sources};
use crate::validate::{Trouble, Verdict, validate_sources};

#[derive(clap::Args)]
pub struct Args {
    /// MIR after a pass or an edit; with --llc, IR or MIR to compile; or a log of llc's
    /// -print-after-all. - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// The same functions before it, whose meaning FILE must keep
    #[arg(long, value_name = "IN")]
    before: Option<PathBuf>,
    /// Fail on a verdict of unknown too
    #[arg(long)]
    strict: bool,
    /// The form of the result
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    functions: FunctionFilter,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    blame: blame::Args,
}

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    let options = args.target.read_options(console.default_release)?;
    let Some(before) = &args.before else {
        let (is_strict, is_json) = (args.strict, matches!(args.format, Format::Json));
        let Args { blame, functions, input, .. } = &args;
        let request = blame::Request { args: blame, functions, options, is_strict, is_json };
        return blame::run(request, console.read(input)?.source(), console);
    };
    if [before, &args.input].iter().all(|&path| path == "-") {
        return Err(Diagnostic::error("only one of the files can be standard input"));
    }
    let files = [console.read(before)?, console.read(&args.input)?];
    compare(&args, &options, [files[0].source(), files[1].source()], console).or_else(
        |(source, error)| {
            console.report(source, [&error]);
            Ok(TROUBLE)
        },
    )
}

fn compare<'a>(
    args: &Args,
    options: &ReadOptions,
    sources @ [before, after]: Sources<'a>,
    console: &mut Console,
) -> Result<Status, Trouble<'a>> {
    let here = |error| (after, error);
    if args.functions.is_given() {
        let file = File::open(after, options).map_err(here)?;
        args.functions.require_match((0..file.len()).map(|at| file.name(at))).map_err(here)?;
    }
    let all = validate_sources(before, after, options, &|name| args.functions.selects(name))?;
    if all.is_empty() {
        let message = format!("{} has no machine function to validate", after.name);
        return Err(here(Diagnostic::error(message)));
    }
    let text = match args.format {
        Format::Text => output::text(&all, sources, console.stdout_color()),
        Format::Json => format!("{:#}\n", output::json(&all, sources)),
    };
    console.print(&text).map_err(here)?;
    let fails = |it: &Verdict| it.is_broken() || args.strict && matches!(it, Verdict::Unknown(_));
    Ok(if all.iter().any(|it| fails(&it.verdict)) { FAILED } else { SUCCESS })
}
