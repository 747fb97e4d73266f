//! The results of tests, as text and as JUnit XML.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use crate::cli::console::Failure;
use crate::diagnostic::{Color, Diagnostic, printable};
use crate::lit::{Outcome, Verdict};

pub struct Finished {
    pub path: PathBuf,
    pub outcome: Outcome,
    /// What became of its old directives, if the test was rewritten.
    pub update_notes: Option<Vec<String>>,
    pub time: Duration,
}

impl Finished {
    pub fn has_failed(&self) -> bool {
        matches!(self.outcome.verdict, Verdict::Failed(_))
    }

    pub fn needs_attention(&self) -> bool {
        !matches!(self.outcome.verdict, Verdict::Passed | Verdict::ExpectedFailure)
            || self.update_notes.is_some()
            || !self.notes().is_empty()
    }

    fn notes(&self) -> Vec<String> {
        let mut unknown = self.outcome.frames.unknown.clone();
        unknown.sort();
        unknown.dedup();
        let frames =
            (!unknown.is_empty()).then(|| format!("unknown frames: {}", unknown.join(", ")));
        self.outcome.notes.iter().cloned().chain(frames).collect()
    }

    pub fn describe(&self, color: Color) -> String {
        let entry = |word: &str, hue: AnsiColor, rest: &str, notes: &[String]| {
            let style = if color == Color::Ansi { hue.on_default().bold() } else { Style::new() };
            let notes: String = notes.iter().map(|note| format!("  {note}\n")).collect();
            let text = format!("{}{rest}\n{notes}", self.path.display());
            format!("{style}{word}{style:#} {}", printable(&text, Color::Plain))
        };
        let (word, hue, rest) = match &self.outcome.verdict {
            Verdict::Passed => ("PASS", AnsiColor::Green, String::new()),
            Verdict::ExpectedFailure => ("XFAIL", AnsiColor::Green, String::new()),
            Verdict::Unsupported(reason) => {
                ("UNSUPPORTED", AnsiColor::Yellow, format!(": {reason}"))
            }
            Verdict::Failed(report) => ("FAIL", AnsiColor::Red, format!("\n{report}")),
        };
        let update = self.update_notes.as_ref().map(|it| entry("UPDATED", AnsiColor::Cyan, "", it));
        update.unwrap_or_default() + &entry(word, hue, &rest, &self.notes())
    }
}

pub fn frames(results: &[Finished]) -> String {
    let frames = || results.iter().map(|result| &result.outcome.frames);
    let proved: usize = frames().map(|frames| frames.proved).sum();
    let unknown: usize = frames().map(|frames| frames.unknown.len()).sum();
    format!("frames of the tests that passed: {proved} proved, {unknown} unknown\n")
}

pub fn summary(results: &[Finished], time: Duration) -> String {
    let count = |counts: fn(&Finished) -> bool| results.iter().filter(|it| counts(it)).count();
    let always = [
        (count(|it| it.outcome.verdict == Verdict::Passed), "passed"),
        (count(Finished::has_failed), "failed"),
    ];
    let if_any = [
        (count(|it| it.outcome.verdict == Verdict::ExpectedFailure), "failed as expected"),
        (count(|it| matches!(it.outcome.verdict, Verdict::Unsupported(_))), "unsupported"),
        (count(|it| it.update_notes.is_some()), "updated"),
    ];
    let parts = always.into_iter().chain(if_any.into_iter().filter(|&(count, _)| count > 0));
    let parts: Vec<String> = parts.map(|(count, what)| format!("{count} {what}")).collect();
    format!("{} in {:.2} s\n", parts.join(", "), time.as_secs_f64())
}

pub fn junit(results: &[Finished]) -> Result<String, Failure> {
    let plain = |text: &str| printable(text, Color::Plain).into_owned();
    let case = |result: &Finished| {
        let (mut status, text) = match &result.outcome.verdict {
            Verdict::Passed | Verdict::ExpectedFailure => (TestCaseStatus::success(), ""),
            Verdict::Unsupported(reason) => (TestCaseStatus::skipped(), reason.as_str()),
            Verdict::Failed(report) => {
                (TestCaseStatus::non_success(NonSuccessKind::Failure), report.as_str())
            }
        };
        let first_line = text.lines().next().unwrap_or_default();
        status.set_message(plain(first_line)).set_description(plain(text));
        let name = result.path.file_name().unwrap_or_default().to_string_lossy();
        let folder = result.path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        let mut case = TestCase::new(plain(&name), status);
        case.set_classname(plain(&folder.to_string_lossy())).set_time(result.time);
        if !result.notes().is_empty() {
            case.set_system_out(plain(&result.notes().join("\n")));
        }
        case
    };
    let (mut report, mut suite) = (Report::new("mirpass"), TestSuite::new("mirpass"));
    suite.add_test_cases(results.iter().map(case));
    let xml = report.add_test_suite(suite).to_string();
    xml.map_err(|error| Diagnostic::error(format!("cannot write JUnit XML: {error}")))
}
