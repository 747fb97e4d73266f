//! Output modifiers: a clamp to [0, 1], or a scaling by 2, 4 or 0.5, done by the instruction that
//! makes the value.

use super::fit::untied_form;
use super::lookup::{follow, input_site};
use super::moves::is_same_value;
use super::{Folded, Folder};
use crate::analysis::legality::select;
use crate::mir::{InstFlags, InstId, Operand, Reg, RegOperand, Site, VirtReg};
use crate::target::{InstKind, LlcFault, OpName, Opcode, op};

/// The source modifiers `neg` and `abs` together.
const NEGATED_MAGNITUDE: i64 = 0b11;

/// The values of the `omod` operand.
#[derive(Clone, Copy)]
enum Omod {
    Double = 1,
    Quadruple = 2,
    Halve = 3,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Precision {
    Half,
    Single,
    Double,
}

impl Precision {
    fn scale(self, factor: i64) -> Option<Omod> {
        let factor = match (self, factor as u16) {
            (Self::Double, _) => f64::from_bits(factor.cast_unsigned()),
            (Self::Single, _) => f32::from_bits(factor as u32).into(),
            (Self::Half, 0x3800) => 0.5,
            (Self::Half, 0x4000) => 2.0,
            (Self::Half, 0x4400) => 4.0,
            (Self::Half, _) => return None,
        };
        match factor {
            0.5 => Some(Omod::Halve),
            2.0 => Some(Omod::Double),
            4.0 => Some(Omod::Quadruple),
            _ => None,
        }
    }
}

/// How an instruction may spell an output modifier.
#[derive(Clone, Copy)]
enum Idiom {
    /// The clamped maximum of a value and itself, whose sources have these modifiers when they have
    /// no effect.
    Maximum {
        plain: i64,
    },
    Product(Precision),
    /// A value added to itself.
    Sum(Precision),
}

impl Idiom {
    fn of(opcode: Opcode) -> Option<Self> {
        Some(match opcode {
            op::V_MAX_F16_e64
            | op::V_MAX_F16_t16_e64
            | op::V_MAX_F16_fake16_e64
            | op::V_MAX_BF16_PSEUDO_e64
            | op::V_MAX_F32_e64
            | op::V_MAX_F64_e64
            | op::V_MAX_NUM_F64_e64 => Self::Maximum { plain: 0 },
            op::V_PK_MAX_F16 | op::V_PK_MAX_NUM_BF16 => {
                Self::Maximum { plain: select::HIGH_READS_HIGH }
            }
            op::V_MUL_F16_e64 | op::V_MUL_F16_t16_e64 | op::V_MUL_F16_fake16_e64 => {
                Self::Product(Precision::Half)
            }
            op::V_MUL_F32_e64 => Self::Product(Precision::Single),
            op::V_MUL_F64_e64 | op::V_MUL_F64_pseudo_e64 => Self::Product(Precision::Double),
            op::V_ADD_F16_e64 | op::V_ADD_F16_t16_e64 | op::V_ADD_F16_fake16_e64 => {
                Self::Sum(Precision::Half)
            }
            op::V_ADD_F32_e64 => Self::Sum(Precision::Single),
            op::V_ADD_F64_e64 | op::V_ADD_F64_pseudo_e64 => Self::Sum(Precision::Double),
            _ => return None,
        })
    }
}

/// The tables have no result types, but the ISA names that type first: `V_CVT_F16_F32`.
fn result_type(opcode: Opcode) -> Option<&'static str> {
    const TYPES: [&str; 8] = ["F16", "BF16", "F32", "F64", "I16", "U16", "I32", "U32"];
    opcode.name().split('_').find(|word| TYPES.contains(word))
}

