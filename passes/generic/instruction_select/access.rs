//! Loads and stores.

use super::families::{Family, WIDTHS};
use super::{Selected, Selector};
use crate::edit::generic::{Node, Value};
use crate::mir::MemOperand;
use crate::target::{Generation, OpName, Opcode, feature, op};

/// The bits that a scalar load moves, its opcode, and the one that does not overwrite its own
/// address.
const SCALAR_LOADS: [(u32, Opcode, Opcode); 6] = [
    (32, op::S_LOAD_DWORD_IMM, op::S_LOAD_DWORD_IMM),
    (64, op::S_LOAD_DWORDX2_IMM, op::S_LOAD_DWORDX2_IMM_ec),
    (96, op::S_LOAD_DWORDX3_IMM, op::S_LOAD_DWORDX3_IMM_ec),
    (128, op::S_LOAD_DWORDX4_IMM, op::S_LOAD_DWORDX4_IMM_ec),
    (256, op::S_LOAD_DWORDX8_IMM, op::S_LOAD_DWORDX8_IMM_ec),
    (512, op::S_LOAD_DWORDX16_IMM, op::S_LOAD_DWORDX16_IMM_ec),
];

pub fn access(s: &mut Selector, node: &Node) -> Option<Selected> {
    let pointer = *node.srcs.last()?;
    let memory = *s.func[node.id].memory.first().filter(|memory| memory.ordering.is_none())?;
    let width = WIDTHS.iter().position(|&bits| memory.ty.is_some_and(|ty| ty.bits() == bits));
    let (opcode, operands) = match node.result() {
        Some(result) if s.is_scalar(result) => {
            (s.scalar_load(&memory)?, s.scalar_address(pointer)?)
        }
        Some(result) => {
            let (family, address) = s.vector_address(pointer)?;
            (
                *if s.is_in_half(result) {
                    family.half_loads.get(width?)?
                } else {
                    family.loads.get(width?)?
                },
                address,
            )
        }
        None => {
            let (family, mut operands) = s.vector_address(pointer)?;
            let (opcode, data) = s.store(family, width?, node.source()?)?;
            operands.push((OpName::Vdata, data.into()));
            (opcode, operands)
        }
    };
    let id = s.write_named(opcode, node.result().map(|result| result.reg), &operands);
    s.func.inst_mut(id).memory.push(memory);
    Some(Selected)
}

impl Selector<'_> {
    fn scalar_load(&self, memory: &MemOperand) -> Option<Opcode> {
        let bits = memory.ty?.bits();
        let (_, plain, careful) = SCALAR_LOADS.into_iter().find(|&(width, ..)| width == bits)?;
        // A load that crosses a page may be replayed, and needs its address again.
        let may_replay = self.target.has(feature::XNACK_SUPPORT) && self.target.xnack_enabled();
        let is_aligned = memory.align().bytes() >= u64::from(bits.next_power_of_two() / 8);
        Some(if may_replay && !is_aligned { careful } else { plain })
    }

    /// The opcode that stores `data`, and the register that it reads.
    fn store(&self, family: &Family, width: usize, data: Value) -> Option<(Opcode, Value)> {
        if self.is_in_half(data) {
            return Some((*family.half_stores.get(width)?, data));
        }
        let high =
            family.high_stores.get(width).filter(|_| self.target.generation() >= Generation::Gfx9);
        high.copied()
            .zip(self.shifted_down_by_half(data))
            .or(Some((*family.stores.get(width)?, data)))
    }
}
