//! The rules for arithmetic on floats, and for conversions.

use super::super::query::LegalizeAction::{Lower, NarrowScalar};
use super::super::query::Rule::{self, *};
use super::super::query::TypeIdx::{Ty0, Ty1};
use super::processor::*;
use crate::edit::generic::{S1, S16, S32, S64, V2S16, V2S32};
use crate::mir::Type;
use crate::target::feature;

pub const ALL: &[Type] = &[S16, S32, S64];

const NATIVE: &[Rule] = &[LegalFor(&[S32, S64]), Where(has_16_bit, &[LegalFor(&[S16])])];

const CUSTOM: &[Rule] = &[CustomFor(&[S32, S64]), Where(has_16_bit, &[CustomFor(&[S16])])];

/// Vectors go by elements, and halves as floats where the processor has none.
const TO_NATIVE: &[Rule] = &[Scalarize(Ty0), Unless(has_16_bit, &[MinScalar(Ty0, 32)])];

pub const ARITHMETIC: &[Rule] = &[
    Then(NATIVE),
    Where(has_packed_math, &[LegalFor(&[V2S16]), ClampMaxNumElementsStrict(V2S16)]),
    Where(
        |q| q.target.has(feature::PACKED_FP32_OPS),
        &[LegalFor(&[V2S32]), ClampMaxNumElementsStrict(V2S32)],
    ),
    Then(TO_NATIVE),
];

pub const SUBTRACT: &[Rule] = &[
    LegalFor(&[S32]),
    Where(has_16_bit, &[LegalFor(&[S16])]),
    LowerFor(&[S16, S64, V2S16]),
    Scalarize(Ty0),
];

pub const UNFUSED_MULTIPLY_ADD: &[Rule] = &[
    Where(|q| q.target.has(feature::MAD_MAC_F32_INSTS), &[CustomFor(&[S32])]),
    Where(has_mad_f16, &[CustomFor(&[S16])]),
    Scalarize(Ty0),
    Always(Lower),
];

pub const EXPANDED: &[Rule] = &[Then(CUSTOM), Then(TO_NATIVE)];

pub const SQUARE_ROOT: &[Rule] =
    &[Where(has_16_bit, &[LegalFor(&[S16])]), CustomFor(ALL), Scalarize(Ty0)];

pub const SIGN: &[Rule] =
    &[LegalFor(&[S16, S32, S64, V2S16]), ClampMaxNumElementsStrict(V2S16), Scalarize(Ty0)];

const TO_PAIRS: &[Rule] = &[OneMoreElement, ClampMaxNumElements(Ty0, V2S16)];

pub const MIN_MAX_NUM: &[Rule] = &[
    Then(CUSTOM),
    Where(has_packed_math, &[CustomFor(&[V2S16]), Then(TO_PAIRS)]),
    Then(TO_NATIVE),
];

pub const MIN_MAX_NUM_IEEE: &[Rule] =
    &[Then(NATIVE), Where(has_packed_math, &[LegalFor(&[V2S16]), Then(TO_PAIRS)]), Then(TO_NATIVE)];

pub const MINIMUM_MAXIMUM: &[Rule] = &[
    Where(
        |q| q.target.has(feature::IEEE_MINIMUM_MAXIMUM_INSTS),
        &[LegalFor(&[S16, S32, S64, V2S16]), ClampMaxNumElements(Ty0, V2S16), Scalarize(Ty0)],
    ),
    Where(has_packed_math, &[LowerFor(&[V2S16]), ClampMaxNumElementsStrict(V2S16)]),
    Scalarize(Ty0),
    Unless(has_packed_math, &[MinScalar(Ty0, 32)]),
    LowerFor(ALL),
];

pub const COMPARE: &[Rule] = &[
    LegalForCartesianProduct(&[S1], &[S32, S64]),
    Where(has_16_bit, &[LegalForCartesianProduct(&[S1], &[S16])]),
    Where(|q| q.target.has(feature::SALU_FLOAT), &[LegalForCartesianProduct(&[S32], &[S16, S32])]),
    ClampScalar(Ty1, 32, 64),
    Scalarize(Ty0),
];

