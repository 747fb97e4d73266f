//! Registers, with their flags, classes and types.

use super::Reader;
use super::unknown::registered;
use crate::mir::{AddressSpace, Constraint, Element, Reg, RegFlags, RegOperand, Type, VirtReg};
use crate::target::{PhysReg, RegBank, RegClass, SubReg, UnknownName};
use crate::text::Result;
use crate::text::grammar::expect;
use crate::text::grammar::register::{
    self as syntax, Flags, Register, RegisterOperand, Shape, Virtual,
};
use crate::text::grammar::token::leading_number;
use crate::text::yaml::Node;

impl Reader<'_> {
    /// `implied` are the flags of its place. Its `tied` is the index that the text gives.
    pub(super) fn reg_operand(
        &mut self,
        (text, written): &(&str, RegisterOperand),
        implied: RegFlags,
    ) -> Result<RegOperand> {
        if written.flags.has_repeat {
            return Err(self.error(text, "this operand has the same flag twice"));
        }
        if written.flags.set.contains(RegFlags::UNKNOWN) {
            self.unknown_reg_flags(written.flags)?;
        }
        let (reg, flags) = (self.reg(written.register)?, written.flags.set | implied);
        let mut operand = RegOperand { reg, flags, sub: SubReg::NONE, tied: written.tied_def };
        if let Reg::Virt(reg) = reg {
            self.virtual_suffixes(reg, (text, written), &mut operand)?;
        }
        let has_suffix =
            written.sub_register.or(written.constraint).is_some() || written.ty.is_some();
        let fault = match operand.is_def() {
            _ if has_suffix && reg.virt().is_none() => {
                "only a virtual register can have a sub-register index, a class or a type"
            }
            true if operand.is_kill() => "a definition cannot be 'killed'",
            true if operand.tied.is_some() => "only a use can be 'tied-def'",
            false if operand.is_dead() => "a use cannot be 'dead'",
            _ => return Ok(operand),
        };
        Err(self.error(text, fault))
    }

    #[cold]
    fn unknown_reg_flags(&mut self, flags: Flags) -> Result<()> {
        let words = flags.text.split_ascii_whitespace();
        let unknown = Vec::from_iter(words.filter(|word| syntax::flag(word) == RegFlags::UNKNOWN));
        unknown.iter().try_for_each(|word| self.unknown("register flag", word))?;
        self.unknowns.get_mut().reg_flags.push(self.func.names.intern(&unknown.join(" ")));
        Ok(())
    }

    #[inline(always)]
    fn virtual_suffixes(
        &mut self,
        reg: VirtReg,
        (text, written): (&str, &RegisterOperand),
        operand: &mut RegOperand,
    ) -> Result<()> {
        if let Some(name) = written.sub_register {
            operand.sub = self.sub_register(name)?;
        }
        if let Some(name) = written.constraint {
            self.constrain(reg, name)?;
        }
        if let Some(written) = written.ty {
            let ty = self.low_level_type(written)?;
            if self.func.vregs[reg].ty.replace(ty).is_some_and(|earlier| earlier != ty) {
                return Err(self.error(written.element, "this register had another type before"));
            }
        } else if operand.is_def()
            && self.vregs.is_constrained(reg)
            && self.func.vregs[reg].class().is_none()
        {
            return Err(
                self.error(text, "expected a type, such as '(s32)', after a generic register")
            );
        }
        if operand.is_def() {
            self.facts.breaks_ssa |= self.vregs.redefines(reg) || operand.sub != SubReg::NONE;
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn reg(&mut self, register: Register) -> Result<Reg> {
        match register {
            Register::Physical(name) => self.phys_reg(name).map(Reg::Phys),
            Register::Virtual(register) => Ok(Reg::Virt(self.virt_reg(register))),
            Register::None => Ok(Reg::NONE),
        }
    }

    #[inline]
    pub(super) fn virt_reg(&mut self, register: Virtual) -> VirtReg {
        match register {
            Virtual::Numbered(text, number) => {
                self.vregs.numbered(number, self.span(text), &mut self.func)
            }
            Virtual::Named(name) => self.vregs.named(name, self.span(name), &mut self.func),
        }
    }

    /// `name` has its `$`.
    #[inline]
    pub(super) fn phys_reg(&self, name: &str) -> Result<PhysReg> {
        let reg = self.inert_phys_reg(name)?;
        if reg.is_unknown() {
            self.unknown("register", name)?;
        }
        Ok(reg)
    }

    /// A register that is only mentioned, so that an unknown one takes no meaning away.
    #[inline]
    pub(super) fn inert_phys_reg(&self, name: &str) -> Result<PhysReg> {
        let bare = &name["$".len()..];
        self.cx.release.register(bare).map(Ok).unwrap_or_else(|| {
            self.refuse_if_later("register", name, |other| other.register(bare).is_some())?;
            self.harmless("register", name)?;
            registered(PhysReg::new_unknown(bare), self.span(name))
        })
    }

    pub(super) fn phys_reg_in(&self, node: &Node) -> Result<PhysReg> {
        let register = expect("a physical register, such as '$vgpr0'", syntax::physical_register);
        self.phys_reg(self.parse_node(node, register)?)
    }

    pub(super) fn phys_regs_in(&self, nodes: &[Node]) -> Result<Vec<PhysReg>> {
        nodes.iter().map(|node| self.phys_reg_in(node)).collect()
    }

    pub(super) fn sub_register(&self, name: &str) -> Result<SubReg> {
        self.cx.release.sub_register(name).map(Ok).unwrap_or_else(|| {
            self.unknown("sub-register index", name)?;
            registered(SubReg::new_unknown(name), self.span(name))
        })
    }

    /// Gives `reg` a class, a bank or `_`.
    pub(super) fn constrain(&mut self, reg: VirtReg, name: &str) -> Result<()> {
        let constraint = match self.cx.release.register_class(name) {
            Some(class) => Constraint::Class(class),
            None if name == "_" => Constraint::None,
            None if let Some(bank) = RegBank::from_name(name) => Constraint::Bank(bank),
            None => Constraint::Class(self.unknown_class(name)?),
        };
        self.vregs.constrain(reg, constraint, &mut self.func).map_err(|e| e.at(self.span(name)))
    }

    #[cold]
    fn unknown_class(&self, name: &str) -> Result<RegClass> {
        const KIND: &str = "register class or bank";
        self.refuse_if_later(KIND, name, |other| other.register_class(name).is_some())?;
        self.harmless(KIND, name)?;
        // LLVM names a subclass by adding to the name of its class.
        let mut stems = name.rmatch_indices('_').map(|(end, _)| &name[..end]);
        let like = stems.find_map(|stem| self.cx.release.register_class(stem));
        registered(RegClass::new_unknown(name, like), self.span(name))
    }

    pub(super) fn low_level_type(
        &self,
        syntax::Type { shape, element: name }: syntax::Type,
    ) -> Result<Type> {
        const MAX_BITS: u64 = u16::MAX as u64;
        const ADDRESS_SPACES: u64 = 1 << 24;
        let (kind, digits) = name.split_at(name.bytes().take_while(u8::is_ascii_lowercase).count());
        let element = match (kind, leading_number(digits.as_bytes()), shape) {
            ("s", Some((0, [])), Shape::Single) => Element::Scalar(0),
            ("s", Some((bits @ 1..=MAX_BITS, [])), _) => Element::Scalar(bits as u32),
            ("p", Some((space @ ..ADDRESS_SPACES, [])), _) => {
                Element::Pointer(AddressSpace(space as u32))
            }
            (_, Some((bits @ 1..=MAX_BITS, _)), _) if !matches!(kind, "" | "s" | "p") => {
                match kind {
                    "i" | "f" | "bf" => self.newer("type", name)?,
                    _ => self.harmless("type", name)?,
                }
                Element::Named(registered(UnknownName::new(name), self.span(name))?, bits as u32)
            }
            _ => return Err(self.error(name, format!("unknown type '{name}'"))),
        };
        Ok(match shape {
            Shape::Single => Type::Single(element),
            Shape::Vector(count) => Type::Vector(count, element),
            Shape::Scalable(count) => Type::Scalable(count, element),
        })
    }
}
