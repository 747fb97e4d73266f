//! The order in which llc 22 runs its machine passes. LLVM's counterpart is `GCNPassConfig`.

/// A pass, and the lowest and highest `-O` level at which it runs in this place.
type Row = (&'static str, u8, u8);

const fn always(name: &'static str) -> Row {
    (name, 0, 3)
}

const fn at_o0(name: &'static str) -> Row {
    (name, 0, 0)
}

const fn from_o1(name: &'static str) -> Row {
    (name, 1, 3)
}

const fn from_o2(name: &'static str) -> Row {
    (name, 2, 3)
}

const SELECTION_DAG: &[Row] =
    &[always("amdgpu-isel"), always("si-fix-sgpr-copies"), always("si-i1-copies")];

const GLOBAL_ISEL: &[Row] = &[
    always("irtranslator"),
    always("amdgpu-prelegalizer-combiner"),
    always("localizer"),
    always("legalizer"),
    always("amdgpu-postlegalizer-combiner"),
    always("amdgpu-global-isel-divergence-lowering"),
    always("regbankselect"),
    always("amdgpu-regbank-combiner"),
    always("instruction-select"),
];

const SSA: &[Row] = &[
    always("finalize-isel"),
    from_o1("early-tailduplication"),
    from_o1("opt-phis"),
    from_o1("stack-coloring"),
    always("localstackalloc"),
    from_o1("dead-mi-elimination"),
    from_o1("early-machinelicm"),
    from_o1("machine-cse"),
    from_o1("machine-sink"),
    from_o1("peephole-opt"),
    from_o1("dead-mi-elimination"),
    from_o1("si-fold-operands"),
    from_o1("gcn-dpp-combine"),
    from_o1("si-load-store-opt"),
    from_o2("si-peephole-sdwa"),
    from_o2("early-machinelicm"),
    from_o2("machine-cse"),
    from_o2("si-fold-operands"),
    from_o1("dead-mi-elimination"),
    from_o1("si-shrink-instructions"),
    always("reg-usage-propagation"),
];

/// llc runs `dead-mi-elimination` here too, but as a part of `detect-dead-lanes`, where it has no
/// instance number.
const ALLOCATION: &[Row] = &[
    from_o1("amdgpu-prepare-agpr-alloc"),
    from_o1("detect-dead-lanes"),
    from_o1("init-undef"),
    from_o1("processimpdefs"),
    from_o1("unreachable-mbb-elimination"),
    from_o1("livevars"),
    from_o1("si-opt-vgpr-liverange"),
    always("phi-node-elimination"),
    always("si-lower-control-flow"),
    always("twoaddressinstruction"),
    from_o1("register-coalescer"),
    from_o1("rename-independent-subregs"),
    from_o1("rewrite-partial-reg-uses"),
    from_o1("machine-scheduler"),
    from_o2("amdgpu-pre-ra-optimizations"),
    always("si-wqm"),
    from_o1("si-optimize-exec-masking-pre-ra"),
    from_o2("si-form-memory-clauses"),
    always("amdgpu-pre-ra-long-branch-reg"),
    at_o0("regallocfast"),
    from_o1("greedy"),
    from_o1("virtregrewriter"),
    from_o1("stack-slot-coloring"),
    always("si-lower-sgpr-spills"),
    always("si-pre-allocate-wwm-regs"),
    at_o0("regallocfast"),
    from_o1("greedy"),
    always("si-lower-wwm-copies"),
    from_o1("virtregrewriter"),
    always("amdgpu-reserve-wwm-regs"),
    at_o0("regallocfast"),
    from_o1("greedy"),
    from_o1("amdgpu-nsa-reassign"),
    from_o1("amdgpu-rewrite-agpr-copy-mfma"),
    from_o1("virtregrewriter"),
    from_o1("amdgpu-mark-last-scratch-load"),
    from_o1("stack-slot-coloring"),
    from_o1("machine-cp"),
    from_o1("machinelicm"),
];

const LATE: &[Row] = &[
    always("si-fix-vgpr-copies"),
    from_o1("si-optimize-exec-masking"),
    always("removeredundantdebugvalues"),
    always("fixup-statepoint-caller-saved"),
    from_o1("postra-machine-sink"),
    from_o1("shrink-wrap"),
    always("prologepilog"),
    from_o1("machine-latecleanup"),
    from_o1("branch-folder"),
    from_o1("tailduplication"),
    from_o1("machine-cp"),
    always("postrapseudos"),
    from_o1("si-shrink-instructions"),
    always("si-post-ra-bundler"),
    from_o1("postmisched"),
    from_o1("block-placement"),
    always("fentry-insert"),
    always("xray-instrumentation"),
    from_o1("gcn-create-vopd"),
    always("si-memory-legalizer"),
    always("si-insert-waitcnts"),
    always("si-mode-register"),
    from_o1("si-insert-hard-clauses"),
    always("si-late-branch-lowering"),
    from_o1("si-pre-emit-peephole"),
    always("post-RA-hazard-rec"),
    always("amdgpu-wait-sgpr-hazards"),
    always("amdgpu-lower-vgpr-encoding"),
    from_o1("amdgpu-insert-delay-alu"),
    always("branch-relaxation"),
    always("RegUsageInfoCollector"),
    always("remove-loads-into-fake-uses"),
    always("livedebugvalues"),
    always("machine-sanmd"),
    always("amdgpu-preload-kern-arg-prolog"),
    always("stack-frame-layout"),
];

#[derive(Clone, Copy)]
pub enum Selector {
    SelectionDag,
    GlobalIsel,
}

/// The passes from instruction selection to the assembly printer.
pub fn schedule(selector: Selector, opt_level: u8) -> Vec<&'static str> {
    let selection = match selector {
        Selector::SelectionDag => SELECTION_DAG,
        Selector::GlobalIsel => GLOBAL_ISEL,
    };
    let rows = [selection, SSA, ALLOCATION, LATE].into_iter().flatten();
    rows.filter(|(_, lowest, highest)| (lowest..=highest).contains(&&opt_level))
        .map(|&(name, ..)| name)
        .collect()
}
