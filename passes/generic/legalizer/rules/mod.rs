//! What to do with each opcode, by its types.

mod access;
mod registers;

use self::registers::MAX_TUPLE;
use super::query::Rule::{self, *};
use super::query::Slot::{Main, Other};
use super::query::{Action, Query};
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
        op::G_FCONSTANT => &[Legal(&[S16, S32, S64])],
        op::G_IMPLICIT_DEF => UNDEFINED,
        op::G_TRUNC => TRUNCATE,
        op::G_ANYEXT | op::G_ZEXT | op::G_SEXT => EXTEND,
        op::G_SEXT_INREG => EXTEND_IN_REGISTER,
        op::G_FPEXT => &[LegalPairs(&[S32], &[S16]), LegalPairs(&[S64], &[S32]), Scalarize(Main)],
        op::G_BITCAST => BITCAST,
        op::G_INTTOPTR | op::G_PTRTOINT => &[Scalarize(Main), LegalIf(same_size)],
        op::G_MERGE_VALUES => MERGE,
        op::G_UNMERGE_VALUES => UNMERGE,
        op::G_BUILD_VECTOR => BUILD_VECTOR,
        op::G_CONCAT_VECTORS => CONCAT,
        op::G_EXTRACT => EXTRACT,
        op::G_EXTRACT_VECTOR_ELT => EXTRACT_ELEMENT,
        op::G_INSERT_VECTOR_ELT => &[LowerIf(is_tuple_of_words)],
        op::G_SHUFFLE_VECTOR => &[LowerIf(|_| true)],
        op::G_FRAME_INDEX => &[Legal(&[PRIVATE])],
        op::G_PTR_ADD => &[LegalIf(|q| q.main.is_pointer() && q.main.bits() <= 64 && same_size(q))],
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
    LegalPairs(
        &[S16, S32, S64, V2S16, V4S16, V2S32, LOCAL.with_count(2), PRIVATE.with_count(2)],
        CONDITIONS,
    ),
    LegalIf(|q| q.main.is_pointer() && CONDITIONS.contains(&q.other)),
    Clamp(Main, 16, 64),
    Scalarize(Other),
    EvenOut,
    Where(|q| !q.main.lanes().is_multiple_of(2), &[Scalarize(Main)]),
    AtMost(Main, V2S32),
    AtMost(Main, LOCAL.with_count(2)),
    AtMost(Main, PRIVATE.with_count(2)),
    Scalarize(Main),
    PowerOfTwo(Main, 0),
];

const ICMP: &[Rule] = &[
    LegalPairs(CONDITIONS, &[S32, S64]),
    LegalIf(|q| CONDITIONS.contains(&q.main) && q.other.is_pointer()),
    Where(has_16_bit, &[LegalPairs(&[S1], &[S16])]),
    PowerOfTwo(Other, 0),
    Clamp(Other, 32, 64),
    Scalarize(Main),
];

const FCMP: &[Rule] = &[
    LegalPairs(&[S1], &[S32, S64]),
    Where(has_16_bit, &[LegalPairs(&[S1], &[S16])]),
    Where(|q| q.target.has(feature::SALU_FLOAT), &[LegalPairs(&[S32], &[S16, S32])]),
    Clamp(Other, 32, 64),
    Scalarize(Main),
];

const LOGIC: &[Rule] = &[
    Legal(&[S1, S16, S32, S64, V2S16, V4S16, V2S32]),
    Clamp(Main, 32, 64),
    EvenOut,
    Where(
        |q| q.main.is_vector() && q.main.bits() > 64 && q.main.lane_bits() < 64,
        &[Compute(in_64_bit_pieces)],
    ),
    PowerOfTwo(Main, 0),
    Scalarize(Main),
];

const SHIFT: &[Rule] = &[
    LegalPairs(&[S32, S64], &[S32]),
    Where(has_packed_math, &[LegalPairs(&[V2S16], &[V2S16]), AtMost(Main, V2S16)]),
    Where(
        has_16_bit,
        &[
            LegalPairs(&[S16], &[S16]),
            Where(|q| q.main.is_scalar() && q.main.bits() <= 16, &[MinLaneBits(Other, 16)]),
            Where(|q| q.main == S16, &[Clamp(Other, 16, 16)]),
            Clamp(Other, 32, 32),
            PowerOfTwo(Main, 16),
            Clamp(Main, 16, 64),
        ],
    ),
    Clamp(Other, 32, 32),
    PowerOfTwo(Main, 32),
    Clamp(Main, 32, 64),
    Scalarize(Main),
];

const SIGN: &[Rule] = &[
    Legal(&[S16, S32, S64, V2S16]),
    Where(|q| q.main.lane() == S16, &[EvenOut, AtMost(Main, V2S16)]),
    Scalarize(Main),
];

const CONSTANT: &[Rule] = &[
    Legal(&[S1, S16, S32, S64]),
    LegalIf(|q| q.main.is_pointer()),
    Clamp(Main, 32, 64),
    PowerOfTwo(Main, 0),
];

const UNDEFINED: &[Rule] = &[
    LegalIf(|q| q.main.has_register_class(q.target)),
    Legal(&[S1, S16]),
    Compute(to_a_dword_tuple),
    EvenOut,
    MinLaneBits(Main, 32),
    Clamp(Main, 32, MAX_TUPLE),
    PowerOfTwo(Main, 32),
    AtMost(Main, S32.with_count(16)),
];

