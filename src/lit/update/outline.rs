//! Finds the machine functions among the lines of a file, without reading them.

use std::ops::Range;

pub struct Outline<'a> {
    /// As written, quotes and all.
    pub name: &'a str,
    /// The lines between `name:` and `body:`.
    pub header: Range<usize>,
    /// The lines after `body:`.
    pub body: Range<usize>,
}

impl Outline<'_> {
    pub fn unquoted_name(&self) -> &str {
        self.name.trim_matches(['\'', '"'])
    }
}

pub fn functions<'a>(lines: &[&'a str]) -> Vec<Outline<'a>> {
    let is_marker = |line: &&str| line.starts_with("---") || line.starts_with("...");
    let mut start = 0;
    let outline = |document: &[&'a str]| {
        let offset = start;
        start += document.len() + 1;
        let body = document
            .iter()
            .position(|line| value(line, "body").is_some_and(|value| value.starts_with('|')))?;
        // A stack object has a name too, but stands further in.
        let depth = |line: &str| line.len() - line.trim_start().len();
        let mut keys =
            document.iter().enumerate().filter(|(_, line)| depth(line) == depth(document[body]));
        let (at, name) = keys.find_map(|(at, line)| Some((at, value(line, "name")?)))?;
        let inside = |line: &&&str| depth(line) > depth(document[body]) || line.trim().is_empty();
        let length = document[body + 1..].iter().take_while(inside).count();
        let body = offset + body;
        Some(Outline {
            name,
            header: (offset + at + 1).min(body)..body,
            body: body + 1..body + 1 + length,
        })
    };
    lines.split(is_marker).filter_map(outline).collect()
}

/// What `line` gives for `key`, less any comment.
pub fn value<'a>(line: &'a str, key: &str) -> Option<&'a str> {
    let value = line
        .trim_start_matches([' ', '\t', '\u{feff}'])
        .strip_prefix(key)?
        .trim_start()
        .strip_prefix(':')?;
    value.split(" #").next().map(str::trim)
}
