//! The language that [`rules`](super::rules) are written in, and how a list of them answers a
//! query. LLVM's counterpart is `LegalizeRuleSet`.

use super::rules;
use crate::edit::generic::Node;
use crate::mir::{Function, MemOperand, Type};
use crate::target::{Opcode, Target, op};

/// One of the two types that an instruction is judged by, as LLVM numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeIdx {
    /// The type of its result, or of what it stores.
    Ty0,
    /// The type of the source that may differ: a condition, an address, an amount to shift by, what
    /// is cast.
    Ty1,
}

/// The next step for an instruction, with the type that it is to reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LegalizeAction {
    Legal,
    /// Work on more bits of each element.
    WidenScalar(TypeIdx, Type),
    /// Work on a scalar in pieces.
    NarrowScalar(TypeIdx, Type),
    /// Work on a vector in pieces.
    FewerElements(TypeIdx, Type),
    /// Work on a longer vector.
    MoreElements(Type),
    /// Work on another type of the same size.
    Bitcast(Type),
    /// Load the next power of two of bytes.
    WidenLoad,
    /// Use other instructions.
    Lower,
    /// Use an expansion that only this target has.
    Custom,
}

pub type Test = fn(&LegalityQuery) -> bool;

/// A row of an opcode's table. The first row that applies decides.
pub enum Rule {
    /// Type 0 is one of these.
    LegalFor(&'static [Type]),
    /// Type 0 is one of the first list, and type 1 one of the second.
    LegalForCartesianProduct(&'static [Type], &'static [Type]),
    LegalIf(Test),
    LowerIf(Test),
    /// A scalar is widened or narrowed to within these bounds, in bits.
    ClampScalar(TypeIdx, u32, u32),
    /// Elements, or a scalar, are widened to at least so many bits.
    MinScalarOrElt(TypeIdx, u32),
    /// A scalar of an odd size is widened to a power of two, of at least so many bits.
    WidenScalarToNextPow2(TypeIdx, u32),
    /// A longer vector of this type's elements is cut into pieces of this type.
    ClampMaxNumElements(TypeIdx, Type),
    /// An odd number of small elements that ends within a register gets one more.
    OneMoreElement,
    Scalarize(TypeIdx),
    /// These rules count only where the test holds.
    Where(Test, &'static [Rule]),
    Compute(fn(&LegalityQuery) -> Option<LegalizeAction>),
}

#[derive(Clone, Copy)]
pub struct LegalityQuery<'a> {
    pub target: &'a Target,
    pub opcode: Opcode,
    pub ty0: Type,
    pub ty1: Type,
    pub memory: Option<&'a MemOperand>,
}

impl<'a> LegalityQuery<'a> {
    pub fn new(target: &'a Target, opcode: Opcode, ty0: Type, ty1: Type) -> Self {
        Self { target, opcode, ty0, ty1, memory: None }
    }

    pub fn about(target: &'a Target, func: &'a Function, node: &Node) -> Option<Self> {
        let first = node.result().or(node.source())?;
        let second = match node.opcode {
            op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_PTR_ADD | op::G_STORE => {
                *node.srcs.last()?
            }
            _ => node.source().unwrap_or(first),
        };
        Some(Self {
            memory: func[node.id].memory.first(),
            ..Self::new(target, node.opcode, first.ty, second.ty)
        })
    }

    /// None if no rule applies.
    pub fn action(&self) -> Option<LegalizeAction> {
        self.first_of(rules::of(self.opcode))
    }

    pub fn ty(&self, index: TypeIdx) -> Type {
        match index {
            TypeIdx::Ty0 => self.ty0,
            TypeIdx::Ty1 => self.ty1,
        }
    }

    fn first_of(&self, rules: &[Rule]) -> Option<LegalizeAction> {
        rules.iter().find_map(|rule| self.apply(rule))
    }

    fn apply(&self, rule: &Rule) -> Option<LegalizeAction> {
        let scalar_bits = |index| Some(self.ty(index)).filter(|ty| ty.is_scalar()).map(Type::bits);
        match *rule {
            Rule::LegalFor(types) => types.contains(&self.ty0).then_some(LegalizeAction::Legal),
            Rule::LegalForCartesianProduct(first, second) => (first.contains(&self.ty0)
                && second.contains(&self.ty1))
            .then_some(LegalizeAction::Legal),
            Rule::LegalIf(test) => test(self).then_some(LegalizeAction::Legal),
            Rule::LowerIf(test) => test(self).then_some(LegalizeAction::Lower),
            Rule::ClampScalar(index, min, max) => match scalar_bits(index)? {
                bits if bits < min => Some(LegalizeAction::WidenScalar(index, Type::scalar(min))),
                bits if bits > max => Some(LegalizeAction::NarrowScalar(index, Type::scalar(max))),
                _ => None,
            },
            Rule::MinScalarOrElt(index, min) => (self.ty(index).scalar_bits() < min)
                .then(|| LegalizeAction::WidenScalar(index, self.ty(index).with_scalar_bits(min))),
            Rule::WidenScalarToNextPow2(index, min) => {
                let bits = scalar_bits(index).filter(|bits| !bits.is_power_of_two())?;
                Some(LegalizeAction::WidenScalar(
                    index,
                    Type::scalar(bits.next_power_of_two().max(min)),
                ))
            }
            Rule::ClampMaxNumElements(index, most) => {
                let ty = self.ty(index);
                (ty.scalar_type() == most.scalar_type() && ty.num_elements() > most.num_elements())
                    .then_some(LegalizeAction::FewerElements(index, most))
            }
            Rule::OneMoreElement => self.ty0.is_small_odd_vector().then(|| {
                LegalizeAction::MoreElements(self.ty0.with_count(self.ty0.num_elements() + 1))
            }),
            Rule::Scalarize(index) => self
                .ty(index)
                .is_vector()
                .then(|| LegalizeAction::FewerElements(index, self.ty(index).scalar_type())),
            Rule::Where(test, rules) => test(self).then(|| self.first_of(rules))?,
            Rule::Compute(action) => action(self),
        }
    }
}
