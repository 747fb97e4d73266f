//! The slots of one wave, with a record of which of their bits are undefined.

use crate::run::fill::Fill;
use crate::run::program::{Pair, Program, Row, Slot};
use crate::semantics::concrete::Mode;
use crate::target::Bank;

/// Some bits, and which of them depend on a value that was never written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datum {
    pub bits: u64,
    pub undefined: u64,
}

impl Datum {
    pub const ZERO: Self = Self::defined(0);
    pub const UNDEFINED: Self = Self { bits: 0, undefined: u64::MAX };

    pub const fn defined(bits: u64) -> Self {
        Self { bits, undefined: 0 }
    }
}

/// What is undefined in a row. Mostly a lane is so wholly or not at all.
#[derive(Clone)]
struct Doubt {
    lanes: u64,
    /// Those of them for which `bits` says more.
    partly: u64,
    bits: Option<Box<Row>>,
}

const WHOLLY: Doubt = Doubt { lanes: u64::MAX, partly: 0, bits: None };

pub struct Registers {
    /// The bits, and the undefined ones.
    scalars: Vec<[u32; 2]>,
    pub rows: Vec<Row>,
    doubts: Vec<Doubt>,
    mode: Mode,
    /// Whether to count as undefined what LLVM leaves open of a NaN or a frozen value.
    pub has_latitude: bool,
    /// A bit for each lane that the wave has.
    pub wave_mask: u64,
}

/// What a slot held.
pub struct Kept(Slot, Row, Doubt);

pub fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then(|| mask.trailing_zeros() as usize)?;
        mask &= mask - 1;
        Some(lane)
    })
}

impl Registers {
    pub fn new(program: &Program) -> Self {
        let junk = program.fill.as_ref().map_or(0, Fill::junk);
        let mut registers = Self {
            scalars: program
                .scalars
                .iter()
                .map(|it| it.map_or([junk, u32::MAX], |bits| [bits, 0]))
                .collect(),
            rows: program.vectors.iter().map(|it| [it.unwrap_or(junk); 64]).collect(),
            doubts: program
                .vectors
                .iter()
                .map(|it| it.map_or(WHOLLY, |_| Doubt { lanes: 0, ..WHOLLY }))
                .collect(),
            mode: program.mode,
            has_latitude: program.fill.is_some(),
            wave_mask: u64::MAX >> (64 - program.wave_size),
        };
        registers.set([Slot::MODE, Slot::ZERO], 0, Datum::defined(program.mode.register.into()));
        if let Some(fill) = program.fill.as_ref().filter(|_| program.restores_registers) {
            // A register that is not restored must not get its value back by chance.
            for &(reg, slot) in &program.physical {
                let junk = fill.junk_in(reg);
                match slot {
                    Slot::Vector(row) => registers.rows[row as usize] = [junk; 64],
                    _ if reg.bank() == Bank::Sgpr => registers.set_dword(slot, 0, [junk, u32::MAX]),
                    _ => {}
                }
            }
        }
        registers
    }

    #[inline]
    pub fn mode(&self) -> Mode {
        self.mode.with_register(self.dword(Slot::MODE, 0)[0])
    }

    #[inline]
    pub fn exec(&self) -> u64 {
        self.get(Slot::EXEC, 0).bits & self.wave_mask
    }

    /// The bits, and the undefined ones.
    #[inline(always)]
    pub fn dword(&self, slot: Slot, lane: usize) -> [u32; 2] {
        match slot {
            Slot::Scalar(index) => self.scalars[index as usize],
            Slot::Vector(index) => {
                let undefined = match &self.doubts[index as usize] {
                    Doubt { lanes, .. } if lanes >> lane & 1 == 0 => 0,
                    Doubt { partly, bits: Some(bits), .. } if partly >> lane & 1 == 1 => bits[lane],
                    _ => u32::MAX,
                };
                [self.rows[index as usize][lane], undefined]
            }
        }
    }

    #[inline(always)]
    pub fn get(&self, [low, high]: Pair, lane: usize) -> Datum {
        let (low, high) = (self.dword(low, lane), self.dword(high, lane));
        let join = |part: usize| u64::from(high[part]) << 32 | u64::from(low[part]);
        Datum { bits: join(0), undefined: join(1) }
    }

    #[inline(always)]
    pub fn set_dword(&mut self, slot: Slot, lane: usize, [bits, undefined]: [u32; 2]) {
        match slot {
            Slot::ZERO => {}
            Slot::Scalar(index) => self.scalars[index as usize] = [bits, undefined],
            Slot::Vector(index) => {
                self.rows[index as usize][lane] = bits;
                let doubt = &mut self.doubts[index as usize];
                let is_partly = undefined != 0 && undefined != u32::MAX;
                doubt.lanes = doubt.lanes & !(1 << lane) | u64::from(undefined != 0) << lane;
                doubt.partly = doubt.partly & !(1 << lane) | u64::from(is_partly) << lane;
                if is_partly {
                    doubt.bits.get_or_insert_with(|| Box::new([0; 64]))[lane] = undefined;
                }
            }
        }
    }

