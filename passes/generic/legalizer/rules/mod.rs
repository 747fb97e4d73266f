//! What to do with each opcode, by its types: a row of rules that are tried in order.

mod access;
mod alignment;
mod float;
mod integer;
mod processor;
mod registers;
mod vector;

pub use self::alignment::{Speed, misaligned_access};
use super::query::LegalizeAction::{self, Custom, Legal, Lower};
use super::query::Rule::{self, *};
use super::query::TypeIdx::{Ty0, Ty1};
use crate::edit::generic::{S1, S32, S64};
use crate::mir::{AddressSpace, Type};
use crate::target::{Opcode, op};

const FLAT: Type = Type::pointer(AddressSpace::FLAT);
const GLOBAL: Type = Type::pointer(AddressSpace::GLOBAL);
const REGION: Type = Type::pointer(AddressSpace::REGION);
const LOCAL: Type = Type::pointer(AddressSpace::LOCAL);
const PRIVATE: Type = Type::pointer(AddressSpace::PRIVATE);

/// A lane mask, or a scalar condition once register banks are chosen.
const CONDITIONS: &[Type] = &[S1, S32];

/// Empty for an opcode that llc has no rule for either.
#[rustfmt::skip]
pub fn of(opcode: Opcode) -> &'static [Rule] {
    match opcode {
        // Integers
        op::G_CONSTANT => integer::CONSTANT,
        op::G_ADD | op::G_SUB => integer::ADD,
        op::G_MUL => integer::MULTIPLY,
        op::G_UMULH | op::G_SMULH => integer::MULTIPLY_HIGH,
        op::G_UMULO | op::G_SMULO => &[Scalarize(Ty0), MinScalar(Ty0, 32), Always(Lower)],
        op::G_SDIV | op::G_SREM | op::G_SDIVREM
        | op::G_UDIV | op::G_UREM | op::G_UDIVREM => integer::DIVIDE,
        op::G_UADDO | op::G_UADDE | op::G_SADDE
        | op::G_USUBO | op::G_USUBE | op::G_SSUBE => integer::WITH_CARRY,
        op::G_SADDO | op::G_SSUBO => &[Always(Lower)],
        op::G_UADDSAT | op::G_USUBSAT => integer::UNSIGNED_SATURATING,
        op::G_SADDSAT | op::G_SSUBSAT => integer::SIGNED_SATURATING,
        op::G_SMIN | op::G_SMAX | op::G_UMIN | op::G_UMAX => integer::MIN_MAX,
        op::G_ABS => integer::ABS,
        op::G_ICMP => integer::COMPARE,
        op::G_SELECT => integer::SELECT,
        op::G_TRUNC => integer::TRUNCATE,
        op::G_ANYEXT | op::G_ZEXT | op::G_SEXT => integer::EXTEND,
        op::G_SEXT_INREG => integer::EXTEND_IN_REGISTER,

        // Bits
        op::G_AND | op::G_OR | op::G_XOR => integer::LOGIC,
        op::G_SHL | op::G_LSHR | op::G_ASHR => integer::SHIFT,
        op::G_SSHLSAT | op::G_USHLSAT => integer::LOWER_AS_SCALARS,
        op::G_ROTL | op::G_ROTR => &[Scalarize(Ty0), Always(Lower)],
        op::G_FSHL => integer::FUNNEL_LEFT,
        op::G_FSHR => integer::FUNNEL_RIGHT,
        op::G_SBFX | op::G_UBFX => integer::BIT_FIELD,
        op::G_CTPOP => integer::POPULATION,
        op::G_CTLZ | op::G_CTTZ => integer::COUNT_ZEROS,
        op::G_CTLZ_ZERO_UNDEF => integer::FIND_HIGHEST_BIT,
        op::G_CTTZ_ZERO_UNDEF => integer::FIND_BIT,
        op::G_BITREVERSE => integer::REVERSE_BITS,
        op::G_BSWAP => integer::REVERSE_BYTES,

        // Floats
        op::G_FCONSTANT => &[LegalFor(float::ALL)],
        op::G_FADD | op::G_FMUL | op::G_FMA | op::G_FCANONICALIZE
        | op::G_STRICT_FADD | op::G_STRICT_FMUL | op::G_STRICT_FMA => float::ARITHMETIC,
        op::G_FSUB | op::G_STRICT_FSUB => float::SUBTRACT,
        op::G_FMAD => float::UNFUSED_MULTIPLY_ADD,
        op::G_FDIV | op::G_FREM | op::G_FSIN | op::G_FCOS => float::EXPANDED,
        op::G_FSQRT => float::SQUARE_ROOT,
        op::G_FNEG | op::G_FABS => float::SIGN,
        op::G_FCOPYSIGN => &[Always(Lower)],
        op::G_FMINNUM | op::G_FMAXNUM | op::G_FMINIMUMNUM | op::G_FMAXIMUMNUM => float::MIN_MAX_NUM,
        op::G_FMINNUM_IEEE | op::G_FMAXNUM_IEEE => float::MIN_MAX_NUM_IEEE,
        op::G_FMINIMUM | op::G_FMAXIMUM => float::MINIMUM_MAXIMUM,
        op::G_FCMP => float::COMPARE,
        op::G_IS_FPCLASS => float::CLASS,
        op::G_FLDEXP | op::G_STRICT_FLDEXP => float::LDEXP,
        op::G_FFREXP => float::FREXP,
        op::G_FPOW => float::POWER,
        op::G_FPOWI => float::INTEGER_POWER,
        op::G_FLOG2 | op::G_FEXP2 => float::BASE_TWO,
        op::G_FLOG | op::G_FLOG10 | op::G_FEXP | op::G_FEXP10 => float::OTHER_BASE,
        op::G_FFLOOR | op::G_FCEIL
        | op::G_INTRINSIC_TRUNC | op::G_INTRINSIC_ROUNDEVEN => float::ROUND,
        op::G_INTRINSIC_ROUND | op::G_FRINT | op::G_FNEARBYINT => &[Scalarize(Ty0), Always(Lower)],
        op::G_LROUND | op::G_LLROUND
        | op::G_INTRINSIC_LRINT | op::G_INTRINSIC_LLRINT => float::ROUND_TO_INTEGER,
        op::G_FPEXT => float::EXTEND,
        op::G_FPTRUNC => float::TRUNCATE,
        op::G_INTRINSIC_FPTRUNC_ROUND => float::TRUNCATE_WITH_MODE,
        op::G_SITOFP | op::G_UITOFP => float::FROM_INTEGER,
        op::G_FPTOSI | op::G_FPTOUI => float::TO_INTEGER,

        // Vectors, and values in parts
        op::G_IMPLICIT_DEF | op::G_FREEZE => vector::UNDEFINED,
        op::G_PHI => vector::PHI,
        op::G_BITCAST => vector::BITCAST,
        op::G_MERGE_VALUES => vector::MERGE,
        op::G_UNMERGE_VALUES => vector::UNMERGE,
        op::G_BUILD_VECTOR => vector::BUILD,
        op::G_BUILD_VECTOR_TRUNC => vector::BUILD_TRUNCATED,
        op::G_CONCAT_VECTORS => vector::CONCAT,
        op::G_EXTRACT => vector::EXTRACT,
        op::G_INSERT => vector::INSERT,
        op::G_EXTRACT_VECTOR_ELT => vector::EXTRACT_ELEMENT,
        op::G_INSERT_VECTOR_ELT => vector::INSERT_ELEMENT,
        op::G_SHUFFLE_VECTOR => &[Always(Lower)],
        op::G_VECREDUCE_ADD | op::G_VECREDUCE_MUL | op::G_VECREDUCE_FMUL
        | op::G_VECREDUCE_AND | op::G_VECREDUCE_OR | op::G_VECREDUCE_XOR
        | op::G_VECREDUCE_SMIN | op::G_VECREDUCE_SMAX | op::G_VECREDUCE_UMIN | op::G_VECREDUCE_UMAX
        | op::G_VECREDUCE_FMIN | op::G_VECREDUCE_FMAX
        | op::G_VECREDUCE_FMINIMUM | op::G_VECREDUCE_FMAXIMUM => &[Scalarize(Ty1), Always(Lower)],

        // Pointers
        op::G_FRAME_INDEX | op::G_STACKRESTORE => &[LegalFor(&[PRIVATE])],
        op::G_DYN_STACKALLOC => &[LegalForCartesianProduct(&[PRIVATE], &[S32])],
        op::G_STACKSAVE => &[CustomFor(&[PRIVATE])],
        op::G_GLOBAL_VALUE => &[Where(|q| q.ty0 != PRIVATE, &[Always(Custom)])],
        op::G_BLOCK_ADDR => &[LegalFor(&[FLAT])],
        op::G_PTR_ADD => access::POINTER_ADD,
        op::G_PTRMASK => access::POINTER_MASK,
        op::G_INTTOPTR => &[Scalarize(Ty0), ScalarSameSizeAs(Ty1, Ty0), Always(Legal)],
        op::G_PTRTOINT => &[Scalarize(Ty0), ScalarSameSizeAs(Ty0, Ty1), Always(Legal)],
        op::G_ADDRSPACE_CAST => &[Scalarize(Ty0), Always(Custom)],

        // Memory
        op::G_LOAD | op::G_STORE => access::LOAD_OR_STORE,
        op::G_ZEXTLOAD | op::G_SEXTLOAD => access::EXTENDING_LOAD,
        op::G_MEMCPY | op::G_MEMCPY_INLINE | op::G_MEMMOVE | op::G_MEMSET => &[Always(Lower)],
        op::G_ATOMICRMW_XCHG | op::G_ATOMICRMW_ADD | op::G_ATOMICRMW_SUB
        | op::G_ATOMICRMW_AND | op::G_ATOMICRMW_OR | op::G_ATOMICRMW_XOR
        | op::G_ATOMICRMW_MIN | op::G_ATOMICRMW_MAX | op::G_ATOMICRMW_UMIN | op::G_ATOMICRMW_UMAX
        | op::G_ATOMICRMW_UINC_WRAP | op::G_ATOMICRMW_UDEC_WRAP => access::ATOMIC,
        op::G_ATOMICRMW_USUB_COND | op::G_ATOMICRMW_USUB_SAT => access::ATOMIC_DWORD,
        op::G_ATOMICRMW_FADD => access::ATOMIC_FLOAT_ADD,
        op::G_ATOMICRMW_FMIN | op::G_ATOMICRMW_FMAX => access::ATOMIC_FLOAT_MIN_MAX,
        op::G_ATOMIC_CMPXCHG => access::COMPARE_EXCHANGE,
        op::G_ATOMIC_CMPXCHG_WITH_SUCCESS => &[Always(Lower)],
        op::G_PREFETCH => &[Always(Legal)],

        // Control and state
        op::G_BRCOND => &[LegalFor(CONDITIONS)],
        op::G_READCYCLECOUNTER | op::G_READSTEADYCOUNTER => &[LegalFor(&[S64])],
        op::G_GET_FPENV | op::G_SET_FPENV => &[CustomFor(&[S64])],
        op::G_READ_REGISTER | op::G_WRITE_REGISTER => &[Always(Lower)],
        _ => &[],
    }
}

/// The action for an opcode that has no types, such as `G_BR` or `G_FENCE`.
pub fn without_types(opcode: Opcode) -> LegalizeAction {
    if matches!(opcode, op::G_TRAP | op::G_DEBUGTRAP) { Custom } else { Legal }
}
