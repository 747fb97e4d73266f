//! What the rules ask about the processor.

use super::super::query::LegalityQuery;
use crate::target::{Generation, feature};

pub fn has_16_bit(q: &LegalityQuery) -> bool {
    q.target.has(feature::_16_BIT_INSTS)
}

pub fn has_packed_math(q: &LegalityQuery) -> bool {
    q.target.has(feature::VOP3P)
}

pub fn has_scalar_64_bit_arithmetic(q: &LegalityQuery) -> bool {
    q.target.generation() >= Generation::Gfx12
}

pub fn has_mad_64_32(q: &LegalityQuery) -> bool {
    q.target.generation() >= Generation::Gfx7
}

pub fn has_mad_f16(q: &LegalityQuery) -> bool {
    matches!(q.target.generation(), Generation::Gfx8 | Generation::Gfx9)
}

pub fn rounds_doubles(q: &LegalityQuery) -> bool {
    q.target.generation() >= Generation::Gfx7
}

pub fn has_flat(q: &LegalityQuery) -> bool {
    q.target.has(feature::FLAT_ADDRESS_SPACE)
}

pub fn has_atomic_add_f64(q: &LegalityQuery) -> bool {
    q.target.has_gfx90a_insts() || q.target.has_gfx1250_insts()
}
