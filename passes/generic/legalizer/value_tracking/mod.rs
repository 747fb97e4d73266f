//! What is certain of a value, so that an extension need not clear or copy its high bits again, nor
//! a minimum quieten it. LLVM's counterpart is `GISelValueTracking`.

mod known_bits;
mod nans;

use std::cell::Cell;
use std::ops::Range;

use self::known_bits::KnownBits;
pub use self::nans::Nan;
use crate::edit::generic::{MAX_CHAIN, Node, Value};
use crate::mir::{Context, Function};
use crate::target::{intrinsic, op};

/// How many definitions one question may look at. PHIs would otherwise make that exponential.
const MOST_STEPS: u32 = 1 << 10;

/// Whether all but the low `bits` of each element of `value` are clear.
pub fn is_zero_extended(cx: &Context, func: &Function, value: Value, bits: u32) -> bool {
    let known = Search::new(cx, func, &Cell::new(MOST_STEPS)).bits(value);
    known.leading_zeros() + bits >= value.ty.scalar_bits()
}

/// Whether all but the low `bits` of each element of `value` are copies of the highest of those.
pub fn is_sign_extended(cx: &Context, func: &Function, value: Value, bits: u32) -> bool {
    Search::new(cx, func, &Cell::new(MOST_STEPS)).sign_bits(value) + bits > value.ty.scalar_bits()
}

/// A search through the definitions behind a value.
#[derive(Clone)]
struct Search<'a> {
    func: &'a Function,
    steps_left: &'a Cell<u32>,
    levels_left: u32,
    wave_size: u32,
    /// The elements that matter.
    lanes: Range<u32>,
}

const ALL_LANES: Range<u32> = 0..1 << u16::BITS;

impl<'a> Search<'a> {
    fn new(cx: &Context, func: &'a Function, steps_left: &'a Cell<u32>) -> Self {
        let levels_left = if cx.options.opt_level == 0 { 2 } else { 6 };
        Self { func, steps_left, levels_left, wave_size: cx.target.wave_size(), lanes: ALL_LANES }
    }

    /// What `value` is a plain copy of.
    fn original(&self, value: Value) -> Value {
        let copied = |&value: &Value| self.func.opcode_def(op::COPY, value)?.source();
        let same_size = |original: &Value| original.ty.scalar_bits() == value.ty.scalar_bits();
        let chain = std::iter::successors(Some(value), copied).take(MAX_CHAIN);
        chain.take_while(same_size).last().unwrap_or(value)
    }

    /// The definition of `value`, and the search that goes on from it.
    fn step(&self, value: Value) -> Option<(Node, Self)> {
        self.steps_left.set(self.steps_left.get().checked_sub(1)?);
        let next = Self { levels_left: self.levels_left.checked_sub(1)?, ..self.clone() };
        Some((self.func.producer(value)?, next))
    }

    fn on_lanes(&self, lanes: Range<u32>) -> Self {
        Self { lanes, ..self.clone() }
    }

    /// The parts of a vector that hold elements that matter, each with the search for those.
    fn parts(&self, parts: &'a [Value]) -> impl Iterator<Item = (Self, Value)> {
        (0..).zip(parts).filter_map(|(nth, &part)| {
            let (count, first) = (part.ty.num_elements(), nth * part.ty.num_elements());
            let start = self.lanes.start.saturating_sub(first);
            let lanes = start..self.lanes.end.saturating_sub(first).min(count);
            (!lanes.is_empty()).then(|| (self.on_lanes(lanes), part))
        })
    }

    fn bits(&self, value: Value) -> KnownBits {
        let (value, width) = (self.original(value), value.ty.scalar_bits());
        let found = self.step(value).filter(|_| width <= KnownBits::WIDEST);
        found
            .and_then(|(node, next)| next.bits_of(&node, value))
            .unwrap_or(KnownBits::unknown(width))
    }

