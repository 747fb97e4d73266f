//! Emits what the generic builder has no words for: intrinsics and machine instructions.

use smallvec::SmallVec;

use super::super::Legalizer;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::edit::generic::{Dst, Node, Request, S32, Value};
use crate::mir::{Constraint, InstFlags, InstId, Operand, Type};
use crate::target::{Intrinsic, Opcode, PhysReg, RegClass, class, op};

pub type Operands = SmallVec<[Operand; 12]>;

impl Legalizer<'_> {
    /// What a call passes to its intrinsic.
    pub(super) fn arguments(&self, node: &Node) -> Operands {
        let operands = self.func[node.id].operands.iter().skip(node.defs.len() + 1);
        operands.filter(|operand| !operand.is_implicit()).copied().collect()
    }

    /// Calls `intrinsic`, with the opcode that its properties ask for.
    pub(super) fn call<const N: usize>(
        &mut self,
        intrinsic: Intrinsic,
        results: [impl Into<Dst>; N],
        arguments: &[Operand],
        flags: InstFlags,
    ) -> [Value; N] {
        let release = self.cx.release;
        let opcode = match (intrinsic.is_convergent(release), intrinsic.accesses_memory(release)) {
            (false, false) => op::G_INTRINSIC,
            (false, true) => op::G_INTRINSIC_W_SIDE_EFFECTS,
            (true, false) => op::G_INTRINSIC_CONVERGENT,
            (true, true) => op::G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS,
        };
        let mut srcs = Operands::from_elem(Operand::Intrinsic(intrinsic), 1);
        srcs.extend_from_slice(arguments);
        let values = self.emit_all(opcode, &results.map(Into::into), &srcs, flags);
        std::array::from_fn(|index| values[index])
    }

    /// A new instruction, even where an equal one is there or its operands are constants.
    pub(super) fn anew(&mut self, opcode: Opcode, dsts: &[Dst], srcs: &[Operand]) -> InstId {
        self.insert(Request { opcode, dsts, srcs, flags: InstFlags::empty() })
    }

    /// The low bits of `pointer`.
    pub(super) fn low_part(&mut self, dst: impl Into<Dst>, pointer: Value) -> Value {
        let result = self.register_for(dst.into());
        self.anew(op::G_EXTRACT, &[result.into()], &[pointer.into(), Operand::Imm(0)]);
        result
    }

    /// Naming the register first makes a copy of an equal value that is there already.
    pub(super) fn register_for(&mut self, dst: Dst) -> Value {
        match dst {
            Dst::New(ty) => self.fresh(ty),
            Dst::Into(value) => value,
        }
    }

    /// Gives `new` the memory operands of `old`.
    pub(super) fn copy_memory(&mut self, old: &Node, new: InstId) {
        let memory = self.func[old.id].memory.clone();
        self.func.inst_mut(new).memory = memory;
    }

    /// A builder of machine instructions, which no rule needs to see.
    pub(super) fn machine(&mut self) -> Builder<'_> {
        let mut cursor = self.func.cursor(self.position);
        cursor.debug_location = self.debug_location;
        Builder::new(&self.cx, cursor)
    }

    /// `dst`, which is put in `class` unless it has one.
    pub(super) fn register_with_class(&mut self, dst: Dst, class: RegClass) -> Value {
        let value = self.register_for(dst);
        let info = &mut self.func.vregs[value.reg];
        info.constraint = Constraint::Class(info.class().unwrap_or(class));
        value
    }

    /// A register of `class` that `opcode` fills from `source`.
    pub(super) fn machine_value(
        &mut self,
        opcode: Opcode,
        (dst, class): (impl Into<Dst>, RegClass),
        source: impl Into<Operand>,
    ) -> Value {
        let value = self.register_with_class(dst.into(), class);
        self.machine().build(opcode).def(value).arg(source).emit();
        value
    }

    /// The 32 or 64 bits of a special register.
    pub(super) fn scalar_move(&mut self, ty: Type, source: PhysReg) -> Value {
        match ty {
            S32 => self.machine_value(op::S_MOV_B32, (ty, class::SReg_32), source),
            _ => self.machine_value(op::S_MOV_B64, (ty, class::SReg_64), source),
        }
    }

    /// Says something of `node`, and goes on.
    pub(super) fn report(&mut self, node: &Node, message: Diagnostic) {
        let message = message.at(self.func[node.id].span);
        self.func.diagnostics.push(message);
    }
}
