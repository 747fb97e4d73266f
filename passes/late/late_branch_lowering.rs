//! `si-late-branch-lowering`: LLVM's `SILateBranchLowering`. It lowers the ways out of a shader
//! that earlier passes had to see as one instruction, and drops each branch to the next block.

use crate::analysis::live_list::LiveList;
use crate::analysis::reserved::Reserved;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{
    Block, BlockId, Context, Function, InstId, Operand, Position, RegFlags, RegOperand,
};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{CallingConv, Generation, OpName, PhysReg, Release, op};

pub const PASS: Pass = Pass::new(
    "si-late-branch-lowering",
    "Lower early exits, chain calls and returns to an epilog",
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    func.require_allocation(PASS.name)?;
    let (mut early_exits, mut returns) = (Vec::new(), Vec::new());
    let (mut needless, mut chain_calls) = (Vec::new(), Vec::new());
    for &block in func.blocks() {
        for inst in func.bundles(block) {
            match func[inst].opcode {
                op::S_BRANCH if func[inst].destination() == func.next_block(block) => {
                    needless.push(inst);
                }
                op::SI_CS_CHAIN_TC_W32
                | op::SI_CS_CHAIN_TC_W64
                | op::SI_CS_CHAIN_TC_W32_DVGPR
                | op::SI_CS_CHAIN_TC_W64_DVGPR => chain_calls.push(inst),
                op::SI_EARLY_TERMINATE_SCC0 => early_exits.push(inst),
                op::SI_RETURN_TO_EPILOG => returns.push(inst),
                _ => {}
            }
        }
    }
    needless.into_iter().for_each(|branch| func.erase(branch));
    for call in chain_calls {
        lower_chain_call(cx, func, call)?;
    }
    if !early_exits.is_empty() {
        lower_early_exits(cx, func, &early_exits);
    }
    lower_returns(cx, func, &returns);
    Ok(())
}

/// Sets EXEC for the callee, which leaves a tail call. With dynamic VGPRs, a failure to get them
/// leads to another callee.
fn lower_chain_call(cx: &Context, func: &mut Function, id: InstId) -> Result<(), Diagnostic> {
    let (call, desc) = (&func[id], cx.desc(&func[id]));
    let plain = |name| {
        call.named(desc, name).map(|operand| operand.as_reg().map_or(*operand, |it| it.reg.into()))
    };
    let span = call.span;
    let malformed =
        || Diagnostic::error("a chain call needs a callee in registers and a mask").at(span);
    let (callee, mask) = plain(OpName::Src0).zip(plain(OpName::Exec)).ok_or_else(malformed)?;
    let mask_index = desc.index_of(OpName::Exec).ok_or_else(malformed)?;
    let dynamic = [OpName::Numvgprs, OpName::Fbcallee, OpName::Fbexec].map(plain);
    let (wave, exec) = (cx.target.wave(), cx.target.exec());
    let mut at = Builder::before(cx, func, id);
    if let [Some(vgprs), Some(other_callee), Some(other_mask)] = dynamic {
        let chosen = callee.phys().ok_or_else(malformed)?;
        at.build(op::S_ALLOC_VGPR).arg(vgprs).emit();
        at.build(op::S_CSELECT_B64).def(chosen).args([callee, other_callee]).emit();
        at.build(wave.select).def(exec).args([mask, other_mask]).emit();
    } else {
        at.build(wave.mov).def(exec).arg(mask).emit();
    }
    let mut call = func.inst_mut(id);
    let end = desc.num_operands().min(call.operands.len());
    (mask_index..end).rev().for_each(|index| _ = call.remove(index));
    call.opcode = op::SI_TCRETURN_CHAIN;
    Ok(())
}

/// Each becomes a branch to one block that ends the program. A geometry shader must go on.
fn lower_early_exits(cx: &Context, func: &mut Function, exits: &[InstId]) {
    let end = append_end(cx, func);
    if cx.ir.calling_conv != CallingConv::Gs {
        let (old_order, reserved) = (func.blocks().to_vec(), Reserved::of(cx, func));
        let (mut order, mut rest) = (Vec::new(), exits);
        for block in old_order {
            let count = rest.iter().take_while(|&&exit| func.block_of(exit) == block).count();
            let own;
            (own, rest) = rest.split_at(count);
            order.push(block);
            if !own.is_empty() {
                order.extend(branch_out(cx, func, own, end, &reserved));
            }
        }
        func.arrange_blocks(order);
    }
    exits.iter().for_each(|&exit| func.erase(exit));
}

