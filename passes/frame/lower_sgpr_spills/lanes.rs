//! Gives each slot its lanes, in the order of first use, and moves SGPRs to and from them.

use rustc_hash::{FxHashMap, FxHashSet};

use super::births::{Access, Holder};
use crate::analysis::reserved::Reserved;
use crate::analysis::units::RegUnits;
use crate::analysis::usage::Usage;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{Context, FrameIndex, Function, InstId, Operand, Reg, RegFlags, RegOperand};
use crate::target::{PhysReg, class, op};

pub struct Lanes {
    save_slots: Vec<FrameIndex>,
    /// The VGPRs that saves can still take, the highest last.
    unused: Vec<PhysReg>,
    physical: Pool,
    virtual_: Pool,
    holders: Vec<Holder>,
}

/// VGPRs whose lanes are numbered on from one to the next.
#[derive(Default)]
struct Pool {
    vgprs: Vec<Reg>,
    taken: u32,
    first_lanes: FxHashMap<FrameIndex, u32>,
}

impl Pool {
    /// The first lane of `slot`. None if `more` has no VGPR for it.
    fn place(
        &mut self,
        (slot, count): (FrameIndex, u32),
        wave_size: u32,
        more: impl FnOnce() -> Option<Reg>,
    ) -> Option<u32> {
        if let Some(&first) = self.first_lanes.get(&slot) {
            return Some(first);
        }
        if self.taken + count > self.vgprs.len() as u32 * wave_size {
            self.vgprs.push(more()?);
        }
        self.first_lanes.insert(slot, self.taken);
        self.taken += count;
        Some(self.taken - count)
    }
}

impl Lanes {
    pub fn new(usage: &Usage, reserved: &Reserved, save_slots: Vec<FrameIndex>) -> Self {
        let unused = match save_slots.is_empty() {
            true => Vec::new(),
            false => usage.unused(reserved, class::VGPR_32, RegUnits::default()).collect(),
        };
        let (physical, virtual_) = Default::default();
        Self { save_slots, unused, physical, virtual_, holders: Vec::new() }
    }

    /// A spill that gets no lanes stays, and will go to memory.
    pub fn lower(
        &mut self,
        cx: &Context,
        func: &mut Function,
        id: InstId,
    ) -> Result<(), Diagnostic> {
        let (value, slot) = match func[id].operands[..] {
            [Operand::Reg(value), ..] if value.is_undef() => {
                func.erase(id);
                return Ok(());
            }
            [Operand::Reg(value), Operand::Frame(slot), ..] => (value, slot),
            _ => {
                return Err(Diagnostic::error(
                    "a spill must move a register to or from a stack object",
                ));
            }
        };
        let Some(reg) = value.reg.phys() else {
            let error =
                "si-lower-sgpr-spills runs once SGPRs are allocated, but this spills a virtual one";
            return Err(Diagnostic::error(error));
        };
        let (wave_size, count) = (cx.target.wave_size(), func.frame[slot].size / 4);
        if count < reg.dwords().into() {
            return Err(Diagnostic::error(format!("the stack object is too small for {reg}")));
        }
        let Some(count) = u32::try_from(count).ok().filter(|&it| it <= wave_size) else {
            return Ok(());
        };

        let is_save = self.save_slots.contains(&slot);
        let pool = if is_save { &mut self.physical } else { &mut self.virtual_ };
        let more = || match is_save {
            true => self.unused.pop().map(Reg::from),
            false => {
                let vgpr = func.vregs.of_class(class::VGPR_32);
                self.holders.push(Holder { vgpr, accesses: Vec::new() });
                Some(vgpr.into())
            }
        };
        let Some(first) = pool.place((slot, count), wave_size, more) else { return Ok(()) };
        let lane = |index: u32| ((first + index) / wave_size, (first + index) % wave_size);
        let mut start = None;
        for (part, index) in reg.dword_parts().zip(0..) {
            let (holder, lane) = lane(index);
            let vgpr = pool.vgprs[holder as usize];
            let inst = move_lane(&mut Builder::before(cx, func, id), value, part, (vgpr, lane));
            if !is_save {
                let (start, is_write) = (*start.get_or_insert(inst), value.is_use());
                self.holders[holder as usize].accesses.push(Access { start, lane, is_write });
            }
        }
        func.erase(id);
        Ok(())
    }

    /// Sets the physical VGPRs aside. Returns the slots that have lanes, and the virtual VGPRs.
    pub fn finish(self, cx: &Context, func: &mut Function) -> (FxHashSet<FrameIndex>, Vec<Holder>) {
        let vgprs: Vec<_> = self.physical.vgprs.iter().filter_map(|vgpr| vgpr.phys()).collect();
        if !vgprs.is_empty() {
            func.info.wwm_reserved_regs.extend(&vgprs);
            func.info.spill_phys_vgprs.extend(&vgprs);
            func.add_live_ins_everywhere(cx.release, vgprs);
        }
        let slots =
            self.physical.first_lanes.into_keys().chain(self.virtual_.first_lanes.into_keys());
        (slots.collect(), self.holders)
    }
}

/// Moves `part` of `value`. The first and the last move of a tuple speak for all of it.
fn move_lane(
    at: &mut Builder,
    value: RegOperand,
    part: PhysReg,
    (vgpr, lane): (Reg, u32),
) -> InstId {
    let tuple = value.reg.phys().filter(|reg| reg.dwords() > 1);
    let is_first = tuple.is_none_or(|tuple| tuple.index() == part.index());
    let is_last = tuple.is_none_or(|tuple| tuple.dword_parts().next_back() == Some(part));
    let birth = tuple.filter(|_| is_first).map(RegOperand::implicit_def);
    if value.is_def() {
        return at
            .build(op::SI_RESTORE_S32_FROM_VGPR)
            .def(part)
            .arg(vgpr)
            .imm(lane)
            .args(birth)
            .emit();
    }
    let kill = if is_last { value.flags & RegFlags::KILL } else { RegFlags::empty() };
    let whole =
        tuple.filter(|_| is_first || is_last).map(|it| RegOperand::implicit_use(it).with(kill));
    let write = at.build(op::SI_SPILL_S32_TO_VGPR).def(vgpr).arg(RegOperand::from(part).with(kill));
    write.imm(lane).arg(vgpr).args(birth).args(whole).emit()
}
