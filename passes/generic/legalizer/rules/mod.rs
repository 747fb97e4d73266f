//! What to do with each opcode, by its types.

mod access;
mod registers;

use self::registers::MAX_TUPLE;
use super::query::Rule::{self, *};
use super::query::TypeIdx::{Ty0, Ty1};
use super::query::{LegalityQuery, LegalizeAction};
use crate::edit::generic::{DWORD, S1, S16, S32, S64, V2S16, V2S32, V4S16};
use crate::mir::{AddressSpace, Type};
use crate::target::{Opcode, feature, op};

pub fn of(opcode: Opcode) -> &'static [Rule] {
    match opcode {
        op::G_SELECT => SELECT,
        op::G_ICMP => ICMP,
        op::G_FCMP => FCMP,
        op::G_AND | op::G_OR | op::G_XOR => LOGIC,
        op::G_SHL | op::G_LSHR | op::G_ASHR => SHIFT,
        op::G_FNEG | op::G_FABS => SIGN,
        op::G_CONSTANT => CONSTANT,
        op::G_FCONSTANT => &[LegalFor(&[S16, S32, S64])],
        op::G_IMPLICIT_DEF => UNDEFINED,
        op::G_TRUNC => TRUNCATE,
        op::G_ANYEXT | op::G_ZEXT | op::G_SEXT => EXTEND,
        op::G_SEXT_INREG => EXTEND_IN_REGISTER,
        op::G_FPEXT => &[
            LegalForCartesianProduct(&[S32], &[S16]),
            LegalForCartesianProduct(&[S64], &[S32]),
            Scalarize(Ty0),
        ],
        op::G_BITCAST => BITCAST,
        op::G_INTTOPTR | op::G_PTRTOINT => &[Scalarize(Ty0), LegalIf(same_size)],
        op::G_MERGE_VALUES => MERGE,
        op::G_UNMERGE_VALUES => UNMERGE,
        op::G_BUILD_VECTOR => BUILD_VECTOR,
        op::G_CONCAT_VECTORS => CONCAT,
        op::G_EXTRACT => EXTRACT,
        op::G_EXTRACT_VECTOR_ELT => EXTRACT_ELEMENT,
        op::G_INSERT_VECTOR_ELT => &[LowerIf(is_tuple_of_words)],
        op::G_SHUFFLE_VECTOR => &[LowerIf(|_| true)],
        op::G_FRAME_INDEX => &[LegalFor(&[PRIVATE])],
        op::G_PTR_ADD => &[LegalIf(|q| q.ty0.is_pointer() && q.ty0.bits() <= 64 && same_size(q))],
        op::G_LOAD | op::G_STORE => access::LOAD_OR_STORE,
        op::G_ZEXTLOAD => access::EXTENDING_LOAD,
        _ => &[],
    }
}

const LOCAL: Type = Type::pointer(AddressSpace::LOCAL);
const PRIVATE: Type = Type::pointer(AddressSpace::PRIVATE);
/// A lane mask, or a scalar condition once register banks are chosen.
const CONDITIONS: &[Type] = &[S1, S32];

const SELECT: &[Rule] = &[
    LegalForCartesianProduct(
        &[S16, S32, S64, V2S16, V4S16, V2S32, LOCAL.with_count(2), PRIVATE.with_count(2)],
        CONDITIONS,
    ),
    LegalIf(|q| q.ty0.is_pointer() && CONDITIONS.contains(&q.ty1)),
    ClampScalar(Ty0, 16, 64),
    Scalarize(Ty1),
    OneMoreElement,
    Where(|q| !q.ty0.num_elements().is_multiple_of(2), &[Scalarize(Ty0)]),
    ClampMaxNumElements(Ty0, V2S32),
    ClampMaxNumElements(Ty0, LOCAL.with_count(2)),
    ClampMaxNumElements(Ty0, PRIVATE.with_count(2)),
    Scalarize(Ty0),
    WidenScalarToNextPow2(Ty0, 0),
];

const ICMP: &[Rule] = &[
    LegalForCartesianProduct(CONDITIONS, &[S32, S64]),
    LegalIf(|q| CONDITIONS.contains(&q.ty0) && q.ty1.is_pointer()),
    Where(has_16_bit, &[LegalForCartesianProduct(&[S1], &[S16])]),
    WidenScalarToNextPow2(Ty1, 0),
    ClampScalar(Ty1, 32, 64),
    Scalarize(Ty0),
];

const FCMP: &[Rule] = &[
    LegalForCartesianProduct(&[S1], &[S32, S64]),
    Where(has_16_bit, &[LegalForCartesianProduct(&[S1], &[S16])]),
    Where(|q| q.target.has(feature::SALU_FLOAT), &[LegalForCartesianProduct(&[S32], &[S16, S32])]),
    ClampScalar(Ty1, 32, 64),
    Scalarize(Ty0),
];

