//! Generic instructions that go through pointers and buffer descriptors, or make them.

use super::Step;
use super::address::{InBuffer, Pointer};
use super::bits::Bits;
use crate::mir::{AddressSpace, Element, Operand, Type};
use crate::semantics::{
    Atomic, Given, Holding, Meaning, Op, Relation, Space, Ty, Value, intrinsic_name,
};
use crate::target::op;

/// The longest `G_MEMCPY` or `G_MEMSET`, in bytes. They are written out dword by dword.
const LONGEST_COPY: i64 = 1 << 14;

impl<'d> Step<'d> {
    pub fn through(self, pointer: &Operand) -> Meaning<Pointer<'d>> {
        let address = self.typed_bits(pointer)?.value();
        Ok(match self.space(pointer)? {
            AddressSpace::FLAT => self.each_lane(Space::Flat, address),
            AddressSpace::GLOBAL | AddressSpace::CONSTANT => self.each_lane(Space::Global, address),
            AddressSpace::LOCAL => self.each_lane(Space::Lds, address),
            AddressSpace::PRIVATE => self.each_lane(Space::Scratch, address),
            _ => return Err("its address space is not modelled".into()),
        })
    }

    fn space(self, pointer: &Operand) -> Meaning<AddressSpace> {
        match self.ty(pointer)? {
            Type::Single(Element::Pointer(space)) => Ok(space),
            _ => Err("it needs a pointer".into()),
        }
    }

    pub fn memory_bits(self) -> Meaning<u32> {
        let ty = self.inst.memory.first().and_then(|memory| memory.ty);
        Ok(ty
            .map(Type::bits)
            .filter(|bits| (1..=1 << 15).contains(bits))
            .ok_or("it does not say how much it moves")?)
    }

    pub fn extending_load(self, at: Pointer<'d>) -> Meaning<Bits<'d>> {
        let (to, bits) = (self.operand(0)?, self.memory_bits()?);
        let at = if self.holding(to) == Holding::Scalar { self.once(at) } else { at };
        let loaded = self.load(at, bits.div_ceil(8)).slice(0, bits);
        let loaded = self.loaded_from(at.address, loaded);
        if self.inst.opcode == op::G_LOAD {
            return Ok(self.any_extended(&loaded, self.ty(to)?.bits()));
        }
        let is_signed =
            ["SEXTLOAD", "SBYTE", "SSHORT"].iter().any(|it| self.inst.opcode.name().ends_with(it));
        let filler = if is_signed { loaded.sign() } else { self.constant(0, Ty::U32) };
        Ok(loaded.resized(self.ty(to)?.bits(), filler))
    }

    pub fn copy_memory(self, name: &str) -> Meaning {
        let bytes =
            self.immediate(self.argument(2)?).ok().filter(|n| (0..=LONGEST_COPY).contains(n));
        let bytes = bytes.ok_or("its length is not a small constant")? as u32;
        let bits = if name == "MEMSET" {
            let byte = self.value(self.argument(1)?, Ty::U8)?;
            Bits::default().resized(8 * bytes, byte.to(Ty::U32) * 0x0101_0101)
        } else {
            self.load(self.through(self.argument(1)?)?, bytes)
        };
        self.store(self.through(self.argument(0)?)?, &bits);
        Ok(())
    }

    /// A null pointer of a 32-bit space has all its bits set.
    pub fn cast_pointer(self) -> Meaning<Value<'d>> {
        let (from, to) = (self.space(self.argument(0)?)?, self.space(self.operand(0)?)?);
        let pointer = self.typed_bits(self.argument(0)?)?.value();
        let small = |space| match space {
            AddressSpace::LOCAL => Some(Space::Lds),
            AddressSpace::PRIVATE => Some(Space::Scratch),
            _ => None,
        };
        let (cast, null, cast_null) = match (small(from), small(to)) {
            (Some(space), None) if to == AddressSpace::FLAT => {
                (pointer.concat(self.given(Given::Aperture(space))?.cast(Ty::U32)), -1, 0)
            }
            (None, Some(_)) if from == AddressSpace::FLAT => (pointer.cast(Ty::U32), 0, -1),
            _ if [from, to].iter().all(|space| space.pointer_bits() == 64) => return Ok(pointer),
            _ => return Err("this cast is not modelled".into()),
        };
        // The intrinsic is for pointers that are known not to be null.
        Ok(if intrinsic_name(self.inst).is_none() {
            pointer.is(Relation::NE, null).select(cast, cast_null)
        } else {
            cast
        })
    }

    pub fn stack_top(self) -> Value<'d> {
        self.register(self.semantics.func.info.stack_pointer) >> self.target.scratch_scale().ilog2()
    }

    pub fn set_stack_top(self, top: Value<'d>) -> Meaning {
        self.set_register(self.semantics.func.info.stack_pointer, top * self.target.scratch_scale())
    }

    pub fn generic_atomic(self, name: &str) -> Meaning {
        let (_, name) = name.split_once("ATOMIC").unwrap_or_default();
        let name = name.trim_start_matches("RMW").trim_start_matches('_');
        let mut operands = self.typed_bits(self.argument(1)?)?;
        let expected = operands.value();
        if let Ok(new) = self.argument(2) {
            operands = self.typed_bits(new)?;
            operands.push(expected);
        }
        let old = self.named_atomic(name, self.through(self.argument(0)?)?, &operands)?;
        if name == "CMPXCHG_WITH_SUCCESS" {
            self.set_typed(self.operand(1)?, old.is(Relation::EQ, expected))?;
        }
        Ok(())
    }

    /// Writes the result, and returns it.
    pub fn named_atomic(
        self,
        name: &str,
        at: Pointer<'d>,
        operands: &Bits<'d>,
    ) -> Meaning<Value<'d>> {
        let ty = self.ty(self.operand(0)?)?;
        let bits = u8::try_from(ty.bits()).ok().filter(|bits| matches!(bits, 8 | 16 | 32 | 64));
        let bits = bits.ok_or("its type is not modelled")?;
        let (atomic, kind): (_, fn(u8) -> Ty) = match name {
            "XCHG" | "SWAP" => (Atomic::Swap, Ty::unsigned),
            "CMPXCHG" | "CMPXCHG_WITH_SUCCESS" | "CMPSWAP" => (Atomic::CompareSwap, Ty::unsigned),
            "ADD" => (Atomic::Apply(Op::Add), Ty::unsigned),
            "SUB" => (Atomic::Apply(Op::Sub), Ty::unsigned),
            "AND" => (Atomic::Apply(Op::And), Ty::unsigned),
            "OR" => (Atomic::Apply(Op::Or), Ty::unsigned),
            "XOR" => (Atomic::Apply(Op::Xor), Ty::unsigned),
            "NAND" => (Atomic::Nand, Ty::unsigned),
            "MIN" | "SMIN" => (Atomic::Apply(Op::Min), Ty::signed),
            "MAX" | "SMAX" => (Atomic::Apply(Op::Max), Ty::signed),
            "UMIN" => (Atomic::Apply(Op::Min), Ty::unsigned),
            "UMAX" => (Atomic::Apply(Op::Max), Ty::unsigned),
            "UINC_WRAP" | "INC" => (Atomic::Increment, Ty::unsigned),
            "UDEC_WRAP" | "DEC" => (Atomic::Decrement, Ty::unsigned),
            "USUB_COND" | "COND_SUB_U32" => (Atomic::ConditionalSub, Ty::unsigned),
            "USUB_SAT" | "SUB_CLAMP_U32" => (Atomic::Apply(Op::SubSat), Ty::unsigned),
            // The type of a 16-bit one does not tell half from bfloat.
            _ if ty.is_vector() || bits < 32 => return Err("its type is not modelled".into()),
            "FADD" => (Atomic::Apply(Op::Add), Ty::float),
            "FSUB" => (Atomic::Apply(Op::Sub), Ty::float),
            "FMIN" => (Atomic::Apply(Op::MinimumNumber), Ty::float),
            "FMAX" => (Atomic::Apply(Op::MaximumNumber), Ty::float),
            "FMINIMUM" => (Atomic::Apply(Op::Minimum), Ty::float),
            "FMAXIMUM" => (Atomic::Apply(Op::Maximum), Ty::float),
            _ => return Err("this atomic is not modelled".into()),
        };
        let old = self.atomic(at, atomic, kind(bits), operands)?;
        self.set_typed(self.operand(0)?, old).map(|()| old)
    }

    /// The operands end in a descriptor, an index, three offsets, a cache policy and `idxen`.
    pub fn generic_buffer(self, name: &str) -> Meaning {
        let all: Vec<&Operand> = self.arguments().collect();
        let [ref data @ .., descriptor, index, own, scalar, offset, _, has_index] = all[..] else {
            return Err("it lacks an operand".into());
        };
        let word = |operand| self.value(operand, Ty::U32);
        let at = self.in_buffer(InBuffer {
            descriptor: self.bits(descriptor)?,
            index: (self.immediate(has_index)? != 0).then_some(word(index)?),
            offset: word(own)? + word(offset)?,
            scalar_offset: word(scalar)?,
        })?;
        self.buffer_access(name, at, data)
    }

    pub fn buffer_access(self, name: &str, at: Pointer<'d>, data: &[&Operand]) -> Meaning {
        let mut operands = Bits::default();
        for operand in data {
            operands.append(&self.typed_bits(operand)?);
        }
        match (name, name.strip_prefix("ATOMIC_")) {
            (_, Some(atomic)) => self.named_atomic(atomic, at, &operands).map(drop),
            ("LOAD" | "LOAD_UBYTE" | "LOAD_USHORT" | "LOAD_SBYTE" | "LOAD_SSHORT", _) => {
                self.set_typed(self.operand(0)?, self.extending_load(at)?)
            }
            ("STORE" | "STORE_BYTE" | "STORE_SHORT", _) => {
                self.store(at, &operands.slice(0, self.memory_bits()?));
                Ok(())
            }
            _ => Err("this kind of access is not modelled".into()),
        }
    }
}
