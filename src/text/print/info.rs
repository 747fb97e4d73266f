//! `machineFunctionInfo`.

use super::Printer;
use crate::mir::{Argument, ArgumentPlace, FrameIndex, Info, Mode};
use crate::text::spelling::ARGUMENTS;
use crate::text::yaml::Writer;

impl Printer<'_> {
    pub(super) fn info(&self, w: &mut Writer) {
        let (info, default) = (&self.func.info, Info::default());
        w.entry("explicitKernArgSize", info.explicit_kernarg_size);
        w.always("maxKernArgAlign", info.max_kernarg_align);
        w.entry("ldsSize", info.lds_size);
        w.entry("gdsSize", info.gds_size);
        w.entry("dynLDSAlign", info.dyn_lds_align);
        w.entry("isEntryFunction", info.is_entry_function);
        // llc never sets this when it prints, not even for a chain function.
        w.entry("isChainFunction", false);
        w.entry("noSignedZerosFPMath", info.no_signed_zeros_fp_math);
        w.entry("memoryBound", info.memory_bound);
        w.entry("waveLimiter", info.wave_limiter);
        w.entry("hasSpilledSGPRs", info.has_spilled_sgprs);
        w.entry("hasSpilledVGPRs", info.has_spilled_vgprs);
        w.entry("numWaveDispatchSGPRs", info.num_wave_dispatch_sgprs);
        w.entry("numWaveDispatchVGPRs", info.num_wave_dispatch_vgprs);
        w.field("scratchRSrcReg", info.scratch_rsrc, default.scratch_rsrc);
        w.field("frameOffsetReg", info.frame_pointer, default.frame_pointer);
        w.field("stackPtrOffsetReg", info.stack_pointer, default.stack_pointer);
        w.entry("bytesInStackArgArea", info.bytes_in_stack_arg_area);
        w.field("returnsVoid", info.returns_void, default.returns_void);
        if info.arguments != default.arguments {
            let given =
                ARGUMENTS.iter().filter_map(|&(key, value)| Some((key, info.arguments[value]?)));
            w.mapping("argumentInfo", |w| given.for_each(|(key, value)| argument(w, key, value)));
        }
        w.entry("psInputAddr", info.ps_input_addr);
        w.entry("psInputEnable", info.ps_input_enable);
        w.field(
            "maxMemoryClusterDWords",
            info.max_memory_cluster_dwords,
            default.max_memory_cluster_dwords,
        );
        if w.shows_defaults() || info.mode != default.mode {
            w.mapping("mode", |w| mode(w, info.mode));
        }
        w.entry("highBitsOf32BitAddress", info.high_bits_of_32bit_address);
        w.entry("occupancy", info.occupancy);
        if self.cx.release.knows_key("spillPhysVGPRs") {
            w.list_if_any("spillPhysVGPRs", &info.spill_phys_vgprs, |w, &reg| w.scalar(reg));
        }
        w.list_if_any("wwmReservedRegs", &info.wwm_reserved_regs, |w, &reg| w.scalar(reg));
        if let Some(slot) = info.scavenge_slot {
            w.always("scavengeFI", self.scavenge_slot(slot));
        }
        w.entry("vgprForAGPRCopy", info.vgpr_for_agpr_copy);
        w.entry("sgprForEXECCopy", info.sgpr_for_exec_copy);
        w.entry("longBranchReservedReg", info.long_branch_reserved_reg);
        w.entry("hasInitWholeWave", info.has_init_whole_wave);
        w.entry("dynamicVGPRBlockSize", info.dynamic_vgpr_block_size);
        w.entry("scratchReservedForDynamicVGPRs", info.scratch_reserved_for_dynamic_vgprs);
        w.entry("numKernargPreloadSGPRs", info.num_kernarg_preload_sgprs);
        w.entry("isWholeWaveFunction", info.is_whole_wave_function);
    }

    /// Unlike any other reference to an object, this one has no name.
    fn scavenge_slot(&self, slot: FrameIndex) -> String {
        let kind = if matches!(slot, FrameIndex::Fixed(_)) { "fixed-stack" } else { "stack" };
        format!("%{kind}.{}", self.func.frame.printed_id(slot))
    }
}

fn argument(w: &mut Writer, key: &str, Argument { place, mask }: Argument) {
    w.key(key);
    w.flow_mapping(|w| {
        match place {
            ArgumentPlace::Register(reg) => w.always("reg", reg),
            ArgumentPlace::Stack(offset) => w.always("offset", offset),
        }
        if let Some(mask) = mask {
            w.always("mask", mask);
        }
    });
}

fn mode(w: &mut Writer, mode: Mode) {
    w.field("ieee", mode.ieee, true);
    w.field("dx10-clamp", mode.dx10_clamp, true);
    w.field("fp32-input-denormals", mode.fp32_input_denormals, true);
    w.field("fp32-output-denormals", mode.fp32_output_denormals, true);
    w.field("fp64-fp16-input-denormals", mode.fp64_fp16_input_denormals, true);
    w.field("fp64-fp16-output-denormals", mode.fp64_fp16_output_denormals, true);
}
