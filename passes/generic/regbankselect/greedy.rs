//! `-regbankselect-greedy`: takes the mapping whose repairs cost least. Another than the usual one
//! can win only where a result already has a bank, or for a load through a 32-bit pointer.

use super::copies::can_copy;
use super::rules::{carry_on, constant_in, scalar_load, select_on};
use super::{Mapper, Mapping, Need};
use crate::edit::generic::Node;
use crate::mir::AddressSpace;
use crate::target::RegBank::{Sgpr, Vcc, Vgpr};
use crate::target::op;

/// What it costs to split or join a pair of dwords, in copies.
const BREAK_DOWN_COST: u32 = 10;

impl Mapper<'_> {
    /// None if each mapping takes a copy that cannot be made.
    pub(super) fn cheapest(&self, node: &Node, usual: Mapping) -> Option<Mapping> {
        if self.repair_cost(node, &usual) == Some(0) {
            return Some(usual);
        }
        let mappings = std::iter::once(usual).chain(self.alternatives(node));
        let priced =
            mappings.filter_map(|mapping| Some((self.repair_cost(node, &mapping)?, mapping)));
        priced.min_by_key(|&(cost, _)| cost).map(|(_, mapping)| mapping)
    }

    fn alternatives(&self, node: &Node) -> Vec<Mapping> {
        let Some(result) = node.result() else { return Vec::new() };
        let is_near = |space| {
            matches!(space, AddressSpace::LOCAL | AddressSpace::REGION | AddressSpace::PRIVATE)
        };
        match node.opcode {
            op::G_CONSTANT | op::G_IMPLICIT_DEF if result.bits() == 1 => {
                [Vgpr, Vcc].map(|bank| constant_in(bank, result)).into()
            }
            op::G_CONSTANT
            | op::G_IMPLICIT_DEF
            | op::G_FCONSTANT
            | op::G_FRAME_INDEX
            | op::G_GLOBAL_VALUE => vec![Mapping::all(Vgpr)],
            op::G_SELECT => [Sgpr, Vgpr].map(|unit| select_on(unit, result)).into(),
            op::G_UADDE | op::G_USUBE | op::G_SADDE | op::G_SSUBE => {
                [Sgpr, Vgpr].map(carry_on).into()
            }
            op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD => {
                let is_far =
                    node.source().and_then(|it| it.ty.space()).is_some_and(|it| !is_near(it));
                scalar_load(self, node).filter(|_| is_far).into_iter().collect()
            }
            _ => Vec::new(),
        }
    }

    fn repair_cost(&self, node: &Node, mapping: &Mapping) -> Option<u32> {
        let operands = node.defs.iter().chain(&node.srcs).enumerate();
        let costs =
            operands.map(|(nth, &value)| match (mapping.need(nth, value), self.bank(value)) {
                (Need::Halves, _) => Some(BREAK_DOWN_COST),
                (Need::In(bank), Some(current)) if bank != current => {
                    let (to, from) =
                        if nth < node.defs.len() { (current, bank) } else { (bank, current) };
                    can_copy(to, from, value.bits() == 1).then_some(1)
                }
                (Need::Stray(bank), Some(current)) => Some(u32::from(bank != current)),
                _ => Some(0),
            });
        costs.sum()
    }
}
