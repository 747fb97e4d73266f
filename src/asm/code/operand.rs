//! Registers, labels and addresses as operands.

use std::fmt::Write;

use super::{Gap, Writer};
use crate::asm::Result;
use crate::asm::names::Quoted;
use crate::diagnostic::Diagnostic;
use crate::mir::{Address, AddressKind, Operand, Reg};
use crate::target::{Bank, ENCODABLE_VGPRS, PhysReg, reg};
use crate::text::push_integer;

impl Writer<'_> {
    /// Any but a number, whose spelling depends on its place.
    #[inline]
    pub(super) fn operand(&mut self, operand: Option<&Operand>) -> Result {
        let unlowered = |what: &str, pass: &str| {
            Diagnostic::error(format!("assembly cannot have {what}"))
                .help(format!("{pass} must run before it is printed"))
        };
        match operand {
            Some(Operand::Reg(operand)) => match operand.reg {
                Reg::Phys(reg) => register(&mut self.out.text, reg),
                Reg::Virt(_) => Err(unlowered("a virtual register", "register allocation")),
            },
            Some(&Operand::Block(block)) => {
                self.block_label(block);
                Ok(())
            }
            Some(&Operand::Address(address)) => self.address(address),
            Some(Operand::Frame(_)) => Err(unlowered("a frame index", "prologepilog")),
            _ => Err(Diagnostic::error("an operand of this instruction has no place in assembly")),
        }
    }

    pub(super) fn address(&mut self, Address { kind, flags, name, offset }: Address) -> Result {
        let name = &self.func.names[name];
        match kind {
            AddressKind::Global | AddressKind::NumberedGlobal => match self.globals.symbol(name) {
                Some(symbol) => _ = write!(self.out.text, "{}", Quoted(&symbol)),
                None => self.leave_gap(Gap::Global(name.into())),
            },
            AddressKind::External | AddressKind::McSymbol => {
                _ = write!(self.out.text, "{}", Quoted(name));
            }
            AddressKind::Other | AddressKind::Absolute => {
                return Err(Diagnostic::unsupported(format!("mirpass does not print '{name}'")));
            }
        }
        self.out.text.push_str(match flags.name() {
            "amdgpu-abs32-lo" => "@abs32@lo",
            "amdgpu-abs32-hi" => "@abs32@hi",
            "amdgpu-abs64" => "@abs64",
            "amdgpu-rel32-lo" => "@rel32@lo",
            "amdgpu-rel32-hi" => "@rel32@hi",
            "amdgpu-rel64" => "@rel64",
            "amdgpu-gotprel32-lo" => "@gotpcrel32@lo",
            "amdgpu-gotprel32-hi" => "@gotpcrel32@hi",
            "amdgpu-gotprel" | "amdgpu-gotprel64" => "@gotpcrel",
            _ => "",
        });
        if offset != 0 {
            _ = write!(self.out.text, "{offset:+}");
        }
        Ok(())
    }
}

pub fn is_high_half(reg: PhysReg) -> bool {
    reg.unit_range().start % 2 == 1
}

#[inline]
pub fn register(out: &mut String, reg: PhysReg) -> Result {
    let letters = match reg.bank() {
        Bank::Vgpr => "v",
        Bank::Sgpr => "s",
        Bank::Agpr => "a",
        Bank::Ttmp => "ttmp",
        Bank::Special => return special_register(out, reg),
    };
    numbered_register(out, letters, reg, reg.index() % ENCODABLE_VGPRS);
    // The rest of the number comes from `s_set_vgpr_msb`.
    if reg.index() >= ENCODABLE_VGPRS {
        out.push_str(" /*");
        numbered_register(out, letters, reg, reg.index());
        out.push_str("*/");
    }
    Ok(())
}

#[inline]
fn numbered_register(out: &mut String, letters: &str, reg: PhysReg, first: u32) {
    out.push_str(letters);
    match reg.bits() {
        32 => push_integer(out, first),
        16 => {
            push_integer(out, first);
            out.push_str(if is_high_half(reg) { ".h" } else { ".l" });
        }
        _ => {
            out.push('[');
            push_integer(out, first);
            out.push(':');
            push_integer(out, first + reg.dwords() - 1);
            out.push(']');
        }
    }
}

/// Most have the names that they have in MIR.
fn special_register(out: &mut String, reg: PhysReg) -> Result {
    out.push_str(match reg {
        reg::SGPR_NULL | reg::SGPR_NULL64 | reg::SGPR_NULL128 | reg::SGPR_NULL256 => "null",
        reg::FLAT_SCR | reg::FLAT_SCR_CI | reg::FLAT_SCR_VI => "flat_scratch",
        reg::FLAT_SCR_LO | reg::FLAT_SCR_LO_CI | reg::FLAT_SCR_LO_VI => "flat_scratch_lo",
        reg::FLAT_SCR_HI | reg::FLAT_SCR_HI_CI | reg::FLAT_SCR_HI_VI => "flat_scratch_hi",
        reg::SRC_SHARED_BASE_LO => "src_shared_base",
        reg::SRC_SHARED_LIMIT_LO => "src_shared_limit",
        reg::SRC_PRIVATE_BASE_LO => "src_private_base",
        reg::SRC_PRIVATE_LIMIT_LO => "src_private_limit",
        reg::SRC_FLAT_SCRATCH_BASE => "src_flat_scratch_base_lo",
        reg::LDS_DIRECT => "src_lds_direct",
        _ if reg.bits() < 32
            || [reg::SP_REG, reg::FP_REG, reg::PRIVATE_RSRC_REG].contains(&reg) =>
        {
            return Err(Diagnostic::error(format!("assembly has no name for {reg}")));
        }
        _ => {
            out.push_str(reg.name());
            return Ok(());
        }
    });
    Ok(())
}
