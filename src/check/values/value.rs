//! Symbolic 32-bit values. Equal computations have equal [`Value`]s, so that comparing two is one
//! test.

use bitflags::bitflags;
use rustc_hash::FxHashMap;

use super::masks::{Diagrams, Logic};
use crate::check::state::places::Place;
use crate::check::state::store::StepId;
use crate::semantics::{self, Half, Ty};

/// What callers keep the stack pointer aligned to, in bytes of one lane.
pub const STACK_ALIGNMENT: u32 = 16;

/// In a vector register it stands for each lane's own instance.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Value {
    /// Never written. Anything will do in its stead.
    #[default]
    Undefined,
    Const(u32),
    /// What a register held on entry.
    Entry(Place, Traits),
    /// A result that the checker does not compute, from the latest run of a step.
    Made {
        step: StepId,
        part: u16,
        traits: Traits,
    },
    /// One value or another, by the path taken.
    Merged(u32, Traits),
    Term(u32, Traits),
}

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub struct Traits: u8 {
        /// It may differ from lane to lane.
        const PER_LANE = 1;
        /// The checker lost track of it, so that its differing from another shows nothing.
        const VAGUE = 1 << 1;
        /// It comes from a pointer register that nobody set.
        const UNSET = 1 << 2;
        /// The original function never reads it.
        const UNREAD = 1 << 3;
        /// A lane mask, whose bitwise operations are worked out exactly.
        const MASK = 1 << 4;
        /// Its bits are among those of the entry's `$exec_lo`.
        const WITHIN_LOW = 1 << 5;
        const WITHIN_HIGH = 1 << 6;
        /// The wave's offset into the scratch buffer went into it.
        const WAVE_OFFSET = 1 << 7;
    }
}

impl Traits {
    /// What a result takes over from its operands.
    pub const INHERITED: Self =
        Self::PER_LANE.union(Self::VAGUE).union(Self::UNSET).union(Self::WAVE_OFFSET);
    pub const WITHIN: [Self; 2] = [Self::WITHIN_LOW, Self::WITHIN_HIGH];
}

impl Value {
    pub const ZERO: Self = Self::Const(0);
    pub const ONES: Self = Self::Const(u32::MAX);

    pub fn traits(self) -> Traits {
        match self {
            Self::Undefined | Self::Const(_) => Traits::empty(),
            Self::Entry(_, traits)
            | Self::Made { traits, .. }
            | Self::Merged(_, traits)
            | Self::Term(_, traits) => traits,
        }
    }

    pub fn is(self, traits: Traits) -> bool {
        self.traits().contains(traits)
    }

    /// All that the original function never reads counts as one.
    pub fn or_undefined(self) -> Self {
        if self.is(Traits::UNREAD) { Self::Undefined } else { self }
    }

    pub fn constant(self) -> Option<u32> {
        if let Self::Const(bits) = self { Some(bits) } else { None }
    }
}

/// An operation that is known only to give equal results for equal operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Add,
    Multiply,
    ShiftRight,
    Logic(Logic),
    Carry,
    /// A flag as the number 0 or 1.
    Bit,
    /// Any other primitive, of its arguments and the number of a dword of its result.
    Primitive(semantics::Op, Ty),
    /// A list of such arguments, and one more.
    Pair,
    LowHalf,
    HighHalf,
    /// Two 16-bit halves, the low one first.
    Pack,
    /// A per-lane value in one numbered lane.
    Lane,
    /// A per-lane value in the first lane of a mask.
    FirstLane,
    /// A result of the lanes of a mask.
    Ballot,
    /// One value in some lanes and another in the rest.
    Mixed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    Apply(Op, Value, Value),
    Sum(Sum),
    /// `inside` in the lanes of a mask that the checker cannot place, `outside` in the rest.
    Select {
        mask: Value,
        inside: Value,
        outside: Value,
    },
    /// A node of a decision diagram: bit by bit, `set` where the variable has a 1 and `clear` where
    /// it has a 0.
    Branch {
        variable: u32,
        clear: Value,
        set: Value,
    },
}

/// `scale * anchor + rest + offset`, the form in which sums are equal in whatever order they were
/// added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Sum {
    pub anchor: Option<Anchor>,
    pub scale: u32,
    pub rest: Value,
    pub offset: u32,
}

