//! Global memory, and each workgroup's own view of it.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::registers::{Datum, lanes_in};
use crate::diagnostic::Diagnostic;
use crate::run::Buffer;
use crate::run::fault::Fault;

/// Regions lie this far apart, so that no 32-bit offset leads from one into another.
const SPACING: u64 = 1 << 34;
const MOST_REGIONS: usize = 4096;
const LINE: usize = 64;

pub struct Global {
    regions: Vec<Region>,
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
    address: u64,
    bytes: [u8; LINE],
    undefined: [u8; LINE],
    read: u64,
    written: u64,
}

impl Global {
    pub fn new(room: u64) -> Self {
        Self {
            regions: Vec::new(),
            room,
            undefined: BTreeMap::new(),
            written: FxHashMap::default(),
        }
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
        Ok(self.regions.len() as u64 * SPACING)
    }

    /// The region that `address` is in, which must be one.
    pub fn bytes_mut(&mut self, address: u64) -> &mut Vec<u8> {
        &mut self.regions[(address / SPACING - 1) as usize].bytes
    }

    /// The nearest region, and the offset from its start.
    fn near(&self, address: u64) -> Option<(&Region, i64)> {
        let number = address.checked_add(SPACING / 2)? / SPACING;
        let region = self.regions.get(usize::try_from(number.checked_sub(1)?).ok()?)?;
        Some((region, address.wrapping_sub(number * SPACING).cast_signed()))
    }

    /// The region that has all these bytes.
    fn holder(&self, address: u64, len: u8) -> Result<&Region, Fault> {
        let len = i64::from(len);
        match self.near(address) {
            Some((region, offset)) if offset >= 0 && offset + len <= region.bytes.len() as i64 => {
                Ok(region)
            }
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
        for line in touched.into_iter().filter(|line| line.written != 0) {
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

    pub fn into_buffers(self) -> Vec<Buffer> {
        let arguments = (1..).zip(self.regions).filter(|(_, region)| region.role == Role::Argument);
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
        if region.role == Role::Constant {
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
            let start = (address as usize + done) % LINE;
            let count = (usize::from(len) - done).min(LINE - start);
            let line = self.line(address + done as u64 - start as u64);
            work(line, start..start + count, done..done + count, ((1 << count) - 1) << start);
            done += count;
        }
    }

    fn line(&mut self, address: u64) -> &mut Line {
        if self.lines.get(self.last).is_none_or(|line| line.address != address) {
            self.last = *self.index.entry(address).or_insert_with(|| {
                let mut line =
                    Line { address, bytes: [0; LINE], undefined: [0; LINE], read: 0, written: 0 };
                if let Some((region, offset)) = self.global.near(address) {
                    line.bytes
                        .iter_mut()
                        .zip(&region.bytes[offset as usize..])
                        .for_each(|(to, from)| *to = *from);
                }
                for (at, &bits) in self.global.undefined.range(address..address + LINE as u64) {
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
