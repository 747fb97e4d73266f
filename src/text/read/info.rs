//! `machineFunctionInfo`.

use super::Reader;
use super::implied::{has_ieee_mode, of_any_function};
use crate::mir::{Argument, ArgumentPlace, FrameIndex, Info, Mode, Preloaded};
use crate::target::{PhysReg, RegClass, class};
use crate::text::Result;
use crate::text::grammar::operand::Object;
use crate::text::spelling::ARGUMENTS;
use crate::text::yaml::{Mapping, Node};

impl Reader<'_> {
    pub(super) fn info(&mut self, header: &mut Mapping) -> Result<()> {
        // The header cannot unset these, even by leaving them out.
        let Info { arguments, mode, vgpr_for_agpr_copy, dynamic_vgpr_block_size, .. } =
            of_any_function(&self.cx);
        let mut info =
            Info { arguments, vgpr_for_agpr_copy, dynamic_vgpr_block_size, ..Info::default() };
        if let Some(node) = header.take("machineFunctionInfo") {
            Mapping::read(node, self.input.novelties, |mapping| {
                self.info_entries(mapping, &mut info)
            })?;
        }
        if !has_ieee_mode(&self.cx) {
            (info.mode.ieee, info.mode.dx10_clamp) = (mode.ieee, mode.dx10_clamp);
        }
        if info.occupancy == 0 {
            info.occupancy = self.cx.initial_occupancy(info.lds_size);
        }
        self.func.info = info;
        Ok(())
    }

    fn info_entries(&self, m: &mut Mapping, info: &mut Info) -> Result<()> {
        m.update("explicitKernArgSize", &mut info.explicit_kernarg_size)?;
        m.update("maxKernArgAlign", &mut info.max_kernarg_align)?;
        m.update("ldsSize", &mut info.lds_size)?;
        m.update("gdsSize", &mut info.gds_size)?;
        m.update("dynLDSAlign", &mut info.dyn_lds_align)?;
        m.update("isEntryFunction", &mut info.is_entry_function)?;
        m.get::<bool>("isChainFunction")?;
        m.update("noSignedZerosFPMath", &mut info.no_signed_zeros_fp_math)?;
        m.update("memoryBound", &mut info.memory_bound)?;
        m.update("waveLimiter", &mut info.wave_limiter)?;
        m.update("hasSpilledSGPRs", &mut info.has_spilled_sgprs)?;
        m.update("hasSpilledVGPRs", &mut info.has_spilled_vgprs)?;
        m.update("numWaveDispatchSGPRs", &mut info.num_wave_dispatch_sgprs)?;
        m.update("numWaveDispatchVGPRs", &mut info.num_wave_dispatch_vgprs)?;
        self.assign_register(m.take("scratchRSrcReg"), class::SGPR_128, &mut info.scratch_rsrc)?;
        self.assign_register(m.take("frameOffsetReg"), class::SGPR_32, &mut info.frame_pointer)?;
        self.assign_register(m.take("stackPtrOffsetReg"), class::SGPR_32, &mut info.stack_pointer)?;
        m.update("bytesInStackArgArea", &mut info.bytes_in_stack_arg_area)?;
        m.update("returnsVoid", &mut info.returns_void)?;
        if let Some(node) = m.take("argumentInfo") {
            Mapping::read(node, self.input.novelties, |arguments| self.arguments(arguments, info))?;
        }
        m.update("psInputAddr", &mut info.ps_input_addr)?;
        m.update("psInputEnable", &mut info.ps_input_enable)?;
        m.update("maxMemoryClusterDWords", &mut info.max_memory_cluster_dwords)?;
        if let Some(node) = m.take("mode") {
            Mapping::read(node, self.input.novelties, |mode| read_mode(mode, &mut info.mode))?;
        }
        m.update("highBitsOf32BitAddress", &mut info.high_bits_of_32bit_address)?;
        m.update("occupancy", &mut info.occupancy)?;
        info.spill_phys_vgprs = self.phys_regs_in(m.list("spillPhysVGPRs")?)?;
        for reg in self.phys_regs_in(m.list("wwmReservedRegs")?)? {
            if !info.wwm_reserved_regs.contains(&reg) {
                info.wwm_reserved_regs.push(reg);
            }
        }
        info.scavenge_slot =
            m.take("scavengeFI").map_or(Ok(None), |node| self.scavenge_slot(node))?;
        if info.scavenge_slot.is_none() && self.is_lenient() {
            m.keep("scavengeFI");
        }
        let mut optional = |key| m.take_filled(key).map(|node| self.phys_reg_in(node)).transpose();
        info.vgpr_for_agpr_copy =
            optional("vgprForAGPRCopy")?.or(info.vgpr_for_agpr_copy).filter(is_register);
        info.sgpr_for_exec_copy = optional("sgprForEXECCopy")?.filter(is_register);
        info.long_branch_reserved_reg = optional("longBranchReservedReg")?.filter(is_register);
        m.update("hasInitWholeWave", &mut info.has_init_whole_wave)?;
        // llc writes these two, and forgets them on reading.
        let (block_size, reserved) =
            (m.get("dynamicVGPRBlockSize")?, m.get("scratchReservedForDynamicVGPRs")?);
        if self.is_lenient() {
            info.dynamic_vgpr_block_size = block_size.unwrap_or(info.dynamic_vgpr_block_size);
            info.scratch_reserved_for_dynamic_vgprs = reserved.unwrap_or(0);
        }
        m.update("numKernargPreloadSGPRs", &mut info.num_kernarg_preload_sgprs)?;
        m.update("isWholeWaveFunction", &mut info.is_whole_wave_function)
    }

    /// `place` holds the placeholder that may stand there instead.
    fn assign_register(
        &self,
        node: Option<&Node>,
        class: RegClass,
        place: &mut PhysReg,
    ) -> Result<()> {
        if let Some(node) = node
            && self.phys_reg_in(node)? != *place
        {
            *place = self.register_of_class(node, class)?;
        }
        Ok(())
    }

    fn register_of_class(&self, node: &Node, class: RegClass) -> Result<PhysReg> {
        let reg = self.phys_reg_in(node)?;
        if self.cx.target.class(class).contains(reg) || reg.is_unknown() {
            Ok(reg)
        } else {
            Err(node.error(format!("expected a register of class {}", class.lower_name())))
        }
    }

    fn arguments(&self, arguments: &mut Mapping, info: &mut Info) -> Result<()> {
        for &(key, value) in ARGUMENTS {
            let Some(node) = arguments.take(key) else { continue };
            let (class, user_sgprs, system_sgprs) = argument_registers(value);
            info.arguments[value] = Some(Mapping::read(node, self.input.novelties, |argument| {
                let place = match argument.take("reg") {
                    Some(reg) => ArgumentPlace::Register(self.register_of_class(reg, class)?),
                    None if value == Preloaded::FirstKernargPreload => {
                        return Err(node.error("expected a 'reg'"));
                    }
                    None => ArgumentPlace::Stack(argument.required("offset")?),
                };
                Ok(Argument { place, mask: argument.get("mask")?.filter(|&mask| mask != u32::MAX) })
            })?);
            info.num_user_sgprs += user_sgprs;
            info.num_system_sgprs += system_sgprs;
        }
        Ok(())
    }

    /// llc writes an `id` here, but reads an index. The two part once ids have gaps, as they do
    /// after frame lowering.
    fn scavenge_slot(&self, node: &Node) -> Result<Option<FrameIndex>> {
        let (object, frame) = (self.object_in(node)?, &self.func.frame);
        let by_id = self.frame_index(object).ok();
        if self.is_lenient() || by_id.is_some() && self.input.takes_llcs_output() {
            return Ok(by_id);
        }
        let slot = match object {
            Object::Stack(written) => frame.stack_objects().nth(written.number as usize),
            Object::Fixed(written) => frame.fixed_objects().nth(written.number as usize),
        };
        slot.map(|(index, _)| Some(index))
            .ok_or_else(|| node.error("the frame has no object at this index"))
    }
}

