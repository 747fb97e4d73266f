//! Runs one function many times under a seed, and records all that can be seen of each run. This is
//! what `validate` tests with.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::compile::{Layout, Linked, link};
use super::dispatch::Dispatch;
pub use super::fault::Blame;
use super::fill::Fill;
pub use super::machine::lanes_in;
use super::machine::{Global, Grid, LINE, describe};
pub use super::program::Slot;
use super::program::{Kind, Next, Program, Work};
use super::{Launch, Register, Stop};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::mir::{Context, Function};
use crate::semantics::Role;
use crate::target::PhysReg;
use crate::text::File;

/// A function, compiled once.
pub struct Subject<'a> {
    cx: Context<'a>,
    func: &'a Function,
    linked: Linked,
}

/// For each lane its bits and the undefined ones, or just once for a scalar.
pub type Dword = Vec<[u32; 2]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    /// What `mirpass run` prints.
    Shown,
    Outcome,
    /// Also a [`Log`].
    Steps,
}

/// One run.
pub struct Attempt {
    pub stop: Option<Stop>,
    pub steps: u64,
    /// The lines of memory that it has written, outside its own stack.
    pub written: BTreeMap<u64, Written>,
    pub record: Record,
}

pub struct Written {
    pub bytes: [u8; LINE],
    pub undefined: [u8; LINE],
    pub initial: [u8; LINE],
    /// A bit for each byte that was written.
    pub mask: u64,
}

#[derive(Default)]
pub struct Record {
    /// By wave.
    pub events: Vec<Vec<Event>>,
    /// For each piece of code, whether it has run; with some lane on, if that matters to it.
    pub reached: Vec<bool>,
    /// A branch, EXEC or an address was undefined.
    pub relies_on_undefined: bool,
    /// The first instruction with no meaning that a result was made up for.
    pub guess: Option<Span>,
    /// Why it has stopped short.
    pub blame: Option<Blame>,
    /// A wave ran off the end of a block that has no successor.
    pub leads_nowhere: bool,
    /// The physical registers at the start and at the end, if there is a caller.
    pub entry: Vec<(PhysReg, Dword)>,
    pub exit: Vec<(PhysReg, Dword)>,
    pub entry_exec: u64,
    pub(super) accesses: u64,
    pub log: Option<Log>,
    /// How often each wave has come to each stand-in.
    pub(super) turns: FxHashMap<(u32, u64), u64>,
}

/// A wave has shown values to the world outside.
pub struct Event {
    pub role: Role,
    pub is_return: bool,
    pub signature: u64,
    pub span: Span,
    /// Its place in the log.
    pub step: usize,
    pub exec: u64,
    pub mode: Dword,
    pub inputs: Vec<Observed>,
}

pub struct Observed {
    pub name: String,
    pub physical: Option<PhysReg>,
    pub slots: Vec<Slot>,
    pub dwords: Vec<Dword>,
}

#[derive(Default)]
pub struct Log {
    pub steps: Vec<Step>,
    pub touches: Vec<Touch>,
}

pub struct Step {
    pub wave: u32,
    /// How many the wave has passed.
    pub barriers: u64,
    pub code: usize,
    pub exec: u64,
    pub written: Vec<(Slot, Dword)>,
}

/// One lane's access to memory.
#[derive(Clone, Copy)]
pub struct Touch {
    pub step: usize,
    /// None for a scalar access.
    pub item: Option<u32>,
    pub address: u64,
    pub bytes: u8,
    /// The data of a store or an atomic.
    pub stored: Option<u64>,
}

impl<'a> Subject<'a> {
    /// `library` has the variables, and the functions that it calls. `launch` has a seed. The
    /// `rewritten` instructions may be rounded otherwise, where their flags allow.
    pub fn new(
        library: &File,
        cx: Context<'a>,
        func: &'a Function,
        launch: &Launch,
        layout: Layout,
        rewritten: &FxHashSet<Span>,
    ) -> Result<Self, Diagnostic> {
        Ok(Self { linked: link(library, &cx, func, launch, layout, rewritten)?, cx, func })
    }

