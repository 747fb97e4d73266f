//! Runs both functions on the same inputs, and compares what can be seen of the runs.

mod blame;
mod compare;
mod inputs;
mod races;
mod referee;
mod shrink;

use rustc_hash::FxHashMap;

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

/// While some changed instruction has not been reached; has seldom been; and after that.
const MOST: Effort = Effort { inputs: 2048, steps: 1_500_000 };
const MORE: Effort = Effort { inputs: 1024, steps: 600_000 };
const USUAL: Effort = Effort { inputs: 512, steps: 150_000 };
/// On how many inputs an instruction has been reached often.
const OFTEN: u32 = 48;
/// If none of so many tells anything, no other is likely to.
const FRUITLESS_INPUTS: usize = 64;

/// `unproved` is what stood in the way of a proof.
pub fn test(sides: Pair<Side>, unproved: Doubt) -> Verdict {
    Search::new(sides).and_then(|search| search.verdict(unproved)).unwrap_or_else(Verdict::Unknown)
}

struct Search<'a> {
    referee: Referee<'a>,
    inputs: Inputs,
    /// The changed instructions that have not been reached often, and how often they have.
    seldom: Pair<FxHashMap<Span, u32>>,
    /// The inputs that reached something that few others had. Others like them may get further.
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
        let referee = Referee::new(sides, changed(sides), &inputs.plain())?;
        inputs.learn(sides[BEFORE], &referee.subjects[BEFORE]);
        let seldom =
            referee.changed.each_ref().map(|all| all.iter().map(|&span| (span, 0)).collect());
        Ok(Self {
            referee,
            inputs,
            seldom,
            pioneers: Vec::new(),
            agreed: 0,
            suspicion: None,
            obstacle: None,
        })
    }

    fn verdict(mut self, unproved: Doubt) -> Result<Verdict, Doubt> {
        for tried in 0.. {
            let fewest = self.seldom.iter().flat_map(FxHashMap::values).min().copied();
            let Effort { inputs, steps } = match fewest {
                _ if self.suspicion.is_some() => USUAL,
                Some(0) => MOST,
                Some(_) => MORE,
                None => USUAL,
            };
            let is_hopeless = self.agreed == 0 && tried >= FRUITLESS_INPUTS;
            if is_hopeless || tried >= inputs || self.referee.steps >= steps {
                break;
            }
            let input = match self.pioneers.len() {
                len @ 1.. if fewest.is_some() && tried > OFTEN as usize && tried % 2 == 0 => {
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
                    let example = blame::explain(&mut self.referee, &input)?;
                    return Ok(Verdict::Broken(Box::new(example)));
                }
            }
        }
        if let Some(doubt) = self.suspicion.or(self.obstacle.filter(|_| self.agreed == 0)) {
            return Err(doubt);
        }
        let unreached =
            |side: usize| Some((side, *self.seldom[side].iter().filter(|it| *it.1 == 0).min()?.0));
        match unreached(AFTER).or_else(|| unreached(BEFORE)) {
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
        let mut is_rare = false;
        for side in [BEFORE, AFTER] {
            let (seldom, mut last) = (&mut self.seldom[side], None);
            let code = self.referee.subjects[side].code().filter(|&(code, _)| reached[side][code]);
            for (_, span) in code.filter(|&(_, span)| last.replace(span) != Some(span)) {
                let Some(count) = seldom.get_mut(&span) else { continue };
                is_rare |= *count == 0 || 8 * *count < self.agreed as u32;
                *count += 1;
                if *count == OFTEN {
                    seldom.remove(&span);
                }
            }
        }
        self.pioneers.extend(is_rare.then_some(input));
    }
}
