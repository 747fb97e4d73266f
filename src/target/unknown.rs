//! Names that no known release has. Each gets an id past the tables, the same in every file.

use std::hash::Hash;
use std::sync::{PoisonError, RwLock};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// How many of each kind one process can hold. They are never freed, so that their names are as
/// `'static` as those of the tables.
pub const MAX_UNKNOWN_NAMES: usize = 32 << 10;

pub struct Registry<T: 'static>(RwLock<(Vec<&'static T>, FxHashMap<&'static T, u16>)>);

impl<T: Hash + Eq> Registry<T> {
    pub const fn new() -> Self {
        Self(RwLock::new((Vec::new(), FxHashMap::with_hasher(FxBuildHasher))))
    }

    /// The entry's index, unless it is new and there is no room.
    pub fn add(&self, entry: T) -> Option<u16> {
        let (entries, indices) = &mut *self.0.write().unwrap_or_else(PoisonError::into_inner);
        if let Some(&index) = indices.get(&entry) {
            return Some(index);
        }
        let index = (entries.len() < MAX_UNKNOWN_NAMES).then_some(entries.len() as u16)?;
        let entry = Box::leak(Box::new(entry));
        entries.push(entry);
        indices.insert(entry, index);
        Some(index)
    }

    #[cold]
    #[inline(never)]
    pub fn get(&self, index: u16) -> &'static T {
        self.0.read().unwrap_or_else(PoisonError::into_inner).0[usize::from(index)]
    }
}

/// The name of a processor or a type that no known release has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct UnknownName(u16);

static NAMES: Registry<String> = Registry::new();

impl UnknownName {
    pub fn new(name: &str) -> Option<Self> {
        NAMES.add(name.into()).map(Self)
    }

    pub fn as_str(self) -> &'static str {
        NAMES.get(self.0)
    }
}

/// The numbers that a name such as `sub4_sub5_sub6` counts through, given its `prefix`.
pub fn numbered_run(name: &str, prefix: &str) -> Option<std::ops::Range<u32>> {
    let mut numbers = name.split('_').map(|part| part.strip_prefix(prefix)?.parse::<u16>().ok());
    let first = u32::from(numbers.next()??);
    numbers.try_fold(first..first + 1, |run, next| {
        (u32::from(next?) == run.end).then_some(first..run.end + 1)
    })
}
