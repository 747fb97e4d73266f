//! What each ALU formula computes in one lane.

use smallvec::SmallVec;

use super::{Alu, Flag, Half, Id, Op, Relation, Rounding, Ty, Value, Values};
use super::{Conversion, Cube, Formula, Inverted, Overflow, Sad};

pub struct Computed<'d> {
    pub value: Value<'d>,
    pub flag: Option<Value<'d>>,
}

impl Alu {
    /// The result and the flag, from as many sources as [`Formula::arity`] says. None if there are
    /// not that many, or if the ISA does not say how the operation saturates.
    pub fn evaluate<'d>(
        &self,
        values: &'d dyn Values,
        sources: &[Id],
        overflow: Overflow,
    ) -> Option<Computed<'d>> {
        if sources.len() != self.formula.arity() {
            return None;
        }
        let [a, b, c, d] = std::array::from_fn(|index| {
            let index = index.min(sources.len() - 1);
            Value::new(values, sources[index], self.source_ty(index))
        });
        let value = match overflow {
            Overflow::Wrap => self.value([a, b, c, d]),
            Overflow::Saturate => self.saturated([a, b, c])?,
        };
        Some(Computed { value, flag: self.flag([a, b, c], value) })
    }

    fn value<'d>(&self, [a, b, c, d]: [Value<'d>; 4]) -> Value<'d> {
        let (result, bits) = (self.result, u32::from(self.source.bits));
        let matching = |bit| if bit { a } else { !a };
        let half = |value: Value<'d>, half| value.cast(Ty::U32).element(half as u32, Ty::U16);
        let has_zero_factor = || a.is_zero() | b.is_zero();
        match self.formula {
            Formula::Move => a,
            Formula::Not => !a,
            Formula::Apply(Op::FrexpExponent) => a.unary(Op::FrexpExponent).cast(result),
            Formula::Apply(op @ (Op::Sqrt | Op::Rsq | Op::Exp2 | Op::Log2)) => {
                transcendental(a, |a| a.unary(op))
            }
            Formula::Apply(op) => a.apply(op, &[b, c]),
            Formula::Nested(inner, outer) => a.binary(inner, b).binary(outer, c),
            Formula::Inverted(op, Inverted::First) => (!a).binary(op, b),
            Formula::Inverted(op, Inverted::Second) => a.binary(op, !b),
            Formula::Inverted(op, Inverted::Result) => !a.binary(op, b),
            Formula::WithCarry(op) => a.binary(op, b).binary(op, c.to(a.ty)),
            Formula::Select => c.select(b, a),
            Formula::ShiftAdd(count) => (a << u32::from(count)) + b,
            Formula::Multiply => a.to(result) * b.to(result),
            Formula::MultiplyHigh => a.to(result).binary(Op::MulHigh, b.to(result)),
            Formula::MultiplyAdd => a.to(result) * b.to(result) + c,
            Formula::Median => median(a, b, c),
            Formula::Abs => a.abs(),
            Formula::AbsDiff => (a - b).abs(),
            Formula::Extract => a.extract(b, c.unsigned() & 31),
            Formula::ScalarExtract => a.extract(b, b.field(16, Ty::unsigned(7))),
            Formula::Blend => a.blend(b, c),
            Formula::Mask => ((a.like(1).cast(result) << a) - 1) << b,
            Formula::Align(step) => (b.concat(a) >> ((c * u32::from(step)) & 31)).cast(Ty::U32),
            Formula::Permute => join_bytes(|byte| permuted(b.concat(a), c.element(byte, Ty::U8))),
            Formula::Bitop3 => {
                let entry = |index| d.bit(index).signed().to(a.ty);
                let by_c = |index| c.blend(entry(index + 1), entry(index));
                a.blend(b.blend(by_c(6), by_c(4)), b.blend(by_c(2), by_c(0)))
            }
            Formula::Count(bit) => matching(bit).unary(Op::CountOnes).cast(Ty::U32),
            Formula::CountAdd => a.unary(Op::CountOnes) + b,
            Formula::FindLowest(bit) => found(matching(bit), Op::TrailingZeros),
            Formula::FindHighest if a.ty.is_signed() => {
                found(a ^ (a >> (bits - 1)), Op::LeadingZeros)
            }
            Formula::FindHighest => found(a, Op::LeadingZeros),
            Formula::TestBit(bit) => (matching(bit) >> b).to(Ty::BOOL),
            Formula::SetBit(true) => a | a.like(1) << b,
            Formula::SetBit(false) => a & !(a.like(1) << b),
            Formula::WholeQuads => ((a | a >> 1 | a >> 2 | a >> 3) & (u64::MAX / 15)) * 15,
            Formula::QuadMask => (0..bits / 4).fold(a.like(0), |mask, quad| {
                mask | a.element(quad, Ty::unsigned(4)).is_nonzero().to(a.ty) << quad
            }),
            Formula::Replicate => (0..bits).fold(a.like(0).cast(result), |all, bit| {
                all | (a.bit(bit).to(result) * 3) << (2 * bit)
            }),
            Formula::Pack(low, high) => half(a, low).concat(half(b, high)),
            Formula::Sad(sad) => self.differences(sad, a, b) + c,
            Formula::Lerp => join_bytes(|byte| {
                let [a, b] = [a, b].map(|of| of.cast(Ty::U32).element(byte, Ty::U8).to(Ty::U32));
                (a + b + c.cast(Ty::U32).bit(8 * byte).to(Ty::U32)) >> 1
            }),
            Formula::Dot(count, right) => self.dot(count, right, [a, b, c]).to(result),
            Formula::PackShifted => (a >> c).saturate(result).concat((b >> c).saturate(result)),
            Formula::PackSaturated => {
                let [low, high] = [Half::Low, Half::High].map(|it| half(a, it).signed());
                low.saturate(result).concat(high.saturate(result))
            }

            Formula::Mad => mad(a, b, c),
            Formula::LegacyMul => (!has_zero_factor()).select(a * b, 0),
            Formula::LegacyMad => {
                has_zero_factor().select(mad(a.like(0), b.like(0), c), mad(a, b, c))
            }
            Formula::LegacyFma => has_zero_factor().select(c, a.apply(Op::Fma, &[b, c])),
            Formula::LegacyChoice(relation) => a.is(relation, b).select(a, b),
            Formula::Reciprocal => transcendental(a, |a| a.like_float(1.0) / a),
            Formula::Ldexp => a.binary(Op::Ldexp, b.to(Ty::I32)),
            Formula::DivFmas => d.select(a.apply(Op::DivFmas, &[b, c]), a.apply(Op::Fma, &[b, c])),
            Formula::Cube(cube) => cube_map(cube, a, b, c),
            Formula::Convert(conversion) => convert(a, conversion, result),
            Formula::ConvertElement(index) => a.element(index.into(), self.source).to(result),

            Formula::PackConvert(conversion) => {
                convert(a, conversion, result).concat(convert(b, conversion, result))
            }
            Formula::UnpackConvert => {
                let [low, high] = [0, 1].map(|index| a.element(index, self.source).to(result));
                low.concat(high)
            }
            Formula::ScaledConvert => {
                let [low, high] =
                    [0, 1].map(|index| scaled(a.element(index, self.source), b, result));
                low.concat(high)
            }
            Formula::ScaledPack => scaled(a, c, result).concat(scaled(b, c, result)),
            Formula::InsertByte => {
                let (byte, shift) = (a.unary(Op::RoundToIntegral(Rounding::NearestEven)), b * 8);
                (c.like(0xff) << shift).blend(byte.to(Ty::U8).to(Ty::U32) << shift, c)
            }
        }
    }

    fn saturated<'d>(&self, [a, b, c]: [Value<'d>; 3]) -> Option<Value<'d>> {
        let exact = self.result.with_bits(64);
        let wide = match self.formula {
            Formula::Apply(Op::Add) => return Some(a.binary(Op::AddSat, b)),
            Formula::Apply(Op::Sub) => return Some(a.binary(Op::SubSat, b)),
            Formula::MultiplyAdd if self.result.bits == 64 => {
                return Some((a.to(exact) * b.to(exact)).binary(Op::AddSat, c));
            }
            Formula::WithCarry(op) => {
                a.to(Ty::I64).binary(op, b.to(Ty::I64)).binary(op, c.to(Ty::I64))
            }
            Formula::Multiply if self.source.bits == 24 => a.to(exact) * b.to(exact),
            Formula::MultiplyAdd => a.to(exact) * b.to(exact) + c.to(exact),
            Formula::Sad(sad) => self.differences(sad, a, b).to(exact) + c.to(exact),
            Formula::Dot(count, right) => self.dot(count, right, [a, b, c]),
            // These cannot overflow.
            Formula::Convert(_) | Formula::Median => return Some(self.value([a, b, c, c])),
            Formula::Apply(Op::Min | Op::Max) | Formula::Nested(Op::Min | Op::Max, _) => {
                return Some(self.value([a, b, c, c]));
            }
            _ => return None,
        };
        Some(wide.saturate(if matches!(self.formula, Formula::Sad(_)) {
            c.ty
        } else {
            self.result
        }))
    }

    fn flag<'d>(&self, [a, b, c]: [Value<'d>; 3], value: Value<'d>) -> Option<Value<'d>> {
        let overflows = |op| if op == Op::Add { Op::AddOverflows } else { Op::SubOverflows };
        Some(match (self.flag, self.formula) {
            (Flag::None, _) => return None,
            (Flag::NonZero, _) => value.is_nonzero(),
            (Flag::Result, _) => value,
            (Flag::Scaled, _) => a.apply(Op::DivIsScaled, &[b, c]),
            (Flag::TookFirst, Formula::Apply(Op::Min)) => a.is(Relation::LT, b),
            (Flag::TookFirst, _) => a.is(Relation::GE, b),
            (Flag::Overflow, Formula::Apply(op)) => a.binary(overflows(op), b),
            (Flag::Overflow, Formula::WithCarry(op)) => {
                a.binary(overflows(op), b) | a.binary(op, b).binary(overflows(op), c.to(a.ty))
            }
            (Flag::Overflow, Formula::ShiftAdd(count)) => {
                (((a.to(Ty::U64) << u32::from(count)) + b.to(Ty::U64)) >> 32).is_nonzero()
            }
            // Bit 64 of a 65-bit sum.
            (Flag::Overflow, _) => {
                let product = a.to(self.result) * b.to(self.result);
                let carry = product.unsigned().binary(Op::AddOverflows, c);
                if self.result.is_signed() { carry ^ (product ^ c).bit(63) } else { carry }
            }
        })
    }

    /// The sum of the absolute differences of the elements.
    fn differences<'d>(&self, sad: Sad, a: Value<'d>, b: Value<'d>) -> Value<'d> {
        let sum = (0..u32::from(32 / self.source.bits)).fold(a.like(0), |sum, index| {
            let [a, b] = [a, b].map(|of| of.element(index, self.source).to(Ty::U32));
            sum + if sad == Sad::Masked {
                b.is_nonzero().select(a.abs_diff(b), 0)
            } else {
                a.abs_diff(b)
            }
        });
        if sad == Sad::High { sum << 16 } else { sum }
    }

    /// At 64 bits, so that only the end result is rounded or saturated.
    fn dot<'d>(&self, count: u8, right: Ty, [a, b, c]: [Value<'d>; 3]) -> Value<'d> {
        let wide = if self.result.is_float() { Ty::F64 } else { self.result.with_bits(64) };
        let products: SmallVec<[Value; 8]> = (0..count.into())
            .map(|index| a.element(index, self.source).to(wide) * b.element(index, right).to(wide))
            .collect();
        products.into_iter().fold(c.to(wide), |sum, product| sum + product)
    }
}

