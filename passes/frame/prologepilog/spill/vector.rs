//! Moves a vector register to or from its slot, piece by piece: LLVM's `buildSpillLoadStore`.
//!
//! A piece is a dword with buffer scratch and up to four with flat scratch. Its top dwords may live
//! in registers of the other bank; the rest goes to memory. The first and last pieces also name the
//! whole tuple, which keeps it defined and live across the pieces.

use super::super::Result;
use super::super::place::Place;
use super::super::plan::BLOCK_DWORDS;
use super::address::{Address, Spare};
use super::{Direction, Spiller, copy_across_banks, flag_if, slot_access};
use crate::diagnostic::Diagnostic;
use crate::mir::{
    AddressSpace, Context, Frame, FrameIndex, InstFlags, InstId, MemBase, MemFlags, MemOperand,
    Operand, RegFlags, RegOperand, Type,
};
use crate::target::{Bank, LlcFault, Opcode, OpcodeMap, PhysReg, SubReg, op, sub};

/// The cache policy that marks a line's last use.
const LAST_USE_POLICY: i64 = 3;

#[derive(Clone, Copy)]
pub struct Transfer {
    pub direction: Direction,
    pub reg: PhysReg,
    /// [`RegFlags::KILL`] if a store is the register's last use, or else empty.
    pub kill: RegFlags,
    pub shape: Shape,
    pub lanes: Lanes,
    pub slot: FrameIndex,
    /// Within the slot.
    pub offset: i64,
    pub base: Option<PhysReg>,
    pub memory: MemOperand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Dwords,
    Half,
    Block { mask: u32 },
}

/// Which lanes are on during a transfer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lanes {
    /// Those of the code around it.
    Active,
    /// The inactive ones too, or instead.
    WholeWave,
    /// Those that hold the dwords of an SGPR on its way.
    Numbered,
}

#[derive(Clone, Copy)]
struct Piece {
    /// Its first dword within the register.
    start: u32,
    dwords: u32,
    is_first: bool,
    is_last: bool,
}

impl Transfer {
    /// Of the active lanes of one VGPR, at the start of `slot`.
    pub fn of_dword(
        frame: &Frame,
        direction: Direction,
        reg: PhysReg,
        slot: FrameIndex,
        base: Option<PhysReg>,
    ) -> Self {
        let (kill, memory) = (RegFlags::empty(), slot_access(frame, slot, direction));
        let (shape, lanes) = (Shape::Dwords, Lanes::Active);
        Self { direction, reg, kill, shape, lanes, slot, offset: 0, base, memory }
    }

    fn part(&self, start: u32, dwords: u32) -> PhysReg {
        if dwords == self.reg.dwords() {
            return self.reg;
        }
        SubReg::from_channels(start, dwords).and_then(|sub| self.reg.sub(sub)).unwrap_or(self.reg)
    }

    /// `reg` as the operand that is stored or loaded.
    fn data(&self, reg: PhysReg) -> RegOperand {
        RegOperand::from(reg).with(self.direction.pick(self.kill, RegFlags::DEF))
    }

    /// The whole register, as an implicit operand of the instruction that finishes `piece`.
    fn whole(&self, piece: Piece) -> RegOperand {
        let kill = flag_if(self.kill, piece.is_last);
        RegOperand::implicit_use(self.reg).with(self.direction.pick(kill, RegFlags::DEF))
    }

    /// A store begins by defining the whole tuple, since parts of it may be undefined.
    fn opening_def(&self, piece: Piece) -> Option<RegOperand> {
        (self.direction == Direction::Store && piece.is_first)
            .then(|| RegOperand::implicit_def(self.reg))
    }
}

/// One transfer under way.
struct Mover<'m, 'a> {
    spiller: &'m mut Spiller<'a>,
    place: Place,
    spare: Spare<'m>,
    transfer: &'m Transfer,
    address: Address,
    /// The VGPR through which an AGPR reaches memory.
    relay: Option<PhysReg>,
}

