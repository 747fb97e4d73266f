//! The rules for what only moves bits: vectors, values in parts, and PHIs.

use super::super::query::LegalityQuery;
use super::super::query::LegalizeAction::{
    self, Bitcast, FewerElements, FoldIndex, Lower, MoreElements, NarrowScalar,
};
use super::super::query::Rule::{self, *};
use super::super::query::TypeIdx::{Ty0, Ty1, Ty2};
use super::processor::has_packed_math;
use super::registers::MAX_TUPLE;
use crate::edit::generic::{DWORD, S1, S16, S32, S64, V2S16, V4S16};
use crate::mir::Type;

pub const UNDEFINED: &[Rule] = &[
    LegalIf(|q| q.ty0.is_register_class_type(q.target)),
    LegalFor(&[S1, S16]),
    Compute(to_a_dword_tuple),
    OneMoreElement,
    MinScalarOrElt(Ty0, 32),
    Compute(|q| {
        (q.ty0.scalar_bits() > MAX_TUPLE).then_some(NarrowScalar(Ty0, Type::scalar(MAX_TUPLE)))
    }),
    WidenScalarToNextPow2(Ty0, 32),
    ClampMaxNumElements(Ty0, S32.with_count(16)),
];

pub const PHI: &[Rule] = &[
    LegalFor(&[S1, S16, S32, S64, Type::scalar(128), Type::scalar(256), V2S16, V4S16]),
    LegalIf(|q| q.ty0.is_pointer() || (q.ty0.is_vector() && is_tuple_of_words(q))),
    ClampScalar(Ty0, 16, 256),
    WidenScalarToNextPow2(Ty0, 32),
    ClampMaxNumElements(Ty0, S32.with_count(16)),
    OneMoreElement,
    Scalarize(Ty0),
];

pub const BITCAST: &[Rule] = &[
    LegalIf(|q| q.ty0.is_register_class_type(q.target) && q.ty1.is_register_class_type(q.target)),
    Always(Lower),
];

pub const MERGE: &[Rule] = &[
    LegalIf(are_register_types),
    LowerIf(|q| q.ty0.bits() == DWORD),
    MinScalar(Ty1, 16),
    WidenScalarToNextPow2(Ty1, 16),
    ClampScalar(Ty1, 32, 512),
    ClampScalar(Ty0, 32, MAX_TUPLE),
];

pub const UNMERGE: &[Rule] = &[
    LegalIf(are_register_types),
    LowerIf(|q| q.ty1.bits() == DWORD),
    MinScalar(Ty0, 16),
    WidenScalarToNextPow2(Ty0, 16),
    // No step lengthens the source. The unmerge has to cancel against what makes it.
    Compute(|q| q.ty1.is_small_odd_vector().then_some(MoreElements(q.ty1))),
    Where(|q| q.ty0 == S16, &[ClampMaxNumElements(Ty1, V2S16)]),
    ClampScalar(Ty0, 32, 512),
    Where(|q| has_odd_elements(q.ty0), &[Scalarize(Ty0)]),
    Where(|q| has_odd_elements(q.ty1), &[Scalarize(Ty1)]),
    ClampScalar(Ty1, 32, MAX_TUPLE),
    Compute(|q| (!q.ty1.divides_into(S16)).then_some(LegalizeAction::WidenScalar(Ty1, q.ty1))),
    Scalarize(Ty0),
    Scalarize(Ty1),
];

pub const BUILD: &[Rule] = &[
    LegalIf(is_tuple_of_words),
    Compute(to_a_dword_tuple),
    ClampMaxNumElements(Ty0, S64.with_count(16)),
    ClampMaxNumElements(Ty0, V2S16),
    Compute(|q| to_the_next_tuple(q, q.ty0)),
    Where(has_packed_math, &[MinScalarOrElt(Ty0, 16)]),
    Unless(has_packed_math, &[LowerFor(&[V2S16]), MinScalarOrElt(Ty0, 32)]),
    LegalIf(|q| q.ty0.is_register_type(q.target)),
];

pub const BUILD_TRUNCATED: &[Rule] =
    &[Where(has_packed_math, &[LegalFor(&[V2S16])]), LowerFor(&[V2S16])];