impl Folder<'_> {
    pub fn fold_output_modifier(&mut self, inst: InstId) -> Option<Folded> {
        let idiom = Idiom::of(self.func[inst].opcode)?;
        let (src0, src1) = (self.named(inst, OpName::Src0)?, self.named(inst, OpName::Src1)?);
        match (idiom, src0, src1) {
            (Idiom::Maximum { plain }, Operand::Reg(read), _) if is_same_value(src0, src1) => {
                self.fold_clamp(inst, read, plain)
            }
            (Idiom::Sum(precision), Operand::Reg(read), _) if is_same_value(src0, src1) => {
                self.fold_omod(inst, read, precision, Omod::Double)
            }
            (Idiom::Product(precision), Operand::Imm(factor), Operand::Reg(read))
            | (Idiom::Product(precision), Operand::Reg(read), Operand::Imm(factor))
                if !self.may_trap(inst) =>
            {
                self.fold_omod(inst, read, precision, precision.scale(factor)?)
            }
            _ => None,
        }
    }

    fn fold_clamp(&mut self, inst: InstId, read: RegOperand, plain: i64) -> Option<Folded> {
        require!(
            !self.may_trap(inst)
                && self.sets_any(inst, &[OpName::Clamp])
                && !self.sets_any(inst, &[OpName::Omod])
        );
        let modifiers =
            [OpName::Src0Modifiers, OpName::Src1Modifiers].map(|name| self.named(inst, name));
        require!(modifiers.contains(&Some(Operand::Imm(plain))));
        let clamped = self.read_only_by(inst, read)?;
        let def = self.func.def_of(self.before_copies(clamped).virt().unwrap_or(clamped))?;
        let ways_to_clamp =
            InstKind::FP_CLAMP | InstKind::INT_CLAMP | InstKind::CLAMP_LO | InstKind::CLAMP_HI;
        require!(
            self.desc(def).kind() & ways_to_clamp == self.desc(inst).kind() & ways_to_clamp
                && !self.may_trap(def)
        );
        let (clamp, value, result) =
            (self.site(def, OpName::Clamp)?, self.result(def)?, self.result(inst)?);
        require!(def != inst);
        // No value is less than minus its magnitude.
        let is_harmless = |modifiers| {
            [plain, plain | NEGATED_MAGNITUDE].map(|it| Some(Operand::Imm(it))).contains(&modifiers)
        };
        let fault = if !modifiers.into_iter().all(is_harmless) {
            Some(LlcFault::ClampDropsSourceModifier)
        } else if self.is_shared(clamped, value) {
            Some(LlcFault::ClampOfSharedValue)
        } else {
            (!self.modifies_alike(def, inst)).then_some(LlcFault::OutputModifierMisapplied)
        };
        require!(!fault.is_some_and(|fault| self.avoids(fault, inst)));
        require!(!self.avoids_loop_exit(value.into(), self.func.def_of(clamped)?, inst));

        self.func.set_operand(clamp, Operand::Imm(1));
        if self.legality().is_sgpr(value) {
            self.before(inst).build(op::COPY).def(result).arg(value).emit();
        } else {
            self.func.replace_reg(result, value);
        }
        self.erase(inst);
        self.convert_to_three_address(def);
        Some(Folded)
    }

    fn fold_omod(
        &mut self,
        inst: InstId,
        read: RegOperand,
        precision: Precision,
        scale: Omod,
    ) -> Option<Folded> {
        // The hardware ignores `omod` in IEEE mode and where it keeps denormals, and loses the sign
        // of a zero.
        let (info, mode) = (&self.func.info, self.func.info.mode);
        let keeps_denormals = if precision == Precision::Single {
            mode.fp32_output_denormals
        } else {
            mode.fp64_fp16_output_denormals
        };
        let may_lose_sign = info.no_signed_zeros_fp_math
            || self.func[inst].flags.contains(InstFlags::NO_SIGNED_ZEROS);
        require!(!mode.ieee && !keeps_denormals && may_lose_sign);
        require!(!self.sets_any(
            inst,
            &[OpName::Src0Modifiers, OpName::Src1Modifiers, OpName::Clamp, OpName::Omod],
        ));
        let def = self.func.def_of(self.read_only_by(inst, read)?)?;
        // A clamp comes after the scaling.
        require!(
            def != inst
                && !self.may_trap(def)
                && !self.sets_any(def, &[OpName::Clamp, OpName::Omod])
        );
        let (omod, value, result) =
            (self.site(def, OpName::Omod)?, self.result(def)?, self.result(inst)?);

        require!(
            self.modifies_alike(def, inst)
                || !self.avoids(LlcFault::OutputModifierMisapplied, inst)
        );

        let refuses_value = |reader: Site| {
            let read = RegOperand { reg: value.into(), ..self.reg_at(reader)? };
            self.slot(reader)?.class()?;
            Some(!self.legality().accepts(&self.func[reader.inst], reader.index, &read.into()))
        };
        let needs_vgpr = self.legality().is_sgpr(value)
            && self.func.uses_of(result).any(|reader| refuses_value(reader) == Some(true));
        require!(!(needs_vgpr && self.avoids(LlcFault::IllegalFold, inst)));

        self.func.set_operand(omod, Operand::Imm(scale as i64));
        self.func.replace_reg(result, value);
        self.func.clear_kills(value);
        self.erase(inst);
        self.convert_to_three_address(def);
        Some(Folded)
    }

    /// The register, if `inst` reads all of it and no other instruction reads it.
    fn read_only_by(&self, inst: InstId, read: RegOperand) -> Option<VirtReg> {
        read.reg.virt().filter(|&reg| {
            read.sub.is_none() && self.func.uses_of(reg).all(|site| site.inst == inst)
        })
    }

    /// Whether anything else reads `value` or one of the copies that bring it to `clamped`.
    fn is_shared(&self, clamped: VirtReg, value: VirtReg) -> bool {
        let reached = follow(value, |reg| {
            let copy = self.func.sole_use(reg).filter(|_| reg != clamped)?;
            self.result(copy.inst)
        });
        reached != clamped
    }

    /// Whether an output modifier of `def` would do to all of its result what `inst` does.
    fn modifies_alike(&self, def: InstId, inst: InstId) -> bool {
        const ALL_ROWS: i64 = 0xf;
        const WORD_0: i64 = 4;
        const DWORD: i64 = 6;
        let field = |name| self.named(def, name).and_then(|operand| operand.imm());
        let keeps_old_lanes = || {
            let is_undefined = |old: RegOperand| {
                old.is_undef()
                    || self
                        .def(old.reg)
                        .is_some_and(|def| self.func[def].opcode == op::IMPLICIT_DEF)
            };
            let old = self.site(def, OpName::Old).and_then(|site| self.reg_at(site));
            [OpName::RowMask, OpName::BankMask, OpName::BoundCtrl].map(field)
                != [ALL_ROWS, ALL_ROWS, 1].map(Some)
                && !old.is_some_and(is_undefined)
        };
        let [made, read] = [def, inst].map(|inst| result_type(self.func[inst].opcode));
        made == read
            && field(OpName::DstSel)
                .is_none_or(|part| part == DWORD || part == WORD_0 && read == Some("F16"))
            && !(self.desc(def).kind().contains(InstKind::DPP) && keeps_old_lanes())
    }

    fn before_copies(&self, reg: VirtReg) -> Reg {
        follow(reg.into(), |reg| {
            let def = self.def(reg)?;
            let is_copy = matches!(self.func[def].opcode, op::COPY | op::SUBREG_TO_REG);
            let inputs =
                self.func[def].operands.get(input_site(def).index..).filter(|_| is_copy)?;
            inputs.iter().find_map(Operand::as_reg).map(|read| read.reg)
        })
    }

    /// A modifier rules out the short encoding, which was the only reason to tie the addend to the
    /// result.
    fn convert_to_three_address(&mut self, inst: InstId) -> Option<Folded> {
        let opcode = self.func[inst].opcode;
        let untied = if opcode == op::V_MAC_LEGACY_F32_e64 {
            op::V_MAD_LEGACY_F32_e64
        } else {
            untied_form(opcode)?
        };
        require!(self.cx.target.has_encoding(untied));
        let slots = self.cx.target.desc(untied).operands();
        let operands: Vec<_> =
            slots.map(|slot| slot.name().and_then(|name| self.named(inst, name))).collect();
        let flags = self.func[inst].flags;
        self.before(inst)
            .build(untied)
            .args(operands.iter().map(|it| it.unwrap_or(Operand::Imm(0))))
            .flags(flags)
            .emit();
        self.erase(inst);
        Some(Folded)
    }
}
