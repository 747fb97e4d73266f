//! Cuts a file into documents, and a function's document into header and body.
//!
//! Real files are not valid YAML streams: markers are doubled or missing. So any marker ends a
//! document, and any text after it starts one.

use memchr::{memchr, memmem};

use super::Result;
use super::grammar::token::leading_spaces;
use super::spread::map_indices;
use crate::diagnostic::{Diagnostic, Span};

pub struct Documents {
    /// The lines of the IR module.
    pub module: Option<Span>,
    pub functions: Vec<Span>,
    /// The heading of the scheduling graph that Triton appends, from which on nothing is MIR.
    pub appendix: Option<Span>,
    /// The first line of the module that llc would not take for a part of it.
    pub misindented: Option<Span>,
}

pub fn split(text: &str) -> Documents {
    let markers = marker_lines(text);
    let starts = std::iter::once(0).chain(markers.iter().map(|marker| marker + "---".len()));
    let ends = markers.iter().copied().chain([text.len()]);
    let mut documents = starts
        .zip(ends)
        .map(|(start, end)| &text[start..end])
        .filter_map(from_first_content)
        .peekable();

    let module = documents.next_if(|first| first.trim_ascii_start().starts_with('|'));
    let module = module.map(|document| block_scalar(after_line(document), 0, |_| {}));
    let is_mir = |document: &&str| !document.starts_with("========== SCHEDULING DAG");
    let functions = std::iter::from_fn(|| documents.next_if(is_mir));
    Documents {
        module: module.map(|(block, _)| Span::of(block, text)),
        misindented: module.and_then(|(_, line)| line).map(|line| Span::of(line, text)),
        functions: functions.map(|document| Span::of(document, text)).collect(),
        appendix: documents.next().and_then(|rest| rest.lines().next()).map(|l| Span::of(l, text)),
    }
}

fn marker_lines(file: &str) -> Vec<usize> {
    let text = file.as_bytes();
    let find = |index: usize| Vec::from_iter(memmem::find_iter(text, ["\n---", "\n..."][index]));
    let later = map_indices(2, file, find).into_iter().flatten();
    let first = matches!(text.first_chunk(), Some(b"---" | b"...")).then_some(0);
    let mut markers = Vec::from_iter(first.into_iter().chain(later.map(|at| at + "\n".len())));
    markers.retain(|at| text.get(at + "---".len()).is_none_or(u8::is_ascii_whitespace));
    markers.sort_unstable();
    markers
}

/// `text` from its first line that is neither blank nor a comment.
fn from_first_content(text: &str) -> Option<&str> {
    let first = lines(text)
        .find(|line| !matches!(line.trim_ascii_start().bytes().next(), None | Some(b'#')))?;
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
fn line_length(text: &[u8]) -> usize {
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
    let mut mentions = memmem::find_iter(document.as_bytes(), key);
    mentions.find(starts_entry).map(|at| &document[at - indent..])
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
