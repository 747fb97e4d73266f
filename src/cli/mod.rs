//! The command line: commands, files, colour and exit status.

mod blame;
mod check;
mod console;
mod diff;
mod filter;
#[expect(unsafe_code, reason = "mapping a file has no safe interface")]
mod mapped;
mod output;
mod passes;
mod report;
mod run;
mod test;
mod validate;

use std::ffi::OsString;
use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use console::{Console, Failure};

use crate::diagnostic::{Color, Diagnostic, Source};
use crate::driver::{self, llc_spelling_to_clap};
pub use crate::lit::Captured;
use crate::target::Release;

/// An exit status.
type Status = u8;

const SUCCESS: Status = 0;
/// A run of passes failed, or a command's answer is no.
const FAILED: Status = 1;
/// A command could not give an answer.
const TROUBLE: Status = 2;

const EXAMPLES: &str = "\
Options may be spelled as llc spells them, with one dash.

Examples:
  mirpass --llvm=22 -mcpu=gfx1100 -run-pass=prologepilog in.mir -o out.mir
  mirpass check --before in.mir out.mir
  mirpass validate --before in.mir out.mir
  mirpass report out.mir
  mirpass run --arg=@in.bin --arg=zeros:256 kernel.mir
  mirpass diff --llvm 21,22 -run-pass=prologepilog in.mir
  mirpass test tests/";

/// Run, prove, explain and diff machine-level passes on LLVM MIR for AMD GPUs.
#[derive(Parser)]
#[command(name = "mirpass", version, after_help = EXAMPLES, args_conflicts_with_subcommands = true)]
#[command(disable_help_subcommand = true, propagate_version = false)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    /// When to use colour
    #[arg(long, global = true, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,
    #[command(flatten)]
    passes: passes::Args,
}

