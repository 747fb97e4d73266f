//! The registers that a wave starts with: the hardware's and the caller's.

use super::builder::{Builder, NOTHING};
use crate::diagnostic::Diagnostic;
use crate::mir::{Argument, ArgumentPlace, Preloaded, Reg, RegOperand, Type};
use crate::run::inputs::{dword, no_register};
use crate::run::program::{HOST, Kind, Slot, Watched, Work};
use crate::semantics::{Domain, Holding, Location, Space, Ty, Unit, Value, Values};
use crate::target::{Bank, PhysReg, abi, feature};

#[rustfmt::skip]
const PRELOADED: [Preloaded; 15] = {
    use Preloaded::*;
    [
        DispatchPtr, QueuePtr, KernargSegmentPtr, DispatchId, FlatScratchInit, PrivateSegmentSize,
        WorkGroupIdX, WorkGroupIdY, WorkGroupIdZ, WorkGroupInfo, PrivateSegmentWaveByteOffset,
        ImplicitArgPtr, WorkItemIdX, WorkItemIdY, WorkItemIdZ,
    ]
};

impl Builder<'_, '_> {
    /// Returns the registers that it has given a value.
    pub fn enter_program(&self) -> Vec<PhysReg> {
        let (cx, func) = (self.semantics.cx, self.semantics.func);
        let info = &func.info;
        let descriptor = self.scratch_descriptor().map(u32::to_le_bytes).concat();
        let is_entry = self.semantics.is_entry();
        if !is_entry || !self.frame.is_lowered() {
            self.set_bytes(info.scratch_rsrc, &descriptor);
        }
        if !is_entry {
            let start = self.linker.stack_start as u32 * cx.target.scratch_scale();
            self.set_bytes(info.stack_pointer, &start.to_le_bytes());
            (0..)
                .zip(abi::RETURN_ADDRESS)
                .for_each(|(half, reg)| self.set_bytes(reg, &HOST.to_le_bytes()[4 * half..]));
        }
        // llc lists it for every callable function, even where these registers hold arguments.
        let is_used_whole = |&reg: &PhysReg| {
            is_entry || func.all_insts().any(|id| func[id].regs().any(|it| it.reg == reg.into()))
        };
        let given = info.arguments.register(Preloaded::PrivateSegmentBuffer);
        if let Some(reg) = given.filter(is_used_whole) {
            self.set_bytes(reg, &descriptor);
        }
        self.preload();
        if cx.ir.calling_conv.is_kernel() {
            self.preload_arguments();
        }
        if cx.target.has(feature::ARCHITECTED_SGPRS) {
            let [x, y, z] = Slot::WORKGROUP_ID.map(|slot| self.dword(slot));
            for (number, value) in [(7, y | z << 16), (8, self.dword(Slot::WAVE_ID) << 25), (9, x)]
            {
                PhysReg::tuple(Bank::Ttmp, number, 1)
                    .inspect(|&reg| self.set_all_lanes(self.physical(reg), value));
            }
        }
        let given = self.linker.slots.borrow().physical.keys().copied().collect::<Vec<_>>();
        let is_set = |reg: &PhysReg| {
            self.pending.borrow().writes.iter().any(|write| write.0 == self.physical(*reg))
        };
        let given = given.into_iter().filter(is_set).collect();
        self.finish(func.span, Kind::Uncounted);
        self.push(Work::Inputs, NOTHING, &[]);
        self.finish(func.span, Kind::Uncounted);
        given
    }

    /// Its base is where the wave's scratch memory starts.
    pub fn scratch_descriptor(&self) -> [u32; 4] {
        [0, 0, u32::MAX, self.semantics.cx.target.scratch_descriptor_flags()]
    }

