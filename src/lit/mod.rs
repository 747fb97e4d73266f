//! Runs a test's RUN and CHECK lines in this process, as lit and FileCheck would.

mod definitions;
mod execute;
mod expected;
mod features;
mod filecheck;
mod program;
mod script;
mod shell;
mod update;

use std::fs::File;
use std::io::{self, Read};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use tempfile::TempDir;

pub use expected::{checked_functions, prefixes};

use execute::Shell;
use program::Call;
use script::Script;

use crate::diagnostic::{Color, Diagnostic, Severity, Source};

/// The most that a command may read from a file, join with `cat` or leave in the log. Each could double a text.
const MAX_TEXT_BYTES: usize = 1 << 28;

/// What a command that ran in process gave.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Captured {
    /// Its exit status.
    pub status: u8,
    /// What it wrote to standard output.
    pub stdout: String,
    /// What it wrote to standard error.
    pub stderr: String,
    /// The option, pass or input that mirpass lacks, if the command failed for that reason.
    pub unsupported: Option<String>,
}

impl Captured {
    fn success(stdout: impl Into<String>) -> Self {
        Self { stdout: stdout.into(), ..Self::default() }
    }

    fn failure(status: u8, stderr: impl Into<String>) -> Self {
        Self { status, stderr: stderr.into(), ..Self::default() }
    }

    fn lacking(reason: &str) -> Self {
        Self { unsupported: Some(reason.to_owned()), ..Self::failure(1, "") }
    }
}

/// Runs a command line of `llc` or `mirpass`, program name first, on a standard input.
pub type Tool<'a> = dyn Fn(&[String], &str) -> Captured + 'a;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    Passed,
    /// It failed, as its `XFAIL:` says.
    ExpectedFailure,
    /// With what it needs, in one line.
    Unsupported(String),
    /// With a report, whose first line gives the cause.
    Failed(String),
}

/// Runs the test at `path`.
pub fn run(path: &Path, tool: &Tool) -> Verdict {
    let verdict = with_test(path, tool, |_, script, shell| {
        let failure = first_failure(script, shell)?;
        match (failure, script.expected_failure) {
            (None, None) => Ok(Verdict::Passed),
            (Some(_), Some(_)) => Ok(Verdict::ExpectedFailure),
            (Some(failure), None) => Err(failure),
            (None, Some(span)) => {
                Err(Diagnostic::error("the test passed, but is expected to fail").at(span))
            }
        }
    });
    verdict.unwrap_or_else(|verdict| verdict)
}

/// The text of the test at `path` with its CHECK lines written anew. None if they are up to date, or if it is
/// expected to fail: its checks then say what should be, not what is.
pub fn updated(path: &Path, tool: &Tool) -> Result<Option<String>, Verdict> {
    with_test(path, tool, |text, script, shell| match script.expected_failure {
        Some(_) => Ok(None),
        None => Ok(Some(update::rewrite(text, script, shell)?).filter(|updated| updated != text)),
    })
}

fn first_failure(script: &Script, shell: &mut Shell) -> Result<Option<Diagnostic>, Diagnostic> {
    for run in &script.runs {
        shell.log.clear();
        if let Some(failure) = shell.run_line(&run.pipelines).map_err(|error| error.at(run.span))? {
            let error = Diagnostic::error(failure).at(run.span);
            let mut calls = run.commands().flat_map(|command| Call::of(&command.words));
            return Ok(Some(match calls.any(|call| call.runs_passes() && call.negations > 0) {
                true => error.remark(
                    "this line expects an error, and mirpass does not word its errors as llc does",
                ),
                false => error,
            }));
        }
    }
    Ok(None)
}

/// Reads a test and lends it to `work`. An error or a panic becomes a verdict, and so spares the other tests.
fn with_test<T>(
    path: &Path,
    tool: &Tool,
    work: impl FnOnce(&str, &Script, &mut Shell) -> Result<T, Diagnostic>,
) -> Result<T, Verdict> {
    let name = path.display().to_string();
    let text = read_file(path).map_err(|error| Verdict::Failed(format!("error: {error}\n")))?;
    let source = Source::new(&name, &text);
    let mut shell = Shell::new(tool);
    let attempt = AssertUnwindSafe(|| {
        let (script, _scratch) = prepare(path, source.text)?;
        work(&text, &script, &mut shell)
    });
    let result = catch_unwind(attempt).unwrap_or_else(|panic| {
        let cause = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(Diagnostic::error(format!("mirpass panicked: {}", cause.unwrap_or("no message"))))
    });
    result.map_err(|error| match error.severity() {
        Severity::Unsupported => Verdict::Unsupported(error.message().to_owned()),
        _ => Verdict::Failed(error.render(source, Color::Plain) + &shell.log),
    })
}

/// The test's script, ready to run, and the folder that holds its `%t`.
fn prepare(path: &Path, text: &str) -> Result<(Script, TempDir), Diagnostic> {
    let mut script = Script::read(text)?;
    // Before anything runs, so that a line which leans on a missing program cannot fail the test first.
    script.commands().try_for_each(|command| Call::of(&command.words).map(drop))?;
    let scratch = TempDir::new()
        .map_err(|error| Diagnostic::error(format!("cannot make a folder for %t: {error}")))?;
    script.substitute(path, scratch.path());
    Ok((script, scratch))
}

fn read_file(path: impl AsRef<Path>) -> Result<String, Diagnostic> {
    let path = path.as_ref();
    let text =
        File::open(path).and_then(|file| io::read_to_string(file.take(MAX_TEXT_BYTES as u64 + 1)));
    let text = text
        .map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", path.display())))?;
    within_limit(text, path.display())
}

fn within_limit(text: String, name: impl std::fmt::Display) -> Result<String, Diagnostic> {
    if text.len() > MAX_TEXT_BYTES {
        return Err(Diagnostic::error(format!(
            "{name} is larger than {} MiB",
            MAX_TEXT_BYTES >> 20
        )));
    }
    Ok(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_fails_its_test_even_under_not_and_xfail() {
        let test = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&test, "# XFAIL: *\n# RUN: not llc %s\n").unwrap();
        let verdict = run(test.path(), &|_, _| panic!("out of lanes"));
        assert_eq!(verdict, Verdict::Failed("error: mirpass panicked: out of lanes\n".to_owned()));
    }
}
