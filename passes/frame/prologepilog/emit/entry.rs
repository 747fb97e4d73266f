//! The prologue of a kernel or a shader, which has nothing to save but must make scratch memory
//! addressable.

use super::super::Result;
use super::super::place::Place;
use super::super::plan::{FramePlan, FramePointer};
use super::super::registers::Registers;
use super::super::spill::Spiller;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{
    AddressSpace, Align, BlockId, Context, Function, MemBase, MemFlags, MemOperand, Preloaded, Type,
};
use crate::target::abi::DESCRIPTOR_DWORDS;
use crate::target::abi::hardware_field::{QUEUE_ENGINE, REPLAY_MODE};
use crate::target::constants::Format;
use crate::target::{
    Bank, CallingConv, Generation, Os, PhysReg, RegClass, SubReg, feature, op, sub,
};

/// A header may leave a register unnamed, and llc then writes `$noreg` for its parts.
pub fn part(reg: PhysReg, sub: SubReg) -> PhysReg {
    reg.sub(sub).filter(|_| reg.bank() != Bank::Special).unwrap_or(PhysReg::NONE)
}

pub struct Entry<'e, 'a> {
    pub spiller: &'e mut Spiller<'a>,
    pub place: Place,
}

pub fn emit(spiller: &mut Spiller, plan: &FramePlan, block: BlockId) -> Result {
    let mut entry = Entry { place: Place::at(spiller.func, spiller.func.start_of(block)), spiller };
    let (target, convention) = (entry.spiller.cx.target, entry.spiller.cx.ir.calling_conv);

    let descriptor = entry.place_descriptor();
    let given_descriptor = entry
        .preloaded(Preloaded::PrivateSegmentBuffer)
        .filter(|_| target.has_compute_runtime(convention));
    descriptor.and(given_descriptor).into_iter().for_each(|given| entry.receive(given));
    let given_offset = entry.preloaded(Preloaded::PrivateSegmentWaveByteOffset);
    let wave_offset = entry.move_out_of(descriptor, given_offset)?;
    entry.set_pointers(plan);

    let needs_flat_scratch = entry.needs_flat_scratch();
    if (needs_flat_scratch || descriptor.is_some()) && !target.has_architected_flat_scratch() {
        given_offset.into_iter().for_each(|given| entry.receive(given));
    }
    if needs_flat_scratch {
        entry.init_flat_scratch(wave_offset)?;
    }
    if let Some(descriptor) = descriptor {
        entry.init_descriptor(descriptor, given_descriptor, wave_offset)?;
    }
    if target.has(feature::WAIT_XCNT) && target.release().sets_replay_mode() {
        // Waits are inserted as if several groups of accesses can be replayed.
        entry.at().build(op::S_SETREG_IMM32_B32).imm(1).imm(REPLAY_MODE).emit();
    }
    Ok(())
}

