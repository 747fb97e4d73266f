//! `mirpass diff`: works out what the two sides are, and writes their comparison.

mod git;

use std::path::{Path, PathBuf};

use clap::ValueEnum;

use super::console::{Console, Failure, Input, write_file};
use super::{FAILED, Format, SUCCESS, Status, TROUBLE};
use crate::diagnostic::{Color, Diagnostic};
use crate::diff::{self, Diff, Fault, Frames, Ignored, Side, Sides, render};
use crate::driver::{self, LlcArgs, Options};
use crate::lit;
use crate::target::Release;
use crate::text::File;

const USAGE: &str = "\
mirpass diff [OPTIONS] OLD NEW
       mirpass diff [OPTIONS] --checks PREFIX OLD NEW
       mirpass diff [OPTIONS] [--llvm A,B] -run-pass=PASSES FILE";

#[derive(clap::Args)]
#[command(override_usage = USAGE, mut_arg("input", |arg| arg.index(1).required(true).hide(true)))]
pub struct Args {
    /// Compare the CHECK lines that have these prefixes, not the code
    #[arg(long, value_name = "PREFIX", value_delimiter = ',', conflicts_with_all = ["run_pass", "start_before"])]
    checks: Vec<String>,
    /// What else is not to count as a difference
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    ignore: Vec<Ignorable>,
    /// The form of the result
    #[arg(long, default_value = "text")]
    format: Format,
    #[command(flatten)]
    llc: LlcArgs,
    /// NEW, or the rest of the arguments that git gives an external diff
    #[arg(index = 2, hide = true)]
    more: Vec<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Ignorable {
    /// The flags killed, dead, undef and renamable
    Liveness,
    /// The blocks' lists of live-in registers
    Liveins,
    /// Memory operands
    Memory,
    /// A consistent renaming of SGPRs, VGPRs and AGPRs
    Registers,
}

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    let paths: Vec<&Path> = args.llc.input.iter().chain(&args.more).map(PathBuf::as_path).collect();
    let releases = match args.llc.target.llvm[..] {
        [] => Sides::from_fn(|_| console.default_release),
        [both] => Sides::from_fn(|_| Some(both)),
        [old, new] => Sides { old, new }.map(Some),
        _ => return Err(Diagnostic::error("--llvm takes one release, or two")),
    };
    let mut command = Command { args: &args, releases, console };
    if let Some(request) = git::Request::of(&paths) {
        return git::serve(&mut command, request).map(|()| SUCCESS);
    }
    let mut inputs = match paths[..] {
        [old, new] => Sides::try_from_fn(|side| command.console.read(Sides { old, new }[side]))?,
        [path] if args.runs_passes() || !releases.agree() => {
            let old = command.console.read(path)?;
            Sides { new: Input { name: old.name.clone(), text: old.text.clone() }, old }
        }
        _ => {
            return Err(Diagnostic::error(
                "give two files, or one with -run-pass or with two releases",
            ));
        }
    };
    let sides_to_run: &[Side] = match paths[..] {
        _ if !args.runs_passes() => &[],
        // One file and one release leave only the passes' input to compare their output with.
        [_] if releases.agree() => &[Side::New],
        _ => &[Side::Old, Side::New],
    };
    for &side in sides_to_run {
        let Some(output) = command.run_passes(side, &inputs[side])? else { return Ok(TROUBLE) };
        inputs[side] = output;
    }
    if sides_to_run == [Side::New] {
        command.releases.old = command.releases.new;
    }
    match command.compare(inputs.as_ref()) {
        Ok(diff) => command.write(&diff).map(|()| if diff.is_same() { SUCCESS } else { FAILED }),
        Err((side, error)) => {
            command.console.report(inputs[side].source(), [&error]);
            Ok(TROUBLE)
        }
    }
}

impl Args {
    fn runs_passes(&self) -> bool {
        !self.llc.run_pass.is_empty()
            || self.llc.start_before.is_some()
            || self.llc.stop_after.is_some()
    }

    fn ignored(&self) -> Ignored {
        let flag = |what: &Ignorable| match what {
            Ignorable::Liveness => Ignored::LIVENESS,
            Ignorable::Liveins => Ignored::LIVE_INS,
            Ignorable::Memory => Ignored::MEMORY,
            Ignorable::Registers => Ignored::REGISTER_NAMES,
        };
        self.ignore.iter().map(flag).collect()
    }

