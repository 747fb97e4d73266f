//! llc's debug dumps, as `-print-after-all` and its kin write them, and the MIR that they stand for.
//!
//! A dump has less than MIR does: no `machineFunctionInfo`, no kinds of stack objects, only the
//! start of a register mask, and names from an IR function that the log may not hold.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use regex::Regex;

use super::Result;
use super::documents::lines;
use crate::diagnostic::{Diagnostic, Span};

const OPENING: &str = "# Machine code for function ";
const CLOSING: &str = "# End machine code for function ";

pub struct Log<'a> {
    /// The last dump of the whole IR module.
    pub module: Option<&'a str>,
    pub dumps: Vec<Dump<'a>>,
}

pub struct Dump<'a> {
    pub function: &'a str,
    /// By its argument, where the banner has that.
    pub pass: &'a str,
    pub moment: Moment,
    properties: &'a str,
    text: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Moment {
    Before,
    After,
}

/// A line such as `# *** IR Dump After SI Fold Operands (si-fold-operands) ***:`.
#[derive(Clone, Copy)]
pub struct Banner<'a> {
    pub moment: Moment,
    pub pass: &'a str,
    /// Only `-print-changed` and the new pass manager name it.
    pub function: Option<&'a str>,
    /// No dump follows, as the pass changed nothing.
    pub is_omitted: bool,
}

impl<'a> Banner<'a> {
    pub fn parse(line: &'a str) -> Option<Self> {
        let title = line.trim_start_matches(['#', ';', ' ']).strip_prefix("*** IR Dump ")?;
        let (moment, title) = match title.rsplit_once(" ***")?.0.split_once(' ')? {
            ("Before", title) => (Moment::Before, title),
            ("After", title) => (Moment::After, title),
            _ => return None,
        };
        let shown = title.strip_suffix(" omitted because no change");
        let title = shown.unwrap_or(title);
        let (pass, function) = match title.split_once(") on ") {
            Some((pass, function)) => (pass, Some(function)),
            None if title.ends_with(')') => (&title[..title.len() - 1], None),
            None => title.split_once(" on ").map_or((title, None), |(it, on)| (it, Some(on))),
        };
        let pass = pass.rsplit_once(" (").map_or(pass, |(_, argument)| argument);
        Some(Self { moment, pass, function, is_omitted: shown.is_some() })
    }
}

impl<'a> Log<'a> {
    pub fn is_in(text: &str) -> bool {
        lines(text).any(|line| line.starts_with(OPENING))
    }

    pub fn parse(text: &'a str) -> Result<Self> {
        let mut log = Self { module: None, dumps: Vec::new() };
        let (mut banner, mut module_start) = (None, None);
        let start = |line| Span::of(line, text).range().start;
        let mut lines = lines(text).map(str::trim_end);
        while let Some(line) = lines.next() {
            if let Some(next) = Banner::parse(line) {
                banner = Some(next);
                log.module = module_start.take().map(|at| &text[at..start(line)]).or(log.module);
            } else if line.starts_with("; ModuleID = ") {
                module_start = Some(start(line));
            } else if let Some(title) = line.strip_prefix(OPENING) {
                // The verifier, for one, dumps a function under no banner.
                let Some(Banner { moment, pass, .. }) = banner.take() else { continue };
                let end = lines.find(|it| it.starts_with(CLOSING) || it.starts_with(OPENING));
                let Some(end) = end.filter(|end| end.starts_with(CLOSING)) else {
                    return Err(Diagnostic::error("this dump has no end").at(Span::of(line, text)));
                };
                let (function, properties) = title.rsplit_once(':').unwrap_or((title, ""));
                let text = &text[start(line) + line.len()..start(end)];
                log.dumps.push(Dump { function, pass, moment, properties, text });
            }
        }
        Ok(log)
    }

    /// A MIR file with the one function. `info` is its `machineFunctionInfo`.
    pub fn file(&self, function: &Converted, info: &str) -> String {
        let mut out = String::new();
        if let Some(module) = self.module {
            out += "--- |\n";
            module.lines().for_each(|line| _ = writeln!(out, "  {line}"));
            out += "...\n";
        }
        let Converted { header, body, .. } = function;
        _ = write!(out, "---\n{header}machineFunctionInfo: {{{info}}}\nbody: |\n{body}...\n");
        out
    }
}

