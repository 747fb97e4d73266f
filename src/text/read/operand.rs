//! The operands that are not registers.

use std::fmt::Write;

use super::unknown::registered;
use super::{Reader, constants};
use crate::mir::{
    Address, AddressKind, FloatFormat, Inst, IrName, Operand, Predicate, RegListId, Symbol,
};
use crate::target::{Bank, PhysReg, TargetFlags, op, sub};
use crate::text::ir::{FunctionMetadata, HEAP_ADDRESS};
use crate::text::scanner::Scanner;
use crate::text::spelling::{FLOAT_FORMATS, FLOAT_PREDICATES, INT_PREDICATES, push_name, value_of};
use crate::text::{Result, delay_alu, float, mnemonics};

/// Each call frame directive, and its arguments: `r` for a register and `n` for a number.
const CFI_DIRECTIVES: &[(&str, &str)] = &[
    ("same_value", "r"),
    ("offset", "rn"),
    ("rel_offset", "rn"),
    ("def_cfa_register", "r"),
    ("def_cfa_offset", "n"),
    ("adjust_cfa_offset", "n"),
    ("def_cfa", "rn"),
    ("llvm_def_aspace_cfa", "rnn"),
    ("register", "rr"),
    ("restore", "r"),
    ("undefined", "r"),
    ("remember_state", ""),
    ("restore_state", ""),
    ("window_save", ""),
    ("negate_ra_sign_state", ""),
    ("negate_ra_sign_state_with_pc", ""),
];

