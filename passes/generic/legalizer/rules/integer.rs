//! The rules for arithmetic on integers, and on their bits.

use super::super::query::LegalityQuery;
use super::super::query::LegalizeAction::{self, Custom, FewerElements, Legal, Lower};
use super::super::query::Rule::{self, *};
use super::super::query::TypeIdx::{Ty0, Ty1};
use super::processor::*;
use super::{CONDITIONS, LOCAL, PRIVATE};
use crate::edit::generic::{DWORD, S1, S16, S32, S64, V2S16, V2S32, V4S16};
use crate::mir::Type;
use crate::target::feature;

const V2S8: Type = Type::scalar(8).with_count(2);

/// The types that most instructions of the vector unit take.
const NATIVE: &[Rule] = &[
    LegalFor(&[S32]),
    Where(has_16_bit, &[LegalFor(&[S16])]),
    Where(has_packed_math, &[LegalFor(&[V2S16])]),
];

const AT_LEAST_NATIVE: &[Rule] =
    &[Where(has_16_bit, &[MinScalar(Ty0, 16)]), Unless(has_16_bit, &[MinScalar(Ty0, 32)])];

pub const LOWER_AS_SCALARS: &[Rule] = &[Then(AT_LEAST_NATIVE), Scalarize(Ty0), Always(Lower)];

pub const CONSTANT: &[Rule] = &[
    LegalFor(&[S1, S16, S32, S64]),
    LegalIf(|q| q.ty0.is_pointer()),
    ClampScalar(Ty0, 32, 64),
    WidenScalarToNextPow2(Ty0, 0),
];

/// Leaves only scalars of several dwords.
const RING: &[Rule] = &[
    Then(NATIVE),
    Where(has_scalar_64_bit_arithmetic, &[LegalFor(&[S64])]),
    Where(has_packed_math, &[ClampMaxNumElementsStrict(V2S16)]),
    Scalarize(Ty0),
    Then(AT_LEAST_NATIVE),
    WidenScalarToNextMultipleOf(Ty0, 32),
];

pub const ADD: &[Rule] = &[Then(RING), MaxScalar(Ty0, 32)];

pub const MULTIPLY: &[Rule] =
    &[Then(RING), Where(has_mad_64_32, &[Always(Custom)]), MaxScalar(Ty0, 32)];

pub const MULTIPLY_HIGH: &[Rule] = &[
    LegalFor(&[S32]),
    MaxScalar(Ty0, 32),
    Where(has_packed_math, &[ClampMaxNumElements(Ty0, V2S8), LowerFor(&[V2S8])]),
    Scalarize(Ty0),
    Always(Lower),
];

pub const DIVIDE: &[Rule] = &[
    CustomFor(&[S32, S64]),
    ClampScalar(Ty0, 32, 64),
    WidenScalarToNextPow2(Ty0, 32),
    Scalarize(Ty0),
];

pub const WITH_CARRY: &[Rule] =
    &[LegalForCartesianProduct(&[S32], CONDITIONS), ClampScalar(Ty0, 32, 32), Scalarize(Ty0)];

const PACKED_SATURATING: &[Rule] = &[
    Then(NATIVE),
    MinScalarOrElt(Ty0, 16),
    ClampMaxNumElementsStrict(V2S16),
    Scalarize(Ty0),
    WidenScalarToNextPow2(Ty0, 32),
    Always(Lower),
];

pub const UNSIGNED_SATURATING: &[Rule] = &[
    Where(has_packed_math, PACKED_SATURATING),
    Where(has_16_bit, &[Then(NATIVE), MinScalar(Ty0, 16), WidenScalarToNextPow2(Ty0, 16)]),
    Where(|q| q.target.has(feature::INT_CLAMP_INSTS), NATIVE),
    Then(LOWER_AS_SCALARS),
];

pub const SIGNED_SATURATING: &[Rule] =
    &[Where(has_packed_math, PACKED_SATURATING), Then(LOWER_AS_SCALARS)];

pub const MIN_MAX: &[Rule] =
    &[Where(|q| q.target.has_gfx1250_insts(), &[LegalFor(&[S64])]), Then(ABS)];

pub const ABS: &[Rule] = &[
    Then(NATIVE),
    Where(has_packed_math, &[ClampMaxNumElements(Ty0, V2S16)]),
    Where(|q| has_packed_math(q) || !has_16_bit(q), AT_LEAST_NATIVE),
    WidenScalarToNextPow2(Ty0, 0),
    Then(LOWER_AS_SCALARS),
];

pub const COMPARE: &[Rule] = &[
    LegalForCartesianProduct(CONDITIONS, &[S32, S64]),
    LegalIf(|q| CONDITIONS.contains(&q.ty0) && q.ty1.is_pointer()),
    Where(has_16_bit, &[LegalForCartesianProduct(&[S1], &[S16])]),
    WidenScalarToNextPow2(Ty1, 0),
    ClampScalar(Ty1, 32, 64),
    Scalarize(Ty0),
];

