//! Makes and unpacks bundles. LLVM's counterpart is `MachineInstrBundle.cpp`.
//!
//! To walk them, see [`Function::bundles`], [`Function::bundle`] and [`Function::bundles_before`].

use smallvec::SmallVec;
use thin_vec::ThinVec;

use crate::analysis::units::RegUnits;
use crate::mir::{
    AddressKind, Context, Function, Inst, InstFlags, InstId, MemOperand, Operand, Reg, RegFlags,
    RegOperand, Type,
};
use crate::target::{InstProps, op};

const JOINED: InstFlags = InstFlags::BUNDLED_PRED.union(InstFlags::BUNDLED_SUCC);

/// Bundles the instructions from `first` to `last`, both included, under a new `BUNDLE` that lists
/// their effects, as `finalizeBundle` does.
pub fn finalize_bundle(cx: &Context, func: &mut Function, first: InstId, last: InstId) -> InstId {
    let next = |&inst: &InstId| func.next_inst(inst).filter(|_| inst != last);
    let members: SmallVec<[InstId; 16]> = std::iter::successors(Some(first), next).collect();
    let mut head = Inst::new(op::BUNDLE);
    head.span = func[first].span;
    head.debug_location = members.iter().find_map(|&inst| func[inst].debug_location);
    head.memory = merged_memory(cx, members.iter().map(|&inst| &func[inst]));

    let mut effects = Effects::default();
    for &member in &members {
        let mut inst = func.inst_mut(member);
        if !inst.is_debug() {
            effects.add(&mut inst);
            head.flags |= inst.flags & (InstFlags::FRAME_SETUP | InstFlags::FRAME_DESTROY);
        }
    }
    effects.write_to(&mut head);
    head.flags |= InstFlags::BUNDLED_SUCC;
    let head = func.insert(func.before(first), head);
    for member in members {
        func.inst_mut(member).flags |=
            if member == last { InstFlags::BUNDLED_PRED } else { JOINED };
    }
    head
}

/// Frees the members of a bundle, and erases its head if that is a `BUNDLE`.
pub fn unpack_bundle(func: &mut Function, head: InstId) {
    for member in func.bundle(head).collect::<SmallVec<[InstId; 16]>>() {
        let mut inst = func.inst_mut(member);
        inst.flags.remove(JOINED);
        inst.regs_mut().for_each(|reg| reg.flags.remove(RegFlags::INTERNAL));
    }
    if func[head].opcode == op::BUNDLE {
        func.remove(head);
    }
}

/// Keeps addresses right after `new`, of so many `bytes`, has been inserted: in a bundle that
/// starts with `S_GETPC_B64`, their offsets count from there.
pub fn move_pc_offsets(func: &mut Function, new: InstId, bytes: i64) {
    let earlier = std::iter::successors(Some(new), |&inst| func.prev_inst(inst));
    let first = earlier.take_while(|&inst| func[inst].is_inside_bundle()).last();
    if first.is_none_or(|first| func[first].opcode != op::S_GETPC_B64) {
        return;
    }
    for member in func.bundle(new).collect::<SmallVec<[InstId; 8]>>() {
        for operand in &mut func.inst_mut(member).operands {
            if let Operand::Address(address) = operand
                && matches!(address.kind, AddressKind::Global | AddressKind::NumberedGlobal)
            {
                address.offset = address.offset.wrapping_add(bytes);
            }
        }
    }
}

/// What the members so far do, as seen from outside.
#[derive(Default)]
struct Effects {
    defs: SmallVec<[RegOperand; 16]>,
    uses: SmallVec<[RegOperand; 16]>,
    defined: RegUnits,
    /// Each a definition and a use, of virtual registers.
    ties: Vec<(Reg, Reg)>,
}

impl Effects {
    fn add(&mut self, inst: &mut Inst) {
        for index in 0..inst.operands.len() {
            let is_read = |reg: &RegOperand| reg.is_use() && reg.reg != Reg::NONE;
            let Some(used) = inst.operands[index].as_reg().copied().filter(is_read) else {
                continue;
            };
            if self.defines(used.reg) {
                inst.operands[index] = used.with(RegFlags::INTERNAL).into();
                let def = self.defs.iter_mut().find(|def| def.reg == used.reg && used.is_kill());
                def.into_iter().for_each(|def| def.flags |= RegFlags::DEAD);
                continue;
            }
            let first = RegOperand::implicit_use(used.reg).with(used.flags & RegFlags::UNDEF);
            entry(&mut self.uses, first).flags |= used.flags & RegFlags::KILL;
            let tied = used.tied.filter(|_| used.reg.virt().is_some());
            let def = tied.and_then(|def| inst.operands.get(usize::from(def))?.as_reg());
            self.ties.extend(def.map(|def| (def.reg, used.reg)));
        }
        for def in inst.defs().filter(|def| def.reg != Reg::NONE) {
            let known = self.defs.len();
            let listed = entry(&mut self.defs, RegOperand::implicit_def(def.reg));
            listed.flags.set(RegFlags::DEAD, def.is_dead());
            if let Some(reg) = def.reg.phys().filter(|_| self.defs.len() > known && !def.is_dead())
            {
                self.defined.add(reg);
            }
        }
    }

    fn defines(&self, reg: Reg) -> bool {
        match reg.phys() {
            Some(reg) => self.defined.contains(reg),
            None => self.defs.iter().any(|def| def.reg == reg),
        }
    }

    fn write_to(self, head: &mut Inst) {
        head.operands.extend(self.defs.iter().chain(&self.uses).map(|&reg| reg.into()));
        let place = |list: &[RegOperand], reg| list.iter().position(|it| it.reg == reg);
        for (def, used) in self.ties {
            if let (Some(def), Some(used)) = (place(&self.defs, def), place(&self.uses, used)) {
                head.tie(def, self.defs.len() + used);
            }
        }
    }
}

/// The operand of `list` for the register of `new`, which is `new` if there was none.
fn entry(list: &mut SmallVec<[RegOperand; 16]>, new: RegOperand) -> &mut RegOperand {
    let index = list.iter().position(|known| known.reg == new.reg).unwrap_or_else(|| {
        list.push(new);
        list.len() - 1
    });
    &mut list[index]
}

/// All that the members may touch, or nothing if one does not say.
fn merged_memory<'f>(cx: &Context, members: impl Iterator<Item = &'f Inst>) -> ThinVec<MemOperand> {
    let may_access = InstProps::MAY_LOAD | InstProps::MAY_STORE;
    let mut lists = members
        .filter(|inst| cx.desc(inst).props().intersects(may_access))
        .map(|inst| &inst.memory);
    let Some(first) = lists.next().filter(|first| !first.is_empty()) else { return ThinVec::new() };
    let identity = |it: &MemOperand| {
        (it.base, it.ty.map(Type::bytes), it.offset, it.flags, it.metadata, it.align(), it.space)
    };
    let mut merged = first.clone();
    for list in lists {
        if list.is_empty() {
            return ThinVec::new();
        }
        if !list.iter().map(identity).eq(first.iter().map(identity)) {
            merged.extend_from_slice(list);
        }
    }
    merged
}
