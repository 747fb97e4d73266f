//! Before gfx10 the flag that says whether VCC is zero can go stale. Rewriting VCC renews it.

use super::events::Events;
use super::scoreboard::Scoreboard;
use crate::analysis::access::Access;
use crate::edit::builder::Builder;
use crate::mir::{Context, Function, InstId, Operand};
use crate::target::{Generation, InstKind, PhysReg, Target, op, reg};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vccz {
    /// The hardware keeps it right.
    Reliable,
    Right,
    MaybeStale,
}

impl Vccz {
    pub fn on_entry(target: &Target) -> Self {
        if target.generation() < Generation::Gfx10 { Self::MaybeStale } else { Self::Reliable }
    }

    pub fn after(self, board: &Scoreboard, it: Access) -> Self {
        let is_corrupted = loads_corrupt(board.machine.cx.target);
        let defines = |reg: PhysReg| it.inst.defs().any(|def| def.reg == reg.into());
        match self {
            Self::Reliable => self,
            _ if is_read_by(it) => Self::Right,
            _ if is_corrupted && it.is(InstKind::SMRD) => Self::MaybeStale,
            _ if !it.inst.writes(reg::VCC) => self,
            _ if defines(reg::VCC_LO) || defines(reg::VCC_HI) => Self::MaybeStale,
            _ if is_corrupted && board.has_pending(Events::SMEM) => Self::MaybeStale,
            _ => Self::Right,
        }
    }
}

/// Whether a scalar load may overwrite the flag as it returns.
pub fn loads_corrupt(target: &Target) -> bool {
    target.generation() <= Generation::Gfx7
}

pub fn is_read_by(it: Access) -> bool {
    matches!(it.inst.opcode, op::S_CBRANCH_VCCZ | op::S_CBRANCH_VCCNZ)
        && it.inst.operands.get(1).and_then(Operand::as_reg).is_some_and(|vcc| !vcc.is_undef())
}

pub fn renew_before(cx: &Context, func: &mut Function, branch: InstId) {
    let mut at = Builder::new(cx, func.cursor(func.before(branch)).located_as(branch));
    let opcode = if cx.target.is_wave32() { op::S_MOV_B32 } else { op::S_MOV_B64 };
    at.build(opcode).def(cx.target.vcc()).arg(cx.target.vcc()).emit();
}
