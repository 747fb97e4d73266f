//! A virtual register must be defined, and not killed, on every path to a use.

use super::fault::{Fault, Faults, require};
use super::site::Site;
use crate::analysis::control::Orders;
use crate::mir::{BlockId, Function, InstId, Operand, Props, VirtReg};

/// What the walk knows of one register. A block is given by its number.
#[derive(Clone, Copy, Default)]
struct State {
    definitions: u8,
    live_in: Option<usize>,
    killed_in: Option<usize>,
    needed_by: Option<usize>,
}

/// What one block does with one register.
#[derive(Clone, Copy)]
enum Event {
    /// It has a value when the block ends.
    Provides,
    Kills(InstId),
    /// The instruction reads a value from before the block.
    NeedsOnEntry(InstId),
    /// The PHI, in a successor, reads its value at the block's end.
    NeedsOnExit(InstId),
}

pub struct VirtualLiveness<'a> {
    func: &'a Function,
    states: Vec<State>,
    block: BlockId,
    /// What the current bundle does, which takes effect at its end.
    ended: Vec<(VirtReg, Option<InstId>)>,
    defined: Vec<VirtReg>,
    defined_in_block: Vec<VirtReg>,
    events: Vec<(VirtReg, BlockId, Event)>,
}

impl<'a> VirtualLiveness<'a> {
    pub fn new(func: &'a Function) -> Self {
        let mut states = vec![State::default(); func.vregs.len()];
        if !states.is_empty() {
            for reg in
                func.all_insts().flat_map(|inst| func[inst].defs()).filter_map(|def| def.reg.virt())
            {
                let count = &mut states[reg.index()].definitions;
                *count = count.saturating_add(1);
            }
        }
        let (ended, defined, defined_in_block, events) = Default::default();
        Self { func, states, block: BlockId::default(), ended, defined, defined_in_block, events }
    }

    pub fn enter(&mut self, block: BlockId) {
        self.block = block;
    }

    #[inline]
    pub fn visit(&mut self, site: &Site, faults: &mut Faults) {
        if self.states.is_empty() {
            return;
        }
        for (index, operand) in site.inst.operands.iter().enumerate() {
            let Some((operand, reg)) = operand.as_reg().zip(operand.virt()) else { continue };
            if operand.reads() {
                faults.at_inst(
                    site.id,
                    self.read(site, reg).map_err(|fault| fault.in_operand(index)),
                );
                if operand.is_kill() {
                    self.ended.push((reg, Some(site.id)));
                }
            }
            if operand.is_def() {
                if operand.is_dead() {
                    self.ended.push((reg, None))
                } else {
                    self.defined.push(reg)
                }
                let is_repeated =
                    self.states[reg.index()].definitions > 1 && site.function_is(Props::IS_SSA);
                faults.at_inst(
                    site.id,
                    require(!is_repeated, "in SSA form a register has one definition"),
                );
            }
        }
    }

    fn read(&mut self, site: &Site, reg: VirtReg) -> Result<(), Fault> {
        let (state, here) = (&mut self.states[reg.index()], Some(self.func[self.block].number));
        if state.live_in == here {
            return Ok(());
        }
        if state.definitions == 0 {
            return Err(Fault::new("nothing defines this register")
                .known_as("Reading virtual register without a def"));
        }
        if state.killed_in == here {
            return Err(Fault::new("this register was killed earlier")
                .known_as("Using a killed virtual register"));
        }
        if !site.inst.is_phi() && std::mem::replace(&mut state.needed_by, here) != here {
            self.events.push((reg, self.block, Event::NeedsOnEntry(site.id)));
        }
        Ok(())
    }

    #[inline]
    pub fn commit(&mut self) {
        if self.ended.is_empty() && self.defined.is_empty() {
            return;
        }
        let here = Some(self.func[self.block].number);
        for (reg, killer) in self.ended.drain(..) {
            let state = &mut self.states[reg.index()];
            state.live_in = None;
            if let Some(killer) =
                killer.filter(|_| std::mem::replace(&mut state.killed_in, here) != here)
            {
                self.events.push((reg, self.block, Event::Kills(killer)));
            }
        }
        self.defined.iter().for_each(|reg| self.states[reg.index()].live_in = here);
        self.defined_in_block.append(&mut self.defined);
    }

    pub fn leave(&mut self) {
        for reg in self.defined_in_block.drain(..) {
            if self.states[reg.index()].live_in.take().is_some() {
                self.events.push((reg, self.block, Event::Provides));
            }
        }
    }

