//! Compares the code that two versions of a test expect.

use rayon::prelude::*;

use super::listing::{Listing, Role};
use super::{Diff, Figures, FunctionDiff, Ignored, Input, Side, Sides, pair_by_name, rows};

/// The CHECK lines under one label, as lines of a body.
pub struct CheckedFunction {
    pub name: String,
    pub body: String,
}

pub fn compare_checks(names: Sides<String>, tests: Sides<&[CheckedFunction]>, ignored: Ignored) -> Diff {
    let compare = |(name, indices): (&str, Sides<Option<usize>>)| {
        let body = |side: Side| indices[side].map_or("", |index| &tests[side][index].body);
        let listings = Sides::from_fn(|side| Listing::new("", body(side), ignored));
        let figures = Sides::from_fn(|side| {
            let instructions =
                listings[side].body.iter().filter(|line| line.role == Role::Instruction && !line.head.is_empty());
            indices[side].map(|_| Figures { instructions: Some(instructions.count() as u64), ..Figures::default() })
        });
        FunctionDiff::new(name, figures, rows::compare(listings.as_ref()))
    };
    let pairs = pair_by_name(tests.map(|test| test.iter().map(|function| &*function.name).collect()));
    let inputs = names.map(|name| Input { name, llvm: None });
    Diff { inputs, functions: pairs.into_par_iter().map(compare).collect() }
}
