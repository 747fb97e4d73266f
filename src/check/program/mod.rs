//! Turns a function, and its original if there is one, into one list of steps. What it cannot
//! understand it refuses, before anything runs.

pub mod action;
mod control;
mod header;
pub mod layout;
pub mod pairing;

use std::ops::Range;

use action::Action;
use layout::Objects;
use pairing::{Pairer, Renames};

use super::verdict::Finding;
use crate::mir::{BlockId, Context, Function, InstId};
use crate::target::op;

pub struct Program {
    pub steps: Vec<Step>,
    /// The steps of each block, by its number.
    pub blocks: Vec<Range<usize>>,
    pub renames: Renames,
}

impl Program {
    pub fn new(
        cx: &Context,
        before: Option<&Function>,
        after: &Function,
        objects: &Objects,
    ) -> Result<Self, Finding> {
        header::require_known(cx, after, |span| span)?;
        header::require_lowered(cx, after)?;
        if let Some(before) = before {
            header::require_known(cx, before, |_| after.span)?;
            header::require_same(before, after)?;
        }
        let mut pairer =
            before.map(|before| Pairer::new(cx, before, after, objects)).transpose()?;
        let (mut steps, mut blocks) = (Vec::with_capacity(after.inst_count()), Vec::new());
        for (number, &block) in after.blocks().iter().enumerate() {
            let start = steps.len();
            let new = lines(cx, after, block);
            control::require_understood(after, block, &new)?;
            // An original that ends just so promises nothing there.
            if before.is_none() || !after[block].successors.is_empty() {
                control::require_end(cx, after, block, &new)?;
            }
            if let Some((pairer, before)) = pairer.as_mut().zip(before) {
                let old = lines(cx, before, before.blocks()[number]);
                pairer.pair(block, &old, &new, &mut steps)?;
            } else {
                steps.extend(new.iter().map(|&(inst, action)| Step::Alone(inst, action)));
            }
            blocks.push(start..steps.len());
        }
        Ok(Self { steps, blocks, renames: pairer.map(|pairer| pairer.renames).unwrap_or_default() })
    }
}

#[derive(Clone, Copy)]
pub enum Step {
    /// There is no original function to compare with.
    Alone(InstId, Action),
    /// An original instruction, before and after, and the action of the latter.
    Paired(InstId, InstId, Action),
    Inserted(InstId, Action),
    /// An original instruction that has no one counterpart.
    Replaced(InstId, Action),
}

impl Step {
    pub fn action(self) -> Action {
        let (Self::Alone(_, action)
        | Self::Paired(_, _, action)
        | Self::Inserted(_, action)
        | Self::Replaced(_, action)) = self;
        action
    }

    pub fn before(self) -> Option<InstId> {
        match self {
            Self::Paired(inst, ..) | Self::Replaced(inst, _) => Some(inst),
            Self::Alone(..) | Self::Inserted(..) => None,
        }
    }

    pub fn after(self) -> Option<InstId> {
        match self {
            Self::Alone(inst, _) | Self::Paired(_, inst, _) | Self::Inserted(inst, _) => Some(inst),
            Self::Replaced(..) => None,
        }
    }
}

type Line = (InstId, Action);

/// The instructions of a block that do something.
fn lines(cx: &Context, func: &Function, block: BlockId) -> Vec<Line> {
    let acts = |&id: &InstId| {
        !func[id].is_debug() && !matches!(func[id].opcode, op::BUNDLE | op::CFI_INSTRUCTION)
    };
    func.insts(block).filter(acts).map(|id| (id, Action::of(cx, &func[id]))).collect()
}
