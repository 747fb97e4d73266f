//! Rules for arithmetic instructions: the constant bus, SDWA, DPP and the opcodes with a quirk of
//! their own.

use super::fault::{Check, Fault, require};
use super::site::Site;
use crate::mir::{Operand, Reg, RegOperand};
use crate::target::{Generation, InstKind, InstProps, OpName, OpcodeMap, feature, op};

/// The bits of a source's modifiers.
mod modifier {
    pub const NEGATE: i64 = 1;
    pub const ABSOLUTE: i64 = 1 << 1;
    pub const SIGN_EXTEND: i64 = 1 << 4;
}

/// The last of the parts of a register that SDWA can select: four bytes, two words, the whole.
const SELECT_WHOLE: i64 = 6;
/// The `dst_unused` that keeps the bits which are not selected.
const KEEP_UNUSED: i64 = 2;

#[inline]
pub fn check(site: &Site) -> Check {
    site.legality()
        .check_constants(site.inst, site.desc)
        .map_err(|violation| Fault::new(violation.to_string()))?;
    if site.is(InstKind::SDWA) {
        check_sdwa(site)?;
    }
    if let Some(control) = site.named(OpName::DppCtrl).and_then(Operand::imm) {
        check_dpp(site, control)?;
    }
    if site.is(InstKind::SOPK) {
        check_short_immediate(site)?;
    }
    check_quirks(site)
}

fn check_quirks(site: &Site) -> Check {
    match site.inst.opcode {
        op::V_DIV_SCALE_F32_e64 | op::V_DIV_SCALE_F64_e64 => check_division_scale(site),
        op::V_MOVRELS_B32_e32 | op::V_MOVRELS_B32_e64 => check_relative_move(site, OpName::Src0),
        op::V_MOVRELD_B32_e32 | op::V_MOVRELD_B32_e64 => check_relative_move(site, OpName::Vdst),
        op::V_ACCVGPR_WRITE_B32_e64 if !site.target.has_gfx90a_insts() => {
            let is_scalar =
                site.reg(OpName::Src0).is_some_and(|source| site.legality().is_sgpr(source.reg));
            require(!is_scalar, "before gfx90a an AGPR cannot be written from an SGPR")
        }
        op::G_AMDGPU_WAVE_ADDRESS => {
            let is_physical =
                site.inst.uses().next().is_some_and(|source| source.reg.virt().is_none());
            require(is_physical, "a wave's address comes from a physical SGPR")
        }
        _ => Ok(()),
    }
}

fn check_sdwa(site: &Site) -> Check {
    let has = |feature| site.target.has(feature);
    require(has(feature::SDWA), "this processor has no SDWA")?;
    let selects = |name| (0..=SELECT_WHOLE).contains(&site.field(name));
    let selects_parts = [OpName::Src0Sel, OpName::Src1Sel, OpName::DstSel].into_iter().all(selects);
    require(
        selects_parts || !site.release.checks_sdwa_selectors(),
        "an SDWA selector is a number from 0 to 6",
    )?;
    for operand in [OpName::Vdst, OpName::Src0, OpName::Src1, OpName::Src2]
        .into_iter()
        .filter_map(|name| site.named(name))
    {
        let Operand::Reg(operand) = operand else {
            return require(false, "SDWA takes registers only");
        };
        let is_vector = || {
            site.legality()
                .class_of(operand.reg)
                .is_some_and(|class| site.target.class(class).has_vgprs())
        };
        require(
            has(feature::SDWA_SCALAR) || is_vector(),
            "on this processor SDWA takes VGPRs only",
        )?;
    }
    let (scales, clamps) = (site.field(OpName::Omod) != 0, site.field(OpName::Clamp) != 0);
    require(!scales || has(feature::SDWA_OMOD), "on this processor SDWA takes no output modifier")?;
    let basic = site.target.sibling(site.inst.opcode, OpcodeMap::BasicFromSdwa);
    if basic.is_some_and(|basic| site.target.desc(basic).kind().contains(InstKind::VOPC)) {
        let may_modify = has(feature::SDWA_OUT_MODS_VOPC);
        require(
            may_modify || !(scales || clamps),
            "on this processor an SDWA comparison takes no output modifier",
        )?;
    }
    if matches!(
        site.inst.opcode,
        op::V_CVT_F32_FP8_sdwa
            | op::V_CVT_F32_BF8_sdwa
            | op::V_CVT_PK_F32_FP8_sdwa
            | op::V_CVT_PK_F32_BF8_sdwa
    ) {
        let modifies = site.field(OpName::Src0Modifiers)
            & (modifier::NEGATE | modifier::ABSOLUTE | modifier::SIGN_EXTEND)
            != 0;
        require(
            !(modifies && site.release.checks_fp8_modifiers()),
            "an 8-bit float takes no source modifier",
        )?;
    }
    if site.field(OpName::DstUnused) == KEEP_UNUSED {
        let result = site.reg(OpName::Vdst);
        let kept =
            result.and_then(|result| site.inst.operands.get(usize::from(result.tied?))?.as_reg());
        let is_kept = |kept: &RegOperand| {
            kept.is_implicit()
                && (kept.reg.phys().is_none()
                    || result.is_some_and(|result| result.reg == kept.reg))
        };
        require(
            kept.is_some_and(is_kept),
            "to keep its other bits, the result must be tied to an implicit use",
        )?;
    }
    Ok(())
}

