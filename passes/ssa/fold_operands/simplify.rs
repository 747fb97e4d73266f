//! Instructions that their constant or equal operands reduce to a move, or to nothing.

use super::lookup::result_site;
use super::moves::is_same_value;
use super::{Folded, Folder};
use crate::mir::{InstId, Operand, RegOperand, Site};
use crate::target::{Generation, LlcFault, OpName, Opcode, op};

/// The 32-bit operations whose results are worked out.
#[derive(Clone, Copy)]
enum Logic {
    Not,
    And,
    Or,
    Xor,
    /// One that is worked out only if both operands are known.
    Other(fn(i32, i32) -> i32),
}

impl Logic {
    fn of(opcode: Opcode) -> Option<Self> {
        // Shifts ignore all but the low five bits of the amount, as Rust's wrapping ones do.
        fn left(value: i32, by: i32) -> i32 {
            value.wrapping_shl(by.cast_unsigned())
        }
        fn right(value: i32, by: i32) -> i32 {
            value.cast_unsigned().wrapping_shr(by.cast_unsigned()).cast_signed()
        }
        fn signed_right(value: i32, by: i32) -> i32 {
            value.wrapping_shr(by.cast_unsigned())
        }
        Some(match opcode {
            op::S_NOT_B32 | op::V_NOT_B32_e32 | op::V_NOT_B32_e64 => Self::Not,
            op::S_AND_B32 | op::V_AND_B32_e32 | op::V_AND_B32_e64 => Self::And,
            op::S_OR_B32 | op::V_OR_B32_e32 | op::V_OR_B32_e64 => Self::Or,
            op::S_XOR_B32 | op::V_XOR_B32_e32 | op::V_XOR_B32_e64 => Self::Xor,
            op::S_NAND_B32 => Self::Other(|a, b| !(a & b)),
            op::S_NOR_B32 => Self::Other(|a, b| !(a | b)),
            op::S_XNOR_B32 => Self::Other(|a, b| !(a ^ b)),
            op::S_ANDN2_B32 => Self::Other(|a, b| a & !b),
            op::S_ORN2_B32 => Self::Other(|a, b| a | !b),
            op::S_LSHL_B32 | op::V_LSHL_B32_e32 | op::V_LSHL_B32_e64 => Self::Other(left),
            op::S_LSHR_B32 | op::V_LSHR_B32_e32 | op::V_LSHR_B32_e64 => Self::Other(right),
            op::S_ASHR_I32 | op::V_ASHR_I32_e32 | op::V_ASHR_I32_e64 => Self::Other(signed_right),
            op::V_LSHLREV_B32_e32 | op::V_LSHLREV_B32_e64 => {
                Self::Other(|by, value| left(value, by))
            }
            op::V_LSHRREV_B32_e32 | op::V_LSHRREV_B32_e64 => {
                Self::Other(|by, value| right(value, by))
            }
            op::V_ASHRREV_I32_e32 | op::V_ASHRREV_I32_e64 => {
                Self::Other(|by, value| signed_right(value, by))
            }
            _ => return None,
        })
    }

    fn evaluate(self, a: i32, b: i32) -> i32 {
        match self {
            Self::Not => !a,
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::Other(operation) => operation(a, b),
        }
    }
}

impl Folder<'_> {
    pub fn constant_fold(&mut self, inst: InstId) -> Option<Folded> {
        let logic = Logic::of(self.func[inst].opcode)?;
        require!(self.func[inst].defs().filter(|def| def.is_implicit()).all(RegOperand::is_dead));
        let is_scalar = self.legality().is_sgpr(self.reg_at(result_site(inst))?.reg);
        let mov = if is_scalar { op::S_MOV_B32 } else { op::V_MOV_B32_e32 };
        let [src0, src1] = [OpName::Src0, OpName::Src1].map(|name| self.site(inst, name));
        let known = [src0, src1].map(|site| self.constant(self.operand(site?)?));

        let (constant, constant_site, other_site) = match (logic, known) {
            (Logic::Not, [Some(a), _]) => return self.become_constant(src0?, mov, !a),
            (_, [Some(a), Some(b)]) => {
                return self.become_constant(src0?, mov, logic.evaluate(a as i32, b as i32).into());
            }
            (_, [Some(constant), None]) => (constant, src0?, src1?),
            (_, [None, Some(constant)]) => (constant, src1?, src0?),
            (_, [None, None]) => return None,
        };
        match (logic, constant as i32) {
            (Logic::Or | Logic::Xor, 0) | (Logic::And, -1) => {
                self.mutate(inst, op::COPY, &[other_site])
            }
            (Logic::And, 0) => self.mutate(inst, mov, &[constant_site]),
            (Logic::Or, -1) if self.avoids(LlcFault::OrWithAllOnes, inst) => {
                self.mutate(inst, mov, &[constant_site])
            }
            (Logic::Or, -1) => self.mutate(inst, mov, &[other_site]),
            _ => return None,
        }
        Some(Folded)
    }

    fn become_constant(&mut self, source: Site, mov: Opcode, constant: i64) -> Option<Folded> {
        self.func.set_operand(source, Operand::Imm(constant));
        self.mutate(source.inst, mov, &[source]);
        Some(Folded)
    }

    /// Gives `inst` another opcode. It keeps its result, the operands at `kept`, and as many
    /// implicit ones as that has.
    pub fn mutate(&mut self, inst: InstId, opcode: Opcode, kept: &[Site]) {
        let (old, new) = (self.desc(inst), self.cx.target.desc(opcode));
        let mut edited = self.func.inst_mut(inst);
        edited.opcode = opcode;
        for index in (1..old.num_operands().min(edited.operands.len())).rev() {
            if !kept.contains(&Site { inst, index }) {
                edited.remove(index);
            }
        }
        edited
            .operands
            .truncate(new.num_operands() + new.implicit_defs().len() + new.implicit_uses().len());
    }

    /// A choice between equal values is a move.
    pub fn fold_cndmask(&mut self, inst: InstId) -> Option<Folded> {
        require!(matches!(
            self.func[inst].opcode,
            op::V_CNDMASK_B32_e32 | op::V_CNDMASK_B32_e64 | op::V_CNDMASK_B64_PSEUDO
        ));
        let source = self.site(inst, OpName::Src0)?;
        let (first, second) = (self.operand(source)?, self.named(inst, OpName::Src1)?);
        require!(is_same_value(first, second) || self.constant(first)? == self.constant(second)?);
        require!(!self.sets_any(inst, &[OpName::Src0Modifiers, OpName::Src1Modifiers]));
        let opcode = self.func[inst].opcode;
        let mov = match opcode {
            _ if first.as_reg().is_some() => op::COPY,
            op::V_CNDMASK_B64_PSEUDO if self.avoids(LlcFault::IllegalFold, inst) => {
                op::V_MOV_B64_PSEUDO
            }
            _ => op::V_MOV_B32_e32,
        };
        self.mutate(inst, mov, &[source]);
        Some(Folded)
    }

    /// Drops an `and` with 0xffff of a value whose high half is zero already.
    pub fn fold_zero_high_bits(&mut self, inst: InstId) -> Option<Folded> {
        require!(self.constant(self.named(inst, OpName::Src0)?)? == i64::from(u16::MAX));
        let read = self.reg_at(self.site(inst, OpName::Src1)?)?;
        let (masked, result) = (read.reg.virt()?, self.result(inst)?);
        let last_to_zero = last_to_zero_high_half(self.func[self.func.def_of(masked)?].opcode)?;
        require!(self.cx.target.generation() <= last_to_zero);
        self.erase(inst);
        self.func.replace_reg(result, masked);
        if !read.is_kill() {
            self.func.clear_kills(masked);
        }
        Some(Folded)
    }
}

