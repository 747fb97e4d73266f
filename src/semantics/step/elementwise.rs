//! Generic arithmetic, which treats each element of a vector alike.

use smallvec::{SmallVec, smallvec};

use super::Step;
use super::bits::Bits;
use crate::mir::{FloatPredicate, IntPredicate, Operand, Predicate};
use crate::semantics::decode::vector_alu;
use crate::semantics::{Meaning, Op, Operation, Overflow, Relation, Rounding, Ty, Value};

pub type Results<'d> = SmallVec<[Value<'d>; 2]>;

impl<'d> Step<'d> {
    pub fn elementwise(self, name: &str) -> Meaning {
        let name = name.trim_start_matches("STRICT_");
        self.each_element(|sources, result| {
            let [a, b, c] = std::array::from_fn(|index| sources[index.min(sources.len() - 1)]);
            let single = |name: &str| {
                let value = self
                    .integer(name, [a, b, c], result)
                    .or_else(|| self.float(name, [a, b, c], result))?;
                Some(self.generic_result(name, sources, value, result))
            };
            match name {
                "UDIVREM" => return Some(smallvec![single("UDIV")?, single("UREM")?]),
                "SDIVREM" => return Some(smallvec![single("SDIV")?, single("SREM")?]),
                _ => {}
            }
            (two_results(name, [a, b, c]).or_else(|| Some(smallvec![single(name)?])))
                .or_else(|| self.as_machine(machine_stem(name)?, sources, Overflow::Wrap))
        })
    }

