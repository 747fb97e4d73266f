//! What an instruction needs of its operands. LLVM's counterpart is `InstructionMapping`.

use smallvec::SmallVec;

use super::{Mapped, Mapper};
use crate::edit::generic::{Node, Value};
use crate::target::RegBank;

/// What an instruction needs of one register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// That bank, through a copy if it is in another.
    In(RegBank),
    /// The vector bank; for a boolean, a lane mask.
    PerLane,
    /// Two dwords in the vector bank, which the rewrite takes apart or joins.
    Halves,
    /// Nothing: the bank that it has will do.
    Any,
    /// Nothing, not even a bank: its definition may be yet to come.
    Later,
    /// A scalar. The program vouches that all lanes agree, so the first is read.
    Uniform,
    /// A scalar. If the lanes may differ, a waterfall loop goes over their values.
    Waterfall,
    /// Nothing; but llc copies it to that bank, and does not read the copy.
    Stray(RegBank),
}

pub const SGPR: Need = Need::In(RegBank::Sgpr);
pub const VGPR: Need = Need::In(RegBank::Vgpr);
pub const VCC: Need = Need::In(RegBank::Vcc);

/// Replaces an instruction that its banks cannot do, once its operands are repaired. The builder
/// stands before it, and puts new results in the bank of its first.
pub type Rewrite = fn(&mut Mapper, &Node) -> Option<Mapped>;

pub struct Mapping {
    /// For each result, then each source. The last stands for all that follow it.
    needs: SmallVec<[Need; 8]>,
    pub rewrite: Option<Rewrite>,
}

impl Mapping {
    pub fn of(needs: &[Need]) -> Self {
        Self { needs: SmallVec::from_slice(needs), rewrite: None }
    }

    /// Every operand in `bank`.
    pub fn all(bank: RegBank) -> Self {
        Self::of(&[Need::In(bank)])
    }

    /// The work of the vector unit.
    pub fn per_lane() -> Self {
        Self::of(&[Need::PerLane])
    }

    /// One result in `bank`, and the sources where they are.
    pub fn result_in(bank: RegBank) -> Self {
        Self::of(&[Need::In(bank), Need::Any])
    }

    pub fn then(self, rewrite: Rewrite) -> Self {
        Self { rewrite: Some(rewrite), ..self }
    }

    pub fn then_if(self, is_needed: bool, rewrite: Rewrite) -> Self {
        if is_needed { self.then(rewrite) } else { self }
    }

    /// What it needs of `value`, which comes `nth` among the results and sources.
    pub fn need(&self, nth: usize, value: Value) -> Need {
        match self.needs.get(nth).or(self.needs.last()).copied().unwrap_or(Need::Any) {
            Need::PerLane if value.bits() == 1 => VCC,
            Need::PerLane => VGPR,
            Need::In(RegBank::Agpr) if value.bits() == 1 => VGPR,
            need => need,
        }
    }
}
