//! Memory operands, such as `(volatile load (s32) from %ir.p + 4, align 2, addrspace 1)`.

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{consumed, map_opt, opt, verify};
use nom::multi::{fold_many0, many0};
use nom::sequence::preceded;

use super::operand::{Object, external, global, metadata, object, offset};
use super::register::{Type, low_level_type};
use super::token::{
    Name, alignment, call, integer, keyword, lower_case_word, name, one_of, parenthesized, phrase,
    quoted, required_integer, symbol, tag, word,
};
use super::{Grammar, Parsed, expect};
use crate::mir::{AddressSpace, Align, MemBase, MemFlags, Ordering};
use crate::text::spelling::{MEM_BASES, ORDERINGS, preposition};

pub struct MemoryOperand<'a> {
    /// Words, and the target's strings with their quotes.
    pub flags: Vec<&'a str>,
    pub access: MemFlags,
    pub scope: Option<Name<'a>>,
    /// On success and on failure.
    pub orderings: (Option<Ordering>, Option<Ordering>),
    pub size: Size<'a>,
    pub address: Option<(Base<'a>, i64)>,
    pub attributes: Attributes<'a>,
}

pub fn memory_operand(text: &str) -> Parsed<'_, MemoryOperand<'_>> {
    expect("'('", parenthesized(contents)).parse(text)
}

#[inline(always)]
fn contents(text: &str) -> Parsed<'_, MemoryOperand<'_>> {
    let (text, (flags, access)) =
        alt((access.map(|access| (Vec::new(), access)), flagged_access)).parse(text)?;
    let (text, (scope, orderings, size, address, attributes)) = (
        opt(call("syncscope", quoted("\"").map(Name))),
        (opt(one_of(ORDERINGS)), opt(one_of(ORDERINGS))),
        expect("an ordering, a type in parentheses or 'unknown-size'", size),
        opt(preceded(keyword(preposition(access)), (expect("an address", base), offset))),
        fold_many0(preceded(symbol(","), attribute), Attributes::default, Attributes::with),
    )
        .parse(text)?;
    Ok((text, MemoryOperand { flags, access, scope, orderings, size, address, attributes }))
}

#[inline(never)]
fn flagged_access(text: &str) -> Parsed<'_, (Vec<&str>, MemFlags)> {
    let flag = alt((
        verify(lower_case_word, |word: &str| !matches!(word, "load" | "store")),
        quoted("\""),
    ));
    (many0(flag), expect("'load' or 'store'", access)).parse(text)
}

#[inline(always)]
fn access(text: &str) -> Parsed<'_, MemFlags> {
    fn flag<'a>(word: &'static str, flag: MemFlags) -> impl Grammar<'a, MemFlags> {
        opt(keyword(word)).map(move |word| word.map_or(MemFlags::empty(), |_| flag))
    }
    let both = (flag("load", MemFlags::LOAD), flag("store", MemFlags::STORE));
    verify(both.map(|(load, store)| load | store), |access| !access.is_empty()).parse(text)
}

pub enum Size<'a> {
    Type(Type<'a>),
    Bits(u32),
    Unknown,
}

fn size(text: &str) -> Parsed<'_, Size<'_>> {
    alt((
        parenthesized(low_level_type).map(Size::Type),
        map_opt(integer, |bytes: u32| bytes.checked_mul(8)).map(Size::Bits),
        keyword("unknown-size").map(|_| Size::Unknown),
    ))
    .parse(text)
}

pub enum Base<'a> {
    Frame(Object<'a>),
    Value(Name<'a>),
    Global(Name<'a>),
    /// An IR constant, with its backquotes.
    Constant(&'a str),
    Custom(Name<'a>),
    /// Its whole text, and its function if the module should have that.
    CallEntry(&'a str, Option<Name<'a>>),
    Worded(MemBase),
}

fn base(text: &str) -> Parsed<'_, Base<'_>> {
    let callee = alt((global.map(Some), external.map(|_| None)));
    alt((
        object.map(Base::Frame),
        preceded(tag("%ir."), name).map(Base::Value),
        global.map(Base::Global),
        quoted("`").map(Base::Constant),
        preceded(keyword("custom"), quoted("\"")).map(|name| Base::Custom(Name(name))),
        consumed(preceded(keyword("call-entry"), callee))
            .map(|(text, function)| Base::CallEntry(text, function)),
        one_of(MEM_BASES).map(Base::Worded),
    ))
    .parse(text)
}

/// What follows the address. Of two of a kind, the later one holds.
#[derive(Default)]
pub struct Attributes<'a> {
    pub space: Option<AddressSpace>,
    /// What `align` claims of the whole address.
    pub align: Option<Align>,
    pub base_align: Option<Align>,
    /// The kind and the node of each piece of metadata; or no kind, and something unknown.
    pub others: Vec<(&'a str, &'a str)>,
}

enum Attribute<'a> {
    Space(AddressSpace),
    Align(Align),
    BaseAlign(Align),
    Other((&'a str, &'a str)),
}

impl<'a> Attributes<'a> {
    fn with(mut self, attribute: Attribute<'a>) -> Self {
        match attribute {
            Attribute::Space(space) => self.space = Some(space),
            Attribute::Align(align) => (self.align, self.base_align) = (Some(align), Some(align)),
            Attribute::BaseAlign(align) => self.base_align = Some(align),
            Attribute::Other(other) => self.others.push(other),
        }
        self
    }
}

fn attribute(text: &str) -> Parsed<'_, Attribute<'_>> {
    let attribute = alt((
        preceded(keyword("addrspace"), required_integer).map(AddressSpace).map(Attribute::Space),
        preceded(keyword("align"), alignment).map(Attribute::Align),
        preceded(keyword("basealign"), alignment).map(Attribute::BaseAlign),
        preceded(symbol("!"), (word, metadata)).map(Attribute::Other),
        phrase.map(|text| Attribute::Other(("", text))),
    ));
    expect("'align', 'basealign', 'addrspace' or metadata", attribute).parse(text)
}
