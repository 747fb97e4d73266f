//! The view of a function that a pass outside this crate gets. It is narrow, because it is promised.

use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::mir::{self, Context, Function, Inst, InstId, RegOperand};
use crate::text::Printer;

type Run = dyn Fn(&mut MachineFunction) -> Result<(), Diagnostic> + Send + Sync;

#[derive(Clone)]
pub struct ExternalPass {
    pub name: &'static str,
    pub run: Arc<Run>,
}

/// A function as a pass added with [`Options::add_pass`](crate::Options::add_pass) sees it.
pub struct MachineFunction<'a> {
    pub(super) cx: Context<'a>,
    pub(super) func: &'a mut Function,
}

/// Names an instruction of one function, until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction(InstId);

/// An explicit operand.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Operand {
    /// A physical register, such as `$vgpr0_vgpr1`.
    Register(String),
    /// An integer.
    Immediate(i64),
    /// Anything else, as it is printed. It cannot be inserted.
    Other(String),
}

impl MachineFunction<'_> {
    /// Its name, without `@`.
    pub fn name(&self) -> &str {
        &self.func.name
    }

    /// The instructions of each block, in order.
    pub fn blocks(&self) -> Vec<Vec<Instruction>> {
        self.func
            .blocks()
            .iter()
            .map(|&block| self.func.insts(block).map(Instruction).collect())
            .collect()
    }

    /// LLVM's name for the instruction's opcode, such as `S_NOP`.
    pub fn opcode(&self, inst: Instruction) -> Result<&'static str, Diagnostic> {
        Ok(self.func[self.id(inst)?].opcode.name())
    }

    /// The instruction's explicit operands, definitions first.
    pub fn operands(&self, inst: Instruction) -> Result<Vec<Operand>, Diagnostic> {
        let id = self.id(inst)?;
        let explicit =
            self.func[id].operands.iter().enumerate().filter(|(_, operand)| !operand.is_implicit());
        let view = |(index, operand): (usize, &mir::Operand)| match (operand.phys(), operand.imm())
        {
            (Some(reg), _) => Operand::Register(reg.to_string()),
            (_, Some(value)) => Operand::Immediate(value),
            _ => {
                let mut text = String::new();
                Printer::new(&self.cx, self.func).operand(&mut text, id, index);
                Operand::Other(text)
            }
        };
        Ok(explicit.map(view).collect())
    }

    /// Makes an instruction from its explicit operands, definitions first, and puts it before `next`.
    /// It gets the implicit operands that its opcode has.
    pub fn insert(
        &mut self,
        next: Instruction,
        opcode: &str,
        operands: &[Operand],
    ) -> Result<Instruction, Diagnostic> {
        let (next, release) = (self.id(next)?, self.cx.release);
        let refuse = |what: String| {
            Diagnostic::error(format!("cannot insert {what}")).at(self.func[next].span)
        };
        let mut inst = Inst::new(
            release.opcode(opcode).ok_or_else(|| refuse(format!("the unknown opcode {opcode}")))?,
        );
        let desc = self.cx.desc(&inst);
        for (index, operand) in operands.iter().enumerate() {
            let reg = |name: &str| name.strip_prefix('$').and_then(|name| release.register(name));
            let built = match operand {
                Operand::Immediate(value) => Some(mir::Operand::Imm(*value)),
                Operand::Register(name) if index < desc.num_defs() => {
                    reg(name).map(|r| RegOperand::def(r).into())
                }
                Operand::Register(name) => reg(name).map(Into::into),
                Operand::Other(_) => None,
            };
            inst.add(desc, built.ok_or_else(|| refuse(format!("the operand {operand:?}")))?);
        }
        let defs = desc.implicit_defs().iter().map(|&reg| RegOperand::implicit_def(reg));
        let implicit =
            defs.chain(desc.implicit_uses().iter().map(|&reg| RegOperand::implicit_use(reg)));
        inst.operands.extend(implicit.map(mir::Operand::Reg));
        let position = self.func.before(next);
        Ok(Instruction(self.func.cursor(position).located_as(next).insert(inst)))
    }

    /// Takes the instruction out of the function.
    pub fn remove(&mut self, inst: Instruction) -> Result<(), Diagnostic> {
        self.func.remove(self.id(inst)?);
        Ok(())
    }

    fn id(&self, Instruction(id): Instruction) -> Result<InstId, Diagnostic> {
        if self.func.contains(id) {
            Ok(id)
        } else {
            Err(Diagnostic::error("the instruction has been removed"))
        }
    }
}
