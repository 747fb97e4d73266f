//! The `.args` of a kernel's HSA metadata: its own, then those that the runtime adds.

use super::Entry;
use super::document::Node;
use crate::asm::Result;
use crate::asm::resources::Kernargs;
use crate::mir::{AddressSpace, Parameter};
use crate::target::feature;
use crate::text::{File, GlobalSymbol};

pub fn arguments(file: &File, global: &GlobalSymbol, entry: &Entry) -> Result<Node> {
    let kinds = ["name", "type", "base_type", "access_qual", "type_qual"];
    let columns = kinds.map(|kind| {
        let node = global.attachment(&format!("kernel_arg_{kind}"));
        node.map(|node| file.ir().tuple(node)).unwrap_or_default()
    });
    let parameters =
        entry.profile.cx.ir.parameters.iter().zip(file.ir().parameter_names(entry.index)?);
    let (mut arguments, mut end) = (Vec::new(), 0);
    for (at, (parameter, own_name)) in parameters.enumerate().filter(|(_, it)| !it.0.is_hidden) {
        let [name, rest @ ..] = columns.each_ref().map(|column| column.get(at)?.text());
        let [ty, base_type, access, qualifiers] = rest.map(Option::unwrap_or_default);
        let offset = parameter.alignment.round_up(end).unwrap_or(end);
        end = offset.saturating_add(parameter.size);
        let mut argument =
            argument(value_kind(parameter, &base_type, &qualifiers), offset, parameter.size);
        let stated = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        argument.set_any(".name", name.or(own_name).as_deref().and_then(stated));
        argument.set_any(".type_name", stated(&ty));
        let accesses = ["read_only", "write_only", "read_write"];
        argument.set_any(".access", accesses.into_iter().find(|known| *known == access));
        for key in [".is_const", ".is_restrict", ".is_volatile", ".is_pipe"] {
            let is_stated =
                qualifiers.split(' ').any(|word| key.strip_prefix(".is_") == Some(word));
            argument.set_any(key, is_stated.then_some(true));
        }
        describe_pointer(&mut argument, parameter);
        arguments.push(argument);
    }
    let start = end.checked_next_multiple_of(8).unwrap_or(end);
    let hidden = hidden_arguments(file, entry).into_iter();
    arguments.extend(
        hidden.map(|(kind, offset, size)| argument(kind, start.saturating_add(offset), size)),
    );
    Ok(Node::List(arguments))
}

fn argument(kind: &'static str, offset: u64, size: u64) -> Node {
    let mut argument = Node::default();
    argument.set(".value_kind", kind);
    argument.set(".offset", offset);
    argument.set(".size", size);
    argument
}

fn value_kind(parameter: &Parameter, base_type: &str, qualifiers: &str) -> &'static str {
    #[rustfmt::skip]
    const IMAGES: [&str; 12] = [
        "1d", "1d_array", "1d_buffer", "2d", "2d_array", "2d_array_depth", "2d_array_msaa",
        "2d_array_msaa_depth", "2d_depth", "2d_msaa", "2d_msaa_depth", "3d",
    ];
    let shape = base_type.strip_prefix("image").and_then(|rest| rest.strip_suffix("_t"));
    match (base_type, parameter.value_space) {
        _ if qualifiers.contains("pipe") => "pipe",
        _ if shape.is_some_and(|shape| IMAGES.contains(&shape)) => "image",
        ("sampler_t", _) => "sampler",
        ("queue_t", _) => "queue",
        (_, Some(AddressSpace::LOCAL)) => "dynamic_shared_pointer",
        (_, Some(_)) => "global_buffer",
        (_, None) => "by_value",
    }
}

fn describe_pointer(argument: &mut Node, parameter: &Parameter) {
    const SPACES: [&str; 6] = ["generic", "global", "region", "local", "constant", "private"];
    if parameter.space.is_some() && parameter.is_no_alias {
        let access = parameter.is_write_only.then_some("write_only");
        argument
            .set_any(".actual_access", parameter.is_read_only.then_some("read_only").or(access));
    }
    let Some(space) = parameter.value_space else { return };
    if space == AddressSpace::LOCAL {
        argument.set(".pointee_align", parameter.pointee_alignment.bytes());
    }
    let buffers = ["global_buffer", "dynamic_shared_pointer"].map(Node::from);
    if buffers.contains(argument.entry(".value_kind")) {
        argument.set_any(".address_space", SPACES.get(space.0 as usize).copied());
    }
}

/// The kind, offset and size of each.
fn hidden_arguments(
    file: &File,
    Entry { profile, program, has_dynamic_lds, .. }: &Entry,
) -> Vec<(&'static str, u64, u64)> {
    let cx = &profile.cx;
    let bytes = u64::from(Kernargs::of(cx).hidden_bytes);
    let wanted = |kind, declined| (!cx.ir.attributes.has(declined)).then_some(kind);
    let printf = file.ir().named_tuples("llvm.printf.fmts").map(|_| "hidden_printf_buffer");
    let hostcall = wanted("hidden_hostcall_buffer", "amdgpu-no-hostcall-ptr");
    let queue = wanted("hidden_default_queue", "amdgpu-no-default-queue");
    let completion = wanted("hidden_completion_action", "amdgpu-no-completion-action");
    let multigrid = wanted("hidden_multigrid_sync_arg", "amdgpu-no-multigrid-sync-arg");
    let offsets =
        ["hidden_global_offset_x", "hidden_global_offset_y", "hidden_global_offset_z"].map(Some);
    if cx.code_object_version() < 5 {
        let kinds = offsets.into_iter().chain([printf.or(hostcall), queue, completion, multigrid]);
        let slots = kinds.zip(0..bytes / 8);
        return slots.map(|(kind, slot)| (kind.unwrap_or("hidden_none"), 8 * slot, 8)).collect();
    } else if bytes == 0 {
        return Vec::new();
    }
    let aperture = |kind| (!cx.target.has(feature::APERTURE_REGS)).then_some(kind);
    // Runs of arguments of one size, each with its offset.
    let runs: [(u64, u64, &[Option<&str>]); 9] = [
        (0, 4, &["hidden_block_count_x", "hidden_block_count_y", "hidden_block_count_z"].map(Some)),
        (12, 2, &["hidden_group_size_x", "hidden_group_size_y", "hidden_group_size_z"].map(Some)),
        (18, 2, &["hidden_remainder_x", "hidden_remainder_y", "hidden_remainder_z"].map(Some)),
        (40, 8, &offsets),
        (64, 2, &[Some("hidden_grid_dims")]),
        (
            72,
            8,
            &[
                printf,
                hostcall,
                multigrid,
                wanted("hidden_heap_v1", "amdgpu-no-heap-ptr"),
                queue,
                completion,
            ],
        ),
        (120, 4, &[has_dynamic_lds.then_some("hidden_dynamic_lds_size")]),
        (192, 4, &["hidden_private_base", "hidden_shared_base"].map(aperture)),
        (200, 8, &[program.inputs.queue_ptr.then_some("hidden_queue_ptr")]),
    ];
    let placed = runs.into_iter().flat_map(|(start, size, kinds)| {
        kinds
            .iter()
            .zip(0..)
            .filter_map(move |(kind, at)| Some(((*kind)?, start + at * size, size)))
    });
    placed.collect()
}
