//! Which unit loads, and where an address must be.

use super::super::mapping::VGPR;
use super::super::{Mapper, Mapping, Need, rewrite};
use crate::edit::generic::{DWORD, Node, Value};
use crate::mir::{AddressSpace, Align, IrName, MemBase, MemFlags, MemOperand};
use crate::target::RegBank::{Sgpr, Vgpr};
use crate::target::{Generation, feature, op};

pub fn load(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    let (result, [pointer]) = node.operands()?;
    let is_uniform = mapper.is_scalar(pointer) && pointer.ty.space()?.is_flat_or_global();
    if is_uniform && let Some(mapping) = scalar_load(mapper, node) {
        return Some(mapping);
    }
    let need = if is_uniform { address(mapper, pointer) } else { VGPR };
    if result.bits() <= rewrite::WIDEST_VECTOR_LOAD {
        return Some(Mapping::of(&[VGPR, need]));
    }
    // The legalizer left it whole, in case it would be scalar.
    let need = if need == VGPR { Need::Stray(Vgpr) } else { need };
    Some(Mapping::of(&[VGPR, need]).then(rewrite::load_in_quads))
}

/// A buffer instruction can take a scalar address in its descriptor.
pub fn address(mapper: &Mapper, pointer: Value) -> Need {
    let is_global = pointer.ty.space().is_some_and(AddressSpace::is_flat_or_global);
    if is_global && !mapper.cx.target.has(feature::FLAT_FOR_GLOBAL) { Need::Any } else { VGPR }
}

/// None if the scalar unit may not read that memory.
pub fn scalar_load(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    let [memory] = &mapper.func[node.id].memory[..] else { return None };
    let (target, result, bytes) = (mapper.cx.target, node.result()?, memory.ty?.bytes());
    // The scalar cache does not see vector stores, so it serves only memory that stays as it is.
    let is_unchanging =
        matches!(memory.space, AddressSpace::CONSTANT | AddressSpace::CONSTANT_32BIT)
            || (memory.flags.intersects(MemFlags::INVARIANT | MemFlags::NO_CLOBBER)
                && !memory.flags.contains(MemFlags::VOLATILE));
    let has_sub_dword_load = target.generation() >= Generation::Gfx12
        && matches!(bytes, 1 | 2)
        && memory.align().bytes() >= bytes.into();
    let is_aligned = memory.align() >= Align::DWORD || has_sub_dword_load;
    if !is_unchanging || !is_aligned || memory.ordering.is_some() || !is_uniform(mapper, memory) {
        return None;
    }
    let mapping = Mapping::all(Sgpr);
    Some(match result.bits() {
        DWORD if bytes < 4 && !result.ty.is_vector() && !has_sub_dword_load => {
            mapping.then(rewrite::load_whole_dword)
        }
        96 if node.opcode == op::G_LOAD && !target.has(feature::SCALAR_DWORDX3_LOADS) => {
            mapping.then(rewrite::load_three_dwords)
        }
        _ => mapping,
    })
}

/// A scalar address is not enough: the IR too must show that all lanes read one place.
fn is_uniform(mapper: &Mapper, memory: &MemOperand) -> bool {
    let uniform = &mapper.cx.ir.uniform_pointers;
    match memory.base {
        MemBase::Unknown | MemBase::Frame(_) | MemBase::Other(_) => false,
        MemBase::Value(_) if memory.space == AddressSpace::CONSTANT_32BIT => true,
        MemBase::Value(IrName::Named(name)) => uniform.contains(&mapper.func.names[name]),
        MemBase::Value(IrName::Numbered(number)) => uniform.contains(&*number.to_string()),
        MemBase::Global(_)
        | MemBase::Constant(_)
        | MemBase::Stack
        | MemBase::Got
        | MemBase::JumpTable
        | MemBase::ConstantPool => true,
    }
}