impl Entry<'_, '_> {
    pub fn at(&mut self) -> Builder<'_> {
        self.spiller.at(self.place)
    }

    fn preloaded(&self, value: Preloaded) -> Option<PhysReg> {
        self.spiller.func.info.arguments.register(value)
    }

    /// A value without which scratch cannot be set up. `key` is its name in the header.
    pub fn required(&self, value: Preloaded, key: &str) -> Result<PhysReg> {
        let lenient =
            self.spiller.cx.release.does_without_scratch_arguments().then_some(PhysReg::NONE);
        self.preloaded(value).or(lenient).ok_or_else(|| {
            Diagnostic::error(format!(
                "scratch is set up from `{key}`, which `argumentInfo` does not name"
            ))
        })
    }

    pub fn receive(&mut self, reg: PhysReg) {
        self.spiller.func.add_argument(self.place.position.block, reg);
    }

    fn set_pointers(&mut self, plan: &FramePlan) {
        if let Some(room) = plan.trap_area {
            return self.set_pointers_above_trap_area(room, plan.first_sp);
        }
        let Spiller { cx, func, .. } = &*self.spiller;
        let fp =
            (plan.frame_pointer != FramePointer::Unused).then_some((func.info.frame_pointer, 0));
        let sp = plan.first_sp.map(|top| (func.info.stack_pointer, top));
        let order = if cx.release.sets_entry_fp_first() { [fp, sp] } else { [sp, fp] };
        for (pointer, value) in order.into_iter().flatten() {
            self.at().build(op::S_MOV_B32).def(pointer).imm(value).emit();
        }
    }

    /// The frame starts `room` bytes up on a compute queue, and at 0 on any other.
    fn set_pointers_above_trap_area(&mut self, room: u32, first_sp: Option<u32>) {
        let func = &mut *self.spiller.func;
        func.info.scratch_reserved_for_dynamic_vgprs = room;
        let (sp, fp) = (func.info.stack_pointer, func.info.frame_pointer);

        let mut at = self.at();
        at.build(op::S_GETREG_B32).def(fp).imm(QUEUE_ENGINE).emit();
        at.build(op::S_CMP_LG_U32).imm(0).arg(fp).emit();
        at.build(op::S_CMOVK_I32).def(fp).imm(room).emit();
        let Some(top) = first_sp else { return };
        let raised = top + room;
        // One instruction holds at most one literal.
        if [top, raised].into_iter().any(|value| at.target.is_inline(value.into(), Format::Word)) {
            at.build(op::S_CSELECT_B32).def(sp).imm(raised).imm(top).emit();
        } else {
            at.build(op::S_MOV_B32).def(sp).imm(top).emit();
            at.build(op::S_CMOVK_I32).def(sp).imm(raised).emit();
        }
    }

    /// Puts the address of PAL's table in `pair`. Returns the encoded offset of the scratch
    /// descriptor within it.
    pub fn point_at_table(&mut self, pair: PhysReg, table: PhysReg) -> i64 {
        let cx = self.spiller.cx;
        let mut at = self.at();
        match cx.ir.attributes.integer("amdgpu-git-ptr-high").filter(|&high| high != u32::MAX) {
            Some(high) => at
                .build(op::S_MOV_B32)
                .def(part(pair, sub::SUB1))
                .imm(high)
                .implicit_def(pair)
                .emit(),
            None => at.build(op::S_GETPC_B64_pseudo).def(pair).emit(),
        };
        at.build(op::S_MOV_B32).def(part(pair, sub::SUB0)).arg(table).emit();
        self.receive(table);
        // A compute shader's is the table's second descriptor. Before gfx8, offsets count dwords.
        let bytes = if cx.ir.calling_conv == CallingConv::Cs {
            4 * i64::from(DESCRIPTOR_DWORDS)
        } else {
            0
        };
        if cx.target.generation() >= Generation::Gfx8 { bytes } else { bytes / 4 }
    }
}

/// Where PAL passes the low half of the address of its table of global data.
pub fn table_pointer(cx: &Context) -> Option<PhysReg> {
    let is_merged = matches!(cx.ir.calling_conv, CallingConv::Hs | CallingConv::Gs)
        && cx.target.generation() >= Generation::Gfx9;
    (cx.target.os() == Os::AmdPal).then_some(PhysReg::sgpr(if is_merged { 8 } else { 0 }))
}

/// The members of `class` that lie above every value that the wave is started with.
pub fn above_preloaded(
    cx: &Context,
    func: &Function,
    registers: &Registers,
    class: RegClass,
) -> impl Iterator<Item = PhysReg> {
    let preloaded = func.info.num_user_sgprs.saturating_add(func.info.num_system_sgprs);
    let table = table_pointer(cx);
    registers.reserved.allocatable(class).filter(move |reg| {
        reg.index() >= preloaded && !table.is_some_and(|table| reg.contains(table))
    })
}

pub fn constant_load(bits: u32) -> MemOperand {
    let flags = MemFlags::LOAD | MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE;
    MemOperand::new(
        flags,
        Some(Type::scalar(bits)),
        MemBase::Unknown,
        Align::DWORD,
        AddressSpace::CONSTANT,
    )
}
