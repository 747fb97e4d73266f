//! What the meaning of an instruction owes to the function around it.

mod foresight;
mod stand_in;

use rustc_hash::{FxHashMap, FxHashSet};

pub use stand_in::{Role, StandIn};

use super::{Condition, Control, Lane, Operation, Structured, decode};
use crate::diagnostic::Span;
use crate::mir::{
    BlockId, Constraint, Context, Function, Inst, InstFlags, InstId, Operand, Type, VirtReg,
};
use crate::target::{InstProps, Opcode, PhysReg, RegBank, class, op};

/// A function, ready to be stepped.
pub struct Semantics<'a> {
    pub cx: &'a Context<'a>,
    pub func: &'a Function,
    pub latitude: Latitude,
    /// The instructions that a pass has touched, and so may have rounded otherwise.
    pub rewritten: FxHashSet<Span>,
    /// The fast-math flags that its attributes give to every instruction.
    pub(super) float_flags: InstFlags,
    operations: FxHashMap<Opcode, Option<Operation>>,
    definitions: Vec<Vec<InstId>>,
    /// The registers with no bank yet that hold one value for the wave, whatever EXEC is.
    scalars: FxHashSet<VirtReg>,
    /// The scalar registers that `si-fix-sgpr-copies` is going to make vector ones.
    divergent: FxHashSet<VirtReg>,
    /// What `si-wqm` is going to run with every lane on.
    whole_wave: FxHashSet<InstId>,
}

/// How much of what LLVM leaves open is marked, with [`Op::Loosen`](super::Op::Loosen).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Latitude {
    None,
    /// What may be any value at all: `undef` operands, the top of a `G_ANYEXT`, poison.
    Undefined,
    /// Also what the flags of machine instructions allow, and the rounding of rewritten ones.
    Approximate,
}

/// How a virtual register keeps its value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holding {
    Scalar,
    Vector,
    /// A condition in each lane: `vreg_1`, or an `s1` with no bank.
    LaneCondition,
    /// An `s1` that is a bit of a lane mask.
    LaneMask,
}

/// One thing that a block does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Inst(InstId),
    /// The lanes that wait for this `SI_ELSE` or `SI_END_CF` come back. As when they are lowered,
    /// that happens as early in the block as their mask allows. It is all that the latter does.
    Rejoin(InstId),
}

impl<'a> Semantics<'a> {
    pub fn new(cx: &'a Context<'a>, func: &'a Function, latitude: Latitude) -> Self {
        let promises = [
            ("no-nans-fp-math", InstFlags::NO_NANS),
            ("no-infs-fp-math", InstFlags::NO_INFS),
            ("no-signed-zeros-fp-math", InstFlags::NO_SIGNED_ZEROS),
            ("unsafe-fp-math", InstFlags::NO_SIGNED_ZEROS | InstFlags::APPROX_FUNC),
        ];
        let promises = promises.into_iter().filter(|(name, _)| cx.ir.attributes.is_true(name));
        let mut float_flags: InstFlags = promises.map(|(_, flags)| flags).collect();
        if func.info.no_signed_zeros_fp_math {
            float_flags |= InstFlags::NO_SIGNED_ZEROS;
        }
        let mut this = Self {
            cx,
            func,
            latitude,
            float_flags,
            rewritten: FxHashSet::default(),
            operations: FxHashMap::default(),
            definitions: vec![Vec::new(); func.vregs.len()],
            scalars: FxHashSet::default(),
            divergent: FxHashSet::default(),
            whole_wave: FxHashSet::default(),
        };
        for id in func.all_insts() {
            this.operations.entry(func[id].opcode).or_insert_with_key(|&opcode| decode(opcode));
            for reg in func[id].defs().filter_map(|def| def.reg.virt()) {
                this.definitions[reg.index()].push(id);
            }
        }
        this.find_scalars();
        this.find_divergent();
        this.find_whole_wave();
        this
    }

