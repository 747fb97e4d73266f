//! Where the printer writes.
//!
//! MIR is made of short words. Copying a block of fixed size and taking some of it back is a few
//! instructions, where copying a word of any size is a call. A `String` would check each such cut
//! for the middle of a character, so this holds bytes.

use std::fmt;

use crate::target::PhysReg;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Buffer(Vec<u8>);

/// The longest text that is copied as one block.
const BLOCK: usize = 32;

impl Buffer {
    /// What `print` writes.
    pub fn spell(print: impl FnOnce(&mut Self)) -> String {
        let mut out = Self::default();
        print(&mut out);
        out.into_string()
    }

    pub fn into_string(self) -> String {
        String::from_utf8(self.0).expect("only text is written")
    }

    pub fn with_capacity(bytes: usize) -> Self {
        Self(Vec::with_capacity(bytes))
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline(always)]
    pub fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    #[inline(always)]
    pub fn push_all<const N: usize>(&mut self, texts: [&str; N]) {
        texts.into_iter().for_each(|text| self.push_str(text));
    }

    #[inline(always)]
    pub fn take_back(&mut self, last: &str) {
        debug_assert!(self.0.ends_with(last.as_bytes()));
        self.0.truncate(self.0.len() - last.len());
    }

    /// Writes the first `length` bytes of `text`.
    #[inline(always)]
    pub fn push_start(&mut self, text: &[u8], length: usize) {
        match text.first_chunk::<BLOCK>() {
            Some(block) if length <= BLOCK => self.push_block(block, length),
            _ => self.0.extend_from_slice(&text[..length]),
        }
    }

    #[inline(always)]
    fn push_block<const N: usize>(&mut self, block: &[u8; N], length: usize) {
        let end = self.0.len() + length;
        self.0.extend_from_slice(block);
        self.0.truncate(end);
    }

    #[inline(always)]
    pub fn push_register(&mut self, reg: PhysReg) {
        let (text, length) = reg.spelling();
        self.push_str("$");
        self.push_start(text, length);
    }

    #[inline(always)]
    pub fn push_bool(&mut self, value: bool) {
        self.push_block(if value { b"true    " } else { b"false   " }, 5 - usize::from(value));
    }

    #[inline(always)]
    pub fn push_integer(&mut self, value: impl itoa::Integer + TryInto<u8>) {
        match value.try_into() {
            Ok(digit @ 0..10) => self.0.push(b'0' + digit),
            Ok(small @ 10..100) => {
                self.0.extend_from_slice(&[b'0' + small / 10, b'0' + small % 10])
            }
            _ => self.push_digits(value),
        }
    }

    #[inline(never)]
    fn push_digits(&mut self, value: impl itoa::Integer) {
        self.push_str(itoa::Buffer::new().format(value));
    }

    /// Writes spaces, and lends them to be overwritten.
    #[inline(always)]
    pub fn push_spaces(&mut self, count: usize) -> &mut [u8] {
        let start = self.0.len();
        match count {
            ..=BLOCK => self.push_block(&[b' '; BLOCK], count),
            _ => self.0.resize(start + count, b' '),
        }
        &mut self.0[start..]
    }
}

impl From<String> for Buffer {
    fn from(text: String) -> Self {
        Self(text.into_bytes())
    }
}

impl AsRef<[u8]> for Buffer {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl fmt::Display for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(str::from_utf8(&self.0).map_err(|_| fmt::Error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_leaves_only_the_bytes_that_were_asked_for() {
        let long = "abcdefghijklmnopqrstuvwxyz".repeat(2);
        for (available, length) in [(52, 0), (52, 32), (52, 33), (31, 31), (5, 2)] {
            let text = Buffer::spell(|out| {
                out.push_start(&long.as_bytes()[..available], length);
                out.push_spaces(length);
                out.push_bool(length == 0);
            });
            assert_eq!(text, format!("{}{:length$}{}", &long[..length], "", length == 0));
        }
    }

    #[test]
    fn integers_are_decimal() {
        for value in [i64::MIN, -1, 0, 9, 10, 99, 100, 255, 256] {
            assert_eq!(Buffer::spell(|out| out.push_integer(value)), value.to_string());
        }
    }
}
