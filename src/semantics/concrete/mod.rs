//! The primitives on concrete bits.

mod division;
mod float;
mod format;
mod integer;
mod matrix;

use std::cell::RefCell;

pub use float::single;
pub use format::{infinity, is_nan, is_signaling, quiet_bit};
pub use integer::{integer, number};
pub use matrix::multiply;
use smallvec::SmallVec;

use super::{Id, Op, Rounding, Ty, Value, Values};
use crate::mir;
use crate::target::{Generation, Target, feature};

/// What `op` gives at `ty`. Arguments past its arity are ignored.
pub fn evaluate(op: Op, ty: Ty, arguments: [u64; 3], mode: Mode) -> u64 {
    if is_float(op, ty) {
        float::evaluate(op, ty, arguments, mode)
    } else {
        integer(op, ty, arguments)
    }
}

/// The nearest float of 16 bits or more.
pub fn float_bits(value: f64, ty: Ty) -> u64 {
    format::encode(value, ty, Rounding::NearestEven, Mode::default())
}

pub fn float_value(bits: u64, ty: Ty) -> f64 {
    format::decode(bits, ty, Mode::default())
}

/// Whether the result may depend on the [`Mode`].
#[inline(always)]
pub fn is_float(op: Op, ty: Ty) -> bool {
    (ty.is_float() || op.result(ty).is_float()) && !matches!(op, Op::Freeze | Op::Select)
}

/// All that float operations depend on besides their arguments.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mode {
    pub register: u32,
    /// gfx12 has no IEEE and DX10_CLAMP bits, and acts as if only the latter were set.
    has_fixed_nans: bool,
    /// gfx940's 8-bit floats have another bias, one NaN, and no infinity or negative zero.
    has_fnuz: bool,
}

impl Mode {
    const DX10_CLAMP: u32 = 1 << 8;
    const IEEE: u32 = 1 << 9;
    const FP16_OVFL: u32 = 1 << 23;

    /// On entry to a function with this header.
    pub fn new(target: &Target, header: mir::Mode) -> Self {
        let flags = [
            header.fp32_input_denormals,
            header.fp32_output_denormals,
            header.fp64_fp16_input_denormals,
            header.fp64_fp16_output_denormals,
            header.dx10_clamp,
            header.ieee,
        ];
        Self {
            register: (4..).zip(flags).map(|(bit, is_set)| u32::from(is_set) << bit).sum(),
            has_fixed_nans: target.generation() >= Generation::Gfx12,
            has_fnuz: target.has_gfx940_insts() && !target.has(feature::GFX950_INSTS),
        }
    }

    #[must_use]
    pub fn with_register(self, register: u32) -> Self {
        Self { register, ..self }
    }

    /// Two bits of a field that has two for singles, and then two for the other widths.
    fn field(self, offset: u32, ty: Ty) -> u32 {
        self.register >> (offset + if ty == Ty::F32 { 0 } else { 2 }) & 3
    }

    fn rounding(self, ty: Ty) -> Rounding {
        use Rounding::*;
        [NearestEven, Up, Down, TowardZero][self.field(0, ty) as usize]
    }

    fn flushes_inputs(self, ty: Ty) -> bool {
        ty.kind == super::Kind::Float && self.field(4, ty) & 1 == 0
    }

    fn flushes_outputs(self, ty: Ty) -> bool {
        ty.kind == super::Kind::Float && self.field(4, ty) & 2 == 0
    }

    /// Whether a result that is too large for `ty` becomes its largest finite value.
    fn saturates(self, ty: Ty) -> bool {
        self.register & Self::FP16_OVFL != 0 && (ty == Ty::F16 || ty.bits == 8)
    }

    fn is_ieee(self) -> bool {
        !self.has_fixed_nans && self.register & Self::IEEE != 0
    }

    fn clamps_nans(self) -> bool {
        self.has_fixed_nans || self.register & Self::DX10_CLAMP != 0
    }

    /// Whether it treats `ty` as the host does.
    pub fn is_hosts(self, ty: Ty) -> bool {
        self.field(0, ty) == 0 && self.field(4, ty) == 3
    }
}

/// The bits of one lane, as [`Values`].
pub struct Numbers {
    mode: Mode,
    all: RefCell<SmallVec<[u64; 16]>>,
}

impl Numbers {
    pub fn new(mode: Mode) -> Self {
        Self { mode, all: RefCell::default() }
    }

    pub fn value(&self, bits: u64, ty: Ty) -> Value<'_> {
        Value::new(self, self.constant(bits), ty)
    }

    pub fn bits(&self, id: Id) -> u64 {
        self.all.borrow()[id.0 as usize]
    }
}

impl Values for Numbers {
    fn constant(&self, bits: u64) -> Id {
        let mut all = self.all.borrow_mut();
        all.push(bits);
        Id(all.len() as u32 - 1)
    }

    fn apply(&self, op: Op, ty: Ty, arguments: &[Id]) -> Id {
        let arguments = std::array::from_fn(|at| arguments.get(at).map_or(0, |&id| self.bits(id)));
        self.constant(evaluate(op, ty, arguments, self.mode))
    }
}
