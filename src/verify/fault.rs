//! What a rule reports, and how that becomes a message.

use std::borrow::Cow;

use crate::diagnostic::{Diagnostic, Span};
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

    /// Adds llc's title for a common fault, which is what people search for and what their tests
    /// match.
    pub fn known_as(mut self, title: &'static str) -> Self {
        self.0.llc_title = Some(title);
        self
    }
}

#[inline]
pub fn require(holds: bool, cause: &'static str) -> Check {
    if holds { Ok(()) } else { Err(Fault::new(cause)) }
}

/// Details repeat the function's name and the whole instruction, so only its first faults get them.
const MAX_DETAILED: usize = 200;

/// An instruction may have a fault at each of its many thousand operands.
const MAX_PER_INSTRUCTION: usize = 16;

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

impl Place {
    fn span(&self, func: &Function) -> Span {
        let span = match *self {
            Self::Block(block) => func[block].span,
            Self::Inst(inst) => func[inst].span,
        };
        if span.range().is_empty() { func.span } else { span }
    }
}

impl<'a> Faults<'a> {
    pub fn new(cx: &'a Context<'a>, func: &'a Function) -> Self {
        Self { cx, func, found: Vec::new() }
    }

    #[inline]
    pub fn at_inst(&mut self, inst: InstId, check: Check) {
        if let Err(fault) = check
            && !self.has_enough_of(inst)
        {
            self.found.push((Place::Inst(inst), fault));
        }
    }

    /// Whether more faults of `inst` would be dropped, and so are not worth a search.
    pub fn has_enough_of(&self, inst: InstId) -> bool {
        let earlier = self.found.iter().nth_back(MAX_PER_INSTRUCTION - 1);
        matches!(earlier, Some((Place::Inst(same), _)) if *same == inst)
    }

    pub fn at_block(&mut self, block: BlockId, check: Check) {
        if let Err(fault) = check {
            self.found.push((Place::Block(block), fault));
        }
    }

    pub fn into_diagnostics(mut self) -> Vec<Diagnostic> {
        if self.found.is_empty() {
            return Vec::new();
        }
        self.found.sort_by_key(|(place, _)| place.span(self.func));
        let printer = Printer::new(self.cx, self.func);
        let describe = |(index, (place, Fault(fault))): (usize, &(Place, Fault))| {
            let error = Diagnostic::error(fault.cause.clone()).at(place.span(self.func));
            if index < MAX_DETAILED {
                error.remark(self.details(&printer, place, fault))
            } else {
                error
            }
        };
        self.found.iter().enumerate().map(describe).collect()
    }

    /// The instruction is spelt out as well as pointed at, since a pass may have made or changed
    /// it.
    fn details(&self, printer: &Printer, place: &Place, fault: &Parts) -> String {
        let block = match *place {
            Place::Block(block) => block,
            Place::Inst(inst) => self.func.block_of(inst),
        };
        let mut details = Vec::from_iter(
            fault.llc_title.map(|title| format!("*** Bad machine code: {title} ***")),
        );
        details.push(format!("- function:    {}, %bb.{}", self.func.name, self.func[block].number));
        if let Place::Inst(inst) = *place {
            details.push(format!("- instruction: {}", printer.inst(inst)));
            if let Some(index) = fault.operand {
                details.push(format!("- operand {index}:   {}", printer.operand(inst, index)));
            }
        }
        details.join("\n")
    }
}
