//! A physical register must hold a value where it is read.

use rustc_hash::FxHashMap;

use super::fault::{Fault, Faults};
use super::site::Site;
use crate::analysis::effects::CallMask;
use crate::analysis::liveness::CallersValues;
use crate::analysis::reserved::Reserved;
use crate::analysis::units::RegUnits;
use crate::mir::{BlockId, Context, Function, Inst, InstId, Operand, Props, Reg, RegOperand};
use crate::target::{PhysReg, reg};

pub struct PhysicalLiveness<'a> {
    func: &'a Function,
    reserved: &'a Reserved,
    /// Callee-saved registers that the function never touches hold the caller's values throughout.
    pristine: RegUnits,
    live: RegUnits,
    /// What the current bundle does, which takes effect at its end.
    ended: Vec<PhysReg>,
    defined: Vec<PhysReg>,
    masks: Vec<CallMask<'a>>,
    /// The last instruction from which each tuple's life was traced back.
    last_search: FxHashMap<PhysReg, InstId>,
    /// By block number. No other register that goes unreserved is checked from block to block.
    scc_on_exit: Vec<bool>,
}

impl<'a> PhysicalLiveness<'a> {
    pub fn new(cx: &Context, func: &'a Function, reserved: &'a Reserved) -> Self {
        Self {
            func,
            reserved,
            pristine: CallersValues::of(cx, func).pristine,
            live: RegUnits::default(),
            ended: Vec::new(),
            defined: Vec::new(),
            masks: Vec::new(),
            last_search: FxHashMap::default(),
            scc_on_exit: Vec::with_capacity(func.blocks().len()),
        }
    }

    pub fn enter(&mut self, block: BlockId) {
        self.live.clone_from(&self.pristine);
        self.func[block].live_ins.iter().for_each(|live| self.live.add(live.reg));
    }

    #[inline(never)]
    pub fn visit(&mut self, site: &Site<'a>, faults: &mut Faults) {
        for (index, operand) in site.inst.operands.iter().enumerate() {
            match *operand {
                Operand::Reg(ref operand @ RegOperand { reg: Reg::Phys(reg), .. }) => {
                    if operand.is_def() {
                        if operand.is_dead() {
                            self.ended.push(reg)
                        } else {
                            self.defined.push(reg)
                        }
                    } else if operand.reads() {
                        if !self.live.overlaps(reg) && !self.reserved.contains(reg) {
                            self.read_without_value(site, index, reg, faults);
                        }
                        if operand.is_kill() {
                            self.ended.push(reg);
                        }
                    }
                }
                Operand::Reg(_) | Operand::Imm(_) => {}
                _ => self.masks.extend(CallMask::of(site.release, self.func, operand)),
            }
        }
    }

    #[cold]
    fn read_without_value(&mut self, site: &Site, index: usize, reg: PhysReg, faults: &mut Faults) {
        if reg != PhysReg::NONE && !faults.has_enough_of(site.id) && !self.is_excused(site, reg) {
            let fault = Fault::new(format!("{reg} is read, but holds no value here"));
            let fault = fault.in_operand(index).known_as("Using an undefined physical register");
            faults.at_inst(site.id, Err(fault));
        }
    }

    #[inline]
    pub fn commit(&mut self) {
        while let Some(reg) = self.ended.pop() {
            self.live.remove(reg);
        }
        while let Some(mask) = self.masks.pop() {
            self.live.remove_clobbered(mask);
        }
        while let Some(reg) = self.defined.pop() {
            self.live.add(reg);
        }
    }

    pub fn leave(&mut self) {
        self.scc_on_exit.push(self.live.overlaps(reg::SCC));
    }

    pub fn finish(&self, faults: &mut Faults) {
        let func = self.func;
        let blocks = func.blocks().iter().filter(|_| func.props.contains(Props::TRACKS_LIVENESS));
        for &block in blocks.filter(|&&block| func[block].lists_live_in(reg::SCC)) {
            for number in func[block].predecessors.iter().map(|&from| func[from].number) {
                if !self.scc_on_exit[number] {
                    faults.at_block(
                        block,
                        Err(Fault::new(format!("$scc is live in, but not out of %bb.{number}"))),
                    );
                }
            }
        }
    }

    /// Whether llc lets `reg` be read though none of it is live.
    fn is_excused(&mut self, site: &Site, reg: PhysReg) -> bool {
        let mut implicit = site
            .inst
            .regs()
            .filter(|other| other.is_implicit())
            .filter_map(|other| other.reg.phys());
        if implicit.any(|other| other != reg && other.contains(reg)) {
            return true;
        }
        if reg.dwords() == 1 {
            return false;
        }
        // Whatever the answer, the tuple counts as defined from here on, so no stretch is searched
        // twice.
        self.defined.push(reg);
        let searched_from = self.last_search.insert(reg, site.id);
        searched_from == Some(site.id) || self.outlives_its_parts(site.id, reg, searched_from)
    }

    /// llc ends a tuple's life only when one operand kills all of it, and not when each part is
    /// killed on its own.
    fn outlives_its_parts(
        &self,
        reader: InstId,
        tuple: PhysReg,
        searched_from: Option<InstId>,
    ) -> bool {
        let mut ended: Vec<PhysReg> = Vec::new();
        let survives = |defined: PhysReg, ended: &[PhysReg]| {
            let mut shared = std::iter::once(tuple)
                .chain(tuple.sub_registers())
                .filter(|&part| defined.contains(part));
            defined.overlaps(tuple)
                && shared.any(|part| !ended.iter().any(|whole| whole.contains(part)))
        };
        let earlier =
            std::iter::successors(self.func.prev_inst(reader), |&inst| self.func.prev_inst(inst));
        for (id, inst) in earlier.map(|id| (id, &self.func[id])) {
            let defs = inst.defs().filter(|def| !def.is_dead()).filter_map(|def| def.reg.phys());
            let is_revived = searched_from == Some(id)
                && !self.ended_by(inst, tuple).any(|reg| reg.contains(tuple));
            if defs.chain(is_revived.then_some(tuple)).any(|def| survives(def, &ended)) {
                return true;
            }
            for reg in self.ended_by(inst, tuple) {
                if reg.contains(tuple) {
                    return false;
                } else if !ended.contains(&reg) {
                    ended.push(reg);
                }
            }
        }
        self.func[self.func.block_of(reader)].live_ins.iter().any(|live| survives(live.reg, &ended))
    }

    /// The registers overlapping `tuple` that `inst` kills, leaves dead or clobbers.
    fn ended_by(&self, inst: &'a Inst, tuple: PhysReg) -> impl Iterator<Item = PhysReg> {
        let flagged = inst
            .regs()
            .filter(|reg| reg.is_kill() || reg.is_dead())
            .filter_map(|reg| reg.reg.phys());
        let is_call = inst
            .operands
            .iter()
            .any(|operand| matches!(operand, Operand::RegMask(_) | Operand::CustomRegMask(_)));
        flagged.filter(move |reg| reg.overlaps(tuple)).chain(is_call.then_some(tuple))
    }
}
