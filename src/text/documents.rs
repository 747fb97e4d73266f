//! Cuts a file into documents, and a function's document into header and body.
//!
//! Real files are not valid YAML streams: markers are doubled or missing. So any marker ends a
//! document, and any text after it starts one.

use memchr::{memchr, memmem};

use super::Result;
use super::grammar::token::leading_spaces;
use super::spread::map_indices;
use crate::diagnostic::{Diagnostic, Span};

/// A file is searched for markers in pieces of this size, so that it is fetched from memory once.
const SEARCHED_BYTES: usize = 128 << 10;
const MARKERS: [&str; 2] = ["---", "..."];
const MARKER_LENGTH: usize = MARKERS[0].len();

#[derive(Clone, Copy)]
pub struct ModuleLines {
    pub span: Span,
    /// The first that llc would not take for a part of the module.
    pub misindented: Option<Span>,
}

/// The IR module, if the first document is one, and where the other documents start.
pub fn module(file: &str) -> (Option<ModuleLines>, usize) {
    let mut after_markers = lines(file).map(|line| match is_marker(line.as_bytes()) {
        true => &line[MARKER_LENGTH..],
        false => line,
    });
    let first = after_markers.find(|line| has_content(line));
    let Some(opening) = first.filter(|line| line.trim_ascii_start().starts_with('|')) else {
        return (None, 0);
    };
    let (block, misindented) =
        block_scalar(&file[Span::of(opening, file).range().end..], 0, |_| {});
    let span = Span::of(block, file);
    let marker = lines(&file[span.range().end..]).find(|line| is_marker(line.as_bytes()));
    let module = ModuleLines { span, misindented: misindented.map(|line| Span::of(line, file)) };
    (Some(module), marker.map_or(file.len(), |line| Span::of(line, file).range().start))
}

pub struct Documents {
    pub functions: Vec<Span>,
    /// The heading of the scheduling graph that Triton appends, from which on nothing is MIR.
    pub appendix: Option<Span>,
}

/// The documents from `start` on, where a line starts.
pub fn split(file: &str, start: usize) -> Documents {
    let text = &file[start..];
    let markers = marker_lines(text);
    let starts = std::iter::once(0).chain(markers.iter().map(|marker| marker + MARKER_LENGTH));
    let ends = markers.iter().copied().chain([text.len()]);
    let mut documents = starts
        .zip(ends)
        .map(|(start, end)| &text[start..end])
        .filter_map(from_first_content)
        .peekable();
    let is_mir = |document: &&str| !document.starts_with("========== SCHEDULING DAG");
    let functions = std::iter::from_fn(|| documents.next_if(is_mir));
    Documents {
        functions: functions.map(|document| Span::of(document, file)).collect(),
        appendix: documents.next().and_then(|rest| rest.lines().next()).map(|l| Span::of(l, file)),
    }
}

fn is_marker(line: &[u8]) -> bool {
    MARKERS.iter().any(|marker| line.starts_with(marker.as_bytes()))
        && line.get(MARKER_LENGTH).is_none_or(u8::is_ascii_whitespace)
}

fn marker_lines(text: &str) -> Vec<usize> {
    let (bytes, finders) = (text.as_bytes(), MARKERS.map(memmem::Finder::new));
    let in_piece = |index: usize| {
        let start = index * SEARCHED_BYTES;
        let piece = &bytes[start..bytes.len().min(start + SEARCHED_BYTES + MARKER_LENGTH - 1)];
        let found = finders.iter().flat_map(|finder| finder.find_iter(piece)).map(|at| start + at);
        let starts_line = |at: usize| at == 0 || bytes[at - 1] == b'\n';
        let mut found =
            Vec::from_iter(found.filter(|&at| starts_line(at) && is_marker(&bytes[at..])));
        found.sort_unstable();
        found
    };
    map_indices(bytes.len().div_ceil(SEARCHED_BYTES), text, in_piece).concat()
}

fn has_content(line: &str) -> bool {
    !matches!(line.trim_ascii_start().bytes().next(), None | Some(b'#'))
}

/// `text` from its first line that is neither blank nor a comment.
fn from_first_content(text: &str) -> Option<&str> {
    let first = lines(text).find(|line| has_content(line))?;
    Some(&text[Span::of(first, text).start as usize..])
}

/// The lines, with their line endings.
#[inline]
pub fn lines(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let line;
        (line, text) = text.split_at(line_length(text.as_bytes()));
        (!line.is_empty()).then_some(line)
    })
}

