//! One side of a function, as lines of operands made of words and names.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

/// An index into [`Listing::names`].
pub type NameId = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum NameKind {
    VirtReg,
    Block,
    StackObject,
    FixedObject,
    /// Where llc had a metadata node in memory.
    HeapAddress,
    Sgpr,
    Vgpr,
    Agpr,
}

/// Something whose spelling means nothing, so long as it is spelled one way throughout.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Name<'t> {
    pub kind: NameKind,
    pub spelling: &'t str,
    /// In assembly, which register it is and which of that register's live ranges.
    pub web: (u16, u32),
}

impl<'t> Name<'t> {
    pub fn new(kind: NameKind, spelling: &'t str) -> Self {
        Self { kind, spelling, web: (0, 0) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Atom<'t> {
    Word(&'t str),
    Number(u16),
    Name(NameId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// A key of the header, or a block's successors.
    Setting,
    /// What the header says of one stack object or virtual register.
    Declaration,
    Label,
    /// Its operands have no order.
    LiveIns,
    Instruction,
}

/// An operand, a flag or an opcode: the least that is marked as changed.
#[derive(Clone, Debug)]
pub struct Item<'t> {
    pub text: &'t str,
    /// It gives its name a meaning: it is a result, a label, or the subject of a declaration.
    pub defines: bool,
    /// A hash of all but its names.
    words: u64,
    /// Empty for the many that are compared by their text alone.
    atoms: Range<u32>,
}

#[derive(Clone, Debug)]
pub struct Line<'t> {
    pub text: &'t str,
    pub role: Role,
    /// The opcode or the key. Lines with the same head are likely to be versions of each other.
    pub head: &'t str,
    pub items: Range<usize>,
    pub has_names: bool,
}

impl Line<'_> {
    /// Joins the hashes of its items.
    pub fn key(&self, items: impl Iterator<Item = u64>) -> u64 {
        match self.role {
            Role::LiveIns => items.fold(0, u64::wrapping_add),
            _ => items.fold(0, |line, item| hash((line, item))),
        }
    }
}

#[derive(Default)]
pub struct Listing<'t> {
    pub declarations: Vec<Line<'t>>,
    pub header: Vec<Line<'t>>,
    pub body: Vec<Line<'t>>,
    pub names: Vec<Name<'t>>,
    pub ids: FxHashMap<Name<'t>, NameId>,
    pub items: Vec<Item<'t>>,
    atoms: Vec<Atom<'t>>,
    /// The first of `atoms` that is in no item yet.
    open_atom: usize,
}

impl<'t> Listing<'t> {
    pub fn for_text(bytes: usize) -> Self {
        const BYTES_PER_ITEM: usize = 12;
        Self { items: Vec::with_capacity(bytes / BYTES_PER_ITEM), ..Self::default() }
    }

    /// Text that is no code, with each word for an item.
    pub fn of_words(header: &'t str, body: &'t str) -> Self {
        let mut listing = Self::for_text(header.len() + body.len());
        listing.header = header.lines().map(|line| listing.words(line, Role::Setting)).collect();
        listing.body = body.lines().map(|line| listing.words(line, Role::Instruction)).collect();
        listing
    }

    pub fn is_liveness_flag(word: &str) -> bool {
        matches!(word, "killed" | "dead" | "undef" | "renamable")
    }

    pub fn items(&self, line: &Line) -> &[Item<'t>] {
        &self.items[line.items.clone()]
    }

    pub fn atoms(&self, item: &Item) -> &[Atom<'t>] {
        &self.atoms[item.atoms.start as usize..item.atoms.end as usize]
    }

    /// Each name on `line`, and whether the line defines it.
    pub fn names_in(&self, line: &Line) -> impl Iterator<Item = (NameId, bool)> {
        self.items(line).iter().flat_map(|item| {
            self.atoms(item).iter().filter_map(|atom| {
                if let Atom::Name(id) = *atom { Some((id, item.defines)) } else { None }
            })
        })
    }

