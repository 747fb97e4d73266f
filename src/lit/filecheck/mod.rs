//! FileCheck: holds a tool's output to the directives in a test.

mod directive;
mod effort;
mod matcher;
mod numeric;
mod options;
mod pattern;
mod posix;
mod regexes;
mod search;

pub use directive::{Directive, Kind, Prefixes};
pub use options::Options;

use effort::Effort;
use matcher::{Check, Matcher};
use pattern::PatternReader;
use search::{Searcher, Variables};

use super::{Captured, read_file};
use crate::diagnostic::{Color, Diagnostic, Severity, Source, Span};

const MISMATCH: u8 = 1;
const TROUBLE: u8 = 2;

/// More would bury the first, and each costs a walk of the file to place.
const MAX_MISMATCHES_SHOWN: usize = 10;

/// Runs `FileCheck` with the words that follow it on a command line.
pub fn run(words: &[String], stdin: &str) -> Captured {
    let start = || {
        let options = Options::from_words(words)?;
        let checks = read_file(&options.check_file)?;
        let file = options.input_file.as_deref().filter(|&path| path != "-");
        let text = file.map(read_file).transpose()?;
        let checks = Source::new(&options.check_file, &checks);
        let input = Source::new(file.unwrap_or("<stdin>"), text.as_deref().unwrap_or(stdin));
        Ok(check(&options, checks, input).unwrap_or_else(|error| trouble(&error, checks)))
    };
    start().unwrap_or_else(|error| trouble(&error, Source::new("", "")))
}

fn trouble(error: &Diagnostic, source: Source) -> Captured {
    match error.severity() {
        Severity::Unsupported => Captured::lacking(error.message()),
        _ => Captured::failure(TROUBLE, error.render(source, Color::Plain)),
    }
}

fn check(options: &Options, file: Source, input: Source) -> Result<Captured, Diagnostic> {
    let mut reader = PatternReader::new(options);
    let variables = defined_variables(options, &mut reader)?;
    let implicit_nots = implicit_nots(options, &mut reader)?;
    let checks = read_checks(options, file.text, &mut reader)?;
    if input.text.is_empty() && !options.allow_empty {
        return Err(Diagnostic::error(format!("FileCheck's input, {}, is empty", input.name)));
    }
    let text = options.normalize(input.text);
    let searcher = Searcher {
        regexes: reader.regexes,
        variables,
        effort: Effort::new(file.text.len() + text.len()),
    };
    let mismatches =
        Matcher { options, searcher, implicit_nots: &implicit_nots, input: &text }.run(&checks);
    let mut report = String::new();
    for mismatch in mismatches.iter().take(MAX_MISMATCHES_SHOWN) {
        if mismatch.error.severity() == Severity::Unsupported {
            return Err(mismatch.error.clone());
        }
        report += &mismatch.error.render(file, Color::Plain);
        report.extend(
            mismatch
                .notes
                .iter()
                .map(|note| note.render(Source::new(input.name, &text), Color::Plain)),
        );
    }
    if mismatches.len() > MAX_MISMATCHES_SHOWN {
        report += &format!(
            "note: {} more mismatches are not shown\n",
            mismatches.len() - MAX_MISMATCHES_SHOWN
        );
    }
    Ok(if mismatches.is_empty() {
        Captured::success("")
    } else {
        Captured::failure(MISMATCH, report)
    })
}

/// The values given with `-D`.
fn defined_variables(
    options: &Options,
    reader: &mut PatternReader,
) -> Result<Variables, Diagnostic> {
    let mut variables = Variables::default();
    for define in &options.defines {
        let no_value = || Diagnostic::error(format!("`-D{define}` gives no value"));
        let (name, value) = define.split_once('=').ok_or_else(no_value)?;
        if let Some(name) = name.strip_prefix('#') {
            let block = format!("{name}:{value}");
            let substitution = reader.substitution(&block, 0)?;
            let (name, expr) = substitution.defines.zip(substitution.expr).ok_or_else(no_value)?;
            let value = expr.value(&variables.numbers)?;
            variables.numbers.insert(name.to_owned(), value);
        } else {
            reader.declare_string(name)?;
            variables.strings.entry(name.to_owned()).or_insert_with(|| value.into());
        }
    }
    Ok(variables)
}

fn implicit_nots<'a>(
    options: &'a Options,
    reader: &mut PatternReader,
) -> Result<Vec<Check<'a>>, Diagnostic> {
    let name = "--implicit-check-not";
    let read = |text: &'a String| {
        // As a regex, a leading blank escapes the trimming that a directive's pattern gets.
        let guarded = text.strip_prefix(' ').map(|rest| format!("{{{{ }}}}{rest}"));
        let pattern = guarded.as_ref().unwrap_or(text);
        let pattern = reader.read(&Directive {
            prefix: name,
            name,
            kind: Kind::Not,
            is_literal: false,
            pattern,
            line: 0,
        })?;
        Ok(Check { name, kind: Kind::Not, pattern, text, span: None })
    };
    options.implicit_check_not.iter().map(read).collect()
}

fn read_checks<'a>(
    options: &Options,
    text: &'a str,
    reader: &mut PatternReader,
) -> Result<Vec<Check<'a>>, Diagnostic> {
    let prefixes =
        Prefixes { check: options.check_prefixes(), comment: options.comment_prefixes() };
    let mut unused = prefixes.check.clone();
    let mut checks = Vec::new();
    let mut has_anchor = false;
    for directive in prefixes.directives(text) {
        let directive @ Directive { prefix, name, kind, .. } = directive?;
        let written = directive.pattern.trim();
        let span = Span::of(if written.is_empty() { name } else { written }, text);
        if matches!(kind, Kind::Next | Kind::Same | Kind::Empty) && !has_anchor {
            return Err(
                Diagnostic::error(format!("`{name}` has no earlier match to follow")).at(span)
            );
        }
        has_anchor |= !matches!(kind, Kind::Not | Kind::Dag);
        unused.retain(|&other| other != prefix);
        let pattern = reader.read(&directive).map_err(|error| error.at(span))?;
        checks.push(Check { name, kind, pattern, text: written, span: Some(span) });
    }
    let only_forbids = !options.implicit_check_not.is_empty() && !options.names_prefixes();
    if !unused.is_empty() && (checks.is_empty() || !options.allow_unused_prefixes) && !only_forbids
    {
        return Err(Diagnostic::error(format!(
            "no directive has the prefix `{}`",
            unused.join("` or `")
        )));
    }
    Ok(checks)
}