pub const CLASS: &[Rule] = &[
    LegalForCartesianProduct(&[S1], &[S32, S64]),
    Where(has_16_bit, &[LegalForCartesianProduct(&[S1], &[S16])]),
    Scalarize(Ty0),
    Always(Lower),
];

pub const LDEXP: &[Rule] = &[
    LegalForCartesianProduct(&[S32, S64], &[S32]),
    Where(has_16_bit, &[LegalForCartesianProduct(&[S16], &[S16])]),
    Then(TO_NATIVE),
    Where(|q| q.ty0 == S16, &[MaxScalar(Ty1, 16)]),
    ClampScalar(Ty1, 32, 32),
];

pub const FREXP: &[Rule] = &[
    CustomForCartesianProduct(&[S32, S64], &[S32]),
    Where(has_16_bit, &[CustomForCartesianProduct(&[S16], &[S16, S32])]),
    Then(TO_NATIVE),
    Unless(has_16_bit, &[ClampScalar(Ty1, 32, 32)]),
];

pub const POWER: &[Rule] =
    &[CustomFor(&[S32]), Where(has_16_bit, &[CustomFor(&[S16])]), Then(TO_NATIVE)];

pub const INTEGER_POWER: &[Rule] =
    &[Unless(has_16_bit, &[MinScalar(Ty0, 32)]), LowerFor(&[S16, S32])];

pub const BASE_TWO: &[Rule] = &[Where(has_16_bit, &[LegalFor(&[S16])]), Then(OTHER_BASE)];

pub const OTHER_BASE: &[Rule] = &[CustomFor(&[S16, S32]), Scalarize(Ty0)];

pub const ROUND: &[Rule] =
    &[Unless(rounds_doubles, &[CustomFor(&[S64])]), Then(NATIVE), Then(TO_NATIVE)];

pub const ROUND_TO_INTEGER: &[Rule] = &[ClampScalar(Ty0, 16, 64), Scalarize(Ty0), Always(Lower)];

/// Between halves and 64 bits, the way leads through 32.
const THROUGH_32_BITS: &[Rule] =
    &[Where(|q| q.ty0 == S64 && q.ty1 == S16, &[Always(NarrowScalar(Ty0, S32))])];

pub const EXTEND: &[Rule] = &[
    LegalForCartesianProduct(&[S32], &[S16]),
    LegalForCartesianProduct(&[S64], &[S32]),
    Then(THROUGH_32_BITS),
    Scalarize(Ty0),
];

pub const TRUNCATE: &[Rule] = &[
    LegalForCartesianProduct(&[S16], &[S32]),
    LegalForCartesianProduct(&[S32], &[S64]),
    Where(
        |q| q.target.has(feature::CVT_PK_F16_F32_INST),
        &[LegalForCartesianProduct(&[V2S16], &[V2S32]), ClampMaxNumElements(Ty0, V2S16)],
    ),
    Scalarize(Ty0),
    LowerIf(|q| q.ty0 == S16 && q.ty1 == S64),
];

pub const TRUNCATE_WITH_MODE: &[Rule] = &[LegalFor(&[S16, S32]), Scalarize(Ty0)];

pub const FROM_INTEGER: &[Rule] = &[
    LegalForCartesianProduct(ALL, &[S32]),
    LowerIf(|q| q.ty1 == S1),
    CustomForCartesianProduct(&[S32, S64], &[S64]),
    Where(has_16_bit, &[LegalForCartesianProduct(&[S16], &[S16])]),
    ClampScalar(Ty1, 32, 64),
    MinScalar(Ty0, 32),
    Scalarize(Ty0),
    WidenScalarToNextPow2(Ty1, 0),
];

pub const TO_INTEGER: &[Rule] = &[
    LegalForCartesianProduct(&[S32], ALL),
    CustomForCartesianProduct(&[S64], &[S32, S64]),
    Then(THROUGH_32_BITS),
    Where(has_16_bit, &[LegalForCartesianProduct(&[S16], &[S16])]),
    Unless(has_16_bit, &[MinScalar(Ty1, 32)]),
    MinScalar(Ty0, 32),
    WidenScalarToNextPow2(Ty0, 32),
    Scalarize(Ty0),
];
