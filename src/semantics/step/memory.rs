//! Loads, stores, atomics and spills: what each of them moves.

use super::Step;
use super::address::Pointer;
use super::bits::Bits;
use crate::mir::Operand;
use crate::semantics::{
    Access, Atomic, BufferAddress, Data, Holder, Lanes, Location, Meaning, Memory, Relation,
    Segment, Space, Spilled, Transfer, Ty, Unit, Value, Word,
};
use crate::target::{OpName, reg};

/// gfx1250's bit of the cache policy that scales an offset.
const SCALE_OFFSET: i64 = 1 << 11;

impl<'d> Step<'d> {
    pub fn memory(self, Memory { segment, access }: Memory, form: BufferAddress) -> Meaning {
        self.refuse(&[OpName::Gds, OpName::Tfe])?;
        if self.field(OpName::Cpol) & SCALE_OFFSET != 0 {
            return Err("a scaled offset is not modelled".into());
        }
        let at = self.pointer(segment, form)?;
        let data = || {
            let names = [OpName::Vdata, OpName::Data0, OpName::Sdata];
            let tied = self.named(OpName::VdataIn);
            self.bits(
                tied.or(names.into_iter().find_map(|name| self.named(name)))
                    .ok_or("it has no data")?,
            )
        };
        let own_lane = |bytes| self.per_lane(move |lane| lane * bytes);
        match access {
            Access::Move(Transfer::Load, moved) => self.load_register(at, moved),
            Access::Move(Transfer::Store, moved) => self.store_register(at, moved, &data()?),
            Access::LoadToLds(moved) => {
                let (bits, stride) = match moved {
                    Data::Dwords(count) => (
                        self.load(at, 4 * u32::from(count)),
                        4 * u32::from(count).next_power_of_two(),
                    ),
                    Data::Narrow(ty) => (self.load_narrow(at, ty).to(Ty::U32).into(), 4),
                    _ => return Err("its data is not modelled".into()),
                };
                let address =
                    own_lane(stride) + self.register(reg::M0) + self.field(OpName::Offset);
                self.store(self.each_lane(Space::Lds, address), &bits);
                Ok(())
            }
            Access::Pair { transfer, dwords, stride } => {
                let bytes = 4 * u32::from(dwords);
                let [first, second] = [OpName::Offset0, OpName::Offset1].map(|name| {
                    at.plus(
                        at.address
                            .like((self.field(name) & 0xff) * i64::from(bytes) * i64::from(stride)),
                    )
                });
                if transfer == Transfer::Store {
                    self.store(first, &data()?);
                    self.store(second, &self.bits(self.required(OpName::Data1)?)?);
                    return Ok(());
                }
                let mut both = self.load(first, bytes);
                both.append(&self.load(second, bytes));
                self.set(self.operand(0)?, both)
            }
            Access::ByLane(transfer) => {
                let base = if segment == Segment::Lds {
                    at.plus(self.register(reg::M0) & 0xffff)
                } else {
                    at
                };
                let at = base.plus(own_lane(4));
                match transfer {
                    Transfer::Load => self.load_register(at, Data::Dwords(1)),
                    Transfer::Store => self.store_register(at, Data::Dwords(1), &data()?),
                }
            }
            Access::Transposed(bits) => {
                self.set(self.operand(0)?, self.transposed(self.load(at, 8).value(), bits))
            }
            Access::Atomic(atomic, ty) => {
                let mut operands = data()?;
                if let Some(second) = self.named(OpName::Data1) {
                    operands.append(&self.bits(second)?);
                }
                let old = self.atomic(at, atomic, ty, &operands)?;
                if self.desc.num_defs() == 0 {
                    return Ok(());
                }
                // A buffer's compare-and-swap returns in the low half of its data.
                let to = self.operand(0)?;
                self.set(to, operands.replaced(0, &old.into()))
            }
            Access::Other(_) => Err("this kind of access is not modelled".into()),
        }
    }

    fn location(self, at: Pointer<'d>, offset: u32, bytes: u32) -> Location {
        let Pointer { space, unit, mut lanes, .. } = at;
        if let Some(room) = at.room {
            let fits = room.is(Relation::GE, offset + bytes);
            lanes = self.wrap(self.domain.ballot_among(fits.id, lanes.id), Ty::U64);
        }
        Location {
            space,
            address: at.address.unsigned().to(Ty::U64).id,
            offset,
            unit,
            lanes: lanes.id,
        }
    }

