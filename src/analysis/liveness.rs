//! Which physical registers hold a value that still matters. LLVM's counterpart is `LiveRegUnits`.
//!
//! [`Liveness`] works that out from the instructions. All else here trusts the lists of live-ins.

use super::dataflow::{Direction, Problem, Solution, solve};
use super::effects::CallMask;
use super::units::RegUnits;
use crate::mir::{Block, BlockId, Context, Function, InstId, Operand, Position, Reg, RegOperand};
use crate::target::{PhysReg, Release};

/// What is live at the ends of each block.
pub struct Liveness(Solution<RegUnits>);

impl Liveness {
    pub fn of(cx: &Context, func: &Function) -> Self {
        Self(solve(func, &LiveUnits { cx, func, callers: CallersValues::of(cx, func) }))
    }

    pub fn live_in(&self, block: BlockId) -> &RegUnits {
        &self.0.outputs[block]
    }

    pub fn live_out(&self, block: BlockId) -> &RegUnits {
        &self.0.inputs[block]
    }
}

struct LiveUnits<'a> {
    cx: &'a Context<'a>,
    func: &'a Function,
    callers: CallersValues,
}

impl Problem for LiveUnits<'_> {
    type Fact = RegUnits;

    const DIRECTION: Direction = Direction::Backward;

    fn seed(&self, block: BlockId) -> RegUnits {
        self.callers.at_end(self.cx, self.func, block).clone()
    }

    fn join(&self, live: &mut RegUnits, successor: &RegUnits) {
        *live |= successor;
    }

    fn transfer(&self, block: BlockId, live: &mut RegUnits) {
        live.step_back_over(self.cx.release, self.func, block);
    }
}

impl RegUnits {
    pub fn add_live_ins(&mut self, release: Release, block: &Block) {
        block.live_ins.iter().for_each(|&live| self.add_lanes(release, live));
    }

    /// Turns what is live after `inst` into what is live before it.
    #[inline]
    pub fn step_back(&mut self, release: Release, func: &Function, inst: InstId) {
        let operands = &func[inst].operands[..];
        for operand in operands {
            match *operand {
                Operand::Reg(def @ RegOperand { reg: Reg::Phys(reg), .. }) if def.is_def() => {
                    self.remove(reg)
                }
                Operand::Reg(_) | Operand::Imm(_) => {}
                _ => CallMask::of(release, func, operand)
                    .into_iter()
                    .for_each(|mask| self.remove_clobbered(mask)),
            }
        }
        for operand in operands {
            if let Operand::Reg(used @ RegOperand { reg: Reg::Phys(reg), .. }) = *operand
                && used.reads()
            {
                self.add(reg);
            }
        }
    }

    /// Turns what is live at the end of `block` into what is live at its start.
    pub fn step_back_over(&mut self, release: Release, func: &Function, block: BlockId) {
        let insts = func.insts(block).rev().filter(|&inst| !func[inst].is_debug());
        insts.for_each(|inst| self.step_back(release, func, inst));
    }

    /// Adds all that `inst` reads, writes or clobbers.
    #[inline]
    pub fn accumulate(&mut self, release: Release, func: &Function, inst: InstId) {
        for operand in &func[inst].operands {
            if let Some(reg) = operand
                .as_reg()
                .filter(|reg| reg.is_def() || reg.reads())
                .and_then(|reg| reg.reg.phys())
            {
                self.add(reg);
            } else if let Some(mask) = CallMask::of(release, func, operand) {
                self.add_clobbered(mask);
            }
        }
    }
}

/// The callee-saved registers that are live though no block lists them. None are before the frame
/// is lowered.
#[derive(Clone, Debug, Default)]
pub struct CallersValues {
    /// Never saved, so they hold the caller's values throughout.
    pub pristine: RegUnits,
    at_return: RegUnits,
}

impl CallersValues {
    pub fn of(cx: &Context, func: &Function) -> Self {
        if !func.frame.is_callee_saved_info_valid {
            return Self::default();
        }
        let saved = &func.frame.callee_saved;
        let mut at_return = cx.callee_saved_units(func);
        saved.iter().filter(|save| !save.restored).for_each(|save| at_return.remove(save.reg));
        let mut pristine = at_return.clone();
        saved.iter().for_each(|save| pristine.remove(save.reg));
        Self { pristine, at_return }
    }