    pub fn finish(mut self, faults: &mut Faults) {
        if self.states.is_empty() {
            return;
        }
        if !self.func.props.contains(Props::NO_PHIS) {
            self.visit_phis(faults);
        }
        let mut is_needed = vec![false; self.states.len()];
        for (reg, _, event) in &self.events {
            is_needed[reg.index()] |=
                matches!(event, Event::NeedsOnEntry(_) | Event::NeedsOnExit(_));
        }
        self.events.retain(|(reg, ..)| is_needed[reg.index()]);
        self.events.sort_by_key(|&(reg, ..)| reg);
        let mut search = Search {
            func: self.func,
            marks: vec![Mark::default(); self.func.blocks().len()],
            pending: Vec::new(),
        };
        for events in self.events.chunk_by(|one, other| one.0 == other.0) {
            search.trace(events, faults);
        }
    }

    fn visit_phis(&mut self, faults: &mut Faults) {
        let func = self.func;
        let mut is_reachable = vec![false; func.blocks().len()];
        Orders::of(func).pre.into_iter().for_each(|block| is_reachable[func[block].number] = true);
        let mut listed_by = vec![None; func.blocks().len()];
        for &block in func.blocks() {
            for phi in func.insts(block).take_while(|&inst| func[inst].is_phi()) {
                for pair in func[phi].operands.windows(2) {
                    let [Operand::Reg(value), Operand::Block(from)] = pair else { continue };
                    listed_by[func[*from].number] = Some(phi);
                    self.events.extend(
                        value
                            .reg
                            .virt()
                            .filter(|_| value.reads())
                            .map(|reg| (reg, *from, Event::NeedsOnExit(phi))),
                    );
                }
                let mut numbers = func[block].predecessors.iter().map(|&from| func[from].number);
                if let Some(number) = numbers.find(|&number| listed_by[number] != Some(phi))
                    && is_reachable[func[block].number]
                {
                    faults.at_inst(
                        phi,
                        Err(Fault::new(format!("this PHI has no value for %bb.{number}"))),
                    );
                }
            }
        }
    }
}

/// The last register that a block provided, killed, or was searched for.
#[derive(Clone, Copy, Default)]
struct Mark {
    provides: Option<VirtReg>,
    kills: Option<(VirtReg, InstId)>,
    searched: Option<VirtReg>,
}

struct Search<'a> {
    func: &'a Function,
    marks: Vec<Mark>,
    pending: Vec<BlockId>,
}

impl Search<'_> {
    /// Follows one register back from each block that needs it to those that provide it.
    fn trace(&mut self, events: &[(VirtReg, BlockId, Event)], faults: &mut Faults) {
        for &(reg, block, event) in events {
            let mark = &mut self.marks[self.func[block].number];
            match event {
                Event::Provides => mark.provides = Some(reg),
                Event::Kills(killer) => mark.kills = Some((reg, killer)),
                Event::NeedsOnEntry(_) | Event::NeedsOnExit(_) => {}
            }
        }
        for &(reg, block, event) in events {
            let reader = match event {
                Event::NeedsOnEntry(reader) => {
                    self.pending.extend_from_slice(&self.func[block].predecessors);
                    reader
                }
                Event::NeedsOnExit(phi) => {
                    self.pending.push(block);
                    phi
                }
                Event::Provides | Event::Kills(_) => continue,
            };
            self.drain(reg, reader, faults);
        }
    }

    fn drain(&mut self, reg: VirtReg, reader: InstId, faults: &mut Faults) {
        let func = self.func;
        let blame = |inst: InstId, fault: Fault| match func[inst]
            .operands
            .iter()
            .rposition(|it| it.virt() == Some(reg))
        {
            Some(index) => Err(fault.in_operand(index)),
            None => Err(fault),
        };
        while let Some(block) = self.pending.pop() {
            let mark = &mut self.marks[func[block].number];
            if mark.provides == Some(reg) || mark.searched.replace(reg) == Some(reg) {
                continue;
            }
            if let Some((_, killer)) = mark.kills.filter(|&(killed, _)| killed == reg) {
                faults.at_inst(
                    killer,
                    blame(
                        killer,
                        Fault::new("this register is killed, but a later block reads it"),
                    ),
                );
            } else if func.entry() != Some(block) {
                self.pending.extend_from_slice(&func[block].predecessors);
            } else if func.props.contains(Props::TRACKS_LIVENESS) {
                let fault = Fault::new("on some path from the entry nothing defines this register");
                faults.at_inst(
                    reader,
                    blame(reader, fault.known_as("Virtual register defs don't dominate all uses.")),
                );
            } else {
                faults.at_inst(
                    reader,
                    blame(reader, Fault::new("a PHI needs `tracksRegLiveness: true`")),
                );
            }
        }
    }
}