impl Spiller<'_> {
    pub fn transfer(&mut self, place: Place, spare: Spare, transfer: &Transfer) -> Result {
        let target = self.cx.target;
        let is_flat = target.uses_flat_scratch();
        if !is_flat && transfer.shape != Shape::Dwords {
            return Err(Diagnostic::error("16-bit spills and block spills need flat scratch"));
        }
        let needs_relay = transfer.reg.bank() == Bank::Agpr && !target.has_gfx90a_insts();
        let relay = needs_relay.then(|| self.func.info.vgpr_for_agpr_copy.unwrap_or(PhysReg::NONE));
        let total = transfer.reg.dwords();
        if total == 0 {
            return Err(Diagnostic::error("$noreg cannot be saved"));
        }
        let step = match transfer.shape {
            Shape::Block { .. } => total,
            _ if is_flat && !needs_relay => total.min(4),
            _ => 1,
        };
        let offset = self.func.frame[transfer.slot].offset + transfer.offset;
        let is_in_reach = self.is_in_reach(place, transfer, offset, step)
            && (transfer.base.is_some() || !is_flat || target.has_flat_scratch_st_mode());
        let (address, loan) = match is_in_reach {
            true => (Address::Immediate { base: transfer.base, offset }, None),
            false => self.address_in_register(place, spare, transfer, offset)?,
        };
        let mut mover = Mover { spiller: self, place, spare, transfer, address, relay };
        for start in (0..total).step_by(step as usize) {
            let (dwords, is_last) = (step.min(total - start), start + step >= total);
            mover.move_piece(Piece { start, dwords, is_first: start == 0, is_last })?;
        }
        loan.map_or(Ok(()), |loan| self.repay(place, loan, transfer.base))
    }

    /// Whether the offset field can hold the start of each piece of `step` dwords.
    fn is_in_reach(&mut self, place: Place, transfer: &Transfer, offset: i64, step: u32) -> bool {
        let (target, total) = (self.cx.target, transfer.reg.dwords());
        let reaches = |dword: u32| target.is_scratch_offset(offset + i64::from(4 * dword));
        let last = (total - 1) / step * step;
        // llc takes the last piece to be a full one.
        reaches(total - step)
            && (reaches(last)
                || self.slot_registers.get(transfer.slot, last).is_some()
                || self.repeats(LlcFault::OffsetPastItsField, place.span))
    }
}

/// The callee-saved registers that a block load passes over. Liveness knows no masks, so the load
/// must read them.
pub fn block_bystanders(
    cx: &Context,
    direction: Direction,
    block: PhysReg,
    mask: u32,
) -> Vec<RegOperand> {
    let preserved = cx.target.preserved_by(cx.ir.calling_conv);
    let Some(preserved) = preserved.filter(|_| direction == Direction::Load) else {
        return Vec::new();
    };
    let passed_over = block.dword_parts().zip(0..BLOCK_DWORDS).skip(1);
    passed_over
        .filter(|&(reg, bit)| mask >> bit & 1 == 0 && preserved.preserves(cx.release, reg))
        .map(|(reg, _)| RegOperand::implicit_use(reg))
        .collect()
}

impl Mover<'_, '_> {
    fn move_piece(&mut self, piece: Piece) -> Result {
        let in_registers = self.move_to_other_bank(piece);
        if in_registers == piece.dwords {
            return Ok(());
        }
        let transfer = self.transfer;
        let rest = Piece { dwords: piece.dwords - in_registers, ..piece };
        let is_split = rest.dwords < transfer.reg.dwords();
        let opening_def = transfer.opening_def(piece).filter(|_| is_split && in_registers == 0);
        let part = transfer.part(rest.start, rest.dwords);
        let last = match (self.relay, transfer.direction) {
            (Some(relay), Direction::Store) => self.store_through(relay, rest, opening_def)?,
            (Some(relay), Direction::Load) => {
                self.access(relay, rest)?;
                self.spiller
                    .at(self.place)
                    .build(op::V_ACCVGPR_WRITE_B32_e64)
                    .flags(InstFlags::RELOAD_REUSE)
                    .def(part)
                    .kill(relay)
                    .emit()
            }
            (None, Direction::Load)
                if transfer.shape == Shape::Half
                    && self.opcode(rest.dwords)? == op::SCRATCH_LOAD_USHORT_SADDR =>
            {
                self.load_half_widely(rest)?
            }
            (None, _) => {
                let access = self.access(part, rest)?;
                self.append(access, opening_def);
                access
            }
        };
        if is_split {
            self.name_whole(last, piece, in_registers);
        }
        if transfer.direction == Direction::Load {
            self.keep_result_lanes(last, self.relay.unwrap_or(part));
        }
        if let Shape::Block { mask } = transfer.shape {
            self.spiller.func.side.block_masks.push((transfer.reg, mask));
        }
        // llc knows a block load for what it is only in the form with a scalar address.
        if let Shape::Block { mask } = transfer.shape
            && self.spiller.func[last].opcode == op::SCRATCH_LOAD_BLOCK_SADDR
        {
            let bystanders =
                block_bystanders(&self.spiller.cx, transfer.direction, transfer.reg, mask);
            self.append(last, bystanders);
        }
        Ok(())
    }

