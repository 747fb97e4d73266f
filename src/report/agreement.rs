//! A function under every release that fits its file. Only what they agree on is a figure.

use serde::{Serialize, Serializer, ser};
use serde_yaml::Mapping;

use super::findings::{Findings, Reading};
use super::live::Live;
use super::picture::FramePicture;
use super::wording::release_list;
use crate::diagnostic::Diagnostic;

/// By release, oldest first. Never empty.
#[derive(Debug)]
pub struct FunctionReport(Vec<(u32, Findings)>);

impl FunctionReport {
    pub fn gather(readings: Vec<Reading>) -> Vec<Self> {
        let mut functions = Vec::new();
        for Reading { llvm, functions: found, .. } in readings {
            functions.resize_with(found.len(), || Self(Vec::new()));
            for (function, findings) in functions.iter_mut().zip(found) {
                function.0.push((llvm, findings));
            }
        }
        functions
    }

    pub fn name(&self) -> &str {
        &self.0[0].1.name
    }

    /// The answer to `question`, if every release gives the same.
    pub fn agreed<'s, T: PartialEq>(&'s self, question: impl Fn(&'s Findings) -> T) -> Option<T> {
        let mut answers = self.0.iter().map(|(_, findings)| question(findings));
        answers.next().filter(|first| answers.all(|answer| answer == *first))
    }

    pub fn frame(&self) -> Option<&FramePicture> {
        self.agreed(|findings| &findings.frame)
    }

    pub fn live(&self) -> Option<&Live> {
        self.agreed(|findings| findings.usage.live().map(|live| &live.peaks))?;
        self.0[0].1.usage.live()
    }

    /// Each figure with what it is called. One that the releases differ on has a row for each
    /// answer.
    pub fn rows(&self) -> Vec<(&'static str, String)> {
        let by_release: Vec<_> = self.0.iter().map(|(llvm, found)| (*llvm, found.rows())).collect();
        let mut titles = Vec::new();
        for &(title, _) in by_release.iter().flat_map(|(_, rows)| rows) {
            titles.extend(Some(title).filter(|title| !titles.contains(title)));
        }
        let mut merged = Vec::new();
        for title in titles {
            let answers: Vec<(u32, &str)> = (by_release.iter())
                .map(|(llvm, rows)| {
                    (*llvm, rows.iter().find(|row| row.0 == title).map_or("none", |row| &row.1))
                })
                .collect();
            for (index, alike) in answers.chunk_by(|one, next| one.1 == next.1).enumerate() {
                let releases: Vec<u32> = alike.iter().map(|&(llvm, _)| llvm).collect();
                let answer = alike[0].1;
                let value = if alike.len() == answers.len() {
                    answer.to_owned()
                } else {
                    format!("with {}: {answer}", release_list(&releases))
                };
                merged.push((if index == 0 { title } else { "" }, value));
            }
        }
        merged
    }

    pub fn disagreement(&self) -> Option<Diagnostic> {
        let (_, keys) = (self.0.len() > 1).then(|| self.merge().ok())??;
        let message = format!(
            "the releases that fit this file differ on '{}': {}",
            self.name(),
            keys.join(", ")
        );
        let warning = Diagnostic::warning(message).at(self.0[0].1.span);
        (!keys.is_empty()).then(|| warning.help("choose one with --llvm=N or MIRPASS_LLVM=N"))
    }

    /// The entries that the releases agree on, and the keys of the others. The tree is YAML's
    /// because that keeps keys in order.
    fn merge(&self) -> serde_yaml::Result<(Mapping, Vec<String>)> {
        let tree = |(_, findings): &(u32, Findings)| {
            serde_yaml::to_value(findings).and_then(serde_yaml::from_value::<Mapping>)
        };
        let trees = self.0.iter().map(tree).collect::<Result<Vec<_>, _>>()?;
        let (mut agreed, mut undecided) = (Mapping::new(), Vec::new());
        for (key, value) in trees.iter().flatten() {
            if trees.iter().all(|tree| tree.get(key) == Some(value)) {
                agreed.insert(key.clone(), value.clone());
            } else {
                undecided.extend(key.as_str().map(str::to_owned));
            }
        }
        undecided.sort_unstable();
        undecided.dedup();
        Ok((agreed, undecided))
    }
}

impl Serialize for FunctionReport {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let [(_, findings)] = &self.0[..] {
            return findings.serialize(serializer);
        }
        let (mut agreed, undecided) = self.merge().map_err(ser::Error::custom)?;
        if !undecided.is_empty() {
            agreed.insert("depends_on_release".into(), undecided.into());
        }
        agreed.serialize(serializer)
    }
}
