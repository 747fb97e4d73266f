//! What Mesa reads: pairs of registers and values before each function, and a kernel's
//! `amd_kernel_code_t`.

use super::Entry;
use super::pal_registers::{PS_INPUT_ADDR, PS_INPUT_ENA, Stage};
use crate::asm::module::isa_version;
use crate::asm::resources::{Expr, Kernargs, Usage};
use crate::asm::stream::{Stream, emit};
use crate::target::{CallingConv, Generation};

const COMPUTE_TMPRING_SIZE: u32 = 0x2e18;
const SPI_TMPRING_SIZE: u32 = 0xa1ba;
/// Not registers, but a place for each count.
const SPILLED_SGPRS: u32 = 1;
const SPILLED_VGPRS: u32 = 2;

pub fn configuration(out: &mut Stream, usage: &Usage, Entry { profile, program, .. }: &Entry) {
    let (target, convention) = (profile.cx.target, profile.cx.ir.calling_conv);
    let mut set = |register: u32, value: Expr| {
        emit!(out, "\t.long\t{}", register * 4);
        let value = value.value(usage).map_or(value, Expr::Number);
        emit!(out, "\t.long\t{}", value.display(usage));
    };
    let most_blocks = match target.generation() {
        Generation::Gfx12 => 0x3ffff,
        Generation::Gfx11 => 0x7fff,
        _ => 0x1fff,
    };
    let (rsrc1, scratch) =
        (Stage::of(convention).rsrc1, (program.scratch_blocks.clone() & most_blocks) << 12);
    if convention.is_compute() {
        set(rsrc1, program.rsrc1(target, convention));
        set(rsrc1 + 1, program.rsrc2());
        set(COMPUTE_TMPRING_SIZE, scratch);
    } else {
        set(
            rsrc1,
            (program.vgpr_blocks.clone() & 0x3f) << 0 | (program.sgpr_blocks.clone() & 0xf) << 6,
        );
        set(SPI_TMPRING_SIZE, scratch);
    }
    if convention == CallingConv::Ps {
        set(rsrc1 + 1, ((program.extra_lds_blocks(target) & 0xff) << 8).into());
        set(PS_INPUT_ENA, profile.info.ps_input_enable.into());
        set(PS_INPUT_ADDR, profile.info.ps_input_addr.into());
    }
    set(SPILLED_SGPRS, profile.spilled_sgprs.into());
    set(SPILLED_VGPRS, profile.spilled_vgprs.into());
}

/// The fields of `COMPUTE_PGM_RSRC1` and `COMPUTE_PGM_RSRC2`, each with its first bit and its width.
#[rustfmt::skip]
const RSRC_FIELDS: [&[(&str, u32, u32)]; 2] = [
    &[
        ("granulated_workitem_vgpr_count", 0, 6), ("granulated_wavefront_sgpr_count", 6, 4),
        ("priority", 10, 2), ("float_mode", 12, 8), ("priv", 20, 1), ("enable_dx10_clamp", 21, 1),
        ("debug_mode", 22, 1), ("enable_ieee_mode", 23, 1), ("enable_wgp_mode", 29, 1),
        ("enable_mem_ordered", 30, 1), ("enable_fwd_progress", 31, 1),
    ],
    &[
        ("enable_sgpr_private_segment_wave_byte_offset", 0, 1), ("user_sgpr_count", 1, 5),
        ("enable_trap_handler", 6, 1), ("enable_sgpr_workgroup_id_x", 7, 1),
        ("enable_sgpr_workgroup_id_y", 8, 1), ("enable_sgpr_workgroup_id_z", 9, 1),
        ("enable_sgpr_workgroup_info", 10, 1), ("enable_vgpr_workitem_id", 11, 2),
        ("enable_exception_msb", 13, 2), ("granulated_lds_size", 15, 9), ("enable_exception", 24, 7),
    ],
];

