//! What happens at a move or a copy: its source goes to its readers, and it goes if none is left.

use smallvec::SmallVec;

use super::lookup::{input_site, result_site};
use super::plan::FoldableDef;
use super::{Folded, Folder};
use crate::edit::commute::is_movable_constant;
use crate::mir::{InstId, Operand, Site, VirtReg};
use crate::target::{LlcFault, OpName, Opcode, SubReg, class, op, reg, sub};

pub fn is_foldable_copy(opcode: Opcode) -> bool {
    matches!(
        opcode,
        op::COPY
            | op::WWM_COPY
            | op::S_MOV_B32
            | op::S_MOV_B64
            | op::S_MOV_B64_IMM_PSEUDO
            | op::V_MOV_B16_t16_e32
            | op::V_MOV_B16_t16_e64
            | op::V_MOV_B32_e32
            | op::V_MOV_B32_e64
            | op::V_MOV_B64_e32
            | op::V_MOV_B64_e64
            | op::V_MOV_B64_PSEUDO
            | op::V_ACCVGPR_READ_B32_e64
            | op::V_ACCVGPR_WRITE_B32_e64
            | op::V_ACCVGPR_MOV_B32
            | op::AV_MOV_B32_IMM_PSEUDO
            | op::AV_MOV_B64_IMM_PSEUDO
    )
}

/// Whether an instruction that reads one would read the same with the other.
pub fn is_same_value(one: Operand, other: Operand) -> bool {
    match (one, other) {
        (Operand::Reg(one), Operand::Reg(other)) => (one.reg, one.sub) == (other.reg, other.sub),
        _ => one == other,
    }
}

impl Folder<'_> {
    pub fn visit_move(&mut self, inst: InstId) {
        if self.operand(result_site(inst)).and_then(|result| result.phys()) == Some(reg::M0) {
            self.drop_repeated_m0(inst);
            return;
        }
        self.is_m0_stale |= self.func[inst].writes(reg::M0);
        if let Some(result) = self.result(inst) {
            self.fold_move(inst, result);
        }
    }

    /// Where a move keeps what it moves.
    pub fn move_source(&self, inst: InstId) -> Option<Site> {
        match self.func[inst].opcode {
            op::V_MOV_B16_t16_e64 => self.site(inst, OpName::Src0),
            opcode => is_foldable_copy(opcode).then(|| input_site(inst)),
        }
    }

    fn drop_repeated_m0(&mut self, inst: InstId) -> Option<Folded> {
        let source = self.operand(input_site(inst))?;
        let is_repeat = self.m0.is_some_and(|known| is_same_value(known, source));
        // A physical register may change before the next write.
        self.m0 = source.phys().is_none().then_some(source);
        let is_stale = std::mem::take(&mut self.is_m0_stale);
        require!(is_repeat && !(is_stale && self.avoids(LlcFault::StaleM0, inst)));
        self.erase(inst);
        Some(Folded)
    }

    fn fold_move(&mut self, inst: InstId, result: VirtReg) -> Option<Folded> {
        let has_modifiers = self.func[inst].opcode == op::V_MOV_B16_t16_e64
            && self.sets_any(inst, &[OpName::Src0Modifiers, OpName::OpSel]);
        require!(!has_modifiers);
        require!(self.widen_scalar_half(inst, result));
        let source = self.operand(self.move_source(inst)?)?;
        require!(match source {
            Operand::Reg(read) => {
                read.reg.virt().is_some() || read.reg.phys().is_some_and(|reg| reg.is_constant())
            }
            constant => is_movable_constant(&constant),
        });
        if self.copied(inst).is_some_and(|read| read.sub.is_none())
            && self.fold_copy_to_agpr_sequence(inst).is_some()
        {
            return Some(Folded);
        }
        let folded = self.fold_into_readers(result, FoldableDef::whole(source, inst));
        // A scalar add goes to the vector unit only if no reader could take its result.
        self.erase_unread_moves(inst)
            .or(folded)
            .or_else(|| self.vectorize_frame_add(inst, result, source.virt()?))
    }

    /// There are no 16-bit scalar registers, so a copy of a half between two whole ones means all
    /// of it. False for a high half, which no operand can name.
    fn widen_scalar_half(&mut self, inst: InstId, result: VirtReg) -> bool {
        let is_word = |reg: VirtReg| self.func.vregs[reg].class() == Some(class::SReg_32);
        if let Some(read) = self.copied(inst)
            && !read.sub.is_none()
            && is_word(result)
            && read.reg.virt().is_some_and(is_word)
        {
            if read.sub == sub::HI16 && self.avoids(LlcFault::FoldDropsSubRegister, inst) {
                return false;
            }
            self.func.edit_reg(input_site(inst), |read| read.sub = SubReg::NONE);
        }
        true
    }

    fn fold_into_readers(&mut self, result: VirtReg, value: FoldableDef) -> Option<Folded> {
        let mut readers: SmallVec<[Site; 8]> = self.func.uses_of(result).collect();
        let mut simplified = None;
        if value.is_immediate() {
            simplified =
                readers.iter().fold(None, |any, reader| self.constant_fold(reader.inst).or(any));
            if simplified.is_some() {
                readers = self.func.uses_of(result).collect();
            }
        }
        for reader in readers {
            if let Some(read) = self.reg_at(reader) {
                self.plan_reader(reader, value.part(read.sub));
            }
        }
        self.apply_plan().or(simplified)
    }

    /// Erases `inst` if nothing reads it, then the moves and the `REG_SEQUENCE` that fed only it.
    fn erase_unread_moves(&mut self, inst: InstId) -> Option<Folded> {
        let mut erased = None;
        let mut candidate = Some(inst);
        while let Some(inst) =
            candidate.filter(|&inst| self.result(inst).is_some_and(|reg| !self.func.is_used(reg)))
        {
            let source =
                self.reg_at(input_site(inst)).filter(|_| is_foldable_copy(self.func[inst].opcode));
            self.erase(inst);
            erased = Some(Folded);
            let may_go = |&def: &InstId| {
                is_foldable_copy(self.func[def].opcode) || self.func[def].opcode == op::REG_SEQUENCE
            };
            candidate = source.and_then(|source| self.def(source.reg)).filter(may_go);
        }
        erased
    }
}