    /// `work` gets each source's element as an unsigned integer, and the first result's type.
    pub fn each_element(self, work: impl Fn(&[Value<'d>], Ty) -> Option<Results<'d>>) -> Meaning {
        let element = |operand: &Operand| -> Meaning<Ty> {
            let bits =
                if operand.as_reg().is_some() { self.ty(operand)?.element().bits() } else { 64 };
            if bits > 64 {
                Err("arithmetic on more than 64 bits is not modelled".into())
            } else {
                Ok(Ty::unsigned(bits as u8))
            }
        };
        let results = &self.inst.operands[..self.inst.leading_defs()];
        let first = results.first().ok_or("its opcode is not modelled")?;
        let sources = self.arguments().filter(|operand| !matches!(operand, Operand::Predicate(_)));
        let sources: Vec<_> =
            sources.map(|it| Ok((self.typed_bits(it)?, element(it)?))).collect::<Meaning<_>>()?;
        let mut all = vec![Bits::default(); results.len()];
        for index in 0..self.ty(first)?.count().into() {
            // A source that is no vector serves every element.
            let pick = |(bits, ty): &(Bits<'d>, Ty)| {
                bits.element(index % (bits.len / u32::from(ty.bits)).max(1), *ty)
            };
            let inputs: SmallVec<[Value; 4]> = sources.iter().map(pick).collect();
            let values = (!inputs.is_empty())
                .then(|| element(first))
                .transpose()?
                .and_then(|ty| work(&inputs, ty));
            let values = values
                .filter(|values| values.len() == results.len())
                .ok_or("its opcode is not modelled")?;
            for ((bits, value), to) in all.iter_mut().zip(values).zip(results) {
                // A carry that nobody reads may have a class and no type.
                bits.push(if value.ty.is_float() || self.ty(to).is_err() {
                    value
                } else {
                    value.to(element(to)?)
                });
            }
        }
        results.iter().zip(all).try_for_each(|(to, bits)| self.set_typed(to, bits))
    }

    /// What the vector instruction `name` computes. A `#` in it stands for the first source's
    /// width.
    pub fn as_machine(
        self,
        name: &str,
        sources: &[Value<'d>],
        overflow: Overflow,
    ) -> Option<Results<'d>> {
        let name = name.replace('#', &sources[0].ty.bits.to_string());
        let Operation::Alu(alu) = vector_alu(&name)? else { return None };
        let ids: SmallVec<[_; 4]> =
            sources.iter().take(alu.formula.arity()).map(|it| it.id).collect();
        let computed = alu.evaluate(self.domain, &ids, overflow)?;
        let flag = computed.flag.filter(|_| self.inst.leading_defs() == 2);
        Some([computed.value].into_iter().chain(flag).collect())
    }

    fn integer(self, name: &str, [a, b, c]: [Value<'d>; 3], result: Ty) -> Option<Value<'d>> {
        let bits = u32::from(a.ty.bits);
        let poison_unless =
            |holds: Value<'d>, value: Value<'d>| holds.select(value, self.undefined(value.ty));
        let shifted = |value: Value<'d>, op| {
            poison_unless(b.is(Relation::LT, bits), value.binary(op, b.to(a.ty)))
        };
        let funnel_left = |high: Value<'d>, low: Value<'d>, count: Value<'d>| {
            let count = count.binary(Op::Rem, bits).to(a.ty);
            count.is_zero().select(high, high << count | low >> (count.like(bits) - count))
        };
        let funnel_right = |high: Value<'d>, low: Value<'d>, count: Value<'d>| {
            let count = count.binary(Op::Rem, bits).to(a.ty);
            count.is_zero().select(low, low >> count | high << (count.like(bits) - count))
        };
        // The first letter of these says whether they are signed.
        let (x, y) = if name.starts_with('S') { (a.signed(), b.signed()) } else { (a, b) };
        Some(match name {
            "ADD" => a + b,
            "PTR_ADD" => a + b.signed().to(a.ty),
            "SUB" => a - b,
            "MUL" | "AMDGPU_S_MUL_U64_U32" | "AMDGPU_S_MUL_I64_I32" => a * b,
            "AND" | "PTRMASK" => a & b,
            "OR" => a | b,
            "XOR" => a ^ b,
            "SHL" => shifted(a, Op::Shl),
            "LSHR" => shifted(a, Op::Shr),
            "ASHR" => shifted(a.signed(), Op::Shr),
            "USHLSAT" | "SSHLSAT" => {
                let (least, most) = x.ty.range();
                let limit = x.is(Relation::LT, 0).select(x.like(least as u64), most as u64);
                let shifted = shifted(x, Op::Shl);
                (shifted >> b.to(a.ty)).is(Relation::EQ, x).select(shifted, limit)
            }
            "FSHL" => funnel_left(a, b, c),
            "FSHR" => funnel_right(a, b, c),
            "ROTL" => funnel_left(a, a, b),
            "ROTR" => funnel_right(a, a, b),
            "UDIV" | "SDIV" => poison_unless(b.is_nonzero(), x / y),
            "UREM" | "SREM" => poison_unless(b.is_nonzero(), x.binary(Op::Rem, y)),
            "UMULH" | "SMULH" => x.binary(Op::MulHigh, y),
            "UMIN" | "SMIN" => x.binary(Op::Min, y),
            "UMAX" | "SMAX" => x.binary(Op::Max, y),
            "UADDSAT" | "SADDSAT" => x.binary(Op::AddSat, y),
            "USUBSAT" | "SSUBSAT" => x.binary(Op::SubSat, y),
            "UBFX" | "SBFX" => x.extract(b.to(a.ty), c),
            "UCMP" | "SCMP" => x.is(Relation::GT, y).to(result) - x.is(Relation::LT, y).to(result),
            "ABDU" => a.abs_diff(b),
            "ABDS" => a.signed().abs_diff(b.signed()).unsigned(),
            "ABS" => a.signed().abs(),
            "TRUNC" | "ZEXT" | "ANYEXT" | "PTRTOINT" | "INTTOPTR" => a,
            "SEXT" => x,
            "SEXT_INREG" => x.extract(a.like(0), b),
            "SELECT" => a.select(b, c),
            "CTPOP" => a.unary(Op::CountOnes),
            "CTLZ" | "CTLZ_ZERO_UNDEF" => a.unary(Op::LeadingZeros).to(result),
            "CTTZ" | "CTTZ_ZERO_UNDEF" => a.unary(Op::TrailingZeros).to(result),
            "AMDGPU_FFBH_U32" => a.is_nonzero().select(a.unary(Op::LeadingZeros), -1),
            "AMDGPU_FFBL_B32" => a.is_nonzero().select(a.unary(Op::TrailingZeros), -1),
            "BITREVERSE" => a.unary(Op::Reverse),
            "BSWAP" if bits % 8 == 0 => {
                (0..bits / 8).rev().map(|at| a.element(at, Ty::U8)).collect::<Bits>().value()
            }
            "ICMP" | "FCMP" => {
                let &Operand::Predicate(predicate) = self.argument(0).ok()? else { return None };
                compare(predicate, a, b)?
            }
            _ => return None,
        })
    }

    fn float(self, name: &str, sources: [Value<'d>; 3], result: Ty) -> Option<Value<'d>> {
        if let "SITOFP" | "UITOFP" = name {
            let source = if name == "SITOFP" { sources[0].signed() } else { sources[0] };
            return Some(source.to(float(result)?));
        }
        let [a, b, c] = sources.map(|source| source.cast(float(source.ty).unwrap_or(source.ty)));
        float(a.ty)?;
        let rounded = |value: Value<'d>, rounding| value.unary(Op::RoundToIntegral(rounding));
        let wide = a.to(Ty::F64);
        let times = |value: Value<'d>, factor: f64| value * factor.to_bits();
        Some(match name {
            "FADD" => a + b,
            "FSUB" => a - b,
            "FMUL" => a * b,
            "FDIV" => a / b,
            "FREM" => a.binary(Op::Rem, b),
            "FMA" => a.apply(Op::Fma, &[b, c]),
            "FMAD" => a * b + c,
            "FSQRT" => a.unary(Op::Sqrt),
            "FNEG" => -a,
            "FABS" => a.abs(),
            "FCOPYSIGN" => b.bit(u32::from(b.ty.bits) - 1).select(-a.abs(), a.abs()),
            "FMINNUM" | "FMINIMUMNUM" => a.binary(Op::MinimumNumber, b),
            "FMAXNUM" | "FMAXIMUMNUM" => a.binary(Op::MaximumNumber, b),
            "FMINNUM_IEEE" => a.binary(Op::Min, b),
            "FMAXNUM_IEEE" => a.binary(Op::Max, b),
            "FMINIMUM" => a.binary(Op::Minimum, b),
            "FMAXIMUM" => a.binary(Op::Maximum, b),
            "FCANONICALIZE" => a.unary(Op::Canonicalize),
            "AMDGPU_CLAMP" => a.unary(Op::Clamp),
            "FFLOOR" => rounded(a, Rounding::Down),
            "FCEIL" => rounded(a, Rounding::Up),
            "INTRINSIC_TRUNC" => rounded(a, Rounding::TowardZero),
            "FRINT" | "FNEARBYINT" | "INTRINSIC_ROUNDEVEN" => rounded(a, Rounding::NearestEven),
            "INTRINSIC_ROUND" => {
                let whole = rounded(a, Rounding::TowardZero);
                let step = a.is(Relation::LT, 0).select(a.like_float(-1.0), a.like_float(1.0));
                (a - whole).abs().is(Relation::GE, a.like_float(0.5)).select(whole + step, whole)
            }
            "FLDEXP" => a.binary(Op::Ldexp, sources[1].signed().to(Ty::I64).saturate(Ty::I32)),
            "IS_FPCLASS" => a.binary(Op::Class, sources[1]),
            "FPEXT" | "FPTRUNC" => a.to(float(result)?),
            "FPTOSI" | "FPTOSI_SAT" => a.to(Ty::signed(result.bits)),
            "FPTOUI" | "FPTOUI_SAT" => a.to(result),
            "FEXP2" => a.unary(Op::Exp2),
            "FLOG2" => a.unary(Op::Log2),
            "FEXP" => times(wide, std::f64::consts::LOG2_E).unary(Op::Exp2).to(a.ty),
            "FEXP10" => times(wide, std::f64::consts::LOG2_10).unary(Op::Exp2).to(a.ty),
            "FLOG" => times(wide.unary(Op::Log2), std::f64::consts::LN_2).to(a.ty),
            "FLOG10" => times(wide.unary(Op::Log2), std::f64::consts::LOG10_2).to(a.ty),
            "FPOW" => (wide.unary(Op::Log2) * b.to(Ty::F64)).unary(Op::Exp2).to(a.ty),
            "FSIN" => times(wide, std::f64::consts::TAU.recip()).unary(Op::Sin).to(a.ty),
            "FCOS" => times(wide, std::f64::consts::TAU.recip()).unary(Op::Cos).to(a.ty),
            _ => return None,
        })
    }
}

pub fn float(ty: Ty) -> Option<Ty> {
    matches!(ty.bits, 16 | 32 | 64).then_some(Ty::float(ty.bits))
}

fn two_results<'d>(name: &str, [a, b, carry]: [Value<'d>; 3]) -> Option<Results<'d>> {
    let (x, y) = if name.starts_with('S') { (a.signed(), b.signed()) } else { (a, b) };
    let with_carry = |op, overflows| {
        let (partial, carry) = (x.binary(op, y), carry.cast(Ty::BOOL).to(x.ty));
        smallvec![
            partial.binary(op, carry),
            x.binary(overflows, y) ^ partial.binary(overflows, carry)
        ]
    };
    Some(match name {
        "UADDO" | "SADDO" => smallvec![x + y, x.binary(Op::AddOverflows, y)],
        "USUBO" | "SSUBO" => smallvec![x - y, x.binary(Op::SubOverflows, y)],
        "UADDE" | "SADDE" => with_carry(Op::Add, Op::AddOverflows),
        "USUBE" | "SSUBE" => with_carry(Op::Sub, Op::SubOverflows),
        "UMULO" => smallvec![x * y, x.binary(Op::MulHigh, y).is_nonzero()],
        "SMULO" => {
            let sign = (x * y) >> (u32::from(x.ty.bits) - 1);
            smallvec![x * y, x.binary(Op::MulHigh, y).is(Relation::NE, sign)]
        }
        "FFREXP" => {
            let a = a.cast(float(a.ty)?);
            smallvec![a.unary(Op::FrexpMantissa), a.unary(Op::FrexpExponent)]
        }
        _ => return None,
    })
}

