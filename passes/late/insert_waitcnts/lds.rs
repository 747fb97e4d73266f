//! Loads that write LDS directly, which a later use of LDS must wait for.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::events::may_be_lds;
use super::needs::ir_value;
use super::scoreboard::{Place, Scoreboard};
use crate::analysis::access::Access;
use crate::mir::{AddressSpace, Function, InstId, MemBase, MemFlags, MemOperand, Symbol};
use crate::target::{Counter, InstKind, OpName, Wait};

/// The parts of LDS that the function loads to, as alias scopes tell them apart.
pub struct LdsWrites {
    has_loads: bool,
    parts: Vec<Option<MemOperand>>,
    numbers: FxHashMap<Option<Symbol>, u32>,
}

impl LdsWrites {
    pub fn new(has_loads: bool) -> Self {
        Self { has_loads, parts: Vec::new(), numbers: FxHashMap::default() }
    }

    pub fn record(
        &mut self,
        board: &mut Scoreboard,
        func: &Function,
        id: InstId,
        counter: Counter,
    ) {
        board.hold(Place::Lds, counter, 0);
        if !self.has_loads {
            return;
        }
        let target = lds_store(func, id);
        let scopes = target.and_then(|target| target.metadata);
        if scopes.is_some_and(|scopes| func.names[scopes].contains("!alias.scope")) {
            let is_alike =
                |&other: &InstId| lds_store(func, other).and_then(|it| it.metadata) == scopes;
            let slot = board.lds_writers.iter().position(is_alike).unwrap_or_else(|| {
                Rc::make_mut(&mut board.lds_writers).push(id);
                board.lds_writers.len() - 1
            });
            board.hold(Place::LdsSlot(slot as u32), counter, 0);
        }
        if counter == Counter::Load && !board.machine.cx.options.as_llc {
            let part = *self.numbers.entry(scopes).or_insert_with(|| {
                self.parts.push(target.copied());
                self.parts.len() as u32 - 1
            });
            board.hold(Place::LdsPart(part), counter, 0);
        }
    }

    /// The wait for every load that may write what the instruction uses. Only alias scopes can
    /// rule one out.
    pub fn needed_by(&self, board: &Scoreboard, func: &Function, it: Access) -> Wait {
        let (cx, mut wait) = (board.machine.cx, Wait::NONE);
        let uses_lds = it.may_load_or_store()
            && (it.is(InstKind::DS) && it.immediate(OpName::Gds).is_none_or(|gds| gds == 0)
                || it.is_generic_flat());
        if !self.has_loads || !uses_lds || board.age(Place::Lds, Counter::Load).is_none() {
            return wait;
        }
        for (part, target) in (0..).zip(&self.parts) {
            let meets = |used: &MemOperand| {
                may_be_lds(used) && !target.is_some_and(|it| cx.scopes_part(func, used, &it))
            };
            if it.inst.memory.is_empty() || it.inst.memory.iter().any(meets) {
                board.await_place(Place::LdsPart(part), &[Counter::Load], &mut wait);
            }
        }
        wait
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

fn lds_store(func: &Function, id: InstId) -> Option<&MemOperand> {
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
