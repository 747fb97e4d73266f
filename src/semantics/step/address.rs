//! How each segment makes an address, and which part of a buffer is in range.

use super::Step;
use super::bits::Bits;
use crate::semantics::{
    BufferAddress, Given, Meaning, NoMeaning, Op, Relation, Segment, Space, Ty, Unit, Value,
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

impl<'d> Step<'d> {
    pub fn pointer(self, segment: Segment, form: BufferAddress) -> Meaning<Pointer<'d>> {
        let optional =
            |name, ty| self.named(name).map_or(Ok(self.constant(0, ty)), |it| self.value(it, ty));
        let offset = self.field(OpName::Offset);
        let sum = |ty| {
            Ok::<_, NoMeaning>(optional(OpName::Saddr, ty)? + offset + optional(OpName::Vaddr, ty)?)
        };
        Ok(match segment {
            Segment::Flat => self.each_lane(Space::Flat, sum(Ty::U64)?),
            Segment::Global => self.each_lane(Space::Global, sum(Ty::U64)?),
            Segment::Scratch => self.each_lane(Space::Scratch, sum(Ty::U32)?),
            Segment::Lds => {
                if self.target.generation() < Generation::Gfx9 {
                    let is_unlimited = self.register(reg::M0).is(Relation::EQ, u32::MAX);
                    self.domain.require(is_unlimited.id, "a limit on LDS in M0 is not modelled");
                }
                self.each_lane(Space::Lds, optional(OpName::Addr, Ty::U32)? + (offset & 0xffff))
            }
            Segment::Buffer => {
                let vaddr = optional(OpName::Vaddr, Ty::U64)?;
                let (low, high, zero) =
                    (vaddr.cast(Ty::U32), vaddr.field(32, Ty::U32), self.constant(0, Ty::U32));
                let descriptor = self.bits(self.required(OpName::Srsrc)?)?;
                let scalar_offset = optional(OpName::Soffset, Ty::U32)?;
                let (index, own) = match form {
                    BufferAddress::None => (None, zero),
                    BufferAddress::Offset => (None, low),
                    BufferAddress::Index => (Some(low), zero),
                    BufferAddress::IndexAndOffset => (Some(low), high),
                    BufferAddress::Addr64 => {
                        let start = Descriptor::new(&descriptor)?.base + scalar_offset.to(Ty::U64);
                        return Ok(self.each_lane(Space::Global, start + vaddr + offset));
                    }
                };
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

    pub fn each_lane(self, space: Space, address: Value<'d>) -> Pointer<'d> {
        Pointer { space, address, unit: Unit::Vector, lanes: self.exec(), room: None }
    }

    pub fn once(self, at: Pointer<'d>) -> Pointer<'d> {
        let address = self.uniform(at.address);
        Pointer { address, unit: Unit::Scalar, lanes: at.lanes.like(1), ..at }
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
}

impl<'d> Pointer<'d> {
    pub fn plus(self, bytes: Value<'d>) -> Self {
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
