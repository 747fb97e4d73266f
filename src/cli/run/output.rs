//! What a run prints and saves.

use std::fmt::Write;

use serde_json::json;

use super::values::Number;
use super::{Format, OutputArgs};
use crate::cli::console::{Console, Failure};
use crate::cli::output::fill_file;
use crate::diagnostic::{Diagnostic, Source};
use crate::run::{Buffer, Execution, Launch, Register, Traced};

const PER_LINE: usize = 8;
/// How much of a buffer is printed unasked.
const PREVIEW_LINES: usize = 32;

pub fn write(
    execution: &Execution,
    args: &OutputArgs,
    launch: &Launch,
    console: &mut Console,
) -> Result<(), Failure> {
    let buffer = |name: &str| {
        let names = [format!("argument {name}"), format!("${}", name.trim_start_matches('$'))];
        execution.buffers.iter().find(|buffer| names.contains(&buffer.name))
    };
    let required = |name: &str| {
        buffer(name).ok_or_else(|| Diagnostic::error(format!("argument {name} is not a buffer")))
    };
    let saved: Vec<_> = args
        .save
        .iter()
        .map(|(name, path)| Ok((required(name)?, path)))
        .collect::<Result<_, Failure>>()?;

    let mut text = String::new();
    for shown in &args.print {
        let number = shown.number.unwrap_or(args.number);
        if launch.shown.contains(&shown.name) && buffer(&shown.name).is_none() {
            let is_part = |register: &&Register| {
                register.whole.trim_start_matches('$') == shown.name.trim_start_matches('$')
            };
            text +=
                &registers(&execution.registers.iter().filter(is_part).collect::<Vec<_>>(), number);
        } else {
            text += &contents(required(&shown.name)?, number, usize::MAX);
        }
    }
    if args.print.is_empty() && args.save.is_empty() {
        text.extend(
            execution.buffers.iter().map(|buffer| contents(buffer, args.number, PREVIEW_LINES)),
        );
        text.extend(execution.stored.iter().map(|it| contents(it, args.number, usize::MAX)));
        for parts in execution
            .registers
            .iter()
            .collect::<Vec<_>>()
            .chunk_by(|one, other| one.whole == other.whole)
        {
            text += &registers(parts, args.number);
        }
    }
    if args.counts {
        let all = ("all", execution.counts.values().sum());
        for (kind, count) in
            execution.counts.iter().map(|(&kind, &count)| (kind, count)).chain([all])
        {
            _ = writeln!(text, "{count:>12} {kind}");
        }
    }
    console.report(
        Source::new("", ""),
        &execution.buffers.iter().filter_map(undefined_bytes).collect::<Vec<_>>(),
    );
    saved.into_iter().try_for_each(|(buffer, path)| {
        fill_file(path, |file| std::io::Write::write_all(file, &buffer.bytes))
    })?;
    console.print(&if args.format == Format::Json {
        format!("{:#}\n", json(execution))
    } else {
        text
    })
}

fn undefined_bytes(buffer: &Buffer) -> Option<Diagnostic> {
    let (first, count, name) = (buffer.undefined.first()?, buffer.undefined.len(), &buffer.name);
    Some(Diagnostic::warning(format!(
        "{count} of the bytes of {name} depend on a value that was never written; \
         the first is at offset {first}"
    )))
}

fn json(execution: &Execution) -> serde_json::Value {
    let hex = |buffer: &Buffer| {
        buffer.bytes.iter().fold(String::with_capacity(2 * buffer.bytes.len()), |mut text, byte| {
            _ = write!(text, "{byte:02x}");
            text
        })
    };
    let registers =
        execution.registers.iter().map(|register| (register.name.clone(), json!(register.lanes)));
    json!({"functions": [{
        "name": execution.function,
        "buffers": execution.buffers.iter().map(hex).collect::<Vec<_>>(),
        "undefined": execution.buffers.iter().map(|buffer| &buffer.undefined).collect::<Vec<_>>(),
        "stored": execution.stored.iter().map(|it| (it.name.clone(), json!(hex(it)))).collect::<serde_json::Map<_, _>>(),
        "registers": registers.collect::<serde_json::Map<_, _>>(),
        "counts": execution.counts,
    }]})
}