    /// So many bits from `offset` on, of a scalar that may be too wide to be known as a whole.
    fn field(&self, value: Value, offset: u32, width: u32) -> KnownBits {
        if value.bits() <= KnownBits::WIDEST {
            return self.bits(value).field(offset, width);
        }
        let found = self.step(self.original(value)).and_then(|(node, next)| {
            let of = |src: Value, offset| next.field(src, offset, width);
            match (node.opcode, &node.srcs[..]) {
                (op::G_CONSTANT, _) => {
                    let number = self.func.integer(node.result()?)?.signed();
                    Some(KnownBits::exactly(width, number.unbounded_shr(offset) as u128))
                }
                (op::G_ZEXT, [src]) if offset >= src.bits() => Some(KnownBits::exactly(width, 0)),
                (op::G_ZEXT | op::G_MERGE_VALUES, parts @ [first, ..]) => {
                    let (nth, within) = (offset / first.bits(), offset % first.bits());
                    let part = parts.get(nth as usize).filter(|_| within + width <= first.bits());
                    Some(of(*part?, within))
                }
                (op::G_AND | op::G_OR | op::G_XOR, &[left, right]) => {
                    of(left, offset).binary(node.opcode, of(right, offset))
                }
                _ => None,
            }
        });
        found.unwrap_or(KnownBits::unknown(width))
    }

    fn bits_of(&self, node: &Node, value: Value) -> Option<KnownBits> {
        let (width, inst) = (value.ty.scalar_bits(), &self.func[node.id]);
        let (of, unknown) = (|&src: &Value| self.bits(src), KnownBits::unknown);
        let at_most = |most: u32| unknown(u32::BITS - most.leading_zeros()).zext(width);
        Some(match (node.opcode, &node.srcs[..]) {
            (op::G_CONSTANT, _) => KnownBits::exactly(width, self.func.integer(value)?.unsigned()),
            (op::G_ICMP | op::G_FCMP, _) if !value.ty.is_vector() => at_most(1),
            (op::G_PHI | op::PHI | op::G_AMDGPU_SMED3 | op::G_AMDGPU_UMED3, srcs)
            | (op::G_SELECT, [_, srcs @ ..]) => KnownBits::common(srcs.iter().map(of))?,
            (op::G_BUILD_VECTOR | op::G_CONCAT_VECTORS, parts) => {
                KnownBits::common(self.parts(parts).map(|(search, part)| search.bits(part)))?
            }
            (op::G_EXTRACT_VECTOR_ELT, &[vector, index]) => {
                let lane =
                    self.func.integer(index).and_then(|lane| u16::try_from(lane.unsigned()).ok());
                self.on_lanes(lane.map(u32::from).map_or(ALL_LANES, |lane| lane..lane + 1))
                    .bits(vector)
            }
            (op::G_MERGE_VALUES, srcs) => srcs.iter().map(of).reduce(KnownBits::concat)?,
            (op::G_UNMERGE_VALUES, [src]) if !src.ty.is_vector() => {
                self.field(*src, value.bits() * node.index_of(value)? as u32, width)
            }
            (op::G_UNMERGE_VALUES, &[src]) if src.ty.scalar_type() == value.ty.scalar_type() => {
                let count = value.ty.num_elements();
                let first = count * node.index_of(value)? as u32;
                self.on_lanes(first + self.lanes.start..first + self.lanes.end.min(count)).bits(src)
            }
            (op::G_TRUNC | op::G_ANYEXT, [src]) => of(src).field(0, width),
            (op::G_ZEXT, [src]) => of(src).zext(width),
            (op::G_PTRTOINT | op::G_INTTOPTR, [src]) if !value.ty.is_vector() => {
                of(src).zext(width)
            }
            (op::G_SEXT, [src]) => of(src).sext(width),
            (op::G_ASSERT_ZEXT, [src]) => of(src).field(0, inst.bit_count()?).zext(width),
            (op::G_ASSERT_SEXT | op::G_SEXT_INREG, [src]) => {
                of(src).field(0, inst.bit_count()?).sext(width)
            }
            (op::G_ZEXTLOAD, _) => unknown(inst.memory.first()?.ty?.scalar_bits()).zext(width),
            (op::G_AMDGPU_BUFFER_LOAD_UBYTE, _) => unknown(8).zext(width),
            (op::G_AMDGPU_BUFFER_LOAD_USHORT, _) => unknown(16).zext(width),
            (op::G_ABS, &[src]) => self.bits(src).abs(self.sign_bits(src)),
            (op::G_BSWAP, [src]) => of(src).permuted(u128::swap_bytes),
            (op::G_BITREVERSE, [src]) => of(src).permuted(u128::reverse_bits),
            (op::G_CTPOP, [src]) => at_most(of(src).most_ones()),
            (op::G_CTLZ | op::G_CTLZ_ZERO_UNDEF, [src]) => at_most(of(src).most_leading_zeros()),
            (op::G_UBFX, [src, offset, size]) => {
                let size = of(size).max().min(width.into()) as u32;
                of(src).binary(op::G_LSHR, of(offset))?.field(0, size).zext(width)
            }
            (op::G_SBFX, [src, offset, size]) => {
                let size = of(size).constant()?.min(width.into()) as u32;
                of(src).binary(op::G_LSHR, of(offset))?.field(0, size).sext(width)
            }
            // It adds a count of lanes to its last source.
            (_, [_, base])
                if matches!(
                    inst.intrinsic(),
                    Some(intrinsic::AMDGCN_MBCNT_LO | intrinsic::AMDGCN_MBCNT_HI)
                ) =>
            {
                let is_low = inst.intrinsic() == Some(intrinsic::AMDGCN_MBCNT_LO);
                at_most(if is_low { self.wave_size - 1 } else { 31 }).binary(op::G_ADD, of(base))?
            }
            (op::G_UADDE | op::G_SADDE, [left, right, carry]) if node.result() == Some(value) => {
                let carry = of(carry).field(0, 1).zext(width);
                of(left).binary(op::G_ADD, of(right))?.binary(op::G_ADD, carry)?
            }
            (op::G_UADDO | op::G_SADDO, [left, right]) if node.result() == Some(value) => {
                of(left).binary(op::G_ADD, of(right))?
            }
            (opcode, [left, right]) if node.defs.len() == 1 && KnownBits::follows(opcode) => {
                of(left).binary(opcode, of(right))?
            }
            _ => return None,
        })
    }

