//! Carries out a mapping: gives or mends each operand's bank, then rewrites what the bank cannot
//! do.

use super::{Mapped, Mapper, Mapping, Need};
use crate::edit::generic::{Node, Value, Values};
use crate::mir::{InstId, Position, Site};
use crate::target::{RegBank, op};

impl Mapper<'_> {
    pub(super) fn apply(&mut self, mut node: Node, mapping: &Mapping) -> Option<Mapped> {
        let has_scalar_operands = self.repair_operands(&mut node, mapping);
        self.go_before(node.id);
        if let Some(rewrite) = mapping.rewrite {
            self.observer.bank =
                node.result().map_or(RegBank::Sgpr, |result| self.bank_or_vector(result));
            rewrite(self, &node)
        } else if has_scalar_operands {
            self.make_scalar(&node, mapping)
        } else {
            Some(Mapped)
        }
    }

    /// Says whether any operand is yet to be made scalar.
    fn repair_operands(&mut self, node: &mut Node, mapping: &Mapping) -> bool {
        let (id, results, mut has_scalar_operands) = (node.id, node.defs.len(), false);
        for (nth, value) in node.defs.iter_mut().chain(&mut node.srcs).enumerate() {
            let is_result = nth < results;
            match (mapping.need(nth, *value), self.bank(*value)) {
                (Need::In(bank) | Need::Stray(bank), None) => self.set_bank(*value, bank),
                (Need::In(bank), Some(current)) if bank != current => {
                    *value = self.repair(id, nth, *value, bank);
                }
                (Need::Stray(bank), Some(current)) if bank != current => {
                    self.go_to_repair(id, self.func.before(id));
                    self.copy_to(bank, *value);
                }
                (Need::Halves, current) if is_result || current.is_none() => {
                    self.set_bank(*value, RegBank::Vgpr);
                }
                (Need::Later, _) => {}
                (_, None) => self.set_bank(*value, RegBank::Sgpr),
                (Need::Uniform | Need::Waterfall, Some(current)) => {
                    has_scalar_operands |= current != RegBank::Sgpr;
                }
                _ => {}
            }
        }
        has_scalar_operands
    }

    /// Puts a new register of `bank` in the place of the typed operand that comes `nth`, with a
    /// copy from or to the old.
    fn repair(&mut self, id: InstId, nth: usize, old: Value, bank: RegBank) -> Value {
        let operands = self.func[id].operands.iter().enumerate();
        let mut typed = operands.filter(|(_, operand)| self.func.value(operand).is_some());
        let Some((index, _)) = typed.nth(nth) else { return old };
        let (new, mut is_result) = (self.new_in(bank, old.ty), false);
        self.func.edit_reg(Site { inst: id, index }, |operand| {
            operand.reg = new.into();
            is_result = operand.is_def();
        });
        let position = match is_result {
            true => self.after_results(id),
            false => self.func.before(id),
        };
        self.go_to_repair(id, position);
        let (to, from) = if is_result { (old, new) } else { (new, old) };
        self.op(op::COPY, to, &[from]);
        new
    }

    /// As in llc, a repair has the debug location of the instruction that was mapped last.
    fn go_to_repair(&mut self, id: InstId, position: Position) {
        let debug_location = self.debug_location;
        self.go_before(id);
        (self.position, self.debug_location) = (position, debug_location);
    }

    /// The first place where the results of `id` can be read.
    pub(super) fn after_results(&self, id: InstId) -> Position {
        self.func.after(self.observer.last_phi.filter(|_| self.func[id].is_phi()).unwrap_or(id))
    }

    fn make_scalar(&mut self, node: &Node, mapping: &Mapping) -> Option<Mapped> {
        let mut divergent = Values::new();
        for (nth, &src) in node.srcs.iter().enumerate() {
            match mapping.need(node.defs.len() + nth, src) {
                Need::Uniform => _ = self.make_uniform(node, nth)?,
                Need::Waterfall if !self.is_scalar(src) => divergent.push(src),
                _ => {}
            }
        }
        self.waterfall(node.id, node.id, &divergent)
    }

    /// Has `node` read the first lane of the source that comes `nth`. Returns what it now reads.
    pub(super) fn make_uniform(&mut self, node: &Node, nth: usize) -> Option<Value> {
        let scalar = self.read_first_lane(*node.srcs.get(nth)?)?;
        self.set_source(node.id, nth, scalar);
        Some(scalar)
    }
}
