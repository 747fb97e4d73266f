//! What the IR module holds besides its functions' bodies: the things that machine code may name.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::syntax::{operands, words};
use crate::diff::Ignored;
use crate::text::File;

/// The module as it would be printed: with no comments, and its metadata numbered as in the code.
pub fn text(file: &File) -> String {
    let mut text = String::new();
    file.print_module(&mut text);
    text
}

#[derive(Default)]
pub struct Module<'t> {
    /// Each statement by the name that it defines, sigil and all.
    definitions: FxHashMap<&'t str, &'t str>,
    /// The statements that count whether or not code names them, by name.
    roots: BTreeMap<&'t str, &'t str>,
    assembly: Vec<&'t str>,
    /// The statements that define functions, by bare name.
    functions: FxHashMap<&'t str, &'t str>,
}

/// The words of a function's first line, less its attributes and all names.
pub struct Signature<'t> {
    /// Its linkage, its convention and its result.
    pub lead: Vec<&'t str>,
    pub parameters: Vec<Vec<&'t str>>,
    /// From `section` or its like on.
    pub placement: Vec<&'t str>,
}

impl<'t> Module<'t> {
    pub fn of(text: &'t str) -> Self {
        let mut module = Self::default();
        for statement in statements(text) {
            let first = statement.split([' ', '\t', '=']).next().unwrap_or(statement);
            let name = |sigil: char| names(statement).find(|name| name.starts_with(sigil));
            match (first, name('@')) {
                ("module", _) => module.assembly.push(statement),
                ("define", Some(name)) => {
                    module.functions.insert(name[1..].trim_matches('"'), statement);
                }
                // llc gives intrinsics their attributes, and declares more of them.
                ("declare", Some(name)) if !name.starts_with("@llvm.") => {
                    module.roots.insert(name, statement);
                }
                // llc rewrites debug information, which has no bearing on what the code does.
                _ if first.starts_with('!') && statement.contains(" !DI") => {}
                _ if first.starts_with(['@', '!', '%']) => {
                    let name = names(statement).next().unwrap_or(first);
                    let is_named = !name[1..].starts_with(|c: char| c.is_ascii_digit());
                    let is_list = is_named && !matches!(name, "!llvm.ident" | "!llvm.dbg.cu");
                    if name.starts_with('@') || name.starts_with('!') && is_list {
                        module.roots.insert(name, statement);
                    }
                    module.definitions.insert(name, statement);
                }
                ("attributes", _) => {
                    module.definitions.extend(name('#').map(|name| (name, statement)));
                }
                _ => {}
            }
        }
        module
    }

    pub fn signature(&self, function: &str) -> Signature<'t> {
        const PLACEMENTS: [&str; 7] =
            ["section", "partition", "comdat", "gc", "prefix", "prologue", "personality"];
        let text = self.functions.get(function).copied().unwrap_or("");
        let (before, parameters, rest) = split_at_parameters(text);
        let split = |text: &'t str| text.split_ascii_whitespace();
        let parameter = |text: &'t str| {
            let mut words: Vec<&str> = split(text).collect();
            words.pop_if(|last| last.starts_with('%'));
            words
        };
        let parameters = parameters.strip_prefix('(').and_then(|list| list.strip_suffix(')'));
        let placement = split(rest.lines().next().unwrap_or(""))
            .take_while(|word| !word.starts_with(['{', '!']))
            .skip_while(|word| !PLACEMENTS.iter().any(|start| word.starts_with(start)));
        Signature {
            lead: split(before.split('@').next().unwrap_or("")).skip(1).collect(),
            parameters: operands(parameters.unwrap_or("")).map(parameter).collect(),
            placement: placement.collect(),
        }
    }

    /// A function's parameters, and the lines after its first.
    pub fn body(&self, function: &str) -> impl Iterator<Item = String> {
        let text = self.functions.get(function).copied().unwrap_or("");
        let (_, parameters, rest) = split_at_parameters(text);
        let lines = rest.split_once('{').map_or("", |(_, body)| body.trim_end_matches('}')).lines();
        [parameters].into_iter().chain(lines).map(squeezed).filter(|line| !line.is_empty())
    }

    /// A line for each global, declaration and named list, and for the types and metadata that
    /// those or `named` lead to.
    pub fn describe<'n>(&self, named: impl Iterator<Item = &'n str>, ignored: Ignored) -> String {
        let mut reached = self.roots.clone();
        let in_roots = self.roots.values().flat_map(|statement| names(statement));
        let mut pending: Vec<&str> = named.collect();
        pending.extend(in_roots);
        let mut seen = FxHashSet::default();
        while let Some(name) = pending.pop() {
            if let Some((&name, &statement)) = self.definitions.get_key_value(name)
                && !name.starts_with('#')
                && seen.insert(name)
            {
                reached.insert(name, statement);
                pending.extend(names(statement));
            }
        }
        let line = |statement: &str| match statement.starts_with("declare") {
            true => self.declaration(statement, ignored) + "\n",
            false => squeezed(statement) + "\n",
        };
        self.assembly.iter().chain(reached.values()).map(|statement| line(statement)).collect()
    }

    /// With its attributes written out and sorted, since llc moves them into numbered groups.
    fn declaration(&self, statement: &str, ignored: Ignored) -> String {
        let statement = squeezed(statement);
        let (before, parameters, rest) = split_at_parameters(&statement);
        let spelled_out = |word| match self.definitions.get(word) {
            Some(group) => group.split_once('{').map_or("", |(_, rest)| rest.trim_end_matches('}')),
            None => word,
        };
        let mut attributes: Vec<&str> = words(rest).map(spelled_out).flat_map(words).collect();
        // llc adds its command line's target to every function.
        attributes.retain(|word| !word.starts_with("\"target-"));
        attributes.retain(|_| !ignored.contains(Ignored::ATTRIBUTES));
        attributes.sort_unstable();
        format!("{before}{parameters} {}", attributes.join(" ")).trim_end().to_owned()
    }
}

