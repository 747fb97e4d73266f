//! Loads and stores of scratch memory.

use std::ops::Range;

use crate::check::checker::Checker;
use crate::check::program::action::{self, Action, Opaque};
use crate::check::program::layout::{extent, takes_room};
use crate::check::state::places::{Class, DWORD, Place, bytes_moved};
use crate::check::state::store::{Cell, lanes_of};
use crate::check::values::arithmetic::Spot;
use crate::check::values::value::Traits;
use crate::check::verdict::{Finding, Kind};
use crate::mir::{FrameIndex, Inst, MemBase, ObjectKind, Operand};
use crate::semantics::{self, Data, Half, Memory, Transfer};
use crate::target::{OpName, PhysReg, reg};

/// Who an access is by, as far as the checker can tell.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Author {
    FrameCode,
    /// The original function. It is taken to stay inside its objects, so what they hold is not
    /// followed.
    Body,
    /// The original function, through a frame index whose address has been compared.
    BodyInObject,
    Either,
}

/// An access whose address is known.
struct Access<'i> {
    inst: &'i Inst,
    transfer: Transfer,
    spot: Spot,
    /// The register that it moves as it is, with a bit for each dword that it moves.
    data: Option<(PhysReg, u32)>,
    bytes: Range<i64>,
}

impl Checker<'_> {
    pub fn access(&mut self, inst: &Inst, memory: Memory, author: Author) {
        let transfer = action::transfer(memory);
        let names_spill_slot = named_object(inst)
            .is_some_and(|at| self.world.after.frame[at].kind == ObjectKind::SpillSlot);
        let is_frame_code =
            author == Author::FrameCode || author == Author::Either && names_spill_slot;
        let spot = self.locate(inst, if is_frame_code { Author::FrameCode } else { author });
        let access = spot.map(|spot| self.measure(inst, memory, spot));
        if is_frame_code && let Some(fault) = access.as_ref().and_then(|access| self.stray(access))
        {
            self.findings.add(Finding::new(Kind::StrayAccess, inst.span, fault));
        }
        let names_variable =
            inst.memory.iter().any(|memory| matches!(memory.base, MemBase::Value(_)));
        let is_followed = is_frame_code || author == Author::Either && !names_variable;
        match access {
            Some(Access { data: Some(data), spot, .. }) if is_followed => {
                return self.follow(transfer, data, spot, author);
            }
            Some(access) if transfer == Transfer::Store && author != Author::BodyInObject => {
                let hit: Vec<Place> =
                    self.world.places.overlapping(access.spot, access.bytes).collect();
                self.spoil(&hit);
            }
            _ => {}
        }
        let traits = if is_frame_code { Traits::VAGUE } else { Traits::empty() };
        self.after().renew(inst, Action::Scratch(memory), Opaque::Plain, traits);
    }

    fn measure<'i>(&mut self, inst: &'i Inst, memory: Memory, spot: Spot) -> Access<'i> {
        let desc = self.world.cx.desc(inst);
        let reg = inst
            .named(desc, OpName::Vdata)
            .or_else(|| inst.named(desc, OpName::Vdst))
            .and_then(Operand::phys);
        let whole = reg.map_or(0, |reg| i64::from(reg.bits() / u8::BITS));
        let all = || reg.and_then(|reg| u32::MAX.checked_shr(u32::BITS.checked_sub(reg.dwords())?));
        let data =
            if let semantics::Access::Move(_, data) = memory.access { Some(data) } else { None };
        let (moved, bytes) = match data {
            Some(Data::Dwords(_)) => (all(), 0..whole),
            Some(Data::Narrow(ty) | Data::D16(ty, _)) => {
                let bytes = i64::from(ty.bits / 8);
                let is_low = !matches!(data, Some(Data::D16(_, Half::High)));
                (all().filter(|_| bytes == whole && is_low), 0..bytes)
            }
            Some(Data::Block) => {
                let mask = self.after().read(reg::M0, 0, Class::Running).value.constant();
                let ends =
                    mask.map(|mask| [mask.trailing_zeros(), u32::BITS - mask.leading_zeros()]);
                let [first, end] =
                    ends.map_or([0, whole], |ends| ends.map(|at| DWORD * i64::from(at)));
                (mask, first..end)
            }
            None => (None, 0..whole.max(DWORD)),
        };
        let transfer = action::transfer(memory);
        Access { inst, transfer, spot, data: reg.zip(moved), bytes }
    }

    /// The fault, unless frame code stays inside the object that it names, inside the frame, and
    /// off the body's objects.
    fn stray(&self, access: &Access) -> Option<&'static str> {
        let frame = &self.world.after.frame;
        // The bytes that it may touch, counted from the frame's base and from the incoming stack
        // pointer.
        let [own, incoming] = [self.world.base(), self.world.fixed_base()].map(|base| {
            let (least, most) = access.spot.above(self.world.terms.spot(base)?)?;
            Some(least.saturating_add(access.bytes.start)..most.saturating_add(access.bytes.end))
        });
        let lies_in = |bytes: &Option<Range<i64>>, outer: Range<i64>| {
            bytes.as_ref().is_some_and(|bytes| outer.start <= bytes.start && bytes.end <= outer.end)
        };
        let object = named_object(access.inst);
        let is_fixed = matches!(object, Some(FrameIndex::Fixed(_)));
        if object.is_some_and(|object| {
            !lies_in(if is_fixed { &incoming } else { &own }, extent(&frame[object]))
        }) {
            return Some("this access misses the stack object that it names");
        }
        let is_load = access.transfer == Transfer::Load;
        if (is_load || is_fixed) && self.world.before.is_none() {
            return None;
        }
        let is_in_frame = object.is_some_and(|object| takes_room(&frame[object]))
            || lies_in(&own, 0..frame.stack_size.cast_signed());
        if !is_in_frame || !lies_in(&incoming, 0..i64::MAX) {
            return Some("this access is outside the frame");
        }
        if is_load {
            return None;
        }
        self.private
            .overlaps(&own?)
            .then_some("this store overwrites an object of the original function")
    }

    /// Moves the dwords of `reg` that `moved` has a bit for.
    fn follow(
        &mut self,
        transfer: Transfer,
        (reg, moved): (PhysReg, u32),
        start: Spot,
        author: Author,
    ) {
        for dword in
            lanes_of(moved.into()).map(|dword| dword as u32).filter(|&dword| dword < reg.dwords())
        {
            let spot = start.plus(DWORD * i64::from(dword));
            let place = self.world.places.memory(spot, reg);
            let is_unwritten =
                |class| *self.state.after.store.get(place.of(class)) == Cell::default();
            if transfer == Transfer::Load
                && author == Author::Either
                && Class::BOTH.into_iter().all(is_unwritten)
            {
                let made = self.after().made(reg, dword, Traits::empty());
                self.after().set(reg, dword, made);
                continue;
            }
            self.after().transfer(transfer, reg, dword, place);
            if transfer == Transfer::Store && self.world.places.has_aliases() {
                let aliases: Vec<Place> = self
                    .world
                    .places
                    .overlapping(spot, 0..bytes_moved(reg))
                    .filter(|&other| other != place)
                    .collect();
                self.spoil(&aliases);
            }
        }
    }

    fn spoil(&mut self, places: &[Place]) {
        let mut machine = self.after();
        for &place in places {
            for &class in machine.side.active.classes() {
                machine.write_active(place.of(class), machine.junk(Traits::empty()).into());
            }
        }
    }

    /// The body's own store to a spill slot leaves the original's slot unknown.
    pub fn forget_slot(&mut self, old: &Inst) {
        let Some(object) = action::frame_index(old) else { return };
        for place in self.world.places.spill_slots_of(object) {
            self.state.before.store.set(place, Cell::default());
        }
    }
}

fn named_object(inst: &Inst) -> Option<FrameIndex> {
    inst.memory.iter().find_map(|memory| {
        if let MemBase::Frame(object) = memory.base { Some(object) } else { None }
    })
}