pub fn kernel_code(out: &mut Stream, usage: &Usage, Entry { profile, program, .. }: &Entry) {
    let (target, inputs, kernargs) = (profile.cx.target, program.inputs, Kernargs::of(&profile.cx));
    let [major, minor, stepping] = isa_version(target.cpu());
    let bit = |is_set: bool| Expr::from(u32::from(is_set));
    let head = [
        ("amd_code_version_major", 1),
        ("amd_code_version_minor", 2),
        ("amd_machine_kind", 1),
        ("amd_machine_version_major", major),
        ("amd_machine_version_minor", minor),
        ("amd_machine_version_stepping", stepping),
        ("kernel_code_entry_byte_offset", 256),
        ("kernel_code_prefetch_byte_size", 0),
    ];
    let registers = [program.rsrc1(target, CallingConv::Kernel), program.rsrc2()];
    let of_registers = RSRC_FIELDS.into_iter().zip(&registers).flat_map(|(fields, register)| {
        let field = |shift: u32, width: u32| (register.clone() >> shift) & ((1 << width) - 1);
        fields.iter().map(move |&(name, shift, width)| (name, field(shift, width)))
    });
    let tail = [
        ("enable_sgpr_private_segment_buffer", bit(inputs.private_segment_buffer)),
        ("enable_sgpr_dispatch_ptr", bit(inputs.dispatch_ptr)),
        ("enable_sgpr_queue_ptr", bit(inputs.queue_ptr)),
        ("enable_sgpr_kernarg_segment_ptr", bit(inputs.kernarg_segment_ptr)),
        ("enable_sgpr_dispatch_id", bit(inputs.dispatch_id)),
        ("enable_sgpr_flat_scratch_init", bit(inputs.flat_scratch_init)),
        ("enable_sgpr_private_segment_size", 0.into()),
        ("enable_sgpr_grid_workgroup_count_x", 0.into()),
        ("enable_sgpr_grid_workgroup_count_y", 0.into()),
        ("enable_sgpr_grid_workgroup_count_z", 0.into()),
        ("enable_wavefront_size32", bit(target.is_wave32())),
        ("enable_ordered_append_gds", 0.into()),
        ("private_element_size", (target.private_element_bytes().ilog2() - 1).into()),
        ("is_ptr64", 1.into()),
        ("is_dynamic_callstack", program.has_dynamic_stack.clone()),
        ("is_debug_enabled", 0.into()),
        ("is_xnack_enabled", bit(target.xnack_enabled())),
        ("workitem_private_segment_byte_size", program.scratch_bytes.clone()),
        ("workgroup_group_segment_byte_size", profile.info.lds_size.into()),
        ("gds_segment_byte_size", 0.into()),
        ("kernarg_segment_byte_size", (kernargs.bytes as u32).into()),
        ("workgroup_fbarrier_count", 0.into()),
        ("wavefront_sgpr_count", program.sgprs.clone()),
        ("workitem_vgpr_count", program.total_vgprs.clone()),
        ("reserved_vgpr_first", 0.into()),
        ("reserved_vgpr_count", 0.into()),
        ("reserved_sgpr_first", 0.into()),
        ("reserved_sgpr_count", 0.into()),
        ("debug_wavefront_private_segment_offset_sgpr", 0.into()),
        ("debug_private_segment_buffer_sgpr", 0.into()),
        ("kernarg_segment_alignment", kernargs.alignment.bytes().max(16).ilog2().into()),
        ("group_segment_alignment", 4.into()),
        ("private_segment_alignment", 4.into()),
        ("wavefront_size", target.wave_size().ilog2().into()),
        ("call_convention", Expr::Number(-1)),
        ("runtime_loader_kernel_symbol", 0.into()),
    ];
    emit!(out, "\t.amd_kernel_code_t");
    let head = head.map(|(name, value)| (name, Expr::from(value)));
    for (name, value) in head.into_iter().chain(of_registers).chain(tail) {
        emit!(out, "\t\t{name} = {}", value.folded(usage));
    }
    emit!(out, "\t.end_amd_kernel_code_t");
}
