//! Frame indices, which go where frame lowering can resolve them even if a literal could not.

use super::{Folded, Folder};
use crate::mir::{FrameIndex, InstId, Operand, RegFlags, RegOperand, Site, VirtReg};
use crate::target::constants::Format;
use crate::target::{InstKind, LlcFault, OpName, OpcodeMap, class, op, reg};

/// The cache policy bit that multiplies a vector offset by the size of the access.
const SCALE_OFFSET: i64 = 1 << 11;

impl Folder<'_> {
    /// Whether the operand is a scratch address, or the only reader of a frame index that gets an
    /// offset added.
    pub fn takes_frame_index(&self, site: Site) -> bool {
        let (inst, name) = (site.inst, self.name_at(site));
        let kind = self.desc(inst).kind();
        let is_only_reader =
            || self.func[site].virt().is_some_and(|reg| self.func.sole_use(reg).is_some());
        match self.func[inst].opcode {
            // llc takes the clamp bit for the other addend here.
            op::V_ADD_U32_e64 if name == Some(OpName::Src1) => is_only_reader(),
            op::S_ADD_I32
            | op::S_ADD_U32
            | op::V_ADD_U32_e32
            | op::V_ADD_U32_e64
            | op::V_ADD_CO_U32_e32
            | op::V_ADD_CO_U32_e64 => {
                let other = if name == Some(OpName::Src0) { OpName::Src1 } else { OpName::Src0 };
                matches!(self.named(inst, other), Some(Operand::Imm(_))) && is_only_reader()
            }
            _ if kind.contains(InstKind::MUBUF) => name == Some(OpName::Vaddr),
            _ if kind.contains(InstKind::FLAT_SCRATCH) => {
                name == Some(if self.site(inst, OpName::Saddr).is_some() {
                    OpName::Saddr
                } else {
                    OpName::Vaddr
                })
            }
            _ => false,
        }
    }

    pub fn fold_frame_index(&mut self, site: Site, index: FrameIndex) -> Option<Folded> {
        let inst = site.inst;
        if self.desc(inst).kind().contains(InstKind::MUBUF) {
            require!(self.named(inst, OpName::Srsrc)?.phys() == Some(self.func.info.scratch_rsrc));
            require!(self.named(inst, OpName::Soffset)? == Operand::Imm(0));
        } else if self.name_at(site) == Some(OpName::Vaddr) {
            // A frame index is a scalar address, and those cannot be scaled.
            require!(self.named(inst, OpName::Cpol)?.imm()? & SCALE_OFFSET == 0);
            let scalar = self.cx.target.sibling(self.func[inst].opcode, OpcodeMap::SsFromSv)?;
            self.set_opcode(inst, scalar);
        }
        self.func.set_operand(site, Operand::Frame(index));
        Some(Folded)
    }

    /// Replaces scalar arithmetic on a frame index, and the `copy` of its result to a VGPR, by
    /// vector arithmetic.
    pub fn vectorize_frame_add(
        &mut self,
        copy: InstId,
        result: VirtReg,
        scalar: VirtReg,
    ) -> Option<Folded> {
        let target = self.cx.target;
        let add = self.func.def_of(scalar)?;
        let (other, frame) = match *self.func[add].operands {
            [_, frame @ Operand::Frame(_), other, Operand::Reg(scc)]
            | [_, other, frame @ Operand::Frame(_), Operand::Reg(scc)]
                if scc.is_dead() =>
            {
                (other, frame)
            }
            _ => return None,
        };
        require!(self.legality().is_vgpr(result) && self.legality().is_sgpr(scalar));
        self.func.sole_use(scalar)?;
        let [short, long] = match self.func[add].opcode {
            op::S_ADD_I32 if target.has_add_no_carry() => [op::V_ADD_U32_e32, op::V_ADD_U32_e64],
            op::S_ADD_I32 => [op::V_ADD_CO_U32_e32, op::V_ADD_CO_U32_e64],
            op::S_OR_B32 => [op::V_OR_B32_e32, op::V_OR_B32_e64],
            op::S_AND_B32 => [op::V_AND_B32_e32, op::V_AND_B32_e64],
            op::S_MUL_I32 => [op::V_MUL_LO_U32_e64; 2],
            _ => return None,
        };
        let has_literal = other.imm().is_some_and(|value| !target.is_inline(value, Format::Word));
        let opcode = if has_literal { short } else { long };
        let lacks_field = has_literal && short == long && !target.has_vop3_literal();
        require!(!(lacks_field && self.avoids(LlcFault::IllegalFold, add)));
        require!(opcode != op::V_ADD_CO_U32_e32 || self.is_vcc_free_before(add));
        // The vector add takes the place of the scalar one, where other lanes may be on.
        let (from, to) = (self.func.block_of(add), self.func.block_of(copy));
        let varies = other
            .virt()
            .and_then(|other| self.func.def_of(other))
            .is_some_and(|def| self.varies_on_exit(def, from, to));
        require!(
            !((varies || self.changes_lanes_after(add, copy))
                && self.avoids(LlcFault::FrameAddUnderOtherExec, copy))
        );

        let desc = target.desc(opcode);
        let carry = desc.index_of(OpName::Sdst).map(|_| self.unread_carry());
        let clamp = desc.index_of(OpName::Clamp).map(|_| Operand::Imm(0));
        let flags = self.func[add].flags;
        let mut at = self.before(add);
        at.build(opcode)
            .def(result)
            .args(carry)
            .args([other, frame])
            .args(clamp)
            .dead(reg::VCC)
            .flags(flags)
            .emit();
        self.erase(add);
        self.erase(copy);
        Some(Folded)
    }

    fn unread_carry(&mut self) -> RegOperand {
        let target = self.cx.target;
        let carry = self.func.vregs.of_class(if target.is_wave32() {
            class::SReg_32
        } else {
            class::SReg_64
        });
        self.func.vregs[carry].hint = Some(target.vcc().into());
        RegOperand::def(carry).with(RegFlags::DEAD)
    }
}
