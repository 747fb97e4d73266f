//! Global memory, and each workgroup's own view of it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::registers::{Datum, lanes_in};
use crate::diagnostic::Diagnostic;
use crate::run::Buffer;
use crate::run::fault::Fault;
use crate::run::fill::Fill;

/// Regions lie this far apart, so that no 32-bit offset leads from one into another.
const SPACING: u64 = 1 << 34;
const MOST_REGIONS: usize = 4096;
pub const LINE: usize = 64;
/// Under a seed the regions lie past so many places, where made-up addresses seldom lead.
const SEEDED_SKIP: u64 = 0x1b35;

pub struct Global {
    regions: Vec<Region>,
    /// What lies outside them, if anything does.
    pub fill: Option<Fill>,
    /// How many more bytes they may take.
    room: u64,
    /// The undefined bits of the few bytes that have any.
    undefined: BTreeMap<u64, u8>,
    /// For each line, the bytes that the current batch of workgroups has written.
    written: FxHashMap<u64, u64>,
}

pub struct Region {
    name: String,
    bytes: Vec<u8>,
    role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Argument,
    Variable,
    Constant,
}

impl Region {
    pub fn argument(name: String, bytes: Vec<u8>) -> Self {
        Self { name, bytes, role: Role::Argument }
    }

    pub fn variable(name: String, bytes: Vec<u8>) -> Self {
        Self { name, bytes, role: Role::Variable }
    }

    pub fn constant(name: impl Into<String>, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), bytes, role: Role::Constant }
    }
}

/// A workgroup's copy of some bytes, with a bit for each that it has written, or read before that.
pub struct Line {
    pub address: u64,
    pub bytes: [u8; LINE],
    pub undefined: [u8; LINE],
    read: u64,
    pub written: u64,
}

impl Global {
    pub fn new(room: u64, fill: Option<Fill>) -> Self {
        Self {
            fill,
            regions: Vec::new(),
            room,
            undefined: BTreeMap::new(),
            written: FxHashMap::default(),
        }
    }

    pub fn is_open(&self) -> bool {
        self.fill.is_some()
    }

    /// The first region's address, in units of [`SPACING`].
    fn first(&self) -> u64 {
        if self.is_open() { SEEDED_SKIP } else { 1 }
    }

    /// Takes the regions of `other` for its own first ones.
    pub fn restart(&mut self, other: Self) {
        self.regions.iter_mut().zip(other.regions).for_each(|(old, new)| *old = new);
        self.fill = other.fill;
    }

    /// What the line at `address` holds before the current workgroups run.
    pub fn initial(&self, address: u64) -> [u8; LINE] {
        let mut bytes = [0; LINE];
        if let Some(fill) = &self.fill {
            for (at, dword) in (address / 4..).zip(bytes.as_chunks_mut().0) {
                *dword = fill.dword(at).to_le_bytes();
            }
        }
        let own = self.near(address).and_then(|(it, at)| it.bytes.get(usize::try_from(at).ok()?..));
        bytes.iter_mut().zip(own.unwrap_or_default()).for_each(|(to, from)| *to = *from);
        bytes
    }

    /// The name of the variable or the buffer that has this byte, and its offset there.
    pub fn name_of(&self, address: u64) -> Option<(&str, i64)> {
        let (region, offset) = self.near(address)?;
        Some((&region.name, offset))
    }

    fn require_room(&self, len: u64, name: &str) -> Result<(), Diagnostic> {
        if len > SPACING / 2 || self.regions.len() == MOST_REGIONS {
            return Err(Diagnostic::error(format!(
                "there is no room for {name} among the addresses"
            )));
        }
        if len > self.room {
            let error =
                Diagnostic::error(format!("the {len} bytes of {name} pass the limit on memory"));
            return Err(error.help("raise it with --max-memory"));
        }
        Ok(())
    }

    pub fn zeros(&self, len: u64, name: &str) -> Result<Vec<u8>, Diagnostic> {
        self.require_room(len, name).map(|()| vec![0; len as usize])
    }

    /// Returns its address.
    pub fn add(&mut self, region: Region) -> Result<u64, Diagnostic> {
        self.require_room(region.bytes.len() as u64, &region.name)?;
        self.room -= region.bytes.len() as u64;
        self.regions.push(region);
        Ok((self.first() + self.regions.len() as u64 - 1) * SPACING)
    }

    /// The region that `address` is in, which must be one.
    pub fn bytes_mut(&mut self, address: u64) -> &mut Vec<u8> {
        let index = address / SPACING - self.first();
        &mut self.regions[index as usize].bytes
    }

    /// The nearest region, and the offset from its start.
    fn near(&self, address: u64) -> Option<(&Region, i64)> {
        let number = address.checked_add(SPACING / 2)? / SPACING;
        let region = self.regions.get(usize::try_from(number.checked_sub(self.first())?).ok()?)?;
        Some((region, address.wrapping_sub(number * SPACING).cast_signed()))
    }

    /// The region that has all these bytes. None if the seed makes them up.
    fn holder(&self, address: u64, len: u8) -> Result<Option<&Region>, Fault> {
        let len = i64::from(len);
        match self.near(address) {
            Some((region, offset)) if offset >= 0 && offset + len <= region.bytes.len() as i64 => {
                Ok(Some(region))
            }
            _ if self.is_open() => Ok(None),
            Some((Region { name, bytes, .. }, offset)) => Err(Fault::new(format!(
                "an access of {len} bytes at offset {offset} is outside {name}, which has {} bytes",
                bytes.len()
            ))),
            None => Err(Fault::new(format!("the address {address:#x} is outside every buffer"))),
        }
    }

