//! The nest of loops, by Havlak's algorithm. LLVM's counterpart is `MachineCycleInfo`: in reducible
//! code these are the natural loops, and a cycle with several entries is headed by the first that a
//! depth-first walk meets.

use bitvec::bitvec;
use bitvec::vec::BitVec;

use super::control::Orders;
use super::forest::{Forest, Preorder};
use crate::mir::{BlockId, Function};

/// A loop goes by its header.
pub struct Loops {
    order: Preorder,
    /// A block's parent heads the innermost loop around it that it does not head itself.
    nest: Forest,
    headers: BitVec,
}

impl Loops {
    pub fn of(func: &Function) -> Self {
        let Orders { pre, parents, .. } = Orders::of(func);
        let (order, walk) = (Preorder::new(pre), Forest::new(parents));
        let mut nest = vec![None; order.len()];
        let mut headers = bitvec![0; order.len()];
        // Leads from each block towards the header of the outermost loop found around it so far.
        let mut outer: Vec<usize> = (0..order.len()).collect();
        // The sources of the edges that enter each block, or its loop if it heads one.
        let mut entries = vec![Vec::new(); order.len()];
        for header in (0..order.len()).rev() {
            let predecessors = func[order.block(header)].predecessors.iter();
            let mut open: Vec<_> = predecessors.filter_map(|&from| order.number(from)).collect();
            while let Some(from) = open.pop() {
                if !walk.is_ancestor(header, from) {
                    entries[header].push(from);
                    continue;
                }
                headers.set(header, true);
                let member = outermost(&mut outer, from);
                if member != header {
                    (nest[member], outer[member]) = (Some(header), header);
                    open.append(&mut entries[member]);
                }
            }
        }
        Self { order, nest: Forest::new(nest), headers }
    }

    /// The loops that hold `block`, innermost first.
    pub fn around(&self, block: BlockId) -> impl Iterator<Item = BlockId> {
        std::iter::successors(self.order.number(block), |&inner| self.nest.parent(inner))
            .filter(|&node| self.headers[node])
            .map(|header| self.order.block(header))
    }

    pub fn contains(&self, header: BlockId, block: BlockId) -> bool {
        let numbers = self.order.number(header).zip(self.order.number(block));
        numbers.is_some_and(|(header, block)| {
            self.headers[header] && self.nest.is_ancestor(header, block)
        })
    }

    /// The loops that control leaves between two blocks, innermost first.
    pub fn left_between(&self, from: BlockId, to: BlockId) -> impl Iterator<Item = BlockId> {
        self.around(from).take_while(move |&header| !self.contains(header, to))
    }
}

/// Halves the path as it goes.
fn outermost(outer: &mut [usize], mut node: usize) -> usize {
    while outer[node] != node {
        outer[node] = outer[outer[node]];
        node = outer[node];
    }
    node
}
