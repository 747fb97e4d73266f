//! Verdicts on a file's functions, as text and as JSON.

use serde_json::json;

use super::{AFTER, BEFORE, Counterexample, Doubt, Pair, Validated, Verdict};
use crate::diagnostic::{Color, Diagnostic, Source, Span, shell_word, uncolored};

/// The file from before the pass, and the one after it.
pub type Sources<'a> = Pair<Source<'a>>;

/// The counterexamples and doubts, a line for each function, and the totals.
pub fn text(all: &[Validated], sources: Sources, color: Color) -> String {
    let explained = all.iter().filter_map(|it| explanation(it, sources, color));
    let mut text: String = explained.take(Diagnostic::MAX_SHOWN).collect();
    for Validated { name, verdict } in all {
        let detail = match verdict {
            Verdict::Tested { inputs: 1, .. } => " (1 input)".into(),
            Verdict::Tested { inputs, .. } => format!(" ({inputs} inputs)"),
            _ => String::new(),
        };
        text += &format!("{:8}{}{detail}\n", verdict.name(), uncolored(name));
    }
    let count = |name| all.iter().filter(|it| it.verdict.name() == name).count();
    text + &Verdict::NAMES.map(|name| format!("{} {name}", count(name))).join(", ") + "\n"
}

/// Why a function is broken or unknown.
pub fn explanation(it: &Validated, sources: Sources, color: Color) -> Option<String> {
    let name = &it.name;
    match &it.verdict {
        Verdict::Proved | Verdict::Tested { .. } => None,
        Verdict::Unknown(Doubt { reason, places }) => {
            let side = if places[AFTER].is_some() { AFTER } else { BEFORE };
            let warning = Diagnostic::warning(format!("no verdict on `{name}`: {reason}"));
            Some(warning.at(places[side]).render(sources[side], color))
        }
        Verdict::Broken(example) => Some(counterexample(name, example, sources, color)),
    }
}

fn counterexample(name: &str, it: &Counterexample, sources: Sources, color: Color) -> String {
    let mut error = Diagnostic::error(format!("`{name}` is broken: {}", message(it)));
    error = error.at(it.seen[AFTER]);
    if let Some((span, written)) = &it.parting {
        error = error.related(*span, format!("the two part here: {written}"));
    }
    if let Some(span) = it.seen[BEFORE] {
        let (source, line) = (sources[BEFORE], sources[BEFORE].position(span).0);
        error = error.remark(format!(
            "before, at {}:{line}: {}",
            source.name,
            source.line(span).trim()
        ));
    }
    // A command must not be cut short, as a long remark is.
    let commands = sources.map(|source| format!("  {}\n", uncolored(command(it, source))));
    format!("{}To repeat it:\n{}\n", error.render(sources[AFTER], color), commands.concat())
}

pub fn message(it: &Counterexample) -> String {
    let lane = it.lane.map_or(String::new(), |lane| format!(" in lane {lane}"));
    let wave = if it.wave == 0 { String::new() } else { format!(" of wave {}", it.wave) };
    match it.values {
        Some([right, wrong]) => {
            format!("{} is {wrong:#x}{lane}{wave}, but was {right:#x}", it.what)
        }
        None => it.what.clone(),
    }
}

fn command(it: &Counterexample, source: Source) -> String {
    let file = if source.name == "<stdin>" { "-" } else { source.name };
    let words = ["mirpass", "run"].into_iter().chain(it.options.iter().map(String::as_str));
    words.chain([file]).map(shell_word).collect::<Vec<_>>().join(" ")
}

pub fn json(all: &[Validated], sources: Sources) -> serde_json::Value {
    json!({"functions": all.iter().map(|it| function(it, sources)).collect::<Vec<_>>()})
}

fn function(Validated { name, verdict }: &Validated, sources: Sources) -> serde_json::Value {
    let line = |side: usize, span: Option<Span>| span.map(|span| sources[side].position(span).0);
    let doubt = |Doubt { reason, places }: &Doubt| {
        json!({
            "message": reason,
            "before_line": line(BEFORE, places[BEFORE]),
            "line": line(AFTER, places[AFTER]),
        })
    };
    let mut entry = json!({"name": name, "verdict": verdict.name()});
    match verdict {
        Verdict::Proved => {}
        Verdict::Tested { inputs, unproved } => {
            (entry["inputs"], entry["reason"]) = (json!(inputs), doubt(unproved));
        }
        Verdict::Unknown(it) => entry["reason"] = doubt(it),
        Verdict::Broken(it) => {
            entry["counterexample"] = json!({
                "message": message(it),
                "wave": it.wave,
                "lane": it.lane,
                "before_value": it.values.map(|values| values[BEFORE]),
                "value": it.values.map(|values| values[AFTER]),
                "before_line": line(BEFORE, it.seen[BEFORE]),
                "line": line(AFTER, it.seen[AFTER]),
                "parting_line": line(AFTER, it.parting.as_ref().map(|parting| parting.0)),
                "run_options": it.options,
            });
        }
    }
    entry
}
