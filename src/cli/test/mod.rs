//! `mirpass test`: finds tests, runs them in parallel and reports.

mod results;

use std::path::{Path, PathBuf};
use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use rayon::prelude::*;
use results::Finished;
use walkdir::{DirEntry, WalkDir};

use super::console::{Console, Failure};
use super::output::write_file;
use super::{FAILED, SUCCESS, Status, run_in_test};
use crate::diagnostic::{Color, Diagnostic, printable};
use crate::driver::TargetArgs;
use crate::lit::{FrameCheck, Outcome, Runner, Test, UserLlc, Verdict};

#[derive(clap::Args)]
pub struct Args {
    /// Test files, or folders to search for .mir files
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Rewrite the CHECK lines from what the RUN lines give now, then run the tests
    #[arg(long)]
    update: bool,
    /// Run this llc for the word `llc`, and start the other programs that a test names
    #[arg(long, value_name = "PATH")]
    llc: Option<PathBuf>,
    /// Also prove each frame that llc lowers, and fail a test with a broken one
    #[arg(long)]
    check: bool,
    /// Count an unsupported test as failed and, with --check, one with an unknown frame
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

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    let llc = args.llc.as_deref().map(UserLlc::new).transpose()?;
    let runner = Runner {
        mirpass: run_in_test,
        release: args.target.read_options(console.default_release)?.release,
        target: &args.target,
        llc: llc.as_ref(),
        frame_check: match (args.check, args.strict) {
            (false, _) => FrameCheck::Off,
            (true, false) => FrameCheck::On,
            (true, true) => FrameCheck::Strict,
        },
    };
    let paths = find_tests(&args.paths)?;
    let progress = match console.stderr_is_terminal() {
        true => progress_bar(paths.len()),
        false => ProgressBar::hidden(),
    };
    let run_one = |path: PathBuf| {
        let finished = run_test(path, &args, &runner);
        progress.set_message(printable(&finished.path.to_string_lossy(), Color::Plain).to_string());
        progress.inc(1);
        finished
    };
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(args.jobs.map_or(0, usize::from))
        .build()
        .map_err(|error| Diagnostic::error(format!("cannot start the threads: {error}")))?;
    let started = Instant::now();
    let results: Vec<Finished> =
        pool.install(|| paths.into_par_iter().with_max_len(1).map(run_one).collect());
    progress.finish_and_clear();

    let listed = results.iter().filter(|result| args.verbose || result.needs_attention());
    let mut text: String = listed.map(|result| result.describe(console.stdout_color())).collect();
    text.extend(args.check.then(|| results::frames(&results)));
    console.print(&(text + &results::summary(&results, started.elapsed())))?;
    if let Some(path) = &args.junit {
        write_file(path, &[results::junit(&results)?])?;
    }
    Ok(if results.iter().any(Finished::has_failed) { FAILED } else { SUCCESS })
}

fn find_tests(roots: &[PathBuf]) -> Result<Vec<PathBuf>, Failure> {
    let mut tests = Vec::new();
    for root in roots {
        let before = tests.len();
        for entry in WalkDir::new(root).follow_links(true).into_iter().filter_entry(is_searched) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => tests.extend(
                    (entry.depth() == 0 || is_test(entry.path())).then(|| entry.into_path()),
                ),
                Ok(_) => {}
                // A dangling link, such as an editor's lock. If it is a test, it fails alone.
                Err(error) if error.depth() > 0 && error.path().is_some_and(Path::is_symlink) => {
                    tests.extend(error.path().filter(|path| is_test(path)).map(Path::to_owned))
                }
                Err(error) => {
                    let cause = error.io_error().map_or(error.to_string(), ToString::to_string);
                    let path = error.path().unwrap_or(root).display();
                    return Err(Diagnostic::error(format!("cannot read {path}: {cause}")));
                }
            }
        }
        if tests.len() == before {
            return Err(Diagnostic::error(format!("{} holds no .mir file", root.display())));
        }
    }
    tests.sort();
    tests.dedup();
    Ok(tests)
}

/// Under lit, `Inputs` holds the files that tests read, and `Output` those that they write.
fn is_searched(entry: &DirEntry) -> bool {
    entry.depth() == 0
        || !["Inputs", "Output", ".git", ".svn"].iter().any(|name| entry.file_name() == *name)
}

fn is_test(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".mir") && !name.starts_with('.')
}

fn progress_bar(tests: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {wide_msg}");
    ProgressBar::new(tests as u64)
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}

fn run_test(path: PathBuf, args: &Args, runner: &Runner) -> Finished {
    let started = Instant::now();
    let mut update_notes = None;
    let mut attempt = || {
        if args.update
            && let Some(update) = runner.update(&Test::read(&path)?)?
        {
            write_file(&path, &[update.text])
                .map_err(|error| Verdict::Failed(format!("error: {error}\n")))?;
            update_notes = Some(update.notes);
        }
        Ok::<_, Verdict>(runner.run(&Test::read(&path)?))
    };
    let mut outcome = attempt().unwrap_or_else(Outcome::from);
    if args.strict
        && let Verdict::Unsupported(reason) = &outcome.verdict
    {
        outcome.verdict = Verdict::Failed(format!("error: unsupported: {reason}\n"));
    }
    Finished { path, outcome, update_notes, time: started.elapsed() }
}
