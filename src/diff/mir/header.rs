//! Flattens a printed header into one `key: value` a line, so that each change names its key in
//! full.

use rustc_hash::FxHashSet;

use super::syntax::operands;
use crate::diff::Sides;

/// Fields of a list's entry that say nothing.
const UNSET: [&str; 5] =
    ["''", "[  ]", "stack-id: default", "type: default", "callee-saved-restored: true"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Entry<'a> {
    /// The keys that lead to it, outermost first. A list's entry has an empty one.
    path: [&'a str; 3],
    value: &'a str,
    is_in_list: bool,
}

/// Both headers, less the plain values on which they agree.
pub fn flatten(printed: Sides<&str>) -> Sides<String> {
    let entries = printed.map(entries);
    let new: FxHashSet<_> = entries.new.iter().collect();
    let is_plain = |entry: &&Entry| !entry.is_in_list && !entry.value.contains(['%', '$']);
    let common: FxHashSet<_> =
        entries.old.iter().filter(is_plain).filter(|entry| new.contains(entry)).collect();
    entries.as_ref().map(|entries| {
        let mut out = String::new();
        entries
            .iter()
            .filter(|entry| !common.contains(entry))
            .for_each(|entry| write_entry(entry, &mut out));
        out
    })
}

fn entries(printed: &str) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    let mut path = [""; 3];
    for line in logical_lines(printed) {
        let text = line.trim_ascii_start();
        let depth = ((line.len() - text.len()) / 2).min(path.len() - 1);
        path[depth..].fill("");
        let (value, is_in_list) = match text.split_once(':') {
            _ if text.starts_with("- ") => (&text["- ".len()..], true),
            Some((key, value)) => {
                path[depth] = key;
                (value.trim_ascii_start(), path[..depth].contains(&""))
            }
            None => continue,
        };
        if !matches!(value, "" | "[]" | "{}") {
            entries.push(Entry { path, value, is_in_list });
        }
    }
    // llc prints these in an order that changes from run to run.
    if let Some(nodes) = entries
        .chunk_by_mut(|a, b| a.path == b.path)
        .find(|run| run[0].path[0] == "machineMetadataNodes")
    {
        nodes.sort_by_key(|entry| entry.value);
    }
    entries
}

/// The lines, with each collection in brackets that was wrapped taken as one.
fn logical_lines(text: &str) -> impl Iterator<Item = &str> {
    let breaks = memchr::memchr_iter(b'\n', text.as_bytes())
        .filter(|&end| !text[..end].trim_ascii_end().ends_with(','));
    let mut start = 0;
    breaks.chain([text.len()]).map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

fn write_entry(entry: &Entry, out: &mut String) {
    let inside =
        entry.value.strip_prefix(['{', '[']).and_then(|value| value.strip_suffix(['}', ']']));
    let mut fields = operands(inside.unwrap_or(entry.value));
    let is_set =
        |field: &&str| inside.is_none() || !UNSET.iter().any(|unset| field.ends_with(unset));
    let sigil = match entry.path[0] {
        "registers" => Some("%"),
        "stack" => Some("%stack."),
        "fixedStack" => Some("%fixed-stack."),
        _ => None,
    };
    let id = sigil.and_then(|sigil| Some((sigil, fields.next()?.strip_prefix("id: ")?)));
    let fields: Vec<_> = fields.filter(is_set).collect();
    match id {
        // The body gives the class of each register that it uses.
        Some(("%", _)) if fields.iter().all(|field| field.starts_with("class:")) => return,
        Some((sigil, id)) => out.extend([sigil, id]),
        None => out.extend(
            entry
                .path
                .iter()
                .filter(|key| !key.is_empty())
                .zip(["", ".", "."])
                .flat_map(|(key, dot)| [dot, key]),
        ),
    }
    for (index, field) in fields.into_iter().enumerate() {
        out.push(if index == 0 { ':' } else { ',' });
        for word in field.split_ascii_whitespace() {
            let register_or_object =
                word.strip_prefix('\'').and_then(|word| word.strip_suffix('\''));
            out.extend([
                " ",
                register_or_object.filter(|name| name.starts_with(['%', '$'])).unwrap_or(word),
            ]);
        }
    }
    out.push('\n');
}
