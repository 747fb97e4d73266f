//! The action that puts simpler instructions in the place of one.

mod bits;
mod class;
mod float;
mod integer;
mod named_registers;
mod parts;
mod transfers;

use super::fewer_elements::reducer;
use super::{Legalized, Legalizer};
use crate::edit::generic::{Node, Request, Value};
use crate::mir::InstFlags;
use crate::mir::IntPredicate::Eq;
use crate::target::{Opcode, op};

impl Legalizer<'_> {
    #[rustfmt::skip]
    pub(super) fn lower(&mut self, node: &Node) -> Option<Legalized> {
        match node.opcode {
            op::G_SADDO | op::G_SSUBO => self.lower_signed_overflow(node),
            op::G_UMULO | op::G_SMULO => return self.lower_checked_multiply(node),
            op::G_UMULH | op::G_SMULH => self.lower_multiply_high(node),
            op::G_UADDSAT | op::G_USUBSAT | op::G_SADDSAT | op::G_SSUBSAT => {
                self.lower_saturating(node)
            }
            op::G_USHLSAT | op::G_SSHLSAT => self.lower_saturating_shift(node),
            op::G_SMIN | op::G_SMAX | op::G_UMIN | op::G_UMAX => self.lower_min_max(node),
            op::G_ABS => self.lower_abs(node),

            op::G_SEXT_INREG => self.lower_extension_in_register(node),
            op::G_FSHL | op::G_FSHR => self.lower_funnel_shift(node),
            op::G_ROTL | op::G_ROTR => self.lower_rotation(node),
            op::G_BSWAP => self.lower_byte_swap(node),

            op::G_FSUB | op::G_STRICT_FSUB => self.lower_float_subtract(node),
            op::G_FMAD => self.lower_multiply_add(node),
            op::G_FCOPYSIGN => self.lower_copy_sign(node),
            op::G_FMINNUM | op::G_FMAXNUM | op::G_FMINIMUMNUM | op::G_FMAXIMUMNUM => {
                self.lower_min_max_num(node)
            }
            op::G_FMINIMUM | op::G_FMAXIMUM => self.lower_minimum_maximum(node),
            op::G_FPOWI => self.lower_integer_power(node),
            op::G_FRINT => return self.rename(node, op::G_INTRINSIC_ROUNDEVEN),
            op::G_INTRINSIC_ROUND => self.lower_round(node),
            op::G_LROUND | op::G_LLROUND => {
                self.lower_round_to_integer(node, op::G_INTRINSIC_ROUND)
            }
            op::G_INTRINSIC_LRINT | op::G_INTRINSIC_LLRINT => {
                self.lower_round_to_integer(node, op::G_FRINT)
            }
            op::G_SITOFP | op::G_UITOFP => self.lower_bool_to_float(node),
            op::G_FPTRUNC => self.lower_double_to_half(node),
            op::G_IS_FPCLASS => self.lower_class_test(node),

            op::G_BITCAST => self.lower_bitcast(node),
            op::G_MERGE_VALUES => {
                let result = node.result()?;
                return self.merge_by_shifts(result, &node.srcs, result.ty.as_scalar());
            }
            op::G_UNMERGE_VALUES => self.lower_unmerge(node),
            op::G_BUILD_VECTOR | op::G_BUILD_VECTOR_TRUNC => self.lower_pair_of_halves(node),
            op::G_EXTRACT => self.lower_extract(node),
            op::G_INSERT => self.lower_insert(node),
            op::G_SHUFFLE_VECTOR => return self.lower_shuffle(node),
            op::G_EXTRACT_VECTOR_ELT | op::G_INSERT_VECTOR_ELT => {
                return self.lower_element_access(node)
            }

            op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD => return self.lower_load(node),
            op::G_STORE => return self.lower_store(node),
            op::G_MEMCPY | op::G_MEMCPY_INLINE | op::G_MEMMOVE | op::G_MEMSET => {
                return self.lower_transfer(node)
            }
            op::G_ATOMIC_CMPXCHG => self.lower_compare_exchange(node),
            op::G_ATOMIC_CMPXCHG_WITH_SUCCESS => self.lower_exchange_with_success(node),
            op::G_READ_REGISTER | op::G_WRITE_REGISTER => return self.lower_named_register(node),
            // A vector of one element is its own reduction.
            opcode if reducer(opcode).is_some() => return self.rename(node, op::COPY),
            _ => None,
        }?;
        Some(Legalized::Replaced)
    }

    fn rename(&mut self, node: &Node, opcode: Opcode) -> Option<Legalized> {
        self.func.inst_mut(node.id).opcode = opcode;
        Some(Legalized::Changed)
    }

    /// Flat and global instructions take the new value and the expected one in a pair of registers.
    fn lower_compare_exchange(&mut self, node: &Node) -> Option<Value> {
        let (result, [address, expected, new]) = node.operands()?;
        let pair = self.merge(new.ty.with_count(2), &[new, expected]);
        Some(self.atomic_like(node, op::G_AMDGPU_ATOMIC_CMPXCHG, result, &[address, pair]))
    }

    fn lower_exchange_with_success(&mut self, node: &Node) -> Option<Value> {
        let (&[result, success], &[_, expected, _]) = (&node.defs[..], &node.srcs[..]) else {
            return None;
        };
        let old = self.register_like(result);
        self.atomic_like(node, op::G_ATOMIC_CMPXCHG, old, &node.srcs);
        self.icmp(Eq, success, old, expected);
        Some(self.op(op::COPY, result, &[old]))
    }

    /// An instruction that accesses the memory that `node` does.
    fn atomic_like(&mut self, node: &Node, opcode: Opcode, result: Value, srcs: &[Value]) -> Value {
        let srcs: Vec<_> = srcs.iter().map(|&src| src.into()).collect();
        let request =
            Request { opcode, dsts: &[result.into()], srcs: &srcs, flags: InstFlags::empty() };
        let (id, memory) = (self.insert(request), self.func[node.id].memory.clone());
        self.func.inst_mut(id).memory = memory;
        result
    }

    fn register_like(&mut self, value: Value) -> Value {
        self.func.new_value(value.ty, self.func.vregs[value.reg].constraint)
    }
}
