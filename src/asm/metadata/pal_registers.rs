//! The hardware's shader stages, and the numbers and names of the registers that set them up.

use crate::target::CallingConv;

pub const PS_INPUT_ENA: u32 = 0xa1b3;
pub const PS_INPUT_ADDR: u32 = 0xa1b4;
const PS_IN_CONTROL: u32 = 0xa1b6;
const SHADER_STAGES_EN: u32 = 0xa2d5;
const DISPATCH_INITIATOR: u32 = 0x2e00;

pub struct Stage {
    pub key: &'static str,
    /// Its place in the pipeline.
    pub number: u32,
    /// Its `PGM_RSRC2` is the next register.
    pub rsrc1: u32,
    /// The register and the bit that give it waves of 32 lanes.
    pub wave32: Option<(u32, u32)>,
}

impl Stage {
    #[rustfmt::skip]
    pub fn of(convention: CallingConv) -> &'static Self {
        use CallingConv::*;
        match convention {
            Ls => &Self { key: ".ls", number: 0, rsrc1: 0x2d4a, wave32: None },
            Hs => &Self { key: ".hs", number: 1, rsrc1: 0x2d0a, wave32: Some((SHADER_STAGES_EN, 21)) },
            Es => &Self { key: ".es", number: 2, rsrc1: 0x2cca, wave32: None },
            Gs => &Self { key: ".gs", number: 3, rsrc1: 0x2c8a, wave32: Some((SHADER_STAGES_EN, 22)) },
            Vs => &Self { key: ".vs", number: 4, rsrc1: 0x2c4a, wave32: Some((SHADER_STAGES_EN, 23)) },
            Ps => &Self { key: ".ps", number: 5, rsrc1: 0x2c0a, wave32: Some((PS_IN_CONTROL, 15)) },
            _ => &Self { key: ".cs", number: 6, rsrc1: 0x2e12, wave32: Some((DISPATCH_INITIATOR, 15)) },
        }
    }
}

pub fn name(register: u64) -> Option<String> {
    let single = SINGLE.iter().find(|&&(number, _)| number == register);
    single.map(|(_, name)| name.to_string()).or_else(|| {
        let (first, _, name) =
            ARRAYS.iter().find(|&&(first, count, _)| (first..first + count).contains(&register))?;
        Some(format!("{name}_{}", register - first))
    })
}

/// The first of each, and how many there are.
#[rustfmt::skip]
const ARRAYS: &[(u64, u64, &str)] = &[
    (0x2c0c, 32, "SPI_SHADER_USER_DATA_PS"), (0x2c32, 4, "SPI_SHADER_USER_ACCUM_PS"),
    (0x2c4c, 32, "SPI_SHADER_USER_DATA_VS"), (0x2c72, 4, "SPI_SHADER_USER_ACCUM_VS"),
    (0x2c8c, 32, "SPI_SHADER_USER_DATA_GS"), (0x2cb2, 4, "SPI_SHADER_USER_ACCUM_ESGS"),
    (0x2ccc, 32, "SPI_SHADER_USER_DATA_ES"), (0x2d0c, 32, "SPI_SHADER_USER_DATA_HS"),
    (0x2d32, 4, "SPI_SHADER_USER_ACCUM_LSHS"), (0x2d4c, 16, "SPI_SHADER_USER_DATA_LS"),
    (0x2e24, 4, "COMPUTE_USER_ACCUM"), (0x2e40, 16, "COMPUTE_USER_DATA"),
    (0xa191, 32, "SPI_PS_INPUT_CNTL"),
];

