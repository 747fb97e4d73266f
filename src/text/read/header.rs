//! The header's flags, its registers and its seldom used tables.

use rustc_hash::FxHashMap;

use super::Reader;
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{DebugSubstitution, JumpTables, Props};
use crate::text::Result;
use crate::text::grammar::expect;
use crate::text::grammar::register::{register, virtual_register};
use crate::text::grammar::token::word;
use crate::text::spelling::{COMPUTED_PROPS, PROPS, WHOLE_WAVE_FLAG, prop_key};
use crate::text::yaml::{Mapping, Value};

/// What the instructions show, whatever the header claims.
#[derive(Default)]
pub struct BodyFacts {
    pub has_phis: bool,
    pub has_fake_uses: bool,
    pub breaks_ssa: bool,
    /// Until an operand does, guessing a block's successors needs no look at its instructions.
    pub names_blocks: bool,
}

/// A computed flag that the header sets itself.
pub struct Claim {
    prop: Props,
    value: bool,
    span: Span,
}

const JUMP_TABLE_KINDS: [&str; 7] = [
    "block-address",
    "gp-rel64-block-address",
    "gp-rel32-block-address",
    "label-difference32",
    "label-difference64",
    "inline",
    "custom32",
];

impl Reader<'_> {
    pub(super) fn props(&mut self, header: &mut Mapping) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for &(key, prop) in PROPS {
            let Some(node) = header.take(key) else { continue };
            let value = bool::read(node)?;
            self.func.props.set(prop, value);
            if COMPUTED_PROPS.contains(prop) {
                claims.push(Claim { prop, value, span: node.span });
            }
        }
        Ok(claims)
    }

    /// Works out what follows from the whole body.
    pub(super) fn finish(&mut self, claims: &[Claim]) -> Result<()> {
        self.vregs.check_complete(&self.cx, &self.func)?;
        let mut computed = Props::empty();
        computed.set(Props::NO_PHIS, !self.facts.has_phis);
        computed.set(Props::IS_SSA, !self.facts.breaks_ssa);
        computed.set(Props::NO_VREGS, self.func.vregs.is_empty());
        computed.set(Props::HAS_FAKE_USES, self.facts.has_fake_uses);
        for &Claim { prop, value, span } in claims {
            // A header may promise less than the body would allow, but not more.
            let promising = prop != Props::HAS_FAKE_USES;
            if value == promising && computed.contains(prop) != value && !self.is_lenient() {
                let message =
                    format!("'{}: {value}' does not hold of this function", prop_key(prop));
                return Err(Diagnostic::error(message).at(span));
            }
            computed.set(prop, value);
        }
        self.func.props = self.func.props.difference(COMPUTED_PROPS) | computed;
        for definition in self.metadata.definitions() {
            self.func.side.metadata.push(self.func.names.intern(&definition));
        }
        Ok(())
    }

    pub(super) fn registers(&mut self, header: &mut Mapping) -> Result<()> {
        let novelties = self.input.novelties;
        for item in header.list("registers")? {
            Mapping::read(item, novelties, |item| self.declare_register(item))?;
        }
        for item in header.list("liveins")? {
            let live_in = Mapping::read(item, novelties, |item| {
                let reg = self.phys_reg_in(item.require("reg")?)?;
                let virtual_reg =
                    |node| self.parse_node(node, expect("a virtual register", virtual_register));
                let copy = item.take_filled("virtual-reg").map(virtual_reg).transpose()?;
                Ok((reg, copy.map(|copy| self.virt_reg(copy))))
            })?;
            self.func.live_ins.push(live_in);
        }
        if let Some(list) = header.take("calleeSavedRegisters") {
            self.func.callee_saved_registers = Some(self.phys_regs_in(list.items()?)?);
        }
        Ok(())
    }

    fn declare_register(&mut self, item: &mut Mapping) -> Result<()> {
        let id = item.require("id")?;
        let reg = self.vregs.numbered(u32::read(id)?, id.span, &mut self.func);
        if self.vregs.is_constrained(reg) {
            return Err(
                id.error(format!("the virtual register '%{}' is declared twice", id.text()?))
            );
        }
        let class = expect("a register class or bank", word);
        self.constrain(reg, self.parse_node(item.require("class")?, class)?)?;
        if let Some(hint) = item.take_filled("preferred-register") {
            if self.func.vregs[reg].class().is_none() {
                return Err(hint.error("only a register with a class can prefer another"));
            }
            let hint = self.parse_node(hint, expect("a register", register))?;
            self.func.vregs[reg].hint = Some(self.reg(hint)?);
        }
        for flag in item.list("flags")? {
            match flag.text()? {
                WHOLE_WAVE_FLAG => self.func.vregs[reg].is_whole_wave = true,
                other => self.harmless("register flag", other).map(|()| item.keep("flags"))?,
            }
        }
        Ok(())
    }

    pub(super) fn metadata_nodes(&mut self, header: &mut Mapping) -> Result<()> {
        let mut nodes = header.list("machineMetadataNodes")?.iter();
        nodes.try_for_each(|node| node.scan(|s| self.metadata.definition(s)))
    }

    pub(super) fn side_tables(&mut self, header: &mut Mapping) -> Result<()> {
        let novelties = self.input.novelties;
        for item in header.list("entry_values")? {
            Mapping::read(item, novelties, |item| {
                let reg = self.phys_reg_in(item.require("entry-value-register")?)?;
                let variable = self.debug_variable(item)?;
                self.func.side.entry_values.extend(variable.map(|variable| (reg, variable)));
                Ok(())
            })?;
        }
        self.require_empty(header, "callSites")?;
        self.require_empty(header, "calledGlobals")?;
        for item in header.list("debugValueSubstitutions")? {
            self.func.side.substitutions.push(Mapping::read(item, novelties, |item| {
                let from = (item.required("srcinst")?, item.required("srcop")?);
                let to = (item.required("dstinst")?, item.required("dstop")?);
                Ok(DebugSubstitution { from, to, sub_register: item.required("subreg")? })
            })?);
        }
        self.constant_pool(header)?;
        if let Some(tables) = header.take("jumpTable") {
            Mapping::read(tables, novelties, |tables| self.jump_tables(tables))?;
        }
        match header.take_filled("body") {
            Some(body) => Err(body.error("expected '|': the body must be a literal block")),
            None => Ok(()),
        }
    }

    /// For the lists that llc fills only on other targets, or under options that we lack.
    pub(super) fn require_empty(&self, mapping: &mut Mapping, key: &str) -> Result<()> {
        match mapping.list(key)?.first() {
            Some(_) if self.is_lenient() => mapping.keep(key),
            Some(first) => {
                return Err(
                    Diagnostic::unsupported(format!("'{key}' must be empty")).at(first.span)
                );
            }
            None => {}
        }
        Ok(())
    }

    fn jump_tables(&mut self, mapping: &mut Mapping) -> Result<()> {
        let kind = mapping.require("kind")?;
        if !JUMP_TABLE_KINDS.contains(&kind.text()?) {
            self.harmless("kind of jump table", kind.text()?)?;
        }
        let mut tables = Vec::new();
        for item in mapping.list("entries")? {
            tables.push(Mapping::read(item, self.input.novelties, |item| {
                number_in_order(item, &mut self.jump_tables)?;
                item.list("blocks")?.iter().map(|block| self.block_in(block)).collect()
            })?);
        }
        let kind = self.func.names.intern(kind.text()?);
        self.func.side.jump_tables = (!tables.is_empty()).then_some(JumpTables { kind, tables });
        Ok(())
    }
}

/// Gives the item's `id` the next index.
fn number_in_order(item: &mut Mapping, indices: &mut FxHashMap<u32, usize>) -> Result<()> {
    let node = item.require("id")?;
    let id = u32::read(node)?;
    indices
        .insert(id, indices.len())
        .map_or(Ok(()), |_| Err(node.error(format!("the id {id} is used twice"))))
}
