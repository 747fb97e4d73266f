//! Verdicts on a file's functions, as text and as JSON.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Checked;
use super::verdict::{Finding, Lanes, MOST_SHOWN, Unknowns, Verdict};
use super::waits::Slack;
use crate::diagnostic::{Color, Source, Span, uncolored};

/// Placing a message takes a pass over the file, and nobody reads more than these.
const MOST_MESSAGES: usize = 200;

/// With more functions than these, the text opens with a table.
const FEW_FUNCTIONS: usize = 10;

const VERDICTS: [&str; 3] = ["proved", "broken", "unknown"];

/// The counterexamples, a line for each function and the totals.
pub fn text(checked: &[Checked], source: Source, unknowns: Unknowns, color: Color) -> String {
    let mut text =
        if checked.len() > FEW_FUNCTIONS { uncolored(summary(checked)) } else { String::new() };
    let messages = checked.iter().flat_map(|it| it.verdict.diagnostics(&it.name, unknowns));
    let notes = checked.iter().flat_map(|it| it.slack.iter().map(|wait| wait.diagnostic(&it.name)));
    let messages = messages.chain(notes);
    text.extend(messages.take(MOST_MESSAGES).map(|message| message.render(source, color)));
    text.extend(checked.iter().map(|Checked { name, verdict, .. }| {
        let name = uncolored(name);
        format!("{:8}{name}{}\n", verdict.name(), if is_known(verdict) { " (known)" } else { "" })
    }));
    let totals = VERDICTS.map(|name| {
        let these = checked.iter().map(|it| &it.verdict).filter(|verdict| verdict.name() == name);
        match these.clone().filter(|verdict| is_known(verdict)).count() {
            0 => format!("{} {name}", these.count()),
            known => format!("{} {name} ({known} known)", these.count()),
        }
    });
    text + &totals.join(", ") + "\n"
}

/// Whether a baseline has all that was found.
fn is_known(verdict: &Verdict) -> bool {
    *verdict != Verdict::Proved && verdict.new_findings().next().is_none()
}

/// A row for each verdict and kind of first finding, the worst first.
fn summary(checked: &[Checked]) -> String {
    const NAMED: usize = 3;
    let mut rows: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for Checked { name, verdict, .. } in checked {
        let kind = verdict.new_findings().next().map(|finding| finding.kind.name());
        let cause = kind.unwrap_or(if is_known(verdict) { "(known)" } else { "" });
        let rank = (*verdict == Verdict::Proved, kind.is_none());
        rows.entry((rank, verdict.name(), cause)).or_default().push(name);
    }
    let rows = rows.into_iter().map(|((_, verdict, cause), names)| {
        let more = if names.len() > NAMED { ", ..." } else { "" };
        let first = names[..names.len().min(NAMED)].join(", ");
        format!("{:>9}  {verdict:9}{cause:21}{first}{more}\n", names.len())
    });
    format!("Functions  {:9}{:21}Names\n{}\n", "Verdict", "Finding", rows.collect::<String>())
}

#[derive(Serialize)]
struct File<'a> {
    functions: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    verdict: &'a str,
    releases: Vec<u32>,
    newer: bool,
    processor: Option<&'a str>,
    findings: Vec<Described<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    strong_waits: Vec<StrongWait>,
}

#[derive(Serialize)]
struct StrongWait {
    line: usize,
    counter: &'static str,
    count: u8,
    needed: Option<u8>,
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
    trail: Vec<usize>,
    help: Option<&'a str>,
    known: bool,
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
    let functions =
        checked.iter().map(|Checked { name, verdict, slack, releases, processor, is_newer }| {
            let known = verdict.findings().iter().filter(|finding| finding.is_known);
            let shown = verdict.new_findings().chain(known).take(MOST_SHOWN);
            Function {
                name,
                verdict: verdict.name(),
                releases: releases.iter().map(|release| release.number()).collect(),
                newer: *is_newer,
                processor: *processor,
                findings: shown.map(|finding| describe(finding, line)).collect(),
                strong_waits: (slack.iter())
                    .map(|&Slack { span, counter, count, needed }| StrongWait {
                        line: line(span),
                        counter,
                        count,
                        needed,
                    })
                    .collect(),
            }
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
            Lanes::Numbered(mask) => {
                LaneSet::Numbered(super::state::store::lanes_of(mask).collect())
            }
        }),
        line: line(finding.needed),
        lost_line: finding.trail.first().copied().map(line),
        origin_line: finding.origin().map(line),
        trail: finding.trail.iter().copied().map(line).collect(),
        help: finding.help.as_deref(),
        known: finding.is_known,
    }
}