pub const CONCAT: &[Rule] = &[
    LegalIf(are_register_types),
    ClampMaxNumElements(Ty0, S32.with_count(32)),
    ClampMaxNumElements(Ty1, V2S16),
    ClampMaxNumElements(Ty0, S16.with_count(64)),
];

pub const EXTRACT: &[Rule] = &[
    Compute(|q| field_of(q.ty1, q.ty0)),
    MinScalar(Ty1, 16),
    MinScalarOrElt(Ty0, 16),
    WidenScalarToNextPow2(Ty1, 32),
];

pub const INSERT: &[Rule] = &[
    Compute(|q| field_of(q.ty0, q.ty1)),
    MinScalar(Ty0, 16),
    MinScalarOrElt(Ty1, 16),
    WidenScalarToNextPow2(Ty0, 32),
];

fn field_of(whole: Type, field: Type) -> Option<LegalizeAction> {
    if whole.is_vector() || (field == S16 && whole.bits() == DWORD) {
        return Some(Lower);
    }
    (whole.divides_into(S32) && field.divides_into(S16)).then_some(LegalizeAction::Legal)
}

pub const EXTRACT_ELEMENT: &[Rule] = &[
    Compute(|q| element_in_registers(q, q.ty1)),
    ClampScalar(Ty0, 32, 64),
    ClampScalar(Ty2, 32, 32),
    ClampMaxNumElements(Ty1, S32.with_count(32)),
    Compute(|q| to_the_next_tuple(q, q.ty1)),
    Always(Lower),
];

pub const INSERT_ELEMENT: &[Rule] = &[
    Compute(|q| element_in_registers(q, q.ty0)),
    ClampScalar(Ty1, 32, 64),
    ClampScalar(Ty2, 32, 32),
    ClampMaxNumElements(Ty0, S32.with_count(32)),
    Compute(|q| to_the_next_tuple(q, q.ty0)),
    Always(Lower),
];

/// Registers can be indexed by one or two. Other elements are read as those.
fn element_in_registers(q: &LegalityQuery, vector: Type) -> Option<LegalizeAction> {
    let as_vector_of = |word: Type| Some(Bitcast(word.with_count(vector.bits() / word.bits())));
    match vector.scalar_bits() {
        bits @ 65.. if vector.scalar_type().is_pointer() => {
            Some(Bitcast(vector.with_scalar_bits(bits)))
        }
        32 | 64 if q.ty2.bits() == DWORD && vector.has_tuple_size() => Some(FoldIndex),
        _ if !vector.divides_into(S32) => None,
        bits @ 65.. if bits.is_multiple_of(64) => as_vector_of(S64),
        ..32 | 65.. => as_vector_of(S32),
        _ => None,
    }
}

fn is_tuple_of_words(q: &LegalityQuery) -> bool {
    [S32, S64].contains(&q.ty0.scalar_type()) && q.ty0.is_register_class_type(q.target)
}

fn has_odd_elements(ty: Type) -> bool {
    !(8..=512).contains(&ty.scalar_bits()) || !ty.scalar_bits().is_power_of_two()
}

fn are_register_types(q: &LegalityQuery) -> bool {
    q.ty0.is_register_type(q.target) && q.ty1.is_register_type(q.target)
}

/// Takes a vector of dwords that no tuple fits to 16 elements, or to pieces of 32.
fn to_a_dword_tuple(q: &LegalityQuery) -> Option<LegalizeAction> {
    match q.ty0.num_elements() {
        _ if q.ty0.scalar_type() != S32 => None,
        2..16 => Some(MoreElements(S32.with_count(16))),
        33.. => Some(FewerElements(Ty0, S32.with_count(32))),
        _ => None,
    }
}

fn to_the_next_tuple(q: &LegalityQuery, vector: Type) -> Option<LegalizeAction> {
    if !vector.is_register_type(q.target) || vector.has_tuple_size() {
        return None;
    }
    let counts = vector.num_elements()..=MAX_TUPLE / vector.scalar_bits();
    counts.map(|count| vector.with_count(count)).find(|ty| ty.has_tuple_size()).map(MoreElements)
}