    /// Each declaration, with its subject.
    pub fn declared(&self) -> impl DoubleEndedIterator<Item = (NameId, &Line<'t>)> {
        self.declarations.iter().filter_map(|line| Some((self.names_in(line).next()?.0, line)))
    }

    /// A hash of the item in which each name counts as `meaning` says.
    pub fn item_key(&self, item: &Item, meaning: &impl Fn(NameId) -> u64) -> u64 {
        let mix = |key, atom: &Atom| {
            if let Atom::Name(id) = *atom { hash((key, meaning(id))) } else { key }
        };
        self.atoms(item).iter().fold(item.words, mix)
    }

    pub fn line_key(&self, line: &Line, meaning: &impl Fn(NameId) -> u64) -> u64 {
        line.key(self.items(line).iter().map(|item| self.item_key(item, meaning)))
    }

    /// A hash of the line in which all names of a kind are alike.
    pub fn shape(&self, line: &Line) -> u64 {
        self.line_key(line, &|id| hash(self.names[id].kind))
    }

    pub fn words(&mut self, text: &'t str, role: Role) -> Line<'t> {
        let start = self.items.len();
        text.split_ascii_whitespace().for_each(|word| self.finish_item(word));
        self.line(text, role, text.split_ascii_whitespace().next().unwrap_or(""), start)
    }

    /// Adds a line to the body. `read` is given what follows its directive, if it has one.
    pub fn push_line(&mut self, text: &'t str, read: impl FnOnce(&mut Self, &'t str) -> Line<'t>) {
        let (start, (directive, code)) = (self.items.len(), split_directive(text));
        directive.into_iter().for_each(|directive| self.finish_item(directive));
        let line = read(self, code);
        self.body.push(Line { text, items: start..line.items.end, ..line });
    }

    /// The line whose items are those from `start` on.
    pub fn line(&self, text: &'t str, role: Role, head: &'t str, start: usize) -> Line<'t> {
        let line = Line { text, role, head, items: start..self.items.len(), has_names: false };
        let has_names = self.names_in(&line).next().is_some();
        Line { has_names, ..line }
    }

    pub fn mark_definitions(&mut self, start: usize) {
        self.items[start..].iter_mut().for_each(|item| item.defines = true);
    }

    /// Ends an item, which is made of the atoms pushed since the last.
    pub fn finish_item(&mut self, text: &'t str) {
        let first_atom = std::mem::replace(&mut self.open_atom, self.atoms.len());
        let mix =
            |key, atom: &Atom| if let Atom::Name(_) = atom { hash(key) } else { hash((key, atom)) };
        let words = match &self.atoms[first_atom..] {
            [] => hash(text),
            atoms => atoms.iter().fold(1, mix),
        };
        // There are fewer atoms than bytes, and an input's size fits in 32 bits.
        self.items.push(Item {
            text,
            defines: false,
            words,
            atoms: first_atom as u32..self.atoms.len() as u32,
        });
    }

    pub fn push_number(&mut self, number: u16) {
        self.atoms.push(Atom::Number(number));
    }

    pub fn push_text(&mut self, text: &'t str) {
        if !text.is_empty() {
            self.atoms.push(Atom::Word(text));
        }
    }

    pub fn push_name(&mut self, name: Name<'t>) {
        let id = *self.ids.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len() - 1
        });
        self.atoms.push(Atom::Name(id));
    }
}

/// A line from a CHECK directive other than `-NEXT` starts with its kind, such as `DAG: `.
pub fn split_directive(line: &str) -> (Option<&str>, &str) {
    let is_in_kind = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || "-{}".contains(c);
    let rest = line.trim_start_matches(is_in_kind);
    match rest.strip_prefix(": ").filter(|_| rest.len() < line.len()) {
        Some(code) => (Some(&line[..line.len() - rest.len()]), code),
        None => (None, line),
    }
}

pub fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}
