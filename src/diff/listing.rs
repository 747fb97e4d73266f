//! One side of a function, as lines of operands made of words and names.

use std::hash::{BuildHasher, Hash};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::Ignored;
use super::lexer::{self, Instruction, Name};

/// An index into [`Listing::names`].
pub type NameId = usize;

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
    ignored: Ignored,
}

impl<'t> Listing<'t> {
    /// `header` has a `key: value` on each line, where a key that starts with `%` is a name.
    pub fn new(header: &'t str, body: &'t str, ignored: Ignored) -> Self {
        const BYTES_PER_ITEM: usize = 12;
        let items = Vec::with_capacity((header.len() + body.len()) / BYTES_PER_ITEM);
        let mut listing = Self { ignored, items, ..Self::default() };
        for text in header.lines() {
            if text.starts_with('%') {
                let line = listing.keyed(text, Role::Declaration);
                listing.declarations.push(line);
            } else {
                let line = listing.keyed(text, Role::Setting);
                listing.header.push(line);
            }
        }
        for text in body.lines() {
            let line = match text.trim_ascii_start() {
                "" => continue,
                start if start.starts_with("bb.") => listing.label(text),
                start if start.starts_with("successors:") => listing.keyed(text, Role::Setting),
                start if start.starts_with("liveins:") && ignored.contains(Ignored::LIVE_INS) => {
                    continue;
                }
                start if start.starts_with("liveins:") => listing.keyed(text, Role::LiveIns),
                _ => listing.instruction(text),
            };
            listing.body.push(line);
        }
        listing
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

    fn label(&mut self, text: &'t str) -> Line<'t> {
        let (start, first_atom) = (self.items.len(), self.atoms.len());
        let mut rest = text.trim_ascii();
        if let Some((name, attributes)) = lexer::name_at(rest) {
            self.push_name(name);
            rest = attributes;
        }
        self.push_text(rest);
        self.finish_item(text.trim_ascii(), first_atom);
        self.mark_definitions(start);
        self.line(text, Role::Label, "", start)
    }

    fn keyed(&mut self, text: &'t str, role: Role) -> Line<'t> {
        let start = self.items.len();
        let (key, values) = text.trim_ascii().split_once(':').unwrap_or((text, ""));
        self.push_item(key);
        self.mark_definitions(start);
        lexer::operands(values).for_each(|value| self.push_item(value));
        self.line(text, role, key, start)
    }

    fn instruction(&mut self, text: &'t str) -> Line<'t> {
        let start = self.items.len();
        let Instruction { defs, flags, opcode, operands, memory } = Instruction::of(text);
        lexer::operands(defs).for_each(|def| self.push_item(def));
        self.mark_definitions(start);
        lexer::words(flags).for_each(|flag| self.push_item(flag));
        self.finish_item(opcode, self.atoms.len());
        lexer::operands(operands).for_each(|operand| self.push_item(operand));
        if !self.ignored.contains(Ignored::MEMORY) {
            lexer::operands(memory).for_each(|access| self.push_item(access));
        }
        self.line(text, Role::Instruction, opcode, start)
    }

    /// The line whose items are those from `start` on.
    fn line(&self, text: &'t str, role: Role, head: &'t str, start: usize) -> Line<'t> {
        let line = Line { text, role, head, items: start..self.items.len(), has_names: false };
        let has_names = self.names_in(&line).next().is_some();
        Line { has_names, ..line }
    }

    fn mark_definitions(&mut self, start: usize) {
        self.items[start..].iter_mut().for_each(|item| item.defines = true);
    }

    fn push_item(&mut self, text: &'t str) {
        let first_atom = self.atoms.len();
        if let Some((number, comment)) = lexer::inline_asm_flag(text) {
            self.atoms.extend([Atom::Number(number), Atom::Word(comment)]);
        } else if self.ignored.intersects(Ignored::LIVENESS | Ignored::REGISTER_NAMES) {
            lexer::words(text).for_each(|word| self.push_word(word));
        } else {
            let rest = self.push_symbolic(text);
            if rest.len() < text.len() {
                self.push_text(rest);
            }
        }
        self.finish_item(text, first_atom);
    }

    fn finish_item(&mut self, text: &'t str, first_atom: usize) {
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

    /// Takes `text` up to the end of its last symbolic name, and returns the rest.
    fn push_symbolic(&mut self, mut text: &'t str) -> &'t str {
        while let Some((before, name, after)) = lexer::symbolic_name(text) {
            self.push_text(before);
            self.push_name(name);
            text = after;
        }
        text
    }

    fn push_word(&mut self, word: &'t str) {
        if self.ignored.contains(Ignored::LIVENESS)
            && matches!(word, "killed" | "dead" | "undef" | "renamable")
        {
            return;
        }
        let (mut rest, mut joint) = (word, "$");
        // Part by part, so that a tuple follows the renaming of the registers in it.
        while self.ignored.contains(Ignored::REGISTER_NAMES)
            && let Some((name, after)) = rest.strip_prefix(joint).and_then(lexer::physical_name)
        {
            self.push_text(joint);
            self.push_name(name);
            (rest, joint) = (after, "_");
        }
        let rest = self.push_symbolic(rest);
        self.push_text(rest);
    }

    fn push_text(&mut self, text: &'t str) {
        if !text.is_empty() {
            self.atoms.push(Atom::Word(text));
        }
    }

    fn push_name(&mut self, name: Name<'t>) {
        let id = *self.ids.entry(name).or_insert_with(|| {
            self.names.push(name);
            self.names.len() - 1
        });
        self.atoms.push(Atom::Name(id));
    }
}

pub fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}