pub const SELECT: &[Rule] = &[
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

pub const TRUNCATE: &[Rule] = &[
    LegalForCartesianProduct(&[V2S16], &[V2S32]),
    ClampMaxNumElements(Ty0, V2S16),
    Where(|q| q.ty0.scalar_type() == S16 || q.ty0.scalar_bits() >= DWORD, &[Scalarize(Ty0)]),
    // What is left is bound to cancel against an extension.
    Always(Legal),
];

pub const EXTEND: &[Rule] = &[
    LegalForCartesianProduct(&[S32, S64], &[S1, S16, S32]),
    LegalForCartesianProduct(&[S16], &[S1]),
    Scalarize(Ty0),
    ClampScalar(Ty0, 32, 64),
    WidenScalarToNextPow2(Ty1, 32),
];

pub const EXTEND_IN_REGISTER: &[Rule] = &[
    LegalFor(&[S32, S64]),
    ClampScalar(Ty0, 32, 64),
    Where(has_packed_math, &[LowerFor(&[V2S16]), ClampMaxNumElementsStrict(V2S16)]),
    Scalarize(Ty0),
    Always(Lower),
];

pub const LOGIC: &[Rule] = &[
    LegalFor(&[S1, S16, S32, S64, V2S16, V4S16, V2S32]),
    ClampScalar(Ty0, 32, 64),
    OneMoreElement,
    Where(|q| q.ty0.bits() > 64 && q.ty0.scalar_bits() < 64, &[Compute(in_64_bit_pieces)]),
    WidenScalarToNextPow2(Ty0, 0),
    Scalarize(Ty0),
];

fn in_64_bit_pieces(q: &LegalityQuery) -> Option<LegalizeAction> {
    let pieces = q.ty0.bits().div_ceil(S64.bits());
    Some(FewerElements(Ty0, q.ty0.with_count((q.ty0.num_elements() + 1) / pieces)))
}

pub const SHIFT: &[Rule] = &[
    LegalForCartesianProduct(&[S32, S64], &[S32]),
    Where(
        has_packed_math,
        &[LegalForCartesianProduct(&[V2S16], &[V2S16]), ClampMaxNumElements(Ty0, V2S16)],
    ),
    Where(
        has_16_bit,
        &[
            LegalForCartesianProduct(&[S16], &[S16]),
            Where(|q| q.ty0.is_scalar() && q.ty0.bits() <= 16, &[MinScalar(Ty1, 16)]),
            Where(|q| q.ty0 == S16, &[MaxScalar(Ty1, 16)]),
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

pub const FUNNEL_LEFT: &[Rule] = &[
    Where(has_packed_math, &[LowerFor(&[V2S16]), ClampMaxNumElementsStrict(V2S16)]),
    Scalarize(Ty0),
    Always(Lower),
];

pub const FUNNEL_RIGHT: &[Rule] = &[
    LegalForCartesianProduct(&[S32], &[S32]),
    ClampMaxNumElementsStrict(V2S16),
    Then(FUNNEL_LEFT),
];

pub const BIT_FIELD: &[Rule] = &[
    LegalForCartesianProduct(&[S32, S64], &[S32]),
    ClampScalar(Ty1, 32, 32),
    ClampScalar(Ty0, 32, 64),
    WidenScalarToNextPow2(Ty0, 0),
];

pub const POPULATION: &[Rule] = &[
    LegalForCartesianProduct(&[S32], &[S32, S64]),
    ClampScalar(Ty0, 32, 32),
    WidenScalarToNextPow2(Ty1, 32),
    ClampScalar(Ty1, 32, 64),
    Scalarize(Ty0),
];

const TO_DWORD_COUNT: &[Rule] = &[
    ClampScalar(Ty0, 32, 32),
    ClampScalar(Ty1, 32, 64),
    Scalarize(Ty0),
    WidenScalarToNextPow2(Ty1, 32),
];

pub const COUNT_ZEROS: &[Rule] = &[Then(TO_DWORD_COUNT), Always(Custom)];

pub const FIND_BIT: &[Rule] =
    &[LegalForCartesianProduct(&[S32], &[S32, S64]), Then(TO_DWORD_COUNT)];

pub const FIND_HIGHEST_BIT: &[Rule] =
    &[Where(|q| q.ty1.is_scalar() && q.ty1.bits() < DWORD, &[Always(Custom)]), Then(FIND_BIT)];

pub const REVERSE_BITS: &[Rule] = &[
    LegalFor(&[S32, S64]),
    ClampScalar(Ty0, 32, 64),
    Scalarize(Ty0),
    WidenScalarToNextPow2(Ty0, 0),
];

pub const REVERSE_BYTES: &[Rule] = &[
    LegalFor(&[S32]),
    Where(has_16_bit, &[LegalFor(&[S16, V2S16]), ClampMaxNumElementsStrict(V2S16)]),
    Unless(has_16_bit, &[LowerFor(&[S16])]),
    WidenScalarToNextPow2(Ty0, 0),
    ClampScalar(Ty0, 16, 32),
    Scalarize(Ty0),
];
