//! Verdicts on a file's functions, as text and as JSON.

use serde::Serialize;

use super::verdict::{Finding, Lanes, Unknowns, Verdict};
use crate::diagnostic::{Color, Source, Span};

/// A function's name and the verdict on it.
pub type Checked<'a> = (&'a str, Verdict);

/// Placing a message takes a pass over the file, and nobody reads more than these.
const MOST_MESSAGES: usize = 200;

/// The counterexamples, a line for each function and the totals.
pub fn text(checked: &[Checked], source: Source, unknowns: Unknowns, color: Color) -> String {
    let messages = checked.iter().flat_map(|(name, verdict)| verdict.diagnostics(name, unknowns));
    let mut text: String =
        messages.take(MOST_MESSAGES).map(|message| message.render(source, color)).collect();
    text.extend(checked.iter().map(|(name, verdict)| format!("{:8}{name}\n", verdict.name())));
    let count = |wanted| checked.iter().filter(|(_, verdict)| verdict.name() == wanted).count();
    let totals = ["proved", "broken", "unknown"].map(|name| format!("{} {name}", count(name)));
    text + &totals.join(", ") + "\n"
}

#[derive(Serialize)]
struct File<'a> {
    functions: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    verdict: &'a str,
    findings: Vec<Described<'a>>,
}

#[derive(Serialize)]
struct Described<'a> {
    kind: &'a str,
    message: &'a str,
    register: Option<String>,
    lanes: Option<LaneSet>,
    line: usize,
    lost_line: Option<usize>,
    origin_line: Option<usize>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum LaneSet {
    Named(&'static str),
    Numbered(Vec<usize>),
}

pub fn json(checked: &[Checked], source: Source) -> serde_json::Result<String> {
    let line_ends: Vec<usize> = memchr::memchr_iter(b'\n', source.text.as_bytes()).collect();
    let line = |span: Span| line_ends.partition_point(|&end| end < span.range().start) + 1;
    let functions = checked.iter().map(|(name, verdict)| Function {
        name,
        verdict: verdict.name(),
        findings: verdict.findings().iter().map(|finding| describe(finding, line)).collect(),
    });
    serde_json::to_string_pretty(&File { functions: functions.collect() }).map(|json| json + "\n")
}

fn describe(finding: &Finding, line: impl Fn(Span) -> usize + Copy) -> Described<'_> {
    Described {
        kind: finding.kind.name(),
        message: &finding.message,
        register: finding.register.map(|reg| reg.to_string()),
        lanes: finding.lanes.map(|lanes| match lanes {
            Lanes::Active => LaneSet::Named("active"),
            Lanes::Inactive => LaneSet::Named("inactive"),
            Lanes::All => LaneSet::Named("all"),
            Lanes::Numbered(mask) => LaneSet::Numbered(super::store::lanes_of(mask).collect()),
        }),
        line: line(finding.needed),
        lost_line: finding.lost.map(line),
        origin_line: finding.origin.map(line),
    }
}
