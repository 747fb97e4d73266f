//! `mirpass diff`: works out what the two sides are, and writes their comparison.

mod compare;
mod driver;
mod folders;
mod passes;
mod patch;
mod range;

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::console::{Console, Failure, Input, write_file};
use super::filter::FunctionFilter;
use super::{FAILED, SUCCESS, Status, TROUBLE};
use crate::diagnostic::{Color, Diagnostic};
use crate::diff::render::{html, json, markdown, text};
use crate::diff::{self, Detail, Diff, Ignored, Patch, Sides};
use crate::driver::LlcArgs;
use compare::Comparer;
pub use driver::mark_operands;

const USAGE: &str = "\
mirpass diff [OPTIONS] OLD NEW
       mirpass diff [OPTIONS] OLD_FOLDER NEW_FOLDER
       mirpass diff [OPTIONS] --git RANGE [PATH]...
       mirpass diff [OPTIONS] --checks PREFIX OLD NEW
       mirpass diff [OPTIONS] [--llvm A,B] -run-pass=PASSES FILE";

#[derive(clap::Args)]
#[command(override_usage = USAGE, mut_arg("input", |arg| arg.index(1).hide(true)))]
pub struct Args {
    /// Compare the CHECK lines that have these prefixes, not the code
    #[arg(long, value_name = "PREFIX", value_delimiter = ',')]
    #[arg(conflicts_with_all = ["run_pass", "start_before", "start_after"])]
    checks: Vec<String>,
    /// Sum up what git would show for A..B or A...B, or for A and the working tree
    #[arg(long, value_name = "RANGE")]
    git: Option<String>,
    /// What else is not to count as a difference
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    ignore: Vec<Ignorable>,
    /// The form of the result
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    functions: FunctionFilter,
    #[command(flatten)]
    llc: LlcArgs,
    /// NEW, or the rest of the arguments that git gives an external diff
    #[arg(index = 2, hide = true)]
    more: Vec<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    Markdown,
    Html,
}

#[derive(Clone, Copy, ValueEnum)]
enum Ignorable {
    /// The flags killed, dead, undef and renamable
    Liveness,
    /// The blocks' lists of live-in registers
    Liveins,
    /// Memory operands
    Memory,
    /// A consistent renaming of SGPRs, VGPRs and AGPRs, arguments and results too
    Registers,
    /// The attributes of IR functions, other than their target
    Attributes,
}

pub fn run(mut args: Args, console: &mut Console) -> Result<Status, Failure> {
    args.llc.as_llc |= console.is_llc;
    let paths: Vec<&Path> = args.llc.input.iter().chain(&args.more).map(PathBuf::as_path).collect();
    let releases = match args.llc.target.llvm[..] {
        [] => Sides::from_fn(|_| console.default_release),
        [both] => Sides::from_fn(|_| Some(both)),
        [old, new] => Sides { old, new }.map(Some),
        _ => return Err(Diagnostic::error("--llvm takes one release, or two")),
    };
    let selects = |name: &str| args.functions.selects(name);
    let detail = if args.format == Format::Html { Detail::Frames } else { Detail::Lines };
    let options = diff::Options { ignored: args.ignored(), detail, selects: &selects };
    let comparer = Comparer { args: &args, releases, options };
    if let Some(range) = &args.git {
        return patch::sum_up(comparer, range::changes(range, &paths)?, console);
    }
    if let Some(request) = driver::Request::of(&paths) {
        return driver::serve(comparer, request, console).map(|()| SUCCESS);
    }
    let inputs = match paths[..] {
        [old, new] if old.is_dir() && new.is_dir() => {
            return patch::sum_up(comparer, folders::changes(Sides { old, new })?, console);
        }
        [range, ref paths @ ..] if range::is_spelled_by(range) => {
            let changes = range::changes(&range.to_string_lossy(), paths)?;
            return patch::sum_up(comparer, changes, console);
        }
        [old, new] => Sides::try_from_fn(|side| console.read(Sides { old, new }[side]))?,
        [path] if args.runs_passes() || !releases.agree() => {
            let old = console.read(path)?;
            Sides { new: Input { name: old.name.clone(), text: old.text.clone() }, old }
        }
        _ => {
            let error = Diagnostic::error("give two files or folders, or a range of commits");
            return Err(error.help("one file will do with -run-pass or with two releases"));
        }
    };
    let compared = match args.runs_passes() {
        true => passes::compare(comparer, inputs.as_ref(), paths.len(), console)?,
        false => comparer
            .compare(inputs.as_ref())
            .map_err(|(side, error)| {
                console.report(inputs[side].source(), [&error]);
            })
            .ok(),
    };
    let Some(diff) = compared else { return Ok(TROUBLE) };
    args.functions.require_match(diff.functions.iter().map(|function| &*function.name))?;
    args.write_diff(&diff, console)?;
    Ok(if diff.is_same() { SUCCESS } else { FAILED })
}

impl Args {
    fn runs_passes(&self) -> bool {
        !self.llc.run_pass.is_empty() || self.llc.cuts_pipeline()
    }

    fn ignored(&self) -> Ignored {
        let flag = |what: &Ignorable| match what {
            Ignorable::Liveness => Ignored::LIVENESS,
            Ignorable::Liveins => Ignored::LIVE_INS,
            Ignorable::Memory => Ignored::MEMORY,
            Ignorable::Registers => Ignored::REGISTER_NAMES,
            Ignorable::Attributes => Ignored::ATTRIBUTES,
        };
        self.ignore.iter().map(flag).collect()
    }

    fn write_diff(&self, diff: &Diff, console: &mut Console) -> Result<(), Failure> {
        self.write(console, |color| match self.format {
            Format::Text => text::diff(diff, color),
            Format::Json => vec![json::diff(diff)],
            Format::Markdown => vec![markdown::diff(diff)],
            Format::Html => vec![html::diff(diff)],
        })
    }

    fn write_patch(&self, patch: &Patch, console: &mut Console) -> Result<(), Failure> {
        self.write(console, |color| {
            vec![match self.format {
                Format::Text => text::patch(patch, color),
                Format::Json => json::patch(patch),
                Format::Markdown => markdown::patch(patch),
                Format::Html => html::patch(patch),
            }]
        })
    }

    fn write(
        &self,
        console: &mut Console,
        render: impl FnOnce(Color) -> Vec<String>,
    ) -> Result<(), Failure> {
        match self.llc.output.as_ref().filter(|path| *path != "-") {
            Some(path) => write_file(path, &render(Color::Plain)),
            None => console.print_pieces(&render(console.stdout_color())),
        }
    }
}
