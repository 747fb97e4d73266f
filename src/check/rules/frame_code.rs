//! The instructions that frame lowering is understood to insert. Any other stands in the way of a
//! proof, whatever it does.

use super::convention::{Role, is_allocatable};
use crate::check::checker::Checker;
use crate::check::program::action::Action;
use crate::check::state::execute::flat_scratch_half;
use crate::check::verdict::{Finding, Kind};
use crate::mir::{Inst, Operand};
use crate::semantics::{Access, Memory, Transfer};
use crate::target::abi::hardware_field::REPLAY_MODE;
use crate::target::{InstProps, OpName, PhysReg, op, reg};

/// The cache policy of a reload after which the slot is dead, and the bit for private memory.
const LAST_USE: i64 = 3;
const NON_VOLATILE: i64 = 1 << 5;

impl Checker<'_> {
    pub fn require_frame_code(&mut self, inst: &Inst, action: Action) {
        let sets_up_wave = self.world.convention.role == Role::Entry && !self.is_settled;
        let may_write = |reg: PhysReg| {
            is_allocatable(reg)
                || reg.is_constant()
                || reg::EXEC.contains(reg)
                || reg::VCC.contains(reg)
                || sets_up_wave && (reg::FLAT_SCR.contains(reg) || reg == reg::MODE)
        };
        let mut written = inst.defs().filter_map(|def| def.reg.phys());
        let why = if !(self.is_frame_code(inst, action) || sets_up_wave && is_wave_setup(inst)) {
            format!("the original has no such {}, and it is not known as frame code", inst.opcode)
        } else if let Some(reg) = written.find(|&reg| !may_write(reg)) {
            format!("frame code has no business with {reg}")
        } else {
            return;
        };
        self.findings.add(Finding::new(Kind::UnknownInstruction, inst.span, why));
    }

    fn is_frame_code(&self, inst: &Inst, action: Action) -> bool {
        let desc = self.world.cx.desc(inst);
        let modifier = |name| inst.named(desc, name).and_then(Operand::imm).unwrap_or(0);
        match action {
            Action::Compute(_) if !self.world.cx.target.has_encoding(inst.opcode) => false,
            Action::Nothing | Action::Compute(_) => !desc.props().contains(InstProps::TERMINATOR),
            Action::Scratch(Memory { access: Access::Move(transfer, _), .. }) => {
                let policy = modifier(OpName::Cpol) & !NON_VOLATILE;
                let is_plain = policy == 0 || policy == LAST_USE && transfer == Transfer::Load;
                is_plain && modifier(OpName::Swz) == 0
            }
            _ => matches!(inst.opcode, op::S_NOP | op::S_WAITCNT) && inst.defs().next().is_none(),
        }
    }
}

/// What an entry function may need to find its scratch memory and to set the wave up.
fn is_wave_setup(inst: &Inst) -> bool {
    // The field may be printed with a sign or without.
    let field = inst.operands.get(1).and_then(Operand::imm).map(|field| field as i16);
    match inst.opcode {
        op::S_GETPC_B64 | op::S_GETPC_B64_pseudo | op::S_GETREG_B32 => true,
        op::S_LOAD_DWORDX2_IMM | op::S_LOAD_DWORDX4_IMM => true,
        op::S_SETREG_B32 => flat_scratch_half(inst).is_some(),
        op::S_SETREG_IMM32_B32 => field == Some(REPLAY_MODE) && inst.operands[0].imm() == Some(1),
        _ => false,
    }
}
