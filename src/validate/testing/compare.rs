//! Finds the first thing that can be seen of two runs and differs. A bit that was undefined before
//! the pass may be anything after it.

use rustc_hash::FxHashSet;

use crate::diagnostic::Span;
use crate::run::trial::{Attempt, Dword, Event, Observed, Slot, Written, lanes_in};
use crate::semantics::{Latitude, Role, Semantics, Unit, Word};
use crate::target::{Os, PhysReg};
use crate::validate::{AFTER, BEFORE, Doubt, Pair, Side};

pub struct Difference {
    pub place: Place,
    pub wave: u32,
    pub lane: Option<usize>,
    pub values: Option<Pair<u64>>,
    pub seen: Pair<Option<Span>>,
}

pub enum Place {
    /// A value that an event shows: its name and slot after the pass, and the event's step.
    Shown {
        name: String,
        slot: Option<Slot>,
        event: usize,
    },
    /// The dword at this address.
    Memory(u64),
    /// What the convention keeps for the caller.
    Kept(PhysReg),
    Exec,
    /// What a callee or the caller finds in MODE.
    Mode,
    /// It comes to other calls or markers.
    Calls,
    /// The run after the pass has stopped short.
    Stop,
    /// The events of the two runs do not match, for a reason that may be harmless.
    Unpaired,
}

/// What the convention asks of the two functions.
pub struct Rules<'a> {
    pub has_exit: bool,
    is_lowered: Pair<bool>,
    /// A marker that is not as it was, and so gets other results made up for it.
    new_marker: Option<Span>,
    callee_saved: &'a [PhysReg],
    sides: Pair<Side<'a>>,
}

impl Difference {
    fn new(place: Place) -> Self {
        Self { place, wave: 0, lane: None, values: None, seen: [None; 2] }
    }

    fn of(place: Place, lane: Option<usize>, values: Pair<u32>) -> Self {
        Self { lane, values: Some(values.map(u64::from)), ..Self::new(place) }
    }
}

impl<'a> Rules<'a> {
    pub fn new(sides: Pair<Side<'a>>) -> Self {
        let [before, after] =
            sides.each_ref().map(|it| Semantics::new(&it.cx, it.func, Latitude::None));
        let Side { cx, func, .. } = sides[BEFORE];
        let listed = func.callee_saved_registers.as_deref();
        let known: FxHashSet<String> = markers(&before).map(|marker| marker.0).collect();
        Self {
            new_marker: markers(&after).find(|marker| !known.contains(&marker.0)).map(|it| it.1),
            has_exit: before.has_exit(),
            is_lowered: [before.is_lowered(), after.is_lowered()],
            callee_saved: listed.unwrap_or(cx.target.callee_saved(cx.ir.calling_conv)),
            sides,
        }
    }

    /// Why no difference between the two can be trusted.
    pub fn blind_spot(&self) -> Option<Doubt> {
        let Side { cx, func, .. } = self.sides[AFTER];
        if let Some(span) = self.new_marker {
            return Some(Doubt::new("the two differ, but so does this marker").at(AFTER, span));
        }
        let loads_descriptor = cx.target.os() == Os::AmdPal
            && cx.target.scratch_scale() > 1
            && func.info.is_entry_function
            && (func.frame.stack_size > 0 || func.frame.has_calls);
        (loads_descriptor && self.is_lowered == [false, true])
            .then(|| Doubt::new("its prologue loads the scratch descriptor from PAL's table"))
    }

    pub fn difference(&self, before: &Attempt, after: &Attempt) -> Option<Difference> {
        if before.stop.is_some() || after.stop.is_some() {
            let seen = [None, after.stop.as_ref().and_then(|stop| stop.diagnostic().span())];
            return Some(Difference { seen, ..Difference::new(Place::Stop) });
        }
        let mut waves = (0..).zip(before.record.events.iter().zip(&after.record.events));
        (waves.find_map(|(wave, (old, new))| Some(Difference { wave, ..in_events(old, new)? })))
            .or_else(|| in_memory(before, after))
            .or_else(|| self.in_kept_registers(before, after))
            .or_else(|| in_mode(before, after))
    }

