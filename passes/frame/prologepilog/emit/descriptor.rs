//! How a kernel or a shader comes by the descriptor of its scratch buffer.

use super::super::Result;
use super::super::registers::Registers;
use super::super::spill::Spiller;
use super::entry::{Entry, above_preloaded, constant_load, part, table_pointer};
use crate::diagnostic::Diagnostic;
use crate::mir::{Address, AddressKind, Context, Function, LiveIn, Operand, Preloaded};
use crate::target::abi::DESCRIPTOR_DWORDS;
use crate::target::{Os, PhysReg, SubReg, TargetFlags, class, feature, op, reg, sub};

/// The bit of a descriptor's last dword that tells a stride of 64 lanes from one of 32.
const WAVE64_STRIDE_BIT: i64 = 21;

/// Where an entry function's descriptor moves to, if it is where the allocator set it aside.
pub fn lower_descriptor(cx: &Context, func: &Function, registers: &Registers) -> Option<PhysReg> {
    let may_move = cx.last_sgprs(func, DESCRIPTOR_DWORDS) == Some(func.info.scratch_rsrc)
        && !cx.target.has(feature::SGPR_INIT_BUG);
    let mut candidates = above_preloaded(cx, func, registers, class::SGPR_128);
    candidates.find(|&reg| !registers.usage.is_used(reg)).filter(|_| may_move)
}

impl Entry<'_, '_> {
    /// The scratch buffer's descriptor, if one is needed.
    pub fn place_descriptor(&mut self) -> Option<PhysReg> {
        let Spiller { cx, func, registers, .. } = &*self.spiller;
        let (target, release, mut descriptor) = (cx.target, cx.release, func.info.scratch_rsrc);
        if target.uses_flat_scratch()
            || !(registers.usage.is_used(descriptor) || func.frame.has_live_objects())
        {
            return None;
        }
        if let Some(lower) = lower_descriptor(cx, func, registers) {
            self.spiller.func.rename(&[(descriptor, lower)]);
            self.spiller.func.info.scratch_rsrc = lower;
            if release.reserves_moved_descriptor() {
                self.spiller.registers.reserved.add(lower);
            }
            descriptor = lower;
        }
        let own = self.spiller.func[self.place.position.block].number;
        let live_in = LiveIn::whole(descriptor);
        self.spiller
            .func
            .edit_blocks(|block| block.live_ins.extend((block.number != own).then_some(live_in)));
        Some(descriptor)
    }

    /// The register that holds the wave's offset into scratch, out of the descriptor's way.
    pub fn move_out_of(
        &mut self,
        descriptor: Option<PhysReg>,
        offset: Option<PhysReg>,
    ) -> Result<PhysReg> {
        let Some((descriptor, offset)) =
            descriptor.zip(offset).filter(|&(descriptor, offset)| descriptor.contains(offset))
        else {
            return Ok(offset.unwrap_or(PhysReg::NONE));
        };
        let Spiller { cx, func, registers, .. } = &*self.spiller;
        let is_free = |&reg: &PhysReg| !registers.usage.is_used(reg) && !descriptor.contains(reg);
        let copy = above_preloaded(cx, func, registers, class::SGPR_32).find(is_free);
        let copy = copy.ok_or_else(|| {
            Diagnostic::error(format!(
                "the scratch descriptor overwrites the wave's offset in {offset}, and no SGPR is \
                 unused"
            ))
        })?;
        self.at().build(op::COPY).def(copy).kill(offset).emit();
        Ok(copy)
    }

    pub fn init_descriptor(
        &mut self,
        descriptor: PhysReg,
        given: Option<PhysReg>,
        wave_offset: PhysReg,
    ) -> Result {
        match (table_pointer(&self.spiller.cx), given) {
            (Some(table), _) => self.load_descriptor(descriptor, table)?,
            (None, None) => self.compose_descriptor(descriptor)?,
            (None, Some(given)) if given != descriptor => {
                _ = self.at().build(op::COPY).def(descriptor).kill(given).emit()
            }
            (None, Some(_)) => {}
        }
        let (low, high) = (part(descriptor, sub::SUB0), part(descriptor, sub::SUB1));
        let mut at = self.at();
        at.build(op::S_ADD_U32).def(low).arg(low).arg(wave_offset).implicit_def(descriptor).emit();
        at.build(op::S_ADDC_U32)
            .def(high)
            .arg(high)
            .imm(0)
            .implicit_def(descriptor)
            .dead(reg::SCC)
            .emit();
        Ok(())
    }

    fn load_descriptor(&mut self, descriptor: PhysReg, table: PhysReg) -> Result {
        if descriptor == reg::PRIVATE_RSRC_REG
            && !self.spiller.cx.release.does_without_scratch_arguments()
        {
            let message = "the scratch descriptor is loaded into `scratchRSrcReg`, which the \
                           header does not name";
            return Err(Diagnostic::error(message));
        }
        let (pair, flags) = (part(descriptor, sub::SUB0_SUB1), part(descriptor, sub::SUB3));
        let offset = self.point_at_table(pair, table);
        let mut at = self.at();
        let load = at.build(op::S_LOAD_DWORDX4_IMM).def(descriptor).arg(pair).imm(offset).imm(0);
        load.implicit_def(descriptor).memory(constant_load(128)).emit();
        if at.target.is_wave32() {
            // The driver writes it for wave64.
            at.build(op::S_BITSET0_B32).def(flags).imm(WAVE64_STRIDE_BIT).arg(flags).emit();
        }
        Ok(())
    }

    /// The address comes from Mesa or from the linker, and the rest is constant.
    fn compose_descriptor(&mut self, descriptor: PhysReg) -> Result {
        let cx = self.spiller.cx;
        if cx.target.os() == Os::Mesa3d && cx.ir.calling_conv.is_shader() {
            self.take_mesa_address(descriptor)?;
        } else {
            for (sub, symbol) in
                [(sub::SUB0, "SCRATCH_RSRC_DWORD0"), (sub::SUB1, "SCRATCH_RSRC_DWORD1")]
            {
                let name = self.spiller.func.names.intern(symbol);
                let address = Address {
                    kind: AddressKind::External,
                    name,
                    offset: 0,
                    flags: TargetFlags::default(),
                };
                self.set_descriptor_part(descriptor, sub, Operand::Address(address));
            }
        }
        let (size, flags) = (u32::MAX, cx.target.scratch_descriptor_flags());
        self.set_descriptor_part(descriptor, sub::SUB2, Operand::Imm(size.into()));
        self.set_descriptor_part(descriptor, sub::SUB3, Operand::Imm(flags.into()));
        Ok(())
    }

    /// A compute shader is given the address, and any other a pointer to it.
    fn take_mesa_address(&mut self, descriptor: PhysReg) -> Result {
        let pair = part(descriptor, sub::SUB0_SUB1);
        let pointer = self.required(Preloaded::ImplicitBufferPtr, "implicitBufferPtr")?;
        if self.spiller.cx.ir.calling_conv.is_compute() {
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
        self.at()
            .build(op::S_MOV_B32)
            .def(part(descriptor, sub))
            .arg(value)
            .implicit_def(descriptor)
            .emit();
    }
}
