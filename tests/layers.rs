//! Holds the code to the layers of docs/architecture.md.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The modules of each row of the table.
fn layers() -> Vec<Vec<&'static str>> {
    let rows =
        include_str!("../docs/architecture.md").lines().skip_while(|it| !it.starts_with("| `"));
    let module = |path: &'static str| {
        path.trim_start_matches("src/").trim_end_matches('/').trim_end_matches(".rs")
    };
    let places = rows.map_while(|row| row.split('|').nth(1));
    places.map(|cell| cell.split('`').skip(1).step_by(2).map(module).collect()).collect()
}

/// What a module must not use although it comes earlier.
const BARRED: &[(&str, &[&str])] = &[
    ("passes", &["text"]),
    ("edit", &["text"]),
    ("asm", &["passes", "edit", "pipeline"]),
    ("semantics", &["passes", "edit"]),
    ("run", &["passes", "edit"]),
    ("check", &["passes", "edit"]),
    ("validate", &["passes", "edit"]),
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
fn the_table_has_every_module() {
    let declared = include_str!("../src/lib.rs")
        .lines()
        .filter_map(|line| line.trim_start_matches("pub ").strip_prefix("mod ")?.strip_suffix(';'));
    assert_eq!(BTreeSet::from_iter(declared), BTreeSet::from_iter(layers().concat()));
}

#[test]
fn each_layer_uses_only_those_before_it() {
    let layers = layers();
    for (row, modules) in layers.iter().enumerate() {
        for &module in modules {
            let barred =
                BARRED.iter().filter(|(user, _)| *user == module).flat_map(|(_, barred)| *barred);
            for later in layers[row + 1..].concat().iter().chain(barred) {
                let users = files_matching(module, &format!(r"crate::(\{{[^}}]*\b)?{later}\b"));
                assert_eq!(users, NONE, "{module} must not use {later}");
            }
        }
    }
}

#[test]
fn passes_do_not_know_each_other() {
    assert_eq!(files_matching("passes", r"crate::passes\b"), NONE);
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("passes");
    for (path, text) in sources("passes") {
        // `stage/pass/mod.rs` may not climb at all, and `stage/pass/part.rs` one level.
        let depth = path.strip_prefix(&root).unwrap().iter().count();
        let levels = depth.saturating_sub(2 + usize::from(path.ends_with("mod.rs")));
        assert!(!text.contains(&"super::".repeat(levels + 1)), "{path:?} reaches out of its pass");
    }
}

#[test]
fn only_the_test_runner_and_the_command_line_touch_the_outside() {
    for module in layers().concat().into_iter().filter(|module| !["lit", "cli"].contains(module)) {
        assert_eq!(
            files_matching(module, r"std::(fs|env|process)\b|\be?print(ln)?!|std(out|err|in)\(\)"),
            NONE
        );
    }
}

#[test]
fn only_the_release_module_compares_releases() {
    for module in layers().concat() {
        let comparisons =
            files_matching(module, r"release(\(\))?(\.number\(\) *[<>=!]| *[=!]= *Release::)");
        let is_in_its_place =
            |path: &PathBuf| path.parent().is_some_and(|folder| folder.ends_with("target/release"));
        assert!(comparisons.iter().all(is_in_its_place), "{comparisons:?}");
    }
}
