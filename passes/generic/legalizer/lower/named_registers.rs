//! `G_READ_REGISTER` and `G_WRITE_REGISTER` as copies.

use super::super::{Legalized, Legalizer};
use crate::diagnostic::Diagnostic;
use crate::edit::generic::{Node, Request};
use crate::mir::{InstFlags, Operand, RegOperand};
use crate::target::{PhysReg, feature, op, reg};

/// The registers that have names in IR, with their bits.
const NAMED: [(&str, PhysReg, u32); 7] = [
    ("m0", reg::M0, 32),
    ("exec", reg::EXEC, 64),
    ("exec_lo", reg::EXEC_LO, 32),
    ("exec_hi", reg::EXEC_HI, 32),
    ("flat_scratch", reg::FLAT_SCR, 64),
    ("flat_scratch_lo", reg::FLAT_SCR_LO, 32),
    ("flat_scratch_hi", reg::FLAT_SCR_HI, 32),
];

impl Legalizer<'_> {
    pub(super) fn lower_named_register(&mut self, node: &Node) -> Option<Legalized> {
        let (value, inst) = (node.result().or(node.source())?, &self.func[node.id]);
        let name = inst.operands.iter().find_map(|operand| match *operand {
            Operand::Metadata(name) => self.cx.module.string(&self.func.names[name]),
            _ => None,
        });
        let Some(name) = name else {
            return self.refuse(node.id, "a name that is not metadata of the IR module");
        };
        let has_flat = self.cx.target.has(feature::FLAT_ADDRESS_SPACE);
        let complaint = match NAMED.into_iter().find(|&(known, ..)| known == name) {
            None => format!("invalid register \"{name}\""),
            Some((_, reg, _)) if reg.overlaps(reg::FLAT_SCR) && !has_flat => {
                format!("invalid register \"{name}\" for subtarget")
            }
            Some((.., bits)) if bits != value.bits() => {
                format!("invalid type for register \"{name}\"")
            }
            Some((_, reg, _)) => {
                let (dsts, flags) = (&[], InstFlags::empty());
                let srcs = &match node.opcode {
                    op::G_READ_REGISTER => [RegOperand::def(value).into(), reg.into()],
                    _ => [RegOperand::def(reg).into(), value.into()],
                };
                self.insert(Request { opcode: op::COPY, dsts, srcs, flags });
                return Some(Legalized::Replaced);
            }
        };
        self.observer.refusal = Some(Diagnostic::error(complaint).at(inst.span));
        None
    }
}
