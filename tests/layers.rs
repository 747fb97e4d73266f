//! Holds the code to the layers of docs/architecture.md.

use std::fs;
use std::path::{Path, PathBuf};

/// Each row may use only itself and the rows before it.
const LAYERS: &[&[&str]] = &[
    &["diagnostic"],
    &["target"],
    &["mir"],
    &["text"],
    &["analysis", "verify"],
    &["edit"],
    &["pipeline"],
    &["passes"],
    &["semantics"],
    &["check", "report", "diff"],
    &["driver"],
    &["lit"],
    &["cli"],
];

/// What a module must not use although it comes earlier.
const BARRED: &[(&str, &[&str])] = &[
    ("passes", &["text"]),
    ("edit", &["text"]),
    ("check", &["passes", "edit"]),
    ("semantics", &["passes", "edit"]),
];

/// The path and text of each of a module's files, less its unit tests.
fn sources(module: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let places =
        [root.join(module), root.join("src").join(module), root.join(format!("src/{module}.rs"))];
    let entries = places.into_iter().filter(|place| place.exists()).flat_map(walkdir::WalkDir::new);
    let paths = entries.map(|entry| entry.unwrap().into_path()).filter(|path| {
        let is_built_in =
            !path.ends_with("tests.rs") && !path.starts_with(root.join("src/target/build"));
        is_built_in && path.extension().is_some_and(|extension| extension == "rs")
    });
    let code = |path: &Path| {
        fs::read_to_string(path)
            .unwrap()
            .split("#[cfg(test)]\nmod tests {")
            .next()
            .unwrap()
            .to_owned()
    };
    let sources: Vec<_> = paths.map(|path| (path.clone(), code(&path))).collect();
    assert!(!sources.is_empty(), "there is no module {module}");
    sources
}

fn files_matching(module: &str, pattern: &str) -> Vec<PathBuf> {
    let pattern = regex::Regex::new(pattern).unwrap();
    let is_match = |text: &str| {
        text.lines().any(|line| !line.trim_start().starts_with("//") && pattern.is_match(line))
    };
    sources(module).into_iter().filter(|(_, text)| is_match(text)).map(|(path, _)| path).collect()
}

const NONE: [PathBuf; 0] = [];

#[test]
fn each_layer_uses_only_those_before_it() {
    for (row, modules) in LAYERS.iter().enumerate() {
        for &module in *modules {
            let barred =
                BARRED.iter().filter(|(user, _)| *user == module).flat_map(|(_, barred)| *barred);
            for later in LAYERS[row + 1..].concat().iter().chain(barred) {
                let users = files_matching(module, &format!(r"crate::(\{{[^}}]*\b)?{later}\b"));
                assert_eq!(users, NONE, "{module} must not use {later}");
            }
        }
    }
}

#[test]
fn passes_do_not_know_each_other() {
    assert_eq!(files_matching("passes", r"crate::passes\b"), NONE);
}

#[test]
fn only_the_test_runner_and_the_command_line_touch_the_outside() {
    for module in LAYERS.concat().into_iter().filter(|module| !["lit", "cli"].contains(module)) {
        assert_eq!(
            files_matching(module, r"std::(fs|env|process)\b|\be?print(ln)?!|std(out|err|in)\(\)"),
            NONE
        );
    }
}

#[test]
fn only_the_release_module_compares_releases() {
    for module in LAYERS.concat() {
        let comparisons =
            files_matching(module, r"release(\(\))?(\.number\(\) *[<>=!]| *[=!]= *Release::)");
        let is_in_its_place =
            |path: &PathBuf| path.parent().is_some_and(|folder| folder.ends_with("target/release"));
        assert!(comparisons.iter().all(is_in_its_place), "{comparisons:?}");
    }
}
