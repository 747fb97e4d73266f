//! Loads, stores, atomics and spills: how each segment makes an address, and what moves.

use super::Step;
use super::bits::Bits;
use crate::mir::Operand;
use crate::semantics::{
    Access, Atomic, BufferAddress, Data, Given, Holder, Lanes, Location, Meaning, Memory, Op,
    Relation, Segment, Space, Spilled, Transfer, Ty, Unit, Value, Word,
};
use crate::target::{Generation, OpName, reg};

/// Where an access starts, and who takes part.
#[derive(Clone, Copy)]
pub struct Pointer<'d> {
    pub space: Space,
    pub address: Value<'d>,
    pub unit: Unit,
    pub lanes: Value<'d>,
    /// For a buffer, how many bytes from here on are in range. The rest read zero.
    pub room: Option<Value<'d>>,
}

/// The parts of an address in a buffer.
pub struct InBuffer<'d> {
    pub descriptor: Bits<'d>,
    pub index: Option<Value<'d>>,
    pub offset: Value<'d>,
    pub scalar_offset: Value<'d>,
}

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

    pub fn each_lane(self, space: Space, address: Value<'d>) -> Pointer<'d> {
        Pointer { space, address, unit: Unit::Vector, lanes: self.exec(), room: None }
    }

    pub fn once(self, at: Pointer<'d>) -> Pointer<'d> {
        let address = self.uniform(at.address);
        Pointer { address, unit: Unit::Scalar, lanes: at.lanes.like(1), ..at }
    }

    fn pointer(self, segment: Segment, form: BufferAddress) -> Meaning<Pointer<'d>> {
        let optional =
            |name, ty| self.named(name).map_or(Ok(self.constant(0, ty)), |it| self.value(it, ty));
        let offset = self.field(OpName::Offset);
        let sum = |ty| {
            Ok::<_, crate::semantics::NoMeaning>(
                optional(OpName::Saddr, ty)? + offset + optional(OpName::Vaddr, ty)?,
            )
        };
        Ok(match segment {
            Segment::Flat => self.each_lane(Space::Flat, sum(Ty::U64)?),
            Segment::Global => self.each_lane(Space::Global, sum(Ty::U64)?),
            Segment::Scratch => self.each_lane(Space::Scratch, sum(Ty::U32)?),
            Segment::Lds => {
                self.each_lane(Space::Lds, optional(OpName::Addr, Ty::U32)? + (offset & 0xffff))
            }
            Segment::Buffer => {
                let vaddr = optional(OpName::Vaddr, Ty::U64)?;
                let (low, high, zero) =
                    (vaddr.cast(Ty::U32), vaddr.field(32, Ty::U32), self.constant(0, Ty::U32));
                let (index, own) = match form {
                    BufferAddress::None => (None, zero),
                    BufferAddress::Offset => (None, low),
                    BufferAddress::Index => (Some(low), zero),
                    BufferAddress::IndexAndOffset => (Some(low), high),
                    BufferAddress::Addr64 => {
                        return Err("64-bit buffer addresses are not modelled".into());
                    }
                };
                let descriptor = self.bits(self.required(OpName::Srsrc)?)?;
                let scalar_offset = optional(OpName::Soffset, Ty::U32)?;
                self.in_buffer(InBuffer { descriptor, index, offset: own + offset, scalar_offset })?
            }
            Segment::Scalar | Segment::ScalarBuffer => {
                let scale = if self.target.generation() < Generation::Gfx8 { 4 } else { 1 };
                let offset = optional(OpName::Soffset, Ty::U32)?.to(Ty::U64) + offset * scale;
                let base = self.bits(self.required(OpName::Sbase)?)?;
                if segment == Segment::ScalarBuffer {
                    return self
                        .in_scalar_buffer(&base, offset.cast(Ty::U32))
                        .map(|at| self.once(at));
                }
                self.once(self.each_lane(Space::Global, base.value() + offset))
            }
        })
    }

    pub fn in_scalar_buffer(
        self,
        descriptor: &Bits<'d>,
        offset: Value<'d>,
    ) -> Meaning<Pointer<'d>> {
        let Descriptor { base, stride, records, .. } = Descriptor::new(descriptor)?;
        let room = (records * stride.binary(Op::Max, 1)).binary(Op::SubSat, offset);
        Ok(Pointer { room: Some(room), ..self.each_lane(Space::Global, base + offset.to(Ty::U64)) })
    }

    /// A descriptor that adds the lane's number is taken to be the wave's scratch memory.
    pub fn in_buffer(self, at: InBuffer<'d>) -> Meaning<Pointer<'d>> {
        let InBuffer { descriptor, index, offset, scalar_offset } = at;
        let Descriptor { base, stride, swizzle, records, flags } = Descriptor::new(&descriptor)?;
        let (is_scratch, generation) = (flags.bit(23), self.target.generation());
        self.domain
            .require((is_scratch | swizzle.is_zero()).id, "a swizzled buffer is not modelled");

        let start = base + scalar_offset.to(Ty::U64);
        let in_lane = (start.cast(Ty::U32) >> self.target.wave_size().ilog2()) + offset;
        let scratch = in_lane.concat(self.given(Given::Aperture(Space::Scratch))?.cast(Ty::U32));
        let skipped = index.map_or(base.like(0), |index| index.to(Ty::U64) * stride.to(Ty::U64));
        let global = start + skipped + offset.to(Ty::U64);

        let raw = records.binary(Op::SubSat, offset);
        let all = offset.like(u32::MAX);
        let has_record = index.unwrap_or(offset.like(0)).is(Relation::LT, records);
        let room = if generation >= Generation::Gfx10 {
            let structured = has_record.select(stride.binary(Op::SubSat, offset), 0);
            let (low, high) = (flags.bit(28), flags.bit(29));
            let unchecked = records.is_nonzero().select(all, 0);
            high.select(
                low.select(raw, unchecked),
                low.select(has_record.select(all, 0), structured),
            )
        } else if index.is_some() && generation == Generation::Gfx9 {
            stride.is_zero().select(raw, has_record.select(all, 0))
        } else {
            raw.binary(Op::SubSat, skipped.cast(Ty::U32))
        };
        let (address, room) = (is_scratch.select(scratch, global), is_scratch.select(all, room));
        Ok(Pointer { room: Some(room), ..self.each_lane(Space::Flat, address) })
    }

    fn location(self, at: Pointer<'d>, offset: u32, bytes: u32) -> Location {
        let Pointer { space, unit, mut lanes, .. } = at;
        if let Some(room) = at.room {
            lanes = lanes
                & self.wrap(self.domain.ballot(room.is(Relation::GE, offset + bytes).id), Ty::U64);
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
            (self.wrap(self.domain.gather(loaded.id, lane.id), Ty::U64) >> shift).cast(ty)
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

impl<'d> Pointer<'d> {
    fn plus(self, bytes: Value<'d>) -> Self {
        Self { address: self.address + bytes.to(self.address.ty), ..self }
    }
}

/// The fields of a buffer's descriptor.
struct Descriptor<'d> {
    base: Value<'d>,
    stride: Value<'d>,
    swizzle: Value<'d>,
    records: Value<'d>,
    flags: Value<'d>,
}

impl<'d> Descriptor<'d> {
    fn new(bits: &Bits<'d>) -> Meaning<Self> {
        let [low, high, records, flags] = bits.dwords[..] else {
            return Err("its descriptor does not have 128 bits".into());
        };
        Ok(Self {
            base: low.concat(high & 0xffff),
            stride: high.field(16, Ty::unsigned(14)).to(Ty::U32),
            swizzle: high.bit(31),
            records,
            flags,
        })
    }
}
