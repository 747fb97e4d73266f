//! Every kind of operand, and what may be attached after them.

use nom::Parser;
use nom::branch::alt;
use nom::character::complete::{digit1, hex_digit0};
use nom::combinator::{consumed, map_opt, not, opt, peek, recognize, success, verify};
use nom::sequence::{delimited, preceded, separated_pair, terminated};

use super::register::{RegisterOperand, physical_register, register_operand};
use super::token::{
    Name, Numbered, anything, bit_pattern, call, integer, keyword, list, name, numbered, one_of,
    parenthesized, phrase, required_integer, symbol, tag, token, word,
};
use super::{Grammar, Parsed, expect};
use crate::mir::{FloatFormat, Predicate};
use crate::text::spelling::{
    FLOAT_FORMATS, FLOAT_PREDICATES, INT_PREDICATES, WIDE_FLOATS, WideFloat, integer_type,
};

pub enum Operand<'a> {
    Register(RegisterOperand<'a>),
    Immediate(i64),
    Block(Numbered<'a>),
    Frame(Object<'a>),
    SubRegister(&'a str),
    Address {
        target_flags: Option<&'a str>,
        base: Base<'a>,
        offset: i64,
    },
    Metadata(&'a str),
    /// Its width, and its digits.
    Int(u32, &'a str),
    Float(FloatFormat, &'a str),
    WideFloat(WideFloat, &'a str),
    Intrinsic(&'a str),
    Predicate(Predicate),
    ShuffleMask(Vec<Option<u32>>),
    DebugInstrRef(u32, u32),
    LaneMask(u64),
    CustomRegMask(Vec<&'a str>),
    LiveOut(Vec<&'a str>),
    Attachment(Attachment<'a>),
    /// A register mask, a mnemonic for an immediate, or something unknown.
    Phrase(&'a str),
}

pub fn operand(text: &str) -> Parsed<'_, Operand<'_>> {
    alt((
        immediate.map(Operand::Immediate),
        object.map(Operand::Frame),
        block.map(Operand::Block),
        register_operand.map(Operand::Register),
        expect("an operand", rarer_operand),
    ))
    .parse(text)
}

#[inline(never)]
fn rarer_operand(text: &str) -> Parsed<'_, Operand<'_>> {
    let literal = || expect("a literal", verify(anything, |text: &str| !text.is_empty()));
    let element = alt((keyword("undef").map(|_| -1), integer::<i32>)).map(|i| i.try_into().ok());
    let registers = || terminated(list(physical_register), opt(symbol(",")));
    let predicate = alt((
        call("intpred", one_of(INT_PREDICATES)).map(Predicate::Int),
        call("floatpred", one_of(FLOAT_PREDICATES)).map(Predicate::Float),
    ));
    alt((
        preceded(tag("%subreg."), expect("a sub-register index", word)).map(Operand::SubRegister),
        address,
        metadata.map(Operand::Metadata),
        attachment.map(Operand::Attachment),
        (map_opt(word, integer_type), int_literal).map(|(bits, text)| Operand::Int(bits, text)),
        (one_of(FLOAT_FORMATS), literal()).map(|(format, text)| Operand::Float(format, text)),
        (one_of(WIDE_FLOATS), literal()).map(|(format, text)| Operand::WideFloat(format, text)),
        predicate.map(Operand::Predicate),
        call("intrinsic", preceded(tag("@"), word)).map(Operand::Intrinsic),
        call("shufflemask", list(element)).map(Operand::ShuffleMask),
        call("dbg-instr-ref", separated_pair(integer, symbol(","), integer))
            .map(|(inst, operand)| Operand::DebugInstrRef(inst, operand)),
        call("lanemask", bit_pattern).map(Operand::LaneMask),
        call("CustomRegMask", registers()).map(Operand::CustomRegMask),
        call("liveout", registers()).map(Operand::LiveOut),
        phrase.map(Operand::Phrase),
    ))
    .parse(text)
}

/// Any 64 bits, signed or not.
#[inline(always)]
fn immediate(text: &str) -> Parsed<'_, i64> {
    alt((preceded(peek(tag("-")), integer), integer.map(u64::cast_signed))).parse(text)
}

/// The digits after an integer type, of any number.
pub fn int_literal(text: &str) -> Parsed<'_, &str> {
    let digits = token(recognize((opt(tag("-")), digit1)));
    let truth = alt((keyword("true").map(|_| "1"), keyword("false").map(|_| "0")));
    expect("an integer", alt((digits, truth))).parse(text)
}

#[inline]
pub fn block(text: &str) -> Parsed<'_, Numbered<'_>> {
    numbered("%bb.").parse(text)
}

pub fn ir_block(text: &str) -> Parsed<'_, Name<'_>> {
    preceded(tag("%ir-block."), name).parse(text)
}

#[derive(Clone, Copy)]
pub enum Object<'a> {
    Stack(Numbered<'a>),
    Fixed(Numbered<'a>),
}

#[inline]
pub fn object(text: &str) -> Parsed<'_, Object<'_>> {
    alt((numbered("%stack.").map(Object::Stack), numbered("%fixed-stack.").map(Object::Fixed)))
        .parse(text)
}

pub fn global(text: &str) -> Parsed<'_, Name<'_>> {
    preceded(symbol("@"), name).parse(text)
}

pub fn external(text: &str) -> Parsed<'_, Name<'_>> {
    preceded(symbol("&"), name).parse(text)
}

fn mc_symbol(text: &str) -> Parsed<'_, Name<'_>> {
    let nameless = peek(tag(">")).map(|_| Name(""));
    delimited((symbol("<"), keyword("mcsymbol")), alt((nameless, name)), expect("'>'", symbol(">")))
        .parse(text)
}

pub enum Base<'a> {
    Global(Name<'a>),
    External(Name<'a>),
    McSymbol(Name<'a>),
    Constant(u32),
    JumpTable(u32),
    TargetIndex(&'a str),
    BlockAddress(Name<'a>, Name<'a>),
    /// An immediate with target flags.
    Absolute,
}

/// `target-flags(amdgpu-rel32-lo) @f + 4`
fn address(text: &str) -> Parsed<'_, Operand<'_>> {
    let absolute = immediate.map(|value| (Base::Absolute, value));
    let flagged = (
        call("target-flags", recognize(list(word))).map(Some),
        expect("an address or an immediate", alt(((base, offset), absolute))),
    );
    alt((flagged, (success(None), (base, offset))))
        .map(|(target_flags, (base, offset))| Operand::Address { target_flags, base, offset })
        .parse(text)
}

fn base(text: &str) -> Parsed<'_, Base<'_>> {
    alt((
        global.map(Base::Global),
        external.map(Base::External),
        mc_symbol.map(Base::McSymbol),
        preceded(tag("%const."), required_integer).map(Base::Constant),
        preceded(tag("%jump-table."), required_integer).map(Base::JumpTable),
        call("target-index", word).map(Base::TargetIndex),
        call("blockaddress", separated_pair(global, symbol(","), ir_block))
            .map(|(function, block)| Base::BlockAddress(function, block)),
    ))
    .parse(text)
}

/// `+ 4`, `- 4` or nothing.
#[inline]
pub fn offset(text: &str) -> Parsed<'_, i64> {
    let minus = (not((tag("-"), digit1)), symbol("-"));
    alt((
        preceded(symbol("+"), required_integer),
        preceded(minus, required_integer).map(i64::wrapping_neg),
        success(0),
    ))
    .parse(text)
}

/// `!7`, `!DIExpression(...)`, or the heap address that llc writes for a node with no number.
pub fn metadata(text: &str) -> Parsed<'_, &str> {
    let inline = (peek(tag("DI")), word, expect("'('", parenthesized(list(anything))));
    recognize(alt((
        preceded(symbol("!"), alt((inline.map(drop), required_integer::<u32>.map(drop)))),
        (tag("<0x"), hex_digit0, symbol(">")).map(drop),
    )))
    .parse(text)
}

pub enum Attachment<'a> {
    DebugLocation(&'a str),
    DebugNumber(u32),
    PreSymbol(Name<'a>),
    PostSymbol(Name<'a>),
    HeapAllocMarker(&'a str),
    PcSections(&'a str),
    Mmra(&'a str),
    CfiType(u32),
    DeactivationSymbol(Name<'a>),
}

fn attachment(text: &str) -> Parsed<'_, Attachment<'_>> {
    fn after<'a, T>(word: &'static str, value: impl Grammar<'a, T>) -> impl Grammar<'a, T> {
        preceded(keyword(word), expect("the attachment's value", value))
    }
    alt((
        after("debug-location", metadata).map(Attachment::DebugLocation),
        after("debug-instr-number", integer).map(Attachment::DebugNumber),
        after("pre-instr-symbol", mc_symbol).map(Attachment::PreSymbol),
        after("post-instr-symbol", mc_symbol).map(Attachment::PostSymbol),
        after("heap-alloc-marker", metadata).map(Attachment::HeapAllocMarker),
        after("pcsections", metadata).map(Attachment::PcSections),
        after("mmra", metadata).map(Attachment::Mmra),
        after("cfi-type", integer).map(Attachment::CfiType),
        after("deactivation-symbol", global).map(Attachment::DeactivationSymbol),
    ))
    .parse(text)
}

/// The operand of `CFI_INSTRUCTION`, such as `offset $vgpr40, 256`.
pub struct Directive<'a> {
    pub text: &'a str,
    pub name: &'a str,
    pub arguments: Vec<Argument<'a>>,
}

#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Register(&'a str),
    Number(i64),
    Bytes(u64),
}

pub fn directive(text: &str) -> Parsed<'_, Directive<'_>> {
    let argument = alt((
        physical_register.map(Argument::Register),
        preceded(peek(tag("0x")), bit_pattern).map(Argument::Bytes),
        integer.map(Argument::Number),
    ));
    consumed((expect("a call frame directive", word), list(argument)))
        .map(|(text, (name, arguments))| Directive { text, name, arguments })
        .parse(text)
}
