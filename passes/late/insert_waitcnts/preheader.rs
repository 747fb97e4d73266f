//! A wait before a loop, which spares each of its rounds a stricter one.

use rustc_hash::{FxHashMap, FxHashSet};

use super::events::{self, LOAD_COUNTERS};
use super::scoreboard::{Place, Scoreboard};
use crate::analysis::access::Access;
use crate::analysis::dominators::Dominators;
use crate::analysis::units::RegUnits;
use crate::mir::{BlockId, Function, RegOperand};
use crate::target::{Counter, InstKind, Wait, feature, op};

#[derive(Default)]
pub struct Preheaders {
    dominators: Option<Dominators>,
    /// The first visit decides.
    flushes: FxHashMap<BlockId, Wait>,
}

impl Preheaders {
    /// What to wait for as `block` is left.
    pub fn flush(&mut self, board: &Scoreboard, func: &Function, block: BlockId) -> Wait {
        let header = match func[block].successors[..] {
            [only] if func[only.block].predecessors.len() > 1 => only.block,
            _ => return Wait::NONE,
        };
        let flush = self.flushes.entry(block).or_insert_with(|| {
            let is_busy = |counter| board.outstanding(counter) > 0;
            let may_gain = LOAD_COUNTERS.into_iter().any(is_busy)
                || board.machine.has_split_counters && is_busy(Counter::Ds);
            if !may_gain {
                return Wait::NONE;
            }
            let dominators = self.dominators.get_or_insert_with(|| Dominators::of(func));
            let body = loop_entered(func, dominators, block, header);
            body.map_or(Wait::NONE, |body| Survey::of(board, func, &body).flush(board))
        });
        flush.iter().filter(|&(counter, _)| !board.pending_on(counter).is_empty()).collect()
    }
}

/// The blocks of the loop that only `preheader` enters, in reverse postorder.
fn loop_entered(
    func: &Function,
    dominators: &Dominators,
    preheader: BlockId,
    header: BlockId,
) -> Option<Vec<BlockId>> {
    let is_inside = |&block: &BlockId| dominators.dominates(header, block);
    let predecessors = func[header].predecessors.iter().copied();
    if predecessors.clone().any(|from| is_inside(&from) == (from == preheader)) {
        return None;
    }
    let (mut members, mut open) = (FxHashSet::default(), vec![header]);
    while let Some(block) = open.pop() {
        if members.insert(block) {
            open.extend(func[block].predecessors.iter().copied().filter(is_inside));
        }
    }
    members.remove(&header);
    let (mut order, mut path) = (Vec::new(), vec![(header, func[header].successor_blocks())]);
    while let Some((block, successors)) = path.last_mut() {
        if let Some(next) = successors.find(|next| members.remove(next)) {
            path.push((next, func[next].successor_blocks()));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();
    Some(order)
}

/// What a loop does with memory and with vector registers.
#[derive(Default)]
struct Survey {
    loads: bool,
    stores: bool,
    read: RegUnits,
    loaded: RegUnits,
    loaded_from_lds: RegUnits,
    /// It reads what it loads; for LDS, in the same round.
    uses_own_loads: bool,
    uses_own_lds_loads: bool,
    /// It reads what is still being loaded on entry.
    uses_earlier_loads: bool,
    uses_earlier_lds_loads: bool,
    /// With no barrier later in the block.
    stores_to_lds: bool,
}

impl Survey {
    fn of(board: &Scoreboard, func: &Function, body: &[BlockId]) -> Self {
        let mut survey = Self::default();
        for &block in body {
            let mut stores_to_lds = false;
            for it in func.bundles(block).map(|id| Access::of(board.machine.cx, func, id)) {
                stores_to_lds |= it.is(InstKind::DS) && it.may_store();
                stores_to_lds &= it.inst.opcode != op::S_BARRIER;
                if !it.inst.is_debug() {
                    survey.add(board, it);
                }
            }
            survey.stores_to_lds |= stores_to_lds;
        }
        survey
    }

    fn add(&mut self, board: &Scoreboard, it: Access) {
        let vector = |operand: &RegOperand| operand.reg.phys().filter(|&reg| reg.is_vector());
        for reg in it.inst.uses().filter_map(vector) {
            self.uses_own_loads |= self.loaded.overlaps(reg);
            self.uses_own_lds_loads |= self.loaded_from_lds.overlaps(reg);
            self.read.add(reg);
            for unit in Place::units(reg) {
                let is_pending = |counter| board.age(unit, counter).is_some();
                let is_loading = LOAD_COUNTERS.into_iter().any(is_pending);
                self.uses_earlier_loads |= is_loading;
                self.uses_earlier_lds_loads |= !is_loading && is_pending(Counter::Ds);
            }
        }
        let is_vmem = events::reaches_vector_memory(it);
        self.loads |= is_vmem && it.may_load();
        self.stores |= is_vmem && it.may_store();
        for reg in it.inst.defs().filter_map(vector).filter(|_| it.may_load()) {
            if is_vmem {
                self.uses_own_loads |= self.read.overlaps(reg);
                self.loaded.add(reg);
            } else if it.is(InstKind::DS) && !it.may_store() {
                self.loaded_from_lds.add(reg);
            }
        }
    }

    /// Inside the loop, the wait for an earlier load would also be one for the loop's own accesses.
    fn flush(&self, board: &Scoreboard) -> Wait {
        let target = board.machine.cx.target;
        let shares_the_counter = match self.loads {
            true => target.has(feature::VMEM_WRITE_VGPR_IN_ORDER),
            false => self.stores && !target.has(feature::VSCNT),
        };
        let mut wait = Wait::NONE;
        if self.uses_earlier_loads && !self.uses_own_loads && shares_the_counter {
            wait = Wait::for_all_of(LOAD_COUNTERS);
        }
        if board.machine.has_split_counters
            && self.uses_earlier_lds_loads
            && !self.uses_own_lds_loads
            && !self.stores_to_lds
        {
            wait.add(Counter::Ds, 0);
        }
        wait
    }
}