#[rustfmt::skip]
const SINGLE: &[(u64, &str)] = &[
    (0x2c06, "SPI_SHADER_PGM_CHKSUM_PS"), (0x2c07, "SPI_SHADER_PGM_RSRC3_PS"),
    (0x2c0a, "SPI_SHADER_PGM_RSRC1_PS"), (0x2c0b, "SPI_SHADER_PGM_RSRC2_PS"),
    (0x2c45, "SPI_SHADER_PGM_CHKSUM_VS"), (0x2c46, "SPI_SHADER_PGM_RSRC3_VS"),
    (0x2c4a, "SPI_SHADER_PGM_RSRC1_VS"), (0x2c4b, "SPI_SHADER_PGM_RSRC2_VS"),
    (0x2c80, "SPI_SHADER_PGM_CHKSUM_GS"), (0x2c81, "SPI_SHADER_PGM_RSRC4_GS"),
    (0x2c87, "SPI_SHADER_PGM_RSRC3_GS"), (0x2c88, "SPI_SHADER_PGM_LO_GS"),
    (0x2c8a, "SPI_SHADER_PGM_RSRC1_GS"), (0x2c8b, "SPI_SHADER_PGM_RSRC2_GS"),
    (0x2cc7, "SPI_SHADER_PGM_RSRC3_ES"), (0x2cca, "SPI_SHADER_PGM_RSRC1_ES"),
    (0x2ccb, "SPI_SHADER_PGM_RSRC2_ES"), (0x2d00, "SPI_SHADER_PGM_CHKSUM_HS"),
    (0x2d07, "SPI_SHADER_PGM_RSRC3_HS"), (0x2d0a, "SPI_SHADER_PGM_RSRC1_HS"),
    (0x2d0b, "SPI_SHADER_PGM_RSRC2_HS"), (0x2d47, "SPI_SHADER_PGM_RSRC3_LS"),
    (0x2d4a, "SPI_SHADER_PGM_RSRC1_LS"), (0x2d4b, "SPI_SHADER_PGM_RSRC2_LS"),
    (0x2e00, "COMPUTE_DISPATCH_INITIATOR"), (0x2e07, "COMPUTE_NUM_THREAD_X"),
    (0x2e08, "COMPUTE_NUM_THREAD_Y"), (0x2e09, "COMPUTE_NUM_THREAD_Z"),
    (0x2e12, "COMPUTE_PGM_RSRC1"), (0x2e13, "COMPUTE_PGM_RSRC2"), (0x2e18, "COMPUTE_TMPRING_SIZE"),
    (0x2e28, "COMPUTE_PGM_RSRC3"), (0x2e2a, "COMPUTE_SHADER_CHKSUM"), (0xa08f, "CB_SHADER_MASK"),
    (0xa1b1, "SPI_VS_OUT_CONFIG"), (0xa1b3, "SPI_PS_INPUT_ENA"), (0xa1b4, "SPI_PS_INPUT_ADDR"),
    (0xa1b5, "SPI_INTERP_CONTROL_0"), (0xa1b6, "SPI_PS_IN_CONTROL"), (0xa1b8, "SPI_BARYC_CNTL"),
    (0xa1ba, "SPI_TMPRING_SIZE"), (0xa1c2, "SPI_SHADER_IDX_FORMAT"),
    (0xa1c3, "SPI_SHADER_POS_FORMAT"), (0xa1c4, "SPI_SHADER_Z_FORMAT"),
    (0xa1c5, "SPI_SHADER_COL_FORMAT"), (0xa1ff, "GE_MAX_OUTPUT_PER_SUBGROUP"),
    (0xa203, "DB_SHADER_CONTROL"), (0xa204, "PA_CL_CLIP_CNTL"), (0xa206, "PA_CL_VTE_CNTL"),
    (0xa207, "PA_CL_VS_OUT_CNTL"), (0xa210, "PA_STEREO_CNTL"), (0xa286, "VGT_HOS_MAX_TESS_LEVEL"),
    (0xa287, "VGT_HOS_MIN_TESS_LEVEL"), (0xa290, "VGT_GS_MODE"), (0xa291, "VGT_GS_ONCHIP_CNTL"),
    (0xa293, "PA_SC_MODE_CNTL_1"), (0xa297, "VGT_GS_PER_VS"), (0xa298, "VGT_GSVS_RING_OFFSET_1"),
    (0xa299, "VGT_GSVS_RING_OFFSET_2"), (0xa29a, "VGT_GSVS_RING_OFFSET_3"),
    (0xa29b, "VGT_GS_OUT_PRIM_TYPE"), (0xa2a1, "VGT_PRIMITIVEID_EN"),
    (0xa2a5, "VGT_GS_MAX_PRIMS_PER_SUBGROUP"), (0xa2aa, "IA_MULTI_VGT_PARAM"),
    (0xa2ab, "VGT_ESGS_RING_ITEMSIZE"), (0xa2ac, "VGT_GSVS_RING_ITEMSIZE"),
    (0xa2ad, "VGT_REUSE_OFF"), (0xa2b5, "VGT_STRMOUT_VTX_STRIDE_0"),
    (0xa2b9, "VGT_STRMOUT_VTX_STRIDE_1"), (0xa2bd, "VGT_STRMOUT_VTX_STRIDE_2"),
    (0xa2c1, "VGT_STRMOUT_VTX_STRIDE_3"), (0xa2ce, "VGT_GS_MAX_VERT_OUT"),
    (0xa2d3, "GE_NGG_SUBGRP_CNTL"), (0xa2d5, "VGT_SHADER_STAGES_EN"), (0xa2d6, "VGT_LS_HS_CONFIG"),
    (0xa2d7, "VGT_GS_VERT_ITEMSIZE"), (0xa2d8, "VGT_GS_VERT_ITEMSIZE_1"),
    (0xa2d9, "VGT_GS_VERT_ITEMSIZE_2"), (0xa2da, "VGT_GS_VERT_ITEMSIZE_3"),
    (0xa2db, "VGT_TF_PARAM"), (0xa2e4, "VGT_GS_INSTANCE_CNT"), (0xa2e5, "VGT_STRMOUT_CONFIG"),
    (0xa2e6, "VGT_STRMOUT_BUFFER_CONFIG"), (0xa2f8, "PA_SC_AA_CONFIG"), (0xa2f9, "PA_SU_VTX_CNTL"),
    (0xa310, "PA_SC_SHADER_CONTROL"), (0xa313, "PA_SC_CONSERVATIVE_RASTERIZATION_CNTL"),
    (0xa316, "VGT_VERTEX_REUSE_BLOCK_CNTL"), (0xc258, "IA_MULTI_VGT_PARAM_PIPED"),
    (0xc25f, "GE_STEREO_CNTL"), (0xc262, "GE_USER_VGPR_EN"),
];
