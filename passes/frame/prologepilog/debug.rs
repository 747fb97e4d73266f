//! Debug values: those that name stack objects, and those that must stay ahead of the prologue.

use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::mir::{
    BlockId, Context, FrameIndex, Function, Inst, InstId, Operand, RegFlags, RegOperand, Symbol,
};
use crate::target::{PhysReg, op};

/// Where a debug value keeps its parts.
struct Parts {
    variable: usize,
    expression: usize,
    first_location: usize,
}

const SINGLE: Parts = Parts { first_location: 0, variable: 2, expression: 3 };
const LIST: Parts = Parts { variable: 0, expression: 1, first_location: 2 };
/// An immediate here makes a single debug value indirect.
const INDIRECTION: usize = 1;

const STACK_VALUE: &str = "DW_OP_stack_value";
const FRAGMENT: &str = "DW_OP_LLVM_fragment";
const ARGUMENT: &str = "DW_OP_LLVM_arg";

fn parts(inst: &Inst) -> Parts {
    if inst.opcode == op::DBG_VALUE_LIST { LIST } else { SINGLE }
}

fn metadata(inst: &Inst, index: usize) -> Option<Symbol> {
    if let Operand::Metadata(node) = *inst.operands.get(index)? { Some(node) } else { None }
}

fn debug_use(reg: Option<PhysReg>) -> Operand {
    RegOperand::from(reg.unwrap_or(PhysReg::NONE)).with(RegFlags::DEBUG).into()
}

/// A DWARF expression: its operations, each spelled with its arguments.
#[derive(Default)]
struct Expression(Vec<String>);

impl Expression {
    fn of(func: &Function, inst: &Inst) -> Self {
        let text = metadata(inst, parts(inst).expression).map_or("", |node| &func.names[node]);
        let list = text
            .strip_prefix("!DIExpression(")
            .and_then(|rest| rest.strip_suffix(')'))
            .unwrap_or("");
        let operations = list.split("DW_OP_").skip(1);
        Self(
            operations.map(|rest| format!("DW_OP_{}", rest.trim_end_matches([',', ' ']))).collect(),
        )
    }

    fn adding(offset: i64) -> Vec<String> {
        match offset {
            0 => Vec::new(),
            1.. => vec![format!("DW_OP_plus_uconst, {offset}")],
            _ => vec![format!("DW_OP_constu, {}", offset.unsigned_abs()), "DW_OP_minus".into()],
        }
    }

    fn find(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|operation| operation.starts_with(name))
    }

    /// Whether it computes something, and does not merely label its input.
    fn computes(&self) -> bool {
        let labels = [FRAGMENT, ARGUMENT, "DW_OP_LLVM_tag_offset"];
        self.0.iter().any(|operation| !labels.iter().any(|label| operation.starts_with(label)))
    }

    /// The bits of the variable that it describes.
    fn bits(&self) -> Range<u64> {
        let fragment = || {
            let mut numbers = self.0[self.find(FRAGMENT)?]
                .split(", ")
                .filter_map(|word| word.parse::<u64>().ok());
            let start = numbers.next()?;
            Some(start..start.saturating_add(numbers.next()?))
        };
        fragment().unwrap_or(0..u64::MAX)
    }

    fn prepend(&mut self, operations: Vec<String>) {
        self.0.splice(..0, operations);
    }

    /// Makes its result the variable's value, not its address.
    fn make_value(&mut self) {
        if self.find(STACK_VALUE).is_none() {
            self.0.insert(self.find(FRAGMENT).unwrap_or(self.0.len()), STACK_VALUE.into());
        }
    }

    /// Adds to each argument its entry in `offsets`.
    fn offset_arguments(&mut self, offsets: &[i64]) {
        if self.find(ARGUMENT).is_none() {
            return self
                .prepend(offsets.iter().rev().flat_map(|&offset| Self::adding(offset)).collect());
        }
        let extended = |operation: String| {
            let argument = operation
                .strip_prefix(ARGUMENT)
                .and_then(|rest| rest.strip_prefix(", ")?.parse().ok());
            let offset = argument.and_then(|argument: usize| offsets.get(argument));
            [operation].into_iter().chain(Self::adding(offset.copied().unwrap_or(0)))
        };
        self.0 = self.0.drain(..).flat_map(extended).collect();
    }
}

