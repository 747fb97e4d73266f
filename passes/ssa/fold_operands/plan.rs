//! Decides what becomes of each reader of a moved value. Most folds wait in a [`FoldList`] until
//! all readers have been seen, so that each reader is judged with its other operands as they were.

use rustc_hash::FxHashSet;

use super::lookup::{has_implicit_operands, input_site, result_site};
use super::{Folded, Folder};
use crate::mir::{InstId, Operand, RegFlags, RegOperand, Site};
use crate::target::constants::Format;
use crate::target::{InstKind, InstProps, LlcFault, OpName, Opcode, RegClass, SubReg, op, sub};

/// What a move puts in a register, as one reader sees it.
#[derive(Clone, Copy)]
pub struct FoldableDef {
    pub source: Operand,
    part: SubReg,
    /// The move.
    pub origin: InstId,
}

impl FoldableDef {
    pub fn whole(source: Operand, origin: InstId) -> Self {
        Self { source, part: SubReg::NONE, origin }
    }

    pub fn part(self, part: SubReg) -> Self {
        Self { part, ..self }
    }

    pub fn is_immediate(self) -> bool {
        self.source.imm().is_some()
    }

    pub fn immediate(self) -> Option<i64> {
        self.part.of_constant(self.source.imm()?)
    }

    /// The operand that stands for it. Only an immediate can be taken apart.
    pub fn operand(self) -> Option<Operand> {
        self.immediate().map(Operand::Imm).or(self.part.is_none().then_some(self.source))
    }
}

#[derive(Clone, Copy)]
pub struct FoldCandidate {
    pub site: Site,
    pub value: FoldableDef,
    pub fit: Fit,
    /// The operand that the value stands for.
    pub read: Operand,
}

/// What it takes for the value to fit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fit {
    AsItIs,
    /// The sources have changed places, and change back if the fold fails.
    Commuted,
    /// They have changed places, and the instruction has yet to take this short form.
    Shrunk(Opcode),
}

#[derive(Default)]
pub struct FoldList {
    folds: Vec<FoldCandidate>,
    sites: FxHashSet<Site>,
    /// Whether a copy has been rewritten on the way.
    changed_copy: bool,
}

impl FoldList {
    /// The first fold into an operand wins.
    fn add(&mut self, fold: FoldCandidate) {
        if self.sites.insert(fold.site) {
            self.folds.push(fold);
        }
    }

    /// Empties the plan. None if planning came to nothing.
    pub fn take(&mut self) -> Option<Vec<FoldCandidate>> {
        // One by one: clearing costs as much as the largest plan so far.
        self.folds.iter().for_each(|fold| _ = self.sites.remove(&fold.site));
        (std::mem::take(&mut self.changed_copy) || !self.folds.is_empty())
            .then(|| std::mem::take(&mut self.folds))
    }
}

/// The moves that a copy of a constant may become, in order of preference.
const CONSTANT_MOVES: [Opcode; 8] = [
    op::S_MOV_B32,
    op::V_MOV_B32_e32,
    op::S_MOV_B64,
    op::V_MOV_B64_PSEUDO,
    op::V_MOV_B16_t16_e64,
    op::V_ACCVGPR_WRITE_B32_e64,
    op::AV_MOV_B32_IMM_PSEUDO,
    op::AV_MOV_B64_IMM_PSEUDO,
];

