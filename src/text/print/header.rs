//! The header, less `machineFunctionInfo`.

use rustc_hash::FxHashMap;

use super::Printer;
use crate::mir::{
    BlockId, CalleeSaved, DebugVariable, FrameIndex, ObjectKind, Reg, StackObject, Symbol,
};
use crate::text::Buffer;
use crate::text::spelling::{
    COMPUTED_PROPS, OBJECT_KINDS, PROPS, STACK_IDS, WHOLE_WAVE_FLAG, word_for,
};
use crate::text::yaml::{Word, Writer};

impl Printer<'_> {
    pub(super) fn header_entries(&self, w: &mut Writer) {
        let func = self.func;
        w.always("name", &*func.name);
        w.always("alignment", func.alignment);
        for &(key, prop) in PROPS {
            match func.props.contains(prop) {
                value if COMPUTED_PROPS.contains(prop) => w.always(key, value),
                value => w.entry(key, value),
            }
        }
        self.registers(w);
        w.mapping("frameInfo", |w| self.frame_info(w));
        self.objects(w);
        self.debug_tables(w);
        w.list("constants", func.side.constants.iter().enumerate(), |w, (id, constant)| {
            w.item_mapping(|w| {
                w.always("id", id);
                w.always("value", &func.names[constant.value]);
                w.always("alignment", constant.alignment);
                w.entry("isTargetSpecific", false);
            });
        });
        w.mapping("machineFunctionInfo", |w| self.info(w));
        if let Some(jump_tables) = &func.side.jump_tables {
            w.mapping("jumpTable", |w| {
                w.always("kind", &func.names[jump_tables.kind]);
                w.list("entries", jump_tables.tables.iter().enumerate(), |w, (id, blocks)| {
                    w.item_mapping(|w| {
                        w.always("id", id);
                        w.flow_list("blocks", blocks.iter().map(|&block| self.block_text(block)));
                    });
                });
            });
        }
        w.list_if_any("machineMetadataNodes", &func.side.metadata, |w, &node| {
            w.scalar(&func.names[node])
        });
        for (path, value) in &func.side.unknown_entries {
            w.in_every_release(path, value.as_str());
        }
    }

    fn block_text(&self, block: BlockId) -> String {
        Buffer::spell(|out| self.block_reference(out, block))
    }

    fn name_or_empty(&self, name: Option<Symbol>) -> &str {
        name.map_or("", |name| &self.func.names[name])
    }

    fn registers(&self, w: &mut Writer) {
        let reg_text = |reg: Option<Reg>| reg.map(|reg| Buffer::spell(|out| self.reg(out, reg)));
        w.list(
            "registers",
            self.func.vregs.iter().filter(|(_, info)| info.name.is_none()),
            |w, (reg, info)| {
                w.flow_mapping(|w| {
                    w.always("id", reg.index());
                    w.always("class", info.constraint.name());
                    w.entry(
                        "preferred-register",
                        reg_text(info.hint.filter(|&hint| hint != Reg::NONE)),
                    );
                    if self.cx.release.knows_key("flags")
                        && (info.is_whole_wave || w.shows_defaults())
                    {
                        w.flow_list("flags", info.is_whole_wave.then_some(WHOLE_WAVE_FLAG));
                    }
                });
            },
        );
        w.list("liveins", &self.func.live_ins, |w, &(reg, copy)| {
            w.flow_mapping(|w| {
                w.always("reg", reg);
                w.entry("virtual-reg", reg_text(copy.map(Reg::Virt)));
            });
        });
        if let Some(regs) = &self.func.callee_saved_registers {
            w.flow_list("calleeSavedRegisters", regs.iter().copied());
        }
    }

    fn frame_info(&self, w: &mut Writer) {
        let frame = &self.func.frame;
        let object = |index: Option<FrameIndex>| {
            index.map(|index| Buffer::spell(|out| self.frame_reference(out, index)))
        };
        w.entry("isFrameAddressTaken", frame.is_frame_address_taken);
        w.entry("isReturnAddressTaken", frame.is_return_address_taken);
        w.entry("hasStackMap", frame.has_stack_map);
        w.entry("hasPatchPoint", frame.has_patch_point);
        w.entry("stackSize", frame.stack_size);
        w.entry("offsetAdjustment", frame.offset_adjustment);
        w.always("maxAlignment", frame.max_alignment);
        w.entry("adjustsStack", frame.adjusts_stack);
        w.entry("hasCalls", frame.has_calls);
        w.entry("stackProtector", object(frame.stack_protector));
        w.entry("functionContext", object(frame.function_context));
        w.field(
            "maxCallFrameSize",
            frame.max_call_frame_size.map_or(u32::MAX, |size| size as u32),
            u32::MAX,
        );
        w.entry("cvBytesOfCalleeSavedRegisters", frame.cv_bytes_of_callee_saved_registers);
        w.entry("hasOpaqueSPAdjustment", frame.has_opaque_sp_adjustment);
        w.entry("hasVAStart", frame.has_va_start);
        w.entry("hasMustTailInVarArgFunc", frame.has_must_tail_in_var_arg_func);
        w.entry("hasTailCall", frame.has_tail_call);
        w.entry("isCalleeSavedInfoValid", frame.is_callee_saved_info_valid);
        w.entry("localFrameSize", frame.local_frame_size);
        for (key, points) in
            [("savePoint", &frame.save_points), ("restorePoint", &frame.restore_points)]
        {
            let mut points = points.iter().map(|&block| self.block_text(block));
            if self.cx.release.lists_save_points() {
                w.list_if_any(key, points, |w, point| {
                    w.item_mapping(|w| {
                        w.always("point", point);
                        w.empty_list("registers");
                    });
                });
            } else {
                w.entry(key, points.next());
            }
        }
    }

    fn objects(&self, w: &mut Writer) {
        let frame = &self.func.frame;
        let saved: FxHashMap<_, _> =
            frame.callee_saved.iter().map(|saved| (saved.slot, saved)).collect();
        let is_live = |(_, object): &(FrameIndex, &StackObject)| !object.is_dead;
        let write = |w: &mut Writer, (index, object): (FrameIndex, &StackObject)| {
            w.flow_mapping(|w| self.object(w, index, object, saved.get(&index).copied()));
        };
        w.list("fixedStack", frame.fixed_objects().filter(is_live), write);
        w.list("stack", frame.stack_objects().filter(is_live), write);
    }

    fn object(
        &self,
        w: &mut Writer,
        index: FrameIndex,
        object: &StackObject,
        saved: Option<&CalleeSaved>,
    ) {
        let is_fixed = matches!(index, FrameIndex::Fixed(_));
        // llc knows a variable-sized object by its size of zero.
        let is_sizeless = !is_fixed && object.size == 0 && object.kind != ObjectKind::SpillSlot;
        let kind = if is_sizeless { ObjectKind::VariableSized } else { object.kind };
        w.always("id", self.func.frame.printed_id(index));
        if !is_fixed {
            w.entry("name", self.name_or_empty(object.name));
        }
        w.field("type", Word(word_for(OBJECT_KINDS, kind)), Word("default"));
        w.entry("offset", object.offset);
        if is_fixed {
            w.entry("size", object.size);
        } else if !is_sizeless {
            w.always("size", object.size);
        }
        w.always("alignment", object.alignment);
        w.field("stack-id", Word(word_for(STACK_IDS, object.stack_id)), Word("default"));
        if is_fixed && kind != ObjectKind::SpillSlot {
            w.entry("isImmutable", object.is_immutable);
            w.entry("isAliased", object.is_aliased);
        }
        w.entry("callee-saved-register", saved.map(|saved| saved.reg));
        w.field("callee-saved-restored", saved.is_none_or(|saved| saved.restored), true);
        if let Some(offset) = object.local_offset {
            w.always("local-offset", offset);
        }
        self.debug_variable(w, object.debug_variable);
    }

    fn debug_variable(&self, w: &mut Writer, debug: Option<DebugVariable>) {
        w.entry("debug-info-variable", self.name_or_empty(debug.map(|debug| debug.variable)));
        w.entry("debug-info-expression", self.name_or_empty(debug.map(|debug| debug.expression)));
        w.entry("debug-info-location", self.name_or_empty(debug.map(|debug| debug.location)));
    }

    fn debug_tables(&self, w: &mut Writer) {
        let side = &self.func.side;
        w.list("entry_values", &side.entry_values, |w, &(reg, variable)| {
            w.flow_mapping(|w| {
                w.always("entry-value-register", reg);
                self.debug_variable(w, Some(variable));
            });
        });
        w.empty_list("callSites");
        w.list("debugValueSubstitutions", &side.substitutions, |w, substitution| {
            w.flow_mapping(|w| {
                w.always("srcinst", substitution.from.0);
                w.always("srcop", substitution.from.1);
                w.always("dstinst", substitution.to.0);
                w.always("dstop", substitution.to.1);
                w.always("subreg", substitution.sub_register);
            });
        });
    }
}
