//! Facts about a function as it was when they were computed.

use super::api::{Block, Instruction, Register};
use super::{MachineFunction, Result};
use crate::analysis::reserved::Reserved;
use crate::analysis::units::RegUnits;
use crate::analysis::{dominators, liveness, loops};

impl MachineFunction<'_> {
    /// Computes the dominator tree, which holds until blocks or edges change.
    pub fn dominators(&self) -> Dominators {
        Dominators(dominators::Dominators::of(self.func))
    }

    /// Finds the loops, which hold until blocks or edges change.
    pub fn loops(&self) -> Loops {
        Loops(loops::Loops::of(self.func))
    }

    /// Computes which physical registers are live between blocks, from the instructions alone.
    pub fn liveness(&self) -> Liveness {
        let solved = liveness::Liveness::of(&self.cx, self.func);
        Liveness { solved, reserved: Reserved::of(&self.cx, self.func) }
    }
}

/// The dominator tree. An unreachable block neither dominates nor is dominated.
pub struct Dominators(dominators::Dominators);

impl Dominators {
    /// The block's immediate dominator; none for the entry.
    pub fn immediate(&self, Block(block): Block) -> Option<Block> {
        self.0.immediate(block).map(Block)
    }

    /// Whether every path to `block` passes `dominator`, which may be `block`.
    pub fn dominates(&self, Block(dominator): Block, Block(block): Block) -> bool {
        self.0.dominates(dominator, block)
    }

    /// Whether `earlier` has run whenever `later` is reached.
    pub fn precedes(
        &self,
        func: &MachineFunction,
        earlier: Instruction,
        later: Instruction,
    ) -> Result<bool> {
        Ok(self.0.dominates_inst(func.func, func.id(earlier)?, func.id(later)?))
    }
}

/// The nest of loops, irreducible ones too. A loop goes by its header.
pub struct Loops(loops::Loops);

impl Loops {
    /// The loops that hold `block`, innermost first.
    pub fn around(&self, Block(block): Block) -> impl Iterator<Item = Block> {
        self.0.around(block).map(Block)
    }

    /// Whether `header` heads a loop that holds `block`.
    pub fn contains(&self, Block(header): Block, Block(block): Block) -> bool {
        self.0.contains(header, block)
    }
}

/// The physical registers that are live at the ends of each block.
pub struct Liveness {
    solved: liveness::Liveness,
    reserved: Reserved,
}

impl Liveness {
    /// What is live at the start of `block`.
    pub fn live_in(&self, Block(block): Block) -> LiveRegisters {
        LiveRegisters { units: self.solved.live_in(block).clone(), reserved: self.reserved.clone() }
    }

    /// What is live at its end.
    pub fn live_out(&self, Block(block): Block) -> LiveRegisters {
        LiveRegisters {
            units: self.solved.live_out(block).clone(),
            reserved: self.reserved.clone(),
        }
    }
}

/// The physical registers that are live at one place.
#[derive(Clone)]
pub struct LiveRegisters {
    units: RegUnits,
    reserved: Reserved,
}

impl LiveRegisters {
    /// Whether any part of a physical register is live. A reserved one, such as `$exec`, always is.
    pub fn contains(&self, Register(reg): Register) -> bool {
        reg.phys().is_some_and(|reg| self.units.overlaps(reg) || self.reserved.contains(reg))
    }

    /// Turns what is live after an instruction, or a bundle, into what is live before it.
    pub fn step_back(&mut self, func: &MachineFunction, inst: Instruction) -> Result {
        let id = func.id(inst)?;
        if !func.func[id].is_debug() {
            self.units.step_back(func.cx.release, func.func, id);
        }
        Ok(())
    }
}
