//! Interned names, so that operands stay small and `Copy`.

use std::num::NonZeroU32;
use std::ops::Index;
use std::sync::Arc;

use rustc_hash::FxHashMap;

/// A string in one function's [`Names`]. Within that function, equal strings have equal symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C, packed(2))]
pub struct Symbol(NonZeroU32);

#[derive(Clone, Debug, Default)]
pub struct Names {
    strings: Vec<Arc<str>>,
    symbols: FxHashMap<Arc<str>, Symbol>,
}

impl Names {
    pub fn len(&self) -> usize {
        self.strings.len()
    }

    pub fn intern(&mut self, name: &str) -> Symbol {
        if let Some(&symbol) = self.symbols.get(name) {
            return symbol;
        }
        let symbol = Symbol(NonZeroU32::MIN.saturating_add(self.strings.len() as u32));
        let name = Arc::<str>::from(name);
        self.strings.push(name.clone());
        self.symbols.insert(name, symbol);
        symbol
    }
}

impl Index<Symbol> for Names {
    type Output = str;

    fn index(&self, symbol: Symbol) -> &str {
        &self.strings[symbol.0.get() as usize - 1]
    }
}

/// How the IR module refers to a value, a block or a global: by name, or by number if it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IrName {
    Named(Symbol),
    Numbered(u32),
}