/// Names `base` in place of `object`, and adds the object's offset in the expression.
pub fn rebase_value(
    func: &mut Function,
    id: InstId,
    operand: usize,
    object: FrameIndex,
    base: Option<PhysReg>,
) {
    let object = func.frame[object];
    let mut expression = Expression::of(func, &func[id]);
    let mut inst = func[id].clone();
    if inst.opcode == op::DBG_VALUE_LIST {
        expression.offset_arguments(&rebase_locations(func, &mut inst, base));
    } else {
        inst.operands[operand] = debug_use(base);
        match inst.operands.get_mut(INDIRECTION).filter(|indirection| indirection.imm().is_some()) {
            Some(indirection) if expression.find(STACK_VALUE).is_some() => {
                expression.prepend(vec![format!("DW_OP_deref_size, {}", object.size)]);
                *indirection = debug_use(None);
            }
            None if object.offset != 0 && !expression.computes() => expression.make_value(),
            _ => {}
        }
        expression.prepend(Expression::adding(object.offset));
    }
    let node = func.names.intern(&format!("!DIExpression({})", expression.0.join(", ")));
    let index = parts(&inst).expression;
    if let Some(old) = inst.operands.get_mut(index) {
        *old = Operand::Metadata(node);
    }
    *func.inst_mut(id) = inst;
}

/// Rebases all the locations of a list at once. Returns the offset of each.
fn rebase_locations(func: &Function, list: &mut Inst, base: Option<PhysReg>) -> Vec<i64> {
    let rebase = |location: &mut Operand| {
        let Some(object) = location.frame_index() else { return 0 };
        *location = debug_use(base);
        func.frame[object].offset
    };
    list.operands.iter_mut().map(rebase).skip(LIST.first_location).collect()
}

/// Leaves a debug value with no location, if it was in a slot that `is_gone`.
pub fn forget_location(
    cx: &Context,
    func: &mut Function,
    id: InstId,
    is_gone: impl Fn(FrameIndex) -> bool,
) {
    let mut inst = func.inst_mut(id);
    if inst.opcode == op::DBG_VALUE_LIST && !cx.release.forgets_moved_debug_lists() {
        return;
    }
    let first = parts(&inst).first_location;
    if let Some(location) =
        inst.operands.get_mut(first).filter(|at| at.frame_index().is_some_and(&is_gone))
    {
        *location = debug_use(None);
    }
}

/// Takes out the values that place parameters in registers on entry: they hold before the
/// prologue too.
pub fn lift_parameter_values(cx: &Context, func: &mut Function, block: BlockId) -> Vec<Inst> {
    parameter_values(cx, func, block).into_iter().filter_map(|id| func.remove(id)).collect()
}

pub fn put_back(func: &mut Function, block: BlockId, lifted: Vec<Inst>) {
    let start = func.start_of(block);
    lifted.into_iter().for_each(|inst| _ = func.insert(start, inst));
}

fn parameter_values(cx: &Context, func: &Function, block: BlockId) -> Vec<InstId> {
    let mut on_stack = FxHashMap::<Symbol, Vec<Range<u64>>>::default();
    let mut values = Vec::new();
    for id in func.bundles(block).take_while(|&id| func[id].is_debug()) {
        let inst = &func[id];
        let variable = metadata(inst, parts(inst).variable).filter(|_| inst.is_debug_value());
        let Some(variable) =
            variable.filter(|&node| cx.module.is_parameter_variable(&func.names[node]))
        else {
            continue;
        };
        let bits = Expression::of(func, inst).bits();
        let on_stack = on_stack.entry(variable).or_default();
        let overlaps = |earlier: &Range<u64>| earlier.start < bits.end && bits.start < earlier.end;
        if inst.operands.iter().any(|operand| operand.frame_index().is_some()) {
            on_stack.push(bits);
        } else if !on_stack.iter().any(overlaps) {
            values.push(id);
        }
    }
    values
}
