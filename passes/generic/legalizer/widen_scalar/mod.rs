//! The action that does an instruction's work on more bits than it asks for.

mod arithmetic;
mod parts;

use std::ops::Range;

use super::query::TypeIdx::{self, Ty0, Ty1, Ty2};
use super::{Legalized, Legalizer};
use crate::edit::generic::{Node, S1, S64};
use crate::mir::IntPredicate::{Sge, Sgt, Sle, Slt};
use crate::mir::{Predicate, Site, Type};
use crate::target::{LlcFault, Opcode, op};

/// How an instruction is widened where it stands.
struct InPlace {
    /// Which sources are extended, and how.
    sources: Range<usize>,
    extension: Opcode,
    /// What makes the old result of the new, if that is widened too.
    truncation: Option<Opcode>,
}

const ALL: Range<usize> = 0..usize::MAX;
const NONE: Range<usize> = 0..0;

impl Legalizer<'_> {
    #[rustfmt::skip]
    pub(super) fn widen_scalar(
        &mut self,
        node: &Node,
        index: TypeIdx,
        wide: Type,
    ) -> Option<Legalized> {
        match (node.opcode, index) {
            (op::G_MERGE_VALUES, Ty1) => self.widen_merge(node, wide),
            (op::G_UNMERGE_VALUES, Ty0) => self.widen_unmerge(node, wide),
            (op::G_EXTRACT, Ty0) => self.widen_extract(node, wide),
            (op::G_BUILD_VECTOR | op::G_EXTRACT_VECTOR_ELT, Ty0)
            | (op::G_INSERT_VECTOR_ELT, Ty1) => self.widen_elements(node, wide.scalar_type()),
            (op::G_PHI, _) => self.widen_phi(node, wide),
            (op::G_CONSTANT, _) => self.widen_constant(node, wide),
            (op::G_UADDO | op::G_UADDE | op::G_SADDE
            | op::G_USUBO | op::G_USUBE | op::G_SSUBE, Ty0) => self.widen_with_carry(node, wide),
            (op::G_UMULO | op::G_SMULO, Ty0) => self.widen_checked_multiply(node, wide),
            (op::G_UADDSAT | op::G_USUBSAT | op::G_USHLSAT
            | op::G_SADDSAT | op::G_SSUBSAT | op::G_SSHLSAT, _) => {
                self.widen_saturating(node, wide)
            }
            (op::G_CTLZ | op::G_CTLZ_ZERO_UNDEF | op::G_CTTZ | op::G_CTTZ_ZERO_UNDEF
            | op::G_CTPOP, Ty1) => self.widen_count(node, wide),
            (op::G_BSWAP | op::G_BITREVERSE, _) => self.widen_reversal(node, wide),
            // Only a double holds the sum closely enough for a second rounding to be harmless.
            (op::G_FMA, _) if !self.repeats(LlcFault::HalfFmaRoundedTwice) => {
                self.widen_in_place(node, index, S64)
            }
            _ => self.widen_in_place(node, index, wide),
        }
    }

    fn widen_in_place(&mut self, node: &Node, index: TypeIdx, wide: Type) -> Option<Legalized> {
        let InPlace { sources, extension, truncation } = self.in_place(node, index)?;
        self.cast_sources(node, sources, extension, wide);
        let Some(truncation) = truncation else { return Some(Legalized::Changed) };
        let results = match (node.opcode, index) {
            (op::G_FFREXP, Ty0) => 0..1,
            (op::G_FFREXP, _) => 1..2,
            _ => 0..node.defs.len(),
        };
        self.go_after(node.id);
        for nth in results {
            let new = self.fresh(wide);
            self.func
                .edit_reg(Site { inst: node.id, index: nth }, |result| result.reg = new.into());
            self.op(truncation, *node.defs.get(nth)?, &[new]);
        }
        Some(Legalized::Changed)
    }

    #[rustfmt::skip]
    fn in_place(&self, node: &Node, index: TypeIdx) -> Option<InPlace> {
        let only = |sources, extension| InPlace { sources, extension, truncation: None };
        let integer = |sources, extension| {
            InPlace { sources, extension, truncation: Some(op::G_TRUNC) }
        };
        let float = |sources| {
            InPlace { sources, extension: op::G_FPEXT, truncation: Some(op::G_FPTRUNC) }
        };
        let last = node.srcs.len().saturating_sub(1)..node.srcs.len();
        Some(match (node.opcode, index) {
            (op::G_ADD | op::G_SUB | op::G_MUL | op::G_AND | op::G_OR | op::G_XOR | op::G_FREEZE
            | op::G_SEXT_INREG, Ty0) => integer(ALL, op::G_ANYEXT),
            (op::G_SDIV | op::G_SREM | op::G_SDIVREM | op::G_SMIN | op::G_SMAX
            | op::G_ABS, Ty0) => {
                integer(ALL, op::G_SEXT)
            }
            (op::G_UDIV | op::G_UREM | op::G_UDIVREM | op::G_UMIN | op::G_UMAX, Ty0) => {
                integer(ALL, op::G_ZEXT)
            }
            (op::G_SHL | op::G_SBFX | op::G_UBFX | op::G_INSERT, Ty0) => {
                integer(0..1, op::G_ANYEXT)
            }
            (op::G_LSHR, Ty0) => integer(0..1, op::G_ZEXT),
            (op::G_ASHR, Ty0) => integer(0..1, op::G_SEXT),
            (op::G_SELECT, Ty0) => integer(1..3, op::G_ANYEXT),
            (op::G_IMPLICIT_DEF | op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD | op::G_PTRTOINT
            | op::G_CTLZ | op::G_CTLZ_ZERO_UNDEF | op::G_CTTZ | op::G_CTTZ_ZERO_UNDEF | op::G_CTPOP
            | op::G_FPTOSI | op::G_FPTOUI | op::G_INTRINSIC_LRINT | op::G_INTRINSIC_LLRINT
            | op::G_LROUND | op::G_LLROUND, Ty0)
            | (op::G_FFREXP, Ty1) => integer(NONE, op::G_ANYEXT),

            (op::G_FADD | op::G_FMUL | op::G_FMA | op::G_FDIV | op::G_FREM | op::G_FCANONICALIZE
            | op::G_FMINNUM | op::G_FMAXNUM | op::G_FMINNUM_IEEE | op::G_FMAXNUM_IEEE
            | op::G_FMINIMUM | op::G_FMAXIMUM | op::G_FMINIMUMNUM | op::G_FMAXIMUMNUM
            | op::G_FCEIL | op::G_FFLOOR | op::G_INTRINSIC_TRUNC | op::G_INTRINSIC_ROUNDEVEN
            | op::G_FSIN | op::G_FCOS | op::G_FPOW | op::G_FFREXP, Ty0) => float(ALL),
            (op::G_FPOWI | op::G_FLDEXP, Ty0) => float(0..1),
            (op::G_SITOFP | op::G_UITOFP, Ty0) => float(NONE),

            (op::G_STORE, Ty0) if node.source()?.ty == S1 => only(0..1, op::G_ZEXT),
            (op::G_STORE, Ty0) | (op::G_EXTRACT, Ty1) => only(0..1, op::G_ANYEXT),
            (op::G_ICMP, Ty1) => match self.func[node.id].predicate()? {
                Predicate::Int(Sgt | Sge | Slt | Sle) => only(ALL, op::G_SEXT),
                _ => only(ALL, op::G_ZEXT),
            },
            (op::G_FCMP | op::G_FPTOSI | op::G_FPTOUI, Ty1) => only(ALL, op::G_FPEXT),
            (op::G_SBFX | op::G_UBFX, Ty1) => only(1..3, op::G_ZEXT),
            (op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_UITOFP
            | op::G_INTTOPTR | op::G_PTRMASK, Ty1) => {
                only(last, op::G_ZEXT)
            }
            (op::G_SITOFP | op::G_PTR_ADD | op::G_FLDEXP | op::G_STRICT_FLDEXP, Ty1) => {
                only(last, op::G_SEXT)
            }
            (op::G_EXTRACT_VECTOR_ELT | op::G_INSERT_VECTOR_ELT, Ty2) => only(last, op::G_ZEXT),
            _ => return None,
        })
    }

    fn widen_constant(&mut self, node: &Node, wide: Type) -> Option<Legalized> {
        let old = self.integer_number(node.result()?)?;
        let number = if old.bits.is_multiple_of(8) { old.signed } else { old.unsigned() };
        let operand = self.number_operand(wide.bits(), &number);
        self.func.set_operand(Site { inst: node.id, index: node.defs.len() }, operand);
        self.cast_result(node, op::G_TRUNC, wide)?;
        Some(Legalized::Changed)
    }

    /// Widens each operand that is a vector or one of its elements.
    fn widen_elements(&mut self, node: &Node, lane: Type) -> Option<Legalized> {
        let indices = usize::from(node.opcode != op::G_BUILD_VECTOR);
        self.convert_sources(node, ..node.srcs.len().checked_sub(indices)?, |this, src| {
            this.op(op::G_ANYEXT, lane.with_count(src.ty.num_elements()), &[src])
        });
        self.cast_result(node, op::G_TRUNC, lane.with_count(node.result()?.ty.num_elements()))?;
        Some(Legalized::Changed)
    }
}