    pub fn load(self, at: Pointer<'d>, bytes: u32) -> Bits<'d> {
        let piece = |offset: u32| {
            let bytes = (bytes - offset).min(4);
            let id = self.domain.load(self.location(at, offset, bytes), bytes as u8);
            self.wrap(id, Ty::unsigned(8 * bytes as u8))
        };
        (0..bytes).step_by(4).map(piece).collect()
    }

    fn load_narrow(self, at: Pointer<'d>, ty: Ty) -> Value<'d> {
        self.load(at, u32::from(ty.bits) / 8).field(0, ty)
    }

    pub fn store(self, at: Pointer<'d>, bits: &Bits<'d>) {
        for (offset, dword) in (0_u32..).step_by(4).zip(&bits.dwords) {
            let bytes = (bits.len.div_ceil(8) - offset).min(4);
            self.domain.store(self.location(at, offset, bytes), bytes as u8, dword.id);
        }
    }

    /// `operands` are one value or two.
    pub fn atomic(
        self,
        at: Pointer<'d>,
        atomic: Atomic,
        ty: Ty,
        operands: &Bits<'d>,
    ) -> Meaning<Value<'d>> {
        let (stored, last) = (atomic.stored(ty), atomic.arity() as u32 - 1);
        if at.unit == Unit::Scalar || operands.len < (last + 1) * u32::from(stored.bits) {
            return Err("this atomic is not modelled".into());
        }
        let data = [0, last].map(|index| operands.element(index, stored).id);
        let location = self.location(at, 0, u32::from(stored.bits) / 8);
        Ok(self.wrap(self.domain.atomic(location, atomic, ty, data), stored))
    }

    fn load_register(self, at: Pointer<'d>, data: Data) -> Meaning {
        let to = self.operand(0)?;
        let bits = match data {
            Data::Dwords(count) if at.unit == Unit::Scalar => {
                self.load(Pointer { address: at.address & !3, ..at }, 4 * u32::from(count))
            }
            Data::Dwords(count) => self.load(at, 4 * u32::from(count)),
            Data::D16(ty, half) if self.place(to)?.bits > 16 => {
                let loaded = self.load_narrow(at, ty).to(Ty::U16);
                // With error correction on, a load overwrites the whole dword.
                let rest = if self.target.sramecc_enabled() {
                    self.undefined_like(to)?
                } else {
                    self.bits(self.old_result()?)?
                };
                rest.replaced(16 * half as u32, &loaded.into())
            }
            Data::Narrow(ty) | Data::D16(ty, _) => self.load_narrow(at, ty).to(Ty::U32).into(),
            Data::Block => {
                let old = self.bits(to)?;
                let dword = |(index, &old)| {
                    let (at, is_moved) = self.in_block(at, index);
                    is_moved.select(self.load(at, 4).value(), old)
                };
                (0..32).zip(&old.dwords).map(dword).collect()
            }
        };
        self.set(to, bits)
    }

    fn store_register(self, at: Pointer<'d>, data: Data, bits: &Bits<'d>) -> Meaning {
        match data {
            Data::Dwords(count) => self.store(at, &bits.slice(0, 32 * u32::from(count))),
            Data::D16(ty, half) if bits.len > 16 => {
                self.store(at, &bits.slice(16 * half as u32, ty.bits.into()))
            }
            Data::Narrow(ty) | Data::D16(ty, _) => self.store(at, &bits.slice(0, ty.bits.into())),
            Data::Block => (0..32).zip(&bits.dwords).for_each(|(index, &dword)| {
                self.store(self.in_block(at, index).0, &dword.into());
            }),
        }
        Ok(())
    }

    /// One dword of a block, and whether M0 asks for it.
    fn in_block(self, at: Pointer<'d>, index: u32) -> (Pointer<'d>, Value<'d>) {
        let is_moved = self.register(reg::M0).bit(index);
        (
            Pointer { lanes: is_moved.select(at.lanes, 0), ..at.plus(at.address.like(4 * index)) },
            is_moved,
        )
    }

    /// Sixteen lanes hold the rows of a matrix sixteen elements wide, and each takes a column.
    pub fn transposed(self, loaded: Value<'d>, bits: u8) -> Bits<'d> {
        let (each, ty) = (u32::from(64 / bits), Ty::unsigned(bits));
        let shift = self.per_lane(|lane| lane % each * u32::from(bits));
        let element = |row| {
            let lane = self.per_lane(|lane| (lane & !15) + row * (16 / each) + lane % 16 / each);
            (self.gather(loaded.cast(Ty::U64), lane) >> shift).cast(ty)
        };
        (0..each).map(element).collect()
    }

    pub fn spill(self, transfer: Transfer, spilled: Spilled) -> Meaning {
        let (data, slot) = (self.operand(0)?, self.operand(1)?);
        let len = self.place(data)?.bits;
        let Spilled::Vector(lanes) = spilled else {
            let object = Operand::frame_index(slot).ok_or("it names no stack object")?;
            let word = |dword| Word { holder: Holder::Slot(object, dword), unit: Unit::Scalar };
            if transfer == Transfer::Load {
                return self.set(
                    data,
                    (0..len / 32).map(|dword| self.word(word(dword))).collect::<Bits>(),
                );
            }
            for (dword, value) in (0..).zip(self.bits(data)?.dwords) {
                self.domain.write(word(dword), u32::MAX, value.id, self.lanes(Lanes::All).id);
            }
            return Ok(());
        };
        let (address, lanes) =
            (self.value(slot, Ty::U32)? + self.field(OpName::Offset), self.lanes(lanes));
        let at = Pointer { lanes, ..self.each_lane(Space::Scratch, address) };
        match transfer {
            Transfer::Load => self.set_in(data, &self.load(at, len / 8), lanes)?,
            Transfer::Store => self.store(at, &self.bits(data)?),
        }
        Ok(())
    }
}