    /// Frame lowering takes on the vector registers and the stack pointer. Any other register must
    /// be kept only where it was.
    fn in_kept_registers(&self, before: &Attempt, after: &Attempt) -> Option<Difference> {
        let Side { cx, func, .. } = self.sides[BEFORE];
        let [exit, new_exit] =
            [before, after].map(|it| it.record.events.first().and_then(|all| all.last()));
        let exit = exit.filter(|exit| exit.is_return && !cx.ir.calling_conv.is_chain())?;
        let records = after.record.entry.iter().zip(&after.record.exit);
        let mut changed =
            records.filter(|(entry, last)| self.is_lowered[AFTER] && entry.1 != last.1);
        changed.find_map(|(&(reg, ref entry), (_, last))| {
            let is_result =
                exit.inputs.iter().any(|it| it.physical.is_some_and(|it| it.overlaps(reg)));
            let is_saved = !is_result && self.callee_saved.iter().any(|it| it.overlaps(reg));
            let is_vector = Word::phys(reg).unit == Unit::Vector;
            let is_pointer = reg == func.info.stack_pointer;
            let whole_wave = func.info.wwm_reserved_regs.iter().chain(&func.info.spill_phys_vgprs);
            let is_whole_wave = whole_wave.into_iter().any(|it| it.overlaps(reg));
            let old = before.record.entry.iter().position(|it| it.0 == reg);
            let is_owed = |lane: usize| {
                let is_active = before.record.entry_exec >> lane & 1 == 1;
                let was_kept = old.is_none_or(|at| {
                    let last = before.record.exit.get(at);
                    last.is_some_and(|last| last.1[lane][0] == before.record.entry[at].1[lane][0])
                });
                let is_new_duty = is_pointer || is_vector && (is_active || is_whole_wave);
                (is_saved || is_pointer || is_vector && !is_active)
                    && (was_kept || !self.is_lowered[BEFORE] && is_new_duty)
            };
            let lane =
                (0..entry.len()).find(|&lane| entry[lane][0] != last[lane][0] && is_owed(lane))?;
            let values = [entry[lane][0], last[lane][0]];
            let difference = Difference::of(Place::Kept(reg), is_vector.then_some(lane), values);
            Some(Difference { seen: [Some(exit.span), new_exit.map(|it| it.span)], ..difference })
        })
    }
}

fn markers<'s>(semantics: &'s Semantics) -> impl Iterator<Item = (String, Span)> + 's {
    semantics.func.all_insts().map(|id| &semantics.func[id]).filter_map(|inst| {
        Some((semantics.contact(inst).filter(|it| it.role == Role::Marker)?.signature, inst.span))
    })
}

fn in_events(before: &[Event], after: &[Event]) -> Option<Difference> {
    (0..before.len().max(after.len())).find_map(|index| {
        let events = [before.get(index), after.get(index)];
        let difference = match events {
            [Some(old), Some(new)] if (old.role, old.signature) == (new.role, new.signature) => {
                in_event(old, new, index)?
            }
            _ if events.iter().flatten().any(|it| matches!(it.role, Role::Call | Role::Marker)) => {
                Difference::new(Place::Calls)
            }
            _ => Difference::new(Place::Unpaired),
        };
        Some(Difference { seen: events.map(|event| event.map(|it| it.span)), ..difference })
    })
}

fn in_event(before: &Event, after: &Event, event: usize) -> Option<Difference> {
    let goes_by_name = before.role == Role::Call || before.is_return;
    if goes_by_name && before.exec != after.exec {
        let values = Some([before.exec, after.exec]);
        return Some(Difference { values, ..Difference::new(Place::Exec) });
    }
    let in_register = |reg: PhysReg| {
        after
            .inputs
            .iter()
            .find_map(|it| Some((it, it.physical?.dword_parts().position(|it| it == reg)?)))
    };
    let dwords = before.inputs.iter().enumerate().flat_map(|(index, input)| {
        input.dwords.iter().enumerate().map(move |(part, dword)| (index, input, part, dword))
    });
    dwords.into_iter().find_map(|(index, input, part, old)| {
        let by_name = input.physical.filter(|reg| goes_by_name && reg.bits() >= 32);
        let (new, part): (&Observed, usize) = match by_name {
            Some(reg) => in_register(reg.dword_parts().nth(part)?)?,
            None => (after.inputs.get(index)?, part),
        };
        let (lane, values) = in_dword(old, new.dwords.get(part)?, before.exec)?;
        if by_name.is_none()
            && (after.inputs.len() < before.inputs.len() || new.dwords.len() != input.dwords.len())
        {
            return Some(Difference::new(Place::Unpaired));
        }
        let name = if new.dwords.len() == 1 {
            new.name.clone()
        } else {
            format!("dword {part} of {}", new.name)
        };
        Some(Difference::of(
            Place::Shown { name, slot: new.slots.get(part).copied(), event },
            lane,
            values,
        ))
    })
}

