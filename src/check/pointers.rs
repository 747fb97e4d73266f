//! The pointers that the stack is reached through: SP, FP, the buffer descriptor and `$flat_scr`.

use super::action;
use super::arithmetic::Spot;
use super::checker::Checker;
use super::convention::{Role, passed_descriptor};
use super::layout;
use super::machine::{Machine, World};
use super::places::{Class, Place};
use super::scratch::Author;
use super::store::{Cell, StepId};
use super::value::{STACK_ALIGNMENT, Traits, Value};
use super::verdict::{Finding, Kind};
use crate::mir::{Inst, Operand, Preloaded};
use crate::target::{InstKind, OpName, PhysReg, reg};

/// The operands of a scratch access that make up its address.
pub const ADDRESS: [OpName; 4] = [OpName::Vaddr, OpName::Saddr, OpName::Soffset, OpName::Offset];

impl Machine<'_, '_> {
    /// The address of a scratch access, in bytes of one lane.
    pub fn address(&mut self, inst: &Inst) -> Value {
        let desc = self.world.cx.desc(inst);
        let mut address = Value::ZERO;
        for name in ADDRESS {
            let Some(operand) = inst.named(desc, name) else { continue };
            let mut part = self.value(operand, 0);
            if name == OpName::Soffset {
                part = self
                    .world
                    .terms
                    .shift_right(part, Value::Const(self.world.cx.target.wave_size().ilog2()));
            }
            address =
                if address == Value::ZERO { part } else { self.world.terms.add(address, part) };
        }
        address
    }

    /// What SP or FP holds, and the address that this is in bytes of one lane.
    fn pointer(&mut self, reg: PhysReg) -> (Cell, Value) {
        let cell = self.read(reg, 0, Class::Running);
        let address = self
            .world
            .terms
            .shift_right(cell.value, Value::Const(self.world.cx.target.scratch_scale().ilog2()));
        (cell, address)
    }
}