/// Bytes as numbers. One with an undefined byte is a question mark.
fn numbers(bytes: &[Option<u8>], number: Number) -> impl Iterator<Item = String> {
    bytes.chunks(number.bytes()).map(move |chunk| {
        let bits = chunk.iter().rev().try_fold(0, |high, &byte| Some(high << 8 | u64::from(byte?)));
        bits.map_or_else(|| "?".into(), |bits| number.show(bits))
    })
}

/// In columns, each line after the index of its first.
fn table(cells: &[String]) -> String {
    let (width, digits) =
        (cells.iter().map(String::len).max().unwrap_or(0), cells.len().to_string().len());
    let mut text = String::new();
    for (line, cells) in cells.chunks(PER_LINE).enumerate() {
        _ = write!(text, "  {:>digits$}:", line * PER_LINE);
        cells.iter().for_each(|cell| _ = write!(text, " {cell:>width$}"));
        text.push('\n');
    }
    text
}

fn contents(buffer: &Buffer, number: Number, most_lines: usize) -> String {
    let len = buffer.bytes.len().min(most_lines.saturating_mul(PER_LINE * number.bytes()));
    let byte =
        |(at, &byte): (u64, &u8)| buffer.undefined.binary_search(&at).is_err().then_some(byte);
    let bytes: Vec<_> = (0..).zip(&buffer.bytes[..len]).map(byte).collect();
    let mut text = format!("{}, {} bytes:\n", buffer.name, buffer.bytes.len());
    text += &table(&numbers(&bytes, number).collect::<Vec<_>>());
    if len < buffer.bytes.len() {
        text += "  ... (--print shows all of it)\n";
    }
    text
}

/// What one lane has in these dwords.
fn lane(parts: &[&Register], lane: usize, number: Number) -> String {
    let bytes = |part: &&Register| {
        [0, 1, 2, 3].map(|byte| Some(part.lanes.get(lane).copied()??.to_le_bytes()[byte]))
    };
    numbers(&parts.iter().flat_map(bytes).collect::<Vec<_>>(), number).collect::<Vec<_>>().join(",")
}

fn registers(parts: &[&Register], number: Number) -> String {
    let Some(first) = parts.first() else { return String::new() };
    let cells: Vec<String> =
        (0..first.lanes.len()).map(|index| lane(parts, index, number)).collect();
    if cells.iter().all(|cell| *cell == cells[0]) {
        return format!("{} = {}\n", first.whole, cells[0]);
    }
    format!("{}, by lane:\n{}", first.whole, table(&cells))
}

/// Neighbouring lanes with one value are shown as a range.
pub fn traced(traced: &Traced, number: Number) -> String {
    let Traced { wave, line, text, changes } = traced;
    let mut out = format!(
        "{}:{} {line:>5} | {}\n",
        wave.workgroup,
        wave.wave,
        text.replace(char::is_control, " ")
    );
    for change in changes {
        let (register, values) = (&change.register, &change.register.lanes);
        _ = write!(out, "            {} =", register.name);
        let is_state = ["$exec", "$vcc", "$scc", "$m0", "$mode"]
            .iter()
            .any(|name| register.name.starts_with(name));
        let number = if is_state { Number::DWORD } else { number };
        let lanes: Vec<usize> =
            (0..values.len()).filter(|lane| change.lanes >> lane & 1 == 1).collect();
        for run in lanes.chunk_by(|&one, &next| one + 1 == next && values[one] == values[next]) {
            let value = lane(&[register], run[0], number);
            _ = match *run {
                _ if values.len() == 1 => write!(out, " {value}"),
                [first, .., last] => write!(out, " [{first}-{last}] {value}"),
                _ => write!(out, " [{}] {value}", run[0]),
            };
        }
        out.push('\n');
    }
    out
}
