//! The operands that are not registers.

use std::fmt::Write;

use super::unknown::registered;
use super::{Reader, constants};
use crate::mir::{Address, AddressKind, Inst, IrName, Operand, RegListId, Symbol};
use crate::target::{PhysReg, TargetFlags, op, sub};
use crate::text::grammar::operand::{self as syntax, Argument, Attachment, Base, Directive};
use crate::text::grammar::token::Name;
use crate::text::ir::{FunctionMetadata, HEAP_ADDRESS};
use crate::text::scanner::Scanner;
use crate::text::spelling::{push_name, value_of};
use crate::text::{Result, delay_alu, mnemonics};

/// Each call frame directive, and its arguments: `r` for a register and `n` for a number. Any
/// number of bytes may follow `escape`.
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
    ("escape", "b"),
    ("remember_state", ""),
    ("restore_state", ""),
    ("window_save", ""),
    ("negate_ra_sign_state", ""),
    ("negate_ra_sign_state_with_pc", ""),
];

impl Reader<'_> {
    /// The next operand of `inst`; none if it is unknown, or not one that this file is about.
    #[inline(never)]
    pub(super) fn other_operand(
        &mut self,
        (text, operand): (&str, syntax::Operand),
        inst: &Inst,
    ) -> Result<Option<Operand>> {
        use syntax::Operand::*;
        let release = self.cx.release;
        Ok(Some(match operand {
            Register(_) | Attachment(_) => return Ok(None),
            Immediate(value) => Operand::Imm(value),
            Frame(object) => Operand::Frame(self.frame_index(object)?),
            Block(block) => {
                self.facts.names_blocks = true;
                Operand::Block(self.block(block)?)
            }
            SubRegister(name) => match self.sub_register(name)? {
                index if index.is_unknown() || inst.opcode.unknown().is_some() => return Ok(None),
                index => Operand::Imm(release.sub_register_number(index)),
            },
            Address { target_flags, base, offset } => {
                return self.address(text, target_flags, base, offset);
            }
            Metadata(node) => Operand::Metadata(self.metadata(node)?),
            Int(bits, digits) => constants::integer(bits, digits, &mut self.func.names),
            Float(format, literal) => match self.float(format, literal)? {
                Some(encoding) => Operand::Float { format, encoding },
                None => return Ok(None),
            },
            WideFloat(format, literal) => self.wide_float(format, literal)?,
            Intrinsic(name) => match release.intrinsic(name) {
                Some(intrinsic) => Operand::Intrinsic(intrinsic),
                None => return self.unknown("intrinsic", name).map(|()| None),
            },
            Predicate(predicate) => Operand::Predicate(predicate),
            ShuffleMask(mask) => Operand::ShuffleMask(self.func.side.add_shuffle_mask(mask)),
            DebugInstrRef(inst, operand) => Operand::DebugInstrRef { inst, operand },
            LaneMask(lanes) => Operand::LaneMask(lanes),
            CustomRegMask(names) => Operand::CustomRegMask(self.register_list(&names)?),
            LiveOut(names) => Operand::LiveOut(self.register_list(&names)?),
            Phrase(name) if let Some(mask) = release.register_mask(name) => Operand::RegMask(mask),
            Phrase(words) => return self.mnemonic(words, inst),
        }))
    }

    /// Words that stand for an immediate.
    fn mnemonic(&self, words: &str, inst: &Inst) -> Result<Option<Operand>> {
        let target = self.cx.target;
        let value = match inst.opcode {
            op::S_DELAY_ALU => delay_alu::parse(words),
            _ if !inst.is_inline_asm() => mnemonics::wait(target, inst.opcode, words),
            _ if inst.operands.len() == 1 => mnemonics::asm_extra_info(words),
            _ => mnemonics::asm_flag_word(target, words),
        };
        match value {
            None => self.unknown("operand", first_word(words))?,
            Some(_) if inst.opcode == op::S_DELAY_ALU => {}
            Some(_) => self.newer("operand", words)?,
        }
        Ok(value.map(Operand::Imm))
    }

    fn address(
        &mut self,
        text: &str,
        flags: Option<&str>,
        base: Base,
        offset: i64,
    ) -> Result<Option<Operand>> {
        let release = self.cx.release;
        let flags = match flags.map(|name| release.operand_flag(name.trim_end()).ok_or(name)) {
            Some(Err(name)) => return self.unknown("target flag", name).map(|()| None),
            Some(Ok(flags)) => flags,
            None => TargetFlags::NONE,
        };
        let undefined = || self.error(text, format!("use of undefined '{}'", text.trim_end()));
        let (kind, name) = match base {
            Base::Global(name) => match self.global(name)? {
                IrName::Named(_) => (AddressKind::Global, name.unquoted()),
                IrName::Numbered(number) => {
                    (AddressKind::NumberedGlobal, number.to_string().into())
                }
            },
            Base::External(name) => (AddressKind::External, name.unquoted()),
            Base::McSymbol(name) => (AddressKind::McSymbol, name.unquoted()),
            Base::Absolute => (AddressKind::Absolute, "".into()),
            // llc keeps this id, even where it gives the pool's entry another.
            Base::Constant(id) if self.constants.contains(&id) => {
                (AddressKind::Other, format!("%const.{id}").into())
            }
            Base::JumpTable(id) if let Some(index) = self.jump_tables.get(&id) => {
                (AddressKind::Other, format!("%jump-table.{index}").into())
            }
            Base::Constant(_) | Base::JumpTable(_) => return Err(undefined()),
            Base::TargetIndex(name) => match release.target_index(name) {
                Some(index) => (AddressKind::Other, format!("target-index({index})").into()),
                None => return self.unknown("target index", name).map(|()| None),
            },
            Base::BlockAddress(function, block) => {
                self.global(function)?;
                let mut text = format!("blockaddress(@{}, %ir-block.", function.0);
                match block.number() {
                    Some(_) => text.push_str(block.0),
                    None => push_name(&mut text, &block.unquoted()),
                }
                (AddressKind::Other, (text + ")").into())
            }
        };
        let name = self.func.names.intern(&name);
        Ok(Some(Operand::Address(Address { kind, flags, name, offset })))
    }

    pub(super) fn ir_name(&mut self, name: Name) -> IrName {
        let named = || IrName::Named(self.func.names.intern(&name.unquoted()));
        name.number().map_or_else(named, IrName::Numbered)
    }

    /// A global that the module must define.
    pub(super) fn global(&mut self, name: Name) -> Result<IrName> {
        if !self.cx.module.globals.contains_key(&*name.unquoted()) {
            return Err(self.error(name.0, format!("the IR module has no global '@{}'", name.0)));
        }
        Ok(self.ir_name(name))
    }

    pub(super) fn attach(&mut self, attachment: Attachment, inst: &mut Inst) -> Result<()> {
        if let Attachment::DebugLocation(node) = attachment {
            return self.metadata(node).map(|node| inst.debug_location = Some(node));
        }
        let (all, names) = (inst.attachments.get_or_insert_default(), &mut self.func.names);
        match attachment {
            Attachment::DebugLocation(_) => {}
            Attachment::DebugNumber(number) => all.debug_number = (number != 0).then_some(number),
            Attachment::CfiType(kind) => all.cfi_type = (kind != 0).then_some(kind),
            Attachment::PreSymbol(name) => all.pre_symbol = Some(names.intern(&name.unquoted())),
            Attachment::PostSymbol(name) => all.post_symbol = Some(names.intern(&name.unquoted())),
            Attachment::HeapAllocMarker(node) => all.heap_alloc_marker = Some(self.metadata(node)?),
            Attachment::PcSections(node) => all.pc_sections = Some(self.metadata(node)?),
            Attachment::Mmra(node) => all.mmra = Some(self.metadata(node)?),
            Attachment::DeactivationSymbol(name) => {
                all.deactivation_symbol = Some(names.intern(&format!("@{}", name.0)));
                self.global(name)?;
            }
        }
        Ok(())
    }

    fn metadata(&mut self, node: &str) -> Result<Symbol> {
        let spelling = self.spell_metadata(node, |metadata, s| metadata.reference(s))?;
        Ok(self.func.names.intern(&spelling))
    }

    pub(super) fn spell_metadata(
        &mut self,
        node: &str,
        spell: impl FnOnce(&mut FunctionMetadata, &mut Scanner) -> Result<String>,
    ) -> Result<String> {
        if !self.input.takes_llcs_output() && node.contains(HEAP_ADDRESS) {
            return Err(
                self.error(node, "llc cannot read back the heap address that it wrote here")
            );
        }
        let start = self.span(node).start as usize;
        spell(&mut self.metadata, &mut Scanner::new(node, start))
    }

    /// A mask lists every register of its LLVM that it keeps. The unknown ones change nothing for
    /// the others, and are too many to warn of.
    fn register_list(&mut self, names: &[&str]) -> Result<RegListId> {
        let register = |&name: &&str| match self.cx.release.register(&name["$".len()..]) {
            None if self.is_lenient() => {
                self.newer("register", name)?;
                registered(PhysReg::new_unknown(&name["$".len()..]), self.span(name))
            }
            _ => self.phys_reg(name),
        };
        let mut regs = names.iter().map(register).collect::<Result<Vec<_>>>()?;
        regs.sort_by_key(|&reg| self.cx.release.register_number(reg));
        regs.dedup();
        Ok(self.func.side.add_reg_list(regs))
    }

    pub(super) fn cfi_directive(&mut self, directive: Directive) -> Result<Operand> {
        let Directive { text, name, arguments } = directive;
        let (mut spelling, mut kinds) = (format!("{name} "), String::new());
        for argument in arguments {
            spelling.push_str(if kinds.is_empty() { "" } else { ", " });
            let (kind, _) = match argument {
                Argument::Register(name) => ('r', write!(spelling, "{}", self.cfi_register(name)?)),
                Argument::Number(number) if i32::try_from(number).is_err() => {
                    ('N', write!(spelling, "{number}"))
                }
                Argument::Number(number) => ('n', write!(spelling, "{number}")),
                Argument::Bytes(byte) => ('b', write!(spelling, "{byte:#04x}")),
            };
            kinds.extend((kind != 'b' || kinds != "b").then_some(kind));
        }
        match value_of(CFI_DIRECTIVES, name) {
            Some(wanted) if wanted == kinds => {}
            Some(_) => {
                return Err(self.error(text, format!("these are not the arguments of '{name}'")));
            }
            None if name.starts_with("llvm_") => self.newer("call frame directive", name)?,
            None => self.harmless("call frame directive", name)?,
        }
        Ok(Operand::Cfi(self.func.names.intern(&spelling)))
    }

    fn cfi_register(&self, name: &str) -> Result<PhysReg> {
        let reg = self.inert_phys_reg(name)?;
        let is_numbered = reg.is_general() && reg.dwords() == 1;
        Ok(reg
            .sub(sub::LO16)
            .filter(|_| is_numbered && self.cx.release.names_low_halves_in_cfi())
            .unwrap_or(reg))
    }
}

pub fn first_word(phrase: &str) -> &str {
    phrase.split(['(', ' ']).next().unwrap_or(phrase)
}
