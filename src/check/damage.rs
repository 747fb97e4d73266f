//! From cells that differ to a counterexample.

use super::checker::Checker;
use super::machine::Active;
use super::places::{Class, is_vector};
use super::store::{Cell, LANES, StepId, lanes_of};
use super::value::{Traits, Value};
use super::verdict::{Finding, Kind, Lanes};
use crate::diagnostic::Span;
use crate::target::PhysReg;

pub struct Damage {
    lanes: Lanes,
    /// The values may be equal all the same.
    is_vague: bool,
    writer: Option<StepId>,
    source: Option<StepId>,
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
        let lanes = match wrong.fold(0_u64, |wrong, lane| wrong | 1 << lane) {
            0 => return None,
            wrong if wrong.count_ones() <= wave.count_ones() / 2 => Lanes::Numbered(wrong),
            _ if class == Class::Running => Lanes::Active,
            _ => Lanes::Inactive,
        };
        Some(Damage { lanes, is_vague, writer: found.writer, source: found.source })
    }

    /// `describe` is given the words for what is wrong: `$sgpr4`, or `the inactive lanes of $vgpr1`.
    pub fn report(
        &mut self,
        kind: Kind,
        needed: Span,
        reg: PhysReg,
        damage: &Damage,
        describe: impl Fn(&str) -> String,
    ) {
        let lanes = Some(damage.lanes).filter(|_| is_vector(reg));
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
        let (lost, origin) = (self.span_of(damage.writer), self.span_of(damage.source));
        let origin = origin.filter(|&origin| Some(origin) != lost && origin != needed);
        self.findings.add(Finding {
            register: Some(reg),
            lanes,
            lost: lost.filter(|&lost| lost != needed),
            origin,
            ..finding
        });
    }

    pub fn span_of(&self, step: Option<StepId>) -> Option<Span> {
        Some(self.world.after[self.steps.get(step?.index())?.after()?].span)
    }
}
