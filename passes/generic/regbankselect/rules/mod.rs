//! The mapping of each generic opcode, by the banks that its sources are in.

mod arithmetic;
mod intrinsics;
mod memory;
mod phi;

pub use arithmetic::{carry_on, constant_in, select_on};
pub use memory::scalar_load;
pub use phi::phi;

use super::mapping::{SGPR, VCC, VGPR};
use super::{Mapper, Mapping, Need, rewrite};
use crate::edit::generic::{DWORD, HALF, Node, V2S16, Value};
use crate::target::RegBank::{self, Agpr, Sgpr, Vgpr};
use crate::target::{Generation, feature, op};

/// None if the instruction has no mapping.
#[rustfmt::skip]
pub fn mapping(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    use Need::{Any, Uniform, Waterfall};
    use op::*;
    let has = |feature| mapper.cx.target.has(feature);
    let scalar_if = |has_scalar_form| mapper.on_either_unit(node, has_scalar_form);
    let is_narrow_float = || node.result().is_some_and(|it| it.ty.is_scalar() && is_narrow(it));
    let mut operands = node.defs.iter().chain(&node.srcs);
    Some(match node.opcode {
        // Values that move
        G_CONSTANT | G_IMPLICIT_DEF => constant_in(Sgpr, node.result()?),
        G_FCONSTANT | G_GLOBAL_VALUE | G_FRAME_INDEX | G_BLOCK_ADDR | G_READCYCLECOUNTER
        | G_READSTEADYCOUNTER | G_AMDGPU_WAVE_ADDRESS => Mapping::all(Sgpr),
        G_TRUNC | G_BITCAST | G_INTTOPTR | G_PTRTOINT | G_EXTRACT | G_FABS | G_FNEG => {
            Mapping::all(mapper.bank_or_vector(node.source()?))
        }
        G_FREEZE => Mapping::all(operands.find_map(|&value| mapper.bank(value))?),
        G_ANYEXT | G_ZEXT | G_SEXT | G_SEXT_INREG => arithmetic::extension(mapper, node)?,
        // Packing two halves takes an instruction, which can read either bank.
        G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC if node.result()?.ty == V2S16 => {
            Mapping::result_in(mapper.common_bank(&node.srcs)?)
        }
        G_BUILD_VECTOR | G_BUILD_VECTOR_TRUNC | G_MERGE_VALUES | G_UNMERGE_VALUES
        | G_CONCAT_VECTORS | G_INSERT => Mapping::all(mapper.common_bank(operands)?),
        G_EXTRACT_VECTOR_ELT => {
            let bank = mapper.common_bank(&node.srcs)?;
            let is_split = bank != Sgpr && node.result()?.bits() == 64;
            let result = if is_split { Need::Halves } else { Need::In(bank) };
            Mapping::of(&[result, Any]).then(rewrite::extract_element)
        }
        G_INSERT_VECTOR_ELT => {
            let vector = Need::In(mapper.unit(node));
            Mapping::of(&[vector, vector, Any]).then(rewrite::insert_element)
        }

        // Integers
        G_AND | G_OR | G_XOR => arithmetic::logic(mapper, node)?,
        G_ADD | G_SUB | G_SHL | G_LSHR | G_ASHR => arithmetic::integer(mapper, node)?,
        G_SMIN | G_SMAX | G_UMIN | G_UMAX if node.result()?.bits() == 64 => {
            scalar_if(!mapper.cx.target.has_gfx1250_insts())
        }
        G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_ABS => arithmetic::integer(mapper, node)?,
        G_MUL => arithmetic::multiplication(mapper, node)?,
        G_UMULH | G_SMULH => scalar_if(mapper.cx.target.generation() >= Generation::Gfx9),
        G_AMDGPU_MAD_U64_U32 | G_AMDGPU_MAD_I64_I32 => arithmetic::multiply_add(mapper, node)?,
        G_AMDGPU_S_MUL_U64_U32 | G_AMDGPU_S_MUL_I64_I32 => {
            scalar_if(true).then(rewrite::multiply_extended)
        }
        G_UADDO | G_USUBO | G_UADDE | G_USUBE | G_SADDE | G_SSUBE => carry_on(mapper.unit(node)),
        G_SBFX | G_UBFX => scalar_if(true).then(rewrite::extract_bit_field),
        G_PTR_ADD | G_PTRMASK | G_SHUFFLE_VECTOR => scalar_if(true),
        G_BITREVERSE | G_CTPOP | G_CTLZ_ZERO_UNDEF | G_CTTZ_ZERO_UNDEF | G_AMDGPU_FFBH_U32
        | G_AMDGPU_FFBL_B32 => arithmetic::bit_scan(mapper, node)?,
        G_SADDSAT | G_SSUBSAT | G_UADDSAT | G_USUBSAT | G_BSWAP | G_FSHR | G_AMDGPU_SMED3
        | G_AMDGPU_CVT_PK_I16_I32 => Mapping::per_lane(),

        // Floating point
        G_FADD | G_FSUB | G_FMUL | G_FMA | G_FFLOOR | G_FCEIL | G_INTRINSIC_ROUNDEVEN
        | G_INTRINSIC_TRUNC | G_FMINNUM | G_FMAXNUM | G_FMINIMUM | G_FMAXIMUM | G_FMINIMUMNUM
        | G_FMAXIMUMNUM | G_STRICT_FADD | G_STRICT_FSUB | G_STRICT_FMUL | G_STRICT_FMA => {
            scalar_if(has(feature::SALU_FLOAT) && is_narrow_float())
        }
        G_FSQRT | G_FEXP2 | G_FLOG2 => transcendental(mapper, node)?,
        G_FPTOSI | G_FPTOUI | G_SITOFP | G_UITOFP => {
            scalar_if(has(feature::SALU_FLOAT) && operands.all(|value| value.bits() == DWORD))
        }
        G_FPTRUNC | G_FPEXT => {
            scalar_if(has(feature::SALU_FLOAT) && operands.all(|value| value.bits() != 64))
        }
        G_FMAD | G_FLDEXP | G_STRICT_FLDEXP | G_FMINNUM_IEEE | G_FMAXNUM_IEEE | G_FCANONICALIZE
        | G_IS_FPCLASS | G_INTRINSIC_FPTRUNC_ROUND | G_AMDGPU_FMIN_LEGACY | G_AMDGPU_FMAX_LEGACY
        | G_AMDGPU_FMED3 | G_AMDGPU_RCP_IFLAG | G_AMDGPU_CVT_F32_UBYTE0 | G_AMDGPU_CVT_F32_UBYTE1
        | G_AMDGPU_CVT_F32_UBYTE2 | G_AMDGPU_CVT_F32_UBYTE3 => Mapping::per_lane(),

        // Conditions and control
        G_ICMP | G_FCMP => arithmetic::comparison(mapper, node)?,
        G_SELECT => select_on(mapper.unit_for(&node.srcs), node.result()?),
        G_BRCOND if mapper.unit(node) == Sgpr => Mapping::all(Sgpr).then(rewrite::test_as_dword),
        G_BRCOND | G_AMDGPU_WHOLE_WAVE_FUNC_SETUP | G_AMDGPU_WHOLE_WAVE_FUNC_RETURN => {
            Mapping::of(&[VCC])
        }
        PHI => phi::selected(mapper, node)?,
        REG_SEQUENCE => phi::sequence(mapper, node),
        G_SI_CALL => Mapping::of(&[Any]).then(rewrite::call),

        // Memory
        G_LOAD | G_ZEXTLOAD | G_SEXTLOAD => memory::load(mapper, node)?,
        G_STORE | G_ATOMIC_CMPXCHG | G_AMDGPU_ATOMIC_CMPXCHG | G_ATOMICRMW_XCHG | G_ATOMICRMW_ADD
        | G_ATOMICRMW_SUB | G_ATOMICRMW_AND | G_ATOMICRMW_OR | G_ATOMICRMW_XOR | G_ATOMICRMW_MAX
        | G_ATOMICRMW_MIN | G_ATOMICRMW_UMAX | G_ATOMICRMW_UMIN | G_ATOMICRMW_FADD
        | G_ATOMICRMW_FMIN | G_ATOMICRMW_FMAX | G_ATOMICRMW_UINC_WRAP | G_ATOMICRMW_UDEC_WRAP
        | G_ATOMICRMW_USUB_COND | G_ATOMICRMW_USUB_SAT => {
            Mapping::of(&[VGPR, memory::address(mapper, *operands.nth(1)?), VGPR])
        }
        G_PREFETCH => Mapping::of(&[Any]).then(rewrite::prefetch),
        G_DYN_STACKALLOC => Mapping::of(&[SGPR, Any]).then(rewrite::allocate_on_stack),

        // Buffers: the data, then the resource, the index, the vector offset and the scalar one.
        G_AMDGPU_BUFFER_LOAD | G_AMDGPU_BUFFER_LOAD_UBYTE | G_AMDGPU_BUFFER_LOAD_SBYTE
        | G_AMDGPU_BUFFER_LOAD_USHORT | G_AMDGPU_BUFFER_LOAD_SSHORT | G_AMDGPU_BUFFER_LOAD_TFE
        | G_AMDGPU_BUFFER_LOAD_UBYTE_TFE | G_AMDGPU_BUFFER_LOAD_SBYTE_TFE
        | G_AMDGPU_BUFFER_LOAD_USHORT_TFE | G_AMDGPU_BUFFER_LOAD_SSHORT_TFE
        | G_AMDGPU_BUFFER_LOAD_FORMAT | G_AMDGPU_BUFFER_LOAD_FORMAT_TFE
        | G_AMDGPU_BUFFER_LOAD_FORMAT_D16 | G_AMDGPU_TBUFFER_LOAD_FORMAT
        | G_AMDGPU_TBUFFER_LOAD_FORMAT_D16 | G_AMDGPU_BUFFER_STORE | G_AMDGPU_BUFFER_STORE_BYTE
        | G_AMDGPU_BUFFER_STORE_SHORT | G_AMDGPU_BUFFER_STORE_FORMAT
        | G_AMDGPU_BUFFER_STORE_FORMAT_D16 | G_AMDGPU_TBUFFER_STORE_FORMAT
        | G_AMDGPU_TBUFFER_STORE_FORMAT_D16 => {
            Mapping::of(&[VGPR, Waterfall, VGPR, VGPR, Waterfall])
        }
        G_AMDGPU_BUFFER_ATOMIC_SWAP | G_AMDGPU_BUFFER_ATOMIC_ADD | G_AMDGPU_BUFFER_ATOMIC_SUB
        | G_AMDGPU_BUFFER_ATOMIC_SMIN | G_AMDGPU_BUFFER_ATOMIC_UMIN | G_AMDGPU_BUFFER_ATOMIC_SMAX
        | G_AMDGPU_BUFFER_ATOMIC_UMAX | G_AMDGPU_BUFFER_ATOMIC_AND | G_AMDGPU_BUFFER_ATOMIC_OR
        | G_AMDGPU_BUFFER_ATOMIC_XOR | G_AMDGPU_BUFFER_ATOMIC_INC | G_AMDGPU_BUFFER_ATOMIC_DEC
        | G_AMDGPU_BUFFER_ATOMIC_FADD | G_AMDGPU_BUFFER_ATOMIC_FMIN | G_AMDGPU_BUFFER_ATOMIC_FMAX
        | G_AMDGPU_BUFFER_ATOMIC_COND_SUB_U32 | G_AMDGPU_BUFFER_ATOMIC_SUB_CLAMP_U32 => {
            Mapping::of(&[VGPR, VGPR, Waterfall, VGPR, VGPR, Waterfall])
        }
        G_AMDGPU_BUFFER_ATOMIC_CMPSWAP => {
            Mapping::of(&[VGPR, VGPR, VGPR, Waterfall, VGPR, VGPR, Waterfall])
        }
        G_AMDGPU_S_BUFFER_LOAD | G_AMDGPU_S_BUFFER_LOAD_UBYTE | G_AMDGPU_S_BUFFER_LOAD_SBYTE
        | G_AMDGPU_S_BUFFER_LOAD_USHORT | G_AMDGPU_S_BUFFER_LOAD_SSHORT => {
            let unit = mapper.unit_for(&node.srcs);
            Mapping::result_in(unit).then_if(unit == Vgpr, rewrite::load_buffer_by_lane)
        }
        G_AMDGPU_S_BUFFER_PREFETCH => Mapping::of(&[Uniform]),

        // Images end with a resource, and perhaps a sampler.
        G_AMDGPU_INTRIN_IMAGE_LOAD | G_AMDGPU_INTRIN_IMAGE_LOAD_D16
        | G_AMDGPU_INTRIN_IMAGE_LOAD_NORET | G_AMDGPU_INTRIN_IMAGE_STORE
        | G_AMDGPU_INTRIN_IMAGE_STORE_D16 => {
            let image = mapper.func[node.id].intrinsic()?.image()?;
            vectors_then(node, 1 + usize::from(image.operation.sampler), Waterfall)?
        }
        G_AMDGPU_BVH_INTERSECT_RAY | G_AMDGPU_BVH8_INTERSECT_RAY
        | G_AMDGPU_BVH_DUAL_INTERSECT_RAY => vectors_then(node, 1, Waterfall)?,

        G_INTRINSIC | G_INTRINSIC_CONVERGENT | G_INTRINSIC_W_SIDE_EFFECTS
        | G_INTRINSIC_CONVERGENT_W_SIDE_EFFECTS => intrinsics::mapping(mapper, node)?,
        _ => return None,
    })
}