// A run of passes would otherwise spend a tenth of its time describing the other commands. With
// `defer`, a doc comment on a struct of options would replace its command's summary.
#[derive(Subcommand)]
#[command(defer = true)]
enum Command {
    /// Prove finished frame code right, or show the lane that it destroys
    Check(check::Args),
    /// Say whether a pass kept each function's meaning, or show an input on which it did not
    Validate(validate::Args),
    /// Compare two files, two releases, or a pass's input and output, by meaning
    Diff(Box<diff::Args>),
    /// Run the RUN and CHECK lines of tests, with no lit, llc or FileCheck
    Test(test::Args),
    /// Show each function's registers, occupancy and frame
    Report(report::Args),
    /// Execute a kernel or a function on the CPU, lane by lane
    Run(Box<run::Args>),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
    /// Print the man page
    Man,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// Runs the `mirpass` program with this process's arguments and standard streams.
pub fn main() -> ExitCode {
    execute(std::env::args_os().collect(), &mut Console::new(None)).into()
}

/// Runs a `mirpass` command line in process. It starts with the program's name: `llc` implies
/// `--as-llc`, and `llc-22` also names the release.
///
/// ```
/// let command = ["llc-22", "-mcpu=gfx1100", "-run-pass=none"].map(String::from);
/// let captured = mirpass::run_captured(&command, "name: f\nbody: |\n  bb.0:\n    S_WAIT 0\n");
/// assert_eq!(captured.status, 1);
/// assert!(captured.stderr.contains("<stdin>:4:5"));
/// ```
pub fn run_captured(command: &[String], stdin: &str) -> Captured {
    let mut console = Console::new(Some(stdin));
    let status = execute(command.iter().map(OsString::from).collect(), &mut console);
    Captured { status, ..console.into_captured() }
}

/// `mirpass` in a RUN line, where the runner's release stands in for the environment's.
fn run_in_test(arguments: &[String], stdin: &str, release: Option<Release>) -> Captured {
    let mut console = Console::new(Some(stdin));
    console.default_release = release;
    let words = ["mirpass".into()].into_iter().chain(arguments.iter().map(OsString::from));
    let status = execute(words.collect(), &mut console);
    Captured { status, ..console.into_captured() }
}

fn execute(mut words: Vec<OsString>, console: &mut Console) -> Status {
    if words.get(1).is_some_and(|command| command == "diff") {
        diff::mark_operands(&mut words);
    }
    let root = Cli::command();
    let is_named = words.get(1).is_some_and(|word| root.find_subcommand(word).is_some());
    let failure_status = if is_named { TROUBLE } else { FAILED };
    console.is_llc =
        program_name(&words).is_some_and(|name| name == "llc" || name.starts_with("llc-"));
    let result = default_release(program_name(&words)).and_then(|release| {
        console.default_release = console.default_release.or(release);
        match parse(root, words)? {
            Ok(cli) => dispatch(cli, console),
            Err(message) => show_usage(&message, failure_status, console),
        }
    });
    result.unwrap_or_else(|failure| {
        console.report(Source::new("", ""), [&failure]);
        failure_status
    })
}

/// The inner error is clap's: a mistake, or the help that was asked for.
fn parse(root: clap::Command, words: Vec<OsString>) -> Result<Result<Cli, clap::Error>, Failure> {
    let named = words.get(1).and_then(|word| root.find_subcommand(word));
    let globals = root.get_arguments().filter(|argument| argument.is_global_set()).cloned();
    let mut named = named.map(|command| command.clone().args(globals));
    named.iter_mut().for_each(clap::Command::build);
    let arguments =
        llc_spelling_to_clap(named.as_ref().unwrap_or(&root), words.into_iter().skip(1))?;
    let matches =
        root.try_get_matches_from([OsString::from("mirpass")].into_iter().chain(arguments));
    Ok(matches.and_then(|mut matches| Cli::from_arg_matches_mut(&mut matches)))
}

fn show_usage(
    message: &clap::Error,
    failure_status: Status,
    console: &mut Console,
) -> Result<Status, Failure> {
    let text = match console.stdout_color() {
        Color::Ansi => message.render().ansi().to_string(),
        Color::Plain => message.render().to_string(),
    };
    if message.use_stderr() {
        console.eprint(&text);
        Ok(failure_status)
    } else {
        console.print(&text).map(|()| SUCCESS)
    }
}

fn program_name(words: &[OsString]) -> Option<&str> {
    Path::new(words.first()?).file_stem()?.to_str()
}

/// lit drops environment variables that it does not know, so a link's name can choose the release.
fn default_release(name: Option<&str>) -> Result<Option<Release>, Failure> {
    let named = name
        .and_then(|name| name.strip_prefix("llc-"))
        .map(|number| ("the program's name", number.into()));
    let given = named.or_else(|| {
        Some(("MIRPASS_LLVM", std::env::var("MIRPASS_LLVM").ok().filter(|n| !n.is_empty())?))
    });
    let parse = |(origin, number): (&str, String)| {
        driver::release(&number).map_err(|known| {
            Diagnostic::unsupported(format!("{origin} asks for LLVM {number}; {known}"))
        })
    };
    given.map(parse).transpose()
}

fn dispatch(cli: Cli, console: &mut Console) -> Result<Status, Failure> {
    console.color = match cli.color {
        clap::ColorChoice::Auto => anstream::ColorChoice::Auto,
        clap::ColorChoice::Always => anstream::ColorChoice::Always,
        clap::ColorChoice::Never => anstream::ColorChoice::Never,
    };
    let mut generated = Vec::new();
    match cli.command {
        None => return passes::run(cli.passes, console),
        Some(Command::Check(args)) => return check::run(args, console),
        Some(Command::Validate(args)) => return validate::run(args, console),
        Some(Command::Diff(args)) => return diff::run(*args, console),
        Some(Command::Test(args)) => return test::run(args, console),
        Some(Command::Report(args)) => return report::run(args, console),
        Some(Command::Run(args)) => return run::run(*args, console),
        Some(Command::Completions { shell }) => {
            clap_complete::generate(shell, &mut Cli::command(), "mirpass", &mut generated)
        }
        Some(Command::Man) => {
            let page = clap_mangen::Man::new(Cli::command());
            page.render(&mut generated).map_err(|error| Diagnostic::error(error.to_string()))?;
        }
    }
    console.print(&String::from_utf8_lossy(&generated)).map(|()| SUCCESS)
}
