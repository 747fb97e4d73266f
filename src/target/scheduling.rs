//! How long instructions take, and which two can issue as one. The facts are the newest release's.

use super::layout::{Half, NO_INDEX, Timing};
use super::{DualEncoding, Generation, Opcode, PipeTraits, Target, data, feature};

/// What an `F8F6F4` matrix instruction's time depends on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixElements {
    SomeOf8Bits,
    AllSmaller,
}

impl Target {
    /// `analysis::timing` answers this for an instruction.
    #[inline]
    pub fn timing(&self, opcode: Opcode, elements: MatrixElements) -> Timing {
        let model = usize::from(data::MODEL_OF[usize::from(self.processor)]);
        let by_model = opcode.timing_row().and_then(|row| data::TIMINGS.get(row));
        by_model.map_or(Timing::default(), |by_model| by_model[model][elements as usize])
    }

    /// The encodings of dual instructions that it has, the shortest first.
    pub fn dual_encodings(&self) -> &'static [DualEncoding] {
        match self.generation() {
            _ if !self.has(feature::VOPD) || !self.is_wave32() => &[],
            _ if self.has_gfx1250_insts() => &[DualEncoding::Gfx1250, DualEncoding::E96Gfx1250],
            Generation::Gfx12 => &[DualEncoding::Gfx12],
            _ => &[DualEncoding::Gfx11],
        }
    }
}

impl Opcode {
    #[inline]
    pub fn pipe_traits(self) -> PipeTraits {
        let bits = self.timing_row().and_then(|row| data::PIPE_TRAITS.get(row));
        PipeTraits::from_bits_retain(bits.map_or(0, |&bits| bits.into()))
    }

    #[inline]
    fn timing_row(self) -> Option<usize> {
        data::TIMING_OF.get(self.0 as usize).map(|&row| row.into())
    }
}

/// An opcode that can be a half of a dual instruction.
#[derive(Clone, Copy, Debug)]
pub struct DualHalf {
    encoding: DualEncoding,
    record: Half,
}

impl DualEncoding {
    pub fn is_vopd3(self) -> bool {
        self == Self::E96Gfx1250
    }

    #[inline]
    pub fn half(self, opcode: Opcode) -> Option<DualHalf> {
        let halves = &data::DUAL_HALVES[self as usize];
        let index = halves.binary_search_by_key(&opcode.0, |half| half.opcode.into()).ok()?;
        Some(DualHalf { encoding: self, record: halves[index] })
    }
}

impl DualHalf {
    /// The opcode that has this as its X half, and `y` as its Y half.
    pub fn with(self, y: Self) -> Option<Opcode> {
        let (x, y) = (self.record.x, y.record.y);
        let index = usize::from(x) * Half::MOST + usize::from(y);
        (x != NO_INDEX && y != NO_INDEX)
            .then(|| Opcode(data::DUALS[self.encoding as usize][index].into()))
    }
}
