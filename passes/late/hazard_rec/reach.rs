//! Searches that no number of wait states bounds. One can cross the whole function, so each long
//! one leaves its answer along the way, where the next finds it.

use std::hash::{Hash, Hasher};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::search::{Reenter, Site, Step};
use crate::mir::InstId;
use crate::target::PhysReg;

/// A shorter search neither leaves answers nor looks for them.
const LONG: usize = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Hazard {
    VmemToScalarWrite,
    VcmpxPermlane,
    SmemToVectorWrite,
    VcmpxExecWar,
    LdsAfterVmem,
    VmemAfterLds,
    LdsDirectValu,
    LdsDirectVmem,
    PartialForwarding,
    TransUse,
    TransResult,
    TransSource,
    WmmaResult,
    WmmaRunning,
    MaskWrite,
    ScratchBase,
}

/// Tells searches apart: two with the same question must take the same steps.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Question(Hazard, [PhysReg; Question::MOST_REGS]);

impl Question {
    pub const MOST_REGS: usize = 5;
}

impl Hazard {
    pub fn of(self, regs: &[PhysReg]) -> Question {
        Question(self, std::array::from_fn(|index| regs.get(index).copied().unwrap_or_default()))
    }
}

/// What a search counts along a path, from zero.
pub type Counts = [u8; 3];

#[derive(Default)]
pub struct Answers(FxHashMap<(Question, Counts, InstId), Answer>);

#[derive(Clone, Copy)]
enum Answer {
    /// It stays true, because a workaround only ever ends hazards.
    Nothing,
    /// It holds until the pass gets to an instruction of the path, and may put a workaround there.
    Found { until: Option<InstId> },
}

/// A path's counts, and how many instructions it has. Only the counts tell two paths apart.
#[derive(Clone, Copy, Eq)]
struct Path(Counts, usize);

impl PartialEq for Path {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Hash for Path {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.0.hash(hasher);
    }
}

impl<'c> Site<'c> {
    /// Whether `visit` finds something on any path to this instruction, which the pass has got to.
    pub fn is_reached(
        self,
        question: Question,
        mut visit: impl FnMut(&mut Counts, Site<'c>) -> Step,
    ) -> bool {
        let (func, answers) = (&*self.code.func, &mut self.code.answers.borrow_mut().0);
        let is_ahead = |inst| func.contains(inst) && func.comes_before(self.id, inst);
        let is_milestone =
            |step: usize, inst| step.is_multiple_of(LONG) || func.prev_inst(inst).is_none();
        let mut trail = SmallVec::<[(Counts, InstId); LONG]>::new();
        let (mut milestones, mut steps, mut until) = (Vec::new(), 0, None);
        let walked = self.walk_back(Reenter::InNewState, Path([0; 3], 0), |path, site| {
            let Path(counts, length) = path;
            trail.truncate(std::mem::replace(length, *length + 1));
            trail.push((*counts, site.id));
            steps += 1;
            if steps < LONG {
                return visit(counts, site);
            }
            let key = (question, *counts, site.id);
            match answers.get(&key) {
                Some(Answer::Nothing) => Step::EndPath,
                Some(&Answer::Found { until: known }) if known.is_none_or(is_ahead) => {
                    until = known;
                    Step::Found
                }
                _ => {
                    milestones.extend(is_milestone(steps, site.id).then_some(key));
                    visit(counts, site)
                }
            }
        });
        if !walked.has_found {
            answers.extend(milestones.into_iter().map(|key| (key, Answer::Nothing)));
        } else if steps >= LONG {
            for (step, &(counts, inst)) in trail.iter().enumerate().rev() {
                let is_passed = func.comes_before(inst, self.id);
                if !is_passed && until.is_none_or(|known| func.comes_before(inst, known)) {
                    until = Some(inst);
                }
                if is_milestone(step, inst) {
                    answers.insert((question, counts, inst), Answer::Found { until });
                }
            }
        }
        walked.has_found
    }
}
