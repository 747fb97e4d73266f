//! The directives that an update replaces, and an account of those that it loses.

use std::collections::BTreeSet;
use std::num::NonZeroU32;

use rustc_hash::FxHashSet;

use crate::diagnostic::Span;
use crate::lit::filecheck::{Directive, Kind, Prefixes};

pub struct OldChecks<'a> {
    lines: &'a [&'a str],
    /// For each line, the directive that goes with it.
    replaced: Vec<Option<Directive<'a>>>,
}

impl<'a> OldChecks<'a> {
    /// The comments that start with a directive. Those outside the documents stay, as they do
    /// under LLVM's script.
    pub fn among(lines: &'a [&'a str], prefixes: BTreeSet<&str>) -> Self {
        let prefixes = Prefixes { check: prefixes.into_iter().collect(), comment: Vec::new() };
        let mut is_in_document = false;
        let directive = |line: &&'a str| {
            is_in_document |= line.starts_with("---") || line.trim_start().starts_with("body:");
            is_in_document &= !line.starts_with("...");
            let comment = line.trim_start().strip_prefix([';', '#']).filter(|_| is_in_document)?;
            let comment = comment.trim_start_matches([';', '#', ' ', '\t']);
            let directive = prefixes.directives(comment).next()?.ok();
            directive.filter(|directive| Span::of(directive.name, comment).start == 0)
        };
        Self { lines, replaced: lines.iter().map(directive).collect() }
    }

    /// The lines less the directives, and less the bare `;` between two of them.
    pub fn other_lines(&self) -> Vec<&'a str> {
        let is_check = |at: usize| self.replaced.get(at).is_some_and(Option::is_some);
        let is_separator = |at: usize| {
            self.lines[at].trim() == ";" && at > 0 && is_check(at - 1) && is_check(at + 1)
        };
        let kept = (0..self.lines.len()).filter(|&at| !is_check(at) && !is_separator(at));
        kept.map(|at| self.lines[at]).collect()
    }

    /// Quotes each directive that `updated` lacks and that a person wrote, and counts the others.
    pub fn losses(&self, updated: &str) -> Vec<String> {
        let kept: FxHashSet<&str> = updated.lines().map(str::trim).collect();
        let numbered: Vec<_> = self.replaced.iter().copied().zip(self.lines).zip(1..).collect();
        let (mut notes, mut stale) = (Vec::new(), 0);
        let is_same_block = |directive: Option<Directive>, next: Option<Directive>| {
            directive.is_some() && next.is_some_and(|next| next.kind != Kind::Label)
        };
        for block in numbered.chunk_by(|((one, _), _), ((next, _), _)| is_same_block(*one, *next)) {
            let directives: Vec<_> = block.iter().filter_map(|((it, _), _)| *it).collect();
            let is_generated = is_generated(&directives);
            for ((directive, line), number) in block {
                match directive.filter(|_| !kept.contains(line.trim())) {
                    Some(_) if is_generated => stale += 1,
                    Some(_) => notes.push(format!("dropped line {number}: {}", line.trim())),
                    None => {}
                }
            }
        }
        notes.extend((stale > 0).then(|| format!("old directives replaced: {stale}")));
        notes
    }
}

/// Whether it has the script's shape: a label, a first line, and then each line in turn.
fn is_generated(block: &[Directive]) -> bool {
    let [label, first, rest @ ..] = block else { return false };
    let is_plain = |directive: &Directive| directive.kind == Kind::Plain(NonZeroU32::MIN);
    // After `fixedStack`, the body starts afresh.
    let restarts = usize::from(first.pattern.trim() == "fixedStack:");
    label.kind == Kind::Label
        && is_plain(first)
        && !rest.is_empty()
        && rest.iter().all(|directive| directive.kind == Kind::Next || is_plain(directive))
        && rest.iter().filter(|directive| is_plain(directive)).count() <= restarts
}
