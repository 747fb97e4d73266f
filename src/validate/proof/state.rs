//! The places that hold terms, and what one function has in them.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::conditions::Cond;
use super::memory::{self, Chain};
use super::terms::{Node, Spread, Term, Terms};
use crate::mir::{BlockId, FrameIndex, Function, ObjectKind, VirtReg};
use crate::semantics::concrete::Mode;
use crate::semantics::{Holder, Operation, Semantics, Unit, Word};
use crate::target::{PhysReg, reg};

/// A term for each place: the chains, and then the words. The words past its end are as on entry.
#[derive(Clone)]
pub struct State(Vec<Term>);

/// The wave gets somewhere.
#[derive(Clone)]
pub struct Arrival {
    pub path: Cond,
    pub state: State,
}

/// Numbers one function's places as they turn up.
pub struct Places<'a> {
    semantics: &'a Semantics<'a>,
    numbers: FxHashMap<Word, usize>,
    /// None for a chain.
    pub words: Vec<Option<Word>>,
    initial: Vec<Term>,
    /// The scratch descriptor that the convention promises, if both functions have it there.
    descriptor: PhysReg,
    /// For each block, the places whose values are of no use outside it.
    locals: Vec<Vec<usize>>,
    /// The block that each virtual register is made and used in, under one EXEC.
    homes: Vec<Option<BlockId>>,
    /// The stack objects that only spills reach, and so are as good as registers.
    spill_slots: FxHashMap<FrameIndex, bool>,
}

impl<'a> Places<'a> {
    pub fn new(semantics: &'a Semantics<'a>, descriptor: PhysReg, terms: &mut Terms) -> Self {
        let func = semantics.func;
        let mut places = Self {
            semantics,
            numbers: FxHashMap::default(),
            words: vec![None; Chain::ALL.len()],
            initial: Chain::ALL.iter().map(|chain| memory::initial(terms, *chain)).collect(),
            descriptor,
            locals: vec![Vec::new(); func.blocks().len()],
            homes: homes(semantics),
            spill_slots: FxHashMap::default(),
        };
        // A call clobbers the registers that have a place.
        let mut named = vec![reg::EXEC, reg::MODE, reg::SCC, reg::VCC, reg::M0];
        for inst in func.all_insts().map(|id| &func[id]).filter(|inst| !inst.is_debug()) {
            named.extend(inst.regs().filter_map(|it| it.reg.phys()));
            for object in inst.operands.iter().filter_map(|it| it.frame_index()) {
                let is_spill = matches!(semantics.operation(inst), Some(Operation::Spill(..)));
                let is_own = matches!(object, FrameIndex::Stack(_))
                    && func.frame[object].kind == ObjectKind::SpillSlot;
                *places.spill_slots.entry(object).or_insert(is_own) &= is_spill;
            }
        }
        named.sort_unstable();
        named.dedup();
        for reg in named.into_iter().flat_map(PhysReg::dword_parts) {
            places.number(Word::phys(reg), terms);
        }
        places
    }

