//! Where a wave's scratch memory starts: the buffer descriptor and `$flat_scr`. An entry function
//! sets them up, and any other leaves them alone.

use super::convention::{Role, passed_descriptor};
use super::pointers::Refused;
use super::scratch::Author;
use crate::check::checker::Checker;
use crate::check::state::places::Class;
use crate::check::values::value::{Traits, Value};
use crate::check::verdict::{Finding, Kind};
use crate::mir::{AddressSpace, Function, Inst, MemOperand, Preloaded};
use crate::target::{Generation, InstKind, PhysReg, reg};

impl Checker<'_> {
    /// A callee reaches its own frame through what its caller has set up.
    pub fn require_callee_base(&mut self, call: &Inst) {
        let is_passed =
            |reg: &PhysReg| call.uses().any(|used| used.reg == (*reg).into() && !used.is_undef());
        if let Some(passed) = passed_descriptor(self.world.cx).filter(is_passed) {
            _ = self.require_descriptor(call, passed, Author::Body);
        }
        self.require_flat_scratch(call);
    }

    /// Where the original reads the stack's descriptor, it means the one that it was given, even
    /// if inline assembly has overwritten that.
    pub fn mend_descriptor(&mut self, before: &Function, old: &Inst) {
        let rsrc = before.info.scratch_rsrc;
        if self.world.convention.role == Role::Entry
            || old.is_inline_asm()
            || !old.uses().any(|used| used.reg == rsrc.into())
        {
            return;
        }
        for place in (0..rsrc.dwords()).filter_map(|at| self.world.places.register(rsrc, at)) {
            let writer = self.state.before.store.get(place).writer;
            let writer = writer.and_then(|writer| self.steps[writer.step.index()].before());
            if writer.is_some_and(|writer| before[writer].is_inline_asm()) {
                self.state.before.store.set(place, self.initial.after.store.get(place).clone());
            }
        }
    }

    /// A flat address may point into the stack, unless the instruction says otherwise.
    pub fn notice_flat_access(&mut self, inst: &Inst) {
        let kind = self.world.cx.desc(inst).kind();
        let may_be_private = |memory: &MemOperand| {
            matches!(memory.space, AddressSpace::FLAT | AddressSpace::PRIVATE)
        };
        if kind.contains(InstKind::FLAT)
            && !kind.contains(InstKind::FLAT_GLOBAL)
            && (inst.memory.is_empty() || inst.memory.iter().any(may_be_private))
        {
            self.require_flat_scratch(inst);
        }
    }

    /// For an instruction that may use `$flat_scr`. An entry function that is not given its base
    /// has been found not to need it.
    pub fn require_flat_scratch(&mut self, inst: &Inst) {
        if self.world.convention.role != Role::Entry
            || self.world.cx.target.uses_flat_scratch()
            || self.world.after.info.arguments.register(Preloaded::FlatScratchInit).is_some()
        {
            _ = self.require_flat_base(inst);
        }
    }

    /// For an instruction that does use `$flat_scr`.
    pub fn require_flat_base(&mut self, inst: &Inst) -> Result<(), Refused> {
        let target = self.world.cx.target;
        // Inline assembly answers for what it declares that it clobbers.
        if self.last_to_write(reg::FLAT_SCR).is_some_and(Inst::is_inline_asm) {
            return Ok(());
        }
        if self.world.convention.role != Role::Entry || target.has_architected_flat_scratch() {
            return self.require_unchanged(inst, reg::FLAT_SCR, "the stack's base");
        }
        self.require_set(inst, reg::FLAT_SCR)?;
        let given = self.preloaded(Preloaded::FlatScratchInit);
        let Some(([base, size], offset)) = given.zip(self.wave_offset()) else {
            return self.require_wave_base(inst, reg::FLAT_SCR, 0, None);
        };
        if target.generation() >= Generation::Gfx9 {
            let wanted = self.add_64([base, size], offset);
            return self.require_wave_base(inst, reg::FLAT_SCR, 0, Some(&wanted));
        }
        // Before gfx9 it is a size, and then an offset in units of 256 bytes.
        let start = self.world.terms.add(base, offset);
        let wanted = [size, self.world.terms.shift_right(start, Value::Const(u8::BITS))];
        self.require_wave_base(inst, reg::FLAT_SCR, 1, Some(&wanted))
    }

    pub fn require_descriptor(
        &mut self,
        inst: &Inst,
        rsrc: PhysReg,
        author: Author,
    ) -> Result<(), Refused> {
        if self.world.convention.role != Role::Entry {
            let is_clobbered = rsrc == self.world.after.info.scratch_rsrc
                && self.last_to_write(rsrc).is_some_and(Inst::is_inline_asm);
            return match author == Author::FrameCode || is_clobbered {
                true => self.require_unchanged(inst, rsrc, "the buffer descriptor"),
                false => Ok(()),
            };
        }
        self.require_set(inst, rsrc)?;
        let cx = self.world.cx;
        let given = self
            .preloaded(Preloaded::PrivateSegmentBuffer)
            .filter(|_| cx.target.has_compute_runtime(cx.ir.calling_conv));
        let wanted = given.zip(self.wave_offset()).map(|([low, high, size, flags], offset)| {
            let [low, high] = self.add_64([low, high], offset);
            [low, high, size, flags]
        });
        self.require_wave_base(inst, rsrc, 0, wanted.as_ref().map(|wanted| &wanted[..]))
    }

    fn require_unchanged(&mut self, inst: &Inst, reg: PhysReg, what: &str) -> Result<(), Refused> {
        let mut places = (0..reg.dwords()).filter_map(|at| self.world.places.register(reg, at));
        if places.all(|at| self.state.after.store.get(at) == self.initial.after.store.get(at)) {
            return Ok(());
        }
        let message = format!("{what} {reg} has been overwritten");
        self.refuse(Finding::new(Kind::WrongAddress, inst.span, message), reg)
    }

    /// Waves share one scratch buffer, so each must add its own offset into `dword` of `base`.
    fn require_wave_base(
        &mut self,
        inst: &Inst,
        base: PhysReg,
        dword: usize,
        wanted: Option<&[Value]>,
    ) -> Result<(), Refused> {
        let found: Vec<Value> = (0..base.dwords())
            .map(|at| self.after().read(base, at, Class::Running).value)
            .collect();
        let has_offset = found[dword].traits().intersects(Traits::WAVE_OFFSET | Traits::VAGUE);
        let (kind, fault) = match wanted {
            _ if !has_offset && self.wave_offset().is_some() => {
                (Kind::UnsetPointer, "lacks the wave's scratch offset")
            }
            Some(wanted) if wanted != found => {
                (Kind::UnknownAddress, "may not be the given base plus the wave's scratch offset")
            }
            None if self.lacks_carry(found[0], found[1]) => {
                (Kind::UnknownAddress, "may lack the carry from the wave's scratch offset")
            }
            _ => return Ok(()),
        };
        self.refuse(Finding::new(kind, inst.span, format!("{base} {fault}")), base)
    }

    fn lacks_carry(&mut self, low: Value, high: Value) -> bool {
        let Some(offset) = self.wave_offset() else { return false };
        let Some(base) = self.world.terms.subtract(low, offset) else { return true };
        let [_, carry] = self.add_64([base, Value::ZERO], offset);
        self.world.terms.subtract(high, carry).is_none()
    }

    fn add_64(&mut self, [low, high]: [Value; 2], addend: Value) -> [Value; 2] {
        let terms = &mut self.world.terms;
        let carry = terms.carry(low, addend);
        let carry = terms.bit(carry);
        [terms.add(low, addend), terms.add(high, carry)]
    }

    fn wave_offset(&self) -> Option<Value> {
        self.preloaded(Preloaded::PrivateSegmentWaveByteOffset).map(|[offset]| offset)
    }

    /// The dwords of an argument, as the function was given it.
    fn preloaded<const N: usize>(&self, argument: Preloaded) -> Option<[Value; N]> {
        let reg = self.world.after.info.arguments.register(argument)?;
        let places = (0..reg.dwords()).filter_map(|dword| self.world.places.register(reg, dword));
        let values = places.map(|place| self.initial.after.store.get(place).value);
        values.collect::<Vec<_>>().try_into().ok()
    }
}
