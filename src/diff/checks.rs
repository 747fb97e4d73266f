//! Compares the code that two versions of a test expect.

use rayon::prelude::*;

use super::lexer::Instruction;
use super::{Diff, Figures, FunctionDiff, Ignored, Input, Side, Sides, pair_by_name, rows};

/// The CHECK lines under one label, as lines of a body.
pub struct CheckedFunction {
    pub name: String,
    pub body: String,
}

pub fn compare_checks(
    names: Sides<String>,
    tests: Sides<&[CheckedFunction]>,
    ignored: Ignored,
) -> Diff {
    let compare = |(name, indices): (&str, Sides<Option<usize>>)| {
        let body = |side: Side| indices[side].map_or("", |index| &tests[side][index].body);
        let is_instruction = |line: &&str| !Instruction::of(line).opcode.is_empty();
        let figures = Sides::from_fn(|side| {
            let instructions = Some(body(side).lines().filter(is_instruction).count() as u64);
            indices[side].map(|_| Figures { instructions, ..Figures::default() })
        });
        FunctionDiff::new(
            name,
            figures,
            rows::compare(Sides::default(), Sides::from_fn(|side| body(side).to_owned()), ignored),
        )
    };
    let pairs =
        pair_by_name(tests.map(|test| test.iter().map(|function| &*function.name).collect()));
    let inputs = names.map(|name| Input { name, llvm: None });
    Diff { inputs, functions: pairs.into_par_iter().map(compare).collect() }
}
