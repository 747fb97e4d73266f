//! The counters of unfinished operations, and the instructions that wait on them.

use std::ops::{Index, IndexMut};

use super::{Generation, Opcode, Target, op};

/// Named as on gfx12. Before that, `Load` is `vmcnt`, `Ds` is `lgkmcnt` and `Store` is `vscnt`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    Load,
    Ds,
    Exp,
    Store,
    Sample,
    Bvh,
    Km,
    /// Address translations, which may be replayed.
    X,
    /// In expert scheduling mode: the results of ALU instructions, and the sources of memory ones.
    VaVdst,
    VmVsrc,
}

use Counter::*;

impl Counter {
    pub const ALL: [Self; 10] = [Load, Ds, Exp, Store, Sample, Bvh, Km, X, VaVdst, VmVsrc];
}

/// A number for each counter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PerCounter([u32; Counter::ALL.len()]);

impl Index<Counter> for PerCounter {
    type Output = u32;

    fn index(&self, counter: Counter) -> &u32 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for PerCounter {
    fn index_mut(&mut self, counter: Counter) -> &mut u32 {
        &mut self.0[counter as usize]
    }
}

/// How far each counter must have fallen.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait(PerCounter);

impl Wait {
    const ANY: u32 = u32::MAX;
    pub const NONE: Self = Self(PerCounter([Self::ANY; Counter::ALL.len()]));

    pub fn for_all_of(counters: impl IntoIterator<Item = Counter>) -> Self {
        counters.into_iter().map(|counter| (counter, 0)).collect()
    }

    pub fn get(&self, counter: Counter) -> Option<u32> {
        Some(self.0[counter]).filter(|&count| count != Self::ANY)
    }

    pub fn has(&self, counter: Counter) -> bool {
        self.get(counter).is_some()
    }

    pub fn iter(self) -> impl Iterator<Item = (Counter, u32)> {
        Counter::ALL.into_iter().filter_map(move |counter| Some((counter, self.get(counter)?)))
    }

    /// The stricter count stands.
    pub fn add(&mut self, counter: Counter, count: u32) {
        self.0[counter] = self.0[counter].min(count);
    }

    pub fn join(&mut self, other: Self) {
        Counter::ALL.into_iter().for_each(|counter| self.add(counter, other.0[counter]));
    }

    pub fn take(&mut self, counter: Counter) -> Option<u32> {
        let count = self.get(counter);
        self.0[counter] = Self::ANY;
        count
    }

    /// Whether it waits for `counter` to reach `count` or less.
    pub fn reaches(&self, counter: Counter, count: u32) -> bool {
        self.0[counter] <= count
    }
}

impl FromIterator<(Counter, u32)> for Wait {
    fn from_iter<I: IntoIterator<Item = (Counter, u32)>>(counts: I) -> Self {
        let mut wait = Self::NONE;
        counts.into_iter().for_each(|(counter, count)| wait.add(counter, count));
        wait
    }
}

/// An instruction that waits.
#[derive(Debug, PartialEq, Eq)]
pub struct WaitForm {
    pub opcode: Opcode,
    /// Its twin that `si-insert-waitcnts` may weaken or drop.
    pub soft: Option<Opcode>,
    /// Each counter, and the bits of the immediate that hold its count, lowest first.
    fields: &'static [(Counter, u16)],
}

const fn form(opcode: Opcode, soft: Option<Opcode>, fields: &'static [(Counter, u16)]) -> WaitForm {
    WaitForm { opcode, soft, fields }
}

const fn waitcnt(fields: &'static [(Counter, u16)]) -> WaitForm {
    form(op::S_WAITCNT, Some(op::S_WAITCNT_soft), fields)
}

const VSCNT: WaitForm = form(op::S_WAITCNT_VSCNT, Some(op::S_WAITCNT_VSCNT_soft), &[(Store, 0x3f)]);

const GFX6: &[WaitForm] = &[waitcnt(&[(Load, 0x000f), (Ds, 0x0f00), (Exp, 0x0070)])];
const GFX9: &[WaitForm] = &[waitcnt(&[(Load, 0xc00f), (Ds, 0x0f00), (Exp, 0x0070)])];
const GFX10: &[WaitForm] = &[waitcnt(&[(Load, 0xc00f), (Ds, 0x3f00), (Exp, 0x0070)]), VSCNT];
const GFX11: &[WaitForm] = &[waitcnt(&[(Load, 0xfc00), (Ds, 0x03f0), (Exp, 0x0007)]), VSCNT];

const GFX12: &[WaitForm] = &[
    form(op::S_WAIT_LOADCNT_DSCNT, None, &[(Load, 0x3f00), (Ds, 0x3f)]),
    form(op::S_WAIT_STORECNT_DSCNT, None, &[(Store, 0x3f00), (Ds, 0x3f)]),
    form(op::S_WAIT_LOADCNT, Some(op::S_WAIT_LOADCNT_soft), &[(Load, 0x3f)]),
    form(op::S_WAIT_DSCNT, Some(op::S_WAIT_DSCNT_soft), &[(Ds, 0x3f)]),
    form(op::S_WAIT_EXPCNT, None, &[(Exp, 0x07)]),
    form(op::S_WAIT_STORECNT, Some(op::S_WAIT_STORECNT_soft), &[(Store, 0x3f)]),
    form(op::S_WAIT_SAMPLECNT, Some(op::S_WAIT_SAMPLECNT_soft), &[(Sample, 0x3f)]),
    form(op::S_WAIT_BVHCNT, Some(op::S_WAIT_BVHCNT_soft), &[(Bvh, 0x07)]),
    form(op::S_WAIT_KMCNT, Some(op::S_WAIT_KMCNT_soft), &[(Km, 0x1f)]),
    form(op::S_WAIT_XCNT, Some(op::S_WAIT_XCNT_soft), &[(X, 0x3f)]),
    form(op::S_WAITCNT_DEPCTR, None, &[(VaVdst, 0xf000), (VmVsrc, 0x1c)]),
];

impl WaitForm {
    pub fn counters(&self) -> impl ExactSizeIterator<Item = Counter> + Clone {
        self.fields.iter().map(|&(counter, _)| counter)
    }

