//! Carries out one instruction, or the PHIs of one edge, on a machine.

use std::cell::RefCell;

use super::conditions::Cond;
use super::domain::{Step, Stepper};
use super::machine::Machine;
use super::memory::Chain;
use super::state::undefined;
use super::terms::{Function, Spread, Term};
use crate::analysis::effects::CallMask;
use crate::analysis::size::inst_bytes;
use crate::mir::{BlockId, Inst, Operand, RegOperand};
use crate::semantics::{
    AddressOf, Flow, Holder, Item, Meaning, NoMeaning, Operation, Role, Space, StandIn, Ty, Unit,
    Value, Word,
};
use crate::target::{InstProps, abi, op, reg};
use crate::validate::unseen::is_fence;

/// Where the wave goes next.
pub enum Next {
    Following,
    Jump(Cond, BlockId),
    Leave(Ending),
}

#[derive(Clone, PartialEq)]
pub enum Ending {
    /// To this address, if it names one.
    Return(Option<Term>),
    TailCall,
    /// A shader goes on to code that takes its results in their registers.
    Epilog,
    End,
    Trap,
    /// It runs off the end of a block that leads nowhere.
    Nowhere,
}

impl Machine<'_, '_> {
    pub fn execute(&mut self, item: Item) -> Meaning<Next> {
        let (Item::Inst(id) | Item::Rejoin(id)) = item;
        let (semantics, inst) = (self.semantics, &self.semantics.func[id]);
        (self.inst, self.undefined) = (Some(inst), 0);
        let operation = semantics.operation(inst);
        let chains = Chain::ALL.map(|chain| self.places.get(&self.at.state, chain as usize));
        let contact = semantics.contact(inst).filter(|it| it.role != Role::Exit);
        let shown = contact.as_ref().map(|it| self.shown(inst, it));

        let stepper = Stepper(RefCell::new(Step::new(self)));
        let stepped = semantics.step(&stepper, item);
        let mut step = stepper.0.into_inner();
        let next = if stepped.is_ok() && !step.is_conditional {
            let flow = step.flow;
            let argument = match flow {
                Some(
                    Flow::Jump(id, _)
                    | Flow::Call(id)
                    | Flow::TailCall(id)
                    | Flow::Return(Some(id)),
                ) => Some(step.whole(id)),
                _ => None,
            };
            step.finish();
            if let Some((contact, mut shown)) = contact.zip(shown) {
                shown.extend(argument);
                self.contact(inst, &contact, &shown, !matches!(flow, Some(Flow::TailCall(_))));
            }
            self.follow(inst, flow, argument)
        } else {
            chains
                .into_iter()
                .enumerate()
                .for_each(|(place, term)| self.places.set(&mut self.at.state, place, term));
            let reason = || stepped.err().unwrap_or("it may be outside what is modelled".into());
            self.stand_in(inst, &semantics.stand_in(inst).ok_or_else(reason)?)
        };
        self.since_getpc = match operation {
            Some(Operation::Address(AddressOf::NextInstruction)) => Some(0),
            _ if inst.opcode == op::BUNDLE => self.since_getpc,
            _ => self.since_getpc.map(|bytes| bytes + inst_bytes(semantics.cx, semantics.func, id)),
        };
        Ok(next)
    }

    /// `before` is EXEC before the terminators of `from`.
    pub fn take_edge(&mut self, from: BlockId, to: BlockId, before: Cond) -> Result<(), NoMeaning> {
        let (semantics, now) = (self.semantics, self.places.exec(&self.at, self.terms));
        let masks = [before, now].map(|lanes| self.terms.whole_mask(lanes));
        self.inst = None;
        let mut step = Step::new(self);
        let masks = masks.map(|mask| step.known(mask, Spread::Uniform));
        let stepper = Stepper(RefCell::new(step));
        semantics.step_edge(
            &stepper,
            [from, to],
            masks.map(|id| Value::new(&stepper, id, Ty::U64)),
        )?;
        stepper.0.into_inner().finish();
        Ok(())
    }

