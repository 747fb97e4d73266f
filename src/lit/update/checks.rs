//! Turns a function's body into check lines, spelled as LLVM's `update_mir_test_checks.py` spells
//! them.
//!
//! Its oddities are kept, so that updating a test which that script wrote changes only what the
//! compiler changed.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::FxHashMap;

use crate::target::Release;

/// The virtual registers that an instruction defines, its flags and its opcode.
static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let register =
        r"(?:dead |undef )*%[0-9]+(?:\.[a-z0-9_]+)?(?::[a-z0-9_]+)?(?:\([<>a-z0-9 ]+\))?";
    Regex::new(&format!("^( *{register}(?:, {register})*) = ((?:[a-z-]+ )*)([A-Z][A-Za-z0-9_]+)"))
        .expect("the pattern is valid")
});

/// A virtual register, or text that FileCheck would take for the start of a regex or a variable.
static SPECIAL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%[0-9]+(?-u:\b)|\[\[+|\{\{+").expect("the pattern is valid"));

/// `body` with each virtual register as a FileCheck variable, named after the opcode that defines
/// it. No `release` stands for one newer than ours.
pub fn patterns(body: &[&str], release: Option<Release>) -> Vec<String> {
    let is_known =
        |flag: &str| release.is_none_or(|release| release.update_script_knows_flag(flag));
    let mut variables: FxHashMap<String, String> = FxHashMap::default();
    let mut counts: FxHashMap<String, usize> = FxHashMap::default();
    let pattern = |line: &&str| {
        let (defined, opcode) = DEFINITION.captures(line).map_or(("", ""), |found| {
            let (_, [defined, flags, opcode]) = found.extract();
            (if flags.split_whitespace().all(is_known) { defined } else { "" }, opcode)
        });
        let replace = |found: &Captures| {
            let (text, start) =
                found.get(0).map_or(("", 0), |found| (found.as_str(), found.start()));
            if !text.starts_with('%') {
                return format!("{{{{{}}}}}", regex::escape(text));
            }
            if start >= defined.len() {
                return variables
                    .get(text)
                    .map_or_else(|| text.to_owned(), |name| format!("[[{name}]]"));
            }
            let name = variables.entry(text.to_owned()).or_insert_with(|| {
                let stem = stem(opcode);
                let count = counts.entry(stem.clone()).or_default();
                *count += 1;
                if *count == 1 { stem } else { format!("{stem}{}", *count - 1) }
            });
            format!("[[{name}:%[0-9]+]]")
        };
        SPECIAL.replace_all(line, replace).into_owned()
    };
    body.iter().map(pattern).collect()
}

fn stem(opcode: &str) -> String {
    const PSEUDO: &str = "_PSEUDO";
    let mut name = opcode.strip_prefix("G_").unwrap_or(opcode);
    if opcode.ends_with(PSEUDO) {
        // The script keeps as many letters as it meant to drop.
        name = name.get(..PSEUDO.len()).unwrap_or(name);
    }
    let name = match name {
        "CONSTANT" | "FCONSTANT" => "C",
        "EXTRACT_VECTOR_ELT" => "EVEC",
        "GLOBAL_VALUE" => "GV",
        "IMPLICIT_DEF" => "DEF",
        "INSERT_VECTOR_ELT" => "IVEC",
        "INTRINSIC" | "INTRINSIC_W_SIDE_EFFECTS" => "INT",
        "MERGE_VALUES" => "MV",
        "SHUFFLE_VECTOR" => "SHUF",
        "UNMERGE_VALUES" => "UV",
        _ => name,
    };
    // A count follows the stem, and must not run into it.
    if name.ends_with(|c: char| c.is_ascii_digit()) { format!("{name}_") } else { name.to_owned() }
}

/// What a test expects of one function under one prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Expectation {
    pub body: Vec<String>,
    /// The entries of `fixedStack`, if the test checks them.
    pub fixed_stack: Option<Vec<String>>,
}

impl Expectation {
    /// The directives, without indentation or comment marks, for the body less its first `skipped`
    /// lines.
    pub fn directives(&self, prefix: &str, function: &str, skipped: usize) -> Vec<String> {
        let body = self.body.get(skipped..).unwrap_or_default();
        let indent = body.first().map_or(0, |line| indentation(line));
        let mut lines = vec![format!("{prefix}-LABEL: name: {function}")];
        if let Some(entries) = &self.fixed_stack {
            lines.push(format!("{prefix}: fixedStack:"));
            lines.extend(entries.iter().map(|entry| format!("{prefix}-NEXT: {entry}")));
        }
        let mut suffix = "";
        for line in body {
            lines.push(match line.get(indent..).unwrap_or(line).trim_end() {
                // llc indents its blank lines, so `-EMPTY` would not match.
                "" => format!("{prefix}-NEXT: {{{{{line}$}}}}"),
                text => format!("{prefix}{}: {text}", std::mem::replace(&mut suffix, "-NEXT")),
            });
        }
        lines
    }
}

pub fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
