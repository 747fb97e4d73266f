//! Runs a test's RUN and CHECK lines, as lit and FileCheck would.
//!
//! A pass is earned: where lit, its shell or the real llc might do something other than what is
//! modelled here, the test is unsupported.

mod execute;
mod expected;
mod external;
mod features;
mod filecheck;
mod files;
mod frames;
mod program;
mod releases;
mod script;
mod shell;
mod stand_in;
mod substitute;
mod update;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

pub use expected::{directives, runs};
pub use external::UserLlc;
pub use frames::{FrameCheck, Frames};
pub use program::{has_option, option_values, without};
pub use update::Update;

use execute::Shell;
use features::Features;
use program::{Call, Program};
use script::Script;
use substitute::Paths;

use crate::diagnostic::{Color, Diagnostic, Severity, Source};
use crate::driver::{self, TargetArgs};
use crate::target::Release;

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

/// How tests are run.
#[derive(Clone, Copy)]
pub struct Runner<'a> {
    /// Runs mirpass with these arguments, standard input and default release.
    pub mirpass: fn(&[String], &str, Option<Release>) -> Captured,
    /// The release and the target of the RUN lines that name none.
    pub release: Option<Release>,
    pub target: &'a TargetArgs,
    pub llc: Option<&'a UserLlc>,
    pub frame_check: FrameCheck,
}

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

#[derive(Clone, Debug)]
pub struct Outcome {
    pub verdict: Verdict,
    /// What the verdict alone would hide.
    pub notes: Vec<String>,
    pub frames: Frames,
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, notes: Vec::new(), frames: Frames::default() }
    }
}

pub struct Test {
    path: PathBuf,
    text: String,
    /// The text is not yet that of the file.
    is_draft: bool,
}

impl Test {
    pub fn read(path: &Path) -> Result<Self, Verdict> {
        let text = files::read_text(path).map_err(|error| Verdict::Failed(message(&error)))?;
        Ok(Self { path: path.to_owned(), text, is_draft: false })
    }
}

impl Runner<'_> {
    pub fn run(&self, test: &Test) -> Outcome {
        releases::run(self, test)
    }

    /// The test with its CHECK lines written anew, under which it passes. None if they are up to
    /// date, or if it is expected to fail: its checks then say what should be, not what is.
    pub fn update(&self, test: &Test) -> Result<Option<Update>, Verdict> {
        let runner = Self { frame_check: FrameCheck::Off, ..*self };
        let update = releases::agreed(&runner, test, |runner| {
            runner.with_script(test, |script, shell| match script.expected_failure {
                Some(_) => Ok(None),
                None => update::rewrite(&test.text, script, shell).map(Some),
            })
        })?;
        let Some(update) = update.filter(|update| update.text != test.text) else {
            return Ok(None);
        };
        let draft = Test { path: test.path.clone(), text: update.text.clone(), is_draft: true };
        match runner.run(&draft).verdict {
            Verdict::Passed | Verdict::ExpectedFailure => Ok(Some(update)),
            Verdict::Failed(report) => Err(Verdict::Failed(format!(
                "error: not updated, since it would then fail as below; a directive outside the \
                 functions, or one that another RUN line shares, may be in the way\n{report}"
            ))),
            unsupported => Err(unsupported),
        }
    }

    /// The release of the llc or mirpass that `call` runs, if it is one of ours.
    fn release_of(&self, call: &Call) -> Option<Release> {
        match self.llc.filter(|llc| call.program == Program::Llc && llc.serves(call)) {
            Some(llc) => llc.release(),
            None => call.version().map_or(self.release, |number| driver::release(number).ok()),
        }
    }

    /// `%T`, unless the test is for a release whose lit has dropped it.
    fn temporary_folder(&self, script: &Script, scratch: &Path) -> Option<PathBuf> {
        let mut llcs = script.calls().filter(|call| call.program == Program::Llc);
        llcs.all(|llc| self.release_of(&llc).is_some_and(Release::lit_names_temporary_folder))
            .then(|| scratch.to_owned())
    }

    /// Runs the test under `self.release`, whether or not there is one.
    fn run_once(&self, test: &Test) -> Outcome {
        let outcome = self.with_script(test, |script, shell| {
            let verdict = match (shell.first_failure(script)?, script.expected_failure) {
                (Some(failure), None) => return Err(failure),
                (None, Some(span)) => {
                    let error = Diagnostic::error("the test passed, but is expected to fail");
                    return Err(error.at(span));
                }
                (None, None) => Verdict::Passed,
                (Some(_), Some(_)) => Verdict::ExpectedFailure,
            };
            match shell.doubt.take() {
                Some(reason) => Err(Diagnostic::unsupported(reason)),
                None => Ok(Outcome { frames: shell.frames.clone(), ..verdict.into() }),
            }
        });
        outcome.unwrap_or_else(Outcome::from)
    }

    /// Lends `work` the test's script, ready to run. An error or a panic becomes a verdict, and so
    /// spares the other tests.
    fn with_script<T>(
        &self,
        test: &Test,
        work: impl FnOnce(&Script, &mut Shell) -> Result<T, Diagnostic>,
    ) -> Result<T, Verdict> {
        let name = test.path.display().to_string();
        let source = Source::new(&name, &test.text);
        let scratch = TempDir::new().map_err(|error| {
            Verdict::Failed(format!("error: cannot make a folder for %t: {error}\n"))
        })?;
        let mut shell = Shell::new(self, scratch.path());
        let attempt = AssertUnwindSafe(|| {
            let mut script = Script::read(source.text, Features::of(self.llc))?;
            script.substitute(&Paths::of(
                test,
                scratch.path(),
                self.temporary_folder(&script, scratch.path()),
            )?)?;
            // First, so that a line which leans on a missing program cannot fail the test.
            script.commands().try_for_each(|command| shell.require(command))?;
            work(&script, &mut shell)
        });
        let result = catch_unwind(attempt).unwrap_or_else(|panic| {
            let cause = panic.downcast_ref::<String>().map(String::as_str);
            let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
            Err(Diagnostic::error(format!("mirpass panicked: {cause}")))
        });
        result.map_err(|error| match error.severity() {
            Severity::Unsupported => Verdict::Unsupported(error.message().to_owned()),
            _ => Verdict::Failed(error.render(source, Color::Plain) + &shell.log),
        })
    }
}

/// An error that has no place in a file, as it is shown.
fn message(error: &Diagnostic) -> String {
    error.render(Source::new("", ""), Color::Plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_fails_its_test_even_under_not_and_xfail() {
        let text = "# XFAIL: *\n# RUN: not mirpass %s\n".to_owned();
        let runner = Runner {
            mirpass: |_, _, _| panic!("out of lanes"),
            release: None,
            target: &TargetArgs::default(),
            llc: None,
            frame_check: FrameCheck::Off,
        };
        let verdict = runner.run(&Test { path: "a.mir".into(), text, is_draft: false }).verdict;
        assert_eq!(verdict, Verdict::Failed("error: mirpass panicked: out of lanes\n".to_owned()));
    }
}
