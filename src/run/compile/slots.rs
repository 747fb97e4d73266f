//! Hands out the slots of a wave.

use rustc_hash::FxHashMap;

use crate::run::program::Slot;
use crate::semantics::{Unit, Word};
use crate::target::{PhysReg, reg};

pub struct Slots {
    pub scalars: Vec<Option<u32>>,
    pub vectors: Vec<Option<u32>>,
    pub names: FxHashMap<Slot, String>,
    constants: FxHashMap<u32, Slot>,
    constant_rows: FxHashMap<u32, Slot>,
    pub physical: FxHashMap<PhysReg, Slot>,
    /// For each unit its temporaries, and how many of them the current instruction has taken.
    temporaries: [(Vec<Slot>, usize); 2],
}

impl Slots {
    pub fn new() -> Self {
        let fixed =
            [(reg::EXEC_LO, Slot::EXEC[0]), (reg::EXEC_HI, Slot::EXEC[1]), (reg::MODE, Slot::MODE)];
        let mut scalars = vec![None; Slot::FIXED_SCALARS as usize];
        scalars[0] = Some(0);
        Self {
            scalars,
            vectors: vec![None; Slot::FIXED_VECTORS as usize],
            constant_rows: FxHashMap::default(),
            names: fixed.iter().map(|&(reg, slot)| (slot, reg.to_string())).collect(),
            constants: FxHashMap::from_iter([(0, Slot::ZERO)]),
            physical: FxHashMap::from_iter(fixed),
            temporaries: Default::default(),
        }
    }

    pub fn fresh(&mut self, unit: Unit) -> Slot {
        if unit == Unit::Scalar {
            self.scalars.push(None);
            return Slot::Scalar(self.scalars.len() as u32 - 1);
        }
        self.vectors.push(None);
        Slot::Vector(self.vectors.len() as u32 - 1)
    }

    pub fn temporary(&mut self, unit: Unit) -> Slot {
        let (all, taken) = &self.temporaries[unit as usize];
        if *taken == all.len() {
            let slot = self.fresh(unit);
            self.temporaries[unit as usize].0.push(slot);
        }
        let (all, taken) = &mut self.temporaries[unit as usize];
        *taken += 1;
        all[*taken - 1]
    }

    pub fn release_temporaries(&mut self) {
        self.temporaries.iter_mut().for_each(|(_, taken)| *taken = 0);
    }

    pub fn constant(&mut self, bits: u32) -> Slot {
        *self.constants.entry(bits).or_insert_with(|| {
            self.scalars.push(Some(bits));
            Slot::Scalar(self.scalars.len() as u32 - 1)
        })
    }

    /// A row with the same in every lane, if `slot` is a constant.
    pub fn as_row(&mut self, slot: Slot) -> Slot {
        let Some(bits) = self.constant_in(slot) else { return slot };
        *self.constant_rows.entry(bits).or_insert_with(|| {
            self.vectors.push(Some(bits));
            Slot::Vector(self.vectors.len() as u32 - 1)
        })
    }

    pub fn constant_in(&self, slot: Slot) -> Option<u32> {
        let Slot::Scalar(index) = slot else { return None };
        self.scalars[index as usize]
    }

    pub fn physical(&mut self, reg: PhysReg) -> Slot {
        if let Some(&slot) = self.physical.get(&reg) {
            return slot;
        }
        let slot = self.fresh(Word::phys(reg).unit);
        self.physical.insert(reg, slot);
        self.names.insert(slot, reg.to_string());
        slot
    }
}