fn is_register(reg: &PhysReg) -> bool {
    *reg != PhysReg::NONE
}

fn read_mode(m: &mut Mapping, mode: &mut Mode) -> Result<()> {
    m.update("ieee", &mut mode.ieee)?;
    m.update("dx10-clamp", &mut mode.dx10_clamp)?;
    m.update("fp32-input-denormals", &mut mode.fp32_input_denormals)?;
    m.update("fp32-output-denormals", &mut mode.fp32_output_denormals)?;
    m.update("fp64-fp16-input-denormals", &mut mode.fp64_fp16_input_denormals)?;
    m.update("fp64-fp16-output-denormals", &mut mode.fp64_fp16_output_denormals)
}

/// A preloaded value's register class, and how many user and system SGPRs llc counts for it.
fn argument_registers(value: Preloaded) -> (RegClass, u32, u32) {
    use Preloaded::*;
    match value {
        PrivateSegmentBuffer => (class::SGPR_128, 4, 0),
        DispatchPtr | QueuePtr | KernargSegmentPtr | DispatchId | FlatScratchInit
        | ImplicitBufferPtr => (class::SReg_64, 2, 0),
        ImplicitArgPtr => (class::SReg_64, 0, 0),
        PrivateSegmentSize | FirstKernargPreload => (class::SGPR_32, 0, 0),
        WorkGroupIdX
        | WorkGroupIdY
        | WorkGroupIdZ
        | WorkGroupInfo
        | LdsKernelId
        | PrivateSegmentWaveByteOffset => (class::SGPR_32, 0, 1),
        WorkItemIdX | WorkItemIdY | WorkItemIdZ => (class::VGPR_32, 0, 0),
    }
}
