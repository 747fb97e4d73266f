//! Compares texts line by line, where they are not MIR or cannot be read as such.

use std::time::Duration;

use similar::TextDiff;

use super::Sides;

/// The search is not linear. Past this it settles for a diff that is right but longer.
const PATIENCE: Duration = Duration::from_secs(2);

/// What `diff -u` would print.
pub fn unified(names: Sides<&str>, texts: Sides<&str>) -> String {
    let lines = TextDiff::configure().timeout(PATIENCE).diff_lines(texts.old, texts.new);
    lines.unified_diff().header(names.old, names.new).to_string()
}