/// The incoming stack pointer in bytes of one lane, raised by `raise` and then rounded down to
/// `alignment`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Anchor {
    pub raise: u32,
    pub alignment: u32,
}

impl Anchor {
    pub const INCOMING: Self = Self { raise: 0, alignment: STACK_ALIGNMENT };
}

/// The table that makes each [`Term`] once.
#[derive(Default)]
pub struct Terms {
    terms: Vec<Term>,
    ids: FxHashMap<Term, u32>,
    pub(super) diagrams: Diagrams,
}

impl Terms {
    pub fn intern(&mut self, term: Term, traits: Traits) -> Value {
        let id = *self.ids.entry(term).or_insert_with(|| {
            self.terms.push(term);
            self.terms.len() as u32 - 1
        });
        Value::Term(id, traits)
    }

    pub fn term(&self, value: Value) -> Option<Term> {
        if let Value::Term(id, _) = value { self.terms.get(id as usize).copied() } else { None }
    }

    /// The operands of `value`, if `op` made it.
    pub fn operands(&self, op: Op, value: Value) -> Option<(Value, Value)> {
        match self.term(value)? {
            Term::Apply(applied, left, right) if applied == op => Some((left, right)),
            _ => None,
        }
    }

    pub fn apply(&mut self, op: Op, left: Value, right: Value) -> Value {
        if op != Op::Pack && (left == Value::Undefined || right == Value::Undefined) {
            return Value::Undefined;
        }
        let mut traits = (left.traits() | right.traits()) & Traits::INHERITED;
        if matches!(op, Op::Lane | Op::FirstLane | Op::Ballot) {
            traits.remove(Traits::PER_LANE);
        }
        self.intern(Term::Apply(op, left, right), traits)
    }

    pub fn apply_commuting(&mut self, op: Op, left: Value, right: Value) -> Value {
        self.apply(op, left.min(right), left.max(right))
    }

    pub fn mixed(&mut self, one: Value, other: Value) -> Value {
        if one == other { one } else { self.apply(Op::Mixed, one, other) }
    }

    pub fn select(&mut self, mask: Value, inside: Value, outside: Value) -> Value {
        let inside = self.inside(mask, inside);
        let outside = match self.term(outside) {
            Some(Term::Select { mask: same, outside, .. }) if same == mask => outside,
            _ => outside,
        };
        if inside == outside {
            return inside;
        }
        self.intern(Term::Select { mask, inside, outside }, Traits::PER_LANE | Traits::VAGUE)
    }

    /// `value` as the lanes of `mask` see it.
    pub fn inside(&self, mask: Value, value: Value) -> Value {
        match self.term(value) {
            Some(Term::Select { mask: same, inside, .. }) if same == mask => inside,
            _ => value,
        }
    }

    pub fn half(&mut self, value: Value, half: Half) -> Value {
        match (self.operands(Op::Pack, value), half) {
            (Some((low, _)), Half::Low) => low,
            (Some((_, high)), Half::High) => high,
            (None, Half::Low) => self.apply(Op::LowHalf, value, Value::ZERO),
            (None, Half::High) => self.apply(Op::HighHalf, value, Value::ZERO),
        }
    }

    /// `whole` with one half replaced.
    pub fn with_half(&mut self, whole: Value, half: Half, part: Value) -> Value {
        let (low, high) = match half {
            Half::Low => (part, self.half(whole, Half::High)),
            Half::High => (self.half(whole, Half::Low), part),
        };
        match (self.operands(Op::LowHalf, low), self.operands(Op::HighHalf, high)) {
            (Some((one, _)), Some((other, _))) if one == other => one,
            _ => self.apply(Op::Pack, low, high),
        }
    }

    /// Whether `found` will do where the original function has `wanted`.
    pub fn satisfies(&mut self, wanted: Value, found: Value) -> bool {
        if wanted == found || wanted == Value::Undefined {
            return true;
        }
        self.operands(Op::Pack, wanted).is_some_and(|(low, high)| {
            [(low, Half::Low), (high, Half::High)]
                .into_iter()
                .all(|(part, half)| part == Value::Undefined || part == self.half(found, half))
        })
    }
}
