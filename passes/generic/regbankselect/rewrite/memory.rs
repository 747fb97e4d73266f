//! Loads of sizes that a unit lacks, prefetches, and the stack.

use super::super::{Mapped, Mapper};
use super::erase;
use crate::analysis::stack::STACK_ALIGNMENT;
use crate::edit::generic::{Node, S32, S64, low_mask};
use crate::mir::{AddressSpace, Align, InstFlags, Operand, Type};
use crate::target::{feature, intrinsic, op};

pub const WIDEST_VECTOR_LOAD: u32 = 128;

/// So many bits of `whole`, in elements of the same kind.
pub(super) fn piece_of(whole: Type, bits: u32) -> Type {
    match whole.is_vector() {
        true => whole.with_count(bits / whole.scalar_bits()),
        false => Type::scalar(bits),
    }
}

/// A scalar load of an aligned byte or half.
pub fn load_whole_dword(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let access = mapper.access(node)?;
    let (result, bits) = (access.value, 8 * access.stored.bytes());
    if node.opcode == op::G_LOAD {
        mapper.load(op::G_LOAD, result, access.address, access.part(0, result.ty));
        return erase(mapper, node);
    }
    let dword = mapper.load(op::G_LOAD, S32, access.address, access.part(0, S32));
    if node.opcode == op::G_SEXTLOAD {
        mapper.op_with_bits(op::G_SEXT_INREG, result, dword, bits);
    } else {
        let mask = mapper.constant(S32, low_mask(bits) as u32);
        mapper.op(op::G_AND, result, &[dword, mask]);
    }
    erase(mapper, node)
}

/// The scalar unit loads four if the alignment makes that safe, or else two and one.
pub fn load_three_dwords(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let access = mapper.access(node)?;
    let (result, is_vector) = (access.value, access.value.ty.is_vector());
    if access.memory.align().bytes() >= 16 {
        let wide = piece_of(result.ty, 128);
        let loaded = mapper.load(op::G_LOAD, wide, access.address, access.part(0, wide));
        match is_vector {
            true => mapper.resize_vector(result, loaded),
            false => mapper.op(op::G_TRUNC, result, &[loaded]),
        };
    } else if access.stored.bits() != result.bits() {
        return Some(Mapped);
    } else if is_vector {
        let pieces = mapper.load_pieces(&access, piece_of(result.ty, 64));
        mapper.join_vector(result, &pieces);
    } else {
        let [pair, last] = mapper.load_pieces(&access, S64)[..] else { return None };
        let [low, high] = mapper.halves(mapper.observer.bank, S32, pair);
        mapper.merge(result, &[low, high, last]);
    }
    erase(mapper, node)
}

/// A vector load of more than four dwords.
pub fn load_in_quads(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let access = mapper.access(node)?;
    let (result, memory) = (access.value, access.memory);
    let may_be_scalar = match memory.space {
        AddressSpace::FLAT => false,
        AddressSpace::CONSTANT_32BIT | AddressSpace::BUFFER_RESOURCE => true,
        space => space.is_flat_or_global(),
    };
    if !may_be_scalar || memory.ordering.is_some() || access.stored.bits() != result.bits() {
        return Some(Mapped);
    }
    let piece = piece_of(result.ty, WIDEST_VECTOR_LOAD);
    if !result.ty.is_vector() && !result.ty.divides_into(piece) {
        return None;
    }
    let pieces = mapper.load_pieces(&access, piece);
    mapper.join_vector(result, &pieces);
    erase(mapper, node)
}

/// A prefetch is a hint, and goes if no instruction can give it.
pub fn prefetch(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (target, address) = (mapper.cx.target, node.source()?);
    let (space, is_of_data) =
        (address.ty.space()?, mapper.func[node.id].operands.last()?.imm()? != 0);
    let by_vector_unit = target.has(feature::VMEM_PREF_INSTS) && is_of_data;
    let by_scalar_unit = target.has(feature::SAFE_SMEM_PREFETCH);
    let is_possible = match space {
        _ if !mapper.is_scalar(address) && !by_vector_unit => false,
        AddressSpace::CONSTANT_32BIT => by_scalar_unit,
        _ => space.is_flat_or_global() && (by_scalar_unit || by_vector_unit),
    };
    if is_possible { Some(Mapped) } else { erase(mapper, node) }
}

/// The stack pointer is the wave's, so each lane gets as much as the one that asks for most.
pub fn allocate_on_stack(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [mut size]) = node.operands()?;
    let alignment = mapper.func[node.id].operands.last()?.imm()?;
    let alignment = Align::new(u64::try_from(alignment).ok()?.max(1))?;
    if !mapper.is_scalar(size) {
        let most = Operand::Intrinsic(intrinsic::AMDGCN_WAVE_REDUCE_UMAX);
        let operands = [most, size.into(), Operand::Imm(0)];
        size = mapper.emit(op::G_INTRINSIC_CONVERGENT, S32, &operands, InstFlags::empty());
    }
    let (lanes, stack_pointer) = (mapper.cx.target.wave_size(), mapper.func.info.stack_pointer);
    let size = mapper.shift(op::G_SHL, size, lanes.ilog2());
    let top = mapper.emit(op::COPY, result.ty, &[stack_pointer.into()], InstFlags::empty());
    if alignment > STACK_ALIGNMENT {
        let step = i128::from(alignment.bytes()) * i128::from(lanes);
        let slack = mapper.constant(S32, step - 1);
        let past = mapper.binary(op::G_PTR_ADD, top, slack);
        let mask = mapper.constant(S32, -step);
        mapper.op(op::G_PTRMASK, result, &[past, mask]);
    } else {
        mapper.op(op::COPY, result, &[top]);
    }
    let top = mapper.binary(op::G_PTR_ADD, result, size);
    mapper.machine(node.id).build(op::COPY).def(stack_pointer).arg(top).emit();
    erase(mapper, node)
}
