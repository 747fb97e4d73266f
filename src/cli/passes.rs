//! The command with no name, which runs passes as llc does.

use std::path::{Path, PathBuf};

use super::console::{Console, Failure};
use super::output::{fill_file, is_stdout, write_pieces};
use super::{FAILED, SUCCESS, Status};
use crate::diagnostic::{Diagnostic, Source, uncolored};
use crate::driver::{self, LlcArgs, Options};
use crate::passes::PASSES;
use crate::text::join_workers;

#[derive(clap::Args)]
pub struct Args {
    /// List the passes and stop
    #[arg(long)]
    list_passes: bool,
    #[command(flatten)]
    llc: LlcArgs,
    /// Taken only to be refused by name.
    #[arg(hide = true)]
    more_inputs: Vec<PathBuf>,
}

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    if let (Some(first), [second, ..]) = (&args.llc.input, &args.more_inputs[..]) {
        let (first, second) = (first.display(), second.display());
        let error = format!("there are two input files, '{first}' and '{second}'; a run takes one");
        return Err(Diagnostic::error(error)
            .help("-o names the output, and a command such as `check` comes before all options"));
    }
    if args.list_passes {
        console.print(&pass_list()).map(|()| SUCCESS)
    } else {
        run_passes(args.llc, console)
    }
}

fn run_passes(mut args: LlcArgs, console: &mut Console) -> Result<Status, Failure> {
    args.as_llc |= console.is_llc;
    let mut options = Options::from_args(&args)?;
    options.read.release = options.read.release.or(console.default_release);
    let (input, output) = (args.input.as_deref().unwrap_or(Path::new("-")), args.output.as_deref());
    console
        .with_source(input, output, |console, source| run_source(source, &options, output, console))
}

fn run_source(
    source: Source,
    options: &Options,
    path: Option<&Path>,
    console: &mut Console,
) -> Status {
    if !console.is_captured() {
        join_workers(source.text);
    }
    let outcome =
        driver::run_into(source, options, |output| match path.filter(|path| !is_stdout(path)) {
            Some(path) => {
                fill_file(path, |file| output.write(&mut |pieces| write_pieces(file, pieces)))
            }
            None => output.write(&mut |pieces| console.print_mir(pieces)),
        });
    console.eprint(&uncolored(&outcome.log));
    console.report(source, &outcome.diagnostics);
    if outcome.diagnostics.iter().any(Diagnostic::is_fatal) { FAILED } else { SUCCESS }
}

fn pass_list() -> String {
    let width = PASSES.iter().map(|pass| pass.name.len()).max().unwrap_or(0);
    let lines = PASSES.iter().map(|pass| {
        let release = pass.follows.map(|release| format!(" (LLVM {release})")).unwrap_or_default();
        format!("{:width$}  {}{release}\n", pass.name, pass.summary)
    });
    lines.collect()
}