    /// None if it is not modelled.
    pub fn preloaded(&self, value: Preloaded) -> Option<Value<'_>> {
        use Preloaded::*;
        let dispatch = &self.linker.dispatch;
        let along = |slots: [Slot; 3], x: Preloaded| {
            self.dword(slots[value as usize - x as usize]).to(Ty::U64)
        };
        Some(match value {
            DispatchPtr => self.number(dispatch.packet),
            QueuePtr => self.number(dispatch.queue),
            KernargSegmentPtr => self.number(dispatch.kernarg),
            ImplicitArgPtr => self.number(dispatch.implicit),
            DispatchId | FlatScratchInit | PrivateSegmentWaveByteOffset => self.number(0),
            PrivateSegmentSize => self.number(self.semantics.func.frame.stack_size),
            WorkGroupIdX | WorkGroupIdY | WorkGroupIdZ => along(Slot::WORKGROUP_ID, WorkGroupIdX),
            WorkItemIdX | WorkItemIdY | WorkItemIdZ => along(Slot::WORK_ITEM_ID, WorkItemIdX),
            _ => return None,
        })
    }

    /// Several values may share a register, each under its mask.
    fn preload(&self) {
        let mut values: Vec<(PhysReg, Value)> = Vec::new();
        for kind in PRELOADED {
            let (Some(Argument { place: ArgumentPlace::Register(reg), mask }), Some(value)) =
                (self.semantics.func.info.arguments[kind], self.preloaded(kind))
            else {
                continue;
            };
            let value = mask.map_or(value, |mask| (value << mask.trailing_zeros()) & mask);
            match values.iter_mut().find(|(shared, _)| *shared == reg) {
                Some((_, others)) => *others = *others | value,
                None => values.push((reg, value)),
            }
        }
        for (reg, value) in values {
            for (half, part) in (0..2).zip(reg.dword_parts()) {
                self.set_all_lanes(self.physical(part), value.element(half, Ty::U32));
            }
        }
    }

    /// The start of the argument segment goes to the user SGPRs that follow all others.
    fn preload_arguments(&self) {
        use Preloaded::*;
        let (cx, func) = (self.semantics.cx, self.semantics.func);
        if !cx.target.has(feature::KERNARG_PRELOAD)
            || !cx.ir.parameters.first().is_some_and(|it| it.is_in_reg)
        {
            return;
        }
        let register =
            |kind| func.info.arguments.register(kind).filter(|reg| reg.bank() == Bank::Sgpr);
        let user = [
            PrivateSegmentBuffer,
            DispatchPtr,
            QueuePtr,
            KernargSegmentPtr,
            DispatchId,
            FlatScratchInit,
            PrivateSegmentSize,
        ];
        let system = [
            LdsKernelId,
            WorkGroupIdX,
            WorkGroupIdY,
            WorkGroupIdZ,
            WorkGroupInfo,
            PrivateSegmentWaveByteOffset,
        ];
        let first = user
            .into_iter()
            .filter_map(register)
            .map(|reg| reg.index() + reg.dwords())
            .max()
            .unwrap_or(0);
        let end = system
            .into_iter()
            .filter_map(register)
            .map(PhysReg::index)
            .filter(|&it| it >= first)
            .min()
            .unwrap_or(32);
        let (address, lanes) = (self.constant(self.linker.dispatch.kernarg), self.constant(1));
        for (index, offset) in (first..end).zip((0..).step_by(4)) {
            let at = Location { space: Space::Global, address, offset, unit: Unit::Scalar, lanes };
            let dword = Value::new(self, self.load(at, 4), Ty::U32);
            self.set_all_lanes(self.physical(PhysReg::sgpr(index)), dword);
        }
    }

    fn set_bytes(&self, reg: PhysReg, bytes: &[u8]) {
        for (index, part) in reg.dword_parts().enumerate() {
            self.set_all_lanes(self.physical(part), self.number(dword(bytes, index).into()));
        }
    }

    /// A virtual register is one of the launched function's.
    fn register_named(&self, name: &str) -> Result<Reg, Diagnostic> {
        let (cx, func) = (self.semantics.cx, self.semantics.func);
        let virtual_reg =
            || func.vregs.iter().map(|(reg, _)| reg).find(|&reg| self.name_of(reg) == name);
        let physical = cx
            .release
            .register(name.strip_prefix('$').unwrap_or(name))
            .filter(|&reg| reg != PhysReg::NONE);
        (physical.map(Reg::Phys).or_else(|| virtual_reg().map(Reg::Virt)))
            .ok_or_else(|| no_register(name))
    }

    pub fn watch_named(&self, names: &[String]) -> Result<Vec<Watched>, Diagnostic> {
        names.iter().map(|name| Ok(self.watch(self.register_named(name)?.into()))).collect()
    }

    pub fn watch(&self, operand: RegOperand) -> Watched {
        let name = match operand.reg {
            Reg::Phys(reg) => reg.to_string(),
            Reg::Virt(reg) if operand.sub.is_none() => self.name_of(reg),
            Reg::Virt(reg) => format!("{}.{}", self.name_of(reg), operand.sub.name()),
        };
        let (words, offset, mut bits) = (self.semantics.place(operand))
            .map_or_else(|_| Default::default(), |it| (it.words, it.offset, it.bits));
        let mut holding = Holding::Vector;
        if let Reg::Virt(reg) = operand.reg {
            holding = self.semantics.holding(reg);
            let ty = self.semantics.func.vregs[reg].ty.filter(|_| holding != Holding::LaneMask);
            bits = bits.min(ty.map_or(bits, Type::bits));
        }
        let slots = words.into_iter().map(|word| self.slot(word)).collect();
        let (physical, is_undef) = (operand.reg.phys(), operand.is_undef());
        Watched { name, slots, physical, offset, bits, holding, is_undef }
    }
}
