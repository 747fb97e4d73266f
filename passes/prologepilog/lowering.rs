//! The state that every step of the pass shares, and the search for a register to work in.

use super::Result;
use super::plan::Parking;
use super::spill::Direction;
use super::survey::Survey;
use crate::analysis::reserved::Reserved;
use crate::analysis::stack::StackRules;
use crate::analysis::units::RegUnits;
use crate::analysis::usage::Usage;
use crate::diagnostic::{Diagnostic, Span};
use crate::edit::builder::Builder;
use crate::edit::scavenger::Scavenger;
use crate::mir::{Context, Cursor, FrameIndex, Function, InstFlags, InstId, Position, Symbol};
use crate::target::abi::BASE_POINTER;
use crate::target::{PhysReg, RegClass, class, reg};

pub struct Lowering<'a> {
    pub cx: Context<'a>,
    pub func: &'a mut Function,
    pub rules: StackRules,
    pub survey: Survey,
    pub reserved: Reserved,
    pub callee_saved: RegUnits,
    pub parking: Parking,
    pub scavenger: Scavenger<'a>,
    pub bases: Bases,
}

/// The registers that stack objects are addressed from. None where the frame starts at address 0.
#[derive(Clone, Copy, Default)]
pub struct Bases {
    pub locals: Option<PhysReg>,
    fixed: Option<PhysReg>,
}

impl Bases {
    pub fn of(self, object: FrameIndex) -> Option<PhysReg> {
        match object {
            FrameIndex::Fixed(_) => self.fixed,
            FrameIndex::Stack(_) => self.locals,
        }
    }
}

/// Where new instructions go, and the locations that they take.
#[derive(Clone, Copy)]
pub struct Place {
    pub position: Position,
    pub debug_location: Option<Symbol>,
    pub span: Span,
}

impl<'a> Lowering<'a> {
    pub fn new(cx: &Context<'a>, func: &'a mut Function) -> Self {
        Self {
            cx: *cx,
            rules: StackRules::of(cx, func),
            survey: Survey::of(cx, func),
            reserved: Reserved::of(cx, func),
            callee_saved: cx.callee_saved_units(func),
            parking: Parking::default(),
            scavenger: Scavenger::new(cx),
            bases: Bases::default(),
            func,
        }
    }

    /// Takes in the frame as it now stands, before frame indices are resolved against it.
    pub fn settle_addressing(&mut self) {
        let (frame, info) = (&self.func.frame, &self.func.info);
        let locals = if self.rules.has_frame_pointer(frame) {
            Some(info.frame_pointer)
        } else {
            (!self.rules.starts_at_zero()).then_some(info.stack_pointer)
        };
        let fixed = if self.rules.has_base_pointer(frame) { Some(BASE_POINTER) } else { locals };
        self.bases = Bases { locals, fixed };
    }

    #[inline]
    pub fn at(&mut self, Place { position, debug_location, span }: Place) -> Builder<'_> {
        Builder::new(
            &self.cx,
            Cursor { func: self.func, position, flags: InstFlags::empty(), debug_location, span },
        )
    }

    /// Just before `inst`, and on its behalf.
    pub fn place_of(&self, inst: InstId) -> Place {
        Place {
            position: self.func.before(inst),
            debug_location: self.func[inst].debug_location,
            span: self.func[inst].span,
        }
    }

    /// At `position`, with no debug location.
    pub fn place_at(&self, position: Position) -> Place {
        let span =
            position.before.map_or(self.func[position.block].span, |inst| self.func[inst].span);
        Place { position, debug_location: None, span }
    }

    /// The first register of `class` that is not reserved and that the function never mentions.
    pub fn unused(&self, class: RegClass) -> Option<PhysReg> {
        self.all_unused(class).next()
    }

    pub fn all_unused(&self, class: RegClass) -> impl Iterator<Item = PhysReg> {
        self.survey.usage.unused(&self.reserved, class, RegUnits::default())
    }

    pub fn refresh_usage(&mut self) {
        self.survey.usage = Usage::of(&self.cx, self.func);
    }

    /// The allocator set the highest registers aside for AGPR copies and long branches; lower ones may now be free.
    pub fn lower_set_aside_registers(&mut self) {
        let copies_through_vgpr = self.cx.target.copies_agprs_through_vgpr();
        if !copies_through_vgpr && self.func.info.long_branch_reserved_reg.is_none() {
            return;
        }
        self.refresh_usage();
        if let Some(high) = self.func.info.vgpr_for_agpr_copy.filter(|_| copies_through_vgpr)
            && let Some(low) = self.unused(class::VGPR_32).filter(|low| low.index() < high.index())
        {
            self.func.info.vgpr_for_agpr_copy = Some(low);
            self.reserved.add(low);
        }
        if let Some(low) =
            self.func.info.long_branch_reserved_reg.and_then(|_| self.unused(class::SGPR_64))
        {
            self.func.info.long_branch_reserved_reg = Some(low);
            self.reserved.add(low);
        }
    }

    /// Whether `reg` matters after the instruction that is being resolved.
    pub fn is_live(&mut self, reg: PhysReg) -> bool {
        self.reserved.contains(reg) || self.scavenger.live(self.func).overlaps(reg)
    }

    /// Whether code before `inst` must leave SCC as it finds it, for the sake of what follows `inst`.
    pub fn scc_outlives(&mut self, inst: InstId) -> bool {
        self.is_live(reg::SCC) && !self.func[inst].writes(reg::SCC)
    }

    /// A register that is free from `from` to the end of the instruction that is being resolved.
    pub fn try_scavenge(&mut self, class: RegClass, from: InstId) -> Option<PhysReg> {
        self.scavenger.find_free(self.func, self.reserved.allocatable(class), from)
    }

    /// The same, but if none is free, one is kept in an emergency slot meanwhile.
    pub fn scavenge(&mut self, class: RegClass, from: InstId) -> Result<PhysReg> {
        if let Some(free) = self.try_scavenge(class, from) {
            return Ok(free);
        }
        let span = self.func[from].span;
        let refusal = |why| {
            Diagnostic::error(format!("no {} register is free here, and {why}", class.name()))
                .at(span)
        };
        let evicted =
            self.scavenger.choose_eviction(self.func, self.reserved.allocatable(class), from);
        let evicted = evicted.ok_or_else(|| refusal("none can be put aside"))?;
        let slot = self
            .scavenger
            .claim_slot(&self.func.frame)
            .ok_or_else(|| refusal("no emergency slot is left"))?;
        let (store_at, reload_at) = (self.func.before(from), self.scavenger.position());
        for (direction, position) in [(Direction::Store, store_at), (Direction::Load, reload_at)] {
            let pseudo = self.insert_spill(position, direction, evicted, slot);
            self.resolve_spill(pseudo).map_err(|error| error.at(span))?;
        }
        self.scavenger.occupy(slot, self.func.prev_inst(from));
        self.scavenger.live(self.func).remove(evicted);
        Ok(evicted)
    }
}
