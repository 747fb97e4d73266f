//! Changes to the header's list of whole-wave registers.

use std::cmp::Reverse;

use super::super::lowering::Lowering;
use crate::mir::LiveIn;
use crate::target::{PhysReg, class};

impl Lowering<'_> {
    /// The allocator took whole-wave VGPRs from the top. Moves each, highest first, to the lowest unused VGPR for as
    /// long as that is a step down. Returns the registers that were left.
    pub fn renumber_whole_wave_registers(&mut self) -> Vec<PhysReg> {
        let release = self.cx.release;
        let mut singles = self.func.info.wwm_reserved_regs.clone();
        singles.retain(|reg| reg.bits() == 32);
        singles.sort_by_key(|&reg| Reverse(release.register_number(reg)));
        let is_down = |&(old, new): &(PhysReg, PhysReg)| {
            release.register_number(new) < release.register_number(old)
        };
        let moves: Vec<_> =
            singles.into_iter().zip(self.all_unused(class::VGPR_32)).take_while(is_down).collect();
        if moves.is_empty() {
            return Vec::new();
        }
        for &(old, new) in &moves {
            let info = &mut self.func.info;
            info.wwm_reserved_regs.retain(|&reg| reg != old);
            info.wwm_reserved_regs.push(new);
            if let Some(holder) = info.spill_phys_vgprs.iter_mut().find(|holder| **holder == old) {
                *holder = new;
            }
            self.reserved.add(new);
            self.func.edit_blocks(|block| {
                if let Some(listed) = block.live_ins.iter().position(|live| live.reg == old) {
                    block.live_ins.remove(listed);
                }
                block.sort_live_ins(release);
            });
        }
        self.func.rename(&moves);
        if self.func.info.is_whole_wave_function {
            self.refresh_usage();
        }
        moves.into_iter().map(|(old, _)| old).collect()
    }

    /// A whole-wave function writes every lane of whatever VGPR it writes.
    pub fn make_written_vgprs_whole_wave(&mut self) {
        let Some(entry) = self.func.entry() else { return };
        let vgprs = (0..self.cx.target.addressable_vgprs()).map(PhysReg::vgpr);
        for reg in vgprs.filter(|&reg| self.survey.usage.is_modified(reg)) {
            if !self.func.info.wwm_reserved_regs.contains(&reg) {
                self.func.info.wwm_reserved_regs.push(reg);
            }
            self.func[entry].live_ins.push(LiveIn::whole(reg));
        }
        self.func[entry].sort_live_ins(self.cx.release);
    }
}
