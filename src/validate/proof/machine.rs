//! One function's registers and memory, on one path.

use rustc_hash::FxHashMap;

use super::conditions::Cond;
use super::memory::{self, Access, Chain, address_bits};
use super::state::{Arrival, Places, name_of, undefined};
use super::terms::{Function, Setting, Spread, Term, Terms};
use crate::diagnostic::Span;
use crate::mir::{
    Address, AddressKind, AddressSpace, Align, FrameIndex, Inst, MemFlags, Ordering, Preloaded, Reg,
};
use crate::semantics::{Given, Holder, Location, Meaning, Op, Semantics, Space, Ty, Unit, Word};
use crate::target::{OpName, reg};
use crate::validate::{BEFORE, Pair};

/// From the address that `S_GETPC_B64` gives to the literal of the instruction after it.
const LITERAL_DISTANCE: i64 = 4;

pub struct Machine<'m, 'a> {
    pub side: usize,
    pub semantics: &'a Semantics<'a>,
    pub terms: &'m mut Terms,
    pub places: &'m mut Places<'a>,
    pub loads: &'m mut Loads,
    pub at: Arrival,
    /// None on an edge.
    pub inst: Option<&'a Inst>,
    /// How many undefined values the instruction has made.
    pub undefined: u32,
    /// The bytes of code since the block's last `S_GETPC`.
    pub since_getpc: Option<u64>,
}

/// An access, and what must be so for it to be defined.
#[derive(Clone, Copy)]
pub struct Made {
    pub access: Access,
    pub align: Align,
    pub is_invariant: bool,
    pub span: Span,
}

/// The loads that could fault and the generic accesses, of both functions.
#[derive(Default)]
pub struct Loads {
    pub made: Pair<Vec<Made>>,
    /// The addresses of what never changes, as the function before the pass says: in which lanes,
    /// and how many loads it had made when it last said so.
    invariant: FxHashMap<(Term, u8), (Cond, usize)>,
}

impl Loads {
    /// Forgets all but the first `len` that one function has made.
    pub fn truncate(&mut self, side: usize, len: usize) {
        self.made[side].truncate(len);
        self.invariant.retain(|_, claim| side != BEFORE || claim.1 < len);
    }
}

impl Machine<'_, '_> {
    pub fn read(&mut self, word: Word) -> Term {
        let term = self.places.read(&self.at.state, word, self.terms);
        if word.unit == Unit::Scalar { self.terms.on_path(term, self.at.path) } else { term }
    }

    /// `lanes` are on the path.
    pub fn write(&mut self, word: Word, bits: u32, value: Term, lanes: Cond) {
        let place = self.places.number(word, self.terms);
        let (old, mut new) =
            (self.places.get(&self.at.state, place), self.terms.slice(value, 0, 32));
        if bits != u32::MAX {
            let kept = self.terms.in_lanes(old, lanes);
            new = self.terms.spliced(bits.into(), new, kept);
        }
        if word.unit == Unit::Vector {
            let lanes = self.terms.conds.given(lanes, self.at.path);
            new = self.terms.choose(lanes, new, old);
        }
        self.places.set(&mut self.at.state, place, new);
    }

    /// The lanes that are on, on the path.
    pub fn active(&mut self) -> Cond {
        let exec = self.places.exec(&self.at, self.terms);
        self.terms.conds.and(exec, self.at.path)
    }

    pub fn undefined(&mut self) -> Term {
        let result = self.inst.and_then(|inst| inst.defs().next()).map(|it| it.reg);
        let name = result.and_then(Reg::virt).map(|reg| name_of(self.semantics.func, reg));
        self.undefined += 1;
        undefined(self.terms, (name, result.and_then(Reg::phys), !self.undefined))
    }

    /// What `S_GETPC_B64` and two additions make of a symbol that is relative to the code.
    fn past_getpc(&mut self, symbol: Address) -> Meaning<Term> {
        let pc = self.given(Given::NextInstruction)?;
        let [pc_low, pc_high] = [0, 32].map(|from| self.terms.slice(pc, from, 32));
        let [low, high] = ["-lo", "-hi"].map(|half| {
            let flags = symbol.flags.name().replace("-lo", half);
            let name =
                self.symbol_name(symbol, &flags, symbol.offset.wrapping_add(LITERAL_DISTANCE));
            let whole = self.terms.symbol(&name, Spread::Uniform, 64);
            self.terms.slice(whole, 0, 32)
        });
        let at = Setting { spread: Spread::Uniform, care: self.at.path, mode: Term::ZERO };
        let carry = self.terms.apply(Op::AddOverflows, Ty::U32, &[pc_low, low], at);
        let sum_low = self.terms.sum(32, 0, &[(pc_low, 1), (low, 1)]);
        let sum_high = self.terms.sum(32, 0, &[(pc_high, 1), (high, 1), (carry, 1)]);
        Ok(self.terms.join(sum_low, 32, sum_high, 64))
    }

    fn symbol_name(&self, symbol: Address, flags: &str, offset: i64) -> String {
        let names = &self.semantics.func.names;
        let name = if symbol.kind == AddressKind::Absolute { "" } else { &names[symbol.name] };
        format!("{:?} {name:?} {flags} {offset}", symbol.kind)
    }

