//! Float division: the hardware's reciprocal, refined by Newton's method.

use super::formula::{Float, Formula, Int, power_of_two};
use crate::edit::generic::{S1, S16, S32, S64};
use crate::mir::FloatPredicate::Ogt;
use crate::mir::IntPredicate::Eq;
use crate::mir::{FloatFormat, InstFlags, Operand};
use crate::target::abi::hardware_field;
use crate::target::{feature, intrinsic, op};

/// The bits of a `float` that are not its fraction.
const SIGN_AND_EXPONENT: i64 = 0xff80_0000;

pub fn divide<'m>(x: Float<'m>, y: Float<'m>) -> Option<Float<'m>> {
    let is_approximate = x.m.has(InstFlags::APPROX_FUNC);
    Some(match x.ty() {
        // The reciprocal of a half is within 0.51 ulp, denormals included.
        S16 if is_approximate || x.m.has(InstFlags::ALLOW_RECIPROCAL) => by_reciprocal(x, y),
        S16 => reciprocal(x, y).unwrap_or_else(|| of_halves(x, y)),
        S32 if is_approximate => by_reciprocal(x, y),
        S32 => of_singles(x, y),
        S64 if is_approximate => of_unscaled_doubles(x, y),
        S64 => of_doubles(x, y),
        _ => return None,
    })
}

/// `llvm.amdgcn.fdiv.fast`: within 2.5 ulp, where denormals are flushed.
pub fn divide_fast<'m>(x: Float<'m>, y: Float<'m>) -> Option<Float<'m>> {
    let magnitude = (y.ty() == S32).then(|| y.abs())?;
    let [limit, down, one] = [96, -32, 0].map(|exponent| y.constant(power_of_two(exponent)));
    let scale = magnitude.is(Ogt, limit).select(down, one);
    Some(scale * (x * (y * scale).rcp()))
}

/// The quotient, if `x` is the constant 1 or -1.
fn reciprocal<'m>(x: Float<'m>, y: Float<'m>) -> Option<Float<'m>> {
    let constant = x.m.build(|it| {
        let def = it.func.opcode_def(op::G_FCONSTANT, x.value)?;
        it.func[def.id].operands.last().copied()
    });
    let Operand::Float { format, encoding } = constant? else { return None };
    let one = match format {
        FloatFormat::Half => 0x3c00,
        FloatFormat::BFloat => 0x3f80,
        FloatFormat::Single => 1f32.to_bits().into(),
        FloatFormat::Double => 1f64.to_bits(),
    };
    match encoding ^ one {
        0 => Some(y.rcp()),
        sign if sign == 1 << (x.ty().bits() - 1) => Some((-y).rcp()),
        _ => None,
    }
}

fn by_reciprocal<'m>(x: Float<'m>, y: Float<'m>) -> Float<'m> {
    reciprocal(x, y).unwrap_or_else(|| x * y.rcp())
}

fn of_halves<'m>(x: Float<'m>, y: Float<'m>) -> Float<'m> {
    let has_mad = x.m.cx.target.has(feature::MAD_MAC_F32_INSTS);
    let mad = if has_mad { op::G_FMAD } else { op::G_FMA };
    let (wide_x, wide_y) = (x.converted(S32), y.converted(S32));
    let (negated, inverse) = (x.m.unflagged(|| -wide_y), wide_y.rcp());
    let error = |quotient| negated.mul_add(mad, quotient, wide_x);
    let quotient = wide_x * inverse;
    let quotient = error(quotient).mul_add(mad, inverse, quotient);
    let nudge = (error(quotient) * inverse).as_int() & SIGN_AND_EXPONENT;
    fix_up((nudge.as_float() + quotient).converted(S16), x, y)
}

