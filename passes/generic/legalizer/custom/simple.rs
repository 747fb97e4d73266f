//! Operations that the hardware all but has: a few instructions around its own make up the rest.

use std::f64::consts::FRAC_1_PI;

use super::super::{Legalized, Legalizer};
use super::formula::{Float, Int};
use crate::edit::generic::{DWORD, Node, Request, S16, S32};
use crate::mir::FloatPredicate::Olt;
use crate::target::{Intrinsic, Opcode, feature, intrinsic, op};

impl Legalizer<'_> {
    /// `find_bit` gives -1 for zero, where the count is the width.
    pub(super) fn count_zeros(&mut self, node: &Node, find_bit: Opcode) -> Option<Legalized> {
        let ty = node.result()?.ty;
        self.expand(node, |m, [x]| {
            Some([Int::of(m, x).unary(find_bit, ty).umin(i64::from(x.bits())).value])
        })
    }

    pub(super) fn count_narrow_leading_zeros(&mut self, node: &Node) -> Option<Legalized> {
        let ty = node.result()?.ty;
        self.expand(node, |m, [x]| {
            let spare = m.int(S32, DWORD.checked_sub(x.bits())?.into());
            let at_top = Int::of(m, x).unary(op::G_ANYEXT, S32).shift_left(spare);
            Some([at_top.unary(op::G_AMDGPU_FFBH_U32, S32).resized(op::G_ZEXT, ty).value])
        })
    }

    /// The hardware takes its angle in turns, and some take only the fraction of one.
    pub(super) fn trigonometric(&mut self, node: &Node, function: Intrinsic) -> Option<Legalized> {
        self.expand_float(node, |[radians]| {
            let mut turns = radians * (FRAC_1_PI / 2.0);
            if turns.m.cx.target.has(feature::TRIG_REDUCED_RANGE) {
                turns = turns.call(intrinsic::AMDGCN_FRACT, &[]);
            }
            Some(turns.call(function, &[]))
        })
    }

    pub(super) fn frexp(&mut self, node: &Node) -> Option<Legalized> {
        let wanted = node.defs.get(1)?.ty;
        self.expand(node, |m, [x]| {
            let x = Float::of(m, x);
            let mut mantissa = x.call(intrinsic::AMDGCN_FREXP_MANT, &[]);
            let ty = if x.ty() == S16 { S16 } else { S32 };
            let [exponent] = m.call(intrinsic::AMDGCN_FREXP_EXP, [ty], &[x.value.into()]);
            let mut exponent = Int::of(m, exponent);
            if m.cx.target.has_fract_bug() {
                let is_finite = m.unflagged(|| x.abs()).is(Olt, f64::INFINITY);
                exponent = is_finite.select(exponent, exponent.constant(0));
                mantissa = m.unflagged(|| is_finite.select(mantissa, x));
            }
            Some([mantissa.copy().value, exponent.resized(op::G_SEXT, wanted).value])
        })
    }

    /// `V_MAD` flushes denormals, so it serves only where the mode does too.
    pub(super) fn unfused_multiply_add(&mut self, node: &Node) -> Option<Legalized> {
        let ((result, [x, y, z]), mode) = (node.operands()?, self.func.info.mode);
        let keeps_denormals = match result.ty {
            S32 => mode.fp32_input_denormals || mode.fp32_output_denormals,
            S16 => mode.fp64_fp16_input_denormals || mode.fp64_fp16_output_denormals,
            _ => true,
        };
        if !keeps_denormals {
            return Some(Legalized::Legal);
        }
        // Here llc neither reuses instructions nor folds constants.
        let product = self.fresh(result.ty);
        for (opcode, dst, srcs) in
            [(op::G_FMUL, product, [x, y]), (op::G_FADD, result, [product, z])]
        {
            let (dsts, srcs) = (&[dst.into()], &srcs.map(Into::into));
            self.insert(Request { opcode, dsts, srcs, flags: node.flags });
        }
        Some(Legalized::Replaced)
    }
}
