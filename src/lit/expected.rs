//! The code that a test expects: its CHECK lines, read back as lines of MIR.

use std::sync::LazyLock;

use regex::{Captures, Regex};
use rustc_hash::FxHashSet;

use super::filecheck::{Kind, Options, Prefixes};
use super::program::{Call, Program};
use super::script::Script;
use crate::diagnostic::Diagnostic;
use crate::diff::CheckedFunction;

/// Stands for the directives above the first label.
const UNLABELLED: &str = "(before any label)";

/// A variable's use, or its definition as a virtual register.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\[\[([A-Za-z0-9_]+)(:%\[0-9\]\+)?\]\]").expect("the pattern is valid")
});

/// The directives with these prefixes, by label. `[[COPY:%[0-9]+]]` and `[[COPY]]` become `%COPY`.
pub fn checked_functions(
    text: &str,
    prefixes: &[&str],
) -> Result<Vec<CheckedFunction>, Diagnostic> {
    let prefixes =
        Prefixes { check: prefixes.to_vec(), comment: Options::DEFAULT_COMMENT_PREFIXES.to_vec() };
    let mut functions: Vec<CheckedFunction> = Vec::new();
    let mut registers = FxHashSet::default();
    for directive in prefixes.directives(text) {
        let directive = directive?;
        let pattern = directive.pattern.strip_prefix(' ').unwrap_or(directive.pattern).trim_end();
        if directive.kind == Kind::Label || functions.is_empty() {
            let label = pattern.trim_start().trim_start_matches("{{^}}");
            let name =
                label.strip_prefix("name:").unwrap_or(label).trim().trim_end_matches("{{$}}");
            let name = if directive.kind == Kind::Label { name } else { UNLABELLED };
            functions.push(CheckedFunction { name: name.to_owned(), body: String::new() });
        }
        let is_blank = pattern.strip_prefix("{{").is_some_and(|regex| regex.trim_start() == "$}}");
        let Some(CheckedFunction { body, .. }) = functions.last_mut().filter(|_| !is_blank) else {
            continue;
        };
        match directive.kind {
            Kind::Label | Kind::Empty => continue,
            // Either says that the line is there. Which of them a script writes has changed over time.
            Kind::Next | Kind::Plain(std::num::NonZeroU32::MIN) => {}
            _ => body
                .extend([directive.name[directive.prefix.len()..].trim_start_matches('-'), ": "]),
        }
        let as_register = |found: &Captures| {
            if found.get(2).is_some() {
                registers.insert(found[1].to_owned());
            }
            if registers.contains(&found[1]) {
                format!("%{}", &found[1])
            } else {
                found[0].to_owned()
            }
        };
        // FileCheck takes a run of blanks for one. The indentation is kept only to be shown.
        let (indentation, code) = pattern.split_at(pattern.len() - pattern.trim_start().len());
        let code = code.split_whitespace().collect::<Vec<_>>().join(" ");
        body.extend([indentation, &VARIABLE.replace_all(&code, as_register), "\n"]);
    }
    Ok(functions)
}

/// The prefixes that a test's RUN lines give to FileCheck, in order. None if it has no RUN lines that can be read.
pub fn prefixes(text: &str) -> Vec<String> {
    let script = Script::read_runs(text).unwrap_or_default();
    let calls = script.commands().filter_map(|command| Call::of(&command.words).ok());
    let checkers = calls
        .filter(|call| call.program == Program::FileCheck)
        .filter_map(|call| Options::from_words(call.args()).ok());
    checkers
        .flat_map(|options| {
            options.check_prefixes().into_iter().map(str::to_owned).collect::<Vec<_>>()
        })
        .collect()
}
