//! Vector instructions that need nothing of the 64-bit encoding.

use smallvec::SmallVec;

use super::Shrinker;
use crate::analysis::legality::Legality;
use crate::edit::builder::Builder;
use crate::edit::commute::is_movable_constant;
use crate::mir::{InstId, Operand, RegFlags, RegOperand, VirtReg};
use crate::target::{
    Bank, InstKind, InstProps, LlcFault, OpName, Opcode, OpcodeMap, OperandType, feature, op, reg,
};

/// The 32-bit encoding of a 16-bit instruction spends a bit of each register's number on the half.
const VGPRS_WITH_HALVES: u32 = 128;

/// A constant that the source at `index` can be, and the move that puts it in `reg`.
struct Literal {
    index: usize,
    constant: Operand,
    reg: VirtReg,
    def: InstId,
}

impl Shrinker<'_, '_> {
    pub(super) fn vector(&mut self) {
        self.discard_unused_carry();
        if self.short_opcode().is_none()
            || !(self.fits_short_form() || self.commute() && self.fits_short_form())
        {
            return;
        }
        // Commuting may have changed the opcode.
        let Some(short) = self.short_opcode().filter(|&short| self.has_masks_in_vcc(short)) else {
            return;
        };
        let target = self.cx.target;
        // Until allocation, all that is gained is room for a literal.
        let has_room = target.has_vop3_literal()
            && (!target.has(feature::_64_BIT_LITERALS) || self.is_true16());
        if has_room && !self.is_allocated()
            || !self.reaches_its_halves()
            || self.is_set(OpName::Clamp) && !self.repeats(LlcFault::ShrinkDropsClamp)
        {
            return;
        }
        self.replace_by(short);
        let mut literal = self.foldable_literal();
        if literal.is_none() && self.commute() {
            literal = self.foldable_literal();
            if literal.is_none() {
                self.commute();
            }
        }
        if let Some(literal) = literal {
            self.fold(literal);
        }
    }

    fn short_opcode(&self) -> Option<Opcode> {
        let (target, opcode) = (self.cx.target, self.inst().opcode);
        let is_lacking = opcode == op::V_MUL_LEGACY_F32_e64 && target.has_gfx90a_insts();
        target.sibling(opcode, OpcodeMap::E32).filter(|&it| target.has_encoding(it) && !is_lacking)
    }

    fn discard_unused_carry(&mut self) {
        let target = self.cx.target;
        if let Some(index) = self.cx.desc(self.inst()).index_of(OpName::Sdst)
            && let Some(mut carry) = self.reg(index)
            && target.has(feature::GFX10_3_INSTS)
            && carry.reg.virt().is_some_and(|carry| !self.func.is_used(carry))
        {
            carry.set_reg(if target.is_wave32() { reg::SGPR_NULL } else { reg::SGPR_NULL64 });
            self.func.inst_mut(self.id).operands[index] = Operand::Reg(carry);
        }
    }

    /// Whether its sources and modifiers allow it, lane masks aside.
    fn fits_short_form(&self) -> bool {
        use OpName::*;
        let legality = Legality::new(self.cx, self.func);
        let is_vgpr = |name| {
            self.named(name).is_none_or(|it| it.as_reg().is_some_and(|it| legality.is_vgpr(it.reg)))
        };
        let third_fits = match self.inst().opcode {
            op::V_ADDC_U32_e64 | op::V_SUBB_U32_e64 | op::V_SUBBREV_U32_e64 => {
                return is_vgpr(Src1);
            }
            op::V_CNDMASK_B32_e64 => true,
            op::V_MAC_F16_e64
            | op::V_MAC_F32_e64
            | op::V_MAC_LEGACY_F32_e64
            | op::V_FMAC_F16_e64
            | op::V_FMAC_F16_t16_e64
            | op::V_FMAC_F16_fake16_e64
            | op::V_FMAC_F32_e64
            | op::V_FMAC_F64_e64
            | op::V_FMAC_LEGACY_F32_e64 => is_vgpr(Src2) && !self.is_set(Src2Modifiers),
            _ => self.named(Src2).is_none(),
        };
        let modifiers = [Src0Modifiers, Src1Modifiers, Omod, Clamp, ByteSel, BoundCtrl, Fi];
        third_fits && is_vgpr(Src1) && !modifiers.into_iter().any(|name| self.is_set(name))
    }

    /// The short form reads and writes its lane masks in VCC. This asks for that where it is not
    /// yet decided.
    fn has_masks_in_vcc(&mut self, short: Opcode) -> bool {
        let vcc = self.cx.target.vcc();
        let masks = if self.cx.target.desc(short).kind().contains(InstKind::VOPC) {
            [self.reg(0).map(Operand::Reg), None]
        } else if short == op::V_CNDMASK_B32_e32 || self.named(OpName::Sdst).is_some() {
            [self.named(OpName::Sdst), self.named(OpName::Src2)]
        } else {
            return true;
        };
        let masks = masks.iter().flatten();
        masks.clone().filter_map(Operand::as_reg).for_each(|mask| self.hint(mask.reg, vcc));
        masks.into_iter().all(|mask| mask.phys() == Some(vcc))
    }