/// The vector instruction that a generic opcode is only another name for.
fn machine_stem(name: &str) -> Option<&str> {
    Some(match name.trim_start_matches("AMDGPU_") {
        "FMED3" => "MED3_F#",
        "SMED3" => "MED3_I#",
        "UMED3" => "MED3_U#",
        "FMIN_LEGACY" => "MIN_LEGACY_F#",
        "FMAX_LEGACY" => "MAX_LEGACY_F#",
        "RCP_IFLAG" => "RCP_F#",
        same if same.starts_with("CVT_") || same.starts_with("MAD_") => same,
        _ => return None,
    })
}

pub fn compare<'d>(predicate: Predicate, a: Value<'d>, b: Value<'d>) -> Option<Value<'d>> {
    use {FloatPredicate as F, IntPredicate as I};
    let (ty, relation) = match predicate {
        Predicate::Int(predicate) => {
            let relation = match predicate {
                I::Eq => Relation::EQ,
                I::Ne => Relation::NE,
                I::Ugt | I::Sgt => Relation::GT,
                I::Uge | I::Sge => Relation::GE,
                I::Ult | I::Slt => Relation::LT,
                I::Ule | I::Sle => Relation::LE,
            };
            let is_signed = matches!(predicate, I::Sgt | I::Sge | I::Slt | I::Sle);
            (if is_signed { a.signed().ty } else { a.ty }, relation)
        }
        Predicate::Float(predicate) => {
            let relation = match predicate {
                F::False | F::Uno => Relation::empty(),
                F::Oeq | F::Ueq => Relation::EQ,
                F::Ogt | F::Ugt => Relation::GT,
                F::Oge | F::Uge => Relation::GE,
                F::Olt | F::Ult => Relation::LT,
                F::Ole | F::Ule => Relation::LE,
                F::One | F::Une => Relation::NE,
                F::Ord | F::True => !Relation::UNORDERED,
            };
            let is_unordered = predicate as u8 >= F::Uno as u8;
            (float(a.ty)?, if is_unordered { relation | Relation::UNORDERED } else { relation })
        }
    };
    Some(a.cast(ty).is(relation, b))
}
