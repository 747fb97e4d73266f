//! `G_ICMP` and `G_FCMP`: into `$scc` and from there to a register, or into a lane mask.

use super::sign::Modified;
use super::{Selected, Selector};
use crate::edit::generic::{DWORD, Node};
use crate::mir::{FloatPredicate, InstFlags, IntPredicate, Predicate};
use crate::target::OpName::{Src0, Src0Modifiers, Src1, Src1Modifiers};
use crate::target::{Opcode, class, op, reg};

pub fn compare(s: &mut Selector, node: &Node) -> Option<Selected> {
    let (result, [left, right]) = node.operands()?;
    let forms = forms(s.func[node.id].predicate()?)?;
    let is_float = node.opcode == op::G_FCMP;
    if !s.is_lane_mask(result) {
        let opcode = match (left.bits(), is_float) {
            (DWORD, _) => Some(forms.scalar),
            (64, false) | (16, true) => forms.other_scalar,
            _ => None,
        };
        let id = s.write(
            opcode.filter(|&opcode| s.target.has_encoding(opcode))?,
            [left.into(), right.into()],
        );
        // llc writes this one by hand, and gives it no flags, not even `nofpexcept`.
        s.func.inst_mut(id).flags = InstFlags::empty();
        s.copy(result, reg::SCC);
        return s.constrain(result.reg, class::SReg_32).and(Some(Selected));
    }
    let opcode = match left.bits() {
        16 => s.half_form(forms.half),
        DWORD => forms.dword,
        64 => forms.double,
        _ => return None,
    };
    if !is_float {
        s.flags = InstFlags::empty();
        s.constrain(result.reg, s.target.wave().carry_class)?;
    }
    let [left, right] =
        [left, right].map(|src| if is_float { s.modified(src) } else { Modified::plain(src) });
    let operands = [
        (Src0Modifiers, left.modifiers),
        (Src0, left.source),
        (Src1Modifiers, right.modifiers),
        (Src1, right.source),
    ];
    s.target.has_encoding(opcode).then(|| s.write_named(opcode, Some(result.reg), &operands))?;
    Some(Selected)
}

/// The instructions that test one predicate.
struct Forms {
    scalar: Opcode,
    /// For 64-bit integers or 16-bit floats.
    other_scalar: Option<Opcode>,
    dword: Opcode,
    double: Opcode,
    half: [Opcode; 3],
}

