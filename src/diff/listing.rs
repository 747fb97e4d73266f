//! One side of a function, as lines of operands made of words and names.

use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashMap, FxHasher};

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
    atoms: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Line<'t> {
    pub text: &'t str,
    pub role: Role,
    /// The opcode or the key. Lines with the same head are likely to be versions of each other.
    pub head: &'t str,
    items: Range<usize>,
}

#[derive(Default)]
pub struct Listing<'t> {
    pub declarations: Vec<Line<'t>>,
    pub header: Vec<Line<'t>>,
    pub body: Vec<Line<'t>>,
    pub names: Vec<Name<'t>>,
    pub ids: FxHashMap<Name<'t>, NameId>,
    items: Vec<Item<'t>>,
    atoms: Vec<Atom<'t>>,
    ignored: Ignored,
}

impl<'t> Listing<'t> {
    /// `header` has a `key: value` on each line, where a key that starts with `%` is a name.
    pub fn new(header: &'t str, body: &'t str, ignored: Ignored) -> Self {
        let mut listing = Self { ignored, ..Self::default() };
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
                start if start.starts_with("liveins:") && ignored.contains(Ignored::LIVE_INS) => continue,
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
        &self.atoms[item.atoms.clone()]
    }

    /// Each name on `line`, and whether the line defines it.
    pub fn names_in(&self, line: &Line) -> impl Iterator<Item = (NameId, bool)> {
        self.items(line).iter().flat_map(|item| {
            self.atoms(item)
                .iter()
                .filter_map(|atom| if let Atom::Name(id) = *atom { Some((id, item.defines)) } else { None })
        })
    }

    /// Each declaration, with its subject.
    pub fn declared(&self) -> impl DoubleEndedIterator<Item = (NameId, &Line<'t>)> {
        self.declarations.iter().filter_map(|line| Some((self.names_in(line).next()?.0, line)))
    }

    /// A hash of the item in which each name counts as `meaning` says.
    pub fn item_key(&self, item: &Item, meaning: &impl Fn(NameId) -> u64) -> u64 {
        let mut hasher = FxHasher::default();
        for atom in self.atoms(item) {
            match *atom {
                Atom::Name(id) => meaning(id).hash(&mut hasher),
                _ => atom.hash(&mut hasher),
            }
        }
        hasher.finish()
    }

    pub fn line_key(&self, line: &Line, meaning: &impl Fn(NameId) -> u64) -> u64 {
        let keys = self.items(line).iter().map(|item| self.item_key(item, meaning));
        match line.role {
            Role::LiveIns => keys.fold(0, u64::wrapping_add),
            _ => keys.fold(0, |line, item| hash((line, item))),
        }
    }

    /// A hash of the line in which all names of a kind are alike.
    pub fn shape(&self, line: &Line) -> u64 {
        self.line_key(line, &|id| hash(self.names[id].kind))
    }

    fn label(&mut self, text: &'t str) -> Line<'t> {
        let start = self.items.len();
        self.push_definition(text.trim_ascii());
        Line { text, role: Role::Label, head: "", items: start..self.items.len() }
    }

    fn keyed(&mut self, text: &'t str, role: Role) -> Line<'t> {
        let start = self.items.len();
        let (key, values) = text.trim_ascii().split_once(':').unwrap_or((text, ""));
        self.push_definition(key);
        lexer::operands(values).for_each(|value| self.push_item(value));
        Line { text, role, head: key, items: start..self.items.len() }
    }

    fn instruction(&mut self, text: &'t str) -> Line<'t> {
        let start = self.items.len();
        let Instruction { defs, flags, opcode, operands, memory } = Instruction::of(text);
        lexer::operands(defs).for_each(|def| self.push_definition(def));
        lexer::words(flags).chain(lexer::words(opcode)).for_each(|word| self.push_item(word));
        lexer::operands(operands).for_each(|operand| self.push_item(operand));
        if !self.ignored.contains(Ignored::MEMORY) {
            lexer::operands(memory).for_each(|access| self.push_item(access));
        }
        Line { text, role: Role::Instruction, head: opcode, items: start..self.items.len() }
    }

    fn push_definition(&mut self, text: &'t str) {
        let atoms = self.push_atoms(text);
        self.items.push(Item { text, defines: true, atoms });
    }

    fn push_item(&mut self, text: &'t str) {
        let atoms = self.push_atoms(text);
        self.items.push(Item { text, defines: false, atoms });
    }

    fn push_atoms(&mut self, mut text: &'t str) -> Range<usize> {
        let start = self.atoms.len();
        if let Some((number, comment)) = lexer::inline_asm_flag(text) {
            self.atoms.push(Atom::Number(number));
            text = comment;
        }
        lexer::words(text).for_each(|word| self.push_word(word));
        start..self.atoms.len()
    }

    fn push_word(&mut self, word: &'t str) {
        if self.ignored.contains(Ignored::LIVENESS) && matches!(word, "killed" | "dead" | "undef" | "renamable") {
            return;
        }
        if let Some((before, name, after)) = lexer::symbolic_name(word) {
            self.push_text(before);
            self.push_name(name);
            return self.push_text(after);
        }
        let mut rest = word;
        // Part by part, so that a tuple follows the renaming of the registers in it.
        while self.ignored.contains(Ignored::REGISTER_NAMES)
            && let Some((name, after)) =
                rest.strip_prefix(if rest.len() == word.len() { '$' } else { '_' }).and_then(lexer::physical_name)
        {
            if rest.len() < word.len() {
                self.push_text("_");
            }
            self.push_name(name);
            rest = after;
        }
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
