//! Parses any text as CHECK lines, and matches them against itself.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    // The test must have no RUN line but ours, which could write files.
    let test = format!("# RUN: FileCheck %s < %s\n{}", text.replace("RUN", "run"));
    let file = tempfile::Builder::new().suffix(".mir").tempfile().unwrap();
    std::fs::write(&file, test).unwrap();
    mirpass::run_captured(&["mirpass".into(), "test".into(), file.path().display().to_string()], "");
});
