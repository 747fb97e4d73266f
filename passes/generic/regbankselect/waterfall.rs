//! Makes scalars of vector registers: by reading the first lane, or with a waterfall loop, which
//! runs some instructions once for each value that the lanes hold.
//!
//! ```text
//! before:   saved = exec
//! header:   scalar = readfirstlane vector;  waiting = s_and_saveexec (scalar == vector)
//! body:     the instructions;               exec ^= waiting;  back to header if any lane is left
//! restore:  exec = saved
//! after:    the rest of the block
//! ```
//!
//! A loop is first written as straight code. All get their blocks and terminators at the end, the
//! last first, so that no instruction moves twice.

use rustc_hash::FxHashMap;

use super::{Mapped, Mapper};
use crate::edit::builder::Builder;
use crate::edit::generic::{DWORD, S1, S32, S64, Value, Values};
use crate::mir::{
    Block, BlockId, Constraint, InstFlags, InstId, IntPredicate, Operand, Position, Site,
    Successor, Type, VirtReg,
};
use crate::target::RegBank::{Sgpr, Vgpr};
use crate::target::{class, intrinsic, op};

pub struct Waterfall {
    /// The last instruction of each of the first three parts.
    save: InstId,
    narrow: InstId,
    pub last: InstId,
    /// EXEC before the loop, before the first round, and before this round.
    saved: VirtReg,
    undefined: VirtReg,
    waiting: VirtReg,
}

