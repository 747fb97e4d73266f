//! The names of numbered registers. A tuple's is a slice of its bank's `vgpr0_vgpr1_vgpr2_...`.

use super::Bank;

const MOST_IN_A_BANK: usize = 1024;
const PREFIX_LEN: usize = "vgpr".len();

/// Where the name of the register with this index starts. Each has one digit at least, and a `_` after it.
const fn start(index: usize) -> usize {
    index * (PREFIX_LEN + 2) + index.saturating_sub(10) + index.saturating_sub(100) + index.saturating_sub(1000)
}

const fn joined(prefix: &[u8; PREFIX_LEN]) -> [u8; start(MOST_IN_A_BANK)] {
    let (mut text, mut index) = ([b'_'; start(MOST_IN_A_BANK)], 0);
    while index < MOST_IN_A_BANK {
        let (mut at, mut rest) = (start(index + 1) - 1, index);
        while at > start(index) {
            at -= 1;
            let column = at - start(index);
            text[at] = if column < PREFIX_LEN { prefix[column] } else { b'0' + (rest % 10) as u8 };
            rest /= 10;
        }
        index += 1;
    }
    text
}

macro_rules! bank {
    ($prefix:literal) => {{
        const NAMES: &str = match std::str::from_utf8(&joined($prefix)) {
            Ok(text) => text,
            Err(_) => panic!("names are ASCII"),
        };
        NAMES
    }};
}

/// Empty for the special registers, which have names of their own.
#[inline]
pub fn of_tuple(bank: Bank, first: u32, count: u32) -> &'static str {
    let names = match bank {
        Bank::Vgpr => bank!(b"vgpr"),
        Bank::Sgpr => bank!(b"sgpr"),
        Bank::Agpr => bank!(b"agpr"),
        Bank::Ttmp => bank!(b"ttmp"),
        Bank::Special => return "",
    };
    &names[start(first as usize)..start((first + count) as usize) - 1]
}
