//! Symbolic values. A term is a value for each lane, and both functions share one table of them, so
//! that what they compute alike is identical.

mod arithmetic;
mod lanes;
mod pieces;
mod refinement;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::conditions::{Cond, Conditions};
use crate::semantics::concrete::Mode;
use crate::semantics::{Op, Space, Ty};
pub use arithmetic::{Setting, Spread};
use pieces::Piece;
use refinement::Refinement;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(u32);

impl Term {
    pub const ZERO: Self = Self(0);
}

pub type Arguments = SmallVec<[Term; 4]>;
/// Conditions that part the lanes among them, each with a different term, in the order of those.
pub type Arms = SmallVec<[(Term, Cond); 2]>;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Constant(u64),
    /// An input, by a name that both functions know it by.
    Symbol(Label, Spread, u8),
    /// What a loop has made of the places of one class, at the start of a turn.
    Carried {
        generation: u32,
        class: u32,
        spread: Spread,
    },
    /// Before the pass it stands for any value, and after it for none in particular. The number
    /// tells where it comes from.
    Undefined(u64),
    /// One or zero.
    Flag(Cond),
    /// The dword of a lane mask for one half of the wave.
    Mask(Cond, u8),
    Pieces(SmallVec<[Piece; 2]>),
    /// A constant and multiples of terms, added in so many bits.
    Sum(u8, u64, SmallVec<[(Term, u64); 2]>),
    Choice(Arms),
    /// Each lane's value follows from that lane's values of the arguments.
    Apply(Function, Arguments),
    /// A set of lanes, and what these terms are in all of them, as one value for the wave.
    Across(Cond, Arguments),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Primitive(Op, Ty),
    Not,
    /// Each lane's bit of a dword, for this half of the wave.
    LaneBit(u8),
    /// Whether there is any lane.
    Any,
    Uniform,
    Gather,
    /// These two take memory, and make a value or new memory.
    Load(Space, u8),
    Store(Space, u8),
    /// What is known only by its name.
    Named(Label),
    Output(u32, Spread),
}

/// A text that has been interned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Label(u32);

struct Entry {
    node: Node,
    /// Its bits from here on are zero.
    bits: u8,
    spread: Spread,
}

pub struct Terms {
    pub conds: Conditions,
    entries: Vec<Entry>,
    known: FxHashMap<Node, Term>,
    labels: FxHashMap<String, Label>,
    /// The condition that a term's lowest bit is set.
    truths: FxHashMap<Term, Cond>,
    /// A dword's bit for each lane of one half of the wave, and the way back.
    lane_bits: FxHashMap<(Term, u8), Cond>,
    dwords: FxHashMap<(Cond, u8), Term>,
    refinement: Refinement,
    mode: Mode,
    is_wave32: bool,
}

impl Terms {
    pub fn new(fuel: u64, mode: Mode, is_wave32: bool) -> Self {
        let (entries, known, labels, truths, lane_bits, dwords, refinement) = Default::default();
        let conds = Conditions::new(fuel);
        let mut terms = Self {
            conds,
            entries,
            known,
            labels,
            truths,
            lane_bits,
            dwords,
            refinement,
            mode,
            is_wave32,
        };
        terms.constant(0);
        terms
    }

    pub fn node(&self, term: Term) -> &Node {
        &self.entries[term.0 as usize].node
    }

    pub fn bits(&self, term: Term) -> u8 {
        self.entries[term.0 as usize].bits
    }

    pub fn is_uniform(&self, term: Term) -> bool {
        self.entries[term.0 as usize].spread == Spread::Uniform
    }

    /// Every term that is made from now on is greater, and none that has been.
    pub fn newest(&self) -> Term {
        Term(self.entries.len() as u32 - 1)
    }

    pub fn label(&mut self, text: &str) -> Label {
        if let Some(&label) = self.labels.get(text) {
            return label;
        }
        let label = Label(self.labels.len() as u32);
        self.labels.insert(text.into(), label);
        label
    }

    pub fn symbol(&mut self, name: &str, spread: Spread, bits: u8) -> Term {
        let label = self.label(name);
        self.add(Node::Symbol(label, spread, bits))
    }

    pub fn constant(&mut self, bits: u64) -> Term {
        self.add(Node::Constant(bits))
    }

    pub fn value(&self, term: Term) -> Option<u64> {
        if let Node::Constant(bits) = *self.node(term) { Some(bits) } else { None }
    }

    pub fn call(&mut self, function: Function, arguments: &[Term]) -> Term {
        self.add(Node::Apply(function, arguments.into()))
    }

    /// The node as it is, with nothing simplified.
    pub fn add(&mut self, node: Node) -> Term {
        self.conds.burn(1);
        if let Some(&term) = self.known.get(&node) {
            return term;
        }
        let term = Term(self.entries.len() as u32);
        let (bits, spread) = (self.bits_of(&node), self.spread_of(&node));
        self.known.insert(node.clone(), term);
        self.entries.push(Entry { node, bits, spread });
        term
    }

    fn bits_of(&self, node: &Node) -> u8 {
        match *node {
            Node::Constant(bits) => (u64::BITS - bits.leading_zeros()) as u8,
            Node::Symbol(_, _, bits) | Node::Sum(bits, ..) => bits,
            Node::Flag(_) => 1,
            Node::Pieces(ref pieces) => pieces.iter().map(|piece| piece.len).sum(),
            Node::Choice(ref arms) => arms.iter().map(|arm| self.bits(arm.0)).max().unwrap_or(0),
            Node::Apply(Function::Primitive(op, ty), _) => op.result(ty).bits,
            Node::Apply(Function::Not | Function::Gather | Function::Uniform, ref arguments) => {
                self.bits(arguments[0])
            }
            Node::Apply(Function::Load(_, bytes), _) => 8 * bytes,
            Node::Apply(Function::LaneBit(_) | Function::Any, _) => 1,
            Node::Across(_, ref arguments) => arguments.first().map_or(0, |&it| self.bits(it)),
            Node::Carried { .. } | Node::Undefined(_) | Node::Mask(..) | Node::Apply(..) => 32,
        }
    }

    fn spread_of(&self, node: &Node) -> Spread {
        let is_uniform = match *node {
            Node::Constant(_) | Node::Mask(..) | Node::Across(..) => true,
            Node::Symbol(_, spread, _)
            | Node::Carried { spread, .. }
            | Node::Apply(Function::Output(_, spread), _) => {
                return spread;
            }
            Node::Undefined(_) | Node::Flag(_) | Node::Choice(_) => false,
            Node::Apply(
                Function::LaneBit(_) | Function::Load(Space::Scratch | Space::Flat, _),
                _,
            ) => false,
            Node::Pieces(ref pieces) => pieces.iter().all(|piece| self.is_uniform(piece.term)),
            Node::Sum(_, _, ref parts) => parts.iter().all(|part| self.is_uniform(part.0)),
            Node::Apply(_, ref arguments) => arguments.iter().all(|&it| self.is_uniform(it)),
        };
        if is_uniform { Spread::Uniform } else { Spread::ByLane }
    }
}
