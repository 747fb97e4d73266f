//! What follows a block's label: successors, live-ins, and instructions with their bundles.

use smallvec::SmallVec;

use super::Reader;
use crate::mir::{BlockId, Inst, InstFlags, LiveIn, Position, Successor};
use crate::target::op;
use crate::text::Result;
use crate::text::scanner::Scanner;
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
    pub(super) fn bodies(&mut self, contents: &[Scanner], line_count: usize) -> Result<()> {
        // Passes add instructions, and growing would copy them all.
        self.func.reserve(line_count + line_count / 8 + 32);
        let done = self.bodies_in_parallel(contents, line_count);
        for (index, mut s) in contents.iter().copied().enumerate().skip(done) {
            let (block, lists) = (self.func.blocks()[index], self.lists(&mut s)?);
            self.instructions(&mut s, |reader, inst| reader.append(block, inst))?;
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

    pub(super) fn lists(&self, s: &mut Scanner) -> Result<Lists> {
        let (mut lists, mut successor_lines) = (Lists::default(), 0);
        loop {
            s.skip_lines();
            if s.keyword("successors") {
                successor_lines += 1;
                if successor_lines > MAX_SUCCESSOR_LINES {
                    return Err(s.error(format!(
                        "a block may have at most {MAX_SUCCESSOR_LINES} lines of successors"
                    )));
                }
                let successors = lists.successors.get_or_insert_default();
                list_to_line_end(s, |s| {
                    self.successor(s).map(|successor| successors.push(successor))
                })?;
                Successor::normalize(successors);
            } else if s.keyword("liveins") {
                list_to_line_end(s, |s| {
                    let reg = self.phys_reg(s)?;
                    let lanes = if s.eat(b':') { s.bit_pattern()? } else { LiveIn::ALL_LANES };
                    lists.live_ins.push(LiveIn { reg, lanes });
                    Ok(())
                })?;
            } else {
                // An unknown register that is only live in harms no instruction.
                self.unknowns.take();
                return Ok(lists);
            }
        }
    }

    fn successor(&self, s: &mut Scanner) -> Result<Successor> {
        let block = self.block_reference(s)?;
        let before = *s;
        let weight =
            if s.peek() == Some(b'(') { s.parenthesized(Scanner::bit_pattern)? } else { 0 };
        let weight =
            u32::try_from(weight).map_err(|_| before.error("a probability has at most 32 bits"))?;
        Ok(Successor { block, probability: Some(weight).filter(|&weight| weight != u32::MAX) })
    }

    pub(super) fn instructions(
        &mut self,
        s: &mut Scanner,
        mut emit: impl FnMut(&mut Self, Inst),
    ) -> Result<()> {
        let mut open_brace: Option<Scanner> = None;
        while s.peek().is_some() {
            if s.peek() == Some(b'}') {
                open_brace.take().ok_or_else(|| s.error("this '}' closes no bundle"))?;
                s.advance(1);
                s.skip_lines();
                continue;
            }
            let mut inst = Inst::new(op::COPY);
            self.inst(s, &mut inst)?;
            inst.flags.set(InstFlags::BUNDLED_PRED, open_brace.is_some());
            if s.peek() != Some(b'{') {
                s.expect_line_end()?;
            } else if open_brace.replace(*s).is_some() {
                return Err(s.error("bundles cannot nest"));
            } else {
                s.advance(1);
            }
            s.skip_lines();
            inst.flags.set(InstFlags::BUNDLED_SUCC, open_brace.is_some() && s.peek() != Some(b'}'));
            emit(self, inst);
        }
        open_brace.map_or(Ok(()), |brace| Err(brace.error("this bundle is never closed")))
    }
}

fn list_to_line_end(
    s: &mut Scanner,
    mut item: impl FnMut(&mut Scanner) -> Result<()>,
) -> Result<()> {
    s.expect(b':')?;
    let mut more = !s.at_line_end();
    while more {
        item(s)?;
        more = s.eat(b',');
    }
    s.expect_line_end()
}
