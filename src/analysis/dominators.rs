//! Dominators, by the Semi-NCA algorithm. LLVM's counterpart is `MachineDominatorTree`.

use rustc_hash::FxHashSet;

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
        let Orders { pre, parents, .. } = Orders::of(func);
        let order = Preorder::new(pre);
        let tree = dominator_tree(parents, |node| {
            func[order.block(node)].predecessors.iter().filter_map(|&block| order.number(block))
        });
        Self { order, tree }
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

/// LLVM's counterpart is `MachinePostDominatorTree`. An endless loop gets an exit at its far end.
pub struct PostDominators {
    /// By block number. Node 0 stands for the function's end.
    nodes: Vec<usize>,
    tree: Forest,
}

impl PostDominators {
    pub fn of(func: &Function) -> Self {
        let mut nodes = vec![0; func.blocks().len()];
        let (mut blocks, mut parents) = (Vec::new(), vec![None]);
        let exits = func.blocks().iter().filter(|&&block| func[block].successors.is_empty());
        for &start in exits.chain(func.blocks()) {
            let (mut last, mut seen) = (start, FxHashSet::default());
            let mut open = vec![start];
            while let Some(block) = open.pop() {
                if nodes[func[block].number] == 0 && seen.insert(block) {
                    last = block;
                    open.extend(func[block].successor_blocks());
                }
            }
            let mut open = vec![(last, 0)];
            while let Some((block, parent)) = open.pop() {
                if nodes[func[block].number] == 0 {
                    nodes[func[block].number] = parents.len();
                    open.extend(func[block].predecessors.iter().map(|&from| (from, parents.len())));
                    parents.push(Some(parent));
                    blocks.push((block, parent == 0));
                }
            }
        }
        let tree = dominator_tree(parents, |node| {
            let (block, is_exit) = blocks[node - 1];
            let successors = func[block].successor_blocks().map(|to| nodes[func[to].number]);
            successors.chain(is_exit.then_some(0))
        });
        Self { nodes, tree }
    }

    /// Whether every path from `block` to the end passes `later`, which may be `block`.
    pub fn post_dominates(&self, func: &Function, later: BlockId, block: BlockId) -> bool {
        self.tree.is_ancestor(self.nodes[func[later].number], self.nodes[func[block].number])
    }
}

/// From the parents of a depth-first walk, whose preorder numbers the nodes.
fn dominator_tree<I: Iterator<Item = usize>>(
    mut parents: Vec<Option<usize>>,
    predecessors: impl Fn(usize) -> I,
) -> Forest {
    for (node, semidominator) in semidominators(&parents, predecessors).into_iter().enumerate() {
        parents[node] = std::iter::successors(parents[node], |&above| parents[above])
            .find(|&above| above <= semidominator);
    }
    Forest::new(parents)
}

/// For each node, the lowest one from which a path leads to it through higher nodes only.
fn semidominators<I: Iterator<Item = usize>>(
    parents: &[Option<usize>],
    predecessors: impl Fn(usize) -> I,
) -> Vec<usize> {
    let mut semidominators: Vec<usize> = (0..parents.len()).collect();
    // A shortcut up the depth-first tree, and the lowest semidominator among the nodes it skips.
    let mut shortcuts: Vec<usize> = parents.iter().map(|parent| parent.unwrap_or(0)).collect();
    let mut lowest = semidominators.clone();
    let mut path = Vec::new();
    for node in (1..parents.len()).rev() {
        for from in predecessors(node) {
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
