//! How the tables lie in memory. The build script, which writes them, compiles this file too.

use bytemuck::{Pod, Zeroable};

/// Releases have a row each in the tables, oldest first.
pub const FIRST_RELEASE: u32 = 18;
pub const RELEASES: usize = 5;

/// Stands for "none" where a table holds an index.
pub const ABSENT: u16 = u16::MAX;
pub const NO_INDEX: u8 = u8::MAX;

/// A set of small numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(transparent)]
pub struct Bits<const WORDS: usize>(pub [u64; WORDS]);

impl<const WORDS: usize> Bits<WORDS> {
    pub const EMPTY: Self = Self([0; WORDS]);

    #[inline]
    pub fn contains(&self, bit: usize) -> bool {
        self.0.get(bit / 64).is_some_and(|word| word >> (bit % 64) & 1 == 1)
    }

    pub fn insert(&mut self, bit: usize) {
        self.0[bit / 64] |= 1 << (bit % 64);
    }

    pub fn union(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    pub fn intersection(&self, other: &Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    /// The members, lowest first.
    pub fn iter(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(at, word)| {
            let without_lowest = |rest: &u64| Some(rest & rest.wrapping_sub(1));
            let rests =
                std::iter::successors(Some(word), without_lowest).take_while(|&rest| rest != 0);
            rests.map(move |rest| at * 64 + rest.trailing_zeros() as usize)
        })
    }
}

pub type FeatureSet = Bits<6>;
/// Indexed by one release's numbers, which put a class before its subclasses.
pub type ClassSet = Bits<16>;
pub type UnitSet = Bits<{ register::UNITS / 64 }>;

/// Where the search for `name` starts in a hash table of `slots` entries, a power of two.
#[inline]
pub fn first_slot(name: &[u8], slots: usize) -> usize {
    const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;
    let (words, rest) = name.as_chunks::<8>();
    let tail = match name.last_chunk() {
        Some(&last) => u64::from_le_bytes(last),
        None => rest.iter().fold(0, |tail, &byte| tail << 8 | u64::from(byte)),
    };
    let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(SPREAD);
    let hash = words.iter().map(|&word| u64::from_le_bytes(word)).fold(mix(0, tail), mix);
    (hash >> 40) as usize & (slots - 1)
}

/// A stretch of another table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Stretch {
    pub start: u32,
    pub len: u32,
}

/// Where a register's name lies in the text of all their names.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Spelling {
    pub start: u16,
    pub len: u16,
}

/// All that one release says of an opcode, shared by the opcodes that agree.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Shape {
    pub form: u16,
    pub traits: u16,
    pub families: u16,
    pub bytes: u16,
}

/// An operand list.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Form {
    pub operands: Stretch,
    pub defs: u8,
    /// Whether any operand is tied or an early clobber.
    pub has_constraints: u8,
    /// The row that gives each operand name's index.
    pub names: u16,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Traits {
    pub props: u64,
    pub kind: u64,
    pub implicit_defs: Stretch,
    pub implicit_uses: Stretch,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Operand {
    /// By hardware mode.
    pub classes: [u16; 4],
    pub ty: u8,
    pub name: u8,
    pub tied_to: u8,
    pub early_clobber: u8,
}

/// One entry of an opcode map. Each release's are sorted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(C)]
pub struct Sibling {
    pub from: u16,
    pub map: u16,
    pub to: u16,
}

/// How many encoding families there are.
pub const FAMILIES: usize = 10;

/// How one encoding family writes an opcode. The mnemonic is counted from the opcode's first.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Wording {
    pub mnemonic: u16,
    pub template: u16,
}

/// What follows a mnemonic in assembly.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Template {
    pub holes: Stretch,
    pub end: Stretch,
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Hole {
    pub before: Stretch,
    pub name: Stretch,
    pub field: u16,
    pub operand: u16,
}

/// The name that a value has in assembly.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Symbol {
    pub name: Stretch,
    pub kind: u8,
    pub value: u8,
    pub dialects: u16,
}

