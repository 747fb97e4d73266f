//! Places between instructions, and the cursor that inserts there.

use super::{BlockId, Function, Inst, InstFlags, InstId, Symbol};
use crate::diagnostic::Span;

/// The gap before an instruction, or at a block's end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Position {
    pub block: BlockId,
    pub before: Option<InstId>,
}

impl Position {
    pub fn end_of(block: BlockId) -> Self {
        Self { block, before: None }
    }
}

/// Inserts instructions in order at one position, and stamps each with its flags and locations.
pub struct Cursor<'f> {
    pub func: &'f mut Function,
    pub position: Position,
    pub flags: InstFlags,
    pub debug_location: Option<Symbol>,
    pub span: Span,
}

impl Function {
    pub fn start_of(&self, block: BlockId) -> Position {
        Position { block, before: self.first_inst(block) }
    }

    pub fn before(&self, inst: InstId) -> Position {
        Position { block: self.block_of(inst), before: Some(inst) }
    }

    pub fn after(&self, inst: InstId) -> Position {
        Position { block: self.block_of(inst), before: self.next_inst(inst) }
    }

    /// The instruction that ends at `position`.
    pub fn inst_before(&self, position: Position) -> Option<InstId> {
        position.before.map_or_else(|| self.last_inst(position.block), |inst| self.prev_inst(inst))
    }

    /// A cursor with no flags and no debug location. Messages about what it inserts point at the
    /// line after it.
    pub fn cursor(&mut self, position: Position) -> Cursor<'_> {
        let span = position.before.map_or(self[position.block].span, |inst| self[inst].span);
        Cursor { func: self, position, flags: InstFlags::empty(), debug_location: None, span }
    }
}

impl Cursor<'_> {
    /// Takes the debug location and the line of `inst`.
    #[must_use]
    pub fn located_as(self, inst: InstId) -> Self {
        let Inst { debug_location, span, .. } = self.func[inst];
        Self { debug_location, span, ..self }
    }

    #[inline]
    pub fn insert(&mut self, mut inst: Inst) -> InstId {
        inst.flags |= self.flags;
        inst.debug_location = self.debug_location;
        inst.span = self.span;
        self.func.insert(self.position, inst)
    }
}
