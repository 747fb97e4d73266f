//! The words that the tables are written in: classes of instructions, and sets of their registers.

use super::search::Site;
use crate::mir::{Inst, Operand, RegOperand};
use crate::target::{
    Bank, InstDesc, InstKind, InstProps, OpName, PhysReg, PipeTraits, Target, op, reg,
};

macro_rules! classes {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms, reason = "it numbers constants")]
        enum Bit { $($name,)* }
        $($(#[$doc])* pub const $name: Class = Class(1 << Bit::$name as u32);)*
    };
}

classes! {
    ANY,
    BUNDLE,
    INLINE_ASM,
    BRANCH,
    SALU,
    SETREG,
    GETREG,
    RFE,
    DENORM_MODE,
    /// `S_WAITCNT` in any form of gfx10's, or `S_WAIT_IDLE`.
    WAITCNT,
    SMEM,
    /// An SMEM access through a descriptor.
    BUFFER_SMEM,
    /// A buffer, image, flat, global or scratch access.
    VMEM,
    /// A buffer or flat store of more than 64 bits, unless an SGPR gives its offset.
    WIDE_STORE,
    /// A buffer access with bit 1 or 2 of its offset set.
    ODD_OFFSET,
    /// An image access whose addresses take at least two more dwords.
    LONG_NSA,
    FLOAT_ATOMIC,
    /// A VMEM load that writes to LDS.
    LDS_DMA,
    DS,
    /// A message, a trace, or an access to GDS.
    MESSAGE_OR_GDS,
    /// `S_MOVREL`, `V_INTERP`, a DS access by thread id, or a read of `lds_direct`.
    INDEXED_BY_M0,
    LDSDIR,
    EXPORT,
    VALU,
    V_NOP,
    DPP,
    TRANS,
    DOT,
    DIV_FMAS,
    FMA_F64,
    /// A compare that writes EXEC.
    VCMPX,
    READLANE,
    READFIRSTLANE,
    WRITELANE,
    PERMLANE,
    /// Its result goes to a part of a VGPR, as `dst_sel` or `op_sel` says.
    PARTIAL_RESULT,
    SHIFT64,
    ACCVGPR_READ,
    ACCVGPR_WRITE,
    MFMA,
    /// An MFMA of doubles.
    DGEMM,
    /// An MFMA, WMMA or SWMMAC that runs in the matrix core.
    XDL,
    WMMA,
    SWMMAC,
}

/// A set of classes. An instruction is in several.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Class(u64);

impl Class {
    pub const ALL: Self = Self(u64::MAX);

    pub const fn empty() -> Self {
        Self(0)
    }

    pub const fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub const fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    fn when(self, holds: bool) -> Self {
        if holds { self } else { Self::empty() }
    }

    pub fn of(target: &Target, inst: &Inst, desc: InstDesc) -> Self {
        use InstKind as Kind;
        let images = Kind::MIMG | Kind::VIMAGE | Kind::VSAMPLE;
        let is = |kinds| desc.kind().intersects(kinds);
        let class = ANY
            .or(by_opcode(inst))
            .or(BRANCH.when(desc.props().contains(InstProps::BRANCH)))
            .or(SALU.when(is(Kind::SALU)))
            .or(EXPORT.when(is(Kind::EXP)))
            .or(LDSDIR.when(is(Kind::LDSDIR)));
        let class = if is(Kind::VALU) { class.or(of_valu(target, inst, desc)) } else { class };
        if is(Kind::MUBUF | Kind::MTBUF | Kind::FLAT | images) {
            class.or(of_vmem(target, inst, desc))
        } else if is(Kind::SMRD) {
            class.or(SMEM).or(BUFFER_SMEM.when(slot_bits(target, desc, OpName::Sbase) == 128))
        } else if is(Kind::DS) {
            let is_gds = is(Kind::GWS) || imm(inst, desc, OpName::Gds) != 0;
            class.or(DS).or(MESSAGE_OR_GDS.when(is_gds))
        } else {
            class
        }
    }

