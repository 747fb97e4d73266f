//! One walk of one block.

use rustc_hash::FxHashMap;

use super::events::{self, Events, Machine};
use super::gap::{Gap, Soft};
use super::holds;
use super::needs::{self, ScalarReads};
use super::preheader::Preheaders;
use super::scoreboard::{Place, Scoreboard};
use super::vccz::{self, Vccz};
use crate::analysis::access::Access;
use crate::edit::builder::Builder;
use crate::mir::{BlockId, Context, Function, InstId, Position};
use crate::target::{Counter, Generation, InstKind, InstProps, LlcFault, Wait, feature, op};

/// What lasts from one walk to the next.
pub struct Walker<'m> {
    cx: &'m Context<'m>,
    machine: &'m Machine<'m>,
    scalar_reads: ScalarReads,
    preheaders: Preheaders,
    /// The first walk spends the soft waits, though it knows nothing of what a loop brings round.
    soft_waits: FxHashMap<Position, Soft>,
    /// Each `S_ENDPGM` that some walk found fit to release its VGPRs, and whether the last did.
    pub ends: FxHashMap<InstId, bool>,
}

impl<'m> Walker<'m> {
    pub fn new(machine: &'m Machine<'m>) -> Self {
        Self {
            cx: machine.cx,
            machine,
            scalar_reads: ScalarReads::default(),
            preheaders: Preheaders::default(),
            soft_waits: FxHashMap::default(),
            ends: FxHashMap::default(),
        }
    }

    pub fn walk(&mut self, board: &mut Scoreboard, func: &mut Function, block: BlockId) {
        let cx = self.cx;
        let exit = cx.first_terminator(func, block);
        let mut vccz = Vccz::on_entry(cx.target);
        let mut gap = Gap::empty(Position::end_of(block));
        let mut next = func.first_inst(block);
        while let Some(id) = next {
            next = func.next_inst(id);
            let it = Access::of(cx, func, id);
            if it.has(InstProps::META) {
                continue;
            }
            if self.machine.is_wait(it) {
                gap.waits.push(id);
                continue;
            }
            let here = Position { block, before: Some(id) };
            let flush = (here == exit).then(|| self.preheaders.flush(board, func, block));
            let mut needed = needs::before(board, &mut self.scalar_reads, func, id, it);
            flush.into_iter().for_each(|flush| needed.join(flush));
            if needs::is_end(it) {
                self.note_end(board, func, id);
            }
            let waits = std::mem::take(&mut gap.waits);
            self.settle(board, func, Gap { end: here, waits }, needed);

            let it = Access::of(cx, func, id);
            let renews_vccz = vccz == Vccz::MaybeStale && vccz::is_read_by(it);
            vccz = vccz.after(board, it);
            if it.is(InstKind::SMRD) {
                self.scalar_reads.record(func, id);
            }
            holds::record(board, func, id, it, self.machine.events_started_by(func, it));
            self.wait_after(board, func, id);
            if renews_vccz {
                vccz::renew_before(cx, func, id);
            }
            next = func.next_inst(id);
        }
        let flush = exit.before.is_none().then(|| self.preheaders.flush(board, func, block));
        self.settle(board, func, gap, flush.unwrap_or(Wait::NONE));
    }

    /// Settles a gap as llc does, and then makes up for soft waits that it spent too early.
    fn settle(&mut self, board: &mut Scoreboard, func: &mut Function, gap: Gap, needed: Wait) {
        let end = gap.end;
        let earlier = self.soft_waits.get(&end).copied();
        let mut done = Wait::NONE;
        if needed != Wait::NONE || !gap.waits.is_empty() {
            if let Some(soft) = gap.soft(self.machine, func) {
                self.soft_waits.entry(end).or_insert(soft);
            }
            done = gap.settle(board, func, needed);
        }
        if let Some(owed) = earlier.map(|soft| still_owed(board, soft))
            && owed.iter().any(|(counter, count)| !done.reaches(counter, count))
            && let span = end.before.map_or(func[end.block].span, |next| func[next].span)
            && !self.cx.repeats(LlcFault::SoftWaitInLoop, func, Some(span))
        {
            Gap::before(self.machine, func, end).settle(board, func, owed);
        }
    }

    /// A wave whose scratch stores are running must keep its VGPRs, as scratch goes with them.
    fn note_end(&mut self, board: &Scoreboard, func: &Function, end: InstId) {
        let is_safe = !board.has_pending(Events::SCRATCH_STORE);
        let is_dynamic = func.info.dynamic_vgpr_block_size != 0;
        let has_stores = self.cx.target.generation() >= Generation::Gfx11
            && board.outstanding(Counter::Store) > 0;
        if self.machine.optimizes && (is_dynamic || has_stores && is_safe) {
            self.ends.insert(end, true);
        } else if let Some(releases) = self.ends.get_mut(&end) {
            *releases = is_safe;
        }
    }

    fn wait_after(&self, board: &mut Scoreboard, func: &mut Function, id: InstId) {
        let (cx, it) = (self.cx, Access::of(self.cx, func, id));
        let is_precise = cx.target.has(feature::PRECISE_MEMORY) && it.may_load_or_store();
        let is_gds = events::is_always_gds(it);
        if !is_precise && !is_gds {
            return;
        }
        let mut wait = if is_precise {
            self.machine.wait_for_results()
        } else {
            Wait::for_all_of([Counter::Ds])
        };
        if is_precise && it.may_store() && !it.is(InstKind::ATOMIC_RET) {
            wait.add(Counter::Store, 0);
        }
        board.simplify(&mut wait, Wait::NONE);
        let after = func.after(id);
        Gap::empty(after).settle(board, func, wait);
        // The program may not end straight after such a wait.
        if is_gds && wait != Wait::NONE && ends_at(cx, func, after) {
            Builder::new(cx, func.cursor(after).located_as(id)).build(op::S_NOP).imm(0).emit();
        }
    }
}

/// What a soft wait asks for that is pending, and is an access that it orders.
fn still_owed(board: &Scoreboard, soft: Soft) -> Wait {
    let orders_something = |&(counter, _): &(Counter, u32)| {
        let bystanders = match counter {
            Counter::Km => Events::MESSAGE | Events::BARRIER_SCC,
            _ => Events::SMEM | Events::MESSAGE | Events::INVALIDATE,
        };
        !(board.pending_on(counter) - bystanders).is_empty()
    };
    let mut wait: Wait = soft.wait.iter().filter(orders_something).collect();
    if soft.awaits_lds_loads {
        board.await_place(Place::Lds, &[Counter::Load], &mut wait);
    }
    board.simplify(&mut wait, Wait::NONE);
    wait
}

/// Whether the next code in layout is `S_ENDPGM`.
fn ends_at(cx: &Context, func: &Function, position: Position) -> bool {
    let later_blocks = &func.blocks()[func[position.block].number + 1..];
    let mut later = std::iter::successors(position.before, |&id| func.next_inst(id))
        .chain(later_blocks.iter().flat_map(|&block| func.insts(block)))
        .map(|id| &func[id]);
    let code = later.find(|inst| !cx.desc(inst).props().contains(InstProps::META));
    code.is_some_and(|inst| inst.opcode == op::S_ENDPGM)
}
