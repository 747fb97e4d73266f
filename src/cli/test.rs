//! `mirpass test`: finds tests, runs them in parallel and reports.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::console::{Console, Failure, write_file};
use super::{FAILED, SUCCESS, Status, run_captured};
use crate::diagnostic::{Color, Diagnostic, Source};
use crate::driver::TargetArgs;
use crate::lit::{self, Tool, Verdict};
use crate::target::Release;

#[derive(clap::Args)]
pub struct Args {
    /// Test files, or folders to search for .mir files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Rewrite the CHECK lines from what the RUN lines give now, then run the tests
    #[arg(long)]
    update: bool,
    /// Count an unsupported test as failed
    #[arg(long)]
    strict: bool,
    /// List the tests that pass, too
    #[arg(short, long)]
    verbose: bool,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    jobs: Option<u16>,
    /// Write the results to this file as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    target: TargetArgs,
}

struct Finished {
    path: PathBuf,
    verdict: Verdict,
    was_updated: bool,
    time: Duration,
}

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    let release = args.target.read_options()?.release.or(console.default_release);
    let tool = |words: &[String], stdin: &str| {
        run_captured(&with_defaults(words, release, &args.target), stdin)
    };
    let paths = find_tests(&args.paths)?;
    if args.update && release.is_none() {
        let note = Diagnostic::note(
            "a RUN line that names no release takes the oldest that fits its file",
        );
        console.report(Source::new("", ""), [&note.help("choose another with --llvm=N")]);
    }
    let progress = if console.stderr_is_terminal() {
        progress_bar(paths.len())
    } else {
        ProgressBar::hidden()
    };
    let run_one = |path: PathBuf| {
        let finished = run_test(path, &args, &tool);
        progress.set_message(finished.path.display().to_string());
        progress.inc(1);
        finished
    };
    let pool =
        rayon::ThreadPoolBuilder::new().num_threads(args.jobs.map_or(0, usize::from)).build();
    let pool =
        pool.map_err(|error| Diagnostic::error(format!("cannot start the threads: {error}")))?;
    let started = Instant::now();
    let results: Vec<Finished> =
        pool.install(|| paths.into_par_iter().with_max_len(1).map(run_one).collect());
    progress.finish_and_clear();

    let listed = results.iter().map(|result| describe(result, &args, console.stdout_color()));
    let text: String = listed.chain([summary(&results, started.elapsed())]).collect();
    console.print(&text)?;
    if let Some(path) = &args.junit {
        write_file(path, &[junit(&results)?])?;
    }
    Ok(if results.iter().any(|result| matches!(result.verdict, Verdict::Failed(_))) {
        FAILED
    } else {
        SUCCESS
    })
}

/// A folder called `Inputs` holds files that tests read, as in LLVM.
fn find_tests(roots: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut tests = Vec::new();
    for root in roots {
        let before = tests.len();
        let walk = WalkDir::new(root).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || entry.file_name() != "Inputs")
        {
            let entry = entry.map_err(|error| {
                let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
                Diagnostic::error(format!(
                    "cannot read {}: {cause}",
                    error.path().unwrap_or(root).display()
                ))
            })?;
            let is_test = entry.depth() == 0
                || entry.path().extension().is_some_and(|extension| extension == "mir");
            tests.extend((is_test && entry.file_type().is_file()).then(|| entry.into_path()));
        }
        if tests.len() == before {
            return Err(Diagnostic::error(format!("{} holds no .mir file", root.display())));
        }
    }
    tests.sort();
    tests.dedup();
    Ok(tests)
}

/// A RUN line's command, with the release and the target that it does not name itself.
fn with_defaults(words: &[String], release: Option<Release>, target: &TargetArgs) -> Vec<String> {
    let mut words = words.to_vec();
    if let (Some(program), Some(release)) =
        (words.first_mut().filter(|program| !program.starts_with("llc-")), release)
    {
        *program = format!("llc-{release}");
    }
    let features = Some(target.mattr.join(",")).filter(|features| !features.is_empty());
    for (option, value) in
        [("mtriple", &target.mtriple), ("mcpu", &target.mcpu), ("mattr", &features)]
    {
        let is_given = words
            .iter()
            .any(|word| word.starts_with('-') && word.trim_start_matches('-').starts_with(option));
        words.extend(value.iter().filter(|_| !is_given).map(|value| format!("--{option}={value}")));
    }
    words
}

