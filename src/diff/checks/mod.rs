//! Compares the code that two versions of a test expect.
//!
//! Each RUN line sees the directives of its own prefixes. So the RUN lines are paired first, and
//! then what each pair sees under each label. That follows a function from one prefix to another.

mod expected;
mod outside;
mod run;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::align::{self, Effects, Listing, split_directive};
use super::asm::{self, Signature};
use super::{
    Changes, Detail, Diff, Figures, FunctionDiff, Options, Side, Sides, mir, pair_by_name, plain,
};
use crate::diagnostic::Source;
pub use outside::framing;
use run::Language;
pub use run::Run;
pub(super) use run::target;

/// Stands for the directives above the first label.
const UNLABELLED: &str = "(before any label)";

pub struct Test<'t> {
    pub source: Source<'t>,
    pub runs: Vec<Run>,
    /// In order, with the prefixes of both versions.
    pub directives: Vec<Directive<'t>>,
}

pub struct Directive<'t> {
    pub prefix: &'t str,
    /// What stands between the prefix and the colon, such as `-NEXT`.
    pub suffix: &'t str,
    /// All that follows the colon.
    pub pattern: &'t str,
}

impl<'t> Directive<'t> {
    fn is_label(&self) -> bool {
        self.suffix.starts_with("-LABEL")
    }

    /// Update scripts write this for a prefix that no function uses.
    fn matches_anything(&self) -> bool {
        self.suffix.is_empty() && self.pattern.trim_ascii() == "{{.*}}"
    }

    /// The indentation, which is kept only to be shown, and the rest.
    fn indented_pattern(&self) -> (&'t str, &'t str) {
        let pattern = self.pattern.strip_prefix(' ').unwrap_or(self.pattern).trim_ascii_end();
        pattern.split_at(pattern.len() - pattern.trim_ascii_start().len())
    }

    /// The function that a label names.
    fn function(&self) -> &'t str {
        let label = self.pattern.trim_ascii().trim_start_matches("{{^}}").trim_end_matches("{{$}}");
        match label.strip_prefix("name:") {
            Some(name) => name.trim_ascii(),
            None if label.contains('@') => {
                label.split_once('@').and_then(|it| it.1.split('(').next()).unwrap_or(label)
            }
            None => label.trim_end_matches(':'),
        }
    }
}

/// Compares what each RUN line expects.
pub fn compare_runs(tests: Sides<&Test>, options: Options) -> Diff {
    let pairs = run::paired(tests.map(|test| &test.runs[..]));
    let views = pairs
        .into_iter()
        .map(|runs| (runs.map(|run| &run.prefixes[..]), runs.map(|run| vec![run])));
    compare(tests, views, options)
}

/// Compares the directives that have any of `prefixes`, and the targets of their RUN lines.
pub fn compare_prefixes(tests: Sides<&Test>, prefixes: &[String], options: Options) -> Diff {
    let uses_them = |run: &&Run| run.prefixes.iter().any(|prefix| prefixes.contains(prefix));
    let runs = tests.map(|test| test.runs.iter().filter(uses_them).collect::<Vec<_>>());
    let mut diff = compare(tests, [(Sides::from_fn(|_| prefixes), runs.clone())], options);
    diff.compare_targets(runs);
    diff.functions.iter_mut().for_each(|function| function.prefix = None);
    for side in Side::BOTH {
        diff.inputs[side].name += &format!(" ({} lines)", prefixes.join(", "));
    }
    diff
}

impl Diff {
    /// Adds the targets that RUN lines have gained or lost, if both sides have any.
    pub fn compare_targets(&mut self, runs: Sides<Vec<&Run>>) {
        let targets = runs.map(|runs| {
            let mut lines: Vec<String> = runs.into_iter().filter_map(Run::target_options).collect();
            lines.sort_unstable();
            lines.dedup();
            lines.concat()
        });
        if !targets.old.is_empty() && !targets.new.is_empty() {
            self.add_outside(targets);
        }
    }
}

