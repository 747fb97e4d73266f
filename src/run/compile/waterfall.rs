//! Until register banks are chosen, each lane may call a function of its own. The wave then makes
//! the call once for each, with the lanes that ask for it.

use super::builder::Builder;
use crate::diagnostic::Span;
use crate::mir::{BlockId, Inst};
use crate::run::program::{Kind, Pair, Slot};
use crate::semantics::{Control, Domain, Flow, Op, Operation, Relation, Unit};

pub struct Waterfall {
    /// Where the code for the next callee starts.
    start: usize,
    all: Pair,
    remaining: Pair,
}

impl Builder<'_, '_> {
    /// None unless `inst` is such a call.
    pub fn start_waterfall(&self, inst: &Inst, operation: Option<Operation>) -> Option<Waterfall> {
        let callee =
            inst.uses().next().filter(|_| operation == Some(Operation::Control(Control::Call)))?;
        let address @ [Slot::Vector(_), _] = Pair::try_from(self.watch(*callee).slots).ok()? else {
            return None;
        };
        let [all, remaining] = [(); 2].map(|()| [(); 2].map(|()| self.local(Unit::Scalar)));
        // The first callee may overwrite the scalar arguments.
        let arguments =
            inst.uses().filter(|used| used.is_implicit()).flat_map(|&used| self.watch(used).slots);
        let arguments = arguments.filter(|slot| !slot.is_vector() && !Slot::EXEC.contains(slot));
        let arguments: Vec<_> = arguments.map(|slot| (slot, self.local(Unit::Scalar))).collect();
        arguments.iter().for_each(|&(slot, copy)| self.set_all_lanes(copy, self.dword(slot)));
        self.set_pair(all, self.exec());
        self.set_pair(remaining, self.exec());
        self.finish(inst.span, Kind::Uncounted);

        let (start, address, waiting) = (self.here(), self.wide(address), self.wide(remaining));
        let first = address.like(self.gather(address.id, waiting.unary(Op::TrailingZeros).id));
        let lanes = waiting & waiting.like(self.ballot(address.is(Relation::EQ, first).id));
        arguments.iter().for_each(|&(slot, copy)| self.set_all_lanes(slot, self.dword(copy)));
        self.set_pair(Slot::EXEC, lanes);
        self.set_pair(remaining, waiting ^ lanes);
        self.finish(inst.span, Kind::Uncounted);
        Some(Waterfall { start, all, remaining })
    }

    pub fn end_waterfall(&self, waterfall: &Waterfall, block: BlockId, span: Span) {
        let code = self.here();
        self.set_pair(Slot::EXEC, self.wide(waterfall.all));
        self.flow(Flow::Jump(self.wide(waterfall.remaining).is_nonzero().id, block));
        self.finish(span, Kind::Uncounted);
        self.aim(code, waterfall.start);
    }
}
