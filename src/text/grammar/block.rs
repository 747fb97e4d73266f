//! A block's label, and the lists that follow it.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{map_opt, opt};
use nom::multi::separated_list1;
use nom::sequence::{delimited, preceded, terminated};

use super::operand::{block, ir_block};
use super::register::physical_register;
use super::token::{
    Name, Numbered, alignment, bit_pattern, integer, keyword, line_end, list, numbered,
    parenthesized, phrase, required_integer, symbol,
};
use super::{Grammar, Parsed, expect};
use crate::mir::{Align, Section};

/// `bb.1.loop (align 64):`
pub fn label(text: &str) -> Parsed<'_, (Numbered<'_>, Vec<Attribute<'_>>)> {
    let attributes = opt(parenthesized(list(attribute))).map(Option::unwrap_or_default);
    terminated((numbered("bb."), attributes), expect("':'", symbol(":"))).parse(text)
}

pub enum Attribute<'a> {
    IrBlock(Name<'a>),
    IrAddressTaken(Name<'a>),
    Align(Align),
    Section(Option<Section>),
    Id(u32, u32),
    CallFrameSize(u32),
    /// One with no argument, or one that is unknown.
    Phrase(&'a str),
}

fn attribute(text: &str) -> Parsed<'_, Attribute<'_>> {
    let section = alt((
        keyword("Exception").map(|_| Some(Section::Exception)),
        keyword("Cold").map(|_| Some(Section::Cold)),
        required_integer.map(|number| (number != 0).then_some(Section::Numbered(number))),
    ));
    alt((
        ir_block.map(Attribute::IrBlock),
        preceded(keyword("ir-block-address-taken"), expect("an IR block", ir_block))
            .map(Attribute::IrAddressTaken),
        preceded(keyword("align"), alignment).map(Attribute::Align),
        preceded(keyword("bbsections"), section).map(Attribute::Section),
        preceded(keyword("bb_id"), (required_integer, opt(integer)))
            .map(|(base, clone)| Attribute::Id(base, clone.unwrap_or(0))),
        preceded(keyword("call-frame-size"), required_integer).map(Attribute::CallFrameSize),
        phrase.map(Attribute::Phrase),
    ))
    .parse(text)
}

pub enum List<'a> {
    /// Each with its probability.
    Successors(Vec<(Numbered<'a>, Option<u32>)>),
    /// Each with its lanes.
    LiveIns(Vec<(&'a str, Option<u64>)>),
}

/// `successors: %bb.1(0x80000000)` or `liveins: $vgpr0, $sgpr0_sgpr1:0x3`.
pub fn list_line(text: &str) -> Parsed<'_, List<'_>> {
    fn line<'a, T>(key: &'static str, item: impl Grammar<'a, T>) -> impl Grammar<'a, Vec<T>> {
        delimited(
            (keyword(key), expect("':'", symbol(":"))),
            alt((line_end.map(|_| Vec::new()), separated_list1(symbol(","), item))),
            expect("the end of the line", line_end),
        )
    }
    let probability = map_opt(bit_pattern, |bits| u32::try_from(bits).ok());
    let probability = parenthesized(expect("a probability of at most 32 bits", probability));
    let lanes = preceded(symbol(":"), expect("a lane mask", bit_pattern));
    let register = expect("a physical register, such as '$vgpr0'", physical_register);
    alt((
        line("successors", (expect("a block", block), opt(probability))).map(List::Successors),
        line("liveins", (register, opt(lanes))).map(List::LiveIns),
    ))
    .parse(text)
}