    /// Any of these instructions, whatever its registers.
    pub const fn any(self) -> Pattern {
        self.with(Regs::Whatever)
    }

    pub const fn with(self, regs: Regs) -> Pattern {
        Pattern { class: self, except: Self::empty(), regs, file: File::Any }
    }
}

#[rustfmt::skip]
#[allow(non_upper_case_globals, reason = "opcodes keep LLVM's spelling")]
fn by_opcode(inst: &Inst) -> Class {
    use op::*;
    match inst.opcode {
        op::BUNDLE => self::BUNDLE,
        INLINEASM | INLINEASM_BR => INLINE_ASM,
        S_SETREG_B32 | S_SETREG_B32_mode | S_SETREG_IMM32_B32 | S_SETREG_IMM32_B32_mode => SETREG,
        S_GETREG_B32 | S_GETREG_B32_const => GETREG,
        S_RFE_B64 => RFE,
        S_DENORM_MODE => DENORM_MODE,
        S_WAITCNT | S_WAITCNT_VSCNT | S_WAITCNT_VMCNT | S_WAITCNT_EXPCNT | S_WAITCNT_LGKMCNT
        | S_WAIT_IDLE => WAITCNT,
        S_SENDMSG | S_SENDMSGHALT | S_TTRACEDATA | DS_ORDERED_COUNT => MESSAGE_OR_GDS,
        S_MOVRELS_B32 | S_MOVRELS_B64 | S_MOVRELD_B32 | S_MOVRELD_B64 | DS_WRITE_ADDTID_B32
        | DS_READ_ADDTID_B32 => INDEXED_BY_M0,
        V_NOP_e32 | V_NOP_e64 | V_NOP_sdwa => V_NOP,
        V_DIV_FMAS_F32_e64 | V_DIV_FMAS_F64_e64 => DIV_FMAS,
        V_FMA_F64_e64 | V_FMAC_F64_e32 | V_FMAC_F64_e64 | V_FMAC_F64_dpp => FMA_F64,
        V_READLANE_B32 => READLANE,
        V_READFIRSTLANE_B32 => READFIRSTLANE,
        V_WRITELANE_B32 => WRITELANE,
        V_PERMLANE16_B32_e64 | V_PERMLANEX16_B32_e64 | V_PERMLANE64_B32
        | V_PERMLANE16_VAR_B32_e64 | V_PERMLANEX16_VAR_B32_e64 | V_PERMLANE16_SWAP_B32_e32
        | V_PERMLANE16_SWAP_B32_e64 | V_PERMLANE32_SWAP_B32_e32 | V_PERMLANE32_SWAP_B32_e64
        | V_PERMLANE_BCAST_B32_e64 | V_PERMLANE_UP_B32_e64 | V_PERMLANE_DOWN_B32_e64
        | V_PERMLANE_XOR_B32_e64 | V_PERMLANE_IDX_GEN_B32_e64 => PERMLANE,
        V_LSHLREV_B64_e64 | V_LSHRREV_B64_e64 | V_ASHRREV_I64_e64 => SHIFT64,
        V_ACCVGPR_READ_B32_e64 => ACCVGPR_READ,
        V_ACCVGPR_WRITE_B32_e64 => ACCVGPR_WRITE,
        _ => Class::empty(),
    }
}