    pub fn operation(&self, inst: &Inst) -> Option<Operation> {
        let structured = |kind| Some(Operation::Control(Control::Structured(kind)));
        match intrinsic_name(inst) {
            Some("if") => structured(Structured::If),
            Some("else") => structured(Structured::Else),
            Some("if.break") => structured(Structured::IfBreak),
            Some("loop") => structured(Structured::Loop),
            Some("end.cf") => structured(Structured::End),
            Some("strict.wwm" | "wwm") => Some(Operation::StrictWwm),
            Some("set.inactive") => Some(Operation::Lane(Lane::SetInactive)),
            _ => self.operations[&inst.opcode],
        }
    }

    fn structured(&self, inst: &Inst) -> Option<Structured> {
        match self.operation(inst)? {
            Operation::Control(Control::Structured(kind)) => Some(kind),
            _ => None,
        }
    }

    pub fn holding(&self, reg: VirtReg) -> Holding {
        let info = &self.func.vregs[reg];
        let is_condition = info.ty.is_some_and(|ty| ty.bits() == 1);
        match info.constraint {
            Constraint::Class(class::VReg_1) => Holding::LaneCondition,
            Constraint::Class(class) if !self.cx.target.class(class).is_sgpr() => Holding::Vector,
            Constraint::Class(_) if self.divergent.contains(&reg) => Holding::Vector,
            Constraint::Class(_) if is_condition => Holding::LaneMask,
            Constraint::Bank(RegBank::Vcc) => Holding::LaneMask,
            Constraint::Class(_) | Constraint::Bank(RegBank::Sgpr) => Holding::Scalar,
            Constraint::None if self.scalars.contains(&reg) => Holding::Scalar,
            Constraint::None if is_condition => Holding::LaneCondition,
            _ => Holding::Vector,
        }
    }

    /// The bits that it keeps.
    pub fn bits(&self, reg: VirtReg) -> u32 {
        let info = &self.func.vregs[reg];
        match (self.holding(reg), info.class()) {
            (Holding::LaneMask, _) => self.cx.target.wave_size(),
            (Holding::LaneCondition, _) => 1,
            (_, Some(class)) => self.cx.target.class(class).bits(),
            (_, None) => info.ty.map_or(0, Type::bits),
        }
    }

    /// Whether it has its prologue and epilogues. Frame lowering is the pass that works out the
    /// size of call frames.
    pub fn is_lowered(&self) -> bool {
        let func = self.func;
        let mut code = func.all_insts().map(|id| &func[id]).filter(|inst| !inst.is_debug());
        (func.frame.max_call_frame_size.is_some() || func.frame.stack_size > 0)
            && !code.any(|inst| {
                inst.operands.iter().any(|it| it.frame_index().is_some() || it.virt().is_some())
            })
    }

    /// Whether the hardware starts it, so that it keeps nothing for a caller.
    pub fn is_entry(&self) -> bool {
        self.cx.ir.calling_conv.is_entry() || self.func.info.is_entry_function
    }

    /// A fragment from a test may have none, and then ends with a block that leads nowhere.
    pub fn has_exit(&self) -> bool {
        let func = self.func;
        func.all_insts().any(|id| self.cx.desc(&func[id]).props().contains(InstProps::RETURN))
    }

