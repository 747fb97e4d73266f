//! What the target and the IR function say about a machine function, as more keys of its header.

use std::fmt::Write;

use rustc_hash::FxHashSet;

use super::module::{Module, Signature};
use crate::diff::Ignored;
use crate::mir::{Attributes, IrFunction};
use crate::target::{CallingConv, Triple};
use crate::text::File;

/// Words of a `define` that llc drops or adds.
const DEFAULTS: [&str; 5] = ["external", "default", "ccc", "dso_local", "dso_preemptable"];

/// The attributes that `memory(...)` replaced, and which llc respells, with their part of it.
const OLD_ACCESSES: [(&str, &str); 3] =
    [("readnone", "none"), ("readonly", "read"), ("writeonly", "write")];
const OLD_LOCATIONS: [(&str, &[&str]); 3] = [
    ("argmemonly", &["argmem"]),
    ("inaccessiblememonly", &["inaccessiblemem"]),
    ("inaccessiblemem_or_argmemonly", &["argmem", "inaccessiblemem"]),
];

pub fn describe(
    header: &mut String,
    ir: &IrFunction,
    module: &Module,
    file: &File,
    ignored: Ignored,
) {
    let (attributes, options) = (&ir.attributes, file.options());
    let implied = Triple::parse(file.triple()).ok().and_then(|triple| triple.processor);
    let cpu = attributes.get("target-cpu").or(options.cpu.as_deref()).or(implied.as_deref());
    let mut triple: Vec<&str> = file.triple().split('-').collect();
    // `amdgpu9.42` is `amdgcn` for gfx942, and `amdgcn--` is `amdgcn`.
    if implied.is_some() && implied.as_deref() == cpu {
        triple[0] = "amdgcn";
    }
    triple.retain(|part| !matches!(*part, "" | "unknown"));
    let own_features = attributes.get("target-features").unwrap_or("");
    _ = write!(header, "\ntarget:\n  triple: {:?}", triple.join("-"));
    _ = write!(header, "\n  processor: {:?}", cpu.unwrap_or(""));
    _ = write!(header, "\n  features: {:?}", features(own_features, &options.features));
    _ = write!(header, "\nir:\n  callingConvention: {:?}", ir.calling_conv);
    let Signature { mut lead, mut parameters, placement } = module.signature(&ir.name);
    let is_convention = |word: &str| {
        let is_number = word.trim_start_matches("cc").bytes().all(|byte| byte.is_ascii_digit());
        ir.calling_conv != CallingConv::Other
            && (is_number || CallingConv::from_keyword(word).is_some())
    };
    lead.retain(|word| !is_convention(word) && !DEFAULTS.contains(word));
    // llc writes attributes in an order of its own.
    let after_type = parameters.iter_mut().filter_map(|words| words.get_mut(1..));
    for words in after_type.chain([&mut lead[..]]) {
        let is_attribute = |word: &&str| word.bytes().all(|byte| byte.is_ascii_lowercase());
        words.sort_by_key(|word| Some(*word).filter(is_attribute));
    }
    _ = write!(header, "\n  define: {:?}", [lead, placement].concat().join(" "));
    for (index, words) in parameters.iter().enumerate() {
        _ = write!(header, "\n  parameter{index}: {:?}", words.join(" "));
    }
    let sizes: Vec<u64> = ir.parameters.iter().map(|parameter| parameter.size).collect();
    _ = write!(header, "\n  parameterSizes: {sizes:?}");
    _ = write!(header, "\n  onlyCalledDirectly: {}", ir.has_only_known_callers);
    if let Some(size) = ir.required_work_group_size {
        _ = write!(header, "\n  reqd_work_group_size: {size:?}");
    }
    if ignored.contains(Ignored::ATTRIBUTES) {
        return;
    }
    let is_said = |key: &str| {
        matches!(key, "target-cpu" | "target-features" | "memory")
            || OLD_ACCESSES.iter().any(|old| old.0 == key)
            || OLD_LOCATIONS.iter().any(|old| old.0 == key)
    };
    let memory = memory(attributes);
    let others = attributes.iter().filter(|(key, _)| !is_said(key));
    for (key, value) in others.chain(memory.as_deref().map(|value| ("memory", value))) {
        _ = write!(header, "\n  {}: {value:?}", key.escape_debug());
    }
}

/// The last request for each feature. llc appends `-mattr` each time that it prints a function.
fn features(own: &str, added: &str) -> String {
    let mut seen = FxHashSet::default();
    let all = own.split(',').chain(added.split(',')).map(str::trim).filter(|it| !it.is_empty());
    let mut requests: Vec<&str> =
        all.rev().filter(|it| seen.insert(it.trim_start_matches(['+', '-']))).collect();
    requests.reverse();
    requests.join(",")
}

fn memory(attributes: &Attributes) -> Option<String> {
    let access = OLD_ACCESSES.iter().find(|old| attributes.has(old.0)).map(|old| old.1);
    let old = match OLD_LOCATIONS.iter().find(|old| attributes.has(old.0)) {
        Some((_, locations)) if access != Some("none") => {
            let each = |location| format!("{location}: {}", access.unwrap_or("readwrite"));
            Some(locations.iter().map(each).collect::<Vec<_>>().join(", "))
        }
        _ => access.map(str::to_owned),
    };
    attributes.get("memory").map(str::to_owned).or(old)
}
