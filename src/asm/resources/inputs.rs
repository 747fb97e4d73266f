//! What the dispatcher passes to a function. llc goes by the IR here, and not by the header.

use crate::mir::{Align, ArgumentPlace, Context, Info, Preloaded};
use crate::target::{Bank, CallingConv, Os, feature};

/// For each dimension, the attributes that together decline a work group's place in it.
const WORKGROUP_IDS: [[&str; 2]; 3] = [
    ["amdgpu-no-workgroup-id-x", "amdgpu-no-cluster-id-x"],
    ["amdgpu-no-workgroup-id-y", "amdgpu-no-cluster-id-y"],
    ["amdgpu-no-workgroup-id-z", "amdgpu-no-cluster-id-z"],
];

#[derive(Clone, Copy, Default)]
pub struct Inputs {
    pub private_segment_buffer: bool,
    pub dispatch_ptr: bool,
    pub queue_ptr: bool,
    pub kernarg_segment_ptr: bool,
    pub dispatch_id: bool,
    pub flat_scratch_init: bool,
    pub workgroup_ids: [bool; 3],
    /// The last dimension in which a work item is told its place.
    pub last_workitem_id: u32,
}

impl Inputs {
    pub fn of(cx: &Context) -> Self {
        let (target, convention) = (cx.target, cx.ir.calling_conv);
        let wants = |declined| !convention.is_graphics() && !cx.ir.attributes.has(declined);
        let has_workgroup = !convention.is_graphics()
            || matches!(convention, CallingConv::Cs | CallingConv::Gfx)
                && target.has(feature::ARCHITECTED_SGPRS);
        let [x, y, z] = WORKGROUP_IDS.map(|declined| {
            has_workgroup && !declined.iter().all(|attribute| cx.ir.attributes.has(attribute))
        });
        let spans = |dimension: usize| {
            let sizes = cx.ir.required_work_group_size;
            sizes.map_or(cx.flat_work_group_size().max, |sizes| sizes[dimension]) != 1
        };
        let workitem_ids = [(2, "amdgpu-no-workitem-id-z"), (1, "amdgpu-no-workitem-id-y")];
        let last = workitem_ids.into_iter().find(|&(at, declined)| wants(declined) && spans(at));
        Self {
            private_segment_buffer: target.has_compute_runtime(convention)
                && !target.uses_flat_scratch(),
            dispatch_ptr: wants("amdgpu-no-dispatch-ptr"),
            queue_ptr: wants("amdgpu-no-queue-ptr"),
            kernarg_segment_ptr: convention.is_kernel()
                && (!cx.ir.parameters.is_empty() || Kernargs::of(cx).hidden_bytes != 0),
            dispatch_id: wants("amdgpu-no-dispatch-id"),
            flat_scratch_init: cx.has_flat_scratch_init(),
            workgroup_ids: [x || convention.is_kernel(), y, z],
            last_workitem_id: last.map_or(0, |(dimension, _)| dimension as u32),
        }
    }

    /// The user SGPRs as llc adds them up from a header.
    pub fn listed_user_sgprs(info: &Info) -> u32 {
        let is_preloaded = info.arguments[Preloaded::FirstKernargPreload].is_some();
        let preloaded = if is_preloaded { info.num_kernarg_preload_sgprs } else { 0 };
        info.num_user_sgprs.saturating_add(preloaded)
    }

    /// The user SGPRs that a kernel must have for its inputs to arrive where its header says. The
    /// hardware puts the system SGPRs right after them.
    pub fn placed_user_sgprs(info: &Info) -> u32 {
        use Preloaded::*;
        let sgpr = |value| match info.arguments[value]?.place {
            ArgumentPlace::Register(reg) if reg.bank() == Bank::Sgpr => Some(reg.index()),
            _ => None,
        };
        let after_last =
            [PrivateSegmentSize, LdsKernelId].into_iter().filter_map(sgpr).map(|at| at + 1);
        let after_last = after_last.chain(
            sgpr(FirstKernargPreload).map(|at| at.saturating_add(info.num_kernarg_preload_sgprs)),
        );
        after_last.chain(sgpr(WorkGroupIdX)).max().unwrap_or(0)
    }
}

/// A kernel's segment of arguments.
#[derive(Clone, Copy, Default)]
pub struct Kernargs {
    pub bytes: u64,
    pub alignment: Align,
    /// Those that the runtime adds after the kernel's own.
    pub hidden_bytes: u32,
}

impl Kernargs {
    pub fn of(cx: &Context) -> Self {
        let (attributes, os) = (&cx.ir.attributes, cx.target.os());
        if !cx.ir.calling_conv.is_kernel() {
            return Self::default();
        }
        let (mut bytes, mut alignment) = (0, Align::BYTE);
        for parameter in cx.ir.parameters.iter().filter(|parameter| !parameter.is_hidden) {
            bytes = parameter
                .alignment
                .round_up(bytes)
                .unwrap_or(u64::MAX)
                .saturating_add(parameter.size);
            alignment = alignment.max(parameter.alignment);
        }
        let hidden_bytes = match attributes.integer("amdgpu-implicitarg-num-bytes") {
            _ if attributes.has("amdgpu-no-implicitarg-ptr") => 0,
            _ if os == Os::Mesa3d => 16,
            Some(bytes) => bytes,
            None if cx.code_object_version() >= 5 => 256,
            None => 56,
        };
        if hidden_bytes != 0 {
            let of_hidden = Align::covering(if os == Os::AmdHsa { 8 } else { 4 });
            bytes = of_hidden.round_up(bytes).unwrap_or(bytes).saturating_add(hidden_bytes.into());
            alignment = alignment.max(of_hidden);
        } else if os == Os::Unknown {
            // The sizes of the grid come first.
            bytes = bytes.saturating_add(36);
        }
        Self { bytes: Align::DWORD.round_up(bytes).unwrap_or(bytes), alignment, hidden_bytes }
    }
}
