//! `si-insert-waitcnts`: waits for each memory operation before what it holds is used. LLVM's
//! counterpart is `SIInsertWaitcnts`.
//!
//! The blocks are walked in reverse postorder, each with a [`Scoreboard`] joined from those of its
//! predecessors, until none of these changes. A walk writes its waits at once, and a later walk
//! of the same block can only tighten them. Where llc may count wrongly, an [`Auditor`] then does
//! the same over the result.

mod audit;
mod boundaries;
mod events;
mod gap;
mod holds;
mod lds;
mod needs;
mod preheader;
mod scoreboard;
mod vccz;
mod walk;

use std::collections::BTreeSet;

use audit::Auditor;
use events::Machine;
use scoreboard::Scoreboard;
use walk::Walker;

use crate::analysis::access::Access;
use crate::diagnostic::Diagnostic;
use crate::mir::{BlockId, Context, Function};
use crate::pipeline::{Analyses, Analysis, Pass, Stage};
use crate::target::{Generation, InstKind, Release, feature, op};

pub const PASS: Pass = Pass::new(
    "si-insert-waitcnts",
    "Wait for memory operations before their results are used",
    Stage::Late,
    run,
)
.following(Release::LLVM_22)
.using(&[Analysis::Orders]);

fn run(cx: &Context, func: &mut Function, analyses: &Analyses) -> Result<(), Diagnostic> {
    func.require_allocation(PASS.name)?;
    let Some(entry) = func.entry() else { return Ok(()) };
    let mut machine = Machine::of(cx);
    let contents = Contents::of(&machine, func)?;
    machine.loads_to_lds = contents.loads_to_lds;
    let order: Vec<_> = analyses.orders().post.iter().rev().copied().collect();

    let mut on_entry = None;
    if !func.info.is_entry_function {
        boundaries::wait_on_entry(&machine, func, entry);
        on_entry.insert(Scoreboard::new(&machine)).assume_stores();
    }
    let mut walker = Walker::new(&machine);
    walk_until_settled(&machine, func, &order, on_entry, |board, func, block| {
        walker.walk(board, func, block);
    });
    if !cx.options.as_llc && contents.may_mislead_llc(cx) {
        let mut auditor = Auditor::default();
        walk_until_settled(&machine, func, &order, None, |board, func, block| {
            auditor.walk(board, func, block);
        });
    }

    if contents.has_scalar_stores && cx.target.has(feature::SCALAR_STORES) {
        boundaries::write_back_scalar_stores(cx, func);
    }
    if machine.is_expert {
        boundaries::switch_scheduling_mode(cx, func, entry, &order);
    }
    boundaries::release_vgprs(cx, func, &walker.ends);
    Ok(())
}

fn walk_until_settled<'m>(
    machine: &'m Machine<'m>,
    func: &mut Function,
    order: &[BlockId],
    on_entry: Option<Scoreboard<'m>>,
    mut walk: impl FnMut(&mut Scoreboard, &mut Function, BlockId),
) {
    let mut places = vec![0; func.blocks().len()];
    order.iter().enumerate().for_each(|(place, &block)| places[func[block].number] = place);
    let mut incoming = vec![None; order.len()];
    incoming[0] = on_entry;
    // Each sweep goes on to the end before a loop is taken up again, as llc's does.
    let (mut stale, mut from) = (BTreeSet::from_iter(0..order.len()), 0);
    while let Some(&place) = stale.range(from..).next().or(stale.first()) {
        stale.remove(&place);
        from = place + 1;
        let mut board = incoming[place].clone().unwrap_or_else(|| Scoreboard::new(machine));
        walk(&mut board, func, order[place]);
        if board.is_idle() {
            continue;
        }
        board.tidy();
        for successor in func[order[place]].successor_blocks().map(|it| places[func[it].number]) {
            let is_new = incoming[successor].as_mut().is_none_or(|known| known.join(&board));
            incoming[successor].get_or_insert_with(|| board.clone());
            stale.extend(is_new.then_some(successor));
        }
    }
}

#[derive(Default)]
struct Contents {
    loads_to_lds: bool,
    has_scalar_stores: bool,
    has_flat_accesses: bool,
    has_waits: bool,
}

impl Contents {
    fn may_mislead_llc(&self, cx: &Context) -> bool {
        let has_unordered = self.has_flat_accesses && cx.target.generation() < Generation::Gfx10;
        self.loads_to_lds || has_unordered && self.has_waits
    }

    /// Refuses what cannot be counted.
    fn of(machine: &Machine, func: &Function) -> Result<Self, Diagnostic> {
        let mut contents = Self::default();
        for id in func.all_insts() {
            let it = Access::of(machine.cx, func, id);
            contents.loads_to_lds |= it.loads_to_lds();
            contents.has_scalar_stores |=
                it.is(InstKind::SCALAR_STORE) && !it.inst.is_inside_bundle();
            contents.has_flat_accesses |= it.is_generic_flat();
            contents.has_waits |= machine.is_wait(it);
            let opcode = it.inst.opcode;
            let is_everywhere =
                matches!(opcode, op::S_WAITCNT | op::S_WAITCNT_soft | op::S_WAITCNT_lds_direct);
            if machine.is_wait(it) && !is_everywhere && machine.form_of(opcode).is_none() {
                let fault = format!("{} has no {opcode}", machine.cx.target.cpu());
                return Err(Diagnostic::error(fault).at(it.inst.span));
            }
        }
        Ok(contents)
    }
}