    fn is_true16(&self) -> bool {
        let name = self.inst().opcode.name();
        self.cx.target.has(feature::TRUE16) && (name.contains("_t16") || name.contains("_fake16"))
    }

    /// Whether a short form could name its registers.
    pub(super) fn reaches_its_halves(&self) -> bool {
        let explicit = self.inst().regs().filter(|it| !it.is_implicit());
        let mut regs = explicit.filter_map(|it| it.reg.phys()).filter(|reg| reg.dwords() == 1);
        !regs.any(|reg| reg.bank() == Bank::Vgpr && reg.index() >= VGPRS_WITH_HALVES)
            || !self.is_true16()
    }

    fn replace_by(&mut self, short: Opcode) {
        let (inst, desc) = (self.inst(), self.cx.desc(self.inst()));
        let short_desc = self.cx.target.desc(short);
        let is_implied = |name| short_desc.index_of(name).is_none();
        let implied = |name| self.named(name)?.as_reg().copied().filter(|_| is_implied(name));
        let (mask_in, mask_out) = (implied(OpName::Src2), implied(OpName::Sdst));
        let sources = desc.operands().zip(&inst.operands).skip(desc.num_defs());
        let sources = sources.filter(|(slot, _)| {
            let is_mask = slot.name() == Some(OpName::Src2) && is_implied(OpName::Src2);
            !is_mask && !matches!(slot.ty(), OperandType::InputMods | OperandType::Immediate)
        });
        let results = inst.operands.iter().take(short_desc.num_defs());
        let operands: SmallVec<[Operand; 4]> =
            results.chain(sources.map(|(_, source)| source)).copied().collect();
        let (flags, extra) = (inst.flags, self.extra_operands(self.id).to_vec());

        let mut at = Builder::before(self.cx, self.func, self.id);
        let new = at.build(short).args(operands).flags(flags).narrow_vcc().emit();
        let flags_of = |mask: Option<RegOperand>| mask.map_or(RegFlags::empty(), |it| it.flags);
        let mut inst = self.func.inst_mut(new);
        for vcc in inst.regs_mut().filter(|it| it.is_implicit() && it.reg.overlaps(reg::VCC.into()))
        {
            vcc.flags |= match vcc.is_def() {
                true => flags_of(mask_out) & RegFlags::DEAD,
                false => flags_of(mask_in) & (RegFlags::KILL | RegFlags::UNDEF),
            };
        }
        extra.into_iter().for_each(|operand| _ = inst.add(short_desc, operand));
        drop(inst);
        self.func.erase(std::mem::replace(&mut self.id, new));
    }

    /// The constant that a virtual register holds for the first source.
    fn foldable_literal(&mut self) -> Option<Literal> {
        let index = self.cx.desc(self.inst()).index_of(OpName::Src0)?;
        let source = self.reg(index)?;
        let reg = source.reg.virt()?;
        let def =
            self.func.def_of(reg).filter(|&def| self.func.defs_of(reg).all(|it| it.inst == def))?;
        let constant = self.func[def].operands.get(1).copied().filter(is_movable_constant)?;
        if !self.cx.desc(&self.func[def]).props().contains(InstProps::MOVE_IMM)
            || !Legality::new(self.cx, self.func).accepts(self.inst(), index, &constant)
            || self.misreading(def, source).is_some_and(|fault| !self.repeats(fault))
        {
            return None;
        }
        Some(Literal { index, constant, reg, def })
    }

    fn fold(&mut self, Literal { index, constant, reg, def }: Literal) {
        self.func.inst_mut(self.id).operands[index] = constant;
        if !self.func.is_used(reg) {
            if self.next == Some(def) {
                self.next = self.func.next_inst(def);
            }
            self.func.erase(def);
        }
    }

    /// Why the first operand that `def` reads is not the value of `source`.
    fn misreading(&self, def: InstId, source: RegOperand) -> Option<LlcFault> {
        let (inst, desc) = (&self.func[def], self.cx.desc(&self.func[def]));
        if matches!(inst.opcode, op::S_CMOV_B32 | op::S_CMOV_B64 | op::S_CMOVK_I32)
            || desc.index_of(OpName::Src0Modifiers).is_some()
        {
            return Some(LlcFault::FalseConstant);
        }
        let is_whole = inst.defs().next().is_some_and(|def| def.sub == source.sub);
        let is_alike = |value| source.sub.of_constant(value) == Some((value as i32).into());
        (!is_whole && !inst.operands[1].imm().is_some_and(is_alike))
            .then_some(LlcFault::FoldDropsSubRegister)
    }
}
