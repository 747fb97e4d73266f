//! `mirpass check`: gives a verdict on each function of a file.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::console::{Console, Failure, Input};
use super::{FAILED, SUCCESS, Status, TROUBLE};
use crate::check::output::{self, Checked};
use crate::check::{Unknowns, Verdict, check_function};
use crate::diagnostic::{Diagnostic, Source};
use crate::driver::TargetArgs;
use crate::text::{File, ReadOptions};

#[derive(clap::Args)]
pub struct Args {
    /// MIR whose frames have been lowered, or - for standard input
    #[arg(value_name = "OUT", default_value = "-")]
    input: PathBuf,
    /// The same functions before frame lowering, whose meaning OUT must keep
    #[arg(long, value_name = "IN")]
    before: Option<PathBuf>,
    /// Fail on a verdict of unknown too
    #[arg(long)]
    strict: bool,
    /// The form of the result
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    target: TargetArgs,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// What is wrong with a file, and which file that is.
type Trouble<'a> = (Source<'a>, Diagnostic);

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    if args.input == *"-" && args.before.as_ref() == Some(&args.input) {
        return Err(Diagnostic::error("only one of the two files can be standard input"));
    }
    let mut options = args.target.read_options()?;
    options.release = options.release.or(console.default_release);
    let before = args.before.as_ref().map(|path| console.read(path)).transpose()?;
    let after = console.read(&args.input)?;
    let opened = open(before.as_ref(), &after, options);
    let checked = opened.as_ref().map_err(Clone::clone).and_then(|(before, after)| {
        let checked = check_files(before.as_ref(), after);
        before.iter().chain([after]).for_each(|file| console.report(file.source(), &file.notes()));
        checked
    });
    match checked {
        Ok(checked) => conclude(&args, &checked, after.source(), console),
        Err((source, error)) => {
            console.report(source, [&error]);
            Ok(TROUBLE)
        }
    }
}

/// llc wrote the later file, so its header is the one that tells the release.
fn open<'a>(
    before: Option<&'a Input>,
    after: &'a Input,
    options: ReadOptions,
) -> Result<(Option<File<'a>>, File<'a>), Trouble<'a>> {
    let open = |input: &'a Input, options| {
        File::open(input.source(), options).map_err(|error| (input.source(), error))
    };
    let after = open(after, &options)?;
    let options = ReadOptions { release: Some(after.release()), ..options.clone() };
    Ok((before.map(|before| open(before, &options)).transpose()?, after))
}

fn check_files<'f, 'a>(
    before: Option<&File<'a>>,
    after: &'f File<'a>,
) -> Result<Vec<Checked<'f>>, Trouble<'a>> {
    let originals: FxHashMap<&str, usize> = before
        .iter()
        .flat_map(|file| (0..file.len()).map(|index| (file.name(index), index)))
        .collect();
    let check = |index| {
        let (cx, func) = after.read(index).map_err(|error| (after.source(), error))?;
        let original = before.map(|file| {
            let Some(&index) = originals.get(after.name(index)) else {
                let error = Diagnostic::error(format!(
                    "{} has no function `{}`",
                    file.source().name,
                    func.name
                ));
                return Err((after.source(), error.at(func.span)));
            };
            file.read(index).map(|(_, original)| original).map_err(|error| (file.source(), error))
        });
        let original = original.transpose()?;
        // The IR module may define functions that have no MIR.
        let has_code = original.iter().chain([&func]).any(|func| func.entry().is_some());
        Ok(has_code.then(|| (after.name(index), check_function(&cx, original.as_ref(), &func))))
    };
    let checked: Vec<Checked> =
        after.map(check).into_iter().filter_map(Result::transpose).collect::<Result<_, _>>()?;
    if checked.is_empty() {
        let error =
            Diagnostic::error(format!("{} has no machine function to check", after.source().name));
        return Err((after.source(), error));
    }
    Ok(checked)
}

fn conclude(
    args: &Args,
    checked: &[Checked],
    source: Source,
    console: &mut Console,
) -> Result<Status, Failure> {
    let unknowns = if args.strict { Unknowns::Fail } else { Unknowns::Warn };
    let text = match args.format {
        Format::Text => output::text(checked, source, unknowns, console.stdout_color()),
        Format::Json => {
            output::json(checked, source).map_err(|error| Diagnostic::error(error.to_string()))?
        }
    };
    console.print(&text)?;
    let fails = |(_, verdict): &Checked| match verdict {
        Verdict::Proved => false,
        Verdict::Broken(_) => true,
        Verdict::Unknown(_) => args.strict,
    };
    Ok(if checked.iter().any(fails) { FAILED } else { SUCCESS })
}
