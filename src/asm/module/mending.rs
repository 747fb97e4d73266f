//! The figures that llc gets wrong, most of them because it reads less from MIR than it wrote.

use std::borrow::Cow;

use super::Writer;
use crate::asm::metadata::Entry;
use crate::asm::resources::{Inputs, Kernargs, Occupancy, Profile};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::AddressSpace;
use crate::target::{LlcFault, Os, Target};
use crate::text::File;

/// Named barriers are told apart by these bits of an address.
const BARRIER_BYTES: u32 = 16;
const BARRIER_ID_MASK: u32 = 0x1f;

/// Chooses between llc's figure and the right one, as [`Context::repeats`](crate::mir::Context::repeats)
/// does.
fn choose<T: PartialEq>(
    file: &File,
    fault: LlcFault,
    span: Option<Span>,
    said: &mut Vec<Diagnostic>,
    [llcs, right]: [T; 2],
) -> T {
    if llcs == right || file.options().codegen.as_llc {
        return llcs;
    }
    said.push(fault.note(file.release()).at(span));
    right
}

/// llc takes it from its options, even if they name no processor and every function does.
pub fn module_target<'a>(file: &'a File, said: &mut Vec<Diagnostic>) -> &'a Target {
    let (of_options, mut targets) = (file.module_target(), file.entries().map(|entry| entry.1));
    match targets.next() {
        Some(first)
            if first.cpu() != of_options.cpu() && targets.all(|it| it.cpu() == first.cpu()) =>
        {
            choose(file, LlcFault::ProcessorOfOptions, None, said, [of_options, first])
        }
        _ => of_options,
    }
}

impl Writer<'_, '_> {
    fn choose<T: PartialEq>(&mut self, fault: LlcFault, profile: &Profile, figures: [T; 2]) -> T {
        choose(self.file, fault, Some(profile.span), self.diagnostics, figures)
    }

    /// A header has no place for the padding that gfx11 needs, and llc does not count all that it
    /// has.
    pub(super) fn user_sgprs(&mut self, profile: &Profile) -> u32 {
        let listed = Inputs::listed_user_sgprs(&profile.info);
        let right = match profile.cx.ir.calling_conv {
            kernel if kernel.is_kernel() => listed.max(Inputs::placed_user_sgprs(&profile.info)),
            shader if shader.is_entry() => listed,
            // What a caller passes is no user SGPR, yet PAL's compute stage would be told of it.
            _ if self.pal.is_some() => 0,
            _ => listed,
        };
        self.choose(LlcFault::UserSgprsLost, profile, [listed, right])
    }

    pub(super) fn stack(&mut self, profile: &Profile) -> u64 {
        self.choose(LlcFault::RealignmentLost, profile, [profile.recorded_stack, profile.own.stack])
    }

    /// A header does not have them, but the IR still names each.
    pub(super) fn named_barriers(&mut self, index: usize, profile: &Profile) -> u32 {
        let symbols = &self.file.module().data_symbols;
        let last_id = |name: &str| {
            let barrier = symbols.get(name)?.shared.filter(|it| it.is_named_barrier)?;
            let count =
                (barrier.size / u64::from(BARRIER_BYTES)).clamp(1, BARRIER_ID_MASK.into()) as u32;
            Some(((barrier.address? / BARRIER_BYTES) & BARRIER_ID_MASK) + count - 1)
        };
        if !profile.cx.target.has_gfx1250_insts() {
            return 0;
        }
        let used = self.file.ir().globals_named_by(index).filter_map(|name| last_id(&name)).max();
        self.choose(LlcFault::NamedBarriersLost, profile, [0, used.unwrap_or(0)])
    }

    /// llc sees only the uses that the IR shows outside the kernel's body.
    pub(super) fn has_dynamic_lds(&mut self, index: usize, profile: &Profile) -> bool {
        let cx = profile.cx;
        if cx.target.os() != Os::AmdHsa
            || !cx.ir.calling_conv.is_kernel()
            || cx.code_object_version() < 5
        {
            return false;
        }
        let is_declared =
            cx.module.globals.contains_key(&*format!("llvm.amdgcn.{}.dynlds", cx.ir.name))
                || cx.ir.parameters.iter().any(|it| it.space == Some(AddressSpace::LOCAL));
        let is_dynamic = |name: Cow<str>| {
            cx.module.symbol(&name).and_then(|facts| facts.shared).is_some_and(|it| it.is_dynamic())
        };
        let is_used = is_declared
            || Kernargs::of(&cx).hidden_bytes != 0
                && self.file.ir().globals_named_by(index).any(is_dynamic);
        self.choose(LlcFault::DynamicLdsLost, profile, [is_declared, is_used])
    }

    /// The LDS on which the occupancy rests: whole blocks, where that makes a difference.
    pub(super) fn occupied_lds(&mut self, Entry { profile, program, .. }: &Entry) -> u32 {
        let (bytes, block) = (profile.info.lds_size, profile.cx.target.lds_block());
        let sizes = [bytes, bytes.div_ceil(block).saturating_mul(block)];
        let [llcs, right] = sizes.map(|lds_bytes| {
            let occupancy = Occupancy { usage: &self.usage, profile, program, lds_bytes };
            occupancy.value().unwrap_or(occupancy.of_groups())
        });
        if llcs == right {
            bytes
        } else {
            self.choose(LlcFault::OccupancyOfUnroundedLds, profile, sizes)
        }
    }
}
