//! Makes each file under `mir-tests/` a test of cargo's.

use std::process::ExitCode;

use libtest_mimic::{Arguments, Failed, Trial};
use walkdir::WalkDir;

fn main() -> ExitCode {
    let walk =
        WalkDir::new("mir-tests").into_iter().filter_entry(|entry| entry.file_name() != "Inputs");
    let paths = walk.map(|entry| entry.expect("mir-tests can be read").into_path());
    let tests = paths.filter(|path| path.extension().is_some_and(|extension| extension == "mir"));
    let mut names: Vec<String> = tests.map(|path| path.display().to_string()).collect();
    names.sort();
    let trials =
        names.into_iter().map(|path| Trial::test(path.clone(), move || run(&path))).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

/// A test of our own that is unsupported has lost something that it once had.
fn run(path: &str) -> Result<(), Failed> {
    let captured =
        mirpass::run_captured(&["mirpass", "test", "--strict", "-j1", path].map(String::from), "");
    if captured.status == 0 { Ok(()) } else { Err((captured.stdout + &captured.stderr).into()) }
}
