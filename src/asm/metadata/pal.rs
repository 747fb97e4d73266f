//! PAL's metadata, which starts from what the front end has put in the module. LLVM's counterpart
//! is `AMDGPUPALMetadata`.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Entry;
use super::document::{Node, Radix};
use super::pal_registers::{self as registers, PS_INPUT_ADDR, PS_INPUT_ENA, Stage};
use crate::asm::Result;
use crate::asm::resources::{Expr, Operator, Usage, lds_unit};
use crate::diagnostic::Diagnostic;
use crate::target::{CallingConv, Generation};
use crate::text::{File, MetadataValue};

/// In the legacy format, keys from here on are not registers.
const FIRST_PSEUDO_REGISTER: u32 = 0x1000_0000;

#[rustfmt::skip]
const PIXEL_INPUTS: [&str; 16] = [
    ".persp_sample_ena", ".persp_center_ena", ".persp_centroid_ena", ".persp_pull_model_ena",
    ".linear_sample_ena", ".linear_center_ena", ".linear_centroid_ena", ".line_stipple_tex_ena",
    ".pos_x_float_ena", ".pos_y_float_ena", ".pos_z_float_ena", ".pos_w_float_ena",
    ".front_face_ena", ".ancillary_ena", ".sample_coverage_ena", ".pos_fixed_pt_ena",
];

pub struct Pal {
    root: Node,
    /// It is only a list of registers and values.
    is_legacy: bool,
    version: (u64, u64),
    /// The bits to set in each register.
    registers: Vec<(u32, Expr)>,
    /// The figures that had no value when their function was met. Each is written last.
    pending: Vec<(Place, &'static str, Expr)>,
}

#[derive(Clone)]
enum Place {
    Stage(&'static Stage),
    Function(String),
}

impl Pal {
    pub fn of(file: &File) -> Result<Self> {
        let first =
            |name| file.ir().named_tuples(name).and_then(|tuples| tuples.into_iter().next());
        let packed = first("amdgpu.pal.metadata.msgpack");
        let pairs = first("amdgpu.pal.metadata").filter(|_| packed.is_none());
        let mut root = match packed.as_deref() {
            Some([MetadataValue::String(bytes), ..]) if !bytes.is_empty() => Node::read(bytes)
                .ok_or_else(|| {
                    Diagnostic::error(
                        "!amdgpu.pal.metadata.msgpack is not MessagePack of PAL's kind",
                    )
                    .at(file.ir().place_of("!amdgpu.pal.metadata.msgpack"))
                })?,
            _ => Node::default(),
        };
        let version = match root.entries().get(&"amdpal.version".into()) {
            Some(Node::List(parts))
                if let [Node::Number(major), Node::Number(minor), ..] = parts[..] =>
            {
                (major, minor)
            }
            _ => (2, 6),
        };
        let pair = |pair: &[MetadataValue]| {
            Some((pair[0].integer()? as u32, (pair[1].integer()? as u32).into()))
        };
        let registers = pairs.iter().flat_map(|it| it.chunks_exact(2)).filter_map(pair).collect();
        Ok(Self { root, is_legacy: pairs.is_some(), version, registers, pending: Vec::new() })
    }

    fn pipeline(&mut self) -> &mut Node {
        self.root.entry("amdpal.pipelines").first()
    }

    fn node(&mut self, place: &Place) -> &mut Node {
        match place {
            Place::Stage(stage) => self.pipeline().entry(".hardware_stages").entry(stage.key),
            Place::Function(name) => self.pipeline().entry(".shader_functions").entry(name.clone()),
        }
    }

    fn set_figure(&mut self, usage: &Usage, place: &Place, key: &'static str, figure: Expr) {
        match figure.value(usage) {
            Some(value) if key == ".scratch_en" => self.node(place).set(key, value != 0),
            Some(value) => self.node(place).set(key, value.cast_unsigned()),
            None => self.pending.push((place.clone(), key, figure)),
        }
    }

    pub fn add(&mut self, usage: &Usage, entry: &Entry) {
        let Entry { profile, program, .. } = entry;
        let (target, is_entry) = (profile.cx.target, profile.info.is_entry_function);
        let convention = if is_entry { profile.cx.ir.calling_conv } else { CallingConv::Cs };
        let stage = Stage::of(convention);
        if self.version.0 >= 3 {
            self.add_modes(stage, convention, entry);
        } else {
            let has_scratch = program.scratch_blocks.clone().binary(Operator::Greater, 0);
            let rsrc2 = if convention.is_compute() { program.rsrc2() } else { has_scratch & 1 };
            self.registers.extend([
                (stage.rsrc1, program.rsrc1(target, convention)),
                (stage.rsrc1 + 1, rsrc2),
            ]);
        }
        if is_entry {
            return self.add_shader(usage, stage, entry);
        }
        let place = Place::Function(profile.cx.ir.name.clone());
        let function = self.node(&place);
        function.set(".stack_frame_size_in_bytes", profile.frame_bytes);
        function.set(".backend_stack_size", profile.frame_bytes);
        function.set(".lds_size", profile.info.lds_size);
        self.set_figure(usage, &place, ".vgpr_count", program.claimed_vgprs.clone());
        self.set_figure(usage, &place, ".sgpr_count", program.claimed_sgprs.clone());
    }

