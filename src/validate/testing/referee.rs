//! Rules on one input. A difference counts only if the function before the pass did nothing that
//! LLVM leaves undefined to bring it about.

use rustc_hash::FxHashSet;

use super::compare::{Difference, Place, Rules, forget_layout};
use super::inputs::Input;
use super::races::is_excused;
use crate::diagnostic::{Diagnostic, Span};
use crate::run::trial::{Attempt, Blame, Detail, Subject};
use crate::run::{Launch, Layout, Stop};
use crate::validate::{AFTER, BEFORE, Doubt, Pair, Side};

/// How many instructions a wave may run: so many, and so many for each that the function has.
const STEPS: (u64, u64) = (2000, 8);
const PATIENCE: u64 = 8;

pub struct Referee<'a> {
    pub sides: Pair<Side<'a>>,
    /// The instructions of each that the other lacks.
    pub changed: Pair<FxHashSet<Span>>,
    pub subjects: Pair<Subject<'a>>,
    /// The function before the pass, with its stack objects elsewhere.
    spread: Option<Subject<'a>>,
    /// The function after the pass, calling the others as they were before it.
    isolated: Option<Subject<'a>>,
    rules: Rules<'a>,
    /// The instructions run so far.
    pub steps: u64,
}

pub enum Ruling {
    /// With the code that each has reached.
    Agree(Pair<Vec<bool>>),
    /// The input tells nothing.
    Void(Doubt),
    /// They differ, but perhaps only because of what is not modelled.
    Suspect(Doubt),
    Differ(Box<Evidence>),
}

pub struct Evidence {
    pub difference: Difference,
    /// With their logs.
    pub attempts: Pair<Attempt>,
}

fn trouble(error: Diagnostic) -> Doubt {
    Doubt::new(format!("it cannot be run: {}", error.message()))
}

fn stopped(side: usize, stop: &Stop) -> Doubt {
    let when = if side == BEFORE { "before" } else { "after" };
    let message = stop.diagnostic().message();
    Doubt::new(format!("{when} the pass, {message}")).at(side, stop.diagnostic().span())
}

impl<'a> Referee<'a> {
    pub fn new(
        sides: Pair<Side<'a>>,
        changed: Pair<FxHashSet<Span>>,
        plain: &Input,
    ) -> Result<Self, Doubt> {
        let launch = plain.launch(&sides[BEFORE].func.name);
        let [before, after] = [BEFORE, AFTER].map(|side| {
            let Side { file, cx, func } = sides[side];
            Subject::new(file, cx, func, &launch, Layout::Packed, &changed[side])
        });
        let subjects = [before.map_err(trouble)?, after.map_err(trouble)?];
        Ok(Self {
            sides,
            changed,
            subjects,
            spread: None,
            isolated: None,
            rules: Rules::new(sides),
            steps: 0,
        })
    }

