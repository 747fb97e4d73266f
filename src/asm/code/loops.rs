//! The comments that place a block in the nest of natural loops.

use crate::analysis::control::Orders;
use crate::analysis::dominators::Dominators;
use crate::asm::stream::Stream;
use crate::mir::{BlockId, Function};

/// A loop goes by its header, and a block by its place in the function.
pub struct LoopNest(Vec<Node>);

#[derive(Clone, Default)]
struct Node {
    /// The innermost loop around it that it does not head.
    parent: Option<usize>,
    /// How many loops hold it, if it heads one.
    depth: Option<usize>,
    /// The loops directly within its own, in reverse postorder.
    children: Vec<usize>,
}

impl LoopNest {
    /// None if no edge leads back.
    pub fn of(func: &Function) -> Option<Self> {
        let place = |block: BlockId| func[block].number;
        let leads_back =
            |&from: &BlockId| func[from].successor_blocks().any(|to| place(to) <= place(from));
        if !func.blocks().iter().any(leads_back) {
            return None;
        }
        let (post, dominators) = (Orders::of(func).post, Dominators::of(func));
        let mut nodes = vec![Node::default(); func.blocks().len()];
        // Leads from each reachable block towards the outermost loop found around it so far.
        let mut outer = vec![None; nodes.len()];
        post.iter().for_each(|&block| outer[place(block)] = Some(place(block)));
        for &header in &post {
            let latches = func[header].predecessors.iter().copied();
            let mut open = Vec::from_iter(latches.filter(|&it| dominators.dominates(header, it)));
            while let Some(block) = open.pop() {
                let Some(member) = outermost(&mut outer, place(block)) else { continue };
                nodes[place(header)].depth = Some(1);
                if member != place(header) {
                    (nodes[member].parent, outer[member]) =
                        (Some(place(header)), Some(place(header)));
                    open.extend(&func[func.blocks()[member]].predecessors);
                }
            }
        }
        for header in post.iter().rev().map(|&block| place(block)) {
            if let Node { parent: Some(parent), depth: Some(_), .. } = nodes[header] {
                nodes[header].depth = nodes[parent].depth.map(|depth| depth + 1);
                nodes[parent].children.push(header);
            }
        }
        Some(Self(nodes))
    }

    pub fn describe(&self, func: &Function, block: BlockId, function: usize, out: &mut Stream) {
        let Self(nodes) = self;
        let facts = |header: usize| {
            let label = format!("BB{function}_{}", func[func.blocks()[header]].label);
            (label, nodes[header].depth.unwrap_or(0))
        };
        let node = &nodes[func[block].number];
        let Some(depth) = node.depth else {
            if let Some((label, depth)) = node.parent.map(facts) {
                out.comment(format_args!("  in Loop: Header={label} Depth={depth}"));
            }
            return;
        };
        let parents = Vec::from_iter(std::iter::successors(node.parent, |&it| nodes[it].parent));
        for (label, depth) in parents.into_iter().rev().map(facts) {
            out.comment(format_args!("{}Parent Loop {label} Depth={depth}", "  ".repeat(depth)));
        }
        let inner = if node.children.is_empty() { "Inner " } else { "" };
        let indent = "  ".repeat(depth - 1);
        out.comment(format_args!("=>{indent}This {inner}Loop Header: Depth={depth}"));
        let mut open = Vec::from_iter(node.children.iter().rev());
        while let Some(&child) = open.pop() {
            let (label, depth) = facts(child);
            out.comment(format_args!("{}Child Loop {label} Depth {depth}", "  ".repeat(depth)));
            open.extend(nodes[child].children.iter().rev());
        }
    }
}

/// Halves the path as it goes. None for a block that is never reached.
fn outermost(outer: &mut [Option<usize>], mut block: usize) -> Option<usize> {
    while outer[block]? != block {
        outer[block] = outer[outer[block]?];
        block = outer[block]?;
    }
    Some(block)
}
