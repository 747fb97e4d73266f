//! The mapping of each intrinsic that outlives the legalizer. A row lists the results and then the
//! register arguments.

use super::super::mapping::{SGPR, VCC, VGPR};
use super::super::{Mapper, Mapping, Need, rewrite};
use super::{transcendental, vectors_then};
use crate::edit::generic::{DWORD, Node};
use crate::target::RegBank::{Agpr, Sgpr, Vgpr};
use crate::target::{Intrinsic, feature, intrinsic};

#[rustfmt::skip]
pub fn mapping(mapper: &Mapper, node: &Node) -> Option<Mapping> {
    use Need::{Any, Stray, Uniform};
    use intrinsic::*;
    let callee = mapper.func[node.id].intrinsic()?;
    let row = Mapping::of;
    Some(match callee {
        // Arithmetic
        AMDGCN_DIV_SCALE | AMDGCN_DIV_FMAS | AMDGCN_DIV_FIXUP | AMDGCN_TRIG_PREOP | AMDGCN_SIN
        | AMDGCN_COS | AMDGCN_TANH | AMDGCN_LOG_CLAMP | AMDGCN_RCP_LEGACY | AMDGCN_RSQ_LEGACY
        | AMDGCN_RSQ_CLAMP | AMDGCN_FMUL_LEGACY | AMDGCN_FMA_LEGACY | AMDGCN_FMAD_FTZ
        | AMDGCN_FREXP_MANT | AMDGCN_FREXP_EXP | AMDGCN_FRACT | AMDGCN_FMED3 | AMDGCN_CLASS
        | AMDGCN_CUBEID | AMDGCN_CUBEMA | AMDGCN_CUBESC | AMDGCN_CUBETC | AMDGCN_SFFBH
        | AMDGCN_MBCNT_LO | AMDGCN_MBCNT_HI | AMDGCN_MUL_U24 | AMDGCN_MUL_I24 | AMDGCN_MULHI_U24
        | AMDGCN_MULHI_I24 | AMDGCN_LERP | AMDGCN_SAD_U8 | AMDGCN_MSAD_U8 | AMDGCN_SAD_HI_U8
        | AMDGCN_SAD_U16 | AMDGCN_QSAD_PK_U16_U8 | AMDGCN_MQSAD_PK_U16_U8 | AMDGCN_MQSAD_U32_U8
        | AMDGCN_ALIGNBYTE | AMDGCN_PERM | AMDGCN_BITOP3 | AMDGCN_PRNG_B32 => Mapping::per_lane(),
        AMDGCN_LOG | AMDGCN_EXP2 | AMDGCN_RCP | AMDGCN_RSQ | AMDGCN_SQRT => {
            transcendental(mapper, node)?
        }
        AMDGCN_CVT_PKRTZ => mapper.on_either_unit(node, mapper.cx.target.has(feature::SALU_FLOAT)),
        AMDGCN_SBFE | AMDGCN_UBFE => {
            mapper.on_either_unit(node, true).then(rewrite::extract_bit_field)
        }

        // What a wave has once
        AMDGCN_KERNARG_SEGMENT_PTR | AMDGCN_S_GETPC | AMDGCN_GROUPSTATICSIZE
        | AMDGCN_RELOC_CONSTANT | RETURNADDRESS | AMDGCN_S_GETREG | AMDGCN_S_MEMTIME
        | AMDGCN_S_MEMREALTIME | AMDGCN_S_GET_WAVEID_IN_WORKGROUP | AMDGCN_S_SENDMSG_RTN
        | AMDGCN_POPS_EXITING_WAVE_ID | AMDGCN_S_BARRIER_SIGNAL_ISFIRST | AMDGCN_END_CF
        | AMDGCN_INIT_EXEC_FROM_INPUT => Mapping::all(Sgpr),
        AMDGCN_S_QUADMASK | AMDGCN_S_WQM | AMDGCN_S_BITREPLICATE => row(&[SGPR, Uniform]),
        AMDGCN_S_GET_BARRIER_STATE | AMDGCN_S_GET_NAMED_BARRIER_STATE => row(&[Any, Uniform]),
        AMDGCN_S_SENDMSG | AMDGCN_S_SENDMSGHALT | AMDGCN_S_SETREG | AMDGCN_S_TTRACEDATA
        | AMDGCN_S_SLEEP_VAR | AMDGCN_S_BARRIER_INIT | AMDGCN_S_BARRIER_JOIN
        | AMDGCN_S_BARRIER_SIGNAL_VAR | AMDGCN_S_WAKEUP_BARRIER => row(&[Uniform]),

        // Lane masks
        AMDGCN_WQM_VOTE | AMDGCN_PS_LIVE | AMDGCN_LIVE_MASK | AMDGCN_INIT_WHOLE_WAVE
        | AMDGCN_WQM_DEMOTE | AMDGCN_KILL => row(&[VCC]),
        AMDGCN_BALLOT | AMDGCN_IF_BREAK => row(&[SGPR, VCC, SGPR]),
        AMDGCN_INVERSE_BALLOT => row(&[VCC, Uniform]),
        AMDGCN_ELSE => row(&[VCC, SGPR]),

        // Across lanes
        AMDGCN_ICMP | AMDGCN_FCMP => row(&[SGPR, VGPR]),
        AMDGCN_READFIRSTLANE | AMDGCN_READLANE => row(&[SGPR, VGPR, Uniform]),
        AMDGCN_WRITELANE => row(&[VGPR, Uniform, Uniform, VGPR]),
        AMDGCN_DS_SWIZZLE | AMDGCN_DS_PERMUTE | AMDGCN_DS_BPERMUTE | AMDGCN_DS_BPERMUTE_FI_B32
        | AMDGCN_UPDATE_DPP | AMDGCN_MOV_DPP | AMDGCN_MOV_DPP8 | AMDGCN_WWM | AMDGCN_STRICT_WWM
        | AMDGCN_WQM | AMDGCN_SOFTWQM | AMDGCN_STRICT_WQM | AMDGCN_SET_INACTIVE
        | AMDGCN_SET_INACTIVE_CHAIN_ARG | AMDGCN_PERMLANE64 | AMDGCN_PERMLANE16_VAR
        | AMDGCN_PERMLANEX16_VAR | AMDGCN_PERMLANE16_SWAP | AMDGCN_PERMLANE32_SWAP
        | AMDGCN_WAVE_SHUFFLE => Mapping::all(Vgpr),
        AMDGCN_PERMLANE16 | AMDGCN_PERMLANEX16 => {
            row(&[VGPR, VGPR, VGPR, selector(mapper, node, 2)?, selector(mapper, node, 3)?])
                .then(rewrite::read_selectors::<2>)
        }
        AMDGCN_PERMLANE_BCAST | AMDGCN_PERMLANE_UP | AMDGCN_PERMLANE_DOWN | AMDGCN_PERMLANE_XOR
        | AMDGCN_PERMLANE_IDX_GEN => {
            row(&[VGPR, Stray(Vgpr), selector(mapper, node, 1)?, selector(mapper, node, 2)?])
                .then(rewrite::read_selectors::<1>)
        }

        // Graphics
        AMDGCN_INTERP_P1 | AMDGCN_INTERP_P1_F16 | AMDGCN_INTERP_P2 | AMDGCN_INTERP_P2_F16
        | AMDGCN_INTERP_MOV | AMDGCN_LDS_PARAM_LOAD | AMDGCN_LDS_DIRECT_LOAD | AMDGCN_EXP_ROW => {
            vectors_then(node, 1, Uniform)?
        }
        AMDGCN_INTERP_INREG_P10 | AMDGCN_INTERP_INREG_P2 | AMDGCN_INTERP_INREG_P10_F16
        | AMDGCN_INTERP_INREG_P2_F16 | AMDGCN_INTERP_P10_RTZ_F16 | AMDGCN_INTERP_P2_RTZ_F16
        | AMDGCN_EXP | AMDGCN_EXP_COMPR => Mapping::all(Vgpr),

        // Memory. What is uniform here goes through M0.
        AMDGCN_GLOBAL_ATOMIC_FMIN_NUM | AMDGCN_GLOBAL_ATOMIC_FMAX_NUM | AMDGCN_FLAT_ATOMIC_FMIN_NUM
        | AMDGCN_FLAT_ATOMIC_FMAX_NUM | AMDGCN_GLOBAL_ATOMIC_ORDERED_ADD_B64
        | AMDGCN_DS_ATOMIC_ASYNC_BARRIER_ARRIVE_B64 | AMDGCN_DS_ATOMIC_BARRIER_ARRIVE_RTN_B64
        | AMDGCN_DS_ADD_GS_REG_RTN | AMDGCN_DS_SUB_GS_REG_RTN | AMDGCN_FLAT_PREFETCH
        | AMDGCN_GLOBAL_PREFETCH => Mapping::all(Vgpr),
        AMDGCN_DS_APPEND | AMDGCN_DS_CONSUME | AMDGCN_DS_GWS_INIT | AMDGCN_DS_GWS_BARRIER
        | AMDGCN_DS_GWS_SEMA_BR | AMDGCN_LOAD_TO_LDS | AMDGCN_GLOBAL_LOAD_LDS => {
            row(&[VGPR, Uniform])
        }
        AMDGCN_DS_GWS_SEMA_V | AMDGCN_DS_GWS_SEMA_P | AMDGCN_DS_GWS_SEMA_RELEASE_ALL
        | AMDGCN_TENSOR_LOAD_TO_LDS | AMDGCN_TENSOR_LOAD_TO_LDS_D2 | AMDGCN_TENSOR_STORE_FROM_LDS
        | AMDGCN_TENSOR_STORE_FROM_LDS_D2 => row(&[Uniform]),
        AMDGCN_DS_ORDERED_ADD | AMDGCN_DS_ORDERED_SWAP => row(&[VGPR, Uniform, VGPR]),
        AMDGCN_CLUSTER_LOAD_B32 | AMDGCN_CLUSTER_LOAD_B64 | AMDGCN_CLUSTER_LOAD_B128 => {
            row(&[VGPR, VGPR, Uniform])
        }
        AMDGCN_RAW_BUFFER_LOAD_LDS | AMDGCN_RAW_PTR_BUFFER_LOAD_LDS => {
            row(&[Uniform, Uniform, VGPR, Uniform])
        }
        AMDGCN_STRUCT_BUFFER_LOAD_LDS | AMDGCN_STRUCT_PTR_BUFFER_LOAD_LDS => {
            row(&[Uniform, Uniform, VGPR, VGPR, Uniform])
        }
        AMDGCN_S_PREFETCH_DATA if node.source()?.ty.space()?.is_flat_or_global() => row(&[Uniform]),
        AMDGCN_S_PREFETCH_DATA => row(&[Any]).then(rewrite::erase),

        _ => of_family(mapper, node, callee)?,
    })
}

