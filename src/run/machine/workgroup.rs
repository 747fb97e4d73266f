//! A workgroup: its waves take turns, and meet at barriers.

use super::global::{Global, Line, View};
use super::memory::{Bytes, Shared};
use super::wave::{State, Wave};
use crate::diagnostic::{Diagnostic, Source};
use crate::run::fault::{Blame, Details, Fault};
use crate::run::program::{Counts, Kind, Program, Slot};
use crate::run::trial::{Detail, Record};
use crate::run::{Change, Launch, Observer, Register, Stop, Traced, WaveId};

/// How long a wave runs before the next has its turn, which lets one wait for another in a loop.
const TURN: u64 = 4096;
const CALLERS_SHOWN: usize = 3;

#[derive(Clone, Copy)]
pub struct Grid<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub source: Source<'a>,
    pub workgroups: u64,
    pub detail: Detail,
}

pub struct Finished {
    /// What its first wave ended with.
    pub result: Result<Vec<Register>, Stop>,
    pub touched: Vec<Line>,
    pub counts: Counts,
    pub record: Option<Record>,
}

struct Workgroup<'a> {
    grid: Grid<'a>,
    number: u64,
    waves: Vec<Wave<'a>>,
    shared: Shared<'a>,
    counts: Counts,
}

impl Grid<'_> {
    pub fn run(self, number: u64, memory: &Global, observer: &mut dyn Observer) -> Finished {
        let Self { program, launch, .. } = self;
        let room = launch.max_memory / u64::from(program.waves());
        let mut workgroup = Workgroup {
            grid: self,
            number,
            waves: (0..program.waves())
                .map(|wave| Wave::new(program, self.id_of(number), wave, room))
                .collect(),
            shared: Shared {
                global: View::new(memory),
                lds: Bytes::default(),
                lds_bytes: program.lds_bytes,
                record: program.fill.as_ref().map(|_| Record::new(program, self.detail)),
            },
            counts: Default::default(),
        };
        let result = match workgroup.run(observer) {
            Ok(()) if self.detail != Detail::Shown => Ok(Vec::new()),
            Ok(()) => Ok(workgroup.results()),
            Err((wave, fault)) => {
                workgroup.shared.record.iter_mut().for_each(|it| it.blame = Some(fault.0.blame));
                Err(workgroup.explain(wave, fault))
            }
        };
        let Shared { global, record, .. } = workgroup.shared;
        Finished { result, touched: global.lines, counts: workgroup.counts, record }
    }

    fn id_of(self, number: u64) -> [u32; 3] {
        let [width, height, _] = self.launch.workgroups.map(u64::from);
        [number % width, number / width % height, number / (width * height)].map(|id| id as u32)
    }
}