const LOGIC: &[Rule] = &[
    LegalFor(&[S1, S16, S32, S64, V2S16, V4S16, V2S32]),
    ClampScalar(Ty0, 32, 64),
    OneMoreElement,
    Where(
        |q| q.ty0.is_vector() && q.ty0.bits() > 64 && q.ty0.scalar_bits() < 64,
        &[Compute(in_64_bit_pieces)],
    ),
    WidenScalarToNextPow2(Ty0, 0),
    Scalarize(Ty0),
];

const SHIFT: &[Rule] = &[
    LegalForCartesianProduct(&[S32, S64], &[S32]),
    Where(
        has_packed_math,
        &[LegalForCartesianProduct(&[V2S16], &[V2S16]), ClampMaxNumElements(Ty0, V2S16)],
    ),
    Where(
        has_16_bit,
        &[
            LegalForCartesianProduct(&[S16], &[S16]),
            Where(|q| q.ty0.is_scalar() && q.ty0.bits() <= 16, &[MinScalarOrElt(Ty1, 16)]),
            Where(|q| q.ty0 == S16, &[ClampScalar(Ty1, 16, 16)]),
            ClampScalar(Ty1, 32, 32),
            WidenScalarToNextPow2(Ty0, 16),
            ClampScalar(Ty0, 16, 64),
        ],
    ),
    ClampScalar(Ty1, 32, 32),
    WidenScalarToNextPow2(Ty0, 32),
    ClampScalar(Ty0, 32, 64),
    Scalarize(Ty0),
];

const SIGN: &[Rule] = &[
    LegalFor(&[S16, S32, S64, V2S16]),
    Where(|q| q.ty0.scalar_type() == S16, &[OneMoreElement, ClampMaxNumElements(Ty0, V2S16)]),
    Scalarize(Ty0),
];

const CONSTANT: &[Rule] = &[
    LegalFor(&[S1, S16, S32, S64]),
    LegalIf(|q| q.ty0.is_pointer()),
    ClampScalar(Ty0, 32, 64),
    WidenScalarToNextPow2(Ty0, 0),
];

const UNDEFINED: &[Rule] = &[
    LegalIf(|q| q.ty0.is_register_class_type(q.target)),
    LegalFor(&[S1, S16]),
    Compute(to_a_dword_tuple),
    OneMoreElement,
    MinScalarOrElt(Ty0, 32),
    ClampScalar(Ty0, 32, MAX_TUPLE),
    WidenScalarToNextPow2(Ty0, 32),
    ClampMaxNumElements(Ty0, S32.with_count(16)),
];

const TRUNCATE: &[Rule] = &[
    LegalForCartesianProduct(&[V2S16], &[V2S32]),
    ClampMaxNumElements(Ty0, V2S16),
    Where(|q| q.ty0.scalar_type() == S16 || q.ty0.scalar_bits() >= DWORD, &[Scalarize(Ty0)]),
    // What is left is bound to cancel against an extension.
    LegalIf(|_| true),
];

const EXTEND: &[Rule] = &[
    LegalForCartesianProduct(&[S32, S64], &[S1, S16, S32]),
    LegalForCartesianProduct(&[S16], &[S1]),
    Scalarize(Ty0),
    ClampScalar(Ty0, 32, 64),
    WidenScalarToNextPow2(Ty1, 32),
];

const EXTEND_IN_REGISTER: &[Rule] = &[
    LegalFor(&[S32, S64]),
    ClampScalar(Ty0, 32, 64),
    Where(
        |q| has_packed_math(q) && q.ty0.scalar_type() == S16,
        &[LowerIf(|q| q.ty0 == V2S16), OneMoreElement, ClampMaxNumElements(Ty0, V2S16)],
    ),
    Scalarize(Ty0),
    LowerIf(|_| true),
];

const BITCAST: &[Rule] = &[
    LegalIf(|q| q.ty0.is_register_class_type(q.target) && q.ty1.is_register_class_type(q.target)),
    LowerIf(|_| true),
];

const MERGE: &[Rule] = &[
    LegalIf(are_register_types),
    LowerIf(|q| q.ty0.bits() == DWORD),
    MinScalarOrElt(Ty1, 16),
    WidenScalarToNextPow2(Ty1, 16),
    ClampScalar(Ty1, 32, 512),
    ClampScalar(Ty0, 32, MAX_TUPLE),
];