impl Mapper<'_> {
    /// The scalar unit can do the work if none of `values` varies by lane.
    fn unit_for<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> RegBank {
        let is_scalar = |&value: &Value| matches!(self.bank(value), None | Some(Sgpr));
        if values.into_iter().all(is_scalar) { Sgpr } else { Vgpr }
    }

    fn unit(&self, node: &Node) -> RegBank {
        self.unit_for(node.defs.iter().chain(&node.srcs))
    }

    fn on_either_unit(&self, node: &Node, has_scalar_form: bool) -> Mapping {
        match has_scalar_form && self.unit(node) == Sgpr {
            true => Mapping::all(Sgpr),
            false => Mapping::per_lane(),
        }
    }

    /// The bank that can take all of `values`, of which one at least must have a bank.
    fn common_bank<'a>(&self, values: impl IntoIterator<Item = &'a Value>) -> Option<RegBank> {
        values.into_iter().filter_map(|&value| self.bank(value)).reduce(union)
    }
}

fn union(one: RegBank, other: RegBank) -> RegBank {
    if one == other && matches!(one, Sgpr | Agpr) { one } else { Vgpr }
}

fn is_narrow(value: Value) -> bool {
    matches!(value.bits(), HALF | DWORD)
}

fn transcendental(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    let has_scalar_form = mapper.cx.target.has(feature::PSEUDO_SCALAR_TRANS);
    Some(mapper.on_either_unit(node, has_scalar_form && is_narrow(node.result()?)))
}

/// Vector registers, but for the last `count` sources.
fn vectors_then(node: &Node, count: usize, scalar: Need) -> Option<Mapping> {
    let mut needs = vec![VGPR; node.defs.len() + node.srcs.len().checked_sub(count)?];
    needs.push(scalar);
    Some(Mapping::of(&needs))
}