#[inline]
pub fn line_length(text: &[u8]) -> usize {
    memchr(b'\n', text).map_or(text.len(), |at| at + 1)
}

fn after_line(text: &str) -> &str {
    &text[lines(text).next().map_or(0, str::len)..]
}

#[inline]
pub fn indentation(line: &str) -> usize {
    line.bytes().take_while(|byte| matches!(byte, b' ' | b'\t')).count()
}

/// The lines at the start of `text` that are indented by more than `outer`, and the first of them
/// that has fewer spaces than YAML asks. `visit` is told where each one's text starts.
fn block_scalar(text: &str, outer: usize, mut visit: impl FnMut(usize)) -> (&str, Option<&str>) {
    let (bytes, mut start, mut first_indent, mut misindented) = (text.as_bytes(), 0, None, None);
    while start < bytes.len() {
        let spaces = leading_spaces(&bytes[start..]);
        let has_tab = bytes.get(start + spaces) == Some(&b'\t');
        let indent = if has_tab { indentation(&text[start..]) } else { spaces };
        match bytes.get(start + indent) {
            None | Some(b'\r' | b'\n') => {}
            Some(b'#') if first_indent.is_some_and(|first| indent < first) => break,
            Some(_) if indent <= outer => break,
            Some(_) => {
                if spaces < *first_indent.get_or_insert(spaces.max(outer + 1)) {
                    misindented.get_or_insert(&text[start..start + indent]);
                }
                visit(start + indent);
            }
        }
        start += line_length(&bytes[start..]);
    }
    (&text[..start], misindented)
}

/// Refuses a line that [`block_scalar`] found misindented, as llc does.
pub fn refuse_misindented(line: Option<Span>) -> Result<()> {
    let error = || Diagnostic::error("llc needs this line indented by as many spaces as the first");
    line.map_or(Ok(()), |line| Err(error().at(line)))
}

/// The top-level entry with this key, from the start of its line to the end of the document.
pub fn entry<'a>(document: &'a str, key: &str) -> Option<&'a str> {
    let indent = indentation(document);
    let starts_entry = |&at: &usize| {
        let before = document[..at].trim_end_matches([' ', '\t']);
        let colon_follows =
            document[at + key.len()..].trim_start_matches([' ', '\t']).starts_with(':');
        (before.is_empty() || before.ends_with('\n'))
            && at - before.len() == indent
            && colon_follows
    };
    let first = Some(indent).filter(|_| document[indent..].starts_with(key)).filter(starts_entry);
    let at = first.or_else(|| memmem::find_iter(document.as_bytes(), key).find(starts_entry))?;
    Some(&document[at - indent..])
}

/// A function's document, with the body cut out of the YAML around it.
#[derive(Default)]
pub struct Parts<'a> {
    pub header: [&'a str; 2],
    pub body: &'a str,
    /// Where in `body` a block's label starts a line.
    pub labels: Vec<usize>,
    pub line_count: usize,
    /// The first line of the body that llc would not take for a part of it.
    pub misindented: Option<&'a str>,
}

pub fn parts(document: &str) -> Parts<'_> {
    let is_block = |entry: &&str| {
        entry.split_once(':').is_some_and(|(_, value)| value.trim_start().starts_with('|'))
    };
    let Some(entry) = entry(document, "body").filter(is_block) else {
        return Parts {
            header: [document, &document[document.len()..]],
            body: &document[..0],
            ..Parts::default()
        };
    };
    let (mut labels, mut line_count) = (Vec::new(), 0);
    let text = after_line(entry.split_once('|').map_or(entry, |(_, after)| after));
    let (body, misindented) = block_scalar(text, indentation(document), |at| {
        line_count += 1;
        if text.as_bytes()[at..].starts_with(b"bb.") {
            labels.push(at);
        }
    });
    let header = [
        &document[..document.len() - entry.len()],
        &document[Span::of(body, document).end as usize..],
    ];
    Parts { header, body, labels, line_count, misindented }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_is_found_once_wherever_the_pieces_are_cut() {
        for start in SEARCHED_BYTES - 4..=SEARCHED_BYTES + 1 {
            let text = format!("{}\n---\n----\n...", "-".repeat(start - 1));
            assert_eq!(marker_lines(&text), [start, start + "---\n----\n".len()]);
        }
    }
}