const UNMERGE: &[Rule] = &[
    LegalIf(are_register_types),
    LowerIf(|q| q.ty1.bits() == DWORD),
    Where(|q| q.ty0.is_scalar(), &[MinScalarOrElt(Ty0, 16)]),
    WidenScalarToNextPow2(Ty0, 16),
    // No step lengthens the source. The unmerge has to cancel against what makes it.
    Where(
        |q| q.ty1.is_small_odd_vector(),
        &[Compute(|q| Some(LegalizeAction::MoreElements(q.ty1)))],
    ),
    Where(|q| q.ty0 == S16, &[ClampMaxNumElements(Ty1, V2S16)]),
    ClampScalar(Ty0, 32, 512),
    ClampScalar(Ty1, 32, MAX_TUPLE),
    Scalarize(Ty0),
    Scalarize(Ty1),
];

const BUILD_VECTOR: &[Rule] = &[
    LegalIf(|q| [S32, S64].contains(&q.ty1) && q.ty0.is_register_class_type(q.target)),
    Compute(to_a_dword_tuple),
    ClampMaxNumElements(Ty0, S64.with_count(16)),
    ClampMaxNumElements(Ty0, V2S16),
    Where(
        |q| q.ty0.is_register_type(q.target) && q.ty0.bits() > DWORD,
        &[Compute(to_the_next_tuple)],
    ),
    Where(has_packed_math, &[MinScalarOrElt(Ty0, 16)]),
    Where(|q| !has_packed_math(q), &[LowerIf(|q| q.ty0 == V2S16), MinScalarOrElt(Ty0, 32)]),
    LegalIf(|q| q.ty0.is_register_type(q.target)),
];

const CONCAT: &[Rule] = &[
    LegalIf(are_register_types),
    ClampMaxNumElements(Ty0, S32.with_count(32)),
    ClampMaxNumElements(Ty1, V2S16),
    ClampMaxNumElements(Ty0, S16.with_count(64)),
];

const EXTRACT: &[Rule] = &[
    LowerIf(|q| q.ty1.is_vector() || (q.ty0 == S16 && q.ty1.bits() == DWORD)),
    LegalIf(|q| q.ty1.divides_into(S32) && q.ty0.divides_into(S16)),
    MinScalarOrElt(Ty1, 16),
    MinScalarOrElt(Ty0, 16),
    WidenScalarToNextPow2(Ty1, 32),
];

const EXTRACT_ELEMENT: &[Rule] = &[
    LowerIf(is_tuple_of_words),
    Where(
        |q| q.ty1.divides_into(S32) && q.ty1.scalar_bits() < DWORD,
        &[Compute(|q| Some(LegalizeAction::Bitcast(S32.with_count(q.ty1.bits() / DWORD))))],
    ),
    ClampScalar(Ty0, 32, 64),
];

fn is_tuple_of_words(q: &LegalityQuery) -> bool {
    q.ty1.has_tuple_size() && matches!(q.ty1.scalar_bits(), 32 | 64)
}

fn has_16_bit(q: &LegalityQuery) -> bool {
    q.target.has(feature::_16_BIT_INSTS)
}

fn has_packed_math(q: &LegalityQuery) -> bool {
    q.target.has(feature::VOP3P)
}

fn same_size(q: &LegalityQuery) -> bool {
    q.ty0.bits() == q.ty1.bits()
}

fn are_register_types(q: &LegalityQuery) -> bool {
    q.ty0.is_register_type(q.target) && q.ty1.is_register_type(q.target)
}

fn in_64_bit_pieces(q: &LegalityQuery) -> Option<LegalizeAction> {
    let pieces = q.ty0.bits().div_ceil(S64.bits());
    Some(LegalizeAction::FewerElements(Ty0, q.ty0.with_count((q.ty0.num_elements() + 1) / pieces)))
}

/// Takes a vector of dwords that no tuple fits to 16 elements, or to pieces of 32.
fn to_a_dword_tuple(q: &LegalityQuery) -> Option<LegalizeAction> {
    match q.ty0.num_elements() {
        _ if q.ty0.scalar_type() != S32 => None,
        2..16 => Some(LegalizeAction::MoreElements(S32.with_count(16))),
        33.. => Some(LegalizeAction::FewerElements(Ty0, S32.with_count(32))),
        _ => None,
    }
}

fn to_the_next_tuple(q: &LegalityQuery) -> Option<LegalizeAction> {
    let mut longer = (q.ty0.num_elements()..=MAX_TUPLE / q.ty0.scalar_bits())
        .map(|count| q.ty0.with_count(count));
    longer
        .find(|ty| ty.has_tuple_size())
        .filter(|&ty| ty != q.ty0)
        .map(LegalizeAction::MoreElements)
}
