//! A test's RUN lines and directives, as `diff` wants them.

use super::filecheck::{Options, Prefixes};
use super::script::Script;
use crate::diagnostic::{Diagnostic, Span};
use crate::diff::checks::{Directive, Run};

/// One for each pipeline. None if the test has no RUN lines that can be read.
pub fn runs(text: &str) -> Vec<Run> {
    let script = Script::read_runs(text).unwrap_or_default();
    let pipelines = script.runs.iter().flat_map(|line| &line.pipelines);
    let runs = pipelines.map(|pipeline| {
        let mut run = Run::default();
        for command in &pipeline.commands {
            let is_wrapper = |word: &&String| matches!(word.as_str(), "not" | "--crash");
            let words = &command.words[command.words.iter().take_while(is_wrapper).count()..];
            let Some((program, arguments)) = words.split_first() else { continue };
            let has_options = arguments.first().is_some_and(|first| first.starts_with(['-', '%']));
            match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-') {
                "llc" | "mirpass" if has_options => run.llc = words.to_vec(),
                "FileCheck" => run.prefixes = prefixes(arguments),
                _ => {}
            }
        }
        run
    });
    runs.collect()
}

/// Only these options are read, so that another which we lack does no harm.
fn prefixes(arguments: &[String]) -> Vec<String> {
    let mut prefixes = Vec::new();
    let mut words = arguments.iter().map(String::as_str);
    while let Some(word) = words.next() {
        let (name, value) =
            word.split_once('=').map_or((word, None), |(name, list)| (name, Some(list)));
        if matches!(name.trim_start_matches('-'), "check-prefix" | "check-prefixes") {
            let list = value.or_else(|| words.next()).unwrap_or("");
            prefixes.extend(list.split(',').map(str::to_owned));
        }
    }
    if prefixes.is_empty() { vec!["CHECK".to_owned()] } else { prefixes }
}

pub fn directives<'t>(
    text: &'t str,
    prefixes: &[String],
) -> Result<Vec<Directive<'t>>, Diagnostic> {
    let check = prefixes.iter().map(String::as_str).collect();
    let prefixes = Prefixes { check, comment: Options::DEFAULT_COMMENT_PREFIXES.to_vec() };
    let directives = prefixes.directives(text).map(|found| {
        let found = found?;
        let [prefix, pattern] = [found.prefix, found.pattern].map(|it| Span::of(it, text).range());
        let suffix = &text[prefix.end..pattern.start - ":".len()];
        Ok(Directive { prefix: found.prefix, suffix, pattern: found.pattern })
    });
    directives.collect()
}
