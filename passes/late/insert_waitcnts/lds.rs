//! Loads that write LDS directly, which a later use of LDS must wait for.

use std::rc::Rc;

use super::events::may_be_lds;
use super::needs::ir_value;
use super::scoreboard::{Place, Scoreboard};
use crate::analysis::access::Access;
use crate::mir::{AddressSpace, Function, InstId, MemBase, MemFlags, MemOperand, Symbol};
use crate::target::{Counter, Wait};

/// Notes a write to LDS as llc does: in a slot of its own too, if it has alias scopes.
pub fn record(board: &mut Scoreboard, func: &Function, id: InstId, counter: Counter) {
    board.hold(Place::Lds, counter, 0);
    let scopes_of = |id| store_of(func, id).and_then(|target| target.metadata);
    if board.machine.loads_to_lds
        && let Some(scopes) = scopes_of(id).filter(|&it| func.names[it].contains("!alias.scope"))
    {
        let known = board.lds_writers.iter().position(|&other| scopes_of(other) == Some(scopes));
        let slot = known.unwrap_or_else(|| {
            Rc::make_mut(&mut board.lds_writers).push(id);
            board.lds_writers.len() - 1
        });
        board.hold(Place::LdsSlot(slot as u32), counter, 0);
    }
}

/// Adds llc's wait. For an access with any aliasing metadata, it heeds only the loads with alias
/// scopes, and of those only the ones that the first path into the block has seen.
pub fn await_writes(board: &Scoreboard, func: &Function, it: Access, wait: &mut Wait) {
    if it.loads_to_lds() || board.age(Place::Lds, Counter::Load).is_none() {
        return;
    }
    for memory in it.inst.memory.iter().filter(|memory| may_be_lds(memory)) {
        let is_about_aliasing = |text: Symbol| !func.names[text].starts_with(", !range");
        if ir_value(memory) == MemBase::Unknown || !memory.metadata.is_some_and(is_about_aliasing) {
            board.await_place(Place::Lds, &[Counter::Load], wait);
            continue;
        }
        for (slot, &writer) in (0..).zip(board.lds_writers.iter()) {
            if may_alias(&it.inst.memory, &func[writer].memory) {
                board.await_place(Place::LdsSlot(slot), &[Counter::Load], wait);
            }
        }
    }
}

pub fn store_of(func: &Function, id: InstId) -> Option<&MemOperand> {
    let is_it =
        |it: &&MemOperand| it.flags.contains(MemFlags::STORE) && it.space == AddressSpace::LOCAL;
    func[id].memory.iter().find(is_it)
}

/// As llc answers with no alias analysis, which none of the late passes asks for.
fn may_alias(used: &[MemOperand], written: &[MemOperand]) -> bool {
    let overlap = |one: &MemOperand, other: &MemOperand| {
        let (low, high) = if one.offset <= other.offset { (one, other) } else { (other, one) };
        one.base != other.base
            || one.base == MemBase::Unknown
            || low.ty.is_none_or(|ty| low.offset.saturating_add(ty.bytes().into()) > high.offset)
    };
    used.iter().any(|one| written.iter().any(|other| overlap(one, other)))
}
