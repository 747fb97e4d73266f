//! Undoes register allocation: joins each use of a register with the definitions that reach it.
//!
//! Such a web can move to any free register without a change of meaning, unless something outside
//! the function knows where it is. So two functions whose lines are equal web for web are the same
//! function, allocated in two ways.

use rustc_hash::{FxHashMap, FxHashSet};

use super::convention::{Claim, Exit, Signature};
use super::syntax::{self, Instruction, Register, Role, Statement};
use crate::diff::align::NameKind;

pub struct Webs {
    /// For each register of each operand of each instruction, in order: which of that register's
    /// webs it is in, and that web's claim.
    pub mentions: Vec<(u32, Claim)>,
}

impl Webs {
    /// None if the code hides some of its control flow or of the registers that it uses.
    pub fn of(lines: &[(&str, Statement)], signature: Signature) -> Option<Self> {
        let mut builder = Builder { signature, ..Builder::default() };
        builder.start_block(Entry::FallThrough);
        let mut is_inline = false;
        for (text, statement) in lines {
            let text = text.trim_ascii_start();
            is_inline =
                text.starts_with(";;#ASMSTART") || is_inline && !text.starts_with(";;#ASMEND");
            match statement {
                Statement::Label(name) => builder.label(name),
                Statement::Instruction(instruction) if is_opaque(instruction) => return None,
                Statement::Instruction(instruction) => builder.instruction(instruction),
                // Tests use a comment in inline assembly to stand for any instruction.
                Statement::Other if is_inline && text.starts_with(';') => {
                    for register in syntax::registers(text).flat_map(|(_, registers)| registers) {
                        let node = builder.in_all_lanes(builder.blocks.len() - 1, register);
                        builder.nodes[node].claim = Claim::Certain;
                    }
                }
                // Firmware that preloads a kernel's arguments starts it here, past the code that
                // would load them.
                Statement::Other if syntax::words(text).eq([".p2align", "8"]) => {
                    builder.start_block(Entry::Outside);
                }
                Statement::Other if emits_nothing(text) => {}
                Statement::Other => return None,
            }
        }
        builder.leave(Exit::Jump);
        builder.finish()
    }
}

fn emits_nothing(line: &str) -> bool {
    const HARMLESS: [&str; 7] = [";", ".p2align", ".cfi_", ".loc", ".amdhsa_", ".set", ".type"];
    line.is_empty() || HARMLESS.iter().any(|start| line.starts_with(start))
}

/// Whether it takes a register's number or a jump's target from data.
fn is_opaque(instruction: &Instruction) -> bool {
    let is_opaque_operand = |text: &str| {
        let is_range = matches!(text.as_bytes(), [b'v' | b's' | b'a', b'[', ..]);
        text.contains(".Lpost_") || is_range && syntax::registers(text).next().is_none()
    };
    let is_suspect = instruction.mnemonic.contains("rel") || instruction.mnemonic.starts_with("s_");
    is_suspect
        && instruction.is_any(&["movrel", "swaprel", "gpr_idx", "vgpr_msb", "add_pc", "_fork"])
        || instruction.operands.iter().any(|operand| is_opaque_operand(operand.text))
}

type NodeId = usize;
type BlockId = usize;

/// A definition, or a register's value on entry to a block.
struct Node {
    parent: NodeId,
    register: Register,
    claim: Claim,
    is_read: bool,
    /// It is the whole of an instruction's result, so something is meant to read it.
    is_sole_result: bool,
}

/// Blocks also end at calls and where EXEC changes.
struct Block {
    predecessors: Vec<BlockId>,
    /// Code that we do not see has had the registers last.
    is_entered_from_outside: bool,
    is_reachable: bool,
}

#[derive(PartialEq)]
enum Entry {
    FallThrough,
    Outside,
    Nowhere,
}

#[derive(Default)]
struct Builder<'t> {
    signature: Signature,
    nodes: Vec<Node>,
    mentions: Vec<NodeId>,
    blocks: Vec<Block>,
    live_ins: FxHashMap<(BlockId, Register), NodeId>,
    last_defs: FxHashMap<(BlockId, Register), NodeId>,
    /// The live-ins that have yet to be joined with what the predecessors hold.
    pending: Vec<(BlockId, NodeId)>,
    /// Values that are read whatever lanes wrote them.
    read_across_lanes: Vec<(BlockId, NodeId)>,
    labels: FxHashMap<&'t str, BlockId>,
    branches: Vec<(BlockId, &'t str)>,
    exits: Vec<(BlockId, Exit)>,
    /// The first block that follows a change of EXEC.
    first_masked: Option<BlockId>,
}

