//! `mirpass diff`, as its users run it.

mod assembly;
mod hidden;
mod mir;
mod mutations;
mod patch;

use std::fs;

use mirpass::{Captured, run_captured};
use serde_json::Value;

fn mirpass(words: &[&str]) -> Captured {
    let words = ["mirpass", "diff"].iter().chain(words).map(|&word| word.to_owned());
    run_captured(&words.collect::<Vec<_>>(), "")
}

/// Compares two texts, in files with this extension.
fn diff_as(extension: &str, options: &[&str], old: &str, new: &str) -> Captured {
    let folder = tempfile::tempdir().unwrap();
    let [old, new] = [("old", old), ("new", new)].map(|(name, text)| {
        let path = folder.path().join(name).with_extension(extension);
        fs::write(&path, text).unwrap();
        path.display().to_string()
    });
    mirpass(&[options, &[&old, &new]].concat())
}

fn json(result: &Captured) -> Value {
    serde_json::from_str(&result.stdout).unwrap_or_else(|_| panic!("{}", result.stderr))
}

/// `text` with the first `old` replaced, which it must have.
fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "there is no `{old}` in\n{text}");
    text.replacen(old, new, 1)
}
