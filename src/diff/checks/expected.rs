//! The code that a function's directives expect, read back as lines.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::FxHashSet;

use super::Directive;
use super::run::Language;
use crate::diff::align::Code;

/// A variable's use, or its definition as a virtual register.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[\[([A-Za-z0-9_]+)(:%\[0-9\]\+)?\]\]").expect("the pattern is valid")
});

/// Comments that llc writes for the reader of assembly, and that follow from the code.
const REMARKS: [&str; 7] = [
    "; kill:",
    "; implicit-def:",
    "; =>",
    "; in Loop:",
    "; Parent Loop",
    "; Child Loop",
    "; This ",
];

pub fn code(directives: &[&Directive], language: Language) -> Code {
    let (mut header, mut body) = (String::new(), String::new());
    let mut registers = FxHashSet::default();
    for directive in directives {
        let (indentation, pattern) = directive.indented_pattern();
        if language == Language::Assembly && directive.suffix == "-NEXT" && is_remark(pattern) {
            continue;
        }
        // Which line comes first is no property of that line.
        let is_first = body.is_empty();
        if is_first && directive.suffix == "-NEXT" {
            header.push_str("NEXT: (the first line)\n");
        }
        let out = if directive.is_label() { &mut header } else { &mut body };
        match directive.suffix {
            "-NEXT" => {}
            "" if is_first => {}
            "" => out.push_str("CHECK: "),
            suffix => out.extend([suffix.trim_start_matches('-'), ": "]),
        }
        out.push_str(indentation);
        match language {
            Language::Mir => out.push_str(&with_registers(&squeezed(pattern), &mut registers)),
            _ if pattern.contains("  ") || pattern.contains('\t') => {
                out.push_str(&squeezed(pattern))
            }
            _ => out.push_str(pattern),
        }
        out.push('\n');
    }
    Code::new(header, body)
}

fn is_remark(pattern: &str) -> bool {
    pattern.starts_with(';') && REMARKS.iter().any(|start| pattern.starts_with(start))
}

/// FileCheck takes a run of blanks for one.
fn squeezed(pattern: &str) -> String {
    pattern.split_ascii_whitespace().collect::<Vec<_>>().join(" ")
}

/// `[[COPY:%[0-9]+]]` and `[[COPY]]` become `%COPY`. They keep their brackets where a result is a
/// use or an operand a new definition, since that makes a stronger or a weaker check.
fn with_registers(line: &str, registers: &mut FxHashSet<String>) -> String {
    let results_end = line.find(" = ").unwrap_or(0);
    let as_register = |found: &Captures| {
        let (name, definition) = (&found[1], found.get(2).map(|pattern| pattern.as_str()));
        let is_first = definition.is_some() && registers.insert(name.to_owned());
        let is_result = found.get(0).is_some_and(|whole| whole.start() < results_end);
        match registers.contains(name) {
            true if is_first || is_result == definition.is_some() => format!("%{name}"),
            true => format!("[[%{name}{}]]", definition.unwrap_or("")),
            false => found[0].to_owned(),
        }
    };
    VARIABLE.replace_all(line, as_register).into_owned()
}

/// Whether they give every line of a function literally, as `update_llc_test_checks.py` writes.
pub fn is_whole(directives: &[&Directive]) -> bool {
    let is_literal = |directive: &Directive| {
        let pattern = directive.pattern.trim_ascii_end().trim_end_matches("{{$}}");
        !pattern.contains("{{") && !pattern.contains("[[")
    };
    let [label, first, rest @ ..] = directives else { return false };
    let starts_function = first.suffix == "-NEXT"
        || first.suffix.is_empty() && first.pattern.trim_ascii_start().starts_with(['%', ';', '.']);
    let mut last_lines = directives.iter().rev().map(|line| line.pattern.trim_ascii_start());
    let ends = ["s_endpgm", "s_setpc", "s_set_pc", "s_branch", "; return to shader", ".Lfunc_end"];
    label.is_label()
        && starts_function
        && rest.iter().all(|line| line.suffix == "-NEXT" && is_literal(line))
        && last_lines.any(|line| ends.iter().any(|end| line.starts_with(end)))
}
