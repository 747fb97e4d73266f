//! Ends an instruction: its writes follow all that it reads, and needless work is dropped.

use rustc_hash::FxHashSet;

use super::builder::{Builder, NOTHING};
use crate::diagnostic::Span;
use crate::mir::BlockId;
use crate::run::program::{Code, Kind, Micro, Next, Slot, Work};
use crate::semantics::{Flow, Ty, Unit, Values};

impl Builder<'_, '_> {
    /// Forgets what the current instruction has done.
    pub fn abandon(&self) {
        self.pending.take();
    }

    /// Ends the current instruction. If it jumps, its target is yet to be filled in.
    pub fn finish(&self, span: Span, kind: Kind) -> Option<BlockId> {
        let writes = std::mem::take(&mut self.pending.borrow_mut().writes);
        let registers: Vec<Slot> = writes.iter().map(|write| write.0).collect();
        // Each source is kept from the writes that come before its use.
        let mut written = FxHashSet::default();
        let kept = |slot: Slot, written: &FxHashSet<Slot>| {
            if !written.contains(&slot) {
                return slot;
            }
            let unit = if slot.is_vector() { Unit::Vector } else { Unit::Scalar };
            self.pair(self.emit(
                Work::Write,
                unit,
                32,
                &[[slot, Slot::ZERO], self.pair(self.constant(u64::MAX))],
            ))[0]
        };
        let writes: Vec<_> = (writes.into_iter())
            .map(|(to, bits, value, lanes)| {
                let lanes =
                    if to.is_vector() { lanes.map(|slot| kept(slot, &written)) } else { NOTHING };
                let value = kept(value, &written);
                written.insert(to);
                (to, bits, value, lanes)
            })
            .collect();
        let kept = |id| self.pair(id).map(|slot| kept(slot, &written));
        let flow = self.pending.borrow().flow;
        let next = flow.map_or(Next::Following, |flow| match flow {
            Flow::Jump(condition, _) => Next::Jump(kept(condition)[0], usize::MAX),
            Flow::Call(address) => Next::Call(kept(address)),
            Flow::TailCall(address) => Next::TailCall(kept(address)),
            Flow::Return(address) => Next::Return(address.map(kept)),
            Flow::Barrier(barrier) => Next::Barrier(barrier),
            Flow::End => Next::End,
            Flow::Trap => Next::Trap,
        });
        for (to, bits, value, lanes) in writes {
            let value =
                self.number(bits.into()).cast(Ty::U32).blend(self.dword(value), self.dword(to));
            self.push(Work::Write, [to, Slot::ZERO], &[self.pair(value.id), lanes]);
        }
        if Slot::EXEC.iter().any(|half| written.contains(half)) {
            self.push(Work::CheckExec, NOTHING, &[]);
        }

        let exec = self.pair(self.exec().id);
        let mut micros = needed(self.pending.take().micros, &next, written);
        let needs_lanes = matches!(kind, Kind::Valu | Kind::Vmem | Kind::Lds)
            && micros.iter().any(|micro| micro.arguments.contains(&exec));
        if let ([.., last, write], Next::Following) = (&mut micros[..], &next)
            && let (Work::Vector(vector), Work::Write) = (&mut last.work, &write.work)
            && write.arguments[..2] == [last.to, exec]
            && write.to[0].is_vector()
        {
            vector.register = Some(write.to[0]);
            micros.pop();
        }
        self.linker.slots.borrow_mut().release_temporaries();
        let output = &mut *self.linker.output.borrow_mut();
        let start = output.micros.len();
        output.micros.extend(micros);
        output.code.push(Code {
            micros: start..output.micros.len(),
            next,
            kind,
            span,
            registers,
            results: Vec::new(),
            needs_lanes,
            contact: None,
        });
        if let Some(Flow::Jump(_, target)) = flow { Some(target) } else { None }
    }
}

/// Those that have an effect, or that feed one.
fn needed(mut micros: Vec<Micro>, next: &Next, mut wanted: FxHashSet<Slot>) -> Vec<Micro> {
    match *next {
        Next::Jump(condition, _) => wanted.extend([condition]),
        Next::Call(address) | Next::TailCall(address) | Next::Return(Some(address)) => {
            wanted.extend(address)
        }
        _ => {}
    }
    micros.reverse();
    micros.retain(|micro| {
        let is_needed = match &micro.work {
            Work::Load(_) | Work::Store(_) | Work::Require(_) => true,
            Work::CheckExec | Work::Inputs => true,
            Work::Atomic(.., fourth) => {
                wanted.extend(fourth);
                true
            }
            Work::Matrix(product) => {
                wanted.extend(product.1.iter().flatten());
                true
            }
            _ => micro.to.iter().any(|slot| *slot != Slot::ZERO && wanted.contains(slot)),
        };
        if is_needed {
            wanted.extend(micro.arguments.as_flattened());
        }
        is_needed
    });
    micros.reverse();
    micros
}
