//! Copies and hints, which need no repair: a copy can itself cross between banks.

use super::{Mapped, Mapper};
use crate::edit::generic::S1;
use crate::mir::{Constraint, InstId, Operand};
use crate::target::RegBank::{self, Sgpr, Vcc, Vgpr};
use crate::target::{LlcFault, reg};

/// No copy makes one value of those of many lanes, or a scalar boolean of anything.
pub fn can_copy(to: RegBank, from: RegBank, is_boolean: bool) -> bool {
    to != Sgpr || (from == Sgpr && !is_boolean)
}

impl Mapper<'_> {
    /// A copy stays in its source's bank, unless told otherwise.
    pub(super) fn assign_copy(&mut self, id: InstId) -> Option<Mapped> {
        let inst = &self.func[id];
        let [dst, src, ..] = inst.operands[..] else { return None };
        let is_boolean = |operand| self.func.value(operand).is_some_and(|value| value.ty == S1);
        let (given, from) = (self.bank(dst.as_reg()?.reg), self.bank(src.as_reg()?.reg));
        let mut to = match given {
            // Calls and returns pass a boolean as a lane mask.
            None if src.phys().is_some() && is_boolean(&dst) => Vcc,
            _ if dst.phys().is_some() && is_boolean(&src) => Vcc,
            _ => given.or(from)?,
        };
        if !can_copy(to, from.unwrap_or(to), is_boolean(&dst)) {
            return None;
        }
        self.debug_location = inst.debug_location;
        let Some(reg) = dst.virt().filter(|_| given.is_none()) else { return Some(Mapped) };
        let reads_exec =
            inst.operands[2..].iter().filter_map(Operand::phys).any(|it| it.overlaps(reg::EXEC));
        if to == Sgpr
            && reads_exec
            && self.func.value(&src).is_some_and(|src| self.depends_on_round(id, src))
            && !self.repeats(LlcFault::ScalarAfterDivergentLoop, id)
        {
            to = Vgpr;
        }
        self.func.vregs[reg].constraint = Constraint::Bank(to);
        Some(Mapped)
    }

    pub(super) fn assign_hint(&mut self, id: InstId) -> Option<Mapped> {
        let (result, [src]) = self.func.node(id)?.operands()?;
        self.set_bank(result, self.bank(src)?);
        Some(Mapped)
    }
}