    /// llc's options for a side of this release.
    fn llc(&self, release: Option<Release>) -> LlcArgs {
        let mut llc = self.llc.clone();
        llc.target.llvm = release.into_iter().collect();
        llc
    }
}

struct Command<'a> {
    args: &'a Args,
    releases: Sides<Option<Release>>,
    console: &'a mut Console,
}

impl Command<'_> {
    /// The passes' output, whose release is now settled. None if they failed, which has been reported.
    fn run_passes(&mut self, side: Side, input: &Input) -> Result<Option<Input>, Failure> {
        let options = Options::from_args(&self.args.llc(self.releases[side]))?;
        let outcome = driver::run(input.source(), &options);
        self.console.eprint(&outcome.log);
        self.console.report(input.source(), &outcome.diagnostics);
        if self.releases[side].is_none() {
            self.releases[side] = options.open(input.source()).ok().map(|file| file.release());
        }
        let passes: Vec<&str> = self
            .args
            .llc
            .run_pass
            .iter()
            .chain(&self.args.llc.stop_after)
            .map(String::as_str)
            .collect();
        Ok(outcome.output().map(|text| Input {
            name: format!("{} after {}", input.name, passes.join(", ")),
            text,
        }))
    }

    fn compare(&mut self, inputs: Sides<&Input>) -> Result<Diff, Fault> {
        if self.args.checks.is_empty() {
            return self.compare_code(inputs);
        }
        let prefixes: Vec<&str> = self.args.checks.iter().map(String::as_str).collect();
        let lacks = |prefix: &&&str| {
            let lacks = |input: &Input| {
                lit::checked_functions(&input.text, &[prefix]).is_ok_and(|found| found.is_empty())
            };
            prefix.is_empty() || lacks(inputs.old) && lacks(inputs.new)
        };
        match prefixes.iter().find(lacks) {
            Some(prefix) => Err((
                Side::New,
                Diagnostic::error(format!(
                    "neither file has a directive with the prefix `{prefix}`"
                )),
            )),
            None => self.compare_checks(inputs, &prefixes),
        }
    }

    fn open<'i>(&self, inputs: Sides<&'i Input>) -> Result<Sides<File<'i>>, Fault> {
        Sides::try_from_fn(|side| {
            let options = self.args.llc(self.releases[side]).target.read_options();
            options
                .and_then(|options| File::open(inputs[side].source(), &options))
                .map_err(|error| (side, error))
        })
    }

    fn compare_code(&mut self, inputs: Sides<&Input>) -> Result<Diff, Fault> {
        let files = self.open(inputs)?;
        let frames = if self.args.format == Format::Html { Frames::Drawn } else { Frames::Omitted };
        let diff = diff::compare_files(files.as_ref(), self.args.ignored(), frames);
        let Sides { old, mut new } =
            files.as_ref().map(|file| if file.len() > 0 { file.notes() } else { Vec::new() });
        new.retain(|note| !old.contains(note));
        self.console.report(files.old.source(), &old);
        self.console.report(files.new.source(), &new);
        diff
    }

    fn compare_checks(&self, inputs: Sides<&Input>, prefixes: &[&str]) -> Result<Diff, Fault> {
        let read = |side: Side| {
            lit::checked_functions(inputs[side].source().text, prefixes)
                .map_err(|error| (side, error))
        };
        let tests = Sides::try_from_fn(read)?;
        let names = inputs.map(|input| format!("{} ({} lines)", input.name, prefixes.join(", ")));
        Ok(diff::compare_checks(names, tests.as_ref().map(Vec::as_slice), self.args.ignored()))
    }

    fn write(&mut self, diff: &Diff) -> Result<(), Failure> {
        let file = self.args.llc.output.as_ref().filter(|path| *path != "-");
        let pieces = match self.args.format {
            Format::Text => render::text(
                diff,
                if file.is_some() { Color::Plain } else { self.console.stdout_color() },
            ),
            Format::Json => vec![render::json(diff)],
            Format::Html => vec![render::html(diff)],
        };
        file.map_or_else(|| self.console.print_pieces(&pieces), |path| write_file(path, &pieces))
    }
}
