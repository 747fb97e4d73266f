//! Where new instructions go, and what can run after an instruction.

use bitvec::bitvec;

use crate::diagnostic::Span;
use crate::edit::builder::Builder;
use crate::mir::{Context, Cursor, Function, InstFlags, InstId, Position, Symbol};

/// A position, and the locations that what is inserted there takes.
#[derive(Clone, Copy)]
pub struct Place {
    pub position: Position,
    pub debug_location: Option<Symbol>,
    pub span: Span,
}

impl Place {
    /// Just before `inst`, and on its behalf.
    pub fn before(func: &Function, inst: InstId) -> Self {
        let (debug_location, span) = (func[inst].debug_location, func[inst].span);
        Self { position: func.before(inst), debug_location, span }
    }

    /// At `position`, with no debug location.
    pub fn at(func: &Function, position: Position) -> Self {
        let span = position.before.map_or(func[position.block].span, |inst| func[inst].span);
        Self { position, debug_location: None, span }
    }

    #[inline]
    pub fn builder<'f>(self, cx: &Context<'f>, func: &'f mut Function) -> Builder<'f> {
        let Self { position, debug_location, span } = self;
        Builder::new(cx, Cursor { func, position, flags: InstFlags::empty(), debug_location, span })
    }
}

/// Every instruction that can run after one of `starts`, which are in the order of the function.
pub fn following(func: &Function, starts: impl IntoIterator<Item = InstId>) -> Vec<InstId> {
    let (mut found, mut pending, mut last) = (Vec::new(), Vec::new(), None);
    for after in starts.into_iter().map(|start| func.after(start)) {
        if last.replace(after.block) != Some(after.block) {
            found.extend(func.bundles_after(after));
            pending.extend(func[after.block].successor_blocks());
        }
    }
    let mut seen = bitvec![0; func.blocks().len()];
    while let Some(block) = pending.pop() {
        if !seen.replace(func[block].number, true) {
            found.extend(func.bundles(block));
            pending.extend(func[block].successor_blocks());
        }
    }
    found
}
