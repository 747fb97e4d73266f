//! Branches, calls, barriers, and the pseudos for divergent control flow.

use super::Step;
use crate::mir::Operand;
use crate::semantics::{
    Barrier, Condition, Control, Flow, Given, Lanes, Meaning, Structured, Ty, Value,
};
use crate::target::abi::RETURN_ADDRESS;
use crate::target::{op, reg};

/// The number by which a split barrier names the workgroup's own.
const WORKGROUP_BARRIER: i64 = -1;

impl<'d> Step<'d> {
    pub fn control(self, control: Control) -> Meaning {
        let callee =
            || self.value(self.argument(0)?, Ty::U64).map(|address| self.uniform(address).id);
        let flow = match control {
            Control::Branch(condition) => return self.jump(self.holds(condition)),
            Control::Structured(kind) => return self.structured(kind),
            Control::Barrier(barrier) => return self.barrier(barrier),
            Control::CallFrameSetup | Control::CallFrameDestroy => return Ok(()),
            // A branch that was too long for its field.
            Control::IndirectBranch => {
                let func = self.semantics.func;
                match &func[func.block_of(self.id)].successors[..] {
                    [only] => Flow::Jump(self.domain.constant(1), only.block),
                    [] => Flow::Return(Some(callee()?)),
                    _ => return Err("its target is not known".into()),
                }
            }
            Control::Call => {
                if self.inst.leading_defs() == 1 {
                    self.set(self.operand(0)?, self.given(Given::ReturnAddress)?)?;
                }
                Flow::Call(callee()?)
            }
            Control::TailCall if self.immediate(self.argument(2)?)? == 0 => {
                Flow::TailCall(callee()?)
            }
            Control::Return if self.inst.opcode == op::SI_RETURN => Flow::Return(None),
            Control::Return => {
                let [low, high] = RETURN_ADDRESS.map(|half| self.register(half));
                Flow::Return(Some(callee().unwrap_or(low.concat(high).id)))
            }
            Control::WholeWaveSetup => {
                self.set(self.operand(0)?, self.exec())?;
                return self.set_exec(self.lanes(Lanes::All));
            }
            Control::WholeWaveReturn => {
                self.set_exec(self.mask(self.operand(0)?)?)?;
                Flow::Return(None)
            }
            Control::End => Flow::End,
            Control::Trap => Flow::Trap,
            Control::TailCall | Control::ChainCall | Control::WholeWaveTailCall => {
                return Err("this kind of call is not modelled".into());
            }
        };
        self.domain.flow(flow);
        Ok(())
    }

    fn holds(self, condition: Condition) -> Value<'d> {
        let (value, when) = match condition {
            Condition::Always => return self.constant(1, Ty::BOOL),
            Condition::Scc(when) => (self.register(reg::SCC), when),
            Condition::Vcc(when) => (self.register(self.target.vcc()), when),
            Condition::Exec(when) => (self.exec(), when),
        };
        if when { value.is_nonzero() } else { value.is_zero() }
    }

    pub fn jump(self, condition: Value<'d>) -> Meaning {
        let target =
            self.inst.operands.iter().find_map(Operand::block).ok_or("it names no block")?;
        self.domain.flow(Flow::Jump(condition.id, target));
        Ok(())
    }

    pub fn set_exec(self, mask: Value<'d>) -> Meaning {
        self.set_register(self.target.exec(), mask)
    }

    pub fn barrier(self, barrier: Barrier) -> Meaning {
        if barrier != Barrier::SignalAndWait
            && self.immediate(self.argument(0)?)? as i16 != WORKGROUP_BARRIER as i16
        {
            return Err("only the workgroup's own barrier is modelled".into());
        }
        self.domain.flow(Flow::Barrier(barrier));
        Ok(())
    }

    /// The result that holds a lane mask. An intrinsic has a condition before it.
    fn saved_lanes(self) -> Meaning<&'d Operand> {
        self.operand(self.inst.leading_defs().checked_sub(1).ok_or("it has no result")?)
    }

    pub fn rejoin(self) -> Meaning {
        if self.inst.leading_defs() > 0 {
            self.set(self.saved_lanes()?, self.exec())?;
        }
        self.set_exec(self.exec() | self.mask(self.argument(0)?)?)
    }

    fn structured(self, kind: Structured) -> Meaning {
        let (exec, mask) = (self.exec(), self.mask(self.argument(0)?)?);
        let staying = match kind {
            Structured::End => return Ok(()),
            Structured::IfBreak => {
                return self.set(self.operand(0)?, (exec & mask) | self.mask(self.argument(1)?)?);
            }
            Structured::If => exec & mask,
            Structured::Else => exec & !self.mask(self.saved_lanes()?)?,
            Structured::Loop => exec & !mask,
        };
        self.set_exec(staying)?;
        if kind != Structured::Loop {
            self.set(self.saved_lanes()?, exec ^ staying)?;
        }
        let leaves =
            if kind == Structured::Loop { staying.is_nonzero() } else { staying.is_zero() };
        // An intrinsic tells the branch after it whether to go on with the next block.
        if self.inst.operands.iter().any(|operand| operand.block().is_some()) {
            self.jump(leaves)
        } else {
            self.set(self.operand(0)?, !leaves)
        }
    }
}
