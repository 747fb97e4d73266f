//! Which bytes make up a name, and how far a run of bytes goes.

/// Letters, digits, `_`, `-`, `.` and `$`. It has no branch, so that many bytes can be tested at once.
#[inline(always)]
pub fn is_name_byte(byte: u8) -> bool {
    let is_among = |byte: u8, first: u8, last: u8| byte.wrapping_sub(first) <= last - first;
    let is_alphanumeric = is_among(byte | 0x20, b'a', b'z') | is_among(byte, b'0', b'9');
    is_alphanumeric | is_among(byte, b'-', b'.') | (byte == b'_') | (byte == b'$')
}

/// A dot ends a register's name.
pub fn continues_register(byte: u8) -> bool {
    is_name_byte(byte) && byte != b'.'
}

#[inline]
pub fn name_length(text: &[u8]) -> usize {
    run_length(text, is_name_byte)
}

/// How many bytes at the start of `text` belong. This form compiles to vector instructions.
#[inline(always)]
pub fn run_length(text: &[u8], belongs: impl Fn(u8) -> bool) -> usize {
    const CHUNK: usize = size_of::<u128>();
    let (chunks, tail) = text.as_chunks::<CHUNK>();
    for (index, chunk) in chunks.iter().enumerate() {
        let mut strangers = [0; CHUNK];
        for (stranger, &byte) in strangers.iter_mut().zip(chunk) {
            *stranger = if belongs(byte) { 0 } else { u8::MAX };
        }
        let strangers = u128::from_le_bytes(strangers);
        if strangers != 0 {
            return CHUNK * index + (strangers.trailing_zeros() / u8::BITS) as usize;
        }
    }
    CHUNK * chunks.len() + tail.iter().take_while(|&&byte| belongs(byte)).count()
}
