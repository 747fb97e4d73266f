//! What must be the same where the two functions end.

use rustc_hash::FxHashMap;

use super::conditions::Cond;
use super::instruction::Ending;
use super::machine::Made;
use super::memory::{Chain, address_bits};
use super::terms::{Term, Terms};
use super::walk::{Exit, Walk};
use super::{Outcome, Prover};
use crate::semantics::{Holder, Unit, Word};
use crate::target::{PhysReg, abi, reg};
use crate::validate::{AFTER, BEFORE, Doubt, Pair};

impl Prover<'_> {
    pub fn compare_exits(&mut self) -> Outcome {
        let [before, after] = self.walks.each_mut().map(|walk| std::mem::take(&mut walk.exits));
        let is_lowered = self.walks.each_ref().map(|walk| walk.semantics.is_lowered());
        for old in &before {
            let mut rest = old.at.path;
            for new in &after {
                let path = self.terms.conds.and(old.at.path, new.at.path);
                rest = self.terms.conds.without(rest, path);
                if path != Cond::FALSE {
                    let (walks, terms) = (&mut self.walks, &mut self.terms);
                    let same =
                        Meeting { walks, terms, exits: [old, new], path, is_lowered }.compare();
                    same.map_err(|what| {
                        Doubt::new(format!("{what} is not seen to be the same"))
                            .at(BEFORE, old.span)
                            .at(AFTER, new.span)
                    })?;
                }
            }
            if rest != Cond::FALSE {
                return Err(Doubt::new("it is not seen to end where it did").at(BEFORE, old.span));
            }
        }
        Ok(())
    }

    /// A load that is made where it was not may fault, and a new claim about an access may be false.
    pub fn compare_loads(&mut self) -> Outcome {
        let [before, after] = std::mem::take(&mut self.loads.made);
        let place = |it: &Made| (address_bits(it.access.space), it.access.address, it.access.bytes);
        let key = |it: &Made| (place(it), it.align, it.is_invariant);
        let mut made = FxHashMap::default();
        for old in &before {
            let lanes = made.entry(key(old)).or_insert(Cond::FALSE);
            *lanes = self.terms.conds.or(*lanes, old.access.lanes);
        }
        for new in &after {
            let known = made.get(&key(new)).copied().unwrap_or(Cond::FALSE);
            let mut rest = self.terms.conds.without(new.access.lanes, known);
            let says_as_much = |old: &&Made| {
                address_bits(old.access.space) == address_bits(new.access.space)
                    && old.access.bytes >= new.access.bytes
                    && old.align >= new.align
                    && old.is_invariant >= new.is_invariant
            };
            for old in before.iter().filter(says_as_much) {
                if rest == Cond::FALSE || !self.terms.conds.burn(1) {
                    break;
                }
                let same = self.terms.refined(old.access.address, new.access.address);
                let covered = self.terms.conds.and(same, old.access.lanes);
                rest = self.terms.conds.without(rest, covered);
            }
            if rest != Cond::FALSE {
                let reason = "this access is not seen to have been made so before";
                return Err(Doubt::new(reason).at(AFTER, new.span));
            }
        }
        Ok(())
    }
}

/// An exit of each function, on a path that takes both.
struct Meeting<'m, 'a> {
    walks: &'m mut Pair<Walk<'a>>,
    terms: &'m mut Terms,
    exits: Pair<&'m Exit>,
    path: Cond,
    is_lowered: Pair<bool>,
}

/// The error names what differs.
type Same = Result<(), String>;

impl Meeting<'_, '_> {
    fn compare(mut self) -> Same {
        let [old, new] = self.exits;
        if std::mem::discriminant(&old.ending) != std::mem::discriminant(&new.ending) {
            return Err("the way that it ends".into());
        }
        for chain in Chain::ALL {
            let terms = [BEFORE, AFTER].map(|side| {
                self.walks[side].places.get(&self.exits[side].at.state, chain as usize)
            });
            self.require(terms, self.path, || chain.name().into())?;
        }
        let exec = self.walks[BEFORE].places.exec(&old.at, self.terms);
        let active = self.terms.conds.and(exec, self.path);
        let is_return = matches!(old.ending, Ending::Return(_));
        for (index, (operand, dwords)) in old.results.iter().enumerate() {
            let name =
                || operand.reg.phys().map_or(format!("result {index}"), |reg| reg.to_string());
            let others = match (operand.reg.phys(), new.results.get(index)) {
                (Some(reg), _) if is_return || old.ending == Ending::Epilog => {
                    let (from, len) =
                        (reg.unit_range().start as u8 % 2 * 16, reg.bits().min(32) as u8);
                    let whole: Vec<_> =
                        reg.dword_parts().map(|part| self.read(AFTER, part)).collect();
                    whole.into_iter().map(|dword| self.terms.slice(dword, from, len)).collect()
                }
                (_, other) => {
                    Vec::from_iter(other.iter().flat_map(|it| &it.1).map(|dword| dword.0))
                }
            };
            if others.len() != dwords.len() {
                return Err(name());
            }
            for (&(dword, unit), other) in dwords.iter().zip(others) {
                self.require(
                    [dword, other],
                    if unit == Unit::Vector { active } else { self.path },
                    name,
                )?;
            }
        }
        if is_return || old.ending == Ending::TailCall { self.convention() } else { Ok(()) }
    }