impl<'t> Builder<'t> {
    fn start_block(&mut self, entry: Entry) {
        let previous = self.blocks.len().checked_sub(1).filter(|_| entry != Entry::Nowhere);
        let is_reachable =
            previous.map_or(self.blocks.is_empty(), |previous| self.blocks[previous].is_reachable);
        let predecessors = previous.filter(|_| is_reachable).into_iter().collect();
        let is_entered_from_outside = entry == Entry::Outside;
        let is_reachable = is_reachable || is_entered_from_outside;
        self.blocks.push(Block { predecessors, is_entered_from_outside, is_reachable });
    }

    fn label(&mut self, name: &'t str) {
        self.start_block(Entry::FallThrough);
        let block = self.blocks.len() - 1;
        self.blocks[block].is_reachable |= !name.starts_with(".Lfunc_end");
        self.labels.insert(name, block);
    }

    fn leave(&mut self, exit: Exit) {
        let block = self.blocks.len() - 1;
        self.exits.extend(self.blocks[block].is_reachable.then_some((block, exit)));
        self.start_block(if exit == Exit::Call { Entry::Outside } else { Entry::Nowhere });
    }

    fn instruction(&mut self, instruction: &Instruction<'t>) {
        let (block, mut results) = (self.blocks.len() - 1, Vec::new());
        let crosses_lanes = instruction.crosses_lanes();
        for operand in &instruction.operands {
            for (_, registers) in syntax::registers(operand.text) {
                let is_sole = registers.len() == 1 && results.is_empty();
                for register in registers {
                    let node = match operand.role {
                        Role::Def => self.add_node(register),
                        _ if crosses_lanes => self.in_all_lanes(block, register),
                        _ => self.value(block, register),
                    };
                    self.nodes[node].is_read |= operand.role == Role::Use;
                    if operand.role != Role::Use {
                        self.nodes[node].is_sole_result = is_sole;
                        results.push(node);
                    }
                    self.mentions.push(node);
                }
            }
        }
        for node in results {
            let earlier = self.last_defs.insert((block, self.nodes[node].register), node);
            // Only a tied operand that we do not know of can have wanted the earlier value.
            let is_unread = |&it: &NodeId| self.nodes[it].is_sole_result && !self.nodes[it].is_read;
            if let Some(earlier) = earlier.filter(is_unread) {
                self.join(earlier, node);
            }
        }
        self.follow_control(instruction);
    }

    fn follow_control(&mut self, instruction: &Instruction<'t>) {
        let first = instruction.operands.first().map_or("", |operand| operand.text);
        let last = instruction.operands.last().map_or("", |operand| operand.text);
        match instruction.mnemonic.strip_prefix("s_").unwrap_or("") {
            name if name.starts_with("endpgm") => self.start_block(Entry::Nowhere),
            "setpc_b64" | "set_pc_i64" if first == "s[30:31]" => self.leave(Exit::Return),
            "setpc_b64" | "set_pc_i64" => self.leave(Exit::Jump),
            "swappc_b64" | "swap_pc_i64" | "call_b64" | "call_i64" | "trap" => {
                self.leave(Exit::Call)
            }
            name if name.contains("branch") || name.starts_with("subvector") => {
                self.branches.push((self.blocks.len() - 1, last));
                self.start_block(if name == "branch" {
                    Entry::Nowhere
                } else {
                    Entry::FallThrough
                });
            }
            _ if instruction.writes_exec() => {
                self.first_masked.get_or_insert(self.blocks.len());
                self.start_block(Entry::FallThrough);
            }
            _ => {}
        }
    }

    fn add_node(&mut self, register: Register) -> NodeId {
        let (parent, claim) = (self.nodes.len(), Claim::None);
        self.nodes.push(Node { parent, register, claim, is_read: false, is_sole_result: false });
        parent
    }

