//! The language that [`rules`](super::rules) are written in, and how a list of them answers a
//! query. LLVM's counterpart is `LegalizeRuleSet`.

use super::{Legalizer, rules};
use crate::edit::generic::Node;
use crate::mir::{Function, MemOperand, Type};
use crate::target::{Opcode, Target, op};

/// One of the types that an instruction is judged by, as LLVM numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TypeIdx {
    /// The type of its result, or of what it stores.
    Ty0,
    /// The next that may differ: a carry, a condition, an address, an amount, what is cast.
    Ty1,
    /// The index of an element.
    Ty2,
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
    /// Load through the 64-bit form of a 32-bit constant address.
    WidenAddress,
    /// Load or store a buffer resource as dwords.
    ResourceAsDwords,
    /// Pick the register that a constant index names. Any other index is legal.
    FoldIndex,
    /// Use other instructions.
    Lower,
    /// Use an expansion that only this target has.
    Custom,
    Unsupported,
}

pub type Test = fn(&LegalityQuery) -> bool;

/// A step in an opcode's row. The first that applies decides.
pub enum Rule {
    /// Type 0 is one of these.
    LegalFor(&'static [Type]),
    LowerFor(&'static [Type]),
    CustomFor(&'static [Type]),
    /// Type 0 is one of the first list, and type 1 one of the second.
    LegalForCartesianProduct(&'static [Type], &'static [Type]),
    CustomForCartesianProduct(&'static [Type], &'static [Type]),
    LegalIf(Test),
    LowerIf(Test),
    Always(LegalizeAction),
    /// A scalar is widened to at least so many bits.
    MinScalar(TypeIdx, u32),
    /// A scalar is narrowed to at most so many bits.
    MaxScalar(TypeIdx, u32),
    /// Both of those.
    ClampScalar(TypeIdx, u32, u32),
    /// Elements, or a scalar, are widened to at least so many bits.
    MinScalarOrElt(TypeIdx, u32),
    /// A scalar of an odd size is widened to a power of two, of at least so many bits.
    WidenScalarToNextPow2(TypeIdx, u32),
    WidenScalarToNextMultipleOf(TypeIdx, u32),
    /// The first is widened or narrowed to the size of the second, if neither is a vector.
    ScalarSameSizeAs(TypeIdx, TypeIdx),
    /// A longer vector of this type's elements is cut into pieces of this type.
    ClampMaxNumElements(TypeIdx, Type),
    /// The same for type 0, which is first padded to a whole number of pieces.
    ClampMaxNumElementsStrict(Type),
    /// An odd number of small elements that ends within a register gets one more.
    OneMoreElement,
    Scalarize(TypeIdx),
    /// These rules count only where the test holds.
    Where(Test, &'static [Rule]),
    /// These count only where it does not.
    Unless(Test, &'static [Rule]),
    /// Rules that several rows share.
    Then(&'static [Rule]),
    Compute(fn(&LegalityQuery) -> Option<LegalizeAction>),
}

#[derive(Clone, Copy)]
pub struct LegalityQuery<'a> {
    pub target: &'a Target,
    pub opcode: Opcode,
    pub ty0: Type,
    pub ty1: Type,
    pub ty2: Type,
    pub memory: Option<&'a MemOperand>,
}

impl<'a> LegalityQuery<'a> {
    /// None if `node` has no registers.
    pub fn about(target: &'a Target, func: &'a Function, node: &Node) -> Option<Self> {
        let first = node.result().or(node.source())?;
        let last = node.srcs.last().copied().unwrap_or(first);
        #[rustfmt::skip]
        let second = match node.opcode {
            op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_FSHL | op::G_FSHR | op::G_SBFX | op::G_UBFX
            | op::G_PTR_ADD | op::G_PTRMASK | op::G_FLDEXP | op::G_STRICT_FLDEXP | op::G_INSERT
            | op::G_STORE => last,
            op::G_UADDO | op::G_USUBO | op::G_UADDE | op::G_USUBE | op::G_SADDE | op::G_SSUBE
            | op::G_FFREXP => *node.defs.get(1)?,
            op::G_INSERT_VECTOR_ELT => *node.srcs.get(1)?,
            _ => node.source().unwrap_or(first),
        };
        let memory = func[node.id].memory.first();
        Some(Self {
            target,
            opcode: node.opcode,
            ty0: first.ty,
            ty1: second.ty,
            ty2: last.ty,
            memory,
        })
    }

    pub fn action(&self) -> LegalizeAction {
        self.first_of(rules::of(self.opcode)).unwrap_or(LegalizeAction::Unsupported)
    }

    pub fn ty(&self, index: TypeIdx) -> Type {
        match index {
            TypeIdx::Ty0 => self.ty0,
            TypeIdx::Ty1 => self.ty1,
            TypeIdx::Ty2 => self.ty2,
        }
    }

    fn first_of(&self, rules: &[Rule]) -> Option<LegalizeAction> {
        rules.iter().find_map(|rule| self.apply(rule))
    }

    fn apply(&self, rule: &Rule) -> Option<LegalizeAction> {
        use LegalizeAction::{Custom, FewerElements, Legal, Lower, MoreElements, WidenScalar};
        let is_pair =
            |first: &[_], second: &[_]| first.contains(&self.ty0) && second.contains(&self.ty1);
        match *rule {
            Rule::LegalFor(types) => types.contains(&self.ty0).then_some(Legal),
            Rule::LowerFor(types) => types.contains(&self.ty0).then_some(Lower),
            Rule::CustomFor(types) => types.contains(&self.ty0).then_some(Custom),
            Rule::LegalForCartesianProduct(first, second) => {
                is_pair(first, second).then_some(Legal)
            }
            Rule::CustomForCartesianProduct(first, second) => {
                is_pair(first, second).then_some(Custom)
            }
            Rule::LegalIf(test) => test(self).then_some(Legal),
            Rule::LowerIf(test) => test(self).then_some(Lower),
            Rule::Always(action) => Some(action),
            Rule::MinScalar(index, min) => self.resize(index, |bits| bits.max(min)),
            Rule::MaxScalar(index, max) => self.resize(index, |bits| bits.min(max)),
            Rule::ClampScalar(index, min, max) => self.resize(index, |bits| bits.clamp(min, max)),
            Rule::MinScalarOrElt(index, min) => (self.ty(index).scalar_bits() < min)
                .then(|| WidenScalar(index, self.ty(index).with_scalar_bits(min))),
            Rule::WidenScalarToNextPow2(index, min) => self.resize(index, |bits| {
                if bits.is_power_of_two() { bits } else { bits.next_power_of_two().max(min) }
            }),
            Rule::WidenScalarToNextMultipleOf(index, unit) => {
                self.resize(index, |bits| bits.next_multiple_of(unit))
            }
            Rule::ScalarSameSizeAs(index, other) => {
                self.resize(index, |_| self.ty(other).scalar_bits())
            }
            Rule::ClampMaxNumElements(index, most) => {
                let ty = self.ty(index);
                (ty.scalar_type() == most.scalar_type() && ty.num_elements() > most.num_elements())
                    .then_some(FewerElements(index, most))
            }
            Rule::ClampMaxNumElementsStrict(piece) => {
                let (count, each) = (self.ty0.num_elements(), piece.num_elements());
                if self.ty0.is_vector()
                    && self.ty0.scalar_type() == piece.scalar_type()
                    && count % each != 0
                {
                    return Some(MoreElements(piece.with_count(count.next_multiple_of(each))));
                }
                self.apply(&Rule::ClampMaxNumElements(TypeIdx::Ty0, piece))
            }
            Rule::OneMoreElement => (self.ty0.is_small_odd_vector())
                .then(|| MoreElements(self.ty0.with_count(self.ty0.num_elements() + 1))),
            Rule::Scalarize(index) => (self.ty(index).is_vector())
                .then(|| FewerElements(index, self.ty(index).scalar_type())),
            Rule::Where(test, rules) => test(self).then(|| self.first_of(rules))?,
            Rule::Unless(test, rules) => (!test(self)).then(|| self.first_of(rules))?,
            Rule::Then(rules) => self.first_of(rules),
            Rule::Compute(action) => action(self),
        }
    }

    /// The step that gives a scalar the `wanted` bits, unless it has them.
    fn resize(&self, index: TypeIdx, wanted: impl Fn(u32) -> u32) -> Option<LegalizeAction> {
        let bits = Some(self.ty(index)).filter(|ty| ty.is_scalar())?.bits();
        match wanted(bits) {
            more if more > bits => Some(LegalizeAction::WidenScalar(index, Type::scalar(more))),
            fewer if fewer < bits => Some(LegalizeAction::NarrowScalar(index, Type::scalar(fewer))),
            _ => None,
        }
    }
}

impl Legalizer<'_> {
    /// What the rules would do with such an instruction.
    pub(super) fn action_for(&self, opcode: Opcode, ty0: Type, ty1: Type) -> LegalizeAction {
        LegalityQuery { target: self.cx.target, opcode, ty0, ty1, ty2: ty1, memory: None }.action()
    }

    pub(super) fn is_legal(&self, opcode: Opcode, ty0: Type, ty1: Type) -> bool {
        self.action_for(opcode, ty0, ty1) == LegalizeAction::Legal
    }

    pub(super) fn has_rule(&self, opcode: Opcode, ty0: Type, ty1: Type) -> bool {
        self.action_for(opcode, ty0, ty1) != LegalizeAction::Unsupported
    }
}
