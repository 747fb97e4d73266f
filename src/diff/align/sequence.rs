//! Aligns two sequences of hashes.

use std::convert::Infallible;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use similar::algorithms::{DiffHook, myers};

use super::listing::hash;
use crate::diff::{Side, Sides};

/// Up to this many pairs of keys, trying them all costs less than setting up Myers's search.
const MAX_TRIED: usize = 256;

/// Myers's search takes more than linear time, so it is never given more keys of a side than this.
const WINDOW: usize = 4096;

/// The far edge of a window distorts the pairs near it, so these keys are searched again in the
/// next.
const MARGIN: usize = WINDOW / 4;

/// An anchor is a run of this many keys that each side has exactly once.
const ANCHOR_LENGTH: usize = 4;

/// Anchors further apart than this, on average, may be the few lines that moved and not the many
/// that stayed.
const MAX_ANCHOR_SPACING: usize = 64;

/// The places of the keys that the sequences have in common, in order.
pub fn common_pairs(keys: Sides<&[u64]>) -> Vec<Sides<usize>> {
    if keys.old.len().saturating_mul(keys.new.len()) <= MAX_TRIED {
        return likeliest_pairs(keys.map(<[_]>::len), |at| {
            u32::from(keys.old[at.old] == keys.new[at.new])
        });
    }
    // The search is slow where much has changed, but most changed lines have no equal at all and
    // can be left out.
    let with_equals = |keys: &[u64], others: &[u64]| -> (Vec<usize>, Vec<u64>) {
        let others: FxHashSet<u64> = others.iter().copied().collect();
        keys.iter().copied().enumerate().filter(|(_, key)| others.contains(key)).unzip()
    };
    let kept = Sides { old: with_equals(keys.old, keys.new), new: with_equals(keys.new, keys.old) };
    let mut search = Search { keys: kept.as_ref().map(|(_, keys)| &keys[..]), found: Vec::new() };
    for stretch in with_gaps(anchors(search.keys), search.keys.map(<[_]>::len)) {
        match stretch {
            Stretch::Pair(at) => search.found.push(at),
            Stretch::Gap(gap) => search.slide_over(gap),
        }
    }
    search.found.into_iter().map(|at| Sides::from_fn(|side| kept[side].0[at[side]])).collect()
}

/// Pairs that can be taken on trust, in order. They carry an alignment across a change that is
/// longer than a window.
fn anchors(keys: Sides<&[u64]>) -> Vec<Sides<usize>> {
    if keys.old.len().max(keys.new.len()) <= WINDOW {
        return Vec::new();
    }
    let runs = keys.map(|keys| keys.windows(ANCHOR_LENGTH).map(hash));
    // None for a run that repeats.
    let places = runs.clone().map(|runs| {
        let mut places = FxHashMap::default();
        for (at, run) in runs.enumerate() {
            places.entry(run).and_modify(|place| *place = None).or_insert(Some(at));
        }
        places
    });
    let unique = runs.old.filter_map(|run| Sides::from_fn(|side| *places[side].get(&run)?).both());
    let anchors = longest_in_order(
        &unique.filter(|at| keys.old[at.old] == keys.new[at.new]).collect::<Vec<_>>(),
    );
    if anchors.len() * MAX_ANCHOR_SPACING >= keys.old.len().min(keys.new.len()) {
        anchors
    } else {
        Vec::new()
    }
}

/// Of pairs whose old places rise, the most whose new places rise too.
fn longest_in_order(pairs: &[Sides<usize>]) -> Vec<Sides<usize>> {
    // For each length, the last pair of the chain that ends lowest; and for each pair, the one
    // before it in its chain.
    let (mut ends, mut previous) = (Vec::<usize>::new(), Vec::with_capacity(pairs.len()));
    for (index, pair) in pairs.iter().enumerate() {
        let length = ends.partition_point(|&end| pairs[end].new < pair.new);
        previous.push(ends[..length].last().copied());
        match ends.get_mut(length) {
            Some(end) => *end = index,
            None => ends.push(index),
        }
    }
    let mut chain: Vec<_> = std::iter::successors(ends.pop(), |&index| previous[index])
        .map(|index| pairs[index])
        .collect();
    chain.reverse();
    chain
}

struct Search<'k> {
    keys: Sides<&'k [u64]>,
    found: Vec<Sides<usize>>,
}

