//! Instructions that gather registers, and later become copies of them.

use super::super::copies::can_copy;
use super::super::{Mapper, Mapping, Need, rewrite};
use super::union;
use crate::edit::generic::{Node, S1};
use crate::target::LlcFault;
use crate::target::RegBank::{Sgpr, Vcc, Vgpr};

/// A value that comes round a loop has no bank yet, and is taken to differ between lanes.
pub fn phi(mapper: &mut Mapper, node: &Node) -> Option<Mapping> {
    let result = node.result()?;
    let mut banks = node.srcs.iter().map(|&src| mapper.bank_or_vector(src));
    let mut bank = if banks.any(|bank| bank == Vgpr) {
        Vgpr
    } else {
        let banks = node.defs.iter().chain(&node.srcs).filter_map(|&value| mapper.bank(value));
        banks.reduce(
            |one, other| if [one, other].contains(&Vcc) { Vcc } else { union(one, other) },
        )?
    };
    if bank == Sgpr
        && mapper.bank(result).is_none()
        && mapper.depends_on_path(node)
        && !mapper.repeats(LlcFault::ScalarAtDivergentJoin, node.id)
    {
        bank = Vgpr;
    }
    Some(Mapping::of(&[Need::In(bank), Need::Later]).then_if(result.ty == S1, rewrite::boolean_phi))
}

/// The result goes where the first operand that has a bank is.
pub fn selected(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    let operands = mapper.func[node.id].operands.iter();
    let is_boolean = |operand| mapper.func.value(operand).is_some_and(|value| value.ty == S1);
    let mut banks =
        operands.filter_map(|it| Some((mapper.bank(it.as_reg()?.reg)?, is_boolean(it))));
    let (to, _) = banks.next()?;
    banks
        .all(|(from, is_boolean)| can_copy(to, from, is_boolean))
        .then(|| gathering(node, Need::In(to)))
}

pub fn sequence(mapper: &Mapper, node: &Node) -> Mapping {
    let is_scalar = mapper.func[node.id].uses().all(|src| mapper.bank(src.reg) == Some(Sgpr));
    gathering(node, Need::In(if is_scalar { Sgpr } else { Vgpr }))
}

/// The result may have a class in place of a type.
fn gathering(node: &Node, result: Need) -> Mapping {
    Mapping::of(&[if node.defs.is_empty() { Need::Later } else { result }, Need::Later])
}
