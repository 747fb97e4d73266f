//! Compiles the launched function, and all that it can reach, to micro operations.

mod builder;
mod commit;
mod contact;
mod entry;
mod frame;
mod function;
mod simplify;
mod slots;
mod symbols;
mod waterfall;

use std::cell::RefCell;
use std::ops::Range;

use rustc_hash::FxHashSet;

use super::Launch;
use super::dispatch::Dispatch;
use super::fill::Fill;
use super::machine::Global;
use super::program::{Code, LAUNCHED, Micro, Program};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Context, Function};
use crate::semantics::concrete::Mode;
use crate::semantics::{Latitude, Semantics};
use crate::target::PhysReg;
use crate::text::File;
use builder::Builder;
pub use frame::Layout;
use slots::Slots;
use symbols::Symbols;

/// What the functions of a program share while they are compiled.
struct Linker<'a> {
    dispatch: Dispatch,
    mode: Mode,
    layout: Layout,
    stack_start: u64,
    symbols: RefCell<Symbols<'a>>,
    slots: RefCell<Slots>,
    output: RefCell<Output>,
}

#[derive(Default)]
struct Output {
    micros: Vec<Micro>,
    code: Vec<Code>,
    communicates: bool,
}

pub struct Linked {
    pub program: Program,
    pub memory: Global,
    /// The registers that the hardware or the convention gives a value.
    pub given: Vec<PhysReg>,
    /// The launched function's part of the code.
    pub own_code: Range<usize>,
}

/// Where the stack pointer of a callable function starts under a seed. Its caller has the rest.
const SEEDED_STACK_START: u64 = 0x800;

/// `file` has the variables, and the functions that `func` calls.
pub fn link(
    file: &File,
    cx: &Context,
    func: &Function,
    launch: &Launch,
    layout: Layout,
    rewritten: &FxHashSet<Span>,
) -> Result<Linked, Diagnostic> {
    let is_seeded = launch.seed.is_some();
    let latitude = if is_seeded { Latitude::Approximate } else { Latitude::None };
    let mut semantics = Semantics::new(cx, func, latitude);
    semantics.rewritten.clone_from(rewritten);
    let mut memory = Global::new(launch.max_memory, Fill::of(launch));
    let dispatch = Dispatch::new(cx, func, launch, &mut memory)?;
    let mut symbols = Symbols::new(file, func, memory, dispatch.static_lds, launch.dynamic_lds)?;
    if is_seeded {
        symbols.lay_out();
    }
    let is_at_bottom = semantics.is_entry() || cx.ir.calling_conv.is_chain();
    let linker = Linker {
        mode: Mode::new(cx.target, func.info.mode),
        symbols: symbols.into(),
        slots: Slots::new().into(),
        output: RefCell::default(),
        stack_start: if is_seeded && !is_at_bottom { SEEDED_STACK_START } else { 0 },
        dispatch,
        layout,
    };

    let builder = Builder::new(&linker, &semantics);
    let restores_registers = builder.frame.is_lowered() && !semantics.is_entry();
    let given = builder.enter_program();
    let shown = builder.watch_named(&launch.shown)?;
    let traced =
        builder.watch_named(launch.trace.as_ref().map_or(&[], |trace| &trace.registers))?;
    let traced = traced.into_iter().flat_map(|register| register.slots).collect();
    let start = builder.here();
    builder.function(LAUNCHED);
    let own_code = start..linker.output.borrow().code.len();
    loop {
        let Some((routine, index)) = linker.symbols.borrow_mut().next_function() else { break };
        let (callee_cx, callee) = read(file, index, launch)?;
        if is_seeded && callee.blocks().is_empty() {
            continue;
        }
        if callee_cx.target.wave_size() != cx.target.wave_size() {
            let message =
                format!("'{}' and '{}' differ in the size of a wave", func.name, callee.name);
            return Err(Diagnostic::error(message).at(callee.span));
        }
        Builder::new(&linker, &Semantics::new(&callee_cx, &callee, latitude)).function(routine);
    }

    let Linker { dispatch, mode, symbols, slots, output, stack_start, .. } = linker;
    let Output { micros, code, communicates } = output.into_inner();
    let Slots { scalars, vectors, names, physical, .. } = slots.into_inner();
    let mut physical = Vec::from_iter(physical);
    physical.sort_unstable_by_key(|&(reg, _)| reg);
    let Symbols { routines, memory, lds_bytes, .. } = symbols.into_inner();
    let (wave_size, workgroup_size) = (cx.target.wave_size(), dispatch.workgroup_size);
    let program = Program {
        micros,
        code,
        routines,
        scalars,
        vectors,
        names,
        physical,
        inputs: Vec::new(),
        fill: Fill::of(launch),
        stack_start,
        has_caller: !semantics.is_entry(),
        restores_registers,
        shown,
        traced,
        wave_size,
        workgroup_size,
        lds_bytes,
        mode,
        communicates,
    };
    let mut linked = Linked { program, memory, given, own_code };
    linked.set_registers(cx, launch)?;
    Ok(linked)
}

pub fn read<'f>(
    file: &'f File,
    index: usize,
    launch: &Launch,
) -> Result<(Context<'f>, Function), Diagnostic> {
    let (cx, func) = file.read(index)?;
    let is_for_generic = launch.seed.is_some() && file.is_from_llc();
    if !file.names_processor(index) && !is_for_generic {
        let error =
            Diagnostic::error(format!("nothing says which processor '{}' is for", func.name));
        return Err(error.at(func.span).help("name it with -mcpu"));
    }
    match cx.unknown(&func) {
        Some(what) => {
            Err(Diagnostic::unsupported(format!("'{}' has {what}", func.name)).at(func.span))
        }
        None => Ok((cx, func)),
    }
}

/// The index in the file of the function to run.
pub fn launched(file: &File, launch: &Launch) -> Result<usize, Diagnostic> {
    let all = || 0..file.len();
    let is_kernel = |&index: &usize| {
        file.module().function(file.name(index)).is_some_and(|it| it.calling_conv.is_entry())
    };
    let candidates: Vec<usize> = match &launch.function {
        Some(name) => all().filter(|&index| file.name(index) == name).collect(),
        None if file.len() == 1 => vec![0],
        None => all().filter(is_kernel).collect(),
    };
    if let [only] = candidates[..] {
        return Ok(only);
    }
    let source = file.source().name;
    let message = match &launch.function {
        _ if file.len() == 0 => {
            return Err(Diagnostic::error(format!("{source} has no machine functions")));
        }
        Some(name) => format!("{source} has no machine function '{name}'"),
        None => format!("{source} has several functions that could be run"),
    };
    let names: Vec<_> = all().take(8).map(|index| file.name(index)).collect();
    let more = if file.len() > names.len() { ", ..." } else { "" };
    Err(Diagnostic::error(message)
        .help(format!("choose one with --kernel: {}{more}", names.join(", "))))
}