#[rustfmt::skip]
fn forms(predicate: Predicate) -> Option<Forms> {
    use {FloatPredicate as F, IntPredicate as I, Predicate::*, op::*};
    let (scalar, other_scalar, [dword, double], half) = match predicate {
        Int(I::Eq) => (S_CMP_EQ_U32, Some(S_CMP_EQ_U64), [V_CMP_EQ_U32_e64, V_CMP_EQ_U64_e64],
            [V_CMP_EQ_U16_e64, V_CMP_EQ_U16_fake16_e64, V_CMP_EQ_U16_t16_e64]),
        Int(I::Ne) => (S_CMP_LG_U32, Some(S_CMP_LG_U64), [V_CMP_NE_U32_e64, V_CMP_NE_U64_e64],
            [V_CMP_NE_U16_e64, V_CMP_NE_U16_fake16_e64, V_CMP_NE_U16_t16_e64]),
        Int(I::Ugt) => (S_CMP_GT_U32, None, [V_CMP_GT_U32_e64, V_CMP_GT_U64_e64],
            [V_CMP_GT_U16_e64, V_CMP_GT_U16_fake16_e64, V_CMP_GT_U16_t16_e64]),
        Int(I::Uge) => (S_CMP_GE_U32, None, [V_CMP_GE_U32_e64, V_CMP_GE_U64_e64],
            [V_CMP_GE_U16_e64, V_CMP_GE_U16_fake16_e64, V_CMP_GE_U16_t16_e64]),
        Int(I::Ult) => (S_CMP_LT_U32, None, [V_CMP_LT_U32_e64, V_CMP_LT_U64_e64],
            [V_CMP_LT_U16_e64, V_CMP_LT_U16_fake16_e64, V_CMP_LT_U16_t16_e64]),
        Int(I::Ule) => (S_CMP_LE_U32, None, [V_CMP_LE_U32_e64, V_CMP_LE_U64_e64],
            [V_CMP_LE_U16_e64, V_CMP_LE_U16_fake16_e64, V_CMP_LE_U16_t16_e64]),
        Int(I::Sgt) => (S_CMP_GT_I32, None, [V_CMP_GT_I32_e64, V_CMP_GT_I64_e64],
            [V_CMP_GT_I16_e64, V_CMP_GT_I16_fake16_e64, V_CMP_GT_I16_t16_e64]),
        Int(I::Sge) => (S_CMP_GE_I32, None, [V_CMP_GE_I32_e64, V_CMP_GE_I64_e64],
            [V_CMP_GE_I16_e64, V_CMP_GE_I16_fake16_e64, V_CMP_GE_I16_t16_e64]),
        Int(I::Slt) => (S_CMP_LT_I32, None, [V_CMP_LT_I32_e64, V_CMP_LT_I64_e64],
            [V_CMP_LT_I16_e64, V_CMP_LT_I16_fake16_e64, V_CMP_LT_I16_t16_e64]),
        Int(I::Sle) => (S_CMP_LE_I32, None, [V_CMP_LE_I32_e64, V_CMP_LE_I64_e64],
            [V_CMP_LE_I16_e64, V_CMP_LE_I16_fake16_e64, V_CMP_LE_I16_t16_e64]),
        Float(F::Oeq) => (S_CMP_EQ_F32, Some(S_CMP_EQ_F16), [V_CMP_EQ_F32_e64, V_CMP_EQ_F64_e64],
            [V_CMP_EQ_F16_e64, V_CMP_EQ_F16_fake16_e64, V_CMP_EQ_F16_t16_e64]),
        Float(F::Ogt) => (S_CMP_GT_F32, Some(S_CMP_GT_F16), [V_CMP_GT_F32_e64, V_CMP_GT_F64_e64],
            [V_CMP_GT_F16_e64, V_CMP_GT_F16_fake16_e64, V_CMP_GT_F16_t16_e64]),
        Float(F::Oge) => (S_CMP_GE_F32, Some(S_CMP_GE_F16), [V_CMP_GE_F32_e64, V_CMP_GE_F64_e64],
            [V_CMP_GE_F16_e64, V_CMP_GE_F16_fake16_e64, V_CMP_GE_F16_t16_e64]),
        Float(F::Olt) => (S_CMP_LT_F32, Some(S_CMP_LT_F16), [V_CMP_LT_F32_e64, V_CMP_LT_F64_e64],
            [V_CMP_LT_F16_e64, V_CMP_LT_F16_fake16_e64, V_CMP_LT_F16_t16_e64]),
        Float(F::Ole) => (S_CMP_LE_F32, Some(S_CMP_LE_F16), [V_CMP_LE_F32_e64, V_CMP_LE_F64_e64],
            [V_CMP_LE_F16_e64, V_CMP_LE_F16_fake16_e64, V_CMP_LE_F16_t16_e64]),
        Float(F::One) => (S_CMP_LG_F32, Some(S_CMP_LG_F16), [V_CMP_LG_F32_e64, V_CMP_LG_F64_e64],
            [V_CMP_LG_F16_e64, V_CMP_LG_F16_fake16_e64, V_CMP_LG_F16_t16_e64]),
        Float(F::Ord) => (S_CMP_O_F32, Some(S_CMP_O_F16), [V_CMP_O_F32_e64, V_CMP_O_F64_e64],
            [V_CMP_O_F16_e64, V_CMP_O_F16_fake16_e64, V_CMP_O_F16_t16_e64]),
        Float(F::Uno) => (S_CMP_U_F32, Some(S_CMP_U_F16), [V_CMP_U_F32_e64, V_CMP_U_F64_e64],
            [V_CMP_U_F16_e64, V_CMP_U_F16_fake16_e64, V_CMP_U_F16_t16_e64]),
        Float(F::Ueq) => (S_CMP_NLG_F32, Some(S_CMP_NLG_F16),
            [V_CMP_NLG_F32_e64, V_CMP_NLG_F64_e64],
            [V_CMP_NLG_F16_e64, V_CMP_NLG_F16_fake16_e64, V_CMP_NLG_F16_t16_e64]),
        Float(F::Ugt) => (S_CMP_NLE_F32, Some(S_CMP_NLE_F16),
            [V_CMP_NLE_F32_e64, V_CMP_NLE_F64_e64],
            [V_CMP_NLE_F16_e64, V_CMP_NLE_F16_fake16_e64, V_CMP_NLE_F16_t16_e64]),
        Float(F::Uge) => (S_CMP_NLT_F32, Some(S_CMP_NLT_F16),
            [V_CMP_NLT_F32_e64, V_CMP_NLT_F64_e64],
            [V_CMP_NLT_F16_e64, V_CMP_NLT_F16_fake16_e64, V_CMP_NLT_F16_t16_e64]),
        Float(F::Ult) => (S_CMP_NGE_F32, Some(S_CMP_NGE_F16),
            [V_CMP_NGE_F32_e64, V_CMP_NGE_F64_e64],
            [V_CMP_NGE_F16_e64, V_CMP_NGE_F16_fake16_e64, V_CMP_NGE_F16_t16_e64]),
        Float(F::Ule) => (S_CMP_NGT_F32, Some(S_CMP_NGT_F16),
            [V_CMP_NGT_F32_e64, V_CMP_NGT_F64_e64],
            [V_CMP_NGT_F16_e64, V_CMP_NGT_F16_fake16_e64, V_CMP_NGT_F16_t16_e64]),
        Float(F::Une) => (S_CMP_NEQ_F32, Some(S_CMP_NEQ_F16),
            [V_CMP_NEQ_F32_e64, V_CMP_NEQ_F64_e64],
            [V_CMP_NEQ_F16_e64, V_CMP_NEQ_F16_fake16_e64, V_CMP_NEQ_F16_t16_e64]),
        Float(F::False | F::True) => return None,
    };
    Some(Forms { scalar, other_scalar, dword, double, half })
}
