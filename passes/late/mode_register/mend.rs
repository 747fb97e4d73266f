//! Follows the rounding mode through llc's changes, and adds those that it leaves out.

use rustc_hash::FxHashMap;

use super::known::{Known, ROUNDING};
use super::{Change, Use, Uses};
use crate::mir::{Context, Function, InstId};
use crate::target::LlcFault;

pub fn add_missing_changes(
    cx: &Context,
    func: &mut Function,
    uses: &Uses,
    changes: &mut Vec<Change>,
) {
    // A program that sets the rounding mode itself may mean it to last.
    let sets_own = |&(_, found): &_| matches!(found, Use::Writes(mask, _) if mask & ROUNDING != 0);
    if uses.iter().flatten().any(sets_own) {
        return;
    }
    let planned: FxHashMap<InstId, Known> = changes.iter().copied().collect();
    for (uses, entry) in uses.iter().zip(modes_on_entry(func, uses)) {
        let Some(mut now) = entry else { continue };
        for &(id, found) in uses {
            now = now.after(planned.get(&id).copied().unwrap_or_default());
            let Some(mode) = needed(found).filter(|&mode| !now.satisfies(mode)) else { continue };
            let fault = match found {
                Use::Leaves => LlcFault::RoundingModeLeaks,
                _ => LlcFault::RoundingModeAtJoin,
            };
            if !cx.repeats(fault, func, Some(func[id].span)) {
                changes.push((id, now.change_to(mode)));
            }
            now = now.after(mode);
        }
    }
}

fn needed(found: Use) -> Option<Known> {
    match found {
        Use::Needs(mode) => Some(mode),
        Use::Leaves => Some(Known::DEFAULT),
        Use::Writes(..) => None,
    }
}

/// By block number, given that every need is met. None for an unreachable block.
fn modes_on_entry(func: &Function, uses: &Uses) -> Vec<Option<Known>> {
    let mut entries = vec![None; uses.len()];
    let mut arrivals = Vec::from_iter(func.entry().map(|entry| (entry, Known::DEFAULT)));
    while let Some((block, mode)) = arrivals.pop() {
        let number = func[block].number;
        let entry = entries[number].map_or(mode, |known: Known| known.meet(mode));
        if entries[number].replace(entry) != Some(entry) {
            let exit = uses[number].iter().rev().find_map(|&(_, found)| needed(found));
            arrivals.extend(func[block].successor_blocks().map(|to| (to, exit.unwrap_or(entry))));
        }
    }
    entries
}
