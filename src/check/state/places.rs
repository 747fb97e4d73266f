//! Dense numbers for the registers and the dwords of scratch memory that a function touches.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::check::values::arithmetic::Spot;
use crate::check::values::value::Anchor;
use crate::mir::FrameIndex;
use crate::semantics::Half;
use crate::target::{PhysReg, RegUnit};

pub const DWORD: i64 = 4;

/// Places come in pairs, one for each [`Class`] of lanes. A scalar uses the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place(u32);

/// The lanes that the function's own control flow has switched on at a point, and all the others.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Running,
    Resting,
}

impl Class {
    pub const BOTH: [Self; 2] = [Self::Running, Self::Resting];

    /// Those that `reg` has.
    pub fn of(reg: PhysReg) -> &'static [Self] {
        if reg.is_vector() { &Self::BOTH } else { &[Self::Running] }
    }
}

impl Place {
    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn of(self, class: Class) -> Self {
        Self(self.0 & !1 | class as u32)
    }
}

/// Which half of its dword a 16-bit register is.
pub fn half_of(reg: PhysReg) -> Option<Half> {
    let units = reg.unit_range();
    (units.len() == 1).then_some(if units.start.is_multiple_of(2) { Half::Low } else { Half::High })
}

/// The bytes of memory that each dword of `reg` takes.
pub fn bytes_moved(reg: PhysReg) -> i64 {
    DWORD.min((reg.bits() / u8::BITS).into())
}

/// The number of a register's first dword, among those of all banks.
pub fn slot_of(reg: PhysReg) -> usize {
    reg.unit_range().start / 2
}

pub struct Places {
    by_slot: Vec<Option<Place>>,
    /// The 32-bit registers in use. Theirs are the first places, in this order.
    registers: Vec<PhysReg>,
    /// By address and size.
    memory: BTreeMap<(Spot, i64), Place>,
    anchors: SmallVec<[Option<Anchor>; 2]>,
    /// Whether any place in memory is not an aligned dword.
    is_ragged: bool,
    /// The original function's spill slots, which have no address yet.
    spill_slots: FxHashMap<FrameIndex, BTreeMap<(i64, i64), Place>>,
    count: usize,
}

impl Places {
    pub fn new() -> Self {
        Self {
            by_slot: vec![None; RegUnit::COUNT / 2],
            registers: Vec::new(),
            memory: BTreeMap::new(),
            anchors: SmallVec::new(),
            is_ragged: false,
            spill_slots: FxHashMap::default(),
            count: 0,
        }
    }

    fn fresh(count: &mut usize) -> Place {
        let place = Place::at(*count);
        *count += Class::BOTH.len();
        place
    }

    /// Gives each dword of `reg` a place. All registers are added before any memory is.
    #[inline]
    pub fn add(&mut self, reg: PhysReg) {
        let slots = slot_of(reg)..slot_of(reg) + reg.dwords() as usize;
        if self.by_slot[slots].iter().all(Option::is_some) {
            return;
        }
        for part in reg.dword_parts() {
            if let slot @ None = &mut self.by_slot[slot_of(part)] {
                *slot = Some(Self::fresh(&mut self.count));
                self.registers.push(part);
            }
        }
    }

    /// The place of one dword of `reg`, if it was added.
    #[inline]
    pub fn register(&self, reg: PhysReg, dword: u32) -> Option<Place> {
        *self.by_slot.get(slot_of(reg) + dword as usize)?
    }

    pub fn registers(&self) -> impl Iterator<Item = (PhysReg, Place)> {
        self.registers.iter().copied().zip((0..).step_by(Class::BOTH.len()).map(Place::at))
    }

    pub fn register_at(&self, place: Place) -> Option<PhysReg> {
        self.registers.get(place.index() / Class::BOTH.len()).copied()
    }

    /// The place of the dword at `spot`, or of the two bytes there if `reg` is a half.
    pub fn memory(&mut self, spot: Spot, reg: PhysReg) -> Place {
        *self.memory.entry((spot, bytes_moved(reg))).or_insert_with(|| {
            if !self.anchors.contains(&spot.anchor) {
                self.anchors.push(spot.anchor);
            }
            self.is_ragged |= bytes_moved(reg) != DWORD || spot.offset % DWORD != 0;
            Self::fresh(&mut self.count)
        })
    }

    /// The places in use that may share a byte with `bytes` from `spot`.
    pub fn overlapping(&self, spot: Spot, bytes: Range<i64>) -> impl Iterator<Item = Place> {
        let reaches = self.anchors.iter().filter_map(move |&anchor| {
            let origin = Spot { anchor, offset: 0 };
            let (least, most) = spot.above(origin)?;
            Some(origin.plus(least).plus(bytes.start)..origin.plus(most).plus(bytes.end))
        });
        reaches.filter(|reach| reach.start < reach.end).flat_map(|reach| {
            let near = self.memory.range((reach.start.plus(-DWORD), 0)..(reach.end, 0));
            near.filter(move |&(&(start, size), _)| start.plus(size) > reach.start)
                .map(|(_, &place)| place)
        })
    }

    pub fn spill_slot(&mut self, object: FrameIndex, offset: i64, reg: PhysReg) -> Place {
        let parts = self.spill_slots.entry(object).or_default();
        *parts.entry((offset, bytes_moved(reg))).or_insert_with(|| Self::fresh(&mut self.count))
    }

    pub fn spill_slots_of(&self, object: FrameIndex) -> impl Iterator<Item = Place> {
        self.spill_slots.get(&object).into_iter().flat_map(|dwords| dwords.values().copied())
    }

    /// Whether two places may share a byte.
    pub fn has_aliases(&self) -> bool {
        self.anchors.len() > 1 || self.is_ragged
    }
}
