//! The comments that explain the flag words of `INLINEASM`.

use std::fmt::Write;

use crate::target::Release;
use crate::text::Buffer;
use crate::text::spelling::{ASM_EXTRA_INFO, ASM_KINDS, ASM_MEMORY_CONSTRAINTS};

const EXTRA_INFO: usize = 1;

/// After the text and the extra information, operands come in groups, each led by a flag word.
pub struct Comments {
    /// The index of the next operand to explain.
    next: usize,
}

impl Comments {
    pub fn new() -> Self {
        Self { next: EXTRA_INFO }
    }

    /// To be called after each immediate in turn.
    pub fn write(&mut self, out: &mut Buffer, release: Release, index: usize, word: i64) {
        if index == self.next {
            out.push_str(" /* ");
            self.next += 1 + match index {
                EXTRA_INFO => extra_info(out, word),
                _ => flag_word(out, release, word as u32),
            };
            out.push_str(" */");
        }
    }
}

/// Gives the number of operands in its group.
fn flag_word(out: &mut Buffer, release: Release, word: u32) -> usize {
    let (kind, count, data) =
        (ASM_KINDS[word as usize & 7], word >> 3 & 0x1fff, word >> 16 & 0x7fff);
    let (class, may_fold, is_tied) = (data & 0x3fff, word >> 30 & 1 != 0, word >> 31 != 0);
    out.push_str(kind);
    if word & 7 == 6 {
        out.push_all([":", ASM_MEMORY_CONSTRAINTS.get(data as usize).unwrap_or(&"")]);
    } else if kind != "imm" && !is_tied {
        let class =
            class.checked_sub(1).and_then(|number| release.register_class_from_number(number));
        class.into_iter().for_each(|class| out.push_all([":", class.name()]));
    }
    if is_tied {
        _ = write!(out, " tiedto:${data}");
    }
    if kind.starts_with("reg") && may_fold {
        out.push_str(" foldable");
    }
    count as usize
}

/// Gives the number of operands in its group, which is none.
fn extra_info(out: &mut Buffer, word: i64) -> usize {
    for (name, _) in ASM_EXTRA_INFO.iter().filter(|(_, bit)| word & bit != 0) {
        out.push_all([name, " "]);
    }
    out.push_str(if word & 4 == 0 { "attdialect" } else { "inteldialect" });
    0
}
