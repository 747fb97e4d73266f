//! Writes the module's document: the text as it came, with what a later run would otherwise lack.

use memchr::memchr2_iter;

use super::IrModule;
use crate::diagnostic::Span;
use crate::text::documents::{indentation, line_length, lines};
use crate::text::spelling::{push_name, push_string};

/// What the command line said about the target.
pub struct Additions<'a> {
    pub triple: &'a str,
    pub cpu: &'a str,
    pub features: &'a str,
}

pub fn echo(out: &mut String, file: &str, ir: &IrModule, additions: &Additions) {
    out.push_str("--- |\n");
    let text = ir.span.map_or("", |span| &file[span.range()]);
    out.reserve(text.len() + text.len() / 8);
    if ir.triple.is_none() {
        let first = lines(text).find(|line| !line.trim_ascii().is_empty());
        out.push_str(first.map_or("  ", |line| &line[..indentation(line)]));
        out.push_str("target triple = ");
        push_string(out, additions.triple);
        out.push('\n');
    }
    match ir.span {
        Some(span) => write_edited(out, file, span, edits(file, ir, additions)),
        None => write_stand_ins(out, ir, additions),
    }
    if !out.ends_with('\n') {
        out.push('\n');
    }
    out.push_str("...\n");
}

fn attribute(key: &str, value: &str) -> String {
    let mut text = String::new();
    if !value.is_empty() {
        text = format!(" \"{key}\"=");
        push_string(&mut text, value);
    }
    text
}

fn write_stand_ins(out: &mut String, ir: &IrModule, additions: &Additions) {
    let attributes =
        attribute("target-cpu", additions.cpu) + &attribute("target-features", additions.features);
    for function in &ir.module.functions {
        out.push_str("  \n  define void @");
        push_name(out, &function.name);
        out.extend(["()", &attributes, " {\n  entry:\n    unreachable\n  }\n"]);
    }
}

/// Spans of the file, each with the text that replaces it.
fn edits(file: &str, ir: &IrModule, additions: &Additions) -> Vec<(Span, String)> {
    let mut edits = ir.span.map(|span| ir.metadata.renumbering(file, span)).unwrap_or_default();
    if let Some((_, span)) = ir.triple.as_ref().filter(|(triple, _)| triple != additions.triple) {
        let mut triple = String::new();
        push_string(&mut triple, additions.triple);
        edits.push((*span, triple));
    }
    let definitions =
        ir.module.functions.iter().zip(&ir.places).filter(|(function, _)| !function.is_declaration);
    for (function, places) in definitions {
        let mut insert = |at: usize, text: String| {
            edits.extend((!text.is_empty()).then(|| (Span::new(at..at), text)))
        };
        if !function.attributes.has("target-cpu") {
            insert(places.attributes, attribute("target-cpu", additions.cpu));
        }
        match (function.attributes.get("target-features"), places.features_end) {
            (Some(old), _) if old.ends_with(additions.features) => {}
            (Some(old), Some(end)) => {
                insert(end, [if old.is_empty() { "" } else { "," }, additions.features].concat())
            }
            _ => insert(places.attributes, attribute("target-features", additions.features)),
        }
    }
    edits.sort_by_key(|(span, _)| *span);
    // Functions that share a group of attributes ask for the same edit.
    edits.dedup();
    edits
}

fn write_edited(out: &mut String, file: &str, span: Span, edits: Vec<(Span, String)>) {
    let mut at = span.start as usize;
    for (replaced, text) in edits {
        write_uncommented(out, &file[at..replaced.start as usize]);
        out.push_str(&text);
        at = replaced.end as usize;
    }
    write_uncommented(out, &file[at..span.end as usize]);
}

/// Leaves out carriage returns, and the comments that llc would not write: they may be CHECK lines,
/// which would then match themselves.
fn write_uncommented(out: &mut String, text: &str) {
    let is_llcs = |comment: &str| {
        ["; ModuleID", "; Function Attrs"].iter().any(|own| comment.starts_with(own))
    };
    let (mut copied, mut marks) = (0, memchr2_iter(b';', b'\r', text.as_bytes()));
    while let Some(at) = marks.find(|&at| at >= copied) {
        let before = &text[copied..at];
        let (earlier, rest) = (before.trim_end_matches([' ', '\t']), &text[at..]);
        let starts_line = if earlier.is_empty() { out.as_str() } else { earlier }.ends_with('\n');
        if rest.starts_with("\r\n") {
            out.push_str(before);
            copied = at + 1;
        } else if rest.starts_with(';') && starts_line && !is_llcs(rest) {
            out.push_str(earlier);
            copied = at + line_length(rest.as_bytes());
        }
    }
    out.push_str(&text[copied..]);
}
