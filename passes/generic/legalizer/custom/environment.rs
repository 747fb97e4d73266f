//! Reads and writes the wave's own state: the stack pointer, and the floating-point environment.

use super::super::{Legalized, Legalizer};
use crate::edit::generic::{Dst, Node, S32, S64};
use crate::mir::{InstFlags, Operand};
use crate::target::abi::{STACK_POINTER, hardware_field};
use crate::target::{intrinsic, op};

/// The low and the high dword of the environment.
const FIELDS: [i16; 2] = [hardware_field::FP_MODE, hardware_field::FP_EXCEPTIONS];

impl Legalizer<'_> {
    pub(super) fn stack_save(&mut self, node: &Node) -> Option<Legalized> {
        self.anew(op::G_AMDGPU_WAVE_ADDRESS, &[node.result()?.into()], &[STACK_POINTER.into()]);
        Some(Legalized::Replaced)
    }

    pub(super) fn get_environment(&mut self, node: &Node) -> Option<Legalized> {
        let result = node.result().filter(|result| result.ty == S64)?;
        let parts = FIELDS.map(|field| {
            let field = &[Operand::Imm(field.cast_unsigned().into())];
            self.call(intrinsic::AMDGCN_S_GETREG, [S32], field, InstFlags::empty())[0]
        });
        self.merge(result, &parts);
        Some(Legalized::Replaced)
    }

    pub(super) fn set_environment(&mut self, node: &Node) -> Option<Legalized> {
        let source = node.source().filter(|source| source.ty == S64)?;
        for (field, part) in FIELDS.into_iter().zip(self.unmerge(S32, source)) {
            let arguments = &[Operand::Imm(field.into()), part.into()];
            self.call(intrinsic::AMDGCN_S_SETREG, [] as [Dst; 0], arguments, InstFlags::empty());
        }
        Some(Legalized::Replaced)
    }
}
