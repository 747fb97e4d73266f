//! `mirpass validate`: says whether each function of a file does what it did before a pass.
//!
//! It knows nothing of the pass. [`proof`] tries to show that the two agree on every input, and
//! where it cannot, [`testing`] runs both on inputs that are chosen to hurt. Both take what an
//! instruction means from `semantics`, and share nothing with the passes.

mod changes;
mod file;
mod leftovers;
pub mod output;
mod premises;
mod proof;
mod testing;
mod unseen;
mod verdict;

pub use file::*;
pub use verdict::{Counterexample, Doubt, Validated, Verdict};

use crate::mir::{Context, Function};
use crate::text::{Detail, File, print_function};

/// A function, with the file that has its variables and its callees.
#[derive(Clone, Copy)]
struct Side<'a> {
    file: &'a File<'a>,
    cx: Context<'a>,
    func: &'a Function,
}

/// The function before the pass, and after it.
type Pair<T> = [T; 2];

const BEFORE: usize = 0;
const AFTER: usize = 1;

/// The verdict on one pass's work on a function of `file`.
pub fn validate_pass(file: &File, cx: &Context, functions: Pair<&Function>) -> Verdict {
    match functions[BEFORE].entry() {
        Some(_) => judge(functions.map(|func| Side { file, cx: *cx, func })),
        None => Verdict::Proved,
    }
}

fn judge(sides: Pair<Side>) -> Verdict {
    let Some((marked, registers)) = leftovers::with_uses(sides.map(|side| side.func)) else {
        return compare(sides);
    };
    let mut verdict = compare([BEFORE, AFTER].map(|at| Side { func: &marked[at], ..sides[at] }));
    if let Verdict::Broken(example) = &mut verdict {
        let mut names = registers.iter().map(ToString::to_string);
        let shown = names.find(|name| example.what.ends_with(name));
        example.options.extend(shown.map(|name| format!("--print={}", &name[1..])));
    }
    verdict
}

fn compare(sides: Pair<Side>) -> Verdict {
    if let Some(doubt) = premises::moved_argument(sides) {
        return Verdict::Unknown(doubt);
    }
    let verdict = match proof::prove(sides) {
        Err(unproved) if !is_untouched(sides) => testing::test(sides, unproved),
        _ => Verdict::Proved,
    };
    let doubt = match verdict {
        Verdict::Broken(_) => return verdict,
        Verdict::Tested { .. } => unseen::lost_wait(sides).or_else(|| unseen::lost_effect(sides)),
        _ => unseen::lost_wait(sides),
    };
    let changed = || premises::lost_memory(sides).or_else(|| premises::wider_call_mask(sides));
    doubt.or_else(changed).map_or(verdict, Verdict::Unknown)
}

/// That is a proof even of what has no meaning here.
fn is_untouched(sides: Pair<Side>) -> bool {
    let [before, after] =
        sides.map(|Side { cx, func, .. }| print_function(&cx, func, Detail::Full));
    before == after
}
