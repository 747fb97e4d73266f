//! Which registers a function must keep for its caller, and where.

use super::super::Result;
use super::super::lowering::Lowering;
use super::callee_saved::CalleeSavedSlots;
use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, FrameIndex, ObjectKind, Props, StackId, StackObject};
use crate::target::abi::{BASE_POINTER, is_chain_scratch};
use crate::target::{Bank, PhysReg, RegClass, class};

/// What the prologue itself saves. Ordinary callee-saved VGPRs are spills, listed in the function's frame.
#[derive(Debug, Default)]
pub struct Saves {
    /// Whole-wave registers that the caller expects to lose only in its active lanes.
    pub inactive_lanes: Vec<VectorSave>,
    /// Whole-wave registers that are callee-saved.
    pub all_lanes: Vec<VectorSave>,
    /// FP, BP and the copy of EXEC.
    pub scalars: Vec<ScalarSave>,
    pub callee_saved: CalleeSavedSlots,
}

#[derive(Clone, Copy, Debug)]
pub struct VectorSave {
    pub reg: PhysReg,
    pub slot: FrameIndex,
}

#[derive(Clone, Copy, Debug)]
pub struct ScalarSave {
    pub reg: PhysReg,
    pub home: Home,
}

/// Where a scalar register waits, from cheapest to dearest.
#[derive(Clone, Copy, Debug)]
pub enum Home {
    Sgpr(PhysReg),
    /// `slot` stands for the lanes in the list of stack objects, and takes no room.
    Lanes {
        vgpr: PhysReg,
        first: u32,
        slot: FrameIndex,
    },
    Memory(FrameIndex),
}

impl Home {
    pub fn sgpr(self) -> Option<PhysReg> {
        if let Self::Sgpr(sgpr) = self { Some(sgpr) } else { None }
    }
}

impl Saves {
    pub fn choose(lowering: &mut Lowering) -> Result<Self> {
        if lowering.cx.ir.calling_conv.is_chain() && !lowering.func.frame.has_tail_call {
            // Nobody will look at its registers again.
            return Ok(Self::default());
        }
        let clobbered = lowering.clobbered_callee_saved();
        let (func, taken) = (&*lowering.func, lowering.callee_saved.clone());
        let has_no_stack = !func.frame.has_calls && func.frame.objects().next().is_none();
        let is_bare_entry = func.info.is_entry_function && has_no_stack;
        let saves =
            Chooser { lowering, clobbered, taken, lanes: None, saves: Self::default() }.choose()?;
        if let Some(saved) = lowering.func.frame.callee_saved.first().filter(|_| is_bare_entry) {
            let message =
                format!("an entry function with no stack cannot save callee-saved {}", saved.reg);
            let help = "give the IR function an entry convention such as `amdgpu_kernel`, or drop `isEntryFunction`";
            return Err(Diagnostic::error(message).help(help));
        }
        Ok(saves)
    }

    pub fn home_of(&self, reg: PhysReg) -> Option<Home> {
        self.scalars.iter().find(|save| save.reg == reg).map(|save| save.home)
    }

    fn whole_wave(&self) -> impl Iterator<Item = PhysReg> {
        self.inactive_lanes.iter().chain(&self.all_lanes).map(|save| save.reg)
    }
}

struct Chooser<'l, 'a> {
    lowering: &'l mut Lowering<'a>,
    /// The callee-saved registers that still need an ordinary spill.
    clobbered: Vec<PhysReg>,
    /// The SGPRs that cannot serve as a home.
    taken: RegUnits,
    /// The VGPR that holds scalars, and how many lanes of it are taken.
    lanes: Option<(PhysReg, u32)>,
    saves: Saves,
}

impl Chooser<'_, '_> {
    fn choose(mut self) -> Result<Saves> {
        let by_header = self.lowering.cx.release.lists_every_whole_wave_register();
        if by_header {
            let vacated = self.lowering.renumber_whole_wave_registers();
            self.clobbered.retain(|reg| !vacated.contains(reg));
        }
        let is_entry = self.lowering.func.info.is_entry_function;
        if !is_entry {
            if self.lowering.func.info.is_whole_wave_function {
                self.lowering.make_written_vgprs_whole_wave();
            }
            if by_header {
                self.save_listed_registers()
            } else {
                self.save_lane_holders()
            }
            self.drop_unsaved_banks_and_results();
            self.save_scalars()?;
            self.clobbered.retain(|&reg| !self.saves.whole_wave().any(|saved| saved == reg));
            if !by_header {
                self.lowering
                    .func
                    .add_live_ins_everywhere(self.lowering.cx.release, self.saves.whole_wave());
            }
        }
        self.saves.callee_saved = self.lowering.assign_callee_saved_slots(&self.clobbered)?;
        if !is_entry && !by_header {
            // These come too late to cancel an ordinary spill, so a callee-saved one is saved twice.
            self.save_listed_registers();
        }
        Ok(self.saves)
    }

    fn save_listed_registers(&mut self) {
        for reg in self.lowering.func.info.wwm_reserved_regs.clone() {
            self.save_whole_wave(reg);
        }
    }

    fn save_lane_holders(&mut self) {
        for reg in std::mem::take(&mut self.lowering.survey.lane_holders) {
            self.save_whole_wave(reg);
        }
    }

    fn save_whole_wave(&mut self, reg: PhysReg) {
        let Lowering { cx, func, .. } = &mut *self.lowering;
        let is_free_to_lose = cx.ir.calling_conv.is_chain()
            && (is_chain_scratch(reg) || func.info.has_init_whole_wave);
        if is_free_to_lose || self.saves.whole_wave().any(|saved| saved == reg) {
            return;
        }
        let is_callee_saved = cx.callee_saved(func).contains(&reg);
        let save = VectorSave { reg, slot: func.frame.add(spill_slot(reg.dwords())) };
        if is_callee_saved {
            self.saves.all_lanes.push(save)
        } else {
            self.saves.inactive_lanes.push(save)
        }
    }

