//! Loads and stores.

use super::Selector;
use super::families::WIDTHS;
use crate::edit::generic::Node;
use crate::target::{OpName, Opcode, feature, op};

/// The bits that a scalar load moves, its opcode, and the one that does not overwrite its own address.
const SCALAR_LOADS: [(u32, Opcode, Opcode); 6] = [
    (32, op::S_LOAD_DWORD_IMM, op::S_LOAD_DWORD_IMM),
    (64, op::S_LOAD_DWORDX2_IMM, op::S_LOAD_DWORDX2_IMM_ec),
    (96, op::S_LOAD_DWORDX3_IMM, op::S_LOAD_DWORDX3_IMM_ec),
    (128, op::S_LOAD_DWORDX4_IMM, op::S_LOAD_DWORDX4_IMM_ec),
    (256, op::S_LOAD_DWORDX8_IMM, op::S_LOAD_DWORDX8_IMM_ec),
    (512, op::S_LOAD_DWORDX16_IMM, op::S_LOAD_DWORDX16_IMM_ec),
];

pub fn access(s: &mut Selector, node: &Node) -> Option<()> {
    let (value, pointer) = (node.result().or(node.source())?, *node.srcs.last()?);
    let memory = *s.func[node.id].memory.first().filter(|memory| memory.ordering.is_none())?;
    let (bits, is_store) = (memory.ty?.bits(), node.opcode == op::G_STORE);
    let (opcode, mut operands) = if !is_store && s.is_scalar(value) {
        let (_, plain, careful) = SCALAR_LOADS.into_iter().find(|&(width, ..)| width == bits)?;
        // A load that crosses a page may be replayed, and needs its address again.
        let may_replay = s.target.has(feature::XNACK_SUPPORT) && s.target.xnack_enabled();
        let is_aligned = memory.align().bytes() >= u64::from(bits.next_power_of_two() / 8);
        (if may_replay && !is_aligned { careful } else { plain }, s.scalar_address(pointer)?)
    } else {
        let width = WIDTHS.iter().position(|&width| width == bits)?;
        let (family, operands) = s.vector_address(pointer)?;
        let opcode = match (s.is_in_half(value), is_store) {
            (true, _) => *family.halves?.as_chunks::<2>().0.get(usize::from(is_store))?.get(width)?,
            (false, true) => family.stores[width],
            (false, false) => family.loads[width],
        };
        (opcode, operands)
    };
    operands.push((OpName::Vdata, value.into()));
    let id = s.write_named(opcode, node.result().map(|result| result.reg), &operands);
    s.func.inst_mut(id).memory.push(memory);
    Some(())
}