    /// From version 3 on, settings have names in place of bits in registers.
    fn add_modes(
        &mut self,
        stage: &'static Stage,
        convention: CallingConv,
        Entry { profile, program, .. }: &Entry,
    ) {
        let (target, node) = (profile.cx.target, self.node(&Place::Stage(stage)));
        node.set_any(
            ".ieee_mode",
            (target.generation() < Generation::Gfx12).then_some(program.ieee_mode),
        );
        node.set(".wgp_mode", program.wgp_mode);
        node.set(".mem_ordered", program.is_ordered);
        node.set(".forward_progress", program.is_ordered);
        let lds = Node::from(program.requested_lds_blocks.saturating_mul(lds_unit(target)));
        let stated = node.entry(".lds_size");
        if !matches!(stated, Node::Number(_)) || *stated < lds {
            *stated = lds;
        }
        if convention.is_compute() {
            node.set(".trap_present", program.has_trap_handler);
            node.set(".excp_en", 0_u32);
            if profile.info.dynamic_vgpr_block_size != 0 {
                self.pipeline().entry(".compute_registers").set(".dynamic_vgpr_en", true);
            }
        }
    }

    fn add_shader(&mut self, usage: &Usage, stage: &'static Stage, entry: &Entry) {
        let Entry { profile, program, .. } = entry;
        let (cx, place, version) = (&profile.cx, Place::Stage(stage), self.version);
        let node = self.node(&place);
        node.set(".entry_point_symbol", cx.ir.name.clone());
        node.set_any(
            ".entry_point",
            (version < (3, 6)).then(|| format!("_amdgpu_{}_main", &stage.key[1..])),
        );
        let saved = profile.info.scratch_reserved_for_dynamic_vgprs / 4;
        node.set_any(".dynamic_vgpr_saved_count", Some(saved).filter(|&saved| saved != 0));
        for (key, legacy_key, figure) in [
            (".vgpr_count", 0x21, program.claimed_vgprs.clone()),
            (".sgpr_count", 0x28, program.claimed_sgprs.clone()),
            (".scratch_memory_size", 0x44, program.scratch_bytes.clone().align_to(16)),
        ] {
            match self.is_legacy {
                true => {
                    self.registers.push((FIRST_PSEUDO_REGISTER + legacy_key + stage.number, figure))
                }
                false => self.set_figure(usage, &place, key, figure),
            }
        }
        if cx.target.has_mai() {
            self.set_figure(usage, &place, ".agpr_count", program.agprs.clone());
        }
        if version.0 >= 3 {
            self.node(&place).set(".debug_mode", false);
            self.set_figure(usage, &place, ".scratch_en", program.uses_scratch.clone());
        } else if cx.target.is_wave32() && cx.ir.calling_conv.is_shader() {
            self.registers
                .extend(stage.wave32.map(|(register, bit)| (register, (1 << bit).into())));
        }
        if cx.ir.calling_conv == CallingConv::Ps {
            self.add_pixel_inputs(stage, entry);
        }
    }

    fn add_pixel_inputs(&mut self, stage: &Stage, Entry { profile, program, .. }: &Entry) {
        let (target, info) = (profile.cx.target, &profile.info);
        let blocks = program.extra_lds_blocks(target);
        if self.version.0 < 3 {
            let values =
                [(blocks & 0xff) << 8, info.ps_input_enable, info.ps_input_addr].map(Expr::from);
            return self
                .registers
                .extend([stage.rsrc1 + 1, PS_INPUT_ENA, PS_INPUT_ADDR].into_iter().zip(values));
        }
        let graphics = self.pipeline().entry(".graphics_registers");
        let block = if target.generation() >= Generation::Gfx11 { 1024 } else { 512 };
        graphics.set(".ps_extra_lds_size", blocks.saturating_mul(block));
        for (key, bits) in [
            (".spi_ps_input_ena", info.ps_input_enable),
            (".spi_ps_input_addr", info.ps_input_addr),
        ] {
            for (bit, input) in PIXEL_INPUTS.into_iter().enumerate() {
                graphics.entry(key).set(input, bits >> bit & 1 == 1);
            }
        }
    }

    /// To be called once every symbol has its value.
    pub fn finish(mut self, usage: &Usage) -> String {
        for (place, key, figure) in std::mem::take(&mut self.pending) {
            self.set_figure(usage, &place, key, figure);
        }
        let mut values = std::mem::take(self.pipeline().entry(".registers").entries());
        for (register, bits) in &self.registers {
            let value = values.entry((*register).into()).or_default();
            let known = if let Node::Number(known) = *value { known } else { 0 };
            *value = Node::Number(known | u64::from(bits.value(usage).unwrap_or(0) as u32));
        }
        if self.is_legacy {
            return legacy_list(&values);
        }
        let named = values.into_iter().map(|(key, value)| match key {
            Node::Number(register) if let Some(name) = registers::name(register) => {
                (format!("{register:#x} ({name})").into(), value)
            }
            _ => (key, value),
        });
        self.pipeline().set(".registers", Node::Map(named.collect()));
        let mut text = String::from("\t.amdgpu_pal_metadata\n");
        self.root.write_document(&mut text, Radix::Hex);
        text + "\t.end_amdgpu_pal_metadata\n"
    }
}

fn legacy_list(values: &BTreeMap<Node, Node>) -> String {
    let mut text = String::from("\t.amd_amdgpu_pal_metadata");
    for (index, node) in values.iter().flat_map(|(key, value)| [key, value]).enumerate() {
        if let Node::Number(number) = node {
            _ = write!(text, "{}{number:#x}", if index == 0 { ' ' } else { ',' });
        }
    }
    text + "\n"
}
