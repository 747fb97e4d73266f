//! A scalar buffer load whose resource or offset differs between lanes becomes vector loads.

use super::super::{Mapped, Mapper};
use super::memory::{WIDEST_VECTOR_LOAD, piece_of};
use crate::edit::generic::{Dst, Node, S32, Value, Values};
use crate::mir::{AddressSpace, Align, InstFlags, MemBase, MemFlags, MemOperand, Operand, Type};
use crate::target::RegBank::{Sgpr, Vgpr};
use crate::target::{Generation, feature, op};

const PIECE_BYTES: u32 = WIDEST_VECTOR_LOAD / 8;

/// The three parts of a buffer instruction's offset.
struct Offsets {
    vector: Value,
    scalar: Value,
    immediate: u32,
    /// Their sum if it is a constant, or else 0.
    known: u32,
}

pub fn load_buffer_by_lane(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [resource, offset]) = node.operands()?;
    let opcode = match node.opcode {
        op::G_AMDGPU_S_BUFFER_LOAD_UBYTE => op::G_AMDGPU_BUFFER_LOAD_UBYTE,
        op::G_AMDGPU_S_BUFFER_LOAD_SBYTE => op::G_AMDGPU_BUFFER_LOAD_SBYTE,
        op::G_AMDGPU_S_BUFFER_LOAD_USHORT => op::G_AMDGPU_BUFFER_LOAD_USHORT,
        op::G_AMDGPU_S_BUFFER_LOAD_SSHORT => op::G_AMDGPU_BUFFER_LOAD_SSHORT,
        _ => op::G_AMDGPU_BUFFER_LOAD,
    };
    // With the first immediate aligned to the whole, those of the later pieces fit too.
    let (count, dst, alignment) = match result.bits() {
        bits @ (256 | 512) => {
            let piece = piece_of(result.ty, WIDEST_VECTOR_LOAD);
            (bits / WIDEST_VECTOR_LOAD, Dst::New(piece), bits / 8)
        }
        _ => (1, Dst::Into(result), 1),
    };
    let Offsets { vector, scalar, immediate, known } = mapper.split_offset(offset, alignment);
    let index = mapper.constant(S32, 0);

    let flags = MemFlags::LOAD | MemFlags::DEREFERENCEABLE | MemFlags::INVARIANT;
    let stored = Some(Type::scalar(8 * dst.ty().bytes()));
    let mut memory =
        MemOperand::new(flags, stored, MemBase::Unknown, Align::DWORD, AddressSpace::FLAT);
    let mut pieces = Values::new();
    for nth in 0..count {
        // These offsets are llc's, and not the true ones. Without a base, nothing relies on them.
        if nth != 1 {
            let step = i64::from(known.wrapping_add(PIECE_BYTES * nth.saturating_sub(1)));
            (memory.offset, memory.base_align) =
                (memory.offset + step, memory.base_align.at_offset(step));
        }
        let registers = [resource, index, vector, scalar].map(Operand::from);
        let immediates = [immediate + PIECE_BYTES * nth, 0, 0].map(|it| Operand::Imm(it.into()));
        let piece =
            mapper.emit(opcode, dst, &[&registers[..], &immediates].concat(), InstFlags::empty());
        mapper.func.inst_mut(mapper.func.def_of(piece.reg)?).add_memory(memory);
        pieces.push(piece);
    }
    if !mapper.is_scalar(resource) {
        let load = |piece: Option<&Value>| mapper.func.def_of(piece?.reg);
        mapper.waterfall(load(pieces.first())?, load(pieces.last())?, &[resource])?;
    }
    if count > 1 {
        mapper.merge(result, &pieces);
    }
    super::erase(mapper, node)
}

impl Mapper<'_> {
    fn split_offset(&mut self, offset: Value, alignment: u32) -> Offsets {
        let constant = self.func.integer(self.func.ignoring_copies(offset));
        let constant = constant.map(|constant| constant.unsigned() as u32);
        if let Some(known) = constant
            && let Some((rest, immediate)) = self.split_constant(known, alignment)
        {
            let vector = self.constant(S32, 0);
            return Offsets { vector, scalar: self.scalar_constant(rest), immediate, known };
        }
        let (base, addend) = self.base_and_offset(offset).unwrap_or((offset, 0));
        let parts = |vector, scalar, immediate| Offsets { vector, scalar, immediate, known: 0 };
        if addend.cast_signed() > 0
            && let Some((rest, immediate)) = self.split_constant(addend, alignment)
        {
            if self.bank(base) == Some(Vgpr) {
                return parts(base, self.scalar_constant(rest), immediate);
            } else if rest == 0 && self.is_scalar(base) {
                return parts(self.constant(S32, 0), base, immediate);
            }
        }
        if addend.cast_signed() >= 0
            && let Some([vector, scalar]) = self.as_vector_plus_scalar(offset)
        {
            return parts(vector, scalar, 0);
        }
        let vector =
            if self.bank(offset) == Some(Vgpr) { offset } else { self.copy_to(Vgpr, offset) };
        parts(vector, self.scalar_constant(0), 0)
    }

    fn scalar_constant(&mut self, number: u32) -> Value {
        self.on(Sgpr, |this| this.constant(S32, number))
    }

    fn as_vector_plus_scalar(&self, sum: Value) -> Option<[Value; 2]> {
        let (_, terms) =
            self.func.opcode_def(op::G_ADD, self.func.ignoring_copies(sum))?.operands()?;
        let [left, right] = terms.map(|term| self.func.ignoring_copies(term));
        let is_in_order =
            |pair: &[Value; 2]| pair.map(|it| self.bank(it)) == [Some(Vgpr), Some(Sgpr)];
        [[left, right], [right, left]].into_iter().find(is_in_order)
    }

    /// What is left for the scalar offset, and the immediate. The rest is chosen to be an inline
    /// constant, or else one that neighbouring loads share.
    fn split_constant(&self, offset: u32, alignment: u32) -> Option<(u32, u32)> {
        const LARGEST_INLINE: u32 = 64;
        let target = self.cx.target;
        let field = target.max_buffer_offset();
        let largest = field - field % alignment;
        let immediate = match offset.checked_sub(largest) {
            None | Some(0) => return Some((0, offset)),
            Some(..=LARGEST_INLINE) => largest,
            Some(_) => offset.wrapping_add(alignment) & field,
        };
        // Before gfx8, a scalar offset escapes the bounds check.
        let takes_rest =
            target.generation() >= Generation::Gfx8 && !target.has(feature::RESTRICTED_SOFFSET);
        takes_rest.then_some((offset.wrapping_sub(immediate), immediate))
    }
}
