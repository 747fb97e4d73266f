//! Where in a buffer an access goes.

use super::super::super::Legalizer;
use super::super::emit::Operands;
use crate::edit::generic::{Node, S32, Value};
use crate::mir::{Function, InstFlags, Operand, Type};
use crate::target::{BufferIntrinsic, op};

/// The arguments of a buffer intrinsic.
pub struct Arguments<'n> {
    /// What it stores, or combines with memory.
    pub data: &'n [Value],
    resource: Value,
    /// None in a raw buffer.
    index: Option<Value>,
    /// Bounds checks and swizzling take in this offset, and not the scalar one.
    offset: Value,
    scalar_offset: Value,
    /// The format, if there is one, and the cache policy.
    controls: Operands,
    /// The type in memory.
    pub stored: Type,
}

impl<'n> Arguments<'n> {
    pub fn of(func: &Function, node: &'n Node, call: BufferIntrinsic) -> Option<Self> {
        let (data, address) = node.srcs.split_at_checked(call.data_count())?;
        let (resource, index, offset, scalar_offset) = match (address, call.is_structured) {
            (&[resource, index, offset, scalar], true) => (resource, Some(index), offset, scalar),
            (&[resource, offset, scalar], false) => (resource, None, offset, scalar),
            _ => return None,
        };
        let inst = &func[node.id];
        let numbers = inst.operands.iter().filter_map(Operand::imm);
        let controls = numbers.map(|number| Operand::Imm((number as u32).into())).collect();
        let stored = inst.memory.first()?.ty.filter(|_| offset.ty == S32)?;
        Some(Self { data, resource, index, offset, scalar_offset, controls, stored })
    }
}

impl Legalizer<'_> {
    /// The resource and the index.
    pub(super) fn buffer_record(&mut self, arguments: &Arguments) -> [Value; 2] {
        let resource = self.resource_operand(arguments.resource);
        [resource, arguments.index.unwrap_or_else(|| self.constant(S32, 0))]
    }

    pub(super) fn resource_operand(&mut self, resource: Value) -> Value {
        if resource.ty.is_resource() { self.resource_as_dwords(resource) } else { resource }
    }

    pub(super) fn buffer_operands(
        &mut self,
        data: &[Value],
        record: [Value; 2],
        arguments: &Arguments,
    ) -> Operands {
        let (offset, immediate) = self.split_offset(arguments.offset);
        let registers = data.iter().copied().chain(record).chain([offset, arguments.scalar_offset]);
        let mut operands = Operands::from_iter(registers.map(Operand::from));
        operands.push(Operand::Imm(immediate.into()));
        operands.extend_from_slice(&arguments.controls);
        operands.push(Operand::Imm(-i64::from(arguments.index.is_some())));
        operands
    }

    /// A register and an immediate that add up to `offset`. The register gets a round number, which
    /// other accesses may share, but never a negative one that only the immediate makes good.
    fn split_offset(&mut self, offset: Value) -> (Value, u32) {
        let (base, constant) = self.base_and_constant(offset).unwrap_or((Some(offset), 0));
        let base = base.map(|base| match base.ty.is_pointer() {
            true => self.op(op::G_PTRTOINT, S32, &[base]),
            false => base,
        });
        let is_negative = constant.cast_signed() < 0;
        let immediate = if is_negative { 0 } else { constant & self.cx.target.max_buffer_offset() };
        let register = match (base, constant - immediate) {
            (Some(base), 0) => base,
            (Some(base), rest) => self.with_constant(op::G_ADD, base, rest),
            (None, rest) => self.constant(S32, rest),
        };
        (register, immediate)
    }

    /// The terms of `offset`, if one is a constant.
    fn base_and_constant(&self, offset: Value) -> Option<(Option<Value>, u32)> {
        let func = &*self.func;
        let number = |value| Some(func.integer(value)?.signed() as u32);
        let sum = func.producer(func.ignoring_copies(offset))?;
        match sum.opcode {
            op::G_CONSTANT => Some((None, number(sum.result()?)?)),
            // gfx1250 adds the parts in more than 32 bits.
            op::G_ADD
                if !self.cx.target.has_gfx1250_insts()
                    || sum.flags.contains(InstFlags::NO_UNSIGNED_WRAP) =>
            {
                let (_, [base, term]) = sum.operands()?;
                let copied = || number(func.opcode_def(op::COPY, term)?.source()?);
                Some((Some(base), number(term).or_else(copied)?))
            }
            op::G_PTRTOINT => {
                let (_, [base, term]) =
                    func.opcode_def(op::G_PTR_ADD, sum.source()?)?.operands()?;
                let integer = func.opcode_def(op::G_INTTOPTR, base).and_then(|cast| cast.source());
                let base = Some(integer.unwrap_or(base))
                    .filter(|it| it.ty.is_pointer() || it.ty == S32)?;
                Some((Some(base), number(term)?))
            }
            _ => None,
        }
    }
}
