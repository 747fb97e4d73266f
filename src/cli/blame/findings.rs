//! What a compile's history says of each function, as text and as JSON.

use std::fmt::Write;

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::saved::Saved;
use super::{Failure, History, Step};
use crate::diagnostic::{Color, Diagnostic, Source, uncolored};
use crate::validate::{Validated, Verdict, output};

pub struct Findings<'h> {
    steps: &'h [Step],
    functions: Vec<Course<'h>>,
    /// By the index of the step.
    saved: FxHashMap<usize, Saved>,
}

/// The steps that changed a function, by index, up to the first that broke it.
struct Course<'h> {
    name: &'h str,
    verdicts: Vec<(usize, &'h Verdict)>,
}

impl<'h> Findings<'h> {
    pub fn of(history: &'h History) -> Self {
        let mut courses: FxHashMap<&str, Vec<(usize, &Verdict)>> = FxHashMap::default();
        for (index, step) in history.steps.iter().enumerate() {
            for Validated { name, verdict } in &step.verdicts {
                let course = courses.entry(name).or_default();
                if course.last().is_none_or(|(_, last)| !last.is_broken()) {
                    course.push((index, verdict));
                }
            }
        }
        let course = |name: &'h String| Course {
            name,
            verdicts: courses.remove(name.as_str()).unwrap_or_default(),
        };
        let functions = history.functions.iter().map(course).collect();
        Self { steps: &history.steps, functions, saved: FxHashMap::default() }
    }

    pub fn worst(&self) -> &Verdict {
        worst(self.functions.iter().map(Course::verdict))
    }

    pub fn save(&mut self, save: impl Fn(&Step) -> Result<Saved, Failure>) -> Result<(), Failure> {
        for index in self.functions.iter().filter_map(Course::culprit) {
            if !self.saved.contains_key(&index) {
                self.saved.insert(index, save(&self.steps[index])?);
            }
        }
        Ok(())
    }

    /// The step that broke a function, its files, and the verdict on those.
    fn evidence(&self, course: &Course) -> Option<(&Step, [Source<'_>; 2], &Validated)> {
        let index = course.culprit()?;
        let Saved { files, verdicts } = self.saved.get(&index)?;
        let validated = verdicts.iter().find(|it| it.name == course.name)?;
        Some((&self.steps[index], files.each_ref().map(|file| file.source()), validated))
    }

    pub fn text(&self, color: Color) -> String {
        let mut text = self.table();
        for course in self.functions.iter().take(Diagnostic::MAX_SHOWN) {
            text.extend(self.doubts(course).map(|it| it.render(Source::new("", ""), color)));
            if let Some((step, sources, validated)) = self.evidence(course) {
                text.extend(output::explanation(validated, sources, color));
                let vague = if step.is_vague { ", or a pass just before it" } else { "" };
                let [before, after] = sources.map(|source| source.name);
                let line = format!(
                    "`{}` is first broken by {}{vague}.\nSaved as {before} and {after}\n\n",
                    course.name,
                    step.label()
                );
                text += &uncolored(line);
            }
        }
        for course in &self.functions {
            let pass = course.culprit().map(|index| format!(" ({})", self.steps[index].label()));
            let line = format!("{}{}", course.name, pass.unwrap_or_default());
            _ = writeln!(text, "{:8}{}", course.verdict().name(), uncolored(line));
        }
        text + &totals(self.functions.iter().map(Course::verdict)).join(", ") + "\n"
    }

    /// A line for each pass that changed something.
    fn table(&self) -> String {
        let mut judged: Vec<_> = self.functions.iter().flat_map(|it| &it.verdicts).collect();
        judged.sort_by_key(|(index, _)| *index);
        let mut rows: Vec<(String, Vec<&Verdict>)> = Vec::new();
        for &(index, verdict) in judged {
            let label = uncolored(self.steps[index].label()).to_string();
            match rows.iter_mut().find(|(known, _)| *known == label) {
                Some((_, verdicts)) => verdicts.push(verdict),
                None => rows.push((label, vec![verdict])),
            }
        }
        let width = rows.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
        let row = |(label, verdicts): &(String, Vec<&Verdict>)| {
            let mut counts = totals(verdicts.iter().copied());
            counts.retain(|count| !count.starts_with("0 "));
            format!("{label:width$}  {}\n", counts.join(", "))
        };
        String::from_iter(rows.iter().map(row)) + if rows.is_empty() { "" } else { "\n" }
    }

    /// One warning for each reason, with the passes that it holds for.
    fn doubts(&self, course: &Course) -> impl Iterator<Item = Diagnostic> {
        let mut reasons: Vec<(&str, Vec<String>)> = Vec::new();
        for &(index, verdict) in &course.verdicts {
            let Verdict::Unknown(doubt) = verdict else { continue };
            let label = self.steps[index].label();
            match reasons.iter_mut().find(|(reason, _)| *reason == doubt.reason) {
                Some((_, passes)) => passes.push(label),
                None => reasons.push((&doubt.reason, vec![label])),
            }
        }
        reasons.into_iter().map(|(reason, passes)| {
            let passes = match &passes[..] {
                [first, _, _, _, ..] => format!("{first} and {} more passes", passes.len() - 1),
                few => few.join(" and "),
            };
            Diagnostic::warning(format!("no verdict on `{}` in {passes}: {reason}", course.name))
        })
    }

    pub fn json(&self) -> Value {
        json!({"functions": Vec::from_iter(self.functions.iter().map(|it| self.entry(it)))})
    }

    fn entry(&self, course: &Course) -> Value {
        let mut entry = json!({"name": course.name, "verdict": course.verdict().name()});
        if let Some((step, sources, validated)) = self.evidence(course) {
            entry = output::json(std::slice::from_ref(validated), sources)["functions"][0].take();
            (entry["pass"], entry["instance"]) = (json!(step.pass), json!(step.instance));
            entry["or_earlier"] = json!(step.is_vague);
            (entry["before"], entry["after"]) = (json!(sources[0].name), json!(sources[1].name));
        }
        let pass = |&(index, verdict): &(usize, &Verdict)| {
            let Step { pass, instance, .. } = &self.steps[index];
            let reason = if let Verdict::Unknown(it) = verdict { Some(&it.reason) } else { None };
            json!({"pass": pass, "instance": instance, "verdict": verdict.name(), "reason": reason})
        };
        entry["passes"] = course.verdicts.iter().map(pass).collect();
        entry
    }
}

impl<'h> Course<'h> {
    fn verdict(&self) -> &'h Verdict {
        worst(self.verdicts.iter().map(|&(_, verdict)| verdict))
    }

    fn culprit(&self) -> Option<usize> {
        self.verdicts.last().filter(|(_, verdict)| verdict.is_broken()).map(|&(index, _)| index)
    }
}

/// Code that no pass changed is proved.
fn worst<'v>(verdicts: impl Iterator<Item = &'v Verdict>) -> &'v Verdict {
    let rank = |verdict: &&Verdict| match verdict {
        Verdict::Proved => 0,
        Verdict::Tested { .. } => 1,
        Verdict::Unknown(_) => 2,
        Verdict::Broken(_) => 3,
    };
    verdicts.max_by_key(rank).unwrap_or(&Verdict::Proved)
}

fn totals<'v>(verdicts: impl Iterator<Item = &'v Verdict> + Clone) -> Vec<String> {
    let count = |name| verdicts.clone().filter(|verdict| verdict.name() == name).count();
    Verdict::NAMES.map(|name| format!("{} {name}", count(name))).into()
}
