//! `si-insert-hard-clauses`: bundles runs of like memory instructions under an `S_CLAUSE`, so that
//! no other wave's come between them. LLVM's counterpart is `SIInsertHardClauses`.

use std::cell::OnceCell;

use rustc_hash::FxHashMap;

use crate::analysis::access::{Access, TexturePath};
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::edit::bundle::finalize_bundle;
use crate::mir::{Context, Function, InstId, MemBase, Operand};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{Generation, InstKind, InstProps, LlcFault, OpName, Release, feature, op};

pub const PASS: Pass = Pass::new(
    "si-insert-hard-clauses",
    "Group memory instructions under S_CLAUSE",
    Stage::LateOptimization,
    run,
)
.following(Release::LLVM_22);

/// The ISA's types of clause. Only instructions of one type may share one.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ClauseType {
    Scalar,
    /// Buffer, global and scratch accesses; on gfx10, images too.
    Vector(Direction),
    Flat(Direction),
    Image(Direction),
    Sample,
    Bvh,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    /// gfx10 and gfx1250 do not tell the others apart.
    Any,
    Load,
    Store,
    Atomic,
}

#[derive(Clone, Copy)]
struct Member {
    id: InstId,
    ty: ClauseType,
    /// The operand that stands for its address.
    base: Option<Operand>,
}

struct Clause {
    first: InstId,
    last: Member,
    /// With the `S_NOP`s inside it.
    length: u32,
    trailing_nops: u32,
}

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    let limits =
        [(feature::MAX_HARD_CLAUSE_LENGTH_63, 63), (feature::MAX_HARD_CLAUSE_LENGTH_32, 32)];
    let hardware_limit = limits.iter().find(|row| cx.target.has(row.0)).map_or(0, |row| row.1);
    let asked = cx.ir.attributes.integer("amdgpu-hard-clause-length-limit");
    let limit = asked.unwrap_or(u32::MAX).min(hardware_limit);
    if limit < 2 {
        return Ok(());
    }
    let objects = OnceCell::new();
    for number in 0..func.blocks().len() {
        let mut open: Option<Clause> = None;
        let mut next = func.first_inst(func.blocks()[number]);
        while let Some(id) = next {
            next = func.bundles_after(func.after(id)).next();
            let it = Access::of(cx, func, id);
            if it.inst.opcode == op::S_NOP {
                open.iter_mut().for_each(|clause| clause.trailing_nops += 1);
                continue;
            } else if it.has(InstProps::META) {
                continue;
            }
            let (member, span) = (member(cx, id, it), it.inst.span);
            if let (Some(clause), Some(member)) = (&mut open, member)
                && clause.length != limit
                && go_together(cx, func, &objects, clause.last, member)
                && let length = clause.length + clause.trailing_nops + 1
                && (length <= limit.max(hardware_limit)
                    || cx.repeats(LlcFault::ClauseTooLong, func, Some(span)))
            {
                *clause = Clause { last: member, length, trailing_nops: 0, ..*clause };
                continue;
            }
            let start = |last| Clause { first: id, last, length: 1, trailing_nops: 0 };
            close(cx, func, std::mem::replace(&mut open, member.map(start)));
        }
        close(cx, func, open);
    }
    Ok(())
}

fn member(cx: &Context, id: InstId, it: Access) -> Option<Member> {
    let ty = clause_type(cx, it)?;
    let any = |names: &[OpName]| names.iter().find_map(|&name| it.named(name)).copied();
    let (base, data) = match ty {
        ClauseType::Scalar => (Some(any(&[OpName::Sbase])?), any(&[OpName::Sdst])),
        _ if it.is(InstKind::FLAT) => {
            (any(&[OpName::Vaddr, OpName::Saddr]), any(&[OpName::Vdst, OpName::Vdata]))
        }
        _ => (Some(any(&[OpName::Srsrc, OpName::Rsrc])?), any(&[OpName::Vdst, OpName::Vdata])),
    };
    data.map(|_| Member { id, ty, base })
}

fn clause_type(cx: &Context, it: Access) -> Option<ClauseType> {
    let is_gfx10 = cx.target.generation() == Generation::Gfx10;
    let direction = match (it.may_load(), it.may_store()) {
        // llc sees no gain in clauses of stores there.
        (false, stores) if !stores || is_gfx10 => return None,
        _ if is_gfx10 || cx.target.has_gfx1250_insts() => Direction::Any,
        (true, true) => Direction::Atomic,
        (true, false) => Direction::Load,
        (false, _) => Direction::Store,
    };
    let is_image = it.is(InstKind::MIMG) && !is_gfx10;
    Some(match it.texture_path() {
        TexturePath::Direct if is_image => ClauseType::Image(direction),
        TexturePath::Sampler if is_image => ClauseType::Sample,
        TexturePath::Bvh if is_image => ClauseType::Bvh,
        _ if it.is(InstKind::SMRD) => ClauseType::Scalar,
        _ if it.is_generic_flat() => ClauseType::Flat(direction),
        _ if cx.target.has(feature::NSA_CLAUSE_BUG) && it.inst.opcode.name().contains("_nsa_") => {
            return None;
        }
        _ if it.is(Access::VECTOR_MEMORY) => ClauseType::Vector(direction),
        _ => return None,
    })
}

/// Whether the two are of one type, and reach the same object as far as can be told.
fn go_together(
    cx: &Context,
    func: &Function,
    objects: &OnceCell<FxHashMap<MemBase, usize>>,
    one: Member,
    other: Member,
) -> bool {
    let share_object = || match (&func[one.id].memory[..], &func[other.id].memory[..]) {
        ([one], [other]) if one.space == other.space => {
            let objects = objects.get_or_init(|| cx.ir_text.underlying_objects(func));
            objects.get(&one.base).is_some_and(|object| objects.get(&other.base) == Some(object))
        }
        _ => false,
    };
    let is_same = |one: Operand, other: Operand| match (one, other) {
        (Operand::Reg(one), Operand::Reg(other)) => (one.reg, one.sub) == (other.reg, other.sub),
        _ => one == other,
    };
    one.ty == other.ty
        && match (one.base, other.base) {
            (Some(one), Some(other)) => {
                func.info.max_memory_cluster_dwords >= 2 && (is_same(one, other) || share_object())
            }
            (one, other) => one == other,
        }
}

fn close(cx: &Context, func: &mut Function, clause: Option<Clause>) {
    if let Some(Clause { first, last, length: length @ 2.., .. }) = clause {
        let mut at = Builder::new(cx, func.cursor(func.before(first)));
        let marker = at.build(op::S_CLAUSE).imm(length - 1).emit();
        finalize_bundle(cx, func, marker, last.id);
    }
}