impl Search<'_> {
    /// Aligns `rest` a window at a time.
    fn slide_over(&mut self, mut rest: Sides<Range<usize>>) {
        while !rest.old.is_empty() && !rest.new.is_empty() {
            let window = rest.as_ref().map(|rest| rest.start..rest.end.min(rest.start + WINDOW));
            let (keys, known) = (self.keys, self.found.len());
            let Ok(()) =
                myers::diff(self, keys.old, window.old.clone(), keys.new, window.new.clone());
            if window == rest {
                return;
            }
            let progress =
                |at: &Sides<usize>| (at.old - window.old.start).max(at.new - window.new.start);
            let trusted = self.found[known..].partition_point(|at| progress(at) < WINDOW - MARGIN);
            // It goes on from the first pair that is not kept, or from the end of the window if
            // that has none.
            let next = self
                .found
                .get(known + trusted)
                .copied()
                .unwrap_or_else(|| self.after_window(&window, &rest));
            self.found.truncate(known + trusted);
            for side in Side::BOTH {
                rest[side].start = next[side];
            }
        }
    }

    /// A side that has no more windows stays where it is, so that its keys may yet pair with the
    /// other's.
    fn after_window(
        &self,
        window: &Sides<Range<usize>>,
        rest: &Sides<Range<usize>>,
    ) -> Sides<usize> {
        let unpaired =
            |side| self.found.last().map_or(0, |last| last[side] + 1).max(window[side].start);
        Sides::from_fn(
            |side| if window[side] == rest[side] { unpaired(side) } else { window[side].end },
        )
    }
}

impl DiffHook for Search<'_> {
    type Error = Infallible;

    fn equal(&mut self, old: usize, new: usize, length: usize) -> Result<(), Infallible> {
        self.found.extend((0..length).map(|offset| Sides { old: old + offset, new: new + offset }));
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

/// The pairs, in order, whose likeness adds up to the most. None has a likeness of zero. The cost
/// is quadratic.
pub fn likeliest_pairs(
    lengths: Sides<usize>,
    likeness: impl Fn(Sides<usize>) -> u32,
) -> Vec<Sides<usize>> {
    let cell = |old: usize, new: usize| old * (lengths.new + 1) + new;
    // The best total for what lies from each two places on.
    let mut best = vec![0; cell(lengths.old, lengths.new) + 1];
    for old in (0..lengths.old).rev() {
        for new in (0..lengths.new).rev() {
            let paired = likeness(Sides { old, new }) + best[cell(old + 1, new + 1)];
            best[cell(old, new)] =
                paired.max(best[cell(old + 1, new)]).max(best[cell(old, new + 1)]);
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

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: u64 = 5 * WINDOW as u64;

    /// How many pairs are found, once they are seen to be equal keys in order.
    fn paired(old: &[u64], new: &[u64]) -> usize {
        let pairs = common_pairs(Sides { old, new });
        assert!(pairs.iter().all(|at| old[at.old] == new[at.new]));
        assert!(pairs.is_sorted_by(|one, next| one.old < next.old && one.new < next.new));
        pairs.len()
    }

    #[test]
    fn a_stretch_longer_than_a_window_can_move() {
        let old: Vec<u64> = (0..LONG).collect();
        let mut new = old.clone();
        new.rotate_left(2 * WINDOW);
        assert_eq!(paired(&old, &new), 3 * WINDOW);
    }

    #[test]
    fn a_line_that_moves_far_through_repeating_code_is_the_only_change() {
        let (mut old, mut new): (Vec<u64>, Vec<u64>) = (0..LONG).map(|at| (at % 5, at % 5)).unzip();
        old.insert(10, 99);
        new.insert(4 * WINDOW + 1, 99);
        assert_eq!(paired(&old, &new), LONG as usize);
    }

    #[test]
    fn a_short_side_is_looked_for_in_every_window_of_a_long_one() {
        let short = [0, 1, 1, 1, 1, 1, 1, 1];
        let long = [&[0; LONG as usize][..], &[1; 7]].concat();
        assert_eq!([paired(&short, &long), paired(&long, &short)], [short.len(); 2]);
    }

    #[test]
    fn shuffled_keys_pair_in_order() {
        let old: Vec<u64> = (0..LONG).map(|at| hash(at) % 1000).collect();
        let new: Vec<u64> = (0..LONG).map(|at| hash((at, at)) % 1000).collect();
        assert!(paired(&old, &new) > 0);
    }
}
