//! The state of one function, and reads and writes of it under EXEC.

use super::history::{History, Link};
use super::places::{self, Class, Place, Places, half_of};
use super::store::{Cell, StepId, Store, lanes_of};
use crate::check::program::layout::Objects;
use crate::check::rules::convention::Convention;
use crate::check::values::value::{Op, Terms, Traits, Value};
use crate::mir::{Context, FrameIndex, Function, Operand};
use crate::target::{PhysReg, RegUnit, reg};

/// The low and the high dword of a lane mask. In wave32 the high one is zero.
pub type Mask = [Value; 2];

/// The [`Value::Made`] parts that are no register's: of junk, of undefined sources, and of the
/// first dword of an operand such as `@g`.
const JUNK_PART: u16 = (RegUnit::COUNT / 2) as u16;
const FROZEN_PART: u16 = JUNK_PART + 1;
const SYMBOL_PART: u16 = FROZEN_PART + 8;

/// What both functions share.
pub struct World<'a> {
    pub cx: &'a Context<'a>,
    pub before: Option<&'a Function>,
    pub after: &'a Function,
    pub objects: Objects,
    /// Whether objects of variable size move SP.
    pub has_dynamic_stack: bool,
    pub convention: Convention,
    pub terms: Terms,
    pub places: Places,
    pub history: History,
    /// The places of the dwords of EXEC that count.
    pub exec: Vec<Place>,
    pub entry_exec: Mask,
    /// The stack pointer on entry, if there is a caller, and the frame pointer once it is set. Both
    /// in a lane's bytes.
    pub incoming: Option<Value>,
    pub base: Option<Value>,
}

impl World<'_> {
    /// The address that the offsets of objects count from.
    pub fn base(&self) -> Value {
        self.base.or(self.incoming).unwrap_or(Value::ZERO)
    }

    /// The same for fixed objects.
    pub fn fixed_base(&self) -> Value {
        self.incoming.unwrap_or(self.base())
    }

    /// The address, in bytes of one lane, that the lowered function's header gives an object of the
    /// original.
    pub fn address_of(&mut self, object: FrameIndex) -> Value {
        match (object, self.before, self.objects.lowered(object)) {
            (FrameIndex::Fixed(_), Some(before), _) => {
                self.terms.offset_by(self.fixed_base(), before.frame[object].offset)
            }
            (_, _, Some(lowered)) => {
                self.terms.offset_by(self.base(), self.after.frame[lowered].offset)
            }
            _ => Value::Undefined,
        }
    }

    pub fn is_within_entry(&self, mask: Mask) -> bool {
        mask.into_iter()
            .zip(Traits::WITHIN)
            .all(|(dword, within)| dword == Value::ZERO || dword.is(within))
    }
}

/// Which lanes EXEC holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Active {
    Only(Class),
    All,
    Numbered(u64),
    /// Any, as far as the checker can tell. The value names the mask.
    Unknown(Value),
}

impl Active {
    /// The classes that may have a lane in it.
    pub fn classes(self) -> &'static [Class] {
        match self {
            Self::Only(Class::Running) => &[Class::Running],
            Self::Only(Class::Resting) => &[Class::Resting],
            _ => &Class::BOTH,
        }
    }
}

/// How the set of running lanes changed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Shift {
    Narrowed,
    Widened,
}

#[derive(Clone)]
pub struct Side {
    pub store: Store,
    pub active: Active,
    /// The lanes of [`Class::Running`].
    pub running: Mask,
    pub shift: Option<Shift>,
}

impl Side {
    pub fn exec(&self, world: &World) -> Mask {
        [0, 1].map(|dword| {
            world.exec.get(dword).map_or(Value::ZERO, |&place| self.store.get(place).value)
        })
    }
}

/// The lowered function's state and, if there is one, the original's at the same point.
#[derive(Clone)]
pub struct State {
    pub after: Side,
    pub before: Side,
}

/// One side, as one step sees it.
pub struct Machine<'m, 'a> {
    pub world: &'m mut World<'a>,
    pub side: &'m mut Side,
    pub step: StepId,
    pub is_original: bool,
}

