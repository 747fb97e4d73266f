//! Generic instructions by name. Those that only move bits are written out here.

use super::Step;
use super::bits::Bits;
use crate::mir::{Operand, Type};
use crate::semantics::{Meaning, Op, Relation, Ty, intrinsic_name};

impl<'d> Step<'d> {
    pub fn generic(self) -> Meaning {
        if let Some(name) = intrinsic_name(self.inst) {
            return self.intrinsic(name);
        }
        let name = &self.inst.opcode.name()["G_".len()..];
        let argument = |index| self.typed_bits(self.argument(index)?);
        let number = |index| self.immediate(self.argument(index)?).map(|number| number as u32);
        let len = || self.ty(self.operand(0)?).map(Type::bits);
        let (zero, undefined) = (self.constant(0, Ty::U32), self.undefined(Ty::U32));
        let is_single = |operand| self.ty(operand).is_ok_and(|ty| !ty.is_vector());
        let result = match name {
            "FENCE" | "PREFETCH" | "AMDGPU_S_BUFFER_PREFETCH" => return Ok(()),
            "BRCOND" => return self.jump(self.uniform(argument(0)?.field(0, Ty::BOOL))),
            "STORE" => {
                let stored = argument(0)?.slice(0, self.memory_bits()?);
                let whole_bytes = stored.resized(stored.len.next_multiple_of(8), zero);
                self.store(self.through(self.argument(1)?)?, &whole_bytes);
                return Ok(());
            }
            "MEMCPY" | "MEMCPY_INLINE" | "MEMMOVE" | "MEMSET" => return self.copy_memory(name),
            "UNMERGE_VALUES" => {
                let (all, len) = (argument(0)?, len()?);
                let mut results = (0..).zip(&self.inst.operands[..self.inst.leading_defs()]);
                return results
                    .try_for_each(|(index, to)| self.set_typed(to, all.slice(index * len, len)));
            }
            "IMPLICIT_DEF" => Bits::default().resized(len()?, undefined),
            "CONSTANT" => {
                let constant = argument(0)?;
                constant.resized(len()?, constant.sign())
            }
            "FCONSTANT" | "FRAME_INDEX" | "GLOBAL_VALUE" | "BITCAST" | "CONSTANT_FOLD_BARRIER" => {
                argument(0)?
            }
            "ASSERT_SEXT" | "ASSERT_ZEXT" | "ASSERT_ALIGN" => {
                self.asserted(&name["ASSERT_".len()..], argument(0)?, number(1)?)
            }
            "AMDGPU_COPY_SCC_VCC" => self.ballot(argument(0)?.value()).is_nonzero().into(),
            "AMDGPU_COPY_VCC_SCC" => argument(0)?,
            "AMDGPU_READANYLANE" => argument(0)?.map(|dword| self.uniform(dword)),
            "FREEZE" => argument(0)?.map(|dword| dword.unary(Op::Freeze)),
            "ANYEXT" if is_single(self.operand(0)?) => self.any_extended(&argument(0)?, len()?),
            "TRUNC" | "ZEXT" | "PTRTOINT" | "INTTOPTR" if is_single(self.operand(0)?) => {
                argument(0)?.resized(len()?, zero)
            }
            "SEXT" if is_single(self.operand(0)?) => {
                let source = argument(0)?;
                source.resized(len()?, source.sign())
            }
            "SELECT" if is_single(self.argument(0)?) => {
                argument(1)?.or_else(argument(0)?.field(0, Ty::BOOL), &argument(2)?)
            }
            "MERGE_VALUES" | "BUILD_VECTOR" | "BUILD_VECTOR_TRUNC" | "CONCAT_VECTORS" => {
                let (mut all, count) = (Bits::default(), self.arguments().count());
                for index in 0..count {
                    all.append(&argument(index)?.slice(0, len()? / count as u32));
                }
                all
            }
            "EXTRACT" => argument(0)?.slice(number(1)?, len()?),
            "INSERT" => argument(0)?.replaced(number(2)?, &argument(1)?),
            "EXTRACT_VECTOR_ELT" => {
                self.extracted(&argument(0)?, len()?, len()?, argument(1)?.value())
            }
            "INSERT_VECTOR_ELT" => {
                let element = argument(1)?;
                let (all, index) = (argument(0)?, argument(2)?.value());
                let is_outside = index.is(Relation::GE, all.len / element.len.max(1));
                let inserted = self.inserted(&all, &element, element.len, index);
                inserted.map(|dword| self.poison_if(is_outside, dword))
            }
            "SHUFFLE_VECTOR" => {
                let &Operand::ShuffleMask(mask) = self.argument(2)? else {
                    return Err("it has no mask".into());
                };
                let (mut both, mut all) = (argument(0)?, Bits::default());
                both.append(&argument(1)?);
                let each = self.ty(self.operand(0)?)?.element().bits();
                for chosen in &self.semantics.func.side[mask] {
                    let offset = chosen.map_or(u32::MAX, |index| index.saturating_mul(each));
                    all.append(&both.slice(offset, each).resized(each, undefined));
                }
                all
            }
            "LOAD" | "ZEXTLOAD" | "SEXTLOAD" => {
                self.extending_load(self.through(self.argument(0)?)?)?
            }
            "ADDRSPACE_CAST" => self.cast_pointer()?.into(),
            "AMDGPU_WAVE_ADDRESS" => {
                (argument(0)?.value() >> self.target.scratch_scale().ilog2()).into()
            }
            "STACKSAVE" => self.stack_top().into(),
            "STACKRESTORE" => return self.set_stack_top(argument(0)?.value()),
            "DYN_STACKALLOC" => {
                let (size, slack) = (argument(0)?.field(0, Ty::U32), number(1)?.max(16) - 1);
                let start = (self.stack_top() + slack) & !slack;
                self.set_stack_top(start + self.reduce(Op::Max, size))?;
                start.into()
            }
            "AMDGPU_S_BUFFER_LOAD" => {
                self.extending_load(self.in_scalar_buffer(&argument(0)?, argument(1)?.value())?)?
            }
            _ if name.starts_with("AMDGPU_BUFFER_") => {
                return self.generic_buffer(&name["AMDGPU_BUFFER_".len()..]);
            }
            _ if name.contains("ATOMIC") => return self.generic_atomic(name),
            _ => match self.wide(name)? {
                Some(result) => result,
                None => return self.elementwise(name),
            },
        };
        self.set_typed(self.operand(0)?, result)
    }

    pub fn ty(self, operand: &Operand) -> Meaning<Type> {
        let ty = operand.virt().and_then(|reg| self.semantics.func.vregs[reg].ty);
        Ok(ty.filter(|ty| ty.bits() > 0).ok_or("an operand has no type")?)
    }

    /// The bits that an operand's type has, whatever keeps them.
    pub fn typed_bits(self, operand: &Operand) -> Meaning<Bits<'d>> {
        if self.is_condition(operand) {
            return Ok(self.condition(operand)?.into());
        }
        Ok(self.bits(operand)?.slice(0, self.ty(operand).map_or(u32::MAX, Type::bits)))
    }

    pub fn set_typed(self, operand: &Operand, bits: impl Into<Bits<'d>>) -> Meaning {
        let bits = bits.into();
        if self.is_condition(operand) && bits.len > 0 {
            return self.set_condition(operand, bits.field(0, Ty::BOOL), self.exec());
        }
        self.set(operand, bits)
    }
}
