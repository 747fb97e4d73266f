//! A pass may reorder two accesses that it was told do not meet, and LLVM takes it that lanes do
//! not race. If they do so on some input, what comes of their order is no fault of the pass.

use rustc_hash::FxHashMap;

use crate::diagnostic::Span;
use crate::mir::{AddressSpace, Inst, MemBase, MemFlags, MemOperand};
use crate::run::trial::{Attempt, Log, Subject, Touch};
use crate::validate::{Pair, Side};

/// How far ahead an access is looked for among those to its byte.
const WINDOW: usize = 512;

/// One access to one byte.
#[derive(Clone, Copy)]
struct Visit {
    step: usize,
    item: Option<u32>,
    stored: Option<u8>,
}

/// Whether the pass has changed the order of two accesses that had none.
pub fn is_excused(side: Side, subject: &Subject, attempts: &Pair<Attempt>) -> bool {
    let [Some(before), Some(after)] = attempts.each_ref().map(|it| it.record.log.as_ref()) else {
        return false;
    };
    let insts = side.func.all_insts().map(|id| &side.func[id]).filter(|it| !it.memory.is_empty());
    let insts: FxHashMap<Span, &Inst> = insts.map(|inst| (inst.span, inst)).collect();
    let has_noalias =
        !side.cx.ir.calling_conv.is_kernel() && side.file.ir_text().contains(" noalias ");
    let claims = |visit: &Visit| {
        let span = before.steps.get(visit.step).and_then(|step| subject.span_of(step.code));
        span.and_then(|span| insts.get(&span)).map_or(&[][..], |inst| &inst.memory[..])
    };
    let barriers = |visit: &Visit| before.steps.get(visit.step).map(|step| step.barriers);
    let is_unordered = |one: &Visit, other: &Visit| {
        let is_race = one.item != other.item && barriers(one) == barriers(other);
        let part = |it| claims(other).iter().any(|other| are_said_apart(it, other, has_noalias));
        let is_constant =
            [one, other].iter().any(|it| it.item.is_none() || claims(it).iter().any(is_constant));
        (one.stored.is_some() || other.stored.is_some())
            && (is_race || is_constant || claims(one).iter().any(part))
    };
    let (old, new) = (visits(before), visits(after));
    old.iter().filter(|(_, old)| old.iter().any(|visit| visit.stored.is_some())).any(
        |(byte, old)| has_swapped(old, new.get(byte).map_or(&[], Vec::as_slice), &is_unordered),
    )
}

fn visits(log: &Log) -> FxHashMap<u64, Vec<Visit>> {
    let mut all: FxHashMap<u64, Vec<Visit>> = FxHashMap::default();
    for &Touch { step, item, address, bytes, stored } in &log.touches {
        for byte in 0..bytes {
            let stored = stored.map(|bits| (bits >> (8 * byte)) as u8);
            all.entry(address.wrapping_add(byte.into())).or_default().push(Visit {
                step,
                item,
                stored,
            });
        }
    }
    all
}

fn has_swapped(
    old: &[Visit],
    new: &[Visit],
    is_unordered: &dyn Fn(&Visit, &Visit) -> bool,
) -> bool {
    let is_same = |one: &Visit, other: &Visit| {
        one.stored == other.stored
            && (one.item == other.item || one.item.is_none() || other.item.is_none())
    };
    // Each of the new visits is matched with the first like it that is left.
    let (mut is_matched, mut first, mut end) = (vec![false; old.len()], 0, 0);
    for visit in new {
        let mut candidates = first.max(end.max(WINDOW) - WINDOW)..old.len().min(end + WINDOW);
        let Some(at) = candidates.find(|&at| !is_matched[at] && is_same(&old[at], visit)) else {
            continue;
        };
        if (at + 1..end).any(|later| is_matched[later] && is_unordered(&old[at], &old[later])) {
            return true;
        }
        (is_matched[at], end) = (true, end.max(at + 1));
        first += is_matched[first..].iter().take_while(|&&it| it).count();
    }
    // A load may also have been merged with an earlier one, across a store.
    (0..old.len()).filter(|&at| !is_matched[at] && old[at].stored.is_none()).any(|at| {
        let earlier = &old[at.saturating_sub(WINDOW)..at];
        let twin = earlier.iter().rposition(|it| is_same(it, &old[at]));
        twin.is_some_and(|twin| {
            earlier[twin..].iter().any(|it| it.stored.is_some() && is_unordered(it, &old[at]))
        })
    })
}

fn is_constant(access: &MemOperand) -> bool {
    access.flags.intersects(MemFlags::INVARIANT | MemFlags::NO_CLOBBER)
        || [AddressSpace::CONSTANT, AddressSpace::CONSTANT_32BIT].contains(&access.space)
}

fn are_said_apart(one: &MemOperand, other: &MemOperand, has_noalias: bool) -> bool {
    let ends_before = |one: &MemOperand, other: &MemOperand| {
        one.ty.is_some_and(|ty| one.offset.saturating_add(ty.bytes().into()) <= other.offset)
    };
    let by_base = match (one.base, other.base) {
        (MemBase::Unknown, _) | (_, MemBase::Unknown) => false,
        (first, second) if first == second => ends_before(one, other) || ends_before(other, one),
        (MemBase::Value(_), MemBase::Value(_)) => has_noalias,
        _ => true,
    };
    let has_tags =
        one.metadata.is_some() && other.metadata.is_some() && one.metadata != other.metadata;
    let by_space =
        one.space != other.space && ![one.space, other.space].contains(&AddressSpace::FLAT);
    by_base || has_tags || by_space
}
