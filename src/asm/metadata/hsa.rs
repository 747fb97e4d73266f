//! The `.amdgpu_metadata` of an HSA code object. LLVM's counterpart is `AMDGPUHSAMetadataStreamer`.

use super::Entry;
use super::document::{Node, Radix};
use super::kernel_arguments::arguments;
use crate::asm::Result;
use crate::asm::names::{Names, is_number};
use crate::asm::resources::{Expr, Kernargs, Usage, has_wgps};
use crate::mir::unsigned;
use crate::text::{File, GlobalSymbol, MetadataValue};

/// `target` is the code object's target ID.
pub fn hsa_metadata(
    file: &File,
    names: &mut Names,
    usage: &Usage,
    entries: &[Entry],
    target: String,
) -> Result<String> {
    let kernels = entries.iter().filter(|entry| entry.profile.cx.ir.calling_conv.is_kernel());
    let kernels = kernels.map(|entry| {
        let mut kernel = properties(usage, entry);
        let global = &names.globals.all[entry.index];
        kernel.set(".args", arguments(file, global, entry)?);
        describe_source(&mut kernel, file, names, global, entry);
        Ok(kernel)
    });
    let mut root = Node::default();
    root.set("amdhsa.kernels", kernels.collect::<Result<Node>>()?);
    root.set("amdhsa.target", target);
    let minor = if file.module().code_object_version(file.release()) == 4 { 1_u32 } else { 2 };
    root.set("amdhsa.version", Node::from_iter([1, minor]));
    root.set_any(
        "amdhsa.printf",
        file.ir().named_tuples("llvm.printf.fmts").map(|formats| {
            Node::from_iter(
                formats.iter().filter_map(|format| Some(format.first()?.text()?.into_owned())),
            )
        }),
    );
    let mut text = String::from("\t.amdgpu_metadata\n");
    root.write_document(&mut text, Radix::Decimal);
    Ok(text + "\n\t.end_amdgpu_metadata\n")
}

fn properties(usage: &Usage, Entry { profile, program, .. }: &Entry) -> Node {
    let (cx, target, kernargs) = (&profile.cx, profile.cx.target, Kernargs::of(&profile.cx));
    let value = |figure: &Expr| figure.value(usage).unwrap_or(0).cast_unsigned();
    let mut kernel = Node::default();
    kernel.set(".kernarg_segment_size", kernargs.bytes);
    kernel.set(".kernarg_segment_align", kernargs.alignment.bytes().max(4));
    kernel.set(".group_segment_fixed_size", profile.info.lds_size);
    kernel.set(".private_segment_fixed_size", value(&program.scratch_bytes));
    kernel.set(".wavefront_size", target.wave_size());
    kernel.set(".sgpr_count", value(&program.sgprs));
    kernel.set(".vgpr_count", value(&program.total_vgprs));
    kernel.set_any(".agpr_count", target.has_mai().then(|| value(&program.agprs)));
    kernel.set(".sgpr_spill_count", profile.spilled_sgprs);
    kernel.set(".vgpr_spill_count", profile.spilled_vgprs);
    kernel.set(".max_flat_workgroup_size", cx.flat_work_group_size().max);
    let dimensions = |key| {
        let numbers = cx.ir.attributes.get(key).into_iter().flat_map(|list| list.split(','));
        Vec::from_iter(numbers.filter_map(|number| unsigned(number.trim())))
    };
    let keys = [".max_num_workgroups_x", ".max_num_workgroups_y", ".max_num_workgroups_z"];
    for (key, most) in keys.into_iter().zip(dimensions("amdgpu-max-num-workgroups")) {
        kernel.set_any(key, Some(most).filter(|most| (1..u32::MAX.into()).contains(most)));
    }
    if cx.code_object_version() >= 5 {
        kernel.set(".uses_dynamic_stack", value(&program.has_dynamic_stack) != 0);
        kernel.set_any(
            ".workgroup_processor_mode",
            has_wgps(target).then_some(u32::from(program.wgp_mode)),
        );
        let is_uniform = cx.ir.attributes.is_true("uniform-work-group-size");
        kernel.set_any(".uniform_work_group_size", is_uniform.then_some(1_u32));
    }
    // All zeros mean no cluster, and all 1024 one of any size.
    let cluster = dimensions("amdgpu-cluster-dims");
    if cx.code_object_version() >= 6
        && cluster.len() == 3
        && cluster != [0; 3]
        && cluster != [1024; 3]
    {
        kernel.set(".cluster_dims", Node::from_iter(cluster));
    }
    kernel
}

/// What the front end has said of the kernel.
fn describe_source(
    kernel: &mut Node,
    file: &File,
    names: &mut Names,
    global: &GlobalSymbol,
    entry: &Entry,
) {
    let name = if is_number(&global.name) { "" } else { &global.name };
    kernel.set(".name", name.to_owned());
    kernel.set(".symbol", format!("{name}.kd"));
    let numbers = |values: &[MetadataValue]| {
        Node::from_iter(values.iter().filter_map(|value| Some(value.integer()? as u32)))
    };
    let versions = file.ir().named_tuples("opencl.ocl.version").unwrap_or_default();
    if let Some(version) = versions.first().and_then(|version| version.get(..2)) {
        kernel.set(".language", "OpenCL C");
        kernel.set(".language_version", numbers(version));
    }
    let attached = |kind| global.attachment(kind).map(|node| file.ir().tuple(node));
    let sizes =
        |kind| attached(kind).map(|sizes| numbers(if sizes.len() == 3 { &sizes } else { &[] }));
    kernel.set_any(".reqd_workgroup_size", sizes("reqd_work_group_size"));
    kernel.set_any(".workgroup_size_hint", sizes("work_group_size_hint"));
    if let Some([MetadataValue::Other(value), MetadataValue::Integer(signed)]) =
        attached("vec_type_hint").as_deref()
    {
        kernel.set(".vec_type_hint", opencl_type(value, if *signed == 0 { "u" } else { "" }));
    }
    if let Some([MetadataValue::Global(handle)]) = attached("associated").as_deref()
        && let Some(section) = names.globals.get(handle).and_then(|it| it.section.as_deref())
        && section == ".amdgpu.kernel.runtime.handle"
    {
        kernel.set(".device_enqueue_symbol", names.symbol(handle).into_owned());
    }
    let has = |attribute| entry.profile.cx.ir.attributes.has(attribute);
    kernel.set_any(
        ".kind",
        has("device-init").then_some("init").or(has("device-fini").then_some("fini")),
    );
}

/// OpenCL's name for the type of a value such as `<4 x i32> poison`.
fn opencl_type(value: &str, sign: &str) -> String {
    let words = Vec::from_iter(value.split(['<', '>', ' ']).filter(|word| !word.is_empty()));
    let (element, count) = match words[..] {
        [count, "x", element, ..] => (element, count),
        _ => (words.first().copied().unwrap_or_default(), ""),
    };
    let (sign, element) = match element {
        "half" | "float" | "double" => ("", element),
        "i8" => (sign, "char"),
        "i16" => (sign, "short"),
        "i32" => (sign, "int"),
        "i64" => (sign, "long"),
        _ if element.starts_with('i') => (sign, element),
        _ => ("", "unknown"),
    };
    [sign, element, count].concat()
}
