//! Takes typed values out of a YAML mapping, and notices the keys that nobody asked for.

use super::{Entry, Kind, Node};
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, unsigned};
use crate::text::Result;
use crate::text::novelties::Novelties;

/// No mapping of the format has nearly so many keys.
const MAX_KEYS: usize = u128::BITS as usize;

pub struct Mapping<'n> {
    node: &'n Node<'n>,
    entries: &'n [Entry<'n>],
    novelties: &'n Novelties,
    /// The first entry that has not been asked for.
    next: usize,
    /// A bit for each later one that has.
    taken_early: u128,
}

impl<'n> Mapping<'n> {
    /// Lets `read` take what it knows from `node`, then accounts for the rest.
    pub fn read<T>(
        node: &'n Node<'n>,
        novelties: &'n Novelties,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let entries = match &node.kind {
            Kind::Map(entries) if entries.len() < MAX_KEYS => &entries[..],
            Kind::Map(_) => {
                return Err(node.error(format!("a mapping may have at most {} keys", MAX_KEYS - 1)));
            }
            Kind::Empty => &[],
            Kind::Scalar(_) | Kind::List(_) => return Err(node.error("expected a mapping")),
        };
        let mut mapping = Self { node, entries, novelties, next: 0, taken_early: 0 };
        let value = read(&mut mapping)?;
        if mapping.next < entries.len() {
            mapping.refuse_the_rest()?;
        }
        Ok(value)
    }

    #[cold]
    fn refuse_the_rest(&self) -> Result<()> {
        let Self { entries, novelties, .. } = *self;
        for index in (self.next..entries.len()).filter(|&index| !self.is_taken_early(index)) {
            let entry = &entries[index];
            match entries[..index].iter().find(|earlier| earlier.key == entry.key) {
                Some(first) => {
                    let error =
                        Diagnostic::error(format!("the key '{}' is given twice", entry.key));
                    return Err(error.at(entry.key_span).related(first.key_span, "first here"));
                }
                None => novelties.unknown_key(entry.key, entry.key_span)?,
            }
        }
        Ok(())
    }

    fn is_taken_early(&self, index: usize) -> bool {
        self.taken_early >> index & 1 == 1
    }

    #[inline(always)]
    pub fn take(&mut self, key: &str) -> Option<&'n Node<'n>> {
        match self.entries.get(self.next) {
            _ if !self.novelties.release.knows_key(key) => None,
            // Asked in llc's order, the first entry that is left is the right one.
            Some(entry) if entry.key == key && self.taken_early == 0 => {
                self.next += 1;
                Some(&entry.value)
            }
            Some(_) => self.find(key),
            None => None,
        }
    }

    #[inline(never)]
    fn find(&mut self, key: &str) -> Option<&'n Node<'n>> {
        let mut left = self.entries.iter().zip(0..).skip(self.next);
        let (entry, index) =
            left.find(|&(it, index)| it.key == key && !self.is_taken_early(index))?;
        self.taken_early |= 1 << index;
        self.next += (self.taken_early >> self.next).trailing_ones() as usize;
        self.taken_early &= u128::MAX << self.next;
        Some(&entry.value)
    }

    /// Keeps an entry as it is written, because not all of its value was understood.
    pub fn keep(&self, key: &str) {
        let entry = self.entries.iter().find(|entry| entry.key == key);
        self.novelties.found().kept_keys.extend(entry.map(|entry| entry.key_span));
    }

    /// Like [`Self::take`], but `''` counts as absent.
    #[inline(always)]
    pub fn take_filled(&mut self, key: &str) -> Option<&'n Node<'n>> {
        self.take(key).filter(|node| !node.text().is_ok_and(str::is_empty))
    }

    #[inline(always)]
    pub fn require(&mut self, key: &str) -> Result<&'n Node<'n>> {
        self.take(key).ok_or_else(|| self.missing(key))
    }

    #[cold]
    fn missing(&self, key: &str) -> Diagnostic {
        self.node.error(format!("missing required key '{key}'"))
    }

    #[inline(always)]
    pub fn list(&mut self, key: &str) -> Result<&'n [Node<'n>]> {
        self.take(key).map_or(Ok(&[]), Node::items)
    }

    #[inline(always)]
    pub fn get<T: Value>(&mut self, key: &str) -> Result<Option<T>> {
        self.take(key).map(T::read).transpose()
    }

    pub fn required<T: Value>(&mut self, key: &str) -> Result<T> {
        T::read(self.require(key)?)
    }

    /// Overwrites `place` if the key is there.
    #[inline(always)]
    pub fn update<T: Value>(&mut self, key: &str, place: &mut T) -> Result<()> {
        if let Some(value) = self.get(key)? {
            *place = value;
        }
        Ok(())
    }
}

/// What a scalar can be read as.
pub trait Value: Sized {
    const EXPECTED: &str;

    fn from_text(text: &str) -> Option<Self>;

    #[inline(never)]
    fn read(node: &Node) -> Result<Self> {
        Self::from_text(node.text()?)
            .ok_or_else(|| node.error(format!("expected {}", Self::EXPECTED)))
    }
}

impl Value for bool {
    const EXPECTED: &str = "true or false";

    #[inline]
    fn from_text(text: &str) -> Option<Self> {
        match text {
            "false" | "False" | "FALSE" | "no" | "No" | "NO" | "n" | "N" | "off" | "Off"
            | "OFF" => Some(false),
            "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "y" | "Y" | "on" | "On" | "ON" => {
                Some(true)
            }
            _ => None,
        }
    }
}

macro_rules! integer_values {
    ($($type:ty: $expected:literal),*) => {$(
        impl Value for $type {
            const EXPECTED: &str = $expected;

            fn from_text(text: &str) -> Option<Self> {
                let (sign, digits) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
                (sign * i128::from(unsigned(digits)?)).try_into().ok()
            }
        }
    )*};
}

integer_values!(u32: "an unsigned 32-bit integer", u64: "an unsigned 64-bit integer");
integer_values!(i32: "a 32-bit integer", i64: "a 64-bit integer");

/// Zero means that none is asked for.
impl Value for Align {
    const EXPECTED: &str = "a power of two";

    fn from_text(text: &str) -> Option<Self> {
        Align::new(text.parse::<u64>().ok()?.max(1))
    }
}
