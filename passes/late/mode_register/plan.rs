//! Where llc changes the mode.

use std::collections::VecDeque;

use super::known::Known;
use super::{Change, Use, Uses};
use crate::analysis::control::Orders;
use crate::mir::{BlockId, Function, InstId};

/// For each block, before one round goes along the edges. llc's order takes quadratic time on a
/// chain of blocks that is laid out backwards.
const VISITS_IN_LLCS_ORDER: usize = 64;

#[derive(Default)]
struct Summary {
    /// What the block wants on entry, and the first instruction that does.
    wanted: Known,
    wanted_at: Option<InstId>,
    /// What it leaves, whatever it was entered with.
    written: Known,
    entry: Known,
    exit: Known,
    is_reached: bool,
}

pub fn changes(func: &Function, uses: &Uses) -> Vec<Change> {
    let mut changes = Vec::new();
    let mut blocks: Vec<_> = uses.iter().map(|uses| within_block(uses, &mut changes)).collect();
    propagate(func, &mut blocks);
    let on_entry = func.blocks().iter().zip(blocks).filter_map(|(&block, summary)| {
        let place = summary.wanted_at.or(func.first_inst(block))?;
        Some((place, summary.entry.change_to(summary.wanted)))
    });
    on_entry.chain(changes).filter(|&(_, change)| change != Known::default()).collect()
}

/// Settles each change but the first, which depends on the predecessors.
fn within_block(uses: &[(InstId, Use)], changes: &mut Vec<Change>) -> Summary {
    let mut summary = Summary::default();
    let mut follows_entry = true;
    // The instruction at which the present mode was first needed, and what was known before.
    let mut open: Option<(InstId, Known)> = None;
    let mut now = Known::default();
    for &(id, found) in uses {
        match found {
            Use::Writes(mask, value) => {
                changes.extend(open.take().map(|(at, before)| (at, before.change_to(now))));
                follows_entry &= value.is_none();
                now = now.without(mask).after(value.unwrap_or_default());
            }
            Use::Needs(mode) if !now.satisfies(mode) => {
                let before = match open {
                    Some((at, before)) if std::mem::take(&mut follows_entry) => {
                        (summary.wanted_at, summary.wanted) = (Some(at), now);
                        before
                    }
                    Some((at, before)) => {
                        changes.push((at, before.change_to(now)));
                        now
                    }
                    None => now,
                };
                open = Some((id, before));
                now = now.after(mode);
            }
            Use::Needs(_) | Use::Leaves => {}
        }
    }
    if follows_entry {
        (summary.wanted_at, summary.wanted) = (open.map(|(at, _)| at), now);
    } else {
        changes.extend(open.map(|(at, before)| (at, before.change_to(now))));
    }
    Summary { written: now, exit: now, ..summary }
}

/// The order of the visits is llc's, since it shows: a first visit heeds only the last predecessor.
fn propagate(func: &Function, blocks: &mut [Summary]) {
    let mut queue: VecDeque<BlockId> = func.blocks().iter().copied().collect();
    // Blocks in a cycle that nothing leads to would wait for each other for ever.
    let mut idle_visits = 0;
    let mut patience = VISITS_IN_LLCS_ORDER * blocks.len();
    while idle_visits <= queue.len()
        && let Some(block) = queue.pop_front()
    {
        patience = patience.wrapping_sub(1);
        if patience == 0 {
            queue.extend(Orders::of(func).post.into_iter().rev());
        }
        let (own, predecessors) = (&blocks[func[block].number], &func[block].predecessors);
        let (mut entry, mut is_reached, mut is_early) = (own.entry, false, false);
        if predecessors.iter().all(|&from| from == block) {
            (entry, is_reached) = (Known::DEFAULT, true);
        } else {
            for (index, &from) in predecessors.iter().enumerate() {
                let other = &blocks[func[from].number];
                is_reached |= other.is_reached;
                match other.is_reached {
                    true if index > 0 && own.is_reached => entry = entry.meet(other.exit),
                    true => entry = other.exit,
                    false => is_early |= from != block,
                }
            }
        }
        let exit = entry.after(own.written);
        let is_idle = is_early && exit == own.exit && is_reached == own.is_reached;
        idle_visits = if is_idle { idle_visits + 1 } else { 0 };
        if exit != own.exit {
            queue.extend(func[block].successor_blocks());
        }
        queue.extend(is_early.then_some(block));
        let own = &mut blocks[func[block].number];
        (own.entry, own.exit, own.is_reached) = (entry, exit, is_reached);
    }
}
