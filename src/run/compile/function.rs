//! Compiles a function's blocks, and the edges on which PHIs take their values.

use rustc_hash::FxHashMap;

use super::builder::Builder;
use crate::diagnostic::Span;
use crate::mir::{AddressSpace, BlockId, Inst, MemFlags, Operand};
use crate::run::program::{Kind, LAUNCHED, Next, Pair};
use crate::semantics::{
    AddressOf, Control, Domain, Flow, Item, Meaning, Memory, NoMeaning, Operation, Segment, Unit,
    Values, intrinsic_name,
};
use crate::target::{InstKind, InstProps, reg};

/// A jump whose target has no place in the code yet.
struct Jump {
    code: usize,
    /// None once the edge's work is done.
    from: Option<BlockId>,
    to: BlockId,
}

impl Builder<'_, '_> {
    /// The launched function's code follows what sets up its wave.
    pub fn function(self, routine: usize) {
        let (func, start) = (self.semantics.func, self.here());
        self.prologue(routine);
        let before_terminators = [(); 2].map(|()| self.local(Unit::Scalar));
        let (mut starts, mut jumps) = (FxHashMap::default(), Vec::new());
        for &block in func.blocks() {
            starts.insert(block, self.here());
            self.block(block, before_terminators, routine, &mut jumps);
        }
        if func.blocks().is_empty() {
            self.stop(func.span, Next::Fault("this function has no code"));
        }
        while let Some(Jump { code, from, to }) = jumps.pop() {
            let target = match from.filter(|&from| self.leads_to_phis(from)) {
                Some(from) => self.edge(from, to, before_terminators, &mut jumps),
                None => starts[&to],
            };
            self.aim(code, target);
        }
        let compiled = &mut self.linker.symbols.borrow_mut().routines[routine];
        (compiled.start, compiled.frame_bytes) = (Some(start), self.frame.most_bytes);
        compiled.argument_bytes = self.frame.fixed_bytes;
        compiled.locals = self.locals.into_inner();
    }

    pub fn here(&self) -> usize {
        self.linker.output.borrow().code.len()
    }

    /// Gives the jump at index `code` its target.
    pub fn aim(&self, code: usize, target: usize) {
        if let Next::Jump(_, unknown) = &mut self.linker.output.borrow_mut().code[code].next {
            *unknown = target;
        }
    }

    fn leads_to_phis(&self, block: BlockId) -> bool {
        let func = self.semantics.func;
        func[block]
            .successor_blocks()
            .any(|to| func.first_inst(to).is_some_and(|id| func[id].is_phi()))
    }

    fn block(
        &self,
        block: BlockId,
        before_terminators: Pair,
        routine: usize,
        jumps: &mut Vec<Jump>,
    ) {
        let (semantics, func) = (self.semantics, self.semantics.func);
        let mut keeps_exec = self.leads_to_phis(block);
        let mut keep_exec = |span| {
            if std::mem::take(&mut keeps_exec) {
                self.set_pair(before_terminators, self.exec());
                self.finish(span, Kind::Uncounted);
            }
        };
        let mut last = func[block].span;
        for item in semantics.items(block) {
            let (Item::Inst(id) | Item::Rejoin(id)) = item;
            let (inst, operation) = (&func[id], semantics.operation(&func[id]));
            last = inst.span;
            let is_inst = item == Item::Inst(id) || inst.leading_defs() == 0;
            if is_inst && semantics.is_terminator(inst) {
                keep_exec(inst.span);
            }
            let leaves = matches!(
                operation,
                Some(Operation::Control(
                    Control::Return | Control::TailCall | Control::WholeWaveReturn
                ))
            );
            if leaves && routine != LAUNCHED {
                self.epilogue(inst);
            }
            let waterfall = self.start_waterfall(inst, operation);
            let (code, kind) = (
                self.here(),
                kind(semantics.cx.desc(inst).kind(), semantics.cx.desc(inst).props(), operation),
            );
            let name = intrinsic_name(inst).unwrap_or(inst.opcode.name());
            let kind = kind.filter(|_| is_inst).unwrap_or(Kind::Uncounted);
            let stepped = semantics.step(self, item);
            let contact = self.contact(inst, &stepped);
            let target = self.conclude(stepped, name, inst.span, kind);
            contact.into_iter().for_each(|contact| self.attach(contact, kind));
            jumps.extend(target.map(|to| Jump { code, from: Some(block), to }));
            self.note(inst, operation);
            if let Some(waterfall) = waterfall {
                self.end_waterfall(&waterfall, block, inst.span);
            }
        }
        keep_exec(last);
        match func.next_block(block).filter(|&next| func.has_edge(block, next)) {
            Some(to) => jumps.push(self.jump(last, Some(block), to)),
            None if routine == LAUNCHED
                && func.next_block(block).is_none()
                && !semantics.has_exit() =>
            {
                self.stop(last, Next::End)
            }
            None => self.stop(last, Next::Nowhere),
        }
    }