/// Those of singles flush denormals, whatever MODE says.
fn transcendental<'d>(a: Value<'d>, of: impl Fn(Value<'d>) -> Value<'d>) -> Value<'d> {
    if a.ty == Ty::F32 { of(a.unary(Op::Flush)).unary(Op::Flush) } else { of(a) }
}

fn median<'d>(a: Value<'d>, b: Value<'d>, c: Value<'d>) -> Value<'d> {
    let (low, high) = (a.binary(Op::Min, b), a.binary(Op::Max, b));
    let median = low.binary(Op::Max, high.binary(Op::Min, c));
    if !a.ty.is_float() {
        return median;
    }
    (a.is(Relation::UNORDERED, b) | c.is(Relation::UNORDERED, c))
        .select(low.binary(Op::Min, c), median)
}

/// The count of zeros at one end, or -1 if there is nothing else.
fn found(value: Value, zeros: Op) -> Value {
    value.is_nonzero().select(value.unary(zeros).cast(Ty::U32), -1)
}

fn join_bytes<'d>(byte: impl Fn(u32) -> Value<'d>) -> Value<'d> {
    let byte = |index| byte(index).cast(Ty::U8);
    byte(0).concat(byte(1)).concat(byte(2).concat(byte(3)))
}

/// The byte that a selector of `V_PERM_B32` stands for.
fn permuted<'d>(bytes: Value<'d>, selector: Value<'d>) -> Value<'d> {
    let sign = (bytes >> (selector * 16 + 15)).bit(0).signed().to(Ty::U8);
    let constant = selector.is(Relation::GT, 12).signed().to(Ty::U8);
    let special = selector.is(Relation::LT, 12).select(sign, constant);
    selector.is(Relation::LT, 8).select((bytes >> (selector * 8)).cast(Ty::U8), special)
}

