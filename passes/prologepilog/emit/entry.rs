//! The prologue of a kernel or a shader, which has nothing to save but must make scratch memory addressable.

use super::super::Result;
use super::super::lowering::{Lowering, Place};
use super::super::plan::{FramePlan, FramePointer};
use crate::analysis::liveness::CallersValues;
use crate::diagnostic::Diagnostic;
use crate::edit::builder::Builder;
use crate::mir::{
    Address, AddressKind, AddressSpace, Align, BlockId, LiveIn, MemBase, MemFlags, MemOperand, Operand, Preloaded, Type,
};
use crate::target::constants::Format;
use crate::target::{
    Bank, CallingConv, Generation, Os, PhysReg, RegClass, SubReg, TargetFlags, class, feature, op, reg, sub,
};

/// A field of a hardware register, as `S_GETREG` and `S_SETREG` name it.
const fn hardware_field(id: u16, offset: u16, bits: u16) -> i16 {
    (id | offset << 6 | (bits - 1) << 11).cast_signed()
}

const FLAT_SCRATCH_LOW: i16 = hardware_field(20, 0, 32);
const FLAT_SCRATCH_HIGH: i16 = hardware_field(21, 0, 32);
/// Zero on a graphics queue.
const QUEUE_ENGINE: i16 = hardware_field(24, 8, 2);
const REPLAY_MODE: i16 = hardware_field(1, 25, 1);
/// The most blocks of VGPRs that a wave can take as it runs.
const DYNAMIC_VGPR_BLOCKS: u64 = 8;
/// The bit of a descriptor's last dword that tells a stride of 64 lanes from one of 32.
const WAVE64_STRIDE_BIT: i64 = 21;

/// A header may leave a register unnamed, and llc then writes `$noreg` for its parts.
fn part(reg: PhysReg, sub: SubReg) -> PhysReg {
    reg.sub(sub).filter(|_| reg.bank() != Bank::Special).unwrap_or(PhysReg::NONE)
}

struct Entry<'e, 'a> {
    lowering: &'e mut Lowering<'a>,
    place: Place,
}

pub fn emit(lowering: &mut Lowering, plan: &FramePlan, block: BlockId) -> Result {
    let first_sp = super::first_stack_pointer(lowering, plan);
    let mut entry = Entry { place: lowering.place_at(lowering.func.start_of(block)), lowering };
    let target = entry.lowering.cx.target;

    let descriptor = entry.place_descriptor();
    let given_descriptor = entry.preloaded(Preloaded::PrivateSegmentBuffer).filter(|_| entry.is_given_descriptor());
    descriptor.and(given_descriptor).into_iter().for_each(|given| entry.receive(given));
    let given_offset = entry.preloaded(Preloaded::PrivateSegmentWaveByteOffset);
    let wave_offset = entry.move_out_of(descriptor, given_offset)?;
    entry.set_pointers(plan.frame_pointer, first_sp);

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
        // Waits are inserted on the understanding that several groups of accesses can be replayed.
        entry.at().build(op::S_SETREG_IMM32_B32).imm(1).imm(REPLAY_MODE).emit();
    }
    Ok(())
}

