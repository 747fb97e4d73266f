//! Runs a test that names no release under each that fits it, so that no guess decides unseen.

use super::program::{Call, Program, option_values};
use super::script::Script;
use super::{Outcome, Runner, Test, Verdict, message};
use crate::diagnostic::{Diagnostic, Severity, Source};
use crate::target::Release;
use crate::text::{File, ReadOptions, Strictness};

const HOW_TO_CHOOSE: &str = "name the release with --llvm=N";

/// The oldest release that can run the test stands for it, as in the pass runner. But a failure
/// must be one under every release, and a pass says under which it does not hold.
pub fn run(runner: &Runner, test: &Test) -> Outcome {
    let Some(Open { releases, calls_llc }) = Open::of(runner, test) else {
        return runner.run_once(test);
    };
    // `mirpass` has its own way to choose, which a test may be about.
    if !calls_llc {
        let outcome = runner.run_once(test);
        if Class::of(&outcome) != Class::Fails {
            return outcome;
        }
    }
    let under = |&release: &Release| Runner { release: Some(release), ..*runner }.run_once(test);
    let mut outcomes: Vec<Outcome> = releases.iter().map(under).collect();
    let classes: Vec<Class> = outcomes.iter().map(Class::of).collect();
    let first_to_run = classes.iter().position(|&class| class != Class::CannotRun);
    let mut outcome = outcomes.swap_remove(first_to_run.unwrap_or(releases.len() - 1));
    if classes.iter().any(|&class| class != classes[0]) {
        let split = format!("{}; {HOW_TO_CHOOSE}", describe(&releases, &classes));
        match Class::of(&outcome) {
            Class::Passes => outcome.notes.push(split),
            _ => outcome = Verdict::Unsupported(split).into(),
        }
    } else if classes[0] == Class::Fails
        && let Some(lack) = never_seen(test)
    {
        outcome = Verdict::Unsupported(format!("{lack}, so it may be for a newer LLVM")).into();
    }
    outcome
}

/// What no release of ours can read in the test's own MIR.
fn never_seen(test: &Test) -> Option<Diagnostic> {
    let is_lack = |error: &Diagnostic| error.severity() == Severity::Unsupported;
    match File::open(Source::new("", &test.text), &ReadOptions::default()) {
        Ok(file) => (0..file.len()).filter_map(|index| file.read(index).err()).find(is_lack),
        Err(error) => Some(error).filter(is_lack),
    }
}

/// What `work` gives, if that is the same under every release that the test may be meant for.
pub fn agreed<T: PartialEq>(
    runner: &Runner,
    test: &Test,
    work: impl Fn(&Runner) -> Result<T, Verdict>,
) -> Result<T, Verdict> {
    let Some(Open { releases, .. }) = Open::of(runner, test) else { return work(runner) };
    let under = |&release: &Release| work(&Runner { release: Some(release), ..*runner });
    let mut results: Vec<_> = releases.iter().map(under).collect();
    if results.iter().all(Result::is_err) || results.iter().all(|result| *result == results[0]) {
        return results.swap_remove(releases.len() - 1);
    }
    let error = Diagnostic::error(format!(
        "not updated: it fits LLVM {}, and its checks depend on which is meant",
        list(releases.iter())
    ));
    Err(Verdict::Failed(message(&error.help(HOW_TO_CHOOSE))))
}

/// A test with a RUN line whose release nobody named.
struct Open {
    /// Never empty, and oldest first.
    releases: Vec<Release>,
    calls_llc: bool,
}

impl Open {
    fn of(runner: &Runner, test: &Test) -> Option<Self> {
        if runner.release.is_some() {
            return None;
        }
        let script = Script::read_runs(&test.text).ok()?;
        let is_users = |call: &Call| call.program == Program::Llc && runner.llc.is_some();
        let calls: Vec<Call> = script
            .calls()
            .filter(|call| call.runs_passes() && call.version().is_none() && !is_users(call))
            .collect();
        calls.first()?;

        let options = ReadOptions { strictness: Strictness::Lenient, ..ReadOptions::default() };
        let file = File::open(Source::new("", &test.text), &options);
        let mut releases = file.map_or(Release::ALL.to_vec(), |it| it.fitting_releases().to_vec());
        for processor in calls.iter().flat_map(|call| option_values(call.args(), "mcpu")) {
            if releases.iter().any(|release| release.knows_processor(processor)) {
                releases.retain(|release| release.knows_processor(processor));
            }
        }
        Some(Self { releases, calls_llc: calls.iter().any(|call| call.program == Program::Llc) })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Passes,
    Fails,
    CannotRun,
}

impl Class {
    fn of(outcome: &Outcome) -> Self {
        match outcome.verdict {
            Verdict::Passed | Verdict::ExpectedFailure => Self::Passes,
            Verdict::Failed(_) => Self::Fails,
            Verdict::Unsupported(_) => Self::CannotRun,
        }
    }
}

fn describe(releases: &[Release], classes: &[Class]) -> String {
    let verbs =
        [(Class::Passes, "passes"), (Class::Fails, "fails"), (Class::CannotRun, "cannot run")];
    let parts = verbs.iter().filter(|(class, _)| classes.contains(class)).map(|(class, verb)| {
        let those = releases.iter().zip(classes).filter(|(_, its)| *its == class);
        format!("{verb} as LLVM {}", list(those.map(|(release, _)| release)))
    });
    parts.collect::<Vec<_>>().join("; ")
}

fn list<'a>(releases: impl Iterator<Item = &'a Release>) -> String {
    releases.map(Release::to_string).collect::<Vec<_>>().join(", ")
}
