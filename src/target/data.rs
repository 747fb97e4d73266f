//! The arrays that the build script made, and the two ways to look into them.

use bytemuck::must_cast;

use super::layout::{
    ABSENT, Class, ClassSet, FAMILIES, FeatureSet, Form, Half, Hole, Operand, Part, Register, Run,
    Shape, Sibling, Spelling, Stretch, SubRegister, Symbol, Template, Timing, Traits, UnitSet,
    Wording, first_slot,
};
use super::{PhysReg, Release, SubReg};

include!(concat!(env!("OUT_DIR"), "/data.rs"));

mod large {
    use super::*;
    include!(concat!(env!("OUT_DIR"), "/large_data.rs"));
}
pub use large::*;

/// Enums and flags with one entry for each word of the tables: see `tables/shapes.txt` and
/// `tools/vocabulary.toml`.
#[allow(dead_code, reason = "the tables decide what is listed")]
pub mod vocabulary {
    include!(concat!(env!("OUT_DIR"), "/vocabulary.rs"));
}

/// Declares a module of the constants that the build script wrote under its name.
macro_rules! constants {
    ($(#[$doc:meta])* $module:ident: $ty:ident) => {
        $(#[$doc])*
        #[allow(dead_code, non_upper_case_globals, reason = "the tables decide the names")]
        pub mod $module {
            use super::$ty;
            include!(concat!(env!("OUT_DIR"), "/", stringify!($module), ".rs"));
        }
    };
}
pub(super) use constants;

/// A list of names, with a hash table for the way back.
pub struct Names {
    text: &'static str,
    bounds: &'static [u32],
    slots: &'static [u16],
}

impl Names {
    /// Empty for an id past the end.
    #[inline]
    pub fn get(&self, id: u16) -> &'static str {
        match self.bounds.get(usize::from(id)..) {
            Some(&[start, end, ..]) => &self.text[start as usize..end as usize],
            _ => "",
        }
    }

    /// The text from a name on, and the name's length.
    #[inline(always)]
    pub fn spelling(&self, id: u16) -> Option<(&'static [u8], usize)> {
        let &[start, end] = self.bounds.get(usize::from(id)..)?.first_chunk()?;
        Some((self.text.as_bytes().get(start as usize..)?, (end - start) as usize))
    }

    #[inline]
    pub fn find(&self, name: impl AsRef<[u8]>) -> Option<u16> {
        let name = name.as_ref();
        let mut slot = first_slot(name, self.slots.len());
        loop {
            let id = present(self.slots[slot])?;
            let (start, end) = (self.bounds[usize::from(id)], self.bounds[usize::from(id) + 1]);
            if self.text.as_bytes()[start as usize..end as usize] == *name {
                return Some(id);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
    }

    /// As `find`, for a name that `known` lists for `release`.
    pub fn find_known(&self, name: &str, known: &[u8], release: Release) -> Option<u16> {
        self.find(name).filter(|&id| release.is_in(known[usize::from(id)]))
    }
}

impl Stretch {
    #[inline]
    pub(super) fn of<T>(self, table: &'static [T]) -> &'static [T] {
        &table[self.start as usize..][..self.len as usize]
    }
}

#[inline]
pub fn present(index: u16) -> Option<u16> {
    (index != ABSENT).then_some(index)
}