    /// Names the whole tuple on `last`, which finishes `piece`, if that is at either end.
    /// `in_registers` counts the dwords of it that are not in memory.
    fn name_whole(&mut self, last: InstId, piece: Piece, in_registers: u32) {
        let (transfer, release) = (self.transfer, self.spiller.cx.release);
        let is_load = transfer.direction == Direction::Load;
        if piece.is_first || piece.is_last && !(is_load && release.defines_reloaded_tuple_once()) {
            let reads_too =
                is_load && in_registers > 0 && release.keeps_partly_reloaded_tuple_live();
            self.append(last, [transfer.whole(piece)]);
            self.append(last, reads_too.then(|| RegOperand::implicit_use(transfer.reg)));
        }
    }

    /// Returns how many of the piece's dwords, from the top, live in registers.
    fn move_to_other_bank(&mut self, piece: Piece) -> u32 {
        let transfer = self.transfer;
        let top = piece.start + piece.dwords - 1;
        for dword in (piece.start..=top).rev() {
            let Some(other) = self.spiller.slot_registers.get(transfer.slot, dword) else {
                return top - dword;
            };
            let part = RegOperand::from(transfer.part(dword, 1)).with(transfer.kill);
            let mut at = self.spiller.at(self.place);
            let inst = copy_across_banks(&mut at, transfer.direction, part, other);
            if transfer.reg.dwords() > 1 && (piece.is_first || piece.is_last) {
                let mut whole = transfer
                    .whole(Piece { is_last: piece.is_last && dword == piece.start, ..piece });
                if !(piece.is_first && dword == top) {
                    whole.flags.remove(RegFlags::DEF);
                }
                self.append(
                    inst,
                    transfer.opening_def(piece).filter(|_| dword == top).into_iter().chain([whole]),
                );
            }
        }
        piece.dwords
    }

    fn store_through(
        &mut self,
        relay: PhysReg,
        piece: Piece,
        opening_def: Option<RegOperand>,
    ) -> Result<InstId> {
        let transfer = self.transfer;
        let is_end = transfer.reg.dwords() > 1 && (piece.is_first || piece.is_last);
        let names_whole = is_end && self.spiller.cx.release.names_agpr_tuple_on_reads();
        let mut at = self.spiller.at(self.place);
        let read = at
            .build(op::V_ACCVGPR_READ_B32_e64)
            .flags(InstFlags::RELOAD_REUSE)
            .def(relay)
            .arg(transfer.data(transfer.part(piece.start, 1)));
        read.args(opening_def)
            .args(names_whole.then(|| RegOperand::implicit_use(transfer.reg)))
            .emit();
        self.access(relay, piece)
    }

    /// llc takes this care only where the address is in an SGPR.
    fn load_half_widely(&mut self, piece: Piece) -> Result<InstId> {
        let wide = self.spiller.spare_vgpr(self.spare)?;
        self.access(wide, piece)?;
        let low = wide.sub(sub::LO16).unwrap_or(wide);
        let mut at = self.spiller.at(self.place);
        Ok(at.build(op::V_MOV_B16_t16_e64).def(self.transfer.reg).imm(0).kill(low).imm(0).emit())
    }

    /// An epilogue reloads only the inactive lanes of a register that carries a result, so the load
    /// must also read it.
    fn keep_result_lanes(&mut self, load: InstId, reg: PhysReg) {
        let Spiller { cx, func, .. } = &mut *self.spiller;
        if self
            .place
            .position
            .before
            .is_some_and(|next| cx.is_return(func, next) && func[next].reads(reg))
        {
            let mut load = func.inst_mut(load);
            load.operands.push(RegOperand::implicit_use(reg).into());
            let (def, used) = (0, load.operands.len() - 1);
            load.tie(def, used);
        }
    }

    fn append(&mut self, inst: InstId, implicit: impl IntoIterator<Item = RegOperand>) {
        self.spiller.func.inst_mut(inst).operands.extend(implicit.into_iter().map(Operand::Reg));
    }

