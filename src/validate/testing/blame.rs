//! Follows a wrong value back to the first instruction that has no counterpart before the pass.

use rustc_hash::FxHashSet;

use super::compare::Place;
use super::inputs::Input;
use super::referee::{Evidence, Referee, Ruling};
use crate::diagnostic::Span;
use crate::run::trial::{Dword, Log, Slot, Step, Subject};
use crate::validate::{AFTER, BEFORE, Counterexample, Doubt, Side};

pub fn explain(referee: &mut Referee, input: &Input) -> Result<Counterexample, Doubt> {
    // Compiled anew, the two run just as the command that repeats them does.
    *referee = Referee::new(referee.sides, std::mem::take(&mut referee.changed), input)?;
    let Ruling::Differ(evidence) = referee.rule(input)? else {
        return Err(Doubt::new("the two differed on an input, but not when it was repeated"));
    };
    let Evidence { difference, attempts } = *evidence;
    let (subjects, empty) = (&referee.subjects, Log::default());
    let logs = attempts.each_ref().map(|it| it.record.log.as_ref().unwrap_or(&empty));
    let changed = &referee.changed[AFTER];
    let mut it = Counterexample {
        what: String::new(),
        wave: difference.wave,
        lane: difference.lane,
        values: difference.values,
        seen: difference.seen,
        parting: None,
        options: target_options(referee.sides[AFTER]),
    };
    it.options.extend(input.options());
    let end = logs[AFTER].steps.len();
    let (step, wanted) = match difference.place {
        Place::Shown { name, slot, event } => {
            it.what = name;
            (attempts[AFTER].record.events[it.wave as usize][event].step, Vec::from_iter(slot))
        }
        Place::Memory(address) => {
            it.what = subjects[AFTER].describe(address);
            let [old, new] = logs.map(|log| {
                let mut touches = log.touches.iter().filter(|touch| touch.stored.is_some());
                touches.rfind(|touch| {
                    touch.address.wrapping_sub(address).wrapping_add(u64::from(touch.bytes) - 1)
                        < u64::from(touch.bytes) + 3
                })
            });
            let wave_size = referee.sides[AFTER].cx.target.wave_size();
            if let Some(item) = new.or(old).and_then(|touch| touch.item) {
                (it.wave, it.lane) = (item / wave_size, Some((item % wave_size) as usize));
            }
            let code = |side: usize, step: usize| logs[side].steps.get(step).map(|it| it.code);
            it.seen = [(BEFORE, old), (AFTER, new)]
                .map(|(side, touch)| subjects[side].span_of(code(side, touch?.step)?));
            let sources = new
                .and_then(|touch| code(AFTER, touch.step))
                .map(|code| subjects[AFTER].sources(code));
            (new.map_or(end, |touch| touch.step), sources.unwrap_or_default())
        }
        Place::Kept(reg) => {
            it.what = format!("{reg}, which the caller relies on,");
            it.options.push(format!("--print={}", reg.to_string().trim_start_matches('$')));
            (end, Vec::from_iter(subjects[AFTER].slot_of(reg)))
        }
        Place::Exec => {
            it.what = "EXEC".into();
            (end, Slot::EXEC.to_vec())
        }
        Place::Calls | Place::Unpaired | Place::Mode => {
            it.what = "it does not come to the calls and the assembly that it did".into();
            (end, Vec::new())
        }
        Place::Stop => {
            it.what = attempts[AFTER].stop.as_ref().map(ToString::to_string).unwrap_or_default();
            (end, Vec::new())
        }
    };
    let trail =
        Trail { subject: &subjects[AFTER], wave: it.wave, lane: it.lane.unwrap_or(0), changed };
    it.parting = trail.parting(logs[BEFORE], &logs[AFTER].steps[..step.min(end)], wanted);
    it.seen[AFTER] = it.seen[AFTER].or(Some(referee.sides[AFTER].func.span));
    Ok(it)
}

fn target_options(Side { file, func, .. }: Side) -> Vec<String> {
    let options = file.options();
    let all = [
        options.release.map(|release| format!("--llvm={release}")),
        options.triple.as_ref().map(|triple| format!("-mtriple={triple}")),
        options.cpu.as_ref().map(|cpu| format!("-mcpu={cpu}")),
        (!options.features.is_empty()).then(|| format!("-mattr={}", options.features)),
        Some(format!("--function={}", func.name)),
    ];
    all.into_iter().flatten().collect()
}

struct Trail<'t> {
    subject: &'t Subject<'t>,
    wave: u32,
    lane: usize,
    changed: &'t FxHashSet<Span>,
}

impl Trail<'_> {
    fn value(&self, dword: &Dword) -> [u32; 2] {
        dword[self.lane % dword.len()]
    }

    /// Of the steps that feed `wanted`, the first changed one whose result the lane never had
    /// before the pass. The lane may also have gone another way, with no such value to show for it.
    fn parting(&self, before: &Log, steps: &[Step], wanted: Vec<Slot>) -> Option<(Span, String)> {
        let old =
            before.steps.iter().filter(|step| step.wave == self.wave).flat_map(|it| &it.written);
        let known: FxHashSet<u32> = old.map(|(_, dword)| self.value(dword)[0]).collect();
        let own = || steps.iter().filter(|step| step.wave == self.wave);
        let reaches =
            |step: &Step, slot: &Slot| !slot.is_vector() || step.exec >> self.lane & 1 == 1;
        let (mut wanted, mut feeding) = (FxHashSet::from_iter(wanted), Vec::new());
        for step in own().rev() {
            let writes: Vec<_> = step
                .written
                .iter()
                .filter(|(slot, _)| reaches(step, slot) && wanted.remove(slot))
                .collect();
            if !writes.is_empty() {
                wanted.extend(self.subject.sources(step.code));
            }
            feeding.extend(writes.into_iter().map(|write| (step, write)));
        }
        type Write<'s> = (&'s Step, &'s (Slot, Dword));
        let is_changed = |(step, _): &Write| {
            self.subject.is_instruction(step.code)
                && self.subject.span_of(step.code).is_some_and(|span| self.changed.contains(&span))
        };
        let is_new = |(_, (_, dword)): &Write| {
            let [bits, undefined] = self.value(dword);
            undefined == 0 && !known.contains(&bits)
        };
        let all = own().flat_map(|step| step.written.iter().map(move |write| (step, write)));
        let (step, (slot, dword)) = (feeding
            .iter()
            .copied()
            .rfind(|it| is_changed(it) && is_new(it)))
        .or_else(|| feeding.iter().copied().find(is_changed))
        .or_else(|| all.filter(|it| reaches(it.0, &it.1.0)).find(|it| is_changed(it) && is_new(it)))
        .or_else(|| feeding.iter().copied().rfind(is_new))?;
        let written =
            format!("{} becomes {:#x}", self.subject.name_of(*slot)?, self.value(dword)[0]);
        Some((self.subject.span_of(step.code)?, written))
    }
}
