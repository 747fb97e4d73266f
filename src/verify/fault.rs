//! What a rule reports, and how that becomes a message.

use std::borrow::Cow;

use crate::diagnostic::Diagnostic;
use crate::mir::{BlockId, Context, Function, InstId};
use crate::text::Printer;

pub type Check = Result<(), Fault>;

/// Boxed, so that a rule that passes returns next to nothing.
pub struct Fault(Box<Parts>);

struct Parts {
    cause: Cow<'static, str>,
    operand: Option<usize>,
    llc_title: Option<&'static str>,
}

impl Fault {
    #[cold]
    pub fn new(cause: impl Into<Cow<'static, str>>) -> Self {
        Self(Box::new(Parts { cause: cause.into(), operand: None, llc_title: None }))
    }

    pub fn in_operand(mut self, index: usize) -> Self {
        self.0.operand = Some(index);
        self
    }

    /// Adds llc's title for a common fault, which is what people search for and what their tests match.
    pub fn known_as(mut self, title: &'static str) -> Self {
        self.0.llc_title = Some(title);
        self
    }
}

#[inline]
pub fn require(holds: bool, cause: &'static str) -> Check {
    if holds { Ok(()) } else { Err(Fault::new(cause)) }
}

/// The faults of one function.
pub struct Faults<'a> {
    cx: &'a Context<'a>,
    func: &'a Function,
    found: Vec<(Place, Fault)>,
}

enum Place {
    Block(BlockId),
    Inst(InstId),
}

impl<'a> Faults<'a> {
    pub fn new(cx: &'a Context<'a>, func: &'a Function) -> Self {
        Self { cx, func, found: Vec::new() }
    }

    #[inline]
    pub fn at_inst(&mut self, inst: InstId, check: Check) {
        if let Err(fault) = check {
            self.found.push((Place::Inst(inst), fault));
        }
    }

    pub fn at_block(&mut self, block: BlockId, check: Check) {
        if let Err(fault) = check {
            self.found.push((Place::Block(block), fault));
        }
    }

    pub fn into_diagnostics(self) -> Vec<Diagnostic> {
        if self.found.is_empty() {
            return Vec::new();
        }
        let printer = Printer::new(self.cx, self.func);
        let mut all: Vec<_> =
            self.found.iter().map(|(place, fault)| self.describe(&printer, place, &fault.0)).collect();
        all.sort_by_key(Diagnostic::span);
        all
    }

    /// The instruction is spelt out as well as pointed at, since a pass may have made or changed it.
    fn describe(&self, printer: &Printer, place: &Place, fault: &Parts) -> Diagnostic {
        let (block, span) = match *place {
            Place::Block(block) => (block, self.func[block].span),
            Place::Inst(inst) => (self.func.block_of(inst), self.func[inst].span),
        };
        let mut details = Vec::from_iter(fault.llc_title.map(|title| format!("*** Bad machine code: {title} ***")));
        details.push(format!("- function:    {}, %bb.{}", self.func.name, self.func[block].number));
        if let Place::Inst(inst) = *place {
            let mut line = String::from("- instruction: ");
            printer.inst(&mut line, inst);
            details.push(line);
            if let Some(index) = fault.operand {
                let mut line = format!("- operand {index}:   ");
                printer.operand(&mut line, inst, index);
                details.push(line);
            }
        }
        let span = if span.range().is_empty() { self.func.span } else { span };
        Diagnostic::error(fault.cause.clone()).at(span).remark(details.join("\n"))
    }
}
