//! Finds the instructions whose operands no longer fit their opcode, as a newer LLVM may leave
//! them.

use rustc_hash::FxHashMap;

use super::Reader;
use super::unknown::registered;
use crate::mir::{Constraint, Element, Inst, InstId, Operand, Reg, RegOperand, Type};
use crate::target::{Bank, InstProps, Opcode, OperandDesc, OperandType, RegClass};
use crate::text::Result;

impl Reader<'_> {
    pub(super) fn check_fit(&mut self) -> Result<()> {
        self.describe_unknown_classes()?;
        let reason = |id: InstId| {
            let inst = Some(&self.func[id]).filter(|inst| inst.opcode.unknown().is_none())?;
            let misfit =
                || (self.input.keeps_misfits && !self.fits(inst)).then(|| misfit(self, inst));
            Some((id, self.unknown_in_registers(inst).or_else(misfit)?))
        };
        for (id, cause) in Vec::from_iter(self.func.all_insts().filter_map(reason)) {
            let mut inst = self.func[id].clone();
            self.input.novelties.unknown(&cause, inst.span)?;
            self.strip_meaning(&mut inst, &format!("the {cause}"))?;
            *self.func.inst_mut(id) = inst;
        }
        Ok(())
    }

    /// A class whose name tells nothing takes the width and bank that a known opcode asks of it.
    fn describe_unknown_classes(&mut self) -> Result<()> {
        if !self.func.vregs.iter().any(|(_, info)| self.is_shapeless(info.class())) {
            return Ok(());
        }
        let mut described = FxHashMap::default();
        for inst in self.func.all_insts().map(|id| &self.func[id]).filter(|inst| self.fits(inst)) {
            for (operand, slot) in inst.operands.iter().zip(self.cx.desc(inst).operands()) {
                let whole = operand.as_reg().filter(|operand| operand.sub.is_none());
                let own = whole.and_then(|whole| self.func.vregs[whole.reg.virt()?].class());
                let asked = slot.class().filter(|&asked| {
                    let asked = self.cx.target.class(asked);
                    asked.bits() > 1 && (asked.is_sgpr() || asked.is_vgpr() || asked.is_agpr())
                });
                if let Some(own) = own.filter(|_| asked.is_some() && self.is_shapeless(own)) {
                    let class = RegClass::new_unknown(own.name(), asked);
                    described.entry(own).or_insert(registered(class, inst.span)?);
                }
            }
        }
        let classes = self.func.vregs.iter().filter_map(|(reg, info)| {
            Some((reg, Constraint::Class(*described.get(&info.class()?)?)))
        });
        for (reg, constraint) in Vec::from_iter(classes) {
            self.func.vregs[reg].constraint = constraint;
        }
        Ok(())
    }

    fn is_shapeless(&self, class: Option<RegClass>) -> bool {
        class.is_some_and(|class| class.is_unknown() && self.cx.target.class(class).bits() == 0)
    }

    /// A class that has no width, or a type in which a generic opcode cannot be taken to compute.
    fn unknown_in_registers(&self, inst: &Inst) -> Option<String> {
        let is_generic = || self.cx.desc(inst).props().contains(InstProps::PRE_ISEL);
        inst.regs().find_map(|operand| {
            let info = self.func.vregs[operand.reg.virt()?];
            match info.ty.map(Type::element) {
                _ if self.is_shapeless(info.class()) => {
                    Some(format!("unknown register class or bank '{}'", info.constraint.name()))
                }
                Some(Element::Named(name, bits)) if is_generic() => {
                    let (name, plain) = (name.as_str(), [format!("i{bits}"), format!("f{bits}")]);
                    plain
                        .iter()
                        .all(|plain| plain != name)
                        .then(|| format!("unknown type '{name}'"))
                }
                _ => None,
            }
        })
    }

    fn fits(&self, inst: &Inst) -> bool {
        let desc = self.cx.desc(inst);
        let is_variadic = desc.props().contains(InstProps::VARIADIC);
        // A variadic opcode's last slot stands for any number of operands of any kind.
        let fixed = desc.num_operands().saturating_sub(is_variadic.into()).max(desc.num_defs());
        let Some((listed, surplus)) = inst.operands.split_at_checked(desc.num_operands()) else {
            return false;
        };
        let fits_slot = |(index, (operand, slot)): (usize, (&Operand, OperandDesc))| match operand {
            Operand::Reg(reg) => {
                !reg.is_implicit()
                    && reg.is_def() == (index < desc.num_defs())
                    && !matches!(slot.ty(), OperandType::Immediate | OperandType::Kimm32)
                    && self.has_width(reg, slot)
            }
            Operand::Frame(_) => index >= desc.num_defs(),
            _ => index >= desc.num_defs() && slot.ty() != OperandType::Register,
        };
        let surplus = match surplus {
            [Operand::Imm(0 | 1), rest @ ..] if has_gained_async_flag(inst.opcode) => {
                self.input.novelties.found().is_newer = true;
                rest
            }
            all => all,
        };
        listed.iter().zip(desc.operands()).take(fixed).enumerate().all(fits_slot)
            && (is_variadic || surplus.iter().all(Operand::may_trail))
            && self.missing_implicit_operand(inst, desc).is_none()
    }

    /// Which registers an operand may be in changes no meaning, but how wide it is does.
    fn has_width(&self, operand: &RegOperand, slot: OperandDesc) -> bool {
        let target = self.cx.target;
        let Some(asked) = slot.class().map(|class| target.class(class).bits()) else { return true };
        let (bits, is_scalar) = match operand.reg {
            Reg::Phys(reg) if reg.bank() == Bank::Special => return true,
            Reg::Phys(reg) => (reg.bits(), reg.bank() < Bank::Agpr),
            Reg::Virt(reg) => match self.func.vregs[reg].class().map(|class| target.class(class)) {
                Some(class) if operand.sub.is_none() => (class.bits(), class.has_sgprs()),
                Some(class) => (operand.sub.bits(), class.has_sgprs()),
                None => return true,
            },
        };
        // A lane mask's classes have one bit, and a scalar source of 16 bits is a whole register.
        bits == asked || bits.min(asked) <= 1 || is_scalar && bits.max(asked) == 32
    }
}

fn misfit(reader: &Reader, inst: &Inst) -> String {
    format!("{} with other operands than in LLVM {}", inst.opcode, reader.cx.release)
}

/// Newer LLVMs end a load into LDS with a flag, which only says how it is waited for.
fn has_gained_async_flag(opcode: Opcode) -> bool {
    let name = opcode.name();
    name.starts_with("GLOBAL_LOAD_LDS_")
        || name.starts_with("BUFFER_LOAD_") && name.contains("_LDS_")
}