fn mad<'d>(a: Value<'d>, b: Value<'d>, c: Value<'d>) -> Value<'d> {
    let [a, b, c] = [a, b, c].map(|source| source.unary(Op::Flush));
    ((a * b).unary(Op::Flush) + c).unary(Op::Flush)
}

fn cube_map<'d>(cube: Cube, x: Value<'d>, y: Value<'d>, z: Value<'d>) -> Value<'d> {
    let signed =
        |axis: Value<'d>, negative, positive| axis.is(Relation::LT, 0).select(negative, positive);
    let face = |axis, first| signed(axis, x.like_float(first + 1.0), x.like_float(first));
    let [on_x, on_y, on_z] = match cube {
        Cube::Face => [face(x, 0.0), face(y, 2.0), face(z, 4.0)],
        Cube::S => [signed(x, z, -z), x, signed(z, -x, x)],
        Cube::T => [-y, signed(y, -z, z), -y],
        Cube::MajorAxis => [x + x, y + y, z + z],
    };
    let leads = |one: Value<'d>, other: Value<'d>| one.abs().is(Relation::GE, other.abs());
    (leads(z, x) & leads(z, y)).select(on_z, leads(y, x).select(on_y, on_x))
}

fn convert(value: Value, conversion: Conversion, to: Ty) -> Value {
    let floor = Op::RoundToIntegral(Rounding::Down);
    match conversion {
        Conversion::Plain => value.to(to),
        Conversion::Saturating => value.saturate(to),
        Conversion::Rounded(rounding) => value.unary(Op::Narrow(to, rounding)),
        Conversion::Floor => value.unary(floor).to(to),
        Conversion::HalfUp => (value + value.like_float(0.5)).unary(floor).to(to),
        Conversion::Normalized => {
            let (wide, most) = (value.to(Ty::F64), to.range().1 as i64);
            let scaled = wide * wide.like_float(most as f32);
            let rounded = scaled.unary(Op::RoundToIntegral(Rounding::NearestEven)).to(to);
            if to.is_signed() { rounded.binary(Op::Max, -most) } else { rounded }
        }
        Conversion::Sixteenths => value.to(to).binary(Op::Ldexp, -4),
    }
}

fn scaled<'d>(value: Value<'d>, scale: Value<'d>, to: Ty) -> Value<'d> {
    let field = scale.field(23, Ty::U8).to(Ty::I32);
    let power = if to.bits == 8 { field.like(127) - field } else { field - 127 };
    let wide = field.is(Relation::LT, 255).select(value.to(Ty::F64), f64::NAN.to_bits());
    wide.binary(Op::Ldexp, power).unary(Op::Narrow(to, Rounding::NearestEven))
}
