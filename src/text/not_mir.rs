//! Names the cause when what was handed over is not a MIR file at all, or is one in wrapping.

use super::documents::lines;
use crate::diagnostic::{Diagnostic, Span};

/// What `part` of `file` was taken for, if a line gives it away; or else `error`.
#[cold]
pub fn explain(error: Diagnostic, file: &str, part: Span) -> Diagnostic {
    let explained = lines(&file[part.range()]).find_map(|line| {
        let (cause, help) = cause(line.trim_ascii_end())?;
        Some(Diagnostic::error(cause).at(Span::of(line.trim_ascii(), file)).help(help))
    });
    explained.unwrap_or(error)
}

fn cause(line: &str) -> Option<(&'static str, &'static str)> {
    const MAKE_MIR: &str = "llc writes MIR when it is given -stop-before=PASS or -stop-after=PASS";
    let content = line.trim_ascii_start();
    let starts = |text: &str, starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
    Some(if starts(content, &["```", "~~~"]) {
        ("this is a Markdown fence, not MIR", "remove the fence lines around the text")
    } else if content.len() < line.len() && matches!(content, "---" | "--- |" | "...") {
        (
            "the text is indented, but '---' and '...' must start their lines",
            "remove the indentation that all lines share",
        )
    } else if starts(line, &["define ", "declare ", "target triple", "target datalayout"]) {
        ("this is LLVM IR, not MIR", MAKE_MIR)
    } else if starts(content, &[".amdgcn_target", ".amdhsa_kernel", ".globl", ".p2align"]) {
        ("this is assembly, not MIR", MAKE_MIR)
    } else if line.starts_with("# End machine code for function") {
        ("this is a debug dump of a machine function, not MIR", MAKE_MIR)
    } else {
        return None;
    })
}