fn of_valu(target: &Target, inst: &Inst, desc: InstDesc) -> Class {
    use InstKind as Kind;
    let (is, traits) = (|kinds| desc.kind().intersects(kinds), inst.opcode.pipe_traits());
    let compares =
        is(Kind::VOPC) || is(Kind::VOP3 | Kind::SDWA) && desc.props().contains(InstProps::COMPARE);
    let is_mfma = is(Kind::MAI) && !by_opcode(inst).meets(ACCVGPR_READ.or(ACCVGPR_WRITE));
    let is_dgemm = traits.contains(PipeTraits::DGEMM);
    let is_xdl = match is_mfma {
        true => !is_dgemm && (!target.has_gfx940_insts() || traits.contains(PipeTraits::XDL)),
        false => inst.is_xdl_wmma(target, desc),
    };
    let reads_lds = inst.named(desc, OpName::Src0).and_then(Operand::phys) == Some(reg::LDS_DIRECT);
    VALU.or(DPP.when(is(Kind::DPP)))
        .or(TRANS.when(is(Kind::TRANS)))
        .or(DOT.when(is(Kind::DOT)))
        .or(WMMA.when(is(Kind::WMMA)))
        .or(SWMMAC.when(is(Kind::SWMMAC)))
        .or(MFMA.when(is_mfma))
        .or(DGEMM.when(is_dgemm))
        .or(XDL.when(is_xdl))
        .or(INDEXED_BY_M0.when(is(Kind::VINTRP) || reads_lds))
        .or(VCMPX.when(compares && inst.writes(reg::EXEC)))
        .or(PARTIAL_RESULT.when(has_partial_result(inst, desc, traits)))
}

fn has_partial_result(inst: &Inst, desc: InstDesc, traits: PipeTraits) -> bool {
    const SDWA_DWORD: i64 = 6;
    // Bits of the source modifiers that stand for `op_sel`.
    const OP_SEL: i64 = 1 << 2;
    const DST_OP_SEL: i64 = 1 << 3;
    let selects_byte = || imm(inst, desc, OpName::Src2Modifiers) & OP_SEL != 0;
    inst.named(desc, OpName::DstSel).is_some_and(|part| part.imm() != Some(SDWA_DWORD))
        || traits.contains(PipeTraits::FP4_RESULT)
        || desc.index_of(OpName::OpSel).is_some()
            && (imm(inst, desc, OpName::Src0Modifiers) & DST_OP_SEL != 0
                || traits.contains(PipeTraits::FP8_RESULT) && selects_byte())
}

fn of_vmem(target: &Target, inst: &Inst, desc: InstDesc) -> Class {
    use InstKind as Kind;
    let is = |kinds| desc.kind().intersects(kinds);
    let is_buffer = is(Kind::MUBUF | Kind::MTBUF);
    let has_offset_sgpr = inst.named(desc, OpName::Soffset).is_some_and(|it| it.as_reg().is_some());
    let is_wide_store = desc.props().contains(InstProps::MAY_STORE)
        && (is(Kind::FLAT) || is_buffer && !has_offset_sgpr)
        && slot_bits(target, desc, OpName::Vdata) > 64;
    VMEM.or(WIDE_STORE.when(is_wide_store))
        .or(ODD_OFFSET.when(is_buffer && imm(inst, desc, OpName::Offset) & 0b110 != 0))
        .or(LONG_NSA.when(is(Kind::MIMG) && desc.index_of(OpName::Vaddr5).is_some()))
        .or(FLOAT_ATOMIC.when(is(Kind::FP_ATOMIC)))
        .or(LDS_DMA.when(is(Kind::VALU) && is(Kind::MUBUF | Kind::FLAT)))
}

fn imm(inst: &Inst, desc: InstDesc, name: OpName) -> i64 {
    inst.named(desc, name).and_then(Operand::imm).unwrap_or(0)
}

fn slot_bits(target: &Target, desc: InstDesc, name: OpName) -> u32 {
    let class = desc.index_of(name).and_then(|index| desc.operand(index)?.class());
    class.map_or(0, |class| target.class(class).bits())
}

