//! Bitwise logic. Lane masks are kept as ordered decision diagrams, which is how EXEC is seen to
//! come back to its entry value after any nest of branches and loops.

use rustc_hash::FxHashMap;

use super::value::{Op, Term, Terms, Traits, Value};

/// How many nodes one operation may visit. It keeps the whole run linear.
const EFFORT: u32 = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Logic {
    And,
    Or,
    Xor,
}

impl Logic {
    /// The result, where it is plain without looking into either operand.
    fn at_sight(self, left: Value, right: Value) -> Option<Value> {
        Some(match (self, left, right) {
            (_, Value::Undefined, _) | (_, _, Value::Undefined) => Value::Undefined,
            (Self::And, Value::Const(left), Value::Const(right)) => Value::Const(left & right),
            (Self::Or, Value::Const(left), Value::Const(right)) => Value::Const(left | right),
            (Self::Xor, Value::Const(left), Value::Const(right)) => Value::Const(left ^ right),
            (Self::And, Value::ZERO, _) | (Self::And, _, Value::ZERO) => Value::ZERO,
            (Self::Or, Value::ONES, _) | (Self::Or, _, Value::ONES) => Value::ONES,
            (Self::And, Value::ONES, kept) | (Self::And, kept, Value::ONES) => kept,
            (Self::Or | Self::Xor, Value::ZERO, kept)
            | (Self::Or | Self::Xor, kept, Value::ZERO) => kept,
            (Self::Xor, ..) if left == right => Value::ZERO,
            _ if left == right => left,
            _ => return None,
        })
    }
}

/// Any value that is not a node is a variable. Later ones stand nearer the root, where a new one
/// costs least.
#[derive(Default)]
pub struct Diagrams {
    variables: Vec<Value>,
    numbers: FxHashMap<Value, u32>,
    results: FxHashMap<(Logic, Value, Value), Value>,
    /// What stands for each result that took too long, so that asking again gives the same.
    abandoned: FxHashMap<(Logic, Value, Value), Value>,
}

impl Terms {
    pub fn logic(&mut self, logic: Logic, left: Value, right: Value) -> Value {
        if let Some(result) = logic.at_sight(left, right) {
            return result;
        }
        let (left, right) = (left.min(right), left.max(right));
        if !left.is(Traits::MASK) && !right.is(Traits::MASK) {
            return self.logic_on_data(logic, left, right);
        }
        if let Some(&result) = self.diagrams.abandoned.get(&(logic, left, right)) {
            return result;
        }
        self.combine(logic, left, right, &mut { EFFORT })
            .unwrap_or_else(|| self.abandon(logic, left, right))
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.logic(Logic::Xor, value, Value::ONES)
    }

    /// Whether every bit of `inner` is sure to be set in `outer`.
    pub fn is_within(&mut self, inner: Value, outer: Value) -> bool {
        self.logic(Logic::And, inner, outer) == inner
    }

    /// `set` where `condition` has a 1, and `clear` elsewhere.
    pub fn choose(&mut self, condition: Value, set: Value, clear: Value) -> Value {
        let opposite = self.not(condition);
        let (set, clear) =
            (self.logic(Logic::And, condition, set), self.logic(Logic::And, opposite, clear));
        self.logic(Logic::Or, set, clear)
    }

    /// Constants sort first, so `left` is the one if there is one.
    fn logic_on_data(&mut self, logic: Logic, left: Value, right: Value) -> Value {
        let simpler = match (logic, left) {
            (Logic::And, Value::Const(mask)) if mask == !1 => {
                self.split_lowest_bit(right).map(|(cleared, _)| cleared)
            }
            (Logic::And, Value::Const(mask)) => self.round_down(right, mask),
            (Logic::Xor, _) => self
                .operands(Op::Logic(logic), right)
                .filter(|&(same, _)| same == left)
                .map(|(_, kept)| kept),
            _ => None,
        };
        simpler.unwrap_or_else(|| match self.apply(Op::Logic(logic), left, right) {
            // It may well be a stack address too.
            Value::Term(id, traits) if self.is_on_stack(left) || self.is_on_stack(right) => {
                Value::Term(id, traits | Traits::VAGUE)
            }
            result => result,
        })
    }

