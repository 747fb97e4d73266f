//! Which intrinsics have rules.

use super::{Legalized, Legalizer};
use crate::edit::generic::{DWORD, Node, Value};
use crate::mir::{Constraint, InstFlags, LiveIn, Preloaded, Type};
use crate::target::{Intrinsic, PhysReg, class, intrinsic, op};

impl Legalizer<'_> {
    pub(super) fn intrinsic(&mut self, node: &Node, intrinsic: Intrinsic) -> Option<Legalized> {
        if let Some(image) = intrinsic.image() {
            return self.image(node, image);
        }
        match intrinsic {
            // A shader passes each integer that it returns through this.
            intrinsic::AMDGCN_READFIRSTLANE => {
                (node.result()?.bits() == DWORD).then_some(Legalized::Legal)
            }
            intrinsic::AMDGCN_KERNARG_SEGMENT_PTR => self.kernel_arguments(node),
            _ => None,
        }
    }

    /// A kernel gets the address of its arguments in a register, unless it has none.
    fn kernel_arguments(&mut self, node: &Node) -> Option<Legalized> {
        let result = node.result()?;
        let given = self.func.info.arguments.register(Preloaded::KernargSegmentPtr);
        match given.filter(|_| self.cx.ir.calling_conv.is_kernel()) {
            Some(reg) => {
                let copy = self.live_in_copy(reg, result.ty)?;
                self.op(op::COPY, result, &[copy])
            }
            None => self.constant(result, 0),
        };
        Some(Legalized::Replaced)
    }

    /// The copy of `reg` at the function's entry, which may have gone as dead code.
    fn live_in_copy(&mut self, reg: PhysReg, ty: Type) -> Option<Value> {
        let listed =
            self.func.live_ins.iter().find_map(|&(live, copy)| copy.filter(|_| live == reg));
        let copy = listed.unwrap_or_else(|| {
            let copy = self.func.new_value(ty, Constraint::Class(class::SGPR_64)).reg;
            self.func.live_ins.push((reg, Some(copy)));
            copy
        });
        if self.func.def_of(copy).is_none() {
            let (entry, resume) = (self.func.entry()?, self.position);
            self.func.vregs[copy].ty.get_or_insert(ty);
            self.position = self.func.start_of(entry);
            self.emit(op::COPY, Value { reg: copy, ty }, &[reg.into()], InstFlags::empty());
            self.position = resume;
            if !self.func[entry].lists_live_in(reg) {
                self.func[entry].live_ins.push(LiveIn::whole(reg));
            }
        }
        Some(Value { reg: copy, ty })
    }
}