    pub fn callee_saved(&self) -> &'a [PhysReg] {
        let saved = self.func.callee_saved_registers.as_deref();
        saved.unwrap_or(self.cx.target.callee_saved(self.cx.ir.calling_conv))
    }

    pub fn is_whole_wave(&self, inst: InstId) -> bool {
        self.whole_wave.contains(&inst)
    }

    /// Whether `si-wqm` has put whole-wave code between instructions that switch EXEC.
    pub(super) fn has_wwm_regions(&self) -> bool {
        self.operations.contains_key(&op::ENTER_STRICT_WWM)
    }

    fn definition(&self, reg: VirtReg) -> Option<&'a Inst> {
        match self.definitions[reg.index()][..] {
            [only] => Some(&self.func[only]),
            _ => None,
        }
    }

    /// The value of a `G_CONSTANT`, or of a copy of one.
    pub(super) fn constant(&self, operand: &Operand) -> Option<i64> {
        let source = |operand: &&Operand| {
            let inst = self.definition(operand.virt()?)?;
            inst.operands
                .get(1)
                .filter(|_| matches!(inst.opcode, op::COPY | op::G_CONSTANT | op::G_TRUNC))
        };
        std::iter::successors(Some(operand), source).take(8).find_map(|operand| match *operand {
            Operand::Imm(value) | Operand::Int { value, .. } => Some(value),
            _ => None,
        })
    }

    /// A block's instructions but for its PHIs, and where its lanes rejoin.
    pub fn items(&self, block: BlockId) -> Vec<Item> {
        let func = self.func;
        let mut items = Vec::new();
        for id in func.insts(block).filter(|&id| !func[id].is_phi()) {
            let structured = self.structured(&func[id]);
            if let Some(Structured::Else | Structured::End) = structured {
                let mask = func[id].uses().next().map(|mask| mask.reg);
                let defines_mask = |item: &Item| {
                    let (Item::Inst(other) | Item::Rejoin(other)) = *item;
                    func[other].defs().any(|def| mask.is_some_and(|mask| mask.overlaps(def.reg)))
                };
                let place = items.iter().rposition(defines_mask).map_or(0, |last| last + 1);
                items.insert(place, Item::Rejoin(id));
            }
            items.extend((structured != Some(Structured::End)).then_some(Item::Inst(id)));
        }
        items
    }

    /// Whether `inst` is among those that end its block and may switch lanes off.
    pub fn is_terminator(&self, inst: &Inst) -> bool {
        self.cx.desc(inst).props().contains(InstProps::TERMINATOR)
            || matches!(
                self.structured(inst),
                Some(Structured::If | Structured::Else | Structured::Loop)
            )
    }

    /// Where the lanes that a block's terminators switch off go on: where it leads with no lane on.
    pub fn waiting_successor(&self, block: BlockId) -> Option<BlockId> {
        let insts = || self.func.insts(block).map(|id| &self.func[id]);
        let (branch, is_taken) = insts().find_map(|inst| {
            let target =
                inst.operands.iter().find_map(Operand::block).filter(|_| !inst.is_phi())?;
            let is_taken = match self.operation(inst)? {
                Operation::Control(Control::Branch(Condition::Exec(when))) => !when,
                Operation::Control(Control::Structured(kind)) => kind != Structured::Loop,
                Operation::Generic => {
                    self.holds_with_no_lanes(inst.operands.first()?.virt()?, 4)?
                }
                _ => return None,
            };
            Some((target, is_taken))
        })?;
        if is_taken {
            return Some(branch);
        }
        self.func[block].successor_blocks().find(|&other| other != branch)
    }

    /// The condition that a control flow intrinsic gives, perhaps inverted, once EXEC is zero.
    fn holds_with_no_lanes(&self, condition: VirtReg, depth: u32) -> Option<bool> {
        let inst = self.definition(condition)?;
        if inst.opcode == op::G_XOR && self.constant(inst.operands.get(2)?)? != 0 {
            return Some(
                !self.holds_with_no_lanes(inst.operands[1].virt()?, depth.checked_sub(1)?)?,
            );
        }
        self.structured(inst).map(|kind| kind == Structured::Loop)
    }
}

/// The name of the intrinsic that `inst` calls, less `llvm.` and `amdgcn.`.
pub fn intrinsic_name(inst: &Inst) -> Option<&'static str> {
    let Operand::Intrinsic(intrinsic) = inst.operands.get(inst.leading_defs())? else {
        return None;
    };
    Some(intrinsic.name().trim_start_matches("llvm.").trim_start_matches("amdgcn."))
}