/// Branches to `end` before each of one block's `exits`. Returns the blocks that this splits off.
fn branch_out(
    cx: &Context,
    func: &mut Function,
    exits: &[InstId],
    end: BlockId,
    reserved: &Reserved,
) -> Vec<BlockId> {
    let block = func.block_of(exits[0]);
    let mut tail_for = |exit| {
        let goes_on = func.next_inst(exit).is_some_and(|next| !cx.is_terminator(func, next));
        goes_on.then(|| func.append_block(func[block].offshoot()))
    };
    let tails: Vec<_> = exits.iter().map(|&exit| tail_for(exit)).collect();

    let mut live = LiveList::new(cx.release);
    live.add_pristine(cx, func);
    live.add_live_outs(cx, func, block);
    let mut unseen = func.bundles(block).collect::<Vec<_>>();
    // From the end, so that each instruction is passed and moved once.
    for (&exit, &tail) in exits.iter().zip(&tails).rev() {
        while let Some(inst) = unseen.pop_if(|inst| !func.comes_before(*inst, exit)) {
            live.step_back(func, inst);
        }
        Builder::before(cx, func, exit).build(op::S_CBRANCH_SCC0).arg(Operand::Block(end)).emit();
        if let Some(tail) = tail {
            func.move_tail(func.before(exit), tail);
            func[tail].live_ins = live.live_ins(cx, func, reserved);
        }
    }
    let mut head = block;
    for &tail in &tails {
        func.add_successors(head, tail.into_iter().chain([end]));
        head = tail.unwrap_or(head);
    }
    tails.into_iter().flatten().collect()
}

fn append_end(cx: &Context, func: &mut Function) -> BlockId {
    let end = func.append_block(Block { span: func.span, ..Block::default() });
    let mut at = Builder::new(cx, func.cursor(Position::end_of(end)));
    at.build(cx.target.wave().mov).def(cx.target.exec()).imm(0).emit();
    if let Some(target) = final_export(cx) {
        let nothing = RegOperand::from(PhysReg::vgpr(0)).with(RegFlags::UNDEF);
        let (valid_mask, compressed, enabled) = (1, 0, 0);
        let export = at.build(op::EXP_DONE).imm(target).args([nothing; 4]);
        export.imm(valid_mask).imm(compressed).imm(enabled).emit();
    }
    at.build(op::S_ENDPGM).imm(0).emit();
    end
}

/// Where a pixel shader sends the empty export that the hardware waits for, if it does.
fn final_export(cx: &Context) -> Option<u8> {
    const MRT0: u8 = 0;
    const MRTZ: u8 = 8;
    const NULL: u8 = 9;
    let exports = |key| cx.ir.attributes.integer(key).map(|value| value != 0);
    let has_color = exports("amdgpu-color-export").unwrap_or(true);
    let has_depth = exports("amdgpu-depth-export").unwrap_or(false);
    match cx.target.generation() {
        _ if cx.ir.calling_conv != CallingConv::Ps => None,
        older if older < Generation::Gfx10 => Some(NULL),
        Generation::Gfx10 => (has_color || has_depth).then_some(NULL),
        _ if has_color => Some(MRT0),
        _ => has_depth.then_some(MRTZ),
    }
}

/// The epilog will follow the function's last byte, so any return but one at the very end becomes a
/// branch to an empty block there.
fn lower_returns(cx: &Context, func: &mut Function, returns: &[InstId]) {
    let last = func.blocks().last().and_then(|&block| func.last_inst(block));
    if returns.is_empty() || returns == last.as_slice() {
        return;
    }
    let end = func.append_block(Block { span: func.span, ..Block::default() });
    for &inst in returns {
        func.add_successors(func.block_of(inst), [end]);
        Builder::before(cx, func, inst).build(op::S_BRANCH).arg(Operand::Block(end)).emit();
        func.erase(inst);
    }
}
