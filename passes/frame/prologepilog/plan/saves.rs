//! Which registers a function must keep for its caller, and where.

use super::super::Result;
use super::super::place::following;
use super::super::registers::Registers;
use super::super::survey::{Survey, is_exit};
use super::callee_saved::CalleeSavedSpills;
use super::scalars::{Home, ScalarSave};
use super::whole_wave::{self, Exposure};
use crate::analysis::stack::StackRules;
use crate::analysis::units::RegUnits;
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, FrameIndex, Function, Inst, InstId, Operand, StackObject};
use crate::target::abi::is_chain_scratch;
use crate::target::{Bank, LlcFault, PhysReg, op};

/// What the prologue itself saves. Ordinary callee-saved VGPRs are spills, listed in the frame.
#[derive(Debug, Default)]
pub struct Saves {
    /// Whole-wave registers that the caller expects to lose only in its active lanes.
    pub inactive_lanes: Vec<VectorSave>,
    /// Whole-wave registers that are callee-saved.
    pub all_lanes: Vec<VectorSave>,
    /// FP, BP and the copy of EXEC.
    pub scalars: Vec<ScalarSave>,
    pub callee_saved: CalleeSavedSpills,
    /// The whole-wave registers that the header does not list, so that liveness knows nothing of.
    pub unlisted: Vec<PhysReg>,
    /// Whether whole-wave AGPRs pass through the VGPR for AGPR copies, which is then one too.
    pub has_whole_wave_relay: bool,
    pub exposure: Exposure,
}

#[derive(Clone, Copy, Debug)]
pub struct VectorSave {
    pub reg: PhysReg,
    pub slot: FrameIndex,
}

impl Saves {
    pub fn choose(
        cx: &Context,
        func: &mut Function,
        rules: &StackRules,
        survey: &Survey,
        registers: &mut Registers,
    ) -> Result<Self> {
        if cx.ir.calling_conv.is_chain() && !func.frame.has_tail_call {
            // Nobody will look at its registers again.
            return Ok(Self::default());
        }
        let has_no_stack = !func.frame.has_calls && func.frame.objects().next().is_none();
        let (clobbered, taken) =
            (registers.usage.callee_saved_to_keep(cx, func), registers.callee_saved.clone());
        let saves = Self::default();
        let chooser =
            Chooser { cx, func, rules, survey, registers, clobbered, taken, lanes: None, saves };
        let saves = chooser.choose()?;
        let is_bare_entry = func.info.is_entry_function && has_no_stack;
        if let Some(saved) = func.frame.callee_saved.first().filter(|_| is_bare_entry) {
            let message =
                format!("an entry function with no stack cannot save callee-saved {}", saved.reg);
            let help = "give the IR function an entry convention such as `amdgpu_kernel`, or drop \
                        `isEntryFunction`";
            return Err(Diagnostic::error(message).help(help));
        }
        Ok(saves)
    }

    pub fn home_of(&self, reg: PhysReg) -> Option<Home> {
        self.scalars.iter().find(|save| save.reg == reg).map(|save| save.home)
    }

    /// Whether a chain function's whole-wave reloads stay llc's even by default.
    pub fn has_pinned_reload(&self, cx: &Context, func: &Function) -> bool {
        cx.release.pins_chain_reload_through_sp()
            && cx.ir.calling_conv.is_chain()
            && cx.target.uses_flat_scratch()
            && self.home_of(func.info.frame_pointer).is_none()
    }

    pub fn whole_wave(&self) -> impl Iterator<Item = PhysReg> {
        self.inactive_lanes.iter().chain(&self.all_lanes).map(|save| save.reg)
    }
}

pub(super) struct Chooser<'c, 'a> {
    pub cx: &'c Context<'a>,
    pub func: &'c mut Function,
    pub rules: &'c StackRules,
    pub survey: &'c Survey,
    pub registers: &'c mut Registers,
    /// The callee-saved registers that still need an ordinary spill.
    pub clobbered: Vec<PhysReg>,
    /// The SGPRs that cannot serve as a home.
    pub taken: RegUnits,
    /// The VGPR that holds scalars, and how many lanes of it are taken.
    pub lanes: Option<(PhysReg, u32)>,
    pub saves: Saves,
}

impl Chooser<'_, '_> {
    fn choose(mut self) -> Result<Saves> {
        let cx = self.cx;
        let by_header = cx.release.lists_every_whole_wave_register();
        if by_header {
            let vacated = whole_wave::renumber(cx, self.func, self.registers);
            self.clobbered.retain(|reg| !vacated.contains(reg));
        }
        if self.func.info.is_entry_function {
            self.saves.callee_saved.assign_slots(cx, self.func, &self.clobbered)?;
            return Ok(self.saves);
        }
        if self.func.info.is_whole_wave_function {
            whole_wave::list_written_vgprs(cx, self.func, self.registers);
        }
        let first = if by_header { self.listed() } else { self.lane_holders() };
        first.into_iter().for_each(|reg| self.save_whole_wave(reg));
        let in_whole_wave_mode = whole_wave::in_whole_wave_mode(self.func, self.survey);
        if !self.survey.exits.is_empty() && !cx.ir.attributes.has("naked") {
            self.save_unlisted(&in_whole_wave_mode);
        }
        self.drop_unsaved_banks_and_results();
        self.save_scalars()?;
        self.clobbered.retain(|&reg| !self.saves.whole_wave().any(|saved| saved == reg));
        if !by_header {
            let holders = self.saves.whole_wave().filter(|reg| !self.saves.unlisted.contains(reg));
            self.func.add_live_ins_everywhere(cx.release, holders);
        }
        self.saves.callee_saved.assign_slots(cx, self.func, &self.clobbered)?;
        if !by_header {
            // These come too late to cancel an ordinary spill, so a callee-saved one is saved
            // twice.
            self.listed().into_iter().for_each(|reg| self.save_whole_wave(reg));
        }
        self.save_relay();
        let is_pinned = self.saves.has_pinned_reload(cx, self.func);
        for save in self.saves.all_lanes.iter().filter(|_| !is_pinned) {
            self.saves.callee_saved.results.note_saved(cx, self.func, &self.survey.exits, save.reg);
        }
        if !self.survey.exits.is_empty() {
            let saved = self.saves.whole_wave();
            self.saves.exposure = Exposure::new(cx, self.func, &in_whole_wave_mode, saved);
        }
        Ok(self.saves)
    }