/// The intrinsics that come in many types and shapes, by the start of their names.
#[rustfmt::skip]
fn of_family(mapper: &Mapper, node: &Node, callee: Intrinsic) -> Option<Mapping> {
    use Need::{Any, Uniform};
    let name = callee.name().strip_prefix("llvm.amdgcn.")?;
    let is = |families: &[&str]| families.iter().any(|family| name.starts_with(family));
    Some(if is(&[
        "cvt.", "fdot2", "sdot", "udot", "sudot", "dot4.", "wmma.", "swmmac.", "sat.pk4.",
        "ashr.pk.", "perm.pk16.", "add.max.", "add.min.", "pk.add.", "ds.bvh.stack.", "ds.load.tr",
        "ds.read.tr", "global.load.tr", "global.load.monitor.", "flat.load.monitor.",
    ]) {
        Mapping::per_lane()
    } else if is(&["mfma.", "smfmac."]) {
        let accumulator = accumulator(mapper, node)?;
        Mapping::of(&[accumulator, VGPR, VGPR, accumulator, VGPR])
    } else if is(&["wave.reduce."]) {
        Mapping::of(&[SGPR, Need::In(mapper.unit(node))])
    } else if is(&["global.load.async.", "global.store.async.", "cluster.load.async."]) {
        Mapping::of(&[VGPR, Any, Uniform])
    } else if name.contains("buffer.atomic") {
        return None;
    } else if is(&["raw."]) {
        // Loads and stores that the legalizer has not seen.
        Mapping::of(&[VGPR, Any, VGPR, Any])
    } else if is(&["struct."]) {
        Mapping::of(&[VGPR, Any, VGPR, VGPR, Any])
    } else {
        return None;
    })
}

/// llc gives the selector that is source `nth` the bank of the source before it.
fn selector(mapper: &Mapper, node: &Node, nth: usize) -> Option<Need> {
    Some(Need::Stray(mapper.bank(*node.srcs.get(nth - 1)?)?))
}

/// From gfx90a on, a matrix accumulates in VGPRs if the function asks for too few AGPRs.
fn accumulator(mapper: &Mapper, node: &Node) -> Option<Need> {
    let agprs = mapper.cx.ir.attributes.pair("amdgpu-agpr-alloc").map_or(u32::MAX, |(min, _)| min);
    let is_short = mapper.cx.target.has_gfx90a_insts() && agprs < node.result()?.bits() / DWORD;
    Some(Need::In(if is_short { Vgpr } else { Agpr }))
}