    /// A full field is read as its highest count. An immediate of one counter is taken whole.
    pub fn decode(&self, immediate: i64) -> Wait {
        let mut wait = Wait::NONE;
        for &(counter, mask) in self.fields {
            let gathered = bits(mask).zip(0..).map(|(bit, at)| (immediate as u32 >> bit & 1) << at);
            wait.add(
                counter,
                if self.fields.len() == 1 { immediate as u32 } else { gathered.sum() },
            );
        }
        wait
    }

    /// The field of a counter that is not waited for is full.
    pub fn encode(&self, wait: &Wait) -> i64 {
        if let [(counter, _)] = *self.fields {
            return wait.0[counter].into();
        }
        let scattered = |&(counter, mask): &(Counter, u16)| {
            bits(mask).zip(0..).map(move |(bit, at)| (wait.0[counter] >> at & 1) << bit)
        };
        self.fields.iter().flat_map(scattered).sum::<u32>().into()
    }

    /// The bits of the immediate that [`Self::encode`] fills.
    pub fn mask(&self) -> i64 {
        self.fields.iter().map(|&(_, mask)| i64::from(mask)).sum()
    }
}

fn bits(mask: u16) -> impl Iterator<Item = u32> {
    (0..u16::BITS).filter(move |bit| mask >> bit & 1 == 1)
}

impl Target {
    /// In the order in which llc writes them.
    pub fn wait_forms(&self) -> &'static [WaitForm] {
        match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => GFX6,
            Generation::Gfx9 => GFX9,
            Generation::Gfx10 => GFX10,
            Generation::Gfx11 => GFX11,
            Generation::Gfx12 => GFX12,
        }
    }

    /// The highest value of each counter; zero for one that the generation lacks.
    pub fn counter_limits(&self) -> PerCounter {
        let mut limits = PerCounter::default();
        for &(counter, mask) in self.wait_forms().iter().flat_map(|form| form.fields) {
            limits[counter] = (1 << mask.count_ones()) - 1;
        }
        limits
    }
}

impl Opcode {
    /// Whether some generation waits on a memory counter with it.
    pub fn is_counter_wait(self) -> bool {
        matches!(
            self,
            op::S_WAITCNT
                | op::S_WAITCNT_soft
                | op::S_WAITCNT_lds_direct
                | op::S_WAITCNT_VSCNT
                | op::S_WAITCNT_VSCNT_soft
                | op::S_WAIT_LOADCNT_DSCNT
                | op::S_WAIT_STORECNT_DSCNT
                | op::S_WAIT_LOADCNT
                | op::S_WAIT_LOADCNT_soft
                | op::S_WAIT_DSCNT
                | op::S_WAIT_DSCNT_soft
                | op::S_WAIT_EXPCNT
                | op::S_WAIT_STORECNT
                | op::S_WAIT_STORECNT_soft
                | op::S_WAIT_SAMPLECNT
                | op::S_WAIT_SAMPLECNT_soft
                | op::S_WAIT_BVHCNT
                | op::S_WAIT_BVHCNT_soft
                | op::S_WAIT_KMCNT
                | op::S_WAIT_KMCNT_soft
                | op::S_WAIT_XCNT
                | op::S_WAIT_XCNT_soft
        )
    }
}
