//! `G_MEMCPY`, `G_MEMMOVE` and `G_MEMSET` of a constant length, as loads and stores.

use super::super::rules::{Speed, misaligned_access};
use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Node, Value, Values};
use crate::mir::{Align, FrameIndex, Function, MemFlags, MemOperand, Type};
use crate::target::op;

/// The longest that is written out, in bytes.
const LONGEST: u32 = 1 << 16;
const WIDEST_PIECE: u32 = 8;

/// One end of a transfer.
#[derive(Clone, Copy)]
struct Region {
    start: Value,
    memory: MemOperand,
}

/// A piece's offset in bytes, and its type.
type Piece = (u32, Type);

impl Legalizer<'_> {
    pub(super) fn lower_transfer(&mut self, node: &Node) -> Option<Legalized> {
        let [start, source, length] = node.srcs[..] else { return None };
        let length = self.func.traced(length, Function::integer)?.unsigned();
        if length == 0 {
            return Some(Legalized::Replaced);
        }
        let Some(length) = u32::try_from(length).ok().filter(|&length| length <= LONGEST) else {
            return self.refuse(node.id, "a length of more than 65,536 bytes");
        };
        let memory = &self.func[node.id].memory;
        let to = Region { start, memory: *memory.first()? };
        let from = memory.get(1).map(|&memory| Region { start: source, memory });
        let align = from
            .map_or(to.memory.base_align, |from| from.memory.base_align.min(to.memory.base_align));
        let slot = self.local_slot(start);
        let may_overlap =
            node.opcode != op::G_MEMMOVE && !to.memory.flags.contains(MemFlags::VOLATILE);
        let pieces =
            self.transfer_pieces(length, to.memory, slot.is_none().then_some(align), may_overlap);
        if let Some(slot) = slot {
            self.align_slot(slot, pieces.first()?.1);
        }
        self.observer.allow(length as usize);
        self.without_reuse(|this| match node.opcode {
            op::G_MEMSET => {
                pieces.first().map(|&(_, widest)| this.fill(to, source, widest, &pieces))
            }
            op::G_MEMMOVE => from.map(|from| this.load_all_then_store(to, from, &pieces)),
            _ => from.map(|from| this.copy_pieces(to, from, &pieces)),
        })?;
        Some(Legalized::Replaced)
    }

    /// The stack object that `address` is, if its alignment can still be raised.
    fn local_slot(&self, address: Value) -> Option<FrameIndex> {
        let def = self.func.opcode_def(op::G_FRAME_INDEX, self.func.ignoring_copies(address))?;
        self.func[def.id]
            .operands
            .last()?
            .frame_index()
            .filter(|slot| matches!(slot, FrameIndex::Stack(_)))
    }

    fn align_slot(&mut self, slot: FrameIndex, piece: Type) {
        // More than a dword would have the frame realigned.
        let wanted = Align::covering(piece.bytes().into()).min(Align::DWORD);
        let mut object = self.func.frame[slot];
        object.alignment = object.alignment.max(wanted);
        self.func.frame[slot] = object;
        self.func.frame.make_room_for(&object);
    }

    /// The widest pieces first. The last may go back over bytes that are done, if that is fast.
    fn transfer_pieces(
        &self,
        length: u32,
        memory: MemOperand,
        fixed_align: Option<Align>,
        may_overlap: bool,
    ) -> Vec<Piece> {
        let speed =
            |bytes, align| misaligned_access(self.cx.target, 8 * bytes, memory.space, align);
        let is_too_wide = |align: Align| {
            align.bytes() < WIDEST_PIECE.into() && speed(WIDEST_PIECE, align).is_none()
        };
        let mut bytes = if fixed_align.is_some_and(is_too_wide) { 1 } else { WIDEST_PIECE };
        let (mut pieces, mut done) = (Vec::new(), 0);
        while done < length {
            let left = length - done;
            let goes_back = |bytes| {
                may_overlap
                    && done > 0
                    && bytes / 2 < left
                    && speed(bytes, fixed_align.unwrap_or(Align::BYTE)) == Some(Speed::Fast)
            };
            while bytes > left && !goes_back(bytes) {
                bytes /= 2;
            }
            done = length.min(done + bytes);
            pieces.push((done - bytes, Type::scalar(8 * bytes)));
        }
        pieces
    }

    fn copy_pieces(&mut self, to: Region, from: Region, pieces: &[Piece]) {
        for &(offset, ty) in pieces {
            let mut bytes = None;
            let mut address = |this: &mut Self, start: Value| {
                if offset == 0 {
                    return start;
                }
                let offset =
                    *bytes.get_or_insert_with(|| this.constant(start.ty.as_scalar(), offset));
                this.within_object(start.ty, start, offset)
            };
            let source = address(self, from.start);
            let loaded = self.load_piece(from, source, (offset, ty));
            let destination = address(self, to.start);
            self.store_piece(to, destination, offset, loaded);
        }
    }

    fn load_all_then_store(&mut self, to: Region, from: Region, pieces: &[Piece]) {
        let load = |&(offset, ty): &Piece| {
            let address = self.offset_address(from.start, 8 * offset);
            self.load_piece(from, address, (offset, ty))
        };
        let loaded: Values = pieces.iter().map(load).collect();
        for (&(offset, _), value) in pieces.iter().zip(loaded) {
            let address = self.offset_address(to.start, 8 * offset);
            self.store_piece(to, address, offset, value);
        }
    }

    fn fill(&mut self, to: Region, byte: Value, widest: Type, pieces: &[Piece]) {
        let widest = self.repeated_byte(byte, widest);
        for &(offset, ty) in pieces {
            let value = match ty.bits() {
                _ if ty == widest.ty => widest,
                // Only truncation to whole registers is free.
                32 => self.op(op::G_TRUNC, ty, &[widest]),
                _ => self.repeated_byte(byte, ty),
            };
            let address = self.offset_address(to.start, 8 * offset);
            self.store_piece(to, address, offset, value);
        }
    }

    fn repeated_byte(&mut self, byte: Value, ty: Type) -> Value {
        const EACH_BYTE: i128 = 0x0101_0101_0101_0101;
        if let Some(constant) = self.func.traced(byte, Function::integer) {
            return self.constant(ty, (constant.signed() & 0xff) * EACH_BYTE);
        }
        let extended = self.resize(op::G_ZEXT, ty, byte);
        if ty.bytes() == 1 { byte } else { self.with_constant(op::G_MUL, extended, EACH_BYTE) }
    }

    fn load_piece(&mut self, from: Region, address: Value, (offset, ty): Piece) -> Value {
        let memory = self.part_of(from.memory, 8 * offset, ty);
        self.load(op::G_LOAD, ty, address, memory)
    }

    fn store_piece(&mut self, to: Region, address: Value, offset: u32, value: Value) {
        let memory = self.part_of(to.memory, 8 * offset, value.ty);
        self.store(value, address, memory);
    }
}