    /// `launch` has a seed and no buffers, as the first one had.
    pub fn attempt(&mut self, launch: &Launch, detail: Detail) -> Result<Attempt, Diagnostic> {
        let mut fresh = Global::new(launch.max_memory, Fill::of(launch));
        let dispatch = Dispatch::new(&self.cx, self.func, launch, &mut fresh)?;
        self.linked.memory.restart(fresh);
        self.linked.set_registers(&self.cx, launch)?;
        let Linked { program, memory, .. } = &mut self.linked;
        (program.workgroup_size, program.fill) = (dispatch.workgroup_size, Fill::of(launch));

        let workgroups = launch.workgroups.iter().map(|&each| u64::from(each)).product();
        let grid = Grid { program, launch, source: Source::new("", ""), workgroups, detail };
        let finished = grid.run(workgroups - 1, memory, &mut ());
        let written = finished.touched.into_iter().filter(|line| line.written != 0).map(|line| {
            let (bytes, undefined, initial) =
                (line.bytes, line.undefined, memory.initial(line.address));
            (line.address, Written { bytes, undefined, initial, mask: line.written })
        });
        Ok(Attempt {
            stop: finished.result.err(),
            steps: finished.counts.iter().sum(),
            written: written.collect(),
            record: finished.record.unwrap_or_default(),
        })
    }

    /// The registers that the hardware or the convention gives a value.
    pub fn given(&self) -> &[PhysReg] {
        &self.linked.given
    }

    /// How many pieces of code it has, with its callees.
    pub fn len(&self) -> u64 {
        self.linked.program.code.len() as u64
    }

    pub fn calls_others(&self) -> bool {
        self.linked.own_code.end < self.linked.program.code.len()
    }

    /// Whether it multiplies matrices, which takes every lane.
    pub fn needs_whole_waves(&self) -> bool {
        self.linked.program.code.iter().any(|code| code.kind == Kind::Matrix)
    }

    pub fn has_barrier(&self) -> bool {
        self.linked.program.code.iter().any(|code| matches!(code.next, Next::Barrier(_)))
    }

    /// The function's own pieces of code, each with its instruction's place.
    pub fn code(&self) -> impl Iterator<Item = (usize, Span)> {
        self.linked.own_code.clone().map(|at| (at, self.linked.program.code[at].span))
    }

    /// None in a function that it calls.
    pub fn span_of(&self, code: usize) -> Option<Span> {
        self.linked.own_code.contains(&code).then(|| self.linked.program.code[code].span)
    }

    /// Whether the code stands for an instruction of its own.
    pub fn is_instruction(&self, code: usize) -> bool {
        self.linked.program.code[code].kind != Kind::Uncounted
    }

    /// The registers that a piece of code reads, but for EXEC.
    pub fn sources(&self, code: usize) -> Vec<Slot> {
        let program = &self.linked.program;
        let mut slots = Vec::new();
        for micro in &program.micros[program.code[code].micros.clone()] {
            slots.extend(micro.arguments.as_flattened());
            match &micro.work {
                Work::Matrix(product) => slots.extend(product.1[..3].iter().flatten()),
                Work::Atomic(.., fourth) => slots.extend(fourth),
                _ => {}
            }
        }
        slots.retain(|slot| program.names.contains_key(slot) && !Slot::EXEC.contains(slot));
        slots
    }

    pub fn name_of(&self, slot: Slot) -> Option<&str> {
        self.linked.program.names.get(&slot).map(String::as_str)
    }

    pub fn slot_of(&self, reg: PhysReg) -> Option<Slot> {
        self.linked.program.physical.iter().find(|it| it.0 == reg).map(|it| it.1)
    }

    /// An address of [`Attempt::written`], in words.
    pub fn describe(&self, address: u64) -> String {
        match self.linked.memory.name_of(address) {
            Some((name, offset)) => format!("{} ({name} + {offset})", describe(address)),
            None => describe(address),
        }
    }
}

impl Attempt {
    /// The work that it took, in instructions. So many lanes' accesses count as one more.
    pub fn cost(&self) -> u64 {
        const ACCESSES: u64 = 8;
        self.steps + self.record.accesses / ACCESSES
    }
}

impl Record {
    pub(super) fn new(program: &Program, detail: Detail) -> Self {
        Self {
            events: (0..program.waves()).map(|_| Vec::new()).collect(),
            reached: vec![false; program.code.len()],
            log: (detail == Detail::Steps).then(Log::default),
            ..Self::default()
        }
    }

    /// The values that the waves have shown on their way.
    pub(super) fn shown(&self, source: Source) -> Vec<Register> {
        let mut all = Vec::new();
        for (wave, events) in self.events.iter().enumerate() {
            let of_wave = if wave == 0 { String::new() } else { format!(" in wave {wave}") };
            for event in events.iter().filter(|event| wave > 0 || event.role != Role::Exit) {
                let line = source.position(event.span).0;
                for input in &event.inputs {
                    let whole = format!("{} on line {line}{of_wave}", input.name);
                    all.extend(input.dwords.iter().enumerate().map(|(index, dword)| Register {
                        name: format!("{whole} [{index}]"),
                        whole: whole.clone(),
                        lanes:
                            dword.iter().map(|&[bits, open]| (open == 0).then_some(bits)).collect(),
                    }));
                }
            }
        }
        all
    }
}