impl Machine<'_, '_> {
    /// A new value for one dword of `reg`.
    pub fn made(&self, reg: PhysReg, dword: u32, traits: Traits) -> Value {
        let traits = if reg.is_vector() { traits | Traits::PER_LANE } else { traits };
        Value::Made {
            step: self.step,
            part: (places::slot_of(reg) + dword as usize) as u16,
            traits,
        }
    }

    /// `value`, or if that is undefined, whatever source `index` of this step happens to hold.
    /// Logic on masks can make a result that is of use out of a source that is not. Only where
    /// the original computes on its own is anything as good as its result.
    pub fn frozen(&self, value: Value, index: u32) -> Value {
        if value != Value::Undefined || self.is_original {
            return value;
        }
        Value::Made { step: self.step, part: FROZEN_PART + index as u16, traits: Traits::empty() }
    }

    /// A value that nobody can want.
    pub fn junk(&self, traits: Traits) -> Value {
        Value::Made { step: self.step, part: JUNK_PART, traits: traits | Traits::PER_LANE }
    }

    /// One class of lanes of one dword of `reg`. A scalar is the same in both.
    #[inline]
    pub fn read(&mut self, reg: PhysReg, dword: u32, class: Class) -> Cell {
        let Some(place) = self.world.places.register(reg, dword) else { return Cell::default() };
        let cell = self.side.store.get(if reg.is_vector() { place.of(class) } else { place });
        match half_of(reg) {
            Some(half) => Cell::combine([cell], |[whole]| self.world.terms.half(whole, half)),
            None => cell.clone(),
        }
    }

    pub fn operand(&mut self, operand: &Operand, dword: u32, class: Class) -> Cell {
        Cell::from(match (*operand, operand.phys()) {
            (_, Some(reg)) => return self.read(reg, dword, class),
            (Operand::Imm(value), _) => {
                Value::Const(value.checked_shr(u32::BITS * dword).unwrap_or(0) as u32)
            }
            (Operand::Frame(object), _) => self.world.address_of(object),
            _ => Value::Made {
                step: self.step,
                part: SYMBOL_PART + dword as u16,
                traits: Traits::empty(),
            },
        })
    }

    /// One value for what the active lanes read.
    pub fn value(&mut self, operand: &Operand, dword: u32) -> Value {
        if !operand.phys().is_some_and(PhysReg::is_vector) {
            return self.operand(operand, dword, Class::Running).value;
        }
        let (active, mut seen) = (self.side.active, None);
        for &class in active.classes() {
            let cell = self.operand(operand, dword, class);
            let terms = &mut self.world.terms;
            let mut see = |value| {
                let value = if let Active::Unknown(mask) = active {
                    terms.inside(mask, value)
                } else {
                    value
                };
                seen = Some(seen.map_or(value, |seen| terms.mixed(seen, value)));
            };
            match (&cell.lanes, active) {
                (None, _) => see(cell.value),
                (Some(_), Active::Numbered(mask)) => {
                    lanes_of(mask).for_each(|lane| see(cell.lane(lane)))
                }
                (Some(lanes), _) => lanes.iter().copied().for_each(see),
            }
        }
        seen.unwrap_or_default()
    }

    /// What a scalar gets from one lane of a vector place, whether that lane is running or not.
    pub fn lane(&mut self, place: Place, lane: usize) -> Value {
        let [running, resting] =
            Class::BOTH.map(|class| self.side.store.get(place.of(class)).lane(lane));
        let value = self.world.terms.mixed(running, resting);
        if value.is(Traits::PER_LANE) {
            self.world.terms.apply(Op::Lane, value, Value::Const(lane as u32))
        } else {
            value
        }
    }

    /// Writes a scalar to one lane of a vector place, whether that lane is running or not.
    pub fn set_lane(&mut self, place: Place, lane: usize, new: &Cell) {
        for class in Class::BOTH {
            let cell = self.side.store.get_mut(place.of(class));
            cell.set_lane(lane, new.value);
            let (copied, previous) = (new.writer, cell.writer);
            let link = Link { copied, spared: !(1 << lane), previous, ..Link::default() };
            cell.writer = Some(self.world.history.record(self.step, link));
        }
    }