fn progress_bar(tests: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
    ProgressBar::new(tests as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn run_test(path: PathBuf, args: &Args, tool: &Tool) -> Finished {
    let started = Instant::now();
    let updated = if args.update { update(&path, tool) } else { Ok(false) };
    let was_updated = updated == Ok(true);
    let verdict = match updated.map_or_else(|verdict| verdict, |_| lit::run(&path, tool)) {
        Verdict::Unsupported(reason) if args.strict => {
            Verdict::Failed(format!("error: unsupported: {reason}\n"))
        }
        verdict => verdict,
    };
    Finished { path, verdict, was_updated, time: started.elapsed() }
}

/// Says whether the file changed.
fn update(path: &Path, tool: &Tool) -> Result<bool, Verdict> {
    let Some(text) = lit::updated(path, tool)? else { return Ok(false) };
    write_file(path, &[text])
        .map(|()| true)
        .map_err(|error| Verdict::Failed(format!("error: {error}\n")))
}

fn describe(result: &Finished, args: &Args, color: Color) -> String {
    let line = |word: &str, hue: AnsiColor| {
        let style = if color == Color::Ansi { hue.on_default().bold() } else { Style::new() };
        format!("{style}{word}{style:#} {}", result.path.display())
    };
    let update =
        if result.was_updated { line("UPDATED", AnsiColor::Cyan) + "\n" } else { String::new() };
    update
        + &match &result.verdict {
            Verdict::Failed(report) => format!("{}\n{report}\n", line("FAIL", AnsiColor::Red)),
            Verdict::Unsupported(reason) => {
                format!("{}: {reason}\n", line("UNSUPPORTED", AnsiColor::Yellow))
            }
            Verdict::Passed if args.verbose => line("PASS", AnsiColor::Green) + "\n",
            Verdict::ExpectedFailure if args.verbose => line("XFAIL", AnsiColor::Green) + "\n",
            Verdict::Passed | Verdict::ExpectedFailure => String::new(),
        }
}

fn summary(results: &[Finished], time: Duration) -> String {
    let count =
        |counts: fn(&Finished) -> bool| results.iter().filter(|result| counts(result)).count();
    let always = [
        (count(|result| result.verdict == Verdict::Passed), "passed"),
        (count(|result| matches!(result.verdict, Verdict::Failed(_))), "failed"),
    ];
    let if_any = [
        (count(|result| result.verdict == Verdict::ExpectedFailure), "failed as expected"),
        (count(|result| matches!(result.verdict, Verdict::Unsupported(_))), "unsupported"),
        (count(|result| result.was_updated), "updated"),
    ];
    let parts = always.into_iter().chain(if_any.into_iter().filter(|&(count, _)| count > 0));
    let parts: Vec<String> = parts.map(|(count, what)| format!("{count} {what}")).collect();
    format!("{} in {:.2} s\n", parts.join(", "), time.as_secs_f64())
}

fn junit(results: &[Finished]) -> Result<String, Failure> {
    let case = |result: &Finished| {
        let (mut status, text) = match &result.verdict {
            Verdict::Passed | Verdict::ExpectedFailure => (TestCaseStatus::success(), ""),
            Verdict::Unsupported(reason) => (TestCaseStatus::skipped(), reason.as_str()),
            Verdict::Failed(report) => {
                (TestCaseStatus::non_success(NonSuccessKind::Failure), report.as_str())
            }
        };
        status.set_message(text.lines().next().unwrap_or_default()).set_description(text);
        let mut case = TestCase::new(
            result.path.file_name().unwrap_or_default().to_string_lossy().as_ref(),
            status,
        );
        let folder = result.path.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."));
        case.set_classname(folder.display().to_string()).set_time(result.time);
        case
    };
    let (mut report, mut suite) = (Report::new("mirpass"), TestSuite::new("mirpass"));
    suite.add_test_cases(results.iter().map(case));
    report
        .add_test_suite(suite)
        .to_string()
        .map_err(|error| Diagnostic::error(format!("cannot write JUnit XML: {error}")))
}