    /// The one instruction that moves `data` to or from the memory of `piece`.
    fn access(&mut self, data: PhysReg, piece: Piece) -> Result<InstId> {
        let (transfer, opcode) = (self.transfer, self.opcode(piece.dwords)?);
        let ending =
            |reg: PhysReg, is_last| RegOperand::from(reg).with(flag_if(RegFlags::KILL, is_last));
        let (vector, scalar, offset) = match self.address {
            Address::Immediate { base, offset } => (None, base.map(RegOperand::from), offset),
            Address::Sgpr(temporary) => (None, Some(ending(temporary, piece.is_last)), 0),
            Address::Vgpr { temporary, base } => (
                Some(ending(temporary, piece.is_last && self.relay.is_none())),
                base.map(RegOperand::from),
                0,
            ),
        };
        let offset = offset + i64::from(4 * piece.start);
        let policy =
            if transfer.memory.flags.contains(MemFlags::LAST_USE) { LAST_USE_POLICY } else { 0 };
        let (memory, descriptor) = (self.memory(piece), self.spiller.func.info.scratch_rsrc);
        let mut at = self.spiller.at(self.place);
        let is_flat = at.target.uses_flat_scratch();
        let draft = at.build(opcode).arg(transfer.data(data)).args(vector).memory(memory);
        Ok(if is_flat {
            draft.args(scalar.filter(|_| vector.is_none())).imm(offset).imm(policy).emit()
        } else {
            let (scalar, swizzle) = (scalar.map_or(Operand::Imm(0), Operand::Reg), 0);
            draft.arg(descriptor).arg(scalar).imm(offset).imm(policy).imm(swizzle).emit()
        })
    }

    fn memory(&self, piece: Piece) -> MemOperand {
        let Transfer { memory: whole, slot, shape, .. } = *self.transfer;
        let start = i64::from(4 * piece.start);
        let ty = Type::scalar(if shape == Shape::Half { 16 } else { 32 * piece.dwords });
        let align = self.spiller.func.frame[slot].alignment.at_offset(start);
        let is_stack = matches!(whole.base, MemBase::Frame(_) | MemBase::Stack);
        let space = if is_stack { AddressSpace::PRIVATE } else { whole.space };
        MemOperand {
            offset: whole.offset + start,
            ..MemOperand::new(whole.flags, Some(ty), whole.base, align, space)
        }
    }

    fn opcode(&self, dwords: u32) -> Result<Opcode> {
        let (target, direction) = (self.spiller.cx.target, self.transfer.direction);
        if !target.uses_flat_scratch() {
            return Ok(match self.address {
                Address::Vgpr { .. } => {
                    direction.pick(op::BUFFER_STORE_DWORD_OFFEN, op::BUFFER_LOAD_DWORD_OFFEN)
                }
                _ => direction.pick(op::BUFFER_STORE_DWORD_OFFSET, op::BUFFER_LOAD_DWORD_OFFSET),
            });
        }
        let (store, load) = match (self.transfer.shape, dwords) {
            (Shape::Block { .. }, _) => {
                (op::SCRATCH_STORE_BLOCK_SADDR, op::SCRATCH_LOAD_BLOCK_SADDR)
            }
            // A 16-bit load would wipe the register's other half, so it goes through a spare VGPR.
            (Shape::Half, _)
                if target.release().guards_other_half_on_reload() && target.sramecc_enabled() =>
            {
                (op::SCRATCH_STORE_SHORT_SADDR_t16, op::SCRATCH_LOAD_USHORT_SADDR)
            }
            (Shape::Half, _) => {
                (op::SCRATCH_STORE_SHORT_SADDR_t16, op::SCRATCH_LOAD_SHORT_D16_SADDR_t16)
            }
            (_, 1) => (op::SCRATCH_STORE_DWORD_SADDR, op::SCRATCH_LOAD_DWORD_SADDR),
            (_, 2) => (op::SCRATCH_STORE_DWORDX2_SADDR, op::SCRATCH_LOAD_DWORDX2_SADDR),
            (_, 3) => (op::SCRATCH_STORE_DWORDX3_SADDR, op::SCRATCH_LOAD_DWORDX3_SADDR),
            _ => (op::SCRATCH_STORE_DWORDX4_SADDR, op::SCRATCH_LOAD_DWORDX4_SADDR),
        };
        let scalar_form = direction.pick(store, load);
        let form = match self.address {
            Address::Vgpr { .. } => target.sibling(scalar_form, OpcodeMap::SvFromSs),
            Address::Immediate { base: None, .. } => {
                target.sibling(scalar_form, OpcodeMap::StFromSs)
            }
            _ => Some(scalar_form),
        };
        form.ok_or_else(|| {
            Diagnostic::error(format!(
                "{} has no form without a scalar address",
                scalar_form.name()
            ))
        })
    }
}
