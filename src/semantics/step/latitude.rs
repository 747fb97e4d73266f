//! The bits of a result that LLVM leaves open, although a run gives them some value.

use super::Step;
use super::bits::Bits;
use super::elementwise::float;
use crate::mir::{AddressSpace, InstFlags, MemFlags, Operand};
use crate::semantics::{Holding, Latitude, Op, Operation, Relation, Ty, Value};
use crate::target::{InstProps, OpName, op};

/// The classes of both infinities, for [`Op::Class`].
const INFINITIES: u32 = 0x204;

/// How far back the instruction that saved EXEC is looked for.
const SAVED_EXEC_REACH: usize = 256;

/// Those that no lowering rounds correctly.
const APPROXIMATE: &[&str] =
    &["FEXP", "FEXP2", "FEXP10", "FLOG", "FLOG2", "FLOG10", "FPOW", "FSIN", "FCOS", "FREM"];

impl<'d> Step<'d> {
    pub fn has_latitude(self) -> bool {
        self.semantics.latitude != Latitude::None
    }

    fn is_rewritten(self) -> bool {
        self.semantics.rewritten.contains(&self.inst.span)
    }

    /// Whether it reads a register that is marked `undef`, and means it. llc also marks so a
    /// return's address, and the saved EXEC by which `V_SET_INACTIVE` or its `V_CNDMASK` chooses.
    pub fn reads_undef(self, operand: &Operand) -> bool {
        let Some(read) = operand.as_reg().filter(|it| it.is_use() && it.is_undef()) else {
            return false;
        };
        let is_saved_exec = || {
            let func = self.semantics.func;
            let earlier = std::iter::successors(func.prev_inst(self.id), |&id| func.prev_inst(id));
            let writer = earlier.take(SAVED_EXEC_REACH).find(|&id| func[id].writes(read.reg));
            matches!(
                writer.and_then(|id| self.semantics.operation(&func[id])),
                Some(Operation::SaveExec(..))
            )
        };
        let is_scalar = self.holding(operand) == Holding::Scalar;
        match self.inst.opcode {
            op::V_SET_INACTIVE_B32 if is_scalar => false,
            op::V_CNDMASK_B32_e64 if is_scalar && self.named(OpName::Src2) == Some(operand) => {
                !is_saved_exec()
            }
            _ => !self.desc.props().contains(InstProps::RETURN),
        }
    }