    /// What else an instruction tells.
    fn note(&self, inst: &Inst, operation: Option<Operation>) {
        let has_literal =
            inst.operands.iter().any(|operand| matches!(operand, Operand::Address(_)));
        let size = self.semantics.cx.desc(inst).size() + 4 * u32::from(has_literal);
        let is_getpc = operation == Some(Operation::Address(AddressOf::NextInstruction));
        let further = self.since_getpc.get().map(|bytes| bytes.wrapping_add(size));
        self.since_getpc.set(if is_getpc { Some(0) } else { further });

        let is_shared = |space| ![AddressSpace::LOCAL, AddressSpace::PRIVATE].contains(&space);
        self.linker.output.borrow_mut().communicates |= inst.memory.iter().any(|access| {
            is_shared(access.space)
                && (access.ordering.is_some() || access.flags.contains(MemFlags::VOLATILE))
        });
        if let Some(Operation::Control(Control::Return | Control::WholeWaveReturn | Control::End)) =
            operation
        {
            let results = inst
                .uses()
                .filter(|used| used.is_implicit() && !used.reg.overlaps(reg::EXEC.into()))
                .map(|&reg| self.watch(reg))
                .collect();
            if let Some(code) = self.linker.output.borrow_mut().code.last_mut() {
                code.results = results;
            }
        }
    }

    /// An instruction with no meaning stops only a wave that gets there.
    fn conclude(&self, stepped: Meaning, name: &str, span: Span, kind: Kind) -> Option<BlockId> {
        let Err(NoMeaning(reason)) = stepped else { return self.finish(span, kind) };
        self.abandon();
        self.stop(span, Next::NoMeaning(format!("{name} cannot be run: {reason}")));
        None
    }

    fn stop(&self, span: Span, next: Next) {
        self.finish(span, Kind::Uncounted);
        if let Some(code) = self.linker.output.borrow_mut().code.last_mut() {
            code.next = next;
        }
    }

    fn jump(&self, span: Span, from: Option<BlockId>, to: BlockId) -> Jump {
        let code = self.here();
        self.flow(Flow::Jump(self.constant(1), to));
        self.finish(span, Kind::Uncounted);
        Jump { code, from, to }
    }

    /// Returns where the code starts.
    fn edge(
        &self,
        from: BlockId,
        to: BlockId,
        before_terminators: Pair,
        jumps: &mut Vec<Jump>,
    ) -> usize {
        let (semantics, start) = (self.semantics, self.here());
        let masks = [self.wide(before_terminators), self.exec()];
        let stepped = semantics.step_edge(self, [from, to], masks);
        let span = semantics.func[to].span;
        self.conclude(stepped, "PHI", span, Kind::Uncounted);
        jumps.push(self.jump(span, None, to));
        start
    }
}

/// None for what only marks a place.
fn kind(encoding: InstKind, props: InstProps, operation: Option<Operation>) -> Option<Kind> {
    Some(match operation? {
        Operation::Nop if encoding.is_empty() && !props.contains(InstProps::SIDE_EFFECTS) => {
            return None;
        }
        Operation::Matrix(_) => Kind::Matrix,
        Operation::Memory(Memory { segment: Segment::Scalar | Segment::ScalarBuffer, .. }, _) => {
            Kind::Smem
        }
        _ if encoding.contains(InstKind::DS) => Kind::Lds,
        Operation::Memory(..) => Kind::Vmem,
        Operation::Control(_) => Kind::Control,
        Operation::Generic => Kind::Generic,
        Operation::Nop | Operation::Spill(..) => Kind::Other,
        _ if encoding.contains(InstKind::VALU) => Kind::Valu,
        _ if encoding.contains(InstKind::SALU) => Kind::Salu,
        _ => Kind::Other,
    })
}
