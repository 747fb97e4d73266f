//! Gives a kernel whose arguments are preloaded into SGPRs a first entry, which loads them itself.
//! Firmware that does preload them starts 256 bytes further on. LLVM's counterpart is
//! `AMDGPUPreloadKernArgProlog`.

use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{Align, Block, Context, Function, LiveIn, Operand, Position, Preloaded};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{Bank, Opcode, PhysReg, Release, feature, op};

pub const PASS: Pass = Pass::new(
    "amdgpu-preload-kern-arg-prolog",
    "Load preloaded kernel arguments where the firmware does not",
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

const SECOND_ENTRY: u64 = 256;
const MOST_USER_SGPRS: u32 = 16;

/// `lgkmcnt(0)` on gfx9, the one generation that needs this pass.
const SCALAR_LOADS_DONE: i64 = 0xc07f;

/// The widest first, each with its dwords and the alignment that its registers need.
const LOADS: [(Opcode, u32, u32); 4] = [
    (op::S_LOAD_DWORDX8_IMM, 8, 4),
    (op::S_LOAD_DWORDX4_IMM, 4, 4),
    (op::S_LOAD_DWORDX2_IMM, 2, 2),
    (op::S_LOAD_DWORD_IMM, 1, 1),
];

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    let count = func.info.num_kernarg_preload_sgprs;
    let is_needed = cx.target.has(feature::KERNARG_PRELOAD) && !cx.target.has_gfx1250_insts();
    let Some(entry) = func.entry().filter(|_| is_needed && count != 0) else { return Ok(()) };
    let register = |value| func.info.arguments.register(value);
    let first = register(Preloaded::FirstKernargPreload).map(PhysReg::index);
    let first = first.filter(|first| first.saturating_add(count) <= MOST_USER_SGPRS);
    let (Some(segment), Some(first)) = (register(Preloaded::KernargSegmentPtr), first) else {
        return Err(Diagnostic::error(format!(
            "numKernargPreloadSGPRs needs a kernargSegmentPtr, and a firstKernArgPreloadReg that \
             leaves room for them among the {MOST_USER_SGPRS} user SGPRs"
        )));
    };

    let body = func.blocks().to_vec();
    let prolog =
        func.append_block(Block { live_ins: vec![LiveIn::whole(segment)], ..Block::default() });
    let padding = func.append_block(Block::default());
    func[padding].attributes.alignment = Align::covering(SECOND_ENTRY);
    func.arrange_blocks([prolog, padding].into_iter().chain(body).collect());
    func.add_edge(prolog, entry);
    func.add_edge(padding, entry);

    let mut at = Builder::new(cx, func.cursor(Position::end_of(prolog)));
    let mut loaded = 0;
    while let Some((opcode, reg)) = widest_load(first + loaded, count - loaded) {
        at.build(opcode).def(reg).arg(segment).imm(4 * loaded).imm(0).emit();
        loaded += reg.dwords();
    }
    at.build(op::S_WAITCNT).imm(SCALAR_LOADS_DONE).emit();
    at.build(op::S_BRANCH).arg(Operand::Block(entry)).emit();
    Ok(())
}

fn widest_load(first: u32, count: u32) -> Option<(Opcode, PhysReg)> {
    let fits = |&(_, dwords, alignment): &(_, u32, u32)| {
        dwords <= count && first.is_multiple_of(alignment)
    };
    let (opcode, dwords, _) = LOADS.into_iter().find(fits)?;
    Some((opcode, PhysReg::tuple(Bank::Sgpr, first, dwords)?))
}
