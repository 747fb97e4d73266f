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

use super::files;
use super::program::{Exit, Ran};
use super::stand_in::IrModule;
use crate::diagnostic::{Color, Diagnostic, Severity, Source, Span};

const MISMATCH: Exit = Exit::Error(1);
const TROUBLE: Exit = Exit::Error(2);

/// More would bury the first, and each costs a walk of the file to place.
const MAX_MISMATCHES_SHOWN: usize = 10;

/// Runs `FileCheck` with the words that follow it on a command line.
pub fn run(words: &[String], stdin: &[u8], module: IrModule) -> Result<Ran, Diagnostic> {
    let options = Options::from_words(words)?;
    let checks = files::read_utf8(&options.check_file, stdin)?;
    let checks = Source::new(&options.check_file, &checks);
    let name = options.input_file.as_deref().unwrap_or("-");
    let text = String::from_utf8_lossy(&files::read(name, stdin)?).into_owned();
    let check_text = |text: &str| {
        let input = Source::new(if name == "-" { "<stdin>" } else { name }, text);
        check(&options, checks, input).or_else(|error| match error.severity() {
            Severity::Unsupported => Err(error),
            _ => Ok(Ran::failure(TROUBLE, error.render(checks, Color::Plain))),
        })
    };
    let ran = check_text(&text)?;
    let Some(other) = module.other_printing(&text) else { return Ok(ran) };
    let may_miss_llcs_lines = ran.exit == MISMATCH && expects_ir(&options, checks.text);
    if may_miss_llcs_lines || check_text(&other)?.exit != ran.exit {
        return Err(IrModule::unsupported());
    }
    Ok(ran)
}

/// Whether a directive starts as the lines at the top level of an IR module do.
fn expects_ir(options: &Options, text: &str) -> bool {
    let starts = ["define ", "declare ", "attributes ", "target ", "source_filename", "@", "!"];
    let prefixes = options.prefixes();
    let mut patterns = prefixes.directives(text).flatten().map(|it| it.pattern.trim_start());
    patterns.any(|pattern| starts.iter().any(|start| pattern.starts_with(start)))
}

fn check(options: &Options, file: Source, input: Source) -> Result<Ran, Diagnostic> {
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
    let passed = Ran { has_own_wording: options.reports_success(), ..Ran::default() };
    Ok(if mismatches.is_empty() { passed } else { Ran::failure(MISMATCH, report) })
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
    let prefixes = options.prefixes();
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
