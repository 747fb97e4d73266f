//! The rules for pointers and memory, which turn on the address space and the alignment too.

use super::super::query::LegalityQuery;
use super::super::query::LegalizeAction::{self, Lower, Unsupported};
use super::super::query::Rule::{self, *};
use super::super::query::TypeIdx::{Ty0, Ty1};
use super::alignment::{Speed, misaligned_access, uses_ds128};
use super::processor::{has_atomic_add_f64, has_flat};
use super::{FLAT, GLOBAL, LOCAL, REGION};
use crate::edit::generic::{DWORD, S32, S64, V2S16, V2S32};
use crate::mir::{AddressSpace, Align, Type};
use crate::target::{Generation, Target, feature, op};

const FAT: Type = Type::pointer(AddressSpace::BUFFER_FAT_POINTER);

const CONSTANT_32BIT: Type = Type::pointer(AddressSpace::CONSTANT_32BIT);

pub const POINTER_ADD: &[Rule] = &[
    Where(|q| q.ty0.is_pointer() && q.ty0.bits() > 64, &[Always(Unsupported)]),
    LegalIf(|q| q.ty0.is_pointer() && q.ty0.bits() == q.ty1.bits()),
    Scalarize(Ty0),
    ScalarSameSizeAs(Ty1, Ty0),
];

pub const POINTER_MASK: &[Rule] = &[
    LegalIf(|q| q.ty0.bits() == q.ty1.bits() && [S32, S64].contains(&q.ty1)),
    ScalarSameSizeAs(Ty1, Ty0),
];

pub const LOAD_OR_STORE: &[Rule] = &[
    LegalIf(is_legal),
    // Buffer pointers have become calls of intrinsics by now.
    Where(|q| q.ty1.bits() > 64 || Access::of(q).is_none(), &[Always(Unsupported)]),
    Where(|q| q.ty0.is_resource(), &[Always(LegalizeAction::ResourceAsDwords)]),
    Then(THROUGH_FULL_ADDRESS),
    Compute(|q| Access::of(q)?.as_dwords()),
    Compute(|q| Access::of(q)?.rounded_up()),
    Compute(|q| Access::of(q)?.in_pieces()),
    MinScalar(Ty0, DWORD),
    Compute(|q| Access::of(q)?.as_stored()),
    WidenScalarToNextPow2(Ty0, 0),
    Where(|q| q.ty0.is_vector() && q.ty0.bits() < DWORD, &[Compute(to_one_register)]),
    Always(Lower),
];

pub const EXTENDING_LOAD: &[Rule] =
    &[LegalIf(is_legal), Then(THROUGH_FULL_ADDRESS), ClampScalar(Ty0, DWORD, DWORD), Always(Lower)];

const THROUGH_FULL_ADDRESS: &[Rule] =
    &[Where(|q| q.ty1 == CONSTANT_32BIT, &[Always(LegalizeAction::WidenAddress)])];

pub const ATOMIC: &[Rule] = &[
    LegalForCartesianProduct(&[S32, S64], &[GLOBAL, LOCAL, REGION]),
    Where(has_flat, &[LegalForCartesianProduct(&[S32, S64], &[FLAT])]),
];

pub const ATOMIC_DWORD: &[Rule] = &[Where(|q| q.ty0 == S32, ATOMIC)];

pub const ATOMIC_FLOAT_ADD: &[Rule] = &[LegalIf(|q| {
    let has = |feature| q.target.has(feature);
    let packed_in_buffers = has(feature::ATOMIC_BUFFER_GLOBAL_PK_ADD_F16_INSTS)
        || has(feature::ATOMIC_BUFFER_GLOBAL_PK_ADD_F16_NO_RTN_INSTS);
    match (q.ty0, q.ty1) {
        (S32, LOCAL | REGION) => has(feature::GFX8_INSTS),
        (S32, GLOBAL) => {
            has(feature::ATOMIC_FADD_RTN_INSTS) || has(feature::ATOMIC_FADD_NO_RTN_INSTS)
        }
        (S32, FLAT) => has(feature::FLAT_ATOMIC_FADD_F32_INST),
        (S64, LOCAL | GLOBAL | FLAT) => has_atomic_add_f64(q),
        (V2S16, LOCAL) => has(feature::ATOMIC_DS_PK_ADD_16_INSTS),
        (V2S16, GLOBAL) => packed_in_buffers || has(feature::ATOMIC_GLOBAL_PK_ADD_BF16_INST),
        (V2S16, FAT) => packed_in_buffers,
        (V2S16, FLAT) => has(feature::ATOMIC_FLAT_PK_ADD_16_INSTS),
        _ => false,
    }
})];

pub const ATOMIC_FLOAT_MIN_MAX: &[Rule] = &[LegalIf(|q| {
    let (global, flat) = match q.ty0 {
        S32 => (feature::ATOMIC_FMIN_FMAX_GLOBAL_F32, feature::ATOMIC_FMIN_FMAX_FLAT_F32),
        S64 => (feature::ATOMIC_FMIN_FMAX_GLOBAL_F64, feature::ATOMIC_FMIN_FMAX_FLAT_F64),
        _ => return false,
    };
    // Where flat memory has the operation, llc takes any address.
    q.ty1 == LOCAL || q.target.has(flat) || (q.target.has(global) && [GLOBAL, FAT].contains(&q.ty1))
})];

pub const COMPARE_EXCHANGE: &[Rule] = &[
    LegalForCartesianProduct(&[S32, S64], &[LOCAL, REGION]),
    LowerIf(|q| [S32, S64].contains(&q.ty0) && [GLOBAL, FLAT].contains(&q.ty1)),
];

