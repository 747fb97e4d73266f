//! `frameInfo`, `fixedStack` and `stack`, and references to their objects.

use nom::multi::many_m_n;

use super::Reader;
use crate::mir::{
    Align, BlockId, CalleeSaved, Context, DebugVariable, FrameIndex, ObjectKind, StackId,
    StackObject,
};
use crate::text::Result;
use crate::text::grammar::expect;
use crate::text::grammar::operand::{Object, metadata, object};
use crate::text::grammar::token::Numbered;
use crate::text::spelling::{OBJECT_KINDS, STACK_IDS, Words, value_of};
use crate::text::yaml::{Mapping, Node, Value};

/// Every size and offset in a frame is below this in magnitude, so that sums of them cannot
/// overflow.
const MAX_EXTENT: u64 = 1 << 40;

impl Reader<'_> {
    pub(super) fn frame(&mut self, header: &mut Mapping) -> Result<()> {
        let novelties = self.input.novelties;
        let info = header.take("frameInfo");
        for item in header.list("fixedStack")? {
            Mapping::read(item, novelties, |item| self.fixed_object(item))?;
        }
        for item in header.list("stack")? {
            Mapping::read(item, novelties, |item| self.stack_object(item))?;
        }
        if let Some(info) = info {
            Mapping::read(info, novelties, |info| self.frame_info(info))?;
        }
        self.func.frame.is_callee_saved_info_valid |= !self.func.frame.callee_saved.is_empty();
        Ok(())
    }

    fn frame_info(&mut self, info: &mut Mapping) -> Result<()> {
        let frame = &mut self.func.frame;
        info.update("isFrameAddressTaken", &mut frame.is_frame_address_taken)?;
        info.update("isReturnAddressTaken", &mut frame.is_return_address_taken)?;
        info.update("hasStackMap", &mut frame.has_stack_map)?;
        info.update("hasPatchPoint", &mut frame.has_patch_point)?;
        frame.stack_size = extent(info.take("stackSize"))?.unwrap_or(0);
        frame.offset_adjustment = info.get::<i32>("offsetAdjustment")?.unwrap_or(0).into();
        frame.max_alignment = frame.max_alignment.max(alignment(info.take("maxAlignment"))?);
        info.update("adjustsStack", &mut frame.adjusts_stack)?;
        info.update("hasCalls", &mut frame.has_calls)?;
        let (protector, context) =
            (info.take_filled("stackProtector"), info.take_filled("functionContext"));
        frame.max_call_frame_size =
            info.get::<u32>("maxCallFrameSize")?.filter(|&size| size != u32::MAX).map(u64::from);
        info.update(
            "cvBytesOfCalleeSavedRegisters",
            &mut frame.cv_bytes_of_callee_saved_registers,
        )?;
        info.update("hasOpaqueSPAdjustment", &mut frame.has_opaque_sp_adjustment)?;
        info.update("hasVAStart", &mut frame.has_va_start)?;
        info.update("hasMustTailInVarArgFunc", &mut frame.has_must_tail_in_var_arg_func)?;
        info.update("hasTailCall", &mut frame.has_tail_call)?;
        info.update("isCalleeSavedInfoValid", &mut frame.is_callee_saved_info_valid)?;
        info.update("localFrameSize", &mut frame.local_frame_size)?;

        let unfixed = |node: &Node| match self.frame_index(self.object_in(node)?)? {
            FrameIndex::Fixed(_) => Err(node.error("expected a '%stack' object")),
            index => Ok(index),
        };
        let object = |node: Option<&Node>| node.map(unfixed).transpose();
        (self.func.frame.stack_protector, self.func.frame.function_context) =
            (object(protector)?, object(context)?);
        self.func.frame.save_points = self.points(info.take("savePoint"))?;
        self.func.frame.restore_points = self.points(info.take("restorePoint"))?;
        Ok(())
    }

    fn points(&self, node: Option<&Node>) -> Result<Vec<BlockId>> {
        let block = |node: &Node| self.block_in(node);
        match node {
            Some(list) if self.cx.release.lists_save_points() => {
                let point = |item: &mut Mapping| {
                    self.require_empty(item, "registers")?;
                    block(item.require("point")?)
                };
                list.items()?
                    .iter()
                    .map(|item| Mapping::read(item, self.input.novelties, point))
                    .collect()
            }
            Some(point) if !point.text()?.is_empty() => Ok(vec![block(point)?]),
            _ => Ok(Vec::new()),
        }
    }

    fn fixed_object(&mut self, item: &mut Mapping) -> Result<()> {
        let (id, mut object) = self.object(item)?;
        object.size = extent(item.take("size"))?.unwrap_or(0);
        match object.kind {
            ObjectKind::Default => {
                item.update("isImmutable", &mut object.is_immutable)?;
                item.update("isAliased", &mut object.is_aliased)?;
            }
            ObjectKind::SpillSlot => {}
            ObjectKind::VariableSized => {
                return Err(id.error("a fixed object cannot be variable-sized"));
            }
        }
        self.func.frame.make_room_for(&object);
        let index = self.func.frame.add_fixed(object);
        if self.fixed_stack.insert(u32::read(id)?, index).is_some() {
            return Err(id.error(format!("'%fixed-stack.{}' is defined twice", id.text()?)));
        }
        self.callee_saved(item, index)
    }

    fn stack_object(&mut self, item: &mut Mapping) -> Result<()> {
        let (id, mut object) = self.object(item)?;
        if let Some(node) = item.take_filled("name") {
            let name = node.text()?;
            if !self.locals()?.is_alloca(name) {
                return Err(node.error(format!(
                    "the IR function '{}' has no alloca named '{name}'",
                    self.func.name
                )));
            }
            object.name = Some(self.func.names.intern(name));
        }
        match object.kind {
            ObjectKind::VariableSized => object.stack_id = StackId::Default,
            _ => object.size = extent(Some(item.require("size")?))?.unwrap_or(0),
        }
        if self.cx.ir.attributes.has("no-realign-stack") {
            object.alignment =
                object.alignment.min(requested_alignment(&self.cx).unwrap_or(Align::covering(16)));
        }
        object.local_offset = extent(item.take("local-offset"))?;
        let index = self.func.frame.add(object);
        if self.stack.insert(u32::read(id)?, index).is_some() {
            return Err(id.error(format!("'%stack.{}' is defined twice", id.text()?)));
        }
        self.callee_saved(item, index)
    }

    /// The `id`, and what both kinds of object have.
    fn object<'n>(&mut self, item: &mut Mapping<'n>) -> Result<(&'n Node<'n>, StackObject)> {
        let id = item.require("id")?;
        let object = StackObject {
            declared: Some((u32::read(id)?, id.span)),
            kind: self.word(item, "type", OBJECT_KINDS)?,
            offset: extent(item.take("offset"))?.unwrap_or(0),
            alignment: alignment(item.take("alignment"))?,
            stack_id: self.word(item, "stack-id", STACK_IDS)?,
            debug_variable: self.debug_variable(item)?,
            ..StackObject::default()
        };
        Ok((id, object))
    }

    fn word<T: Copy + Default>(&self, item: &mut Mapping, key: &str, words: Words<T>) -> Result<T> {
        let Some(node) = item.take(key) else { return Ok(T::default()) };
        let value = value_of(words, node.text()?);
        if value.is_none() {
            self.unknown(key, node.text()?)?;
            item.keep(key);
        }
        Ok(value.unwrap_or_default())
    }

    fn callee_saved(&mut self, item: &mut Mapping, slot: FrameIndex) -> Result<()> {
        let reg = item
            .take_filled("callee-saved-register")
            .map(|node| self.phys_reg_in(node))
            .transpose()?;
        let restored = item.get("callee-saved-restored")?.unwrap_or(true);
        self.func.frame.callee_saved.extend(reg.map(|reg| CalleeSaved { reg, slot, restored }));
        Ok(())
    }

    pub(super) fn debug_variable(&mut self, item: &mut Mapping) -> Result<Option<DebugVariable>> {
        let nodes = ["debug-info-variable", "debug-info-expression", "debug-info-location"]
            .map(|k| item.take_filled(k));
        // Where slots were merged, llc writes a node for each variable, with nothing between them.
        let most = if self.input.takes_llcs_output() { usize::MAX } else { 1 };
        let mut read = |value: &Node| {
            let mut text = String::new();
            for node in self.parse_node(value, expect("metadata", many_m_n(1, most, metadata)))? {
                text += &self.spell_metadata(node, |metadata, s| metadata.reference(s))?;
            }
            Ok(self.func.names.intern(&text))
        };
        match nodes {
            [Some(variable), Some(expression), Some(location)] => Ok(Some(DebugVariable {
                variable: read(variable)?,
                expression: read(expression)?,
                location: read(location)?,
            })),
            some => some.into_iter().flatten().next().map_or(Ok(None), |node| {
                Err(node
                    .error("a debug variable needs its variable, its expression and its location"))
            }),
        }
    }

    pub(super) fn object_in<'t>(&self, node: &Node<'t>) -> Result<Object<'t>> {
        self.parse_node(node, expect("a stack object", object))
    }

    #[inline]
    pub(super) fn frame_index(&self, object: Object) -> Result<FrameIndex> {
        let (kind, objects, Numbered { text, number, name }) = match object {
            Object::Stack(written) => ("stack", &self.stack, written),
            Object::Fixed(written) => ("fixed-stack", &self.fixed_stack, written),
        };
        let undefined = || self.error(text, format!("use of undefined object '%{kind}.{number}'"));
        let index = *objects.get(&number).ok_or_else(undefined)?;
        let own = || self.func.frame[index].name.map(|own| &self.func.names[own]);
        match name.filter(|_| name != own()) {
            Some(name) => {
                Err(self.error(text, format!("the name of '%{kind}.{number}' is not '{name}'")))
            }
            None => Ok(index),
        }
    }
}

/// The alignment that the IR function asks of its stack, instead of 16 bytes.
pub fn requested_alignment(cx: &Context) -> Option<Align> {
    Align::new(cx.ir.attributes.integer("alignstack")?.into())
}

fn extent<T: Value + Copy + Into<i128>>(node: Option<&Node>) -> Result<Option<T>> {
    let Some(node) = node else { return Ok(None) };
    match T::read(node)? {
        bytes if bytes.into().unsigned_abs() < MAX_EXTENT.into() => Ok(Some(bytes)),
        _ => Err(node
            .error(format!("sizes and offsets in a frame must be below 2^{}", MAX_EXTENT.ilog2()))),
    }
}

fn alignment(node: Option<&Node>) -> Result<Align> {
    extent::<u64>(node)?;
    node.map_or(Ok(Align::BYTE), Align::read)
}