    pub fn rule(&mut self, input: &Input) -> Result<Ruling, Doubt> {
        let mut launch = input.launch(&self.sides[BEFORE].func.name);
        let items: u32 = input.workgroup_size.map_or(1, |size| size.iter().product());
        let waves = items.div_ceil(self.sides[BEFORE].cx.target.wave_size());
        let patience = if input.is_patient { PATIENCE } else { 1 };
        launch.max_steps =
            (STEPS.0 + STEPS.1 * self.subjects[BEFORE].len()) * u64::from(waves) * patience;

        let mut before = self.attempt(BEFORE, &launch, Detail::Outcome)?;
        let traps = |attempt: &Attempt| attempt.record.blame == Some(Blame::Trap);
        if let Some(stop) = before.stop.as_ref().filter(|_| !traps(&before)) {
            return Ok(Ruling::Void(stopped(BEFORE, stop)));
        }
        let is_undefined = before.record.relies_on_undefined
            || traps(&before)
            || before.record.leads_nowhere && self.rules.has_exit;
        let first_limit = launch.max_steps;
        launch.max_steps =
            4 * (before.steps + self.subjects[AFTER].len()) * u64::from(waves) + first_limit / 4;
        let after = self.attempt(AFTER, &launch, Detail::Outcome)?;
        launch.max_steps = launch.max_steps.max(first_limit);
        let agree = |before: Attempt, after: Attempt| {
            Ruling::Agree([before.record.reached, after.record.reached])
        };
        let void = |reason: &str| Ok(Ruling::Void(Doubt::new(reason)));
        if traps(&before) && traps(&after) || self.rules.difference(&before, &after).is_none() {
            return Ok(agree(before, after));
        }
        if is_undefined {
            return void("before the pass, where it goes depends on an undefined value");
        }

        let spread = self.attempt_spread(&launch)?;
        if !forget_layout(&mut before, &spread) {
            return void("before the pass, what it does depends on where its stack objects lie");
        }
        let Some(difference) = self.rules.difference(&before, &after) else {
            return Ok(agree(before, after));
        };
        if self.subjects[AFTER].calls_others() {
            let isolated = self.attempt_isolated(&launch)?;
            // The fault is a callee's, which gets a verdict of its own.
            if self.rules.difference(&before, &isolated).is_none() {
                return Ok(agree(before, isolated));
            }
        }
        if let Some(doubt) =
            self.rules.blind_spot().or_else(|| suspicion(&difference, &before, &after))
        {
            return Ok(Ruling::Suspect(doubt));
        }
        let attempts = [
            self.attempt(BEFORE, &launch, Detail::Steps)?,
            self.attempt(AFTER, &launch, Detail::Steps)?,
        ];
        if is_excused(self.sides[BEFORE], &self.subjects[BEFORE], &attempts) {
            return void("before the pass, its lanes race, or accesses meet that it says cannot");
        }
        Ok(Ruling::Differ(Box::new(Evidence { difference, attempts })))
    }

    fn attempt(&mut self, side: usize, launch: &Launch, detail: Detail) -> Result<Attempt, Doubt> {
        let attempt = self.subjects[side].attempt(launch, detail).map_err(trouble)?;
        self.steps += attempt.cost();
        Ok(attempt)
    }

    fn attempt_spread(&mut self, launch: &Launch) -> Result<Attempt, Doubt> {
        let Side { file, cx, func } = self.sides[BEFORE];
        let make = || Subject::new(file, cx, func, launch, Layout::Spread, &self.changed[BEFORE]);
        attempt_kept(&mut self.spread, make, launch, &mut self.steps)
    }

    fn attempt_isolated(&mut self, launch: &Launch) -> Result<Attempt, Doubt> {
        let [Side { file, .. }, Side { cx, func, .. }] = self.sides;
        let make = || Subject::new(file, cx, func, launch, Layout::Packed, &self.changed[AFTER]);
        attempt_kept(&mut self.isolated, make, launch, &mut self.steps)
    }
}

fn attempt_kept<'a>(
    kept: &mut Option<Subject<'a>>,
    make: impl FnOnce() -> Result<Subject<'a>, Diagnostic>,
    launch: &Launch,
    steps: &mut u64,
) -> Result<Attempt, Doubt> {
    let subject = match kept {
        Some(subject) => subject,
        None => kept.insert(make().map_err(trouble)?),
    };
    subject.attempt(launch, Detail::Outcome).inspect(|it| *steps += it.cost()).map_err(trouble)
}

/// Why a difference may be no fault.
fn suspicion(difference: &Difference, before: &Attempt, after: &Attempt) -> Option<Doubt> {
    let guess = |side: usize, attempt: &Attempt| {
        let reason = "the two differ, but only if a result is made up for this instruction, \
                      which has no meaning here";
        attempt.record.guess.map(|span| Doubt::new(reason).at(side, span))
    };
    let here = |reason| {
        Doubt::new(reason).at(BEFORE, difference.seen[BEFORE]).at(AFTER, difference.seen[AFTER])
    };
    let own = match (&difference.place, &after.stop) {
        (Place::Stop, Some(stop))
            if !matches!(after.record.blame, Some(Blame::Program | Blame::Trap)) =>
        {
            Some(stopped(AFTER, stop))
        }
        (Place::Unpaired, _) => Some(here("the values that the two show here cannot be paired")),
        (Place::Mode, _) => {
            Some(here("it leaves MODE otherwise here, which matters if what follows relies on it"))
        }
        _ => None,
    };
    guess(AFTER, after).or_else(|| guess(BEFORE, before)).or(own)
}
