//! Reads and writes of the element of a tuple that a register chooses.

use super::Step;
use super::bits::Bits;
use crate::mir::Operand;
use crate::semantics::{Indexed, Meaning, Operation, Relation, Transfer, Ty, Value};
use crate::target::{InstKind, Opcode, op, reg};

impl<'d> Step<'d> {
    pub fn indexed(self, indexed: Indexed) -> Meaning {
        let m0 = self.register(reg::M0);
        let word = |index| self.value(self.operand(index)?, Ty::U32);
        let first_of = |index| -> Meaning<u32> {
            let number = self.immediate(self.operand(index)?)?;
            let sub = self.semantics.cx.release.sub_register_from_number(number);
            Ok(sub.ok_or("it names no part")?.offset_bits() / 32)
        };
        match indexed {
            Indexed::EnterIndexMode => {
                self.require_only_indexed_moves()?;
                let new = (word(0)? & 0xff) | (word(1)? << 12);
                self.set_register(reg::M0, m0.like(0xf0ff).blend(new, m0))
            }
            Indexed::Relative(transfer) => self.relative(transfer, m0),
            Indexed::InIndexMode(transfer) => {
                let func = self.semantics.func;
                let earlier = std::iter::successors(Some(self.id), |&id| func.prev_inst(id));
                let is_switch =
                    |it: &Opcode| matches!(*it, op::S_SET_GPR_IDX_ON | op::S_SET_GPR_IDX_OFF);
                match earlier.map(|id| func[id].opcode).find(is_switch) {
                    Some(op::S_SET_GPR_IDX_ON) => self.relative(transfer, m0 & 0xff),
                    _ => Err("its block does not turn the index mode on".into()),
                }
            }
            Indexed::WriteByM0 => {
                self.write_element(self.operand(0)?, self.operand(1)?, m0 + first_of(3)?, 2)
            }
            Indexed::ByOperand(Transfer::Load) => {
                self.read_element(self.operand(1)?, word(2)? + first_of(3)?)
            }
            Indexed::ByOperand(Transfer::Store) => {
                self.write_element(self.operand(0)?, self.operand(1)?, word(3)? + first_of(4)?, 2)
            }
            Indexed::ByLane(Transfer::Load) => {
                self.read_element(self.operand(1)?, word(2)? + word(3)?)
            }
            Indexed::ByLane(Transfer::Store) => {
                self.write_element(self.operand(0)?, self.operand(1)?, word(2)? + word(3)?, 4)
            }
        }
    }

    /// The mode would index the registers of any vector instruction, which llc never asks for.
    fn require_only_indexed_moves(self) -> Meaning {
        let (func, semantics) = (self.semantics.func, self.semantics);
        let is_move = |inst| matches!(semantics.operation(inst), Some(Operation::Indexed(_)));
        let rest =
            std::iter::successors(Some(self.id), |&id| func.next_inst(id)).map(|id| &func[id]);
        let is_vector =
            |inst| semantics.cx.desc(inst).kind().contains(InstKind::VALU) && !is_move(inst);
        match rest.into_iter().find(|&inst| inst.opcode == op::S_SET_GPR_IDX_OFF || is_vector(inst))
        {
            Some(end) if end.opcode == op::S_SET_GPR_IDX_OFF => Ok(()),
            _ => Err("the index mode is modelled only for indirect moves within a block".into()),
        }
    }

    /// The instruction names one register, and its tuple is an implicit operand.
    fn relative(self, transfer: Transfer, distance: Value<'d>) -> Meaning {
        let start = self.place(self.operand(usize::from(transfer == Transfer::Load))?)?.words[0];
        let position = |tuple| self.place(tuple).ok()?.words.iter().position(|&word| word == start);
        let (tuple, first) = (self.inst.operands.iter().filter(|operand| operand.is_implicit()))
            .filter_map(|tuple| Some((tuple, position(tuple)?)))
            .max_by_key(|(tuple, _)| self.place(tuple).map_or(0, |place| place.bits))
            .ok_or("no implicit operand names the tuple that it indexes")?;
        match transfer {
            Transfer::Load => self.read_element(tuple, distance + first as u32),
            Transfer::Store => self.write_element(tuple, tuple, distance + first as u32, 1),
        }
    }

    fn read_element(self, tuple: &Operand, dword: Value<'d>) -> Meaning {
        let to = self.operand(0)?;
        self.set(to, self.extracted(&self.bits(tuple)?, self.place(to)?.bits, 32, dword))
    }

    fn write_element(
        self,
        to: &Operand,
        tuple: &Operand,
        dword: Value<'d>,
        source: usize,
    ) -> Meaning {
        let bits = if self.inst.opcode.name().contains("_B64") { 64 } else { 32 };
        let element = self.bits(self.operand(source)?)?.slice(0, bits);
        self.set(to, self.inserted(&self.bits(tuple)?, &element, 32, dword))
    }

    /// The `len` bits at `index` times `stride`. They are undefined past the end.
    pub fn extracted(self, all: &Bits<'d>, len: u32, stride: u32, index: Value<'d>) -> Bits<'d> {
        let nothing = Bits::default().resized(len, self.undefined(Ty::U32));
        (0..all.len / len).fold(nothing, |found, at| {
            all.slice(at * len, len).or_else(index.is(Relation::EQ, at * len / stride), &found)
        })
    }

    pub fn inserted(
        self,
        all: &Bits<'d>,
        element: &Bits<'d>,
        stride: u32,
        index: Value<'d>,
    ) -> Bits<'d> {
        let (mut new, len) = (Bits::default(), element.len);
        for at in 0..all.len / len {
            new.append(
                &element
                    .or_else(index.is(Relation::EQ, at * len / stride), &all.slice(at * len, len)),
            );
        }
        new
    }
}
