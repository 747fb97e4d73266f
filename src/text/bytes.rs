//! Which bytes make up a name, and how far a run of bytes goes. Runs are measured sixteen bytes at a time.
//!
//! A usual run searches with these and not with `memchr`, whose test for AVX2 traps in a virtual machine.

use wide::u8x16;

const CHUNK: usize = size_of::<u8x16>();

#[inline(always)]
pub fn is_name_byte(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.' | b'$')
}

/// How many bytes at the start of `text` are [a name's](is_name_byte).
#[inline(always)]
pub fn name_length(text: &[u8]) -> usize {
    run_length(text, |bytes| {
        let letters = between(bytes | u8x16::splat(b'a' - b'A'), b'a', b'z');
        !(letters | between(bytes, b'0', b'9') | between(bytes, b'-', b'.') | among(bytes, *b"_$"))
            .to_bitmask()
    })
}

/// How many bytes at the start of `text` are among `members`.
#[inline(always)]
pub fn length_of<const N: usize>(text: &[u8], members: [u8; N]) -> usize {
    run_length(text, |bytes| !among(bytes, members).to_bitmask())
}

/// How many bytes come before the first of `stops`, or before the end.
#[inline(always)]
pub fn length_before<const N: usize>(text: &[u8], stops: [u8; N]) -> usize {
    run_length(text, |bytes| among(bytes, stops).to_bitmask())
}

/// Where each of `members` stands in `text`.
#[inline(always)]
pub fn positions<const N: usize>(text: &[u8], members: [u8; N]) -> impl Iterator<Item = usize> {
    let mut from = 0;
    std::iter::from_fn(move || {
        let at = from + length_before(text.get(from..)?, members);
        from = at + 1;
        (at < text.len()).then_some(at)
    })
}

/// The decimal number that starts `text`, if 64 bits hold it, and the text after it.
#[inline(always)]
pub fn leading_number(text: &[u8]) -> Option<(u64, &[u8])> {
    let [first @ b'0'..=b'9', rest @ ..] = text else { return None };
    let (mut value, mut rest) = (u64::from(first - b'0'), rest);
    while let [digit @ b'0'..=b'9', after @ ..] = rest {
        (value, rest) = (value.checked_mul(10)?.checked_add((digit - b'0').into())?, after);
    }
    Some((value, rest))
}

#[inline(always)]
fn among<const N: usize>(bytes: u8x16, members: [u8; N]) -> u8x16 {
    members
        .into_iter()
        .fold(u8x16::splat(0), |found, member| found | bytes.simd_eq(u8x16::splat(member)))
}

#[inline(always)]
fn between(bytes: u8x16, first: u8, last: u8) -> u8x16 {
    let distance = bytes - u8x16::splat(first);
    distance.min(u8x16::splat(last - first)).simd_eq(distance)
}

/// `stops` gives a bit for each byte of a chunk that would end the run.
#[inline(always)]
fn run_length(text: &[u8], stops: impl Fn(u8x16) -> u32) -> usize {
    let (chunks, tail) = text.as_chunks::<CHUNK>();
    for (index, &chunk) in chunks.iter().enumerate() {
        if let stops @ 1.. = stops(chunk.into()) as u16 {
            return CHUNK * index + stops.trailing_zeros() as usize;
        }
    }
    CHUNK * chunks.len() + tail_length(tail, stops)
}

#[cold]
#[inline(never)]
fn tail_length(tail: &[u8], stops: impl Fn(u8x16) -> u32) -> usize {
    let mut chunk = [0; CHUNK];
    chunk[..tail.len()].copy_from_slice(tail);
    (stops(chunk.into()) | 1 << tail.len()).trailing_zeros() as usize
}

/// The first bytes of some text, with a bit for each.
#[derive(Clone, Copy)]
pub struct Window {
    pub spaces: u64,
    /// ASCII from `-` on: no blank, comment, quote or comma.
    pub solids: u64,
}

impl Window {
    #[inline(always)]
    pub fn of(text: &[u8]) -> Option<Self> {
        let mut window = Self { spaces: 0, solids: 0 };
        for (index, &chunk) in
            text.first_chunk::<{ 3 * CHUNK }>()?.as_chunks::<CHUNK>().0.iter().enumerate()
        {
            window.spaces |= u64::from(among(chunk.into(), *b" ").to_bitmask()) << (CHUNK * index);
            window.solids |=
                u64::from(between(chunk.into(), b'-', b'~').to_bitmask()) << (CHUNK * index);
        }
        Some(window)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_ends_at_its_first_stranger_wherever_that_lies() {
        for (length, next) in
            (0..3 * CHUNK).flat_map(|length| (0..=u8::MAX).map(move |next| (length, next)))
        {
            let text = [vec![b'x'; length], vec![next]].concat();
            assert_eq!(name_length(&text), length + usize::from(is_name_byte(next)));
            assert_eq!(length_of(&text, *b"xy"), length + usize::from(b"xy".contains(&next)));
            assert_eq!(
                length_before(&text, *b"\0\n"),
                length + usize::from(!b"\0\n".contains(&next))
            );
        }
    }

    #[test]
    fn positions_include_neighbours_and_both_ends() {
        let text = b"=:a long way from the one before =";
        assert!(positions(text, *b"=:").eq([0, 1, text.len() - 1]));
        assert_eq!(positions(text, *b"#").next(), None);
    }
}
