//! A file of findings that are known, so that only new ones fail a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Checked;
use super::verdict::Finding;
use crate::diagnostic::{Diagnostic, Source, Span};

/// The format that is written. Every earlier one must stay readable.
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Baseline {
    version: u32,
    /// Sorted, so that a rewrite changes only the lines that it must.
    functions: BTreeMap<String, Vec<Entry>>,
}

/// It stands for one finding. It has no line, as lines move.
#[derive(Serialize, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(deny_unknown_fields)]
struct Entry {
    kind: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    register: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    lanes: Option<String>,
    /// For whoever reads the file. Wording may change, so it is never compared.
    #[serde(default)]
    message: String,
}

impl Entry {
    fn of(finding: &Finding) -> Self {
        Self {
            kind: finding.kind.name().to_owned(),
            register: finding.register.map(|reg| reg.to_string()),
            lanes: finding.lanes.map(|lanes| lanes.to_string()),
            message: finding.message.clone(),
        }
    }

    fn key(self) -> [Option<String>; 3] {
        [Some(self.kind), self.register, self.lanes]
    }
}

impl Baseline {
    pub fn parse(source: Source) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let json = source.text.trim_start_matches('\u{feff}');
        let refuse = |error: serde_json::Error| {
            let line = json.split_inclusive('\n').nth(error.line().saturating_sub(1));
            let at = line.map(|line| {
                let column = line.floor_char_boundary(error.column().saturating_sub(1));
                Span::of(&line[column..column], source.text)
            });
            let cause = error.to_string();
            let cause = cause.split(" at line ").next().unwrap_or_default();
            Diagnostic::error(format!("{} is not a baseline: {cause}", source.name)).at(at)
        };
        match serde_json::from_str(json).map_err(refuse)? {
            Versioned { version: VERSION } => serde_json::from_str(json).map_err(refuse),
            Versioned { version } => Err(Diagnostic::error(format!(
                "{} is a baseline of version {version}; this mirpass reads version {VERSION}",
                source.name
            ))),
        }
    }

    pub fn to_json(&self) -> serde_json::Result<String> {
        serde_json::to_string_pretty(self).map(|json| json + "\n")
    }

    /// Replaces what it says about these functions, and keeps what it says about others.
    pub fn record(&mut self, checked: &[Checked]) {
        self.version = VERSION;
        for Checked { name, verdict, .. } in checked {
            let mut entries: Vec<_> = verdict.findings().iter().map(Entry::of).collect();
            entries.sort();
            self.functions.insert(name.clone(), entries);
        }
        self.functions.retain(|_, entries| !entries.is_empty());
    }

    /// Marks the findings that it has. Returns how many that it has for these functions are gone.
    pub fn excuse(mut self, checked: &mut [Checked]) -> usize {
        let mut gone = 0;
        for Checked { name, verdict, .. } in checked {
            let mut counts: BTreeMap<_, usize> = BTreeMap::new();
            for entry in self.functions.remove(name).unwrap_or_default() {
                *counts.entry(entry.key()).or_default() += 1;
            }
            for finding in verdict.findings_mut() {
                let left = counts.get_mut(&Entry::of(finding).key()).filter(|left| **left > 0);
                finding.is_known = left.map(|left| *left -= 1).is_some();
            }
            gone += counts.values().sum::<usize>();
        }
        gone
    }
}
