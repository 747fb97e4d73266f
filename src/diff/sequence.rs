//! Aligns two sequences.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::sides::Sides;

/// The places of the keys that the sequences have in common, in order.
pub fn common_pairs(keys: Sides<&[u64]>) -> impl Iterator<Item = Sides<usize>> + use<> {
    let equal =
        capture_diff_slices(Algorithm::Myers, keys.old, keys.new).into_iter().filter(|op| op.tag() == DiffTag::Equal);
    equal.flat_map(|op| op.old_range().zip(op.new_range())).map(|(old, new)| Sides { old, new })
}

/// A stretch of an alignment.
pub enum Stretch {
    Pair(Sides<usize>),
    /// What lies between two pairs. One side may be empty.
    Gap(Sides<Range<usize>>),
}

/// `pairs`, with the gaps around them, of sequences that have these lengths.
pub fn with_gaps(
    pairs: impl IntoIterator<Item = Sides<usize>>,
    lengths: Sides<usize>,
) -> impl Iterator<Item = Stretch> {
    let mut next = Sides::<usize>::default();
    pairs.into_iter().map(Some).chain([None]).flat_map(move |pair| {
        let end = pair.unwrap_or(lengths);
        let gap = (next != end).then(|| Stretch::Gap(Sides::from_fn(|side| next[side]..end[side])));
        next = end.map(|at| at + 1);
        gap.into_iter().chain(pair.map(Stretch::Pair))
    })
}

/// The pairs, in order, whose likeness adds up to the most. None has a likeness of zero. The cost is quadratic.
pub fn likeliest_pairs(lengths: Sides<usize>, likeness: impl Fn(Sides<usize>) -> u32) -> Vec<Sides<usize>> {
    let cell = |old: usize, new: usize| old * (lengths.new + 1) + new;
    // The best total for what lies from each two places on.
    let mut best = vec![0; cell(lengths.old, lengths.new) + 1];
    for old in (0..lengths.old).rev() {
        for new in (0..lengths.new).rev() {
            let paired = likeness(Sides { old, new }) + best[cell(old + 1, new + 1)];
            best[cell(old, new)] = paired.max(best[cell(old + 1, new)]).max(best[cell(old, new + 1)]);
        }
    }
    let mut pairs = Vec::new();
    let (mut old, mut new) = (0, 0);
    while old < lengths.old && new < lengths.new {
        let gain = likeness(Sides { old, new });
        if gain > 0 && best[cell(old, new)] == gain + best[cell(old + 1, new + 1)] {
            pairs.push(Sides { old, new });
            (old, new) = (old + 1, new + 1);
        } else if best[cell(old, new)] == best[cell(old + 1, new)] {
            old += 1;
        } else {
            new += 1;
        }
    }
    pairs
}
