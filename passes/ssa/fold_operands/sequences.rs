//! Values that pass through a `REG_SEQUENCE`, which cannot hold a constant itself.

use std::collections::VecDeque;

use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::lookup::{follow, input_site};
use super::plan::{Fit, FoldableDef};
use super::{Folded, Folder};
use crate::mir::{InstId, Operand, Site};
use crate::target::constants::{Format, Takes};
use crate::target::{LlcFault, RegClass, SubReg, op, sub};

/// An input of a `REG_SEQUENCE`.
#[derive(Clone, Copy)]
pub struct Input {
    /// Its operand, or the source of the moves that feed that.
    pub origin: Site,
    pub part: SubReg,
}

pub type Inputs = SmallVec<[Input; 4]>;

/// The constant that fills a whole sequence, as elements of one class.
#[derive(Clone, Copy)]
struct Splat {
    element: i64,
    class: RegClass,
}

/// A sequence whose readers are being planned.
struct SequenceUses {
    /// The part that holds the value.
    part: SubReg,
    splat: Option<Splat>,
    /// Each with the bit of the sequence at which its register starts.
    readers: VecDeque<(Site, u32)>,
    /// The copies of a splat that have been looked through.
    copies: FxHashSet<InstId>,
}

impl Folder<'_> {
    /// Offers `value`, an input of a sequence, to those that read its part, through any further
    /// sequences.
    pub fn plan_through_sequence(&mut self, input: Site, value: FoldableDef) {
        let mut entered = FxHashSet::default();
        let mut open: SmallVec<[SequenceUses; 2]> = self.enter(input, value).into_iter().collect();
        while let Some(sequence) = open.last_mut() {
            let Some((reader, start)) = sequence.readers.pop_front() else {
                open.pop();
                continue;
            };
            if self.plan_splat(sequence, reader, start, value).is_some()
                || self.reg_at(reader).is_none_or(|read| read.sub != sequence.part)
                || sequence.splat.is_some_and(|splat| self.avoids_splitting(splat, start, reader))
            {
                continue;
            }
            if self.func[reader.inst].opcode != op::REG_SEQUENCE {
                self.plan_reader(reader, value);
            } else if entered.insert(reader) {
                open.extend(self.enter(reader, value));
            }
        }
    }

    fn enter(&self, input: Site, value: FoldableDef) -> Option<SequenceUses> {
        require!(self.can_reach(input, value));
        Some(SequenceUses {
            part: self.part_named(self.operand(Site { index: input.index + 1, ..input })?)?,
            splat: self.splat(input.inst),
            readers: self
                .func
                .uses_of(self.result(input.inst)?)
                .map(|reader| (reader, 0))
                .collect(),
            copies: FxHashSet::default(),
        })
    }

    /// None if the reader is left to be offered the one part.
    fn plan_splat(
        &mut self,
        sequence: &mut SequenceUses,
        reader: Site,
        start: u32,
        value: FoldableDef,
    ) -> Option<Folded> {
        let splat = sequence.splat?;
        let start = start + self.reg_at(reader)?.sub.offset_bits();
        if self.func[reader.inst].opcode == op::COPY {
            let result = self.result(reader.inst).filter(|_| sequence.copies.insert(reader.inst));
            let readers = result.into_iter().flat_map(|result| self.func.uses_of(result));
            sequence.readers.extend(readers.map(|reader| (reader, start)));
            return Some(Folded);
        }
        let element = FoldableDef::whole(Operand::Imm(splat.element), value.origin);
        require!(
            self.reads_elements_of(reader, splat)?
                && self.accepts(reader, element)
                && !self.avoids_splitting(splat, start, reader)
        );
        self.plan_fold(reader, element, Fit::AsItIs);
        Some(Folded)
    }

    /// llc takes every part of a splat to start where an element does.
    fn avoids_splitting(&mut self, splat: Splat, start: u32, reader: Site) -> bool {
        !start.is_multiple_of(self.cx.target.class(splat.class).bits())
            && !matches!(splat.element, 0 | -1)
            && self.avoids(LlcFault::FoldDropsSubRegister, reader.inst)
    }

    /// Whether the reader, given one element as a constant, would see the whole splat.
    fn reads_elements_of(&self, reader: Site, splat: Splat) -> Option<bool> {
        let slot = self.slot(reader)?;
        let element = match (slot.ty().source()?, self.cx.target.class(slot.class()?)) {
            // These two are the same at any width.
            _ if matches!(splat.element, 0 | -1) => return Some(true),
            ((Takes::Literals, _), _) => return None,
            ((_, Format::Word), class) => class.sub_register_class(sub::SUB0)?,
            ((_, Format::Int64 | Format::Double), class) => {
                class.sub_register_class(sub::SUB0_SUB1)?
            }
            _ => return None,
        };
        Some(self.cx.target.class(element).common_subclass(splat.class).is_some())
    }

    fn splat(&self, sequence: InstId) -> Option<Splat> {
        // Most sequences are ruled out by their first input.
        self.operand(self.origin_of(input_site(sequence)))?.imm()?;
        let (class, inputs) = self.uniform_inputs(sequence)?;
        let words = inputs
            .iter()
            .map(|input| self.operand(input.origin)?.imm())
            .collect::<Option<SmallVec<[_; 4]>>>()?;
        let &first = words.first()?;
        if words.iter().all(|&word| word == first) {
            return Some(Splat { element: first, class });
        }
        let ((pairs, []), (places, _)) = (words.as_chunks::<2>(), inputs.as_chunks::<2>()) else {
            return None;
        };
        let join = |&[low, high]: &[i64; 2]| high << 32 | i64::from(low as u32);
        let channel = |input: &Input| input.part.offset_bits().div_ceil(32);
        let element = pairs.first().filter(|[low, high]| low != high).map(join)?;
        require!(pairs.iter().all(|pair| join(pair) == element));
        require!(places.iter().all(|[low, high]| channel(low) + 1 == channel(high)));
        Some(Splat {
            element,
            class: self.class(self.result(sequence)?)?.sub_register_class(sub::SUB0_SUB1)?,
        })
    }

    /// The inputs of a sequence and the class of the first, if all could be in that class.
    pub fn uniform_inputs(&self, sequence: InstId) -> Option<(RegClass, Inputs)> {
        let class = self.class_read(self.reg_at(input_site(sequence))?)?;
        let inputs = self.labelled_inputs(sequence).map(|(site, label)| {
            self.cx.target.class(class).common_subclass(self.class_read(self.reg_at(site)?)?)?;
            Some(Input { origin: self.origin_of(site), part: self.part_named(label)? })
        });
        Some((class, inputs.collect::<Option<_>>()?))
    }

    /// Looks back through moves from a whole register, as far as an immediate or a sub-register.
    pub fn origin_of(&self, site: Site) -> Site {
        follow(site, |site| {
            let def = self.def(self.reg_at(site).filter(|read| read.sub.is_none())?.reg)?;
            let source =
                self.move_source(def).filter(|_| self.func[def].opcode != op::V_MOV_B16_t16_e32)?;
            self.operand(source)
                .is_some_and(|source| source.imm().is_some() || source.virt().is_some())
                .then_some(source)
        })
    }
}
