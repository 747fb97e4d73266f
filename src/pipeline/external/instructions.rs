//! Finds, inserts and removes instructions.

use super::api::{Block, Operand};
use super::{MachineFunction, Result};
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{InstId, Position, Props};
use crate::target::InstProps;

/// Names an instruction of one function, until it is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Instruction(pub(super) InstId);

/// What [`MachineFunction::has`] can ask of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Property {
    /// It does nothing but write its results, so it may go if nothing reads them.
    Removable,
    /// It only informs a debugger.
    Debug,
    /// It is among those that end a block.
    Terminator,
    /// It calls a function.
    Call,
    /// It may read memory.
    MayLoad,
    /// It may write memory.
    MayStore,
}

impl MachineFunction<'_> {
    /// The instructions of each block, in order, those inside bundles too.
    pub fn blocks(&self) -> Vec<Vec<Instruction>> {
        let insts = |&block| self.func.insts(block).map(Instruction).collect();
        self.func.blocks().iter().map(insts).collect()
    }

    /// A block's instructions, with only the head standing for each bundle.
    pub fn instructions(&self, Block(block): Block) -> Vec<Instruction> {
        self.func.bundles(block).map(Instruction).collect()
    }

    /// The block that holds the instruction.
    pub fn block_of(&self, inst: Instruction) -> Result<Block> {
        Ok(Block(self.func.block_of(self.id(inst)?)))
    }

    /// Whether `one` stands before `other` in the function. It takes constant time.
    pub fn comes_before(&self, one: Instruction, other: Instruction) -> Result<bool> {
        Ok(self.func.comes_before(self.id(one)?, self.id(other)?))
    }

    /// LLVM's name for the instruction's opcode, such as `S_NOP`.
    pub fn opcode(&self, inst: Instruction) -> Result<&'static str> {
        Ok(self.func[self.id(inst)?].opcode.name())
    }

    /// Whether the instruction has a property. The head of a bundle answers for its members.
    pub fn has(&self, inst: Instruction, property: Property) -> Result<bool> {
        let id = self.id(inst)?;
        let has = |props| self.cx.has_prop(self.func, id, props);
        Ok(match property {
            Property::Removable => self.cx.is_removable(self.func, id),
            Property::Debug => self.func[id].is_debug(),
            Property::Terminator => has(InstProps::TERMINATOR),
            Property::Call => has(InstProps::CALL),
            Property::MayLoad => has(InstProps::MAY_LOAD),
            Property::MayStore => has(InstProps::MAY_STORE),
        })
    }

    /// Makes an instruction from its explicit operands, definitions first, and puts it before
    /// `next`. It gets the implicit operands that its opcode has.
    pub fn insert(
        &mut self,
        next: Instruction,
        opcode: &str,
        operands: &[Operand],
    ) -> Result<Instruction> {
        self.build(self.func.before(self.id(next)?), opcode, operands)
    }

    /// As [`Self::insert`], at the end of a block.
    pub fn append(
        &mut self,
        block: Block,
        opcode: &str,
        operands: &[Operand],
    ) -> Result<Instruction> {
        self.build(Position::end_of(block.0), opcode, operands)
    }

    /// Takes the instruction out of the function, and out of its bundle.
    pub fn remove(&mut self, inst: Instruction) -> Result {
        self.func.remove(self.id(inst)?);
        Ok(())
    }

    /// As [`Self::remove`], but the head of a bundle takes the members with it.
    pub fn erase(&mut self, inst: Instruction) -> Result {
        self.func.erase(self.id(inst)?);
        Ok(())
    }

    /// An error that points at the instruction's line, for a pass to return.
    pub fn error(&self, inst: Instruction, message: impl Into<String>) -> Diagnostic {
        Diagnostic::error(message).at(self.id(inst).ok().map(|id| self.func[id].span))
    }

    fn build(
        &mut self,
        position: Position,
        name: &str,
        operands: &[Operand],
    ) -> Result<Instruction> {
        let span = self.func.cursor(position).span;
        let refuse = |what: String| Diagnostic::error(format!("cannot insert {what}")).at(span);
        let opcode = (self.cx.release.opcode(name))
            .ok_or_else(|| refuse(format!("the unknown opcode {name}")))?;
        let defs = self.cx.target.desc(opcode).num_defs();
        let mut built = Vec::new();
        for (index, given) in operands.iter().enumerate() {
            let operand =
                self.resolve(given).ok_or_else(|| refuse(format!("the operand {given:?}")))?;
            built.push(if index < defs { super::operands::as_def(operand) } else { operand });
        }
        let cursor = self.func.cursor(position);
        let cursor = match position.before {
            Some(next) => cursor.located_as(next),
            None => cursor,
        };
        let id = Builder::new(&self.cx, cursor).build(opcode).args(built).emit();
        if self.func[id].is_phi() {
            self.func.props -= Props::NO_PHIS;
        }
        self.note_operands(id);
        Ok(Instruction(id))
    }

    pub(super) fn id(&self, Instruction(id): Instruction) -> Result<InstId> {
        match self.func.contains(id) {
            true => Ok(id),
            false => Err(Diagnostic::error("the instruction has been removed")),
        }
    }
}