/// What a `dpp_ctrl` does with the lanes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Permutation {
    WithinRow,
    /// Shifts, rotations and broadcasts across the whole wave.
    AcrossRows,
    Share,
    Xor,
}

impl Permutation {
    fn of(control: i64) -> Option<Self> {
        Some(match control as u32 {
            0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => {
                Self::WithinRow
            }
            0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => Self::AcrossRows,
            0x150..=0x15f => Self::Share,
            0x160..=0x16f => Self::Xor,
            _ => return None,
        })
    }
}

fn check_dpp(site: &Site, control: i64) -> Check {
    let permutation = Permutation::of(control)
        .ok_or_else(|| Fault::new(format!("{control} is no `dpp_ctrl`")))?;
    let is_gfx10 = site.target.generation() >= Generation::Gfx10;
    let exists = match permutation {
        Permutation::WithinRow => true,
        Permutation::AcrossRows => !is_gfx10,
        Permutation::Share => is_gfx10 || site.target.has_gfx90a_insts(),
        Permutation::Xor => is_gfx10,
    };
    require(exists, "this processor lacks this `dpp_ctrl`")?;
    let is_wide = |name| {
        let class = site.desc.index_of(name).and_then(|index| site.desc.operand(index)?.class());
        class
            .map(|class| site.target.class(class))
            .is_some_and(|class| class.is_vgpr() && class.bits() == 64)
    };
    let works_on_pairs =
        [OpName::Vdst, OpName::Src0, OpName::Src1, OpName::Src2].into_iter().any(is_wide);
    let is_checked =
        site.target.has(feature::DPP_64BIT) || site.target.release().checks_wide_dpp_everywhere();
    let is_split_later = site.inst.opcode == op::V_MOV_B64_DPP_PSEUDO;
    require(
        !works_on_pairs || !is_checked || is_split_later || permutation == Permutation::Share,
        "64-bit DPP can only broadcast within a row",
    )
}

fn check_short_immediate(site: &Site) -> Check {
    let Some(operand) = site.named(OpName::Simm16) else { return Ok(()) };
    if site.desc.props().contains(InstProps::BRANCH) {
        return require(operand.block().is_some(), "this branch needs a block");
    }
    let is_unsigned = site.is(InstKind::SOPK_ZEXT)
        || matches!(
            site.inst.opcode,
            op::S_CMPK_EQ_U32
                | op::S_CMPK_LG_U32
                | op::S_CMPK_GT_U32
                | op::S_CMPK_GE_U32
                | op::S_CMPK_LT_U32
                | op::S_CMPK_LE_U32
                | op::S_GETREG_B32
                | op::S_GETREG_B32_const
        );
    let fits = |value| {
        if is_unsigned { u16::try_from(value).is_ok() } else { i16::try_from(value).is_ok() }
    };
    require(operand.imm().is_none_or(fits), "this immediate does not fit in 16 bits")
}

fn check_division_scale(site: &Site) -> Check {
    if let [Some(scaled), Some(one), Some(other)] =
        [OpName::Src0, OpName::Src1, OpName::Src2].map(|name| site.reg(name))
    {
        require(
            scaled.reg == one.reg || scaled.reg == other.reg,
            "the first source must repeat one of the others",
        )?;
    }
    let modifiers = [OpName::Src0Modifiers, OpName::Src1Modifiers, OpName::Src2Modifiers];
    let is_plain = modifiers.into_iter().all(|name| site.field(name) & modifier::ABSOLUTE == 0);
    require(is_plain, "this instruction cannot take an absolute value")
}

/// `indexed` names the first register of a tuple, which follows the opcode's own implicit operands.
fn check_relative_move(site: &Site, indexed: OpName) -> Check {
    let first_extra = site.desc.num_operands() + site.desc.implicit_uses().len();
    let tuple = match (indexed, site.inst.operands.get(first_extra..)) {
        (OpName::Vdst, Some([Operand::Reg(written), Operand::Reg(read), ..])) => (written.is_def()
            && written.tied.map(usize::from) == Some(first_extra + 1))
        .then_some(read),
        (OpName::Src0, Some([Operand::Reg(read), ..])) => Some(read),
        _ => None,
    };
    let holds = |(tuple, part): (&RegOperand, &RegOperand)| match (tuple.reg, part.reg) {
        (Reg::Phys(tuple), Reg::Phys(part)) => tuple != part && tuple.contains(part),
        _ => tuple.reg == part.reg && !part.sub.is_none(),
    };
    let names_tuple =
        tuple.filter(|tuple| tuple.is_use()).zip(site.reg(indexed)).is_some_and(holds);
    require(
        names_tuple,
        "a relative move must name the tuple that it indexes as an implicit operand",
    )
}