impl Workgroup<'_> {
    fn run(&mut self, observer: &mut dyn Observer) -> Result<(), (usize, Fault)> {
        loop {
            let signalled = self.waves.iter().map(|wave| wave.signals).min().unwrap_or(0);
            for wave in self
                .waves
                .iter_mut()
                .filter(|wave| wave.state == State::AtBarrier && wave.waits < signalled)
            {
                (wave.state, wave.waits, wave.at) = (State::Running, wave.waits + 1, wave.at + 1);
            }
            if self.waves.iter().all(|wave| wave.state != State::Running) {
                let waiting = self.waves.iter().position(|wave| wave.state == State::AtBarrier);
                return waiting.map_or(Ok(()), |wave| Err((wave, self.unreachable_barrier(wave))));
            }
            observer.progress(self.number, self.grid.workgroups);
            for wave in 0..self.waves.len() {
                self.take_turn(wave, observer).map_err(|fault| (wave, fault))?;
            }
        }
    }

    fn take_turn(&mut self, index: usize, observer: &mut dyn Observer) -> Result<(), Fault> {
        let launch = self.grid.launch;
        let id = WaveId { workgroup: self.number, wave: index as u32 };
        let is_traced =
            launch.trace.as_ref().is_some_and(|trace| trace.wave.is_none_or(|wave| wave == id));
        let counted = |counts: &Counts| counts[..Kind::Uncounted as usize].iter().sum::<u64>();
        // Under a seed, the order of the waves must not depend on how long the code is.
        let turn = if launch.seed.is_some() { u64::MAX } else { TURN };
        let steps = turn.min((launch.max_steps - counted(&self.counts)).saturating_add(1));
        if is_traced {
            for _ in 0..steps {
                if self.waves[index].state != State::Running {
                    break;
                }
                self.trace(id, observer)?;
            }
        } else {
            self.waves[index].run(steps, &mut self.shared, &mut self.counts)?;
        }
        // A loop of empty blocks must end too.
        let uncounted = (self.counts[Kind::Uncounted as usize] / 8).saturating_sub(TURN);
        let is_cut_short = launch.seed.is_some() && self.waves[index].state == State::Running;
        if is_cut_short || counted(&self.counts).max(uncounted) > launch.max_steps {
            let steps = launch.max_steps;
            let fault =
                Fault::new(format!("the workgroup is still running after {steps} instructions"));
            return Err(fault
                .blame(Blame::Limit)
                .help("if it does end, raise the limit with --max-steps"));
        }
        Ok(())
    }

    #[cold]
    fn trace(&mut self, id: WaveId, observer: &mut dyn Observer) -> Result<(), Fault> {
        let (Grid { program, source, .. }, index) = (self.grid, id.wave as usize);
        let code = &program.code[self.waves[index].at];
        let is_wanted = |slot: &Slot| program.traced.is_empty() || program.traced.contains(slot);
        let mut slots: Vec<Slot> = code.registers.iter().copied().filter(is_wanted).collect();
        slots.dedup();
        let before: Vec<_> =
            slots.iter().filter_map(|&slot| Some((slot, self.register(index, slot)?))).collect();
        self.waves[index].run(1, &mut self.shared, &mut self.counts)?;
        let change = |(slot, old): (Slot, Register)| {
            let register = self.register(index, slot)?;
            let pairs = old.lanes.iter().zip(&register.lanes).enumerate();
            let lanes = pairs.map(|(lane, (old, new))| u64::from(old != new) << lane).sum();
            (lanes != 0).then_some(Change { register, lanes })
        };
        let changes: Vec<Change> = before.into_iter().filter_map(change).collect();
        if !changes.is_empty() || code.kind != Kind::Uncounted && program.traced.is_empty() {
            let (line, text) = (source.position(code.span).0, source.line(code.span).trim());
            observer.trace(&Traced { wave: id, line, text, changes });
        }
        Ok(())
    }

    fn register(&self, wave: usize, slot: Slot) -> Option<Register> {
        let name = self.grid.program.names.get(&slot)?.clone();
        Some(Register {
            whole: name.clone(),
            name,
            lanes: self.waves[wave].registers.contents(slot),
        })
    }

    fn results(&self) -> Vec<Register> {
        let program = self.grid.program;
        let used = &program.code[self.waves[0].at].results;
        let asked =
            program.shown.iter().filter(|asked| used.iter().all(|used| used.name != asked.name));
        let parts = used
            .iter()
            .chain(asked)
            .flat_map(|whole| whole.slots.iter().map(move |&slot| (whole, slot)));
        let last = parts.filter_map(|(whole, slot)| {
            Some(Register { whole: whole.name.clone(), ..self.register(0, slot)? })
        });
        let shown = self.shared.record.iter().filter(|_| self.grid.detail == Detail::Shown);
        shown.flat_map(|record| record.shown(self.grid.source)).chain(last).collect()
    }

    fn unreachable_barrier(&self, waiting: usize) -> Fault {
        let is_missing = |wave: &Wave| wave.signals <= self.waves[waiting].waits;
        let missing = self.waves.iter().position(is_missing).unwrap_or(waiting);
        let line = self.grid.source.position(self.grid.program.code[self.waves[missing].at].span).0;
        let why = if self.waves[missing].state == State::Ended {
            "has ended"
        } else {
            "waits without a signal"
        };
        Fault::new(format!("wave {missing} cannot reach this barrier: it {why} on line {line}"))
    }

    fn explain(&self, index: usize, fault: Fault) -> Stop {
        let (Details { message, lane, help, blame }, wave) = (*fault.0, &self.waves[index]);
        let (code, [x, y, z]) = (&self.grid.program.code, self.grid.id_of(self.number));
        let lanes = match lane {
            Some(lane) => format!("lane {lane}"),
            None => format!("all lanes at once (EXEC is {:#x})", wave.registers.exec()),
        };
        let new = if blame != Blame::Model { Diagnostic::error } else { Diagnostic::unsupported };
        let mut error = new(message)
            .at(code[wave.at].span)
            .remark(format!("in workgroup {x},{y},{z}, wave {index}, {lanes}"));
        let mut callers: Vec<usize> =
            wave.calls.iter().rev().filter_map(|call| call.from).collect();
        callers.dedup();
        for from in callers.into_iter().take(CALLERS_SHOWN) {
            error = error.related(code[from].span, "called from here");
        }
        let error = help.into_iter().fold(error, Diagnostic::help);
        if blame != Blame::Model { Stop::Fault(error) } else { Stop::Trouble(error) }
    }
}