    pub fn start(&self) -> State {
        State(self.initial.clone())
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    pub fn is_spill_slot(&self, object: FrameIndex) -> bool {
        self.spill_slots.get(&object) == Some(&true)
    }

    pub fn number(&mut self, word: Word, terms: &mut Terms) -> usize {
        if let Some(&number) = self.numbers.get(&word) {
            return number;
        }
        let number = self.len();
        self.initial.push(self.on_entry(word, terms));
        self.words.push(Some(word));
        self.numbers.insert(word, number);
        if let Holder::Virt(reg, _) = word.holder
            && let Some(home) = self.homes[reg.index()]
        {
            self.locals[self.semantics.func[home].number].push(number);
        }
        number
    }

    pub fn on_entry(&self, word: Word, terms: &mut Terms) -> Term {
        let (cx, func) = (self.semantics.cx, self.semantics.func);
        let reg = match word.holder {
            Holder::Phys(reg) => reg,
            Holder::ScratchDescriptor(dword) => return self.descriptor_dword(dword, terms),
            Holder::Virt(reg, dword) => return undefined(terms, (name_of(func, reg), dword)),
            Holder::Slot(object, dword) => return undefined(terms, (object, dword)),
        };
        match reg {
            reg::MODE => terms.constant(Mode::new(cx.target, func.info.mode).register.into()),
            reg::SCC => terms.symbol("$scc", Spread::Uniform, 1),
            reg::EXEC_LO | reg::EXEC_HI if reg == reg::EXEC_LO || !cx.target.is_wave32() => {
                let is_on = terms.symbol("the lane is on", Spread::ByLane, 1);
                let is_on = terms.truth(is_on);
                terms.mask(is_on, u8::from(reg == reg::EXEC_HI))
            }
            _ if self.descriptor.contains(reg) => {
                self.descriptor_dword(reg.index() - self.descriptor.index(), terms)
            }
            _ => terms.symbol(&reg.to_string(), Spread::of(word.unit), 32),
        }
    }

    fn descriptor_dword(&self, dword: u32, terms: &mut Terms) -> Term {
        match dword {
            3 => terms.constant(self.semantics.cx.target.scratch_descriptor_flags().into()),
            _ => terms.symbol(
                &format!("dword {dword} of the scratch descriptor"),
                Spread::Uniform,
                32,
            ),
        }
    }

    pub fn get(&self, state: &State, place: usize) -> Term {
        state.0.get(place).copied().unwrap_or(self.initial[place])
    }

    pub fn set(&self, state: &mut State, place: usize, term: Term) {
        if place >= state.0.len() {
            state.0.extend(&self.initial[state.0.len()..]);
        }
        state.0[place] = term;
    }

    pub fn read(&mut self, state: &State, word: Word, terms: &mut Terms) -> Term {
        let place = self.number(word, terms);
        self.get(state, place)
    }

    /// The lanes that are on.
    pub fn exec(&mut self, Arrival { path, state }: &Arrival, terms: &mut Terms) -> Cond {
        let halves =
            [reg::EXEC_LO, reg::EXEC_HI].map(|half| self.read(state, Word::phys(half), terms));
        let lanes = terms.lanes_of(halves);
        terms.conds.given(lanes, *path)
    }

    pub fn forget_locals(&self, state: &mut State, block: BlockId) {
        for &place in &self.locals[self.semantics.func[block].number] {
            self.set(state, place, self.initial[place]);
        }
    }

    /// Where ways meet. No two of them can both be taken.
    pub fn merge(&self, mut arrivals: Vec<Arrival>, terms: &mut Terms) -> Option<Arrival> {
        let mut all = arrivals.pop()?;
        for Arrival { path, state } in arrivals {
            let either = terms.conds.or(path, all.path);
            let cond = terms.conds.given(path, either);
            terms.conds.burn(self.len() / 16);
            for (place, word) in self.words.iter().enumerate() {
                let (own, others) = (self.get(&state, place), self.get(&all.state, place));
                let merged = match word {
                    _ if own == others => continue,
                    Some(Word { unit: Unit::Vector, .. }) => terms.choose(cond, own, others),
                    Some(_) => terms.choose_scalar(cond, own, others),
                    None => match () {
                        () if memory::past_idle_stores(terms, own, all.path, others) => own,
                        () if memory::past_idle_stores(terms, others, path, own) => others,
                        () => terms.choose(cond, own, others),
                    },
                };
                self.set(&mut all.state, place, merged);
            }
            all.path = either;
        }
        Some(all)
    }
}

impl Spread {
    pub fn of(unit: Unit) -> Self {
        if unit == Unit::Scalar { Self::Uniform } else { Self::ByLane }
    }
}

/// One for each `origin`, so that it is the same in both functions where that is.
pub fn undefined(terms: &mut Terms, origin: impl std::hash::Hash) -> Term {
    terms.add(Node::Undefined(FxBuildHasher.hash_one(origin) >> 1))
}

pub fn name_of(func: &Function, reg: VirtReg) -> (Option<u32>, Option<&str>) {
    let info = &func.vregs[reg];
    (info.written_number, info.name.map(|name| &func.names[name]))
}

fn homes(semantics: &Semantics) -> Vec<Option<BlockId>> {
    let func = semantics.func;
    // A register's block, and the number of writes to EXEC before it; None once it has left them.
    let mut seen: Vec<Option<Option<(BlockId, u32)>>> = vec![None; func.vregs.len()];
    let mut written = vec![false; func.vregs.len()];
    for &block in func.blocks() {
        let mut epoch = 0;
        for id in func.insts(block).filter(|&id| !func[id].is_debug()) {
            let inst = &func[id];
            let is_structured = inst.writes(reg::EXEC)
                || semantics.is_terminator(inst)
                || semantics.is_whole_wave(id);
            let (uses, defs) =
                (inst.uses().map(|it| (it, false)), inst.defs().map(|it| (it, true)));
            for (operand, is_def) in uses.chain(defs) {
                let Some(reg) = operand.reg.virt() else { continue };
                // A write to a part keeps the rest, which may come from the turn before.
                let is_made = written[reg.index()] || is_def && !operand.reads();
                written[reg.index()] |= is_def;
                let here =
                    Some((block, epoch)).filter(|_| is_made && !inst.is_phi() && !is_structured);
                let home = seen[reg.index()].get_or_insert(here);
                *home = home.filter(|_| *home == here);
            }
            epoch += u32::from(is_structured);
        }
    }
    seen.into_iter().map(|home| Some(home??.0)).collect()
}
