//! The pointers that the stack is reached through: SP and FP.

use super::scratch::Author;
use crate::check::checker::Checker;
use crate::check::program::action;
use crate::check::program::layout;
use crate::check::state::machine::{Machine, World};
use crate::check::state::places::{Class, Place};
use crate::check::state::store::Cell;
use crate::check::values::arithmetic::Spot;
use crate::check::values::value::{STACK_ALIGNMENT, Traits, Value};
use crate::check::verdict::{Finding, Kind};
use crate::mir::{Inst, Operand};
use crate::target::{OpName, PhysReg};

/// The operands of a scratch access that make up its address.
pub const ADDRESS: [OpName; 4] = [OpName::Vaddr, OpName::Saddr, OpName::Soffset, OpName::Offset];

/// A finding has been added, and there is nothing to go on with.
pub struct Refused;

impl Machine<'_, '_> {
    /// The address of a scratch access, in bytes of one lane.
    pub fn address(&mut self, inst: &Inst) -> Value {
        let desc = self.world.cx.desc(inst);
        let mut address = Value::ZERO;
        for name in ADDRESS {
            let Some(operand) = inst.named(desc, name) else { continue };
            let mut part = self.value(operand, 0);
            if name == OpName::Soffset {
                part = self.world.terms.per_lane(part, self.world.cx.target.wave_size());
            }
            address =
                if address == Value::ZERO { part } else { self.world.terms.add(address, part) };
        }
        address
    }

    /// The address in SP or FP, in bytes of one lane.
    fn pointer(&mut self, reg: PhysReg) -> Value {
        let value = self.read(reg, 0, Class::Running).value;
        self.world.terms.per_lane(value, self.world.cx.target.scratch_scale())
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
                self.require_set(inst, pointer).ok()?;
            }
            match rsrc {
                Some(rsrc) => self.require_descriptor(inst, rsrc, author),
                None => self.require_flat_base(inst),
            }
            .ok()?;
        }
        let address = self.after().address(inst);
        let spot = self.world.terms.spot(address).filter(|_| is_stack);
        if spot.is_none() && author == Author::FrameCode {
            // Only against the original is it known which instructions are the body's, with results
            // of their own.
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

    /// Reports a fault in `reg`.
    pub fn refuse<T>(&mut self, finding: Finding, reg: PhysReg) -> Result<T, Refused> {
        self.report(finding, reg);
        Err(Refused)
    }

    pub fn require_set(&mut self, inst: &Inst, pointer: PhysReg) -> Result<(), Refused> {
        let class = self.after().classes(pointer)[0];
        let mut parts = (0..pointer.dwords()).map(|dword| self.after().read(pointer, dword, class));
        let Some(unset) = parts.find(|cell| cell.value.is(Traits::UNSET)) else { return Ok(()) };
        let message = match unset.writer {
            Some(_) => format!("{pointer} comes from a pointer that was never set"),
            None => format!("{pointer} was never set"),
        };
        self.refuse(Finding::new(Kind::UnsetPointer, inst.span, message), pointer)
    }

    /// Objects count from the frame pointer, if the prologue sets one up.
    pub fn notice_frame_pointer(&mut self, inst: &Inst) {
        let pointer = self.world.after.info.frame_pointer;
        if action::result(inst) == Some(pointer) && !self.is_settled {
            self.world.base = Some(self.after().pointer(pointer));
        }
    }

    /// Everything from SP up is a callee's to overwrite, or an object's of variable size.
    pub fn require_stack_top(&mut self, inst: &Inst) -> Option<Spot> {
        let pointer = self.world.after.info.stack_pointer;
        self.require_set(inst, pointer).ok()?;
        let address = self.after().pointer(pointer);
        let (spot, base) =
            (self.world.terms.spot(address), self.world.terms.spot(self.world.base()));
        let frame = &self.world.after.frame;
        let is_sized =
            !self.world.has_dynamic_stack && (self.world.before.is_some() || frame.stack_size > 0);
        let room = is_sized
            .then(|| frame.stack_size.saturating_add(frame.max_alignment.bytes()).cast_signed());
        let (kind, fault) = match spot.zip(base).map(|(spot, base)| (spot, spot.above(base))) {
            None if self.world.has_dynamic_stack => return None,
            None => (Kind::UnknownAddress, "has a value that the checker cannot place"),
            Some((_, height)) if height.is_none_or(|(least, _)| least < self.frame_top) => {
                (Kind::StackPointer, "is not above the frame")
            }
            Some((spot, _)) if spot.offset % i64::from(STACK_ALIGNMENT) != 0 => {
                (Kind::StackPointer, "is not aligned")
            }
            Some((_, Some((least, _)))) if room.is_some_and(|room| least > room) => {
                (Kind::StackPointer, "is beyond the memory that `stackSize` asks for")
            }
            Some((spot, _)) => return Some(spot),
        };
        let message = format!("the stack pointer {pointer} {fault}");
        self.refuse(Finding::new(kind, inst.span, message), pointer).ok()
    }

    /// A callee's frame starts at `top`.
    pub fn give_up_stack(&mut self, top: Spot) {
        let above: Vec<Place> =
            self.world.places.overlapping(top, 0..i64::from(i32::MAX)).collect();
        let junk =
            Cell { writer: Some(self.step.into()), ..self.after().junk(Traits::empty()).into() };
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