impl Checker<'_> {
    /// Where `inst` points, if that is a known part of the stack. For frame code it must be.
    pub fn locate(&mut self, inst: &Inst, author: Author) -> Option<Spot> {
        let desc = self.world.cx.desc(inst);
        let rsrc = inst.named(desc, OpName::Srsrc).and_then(Operand::phys);
        let is_stack = rsrc.is_none_or(|rsrc| rsrc == self.world.after.info.scratch_rsrc);
        if is_stack {
            let pointers = ADDRESS.into_iter().filter_map(|name| inst.named(desc, name)?.as_reg());
            for pointer in pointers
                .filter(|pointer| !pointer.is_undef())
                .filter_map(|pointer| pointer.reg.phys())
            {
                self.require_set(inst, pointer)?;
            }
            match rsrc {
                Some(rsrc) => self.require_descriptor(inst, rsrc, author),
                None if desc.kind().contains(InstKind::FLAT_SCRATCH) => {
                    self.require_flat_scratch(inst)
                }
                None => Some(()),
            }?;
        }
        let address = self.after().address(inst);
        let spot = self.world.terms.spot(address).filter(|_| is_stack);
        if spot.is_none() && author == Author::FrameCode {
            // Only against the original is it known which instructions are the body's, with results of their own.
            let is_exact = self.world.before.is_some() && !address.is(Traits::VAGUE);
            self.findings.add(if is_exact && self.world.terms.spot(self.world.base()).is_some() {
                Finding::new(Kind::StrayAccess, inst.span, "this access is not to the frame")
            } else {
                Finding::new(
                    Kind::UnknownAddress,
                    inst.span,
                    "the checker cannot tell where this points",
                )
            });
        }
        spot
    }

    /// Reports a fault in `reg`, and gives nothing to go on with.
    fn refuse<T>(
        &mut self,
        kind: Kind,
        inst: &Inst,
        (reg, writer): (PhysReg, Option<StepId>),
        message: String,
    ) -> Option<T> {
        let finding = Finding::new(kind, inst.span, message);
        self.findings.add(Finding { register: Some(reg), lost: self.span_of(writer), ..finding });
        None
    }

    fn require_set(&mut self, inst: &Inst, pointer: PhysReg) -> Option<()> {
        let class = *self.after().classes(pointer).first()?;
        let mut parts = (0..pointer.dwords()).map(|dword| self.after().read(pointer, dword, class));
        let Some(unset) = parts.find(|cell| cell.value.is(Traits::UNSET)) else { return Some(()) };
        let message = match unset.writer {
            Some(_) => format!("{pointer} comes from a pointer that was never set"),
            None => format!("{pointer} was never set"),
        };
        self.refuse(Kind::UnsetPointer, inst, (pointer, unset.writer), message)
    }

    /// An entry function makes its own descriptor. Any other must keep the one that it was given.
    fn require_descriptor(&mut self, inst: &Inst, rsrc: PhysReg, author: Author) -> Option<()> {
        if self.world.convention.role == Role::Entry {
            self.require_set(inst, rsrc)?;
            return self.require_wave_offset(inst, rsrc);
        }
        let mut places =
            (0..rsrc.dwords()).filter_map(|dword| self.world.places.register(rsrc, dword));
        let (now, first) = (&self.state.after.store, &self.initial.after.store);
        match places
            .find(|&place| author == Author::FrameCode && now.get(place) != first.get(place))
        {
            Some(changed) => {
                let message = format!("the stack's buffer descriptor {rsrc} has been overwritten");
                self.refuse(Kind::WrongAddress, inst, (rsrc, now.get(changed).writer), message)
            }
            None => Some(()),
        }
    }

    fn require_flat_scratch(&mut self, inst: &Inst) -> Option<()> {
        if self.world.convention.role != Role::Entry
            || self.world.cx.target.has_architected_flat_scratch()
        {
            return Some(());
        }
        self.require_set(inst, reg::FLAT_SCR)?;
        self.require_wave_offset(inst, reg::FLAT_SCR)
    }

    /// Waves share one scratch buffer, so each must add its own offset to the base.
    fn require_wave_offset(&mut self, inst: &Inst, base: PhysReg) -> Option<()> {
        let low = self.after().read(base, 0, Class::Running);
        let is_given = self
            .world
            .after
            .info
            .arguments
            .register(Preloaded::PrivateSegmentWaveByteOffset)
            .is_some();
        if !is_given || low.value.traits().intersects(Traits::WAVE_OFFSET | Traits::VAGUE) {
            return Some(());
        }
        self.refuse(
            Kind::UnsetPointer,
            inst,
            (base, low.writer),
            format!("{base} lacks the wave's scratch offset"),
        )
    }

    /// An entry function hands its descriptor on to a callee.
    pub fn require_passed_descriptor(&mut self, call: &Inst) -> Option<()> {
        let passes =
            |reg: &PhysReg| call.uses().any(|used| used.reg == (*reg).into() && !used.is_undef());
        let passed = passed_descriptor(self.world.cx).filter(passes)?;
        self.require_descriptor(call, passed, Author::Body)
    }

    /// Objects count from the frame pointer, if the prologue sets one up.
    pub fn notice_frame_pointer(&mut self, inst: &Inst) {
        let pointer = self.world.after.info.frame_pointer;
        if action::result(inst) == Some(pointer) && !self.is_settled {
            self.world.base = Some(self.after().pointer(pointer).1);
        }
    }

    /// Everything from SP up is a callee's to overwrite, or an object's of variable size.
    pub fn require_stack_top(&mut self, inst: &Inst) -> Option<Spot> {
        let pointer = self.world.after.info.stack_pointer;
        self.require_set(inst, pointer)?;
        let (cell, address) = self.after().pointer(pointer);
        let (spot, base) =
            (self.world.terms.spot(address), self.world.terms.spot(self.world.base()));
        let (kind, fault) = match spot.zip(base).map(|(spot, base)| (spot, spot.above(base))) {
            None if self.world.has_dynamic_stack => return None,
            None => (Kind::UnknownAddress, "has a value that the checker cannot place"),
            Some((_, height)) if height.is_none_or(|(least, _)| least < self.frame_top) => {
                (Kind::StackPointer, "is not above the frame")
            }
            Some((spot, _)) if spot.offset % i64::from(STACK_ALIGNMENT) != 0 => {
                (Kind::StackPointer, "is not aligned")
            }
            Some((spot, _)) => return Some(spot),
        };
        self.refuse(
            kind,
            inst,
            (pointer, cell.writer),
            format!("the stack pointer {pointer} {fault}"),
        )
    }

    /// A callee's frame starts at `top`.
    pub fn give_up_stack(&mut self, top: Spot) {
        let above: Vec<Place> =
            self.world.places.overlapping(top, 0..i64::from(i32::MAX)).collect();
        let junk = Cell { writer: Some(self.step), ..self.after().junk(Traits::empty()).into() };
        for place in above.into_iter().flat_map(|place| Class::BOTH.map(|class| place.of(class))) {
            self.state.after.store.set(place, junk.clone());
        }
    }

    /// The objects can all be where the header has them, and the frame lies clear of the caller's.
    pub fn require_layout(&mut self) {
        let World { cx, before, after, .. } = self.world;
        if before.is_some() || after.frame.stack_size > 0 {
            layout::check_apart(after, &mut self.findings);
        }
        let Some(before) = before else { return };
        let [base, fixed] =
            [self.world.base(), self.world.fixed_base()].map(|base| self.world.terms.spot(base));
        let aligned = base.filter(|_| !cx.ir.attributes.has("no-realign-stack"));
        self.world.objects.check_kept(before, after, aligned, &mut self.findings);
        let (kind, fault) = match base.zip(fixed) {
            _ if self.private.is_empty() => return,
            None if self.world.base().is(Traits::UNSET) => {
                (Kind::UnsetPointer, "comes from a pointer that was never set")
            }
            None => (Kind::UnknownAddress, "has a value that the checker cannot place"),
            Some((base, fixed)) if base.above(fixed).is_some_and(|(least, _)| least >= 0) => return,
            Some(_) => (Kind::Layout, "may point into the caller's frame"),
        };
        let pointer = after.info.frame_pointer;
        let finding =
            Finding::new(kind, after.span, format!("the frame pointer {pointer} {fault}"));
        self.findings.add(Finding { register: Some(pointer), ..finding });
    }
}
