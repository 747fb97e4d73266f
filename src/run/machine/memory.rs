//! Loads, stores and atomics, lane by lane and in whichever memory an address leads to.

use std::ops::Range;

use super::global::View;
use super::registers::{Datum, Registers, lanes_in};
use crate::run::fault::Fault;
use crate::run::program::{Access, Micro, Pair, Work};
use crate::run::trial::{Record, Touch};
use crate::semantics::concrete::Numbers;
use crate::semantics::{Atomic, Space, Ty};

/// The high dword of the flat addresses of LDS or of scratch memory.
pub fn aperture(space: Space) -> u32 {
    if space == Space::Lds { 0x1_0000 } else { 0x2_0000 }
}

/// Under a seed, LDS and the scratch memory outside the stack are kept as global memory is. These
/// are the high dwords of their addresses there; each work-item adds its number to the second.
const OPEN_LDS: u64 = 0xfff1_5a5a;
const OPEN_SCRATCH: u64 = 0xfff2_a400;

/// An address in a [`View`], in words.
pub fn describe(address: u64) -> String {
    let offset = address as u32;
    match address >> 32 {
        OPEN_LDS => format!("LDS at {offset:#x}"),
        high if (OPEN_SCRATCH..OPEN_SCRATCH + 1024).contains(&high) => {
            format!("work-item {}'s scratch memory at {offset:#x}", high - OPEN_SCRATCH)
        }
        _ => format!("memory at {address:#x}"),
    }
}

/// Memory that starts undefined, and takes room only as far as it has been written.
#[derive(Clone, Default)]
pub struct Bytes {
    bits: Vec<u8>,
    undefined: Vec<u8>,
}

impl Bytes {
    fn load(&self, at: usize, len: usize) -> Datum {
        let read = |from: &[u8], past_end: u8| {
            let byte = |index| {
                if index < len { from.get(at + index).copied().unwrap_or(past_end) } else { 0 }
            };
            u64::from_le_bytes(std::array::from_fn(byte))
        };
        Datum { bits: read(&self.bits, 0), undefined: read(&self.undefined, u8::MAX) }
    }

    fn store(&mut self, at: usize, len: usize, datum: Datum) {
        if self.bits.len() < at + len {
            self.bits.resize(at + len, 0);
            self.undefined.resize(at + len, u8::MAX);
        }
        self.bits[at..][..len].copy_from_slice(&datum.bits.to_le_bytes()[..len]);
        self.undefined[at..][..len].copy_from_slice(&datum.undefined.to_le_bytes()[..len]);
    }
}

/// What the waves of a workgroup share.
pub struct Shared<'g> {
    pub global: View<'g>,
    pub lds: Bytes,
    pub lds_bytes: u64,
    /// Only under a seed.
    pub record: Option<Record>,
}

/// All that one wave can reach.
pub struct Memories<'m, 'g> {
    pub shared: &'m mut Shared<'g>,
    pub scratch: &'m mut [Bytes],
    /// The part of a lane's scratch memory that the calls have.
    pub stack: Range<u64>,
    /// The number of the work-item in lane 0.
    pub first_item: u64,
}

enum Place<'m, 'g> {
    Global(&'m mut View<'g>, u64),
    Local(&'m mut Bytes, usize),
}

enum Spot {
    Global(u64),
    Lds(usize),
    Stack(usize),
}

impl Place<'_, '_> {
    fn load(&mut self, len: u8) -> Result<Datum, Fault> {
        match self {
            Self::Global(view, address) => view.load(*address, len),
            Self::Local(bytes, at) => Ok(bytes.load(*at, len.into())),
        }
    }

    fn store(&mut self, len: u8, datum: Datum) -> Result<(), Fault> {
        match self {
            Self::Global(view, address) => return view.store(*address, len, datum),
            Self::Local(bytes, at) => bytes.store(*at, len.into(), datum),
        }
        Ok(())
    }
}

impl<'g> Memories<'_, 'g> {
    pub fn load(
        &mut self,
        registers: &mut Registers,
        micro: &Micro,
        access: Access,
    ) -> Result<(), Fault> {
        registers.clear(micro.to);
        self.each_lane(registers, micro, access, |registers, lane, mut place| {
            // Compilers widen a scalar load where that cannot reach into another page.
            let datum = place.load(access.bytes).or_else(|fault| match place {
                Place::Global(view, address)
                    if access.is_scalar && view.has(address.wrapping_sub(access.offset.into())) =>
                {
                    let byte = |at| {
                        view.load(address + at, 1).unwrap_or(Datum { bits: 0, undefined: 0xff })
                    };
                    Ok((0..access.bytes.into()).rev().map(byte).fold(Datum::ZERO, |high, low| {
                        Datum {
                            bits: high.bits << 8 | low.bits,
                            undefined: high.undefined << 8 | low.undefined,
                        }
                    }))
                }
                _ => Err(fault),
            })?;
            registers.set(micro.to, lane, datum);
            Ok(())
        })
    }

    pub fn store(
        &mut self,
        registers: &mut Registers,
        micro: &Micro,
        access: Access,
    ) -> Result<(), Fault> {
        self.each_lane(registers, micro, access, |registers, lane, mut place| {
            place.store(access.bytes, registers.get(micro.arguments[2], lane))
        })
    }