    pub fn given(&mut self, given: Given) -> Meaning<Term> {
        let func = self.semantics.func;
        let (name, bits) = match given {
            Given::AbsoluteSymbol(symbol) if symbol.flags.name().ends_with("rel32-lo") => {
                return self.past_getpc(symbol);
            }
            Given::AbsoluteSymbol(symbol) => (
                format!("all of {}", self.symbol_name(symbol, symbol.flags.name(), symbol.offset)),
                64,
            ),
            Given::Symbol(symbol) => {
                let flags = symbol.flags.name();
                let distance = self.since_getpc.map_or(-1, u64::cast_signed);
                let offset =
                    symbol.offset.wrapping_sub(if flags.contains("rel") { distance } else { 0 });
                (self.symbol_name(symbol, flags, offset), 64)
            }
            Given::Object(object) => {
                let it = &func.frame[object];
                let id = it.declared.map(|declared| declared.0);
                match object {
                    FrameIndex::Fixed(_) => (format!("the caller's stack at {}", it.offset), 32),
                    FrameIndex::Stack(_) => (
                        format!(
                            "%stack.{id:?} {} {:?} {:?}",
                            it.size, it.alignment, it.local_offset
                        ),
                        32,
                    ),
                }
            }
            Given::Aperture(_) | Given::WaveInGroup => (format!("{given:?}"), 32),
            Given::DynamicLds => (format!("{given:?} {}", func.info.lds_size), 32),
            Given::NextInstruction | Given::ReturnAddress | Given::Preloaded(_) => {
                (format!("{given:?}"), 64)
            }
        };
        let is_by_lane = matches!(
            given,
            Given::Preloaded(
                Preloaded::WorkItemIdX | Preloaded::WorkItemIdY | Preloaded::WorkItemIdZ
            )
        );
        Ok(self.terms.symbol(
            &name,
            if is_by_lane { Spread::ByLane } else { Spread::Uniform },
            bits,
        ))
    }

    pub fn chain(&mut self, chain: Chain) -> Term {
        let term = self.places.get(&self.at.state, chain as usize);
        self.terms.in_lanes(term, self.at.path)
    }

    /// Something happens that depends on these chains and arguments, and changes the chains.
    pub fn effect(&mut self, name: &str, chains: &[Chain], arguments: &[Term]) -> Term {
        let mut all: Vec<Term> = chains.iter().map(|&chain| self.chain(chain)).collect();
        all.extend(arguments);
        let name = self.terms.label(name);
        let effect = self.terms.call(Function::Named(name), &all);
        for &chain in chains {
            let link =
                self.terms.call(Function::Output(!(chain as u32), Spread::Uniform), &[effect]);
            self.places.set(&mut self.at.state, chain as usize, link);
        }
        effect
    }

    /// The word that stands for a spill slot's bytes.
    fn spilled(&self, at: Location) -> Option<Word> {
        let inst = self.inst?;
        let object =
            inst.operands.get(1)?.frame_index().filter(|&it| self.places.is_spill_slot(it))?;
        let start =
            inst.named(self.semantics.cx.desc(inst), OpName::Offset).and_then(|it| it.imm());
        let offset = at.offset.wrapping_add(start.unwrap_or(0) as u32);
        Some(Word { holder: Holder::Slot(object, offset / 4), unit: Unit::Vector })
    }

    fn access(&mut self, at: Location, mut address: Term, bytes: u8, lanes: Cond) -> Access {
        let (mut space, high) = (at.space, self.terms.slice(address, 32, 32));
        for small in [Space::Lds, Space::Scratch] {
            if space == Space::Flat && self.given(Given::Aperture(small)) == Ok(high) {
                space = small;
            }
        }
        address = self.terms.slice(address, 0, address_bits(space));
        address = self.terms.sum(address_bits(space), at.offset.into(), &[(address, 1)]);
        let access = Access { space, address, bytes, lanes };
        self.note_claims(access, at.offset);
        access
    }

    /// A generic access is undefined unless it is as its memory operand says.
    fn note_claims(&mut self, access: Access, offset: u32) {
        let Some(inst) = self.inst.filter(|inst| inst.opcode.is_generic()) else { return };
        if let [it] = inst.memory[..] {
            let is_invariant =
                it.flags.contains(MemFlags::INVARIANT) || it.space == AddressSpace::CONSTANT;
            let is_safe = self.side == BEFORE && it.flags.contains(MemFlags::DEREFERENCEABLE);
            let access =
                Access { lanes: if is_safe { Cond::TRUE } else { access.lanes }, ..access };
            let align = it.align().at_offset(offset.into());
            self.loads.made[self.side].push(Made { access, align, is_invariant, span: inst.span });
        }
    }

