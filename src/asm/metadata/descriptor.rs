//! The `.amdhsa_kernel` block, from which the assembler builds a kernel descriptor.

use super::Entry;
use crate::asm::resources::{Expr, Figure, Kernargs, Usage, has_wgps};
use crate::asm::stream::{Stream, emit};
use crate::target::{Generation, feature};

const EXCEPTIONS: [&str; 7] = [
    "exception_fp_ieee_invalid_op",
    "exception_fp_denorm_src",
    "exception_fp_ieee_div_zero",
    "exception_fp_ieee_overflow",
    "exception_fp_ieee_underflow",
    "exception_fp_ieee_inexact",
    "exception_int_div_zero",
];

/// The bit of the kernel's properties that says its stack is dynamic.
const DYNAMIC_STACK: u32 = 11;

/// `xnack` is the module's setting, if its processor has one.
pub fn kernel_descriptor(
    out: &mut Stream,
    usage: &Usage,
    name: &str,
    entry: &Entry,
    xnack: Option<bool>,
) {
    use Generation::*;
    let Entry { index, profile, program, .. } = entry;
    let (cx, target, inputs) = (&profile.cx, profile.cx.target, program.inputs);
    let (generation, version) = (target.generation(), cx.code_object_version());
    let sets_up_scratch = !target.has_architected_flat_scratch();
    let preloads = target.has(feature::KERNARG_PRELOAD);
    let bit = |is_set: bool| Expr::from(u32::from(is_set));
    let user_sgprs = [
        inputs.private_segment_buffer,
        inputs.dispatch_ptr,
        inputs.queue_ptr,
        inputs.kernarg_segment_ptr,
        inputs.dispatch_id,
        inputs.flat_scratch_init,
    ];
    let properties = user_sgprs.into_iter().rfold(0, |bits, is_set| bits << 1 | u32::from(is_set))
        | u32::from(target.is_wave32()) << 10;
    let properties = Expr::from(properties) | program.has_dynamic_stack.clone() << DYNAMIC_STACK;
    let (rsrc2, rsrc3) = (program.rsrc2(), program.rsrc3(target));
    let [x, y, z] = inputs.workgroup_ids.map(bit);
    // Each directive, whether this processor has it, and its value.
    let directives = [
        ("group_segment_fixed_size", true, profile.info.lds_size.into()),
        ("private_segment_fixed_size", true, program.scratch_bytes.clone()),
        ("kernarg_size", true, (Kernargs::of(cx).bytes as u32).into()),
        ("user_sgpr_count", true, program.user_sgprs.into()),
        ("user_sgpr_private_segment_buffer", sets_up_scratch, bit(inputs.private_segment_buffer)),
        ("user_sgpr_dispatch_ptr", true, bit(inputs.dispatch_ptr)),
        ("user_sgpr_queue_ptr", true, bit(inputs.queue_ptr)),
        ("user_sgpr_kernarg_segment_ptr", true, bit(inputs.kernarg_segment_ptr)),
        ("user_sgpr_dispatch_id", true, bit(inputs.dispatch_id)),
        ("user_sgpr_flat_scratch_init", sets_up_scratch, bit(inputs.flat_scratch_init)),
        (
            "user_sgpr_kernarg_preload_length",
            preloads,
            profile.info.num_kernarg_preload_sgprs.into(),
        ),
        ("user_sgpr_kernarg_preload_offset", preloads, 0.into()),
        ("user_sgpr_private_segment_size", true, 0.into()),
        ("wavefront_size32", generation >= Gfx10, bit(target.is_wave32())),
        ("uses_dynamic_stack", version >= 5, properties.field(DYNAMIC_STACK, 1)),
        ("enable_private_segment", !sets_up_scratch, rsrc2.clone().field(0, 1)),
        ("system_sgpr_private_segment_wavefront_offset", sets_up_scratch, rsrc2.field(0, 1)),
        ("system_sgpr_workgroup_id_x", true, x),
        ("system_sgpr_workgroup_id_y", true, y),
        ("system_sgpr_workgroup_id_z", true, z),
        ("system_sgpr_workgroup_info", true, 0.into()),
        ("system_vgpr_workitem_id", true, inputs.last_workitem_id.into()),
        ("next_free_vgpr", true, program.claimed_vgprs.clone()),
        ("next_free_sgpr", true, program.claimed_sgprs.clone() - program.hidden_sgprs.clone()),
        ("accum_offset", target.has_gfx90a_insts(), (rsrc3.clone().field(0, 6) + 1) * 4),
        ("named_barrier_count", target.has_gfx1250_insts(), rsrc3.field(14, 3)),
        ("reserve_vcc", true, Figure::UsesVcc.of(*index)),
        (
            "reserve_flat_scratch",
            generation >= Gfx7 && sets_up_scratch,
            Figure::UsesFlatScratch.of(*index),
        ),
        ("reserve_xnack_mask", version < 6 && xnack.is_some(), bit(xnack == Some(true))),
        ("float_round_mode_32", true, 0.into()),
        ("float_round_mode_16_64", true, 0.into()),
        ("float_denorm_mode_32", true, (program.float_mode >> 4 & 3).into()),
        ("float_denorm_mode_16_64", true, (program.float_mode >> 6).into()),
        ("dx10_clamp", generation < Gfx12, bit(program.dx10_clamp)),
        ("ieee_mode", generation < Gfx12, bit(program.ieee_mode)),
        ("fp16_overflow", generation >= Gfx9, 0.into()),
        ("tg_split", target.has_gfx90a_insts(), bit(target.has(feature::TGSPLIT))),
        ("workgroup_processor_mode", has_wgps(target), bit(program.wgp_mode)),
        ("memory_ordered", generation >= Gfx10, bit(program.is_ordered)),
        ("forward_progress", generation >= Gfx10, bit(program.is_ordered)),
        ("shared_vgpr_count", matches!(generation, Gfx10 | Gfx11), 0.into()),
        ("inst_pref_size", generation >= Gfx11, program.prefetched_lines.into()),
        ("round_robin_scheduling", generation >= Gfx12, 0.into()),
    ];
    emit!(out, "\t.amdhsa_kernel {name}");
    let exceptions = EXCEPTIONS.map(|directive| (directive, true, Expr::default()));
    for (directive, _, value) in directives.iter().chain(&exceptions).filter(|row| row.1) {
        emit!(out, "\t\t.amdhsa_{directive} {}", value.folded(usage));
    }
    emit!(out, "\t.end_amdhsa_kernel");
}
