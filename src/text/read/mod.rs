//! Turns one function's document into a [`Function`].

mod blocks;
mod bodies;
mod constants;
mod fit;
mod frame;
mod header;
mod implicit;
mod implied;
mod info;
mod inst;
mod memory;
mod operand;
mod parallel;
mod plain;
mod pool;
mod register;
mod syntax;
mod unknown;
mod vregs;

use std::cell::{OnceCell, RefCell};

use bumpalo::Bump;
use rustc_hash::{FxHashMap, FxHashSet};

use super::ir::{FunctionMetadata, IrModule, Locals};
use super::novelties::Novelties;
use super::yaml::{self, Mapping};
use super::{Result, documents};
use crate::diagnostic::Span;
use crate::mir::{BlockId, Context, FrameIndex, Function, Props};

/// What the file knows about a function before its document is read.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub cx: Context<'a>,
    pub file: &'a str,
    pub ir: &'a IrModule<'a>,
    /// Its index among the module's functions.
    pub function: usize,
    pub novelties: &'a Novelties,
    /// Operands that do not fit their opcode make it unknown, as a newer LLVM may have changed it.
    pub keeps_misfits: bool,
}

impl Input<'_> {
    /// Whether to take what llc writes but cannot read back.
    fn takes_llcs_output(&self) -> bool {
        self.novelties.are_kept() || !self.cx.options.as_llc || self.cx.options.resumes_llc
    }
}

pub fn function(input: Input, document: Option<Span>) -> Result<Function> {
    let mut reader = Reader::new(input);
    match document {
        Some(document) => reader.document(document)?,
        None => {
            reader.func.span = input.ir.places[input.function].name;
            reader.func.props = Props::IS_SSA | Props::TRACKS_LIVENESS;
            reader.func.info = implied::of_new_function(&input.cx);
        }
    }
    Ok(reader.func)
}

/// The function so far, and what the file's own numbers and names stand for in it.
struct Reader<'a> {
    cx: Context<'a>,
    input: Input<'a>,
    func: Function,
    vregs: vregs::VirtRegTable,
    blocks: FxHashMap<u32, BlockId>,
    stack: FxHashMap<u32, FrameIndex>,
    fixed_stack: FxHashMap<u32, FrameIndex>,
    constants: FxHashSet<u32>,
    jump_tables: FxHashMap<u32, usize>,
    metadata: FunctionMetadata<'a>,
    locals: OnceCell<Result<Locals<'a>>>,
    facts: header::BodyFacts,
    unknowns: RefCell<unknown::Unknowns>,
}

impl<'a> Reader<'a> {
    fn new(input: Input<'a>) -> Self {
        let mut func = Function::default();
        func.name.clone_from(&input.cx.ir.name);
        func.frame.max_alignment = frame::requested_alignment(&input.cx).unwrap_or_default();
        Self {
            cx: input.cx,
            input,
            func,
            vregs: vregs::VirtRegTable::default(),
            blocks: FxHashMap::default(),
            stack: FxHashMap::default(),
            fixed_stack: FxHashMap::default(),
            constants: FxHashSet::default(),
            jump_tables: FxHashMap::default(),
            metadata: FunctionMetadata::new(&input.ir.metadata),
            locals: OnceCell::new(),
            facts: header::BodyFacts::default(),
            unknowns: RefCell::default(),
        }
    }

    /// The order matters twice: each step may name what earlier ones define, and virtual registers
    /// are numbered as they are first met.
    fn document(&mut self, document: Span) -> Result<()> {
        let file = self.input.file;
        let parts = documents::parts(&file[document.range()]);
        if !self.input.takes_llcs_output() {
            documents::refuse_misindented(parts.misindented.map(|line| Span::of(line, file)))?;
        }
        let arena = Bump::with_capacity(yaml::USUAL_ARENA_BYTES);
        let header = yaml::parse(&parts.header, file, &arena)?;
        Mapping::read(&header, self.input.novelties, |header| {
            self.func.span = header.require("name")?.span;
            header.update("alignment", &mut self.func.alignment)?;
            let claims = self.props(header)?;
            self.registers(header)?;
            self.metadata_nodes(header)?;
            let contents = self.labels(&parts)?;
            self.frame(header)?;
            self.side_tables(header)?;
            self.info(header)?;
            self.func.side.unknown_value = self.unknowns.take().reason;
            self.bodies(&contents, parts.line_count)?;
            self.finish(&claims)
        })?;
        self.keep_novelties(&header)
    }

    fn locals(&self) -> Result<&Locals<'a>> {
        let Input { file, ir, function, .. } = self.input;
        self.locals.get_or_init(|| Locals::scan(file, ir, function)).as_ref().map_err(Clone::clone)
    }

    fn is_lenient(&self) -> bool {
        self.input.novelties.are_kept()
    }
}
