//! Takes one function's blocks in order, as far as it can without going into a loop.

use rustc_hash::FxHashMap;

use super::conditions::Cond;
use super::instruction::{Ending, Next};
use super::machine::{Loads, Machine};
use super::state::{Arrival, Places};
use super::terms::{Term, Terms};
use super::{Outcome, out_of_fuel};
use crate::analysis::control::Orders;
use crate::analysis::loops::Loops;
use crate::diagnostic::Span;
use crate::mir::BlockId;
use crate::semantics::{Item, NoMeaning, Role, Semantics, Unit};
use crate::validate::Doubt;

pub struct Walk<'a> {
    side: usize,
    pub semantics: &'a Semantics<'a>,
    pub places: Places<'a>,
    loops: Loops,
    /// For each loop, and for none, its own blocks and the headers of the loops just within it.
    members: FxHashMap<Option<BlockId>, Vec<BlockId>>,
    /// By the block's number.
    arrivals: Vec<Vec<Arrival>>,
    is_done: Vec<bool>,
    pub exits: Vec<Exit>,
}

pub struct Exit {
    pub at: Arrival,
    pub ending: Ending,
    /// The operands that hold results, with their dwords.
    pub results: Vec<(crate::mir::RegOperand, Vec<(Term, Unit)>)>,
    pub span: Span,
}

impl<'a> Walk<'a> {
    pub fn new(side: usize, semantics: &'a Semantics<'a>, places: Places<'a>) -> Outcome<Self> {
        let func = semantics.func;
        let (loops, mut members) = (Loops::of(func), FxHashMap::<_, Vec<_>>::default());
        let mut is_done = vec![true; func.blocks().len()];
        for block in Orders::of(func).post.into_iter().rev() {
            is_done[func[block].number] = false;
            members.entry(loops.around(block).find(|&it| it != block)).or_default().push(block);
            let enters_midway =
                |to| loops.around(to).any(|it| it != to && !loops.contains(it, block));
            if func[block].successor_blocks().any(enters_midway) {
                return Err(Doubt::new("a loop has more than one entry").at(side, func[block].span));
            }
        }
        let mut arrivals = vec![Vec::new(); func.blocks().len()];
        arrivals[0].push(Arrival { path: Cond::TRUE, state: places.start() });
        Ok(Self { side, semantics, places, loops, members, arrivals, is_done, exits: Vec::new() })
    }

    /// What a turn of the loop goes through after its header, or the whole function.
    pub fn begin(&mut self, header: Option<BlockId>) -> Vec<BlockId> {
        self.members.get(&header).cloned().unwrap_or_default()
    }

    /// Every block of the loop.
    pub fn body(&self, header: BlockId) -> Vec<BlockId> {
        let mut all = vec![header];
        for index in 0.. {
            let Some(&block) = all.get(index) else { break };
            all.extend(self.members.get(&Some(block)).into_iter().flatten());
        }
        all
    }