    fn listed(&self) -> Vec<PhysReg> {
        self.func.info.wwm_reserved_regs.clone()
    }

    /// The VGPRs whose lanes hold SGPRs.
    fn lane_holders(&self) -> Vec<PhysReg> {
        let accesses = self.survey.lane_accesses.iter().map(|&inst| &self.func[inst]);
        let holders = accesses.filter_map(|inst| match inst.opcode {
            op::SI_SPILL_S32_TO_VGPR => inst.defs().next(),
            op::SI_RESTORE_S32_FROM_VGPR => inst.uses().next(),
            _ => None,
        });
        holders.filter_map(|holder| holder.reg.phys()).collect()
    }

    fn needs_whole_wave_save(&self, reg: PhysReg) -> bool {
        let is_free_to_lose = self.cx.ir.calling_conv.is_chain()
            && (is_chain_scratch(reg) || self.func.info.has_init_whole_wave);
        !is_free_to_lose && !self.saves.whole_wave().any(|saved| saved == reg)
    }

    pub fn save_whole_wave(&mut self, reg: PhysReg) {
        if self.needs_whole_wave_save(reg) {
            let save = VectorSave {
                reg,
                slot: self.func.frame.add(StackObject::spill_slot(reg.dwords())),
            };
            match self.cx.callee_saved(self.func).contains(&reg) {
                true => self.saves.all_lanes.push(save),
                false => self.saves.inactive_lanes.push(save),
            }
        }
    }

    /// llc saves what the header lists. This saves whatever else loses its inactive lanes.
    fn save_unlisted(&mut self, in_whole_wave_mode: &[InstId]) {
        let (cx, survey) = (self.cx, self.survey);
        let mut covered = RegUnits::of(&self.func.info.wwm_reserved_regs);
        self.saves.whole_wave().for_each(|reg| covered.add(reg));
        // Most lane accesses read a lane, or write one of a listed register.
        let is_covered = |inst: &Inst, covered: &RegUnits| match inst.opcode {
            op::SI_RESTORE_S32_FROM_VGPR => true,
            op::SI_SPILL_S32_TO_VGPR => {
                inst.operands.first().and_then(Operand::phys).is_some_and(|to| covered.overlaps(to))
            }
            _ => false,
        };
        let is_whole_wave_function = self.func.info.is_whole_wave_function;
        let everything = self.func.all_insts().take_while(|_| is_whole_wave_function);
        let writers = survey.lane_accesses.iter().chain(in_whole_wave_mode).copied();
        let writers = writers.chain(everything.filter(|_| cx.target.has_mai()));
        let writers = writers.filter(|&inst| !is_covered(&self.func[inst], &covered));
        let mut is_owed = None;
        for writer in writers.collect::<Vec<_>>() {
            let (mut regs, fault) = whole_wave::written_by(cx, self.func, writer);
            regs.retain(|&reg| !covered.overlaps(reg) && self.needs_whole_wave_save(reg));
            if regs.is_empty() {
                continue;
            }
            let block = self.func.block_of(writer);
            if is_owed.is_none_or(|(known, _)| known != block) {
                let later = following(self.func, [writer]);
                is_owed = Some((block, later.iter().any(|&inst| is_exit(cx, &self.func[inst]))));
            }
            let span = self.func[writer].span;
            if is_owed == Some((block, true)) && !cx.repeats(fault, self.func, Some(span)) {
                for reg in regs {
                    covered.add(reg);
                    self.save_whole_wave(reg);
                    self.saves.unlisted.push(reg);
                }
            }
        }
    }

    fn save_relay(&mut self) {
        let is_needed = self.cx.target.copies_agprs_through_vgpr()
            && self.saves.whole_wave().any(|reg| reg.bank() == Bank::Agpr);
        if let Some(relay) = self.func.info.vgpr_for_agpr_copy.filter(|_| is_needed)
            && (!self.saves.unlisted.is_empty()
                || !self.cx.repeats(LlcFault::WholeWaveTemporary, self.func, None))
        {
            let slot = self.func.frame.add(StackObject::spill_slot(1));
            self.saves.inactive_lanes.push(VectorSave { reg: relay, slot });
            self.saves.has_whole_wave_relay = true;
        }
    }

    /// An earlier pass has saved the SGPRs, and AGPRs are saved only where memory takes them.
    fn drop_unsaved_banks_and_results(&mut self) {
        let Self { cx, func, survey, saves, .. } = self;
        self.clobbered.retain(|&reg| {
            (reg.bank() == Bank::Vgpr || reg.bank() == Bank::Agpr && cx.target.has_gfx90a_insts())
                && !saves.whole_wave().any(|saved| saved == reg)
                && saves.callee_saved.results.needs_save(cx, func, &survey.exits, reg)
        });
    }
}
