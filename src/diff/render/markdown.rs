//! A summary for a pull request.

use std::cmp::Reverse;

use super::counted;
use super::table::{Entry, Table, Trend};
use crate::diff::{Diff, Patch, Status};

/// No part grows past this, so that all four fit in the 65,536 characters of a comment on GitHub.
const MAX_PART_BYTES: usize = 15_000;

pub fn diff(diff: &Diff) -> String {
    let names = diff.inputs.as_ref().map(|input| code(&input.to_string()));
    let mut out =
        format!("**{}**: {}\n\n{} → {}\n", diff.verdict(), diff.tally(), names.old, names.new);
    out.extend(diff.notes.iter().map(|note| format!("\n{}\n", escaped(note))));
    let table = Table::of_functions(diff.notable());
    if !table.entries.is_empty() {
        out += &part(heading(&table, "function"), table.entries.iter().map(|it| row("", it)));
    }
    out
}

pub fn patch(patch: &Patch) -> String {
    let names = patch.inputs.as_ref().map(|name| code(name));
    let mut out =
        format!("**{}**: {}\n\n{} → {}\n", patch.verdict(), patch.tally(), names.old, names.new);
    let mut table = Table::for_patch(patch);
    table.entries.extend(patch.tests.iter().map(|test| table.test(test)).collect::<Vec<_>>());
    if !patch.tests.is_empty() {
        out += &part(heading(&table, "test"), table.entries.iter().map(|it| row("", it)));
    }
    let tests = patch.tests.iter().filter(|test| test.status == Status::Changed);
    let mut functions: Vec<_> =
        tests.flat_map(|test| test.notable().map(move |it| (test, it))).collect();
    functions.sort_by_cached_key(|(_, function)| Reverse(function.rank()));
    let rows =
        functions.iter().map(|(test, it)| row(&(code(&test.path) + " "), &table.function(it)));
    out += &folded(
        &format!("{}, worst first", counted(rows.len(), "function")),
        heading(&table, "function"),
        rows,
    );
    let item = |path: &String| format!("- {}\n", code(path));
    let renamed = patch.renamed.iter().map(|test| item(&test.path));
    out += &folded(
        &format!("{} only renamed", counted(renamed.len(), "test")),
        String::new(),
        renamed,
    );
    out + &folded(
        &counted(patch.others.len(), "other file"),
        String::new(),
        patch.others.iter().map(item),
    )
}

fn heading(table: &Table, first: &str) -> String {
    let titles: String = table.columns.iter().map(|it| format!(" {} |", it.title())).collect();
    format!("| {first} |{titles} |\n|---|{}---|\n", "--:|".repeat(table.columns.len()))
}

fn row(lead: &str, entry: &Entry) -> String {
    let cells = entry.values.iter().map(|value| {
        match (value.to_string().replace("->", "→"), value.trend()) {
            (text, Some(Trend::Worse)) => format!(" **{text}** |"),
            (text, _) => format!(" {text} |"),
        }
    });
    format!(
        "| {lead}{} |{} {} |\n",
        code(&entry.name),
        cells.collect::<String>(),
        escaped(&entry.remark)
    )
}

/// As many of `lines` as fit, after `heading`.
fn part(heading: String, lines: impl ExactSizeIterator<Item = String>) -> String {
    let (mut out, mut left) = (format!("\n{heading}"), lines.len());
    for line in lines {
        if out.len() + line.len() > MAX_PART_BYTES {
            return format!("{out}\nand {left} more\n");
        }
        out += &line;
        left -= 1;
    }
    out
}

fn folded(title: &str, heading: String, lines: impl ExactSizeIterator<Item = String>) -> String {
    match lines.len() {
        0 => String::new(),
        _ => {
            format!("\n<details><summary>{title}</summary>\n{}\n</details>\n", part(heading, lines))
        }
    }
}

/// A code span that holds any text, in a table too.
fn code(text: &str) -> String {
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, pad) = ("`".repeat(longest_run + 1), if longest_run > 0 { " " } else { "" });
    let text =
        text.replace(char::is_control, "\u{fffd}").replace("\\|", "\\ |").replace('|', "\\|");
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn escaped(text: &str) -> String {
    let escape = |c: char| match c {
        ',' | ';' | '(' | ')' | '\'' | '-' | '=' => c.to_string(),
        _ if c.is_ascii_punctuation() => format!("\\{c}"),
        _ if c.is_control() => '\u{fffd}'.to_string(),
        _ => c.to_string(),
    };
    text.chars().map(escape).collect()
}
