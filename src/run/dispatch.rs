//! What the runtime puts in memory for a kernel: its buffers, its arguments, the dispatch packet.

use super::machine::{Global, Region, aperture};
use super::{Argument, Launch};
use crate::diagnostic::Diagnostic;
use crate::mir::{Align, Context, Function};
use crate::semantics::Space;
use crate::target::Os;

const MOST_WORK_ITEMS: u64 = 1024;
/// Several times what any processor has.
const MOST_LDS: u64 = 1 << 20;
const IMPLICIT_BYTES: usize = 256;

/// The addresses of what a kernel finds through its preloaded registers.
pub struct Dispatch {
    pub workgroup_size: [u32; 3],
    pub kernarg: u64,
    pub implicit: u64,
    pub packet: u64,
    pub queue: u64,
    /// Where dynamic LDS starts, before it is aligned.
    pub static_lds: u64,
}

impl Dispatch {
    pub fn new(
        cx: &Context,
        func: &Function,
        launch: &Launch,
        memory: &mut Global,
    ) -> Result<Self, Diagnostic> {
        let workgroup_size = workgroup_size(cx, launch)?;
        let mut grid = [0_u32; 3];
        for ((items, groups), size) in grid.iter_mut().zip(launch.workgroups).zip(workgroup_size) {
            let all = groups.checked_mul(size).filter(|&all| all > 0);
            *items = all.ok_or_else(|| {
                Diagnostic::error("a grid has from 1 to 4294967295 work-items each way")
            })?;
        }
        let declared = cx.ir.attributes.pair("amdgpu-lds-size").map_or(0, |(least, _)| least);
        let static_lds = u64::from(func.info.lds_size.max(declared));
        let lds = static_lds + u64::from(launch.dynamic_lds);
        if lds > MOST_LDS {
            return Err(Diagnostic::error(format!(
                "{lds} bytes of LDS are more than any processor has"
            )));
        }

        // With no system in the triple, nine dwords about the grid come first.
        let has_grid = cx.target.os() == Os::Unknown && cx.ir.calling_conv.is_kernel();
        let mut kernarg_bytes = if has_grid {
            words(&[launch.workgroups, grid, workgroup_size].concat())
        } else {
            Vec::new()
        };
        kernarg_bytes.extend(explicit_arguments(cx, func, launch, memory)?);
        let implicit_at = kernarg_bytes.len().next_multiple_of(8);
        kernarg_bytes.resize(implicit_at + IMPLICIT_BYTES, 0);
        let sizes = workgroup_size.map(|size| (size as u16).to_le_bytes()).concat();

        let dimensions = grid.iter().rposition(|&items| items > 1).unwrap_or(0) as u8 + 1;
        let (shared, private) = (aperture(Space::Lds), aperture(Space::Scratch));

        let mut queue = vec![0; 256];
        put(&mut queue, 0x40, &words(&[shared, private]));
        let queue = memory.add(Region::constant("the queue", queue))?;
        // Before code object 5 the implicit arguments start with the grid's offset, which is zero.
        let version = ["amdhsa_code_object_version", "amdgpu_code_object_version"]
            .iter()
            .find_map(|it| cx.module.flag(it));
        if version.is_none_or(|version| version >= 500) {
            let implicit = &mut kernarg_bytes[implicit_at..];
            put(implicit, 0, &words(&launch.workgroups));
            put(implicit, 12, &sizes);
            put(implicit, 64, &[dimensions]);
            put(implicit, 120, &words(&[launch.dynamic_lds]));
            put(implicit, 192, &words(&[private, shared]));
            put(implicit, 200, &queue.to_le_bytes());
        }
        let kernarg = memory.add(Region::constant("the kernel's arguments", kernarg_bytes))?;

        let mut packet = vec![0; 64];
        put(&mut packet, 0, &[2, 0, dimensions, 0]);
        put(&mut packet, 4, &sizes);
        put(&mut packet, 12, &words(&grid));
        put(&mut packet, 24, &words(&[func.frame.stack_size as u32, lds as u32]));
        put(&mut packet, 40, &kernarg.to_le_bytes());
        let packet = memory.add(Region::constant("the dispatch packet", packet))?;
        let implicit = kernarg + implicit_at as u64;
        Ok(Self { workgroup_size, kernarg, implicit, packet, queue, static_lds })
    }
}

fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

fn put(bytes: &mut [u8], offset: usize, value: &[u8]) {
    bytes[offset..][..value.len()].copy_from_slice(value);
}

/// The least and the most work-items that a workgroup may have.
pub fn work_items(cx: &Context) -> (u64, u64) {
    let flat = cx
        .ir
        .attributes
        .pair("amdgpu-flat-work-group-size")
        .filter(|_| cx.ir.calling_conv.is_kernel());
    flat.map_or((1, MOST_WORK_ITEMS), |(least, most)| {
        (u64::from(least).max(1), most.map_or(MOST_WORK_ITEMS, u64::from).min(MOST_WORK_ITEMS))
    })
}

fn workgroup_size(cx: &Context, launch: &Launch) -> Result<[u32; 3], Diagnostic> {
    let (required, (least, most)) = (cx.ir.required_work_group_size, work_items(cx));
    let one_wave = u64::from(cx.target.wave_size()).max(least).min(most) as u32;
    let size = launch.workgroup_size.or(required).unwrap_or([one_wave, 1, 1]);
    let items = size.iter().fold(1_u64, |all, &each| all.saturating_mul(each.into()));
    let name = &cx.ir.name;
    match required {
        Some([x, y, z]) if size != [x, y, z] => {
            Err(Diagnostic::error(format!("'{name}' was compiled for workgroups of {x},{y},{z}")))
        }
        // The compiler has relied on the most, but seldom on the least.
        _ if !(1..=most).contains(&items) => Err(Diagnostic::error(format!(
            "a workgroup of '{name}' has from 1 to {most} work-items, not {items}"
        ))),
        _ => Ok(size),
    }
}

/// The bytes that stand for `argument`: its value, or the address of its new buffer.
pub fn pass(argument: &Argument, name: String, memory: &mut Global) -> Result<Vec<u8>, Diagnostic> {
    let bytes = match argument {
        Argument::Value(bytes) => return Ok(bytes.clone()),
        Argument::Buffer(bytes) => bytes.clone(),
        &Argument::Zeros(len) => memory.zeros(len, &name)?,
    };
    Ok(memory.add(Region::argument(name, bytes))?.to_le_bytes().to_vec())
}

fn explicit_arguments(
    cx: &Context,
    func: &Function,
    launch: &Launch,
    memory: &mut Global,
) -> Result<Vec<u8>, Diagnostic> {
    let (name, given) = (&func.name, launch.arguments.len());
    let wrong = |message: String| Diagnostic::error(message).at(func.span);
    let is_kernel = cx.ir.calling_conv.is_kernel();
    let parameters: Vec<_> =
        cx.ir.parameters.iter().filter(|it| is_kernel && !it.is_hidden).collect();
    if !is_kernel && !func.info.is_entry_function && given > 0 {
        return Err(
            wrong(format!("'{name}' is not a kernel")).help("give its registers with --reg")
        );
    }
    if is_kernel && parameters.len() != given {
        let count = parameters.len();
        let plural = if count == 1 { "" } else { "s" };
        return Err(wrong(format!("'{name}' takes {count} argument{plural}, not {given}"))
            .help("give each with --arg"));
    }
    let mut all = Vec::new();
    for (index, argument) in launch.arguments.iter().enumerate() {
        let mut bytes = pass(argument, format!("argument {index}"), memory)?;
        let (size, alignment) = match parameters.get(index) {
            Some(parameter)
                if ![parameter.size, parameter.bits.div_ceil(8)]
                    .contains(&(bytes.len() as u64)) =>
            {
                let (size, len) = (parameter.size, bytes.len());
                return Err(wrong(format!(
                    "argument {index} of '{name}' has {size} bytes, not {len}"
                )));
            }
            Some(parameter) => (parameter.size as usize, parameter.alignment),
            None => (bytes.len(), Align::covering(bytes.len().min(16) as u64)),
        };
        bytes.resize(size, 0);
        all.resize(all.len().next_multiple_of(alignment.bytes().min(1 << 12) as usize), 0);
        all.extend(bytes);
    }
    Ok(all)
}
