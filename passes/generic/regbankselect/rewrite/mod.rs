//! What replaces an instruction that its banks cannot do. Each public function is a
//! [`Rewrite`](super::mapping::Rewrite), which a rule names.

mod bit_fields;
mod buffers;
mod calls;
mod dwords;
mod elements;
mod halves;
mod memory;
mod multiply;

pub use bit_fields::*;
pub use buffers::*;
pub use calls::*;
pub use dwords::*;
pub use elements::*;
pub use halves::*;
pub use memory::*;
pub use multiply::*;

use super::{Mapped, Mapper};
use crate::edit::generic::{Node, Value};
use crate::mir::Constraint;
use crate::target::{RegClass, op};

pub fn erase(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    mapper.remove(node.id);
    Some(Mapped)
}

/// The vector unit has no absolute value of an integer.
pub fn abs_as_max(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    let (result, [src]) = node.operands()?;
    let negated = mapper.negate(src);
    mapper.op(op::G_SMAX, result, &[src, negated]);
    erase(mapper, node)
}

/// The sources of a permutation from `FIRST` on choose the lanes, and are the same for all.
pub fn read_selectors<const FIRST: usize>(mapper: &mut Mapper, node: &Node) -> Option<Mapped> {
    for nth in FIRST..node.srcs.len() {
        mapper.make_uniform(node, nth)?;
    }
    Some(Mapped)
}

impl Mapper<'_> {
    /// Narrows the bank or the class of `value` to `class`, for an instruction of the processor's
    /// own.
    pub(super) fn constrain(&mut self, value: Value, class: RegClass) {
        match self.func.vregs[value.reg].constraint {
            Constraint::Class(_) => _ = self.func.constrain(self.cx.release, value.reg, class),
            _ => self.func.vregs[value.reg].constraint = Constraint::Class(class),
        }
    }

    /// An index or an offset as a register plus a constant, if it is such a sum.
    fn base_and_offset(&self, sum: Value) -> Option<(Value, u32)> {
        let (func, sum) = (&*self.func, self.func.ignoring_copies(sum));
        let offset = |value| Some(func.integer(value)?.unsigned() as u32);
        let node = func.producer(sum)?;
        match (node.opcode, &node.srcs[..]) {
            (op::G_ADD, &[base, addend]) => {
                let copied = || func.opcode_def(op::COPY, addend)?.source();
                Some((base, offset(addend).or_else(|| offset(copied()?))?))
            }
            (op::G_PTRTOINT, &[pointer]) => {
                let (_, [base, addend]) = func.opcode_def(op::G_PTR_ADD, pointer)?.operands()?;
                let integer = func.opcode_def(op::G_INTTOPTR, base).and_then(|cast| cast.source());
                Some((integer.unwrap_or(base), offset(addend)?))
            }
            _ => None,
        }
    }
}
