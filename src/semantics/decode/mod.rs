//! From an opcode to its operation. An opcode's name is a unit, a stem, types and the words of its
//! form, so one row of a table serves a stem in all its types and encodings.

mod alu;
mod matrix;
mod memory;
mod pseudo;

use smallvec::SmallVec;

use super::{Operation, Ty};
use crate::target::Opcode;

pub(super) use {alu::vector as vector_alu, matrix::decode as matrix, pseudo::reduction};

/// The words that say how an opcode is encoded, and nothing of what it computes.
#[rustfmt::skip]
const FORMS: &[&str] = &[
    "e32", "e64", "sdwa", "dpp", "dpp8", "DPP", "t16", "fake16", "opsel", "OP", "SEL", "nosdst",
    "term", "pseudo", "PSEUDO", "IMM", "SGPR", "SADDR", "SVS", "ST", "VBUFFER", "RTN", "exact",
    "ec", "agpr", "gfx9", "gfx10", "gfx11", "gfx12", "sideeffects",
];

/// None if the opcode has no meaning here. It is worth keeping the answer.
pub fn decode(opcode: Opcode) -> Option<Operation> {
    let name = opcode.name();
    if opcode.unknown().is_some() {
        // Newer LLVMs have these, which only order waits.
        return matches!(name, "ASYNCMARK" | "WAIT_ASYNCMARK").then_some(Operation::Nop);
    }
    pseudo::decode(name).or_else(|| match name.split_once('_')? {
        ("G", _) => Some(Operation::Generic),
        ("V", rest) if rest.starts_with("MFMA_") || rest.starts_with("WMMA_") => {
            matrix::decode(rest).map(Operation::Matrix)
        }
        ("V", rest) => alu::vector(rest),
        ("S", rest) => alu::scalar(rest).or_else(|| memory::decode("S", rest)),
        (family, rest) => memory::decode(family, rest),
    })
}

fn without_form(name: &str) -> SmallVec<[&str; 8]> {
    name.split('_').filter(|word| !FORMS.contains(word)).collect()
}

/// A name without its form: `MAD_U32_U24_e64` has the stem `MAD` and two types.
struct Name {
    stem: String,
    types: SmallVec<[Ty; 3]>,
}

impl Name {
    fn new(name: &str) -> Self {
        let words = without_form(name);
        let mut types: SmallVec<_> =
            words.iter().rev().map_while(|word| Ty::from_name(word)).collect();
        types.reverse();
        Self { stem: words[..words.len() - types.len()].join("_"), types }
    }
}
