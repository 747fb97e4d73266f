//! Conditions on one lane, whichever it is, as binary decision diagrams. Equal conditions are
//! identical. The first variables are the bits of the lane's number.

use rustc_hash::FxHashMap;

/// The recursion of an operation is as deep as there are variables.
const MOST_VARIABLES: u32 = 3000;
const LANE_BITS: u32 = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Cond(u32);

impl Cond {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    variable: u32,
    clear: Cond,
    set: Cond,
}

pub struct Conditions {
    nodes: Vec<Node>,
    known: FxHashMap<Node, Cond>,
    selected: FxHashMap<[Cond; 3], Cond>,
    constrained: FxHashMap<[Cond; 2], Cond>,
    variables: u32,
    /// The steps that the whole proof has left. Once there are none, results mean nothing.
    pub fuel: u64,
}

impl Conditions {
    pub fn new(fuel: u64) -> Self {
        let leaf = |it| Node { variable: u32::MAX, clear: it, set: it };
        let (known, selected, constrained) = Default::default();
        let nodes = vec![leaf(Cond::FALSE), leaf(Cond::TRUE)];
        Self { nodes, known, selected, constrained, variables: LANE_BITS, fuel }
    }

    /// Returns whether any is left.
    pub fn burn(&mut self, steps: usize) -> bool {
        self.fuel = self.fuel.saturating_sub(steps as u64);
        self.fuel > 0
    }

    /// One that nothing is known of.
    pub fn fresh(&mut self) -> Cond {
        self.variables += 1;
        if self.variables > MOST_VARIABLES {
            self.fuel = 0;
        }
        self.node(self.variables, Cond::FALSE, Cond::TRUE)
    }

    /// The lanes of the low half of a wave of 64, or of the high one.
    pub fn half(&mut self, half: u8) -> Cond {
        let [clear, set] =
            if half == 0 { [Cond::TRUE, Cond::FALSE] } else { [Cond::FALSE, Cond::TRUE] };
        self.node(0, clear, set)
    }

    /// What it is in that half.
    pub fn in_half(&self, cond: Cond, half: u8) -> Cond {
        self.branches(cond, 0)[usize::from(half)]
    }

    /// The lanes of either half that `mask` has a bit for.
    pub fn of_mask(&mut self, mask: u32) -> Cond {
        self.of_bits(mask, 32)
    }

    fn of_bits(&mut self, mask: u32, len: u32) -> Cond {
        let all = u32::MAX >> (32 - len);
        if mask & all == 0 || mask & all == all {
            return Cond(mask & 1);
        }
        let (clear, set) = (self.of_bits(mask, len / 2), self.of_bits(mask >> (len / 2), len / 2));
        self.node(LANE_BITS - len.ilog2(), clear, set)
    }

    fn node(&mut self, variable: u32, clear: Cond, set: Cond) -> Cond {
        if clear == set {
            return set;
        }
        let node = Node { variable, clear, set };
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Cond(self.nodes.len() as u32 - 1)
        })
    }

    fn top(&self, cond: Cond) -> u32 {
        self.nodes[cond.0 as usize].variable
    }

    fn branches(&self, cond: Cond, variable: u32) -> [Cond; 2] {
        let node = self.nodes[cond.0 as usize];
        if node.variable == variable { [node.clear, node.set] } else { [cond; 2] }
    }

    pub fn select(&mut self, cond: Cond, set: Cond, clear: Cond) -> Cond {
        let set = if set == cond { Cond::TRUE } else { set };
        let clear = if clear == cond { Cond::FALSE } else { clear };
        match (cond, set, clear) {
            (Cond::TRUE, ..) => return set,
            (Cond::FALSE, ..) => return clear,
            (_, Cond::TRUE, Cond::FALSE) => return cond,
            _ if set == clear => return set,
            _ => {}
        }
        let key = [cond, set, clear];
        if let Some(&known) = self.selected.get(&key) {
            return known;
        }
        if !self.burn(1) {
            return Cond::FALSE;
        }
        let variable = self.top(cond).min(self.top(set)).min(self.top(clear));
        let (a, b, c) = (
            self.branches(cond, variable),
            self.branches(set, variable),
            self.branches(clear, variable),
        );
        let (low, high) = (self.select(a[0], b[0], c[0]), self.select(a[1], b[1], c[1]));
        let result = self.node(variable, low, high);
        self.selected.insert(key, result);
        result
    }

    pub fn not(&mut self, cond: Cond) -> Cond {
        self.select(cond, Cond::FALSE, Cond::TRUE)
    }

    pub fn and(&mut self, one: Cond, other: Cond) -> Cond {
        self.select(one.min(other), one.max(other), Cond::FALSE)
    }

    pub fn or(&mut self, one: Cond, other: Cond) -> Cond {
        self.select(one.min(other), Cond::TRUE, one.max(other))
    }

    pub fn xor(&mut self, one: Cond, other: Cond) -> Cond {
        let inverse = self.not(other);
        self.select(one, inverse, other)
    }

    pub fn without(&mut self, one: Cond, other: Cond) -> Cond {
        self.select(other, Cond::FALSE, one)
    }

    pub fn implies(&mut self, one: Cond, other: Cond) -> bool {
        self.without(one, other) == Cond::FALSE
    }

    pub fn meet(&mut self, one: Cond, other: Cond) -> bool {
        self.and(one, other) != Cond::FALSE
    }

    /// A condition that is `cond` where `care` holds, and depends on nothing else of it: Coudert
    /// and Madre's generalized cofactor. Where `care` fails, it takes the newest variables to be
    /// wrong.
    pub fn given(&mut self, cond: Cond, care: Cond) -> Cond {
        match (cond, care) {
            (Cond::FALSE, _) | (_, Cond::FALSE) => return Cond::FALSE,
            (Cond::TRUE, _) | (_, Cond::TRUE) => return cond,
            _ if cond == care => return Cond::TRUE,
            _ => {}
        }
        if let Some(&known) = self.constrained.get(&[cond, care]) {
            return known;
        }
        if !self.burn(1) {
            return Cond::FALSE;
        }
        let variable = self.top(cond).min(self.top(care));
        let [clear, set] = self.branches(cond, variable);
        let result = match self.branches(care, variable) {
            [Cond::FALSE, rest] => self.given(set, rest),
            [rest, Cond::FALSE] => self.given(clear, rest),
            [low, high] => {
                let (low, high) = (self.given(clear, low), self.given(set, high));
                self.node(variable, low, high)
            }
        };
        self.constrained.insert([cond, care], result);
        result
    }
}