    fn read(&mut self, side: usize, reg: PhysReg) -> Term {
        self.walks[side].places.read(&self.exits[side].at.state, Word::phys(reg), self.terms)
    }

    fn agreement(&mut self, pair: Pair<Term>, lanes: Cond) -> Cond {
        let [old, new] = pair.map(|term| self.terms.on_path(term, self.path));
        let [old, new] = [old, new].map(|term| self.terms.in_lanes(term, lanes));
        self.terms.refined(old, new)
    }

    fn require(&mut self, pair: Pair<Term>, lanes: Cond, name: impl FnOnce() -> String) -> Same {
        let agreement = self.agreement(pair, lanes);
        if self.terms.conds.implies(lanes, agreement) { Ok(()) } else { Err(name()) }
    }

    /// What the caller relies on.
    fn convention(&mut self) -> Same {
        let [semantics, new_semantics] =
            [self.walks[BEFORE].semantics, self.walks[AFTER].semantics];
        let addresses = [BEFORE, AFTER].map(|side| {
            let [low, high] = abi::RETURN_ADDRESS.map(|half| match self.is_lowered[side] {
                true => self.read(side, half),
                false => self.walks[side].places.on_entry(Word::phys(half), self.terms),
            });
            match self.exits[side].ending {
                Ending::Return(Some(address)) => address,
                _ => self.terms.join(low, 32, high, 64),
            }
        });
        self.require(addresses, self.path, || "the return address".into())?;
        let pointer = semantics.func.info.stack_pointer;
        for reg in semantics.cx.target.exec().dword_parts().chain([reg::MODE, pointer]) {
            let pair = [BEFORE, AFTER].map(|side| self.read(side, reg));
            self.require(pair, self.path, || reg.to_string())?;
        }
        if self.is_lowered[BEFORE] && !self.is_lowered[AFTER] {
            return Err("whether its frame is lowered".into());
        }

        let halves = [reg::EXEC_LO, reg::EXEC_HI]
            .map(|it| self.walks[AFTER].places.on_entry(Word::phys(it), self.terms));
        let active = self.terms.lanes_of(halves);
        let inactive = self.terms.conds.without(self.path, active);
        let saves = |func: &crate::mir::Function, reg| {
            func.frame.callee_saved.iter().any(|it| it.reg.overlaps(reg))
        };
        let mut words: Vec<_> = self
            .walks
            .iter()
            .flat_map(|walk| walk.places.words.iter().flatten().copied())
            .collect();
        words.retain(|word| matches!(word.holder, Holder::Phys(_)));
        for word in words {
            let Holder::Phys(reg) = word.holder else { continue };
            let is_result =
                self.exits[BEFORE].results.iter().any(|it| it.0.reg.overlaps(reg.into()));
            let was_kept = self.is_lowered[BEFORE] || saves(semantics.func, reg);
            let is_saved = !is_result && semantics.callee_saved().iter().any(|it| it.overlaps(reg));
            let lanes = match word.unit {
                _ if !was_kept && !self.is_lowered[AFTER] && !saves(new_semantics.func, reg) => {
                    continue;
                }
                _ if is_saved => self.path,
                Unit::Vector => inactive,
                Unit::Scalar => continue,
            };
            let (first, [old, new]) = (
                self.walks[AFTER].places.on_entry(word, self.terms),
                [BEFORE, AFTER].map(|side| self.read(side, reg)),
            );
            let restored = self.agreement([first, new], lanes);
            let as_before = if was_kept { self.agreement([old, new], lanes) } else { Cond::FALSE };
            let either = self.terms.conds.or(restored, as_before);
            if !self.terms.conds.implies(lanes, either) {
                return Err(format!("what the caller has in {reg}"));
            }
        }
        Ok(())
    }
}
