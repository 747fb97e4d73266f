//! Reads a table: lines of a kind, a key and fields, separated by spaces.

use std::collections::HashMap;
use std::fmt::Debug;
use std::hash::Hash;
use std::str::FromStr;

use crate::layout::{FIRST_RELEASE, Stretch};

pub const FOLDER: &str = "src/target/tables";

pub struct Table(String);

pub struct Line<'a> {
    /// The line's number among its kind, or the releases that it holds for.
    key: &'a str,
    pub fields: Vec<&'a str>,
}

impl Table {
    pub fn read(name: &str) -> Self {
        let path = format!("{FOLDER}/{name}.txt");
        Self(std::fs::read_to_string(&path).unwrap_or_else(|error| panic!("{path}: {error}")))
    }

    pub fn lines<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = Line<'a>> {
        self.0.lines().filter_map(move |line| {
            let mut fields = line.strip_prefix(kind)?.strip_prefix(' ')?.split_ascii_whitespace();
            Some(Line { key: fields.next()?, fields: fields.collect() })
        })
    }

    /// The lines that hold for the release in `row`.
    pub fn lines_of<'a>(&'a self, kind: &'a str, row: usize) -> impl Iterator<Item = Line<'a>> {
        self.lines(kind).filter(move |line| line.rows().any(|of| of == row))
    }

    pub fn line_of<'a>(&'a self, kind: &'a str, row: usize) -> Line<'a> {
        self.lines_of(kind, row)
            .next()
            .unwrap_or_else(|| panic!("release {row} has no `{kind}` line"))
    }

    /// The distinct first fields of the lines of `kind`, numbered as they come.
    pub fn names<'a>(&'a self, kind: &'a str) -> Numbering<&'a str> {
        self.lines(kind).map(|line| line.fields[0]).collect()
    }
}

impl Line<'_> {
    pub fn rows(&self) -> impl Iterator<Item = usize> {
        release_rows(self.key)
    }
}

/// The rows of a set of releases such as `18-20,22`.
pub fn release_rows(set: &str) -> impl Iterator<Item = usize> {
    let row = |release| (number::<u32>(release) - FIRST_RELEASE) as usize;
    set.split(',').flat_map(move |span| {
        let (first, last) = span.split_once('-').unwrap_or((span, span));
        row(first)..=row(last)
    })
}

pub fn number<T: FromStr>(text: &str) -> T {
    text.parse().unwrap_or_else(|_| panic!("`{text}` is not a number that fits"))
}

pub fn halve(text: &str, at: char) -> (&str, &str) {
    text.split_once(at).unwrap_or_else(|| panic!("`{text}` lacks `{at}`"))
}

/// The items of a comma-separated list, of which a dash has none.
pub fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').filter(|&item| item != "-")
}

pub fn narrow<T: TryFrom<usize>>(count: usize) -> T {
    T::try_from(count).unwrap_or_else(|_| panic!("{count} has outgrown its field"))
}

/// Gives each distinct item a number.
pub struct Numbering<T> {
    pub items: Vec<T>,
    numbers: HashMap<T, u16>,
}

impl<T: Clone + Debug + Eq + Hash> Numbering<T> {
    pub fn new() -> Self {
        Self { items: Vec::new(), numbers: HashMap::new() }
    }

    pub fn add(&mut self, item: T) -> u16 {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            narrow(self.items.len() - 1)
        })
    }

    pub fn of(&self, item: T) -> u16 {
        *self.numbers.get(&item).unwrap_or_else(|| panic!("{item:?} is not listed"))
    }
}

impl<T: Clone + Debug + Eq + Hash> FromIterator<T> for Numbering<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut numbering = Self::new();
        for item in items {
            numbering.add(item);
        }
        numbering
    }
}

/// Lists laid end to end, each distinct one once.
pub struct Pool<T> {
    pub items: Vec<T>,
    stretches: HashMap<Vec<T>, Stretch>,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    pub fn new() -> Self {
        Self { items: Vec::new(), stretches: HashMap::new() }
    }

    pub fn add(&mut self, list: impl IntoIterator<Item = T>) -> Stretch {
        *self.stretches.entry(list.into_iter().collect()).or_insert_with_key(|list| {
            let start = narrow(self.items.len());
            self.items.extend_from_slice(list);
            Stretch { start, len: narrow(list.len()) }
        })
    }
}
