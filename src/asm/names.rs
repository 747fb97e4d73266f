//! What the module's globals are called in assembly. LLVM's counterpart is `Mangler`.

use std::borrow::Cow;
use std::fmt::{self, Display, Write};

use rustc_hash::FxHashMap;

use super::Result;
use crate::mir::Linkage;
use crate::text::{File, GlobalSymbol, push_name};

/// Starts the name of a symbol that stays out of the object file.
pub const PRIVATE: &str = ".L";

pub struct Globals<'f> {
    /// The functions, in the module's order, then the variables and aliases.
    pub all: Vec<GlobalSymbol<'f>>,
    indices: FxHashMap<Cow<'f, str>, usize>,
}

impl<'f> Globals<'f> {
    pub fn of(file: &File<'f>) -> Result<Self> {
        let all = file.ir().symbols()?;
        let indices = all.iter().map(|global| global.name.clone()).zip(0..).collect();
        Ok(Self { all, indices })
    }

    pub fn index(&self, name: &str) -> Option<usize> {
        self.indices.get(name).copied()
    }

    pub fn get(&self, name: &str) -> Option<&GlobalSymbol<'f>> {
        self.index(name).map(|index| &self.all[index])
    }

    /// None for a global that goes by a number, which only [`Names`] can name.
    pub fn symbol<'n>(&self, name: &'n str) -> Option<Cow<'n, str>> {
        (!is_number(name)).then(|| self.prefixed(name, name.into()))
    }

    fn prefixed<'n>(&self, name: &'n str, stem: Cow<'n, str>) -> Cow<'n, str> {
        match (name.strip_prefix('\x01'), self.get(name).map(|global| global.facts.linkage)) {
            (Some(verbatim), _) => verbatim.into(),
            (None, Some(Linkage::Private)) => format!("{PRIVATE}{stem}").into(),
            (None, _) => stem,
        }
    }
}

/// Also names the globals that go by numbers, in the order in which they are asked for.
pub struct Names<'g> {
    pub globals: &'g Globals<'g>,
    numbered: FxHashMap<String, usize>,
}

impl<'g> Names<'g> {
    pub fn new(globals: &'g Globals<'g>) -> Self {
        Self { globals, numbered: FxHashMap::default() }
    }

    pub fn symbol<'n>(&mut self, name: &'n str) -> Cow<'n, str> {
        self.globals.symbol(name).unwrap_or_else(|| {
            let next = self.numbered.len() + 1;
            let number = *self.numbered.entry(name.to_owned()).or_insert(next);
            self.globals.prefixed(name, format!("__unnamed_{number}").into())
        })
    }
}

pub fn is_number(name: &str) -> bool {
    name.bytes().all(|byte| byte.is_ascii_digit())
}

/// A symbol, in quotes if the assembler needs them.
#[derive(Clone, Copy)]
pub struct Quoted<'a>(pub &'a str);

impl Quoted<'_> {
    pub fn is_bare(self) -> bool {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_$.".contains(&byte);
        !self.0.is_empty() && self.0.bytes().all(is_plain)
    }
}

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_bare() {
            return f.write_str(self.0);
        }
        f.write_char('"')?;
        self.0.chars().try_for_each(|character| match character {
            '\n' => f.write_str("\\n"),
            '"' | '\\' => write!(f, "\\{character}"),
            _ => f.write_char(character),
        })?;
        f.write_char('"')
    }
}

/// A global as the IR spells it.
pub fn in_ir(name: &str) -> String {
    let mut text = String::from("@");
    if is_number(name) {
        text.push_str(name)
    } else {
        push_name(&mut text, name)
    }
    text
}