/// The last generation on which this 16-bit operation clears the high half of its result. Later
/// ones preserve it.
#[rustfmt::skip]
fn last_to_zero_high_half(opcode: Opcode) -> Option<Generation> {
    match opcode {
        op::V_CVT_F16_F32_e32 | op::V_CVT_F16_F32_e64 | op::V_CVT_F16_U16_e32
        | op::V_CVT_F16_U16_e64 | op::V_CVT_F16_I16_e32 | op::V_CVT_F16_I16_e64 | op::V_RCP_F16_e32
        | op::V_RCP_F16_e64 | op::V_RSQ_F16_e32 | op::V_RSQ_F16_e64 | op::V_SQRT_F16_e32
        | op::V_SQRT_F16_e64 | op::V_LOG_F16_e32 | op::V_LOG_F16_e64 | op::V_EXP_F16_e32
        | op::V_EXP_F16_e64 | op::V_SIN_F16_e32 | op::V_SIN_F16_e64 | op::V_COS_F16_e32
        | op::V_COS_F16_e64 | op::V_FLOOR_F16_e32 | op::V_FLOOR_F16_e64 | op::V_CEIL_F16_e32
        | op::V_CEIL_F16_e64 | op::V_TRUNC_F16_e32 | op::V_TRUNC_F16_e64 | op::V_RNDNE_F16_e32
        | op::V_RNDNE_F16_e64 | op::V_FRACT_F16_e32 | op::V_FRACT_F16_e64 | op::V_FREXP_MANT_F16_e32
        | op::V_FREXP_MANT_F16_e64 | op::V_FREXP_EXP_I16_F16_e32 | op::V_FREXP_EXP_I16_F16_e64
        | op::V_LDEXP_F16_e32 | op::V_LDEXP_F16_e64 | op::V_LSHLREV_B16_e32 | op::V_LSHLREV_B16_e64
        | op::V_LSHRREV_B16_e32 | op::V_LSHRREV_B16_e64 | op::V_ASHRREV_I16_e32
        | op::V_ASHRREV_I16_e64 | op::V_ADD_U16_e32 | op::V_ADD_U16_e64 | op::V_SUB_U16_e32
        | op::V_SUB_U16_e64 | op::V_SUBREV_U16_e32 | op::V_SUBREV_U16_e64 | op::V_MUL_LO_U16_e32
        | op::V_MUL_LO_U16_e64 | op::V_ADD_F16_e32 | op::V_ADD_F16_e64 | op::V_SUB_F16_e32
        | op::V_SUB_F16_e64 | op::V_SUBREV_F16_e32 | op::V_SUBREV_F16_e64 | op::V_MUL_F16_e32
        | op::V_MUL_F16_e64 | op::V_MAX_F16_e32 | op::V_MAX_F16_e64 | op::V_MIN_F16_e32
        | op::V_MIN_F16_e64 | op::V_MAX_U16_e32 | op::V_MAX_U16_e64 | op::V_MIN_U16_e32
        | op::V_MIN_U16_e64 | op::V_MAX_I16_e32 | op::V_MAX_I16_e64 | op::V_MIN_I16_e32
        | op::V_MIN_I16_e64 | op::V_MAD_F16_e64 | op::V_MAD_U16_e64 | op::V_MAD_I16_e64
        | op::V_FMA_F16_e64 | op::V_DIV_FIXUP_F16_e64
            => Some(Generation::Gfx9),
        op::V_MADAK_F16 | op::V_MADMK_F16 | op::V_MAC_F16_e32 | op::V_MAC_F16_e64 | op::V_FMAAK_F16
        | op::V_FMAMK_F16 | op::V_FMAC_F16_e32 | op::V_FMAC_F16_e64
            => Some(Generation::Gfx8),
        _ => None,
    }
}