    /// The chains that a volatile or an atomic access keeps its place in, and how it is ordered.
    fn ordering(&self, space: Space) -> Option<(Vec<Chain>, String)> {
        let memory = &self.inst?.memory;
        let it = memory
            .iter()
            .find(|it| it.flags.contains(MemFlags::VOLATILE) || it.ordering.is_some())?;
        let is_fence =
            !matches!(it.ordering, None | Some(Ordering::Unordered | Ordering::Monotonic));
        let chains =
            [Chain::of(if is_fence { Space::Flat } else { space }), &[Chain::World]].concat();
        Some((
            chains,
            format!(
                "{:?} {:?} {:?}",
                it.ordering,
                it.failure_ordering,
                it.scope.map(|scope| &self.semantics.func.names[scope])
            ),
        ))
    }

    pub fn load(&mut self, at: Location, address: Term, bytes: u8, lanes: Cond) -> Term {
        if let Some(word) = self.spilled(at) {
            let dword = self.read(word);
            return self.terms.slice(dword, 0, 8 * bytes);
        }
        let access = self.access(at, address, bytes, lanes);
        if let Some((chains, ordering)) = self.ordering(access.space) {
            let all = self.terms.across(lanes, &[access.address]);
            let effect = self.effect(
                &format!("load {bytes} {:?} {ordering}", access.space),
                &chains,
                &[all],
            );
            let dword = self.terms.call(Function::Output(0, Spread::of(at.unit)), &[effect]);
            return self.terms.slice(dword, 0, 8 * bytes);
        }
        let is_invariant = address_bits(access.space) == 64 && self.note_load(access);
        let mut arguments = Vec::new();
        for &chain in Chain::of(access.space) {
            let now = self.chain(chain);
            arguments.push(match is_invariant {
                true => memory::initial(self.terms, chain),
                false => memory::seen_by(self.terms, now, access, self.at.path),
            });
        }
        arguments.push(access.address);
        self.terms.call(Function::Load(access.space, bytes), &arguments)
    }

    /// Returns whether what it loads never changes. Only the function before the pass is believed.
    fn note_load(&mut self, access: Access) -> bool {
        let claims = self.inst.iter().flat_map(|inst| &inst.memory);
        let claims: Vec<_> =
            claims.filter(|it| self.side == BEFORE && it.flags.contains(MemFlags::LOAD)).collect();
        let all_say = |flag| !claims.is_empty() && claims.iter().all(|it| it.flags.contains(flag));
        let is_constant =
            !claims.is_empty() && claims.iter().all(|it| it.space == AddressSpace::CONSTANT);
        let lanes = if all_say(MemFlags::DEREFERENCEABLE) { Cond::TRUE } else { access.lanes };
        let (Loads { made, invariant }, conds) = (&mut *self.loads, &mut self.terms.conds);
        let key = (access.address, access.bytes);
        if is_constant || all_say(MemFlags::INVARIANT) {
            let known = invariant.get(&key).map_or(Cond::FALSE, |claim| claim.0);
            invariant.insert(key, (conds.or(known, lanes), made[BEFORE].len()));
        }
        let span = self.inst.map(|inst| inst.span).unwrap_or_default();
        let (align, is_invariant) = (Align::BYTE, false);
        made[self.side].push(Made {
            access: Access { lanes, ..access },
            align,
            is_invariant,
            span,
        });
        invariant.get(&key).is_some_and(|claim| conds.implies(access.lanes, claim.0))
    }

    pub fn store(&mut self, at: Location, address: Term, bytes: u8, lanes: Cond, value: Term) {
        let value = self.terms.slice(value, 0, 8 * bytes);
        if let Some(word) = self.spilled(at) {
            return self.write(word, u32::MAX >> (32 - 8 * bytes), value, lanes);
        }
        if lanes == Cond::FALSE {
            return;
        }
        let access = self.access(at, address, bytes, lanes);
        let stored = self.terms.across(lanes, &[access.address, value]);
        if let Some((chains, ordering)) = self.ordering(access.space) {
            self.effect(
                &format!("store {bytes} {:?} {ordering}", access.space),
                &chains,
                &[stored],
            );
            return;
        }
        for &chain in Chain::of(access.space) {
            let old = self.chain(chain);
            let new = memory::store(self.terms, old, access, stored);
            self.places.set(&mut self.at.state, chain as usize, new);
        }
    }

    /// Returns the old value, which has `bits`.
    pub fn atomic(
        &mut self,
        at: Location,
        address: Term,
        lanes: Cond,
        name: &str,
        data: [Term; 2],
        bits: u8,
    ) -> Term {
        let access = self.access(at, address, bits / 8, lanes);
        let [one, other] = data.map(|it| self.terms.slice(it, 0, bits));
        let mode = self.read(Word::phys(reg::MODE));
        let all = self.terms.across(lanes, &[access.address, one, other, mode]);
        let (chains, ordering) =
            self.ordering(access.space).unwrap_or((Chain::ALL.to_vec(), String::new()));
        let effect = self.effect(&format!("{name} {:?} {ordering}", access.space), &chains, &[all]);
        let [low, high] =
            [0, 1].map(|half| self.terms.call(Function::Output(half, Spread::ByLane), &[effect]));
        let old = self.terms.join(low, 32, high, 64);
        self.terms.slice(old, 0, bits)
    }
}
