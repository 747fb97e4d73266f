//! What is certain of a value's high bits, so that an extension need not clear or copy them again.

use crate::edit::generic::{MAX_CHAIN, Node, Value, low_mask};
use crate::mir::{Context, Function};
use crate::target::op;

/// A search through the definitions behind a value, with so many levels to go.
#[derive(Clone, Copy)]
pub struct KnownBits<'a> {
    func: &'a Function,
    depth: u32,
    /// The one element that matters, if not all do.
    lane: Option<usize>,
}

impl<'a> KnownBits<'a> {
    pub fn new(cx: &Context, func: &'a Function) -> Self {
        Self { func, depth: if cx.options.opt_level == 0 { 2 } else { 6 }, lane: None }
    }

    /// The definition behind `value`'s plain copies, and the search that goes on from it.
    fn step(self, value: Value) -> Option<(Node, Self)> {
        let copies = std::iter::successors(self.func.producer(value), |node| {
            (node.opcode == op::COPY).then(|| self.func.producer(node.source()?))?
        });
        let node = copies.take(MAX_CHAIN).last()?;
        Some((node, Self { depth: self.depth.checked_sub(1)?, ..self }))
    }

    /// The bits that are clear in each element.
    pub fn zeros(self, value: Value) -> u128 {
        let width = value.ty.scalar_bits();
        let found = self.step(value).filter(|_| width <= u128::BITS);
        found
            .and_then(|(node, next)| next.zeros_of(&node, self.func.ignoring_copies(value)))
            .unwrap_or(0)
            & low_mask(width)
    }

    fn zeros_of(self, node: &Node, value: Value) -> Option<u128> {
        let common =
            |srcs: &[Value]| srcs.iter().fold(u128::MAX, |zeros, &src| zeros & self.zeros(src));
        let amount = |amount| {
            u32::try_from(self.func.integer(self.func.ignoring_copies(amount))?.unsigned()).ok()
        };
        Some(match (node.opcode, &node.srcs[..]) {
            (op::G_CONSTANT, _) => !self.func.integer(node.result()?)?.unsigned(),
            (op::G_ICMP | op::G_FCMP, _) => !1,
            (op::G_AND, &[left, right]) => self.zeros(left) | self.zeros(right),
            (op::G_OR | op::G_XOR, srcs) | (op::G_SELECT, [_, srcs @ ..]) => common(srcs),
            (op::G_SHL, &[src, by]) => !(!self.zeros(src)).unbounded_shl(amount(by)?),
            (op::G_LSHR, &[src, by]) => !self.maybe_set(src).unbounded_shr(amount(by)?),
            (op::G_TRUNC | op::G_ANYEXT, &[src]) => self.zeros(src),
            (op::G_ZEXT | op::G_PTRTOINT | op::G_INTTOPTR, &[src]) => !self.maybe_set(src),
            (op::G_ASSERT_ZEXT, &[src]) => {
                self.zeros(src) | !low_mask(self.func[node.id].bit_count()?)
            }
            (op::G_ZEXTLOAD, _) => !low_mask(self.func[node.id].memory.first()?.ty?.scalar_bits()),
            (op::G_MERGE_VALUES, srcs) => {
                srcs.iter().rfold(0, |high, &src| high.unbounded_shl(src.bits()) | self.zeros(src))
            }
            (op::G_BUILD_VECTOR, srcs) => match self.lane {
                Some(lane) => Self { lane: None, ..self }.zeros(*srcs.get(lane)?),
                None => common(srcs),
            },
            (op::G_UNMERGE_VALUES, &[src]) if !src.ty.is_vector() => {
                self.zeros(src).unbounded_shr(value.bits() * node.index_of(value)? as u32)
            }
            (op::G_UNMERGE_VALUES, &[src]) if src.ty.scalar_type() == value.ty => {
                Self { lane: node.index_of(value), ..self }.zeros(src)
            }
            _ => return None,
        })
    }

    fn maybe_set(self, value: Value) -> u128 {
        !self.zeros(value) & low_mask(value.ty.scalar_bits())
    }

    /// How many bits at the top of each element equal its sign bit, itself included.
    pub fn sign_bits(self, value: Value) -> u32 {
        let width = value.ty.scalar_bits();
        let clear =
            (self.zeros(value).unbounded_shl(u128::BITS.saturating_sub(width))).leading_ones();
        self.step(value)
            .and_then(|(node, next)| next.sign_bits_of(&node, width))
            .unwrap_or(1)
            .max(clear)
            .min(width)
    }

    fn sign_bits_of(self, node: &Node, width: u32) -> Option<u32> {
        match (node.opcode, &node.srcs[..]) {
            (op::G_CONSTANT, _) => {
                let number = self.func.integer(node.result()?)?.signed();
                (number.leading_ones().max(number.leading_zeros()) + width).checked_sub(i128::BITS)
            }
            (op::G_SEXT | op::G_TRUNC, &[src]) => {
                (self.sign_bits(src) + width).checked_sub(src.ty.scalar_bits())
            }
            (op::G_SEXT_INREG | op::G_ASSERT_SEXT, &[src]) => Some(
                self.sign_bits(src).max((width + 1).checked_sub(self.func[node.id].bit_count()?)?),
            ),
            (op::G_AND | op::G_OR | op::G_XOR, srcs) | (op::G_SELECT, [_, srcs @ ..]) => {
                srcs.iter().map(|&src| self.sign_bits(src)).min()
            }
            _ => None,
        }
    }
}
