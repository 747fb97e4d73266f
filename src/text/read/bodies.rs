//! What follows a block's label: successors, live-ins, and instructions with their bundles.

use nom::combinator::opt;
use smallvec::SmallVec;

use super::Reader;
use crate::mir::{BlockId, Inst, InstFlags, LiveIn, Position, Successor};
use crate::target::op;
use crate::text::Result;
use crate::text::grammar::Expected;
use crate::text::grammar::block::{List, list_line};
use crate::text::grammar::token::{is_line_end, skip_blanks, skip_lines};
use crate::text::successors::guessed_successors;

/// As in llc, each one scales the probabilities of all before it.
const MAX_SUCCESSOR_LINES: usize = 64;

/// The lines before a block's instructions.
#[derive(Default)]
pub struct Lists {
    /// None if they are left to be guessed.
    successors: Option<SmallVec<[Successor; 2]>>,
    live_ins: Vec<LiveIn>,
}

impl Reader<'_> {
    /// `contents` has the text of each block.
    pub(super) fn bodies(&mut self, contents: &[&str], line_count: usize) -> Result<()> {
        // Passes add instructions, and growing would copy them all.
        self.func.reserve(line_count + line_count / 8 + 32);
        let done = self.bodies_in_parallel(contents, line_count);
        for (index, mut rest) in contents.iter().copied().enumerate().skip(done) {
            let (block, lists) = (self.func.blocks()[index], self.lists(&mut rest)?);
            self.instructions(rest, |reader, inst| reader.append(block, inst))?;
            self.close(block, lists);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn append(&mut self, block: BlockId, inst: Inst) {
        self.facts.has_phis |= inst.is_phi();
        self.facts.has_fake_uses |= inst.opcode == op::FAKE_USE;
        self.func.insert(Position::end_of(block), inst);
    }

    /// Gives its lists to a block that has its instructions.
    pub(super) fn close(&mut self, block: BlockId, Lists { successors, live_ins }: Lists) {
        self.func[block].live_ins = live_ins;
        let successors = successors.unwrap_or_else(|| {
            let guessed = match self.facts.names_blocks {
                true => guessed_successors(&self.cx, &self.func, block),
                false => self.cx.fallthrough(&self.func, block).into_iter().collect(),
            };
            let mut successors: SmallVec<_> =
                guessed.into_iter().map(|block| Successor { block, probability: None }).collect();
            Successor::normalize(&mut successors);
            successors
        });
        successors.into_iter().for_each(|successor| self.func.add_successor(block, successor));
    }

    pub(super) fn lists(&self, rest: &mut &str) -> Result<Lists> {
        let (mut lists, mut successor_lines) = (Lists::default(), 0);
        loop {
            *rest = skip_lines(rest);
            let line = *rest;
            match self.parse(rest, opt(list_line))? {
                Some(List::Successors(_)) if successor_lines == MAX_SUCCESSOR_LINES => {
                    let most = MAX_SUCCESSOR_LINES;
                    let message = format!("a block may have at most {most} lines of successors");
                    return Err(self.error(&line[.."successors".len()], message));
                }
                Some(List::Successors(written)) => {
                    successor_lines += 1;
                    let successors = lists.successors.get_or_insert_default();
                    for (block, weight) in written {
                        let probability = Some(weight.unwrap_or(0)).filter(|&w| w != u32::MAX);
                        successors.push(Successor { block: self.block(block)?, probability });
                    }
                    Successor::normalize(successors);
                }
                Some(List::LiveIns(written)) => {
                    lists.live_ins.reserve(written.len());
                    for (name, lanes) in written {
                        let lanes = lanes.unwrap_or(LiveIn::ALL_LANES);
                        lists.live_ins.push(LiveIn { reg: self.inert_phys_reg(name)?, lanes });
                    }
                }
                None => return Ok(lists),
            }
        }
    }

    pub(super) fn instructions(
        &mut self,
        mut rest: &str,
        mut emit: impl FnMut(&mut Self, Inst),
    ) -> Result<()> {
        let mut open_brace = None;
        while !rest.is_empty() {
            if let Some(after) = rest.strip_prefix('}') {
                open_brace
                    .take()
                    .ok_or_else(|| self.error(&rest[..1], "this '}' closes no bundle"))?;
                rest = skip_lines(skip_blanks(after));
                continue;
            }
            let mut inst = Inst::new(op::COPY);
            inst.flags.set(InstFlags::BUNDLED_PRED, open_brace.is_some());
            self.inst(&mut rest, &mut inst)?;
            match rest.strip_prefix('{') {
                Some(_) if open_brace.is_some() => {
                    return Err(self.error(&rest[..1], "bundles cannot nest"));
                }
                Some(after) => (open_brace, rest) = (Some(&rest[..1]), skip_blanks(after)),
                None if is_line_end(rest) => {}
                None => {
                    return Err(
                        self.syntax_error(Expected { at: rest, what: "the end of the line" })
                    );
                }
            }
            rest = skip_lines(rest);
            inst.flags.set(InstFlags::BUNDLED_SUCC, open_brace.is_some() && !rest.starts_with('}'));
            emit(self, inst);
        }
        open_brace.map_or(Ok(()), |brace| Err(self.error(brace, "this bundle is never closed")))
    }
}