/// Which registers of an instruction count.
#[derive(Clone, Copy)]
pub enum Regs {
    /// None: the hazard needs no register in common.
    Whatever,
    /// All that it writes, or clobbers as a call.
    Written,
    /// All that it reads.
    Read,
    Touched,
    /// Its explicit definitions.
    Results,
    /// Its explicit uses.
    Sources,
    /// All but its results: llc takes an implicit definition for a use here.
    Inputs,
    Named(&'static [OpName]),
    /// This one, whether or not an operand names it.
    Always(PhysReg),
    /// This one, if it reads any part of it.
    Reading(PhysReg),
    Writing(PhysReg),
    /// The one scalar register that a VALU instruction is taken to write.
    ScalarResult,
}

pub const VDST: Regs = Regs::Named(&[OpName::Vdst]);
pub const SRC_C: Regs = Regs::Named(&[OpName::Src2]);

#[derive(Clone, Copy)]
pub enum File {
    Any,
    Scalar,
    Vgpr,
    Agpr,
    Vector,
}

/// One side of a hazard: some instructions, and some of their registers.
#[derive(Clone, Copy)]
pub struct Pattern {
    pub class: Class,
    except: Class,
    regs: Regs,
    file: File,
}

/// A register of the second instruction, and the operand that names it.
#[derive(Clone, Copy)]
pub struct Shared {
    pub reg: PhysReg,
    pub operand: Option<usize>,
}

impl Pattern {
    pub const fn except(self, except: Class) -> Self {
        Self { except, ..self }
    }

    pub const fn among(self, file: File) -> Self {
        Self { file, ..self }
    }

    #[inline]
    pub fn admits(&self, class: Class) -> bool {
        class.meets(self.class) && !class.meets(self.except)
    }

    /// Calls `each` with every register of `site` that counts, and once for [`Regs::Whatever`].
    pub fn for_each(&self, site: Site, mut each: impl FnMut(Shared)) {
        let (inst, target) = (site.inst(), site.target());
        let mut whole = |reg| each(Shared { reg, operand: None });
        match self.regs {
            Regs::Whatever => whole(PhysReg::NONE),
            Regs::Always(reg) => whole(reg),
            Regs::Reading(reg) if inst.reads(reg) => whole(reg),
            Regs::Writing(reg) if inst.writes(reg) => whole(reg),
            Regs::Reading(_) | Regs::Writing(_) => {}
            Regs::ScalarResult => site.scalar_result().into_iter().for_each(whole),
            _ => {
                for (index, operand) in inst.operands.iter().enumerate() {
                    if let Some(reg) = operand.phys().filter(|&reg| self.file.holds(target, reg))
                        && operand.as_reg().is_some_and(|it| self.counts(site, index, it))
                    {
                        each(Shared { reg, operand: Some(index) });
                    }
                }
            }
        }
    }

    /// Whether a register of `site` that counts overlaps `reg`.
    #[inline]
    pub fn touches(&self, site: Site, reg: PhysReg) -> bool {
        match self.regs {
            Regs::Whatever => true,
            Regs::Written => site.modifies(reg),
            Regs::Named(names) => names.iter().any(|&name| site.overlaps(name, reg)),
            _ => site.inst().operands.iter().enumerate().any(|(index, operand)| {
                let overlapping = operand.as_reg().filter(|it| it.reg.overlaps(reg.into()));
                overlapping.is_some_and(|it| self.counts(site, index, it))
            }),
        }
    }

    fn counts(&self, site: Site, index: usize, operand: &RegOperand) -> bool {
        match self.regs {
            Regs::Written => operand.is_def(),
            Regs::Read => operand.is_use(),
            Regs::Touched => true,
            Regs::Results => operand.is_def() && !operand.is_implicit(),
            Regs::Sources => operand.is_use() && !operand.is_implicit(),
            Regs::Inputs => operand.is_use() || operand.is_implicit(),
            Regs::Named(names) => names.iter().any(|&it| site.desc().index_of(it) == Some(index)),
            _ => false,
        }
    }
}

impl File {
    fn holds(self, target: &Target, reg: PhysReg) -> bool {
        match self {
            Self::Any => true,
            Self::Scalar => target.is_scalar(reg),
            Self::Vgpr => reg.bank() == Bank::Vgpr,
            Self::Agpr => reg.bank() == Bank::Agpr,
            Self::Vector => reg.is_vector(),
        }
    }
}