/// What one release says of a register. A number of 0 means that the release lacks it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Register {
    pub number: u16,
    pub base_class: u16,
    /// The class set that lists the classes which hold it.
    pub classes: u16,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct SubRegister {
    pub lanes: u64,
    pub id: u32,
    /// Its place when sorted by size, then offset.
    pub rank: u32,
}

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Class {
    pub members: Stretch,
    pub parts: Stretch,
    pub id: u16,
    pub bits: u16,
    pub flags: u16,
    /// The class set that lists its subclasses, itself included.
    pub subclasses: u16,
}

impl Class {
    pub const ALLOCATABLE: u16 = 1;
    pub const SGPRS: u16 = 2;
    pub const VGPRS: u16 = 4;
    pub const AGPRS: u16 = 8;
}

/// Register ids at an even distance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Run {
    pub first: u16,
    pub step: u16,
    pub count: u16,
}

/// The class of a class's sub-registers, for the ranks from the previous part's end to this one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Pod, Zeroable)]
#[repr(C)]
pub struct Part {
    pub end: u16,
    pub class: u16,
    pub in_every_member: u16,
}

/// The bits of an intrinsic's flags.
pub mod intrinsic {
    pub const OVERLOADED: u8 = 1;
    pub const CONVERGENT: u8 = 2;
    pub const READS: u8 = 4;
    pub const WRITES: u8 = 8;
}

/// A register's id is the slot of its first dword in one long register file, then four bits for its
/// width. Overlap, sub-registers and units are therefore arithmetic.
pub mod register {
    use std::ops::Range;

    /// Slot 0 is `$noreg`'s, and the last is for unknown registers.
    pub const SPECIALS: Range<u32> = 1..128;
    pub const TTMPS: Range<u32> = 128..144;
    pub const SGPRS: Range<u32> = 144..256;
    pub const AGPRS: Range<u32> = 256..512;
    pub const VGPRS: Range<u32> = 512..1536;

    /// A unit is a 16-bit half.
    pub const UNITS: usize = 2 * VGPRS.end as usize;
    pub const WIDTH_BITS: u32 = 4;

    /// In halves. The last two are the low and the high half of a dword.
    pub const WIDTHS: [u8; 1 << WIDTH_BITS] =
        [2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 32, 64, 1, 1];
    pub const LOW_HALF: u32 = 14;
    pub const HIGH_HALF: u32 = 15;

    /// The id of the register that starts at `unit`, if it is of a width that registers have.
    #[inline]
    pub const fn id(unit: u32, halves: u32) -> Option<u16> {
        let width = match (halves, unit % 2) {
            (1, 0) => LOW_HALF,
            (1, _) => HIGH_HALF,
            (2..=24, 0) if halves.is_multiple_of(2) => halves / 2 - 1,
            (32, 0) => 12,
            (64, 0) => 13,
            _ => return None,
        };
        if (unit as usize) < UNITS { Some(((unit / 2) << WIDTH_BITS | width) as u16) } else { None }
    }

    #[inline]
    pub const fn units(id: u16) -> Range<u32> {
        let width = id as u32 % (1 << WIDTH_BITS);
        let first = (id as u32 >> WIDTH_BITS) * 2 + (width == HIGH_HALF) as u32;
        first..first + if id == 0 { 0 } else { WIDTHS[width as usize] as u32 }
    }

    /// Set in a register's summary, whose low bits are the releases that have it.
    pub const CONSTANT: u8 = 1 << 7;
}

/// An instruction's time, in cycles.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Timing {
    /// For how long it keeps its unit from the next: LLVM's `ReleaseAtCycle`.
    pub busy: u16,
    /// Until its last result is ready. An MFMA's is its number of passes.
    pub latency: u16,
    /// Until each of its first two results is.
    pub results: [u16; 2],
}

/// An opcode, with its numbers as the X and the Y half of a dual instruction.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Half {
    pub opcode: u16,
    pub x: u8,
    pub y: u8,
}

impl Half {
    /// How many numbers there is room for.
    pub const MOST: usize = 32;
}

/// A sub-register index's id is its size, then its offset, both in halves.
pub mod sub_register {
    pub const OFFSET_BITS: u32 = 6;
    pub const MAX_HALVES: u32 = 1 << OFFSET_BITS;

    pub const fn id(offset: u32, halves: u32) -> u16 {
        (halves << OFFSET_BITS | offset) as u16
    }
}