impl Folder<'_> {
    pub fn plan_fold(&mut self, site: Site, value: FoldableDef, fit: Fit) {
        self.plan.add(FoldCandidate { site, value, fit, read: self.func[site] });
    }

    pub fn plan_reader(&mut self, site: Site, value: FoldableDef) {
        if self.func[site.inst].opcode == op::REG_SEQUENCE {
            self.plan_through_sequence(site, value);
        } else if self.can_reach(site, value) {
            self.plan_operand(site, value);
        }
    }

    /// Whether the reader is of a kind that a fold may touch.
    pub fn can_reach(&self, site: Site, value: FoldableDef) -> bool {
        let Some(read) = self.reg_at(site) else { return false };
        let reads_it_whole = |source: &RegOperand| {
            !read.is_implicit()
                && (read.sub.is_none()
                    || (read.sub == sub::LO16 && self.legality().is_sgpr(source.reg)))
        };
        !self.desc(site.inst).kind().contains(InstKind::SDWA)
            && value.source.as_reg().is_none_or(reads_it_whole)
    }

    pub fn plan_operand(&mut self, site: Site, value: FoldableDef) -> Option<Folded> {
        let (desc, slot) = (self.desc(site.inst), self.slot(site)?);
        if let Some((constant, format)) = value.immediate().zip(slot.ty().format())
            && self.accepts(site, value)
        {
            // These processors give both halves of a packed operand the low word of a constant.
            let repeats_low_word =
                format == Format::PackedSingle && self.cx.target.has_gfx1250_insts();
            require!(!repeats_low_word || constant as i32 == (constant >> 32) as i32);
            self.plan_fold(site, value, Fit::AsItIs);
            return Some(Folded);
        }
        match (self.func[site.inst].opcode, value.source) {
            (_, Operand::Frame(index)) if self.takes_frame_index(site) => {
                self.fold_frame_index(site, index)
            }
            (op::COPY, Operand::Reg(source)) => self.bypass_copy(site.inst, source, value.origin),
            (op::COPY, _) => {
                self.copy_to_move(site.inst, value).and_then(|site| self.fit(site, value))
            }
            (op::V_READFIRSTLANE_B32 | op::V_READLANE_B32, source)
                if slot.name() == Some(OpName::Src0)
                    && source.as_reg().is_none_or(|it| self.legality().is_sgpr(it.reg)) =>
            {
                self.skip_lane_read(site, value)
            }
            _ if desc.props().contains(InstProps::VARIADIC) || slot.class().is_none() => None,
            _ => self.fit(site, value),
        }
    }

    pub fn accepts(&self, site: Site, value: FoldableDef) -> bool {
        value.operand().is_some_and(|operand| {
            self.legality().accepts(&self.func[site.inst], site.index, &operand)
        })
    }

    /// Makes a copy of a copy read the first one's source.
    fn bypass_copy(&mut self, copy: InstId, source: RegOperand, origin: InstId) -> Option<Folded> {
        let (result, old) = (self.result(copy)?, self.copied(copy)?);
        require!(old.sub.is_none() && !has_implicit_operands(&self.func[origin]));
        require!(!self.avoids_loop_exit(source.reg, origin, copy));
        let source_bits = self.class(source.reg).map(|class| class.bits());
        let is_scalar_half = self.class(old.reg).is_some_and(|class| class.bits() == 16)
            && self.legality().is_vgpr(result)
            && self.legality().is_sgpr(source.reg);
        // A 16-bit move reads a scalar by the word that holds it.
        let is_high = is_scalar_half && !source.sub.offset_bits().is_multiple_of(32);
        require!(!(is_high && self.avoids(LlcFault::FoldDropsSubRegister, copy)));
        let part = match source_bits {
            _ if !is_scalar_half => source.sub,
            Some(32) => SubReg::NONE,
            _ => SubReg::from_channels(source.sub.offset_bits() / 32, 1)?,
        };
        self.func.edit_reg(input_site(copy), |read| {
            read.set_reg(source.reg);
            read.sub = part;
            read.flags.remove(RegFlags::KILL);
        });
        self.plan.changed_copy = true;
        if let Some(source) = source.reg.virt() {
            self.func.clear_kills(source);
        }
        self.fold_copy_to_agpr_sequence(copy);
        Some(Folded)
    }

    /// Turns a copy of a constant into a move, which still reads the register. Returns where it
    /// does.
    fn copy_to_move(&mut self, copy: InstId, value: FoldableDef) -> Option<Site> {
        let (read, written) = (self.copied(copy)?, self.reg_at(result_site(copy))?.reg);
        let source_class = self.class(read.reg)?;
        // The coalescer does better with a plain copy to a physical register.
        require!(!written.phys().is_some_and(|written| source_class.contains(written)));
        let result_class = self.class(written)?;
        let (opcode, desc) = CONSTANT_MOVES
            .into_iter()
            .map(|opcode| (opcode, self.cx.target.desc(opcode)))
            .find(|(_, desc)| {
                desc.operand(0)
                    .and_then(|result| result.class())
                    .is_some_and(|class| result_class.is_subclass_of(class))
            })?;
        let index = desc.index_of(OpName::Src0).unwrap_or(input_site(copy).index);
        let wanted: Option<RegClass> = desc.operand(index)?.class();
        if wanted.is_none() || opcode == op::AV_MOV_B32_IMM_PSEUDO {
            require!(self.legality().takes_constant(
                desc,
                index,
                &Operand::Imm(value.immediate()?),
            ));
        }
        if let Some(wanted) = wanted {
            let whole = if read.sub.is_none() {
                wanted
            } else {
                source_class.subclass_with_part_in(read.sub, wanted)?
            };
            self.func.constrain(self.cx.release, read.reg.virt()?, whole)?;
        }
        let mut inst = self.func.inst_mut(copy);
        inst.opcode = opcode;
        inst.operands.retain(|operand| !operand.is_implicit());
        for (at, slot) in desc.operands().enumerate() {
            if matches!(slot.name(), Some(OpName::Src0Modifiers | OpName::OpSel)) {
                inst.insert(at, Operand::Imm(0));
            }
        }
        inst.add_implicit_operands(desc);
        self.plan.changed_copy = true;
        Some(Site { inst: copy, index })
    }

    /// Every lane holds the same value, so reading one is a scalar move or a copy.
    fn skip_lane_read(&mut self, site: Site, value: FoldableDef) -> Option<Folded> {
        require!(self.keeps_lanes(value.origin, site.inst));
        let old = self.reg_at(site)?;
        let (opcode, source) = match value.source {
            Operand::Reg(source) => (
                op::COPY,
                RegOperand { flags: old.flags - RegFlags::KILL, tied: None, ..source }.into(),
            ),
            Operand::Imm(_) => (op::S_MOV_B32, value.operand()?),
            address => (op::S_MOV_B32, address),
        };
        self.func.set_operand(site, source);
        let mut inst = self.func.inst_mut(site.inst);
        inst.opcode = opcode;
        // The lane number, or `$exec`.
        let lanes = site.index + 1;
        if lanes < inst.operands.len() {
            inst.remove(lanes);
        }
        Some(Folded)
    }
}
