//! On gfx90a a 64-bit shift also reads the VGPR after its amount. That goes wrong if the amount is
//! in the last VGPR that the wave owns, so the amount moves.

use super::Recognizer;
use crate::mir::{InstId, Operand, RegFlags, RegOperand};
use crate::target::{Bank, OpName, PhysReg, op};

/// A wave gets its VGPRs so many at a time.
const GRANULE: u32 = 8;

pub fn move_amount(recognizer: &mut Recognizer, inst: InstId) {
    let shift = recognizer.code.site(inst);
    let amount = shift.reg(OpName::Src0).filter(|reg| reg.bank() == Bank::Vgpr);
    let (Some(amount), Some(result)) = (amount, shift.reg(OpName::Vdst)) else { return };
    let next = amount.index() + 1;
    if next % GRANULE != 0 || recognizer.usage().is_used(PhysReg::vgpr(next)) {
        return;
    }
    if shift.reg(OpName::Src1) == Some(result) {
        return swap_around(recognizer, inst, amount, result);
    }
    let (source, low) = (shift.named(OpName::Src0).copied(), PhysReg::vgpr(result.index()));
    let copy = recognizer.before(inst).build(op::V_MOV_B32_e32).def(low).args(source).emit();
    recognizer.protect(copy);
    edit(recognizer, inst, OpName::Src0, |source| {
        source.set_reg(low);
        source.flags |= RegFlags::KILL;
    });
}

/// With no register to spare, the amount changes places with another VGPR for the shift.
fn swap_around(recognizer: &mut Recognizer, inst: InstId, amount: PhysReg, value: PhysReg) {
    let old = if value.overlaps(amount) { value } else { amount };
    let shift = &recognizer.code.func[inst];
    let candidates =
        (0..).map_while(|it| PhysReg::tuple(Bank::Vgpr, it * old.dwords(), old.dwords()));
    let Some(new) = candidates.into_iter().find(|&it| !shift.reads(it) && !shift.writes(it)) else {
        return;
    };
    let undef = |reg| RegOperand::from(reg).with(RegFlags::UNDEF);
    // A load to the other register may be under way.
    recognizer.before(inst).build(op::S_WAITCNT).imm(0).emit();
    for (old, new) in old.dword_parts().zip(new.dword_parts()) {
        let mut at = recognizer.before(inst);
        let swap =
            at.build(op::V_SWAP_B32).def(new).def(old).arg(undef(old)).arg(undef(new)).emit();
        recognizer.protect(swap);
    }
    for (old, new) in old.dword_parts().rev().zip(new.dword_parts().rev()) {
        recognizer.after(inst).build(op::V_SWAP_B32).def(old).def(new).arg(new).arg(old).emit();
    }
    let rename = |reg: PhysReg| {
        move |source: &mut RegOperand| {
            source.set_reg(reg);
            source.flags = (source.flags - RegFlags::KILL) | RegFlags::UNDEF;
        }
    };
    edit(recognizer, inst, OpName::Src0, rename(PhysReg::vgpr(new.index() + new.dwords() - 1)));
    if old == value {
        edit(recognizer, inst, OpName::Vdst, |result| result.set_reg(new));
        edit(recognizer, inst, OpName::Src1, rename(new));
    }
}

fn edit(
    recognizer: &mut Recognizer,
    inst: InstId,
    name: OpName,
    edit: impl FnOnce(&mut RegOperand),
) {
    let index = recognizer.code.site(inst).desc().index_of(name);
    let mut inst = recognizer.code.func.inst_mut(inst);
    if let Some(Operand::Reg(operand)) = index.and_then(|index| inst.operands.get_mut(index)) {
        edit(operand);
    }
}