fn in_mode(before: &Attempt, after: &Attempt) -> Option<Difference> {
    let [old, new] = [before, after].map(|it| it.record.events.iter().flatten());
    let mut handovers = old.zip(new).filter(|(old, _)| old.role == Role::Call || old.is_return);
    let (old, new) = handovers.find(|(old, new)| in_dword(&old.mode, &new.mode, 1).is_some())?;
    Some(Difference { seen: [Some(old.span), Some(new.span)], ..Difference::new(Place::Mode) })
}

/// A scalar stands for the same in every lane.
fn in_dword(before: &Dword, after: &Dword, exec: u64) -> Option<(Option<usize>, Pair<u32>)> {
    let is_scalar = before.len() == 1 && after.len() == 1;
    lanes_in(if is_scalar { 1 } else { exec }).find_map(|lane| {
        let ([old, undefined], [new, _]) = (before[lane % before.len()], after[lane % after.len()]);
        ((old ^ new) & !undefined != 0).then_some(((!is_scalar).then_some(lane), [old, new]))
    })
}

fn in_memory(before: &Attempt, after: &Attempt) -> Option<Difference> {
    let only_after = after.written.iter().filter(|(line, _)| !before.written.contains_key(line));
    before.written.iter().chain(only_after).find_map(|(&line, either)| {
        let (old, new) = (before.written.get(&line), after.written.get(&line));
        let bytes = |it: Option<&Written>| it.map_or(either.initial, |it| it.bytes);
        let (right, wrong) = (bytes(old), bytes(new));
        if right == wrong {
            return None;
        }
        let differs =
            |&at: &usize| (right[at] ^ wrong[at]) & !old.map_or(0, |it| it.undefined[at]) != 0;
        let dword = (0..right.len()).find(differs)? / 4;
        let values = [right, wrong].map(|bytes| u32::from_le_bytes(bytes.as_chunks().0[dword]));
        Some(Difference::of(Place::Memory(line + 4 * dword as u64), None, values))
    })
}

/// Makes undefined each dword that is otherwise with another layout of the stack. False if more
/// than values is otherwise.
pub fn forget_layout(attempt: &mut Attempt, other: &Attempt) -> bool {
    let shape = |it: &Attempt| {
        let events = it.record.events.iter().flatten().map(|event| (event.span, event.exec));
        let lines = it.written.iter().map(|(&line, written)| (line, written.mask));
        (it.stop.is_some(), events.collect::<Vec<_>>(), lines.collect::<Vec<_>>())
    };
    if shape(attempt) != shape(other) || other.record.relies_on_undefined {
        return false;
    }
    let inputs = attempt.record.events.iter_mut().flatten().flat_map(|event| &mut event.inputs);
    let others = other.record.events.iter().flatten().flat_map(|event| &event.inputs);
    let others = others.flat_map(|it| it.dwords.iter().flatten());
    for (lane, other) in inputs.flat_map(|it| it.dwords.iter_mut().flatten()).zip(others) {
        lane[1] |= if lane[0] == other[0] { other[1] } else { u32::MAX };
    }
    for (line, other) in attempt.written.values_mut().zip(other.written.values()) {
        for at in (0..line.bytes.len()).step_by(4).map(|at| at..at + 4) {
            if (&line.bytes[at.clone()], &line.undefined[at.clone()])
                != (&other.bytes[at.clone()], &other.undefined[at.clone()])
            {
                line.undefined[at].fill(u8::MAX);
            }
        }
    }
    true
}