/// What comes before a function's parameters, those in their parentheses, and the rest.
fn split_at_parameters(function: &str) -> (&str, &str, &str) {
    let start = function.find('@').and_then(|at| Some(at + function[at..].find('(')?));
    let (before, rest) = function.split_at(start.unwrap_or(function.len()));
    let (parameters, rest) = rest.split_at(words(rest).next().map_or(0, str::len));
    (before, parameters, rest)
}

/// Each runs to the end of the line on which its brackets are closed again.
fn statements(text: &str) -> impl Iterator<Item = &str> {
    let mut rest = text;
    std::iter::from_fn(move || {
        let (text, mut depth) = (rest.trim_ascii_start(), 0_usize);
        let mut lengths = text.split_inclusive('\n').map(|line| {
            for byte in unquoted(line).flat_map(str::bytes) {
                match byte {
                    b'(' | b'[' | b'{' => depth += 1,
                    b')' | b']' | b'}' => depth = depth.saturating_sub(1),
                    _ => {}
                }
            }
            (line.len(), depth == 0)
        });
        let mut length = 0;
        lengths.find(|&(more, is_closed)| {
            length += more;
            is_closed
        });
        rest = &text[length..];
        (length > 0).then(|| text[..length].trim_ascii_end())
    })
}

/// `line` less its comment.
fn uncommented(line: &str) -> &str {
    let comment = line.split('"').step_by(2).find_map(|part| Some(&part[part.find(';')?..]));
    comment.map_or(line, |comment| &line[..comment.as_ptr().addr() - line.as_ptr().addr()])
}

fn unquoted(line: &str) -> impl Iterator<Item = &str> {
    uncommented(line).split('"').step_by(2)
}

/// With no comments, and one space for each run of blanks outside strings.
fn squeezed(statement: &str) -> String {
    let code = statement.lines().map(uncommented).collect::<Vec<_>>().join(" ");
    let squeeze = |(index, part): (usize, &str)| {
        let mut part = part.to_owned();
        let mut last = 'x';
        if index % 2 == 0 {
            part = part.replace('\t', " ");
            part.retain(|c| std::mem::replace(&mut last, c) != ' ' || c != ' ');
        }
        part
    };
    code.trim().split('"').enumerate().map(squeeze).collect::<Vec<_>>().join("\"")
}

/// The globals, types, metadata and attribute groups that `text` names.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.match_indices(['@', '%', '!', '#']).filter_map(|(at, _)| {
        let rest = &text[at + 1..];
        let length = match rest.strip_prefix('"') {
            Some(quoted) => quoted.find('"')? + 2,
            None => rest
                .find(|c: char| !c.is_alphanumeric() && !"-$._".contains(c))
                .unwrap_or(rest.len()),
        };
        (length > 0).then(|| &text[at..=at + length])
    })
}
