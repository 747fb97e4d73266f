//! Runs both functions on the same inputs, and compares what can be seen of the runs.

mod blame;
mod compare;
mod inputs;
mod races;
mod referee;
mod shrink;

use rustc_hash::FxHashSet;

use super::changes::changed;
use super::{AFTER, BEFORE, Doubt, Pair, Side, Verdict};
use crate::diagnostic::Span;
use inputs::{Input, Inputs};
use referee::{Referee, Ruling};

/// When testing stops: at so many inputs, or so many instructions run, whichever comes first.
#[derive(Clone, Copy)]
struct Effort {
    inputs: usize,
    steps: u64,
}

/// Once every changed instruction has been reached.
const USUAL: Effort = Effort { inputs: 192, steps: 150_000 };
const MOST: Effort = Effort { inputs: 2048, steps: 1_500_000 };
/// Long functions get these even past the usual effort.
const FEWEST_INPUTS: usize = 24;
/// If none of so many tells anything, no other is likely to.
const FRUITLESS_INPUTS: usize = 64;

/// `unproved` is what stood in the way of a proof.
pub fn test(sides: Pair<Side>, unproved: Doubt) -> Verdict {
    Search::new(sides).and_then(|search| search.verdict(unproved)).unwrap_or_else(Verdict::Unknown)
}

struct Search<'a> {
    referee: Referee<'a>,
    inputs: Inputs,
    changed: Pair<FxHashSet<Span>>,
    unreached: Pair<FxHashSet<Span>>,
    /// The inputs that were the first to reach something. Others like them may get further.
    pioneers: Vec<Input>,
    agreed: usize,
    /// A difference that may or may not be a fault.
    suspicion: Option<Doubt>,
    /// Why the last input that told nothing did so.
    obstacle: Option<Doubt>,
}

impl<'a> Search<'a> {
    fn new(sides: Pair<Side<'a>>) -> Result<Self, Doubt> {
        let mut inputs = Inputs::new(sides);
        let referee = Referee::new(sides, &inputs.plain())?;
        inputs.learn(sides[BEFORE], &referee.subjects[BEFORE]);
        let changed = changed(sides);
        let (unreached, pioneers) = (changed.clone(), Vec::new());
        Ok(Self {
            referee,
            inputs,
            changed,
            unreached,
            pioneers,
            agreed: 0,
            suspicion: None,
            obstacle: None,
        })
    }

    fn verdict(mut self, unproved: Doubt) -> Result<Verdict, Doubt> {
        for tried in 0.. {
            let is_complete = self.agreed > 0 && self.unreached.iter().all(FxHashSet::is_empty);
            let Effort { inputs, steps } = match is_complete {
                true if self.agreed >= FEWEST_INPUTS || self.suspicion.is_some() => USUAL,
                _ => MOST,
            };
            let is_hopeless = self.agreed == 0 && tried >= FRUITLESS_INPUTS;
            if is_hopeless || tried >= inputs || self.referee.steps >= steps {
                break;
            }
            let input = match self.pioneers.len() {
                len @ 1.. if !is_complete && tried > FEWEST_INPUTS && tried % 2 == 0 => {
                    self.inputs.varied(&self.pioneers[len - 1 - tried / 2 % len.min(4)])
                }
                _ => self.inputs.next(),
            };
            match self.referee.rule(&input)? {
                Ruling::Agree(reached) => self.note(input, reached),
                Ruling::Void(doubt) => self.obstacle = Some(doubt),
                Ruling::Suspect(doubt) => _ = self.suspicion.get_or_insert(doubt),
                Ruling::Differ(_) => {
                    let input = shrink::smallest(&mut self.referee, input)?;
                    let example = blame::explain(&mut self.referee, &input, &self.changed[AFTER])?;
                    return Ok(Verdict::Broken(Box::new(example)));
                }
            }
        }
        if let Some(doubt) = self.suspicion.or(self.obstacle.filter(|_| self.agreed == 0)) {
            return Err(doubt);
        }
        match [AFTER, BEFORE]
            .into_iter()
            .find_map(|side| Some((side, *self.unreached[side].iter().min()?)))
        {
            None => Ok(Verdict::Tested { inputs: self.agreed, unproved }),
            Some((side, span)) => Err(Doubt::new(format!(
                "the two agree on {} inputs, but none of them reaches this changed instruction",
                self.agreed
            ))
            .at(side, span)),
        }
    }

    fn note(&mut self, input: Input, reached: Pair<Vec<bool>>) {
        self.agreed += 1;
        let mut is_first = false;
        for side in [BEFORE, AFTER].into_iter() {
            let (subject, unreached) = (&self.referee.subjects[side], &mut self.unreached[side]);
            for (code, span) in
                subject.code().take(if unreached.is_empty() { 0 } else { usize::MAX })
            {
                is_first |= reached[side][code] && unreached.remove(&span);
            }
        }
        self.pioneers.extend(is_first.then_some(input));
    }
}
