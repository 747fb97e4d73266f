//! Rewrites a test's CHECK lines from what its RUN lines give now, and leaves every other byte alone.

mod checks;
mod outline;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use checks::{Expectation, indentation};
use outline::Outline;

use super::execute::Shell;
use super::filecheck::{Options, Prefixes};
use super::program::{Call, Program};
use super::script::Script;
use super::shell::Command;
use crate::diagnostic::{Diagnostic, Span};

/// How far llc indents a block's label, and an instruction.
const LABEL_INDENT: usize = 2;
const INSTRUCTION_INDENT: usize = 4;

/// One `llc | FileCheck` pipeline.
struct Run {
    /// Those shared with the most other runs come first.
    prefixes: Vec<String>,
    functions: FxHashMap<String, Expectation>,
    span: Span,
}

pub fn rewrite(text: &str, script: &Script, shell: &mut Shell) -> Result<String, Diagnostic> {
    let lines: Vec<&str> = text.split_inclusive('\n').collect();
    let runs = runs(script, shell, lines.first().copied().unwrap_or_default())?;
    let lines = without_checks(&lines, &runs);
    let newline =
        if lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    let mut out = String::with_capacity(text.len());
    let mut copied = 0;
    for function in outline::functions(&lines) {
        let place = Place::within(&lines[function.body.clone()]);
        out.extend(lines[copied..function.body.start + place.line].iter().copied());
        copied = function.body.start + place.line;
        for (index, (prefix, printed, expected)) in
            expectations(&runs, &function)?.into_iter().enumerate()
        {
            let directives = expected.directives(prefix, printed, place.skipped);
            let separator = (index > 0).then(|| ";".to_owned());
            for line in separator
                .into_iter()
                .chain(directives.iter().map(|directive| format!("; {directive}")))
            {
                if !out.ends_with('\n') {
                    out += newline;
                }
                out.extend([&" ".repeat(place.indent), &line, newline]);
            }
        }
    }
    out.extend(lines[copied..].iter().copied());
    Ok(out)
}

/// Runs the script without its FileCheck commands, and keeps what those that check MIR would have seen.
fn runs(script: &Script, shell: &mut Shell, first_line: &str) -> Result<Vec<Run>, Diagnostic> {
    let mut runs = Vec::new();
    for (pipeline, span) in
        script.runs.iter().flat_map(|run| run.pipelines.iter().map(|pipeline| (pipeline, run.span)))
    {
        let (commands, options) =
            split_checker(&pipeline.commands).map_err(|error| error.at(span))?;
        shell.log.clear();
        let ending = shell.run_pipeline(commands).map_err(|error| error.at(span))?;
        let producer = commands.last().map(|command| Call::of(&command.words)).transpose()?;
        let (Some(options), Some(call @ Call { negations: 0, .. })) = (options, producer) else {
            continue;
        };
        if !call.runs_passes() {
            continue;
        }
        if let Some(failure) = ending.failure {
            return Err(Diagnostic::error(failure).at(span));
        }
        let functions = printed_functions(&ending.stdout, first_line);
        if !functions.is_empty() {
            runs.push(Run {
                prefixes: options.check_prefixes().into_iter().map(str::to_owned).collect(),
                functions,
                span,
            });
        }
    }
    let all: Vec<String> = runs.iter().flat_map(|run| run.prefixes.clone()).collect();
    for run in &mut runs {
        run.prefixes.sort_by_cached_key(|prefix| {
            Reverse(all.iter().filter(|other| *other == prefix).count())
        });
    }
    Ok(runs)
}

/// The commands before a pipeline's closing FileCheck, and that one's options unless it is negated.
fn split_checker(commands: &[Command]) -> Result<(&[Command], Option<Options>), Diagnostic> {
    let Some((last, before)) = commands.split_last() else { return Ok((commands, None)) };
    Ok(match Call::of(&last.words)? {
        call @ Call { program: Program::FileCheck, negations: 0, .. } => {
            (before, Some(Options::from_words(call.args())?))
        }
        Call { program: Program::FileCheck, .. } => (before, None),
        _ => (commands, None),
    })
}

