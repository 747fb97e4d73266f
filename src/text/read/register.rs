//! Registers, with their flags, classes and types.

use std::num::NonZeroU16;

use rustc_hash::FxHashMap;

use super::Reader;
use super::unknown::registered;
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{
    AddressSpace, Constraint, Context, Element, Function, Reg, RegFlags, RegOperand, Symbol, Type,
    VirtReg, VirtRegInfo,
};
use crate::target::{PhysReg, RegBank, RegClass, Release, SubReg, UnknownName};
use crate::text::Result;
use crate::text::bytes::{continues_register, is_name_byte, leading_number};
use crate::text::scanner::Scanner;
use crate::text::spelling::REG_FLAGS;
use crate::text::yaml::Node;

/// Which side of the `=` a register stands on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Result,
    Operand,
}

/// The virtual registers under the file's names for them.
#[derive(Default)]
pub struct VirtRegTable {
    by_number: FxHashMap<u32, VirtReg>,
    by_name: FxHashMap<Symbol, VirtReg>,
    states: Vec<State>,
}

struct State {
    first_mention: Span,
    is_constrained: bool,
    is_defined: bool,
}

impl VirtRegTable {
    pub fn numbered(&mut self, number: u32, span: Span, func: &mut Function) -> VirtReg {
        *self.by_number.entry(number).or_insert_with(|| {
            let reg = add(&mut self.states, None, span, func);
            func.vregs[reg].written_number = Some(number);
            reg
        })
    }

    fn named(&mut self, name: &str, span: Span, func: &mut Function) -> VirtReg {
        let name = func.names.intern(name);
        *self.by_name.entry(name).or_insert_with(|| add(&mut self.states, Some(name), span, func))
    }

    pub fn is_constrained(&self, reg: VirtReg) -> bool {
        self.states[reg.index()].is_constrained
    }

    pub fn constrain(
        &mut self,
        reg: VirtReg,
        constraint: Constraint,
        func: &mut Function,
    ) -> Result<()> {
        let was_constrained = std::mem::replace(&mut self.states[reg.index()].is_constrained, true);
        match std::mem::replace(&mut func.vregs[reg].constraint, constraint) {
            earlier if was_constrained && earlier != constraint => {
                Err(Diagnostic::error(format!("this register was '{}' before", earlier.name())))
            }
            _ => Ok(()),
        }
    }

    /// Every register must have been given a class or a bank somewhere.
    pub fn check_complete(&self, cx: &Context, func: &Function) -> Result<()> {
        for ((_, info), state) in func.vregs.iter().zip(&self.states) {
            let message = match info.class() {
                _ if !state.is_constrained => "this virtual register has no class or bank".into(),
                Some(class) if !class.is_unknown() && !cx.target.class(class).is_allocatable() => {
                    format!(
                        "a virtual register cannot be of class {}, which is not allocatable",
                        class.lower_name()
                    )
                }
                _ => continue,
            };
            return Err(Diagnostic::error(message).at(state.first_mention));
        }
        Ok(())
    }
}

fn add(
    states: &mut Vec<State>,
    name: Option<Symbol>,
    first_mention: Span,
    func: &mut Function,
) -> VirtReg {
    states.push(State { first_mention, is_constrained: false, is_defined: false });
    func.vregs.add(VirtRegInfo { name, ..VirtRegInfo::default() })
}

/// What `%` starts, other than a virtual register.
const OTHER_REFERENCES: [&str; 8] = [
    "%stack.",
    "%bb.",
    "%subreg.",
    "%fixed-stack.",
    "%const.",
    "%jump-table.",
    "%ir.",
    "%ir-block.",
];

#[inline(always)]
fn at_register(s: &Scanner) -> bool {
    match s.rest() {
        [b'$', ..] | [b'%', b'0'..=b'9', ..] => true,
        rest @ [b'%', ..] => {
            !OTHER_REFERENCES.iter().any(|other| rest.starts_with(other.as_bytes()))
        }
        [b'_', ..] => s.clone().keyword("_"),
        _ => false,
    }
}

#[inline(always)]
fn reg_flag(s: &mut Scanner) -> Option<RegFlags> {
    match s.peek()? {
        b'i' if s.keyword("implicit") => Some(RegFlags::IMPLICIT),
        b'i' if s.keyword("implicit-def") => Some(RegFlags::IMPLICIT | RegFlags::DEF),
        b'd' if s.keyword("def") => Some(RegFlags::DEF),
        b'd' if s.keyword("debug-use") => Some(RegFlags::DEBUG),
        b'a'..=b'z' => s.keyword_in(REG_FLAGS),
        _ => None,
    }
}

/// Takes a word in lower case, if only a few like it stand between it and a register.
fn unknown_flag<'s>(s: &mut Scanner<'s>) -> Option<&'s str> {
    let mut ahead = *s;
    for _ in 0..8 {
        ahead.peek().filter(u8::is_ascii_lowercase).and_then(|_| ahead.word())?;
        if at_register(&ahead) {
            return s.word();
        }
    }
    None
}

