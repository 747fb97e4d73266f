//! The stack objects as the header places them: which became which, and whether they can all be
//! there at once.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::check::values::arithmetic::Spot;
use crate::check::verdict::{Finding, Findings, Kind};
use crate::diagnostic::Span;
use crate::mir::{FrameIndex, Function, ObjectKind, StackId, StackObject};

/// What became of each of the original function's objects, other than the fixed ones, which stay
/// where they are.
#[derive(Default)]
pub struct Objects(Vec<Option<FrameIndex>>);

pub fn takes_room(object: &StackObject) -> bool {
    !object.is_dead
        && object.stack_id == StackId::Default
        && object.kind != ObjectKind::VariableSized
}

pub fn extent(object: &StackObject) -> Range<i64> {
    object.offset..object.offset.saturating_add_unsigned(object.size)
}

fn declared_id(object: &StackObject) -> Option<u32> {
    object.declared.map(|(id, _)| id)
}

impl Objects {
    /// A whole compile keeps the ids of objects; `-run-pass` first closes the gaps between them.
    /// The better fit wins.
    pub fn new(before: &Function, after: &Function) -> Self {
        let live = after.frame.stack_objects().filter(|(_, object)| !object.is_dead);
        let by_id: FxHashMap<u32, FrameIndex> =
            live.filter_map(|(at, object)| Some((declared_id(object)?, at))).collect();
        let kept = || {
            before
                .frame
                .stack_objects()
                .map(|(at, object)| declared_id(object).unwrap_or(before.frame.printed_id(at)))
        };
        let closed = || (0..).take(kept().count());
        let candidate = |ids: Vec<u32>| {
            let objects = Self(ids.iter().map(|id| by_id.get(id).copied()).collect());
            let last = ids.iter().max();
            let earlier = by_id.keys().filter(|&id| Some(id) <= last).count();
            let alike = objects
                .pairs(before, after)
                .filter(|(old, new)| (old.kind, old.size) == (new.kind, new.size));
            let alike = alike.count();
            // New objects come after the old ones, so any other among them speaks against this
            // numbering.
            (alike.cast_signed() - earlier.abs_diff(alike).cast_signed(), objects)
        };
        let (kept, closed) = (candidate(kept().collect()), candidate(closed().collect()));
        if closed.0 > kept.0 { closed.1 } else { kept.1 }
    }

    pub fn lowered(&self, index: FrameIndex) -> Option<FrameIndex> {
        match index {
            FrameIndex::Stack(number) => *self.0.get(number as usize)?,
            FrameIndex::Fixed(_) => None,
        }
    }

    fn pairs<'f>(
        &self,
        before: &'f Function,
        after: &'f Function,
    ) -> impl Iterator<Item = (&'f StackObject, &'f StackObject)> {
        let pairs = before.frame.stack_objects().zip(&self.0);
        pairs.filter_map(move |((_, old), new)| Some((old, &after.frame[(*new)?])))
    }

    /// Each object keeps its size and its alignment.
    pub fn check_kept(
        &self,
        before: &Function,
        after: &Function,
        base: Option<Spot>,
        findings: &mut Findings,
    ) {
        for (old, new) in self.pairs(before, after).filter(|(_, new)| takes_room(new)) {
            let alignment = old.alignment.bytes();
            let is_aligned = |base: Spot| {
                base.anchor.is_none_or(|anchor| u64::from(anchor.alignment) >= alignment)
                    && base.plus(new.offset).offset.unsigned_abs().is_multiple_of(alignment)
            };
            let fault = if new.size < old.size {
                format!("has {} bytes where it needs {}", new.size, old.size)
            } else if base.is_some_and(|base| !is_aligned(base)) {
                format!("is not aligned to {alignment} bytes")
            } else {
                continue;
            };
            findings.add(Finding::new(
                Kind::Layout,
                span_of(new, after),
                format!("the object at offset {} {fault}", new.offset),
            ));
        }
    }
}

fn span_of(object: &StackObject, func: &Function) -> Span {
    object.declared.map_or(func.span, |(_, span)| span)
}

/// Where the highest object ends.
pub fn frame_top(func: &Function) -> i64 {
    let own = func.frame.stack_objects().filter(|(_, object)| takes_room(object));
    own.map(|(_, object)| extent(object).end).max().unwrap_or(0)
}

/// No two objects share a byte, but for fixed ones, and all lie within the frame's size.
pub fn check_apart(func: &Function, findings: &mut Findings) {
    let mut objects: Vec<_> =
        func.frame.objects().filter(|(_, object)| takes_room(object) && object.size > 0).collect();
    objects.sort_by_key(|(_, object)| object.offset);
    let mut highest: Option<(FrameIndex, &StackObject)> = None;
    for (index, object) in objects {
        let (bytes, is_fixed) = (extent(object), |index| matches!(index, FrameIndex::Fixed(_)));
        let span = span_of(object, func);
        if let Some((_, other)) = highest.filter(|&(earlier, other)| {
            extent(other).end > bytes.start && !(is_fixed(earlier) && is_fixed(index))
        }) {
            let message =
                format!("the objects at offsets {} and {} overlap", other.offset, object.offset);
            findings.add(Finding {
                trail: other.declared.iter().map(|&(_, span)| span).collect(),
                ..Finding::new(Kind::Layout, span, message)
            });
        }
        if !is_fixed(index) && (bytes.start < 0 || bytes.end.unsigned_abs() > func.frame.stack_size)
        {
            let message = format!(
                "the object at offset {} is not within the frame's {} bytes",
                object.offset, func.frame.stack_size
            );
            findings.add(Finding::new(Kind::Layout, span, message));
        }
        highest =
            highest.filter(|(_, other)| extent(other).end > bytes.end).or(Some((index, object)));
    }
}

/// The bytes of the frame that belong to the original function's own loads and stores.
#[derive(Default)]
pub struct Private(Vec<Range<i64>>);

impl Private {
    pub fn new(objects: impl Iterator<Item = StackObject>) -> Self {
        let mut extents: Vec<_> =
            objects.filter(takes_room).map(|object| extent(&object)).collect();
        extents.retain(|extent| !extent.is_empty());
        extents.sort_by_key(|extent| extent.start);
        extents.dedup_by(|later, kept| {
            let joins = later.start <= kept.end;
            kept.end = if joins { kept.end.max(later.end) } else { kept.end };
            joins
        });
        Self(extents)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn overlaps(&self, bytes: &Range<i64>) -> bool {
        self.0
            .get(self.0.partition_point(|extent| extent.end <= bytes.start))
            .is_some_and(|next| next.start < bytes.end)
    }
}
