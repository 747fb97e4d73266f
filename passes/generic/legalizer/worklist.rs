//! A stack of instructions, each at most once.

use slotmap::SecondaryMap;

use crate::mir::InstId;

#[derive(Default)]
pub struct Worklist {
    stack: Vec<InstId>,
    /// Where each member lies. Other entries of the stack were removed, and are skipped when they
    /// come up.
    depths: SecondaryMap<InstId, usize>,
}

impl Worklist {
    pub fn with_capacity(insts: usize) -> Self {
        Self { stack: Vec::with_capacity(insts), depths: SecondaryMap::with_capacity(insts) }
    }

    pub fn is_empty(&self) -> bool {
        self.depths.is_empty()
    }

    /// A member keeps its place.
    pub fn push(&mut self, id: InstId) {
        if !self.depths.contains_key(id) {
            self.depths.insert(id, self.stack.len());
            self.stack.push(id);
        }
    }

    pub fn remove(&mut self, id: InstId) {
        self.depths.remove(id);
    }

    pub fn pop(&mut self) -> Option<InstId> {
        loop {
            let id = self.stack.pop()?;
            if self.depths.get(id) == Some(&self.stack.len()) {
                self.depths.remove(id);
                return Some(id);
            }
        }
    }
}
