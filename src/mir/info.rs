//! The AMDGPU part of a function's state: the header's `machineFunctionInfo`.

use std::ops::{Index, IndexMut};

use super::{Align, FrameIndex};
use crate::target::{PhysReg, reg};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Info {
    pub explicit_kernarg_size: u64,
    pub max_kernarg_align: Align,
    pub lds_size: u32,
    pub gds_size: u32,
    pub dyn_lds_align: Align,
    /// llc believes the header here, even against the calling convention.
    pub is_entry_function: bool,
    pub no_signed_zeros_fp_math: bool,
    pub memory_bound: bool,
    pub wave_limiter: bool,
    pub has_spilled_sgprs: bool,
    pub has_spilled_vgprs: bool,
    pub num_wave_dispatch_sgprs: u32,
    pub num_wave_dispatch_vgprs: u32,
    pub scratch_rsrc: PhysReg,
    pub frame_pointer: PhysReg,
    pub stack_pointer: PhysReg,
    pub bytes_in_stack_arg_area: u32,
    pub returns_void: bool,
    pub arguments: Arguments,
    /// How many SGPRs the arguments that the header lists take, of each kind.
    pub num_user_sgprs: u32,
    pub num_system_sgprs: u32,
    pub ps_input_addr: u32,
    pub ps_input_enable: u32,
    pub max_memory_cluster_dwords: u32,
    pub mode: Mode,
    pub high_bits_of_32bit_address: u32,
    pub occupancy: u32,
    /// The VGPRs whose lanes hold spilled SGPRs.
    pub spill_phys_vgprs: Vec<PhysReg>,
    pub wwm_reserved_regs: Vec<PhysReg>,
    /// The scavenger's emergency slot.
    pub scavenge_slot: Option<FrameIndex>,
    pub vgpr_for_agpr_copy: Option<PhysReg>,
    pub sgpr_for_exec_copy: Option<PhysReg>,
    pub long_branch_reserved_reg: Option<PhysReg>,
    pub has_init_whole_wave: bool,
    pub dynamic_vgpr_block_size: u32,
    pub scratch_reserved_for_dynamic_vgprs: u32,
    pub num_kernarg_preload_sgprs: u32,
    pub is_whole_wave_function: bool,
}

/// What each key is worth when `machineFunctionInfo` leaves it out.
impl Default for Info {
    fn default() -> Self {
        Self {
            explicit_kernarg_size: 0,
            max_kernarg_align: Align::BYTE,
            lds_size: 0,
            gds_size: 0,
            dyn_lds_align: Align::BYTE,
            is_entry_function: false,
            no_signed_zeros_fp_math: false,
            memory_bound: false,
            wave_limiter: false,
            has_spilled_sgprs: false,
            has_spilled_vgprs: false,
            num_wave_dispatch_sgprs: 0,
            num_wave_dispatch_vgprs: 0,
            scratch_rsrc: reg::PRIVATE_RSRC_REG,
            frame_pointer: reg::FP_REG,
            stack_pointer: reg::SP_REG,
            bytes_in_stack_arg_area: 0,
            returns_void: true,
            arguments: Arguments::default(),
            num_user_sgprs: 0,
            num_system_sgprs: 0,
            ps_input_addr: 0,
            ps_input_enable: 0,
            max_memory_cluster_dwords: 8,
            mode: Mode::default(),
            high_bits_of_32bit_address: 0,
            occupancy: 0,
            spill_phys_vgprs: Vec::new(),
            wwm_reserved_regs: Vec::new(),
            scavenge_slot: None,
            vgpr_for_agpr_copy: None,
            sgpr_for_exec_copy: None,
            long_branch_reserved_reg: None,
            has_init_whole_wave: false,
            dynamic_vgpr_block_size: 0,
            scratch_reserved_for_dynamic_vgprs: 0,
            num_kernarg_preload_sgprs: 0,
            is_whole_wave_function: false,
        }
    }
}

/// The floating-point mode register on entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode {
    pub ieee: bool,
    pub dx10_clamp: bool,
    pub fp32_input_denormals: bool,
    pub fp32_output_denormals: bool,
    pub fp64_fp16_input_denormals: bool,
    pub fp64_fp16_output_denormals: bool,
}

impl Default for Mode {
    fn default() -> Self {
        Self {
            ieee: true,
            dx10_clamp: true,
            fp32_input_denormals: true,
            fp32_output_denormals: true,
            fp64_fp16_input_denormals: true,
            fp64_fp16_output_denormals: true,
        }
    }
}

/// A value that the hardware or the caller provides unasked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Preloaded {
    PrivateSegmentBuffer,
    DispatchPtr,
    QueuePtr,
    KernargSegmentPtr,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
    FirstKernargPreload,
    WorkGroupIdX,
    WorkGroupIdY,
    WorkGroupIdZ,
    WorkGroupInfo,
    LdsKernelId,
    PrivateSegmentWaveByteOffset,
    ImplicitArgPtr,
    ImplicitBufferPtr,
    WorkItemIdX,
    WorkItemIdY,
    WorkItemIdZ,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Argument {
    pub place: ArgumentPlace,
    /// The bits that hold it, where several share a place.
    pub mask: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArgumentPlace {
    Register(PhysReg),
    Stack(u32),
}

/// Where each preloaded value arrives.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Arguments([Option<Argument>; Preloaded::WorkItemIdZ as usize + 1]);

impl Arguments {
    pub fn register(&self, value: Preloaded) -> Option<PhysReg> {
        match self[value]?.place {
            ArgumentPlace::Register(reg) => Some(reg),
            ArgumentPlace::Stack(_) => None,
        }
    }

    /// Whether each value that `other` has arrives here in the same place.
    pub fn includes(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).all(|(own, other)| other.is_none() || own == other)
    }
}

impl Index<Preloaded> for Arguments {
    type Output = Option<Argument>;

    fn index(&self, value: Preloaded) -> &Option<Argument> {
        &self.0[value as usize]
    }
}

impl IndexMut<Preloaded> for Arguments {
    fn index_mut(&mut self, value: Preloaded) -> &mut Option<Argument> {
        &mut self.0[value as usize]
    }
}