    fn follow(&mut self, inst: &Inst, flow: Option<Flow>, argument: Option<Term>) -> Next {
        let shared = [Chain::Global, Chain::Lds, Chain::World];
        match flow {
            Some(Flow::Jump(_, target)) => {
                return Next::Jump(self.terms.truth(argument.unwrap_or(Term::ZERO)), target);
            }
            Some(Flow::Return(_)) => return Next::Leave(Ending::Return(argument)),
            Some(Flow::TailCall(_)) => return Next::Leave(Ending::TailCall),
            Some(Flow::End) if inst.opcode == op::SI_RETURN_TO_EPILOG => {
                return Next::Leave(Ending::Epilog);
            }
            Some(Flow::End) => return Next::Leave(Ending::End),
            Some(Flow::Trap) => return Next::Leave(Ending::Trap),
            Some(Flow::Barrier(barrier)) => _ = self.effect(&format!("{barrier:?}"), &shared, &[]),
            None if is_fence(inst) => {
                let kind: Vec<_> = inst.operands.iter().filter_map(Operand::imm).collect();
                self.effect(
                    &format!("{} {kind:?}", inst.opcode.name().replace("G_", "ATOMIC_")),
                    &shared,
                    &[],
                );
            }
            Some(Flow::Call(_)) | None => {}
        }
        Next::Following
    }

    /// The dwords of a register operand, each with its unit.
    pub fn dwords(&mut self, operand: RegOperand) -> Vec<(Term, Unit)> {
        let Ok(extent) = self.semantics.place(operand) else { return Vec::new() };
        let dword = |(index, &word): (usize, &Word)| {
            let whole =
                if operand.is_undef() { undefined(self.terms, ()) } else { self.read(word) };
            let len = (extent.bits - 32 * index as u32).min(32);
            (self.terms.slice(whole, extent.offset as u8, len as u8), word.unit)
        };
        extent.words.iter().enumerate().map(dword).collect()
    }

    /// What a call or a marker reads: of vector registers, only the lanes that are on.
    fn shown(&mut self, inst: &Inst, it: &StandIn) -> Vec<Term> {
        let (func, active) = (self.semantics.func, self.active());
        let (mut inputs, mut names) = (it.inputs.clone(), String::new());
        if it.role == Role::Call {
            let pointer = Some(func.info.stack_pointer).filter(|_| !inst.reads(abi::STACK_POINTER));
            inputs.extend(pointer.into_iter().chain([reg::MODE]).map(RegOperand::from));
            names = inputs
                .iter()
                .map(|it| format!("{:?} ", it.reg.phys().map(|it| it.to_string())))
                .collect();
        }
        let dwords: Vec<_> = inputs.into_iter().flat_map(|input| self.dwords(input)).collect();
        let [scalars, vectors] = [Unit::Scalar, Unit::Vector].map(|unit| {
            let lanes = if unit == Unit::Vector { active } else { self.at.path };
            let own = dwords.iter().filter(|dword| dword.1 == unit);
            let own: Vec<_> = own.map(|dword| self.terms.in_lanes(dword.0, lanes)).collect();
            let lanes = self.terms.conds.given(lanes, self.at.path);
            self.terms.across(lanes, &own)
        });
        names.extend(dwords.iter().map(|dword| if dword.1 == Unit::Vector { 'v' } else { 's' }));
        vec![scalars, vectors, self.terms.symbol(&names, Spread::Uniform, 1)]
    }

