//! Dominators, by the Semi-NCA algorithm. LLVM's counterpart is `MachineDominatorTree`.

use super::control::Orders;
use super::forest::{Forest, Preorder};
use crate::mir::{BlockId, Function, InstId};

/// An unreachable block neither dominates nor is dominated.
pub struct Dominators {
    order: Preorder,
    tree: Forest,
}

impl Dominators {
    pub fn of(func: &Function) -> Self {
        let Orders { pre, mut parents, .. } = Orders::of(func);
        let order = Preorder::new(pre);
        let semidominators = semidominators(func, &order, &parents);
        for (node, semidominator) in semidominators.into_iter().enumerate() {
            parents[node] = std::iter::successors(parents[node], |&above| parents[above])
                .find(|&above| above <= semidominator);
        }
        Self { order, tree: Forest::new(parents) }
    }

    /// None for the entry.
    pub fn immediate(&self, block: BlockId) -> Option<BlockId> {
        Some(self.order.block(self.tree.parent(self.order.number(block)?)?))
    }

    /// Whether every path from the entry to `block` passes `dominator`, which may be `block`.
    pub fn dominates(&self, dominator: BlockId, block: BlockId) -> bool {
        let numbers = self.order.number(dominator).zip(self.order.number(block));
        numbers.is_some_and(|(dominator, block)| self.tree.is_ancestor(dominator, block))
    }

    /// Whether `earlier` has run whenever `later` is reached.
    pub fn dominates_inst(&self, func: &Function, earlier: InstId, later: InstId) -> bool {
        let (from, to) = (func.block_of(earlier), func.block_of(later));
        self.dominates(from, to) && (from != to || func.comes_before(earlier, later))
    }
}

/// For each node, the lowest one from which a path leads to it through higher nodes only.
fn semidominators(func: &Function, order: &Preorder, parents: &[Option<usize>]) -> Vec<usize> {
    let mut semidominators: Vec<usize> = (0..order.len()).collect();
    // A shortcut up the depth-first tree, and the lowest semidominator among the nodes it skips.
    let mut shortcuts: Vec<usize> = parents.iter().map(|parent| parent.unwrap_or(0)).collect();
    let mut lowest = semidominators.clone();
    let mut path = Vec::new();
    for node in (1..order.len()).rev() {
        let predecessors = &func[order.block(node)].predecessors;
        for from in predecessors.iter().filter_map(|&block| order.number(block)) {
            let mut top = from;
            while top > node && shortcuts[top] > node {
                path.push(top);
                top = shortcuts[top];
            }
            while let Some(below) = path.pop() {
                lowest[below] = lowest[below].min(lowest[top]);
                shortcuts[below] = shortcuts[top];
                top = below;
            }
            semidominators[node] = semidominators[node].min(lowest[from]);
        }
        lowest[node] = semidominators[node];
    }
    semidominators
}
