//! `dead-mi-elimination`, LLVM's `DeadMachineInstructionElim`: erases instructions that have no
//! effect and whose results nothing reads.

use slotmap::SecondaryMap;

use crate::analysis::liveness::CallersValues;
use crate::analysis::reserved::Reserved;
use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::mir::{BlockId, Context, Function, InstId};
use crate::pipeline::{Analyses, Analysis, Pass, Stage};
use crate::target::Release;

pub const PASS: Pass = Pass::new(
    "dead-mi-elimination",
    "Erase instructions whose results are not used",
    Stage::Ssa,
    run,
)
.following(Release::LLVM_22)
.using(&[Analysis::Uses, Analysis::Orders]);

fn run(cx: &Context, func: &mut Function, analyses: &Analyses) -> Result<(), Diagnostic> {
    let (reserved, callers) = (Reserved::of(cx, func), CallersValues::of(cx, func));
    loop {
        let before = func.inst_count();
        let mut sweep = Sweep {
            cx,
            func,
            reserved: &reserved,
            live: RegUnits::default(),
            waiting: SecondaryMap::new(),
        };
        for &block in &analyses.orders().post {
            // As in llc, what was live at the top of the block swept before is not forgotten.
            sweep.live |= &callers.live_out(cx, sweep.func, block);
            sweep.visit(block);
        }
        if func.inst_count() == before {
            return Ok(());
        }
    }
}

/// One walk from the end of a function to its start.
struct Sweep<'a> {
    cx: &'a Context<'a>,
    func: &'a mut Function,
    reserved: &'a Reserved,
    live: RegUnits,
    /// The instructions passed that only readers of virtual registers keep. Each goes with its last
    /// reader, so that a dead chain through a loop does not take a sweep for each link.
    waiting: SecondaryMap<InstId, ()>,
}

impl Sweep<'_> {
    fn visit(&mut self, block: BlockId) {
        let mut next = self.func.bundles(block).next_back();
        while let Some(inst) = next {
            next = self.func.bundles_before(self.func.before(inst)).next();
            if self.writes_only_unused_physical_registers(inst)
                && self.cx.is_removable(self.func, inst)
            {
                if self.is_unread(inst) {
                    self.erase(inst);
                    continue;
                }
                self.waiting.insert(inst, ());
            }
            self.live.step_back(self.cx.release, self.func, inst);
        }
    }

    fn erase(&mut self, inst: InstId) {
        let mut dead = vec![inst];
        while let Some(inst) = dead.pop() {
            let inputs =
                self.func[inst].uses().filter_map(|read| self.func.def_of(read.reg.virt()?));
            let feeders: Vec<_> = inputs.filter(|&def| self.waiting.contains_key(def)).collect();
            self.func.erase(inst);
            for feeder in feeders {
                if self.func.contains(feeder)
                    && self.is_unread(feeder)
                    && self.waiting.remove(feeder).is_some()
                {
                    dead.push(feeder);
                }
            }
        }
    }

    fn writes_only_unused_physical_registers(&self, inst: InstId) -> bool {
        let mut written = self.func[inst].defs().filter_map(|def| def.reg.phys());
        written.all(|reg| !self.live.overlaps(reg) && !self.reserved.contains(reg))
    }

    /// Whether no other instruction reads its virtual results.
    fn is_unread(&self, inst: InstId) -> bool {
        let results =
            self.func[inst].defs().filter(|def| !def.is_dead()).filter_map(|def| def.reg.virt());
        results.flat_map(|reg| self.func.uses_of(reg)).all(|reader| reader.inst == inst)
    }
}