    fn contact(&mut self, inst: &Inst, it: &StandIn, shown: &[Term], comes_back: bool) {
        let (cx, func) = (self.semantics.cx, self.semantics.func);
        let chains = match it.role {
            Role::Call => &Chain::ALL[..],
            _ if it.has_effects => &[Chain::World],
            _ => &[],
        };
        let whole = self.effect(&it.signature, chains, shown);
        if it.role != Role::Call {
            return self.set_outputs(it, whole);
        }
        let (active, mask) = (self.active(), CallMask::of_call(cx.release, func, inst));
        let reserved = [func.info.stack_pointer, func.info.frame_pointer, func.info.scratch_rsrc];
        for word in self.places.words.clone().into_iter().flatten().filter(|_| comes_back) {
            let Holder::Phys(reg) = word.holder else { continue };
            let is_general = reg.is_general();
            let is_kept = match mask {
                _ if !is_general => {
                    ![reg::SCC, reg::VCC, reg::M0].iter().any(|it| it.overlaps(reg))
                }
                _ if reserved.iter().any(|it| it.overlaps(reg)) => true,
                mask => mask.is_some_and(|mask| mask.preserves(reg)),
            };
            if !is_kept || it.outputs.iter().any(|output| output.reg.overlaps(reg.into())) {
                let function =
                    Function::Output(reg.unit_range().start as u32, Spread::of(word.unit));
                let value = self.terms.call(function, &[whole]);
                self.write(word, u32::MAX, value, active);
            }
        }
    }

    /// It may read any lane of its sources, and if it may load, any memory.
    fn stand_in(&mut self, inst: &Inst, it: &StandIn) -> Next {
        let state = [self.semantics.cx.target.exec(), reg::MODE].map(RegOperand::from);
        let dwords: Vec<_> =
            it.inputs.iter().copied().chain(state).map(|input| self.dwords(input)).collect();
        let shape: Vec<Vec<Unit>> =
            dwords.iter().map(|all| all.iter().map(|dword| dword.1).collect()).collect();
        let all: Vec<_> = dwords
            .iter()
            .flatten()
            .map(|dword| self.terms.in_lanes(dword.0, self.at.path))
            .collect();
        let mut arguments = vec![self.terms.across(Cond::TRUE, &all)];
        let props = self.semantics.cx.desc(inst).props();
        if !it.has_effects && (props.contains(InstProps::MAY_LOAD) || !inst.memory.is_empty()) {
            arguments.extend(Chain::of(Space::Flat).iter().map(|&chain| self.chain(chain)));
        }
        let is_volatile =
            inst.memory.iter().any(|it| it.flags.contains(crate::mir::MemFlags::VOLATILE));
        let chains = if it.has_effects || is_volatile { &Chain::ALL[..] } else { &[] };
        let mut name = format!("{} {shape:?}", it.signature);
        if it.role == Role::Exit || props.contains(InstProps::CALL) {
            name.extend(
                it.inputs
                    .iter()
                    .filter(|it| it.is_implicit())
                    .filter_map(|it| Some(it.reg.phys()?.to_string())),
            );
        }
        let whole = self.effect(&name, chains, &arguments);
        self.set_outputs(it, whole);
        match it.role {
            Role::Exit if props.contains(InstProps::CALL) => Next::Leave(Ending::TailCall),
            Role::Exit => Next::Leave(Ending::End),
            _ => Next::Following,
        }
    }

    fn set_outputs(&mut self, it: &StandIn, whole: Term) {
        let active = self.active();
        let extents = it.outputs.iter().filter_map(|&output| self.semantics.place(output).ok());
        for (index, extent) in (0..).zip(extents) {
            for (part, &word) in (0..).zip(&extent.words) {
                let value = self
                    .terms
                    .call(Function::Output(index << 12 | part, Spread::of(word.unit)), &[whole]);
                let value = self.terms.join(Term::ZERO, extent.offset as u8, value, 32);
                let bits = if extent.shares_word { 0xffff << extent.offset } else { u32::MAX };
                self.write(
                    word,
                    bits,
                    value,
                    if word.unit == Unit::Vector { active } else { self.at.path },
                );
            }
        }
    }
}
