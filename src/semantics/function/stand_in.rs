//! Instructions that are known only by what they read and write. Two functions can still be
//! compared across one, if both give it the same values.

use std::fmt::Write;

use super::Semantics;
use crate::mir::{Inst, Operand, RegFlags, RegOperand};
use crate::semantics::{Control, Operation};
use crate::target::{InstProps, op, reg};

/// The bits of inline assembly's second operand that say that it has side effects, loads or stores.
const ASM_EFFECTS: i64 = 1 | 8 | 16;

pub struct StandIn {
    pub role: Role,
    /// All of the instruction but its registers.
    pub signature: String,
    pub inputs: Vec<RegOperand>,
    pub outputs: Vec<RegOperand>,
    /// Whether it does more than compute its outputs.
    pub has_effects: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// `S_NOP` with implicit operands, or blank inline assembly, by which tests use and make
    /// values.
    Marker,
    Call,
    /// It has no meaning here.
    Unmodelled,
    /// The function ends.
    Exit,
}

impl Semantics<'_> {
    /// What an instruction that has a meaning shows to, or takes from, the world outside.
    pub fn contact(&self, inst: &Inst) -> Option<StandIn> {
        let role = match self.operation(inst)? {
            Operation::Control(Control::Call | Control::TailCall) => Role::Call,
            Operation::Control(Control::Return | Control::WholeWaveReturn | Control::End) => {
                Role::Exit
            }
            Operation::InlineAsm => Role::Marker,
            Operation::Nop if inst.opcode == op::S_NOP => Role::Marker,
            _ => return None,
        };
        let mut it = self.described(inst, role);
        let is_explicit_result = inst.opcode == op::SI_RETURN_TO_EPILOG || role == Role::Marker;
        it.inputs.retain(|input| {
            (input.is_implicit() || is_explicit_result) && !input.reg.overlaps(reg::EXEC.into())
        });
        it.outputs.retain(|output| output.tied.is_none() && role != Role::Exit);
        if role != Role::Marker {
            it.signature.clear();
            it.outputs.retain(RegOperand::is_implicit);
        }
        let is_idle = inst.opcode == op::S_NOP && it.inputs.is_empty() && it.outputs.is_empty();
        (!is_idle).then_some(it)
    }

    /// What can take the place of an instruction that has no meaning. None if it may jump, skip
    /// other instructions, or reach registers that it does not name.
    pub fn stand_in(&self, inst: &Inst) -> Option<StandIn> {
        let props = self.cx.desc(inst).props();
        let name = inst.opcode.name();
        let hides_registers = ["MOVREL", "GPR_IDX", "VGPR_MSB", "SWAPREL", "S_ALLOC_VGPR"];
        if props.contains(InstProps::BRANCH)
            || name == "S_SETVSKIP"
            || inst.operands.iter().any(|operand| operand.block().is_some())
            || hides_registers.iter().any(|part| name.contains(part))
        {
            return None;
        }
        let is_exit = props.contains(InstProps::RETURN);
        Some(self.described(inst, if is_exit { Role::Exit } else { Role::Unmodelled }))
    }

    fn described(&self, inst: &Inst, role: Role) -> StandIn {
        let named = || inst.regs().filter(|it| it.reg != crate::mir::Reg::NONE).copied();
        let effects = InstProps::SIDE_EFFECTS | InstProps::MAY_STORE | InstProps::CALL;
        let has_effects = if inst.is_inline_asm() {
            inst.operands.get(1).and_then(Operand::imm).is_none_or(|bits| bits & ASM_EFFECTS != 0)
        } else {
            role != Role::Unmodelled
                || inst.opcode.unknown().is_some()
                || self.cx.desc(inst).props().intersects(effects)
        };
        StandIn {
            role,
            signature: self.signature(inst),
            inputs: named().filter(RegOperand::is_use).collect(),
            outputs: named().filter(RegOperand::is_def).collect(),
            has_effects,
        }
    }

    fn signature(&self, inst: &Inst) -> String {
        let (func, mut text) = (self.func, inst.opcode.name().to_owned());
        for operand in &inst.operands {
            _ = match *operand {
                // Assembly may name a register that its constraint has fixed.
                Operand::Reg(it)
                    if inst.is_inline_asm() && !it.flags.contains(RegFlags::RENAMABLE) =>
                {
                    it.reg.phys().map_or(Ok(()), |reg| write!(text, " {reg}"))
                }
                Operand::Reg(it) if inst.opcode.is_generic() => {
                    write!(text, " {:?}", it.reg.virt().and_then(|reg| func.vregs[reg].ty))
                }
                Operand::Reg(_) | Operand::Metadata(_) => Ok(()),
                Operand::Address(it) => {
                    let (flags, offset) = (it.flags, it.offset);
                    write!(text, " {:?} {} {offset}", &func.names[it.name], flags.name())
                }
                Operand::Frame(object) => {
                    write!(text, " {object:?} {:?}", func.frame[object].declared.map(|it| it.0))
                }
                Operand::WideInt { digits: name, .. }
                | Operand::WideFloat { text: name, .. }
                | Operand::Unknown(name) => write!(text, " {:?}", &func.names[name]),
                Operand::CustomRegMask(list) => write!(text, " {:?}", &func.side[list]),
                Operand::ShuffleMask(mask) => write!(text, " {:?}", &func.side[mask]),
                other => write!(text, " {other:?}"),
            };
        }
        for access in inst.memory.iter().filter(|_| inst.opcode.is_generic()) {
            let scope = access.scope.map(|scope| &func.names[scope]);
            let order = (access.ordering, access.failure_ordering, scope);
            _ = write!(text, " {:?} {:?} {order:?}", access.ty, access.space);
        }
        text
    }
}