impl Reader<'_> {
    /// None if it is unknown.
    #[inline]
    pub(super) fn other_operand(
        &mut self,
        s: &mut Scanner,
        inst: &Inst,
    ) -> Result<Option<Operand>> {
        let operand = match s.peek() {
            Some(b'0'..=b'9' | b'-') => immediate(s).map(Operand::Imm),
            Some(b'%') => return self.reference(s, inst),
            Some(b'@') => {
                let (kind, name) = match self.global(s)? {
                    IrName::Named(name) => (AddressKind::Global, name),
                    IrName::Numbered(n) => {
                        (AddressKind::NumberedGlobal, self.func.names.intern(&n.to_string()))
                    }
                };
                address(s, kind, name)
            }
            Some(b'&') => {
                s.advance(1);
                let name = self.func.names.intern(&s.name()?);
                address(s, AddressKind::External, name)
            }
            Some(b'<') if s.rest().starts_with(b"<0x") => {
                self.metadata_reference(s).map(Operand::Metadata)
            }
            Some(b'<') => {
                self.mc_symbol(s).and_then(|name| address(s, AddressKind::McSymbol, name))
            }
            Some(b'!') => self.metadata_reference(s).map(Operand::Metadata),
            Some(b'.') => return self.mnemonic(s, inst),
            _ => return self.worded_operand(s, inst),
        };
        operand.map(Some)
    }

    /// What `find` makes of the next word, which is a `kind`; none if it is unknown.
    fn named<T>(
        &self,
        s: &mut Scanner,
        kind: &str,
        find: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let (start, name) = (s.offset(), s.known(kind, Some)?);
        match find(name) {
            None => self.unknown(kind, name, s.span_since(start)).map(|()| None),
            found => Ok(found),
        }
    }

    /// Words that stand for an immediate.
    fn mnemonic(&self, s: &mut Scanner, inst: &Inst) -> Result<Option<Operand>> {
        let (start, text, target) = (s.offset(), s.item_text()?, self.cx.target);
        let value = match inst.opcode {
            op::S_DELAY_ALU => delay_alu::parse(text),
            _ if !inst.is_inline_asm() => mnemonics::wait(target, inst.opcode, text),
            _ if inst.operands.len() == 1 => mnemonics::asm_extra_info(text),
            _ => mnemonics::asm_flag_word(target, text),
        };
        let span = s.span_since(start);
        match value {
            None => self.unknown("operand", text.split(['(', ' ']).next().unwrap_or(text), span)?,
            Some(_) if inst.opcode == op::S_DELAY_ALU => {}
            Some(_) => self.input.novelties.newer(format_args!("the operand '{text}'"), span)?,
        }
        Ok(value.map(Operand::Imm))
    }

    fn reference(&mut self, s: &mut Scanner, inst: &Inst) -> Result<Option<Operand>> {
        let (release, before) = (self.cx.release, *s);
        if s.rest().starts_with(b"%bb.") {
            self.facts.names_blocks = true;
            return self.block_reference(s).map(|block| Some(Operand::Block(block)));
        }
        if s.prefix("%subreg.") {
            let index = Some(self.sub_register(s)?).filter(|index| !index.is_unknown());
            let index = index.filter(|_| inst.opcode.unknown().is_none());
            return Ok(index.map(|index| Operand::Imm(release.sub_register_number(index))));
        }
        let (table, number) = if s.prefix("%const.") {
            // llc keeps the id here, even where it gives the pool's entry another.
            ("%const.", self.constants.get(&s.integer()?).copied())
        } else if s.prefix("%jump-table.") {
            ("%jump-table.", self.jump_tables.get(&s.integer()?).copied())
        } else {
            return self.frame_reference(s).map(|index| Some(Operand::Frame(index)));
        };
        let number = number.ok_or_else(|| {
            before.error(format!("use of undefined '{}'", s.text_since(before.offset())))
        })?;
        address(s, AddressKind::Other, self.func.names.intern(&format!("{table}{number}")))
            .map(Some)
    }

    fn worded_operand(&mut self, s: &mut Scanner, inst: &Inst) -> Result<Option<Operand>> {
        let (release, before) = (self.cx.release, *s);
        let word = s.word().filter(|word| word.starts_with(char::is_alphabetic));
        let word = word.ok_or_else(|| before.expected("an operand"))?;
        Ok(Some(match word {
            "target-flags" => return self.flagged_operand(s, inst),
            "intrinsic" => {
                let intrinsic = s.parenthesized(|s| {
                    s.expect(b'@')?;
                    self.named(s, "intrinsic", |name| release.intrinsic(name))
                })?;
                return Ok(intrinsic.map(Operand::Intrinsic));
            }
            "intpred" => {
                Operand::Predicate(Predicate::Int(s.parenthesized(|s| {
                    s.known("predicate", |name| value_of(INT_PREDICATES, name))
                })?))
            }
            "floatpred" => Operand::Predicate(Predicate::Float(s.parenthesized(|s| {
                s.known("predicate", |name| value_of(FLOAT_PREDICATES, name))
            })?)),
            "shufflemask" => {
                s.expect(b'(')?;
                let element = |s: &mut Scanner| match s.keyword("undef") {
                    true => Ok(None),
                    false => s.integer::<i32>().map(|index| index.try_into().ok()),
                };
                Operand::ShuffleMask(self.func.side.add_shuffle_mask(s.list_until(b')', element)?))
            }
            "dbg-instr-ref" => s.parenthesized(|s| {
                let inst = s.integer()?;
                s.expect(b',')?;
                Ok(Operand::DebugInstrRef { inst, operand: s.integer()? })
            })?,
            "lanemask" => Operand::LaneMask(s.parenthesized(Scanner::bit_pattern)?),
            "CustomRegMask" => Operand::CustomRegMask(self.register_list(s)?),
            "liveout" => Operand::LiveOut(self.register_list(s)?),
            "target-index" => {
                let index = s.parenthesized(|s| {
                    self.named(s, "target index", |name| release.target_index(name))
                })?;
                let Some(index) = index else { return Ok(None) };
                address(
                    s,
                    AddressKind::Other,
                    self.func.names.intern(&format!("target-index({index})")),
                )?
            }
            "blockaddress" => {
                let name = s.parenthesized(|s| self.block_address(s))?;
                address(s, AddressKind::Other, name)?
            }
            _ if let Some(bits) = constants::integer_type(word) => {
                constants::integer(s, bits, &mut self.func.names)?
            }
            _ if let Some(format) = value_of(FLOAT_FORMATS, word) => return self.float(s, format),
            _ if let Some(format) = value_of(constants::WIDE_FLOATS, word) => {
                let text = format!("{word} {}", constants::wide_float(s, format)?);
                Operand::WideFloat { bits: format.1, text: self.func.names.intern(&text) }
            }
            _ if let Some(mask) = release.register_mask(word) => Operand::RegMask(mask),
            _ => {
                *s = before;
                return self.mnemonic(s, inst);
            }
        }))
    }

    fn float(&self, s: &mut Scanner, format: FloatFormat) -> Result<Option<Operand>> {
        let mut ahead = *s;
        let (start, literal) = (s.offset(), ahead.item_text()?);
        let encoding = match constants::float(s, format) {
            Err(_) if self.is_lenient() && !literal.is_empty() => {
                *s = ahead;
                let (encoding, span) = (float::parse_newer(format, literal), s.span_since(start));
                match encoding {
                    Some(_) => self.input.novelties.newer(literal, span)?,
                    None => self.unknown("literal", literal, span)?,
                }
                encoding
            }
            encoding => Some(encoding?),
        };
        Ok(encoding.map(|encoding| Operand::Float { format, encoding }))
    }

    fn flagged_operand(&mut self, s: &mut Scanner, inst: &Inst) -> Result<Option<Operand>> {
        let release = self.cx.release;
        let flags =
            s.parenthesized(|s| self.named(s, "target flag", |name| release.operand_flag(name)))?;
        let (before, Some(flags)) = (*s, flags) else { return Ok(None) };
        let operand = if s.keyword("target-flags") { None } else { self.other_operand(s, inst)? };
        match operand {
            Some(Operand::Address(address)) => {
                Ok(Some(Operand::Address(Address { flags, ..address })))
            }
            Some(Operand::Imm(offset)) => {
                let name = self.func.names.intern("");
                Ok(Some(Operand::Address(Address {
                    kind: AddressKind::Absolute,
                    name,
                    offset,
                    flags,
                })))
            }
            _ => Err(before.expected("an address or an immediate after target flags")),
        }
    }

    /// `@name` or `@0`, which the module must define.
    pub(super) fn global(&mut self, s: &mut Scanner) -> Result<IrName> {
        let before = *s;
        s.expect(b'@')?;
        let is_numbered = s.peek().is_some_and(|first| first.is_ascii_digit());
        let name = s.name()?;
        if !self.cx.module.globals.contains_key(&*name) {
            return Err(before.error(format!("the IR module has no global '@{name}'")));
        }
        Ok(match name.parse() {
            Ok(number) if is_numbered => IrName::Numbered(number),
            _ => IrName::Named(self.func.names.intern(&name)),
        })
    }

    fn block_address(&mut self, s: &mut Scanner) -> Result<Symbol> {
        let start = s.offset();
        self.global(s)?;
        let mut text = format!("blockaddress({}, %ir-block.", s.text_since(start));
        s.expect(b',')?;
        if !s.prefix("%ir-block.") {
            return Err(s.expected("an IR block"));
        }
        match s.integer_digits() {
            Some(number) => text.push_str(number),
            None => push_name(&mut text, &s.name()?),
        }
        Ok(self.func.names.intern(&(text + ")")))
    }

    pub(super) fn mc_symbol(&mut self, s: &mut Scanner) -> Result<Symbol> {
        s.expect(b'<')?;
        s.expect_keyword("mcsymbol")?;
        let name = if s.peek() == Some(b'>') { "".into() } else { s.name()? };
        s.expect(b'>').map(|()| self.func.names.intern(&name))
    }

    pub(super) fn metadata_reference(&mut self, s: &mut Scanner) -> Result<Symbol> {
        let node = self.metadata_node(s, |metadata, s| metadata.reference(s))?;
        Ok(self.func.names.intern(&node))
    }

    pub(super) fn metadata_node(
        &mut self,
        s: &mut Scanner,
        read: impl FnOnce(&mut FunctionMetadata, &mut Scanner) -> Result<String>,
    ) -> Result<String> {
        let (before, node) = (*s, read(&mut self.metadata, s)?);
        if !self.input.takes_llcs_output() && node.contains(HEAP_ADDRESS) {
            return Err(before.error("llc cannot read back the heap address that it wrote here"));
        }
        Ok(node)
    }

    fn register_list(&mut self, s: &mut Scanner) -> Result<RegListId> {
        s.expect(b'(')?;
        let unless_trailing_comma =
            |s: &mut Scanner| (s.peek() != Some(b')')).then(|| self.listed_register(s)).transpose();
        let mut regs: Vec<_> =
            s.list_until(b')', unless_trailing_comma)?.into_iter().flatten().collect();
        regs.sort_by_key(|&reg| self.cx.release.register_number(reg));
        regs.dedup();
        Ok(self.func.side.add_reg_list(regs))
    }

    /// A mask lists every register of its LLVM that it keeps. The unknown ones change nothing for
    /// the others, and are too many to warn of.
    fn listed_register(&self, s: &mut Scanner) -> Result<PhysReg> {
        let (mut ahead, release) = (*s, self.cx.release);
        match ahead.prefix("$").then(|| ahead.register_name()).flatten() {
            Some(name) if self.is_lenient() && release.register(name).is_none() => {
                let span = ahead.span_since(std::mem::replace(s, ahead).offset());
                self.input.novelties.newer(name, span)?;
                registered(PhysReg::new_unknown(name), span)
            }
            _ => self.phys_reg(s),
        }
    }

    pub(super) fn cfi_directive(&mut self, s: &mut Scanner) -> Result<Symbol> {
        let (start, name) = (s.offset(), s.known("call frame directive", Some)?);
        let mut text = format!("{name} ");
        if name == "escape" {
            _ = write!(text, "{:#04x}", s.bit_pattern()?);
            while s.rest().starts_with(b", 0x") && s.eat(b',') {
                _ = write!(text, ", {:#04x}", s.bit_pattern()?);
            }
            return Ok(self.func.names.intern(&text));
        }
        let Some(arguments) = value_of(CFI_DIRECTIVES, name) else {
            match name.starts_with("llvm_") {
                true => self
                    .input
                    .novelties
                    .newer(format_args!("the directive '{name}'"), s.span_since(start))?,
                false => self.harmless("call frame directive", name, s.span_since(start))?,
            }
            text += s.item_text()?;
            while matches!(s.rest(), [b',', b' ', b'$' | b'-' | b'0'..=b'9', ..]) && s.eat(b',') {
                text.extend([", ", s.item_text()?]);
            }
            return Ok(self.func.names.intern(&text));
        };
        for (index, argument) in arguments.chars().enumerate() {
            if index > 0 {
                s.expect(b',')?;
                text.push_str(", ");
            }
            _ = match argument {
                'r' => write!(text, "{}", self.cfi_register(s)?),
                _ => write!(text, "{}", s.integer::<i32>()?),
            };
        }
        Ok(self.func.names.intern(&text))
    }

    fn cfi_register(&self, s: &mut Scanner) -> Result<PhysReg> {
        let reg = self.phys_reg(s)?;
        // A directive changes no register, known or not.
        self.unknowns.take();
        let is_numbered =
            matches!(reg.bank(), Bank::Sgpr | Bank::Vgpr | Bank::Agpr) && reg.dwords() == 1;
        Ok(reg
            .sub(sub::LO16)
            .filter(|_| is_numbered && self.cx.release.names_low_halves_in_cfi())
            .unwrap_or(reg))
    }
}

/// Any 64 bits, signed or not.
#[inline]
fn immediate(s: &mut Scanner) -> Result<i64> {
    if s.peek() == Some(b'-') { s.integer() } else { s.integer().map(u64::cast_signed) }
}

/// An optional `+ 4` or `- 4`.
pub fn offset(s: &mut Scanner) -> Result<i64> {
    if s.eat(b'+') {
        s.integer()
    } else if !s.rest().get(1).is_some_and(u8::is_ascii_digit) && s.eat(b'-') {
        s.integer().map(i64::wrapping_neg)
    } else {
        Ok(0)
    }
}

fn address(s: &mut Scanner, kind: AddressKind, name: Symbol) -> Result<Operand> {
    Ok(Operand::Address(Address { kind, name, offset: offset(s)?, flags: TargetFlags::NONE }))
}