/// The directives that some RUN lines see under one label, on each side.
struct Unit<'a> {
    name: &'a str,
    directives: Sides<Vec<&'a Directive<'a>>>,
    runs: Sides<Vec<&'a Run>>,
}

/// Each view is a set of prefixes on each side, with the RUN lines that use it.
fn compare<'a>(
    tests: Sides<&'a Test>,
    views: impl IntoIterator<Item = (Sides<&'a [String]>, Sides<Vec<&'a Run>>)>,
    options: Options,
) -> Diff {
    let mut diff = Diff::between(tests.map(|test| test.source.name));
    let (mut units, mut places) = (Vec::<Unit>::new(), FxHashMap::default());
    for (prefixes, runs) in views {
        let mut functions = Sides::from_fn(|side| by_label(tests[side], prefixes[side]));
        let names = functions.as_ref().map(|found| found.iter().map(|it| it.0).collect::<Vec<_>>());
        let pairs = pair_by_name(names.clone());
        // FileCheck wants the labels in order.
        if diff.outside.is_empty() && !pairs.iter().filter_map(|it| it.1.both()).is_sorted() {
            let lines =
                |names: Vec<&str>| names.iter().map(|name| format!("LABEL: {name}\n")).collect();
            diff.outside = plain::rows(names.map(lines));
        }
        for (name, at) in pairs.into_iter().filter(|(name, _)| (options.selects)(name)) {
            let mut take =
                |side: Side| at[side].map(|at| std::mem::take(&mut functions[side][at].1));
            let directives = Sides::from_fn(|side| take(side).unwrap_or_default());
            let identity = directives.as_ref().map(|lines| {
                lines.iter().map(|line| line.pattern.as_ptr().addr()).collect::<Vec<_>>()
            });
            let place = *places.entry(identity).or_insert(units.len());
            if place == units.len() {
                units.push(Unit { name, directives, runs: Sides::default() });
            }
            Side::BOTH.into_iter().for_each(|side| units[place].runs[side].extend(&runs[side]));
        }
    }
    let modules = tests.map(|test| Module::of(test.source.text));
    diff.functions = units.par_iter().map(|unit| unit.compare(modules.as_ref(), options)).collect();
    diff
}

fn by_label<'a>(test: &'a Test, prefixes: &[String]) -> Vec<(&'a str, Vec<&'a Directive<'a>>)> {
    let mut functions: Vec<(&str, Vec<&Directive>)> = Vec::new();
    let is_seen = |directive: &&Directive| prefixes.iter().any(|prefix| prefix == directive.prefix);
    for directive in test.directives.iter().filter(is_seen).filter(|it| !it.matches_anything()) {
        match functions.last_mut() {
            _ if directive.is_label() => functions.push((directive.function(), vec![directive])),
            Some((_, directives)) => directives.push(directive),
            None => functions.push((UNLABELLED, vec![directive])),
        }
    }
    functions
}

/// What a test's IR says about the code.
struct Module<'t> {
    triple: Option<&'t str>,
    signatures: FxHashMap<&'t str, Signature>,
    /// Some function has attributes that overrule the RUN line's target or change its registers.
    sets_target: bool,
}

impl<'t> Module<'t> {
    fn of(text: &'t str) -> Self {
        let after = |start: &'static str| {
            let found = memchr::memmem::find_iter(text.as_bytes(), start);
            found.map(move |at| text[at + start.len()..].lines().next().unwrap_or(""))
        };
        let signature = |line: &'t str| {
            let (words, rest) = line.split_once('@')?;
            Some((rest.split('(').next()?.trim_matches('"'), Signature::of_ir(words)))
        };
        Self {
            triple: after("target triple").find_map(|line| line.split('"').nth(1)),
            signatures: after("\ndefine ").filter_map(signature).collect(),
            sets_target: after("\"target-").chain(after("dynamic-vgpr")).next().is_some(),
        }
    }
}