    pub fn atomic(
        &mut self,
        registers: &mut Registers,
        micro: &Micro,
        access: Access,
        (atomic, ty, fourth): (Atomic, Ty, Pair),
    ) -> Result<(), Fault> {
        registers.clear(micro.to);
        self.each_lane(registers, micro, access, |registers, lane, mut place| {
            let old = place.load(access.bytes)?;
            let inputs =
                [old, registers.get(micro.arguments[2], lane), registers.get(fourth, lane)];
            let numbers = Numbers::new(registers.mode());
            let [before, data, other] = inputs.map(|input| numbers.value(input.bits, ty));
            let bits = numbers.bits(atomic.apply(before, data, other).id);
            let used = &inputs[usize::from(atomic == Atomic::Swap)..];
            let is_defined =
                used.iter().all(|input| input.undefined & atomic.stored(ty).mask() == 0);
            registers.set(micro.to, lane, old);
            place.store(
                access.bytes,
                Datum { bits, undefined: if is_defined { 0 } else { u64::MAX } },
            )
        })
    }

    fn each_lane(
        &mut self,
        registers: &mut Registers,
        micro: &Micro,
        access: Access,
        mut work: impl FnMut(&mut Registers, usize, Place) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let lanes = registers.get(micro.arguments[1], 0);
        for lane in lanes_in((lanes.bits | lanes.undefined) & registers.wave_mask) {
            let address = registers.get(micro.arguments[0], lane);
            let is_undefined = address.undefined != 0 || lanes.undefined >> lane & 1 == 1;
            let done = self.shared.require_defined(is_undefined, "the address").and_then(|()| {
                if lanes.bits >> lane & 1 == 0 {
                    return Ok(());
                }
                let spot = self.spot(access, address.bits, lane)?;
                self.note(&spot, micro, access, registers, lane);
                work(
                    registers,
                    lane,
                    match spot {
                        Spot::Global(address) => Place::Global(&mut self.shared.global, address),
                        Spot::Lds(at) => Place::Local(&mut self.shared.lds, at),
                        Spot::Stack(at) => Place::Local(&mut self.scratch[lane], at),
                    },
                )
            });
            done.map_err(|fault| fault.in_lane((!access.is_scalar).then_some(lane)))?;
        }
        Ok(())
    }

    fn note(&mut self, spot: &Spot, micro: &Micro, access: Access, from: &Registers, lane: usize) {
        let Some(record) = &mut self.shared.record else { return };
        record.accesses += 1;
        let Some(log) = &mut record.log else { return };
        let item = self.first_item + lane as u64;
        let address = match *spot {
            Spot::Global(address) => address,
            Spot::Lds(at) => OPEN_LDS << 32 | at as u64,
            Spot::Stack(at) => (OPEN_SCRATCH + item) << 32 | (self.stack.start + at as u64),
        };
        let stored =
            (!matches!(micro.work, Work::Load(_))).then(|| from.get(micro.arguments[2], lane).bits);
        let item = (!access.is_scalar).then_some(item as u32);
        log.touches.push(Touch {
            step: log.steps.len(),
            item,
            address,
            bytes: access.bytes,
            stored,
        });
    }

    fn spot(&self, access: Access, start: u64, lane: usize) -> Result<Spot, Fault> {
        let is_in = |space| {
            access.space == space
                || access.space == Space::Flat && start >> 32 == u64::from(aperture(space))
        };
        let (at, len) = ((start as u32).wrapping_add(access.offset), access.bytes);
        let (first, end) = (u64::from(at), u64::from(at) + u64::from(len));
        let is_open = self.shared.record.is_some();
        let (name, limit) = match () {
            () if is_in(Space::Lds) && is_open => return Ok(Spot::Global(OPEN_LDS << 32 | first)),
            () if is_in(Space::Lds) && end <= self.shared.lds_bytes => {
                return Ok(Spot::Lds(at as usize));
            }
            () if is_in(Space::Lds) => ("LDS", self.shared.lds_bytes),
            () if !is_in(Space::Scratch) => {
                return Ok(Spot::Global(start.wrapping_add(access.offset.into())));
            }
            () if self.stack.start <= first && end <= self.stack.end => {
                return Ok(Spot::Stack((first - self.stack.start) as usize));
            }
            () if is_open => {
                let high = OPEN_SCRATCH + self.first_item + lane as u64;
                return Ok(Spot::Global(high << 32 | first));
            }
            () => ("the stack", self.stack.end),
        };
        let at = at.cast_signed();
        let fault = Fault::new(format!(
            "an access of {len} bytes at offset {at} is outside {name}, which has {limit} bytes"
        ));
        Err(if name == "LDS" { fault.help("--lds gives a kernel dynamic LDS") } else { fault })
    }
}

impl Shared<'_> {
    /// Under a seed the wave goes on, with the bits that the value happens to have.
    #[inline]
    pub fn require_defined(&mut self, is_undefined: bool, what: &str) -> Result<(), Fault> {
        match &mut self.record {
            _ if !is_undefined => {}
            Some(record) => record.relies_on_undefined = true,
            None => return Err(Fault::undefined(what)),
        }
        Ok(())
    }
}