    /// How many bits at the top of each element equal its sign bit, itself included.
    fn sign_bits(&self, value: Value) -> u32 {
        let (value, width) = (self.original(value), value.ty.scalar_bits());
        if let Some(constant) = self.func.integer(value).filter(|_| width <= KnownBits::WIDEST) {
            return KnownBits::exactly(width, constant.unsigned()).sign_bits();
        }
        let Some((node, next)) = self.step(value) else { return 1 };
        // After some operations llc does not go on to ask the known bits.
        #[rustfmt::skip]
        let count = match (node.opcode, next.sign_bits_of(&node, width)) {
            (op::G_ADD | op::G_SUB, Some(0)) => 1,
            (op::G_SEXT | op::G_SEXT_INREG | op::G_ASSERT_SEXT | op::G_TRUNC
            | op::G_SHL | op::G_SELECT
            | op::G_SMIN | op::G_SMAX | op::G_UMIN | op::G_UMAX, Some(count @ 1..)) => count,
            (_, count) => count.unwrap_or(1).max(self.bits(value).sign_bits()),
        };
        count.clamp(1, width)
    }

    fn sign_bits_of(&self, node: &Node, width: u32) -> Option<u32> {
        let inst = &self.func[node.id];
        let above = |bits: u32| (width + 1).checked_sub(bits);
        let amount = |amount: Value| u32::try_from(self.bits(amount).constant()?).ok();
        match (node.opcode, &node.srcs[..]) {
            (op::G_SEXT | op::G_TRUNC, &[src]) => {
                (self.sign_bits(src) + width).checked_sub(src.ty.scalar_bits())
            }
            (op::G_SEXT_INREG | op::G_ASSERT_SEXT, &[src]) => {
                Some(self.sign_bits(src).max(above(inst.bit_count()?)?))
            }
            (op::G_SEXTLOAD, _) => above(inst.memory.first()?.ty?.bits()),
            (op::G_AMDGPU_BUFFER_LOAD_SBYTE, _) => above(8),
            (op::G_AMDGPU_BUFFER_LOAD_SSHORT, _) => above(16),
            (op::G_ASHR, &[src, by]) => {
                Some(self.sign_bits(src).saturating_add(amount(by).unwrap_or(0)))
            }
            (op::G_SHL, &[src, by]) => self.sign_bits(src).checked_sub(amount(by)?),
            (op::G_ADD | op::G_SUB, srcs) => {
                Some(srcs.iter().map(|&src| self.sign_bits(src)).min()? - 1)
            }
            (
                op::G_AND
                | op::G_OR
                | op::G_XOR
                | op::G_SMIN
                | op::G_SMAX
                | op::G_UMIN
                | op::G_UMAX
                | op::G_AMDGPU_SMED3
                | op::G_AMDGPU_UMED3,
                srcs,
            )
            | (op::G_SELECT, [_, srcs @ ..]) => srcs.iter().map(|&src| self.sign_bits(src)).min(),
            (op::G_BUILD_VECTOR | op::G_CONCAT_VECTORS, parts) => {
                self.parts(parts).map(|(search, part)| search.sign_bits(part)).min()
            }
            _ => None,
        }
    }
}