impl Unit<'_> {
    fn compare(&self, modules: Sides<&Module>, options: Options) -> FunctionDiff {
        let is_there = self.directives.as_ref().map(|directives| !directives.is_empty());
        let lines =
            self.directives.as_ref().map(|all| all.iter().map(|it| (it.suffix, it.pattern)));
        let is_untouched = lines.old.eq(lines.new)
            && self
                .runs
                .as_ref()
                .map(|runs| runs.iter().map(|run| &run.llc).collect::<Vec<_>>())
                .agree();
        let language = self.language(modules);
        let code =
            || self.directives.as_ref().map(|directives| expected::code(directives, language));
        let mut diff = match language {
            _ if is_untouched && options.detail == Detail::Verdicts => {
                FunctionDiff { name: self.name.to_owned(), ..FunctionDiff::default() }
            }
            Language::Assembly => {
                let functions = Sides::from_fn(|side| {
                    is_there[side].then(|| self.assembly(side, modules[side]))
                });
                asm::compare_function(self.name, functions.as_ref().map(Option::as_ref), options)
            }
            Language::Mir => {
                let code = code();
                let figures = Sides::from_fn(|side| {
                    let lines = code[side].body().lines().filter(|line| !line.starts_with("NOT"));
                    let lines = lines.map(|line| split_directive(line).1);
                    is_there[side].then(|| mir::figures::of_lines(lines))
                });
                let changes = match code.agree() {
                    true => Changes::default(),
                    false => mir::listing::compare(code.as_ref(), options.ignored),
                };
                FunctionDiff::new(self.name, figures, changes)
            }
            Language::Text => {
                let code = code();
                let words = code.as_ref().map(|code| Listing::of_words(code.header(), code.body()));
                let in_place = |_: &str| Effects::fence();
                let figures = is_there.map(|is_there| is_there.then(Figures::default));
                FunctionDiff::new(
                    self.name,
                    figures,
                    align::compare(code.as_ref(), words, in_place),
                )
            }
        };
        diff.prefix = Some(self.prefixes());
        diff
    }

    fn language(&self, modules: Sides<&Module>) -> Language {
        let of_side =
            |side: Side| self.runs[side].iter().find_map(|run| run.language(modules[side].triple));
        let label = self.directives.new.first().or(self.directives.old.first());
        let label = label.map(|it| it.pattern.trim_ascii_start().trim_start_matches("{{^}}"));
        let has_mir_label = label.is_some_and(|label| label.starts_with("name:"));
        match of_side(Side::New).or(of_side(Side::Old)) {
            _ if has_mir_label => Language::Mir,
            Some(language) => language,
            None if self.runs.new.is_empty() && self.runs.old.is_empty() => Language::Mir,
            None => Language::Text,
        }
    }

    fn assembly(&self, side: Side, module: &Module) -> asm::Function {
        let directives = &self.directives[side];
        let signature = module.signatures.get(self.name).copied().unwrap_or_default();
        let signature = expected::is_whole(directives).then_some(signature);
        // A callee's registers count too, and are not in these lines.
        let is_leaf = || directives.iter().all(|line| !line.pattern.contains("s_swap"));
        let has_occupancy =
            signature == Some(Signature::Kernel) && !module.sets_target && is_leaf();
        asm::Function {
            code: expected::code(directives, Language::Assembly),
            signature,
            targets: self.runs[side]
                .iter()
                .filter(|_| has_occupancy)
                .map(|run| run.target())
                .collect(),
            ..asm::Function::default()
        }
    }

    /// Those that its directives have, as `GCN,VI` or, if they are others than before, `GCN -> VI`.
    fn prefixes(&self) -> String {
        let Sides { old, new } = self.directives.as_ref().map(|directives| {
            let mut prefixes: Vec<&str> = Vec::new();
            for directive in directives {
                prefixes.extend(Some(directive.prefix).filter(|it| !prefixes.contains(it)));
            }
            prefixes.join(",")
        });
        match (old.is_empty(), new.is_empty()) {
            (_, true) => old,
            (false, false) if old != new => format!("{old} -> {new}"),
            _ => new,
        }
    }
}