const TRUNCATE: &[Rule] = &[
    LegalPairs(&[V2S16], &[V2S32]),
    AtMost(Main, V2S16),
    Where(|q| q.main.lane() == S16 || q.main.lane_bits() >= DWORD, &[Scalarize(Main)]),
    // What is left is bound to cancel against an extension.
    LegalIf(|_| true),
];

const EXTEND: &[Rule] = &[
    LegalPairs(&[S32, S64], &[S1, S16, S32]),
    LegalPairs(&[S16], &[S1]),
    Scalarize(Main),
    Clamp(Main, 32, 64),
    PowerOfTwo(Other, 32),
];

const EXTEND_IN_REGISTER: &[Rule] = &[
    Legal(&[S32, S64]),
    Clamp(Main, 32, 64),
    Where(
        |q| has_packed_math(q) && q.main.lane() == S16,
        &[LowerIf(|q| q.main == V2S16), EvenOut, AtMost(Main, V2S16)],
    ),
    Scalarize(Main),
    LowerIf(|_| true),
];

const BITCAST: &[Rule] = &[
    LegalIf(|q| q.main.has_register_class(q.target) && q.other.has_register_class(q.target)),
    LowerIf(|_| true),
];

const MERGE: &[Rule] = &[
    LegalIf(both_fill_registers),
    LowerIf(|q| q.main.bits() == DWORD),
    MinLaneBits(Other, 16),
    PowerOfTwo(Other, 16),
    Clamp(Other, 32, 512),
    Clamp(Main, 32, MAX_TUPLE),
];

const UNMERGE: &[Rule] = &[
    LegalIf(both_fill_registers),
    LowerIf(|q| q.other.bits() == DWORD),
    Where(|q| q.main.is_scalar(), &[MinLaneBits(Main, 16)]),
    PowerOfTwo(Main, 16),
    // No step lengthens the source. The unmerge has to cancel against what makes it.
    Where(|q| q.other.is_small_odd_vector(), &[Compute(|q| Some(Action::More(q.other)))]),
    Where(|q| q.main == S16, &[AtMost(Other, V2S16)]),
    Clamp(Main, 32, 512),
    Clamp(Other, 32, MAX_TUPLE),
    Scalarize(Main),
    Scalarize(Other),
];

const BUILD_VECTOR: &[Rule] = &[
    LegalIf(|q| [S32, S64].contains(&q.other) && q.main.has_register_class(q.target)),
    Compute(to_a_dword_tuple),
    AtMost(Main, S64.with_count(16)),
    AtMost(Main, V2S16),
    Where(
        |q| q.main.fills_registers(q.target) && q.main.bits() > DWORD,
        &[Compute(to_the_next_tuple)],
    ),
    Where(has_packed_math, &[MinLaneBits(Main, 16)]),
    Where(|q| !has_packed_math(q), &[LowerIf(|q| q.main == V2S16), MinLaneBits(Main, 32)]),
    LegalIf(|q| q.main.fills_registers(q.target)),
];

const CONCAT: &[Rule] = &[
    LegalIf(both_fill_registers),
    AtMost(Main, S32.with_count(32)),
    AtMost(Other, V2S16),
    AtMost(Main, S16.with_count(64)),
];

const EXTRACT: &[Rule] = &[
    LowerIf(|q| q.other.is_vector() || (q.main == S16 && q.other.bits() == DWORD)),
    LegalIf(|q| q.other.divides_into(S32) && q.main.divides_into(S16)),
    MinLaneBits(Other, 16),
    MinLaneBits(Main, 16),
    PowerOfTwo(Other, 32),
];

const EXTRACT_ELEMENT: &[Rule] = &[
    LowerIf(is_tuple_of_words),
    Where(
        |q| q.other.divides_into(S32) && q.other.lane_bits() < DWORD,
        &[Compute(|q| Some(Action::Bitcast(S32.with_count(q.other.bits() / DWORD))))],
    ),
    Clamp(Main, 32, 64),
];

fn is_tuple_of_words(q: &Query) -> bool {
    q.other.has_tuple_size() && matches!(q.other.lane_bits(), 32 | 64)
}

fn has_16_bit(q: &Query) -> bool {
    q.target.has(feature::_16_BIT_INSTS)
}

fn has_packed_math(q: &Query) -> bool {
    q.target.has(feature::VOP3P)
}

fn same_size(q: &Query) -> bool {
    q.main.bits() == q.other.bits()
}

fn both_fill_registers(q: &Query) -> bool {
    q.main.fills_registers(q.target) && q.other.fills_registers(q.target)
}

fn in_64_bit_pieces(q: &Query) -> Option<Action> {
    let pieces = q.main.bits().div_ceil(S64.bits());
    Some(Action::Fewer(Main, q.main.with_count((q.main.lanes() + 1) / pieces)))
}

/// Takes a vector of dwords that no tuple fits to 16 elements, or to pieces of 32.
fn to_a_dword_tuple(q: &Query) -> Option<Action> {
    match q.main.lanes() {
        _ if q.main.lane() != S32 => None,
        2..16 => Some(Action::More(S32.with_count(16))),
        33.. => Some(Action::Fewer(Main, S32.with_count(32))),
        _ => None,
    }
}

fn to_the_next_tuple(q: &Query) -> Option<Action> {
    let mut longer =
        (q.main.lanes()..=MAX_TUPLE / q.main.lane_bits()).map(|count| q.main.with_count(count));
    longer.find(|ty| ty.has_tuple_size()).filter(|&ty| ty != q.main).map(Action::More)
}