    pub fn live_in(&self, cx: &Context, func: &Function, block: BlockId) -> RegUnits {
        let mut live = self.pristine.clone();
        live.add_live_ins(cx.release, &func[block]);
        live
    }

    pub fn live_out(&self, cx: &Context, func: &Function, block: BlockId) -> RegUnits {
        let mut live = self.at_end(cx, func, block).clone();
        func[block].successor_blocks().for_each(|next| live.add_live_ins(cx.release, &func[next]));
        live
    }

    fn at_end(&self, cx: &Context, func: &Function, block: BlockId) -> &RegUnits {
        if cx.is_return_block(func, block) { &self.at_return } else { &self.pristine }
    }
}

impl Context<'_> {
    /// The registers that `func` must keep for its caller.
    pub fn callee_saved<'f>(&self, func: &'f Function) -> &'f [PhysReg] {
        func.callee_saved_registers
            .as_deref()
            .unwrap_or_else(|| self.target.callee_saved(self.ir.calling_conv))
    }

    pub fn callee_saved_units(&self, func: &Function) -> RegUnits {
        match &func.callee_saved_registers {
            Some(listed) => RegUnits::of(listed),
            None => self
                .target
                .callee_saved_units(self.ir.calling_conv)
                .and_then(RegUnits::from_words)
                .unwrap_or_default(),
        }
    }

    /// Whether `reg` is live at `position`, if the `limit` instructions on either side of it can
    /// tell.
    pub fn liveness_near(
        &self,
        func: &Function,
        position: Position,
        reg: PhysReg,
        limit: usize,
    ) -> Option<bool> {
        let is_real = |&inst: &InstId| !func[inst].is_debug();
        let is_live_in =
            |block: BlockId| func[block].live_ins.iter().any(|live| live.reg.overlaps(reg));
        let touch = |inst| Touch { release: self.release, func, inst, reg };

        let mut later = func.bundles_after(position).filter(is_real);
        if let Some(is_live) = later.by_ref().take(limit).find_map(|inst| touch(inst).live_before())
        {
            return Some(is_live);
        }
        if later.next().is_none() {
            return Some(func[position.block].successor_blocks().any(is_live_in));
        }
        let mut earlier = func.bundles_before(position).filter(is_real);
        match earlier.by_ref().take(limit).find_map(|inst| touch(inst).live_after()) {
            Some(Some(is_live)) => Some(is_live),
            _ => earlier.next().is_none().then(|| is_live_in(position.block)),
        }
    }
}

/// One bundle's dealings with one register.
#[derive(Clone, Copy)]
struct Touch<'f> {
    release: Release,
    func: &'f Function,
    inst: InstId,
    reg: PhysReg,
}

impl<'f> Touch<'f> {
    fn overlapping(self) -> impl Iterator<Item = &'f RegOperand> + Clone {
        let operands = self.func.bundle(self.inst).flat_map(move |inst| self.func[inst].regs());
        operands.filter(move |operand| operand.reg.overlaps(self.reg.into()))
    }

    fn is_whole(self, operand: &RegOperand) -> bool {
        operand.reg.phys().is_some_and(|reg| reg.contains(self.reg))
    }

    fn is_clobbered(self) -> bool {
        let operands = self.func.bundle(self.inst).flat_map(|inst| &self.func[inst].operands);
        operands
            .filter_map(|operand| CallMask::of(self.release, self.func, operand))
            .any(|mask| !mask.preserves(self.reg))
    }

    fn live_before(self) -> Option<bool> {
        if self.overlapping().any(RegOperand::reads) {
            return Some(true);
        }
        (self.overlapping().any(|def| def.is_def() && self.is_whole(def)) || self.is_clobbered())
            .then_some(false)
    }

    /// None if the bundle does not bear on it; `Some(None)` if it leaves only a part dead.
    fn live_after(self) -> Option<Option<bool>> {
        let mut defs = self.overlapping().filter(|def| def.is_def() && !def.reads());
        if defs.clone().any(|def| !def.is_dead()) {
            Some(Some(true))
        } else if defs.clone().any(|def| self.is_whole(def)) || self.is_clobbered() {
            Some(Some(false))
        } else if defs.next().is_some() {
            Some(None)
        } else {
            let mut reads = self.overlapping().filter(|used| used.reads());
            let is_killed = reads.clone().any(|used| used.is_kill() && self.is_whole(used));
            reads.next().map(|_| Some(!is_killed))
        }
    }
}
