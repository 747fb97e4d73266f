//! One compile by the user's llc, stopped after each pass that changes the code.

use std::collections::BTreeMap;

use super::super::console::Failure;
use crate::diagnostic::{Diagnostic, Source};
use crate::lit::{UserLlc, has_option, option_values, without};
use crate::text::log::Banner;

/// llc schedules these itself, on behalf of the next pass, so it cannot be told to stop at them.
const IMPLIED: [&str; 4] =
    ["livevars", "liveintervals", "livedebugvars", "unreachable-mbb-elimination"];

const STARTS: [&str; 2] = ["start-before", "start-after"];
const STOPS: [&str; 2] = ["stop-before", "stop-after"];
const LISTS: [&str; 2] = ["run-pass", "passes"];

pub struct Compile<'a> {
    pub llc: &'a UserLlc,
    input: Source<'a>,
    language: &'static str,
    options: Vec<String>,
}

/// One run of a pass, and the options that stop llc on either side of it.
pub struct Cut {
    pub pass: String,
    /// From 0, as `-stop-after=PASS,N` counts.
    pub instance: usize,
    pub before: String,
    pub after: String,
}

pub struct Plan {
    /// The option that gives the first code with a meaning.
    pub start: String,
    pub cuts: Vec<Cut>,
    /// Why llc did not get to the end.
    pub failure: Option<Failure>,
}

impl<'a> Compile<'a> {
    pub fn new(llc: &'a UserLlc, input: Source<'a>, options: &[String]) -> Self {
        let has_body = |line: &str| line.starts_with("body:");
        let is_mir = input.name.ends_with(".mir") || input.text.lines().any(has_body);
        let options = without(options, &["o", "x", "filetype"]);
        Self { llc, input, language: if is_mir { "-x=mir" } else { "-x=ir" }, options }
    }

    /// The options that say nothing of which passes run.
    pub fn settings(&self) -> Vec<String> {
        without(&self.options, &[STARTS, STOPS, LISTS].concat())
    }

    /// The MIR at which `stop`, from a [`Plan`], ends the compile.
    pub fn state(&self, stop: &str) -> Result<String, Failure> {
        let mut options = without(&self.options, &[STOPS, LISTS].concat());
        options.extend([stop, self.language].map(String::from));
        self.llc.compile(&options, self.input).output
    }

    pub fn plan(&self) -> Result<Plan, Failure> {
        match LISTS.into_iter().find(|list| has_option(&self.options, list)) {
            Some(list) => Ok(self.plan_list(list)),
            None if self.language == "-x=mir" && !self.has_start() => {
                let error = Diagnostic::error("llc must be told which passes to run on MIR");
                Err(error.help("add `-- -run-pass=PASS` or `-- -start-before=PASS`"))
            }
            None => self.plan_pipeline(),
        }
    }

    fn has_start(&self) -> bool {
        STARTS.iter().any(|start| has_option(&self.options, start))
    }

    fn plan_list(&self, list: &str) -> Plan {
        let passes: Vec<&str> = option_values(&self.options, list).flat_map(split_list).collect();
        let up_to = |end: usize| match end {
            0 => "-run-pass=none".to_owned(),
            _ => format!("-{list}={}", passes[..end].join(",")),
        };
        let cut = |(at, &pass): (usize, &&str)| Cut {
            pass: pass.to_owned(),
            instance: passes[..at].iter().filter(|&&earlier| earlier == pass).count(),
            before: up_to(at),
            after: up_to(at + 1),
        };
        Plan { start: up_to(0), cuts: passes.iter().enumerate().map(cut).collect(), failure: None }
    }

    fn plan_pipeline(&self) -> Result<Plan, Failure> {
        let asking = [&self.options[..], &["-print-changed".into(), self.language.into()]].concat();
        let compiled = self.llc.compile(&asking, self.input);
        let skipped = self.skipped_instances();
        // Each function goes through the same passes, but llc may stop in the middle of one.
        let mut runs: BTreeMap<&str, Vec<Banner>> = BTreeMap::new();
        for banner in compiled.messages.lines().filter_map(Banner::parse) {
            runs.entry(banner.function.unwrap_or_default()).or_default().push(banner);
        }
        let longest = runs.values().max_by_key(|run| run.len()).cloned().unwrap_or_default();
        let changes =
            |at: usize| runs.values().any(|run| run.get(at).is_some_and(|it| !it.is_omitted));
        let cut = |at: usize| {
            let pass = longest[at].pass;
            let earlier = longest[..at].iter().filter(|it| it.pass == pass).count();
            let instance = earlier + skipped.get(pass).unwrap_or(&0);
            let [before, after] = STOPS.map(|stop| format!("-{stop}={pass},{instance}"));
            Cut { pass: pass.to_owned(), instance, before, after }
        };

        // SelectionDAG leaves copies that no hardware could make, until the passes up to
        // finalize-isel have mended them.
        let position = |pass| longest.iter().position(|it| it.pass == pass);
        let selection = position("irtranslator").or(position("amdgpu-isel")
            .and_then(|_| position("finalize-isel").or(longest.len().checked_sub(1))));
        let cuts: Vec<Cut> = (selection.map_or(0, |at| at + 1)..longest.len())
            .filter(|&at| changes(at) && !IMPLIED.contains(&longest[at].pass))
            .map(cut)
            .collect();
        let start = selection.map(|at| cut(at).after).or(cuts.first().map(|it| it.before.clone()));
        match (start, compiled.output) {
            (Some(start), output) => Ok(Plan { start, cuts, failure: output.err() }),
            (None, Err(failure)) => Err(failure),
            (None, Ok(_)) => Err(Diagnostic::error("no machine pass of llc's changes this file")),
        }
    }

    /// How often each pass comes before the one at which llc starts: it counts those too.
    fn skipped_instances(&self) -> BTreeMap<String, usize> {
        let mut skipped = BTreeMap::new();
        if !self.has_start() {
            return skipped;
        }
        let passes = |mut options: Vec<String>| {
            options.push("-debug-pass=Arguments".into());
            let empty = Source::new("", "target triple = \"amdgcn\"");
            let messages = self.llc.compile(&options, empty).messages;
            let listed = messages.lines().filter(|line| line.starts_with("Pass Arguments:"));
            let words = listed.flat_map(str::split_whitespace);
            words.filter_map(|word| Some(word.strip_prefix('-')?.to_owned())).collect::<Vec<_>>()
        };
        passes(self.settings()).into_iter().for_each(|it| *skipped.entry(it).or_default() += 1);
        for pass in passes(without(&self.options, &STOPS)) {
            skipped.entry(pass).and_modify(|count| *count = count.saturating_sub(1));
        }
        skipped
    }
}

/// A pass of the new pass manager may have commas in its brackets.
fn split_list(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    list.split(move |letter| {
        depth += i32::from("<(".contains(letter)) - i32::from(">)".contains(letter));
        letter == ',' && depth == 0
    })
}
