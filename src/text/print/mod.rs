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

use super::Buffer;
use super::yaml::Writer;
use crate::mir::{Context, Function};
use crate::target::Release;

/// Whether what can be inferred is written too.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    #[default]
    Full,
    /// As under `-simplify-mir`.
    Simplified,
}

/// A streamed function is printed in parallel, in runs of blocks of about so many instructions.
const INSTS_PER_RUN: usize = 2048;
const BYTES_PER_INST: usize = 128;
const HEADER_BYTES: usize = 6 << 10;

/// The function's whole document, from `---` to `...`.
pub fn print_function(cx: &Context, func: &Function, detail: Detail) -> Buffer {
    let mut out = Buffer::with_capacity(usual_bytes(func));
    Printer::new(cx, func).with_detail(detail).document(&mut out);
    out
}

/// Room that a function's document seldom outgrows.
pub fn usual_bytes(func: &Function) -> usize {
    HEADER_BYTES + func.inst_count() * BYTES_PER_INST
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

    /// The release whose numbers the immediates hold. It read the function, whichever one spells
    /// the output.
    fn numbering(&self) -> Release {
        self.cx.target.release()
    }

    pub fn document(&self, out: &mut Buffer) {
        self.opening(out);
        self.blocks(out, self.func.blocks());
        out.push_str(self.ending());
    }

    /// Hands the document to `write` a few pieces at a time, so that it never has to exist whole.
    pub fn stream<E>(&self, write: &mut dyn FnMut(&[Buffer]) -> Result<(), E>) -> Result<(), E> {
        let mut opening = Buffer::default();
        self.opening(&mut opening);
        write(&[opening])?;
        let blocks = self.func.blocks();
        let per_run = (blocks.len() * INSTS_PER_RUN).div_ceil(self.func.inst_count().max(1)).max(1);
        let mut pieces = vec![Buffer::default(); 4 * rayon::current_num_threads()];
        for wave in blocks.chunks(per_run * pieces.len()) {
            pieces.iter_mut().for_each(Buffer::clear);
            wave.par_chunks(per_run)
                .zip(&mut pieces)
                .for_each(|(run, piece)| self.blocks(piece, run));
            write(&pieces)?;
        }
        write(&[self.ending().to_owned().into()])
    }

    fn has_body(&self) -> bool {
        self.func.entry().is_some() || self.detail == Detail::Full
    }

    fn opening(&self, out: &mut Buffer) {
        out.push_str("---");
        self.header(out);
        out.push_str(if self.has_body() { "\nbody:             |\n" } else { "\n" });
    }

    fn ending(&self) -> &'static str {
        if self.has_body() && self.cx.release.ends_body_with_empty_line() {
            "\n...\n"
        } else {
            "...\n"
        }
    }

    /// Every key but `body`, each after a line break.
    pub fn header(&self, out: &mut Buffer) {
        self.header_entries(&mut Writer::new(out, self.cx.release, self.detail));
    }
}