    /// The blocks that its edges leave the loop for.
    pub fn targets(&self, header: BlockId) -> Vec<BlockId> {
        let all =
            self.body(header).into_iter().flat_map(|it| self.semantics.func[it].successor_blocks());
        let mut all: Vec<_> = all.filter(|&to| !self.loops.contains(header, to)).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    pub fn mark(&mut self, header: BlockId, is_done: bool) {
        self.body(header)
            .into_iter()
            .for_each(|it| self.is_done[self.semantics.func[it].number] = is_done);
    }

    pub fn arrivals(&mut self, block: BlockId) -> &mut Vec<Arrival> {
        &mut self.arrivals[self.semantics.func[block].number]
    }

    pub fn merged(&mut self, block: BlockId, terms: &mut Terms) -> Option<Arrival> {
        let arrivals = std::mem::take(self.arrivals(block));
        self.places.merge(arrivals, terms)
    }

    /// Runs those of the `waiting` blocks that it can. Returns the loops that are then ready.
    pub fn advance(
        &mut self,
        waiting: &mut Vec<BlockId>,
        terms: &mut Terms,
        loads: &mut Loads,
    ) -> Outcome<Vec<BlockId>> {
        let (func, mut ready) = (self.semantics.func, Vec::new());
        terms.conds.burn(waiting.len());
        for block in std::mem::take(waiting) {
            let is_awaited = |&from: &BlockId| {
                !self.is_done[func[from].number] && !self.loops.contains(block, from)
            };
            if func[block].predecessors.iter().any(is_awaited) {
                waiting.push(block);
                continue;
            }
            match (self.merged(block, terms), self.loops.contains(block, block)) {
                (None, _) => self.mark(block, true),
                (Some(at), false) => self.run(block, at, terms, loads)?,
                (Some(at), true) => {
                    self.arrivals(block).push(at);
                    waiting.push(block);
                    ready.push(block);
                }
            }
        }
        Ok(ready)
    }

    pub fn run(
        &mut self,
        block: BlockId,
        at: Arrival,
        terms: &mut Terms,
        loads: &mut Loads,
    ) -> Outcome {
        let (side, semantics, func) = (self.side, self.semantics, self.semantics.func);
        self.is_done[func[block].number] = true;
        let places = &mut self.places;
        let mut machine = Machine {
            side,
            semantics,
            terms,
            places,
            loads,
            at,
            inst: None,
            undefined: 0,
            since_getpc: None,
        };
        let (mut before_terminators, mut span) = (None, func[block].span);
        let trouble = |NoMeaning(reason), span| {
            Doubt::new(format!("this has no meaning here: {reason}")).at(side, span)
        };
        let mut send = |machine: &mut Machine, cond, to, before: Option<Cond>, span| {
            let path = machine.terms.conds.and(machine.at.path, cond);
            let rest = Arrival {
                path: machine.terms.conds.without(machine.at.path, cond),
                ..machine.at.clone()
            };
            machine.terms.conds.burn(machine.places.len() / 32);
            if !func.has_edge(block, to) {
                return Err(Doubt::new("this jumps to a block that is no successor").at(side, span));
            }
            if path != Cond::FALSE {
                machine.at.path = path;
                if func[block].successor_blocks().any(|it| func.phis(it).next().is_some()) {
                    let before =
                        before.unwrap_or_else(|| machine.places.exec(&machine.at, machine.terms));
                    machine.take_edge(block, to, before).map_err(|reason| trouble(reason, span))?;
                }
                machine.places.forget_locals(&mut machine.at.state, block);
                self.arrivals[func[to].number].push(std::mem::replace(&mut machine.at, rest));
            }
            Ok(())
        };
        for item in semantics.items(block) {
            let (Item::Inst(id) | Item::Rejoin(id)) = item;
            let inst = &func[id];
            span = inst.span;
            if machine.terms.conds.fuel == 0 {
                return Err(out_of_fuel());
            }
            if item == Item::Inst(id)
                && before_terminators.is_none()
                && semantics.is_terminator(inst)
            {
                before_terminators = Some(machine.places.exec(&machine.at, machine.terms));
            }
            match machine.execute(item).map_err(|reason| trouble(reason, span))? {
                Next::Following => {}
                Next::Jump(cond, to) => send(&mut machine, cond, to, before_terminators, span)?,
                Next::Leave(ending) => {
                    let results = semantics
                        .contact(inst)
                        .filter(|it| it.role == Role::Exit)
                        .map(|it| it.inputs);
                    let results =
                        results.into_iter().flatten().map(|it| (it, machine.dwords(it))).collect();
                    self.exits.push(Exit { at: machine.at, ending, results, span });
                    return Ok(());
                }
            }
            if machine.at.path == Cond::FALSE {
                return Ok(());
            }
        }
        match func.next_block(block).filter(|&next| func.has_edge(block, next)) {
            Some(next) => send(&mut machine, Cond::TRUE, next, before_terminators, span)?,
            None => self.exits.push(Exit {
                at: machine.at,
                ending: Ending::Nowhere,
                results: Vec::new(),
                span,
            }),
        }
        Ok(())
    }
}
