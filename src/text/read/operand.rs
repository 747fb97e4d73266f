//! The operands that are not registers.

use std::fmt::Write;

use super::{Reader, constants};
use crate::mir::{Address, AddressKind, IrName, Operand, Predicate, RegListId, Symbol};
use crate::target::{Bank, Opcode, PhysReg, TargetFlags, op, sub};
use crate::text::ir::{FunctionMetadata, HEAP_ADDRESS};
use crate::text::scanner::Scanner;
use crate::text::spelling::{FLOAT_FORMATS, FLOAT_PREDICATES, INT_PREDICATES, push_name, value_of};
use crate::text::{Result, delay_alu};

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
    #[inline]
    pub(super) fn other_operand(&mut self, s: &mut Scanner, opcode: Opcode) -> Result<Operand> {
        match s.peek() {
            Some(b'0'..=b'9' | b'-') => immediate(s).map(Operand::Imm),
            Some(b'%') => self.reference(s),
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
            Some(b'.') if opcode == op::S_DELAY_ALU => {
                s.known("delay", delay_alu::parse).map(Operand::Imm)
            }
            _ => self.worded_operand(s, opcode),
        }
    }

    fn reference(&mut self, s: &mut Scanner) -> Result<Operand> {
        let (release, before) = (self.cx.release, *s);
        if s.rest().starts_with(b"%bb.") {
            self.facts.names_blocks = true;
            return self.block_reference(s).map(Operand::Block);
        }
        if s.prefix("%subreg.") {
            let index = s.known("sub-register index", |name| release.sub_register(name))?;
            return Ok(Operand::Imm(release.sub_register_number(index)));
        }
        let (table, number) = if s.prefix("%const.") {
            // llc keeps the id here, even where it gives the pool's entry another.
            ("%const.", self.constants.get(&s.integer()?).copied())
        } else if s.prefix("%jump-table.") {
            ("%jump-table.", self.jump_tables.get(&s.integer()?).copied())
        } else {
            return self.frame_reference(s).map(Operand::Frame);
        };
        let number = number.ok_or_else(|| {
            before.error(format!("use of undefined '{}'", s.text_since(before.offset())))
        })?;
        address(s, AddressKind::Other, self.func.names.intern(&format!("{table}{number}")))
    }

    fn worded_operand(&mut self, s: &mut Scanner, opcode: Opcode) -> Result<Operand> {
        let (release, before) = (self.cx.release, *s);
        let word = s.word().ok_or_else(|| s.expected("an operand"))?;
        Ok(match word {
            "target-flags" => self.flagged_operand(s, opcode)?,
            "intrinsic" => Operand::Intrinsic(s.parenthesized(|s| {
                s.expect(b'@')?;
                s.known("intrinsic", |name| release.intrinsic(name))
            })?),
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
                    s.known("target index", |name| release.target_index(name))
                })?;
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
            _ if opcode == op::CFI_INSTRUCTION => {
                Operand::Cfi(self.cfi_directive(s, word, &before)?)
            }
            _ => {
                if let Some(bits) = constants::integer_type(word) {
                    constants::integer(s, bits, &mut self.func.names)?
                } else if let Some(format) = value_of(FLOAT_FORMATS, word) {
                    Operand::Float { format, encoding: constants::float(s, format)? }
                } else if let Some(format) = value_of(constants::WIDE_FLOATS, word) {
                    let text = format!("{word} {}", constants::wide_float(s, format)?);
                    Operand::WideFloat { bits: format.1, text: self.func.names.intern(&text) }
                } else {
                    let mask = release.register_mask(word);
                    Operand::RegMask(
                        mask.ok_or_else(|| {
                            before.error(format!("'{word}' is no kind of operand"))
                        })?,
                    )
                }
            }
        })
    }

    fn flagged_operand(&mut self, s: &mut Scanner, opcode: Opcode) -> Result<Operand> {
        let release = self.cx.release;
        let flags =
            s.parenthesized(|s| s.known("target flag", |name| release.operand_flag(name)))?;
        let before = *s;
        let operand =
            if s.keyword("target-flags") { None } else { Some(self.other_operand(s, opcode)?) };
        match operand {
            Some(Operand::Address(address)) => Ok(Operand::Address(Address { flags, ..address })),
            Some(Operand::Imm(offset)) => {
                let name = self.func.names.intern("");
                Ok(Operand::Address(Address { kind: AddressKind::Absolute, name, offset, flags }))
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
            |s: &mut Scanner| (s.peek() != Some(b')')).then(|| self.phys_reg(s)).transpose();
        let mut regs: Vec<_> =
            s.list_until(b')', unless_trailing_comma)?.into_iter().flatten().collect();
        regs.sort_by_key(|&reg| self.cx.release.register_number(reg));
        regs.dedup();
        Ok(self.func.side.add_reg_list(regs))
    }

    fn cfi_directive(&mut self, s: &mut Scanner, name: &str, place: &Scanner) -> Result<Symbol> {
        let mut text = format!("{name} ");
        if name == "escape" {
            _ = write!(text, "{:#04x}", s.bit_pattern()?);
            while s.rest().starts_with(b", 0x") && s.eat(b',') {
                _ = write!(text, ", {:#04x}", s.bit_pattern()?);
            }
            return Ok(self.func.names.intern(&text));
        }
        let arguments = value_of(CFI_DIRECTIVES, name);
        let arguments = arguments
            .ok_or_else(|| place.error(format!("unknown call frame directive '{name}'")))?;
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