    pub fn start_batch(&mut self) {
        self.written.clear();
    }

    /// Whether a workgroup has read what another of its batch has written since.
    pub fn is_stale(&self, touched: &[Line]) -> bool {
        touched
            .iter()
            .any(|line| self.written.get(&line.address).is_some_and(|bytes| bytes & line.read != 0))
    }

    pub fn commit(&mut self, touched: Vec<Line>) {
        for mut line in touched.into_iter().filter(|line| line.written != 0) {
            if self.is_open() {
                line.written &= !self.outside(&line);
                if line.written == 0 {
                    continue;
                }
            }
            *self.written.entry(line.address).or_default() |= line.written;
            let bytes = &mut self.bytes_mut(line.address)[(line.address % SPACING) as usize..];
            lanes_in(line.written).for_each(|at| bytes[at] = line.bytes[at]);
            if self.undefined.is_empty() && line.undefined == [0; LINE] {
                continue;
            }
            for at in lanes_in(line.written) {
                match line.undefined[at] {
                    0 => self.undefined.remove(&(line.address + at as u64)),
                    bits => self.undefined.insert(line.address + at as u64, bits),
                };
            }
        }
    }

    /// A bit for each byte that has been written, and is in no argument's buffer.
    pub fn outside(&self, line: &Line) -> u64 {
        let is_inside = |at: &usize| {
            let holder = self.holder(line.address + *at as u64, 1);
            holder.is_ok_and(|region| region.is_some_and(|it| it.role == Role::Argument))
        };
        lanes_in(line.written).filter(|at| !is_inside(at)).map(|at| 1 << at).sum()
    }

    pub fn into_buffers(self) -> Vec<Buffer> {
        let arguments =
            (self.first()..).zip(self.regions).filter(|(_, region)| region.role == Role::Argument);
        let buffer = |(number, Region { name, bytes, .. })| {
            let undefined = self.undefined.range(number * SPACING..(number + 1) * SPACING);
            Buffer {
                name,
                bytes,
                undefined: undefined.map(|(address, _)| address % SPACING).collect(),
            }
        };
        arguments.map(buffer).collect()
    }
}

pub struct View<'g> {
    global: &'g Global,
    pub lines: Vec<Line>,
    index: FxHashMap<u64, usize>,
    /// Neighbouring lanes mostly share a line.
    last: usize,
}

impl<'g> View<'g> {
    pub fn new(global: &'g Global) -> Self {
        Self { global, lines: Vec::new(), index: FxHashMap::default(), last: 0 }
    }

    pub fn has(&self, address: u64) -> bool {
        self.global.holder(address, 1).is_ok()
    }

    pub fn load(&mut self, address: u64, len: u8) -> Result<Datum, Fault> {
        self.global.holder(address, len)?;
        let (mut bits, mut undefined) = ([0; 8], [0; 8]);
        self.each_piece(address, len, |line, here, there, touched| {
            line.read |= touched & !line.written;
            bits[there.clone()].copy_from_slice(&line.bytes[here.clone()]);
            undefined[there].copy_from_slice(&line.undefined[here]);
        });
        Ok(Datum { bits: u64::from_le_bytes(bits), undefined: u64::from_le_bytes(undefined) })
    }

    pub fn store(&mut self, address: u64, len: u8, datum: Datum) -> Result<(), Fault> {
        let region = self.global.holder(address, len)?;
        if let Some(region) = region.filter(|region| region.role == Role::Constant) {
            return Err(Fault::new(format!(
                "this stores to {}, which can only be read",
                region.name
            )));
        }
        self.each_piece(address, len, |line, here, there, touched| {
            line.written |= touched;
            line.bytes[here.clone()].copy_from_slice(&datum.bits.to_le_bytes()[there.clone()]);
            line.undefined[here].copy_from_slice(&datum.undefined.to_le_bytes()[there]);
        });
        Ok(())
    }

    /// `work` gets a line, the piece's place in it and in the access, and a bit for each byte.
    fn each_piece(
        &mut self,
        address: u64,
        len: u8,
        mut work: impl FnMut(&mut Line, Range, Range, u64),
    ) {
        let mut done = 0;
        while done < usize::from(len) {
            let start = (address as usize).wrapping_add(done) % LINE;
            let count = (usize::from(len) - done).min(LINE - start);
            let line = self.line(address.wrapping_add(done as u64) - start as u64);
            work(line, start..start + count, done..done + count, ((1 << count) - 1) << start);
            done += count;
        }
    }

    fn line(&mut self, address: u64) -> &mut Line {
        if self.lines.get(self.last).is_none_or(|line| line.address != address) {
            self.last = *self.index.entry(address).or_insert_with(|| {
                let bytes = self.global.initial(address);
                let mut line = Line { address, bytes, undefined: [0; LINE], read: 0, written: 0 };
                for (at, &bits) in
                    self.global.undefined.range(address..=address + (LINE as u64 - 1))
                {
                    line.undefined[(at - address) as usize] = bits;
                }
                self.lines.push(line);
                self.lines.len() - 1
            });
        }
        &mut self.lines[self.last]
    }
}

type Range = std::ops::Range<usize>;
