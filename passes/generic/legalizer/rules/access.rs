//! The rules for loads and stores, which turn on the address space and the alignment too.

use super::super::query::Rule::{self, *};
use super::super::query::TypeIdx::Ty0;
use super::super::query::{LegalityQuery, LegalizeAction};
use crate::edit::generic::{DWORD, S32};
use crate::mir::{AddressSpace, Align, Type};
use crate::target::{Target, feature, op};

pub const LOAD_OR_STORE: &[Rule] = &[Where(
    |q| Access::of(q).is_some(),
    &[
        LegalIf(is_legal),
        Compute(|q| Access::of(q)?.as_dwords()),
        Compute(|q| Access::of(q)?.rounded_up()),
        Compute(|q| Access::of(q)?.in_pieces()),
        ClampScalar(Ty0, DWORD, u32::MAX),
        Where(
            |q| Access::of(q).is_some_and(|access| access.stored.bits() < q.ty0.bits()),
            &[ClampScalar(Ty0, DWORD, DWORD)],
        ),
        WidenScalarToNextPow2(Ty0, 0),
        Where(|q| q.ty0.is_vector() && q.ty0.bits() < DWORD, &[Compute(to_one_register)]),
        LowerIf(|_| true),
    ],
)];

pub const EXTENDING_LOAD: &[Rule] = &[Where(
    |q| Access::of(q).is_some(),
    &[LegalIf(is_legal), ClampScalar(Ty0, DWORD, DWORD), LowerIf(|_| true)],
)];

fn is_legal(q: &LegalityQuery) -> bool {
    Access::of(q).is_some_and(|access| access.is_legal())
}

fn to_one_register(q: &LegalityQuery) -> Option<LegalizeAction> {
    Some(LegalizeAction::MoreElements(q.ty0.with_count(DWORD.div_ceil(q.ty0.scalar_bits()))))
}

/// A plain access to flat, global, constant or private memory, or an aligned one of up to a dword
/// to local memory.
struct Access<'a> {
    target: &'a Target,
    is_load: bool,
    /// The type in registers.
    held: Type,
    /// The type in memory.
    stored: Type,
    align: Align,
    /// The most bits that one instruction moves.
    widest: u32,
    tolerates_misalignment: bool,
}

impl<'a> Access<'a> {
    fn of(q: &LegalityQuery<'a>) -> Option<Self> {
        let (target, is_load) = (q.target, q.opcode != op::G_STORE);
        let memory = q.memory.filter(|memory| memory.ordering.is_none())?;
        let scratch =
            |is_wide| (if is_wide { 128 } else { DWORD }, feature::UNALIGNED_SCRATCH_ACCESS);
        let (widest, unaligned) = match q.ty1.space()? {
            AddressSpace::GLOBAL | AddressSpace::CONSTANT => {
                (if is_load { 512 } else { 128 }, feature::UNALIGNED_BUFFER_ACCESS)
            }
            AddressSpace::LOCAL
                if memory.ty?.bits() <= DWORD
                    && memory.align().bytes() >= memory.ty?.bytes().into() =>
            {
                (DWORD, feature::UNALIGNED_DS_ACCESS)
            }
            AddressSpace::PRIVATE => scratch(target.uses_flat_scratch()),
            AddressSpace::FLAT => scratch(target.has(feature::GFX9_INSTS)),
            _ => return None,
        };
        let is_resource = q.ty0.scalar_type().is_pointer() && q.ty0.scalar_bits() > 64;
        let stored = memory.ty.filter(|ty| {
            (1..=q.ty0.bits().next_multiple_of(8)).contains(&ty.bits()) && !is_resource
        })?;
        let tolerates_misalignment =
            target.has(unaligned) && target.has(feature::UNALIGNED_ACCESS_MODE);
        Some(Self {
            target,
            is_load,
            held: q.ty0,
            stored,
            align: memory.align(),
            widest,
            tolerates_misalignment,
        })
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

    fn is_legal(&self) -> bool {
        let bits = self.stored.bits();
        let is_aligned = self.is_aligned_to(bits.min(DWORD)) || self.tolerates_misalignment;
        let fits =
            bits == self.held.bits() || (self.held.bits() == DWORD && !self.held.is_vector());
        self.has_size()
            && (8..=self.widest).contains(&bits)
            && is_aligned
            && fits
            && self.held.is_register_type(self.target)
            && !self.needs_bitcast()
    }

    /// Whether selection has no patterns for the type, though it has for dwords of that size.
    fn needs_bitcast(&self) -> bool {
        let held = self.held;
        let is_plain_vector = held.is_vector() && matches!(held.scalar_bits(), 32 | 64);
        (held.is_vector() && held.scalar_type().is_pointer())
            || (held.bits() > 64 && !is_plain_vector)
    }

    fn as_dwords(&self) -> Option<LegalizeAction> {
        let (held, is_small) = (self.held, self.held.bits() <= DWORD);
        let has_odd_elements =
            held.is_vector() && held.scalar_bits() != 16 && !held.scalar_type().divides_into(S32);
        let wanted = if held.bits() == self.stored.bits() {
            (self.needs_bitcast() && held.is_register_type(self.target))
                || (has_odd_elements && (is_small || held.is_register_size(self.target)))
        } else {
            is_small && held.is_vector()
        };
        wanted.then(|| {
            LegalizeAction::Bitcast(if is_small {
                held.as_scalar()
            } else {
                S32.with_count(held.bits() / DWORD)
            })
        })
    }

    /// A load of an odd size may read on to the end of its aligned block.
    fn rounded_up(&self) -> Option<LegalizeAction> {
        let bits = self.stored.bits();
        let has_room = bits < self.widest && self.is_aligned_to(bits.next_power_of_two());
        (self.is_load && !self.has_size() && has_room).then_some(LegalizeAction::WidenLoad)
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
        let piece = match bits {
            _ if bits > self.widest && self.widest.is_multiple_of(held.scalar_bits()) => {
                self.widest
            }
            _ if bits > self.widest || held.bits() > bits || bits.is_power_of_two() => {
                held.scalar_bits()
            }
            _ => 1 << bits.ilog2(),
        };
        Some(LegalizeAction::FewerElements(Ty0, held.with_count(piece / held.scalar_bits())))
    }
}
