//! The part of `machineFunctionInfo` that follows from the IR function and the target.

use crate::mir::{Align, Argument, ArgumentPlace, Context, Info, Mode, Preloaded};
use crate::target::abi::{FRAME_POINTER, STACK_POINTER};
use crate::target::{Bank, CallingConv, Generation, Os, PhysReg, reg};

pub fn has_ieee_mode(cx: &Context) -> bool {
    cx.target.generation() < Generation::Gfx12
}

fn sgprs(first: u32, count: u32) -> PhysReg {
    PhysReg::tuple(Bank::Sgpr, first, count).unwrap_or(PhysReg::NONE)
}

fn in_register(reg: PhysReg) -> Option<Argument> {
    Some(Argument { place: ArgumentPlace::Register(reg), mask: None })
}

/// What the calling convention and the target settle before any header is read.
pub fn of_any_function(cx: &Context) -> Info {
    let (target, convention) = (cx.target, cx.ir.calling_conv);
    let mut info = Info { is_entry_function: convention.is_entry(), ..Info::default() };
    if convention.is_chain() {
        (info.stack_pointer, info.scratch_rsrc) = (STACK_POINTER, sgprs(48, 4));
    } else if !convention.is_entry() {
        (info.stack_pointer, info.frame_pointer) = (STACK_POINTER, FRAME_POINTER);
        if !matches!(convention, CallingConv::Gfx | CallingConv::GfxWholeWave) {
            set_fixed_arguments(&mut info);
        }
        if !target.uses_flat_scratch() {
            info.scratch_rsrc = sgprs(0, 4);
        }
    } else if matches!(convention, CallingConv::Hs | CallingConv::Gs)
        && target.generation() >= Generation::Gfx9
        && !target.has_architected_flat_scratch()
    {
        info.arguments[Preloaded::PrivateSegmentWaveByteOffset] = in_register(PhysReg::sgpr(5));
    }
    if info.scratch_rsrc != reg::PRIVATE_RSRC_REG {
        info.arguments[Preloaded::PrivateSegmentBuffer] = in_register(info.scratch_rsrc);
    }
    if target.copies_agprs_through_vgpr() {
        info.vgpr_for_agpr_copy = Some(PhysReg::vgpr(cx.max_vgprs().saturating_sub(1)));
    }
    info.mode.ieee = !convention.is_shader();
    info.dynamic_vgpr_block_size = cx.dynamic_vgpr_block_size().unwrap_or(0);
    info.is_whole_wave_function = convention == CallingConv::GfxWholeWave;
    info
}

/// Where an ordinary function finds its implicit arguments.
fn set_fixed_arguments(info: &mut Info) {
    use Preloaded::*;
    for (value, first, count) in [
        (PrivateSegmentBuffer, 0, 4),
        (DispatchPtr, 4, 2),
        (QueuePtr, 6, 2),
        (ImplicitArgPtr, 8, 2),
        (DispatchId, 10, 2),
        (WorkGroupIdX, 12, 1),
        (WorkGroupIdY, 13, 1),
        (WorkGroupIdZ, 14, 1),
        (LdsKernelId, 15, 1),
    ] {
        info.arguments[value] = in_register(sgprs(first, count));
    }
    for (value, shift) in [(WorkItemIdX, 0), (WorkItemIdY, 10), (WorkItemIdZ, 20)] {
        let place = ArgumentPlace::Register(PhysReg::vgpr(31));
        info.arguments[value] = Some(Argument { place, mask: Some(0x3ff << shift) });
    }
}

/// The state of a function that the IR module defines and the file has no document for.
pub fn of_new_function(cx: &Context) -> Info {
    let (attributes, convention) = (&cx.ir.attributes, cx.ir.calling_conv);
    let mut info = of_any_function(cx);
    if convention.is_kernel() {
        for parameter in cx.ir.parameters.iter().filter(|parameter| !parameter.is_hidden) {
            let offset =
                parameter.alignment.round_up(info.explicit_kernarg_size).unwrap_or(u64::MAX);
            info.explicit_kernarg_size = offset.saturating_add(parameter.size);
            info.max_kernarg_align = info.max_kernarg_align.max(parameter.alignment);
        }
    }
    if convention.is_entry() {
        let of_implicit_arguments =
            Align::covering(if cx.target.os() == Os::AmdHsa { 8 } else { 4 });
        info.max_kernarg_align = info.max_kernarg_align.max(of_implicit_arguments);
    }
    if convention == CallingConv::Ps {
        info.ps_input_addr = attributes.integer("InitialPSInputAddr").unwrap_or(0);
    }
    info.lds_size = attributes.pair("amdgpu-lds-size").map_or(0, |(least, _)| least);
    info.gds_size = attributes.integer("amdgpu-gds-size").unwrap_or(0);
    info.no_signed_zeros_fp_math = attributes.is_true("no-signed-zeros-fp-math");
    info.memory_bound = attributes.is_true("amdgpu-memory-bound");
    info.wave_limiter = attributes.is_true("amdgpu-wave-limiter");
    info.high_bits_of_32bit_address =
        attributes.integer("amdgpu-32bit-address-high-bits").unwrap_or(0);
    let cluster = attributes.integer("amdgpu-max-memory-cluster-dwords");
    info.max_memory_cluster_dwords = cluster.unwrap_or(info.max_memory_cluster_dwords);
    info.occupancy = cx.initial_occupancy(info.lds_size);
    set_mode(cx, &mut info.mode);
    info
}

fn set_mode(cx: &Context, mode: &mut Mode) {
    let get = |key| cx.ir.attributes.get(key).filter(|value| !value.is_empty());
    if has_ieee_mode(cx) {
        mode.ieee = get("amdgpu-ieee").map_or(mode.ieee, |value| value == "true");
        mode.dx10_clamp = get("amdgpu-dx10-clamp").is_none_or(|value| value == "true");
    }
    let denormals = |value: Option<&str>| {
        let value = value.unwrap_or("ieee");
        let (output, input) = value.split_once(',').unwrap_or((value, value));
        (output != "preserve-sign", input != "preserve-sign")
    };
    let all = get("denormal-fp-math");
    (mode.fp32_output_denormals, mode.fp32_input_denormals) =
        denormals(get("denormal-fp-math-f32").or(all));
    (mode.fp64_fp16_output_denormals, mode.fp64_fp16_input_denormals) = denormals(all);
}