/// A dump in MIR's syntax.
pub struct Converted {
    header: String,
    pub body: String,
    /// The memory operands in order, with what the IR knew of them, which `body` lacks.
    pub accesses: Vec<String>,
    /// The function came from IR.
    pub names_ir: bool,
}

impl Dump<'_> {
    pub fn differs_from(&self, other: &Self) -> bool {
        !self.lines().eq(other.lines())
    }

    /// Without their slot indexes.
    fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().map(|line| {
            let indexed = line.trim_start_matches(|it: char| it.is_ascii_digit());
            indexed.strip_prefix("B\t").unwrap_or(line).trim()
        })
    }

    /// The error says what the dump leaves out.
    pub fn convert(&self) -> std::result::Result<Converted, &'static str> {
        let mut header = format!("name: '{}'\n", self.function.replace('\'', "''"));
        for property in self.properties.split(',') {
            header += match property.trim() {
                "TracksLiveness" => "tracksRegLiveness: true\n",
                "Legalized" => "legalized: true\n",
                "RegBankSelected" => "regBankSelected: true\n",
                "Selected" => "selected: true\n",
                _ => "",
            };
        }
        let names_ir = self.text.contains("%ir");
        let mut function =
            Converted { header, body: String::new(), accesses: Vec::new(), names_ir };
        for (code, ending) in self.lines().map(split_comment) {
            match code {
                "Frame Objects:" => return Err("its stack objects"),
                "Jump Tables:" | "Constant Pool:" => return Err("its tables"),
                code if code.contains("<regmask") => return Err("what its calls preserve"),
                code if code.contains("INLINEASM") => return Err("its inline assembly's operands"),
                code if code.is_empty() || code.starts_with("DBG_") => {}
                code if code.starts_with("bb.") => function.add_label(code),
                code if function.body.is_empty() => function.add_live_ins(code),
                code => function.add_line(code, ending),
            }
        }
        Ok(function)
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is valid")
}

static DEBUG_INFO: LazyLock<Regex> =
    LazyLock::new(|| pattern(r",? (debug-location !\d+|debug-instr-number \d+)"));
static IR_FACT: LazyLock<Regex> = LazyLock::new(|| {
    let value = r#"%ir\.("[^"]*"|[-\w$.]+)|`[^`]*`"#;
    pattern(&format!(r" (from|into|on) ({value})( [-+] \d+)?|, ![\w.]+ !\d+|, basealign \d+"))
});

/// The code before a comment, and the brace that opens a bundle even after one.
fn split_comment(line: &str) -> (&str, &str) {
    let mut is_quoted = false;
    let end = line.find(|letter| {
        is_quoted ^= letter == '"';
        letter == ';' && !is_quoted
    });
    let opens_bundle = end.is_some() && line.trim_end().ends_with('{');
    (line[..end.unwrap_or(line.len())].trim_end(), if opens_bundle { " {" } else { "" })
}

impl Converted {
    fn add_label(&mut self, label: &str) {
        let number = label["bb.".len()..].split(|it: char| !it.is_ascii_digit()).next();
        _ = writeln!(self.body, "  bb.{}:", number.unwrap_or_default());
    }

    fn add_live_ins(&mut self, line: &str) {
        let Some(list) = line.strip_prefix("Function Live Ins: ") else { return };
        self.header += "liveins:\n";
        for entry in list.split(", ") {
            // Its virtual register may be gone from the body, which alone gives the class.
            let reg = entry.split(' ').next().unwrap_or(entry);
            _ = writeln!(self.header, "  - {{ reg: '{reg}' }}");
        }
    }

    fn add_line(&mut self, code: &str, ending: &str) {
        let code = DEBUG_INFO.replace_all(code, "");
        let plain = IR_FACT.replace_all(&code, "");
        if let (Cow::Owned(_), Some((_, accesses))) = (&plain, code.split_once(" :: ")) {
            self.accesses.push(accesses.to_owned());
        }
        _ = writeln!(self.body, "    {plain}{ending}");
    }
}