    /// Writes one class of one dword of `reg`: all of a scalar, the active lanes of a vector.
    #[inline]
    pub fn write(&mut self, reg: PhysReg, dword: u32, class: Class, mut new: Cell) {
        let Some(place) = self.world.places.register(reg, dword).filter(|_| !reg.is_constant())
        else {
            return;
        };
        let place = if reg.is_vector() { place.of(class) } else { place };
        if let Some(half) = half_of(reg) {
            let cells = [self.side.store.get(place), &new];
            new =
                Cell::combine(cells, |[whole, part]| self.world.terms.with_half(whole, half, part));
        }
        if reg.is_vector() {
            self.write_active(place, new);
        } else {
            let link = Link { copied: new.writer, ..Link::default() };
            new.writer = Some(self.world.history.record(self.step, link));
            self.side.store.set(place, new);
        }
    }

    /// The classes that a write of `reg` reaches.
    #[inline]
    pub fn classes(&self, reg: PhysReg) -> &'static [Class] {
        if reg.is_vector() { self.side.active.classes() } else { &[Class::Running] }
    }

    #[inline]
    pub fn set(&mut self, reg: PhysReg, dword: u32, value: Value) {
        for &class in self.classes(reg) {
            self.write(reg, dword, class, value.into());
        }
    }

    #[inline]
    pub fn write_active(&mut self, place: Place, new: Cell) {
        let (terms, cell) = (&mut self.world.terms, self.side.store.get_mut(place));
        let mut link = Link { copied: new.writer, previous: cell.writer, ..Link::default() };
        match self.side.active {
            Active::Only(_) | Active::All => *cell = new,
            Active::Numbered(mask) => {
                lanes_of(mask).for_each(|lane| cell.set_lane(lane, new.lane(lane)));
                link.spared = !mask;
            }
            Active::Unknown(mask) => {
                *cell = Cell::combine([&new, cell], |[new, old]| terms.select(mask, new, old))
            }
        }
        cell.writer = Some(self.world.history.record(self.step, link));
    }

    /// Does `work` as if every lane were active.
    pub fn in_whole_wave(&mut self, work: impl FnOnce(&mut Self)) {
        let active = std::mem::replace(&mut self.side.active, Active::All);
        work(self);
        self.side.active = active;
    }

    /// Writes a register of at most 64 bits.
    pub fn set_dwords(&mut self, reg: PhysReg, dwords: [Value; 2]) {
        (0..reg.dwords()).zip(dwords).for_each(|(dword, value)| self.set(reg, dword, value));
        self.notice_write(reg);
    }

    #[inline]
    pub fn notice_write(&mut self, reg: PhysReg) {
        if reg.overlaps(reg::EXEC) {
            self.notice_exec();
        }
    }

    /// Works out which lanes EXEC now holds. A mask that control flow can have made becomes the
    /// running lanes.
    pub fn notice_exec(&mut self) {
        let exec @ [low, high] = self.side.exec(self.world);
        if let Some((low, high)) = low.constant().zip(high.constant()) {
            let bits = u64::from(high) << u32::BITS | u64::from(low);
            let is_full = bits.count_ones() == self.world.cx.target.wave_size();
            self.side.active = if is_full { Active::All } else { Active::Numbered(bits) };
            return;
        }
        let is_control_flow = |machine: &Self, mask| {
            mask == machine.side.running || machine.world.is_within_entry(mask)
        };
        if is_control_flow(self, exec) {
            return self.run_with(exec, Class::Running);
        }
        let mut others = exec;
        others
            .iter_mut()
            .take(self.world.exec.len())
            .for_each(|dword| *dword = self.world.terms.not(*dword));
        if is_control_flow(self, others) {
            self.run_with(others, Class::Resting);
        } else if self.world.convention.has_idle_lanes() {
            self.side.active = Active::Unknown(self.world.terms.apply(Op::Pack, low, high));
        } else {
            self.run_with(exec, Class::Running);
        }
    }

    fn run_with(&mut self, running: Mask, active: Class) {
        let previous = std::mem::replace(&mut self.side.running, running);
        self.side.active = Active::Only(active);
        if running != previous {
            let narrows = running
                .into_iter()
                .zip(previous)
                .all(|(new, old)| self.world.terms.is_within(new, old));
            self.side.shift =
                self.side.shift.max(Some(if narrows { Shift::Narrowed } else { Shift::Widened }));
        }
    }
}