impl Entry<'_, '_> {
    fn at(&mut self) -> Builder<'_> {
        self.lowering.at(self.place)
    }

    fn preloaded(&self, value: Preloaded) -> Option<PhysReg> {
        self.lowering.func.info.arguments.register(value)
    }

    /// A value without which scratch cannot be set up. `key` is its name in the header.
    fn required(&self, value: Preloaded, key: &str) -> Result<PhysReg> {
        let lenient = self.lowering.cx.release.does_without_scratch_arguments().then_some(PhysReg::NONE);
        self.preloaded(value).or(lenient).ok_or_else(|| {
            Diagnostic::error(format!("scratch is set up from `{key}`, which `argumentInfo` does not name"))
        })
    }

    fn receive(&mut self, reg: PhysReg) {
        self.lowering.func.add_argument(self.place.position.block, reg);
    }

    fn is_mesa_shader(&self) -> bool {
        self.lowering.cx.target.os() == Os::Mesa3d && self.lowering.cx.ir.calling_conv.is_shader()
    }

    fn is_given_descriptor(&self) -> bool {
        matches!(self.lowering.cx.target.os(), Os::AmdHsa | Os::Mesa3d) && !self.is_mesa_shader()
    }

    /// Where PAL passes the low half of the address of its table of global data.
    fn table_pointer(&self) -> Option<PhysReg> {
        let cx = self.lowering.cx;
        let is_merged = matches!(cx.ir.calling_conv, CallingConv::Hs | CallingConv::Gs)
            && cx.target.generation() >= Generation::Gfx9;
        (cx.target.os() == Os::AmdPal).then_some(PhysReg::sgpr(if is_merged { 8 } else { 0 }))
    }

    /// The members of `class` that lie above every value that the wave is started with.
    fn above_preloaded(&self, class: RegClass) -> impl Iterator<Item = PhysReg> {
        let info = &self.lowering.func.info;
        let (preloaded, table) = (info.num_user_sgprs.saturating_add(info.num_system_sgprs), self.table_pointer());
        let is_clear = move |reg: &PhysReg| reg.index() >= preloaded && !table.is_some_and(|table| reg.contains(table));
        self.lowering.reserved.allocatable(class).filter(is_clear)
    }

    /// The scratch buffer's descriptor, if one is needed. It moves down from where the allocator set it aside.
    fn place_descriptor(&mut self) -> Option<PhysReg> {
        let Lowering { cx, func, survey, .. } = &*self.lowering;
        let (target, release, mut descriptor) = (cx.target, cx.release, func.info.scratch_rsrc);
        if target.uses_flat_scratch() || !(survey.usage.is_used(descriptor) || func.frame.has_live_objects()) {
            return None;
        }
        let set_aside =
            (cx.max_sgprs(func) / 4).checked_sub(1).and_then(|last| PhysReg::tuple(Bank::Sgpr, 4 * last, 4));
        let may_move = set_aside == Some(descriptor) && !target.has(feature::SGPR_INIT_BUG);
        let lower = self.above_preloaded(class::SGPR_128).find(|&reg| !survey.usage.is_used(reg));
        if let Some(lower) = lower.filter(|_| may_move) {
            self.lowering.func.rename(&[(descriptor, lower)]);
            self.lowering.func.info.scratch_rsrc = lower;
            if release.reserves_moved_descriptor() {
                self.lowering.reserved.add(lower);
            }
            descriptor = lower;
        }
        let own = self.lowering.func[self.place.position.block].number;
        self.lowering
            .func
            .edit_blocks(|block| block.live_ins.extend((block.number != own).then_some(LiveIn::whole(descriptor))));
        Some(descriptor)
    }

    /// The register that holds the wave's offset into scratch, once the descriptor can no longer overwrite it.
    fn move_out_of(&mut self, descriptor: Option<PhysReg>, offset: Option<PhysReg>) -> Result<PhysReg> {
        let Some((descriptor, offset)) =
            descriptor.zip(offset).filter(|&(descriptor, offset)| descriptor.contains(offset))
        else {
            return Ok(offset.unwrap_or(PhysReg::NONE));
        };
        let is_free = |&reg: &PhysReg| !self.lowering.survey.usage.is_used(reg) && !descriptor.contains(reg);
        let copy = self.above_preloaded(class::SGPR_32).find(is_free).ok_or_else(|| {
            Diagnostic::error(format!(
                "the scratch descriptor overwrites the wave's offset in {offset}, and no SGPR is unused"
            ))
        })?;
        self.at().build(op::COPY).def(copy).kill(offset).emit();
        Ok(copy)
    }

    fn set_pointers(&mut self, frame_pointer: FramePointer, first_sp: Option<i64>) {
        let Lowering { cx, func, .. } = &*self.lowering;
        let first_sp = first_sp.map(|top| if cx.release.wraps_entry_sp() { i64::from(top as u32) } else { top });
        if cx.reserves_scratch_for_dynamic_vgprs(func) {
            return self.set_pointers_above_trap_area(first_sp);
        }
        let fp = (frame_pointer != FramePointer::Unused).then_some((func.info.frame_pointer, 0));
        let sp = first_sp.map(|top| (func.info.stack_pointer, top));
        let order = if cx.release.sets_entry_fp_first() { [fp, sp] } else { [sp, fp] };
        for (pointer, value) in order.into_iter().flatten() {
            self.at().build(op::S_MOV_B32).def(pointer).imm(value).emit();
        }
    }

    /// On a compute queue, the frame starts above room for every block of VGPRs but the first.
    fn set_pointers_above_trap_area(&mut self, first_sp: Option<i64>) {
        let func = &mut *self.lowering.func;
        let bytes = 4 * (DYNAMIC_VGPR_BLOCKS - 1) * u64::from(func.info.dynamic_vgpr_block_size);
        let room = func.frame.max_alignment.round_up(bytes).unwrap_or(0) as u32;
        func.info.scratch_reserved_for_dynamic_vgprs = room;
        let (sp, fp) = (func.info.stack_pointer, func.info.frame_pointer);

        let mut at = self.at();
        at.build(op::S_GETREG_B32).def(fp).imm(QUEUE_ENGINE).emit();
        at.build(op::S_CMP_LG_U32).imm(0).arg(fp).emit();
        at.build(op::S_CMOVK_I32).def(fp).imm(room).emit();
        let Some(top) = first_sp else { return };
        let raised = (top as u32).wrapping_add(room).into();
        // One instruction holds at most one literal.
        if [top, raised].into_iter().any(|value| at.target.is_inline(value, Format::Word)) {
            at.build(op::S_CSELECT_B32).def(sp).imm(raised).imm(top).emit();
        } else {
            at.build(op::S_MOV_B32).def(sp).imm(top).emit();
            at.build(op::S_CMOVK_I32).def(sp).imm(raised).emit();
        }
    }

    fn needs_flat_scratch(&self) -> bool {
        let Lowering { cx, func, survey, .. } = &*self.lowering;
        let has_own_use = cx.target.uses_flat_scratch() && func.frame.has_live_objects();
        cx.has_flat_scratch_init() && (has_own_use || func.frame.has_calls || survey.usage.is_used(reg::FLAT_SCR))
    }

    fn init_flat_scratch(&mut self, wave_offset: PhysReg) -> Result {
        let base = if let Some(table) = self.table_pointer() {
            self.load_flat_scratch_base(table)?
        } else {
            let given = self.required(Preloaded::FlatScratchInit, "flatScratchInit")?;
            self.receive(given);
            given
        };
        let (low, high) = (part(base, sub::SUB0), part(base, sub::SUB1));
        let mut at = self.at();
        match at.target.generation() {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => {
                // Here the pair is an offset and a size, and the hardware wants the offset in units of 256 bytes.
                at.build(op::COPY).def(reg::FLAT_SCR_LO).kill(high).emit();
                at.build(op::S_ADD_I32).def(low).arg(low).arg(wave_offset).emit();
                at.build(op::S_LSHR_B32).def(reg::FLAT_SCR_HI).kill(low).imm(8).dead(reg::SCC).emit();
            }
            Generation::Gfx9 => {
                at.build(op::S_ADD_U32).def(reg::FLAT_SCR_LO).arg(low).arg(wave_offset).emit();
                at.build(op::S_ADDC_U32).def(reg::FLAT_SCR_HI).arg(high).imm(0).dead(reg::SCC).emit();
            }
            _ => {
                at.build(op::S_ADD_U32).def(low).arg(low).arg(wave_offset).emit();
                at.build(op::S_ADDC_U32).def(high).arg(high).imm(0).dead(reg::SCC).emit();
                at.build(op::S_SETREG_B32).arg(low).imm(FLAT_SCRATCH_LOW).emit();
                at.build(op::S_SETREG_B32).arg(high).imm(FLAT_SCRATCH_HIGH).emit();
            }
        }
        Ok(())
    }

    /// On PAL it is the address in the scratch descriptor: the low 48 bits.
    fn load_flat_scratch_base(&mut self, table: PhysReg) -> Result<PhysReg> {
        let Lowering { cx, func, .. } = &*self.lowering;
        let live = CallersValues::of(cx, func).live_in(cx, func, self.place.position.block);
        let base = self.above_preloaded(class::SGPR_64).find(|&reg| !live.overlaps(reg));
        let base = base.ok_or_else(|| Diagnostic::error("no pair of SGPRs is free to set up flat scratch"))?;
        let (offset, high) = (self.point_at_table(base, table), part(base, sub::SUB1));
        let mut at = self.at();
        at.build(op::S_LOAD_DWORDX2_IMM).def(base).arg(base).imm(offset).imm(0).memory(constant_load(64)).emit();
        at.build(op::S_AND_B32).def(high).arg(high).imm(0xffff).dead(reg::SCC).emit();
        Ok(base)
    }

    /// Puts the address of PAL's table in `pair`. Returns the encoded offset of the scratch descriptor within it.
    fn point_at_table(&mut self, pair: PhysReg, table: PhysReg) -> i64 {
        let cx = self.lowering.cx;
        let mut at = self.at();
        match cx.ir.attributes.integer("amdgpu-git-ptr-high").filter(|&high| high != u32::MAX) {
            Some(high) => at.build(op::S_MOV_B32).def(part(pair, sub::SUB1)).imm(high).implicit_def(pair).emit(),
            None => at.build(op::S_GETPC_B64_pseudo).def(pair).emit(),
        };
        at.build(op::S_MOV_B32).def(part(pair, sub::SUB0)).arg(table).emit();
        self.receive(table);
        let bytes = if cx.ir.calling_conv == CallingConv::Cs { 16 } else { 0 };
        if cx.target.generation() >= Generation::Gfx8 { bytes } else { bytes / 4 }
    }

    fn init_descriptor(&mut self, descriptor: PhysReg, given: Option<PhysReg>, wave_offset: PhysReg) -> Result {
        match (self.table_pointer(), given) {
            (Some(_), _)
                if descriptor == reg::PRIVATE_RSRC_REG
                    && !self.lowering.cx.release.does_without_scratch_arguments() =>
            {
                return Err(Diagnostic::error(
                    "the scratch descriptor is loaded into `scratchRSrcReg`, which the header does not name",
                ));
            }
            (Some(table), _) => self.load_descriptor(descriptor, table),
            (None, None) => self.compose_descriptor(descriptor)?,
            (None, Some(given)) if given != descriptor => {
                _ = self.at().build(op::COPY).def(descriptor).kill(given).emit()
            }
            (None, Some(_)) => {}
        }
        let (low, high) = (part(descriptor, sub::SUB0), part(descriptor, sub::SUB1));
        let mut at = self.at();
        at.build(op::S_ADD_U32).def(low).arg(low).arg(wave_offset).implicit_def(descriptor).emit();
        at.build(op::S_ADDC_U32).def(high).arg(high).imm(0).implicit_def(descriptor).dead(reg::SCC).emit();
        Ok(())
    }

    fn load_descriptor(&mut self, descriptor: PhysReg, table: PhysReg) {
        let (pair, flags) = (part(descriptor, sub::SUB0_SUB1), part(descriptor, sub::SUB3));
        let offset = self.point_at_table(pair, table);
        let mut at = self.at();
        let load = at.build(op::S_LOAD_DWORDX4_IMM).def(descriptor).arg(pair).imm(offset).imm(0);
        load.implicit_def(descriptor).memory(constant_load(128)).emit();
        if at.target.is_wave32() {
            // The driver writes it for wave64.
            at.build(op::S_BITSET0_B32).def(flags).imm(WAVE64_STRIDE_BIT).arg(flags).emit();
        }
    }

    /// The address comes from Mesa or from the linker, and the rest is constant.
    fn compose_descriptor(&mut self, descriptor: PhysReg) -> Result {
        if self.is_mesa_shader() {
            self.take_mesa_address(descriptor)?;
        } else {
            for (sub, symbol) in [(sub::SUB0, "SCRATCH_RSRC_DWORD0"), (sub::SUB1, "SCRATCH_RSRC_DWORD1")] {
                let name = self.lowering.func.names.intern(symbol);
                let address = Address { kind: AddressKind::External, name, offset: 0, flags: TargetFlags::default() };
                self.set_descriptor_part(descriptor, sub, Operand::Address(address));
            }
        }
        let (size, flags) = (u32::MAX, self.lowering.cx.target.scratch_descriptor_flags());
        self.set_descriptor_part(descriptor, sub::SUB2, Operand::Imm(size.into()));
        self.set_descriptor_part(descriptor, sub::SUB3, Operand::Imm(flags.into()));
        Ok(())
    }

    /// A compute shader is given the address, and any other a pointer to it.
    fn take_mesa_address(&mut self, descriptor: PhysReg) -> Result {
        let pair = part(descriptor, sub::SUB0_SUB1);
        let pointer = self.required(Preloaded::ImplicitBufferPtr, "implicitBufferPtr")?;
        if self.lowering.cx.ir.calling_conv.is_compute() {
            self.at().build(op::S_MOV_B64).def(pair).arg(pointer).implicit_def(descriptor).emit();
        } else {
            let mut at = self.at();
            let load = at.build(op::S_LOAD_DWORDX2_IMM).def(pair).arg(pointer).imm(0).imm(0);
            load.implicit_def(descriptor).memory(constant_load(64)).emit();
            self.receive(pointer);
        }
        Ok(())
    }

    fn set_descriptor_part(&mut self, descriptor: PhysReg, sub: SubReg, value: Operand) {
        self.at().build(op::S_MOV_B32).def(part(descriptor, sub)).arg(value).implicit_def(descriptor).emit();
    }
}

fn constant_load(bits: u32) -> MemOperand {
    let flags = MemFlags::LOAD | MemFlags::INVARIANT | MemFlags::DEREFERENCEABLE;
    MemOperand::new(flags, Some(Type::scalar(bits)), MemBase::Unknown, Align::DWORD, AddressSpace::CONSTANT)
}
