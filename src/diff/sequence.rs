//! Aligns two sequences.

use std::convert::Infallible;
use std::ops::Range;

use rustc_hash::FxHashSet;
use similar::algorithms::{DiffHook, myers};

use super::sides::Sides;

/// Up to this many pairs of keys, trying them all costs less than setting up Myers's search.
const MAX_TRIED: usize = 256;

/// The places of the keys that the sequences have in common, in order.
pub fn common_pairs(keys: Sides<&[u64]>) -> Vec<Sides<usize>> {
    if keys.old.len().saturating_mul(keys.new.len()) <= MAX_TRIED {
        return likeliest_pairs(keys.map(<[_]>::len), |at| u32::from(keys.old[at.old] == keys.new[at.new]));
    }
    // The search is slow where much has changed, but most changed lines have no equal at all and can be left out.
    let sets = keys.map(|keys| keys.iter().collect::<FxHashSet<_>>());
    let shared = |keys: &[u64], other: &FxHashSet<&u64>| -> (Vec<usize>, Vec<u64>) {
        keys.iter().enumerate().filter(|(_, key)| other.contains(key)).map(|(at, &key)| (at, key)).unzip()
    };
    let ((old_places, old), (new_places, new)) = (shared(keys.old, &sets.new), shared(keys.new, &sets.old));
    let mut pairs = Pairs { places: Sides { old: old_places, new: new_places }, found: Vec::new() };
    let Ok(()) = myers::diff(&mut pairs, &old, 0..old.len(), &new, 0..new.len());
    pairs.found
}

struct Pairs {
    /// Where each key that is searched stands in the whole sequence.
    places: Sides<Vec<usize>>,
    found: Vec<Sides<usize>>,
}

impl DiffHook for Pairs {
    type Error = Infallible;

    fn equal(&mut self, old: usize, new: usize, length: usize) -> Result<(), Infallible> {
        let places = self.places.old[old..].iter().zip(&self.places.new[new..]).take(length);
        self.found.extend(places.map(|(&old, &new)| Sides { old, new }));
        Ok(())
    }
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
    let mut pairs = Vec::with_capacity(lengths.old.min(lengths.new));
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
