//! From cells that differ to a counterexample.

use rustc_hash::FxHashSet;

use crate::check::checker::Checker;
use crate::check::state::history::Writer;
use crate::check::state::machine::Active;
use crate::check::state::places::Class;
use crate::check::state::store::{Cell, LANES, StepId, lanes_of};
use crate::check::values::value::{Traits, Value};
use crate::check::verdict::{Finding, Kind, Lanes};
use crate::diagnostic::Span;
use crate::mir::Inst;
use crate::target::PhysReg;

pub struct Damage {
    lanes: Lanes,
    /// The values may be equal all the same.
    is_vague: bool,
    writer: Option<Writer>,
    /// The first lane that is wrong.
    lane: u8,
}

impl Damage {
    pub fn has_idle_lanes(&self) -> bool {
        self.lanes != Lanes::Active
    }
}

impl Checker<'_> {
    /// Compares, class by class, what is wanted with what is found, in the lanes of `active`.
    pub fn damage(&mut self, cells: &[(Class, Cell, Cell)], active: Active) -> Option<Damage> {
        let differences = cells.iter().filter(|(_, wanted, found)| wanted != found);
        differences
            .filter_map(|(class, wanted, found)| self.difference(*class, wanted, found, active))
            .reduce(|one, other| {
                let lanes = match (one.lanes, other.lanes) {
                    (Lanes::Numbered(one), Lanes::Numbered(other)) => Lanes::Numbered(one | other),
                    (Lanes::Numbered(_), class) | (class, Lanes::Numbered(_)) => class,
                    _ => Lanes::All,
                };
                Damage { lanes, is_vague: one.is_vague && other.is_vague, ..one }
            })
    }

    fn difference(
        &mut self,
        class: Class,
        wanted: &Cell,
        found: &Cell,
        active: Active,
    ) -> Option<Damage> {
        let terms = &mut self.world.terms;
        let mut is_vague = true;
        let mut differ = |mut wanted: Value, mut found: Value| {
            if let Active::Unknown(mask) = active {
                (wanted, found) = (terms.inside(mask, wanted), terms.inside(mask, found));
            }
            let differs = !terms.satisfies(wanted, found);
            is_vague &= !differs || (wanted.traits() | found.traits()).contains(Traits::VAGUE);
            differs
        };
        let wave = u64::MAX >> (LANES as u32 - self.world.cx.target.wave_size());
        let mask = if let Active::Numbered(mask) = active { mask } else { wave };
        let wrong = lanes_of(mask).filter(|&lane| differ(wanted.lane(lane), found.lane(lane)));
        let wrong = wrong.fold(0_u64, |wrong, lane| wrong | 1 << lane);
        let lanes = match wrong {
            0 => return None,
            wrong if wrong.count_ones() <= wave.count_ones() / 2 => Lanes::Numbered(wrong),
            _ if class == Class::Running => Lanes::Active,
            _ => Lanes::Inactive,
        };
        Some(Damage { lanes, is_vague, writer: found.writer, lane: wrong.trailing_zeros() as u8 })
    }

    /// `describe` is given the words for what is wrong: `$sgpr4`, or `the inactive lanes of
    /// $vgpr1`.
    pub fn finding(
        &self,
        kind: Kind,
        needed: Span,
        reg: PhysReg,
        damage: &Damage,
        describe: impl Fn(&str) -> String,
    ) -> Finding {
        let lanes = Some(damage.lanes).filter(|_| reg.is_vector());
        let what = match lanes {
            None => reg.to_string(),
            Some(lanes @ (Lanes::Active | Lanes::Inactive)) => format!("the {lanes} of {reg}"),
            Some(lanes) => format!("{lanes} of {reg}"),
        };
        let finding = if damage.is_vague {
            Finding::new(Kind::UnknownValue, needed, format!("the checker lost track of {what}"))
        } else {
            Finding::new(kind, needed, describe(&what))
        };
        let trail = self.trail(damage.writer, damage.lane, needed);
        Finding { register: Some(reg), lanes, trail, ..finding }
    }

    /// Adds a finding about what `reg` now holds.
    pub fn report(&mut self, finding: Finding, reg: impl Into<Option<PhysReg>>) {
        let register = reg.into();
        let trail = self.trail(register.and_then(|reg| self.writer_of(reg)), 0, finding.needed);
        self.findings.add(Finding { register, trail, ..finding });
    }

    /// The last instruction to write any part of `reg`.
    pub fn last_to_write(&self, reg: PhysReg) -> Option<&Inst> {
        Some(&self.world.after[self.steps[self.writer_of(reg)?.step.index()].after()?])
    }

    fn writer_of(&self, reg: PhysReg) -> Option<Writer> {
        let places = (0..reg.dwords()).filter_map(|dword| self.world.places.register(reg, dword));
        places.filter_map(|place| self.state.after.store.get(place).writer).max()
    }

    fn trail(&self, writer: Option<Writer>, lane: u8, needed: Span) -> Vec<Span> {
        let steps = self.world.history.trail(writer, lane).into_iter();
        let mut seen = FxHashSet::from_iter([needed]);
        steps.filter_map(|step| self.span_of(step)).filter(|&span| seen.insert(span)).collect()
    }

    pub fn span_of(&self, step: StepId) -> Option<Span> {
        Some(self.world.after[self.steps[step.index()].after()?].span)
    }
}
