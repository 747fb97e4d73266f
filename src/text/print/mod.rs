//! Writes a machine function as llc does.

mod blocks;
mod header;
mod info;
mod inline_asm;
mod inst;
mod memory;
mod operand;

use bitvec::vec::BitVec;
use rayon::prelude::*;

use super::yaml::Writer;
use crate::mir::{BlockId, Context, Function};
use crate::target::Release;

/// Whether what can be inferred is written too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    #[default]
    Full,
    /// As under `-simplify-mir`.
    Simplified,
}

/// A function with more instructions than this is printed in parallel, in runs of blocks of about so many.
const INSTS_PER_RUN: usize = 8192;
const BYTES_PER_INST: usize = 128;

/// Writes the function's whole document, from `---` to `...`.
pub fn print_function(out: &mut String, cx: &Context, func: &Function, detail: Detail) {
    out.extend(Printer::new(cx, func).with_detail(detail).document());
}

pub struct Printer<'a> {
    cx: Context<'a>,
    func: &'a Function,
    detail: Detail,
    /// Which virtual registers some instruction defines. The others show their class at every use.
    defined: BitVec,
}

impl<'a> Printer<'a> {
    pub fn new(cx: &Context<'a>, func: &'a Function) -> Self {
        let mut defined = BitVec::repeat(false, func.vregs.len());
        if !func.vregs.is_empty() {
            let defs = func.all_insts().flat_map(|inst| func[inst].defs());
            defs.filter_map(|def| def.reg.virt()).for_each(|reg| defined.set(reg.index(), true));
        }
        Self { cx: *cx, func, detail: Detail::Full, defined }
    }

    #[must_use]
    pub fn with_detail(self, detail: Detail) -> Self {
        Self { detail, ..self }
    }

    /// The release whose numbers the immediates hold. It read the function, whichever one spells the output.
    fn numbering(&self) -> Release {
        self.cx.target.release()
    }

    /// The document in pieces, which a large function is spared joining.
    pub fn document(&self) -> Vec<String> {
        const HEADER_BYTES: usize = 4096;
        let (blocks, runs) = (self.func.blocks(), self.func.inst_count().div_ceil(INSTS_PER_RUN).max(1));
        let run_bytes = self.func.inst_count() / runs * BYTES_PER_INST;
        let mut first = String::with_capacity(HEADER_BYTES + run_bytes);
        first.push_str("---");
        self.header(&mut first);
        let has_body = !blocks.is_empty() || self.detail == Detail::Full;
        if has_body {
            first.push_str("\nbody:             |");
        }
        first.push('\n');
        let end = if has_body && self.cx.release.ends_body_with_empty_line() { "\n...\n" } else { "...\n" };
        if runs == 1 {
            self.blocks(&mut first, blocks);
            return vec![first + end];
        }
        let print_run = |run: &[BlockId]| {
            let mut piece = String::with_capacity(run_bytes);
            self.blocks(&mut piece, run);
            piece
        };
        let body: Vec<_> = blocks.par_chunks(blocks.len().div_ceil(runs)).map(print_run).collect();
        [first].into_iter().chain(body).chain([end.into()]).collect()
    }

    /// Every key but `body`, each after a line break.
    pub fn header(&self, out: &mut String) {
        self.header_entries(&mut Writer::new(out, self.cx.release, self.detail));
    }
}