fn of_singles<'m>(x: Float<'m>, y: Float<'m>) -> Float<'m> {
    let one = x.constant(1.0);
    let (denominator, _) = scale(x, y, Scaled::Denominator);
    let (numerator, is_scaled) = scale(x, y, Scaled::Numerator);
    let (inverse, negated) = (denominator.rcp(), -denominator);
    let error = |quotient| negated.fma(quotient, numerator);
    let parts = with_denormals(x.m, || {
        let inverse = negated.fma(inverse, one).fma(inverse, inverse);
        let quotient = numerator * inverse;
        let quotient = error(quotient).fma(inverse, quotient);
        [error(quotient), inverse, quotient]
    });
    fix_up(unscale(parts, is_scaled), x, y)
}

fn of_doubles<'m>(x: Float<'m>, y: Float<'m>) -> Float<'m> {
    let one = x.constant(1.0);
    let (denominator, _) = scale(x, y, Scaled::Denominator);
    let (negated, inverse) = (-denominator, denominator.rcp());
    let inverse = inverse.fma(negated.fma(inverse, one), inverse);
    let inverse_error = negated.fma(inverse, one);
    let (numerator, mut is_scaled) = scale(x, y, Scaled::Numerator);
    let inverse = inverse.fma(inverse_error, inverse);
    let quotient = numerator * inverse;
    let error = negated.fma(quotient, numerator);
    if !x.m.cx.target.has_usable_div_scale_condition() {
        let [x, y, denominator, numerator] =
            [x, y, denominator, numerator].map(|number| number.as_int().halves().1);
        is_scaled = x.is(Eq, numerator) ^ y.is(Eq, denominator);
    }
    fix_up(unscale([error, inverse, quotient], is_scaled), x, y)
}

fn of_unscaled_doubles<'m>(x: Float<'m>, y: Float<'m>) -> Float<'m> {
    let (negated, one, inverse) = (x.m.unflagged(|| -y), x.constant(1.0), y.rcp());
    x.m.unflagged(|| {
        let refined = |inverse| negated.fma(inverse, one).fma(inverse, inverse);
        let inverse = refined(refined(inverse));
        let quotient = x * inverse;
        negated.fma(quotient, x).fma(inverse, quotient)
    })
}

enum Scaled {
    Denominator = 0,
    Numerator = 1,
}

/// One operand, scaled so that no step overflows; and whether the quotient must be scaled back.
fn scale<'m>(x: Float<'m>, y: Float<'m>, which: Scaled) -> (Float<'m>, Int<'m>) {
    let arguments = &[x.value.into(), y.value.into(), Operand::Imm(which as i64)];
    let [scaled, condition] = x.m.call(intrinsic::AMDGCN_DIV_SCALE, [x.ty(), S1], arguments);
    (Float::of(x.m, scaled), Int::of(x.m, condition))
}

/// The last step of refinement, which also scales back.
fn unscale<'m>([error, inverse, quotient]: [Float<'m>; 3], is_scaled: Int<'m>) -> Float<'m> {
    error.call(intrinsic::AMDGCN_DIV_FMAS, &[inverse, quotient, is_scaled.as_float()])
}

/// Sees to zeros, infinities and NaNs.
fn fix_up<'m>(quotient: Float<'m>, x: Float<'m>, y: Float<'m>) -> Float<'m> {
    quotient.call(intrinsic::AMDGCN_DIV_FIXUP, &[y, x])
}

/// Runs `steps` in a mode that keeps `float` denormals.
fn with_denormals<T>(m: &Formula, steps: impl FnOnce() -> T) -> T {
    let field = |inputs: bool, outputs: bool| i64::from(inputs) | i64::from(outputs) << 1;
    let own = field(m.mode.fp32_input_denormals, m.mode.fp32_output_denormals);
    let of_others = field(m.mode.fp64_fp16_input_denormals, m.mode.fp64_fp16_output_denormals);
    let keeping = field(true, true);
    if own == keeping {
        return steps();
    }
    let set = |mode: i64| {
        m.build(|it| match it.cx.target.has_denorm_mode_inst() {
            true => it.machine().build(op::S_DENORM_MODE).imm(mode | of_others << 2).emit(),
            false => {
                let field = hardware_field::FP32_DENORMALS;
                it.machine().build(op::S_SETREG_IMM32_B32).imm(mode).imm(field).emit()
            }
        })
    };
    set(keeping);
    let result = steps();
    set(own);
    result
}