impl Reader<'_> {
    /// A register operand, if one comes next. Its `tied` is the index that the text gives.
    pub(super) fn reg_operand(
        &mut self,
        s: &mut Scanner,
        role: Role,
    ) -> Result<Option<RegOperand>> {
        let before = *s;
        let mut flags = RegFlags::empty();
        let mut unknown = Vec::new();
        loop {
            if let Some(flag) = reg_flag(s) {
                if flags.contains(flag) {
                    return Err(before.error("this operand has the same flag twice"));
                }
                flags |= flag;
            } else if let Some(word) = unknown_flag(s) {
                self.unknown("register flag", word, s.span_since(before.offset()))?;
                unknown.push(word);
            } else {
                break;
            }
        }
        if !unknown.is_empty() {
            flags |= RegFlags::UNKNOWN;
            self.unknowns.get_mut().reg_flags.push(self.func.names.intern(&unknown.join(" ")));
        }
        if flags.is_empty() && !at_register(s) {
            return Ok(None);
        }
        flags.set(RegFlags::DEF, flags.contains(RegFlags::DEF) || role == Role::Result);
        let mut operand = RegOperand::from(self.reg(s)?).with(flags);
        match operand.reg {
            Reg::Virt(reg) => self.virtual_suffixes(s, reg, &mut operand)?,
            Reg::Phys(_) if operand.is_use() && s.peek() == Some(b'(') => {
                operand.tied = Some(tie(s)?)
            }
            Reg::Phys(_) if matches!(s.peek(), Some(b'.' | b'(')) => {
                return Err(
                    s.error("only a virtual register can have a sub-register index or a type")
                );
            }
            Reg::Phys(_) => {}
        }
        match (operand.is_def(), operand.is_kill(), operand.is_dead()) {
            (true, true, _) => Err(before.error("a definition cannot be 'killed'")),
            (false, _, true) => Err(before.error("a use cannot be 'dead'")),
            _ => Ok(Some(operand)),
        }
    }

    /// `.sub0`, `:class`, `(tied-def 0)` and `(s32)`.
    fn virtual_suffixes(
        &mut self,
        s: &mut Scanner,
        reg: VirtReg,
        operand: &mut RegOperand,
    ) -> Result<()> {
        if s.eat(b'.') {
            operand.sub = self.sub_register(s)?;
        }
        if s.peek() == Some(b':') && !s.rest().starts_with(b"::") {
            s.advance(1);
            let before = *s;
            let constraint = self.constraint(s)?;
            self.vregs
                .constrain(reg, constraint, &mut self.func)
                .map_err(|error| before.error(error.message()))?;
        }
        if operand.is_use() && s.rest().starts_with(b"(tied-def") {
            operand.tied = Some(tie(s)?);
        }
        let (before, is_constrained) = (*s, self.vregs.is_constrained(reg));
        if s.peek() == Some(b'(') {
            let ty = s.parenthesized(|s| self.low_level_type(s))?;
            if self.func.vregs[reg].ty.replace(ty).is_some_and(|earlier| earlier != ty) {
                return Err(before.error("this register had another type before"));
            }
        } else if operand.is_def() && is_constrained && self.func.vregs[reg].class().is_none() {
            return Err(s.expected("a type, such as '(s32)', after a generic register"));
        }
        if operand.is_def() {
            let was_defined =
                std::mem::replace(&mut self.vregs.states[reg.index()].is_defined, true);
            self.facts.breaks_ssa |= was_defined || operand.sub != SubReg::NONE;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn reg(&mut self, s: &mut Scanner) -> Result<Reg> {
        match s.peek() {
            Some(b'$') => self.phys_reg(s).map(Reg::Phys),
            Some(b'%') if at_register(s) => self.virt_reg(s).map(Reg::Virt),
            _ if s.keyword("_") => Ok(Reg::NONE),
            _ => Err(s.expected("a register")),
        }
    }

    pub(super) fn phys_reg(&self, s: &mut Scanner) -> Result<PhysReg> {
        let found =
            s.rest().strip_prefix(b"$").and_then(|name| self.cx.release.leading_register(name));
        let found =
            found.filter(|(_, rest)| !rest.first().copied().is_some_and(continues_register));
        let Some((reg, rest)) = found else { return self.unknown_register(s) };
        s.advance_to(rest);
        Ok(reg)
    }

    #[cold]
    fn unknown_register(&self, s: &mut Scanner) -> Result<PhysReg> {
        let before = *s;
        let name = s.prefix("$").then(|| s.register_name()).flatten();
        let name = name.ok_or_else(|| before.expected("a physical register, such as '$vgpr0'"))?;
        let (span, has) = (s.span_since(before.offset()), |other: Release| other.register(name));
        self.refuse_if_later(|| format!("unknown register '${name}'"), span, |r| has(r).is_some())?;
        self.unknown("register", &format!("${name}"), span)?;
        registered(PhysReg::new_unknown(name), span)
    }

    pub(super) fn sub_register(&self, s: &mut Scanner) -> Result<SubReg> {
        let (start, name) = (s.offset(), s.known("sub-register index", Some)?);
        self.cx.release.sub_register(name).map(Ok).unwrap_or_else(|| {
            self.unknown("sub-register index", name, s.span_since(start))?;
            registered(SubReg::new_unknown(name), s.span_since(start))
        })
    }

    /// A class, a bank or `_`.
    pub(super) fn constraint(&self, s: &mut Scanner) -> Result<Constraint> {
        const KIND: &str = "register class or bank";
        let (release, start, name) = (self.cx.release, s.offset(), s.known(KIND, Some)?);
        if let Some(class) = release.register_class(name) {
            return Ok(Constraint::Class(class));
        }
        match RegBank::from_name(name) {
            Some(bank) => Ok(Constraint::Bank(bank)),
            None if name == "_" => Ok(Constraint::None),
            None => {
                let (span, has) = (s.span_since(start), |r: Release| r.register_class(name));
                self.refuse_if_later(
                    || format!("unknown {KIND} '{name}'"),
                    span,
                    |r| has(r).is_some(),
                )?;
                self.harmless(KIND, name, span)?;
                // LLVM names a subclass by adding to the name of its class.
                let mut stems = name.rmatch_indices('_').map(|(end, _)| &name[..end]);
                let like = stems.find_map(|stem| release.register_class(stem));
                registered(RegClass::new_unknown(name, like), span).map(Constraint::Class)
            }
        }
    }

    pub(super) fn phys_reg_in(&self, node: &Node) -> Result<PhysReg> {
        node.scan(|s| self.phys_reg(s))
    }

    pub(super) fn phys_regs_in(&self, nodes: &[Node]) -> Result<Vec<PhysReg>> {
        nodes.iter().map(|node| self.phys_reg_in(node)).collect()
    }

    pub(super) fn virt_reg(&mut self, s: &mut Scanner) -> Result<VirtReg> {
        let before = *s;
        if s.prefix("%") {
            if s.peek().is_some_and(|first| first.is_ascii_digit()) {
                let number = s.integer()?;
                return Ok(self.vregs.numbered(
                    number,
                    s.span_since(before.offset()),
                    &mut self.func,
                ));
            }
            if let Some(name) = s.register_name() {
                return Ok(self.vregs.named(name, s.span_since(before.offset()), &mut self.func));
            }
        }
        Err(before.expected("a virtual register"))
    }
}

fn tie(s: &mut Scanner) -> Result<u16> {
    s.parenthesized(|s| s.expect_keyword("tied-def").and_then(|()| s.integer()))
}

impl Reader<'_> {
    pub(super) fn low_level_type(&self, s: &mut Scanner) -> Result<Type> {
        if !s.eat(b'<') {
            return self.element(s).map(Type::Single);
        }
        let is_scalable = s.keyword("vscale") && s.expect_keyword("x").map(|()| true)?;
        let before = *s;
        let count = NonZeroU16::new(s.integer()?)
            .ok_or_else(|| before.error("the integer 0 is out of range here"))?;
        s.expect_keyword("x")?;
        let before = *s;
        let element = self.element(s).and_then(|element| s.expect(b'>').map(|()| element))?;
        if element.bits() == 0 {
            return Err(before.error("a vector's elements cannot be empty"));
        }
        Ok(if is_scalable { Type::Scalable } else { Type::Vector }(count.get(), element))
    }

    fn element(&self, s: &mut Scanner) -> Result<Element> {
        const MAX_BITS: u32 = u16::MAX as u32;
        const ADDRESS_SPACES: u32 = 1 << 24;
        let element = s.rest().split_first().and_then(|(letter, digits)| {
            let (number, rest) = leading_number(digits)
                .filter(|(_, rest)| !rest.first().copied().is_some_and(is_name_byte))?;
            match (letter, u32::try_from(number).ok()?) {
                (b's', bits @ ..=MAX_BITS) => Some((Element::Scalar(bits), rest)),
                (b'p', space @ ..ADDRESS_SPACES) => {
                    Some((Element::Pointer(AddressSpace(space)), rest))
                }
                _ => None,
            }
        });
        let Some((element, rest)) = element else { return self.named_element(s) };
        s.advance_to(rest);
        Ok(element)
    }

    /// Letters, then its bits: `i32`, `bf16`.
    #[cold]
    fn named_element(&self, s: &mut Scanner) -> Result<Element> {
        let (before, name) = (*s, s.known("type", Some)?);
        let (kind, digits) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(0));
        let bits = leading_number(digits.as_bytes()).and_then(|(bits, _)| u16::try_from(bits).ok());
        let bits = bits.filter(|_| !matches!(kind, "" | "s" | "p"));
        let bits = bits.ok_or_else(|| before.error(format!("unknown type '{name}'")))?;
        let span = s.span_since(before.offset());
        match kind {
            "i" | "f" | "bf" => {
                self.input.novelties.newer(format_args!("the type '{name}'"), span)?
            }
            _ => self.harmless("type", name, span)?,
        }
        Ok(Element::Named(registered(UnknownName::new(name), span)?, bits.into()))
    }
}
