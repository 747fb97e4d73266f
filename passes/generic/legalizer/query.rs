//! The language that [`rules`](super::rules) are written in, and how a list of them answers a query.

use super::rules;
use crate::edit::generic::Node;
use crate::mir::{Function, MemOperand, Type};
use crate::target::{Opcode, Target, op};

/// One of the two types that an instruction is judged by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Slot {
    /// The type of its result, or of what it stores.
    Main,
    /// The type of the source that may differ: a condition, an address, an amount to shift by, what is cast.
    Other,
}

/// The next step for an instruction, with the type that it is to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Legal,
    /// Work on more bits of each element.
    Widen(Slot, Type),
    /// Work on a scalar in pieces.
    Narrow(Slot, Type),
    /// Work on a vector in pieces.
    Fewer(Slot, Type),
    /// Work on a longer vector.
    More(Type),
    /// Work on another type of the same size.
    Bitcast(Type),
    /// Load the next power of two of bytes.
    Overread,
    /// Use other instructions.
    Lower,
}

pub type Test = fn(&Query) -> bool;

/// A row of an opcode's table. The first row that applies decides.
pub enum Rule {
    /// These main types are legal.
    Legal(&'static [Type]),
    /// Each of these main types is legal with each of these other types.
    LegalPairs(&'static [Type], &'static [Type]),
    LegalIf(Test),
    LowerIf(Test),
    /// A scalar is widened or narrowed to within these bounds, in bits.
    Clamp(Slot, u32, u32),
    /// Elements, or a scalar, are widened to at least so many bits.
    MinLaneBits(Slot, u32),
    /// A scalar of an odd size is widened to a power of two, of at least so many bits.
    PowerOfTwo(Slot, u32),
    /// A longer vector of this type's elements is cut into pieces of this type.
    AtMost(Slot, Type),
    /// An odd number of small elements that ends within a register gets one more.
    EvenOut,
    Scalarize(Slot),
    /// These rules count only where the test holds.
    Where(Test, &'static [Rule]),
    Compute(fn(&Query) -> Option<Action>),
}

#[derive(Clone, Copy)]
pub struct Query<'a> {
    pub target: &'a Target,
    pub opcode: Opcode,
    pub main: Type,
    pub other: Type,
    pub memory: Option<&'a MemOperand>,
}

impl<'a> Query<'a> {
    pub fn new(target: &'a Target, opcode: Opcode, main: Type, other: Type) -> Self {
        Self { target, opcode, main, other, memory: None }
    }

    pub fn about(target: &'a Target, func: &'a Function, node: &Node) -> Option<Self> {
        let main = node.result().or(node.source())?;
        let other = match node.opcode {
            op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_PTR_ADD | op::G_STORE => {
                *node.srcs.last()?
            }
            _ => node.source().unwrap_or(main),
        };
        Some(Self {
            memory: func[node.id].memory.first(),
            ..Self::new(target, node.opcode, main.ty, other.ty)
        })
    }

    /// None if no rule applies.
    pub fn action(&self) -> Option<Action> {
        self.first_of(rules::of(self.opcode))
    }

    pub fn ty(&self, slot: Slot) -> Type {
        match slot {
            Slot::Main => self.main,
            Slot::Other => self.other,
        }
    }

    fn first_of(&self, rules: &[Rule]) -> Option<Action> {
        rules.iter().find_map(|rule| self.apply(rule))
    }

    fn apply(&self, rule: &Rule) -> Option<Action> {
        let scalar_bits = |slot| Some(self.ty(slot)).filter(|ty| ty.is_scalar()).map(Type::bits);
        match *rule {
            Rule::Legal(types) => types.contains(&self.main).then_some(Action::Legal),
            Rule::LegalPairs(main, other) => {
                (main.contains(&self.main) && other.contains(&self.other)).then_some(Action::Legal)
            }
            Rule::LegalIf(test) => test(self).then_some(Action::Legal),
            Rule::LowerIf(test) => test(self).then_some(Action::Lower),
            Rule::Clamp(slot, min, max) => match scalar_bits(slot)? {
                bits if bits < min => Some(Action::Widen(slot, Type::scalar(min))),
                bits if bits > max => Some(Action::Narrow(slot, Type::scalar(max))),
                _ => None,
            },
            Rule::MinLaneBits(slot, min) => (self.ty(slot).lane_bits() < min)
                .then(|| Action::Widen(slot, self.ty(slot).with_lane_bits(min))),
            Rule::PowerOfTwo(slot, min) => {
                let bits = scalar_bits(slot).filter(|bits| !bits.is_power_of_two())?;
                Some(Action::Widen(slot, Type::scalar(bits.next_power_of_two().max(min))))
            }
            Rule::AtMost(slot, most) => {
                let ty = self.ty(slot);
                (ty.lane() == most.lane() && ty.lanes() > most.lanes())
                    .then_some(Action::Fewer(slot, most))
            }
            Rule::EvenOut => self
                .main
                .is_small_odd_vector()
                .then(|| Action::More(self.main.with_count(self.main.lanes() + 1))),
            Rule::Scalarize(slot) => {
                self.ty(slot).is_vector().then(|| Action::Fewer(slot, self.ty(slot).lane()))
            }
            Rule::Where(test, rules) => test(self).then(|| self.first_of(rules))?,
            Rule::Compute(action) => action(self),
        }
    }
}