    fn live_in(&mut self, block: BlockId, register: Register) -> NodeId {
        if let Some(&node) = self.live_ins.get(&(block, register)) {
            return node;
        }
        let node = self.add_node(register);
        self.live_ins.insert((block, register), node);
        self.pending.push((block, node));
        node
    }

    /// What the register holds after all of `block` that has been seen.
    fn value(&mut self, block: BlockId, register: Register) -> NodeId {
        match self.last_defs.get(&(block, register)) {
            Some(&node) => node,
            None => self.live_in(block, register),
        }
    }

    /// The same, for a reader that need not have the lanes of `block`.
    fn in_all_lanes(&mut self, block: BlockId, register: Register) -> NodeId {
        let node = self.value(block, register);
        if register.kind() != NameKind::Sgpr && self.last_defs.contains_key(&(block, register)) {
            self.read_across_lanes.push((block, node));
        }
        node
    }

    fn root(&mut self, mut node: NodeId) -> NodeId {
        while self.nodes[node].parent != node {
            self.nodes[node].parent = self.nodes[self.nodes[node].parent].parent;
            node = self.nodes[node].parent;
        }
        node
    }

    fn join(&mut self, one: NodeId, other: NodeId) {
        let (one, other) = (self.root(one), self.root(other));
        self.nodes[one.max(other)].parent = one.min(other);
    }

    fn finish(mut self) -> Option<Webs> {
        // Last first, so that one sweep follows a chain of loops that overlap.
        for (from, label) in std::mem::take(&mut self.branches).into_iter().rev() {
            let to = *self.labels.get(label)?;
            self.blocks[to].predecessors.push(from);
            if let Some(first) = self.first_masked.as_mut().filter(|first| from >= **first) {
                *first = to.min(*first);
            }
        }
        let written: FxHashSet<Register> = self.last_defs.keys().map(|&(_, it)| it).collect();
        for (block, exit) in std::mem::take(&mut self.exits) {
            for &register in &written {
                let claim = self.signature.claim(exit, register);
                if claim > Claim::None {
                    let node = self.in_all_lanes(block, register);
                    self.nodes[node].claim = self.nodes[node].claim.max(claim);
                }
            }
        }
        self.join_across_blocks();
        Some(self.number_webs())
    }

    fn join_across_blocks(&mut self) {
        loop {
            if let Some((block, node)) = self.read_across_lanes.pop() {
                // The lanes that were off keep what they had.
                if self.first_masked.is_some_and(|first| block >= first) {
                    let before = self.live_in(block, self.nodes[node].register);
                    self.join(node, before);
                }
                continue;
            }
            let Some((block, node)) = self.pending.pop() else { return };
            let register = self.nodes[node].register;
            // Under a mask, a vector register may seem live where it has yet to be written.
            let is_surely_live = register.kind() == NameKind::Sgpr || self.first_masked.is_none();
            let is_given = block == 0 && (is_surely_live || self.signature.may_be_given(register));
            if is_given || self.blocks[block].is_entered_from_outside {
                self.nodes[node].claim = Claim::Certain;
            }
            for at in 0..self.blocks[block].predecessors.len() {
                let earlier = self.in_all_lanes(self.blocks[block].predecessors[at], register);
                self.join(node, earlier);
            }
        }
    }

    fn number_webs(mut self) -> Webs {
        for node in 0..self.nodes.len() {
            let (root, Node { claim, is_read, .. }) = (self.root(node), &self.nodes[node]);
            let (claim, is_read) = (*claim, *is_read);
            let root = &mut self.nodes[root];
            (root.claim, root.is_read) = (root.claim.max(claim), root.is_read || is_read);
        }
        let mut counts: FxHashMap<Register, u32> = FxHashMap::default();
        let mut numbers = vec![None; self.nodes.len()];
        let mentions = std::mem::take(&mut self.mentions).into_iter().map(|node| {
            let root = self.root(node);
            let Node { register, claim, is_read, .. } = self.nodes[root];
            let number = *numbers[root].get_or_insert_with(|| {
                *counts.entry(register).and_modify(|count| *count += 1).or_insert(0)
            });
            // What nothing here reads was computed for somebody else.
            (number, if claim == Claim::Possible && !is_read { Claim::Certain } else { claim })
        });
        Webs { mentions: mentions.collect() }
    }
}
