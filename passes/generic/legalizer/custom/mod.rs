//! The expansions that only AMD GPUs have. LLVM's counterparts are `legalizeCustom` and
//! `legalizeIntrinsic`.

mod address_space;
mod arguments;
mod buffer;
mod control_flow;
mod conversions;
mod division;
mod emit;
mod environment;
mod exp;
mod float_division;
mod formula;
mod globals;
mod ids;
mod intrinsics;
mod lanes;
mod log;
mod multiply;
mod rays;
mod remainder;
mod roots;
mod rounding;
mod simple;
mod traps;

use self::address_space::Null;
use self::formula::Signedness::{Signed, Unsigned};
pub use self::globals::SharedAllocations;
pub use self::traps::SplitBlocks;
use super::{Legalized, Legalizer};
use crate::edit::generic::Node;
use crate::target::{intrinsic, op};

impl Legalizer<'_> {
    pub(super) fn custom(&mut self, node: &Node) -> Option<Legalized> {
        match node.opcode {
            op::G_MUL => self.wide_multiply(node),
            op::G_UDIV | op::G_UREM | op::G_UDIVREM => self.divide(node, Unsigned),
            op::G_SDIV | op::G_SREM | op::G_SDIVREM => self.divide(node, Signed),
            op::G_CTLZ => self.count_zeros(node, op::G_AMDGPU_FFBH_U32),
            op::G_CTTZ => self.count_zeros(node, op::G_AMDGPU_FFBL_B32),
            op::G_CTLZ_ZERO_UNDEF => self.count_narrow_leading_zeros(node),

            op::G_SITOFP => self.long_to_float(node, Signed),
            op::G_UITOFP => self.long_to_float(node, Unsigned),
            op::G_FPTOSI => self.float_to_long(node, Signed),
            op::G_FPTOUI => self.float_to_long(node, Unsigned),
            op::G_INTRINSIC_TRUNC => self.expand_float(node, |[x]| rounding::trunc(x)),
            op::G_INTRINSIC_ROUNDEVEN => self.expand_float(node, |[x]| rounding::round_even(x)),
            op::G_FCEIL => self.expand_float(node, |[x]| rounding::ceil(x)),
            op::G_FFLOOR => self.expand_float(node, |[x]| rounding::floor(x)),

            op::G_FDIV => self.expand_float(node, |[x, y]| float_division::divide(x, y)),
            op::G_FREM => self.expand_float(node, |[x, y]| remainder::remainder(x, y)),
            op::G_FSQRT => self.expand_float(node, |[x]| roots::sqrt(x)),
            op::G_FLOG2 => self.expand_float(node, |[x]| log::log2(x)),
            op::G_FLOG => self.expand_float(node, |[x]| log::log(x, &log::NATURAL)),
            op::G_FLOG10 => self.expand_float(node, |[x]| log::log(x, &log::DECIMAL)),
            op::G_FEXP2 => self.expand_float(node, |[x]| exp::exp2(x)),
            op::G_FEXP => self.expand_float(node, |[x]| exp::exp(x, &exp::NATURAL)),
            op::G_FEXP10 => self.expand_float(node, |[x]| exp::exp(x, &exp::DECIMAL)),
            op::G_FPOW => self.expand_float(node, |[x, y]| exp::pow(x, y)),
            op::G_FSIN => self.trigonometric(node, intrinsic::AMDGCN_SIN),
            op::G_FCOS => self.trigonometric(node, intrinsic::AMDGCN_COS),
            op::G_FFREXP => self.frexp(node),
            op::G_FMAD => self.unfused_multiply_add(node),
            // Outside IEEE mode the hardware ignores a signalling NaN as it does a quiet one.
            op::G_FMINNUM | op::G_FMAXNUM | op::G_FMINIMUMNUM | op::G_FMAXIMUMNUM => {
                if self.func.info.mode.ieee { self.lower(node) } else { Some(Legalized::Legal) }
            }

            op::G_ADDRSPACE_CAST => self.address_space_cast(node, Null::Possible),
            op::G_GLOBAL_VALUE => self.global_value(node),
            op::G_STACKSAVE => self.stack_save(node),
            op::G_GET_FPENV => self.get_environment(node),
            op::G_SET_FPENV => self.set_environment(node),
            op::G_TRAP => self.trap(node),
            op::G_DEBUGTRAP => self.debug_trap(node),
            _ => None,
        }
    }
}
