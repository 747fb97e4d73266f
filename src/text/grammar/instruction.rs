//! An instruction's line, around its [operands](super::operand):
//!
//! ```text
//! instruction = head (operand operand_end)* ("::" memory_operand ("," memory_operand)*)?
//! ```
//!
//! The reader calls the parts in turn, so that no list of operands is ever built twice.

use nom::Parser;
use nom::branch::alt;
use nom::character::complete::satisfy;
use nom::combinator::{consumed, opt, peek, recognize, rest, verify};
use nom::multi::{many, many0_count};
use nom::sequence::terminated;
use smallvec::SmallVec;

use super::register::{RegisterOperand, register_operand};
use super::token::{is_line_end, lower_case_word, symbol, word};
use super::{Parsed, expect};

/// `dead %0:vgpr_32, %1:sreg_64 = nuw V_ADD_CO_U32_e64`
pub struct Head<'a> {
    /// Each with its text.
    pub results: SmallVec<[(&'a str, RegisterOperand<'a>); 1]>,
    /// Words, with blanks between them.
    pub flags: &'a str,
    pub opcode: &'a str,
}

#[inline(always)]
pub fn head(text: &str) -> Parsed<'_, Head<'_>> {
    let result = terminated(consumed(register_operand), opt(symbol(",")));
    let results = terminated(many(1.., result), expect("'='", symbol("=")));
    let flag = terminated(lower_case_word, peek(satisfy(|next| next.is_ascii_alphabetic())));
    (opt(results), recognize(many0_count(flag)), expect("an opcode", word))
        .map(|(results, flags, opcode)| Head {
            results: results.unwrap_or_default(),
            flags,
            opcode,
        })
        .parse(text)
}

/// Whether no operand follows.
#[inline(always)]
pub fn is_operands_end(text: &str) -> bool {
    is_line_end(text) || text.starts_with("::") || text.starts_with('{')
}

#[inline(always)]
pub fn operand_end(text: &str) -> Parsed<'_, &str> {
    let last = peek(verify(rest, is_operands_end));
    expect("',' before the next operand", alt((symbol(","), last))).parse(text)
}