/// `first_line` is the test's, where the script notes the options that it was run with.
fn printed_functions(output: &str, first_line: &str) -> FxHashMap<String, Expectation> {
    let lines: Vec<&str> = output.lines().collect();
    let expectation = |function: Outline| {
        let header = lines[function.header.clone()].iter();
        let entries =
            header.skip_while(|line| outline::value(line, "fixedStack").is_none()).skip(1);
        let entries = entries.take_while(|line| line.starts_with(' ')).map(|&line| line.to_owned());
        let fixed_stack = first_line.contains("--print-fixed-stack").then(|| entries.collect());
        let body = &lines[function.body.clone()];
        let end = body.iter().rposition(|line| !line.is_empty()).map_or(0, |last| last + 1);
        (
            function.name.to_owned(),
            Expectation { body: checks::patterns(&body[..end]), fixed_stack },
        )
    };
    outline::functions(&lines).into_iter().map(expectation).collect()
}

/// Drops the comment lines that hold the runs' directives, and the bare `;` between two of them.
fn without_checks<'a>(lines: &[&'a str], runs: &[Run]) -> Vec<&'a str> {
    let check: BTreeSet<&str> =
        runs.iter().flat_map(|run| &run.prefixes).map(String::as_str).collect();
    let prefixes = Prefixes { check: check.into_iter().collect(), comment: Vec::new() };
    let is_check = |line: &&str| {
        let comment = line
            .trim_start()
            .strip_prefix([';', '#'])
            .unwrap_or_default()
            .trim_start_matches([';', '#', ' ', '\t']);
        prefixes
            .directives(comment)
            .flatten()
            .any(|directive| Span::of(directive.name, comment).start == 0)
    };
    let checks: Vec<bool> = lines.iter().map(is_check).collect();
    let is_separator = |at: usize| {
        lines[at].trim() == ";" && at > 0 && checks[at - 1] && checks.get(at + 1) == Some(&true)
    };
    (0..lines.len()).filter(|&at| !checks[at] && !is_separator(at)).map(|at| lines[at]).collect()
}

/// For each run, the first of its prefixes on whose output all the runs that share it agree, each prefix once;
/// with the function's name as llc prints it.
fn expectations<'r>(
    runs: &'r [Run],
    function: &Outline,
) -> Result<Vec<(&'r str, &'r str, &'r Expectation)>, Diagnostic> {
    let name = function.unquoted_name();
    let spellings = [name.to_owned(), format!("'{name}'"), format!("\"{name}\"")];
    let output = |run: &'r Run| spellings.iter().find_map(|name| run.functions.get_key_value(name));
    let mut chosen: Vec<(&str, &str, &Expectation)> = Vec::new();
    let mut is_agreed: FxHashMap<&str, bool> = FxHashMap::default();
    for run in runs {
        let Some((printed, expected)) = output(run) else { continue };
        let sharing = |prefix| runs.iter().filter(move |other| other.prefixes.contains(prefix));
        let agreed = run.prefixes.iter().find(|&prefix| {
            *is_agreed
                .entry(prefix)
                .or_insert_with(|| sharing(prefix).all(|other| output(other) == output(run)))
        });
        let Some(prefix) = agreed else {
            let error = Diagnostic::error(format!(
                "RUN lines with the same prefixes give different code for `{name}`"
            ));
            return Err(error.at(run.span).help("add a prefix to this line that the others lack"));
        };
        if chosen.iter().all(|(other, ..)| other != prefix) {
            chosen.push((prefix, printed, expected));
        }
    }
    Ok(chosen)
}

/// Where in a body its checks go: at its head or, if it is one block, above the first instruction.
struct Place {
    line: usize,
    indent: usize,
    /// How many lines of the output go unchecked: the label of a lone block.
    skipped: usize,
}

impl Place {
    fn within(body: &[&str]) -> Self {
        let is_label =
            |line: &str| line.trim().strip_prefix("bb.").is_some_and(|rest| rest.ends_with(':'));
        let is_preamble = |line: &&&str| {
            let line = line.trim();
            line.is_empty()
                || is_label(line)
                || [";", "liveins:", "successors:"].iter().any(|start| line.starts_with(start))
        };
        // YAML takes a body's indentation from its first line, and no other line may have less.
        let margin = body
            .iter()
            .find(|line| !line.trim().is_empty())
            .map_or(LABEL_INDENT, |line| indentation(line));
        if body.iter().filter(|line| is_label(line)).count() == 1 {
            Self {
                line: body.iter().take_while(is_preamble).count(),
                indent: margin.max(INSTRUCTION_INDENT),
                skipped: 1,
            }
        } else {
            // A margin of one cannot be widened; one beyond llc's may belong to a mapping that is itself indented.
            Self {
                line: 0,
                indent: if margin <= INSTRUCTION_INDENT {
                    margin.min(LABEL_INDENT)
                } else {
                    margin
                },
                skipped: 0,
            }
        }
    }
}
