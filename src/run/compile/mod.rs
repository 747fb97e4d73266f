//! Compiles the launched function, and all that it can reach, to micro operations.

mod builder;
mod commit;
mod entry;
mod frame;
mod function;
mod simplify;
mod slots;
mod symbols;
mod waterfall;

use std::cell::RefCell;

use super::Launch;
use super::dispatch::Dispatch;
use super::machine::Global;
use super::program::{Code, LAUNCHED, Micro, Program};
use crate::diagnostic::Diagnostic;
use crate::mir::{Context, Function};
use crate::semantics::Semantics;
use crate::semantics::concrete::Mode;
use crate::text::File;
use builder::Builder;
use slots::Slots;
use symbols::Symbols;

/// What the functions of a program share while they are compiled.
struct Linker<'a> {
    dispatch: Dispatch,
    mode: Mode,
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

pub fn link(file: &File, launch: &Launch) -> Result<(Program, Global), Diagnostic> {
    let first = launched(file, launch)?;
    let (cx, func) = read(file, first)?;
    let mut memory = Global::new(launch.max_memory);
    let dispatch = Dispatch::new(&cx, &func, launch, &mut memory)?;
    let linker = Linker {
        mode: Mode::new(cx.target, func.info.mode),
        symbols: Symbols::new(file, &cx, &func, memory, dispatch.static_lds, launch.dynamic_lds)?
            .into(),
        slots: Slots::new().into(),
        output: RefCell::default(),
        dispatch,
    };

    let semantics = Semantics::new(&cx, &func);
    let builder = Builder::new(&linker, &semantics);
    builder.enter_program(launch)?;
    let shown = builder.watch_named(&launch.shown)?;
    let traced =
        builder.watch_named(launch.trace.as_ref().map_or(&[], |trace| &trace.registers))?;
    let traced = traced.into_iter().flat_map(|register| register.slots).collect();
    builder.function(LAUNCHED);
    loop {
        let Some((routine, index)) = linker.symbols.borrow_mut().next_function() else { break };
        let (callee_cx, callee) = read(file, index)?;
        if callee_cx.target.wave_size() != cx.target.wave_size() {
            let message =
                format!("'{}' and '{}' differ in the size of a wave", func.name, callee.name);
            return Err(Diagnostic::error(message).at(callee.span));
        }
        Builder::new(&linker, &Semantics::new(&callee_cx, &callee)).function(routine);
    }

    let Linker { dispatch, mode, symbols, slots, output } = linker;
    let Output { micros, code, communicates } = output.into_inner();
    let Slots { scalars, vectors, names, .. } = slots.into_inner();
    let Symbols { routines, memory, lds_bytes, .. } = symbols.into_inner();
    let (wave_size, workgroup_size) = (cx.target.wave_size(), dispatch.workgroup_size);
    let program = Program {
        micros,
        code,
        routines,
        scalars,
        vectors,
        names,
        shown,
        traced,
        wave_size,
        workgroup_size,
        lds_bytes,
        mode,
        communicates,
    };
    Ok((program, memory))
}

fn read<'f>(file: &'f File, index: usize) -> Result<(Context<'f>, Function), Diagnostic> {
    let (cx, func) = file.read(index)?;
    if !file.names_processor(index) {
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
fn launched(file: &File, launch: &Launch) -> Result<usize, Diagnostic> {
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
