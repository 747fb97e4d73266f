//! An instruction's line, around its [operands](super::operand):
//!
//! ```text
//! instruction = head (operand operand_end)* ("::" memory_operand ("," memory_operand)*)?
//! ```
//!
//! The reader calls the parts in turn, so that no list of operands is ever built twice.

use nom::Parser;
use nom::branch::alt;
use nom::bytes::complete::tag;
use nom::character::complete::satisfy;
use nom::combinator::{consumed, opt, peek, recognize};
use nom::multi::{many, many0_count};
use nom::sequence::terminated;
use smallvec::SmallVec;

use super::register::{RegisterOperand, register_operand};
use super::token::{line_end, lower_case_word, symbol, word};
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

/// Takes nothing, but needs that no operand follows.
#[inline]
pub fn operands_end(text: &str) -> Parsed<'_, &str> {
    alt((line_end, peek(tag("::")), peek(tag("{")))).parse(text)
}

#[inline]
pub fn operand_end(text: &str) -> Parsed<'_, &str> {
    expect("',' before the next operand", alt((symbol(","), operands_end))).parse(text)
}