    /// An earlier pass has saved the SGPRs, and nothing saves AGPRs where memory cannot take them directly.
    fn drop_unsaved_banks_and_results(&mut self) {
        let Lowering { cx, func, survey, .. } = &*self.lowering;
        let is_result = |reg: PhysReg| {
            survey.last_exit.is_some_and(|exit| func[exit].regs().any(|r| r.reg == reg.into()))
        };
        self.clobbered.retain(|&reg| match reg.bank() {
            Bank::Vgpr => !is_result(reg),
            Bank::Agpr => !is_result(reg) && cx.target.has_gfx90a_insts(),
            _ => false,
        });
    }

    fn save_scalars(&mut self) -> Result {
        self.place_exec_copy()?;
        let Lowering { func, rules, .. } = &*self.lowering;
        // The frame has no size yet, so whether calls will force a frame pointer is a forecast.
        let will_have_size = !self.clobbered.is_empty() || func.frame.has_live_objects();
        if func.frame.has_calls && will_have_size || rules.has_frame_pointer(&func.frame) {
            self.save_pointer(func.info.frame_pointer);
        }
        if self.lowering.rules.has_base_pointer(&self.lowering.func.frame) {
            self.save_pointer(BASE_POINTER);
        }
        let release = self.lowering.cx.release;
        self.saves.scalars.sort_by_key(|save| release.scalar_save_rank(save.reg));
        Ok(())
    }

    /// Whole-wave spills keep EXEC in an SGPR: an unused one if there is any, or else the header's, saved first.
    fn place_exec_copy(&mut self) -> Result {
        let Lowering { cx, func, survey, reserved, .. } = &mut *self.lowering;
        let listed = func.info.sgpr_for_exec_copy;
        let follows_copies = cx.release.renames_exec_copy();
        let is_mentioned = follows_copies && listed.is_some_and(|reg| survey.usage.is_named(reg));
        if !survey.has_whole_wave_spills && !is_mentioned {
            func.info.sgpr_for_exec_copy = listed.filter(|_| !follows_copies);
            return Ok(());
        }
        let class = cx.target.wave().mask_class;
        listed.into_iter().for_each(|reg| reserved.add(reg));
        match (self.take_unused_sgpr(class), listed) {
            (Some(unused), _) => {
                self.lowering.func.info.sgpr_for_exec_copy = Some(unused);
                if follows_copies {
                    self.lowering.func.rename(&[(listed.unwrap_or(PhysReg::NONE), unused)]);
                }
            }
            (None, Some(reg)) => {
                let home = self.home_outside_sgprs(reg.dwords());
                self.saves.scalars.push(ScalarSave { reg, home });
            }
            (None, None) => {
                let error = Diagnostic::error(
                    "whole-wave spills need an SGPR to keep EXEC in, and none is unused",
                );
                return Err(error.help("name one in `sgprForEXECCopy`"));
            }
        }
        Ok(())
    }

    fn save_pointer(&mut self, reg: PhysReg) {
        let copy = self.take_unused_sgpr(class::SReg_32_XM0_XEXEC);
        let home = copy.map_or_else(|| self.home_outside_sgprs(1), Home::Sgpr);
        self.saves.scalars.push(ScalarSave { reg, home });
    }

    fn take_unused_sgpr(&mut self, class: RegClass) -> Option<PhysReg> {
        let unused = self
            .lowering
            .survey
            .usage
            .unused(&self.lowering.reserved, class, self.taken.clone())
            .next()?;
        self.taken.add(unused);
        Some(unused)
    }

    fn home_outside_sgprs(&mut self, dwords: u32) -> Home {
        let slot = self
            .lowering
            .func
            .frame
            .add(StackObject { stack_id: StackId::SgprSpill, ..spill_slot(dwords) });
        if self.lanes.is_none() && self.lowering.cx.options.spill_sgpr_to_vgpr {
            self.lanes = self.take_lane_holder().map(|vgpr| (vgpr, 0));
        }
        if let Some((vgpr, first)) = self.lanes {
            self.lanes = Some((vgpr, first + dwords));
            return Home::Lanes { vgpr, first, slot };
        }
        self.lowering.func.frame[slot].is_dead = true;
        Home::Memory(self.lowering.func.frame.add(spill_slot(dwords)))
    }

    fn take_lane_holder(&mut self) -> Option<PhysReg> {
        let vgpr = self.lowering.unused(class::VGPR_32)?;
        self.save_whole_wave(vgpr);
        let Lowering { cx, func, .. } = &mut *self.lowering;
        func.info.wwm_reserved_regs.push(vgpr);
        func.info.spill_phys_vgprs.push(vgpr);
        func.add_live_ins_everywhere(cx.release, [vgpr]);
        Some(vgpr)
    }
}

impl Lowering<'_> {
    fn clobbered_callee_saved(&self) -> Vec<PhysReg> {
        // Callers that are all known learn what it really clobbers, so it keeps nothing for them.
        if self.cx.ir.attributes.has("naked") || self.cx.ir.has_only_known_callers {
            return Vec::new();
        }
        let saves_all = self.func.props.contains(Props::CALLS_UNWIND_INIT);
        let listed = self.cx.callee_saved(self.func).iter().copied();
        listed.filter(|&reg| saves_all || self.survey.usage.is_modified(reg)).collect()
    }
}

pub fn spill_slot(dwords: u32) -> StackObject {
    StackObject {
        kind: ObjectKind::SpillSlot,
        size: 4 * u64::from(dwords),
        alignment: Align::DWORD,
        ..StackObject::default()
    }
}
