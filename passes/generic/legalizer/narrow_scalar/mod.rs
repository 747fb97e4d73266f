//! The action that does an instruction's work on a scalar in pieces.

mod arithmetic;
mod shifts;

use super::numbers::{bit, ones};
use super::pieces::gcd;
use super::query::TypeIdx::{self, Ty0, Ty1, Ty2};
use super::{Legalized, Legalizer};
use crate::edit::generic::{Node, Value, Values, spans};
use crate::mir::Type;
use crate::target::op;

impl Legalizer<'_> {
    #[rustfmt::skip]
    pub(super) fn narrow_scalar(
        &mut self,
        node: &Node,
        index: TypeIdx,
        piece: Type,
    ) -> Option<Legalized> {
        let extension = match (node.opcode, index) {
            (op::G_FPEXT, Ty0) => op::G_FPEXT,
            (op::G_FPTOSI, Ty0) => op::G_SEXT,
            (op::G_FPTOUI | op::G_PTRTOINT | op::G_CTPOP
            | op::G_CTLZ | op::G_CTLZ_ZERO_UNDEF | op::G_CTTZ | op::G_CTTZ_ZERO_UNDEF, Ty0) => {
                op::G_ZEXT
            }
            (op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_PTR_ADD
            | op::G_PTRMASK | op::G_INTTOPTR, Ty1)
            | (op::G_EXTRACT_VECTOR_ELT | op::G_INSERT_VECTOR_ELT, Ty2) => {
                self.cast_sources(node, node.srcs.len().checked_sub(1)?.., op::G_TRUNC, piece);
                return Some(Legalized::Changed);
            }
            _ => return self.narrow_to_pieces(node, index, piece),
        };
        self.cast_result(node, extension, piece)?;
        Some(Legalized::Changed)
    }

    #[rustfmt::skip]
    fn narrow_to_pieces(&mut self, node: &Node, index: TypeIdx, piece: Type) -> Option<Legalized> {
        match (node.opcode, index) {
            (op::G_SELECT | op::G_AND | op::G_OR | op::G_XOR, Ty0) => {
                self.narrow_bitwise(node, piece)
            }
            (op::G_ADD | op::G_UADDO | op::G_UADDE | op::G_SADDE
            | op::G_SUB | op::G_USUBO | op::G_USUBE | op::G_SSUBE, Ty0) => {
                self.narrow_sum(node, piece)
            }
            (op::G_MUL | op::G_UMULH, Ty0) => self.narrow_product(node, piece),
            (op::G_ICMP, Ty1) => self.narrow_comparison(node, piece),
            (op::G_SHL | op::G_LSHR | op::G_ASHR, Ty0) => self.narrow_shift(node, piece),
            (op::G_CTLZ | op::G_CTLZ_ZERO_UNDEF | op::G_CTTZ | op::G_CTTZ_ZERO_UNDEF
            | op::G_CTPOP, Ty1) => self.narrow_count(node, piece),
            (op::G_BSWAP | op::G_BITREVERSE | op::G_FREEZE, Ty0) => self.narrow_unary(node, piece),
            (op::G_ANYEXT | op::G_ZEXT | op::G_SEXT, Ty0) => self.narrow_extension(node, piece),
            (op::G_SEXT_INREG, Ty0) => self.narrow_extension_in_register(node, piece),
            (op::G_FLDEXP | op::G_STRICT_FLDEXP, Ty1) => self.narrow_exponent(node, piece),
            (op::G_CONSTANT, Ty0) => self.narrow_constant(node.result()?, piece),
            (op::G_IMPLICIT_DEF, Ty0) => self.narrow_undefined(node.result()?, piece),
            (op::G_PHI, Ty0) => self.narrow_phi(node, piece),
            (op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD | op::G_STORE, Ty0) => {
                self.narrow_access(node, piece)
            }
            _ => None,
        }
    }

    /// For an operation in which each bit of the result comes from the same bit of the sources.
    fn narrow_bitwise(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let [condition @ .., left, right] = &node.srcs[..] else { return None };
        let (left, right) = (self.cut_scalar(*left, piece), self.cut_scalar(*right, piece));
        let pieces: Values = (left.into_iter().zip(right))
            .map(|(left, right)| {
                self.op(node.opcode, left.ty, &[condition, &[left, right]].concat())
            })
            .collect();
        self.join_scalar(node.result()?, &pieces)
    }

    fn narrow_unary(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let (result, [src]) = node
            .operands()
            .filter(|(result, _)| result.ty.is_scalar() && result.ty.divides_into(piece))?;
        let parts = match node.opcode {
            op::G_FREEZE => self.unmerge(piece, src),
            _ => self.unmerge_anew(piece, src).into_iter().rev().collect(),
        };
        let pieces: Values =
            parts.into_iter().map(|part| self.op(node.opcode, piece, &[part])).collect();
        self.join_scalar(result, &pieces)
    }

    fn narrow_constant(&mut self, result: Value, piece: Type) -> Option<Legalized> {
        let number = self.integer_number(result)?.signed;
        let pieces = spans(result.ty, piece)
            .map(|(offset, ty)| self.wide_constant(ty, &(&number >> offset)));
        let pieces: Values = pieces.collect();
        self.join_scalar(result, &pieces)
    }

    fn narrow_undefined(&mut self, result: Value, piece: Type) -> Option<Legalized> {
        let undefined = self.undefined(piece.with_count(result.ty.num_elements()));
        if result.ty.is_scalar() && result.ty.divides_into(piece) {
            self.merge(
                result,
                &Values::from_elem(undefined, (result.bits() / piece.bits()) as usize),
            );
        } else {
            self.op(op::G_ANYEXT, result, &[undefined]);
        }
        Some(Legalized::Replaced)
    }

    fn narrow_extension(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let (result, [src]) = node.operands()?;
        let unit = Type::scalar(gcd(gcd(src.bits(), piece.bits()), result.bits()));
        let units = self.split_to(unit, src);
        self.extend_by_pieces(result, piece, units, node.opcode)
    }

    fn narrow_extension_in_register(&mut self, node: &Node, piece: Type) -> Option<Legalized> {
        let ((result, [src]), kept) = (node.operands()?, self.func[node.id].bit_count()?);
        if kept < piece.bits() {
            self.cast_sources(node, .., op::G_TRUNC, piece);
            self.cast_result(node, op::G_SEXT, piece)?;
            return Some(Legalized::Changed);
        }
        let mut pieces = result.ty.divides_into(piece).then(|| self.unmerge_anew(piece, src))?;
        let (count, amount) = (pieces.len(), self.constant(piece, piece.bits() - 1));
        pieces.truncate(kept.div_ceil(piece.bits()) as usize);
        let top = pieces.last_mut()?;
        if !kept.is_multiple_of(piece.bits()) {
            *top = self.op_with_bits(op::G_SEXT_INREG, piece, *top, kept % piece.bits());
        }
        let top = *top;
        if pieces.len() < count {
            pieces.resize(count, self.binary(op::G_ASHR, top, amount));
        }
        self.join_scalar(result, &pieces)
    }

    /// An exponent beyond the narrow type has the effect of its last value.
    fn narrow_exponent(&mut self, node: &Node, narrow: Type) -> Option<Legalized> {
        self.convert_sources(node, 1.., |this, exponent| {
            let least = this.wide_constant(exponent.ty, &-bit(narrow.bits() - 1));
            let raised = this.binary(op::G_SMAX, exponent, least);
            let most = this.wide_constant(exponent.ty, &ones(narrow.bits() - 1));
            let clamped = this.binary(op::G_SMIN, raised, most);
            this.op(op::G_TRUNC, narrow, &[clamped])
        });
        Some(Legalized::Changed)
    }
}
