//! Generic registers with their types, and generic instructions as lists of those.

use smallvec::SmallVec;

use crate::mir::{
    Constraint, Context, Function, Inst, InstFlags, InstId, Operand, Predicate, Reg, Type, VirtReg,
    VirtRegInfo,
};
use crate::target::{Intrinsic, Opcode, op};

/// No rule handles a larger type. That keeps arithmetic on sizes from overflowing.
const MAX_BITS: u32 = 1 << 17;

/// How far a search follows definitions. Broken input may define a register in terms of itself.
pub const MAX_CHAIN: usize = 256;

/// A virtual register that has a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value {
    pub reg: VirtReg,
    pub ty: Type,
}

pub type Values = SmallVec<[Value; 4]>;

impl Value {
    pub fn bits(self) -> u32 {
        self.ty.bits()
    }
}

impl From<Value> for Reg {
    fn from(value: Value) -> Self {
        value.reg.into()
    }
}

/// An instruction whose registers all have types, as it was when it was looked at.
#[derive(Clone, Debug)]
pub struct Node {
    pub id: InstId,
    pub opcode: Opcode,
    pub flags: InstFlags,
    pub defs: Values,
    pub srcs: Values,
}

impl Node {
    pub fn result(&self) -> Option<Value> {
        self.defs.first().copied()
    }

    pub fn source(&self) -> Option<Value> {
        self.srcs.first().copied()
    }

    /// Its one result and its sources, if it has just that many.
    pub fn operands<const N: usize>(&self) -> Option<(Value, [Value; N])> {
        let [result] = self.defs[..] else { return None };
        Some((result, self.srcs[..].try_into().ok()?))
    }

    /// Which of its results `value` is.
    pub fn index_of(&self, value: Value) -> Option<usize> {
        self.defs.iter().position(|def| def.reg == value.reg)
    }

    /// Whether it joins its sources into one value.
    pub fn is_merge(&self) -> bool {
        matches!(self.opcode, op::G_MERGE_VALUES | op::G_BUILD_VECTOR | op::G_CONCAT_VECTORS)
    }

    pub fn is_extension(&self) -> bool {
        matches!(self.opcode, op::G_ANYEXT | op::G_ZEXT | op::G_SEXT)
    }
}

impl Inst {
    /// Whether it only vouches for a fact about its source.
    pub fn is_hint(&self) -> bool {
        matches!(self.opcode, op::G_ASSERT_SEXT | op::G_ASSERT_ZEXT | op::G_ASSERT_ALIGN)
    }

    /// Whether its result is just its source.
    pub fn is_copy_like(&self) -> bool {
        self.opcode == op::COPY || self.is_hint()
    }

    pub fn intrinsic(&self) -> Option<Intrinsic> {
        self.operands
            .iter()
            .find_map(|operand| if let Operand::Intrinsic(id) = *operand { Some(id) } else { None })
    }

    pub fn predicate(&self) -> Option<Predicate> {
        self.operands
            .iter()
            .find_map(|operand| if let Operand::Predicate(id) = *operand { Some(id) } else { None })
    }

    /// The bit offset or the width that ends `G_EXTRACT`, `G_SEXT_INREG` and their like.
    pub fn bit_count(&self) -> Option<u32> {
        self.operands.last()?.imm()?.try_into().ok().filter(|&bits| bits <= MAX_BITS)
    }
}

impl Function {
    pub fn value(&self, operand: &Operand) -> Option<Value> {
        let reg = operand.virt()?;
        self.vregs[reg]
            .ty
            .filter(|ty| (1..=MAX_BITS).contains(&ty.bits()))
            .map(|ty| Value { reg, ty })
    }

    pub fn new_value(&mut self, ty: Type, constraint: Constraint) -> Value {
        Value {
            reg: self.vregs.add(VirtRegInfo { ty: Some(ty), constraint, ..VirtRegInfo::default() }),
            ty,
        }
    }

    pub fn node(&self, id: InstId) -> Option<Node> {
        let inst = &self[id];
        let mut node = Node {
            id,
            opcode: inst.opcode,
            flags: inst.flags,
            defs: Values::new(),
            srcs: Values::new(),
        };
        for operand in &inst.operands {
            match operand.as_reg() {
                Some(reg) if reg.is_def() => node.defs.push(self.value(operand)?),
                Some(_) => node.srcs.push(self.value(operand)?),
                None => {}
            }
        }
        Some(node)
    }

    /// Whether `id` defines only virtual registers that nothing reads, and does nothing else.
    pub fn is_trivially_dead(&self, cx: &Context, id: InstId) -> bool {
        let inst = &self[id];
        inst.defs().all(|def| def.reg.virt().is_some_and(|reg| !self.is_used(reg)))
            && !matches!(inst.opcode, op::LIFETIME_START | op::LIFETIME_END)
            && cx.is_removable(self, id)
    }

    /// The opcode that defines `value`.
    pub fn opcode_of(&self, value: Value) -> Option<Opcode> {
        Some(self[self.def_of(value.reg)?].opcode)
    }

    /// The instruction that defines `value`.
    pub fn producer(&self, value: Value) -> Option<Node> {
        self.node(self.def_of(value.reg)?)
    }

    /// The instruction that defines `value`, if it is an `opcode`.
    pub fn opcode_def(&self, opcode: Opcode, value: Value) -> Option<Node> {
        self.node(self.def_of(value.reg).filter(|&def| self[def].opcode == opcode)?)
    }

    /// The first of the values of which `value` is a copy.
    pub fn ignoring_copies(&self, value: Value) -> Value {
        let copied = |value: &Value| {
            let inst = &self[self.def_of(value.reg)?];
            let [_, source, ..] = &inst.operands[..] else { return None };
            inst.is_copy_like().then(|| self.value(source))?
        };
        std::iter::successors(Some(value), copied).take(MAX_CHAIN).last().unwrap_or(value)
    }

    /// Whether `value` is a `G_IMPLICIT_DEF`, or a copy of one.
    pub fn is_undefined(&self, value: Value) -> bool {
        self.opcode_of(self.ignoring_copies(value)) == Some(op::G_IMPLICIT_DEF)
    }
}
