//! `si-memory-legalizer`: gives atomic, volatile and non-temporal accesses and fences the cache
//! policies, waits and cache operations of the memory model. LLVM's counterpart is
//! `SIMemoryLegalizer`.

mod caches;
mod request;
mod sequence;

use caches::Caches;
use request::{Kind, Request};
use sequence::{Awaited, Sequence};

use crate::analysis::access::Access;
use crate::diagnostic::Diagnostic;
use crate::edit::bundle::unpack_bundle;
use crate::mir::{Context, Function, InstId, MemFlags, Ordering};
use crate::pipeline::{Analyses, Pass, Stage};
use crate::target::{InstKind, Release, op};

pub const PASS: Pass = Pass::new(
    "si-memory-legalizer",
    "Give atomics, fences and volatile accesses their cache policies and waits",
    Stage::Late,
    run,
)
.following(Release::LLVM_22);

fn run(cx: &Context, func: &mut Function, _: &Analyses) -> Result<(), Diagnostic> {
    let caches = Caches::of(cx.target);
    for number in 0..func.blocks().len() {
        let mut next = func.first_inst(func.blocks()[number]);
        while let Some(id) = next {
            let it = Access::of(cx, func, id);
            // Waits may have to go between the members.
            if it.inst.opcode == op::BUNDLE && it.may_load_or_store() {
                next = func.next_inst(id);
                unpack_bundle(func, id);
                continue;
            }
            next = func.bundles_after(func.after(id)).next();
            if it.is(InstKind::MAYBE_ATOMIC)
                && let span = it.inst.span
                && let Some(request) = Request::of(cx, func, it).map_err(|error| error.at(span))?
            {
                legalize(cx, func, caches, id, request);
            }
        }
    }
    Ok(())
}

fn legalize(cx: &Context, func: &mut Function, caches: &Caches, id: InstId, request: Request) {
    let mut code = Sequence::around(cx, func, caches, id);
    let Request { kind, spaces, flags, atomic } = request;
    let Some(atomic) = atomic else {
        if let Kind::Load | Kind::Store | Kind::LoadToLds | Kind::StoreFromLds = kind {
            code.hint(kind, spaces, flags);
        }
        match kind {
            Kind::Store => code.order_system_store(),
            Kind::Fence => func.erase(id),
            _ => {}
        }
        return;
    };

    let (order, ordered) = (atomic.ordering, atomic.spaces);
    let is_total = order == Ordering::SeqCst;
    if order != Ordering::Unordered {
        code.reach_scope(kind, &atomic, if kind == Kind::Update { spaces } else { ordered });
    }
    if flags.contains(MemFlags::COOPERATIVE) && kind != Kind::Update {
        code.reach_device();
    }
    match kind {
        Kind::Load => {
            if is_total {
                code.wait(&atomic, ordered, Awaited::Everything);
            }
            if atomic.acquires() {
                code.pass_the_access();
                code.wait(&atomic, spaces, Awaited::Load);
                code.invalidate(&atomic);
            }
        }
        Kind::Store => {
            if atomic.releases() {
                code.release(&atomic);
            }
            code.forbid_replay();
        }
        Kind::Update => {
            if atomic.releases() || atomic.failure == Some(Ordering::SeqCst) {
                code.release(&atomic);
            }
            code.forbid_replay();
            if atomic.acquires()
                || matches!(atomic.failure, Some(Ordering::Acquire | Ordering::SeqCst))
            {
                code.pass_the_access();
                code.wait(&atomic, spaces, code.own_completion());
                code.invalidate(&atomic);
            }
        }
        Kind::Fence => {
            if atomic.releases() {
                code.release(&atomic);
            } else if atomic.acquires() {
                code.wait(&atomic, ordered, Awaited::Atomics);
            }
            if atomic.acquires() {
                code.invalidate(&atomic);
            }
            func.erase(id);
        }
        Kind::LoadToLds | Kind::StoreFromLds => {}
    }
}