    /// A new variable for the result, keeping only that it lies within the entry's EXEC.
    fn abandon(&mut self, logic: Logic, left: Value, right: Value) -> Value {
        let bounds = match logic {
            Logic::And => left.traits() | right.traits(),
            Logic::Or | Logic::Xor => left.traits() & right.traits(),
        };
        let mut result = self.apply(Op::Logic(logic), left, right);
        let within = bounds & (Traits::WITHIN_LOW | Traits::WITHIN_HIGH);
        // The dwords of the entry's EXEC are the first variables.
        let mut entry = self.diagrams.variables.iter().take(Traits::WITHIN.len());
        if let Some(&entry) = entry.find(|variable| variable.traits().intersects(within)) {
            let variable = self.declare(result);
            result = self.node(variable, Value::ZERO, entry);
        }
        self.diagrams.abandoned.insert((logic, left, right), result);
        result
    }

    /// Gives `value` its place in the order of variables.
    pub fn declare(&mut self, value: Value) -> u32 {
        let Diagrams { variables, numbers, .. } = &mut self.diagrams;
        *numbers.entry(value).or_insert_with(|| {
            variables.push(value);
            variables.len() as u32 - 1
        })
    }

    /// The variable at the root, and the diagrams for its two cases.
    fn root(&mut self, value: Value) -> (Option<u32>, Value, Value) {
        match (value, self.term(value)) {
            (Value::ZERO | Value::ONES, _) => (None, value, value),
            (_, Some(Term::Branch { variable, clear, set })) => (Some(variable), clear, set),
            _ => (Some(self.declare(value)), Value::ZERO, Value::ONES),
        }
    }

    fn combine(
        &mut self,
        logic: Logic,
        left: Value,
        right: Value,
        effort: &mut u32,
    ) -> Option<Value> {
        let key = (logic, left.min(right), left.max(right));
        let is_leaf = |value| matches!(value, Value::ZERO | Value::ONES);
        let plain = logic
            .at_sight(left, right)
            .filter(|_| is_leaf(left) || is_leaf(right) || left == right);
        if let Some(result) = plain.or_else(|| self.diagrams.results.get(&key).copied()) {
            return Some(result);
        }
        *effort = effort.checked_sub(1)?;
        let roots = [self.root(left), self.root(right)];
        let top = roots.iter().filter_map(|root| root.0).max()?;
        let cases = |value, (variable, clear, set)| {
            if variable == Some(top) { (clear, set) } else { (value, value) }
        };
        let [left_root, right_root] = roots;
        let (left, right) = (cases(left, left_root), cases(right, right_root));
        let clear = self.combine(logic, left.0, right.0, effort)?;
        let set = self.combine(logic, left.1, right.1, effort)?;
        let result = self.node(top, clear, set);
        self.diagrams.results.insert(key, result);
        Some(result)
    }

    fn node(&mut self, variable: u32, clear: Value, set: Value) -> Value {
        let named = self.diagrams.variables[variable as usize];
        match (clear, set) {
            _ if clear == set => clear,
            (Value::ZERO, Value::ONES) => named,
            _ => {
                let any_bounds = Traits::WITHIN_LOW | Traits::WITHIN_HIGH;
                let bounds = |case: Value| {
                    if case == Value::ZERO { any_bounds } else { case.traits() & any_bounds }
                };
                let inherited =
                    (named.traits() | clear.traits() | set.traits()) & Traits::INHERITED;
                let traits = Traits::MASK | inherited | (bounds(clear) & bounds(set));
                self.intern(Term::Branch { variable, clear, set }, traits)
            }
        }
    }
}