impl Mapper<'_> {
    /// Writes instructions of the processor's own where the builder stands.
    pub(super) fn machine(&mut self, like: InstId) -> Builder<'_> {
        Builder::new(&self.cx, self.func.cursor(self.position).located_as(like))
    }

    /// `src` if it is scalar, or else what its first active lane holds.
    pub(super) fn read_first_lane(&mut self, src: Value) -> Option<Value> {
        let src = match self.bank_or_vector(src) {
            Sgpr => return Some(src),
            _ if !src.ty.divides_into(S32) => return None,
            Vgpr => src,
            _ => self.copy_to(Vgpr, src),
        };
        if src.bits() == DWORD {
            return self.read_dword(src);
        }
        let dwords = self.on(Vgpr, |this| this.unmerge(S32, src));
        let dwords: Option<Values> = dwords.iter().map(|&dword| self.read_dword(dword)).collect();
        let whole = self.new_in(Sgpr, src.ty);
        Some(self.merge(whole, &dwords?))
    }

    fn read_dword(&mut self, src: Value) -> Option<Value> {
        let scalar = self.func.new_value(src.ty, Constraint::Class(class::SReg_32_XM0));
        self.constrain(src, class::VGPR_32);
        let next = self.position.before?;
        self.machine(next).build(op::V_READFIRSTLANE_B32).def(scalar).arg(src).emit();
        Some(scalar)
    }

    /// Runs the instructions from `first` to `last` in a loop, where they read scalars in place of
    /// the `divergent` registers. The builder goes on after it.
    pub(super) fn waterfall(
        &mut self,
        first: InstId,
        last: InstId,
        divergent: &[Value],
    ) -> Option<Mapped> {
        if divergent.is_empty() {
            return Some(Mapped);
        }
        let (wave, exec) = (self.cx.target.wave(), self.cx.target.exec());
        let readers = self.readers(first, last, divergent);
        let [saved, undefined, waiting] =
            [(); 3].map(|()| self.func.vregs.of_class(wave.mask_class));

        self.position = self.func.before(first);
        self.machine(last).build(op::IMPLICIT_DEF).def(undefined).emit();
        let in_vgprs = |&(value, _): &(Value, _)| match self.bank_or_vector(value) {
            Vgpr => value,
            _ => self.copy_to(Vgpr, value),
        };
        let vectors: Values = readers.iter().map(in_vgprs).collect();
        let save = self.machine(last).build(wave.mov).def(saved).arg(exec).emit();

        let mut agree = None;
        for (vector, (_, sites)) in vectors.into_iter().zip(readers) {
            let scalar = self.read_first_lane(vector)?;
            agree = self.on(Vgpr, |this| this.and_equal(agree, scalar, vector));
            for site in sites {
                self.func.edit_reg(site, |operand| operand.reg = scalar.into());
            }
        }
        let mask = Type::scalar(self.cx.target.wave_size());
        let mask = self.func.new_value(mask, Constraint::Class(wave.mask_class));
        let ballot = [Operand::Intrinsic(intrinsic::AMDGCN_BALLOT), agree?.into()];
        self.emit(op::G_INTRINSIC_CONVERGENT, mask, &ballot, InstFlags::empty());
        let narrow = self.machine(last).build(wave.and_save_exec).def(waiting).kill(mask).emit();
        self.func.vregs[waiting].hint = Some(mask.into());

        self.observer.waterfalls.push(Waterfall { save, narrow, last, saved, undefined, waiting });
        self.go_after(last);
        Some(Mapped)
    }

    /// Each of `values` with the operands that read it, in the order of the first of them.
    fn readers(&self, first: InstId, last: InstId, values: &[Value]) -> Vec<(Value, Vec<Site>)> {
        let mut readers: Vec<(Value, Vec<Site>)> = Vec::new();
        let next = |&inst: &InstId| self.func.next_inst(inst).filter(|_| inst != last);
        for inst in std::iter::successors(Some(first), next) {
            for (index, operand) in self.func[inst].operands.iter().enumerate() {
                let value = self.func.value(operand).filter(|value| values.contains(value));
                let (Some(value), site) = (value, Site { inst, index }) else { continue };
                match readers.iter_mut().find(|(known, _)| *known == value) {
                    Some((_, sites)) => sites.push(site),
                    None => readers.push((value, vec![site])),
                }
            }
        }
        readers
    }

    /// Those of `lanes`, or of all, in which `vector` is `scalar`.
    fn and_equal(&mut self, lanes: Option<Value>, scalar: Value, vector: Value) -> Option<Value> {
        let part = if vector.ty.divides_into(S64) { S64 } else { S32 };
        let mut parts = |bank, value: Value| match value.bits() == part.bits() {
            true => Values::from_elem(value, 1),
            false => self.on(bank, |this| this.unmerge(part, value)),
        };
        let (vectors, scalars) = (parts(Vgpr, vector), parts(Sgpr, scalar));
        scalars.into_iter().zip(vectors).fold(lanes, |lanes, (scalar, vector)| {
            let equal = self.icmp(IntPredicate::Eq, S1, scalar, vector);
            Some(lanes.map_or(equal, |lanes| self.binary(op::G_AND, lanes, equal)))
        })
    }

    /// Gives each loop its blocks.
    pub(super) fn close_waterfalls(&mut self) {
        let waterfalls = std::mem::take(&mut self.observer.waterfalls);
        if waterfalls.is_empty() {
            return;
        }
        let old = self.func.blocks().to_vec();
        let (mut added, mut blocks) = (FxHashMap::<_, Vec<_>>::default(), Vec::new());
        for waterfall in &waterfalls {
            let new = [(); 4].map(|()| self.func.append_block(Block::default()));
            added.entry(self.func.block_of(waterfall.save)).or_default().extend(new);
            blocks.push(new);
        }
        for (waterfall, blocks) in waterfalls.iter().zip(blocks).rev() {
            self.close(waterfall, blocks);
        }
        let with_added =
            |block| std::iter::once(block).chain(added.remove(&block).unwrap_or_default());
        self.func.arrange_blocks(old.into_iter().flat_map(with_added).collect());
    }

    fn close(&mut self, waterfall: &Waterfall, [header, body, restore, after]: [BlockId; 4]) {
        let &Waterfall { save, narrow, last, saved, undefined, waiting } = waterfall;
        let (wave, exec) = (self.cx.target.wave(), self.cx.target.exec());
        let before = self.func.block_of(save);
        for (end, next) in [(last, after), (narrow, body), (save, header)] {
            self.func.move_tail(self.func.after(end), next);
        }
        Successor::normalize(&mut self.func[after].successors);
        let edges =
            [(before, header), (header, body), (body, restore), (body, header), (restore, after)];
        edges.into_iter().for_each(|(from, to)| self.func.add_edge(from, to));

        self.position = self.func.start_of(header);
        let inputs =
            [undefined.into(), Operand::Block(before), waiting.into(), Operand::Block(body)];
        let unread = self.func.vregs.of_class(wave.mask_class);
        self.machine(save).build(op::PHI).def(unread).args(inputs).emit();

        self.position = Position::end_of(body);
        self.machine(save).build(wave.xor_term).def(exec).arg(exec).arg(waiting).emit();
        self.machine(save).build(op::SI_WATERFALL_LOOP).arg(Operand::Block(header)).emit();

        self.position = Position::end_of(restore);
        self.machine(save).build(wave.mov_term).def(exec).arg(saved).emit();
    }
}