    /// `value`, of which a pass may change these `bits`.
    pub fn loose(self, value: Value<'d>, bits: Value<'d>) -> Value<'d> {
        if !self.has_latitude() {
            return value;
        }
        value.unsigned().binary(Op::Loosen, bits).cast(value.ty)
    }

    pub fn poison_if(self, condition: Value<'d>, value: Value<'d>) -> Value<'d> {
        self.loose(value, condition.select(value.like(value.ty.mask()), 0))
    }

    pub fn wholly_loose(self, bits: &Bits<'d>) -> Bits<'d> {
        bits.map(|dword| self.loose(dword, dword.like(u32::MAX)))
    }

    /// Filled up to `len` bits with anything.
    pub fn any_extended(self, bits: &Bits<'d>, len: u32) -> Bits<'d> {
        let filler = match bits.dwords.first() {
            Some(&first) if self.has_latitude() => self.loose(first, first.like(u32::MAX)),
            _ => self.constant(0, Ty::U32),
        };
        bits.resized(len, filler)
    }

    /// What a generic load gives. One that may become a scalar load relies on its alignment.
    pub fn loaded_from(self, address: Value<'d>, bits: Bits<'d>) -> Bits<'d> {
        let may_be_scalar = self.inst.memory.iter().any(|access| {
            access.align().bytes() >= 4
                && (access.space == AddressSpace::CONSTANT
                    || access.flags.intersects(MemFlags::INVARIANT | MemFlags::NO_CLOBBER))
        });
        if self.semantics.latitude != Latitude::Approximate || !may_be_scalar {
            return bits;
        }
        bits.map(|dword| self.poison_if((address & 3).is_nonzero(), dword))
    }

    /// What `G_ASSERT_ZEXT` and its like give, whose `name` has no prefix.
    pub fn asserted(self, name: &str, bits: Bits<'d>, number: u32) -> Bits<'d> {
        if !self.has_latitude() || bits.len > 64 {
            return bits;
        }
        let value = bits.value();
        let promised = match name {
            "ZEXT" => value.extract(value.like(0), value.like(number)),
            "SEXT" => value.signed().extract(value.like(0), value.like(number)),
            _ => value & !u64::from(number.max(1) - 1),
        };
        self.poison_if(value.is(Relation::NE, promised), value).into()
    }

    /// One element of the result of the generic opcode `name`.
    pub fn generic_result(
        self,
        name: &str,
        sources: &[Value<'d>],
        value: Value<'d>,
        result: Ty,
    ) -> Value<'d> {
        if !self.has_latitude() {
            return value;
        }
        let (a, b) = (sources[0], sources[sources.len().min(2) - 1]);
        let as_float = |source: &Value<'d>| source.cast(float(source.ty).unwrap_or(source.ty));
        let is_float = name.starts_with('F') && !name.starts_with("FSH") || value.ty.is_float();
        let value = match name {
            "ANYEXT" => self.loose(a.to(result), a.like(!a.ty.mask())),
            "FMINNUM" | "FMAXNUM" | "FMINNUM_IEEE" | "FMAXNUM_IEEE" => self.any_zero(value),
            _ if self.is_rewritten() && APPROXIMATE.contains(&name) => {
                self.loose(value, value.like(u64::MAX))
            }
            _ => value,
        };
        let value = match self.violation(name, [a, b], sources, value) {
            Some(condition) => self.poison_if(condition, value),
            None => value,
        };
        match name {
            "SELECT" => self.under_float_flags(&[], as_float(&value)).cast(value.ty),
            "FLDEXP" | "FCOPYSIGN" => self.under_float_flags(&[as_float(&a)], value),
            _ if is_float && !name.contains("ITOFP") => {
                self.under_float_flags(&sources.iter().map(as_float).collect::<Vec<_>>(), value)
            }
            _ => value,
        }
    }

    /// The result of a machine instruction.
    pub fn machine_result(self, inputs: &[Value<'d>], value: Value<'d>) -> Value<'d> {
        if self.semantics.latitude == Latitude::Approximate {
            self.under_float_flags(inputs, value)
        } else {
            value
        }
    }

    /// When an integer result is poison.
    fn violation(
        self,
        name: &str,
        [a, b]: [Value<'d>; 2],
        sources: &[Value<'d>],
        value: Value<'d>,
    ) -> Option<Value<'d>> {
        let has = |flag| self.inst.flags.contains(flag);
        let wraps = |of: fn(Value<'d>) -> Value<'d>| {
            let (x, y) = (of(a), of(b));
            let sign = |it: Value<'d>| it.is(Relation::LT, 0).signed().to(it.ty);
            Some(match name {
                "ADD" => x.binary(Op::AddOverflows, y),
                "SUB" => x.binary(Op::SubOverflows, y),
                "PTR_ADD" if a.ty == b.ty => x.binary(Op::AddOverflows, y),
                "MUL" => x.binary(Op::MulHigh, y).is(Relation::NE, sign(x * y)),
                "SHL" => ((x << b) >> b).is(Relation::NE, x),
                _ => return None,
            })
        };
        let own = match name {
            "OR" if has(InstFlags::DISJOINT) => Some((a & b).is_nonzero()),
            "LSHR" | "ASHR" if has(InstFlags::EXACT) => Some((value << b).is(Relation::NE, a)),
            "UDIV" | "SDIV" if has(InstFlags::EXACT) => Some((value * b).is(Relation::NE, a)),
            "SDIV" | "SREM" => {
                Some(a.is(Relation::EQ, a.ty.sign_bit()) & b.is(Relation::EQ, u64::MAX))
            }
            "UITOFP" if has(InstFlags::NON_NEGATIVE) => Some(a.signed().is(Relation::LT, 0)),
            "ICMP" if has(InstFlags::SAME_SIGN) => Some((a ^ b).signed().is(Relation::LT, 0)),
            "CTLZ_ZERO_UNDEF" | "CTTZ_ZERO_UNDEF" => Some(a.is_zero()),
            "UBFX" | "SBFX" => sources.get(2).map(|width| {
                (b.to(Ty::U64) + width.to(Ty::U64)).is(Relation::GT, u32::from(a.ty.bits))
            }),
            "FPTOSI" | "FPTOUI" => float(a.ty).map(|ty| {
                let (wide, (least, most)) = (a.cast(ty).to(Ty::F64), value.ty.range());
                let [below, above] = [least - 1, most + 1].map(|it| (it as f64).to_bits());
                !(wide.is(Relation::GT, below) & wide.is(Relation::LT, above))
            }),
            _ => None,
        };
        let unsigned = has(InstFlags::NO_UNSIGNED_WRAP).then(|| wraps(Value::unsigned));
        let signed = has(InstFlags::NO_SIGNED_WRAP).then(|| wraps(Value::signed));
        [own, unsigned.flatten(), signed.flatten()].into_iter().flatten().reduce(|x, y| x | y)
    }

    fn under_float_flags(self, inputs: &[Value<'d>], mut value: Value<'d>) -> Value<'d> {
        let flags = self.inst.flags | self.semantics.float_flags;
        let rewrites = InstFlags::CONTRACT
            | InstFlags::REASSOC
            | InstFlags::APPROX_FUNC
            | InstFlags::ALLOW_RECIPROCAL;
        if self.is_rewritten()
            && self.inst.opcode.is_generic()
            && flags.intersects(rewrites)
            && value.ty.is_float()
        {
            return self.loose(value, value.like(u64::MAX));
        }
        let whole = value;
        for &it in inputs.iter().chain([&whole]).filter(|it| it.ty.is_float() && it.ty.bits >= 16) {
            if flags.contains(InstFlags::NO_NANS) {
                value = self.poison_if(it.is(Relation::UNORDERED, it), value);
            }
            if flags.contains(InstFlags::NO_INFS) {
                value = self.poison_if(it.binary(Op::Class, INFINITIES), value);
            }
        }
        if flags.contains(InstFlags::NO_SIGNED_ZEROS) && value.ty.is_float() {
            value = self.any_zero(value);
        }
        value
    }

    fn any_zero(self, value: Value<'d>) -> Value<'d> {
        self.loose(value, value.is_zero().select(value.like(value.ty.sign_bit()), 0))
    }
}