    #[inline(always)]
    pub fn set(&mut self, [low, high]: Pair, lane: usize, Datum { bits, undefined }: Datum) {
        self.set_dword(low, lane, [bits as u32, undefined as u32]);
        self.set_dword(high, lane, [(bits >> 32) as u32, (undefined >> 32) as u32]);
    }

    /// The lanes in which any bit of the slot is undefined.
    #[inline(always)]
    pub fn doubtful(&self, slot: Slot) -> u64 {
        match slot {
            Slot::Scalar(index) if self.scalars[index as usize][1] == 0 => 0,
            Slot::Scalar(_) => u64::MAX,
            Slot::Vector(index) => self.doubts[index as usize].lanes,
        }
    }

    /// Makes just these lanes of a row undefined.
    #[inline(always)]
    pub fn set_doubtful(&mut self, slot: Slot, lanes: u64) {
        if let Slot::Vector(index) = slot {
            let doubt = &mut self.doubts[index as usize];
            (doubt.lanes, doubt.partly) = (lanes, 0);
        }
    }

    pub fn set_row(&mut self, slot: Slot, row: &Row, doubtful: u64) {
        if let Slot::Vector(index) = slot {
            self.rows[index as usize] = *row;
            self.set_doubtful(slot, doubtful);
        }
    }

    pub fn clear(&mut self, pair: Pair) {
        pair.into_iter().for_each(|slot| self.write(slot, Slot::ZERO, u64::MAX));
    }

    /// Copies to a scalar, or to these lanes of a vector.
    #[inline]
    pub fn write(&mut self, to: Slot, from: Slot, lanes: u64) {
        let Slot::Vector(target) = to else { return self.set_dword(to, 0, self.dword(from, 0)) };
        let (target, lanes) = (target as usize, lanes & self.wave_mask);
        let partly = match from {
            Slot::Scalar(source) => {
                let [bits, undefined] = self.scalars[source as usize];
                blend(&mut self.rows[target], &[bits; 64], lanes | !self.wave_mask);
                if undefined == u32::MAX { 0 } else { self.doubtful(from) }
            }
            Slot::Vector(source) => {
                let Ok([new, old]) = self.rows.get_disjoint_mut([source as usize, target]) else {
                    return;
                };
                blend(old, new, lanes | !self.wave_mask);
                self.doubts[source as usize].partly
            }
        };
        let (doubtful, doubt) = (self.doubtful(from), &mut self.doubts[target]);
        doubt.lanes = doubt.lanes & !lanes | doubtful & lanes;
        doubt.partly &= !lanes;
        lanes_in(partly & lanes).for_each(|lane| self.set_dword(to, lane, self.dword(from, lane)));
    }

    pub fn keep(&self, slot: Slot) -> Kept {
        match slot {
            Slot::Scalar(index) => Kept(
                slot,
                std::array::from_fn(|part| self.scalars[index as usize][part % 2]),
                WHOLLY,
            ),
            Slot::Vector(index) => {
                Kept(slot, self.rows[index as usize], self.doubts[index as usize].clone())
            }
        }
    }

    pub fn restore(&mut self, Kept(slot, row, doubt): Kept) {
        match slot {
            Slot::Scalar(index) => self.scalars[index as usize] = [row[0], row[1]],
            Slot::Vector(index) => {
                (self.rows[index as usize], self.doubts[index as usize]) = (row, doubt)
            }
        }
    }

    /// For each lane its bits and the undefined ones, or just once for a scalar.
    pub fn lanes(&self, slot: Slot) -> Vec<[u32; 2]> {
        let lanes = lanes_in(if slot.is_vector() { self.wave_mask } else { 1 });
        lanes.map(|lane| self.dword(slot, lane)).collect()
    }

    /// For each lane its dword, or just one of a scalar; None where any bit is undefined.
    pub fn contents(&self, slot: Slot) -> Vec<Option<u32>> {
        let lanes = lanes_in(if slot.is_vector() { self.wave_mask } else { 1 });
        lanes
            .map(|lane| self.dword(slot, lane))
            .map(|[bits, undefined]| (undefined == 0).then_some(bits))
            .collect()
    }
}

#[inline(always)]
fn blend(old: &mut Row, new: &Row, lanes: u64) {
    if lanes == u64::MAX {
        *old = *new;
        return;
    }
    for (half, (old, new)) in
        old.as_chunks_mut::<32>().0.iter_mut().zip(new.as_chunks::<32>().0).enumerate()
    {
        let lanes = (lanes >> (32 * half)) as u32;
        for (lane, (old, &new)) in old.iter_mut().zip(new).enumerate() {
            *old = if lanes & 1 << lane != 0 { new } else { *old };
        }
    }
}
