//! One instruction, with all that a rule asks about it.

use crate::analysis::legality::Legality;
use crate::mir::{Context, Function, Inst, InstId, Operand, Props, Reg, RegOperand, Type};
use crate::target::{InstDesc, InstKind, InstProps, OpName, Release, Target};

pub struct Site<'a> {
    pub cx: &'a Context<'a>,
    pub target: &'a Target,
    pub release: Release,
    pub func: &'a Function,
    pub id: InstId,
    pub inst: &'a Inst,
    pub desc: InstDesc,
    /// Asked of every operand.
    pub needs_aligned_vgprs: bool,
}

impl<'a> Site<'a> {
    #[inline(always)]
    pub fn new(cx: &'a Context<'a>, func: &'a Function, id: InstId) -> Self {
        let inst = &func[id];
        let (target, needs_aligned_vgprs) = (cx.target, cx.target.needs_aligned_vgprs());
        let desc = cx.desc(inst);
        Self { cx, target, release: cx.release, func, id, inst, desc, needs_aligned_vgprs }
    }

    /// As [`Context::has_prop`], without looking the opcode up again.
    #[inline(always)]
    pub fn has_prop(&self, props: InstProps) -> bool {
        self.desc.props().intersects(props)
            || self.inst.heads_bundle() && self.cx.has_prop(self.func, self.id, props)
    }

    pub fn legality(&self) -> Legality<'a> {
        Legality::new(self.cx, self.func)
    }

    #[inline]
    pub fn is(&self, any_of: InstKind) -> bool {
        self.desc.kind().intersects(any_of)
    }

    #[inline]
    pub fn function_is(&self, prop: Props) -> bool {
        self.func.props.contains(prop)
    }

    #[inline]
    pub fn named(&self, name: OpName) -> Option<&'a Operand> {
        self.inst.named(self.desc, name)
    }

    pub fn reg(&self, name: OpName) -> Option<&'a RegOperand> {
        self.named(name)?.as_reg()
    }

    /// The value of a field; 0 if the opcode has none.
    pub fn field(&self, name: OpName) -> i64 {
        self.named(name).and_then(Operand::imm).unwrap_or(0)
    }

    pub fn type_of(&self, reg: Reg) -> Option<Type> {
        self.func.vregs[reg.virt()?].ty
    }

    /// The width of a register's type or, if it has none, of its class.
    pub fn bits_of(&self, reg: Reg) -> Option<u32> {
        let of_class = || Some(self.target.class(self.legality().class_of(reg)?).bits());
        self.type_of(reg).map(Type::bits).or_else(of_class)
    }
}
