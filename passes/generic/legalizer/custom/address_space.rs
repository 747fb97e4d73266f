//! Casts between address spaces. LDS and private memory are segments, which appear in the flat
//! space at an aperture: the high dword of their flat addresses.

use super::super::{Legalized, Legalizer};
use super::arguments::{CONSTANT_POINTER, Hidden};
use crate::edit::generic::{DWORD, Dst, Node, S1, S32, S64, Value};
use crate::mir::IntPredicate::{Eq, Ne, Ult};
use crate::mir::{AddressSpace, Align, InstFlags, MemBase, Operand, Preloaded};
use crate::target::{class, feature, intrinsic, op, reg};

/// Where scratch memory has global addresses, the lane's number ends below this bit of one.
const LANE_END: u32 = 57;
/// The bits from here up tell such an address from any other.
const SCRATCH_TAG: u32 = 58;

/// Whether a cast must take null to null.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Null {
    Possible,
    Impossible,
}

impl Legalizer<'_> {
    pub(super) fn address_space_cast(&mut self, node: &Node, null: Null) -> Option<Legalized> {
        let (result, [source]) = node.operands()?;
        let (from, to) = (source.ty.space()?, result.ty.space()?);
        let may_be_null = null == Null::Possible && !self.is_never_null(source, from);
        match (from, to) {
            _ if from.is_flat_or_global() && to.is_flat_or_global() => {
                self.become_opcode(node, op::G_BITCAST);
                return Some(Legalized::Legal);
            }
            (AddressSpace::FLAT, _) if is_segment(to) && may_be_null => {
                let nulls = [self.constant(result.ty, null_of(to)), self.constant(source.ty, 0)];
                let cast = self.cast_to_segment(result.ty.into(), source, to);
                self.unless_null(result, cast, source, nulls);
            }
            (AddressSpace::FLAT, _) if is_segment(to) => {
                _ = self.cast_to_segment(result.into(), source, to)
            }
            (_, AddressSpace::FLAT) if is_segment(from) && may_be_null => {
                let cast = self.cast_to_flat(result.ty.into(), source, from)?;
                let source_null = self.constant(source.ty, null_of(from));
                let nulls = [self.constant(result.ty, 0), source_null];
                self.unless_null(result, cast, source, nulls);
            }
            (_, AddressSpace::FLAT) if is_segment(from) => {
                _ = self.cast_to_flat(result.into(), source, from)?
            }
            (_, AddressSpace::CONSTANT_32BIT) if source.bits() == 64 => {
                _ = self.low_part(result, source)
            }
            (AddressSpace::CONSTANT_32BIT, _) if result.bits() == 64 => {
                self.add_high_bits(result, source)
            }
            // A cast between spaces that do not overlap is poison.
            _ => _ = self.undefined(result),
        }
        Some(Legalized::Replaced)
    }

    /// `llvm.amdgcn.is.shared` and `is.private`.
    pub(super) fn is_in_segment(&mut self, node: &Node, space: AddressSpace) -> Option<Legalized> {
        let (result, [pointer]) = node.operands().filter(|(_, [it])| it.bits() == 64)?;
        let high = self.unmerge(S32, pointer)[1];
        if self.has_global_addresses(space) {
            let base = self.scalar_move(S32, reg::SRC_FLAT_SCRATCH_BASE_HI);
            let difference = self.binary(op::G_XOR, high, base);
            let limit = self.constant(S32, 1 << (SCRATCH_TAG - DWORD));
            self.icmp(Ult, result, difference, limit);
        } else {
            let aperture = self.aperture(space)?;
            self.icmp(Eq, result, high, aperture);
        }
        Some(Legalized::Replaced)
    }

    fn is_never_null(&self, pointer: Value, space: AddressSpace) -> bool {
        let is_object = matches!(
            self.func.opcode_of(pointer),
            Some(op::G_FRAME_INDEX | op::G_GLOBAL_VALUE | op::G_BLOCK_ADDR)
        );
        is_object || self.func.integer(pointer).is_some_and(|it| it.signed() != null_of(space))
    }

    fn unless_null(&mut self, result: Value, cast: Value, source: Value, nulls: [Value; 2]) {
        let [result_null, source_null] = nulls;
        let is_valid = self.icmp(Ne, S1, source, source_null);
        self.op(op::G_SELECT, result, &[is_valid, cast, result_null]);
    }

    fn has_global_addresses(&self, space: AddressSpace) -> bool {
        space == AddressSpace::PRIVATE && self.cx.target.has(feature::GLOBALLY_ADDRESSABLE_SCRATCH)
    }

    fn cast_to_segment(&mut self, dst: Dst, flat: Value, space: AddressSpace) -> Value {
        if !self.has_global_addresses(space) {
            return self.low_part(dst, flat);
        }
        let low = self.low_part(S32, flat);
        let base = self.scalar_move(S32, reg::SRC_FLAT_SCRATCH_BASE_LO);
        let offset = self.binary(op::G_SUB, low, base);
        self.op(op::G_INTTOPTR, dst, &[offset])
    }

    fn cast_to_flat(&mut self, dst: Dst, pointer: Value, space: AddressSpace) -> Option<Value> {
        let low = self.op(op::G_PTRTOINT, S32, &[pointer]);
        if !self.has_global_addresses(space) {
            let aperture = self.aperture(space)?;
            return Some(self.merge(dst, &[low, aperture]));
        }
        let lane = self.lane_number();
        let high =
            self.shift(op::G_SHL, lane, LANE_END - DWORD - self.cx.target.wave_size().ilog2());
        let offset = self.merge(dst.ty(), &[low, high]);
        let base = self.scalar_move(S64, reg::SRC_FLAT_SCRATCH_BASE);
        Some(self.op(op::G_PTR_ADD, dst, &[offset, base]))
    }

    fn lane_number(&mut self) -> Value {
        let (all, zero) = (self.constant(S32, -1), self.constant(S32, 0));
        let halves = [intrinsic::AMDGCN_MBCNT_LO, intrinsic::AMDGCN_MBCNT_HI];
        let halves = &halves[..(self.cx.target.wave_size() / DWORD) as usize];
        halves.iter().fold(zero, |count, &half| {
            self.call(half, [S32], &[all, count].map(Operand::from), InstFlags::empty())[0]
        })
    }

    /// Makes a whole address of a 32-bit constant one.
    fn add_high_bits(&mut self, result: Value, pointer: Value) {
        let low = self.op(op::G_PTRTOINT, S32, &[pointer]);
        match self.func.info.high_bits_of_32bit_address {
            0 => {
                let wide = self.op(op::G_ZEXT, S64, &[low]);
                self.op(op::G_INTTOPTR, result, &[wide])
            }
            bits => {
                let high = self.constant(S32, bits);
                self.merge(result, &[low, high])
            }
        };
    }

    /// From gfx9 on a register has it. Before, it is a hidden argument, or a field of the queue.
    fn aperture(&mut self, space: AddressSpace) -> Option<Value> {
        let (base, hidden, in_queue) = match space {
            AddressSpace::LOCAL => (reg::SRC_SHARED_BASE, Hidden::SharedBase, 0x40),
            _ => (reg::SRC_PRIVATE_BASE, Hidden::PrivateBase, 0x44),
        };
        if self.cx.target.has(feature::APERTURE_REGS) {
            // Read as 32 bits, the register gives its low dword, which is zero.
            let whole = self.machine_value(op::COPY, (S64, class::SReg_64), base);
            return Some(self.unmerge(S32, whole)[1]);
        }
        if self.has_hidden_arguments() {
            return self.load_hidden(S32, hidden);
        }
        let queue = self.preloaded(CONSTANT_POINTER.into(), Preloaded::QueuePtr)?;
        let field = self.field_address(queue.ty, queue, in_queue);
        let align = Align::covering(64).at_offset(in_queue);
        Some(self.load_invariant(S32, field, (MemBase::Unknown, 0), align))
    }
}

fn is_segment(space: AddressSpace) -> bool {
    matches!(space, AddressSpace::LOCAL | AddressSpace::PRIVATE)
}

/// In a segment, 0 is an address like any other.
fn null_of(space: AddressSpace) -> i128 {
    if is_segment(space) || space == AddressSpace::REGION { -1 } else { 0 }
}
