//! Register operands, such as `implicit-def dead %3.sub0:vreg_64(s32)`, and their types.

use std::num::NonZeroU16;

use nom::Parser;
use nom::branch::alt;
use nom::combinator::{consumed, map_opt, not, opt, verify};
use nom::multi::fold_many0;
use nom::sequence::{delimited, preceded, terminated};

use super::token::{
    integer, keyword, lower_case_word, parenthesized, required_integer, symbol, tag, undotted_word,
    word,
};
use super::{Parsed, expect};
use crate::mir::RegFlags;
use crate::text::spelling::{REG_FLAGS, value_of};

pub struct RegisterOperand<'a> {
    pub flags: Flags<'a>,
    pub register: Register<'a>,
    pub sub_register: Option<&'a str>,
    /// A class, a bank or `_`.
    pub constraint: Option<&'a str>,
    pub tied_def: Option<u16>,
    pub ty: Option<Type<'a>>,
}

pub fn register_operand(text: &str) -> Parsed<'_, RegisterOperand<'_>> {
    let (rest, flags) = flags(text)?;
    // A word that is no known flag may start another kind of operand.
    let (rest, register) = match flags.set.is_empty() || flags.set.contains(RegFlags::UNKNOWN) {
        true => register(rest)?,
        false => expect("a register", register).parse(rest)?,
    };
    let (rest, (sub_register, constraint, tied_def, ty)) = (
        opt(preceded(symbol("."), expect("a sub-register index", word))),
        opt(preceded((not(tag("::")), symbol(":")), expect("a register class or bank", word))),
        opt(parenthesized(preceded(keyword("tied-def"), required_integer))),
        opt(parenthesized(low_level_type)),
    )
        .parse(rest)?;
    Ok((rest, RegisterOperand { flags, register, sub_register, constraint, tied_def, ty }))
}

#[derive(Clone, Copy)]
pub struct Flags<'a> {
    pub text: &'a str,
    pub set: RegFlags,
    pub has_repeat: bool,
}

#[inline(always)]
fn flags(text: &str) -> Parsed<'_, Flags<'_>> {
    let add = |(set, has_repeat): (RegFlags, bool), flag| {
        (set | flag, has_repeat || set.contains(flag) && flag != RegFlags::UNKNOWN)
    };
    consumed(fold_many0(lower_case_word.map(flag), Default::default, add))
        .map(|(text, (set, has_repeat))| Flags { text, set, has_repeat })
        .parse(text)
}

#[inline]
pub fn flag(word: &str) -> RegFlags {
    match word {
        "implicit" => RegFlags::IMPLICIT,
        "implicit-def" => RegFlags::IMPLICIT | RegFlags::DEF,
        "def" => RegFlags::DEF,
        "debug-use" => RegFlags::DEBUG,
        _ => value_of(REG_FLAGS, word).unwrap_or(RegFlags::UNKNOWN),
    }
}

#[derive(Clone, Copy)]
pub enum Register<'a> {
    /// With its `$`.
    Physical(&'a str),
    Virtual(Virtual<'a>),
    /// `_`
    None,
}

#[derive(Clone, Copy)]
pub enum Virtual<'a> {
    /// Its text, and its number.
    Numbered(&'a str, u32),
    Named(&'a str),
}

#[inline]
pub fn register(text: &str) -> Parsed<'_, Register<'_>> {
    alt((
        virtual_register.map(Register::Virtual),
        physical_register.map(Register::Physical),
        keyword("_").map(|_| Register::None),
    ))
    .parse(text)
}

#[inline]
pub fn physical_register(text: &str) -> Parsed<'_, &str> {
    let (rest, name) =
        preceded(tag("$"), expect("a register's name", undotted_word)).parse(text)?;
    Ok((rest, &text[.."$".len() + name.len()]))
}

#[inline]
pub fn virtual_register(text: &str) -> Parsed<'_, Virtual<'_>> {
    const OTHER_REFERENCES: [&str; 8] =
        ["stack", "bb", "subreg", "fixed-stack", "const", "jump-table", "ir", "ir-block"];
    let other = (verify(undotted_word, |name: &str| OTHER_REFERENCES.contains(&name)), tag("."));
    alt((
        consumed(preceded(tag("%"), integer)).map(|(text, n)| Virtual::Numbered(text, n)),
        preceded((tag("%"), not(other)), undotted_word).map(Virtual::Named),
    ))
    .parse(text)
}

#[derive(Clone, Copy)]
pub struct Type<'a> {
    pub shape: Shape,
    /// `s32`, `p1`
    pub element: &'a str,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Single,
    Vector(u16),
    Scalable(u16),
}

/// `s32`, `<2 x p1>` or `<vscale x 4 x s8>`.
pub fn low_level_type(text: &str) -> Parsed<'_, Type<'_>> {
    let times = || expect("'x'", keyword("x"));
    let count = || {
        let positive = map_opt(integer, NonZeroU16::new).map(NonZeroU16::get);
        terminated(expect("a number of elements", positive), times())
    };
    let shape = alt((
        preceded((keyword("vscale"), times()), count()).map(Shape::Scalable),
        count().map(Shape::Vector),
    ));
    let vector =
        delimited(symbol("<"), (shape, expect("a type", word)), expect("'>'", symbol(">")));
    expect("a type", alt((word.map(|element| (Shape::Single, element)), vector)))
        .map(|(shape, element)| Type { shape, element })
        .parse(text)
}
