//! The live-ins of a block that a pass has made, as llc lists them: by the widest names under which
//! they were read, and in the order in which LLVM's `LivePhysRegs` happens to hold them.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::effects::CallMask;
use super::reserved::Reserved;
use super::units::RegUnits;
use crate::mir::{BlockId, Context, Function, InstId, LiveIn, Operand, RegFlags};
use crate::target::{Bank, PhysReg, Release, SubReg};

/// Live registers, each with all of its parts.
pub struct LiveList {
    release: Release,
    regs: Vec<PhysReg>,
    places: FxHashMap<PhysReg, usize>,
    /// Spares most definitions a search.
    units: RegUnits,
}

impl LiveList {
    pub fn new(release: Release) -> Self {
        Self { release, regs: Vec::new(), places: FxHashMap::default(), units: RegUnits::default() }
    }

    /// Adds the callee-saved registers that the function never saves.
    pub fn add_pristine(&mut self, cx: &Context, func: &Function) {
        if func.frame.is_callee_saved_info_valid {
            cx.callee_saved(func).iter().for_each(|&reg| self.add(reg));
            func.frame.callee_saved.iter().for_each(|save| self.remove(save.reg));
        }
    }

    pub fn add_live_outs(&mut self, cx: &Context, func: &Function, block: BlockId) {
        let release = self.release;
        for live in func[block].successor_blocks().flat_map(|next| &func[next].live_ins) {
            let parts = parts(release, live.reg);
            if live.lanes == LiveIn::ALL_LANES || parts.is_empty() {
                self.add(live.reg);
                continue;
            }
            let is_named = |(sub, _): &(SubReg, _)| sub.lane_mask(release) & live.lanes != 0;
            parts.into_iter().filter(is_named).for_each(|(_, part)| self.add(part));
        }
        if func.frame.is_callee_saved_info_valid && cx.is_return_block(func, block) {
            let restored = func.frame.callee_saved.iter().filter(|save| save.restored);
            restored.for_each(|save| self.add(save.reg));
        }
    }

    /// Turns what is live after the bundle `head` into what is live before it.
    pub fn step_back(&mut self, func: &Function, head: InstId) {
        let operands = func.bundle(head).flat_map(|inst| &func[inst].operands);
        for operand in operands.clone() {
            if let Some(mask) = CallMask::of(self.release, func, operand) {
                self.remove_clobbered(mask);
            } else if let Some(def) = operand.as_reg().filter(|reg| reg.is_def()) {
                def.reg.phys().into_iter().for_each(|reg| self.remove(reg));
            }
        }
        let regs = operands.filter_map(Operand::as_reg);
        let reads = regs.filter(|reg| reg.reads() && !reg.flags.contains(RegFlags::DEBUG));
        reads.filter_map(|read| read.reg.phys()).for_each(|reg| self.add(reg));
    }

    /// Those that are not reserved, and not a part of another such.
    pub fn live_ins(&self, cx: &Context, func: &Function, reserved: &Reserved) -> Vec<LiveIn> {
        // Of the SGPRs beyond the function's budget, llc does not reserve the high halves.
        let budget = cx.max_sgprs(func);
        let is_overlooked =
            |reg: PhysReg| reg.bank() == Bank::Sgpr && reg.index() >= budget && reg.is_high_half();
        let free =
            self.regs.iter().copied().filter(|&it| !reserved.contains(it) || is_overlooked(it));
        let wide: Vec<_> = free.clone().filter(|reg| reg.bits() > 16).collect();
        let is_widest = |&reg: &PhysReg| !wide.iter().any(|&it| it != reg && it.contains(reg));
        free.filter(is_widest).map(LiveIn::whole).collect()
    }

    fn add(&mut self, reg: PhysReg) {
        if self.places.contains_key(&reg) {
            return;
        }
        self.units.add(reg);
        let parts = parts(self.release, reg).into_iter().map(|(_, part)| part);
        for reg in [reg].into_iter().chain(parts) {
            self.places.entry(reg).or_insert_with(|| {
                self.regs.push(reg);
                self.regs.len() - 1
            });
        }
    }

    fn remove(&mut self, reg: PhysReg) {
        if !self.units.overlaps(reg) {
            return;
        }
        self.units.remove(reg);
        let mut aliases: SmallVec<[PhysReg; 16]> =
            self.regs.iter().copied().filter(|alias| alias.overlaps(reg)).collect();
        aliases.sort_by_key(|&alias| (alias == reg, self.release.register_number(alias)));
        aliases.into_iter().for_each(|alias| self.take_out(self.places[&alias]));
    }

    fn remove_clobbered(&mut self, mask: CallMask) {
        let mut place = 0;
        while let Some(&reg) = self.regs.get(place) {
            if mask.preserves(reg) { place += 1 } else { self.take_out(place) }
        }
    }

    fn take_out(&mut self, place: usize) {
        self.places.remove(&self.regs.swap_remove(place));
        self.places.extend(self.regs.get(place).map(|&moved| (moved, place)));
    }
}

/// The registers within `reg`: each dword with its halves, and then the tuples.
fn parts(release: Release, reg: PhysReg) -> Vec<(SubReg, PhysReg)> {
    let index = |part: PhysReg| {
        let first = part.unit_range().start - reg.unit_range().start;
        SubReg::from_halves(first as u32, part.bits() / 16)
    };
    let known = reg.sub_registers().filter(|&part| release.has_register(part));
    let mut parts: Vec<_> = known.filter_map(|part| Some((index(part)?, part))).collect();
    parts.sort_by_key(|&(index, part)| match part.bits() {
        33.. => (u32::MAX, release.sub_register_number(index)),
        32 => (part.index(), 0),
        _ => (part.index(), 1 + i64::from(part.is_high_half())),
    });
    parts
}