fn is_legal(q: &LegalityQuery) -> bool {
    Access::of(q).is_some_and(|access| access.is_legal())
}

fn to_one_register(q: &LegalityQuery) -> Option<LegalizeAction> {
    Some(LegalizeAction::MoreElements(q.ty0.with_count(DWORD.div_ceil(q.ty0.scalar_bits()))))
}

/// A load or a store.
struct Access<'a> {
    target: &'a Target,
    is_load: bool,
    is_atomic: bool,
    /// The type in registers.
    held: Type,
    /// The type in memory.
    stored: Type,
    space: AddressSpace,
    align: Align,
    /// The most bits that one instruction moves.
    widest: u32,
}

impl<'a> Access<'a> {
    fn of(q: &LegalityQuery<'a>) -> Option<Self> {
        let (target, is_load, memory) = (q.target, q.opcode != op::G_STORE, q.memory?);
        let (space, is_atomic) = (q.ty1.space()?, memory.ordering.is_some());
        let widest = match space {
            AddressSpace::PRIVATE if target.uses_flat_scratch() => 128,
            AddressSpace::PRIVATE => DWORD,
            AddressSpace::LOCAL if uses_ds128(target) => 128,
            AddressSpace::LOCAL => 64,
            AddressSpace::GLOBAL
            | AddressSpace::CONSTANT
            | AddressSpace::CONSTANT_32BIT
            | AddressSpace::BUFFER_RESOURCE => {
                if is_load {
                    512
                } else {
                    128
                }
            }
            _ if is_atomic || target.generation() >= Generation::Gfx9 => 128,
            _ => DWORD,
        };
        let stored =
            memory.ty.filter(|ty| (1..=q.ty0.bits().next_multiple_of(8)).contains(&ty.bits()))?;
        let (held, align) = (q.ty0, memory.align());
        Some(Self { target, is_load, is_atomic, held, stored, space, align, widest })
    }

    fn moves_three_dwords(&self) -> bool {
        self.target.has(feature::CI_INSTS)
    }

    fn has_size(&self) -> bool {
        self.stored.bits().is_power_of_two()
            || (self.stored.bits() == 3 * DWORD && self.moves_three_dwords())
    }

    fn is_aligned_to(&self, bits: u32) -> bool {
        self.align.bytes() >= u64::from(bits.div_ceil(8))
    }

    fn is_aligned(&self) -> bool {
        let bits = self.stored.bits();
        let is_two_dwords = self.space == AddressSpace::LOCAL && [S64, V2S32].contains(&self.held);
        self.is_aligned_to(if is_two_dwords { DWORD } else { bits })
            || misaligned_access(self.target, bits, self.space, self.align).is_some()
    }

    fn is_legal(&self) -> bool {
        let bits = self.stored.bits();
        let fits =
            bits == self.held.bits() || (self.held.bits() == DWORD && !self.held.is_vector());
        self.has_size()
            && (8..=self.widest).contains(&bits)
            && fits
            && self.space != AddressSpace::CONSTANT_32BIT
            && self.is_aligned()
            && self.held.is_register_type(self.target)
            && !self.held.has_no_pattern()
            && !self.held.is_resource()
    }

    fn as_dwords(&self) -> Option<LegalizeAction> {
        self.held.bitcast_for_access(self.target, self.stored).map(LegalizeAction::Bitcast)
    }

    /// A load of an odd size may read on to the end of its aligned block.
    fn rounded_up(&self) -> Option<LegalizeAction> {
        let (bits, rounded) = (self.stored.bits(), self.stored.bits().next_power_of_two());
        let has_room = bits < self.widest
            && self.is_aligned_to(rounded)
            && misaligned_access(self.target, rounded, self.space, self.align) == Some(Speed::Fast);
        (self.is_load && !self.is_atomic && !self.has_size() && has_room)
            .then_some(LegalizeAction::WidenLoad)
    }

    fn in_pieces(&self) -> Option<LegalizeAction> {
        let (held, bits) = (self.held, self.stored.bits());
        let dwords = bits.div_ceil(DWORD);
        let has_size = dwords.is_power_of_two() || (dwords == 3 && self.moves_three_dwords());
        if has_size && bits <= self.widest && !(held.is_vector() && held.bits() > bits) {
            return None;
        }
        if !held.is_vector() {
            let piece = match bits {
                _ if held.bits() > bits => bits,
                _ if bits > self.widest => self.widest,
                _ => u32::try_from(self.align.bytes()).ok()?.checked_mul(8)?,
            };
            return Some(LegalizeAction::NarrowScalar(Ty0, Type::scalar(piece)));
        }
        let (count, lane) = (held.num_elements(), held.scalar_bits());
        let lanes = match bits / self.widest {
            _ if bits <= self.widest && (held.bits() > bits || bits.is_power_of_two()) => 1,
            _ if bits <= self.widest => (1 << bits.ilog2()) / lane,
            _ if self.widest.is_multiple_of(lane) => self.widest / lane,
            pieces if (2..count).contains(&pieces) && count.is_multiple_of(pieces) => {
                count / pieces
            }
            _ => 1,
        };
        Some(LegalizeAction::FewerElements(Ty0, held.with_count(lanes)))
    }

    /// Only a dword is extended or truncated on its way.
    fn as_stored(&self) -> Option<LegalizeAction> {
        let (bits, stored) =
            (Some(self.held).filter(|held| !held.is_vector())?.bits(), self.stored.bits());
        (bits > DWORD && stored < bits && stored.is_power_of_two())
            .then_some(LegalizeAction::NarrowScalar(Ty0, Type::scalar(stored)))
    }
}
