//! Writes the pieces of one access's code sequence.

use super::caches::{self, CacheOperation, Caches, Policy, Waits};
use super::request::{Atomic, Kind, Scope, Spaces};
use crate::analysis::access::Access;
use crate::edit::builder::Builder;
use crate::mir::{Context, Function, InstId, MemFlags, Operand, Ordering, RegFlags, RegOperand};
use crate::target::{Counter, Generation, InstKind, OpName, Target, Wait, feature, op, reg};

/// The vector memory accesses that a wait is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Awaited {
    Everything,
    /// No atomic is a sample or a ray query.
    Atomics,
    AnyLoad,
    Load,
    Store,
}

impl Awaited {
    fn counters(self) -> &'static [Counter] {
        use Counter::*;
        match self {
            Self::Everything => &[Bvh, Sample, Load, Store],
            Self::Atomics => &[Load, Store],
            Self::AnyLoad => &[Bvh, Sample, Load],
            Self::Load => &[Load],
            Self::Store => &[Store],
        }
    }
}

/// Writes before the access until [`Self::pass_the_access`].
pub struct Sequence<'a> {
    cx: &'a Context<'a>,
    target: &'a Target,
    caches: &'a Caches,
    at: Builder<'a>,
    access: InstId,
}

impl<'a> Sequence<'a> {
    pub fn around(cx: &'a Context, func: &'a mut Function, caches: &'a Caches, id: InstId) -> Self {
        let at = Builder::new(cx, func.cursor(func.before(id)).located_as(id));
        Self { cx, target: cx.target, caches, at, access: id }
    }

    pub fn pass_the_access(&mut self) {
        let next = self.at.func.bundles_after(self.at.func.after(self.access)).next();
        self.at.position.before = next;
    }

    fn access(&self) -> Access<'_> {
        Access::of(self.cx, self.at.func, self.access)
    }

    fn apply(&mut self, policy: Policy) {
        let index = self.access().desc.index_of(OpName::Cpol);
        let mut inst = self.at.func.inst_mut(self.access);
        if let Some(Operand::Imm(cpol)) = index.and_then(|index| inst.operands.get_mut(index)) {
            *cpol = policy.applied_to(*cpol);
        }
    }

    fn scope_field(&self) -> Option<i64> {
        self.access().immediate(OpName::Cpol).map(|cpol| cpol & caches::SCOPE)
    }

    /// Treats an access that is not atomic as its flags ask.
    pub fn hint(&mut self, kind: Kind, spaces: Spaces, flags: MemFlags) {
        let is_store = matches!(kind, Kind::Store | Kind::StoreFromLds);
        let is_volatile = flags.contains(MemFlags::VOLATILE);
        let is_last_use = flags.contains(MemFlags::LAST_USE) && kind != Kind::Store;
        let non_temporal = self.caches.non_temporal[usize::from(is_store)];
        let hint = (self.caches.last_use.filter(|_| is_last_use))
            .or(flags.contains(MemFlags::NON_TEMPORAL).then_some(non_temporal));
        if let Some(hint) = hint.filter(|_| !is_volatile || self.caches.hints_volatile) {
            self.apply(hint);
        }
        if is_volatile {
            self.apply(self.caches.volatile[usize::from(is_store)]);
            self.forbid_replay();
            self.pass_the_access();
            // Only global memory can be watched from outside, so LDS needs no wait.
            let (ordering, scope) = (Ordering::Unordered, Scope::System);
            let seen = Atomic { ordering, failure: None, scope, spaces, crosses_spaces: false };
            self.wait(&seen, spaces, if is_store { Awaited::Store } else { Awaited::AnyLoad });
        }
    }

    /// Makes an atomic pass the caches that its scope does not share.
    pub fn reach_scope(&mut self, kind: Kind, atomic: &Atomic, spaces: Spaces) {
        let row = self.caches.row(self.target, atomic.scope);
        match kind {
            _ if !spaces.contains(Spaces::GLOBAL) => {}
            Kind::Load => self.apply(row.load),
            Kind::Store => self.apply(row.store),
            _ => self.apply(row.update),
        }
    }

    /// A cooperative atomic works at the device's scope or wider.
    pub fn reach_device(&mut self) {
        if self.target.has_gfx1250_insts() && self.scope_field() < Some(caches::DEV) {
            self.apply(caches::scope(caches::DEV));
        }
    }

    /// A failed translation replays the accesses after it, which some may not suffer.
    pub fn forbid_replay(&mut self) {
        if self.target.has_gfx1250_insts() && self.access().is(Access::VECTOR_MEMORY) {
            self.soft_wait(&[Counter::X]);
        }
    }

    pub fn order_system_store(&mut self) {
        use Counter::*;
        if self.target.has(feature::WAITS_BEFORE_SYSTEM_SCOPE_STORES)
            && self.scope_field() == Some(caches::SYS)
        {
            self.at.position.before = Some(self.access);
            self.soft_wait(&[Load, Sample, Bvh, Km, Store]);
        }
    }

    /// What shows that the update itself has finished.
    pub fn own_completion(&self) -> Awaited {
        if self.access().is(InstKind::ATOMIC_RET) { Awaited::Load } else { Awaited::Store }
    }

    pub fn release(&mut self, atomic: &Atomic) {
        if atomic.spaces.contains(Spaces::GLOBAL) {
            self.operate(self.caches.row(self.target, atomic.scope).write_back.as_slice());
        }
        let release = Atomic { ordering: Ordering::Release, ..*atomic };
        self.wait(&release, atomic.spaces, Awaited::Everything);
    }

    pub fn invalidate(&mut self, atomic: &Atomic) {
        if atomic.spaces.contains(Spaces::GLOBAL) {
            self.operate(self.caches.row(self.target, atomic.scope).invalidate);
        }
    }

    fn operate(&mut self, operations: &[CacheOperation]) {
        for &(opcode, cpol) in operations {
            let is_l1 = opcode == op::BUFFER_WBINVL1_VOL;
            let opcode = if is_l1 { caches::l1_invalidation(self.target) } else { opcode };
            self.at.build(opcode).args(cpol.map(Operand::Imm)).emit();
        }
    }

    /// Waits until the scope can see the earlier accesses to `spaces`.
    pub fn wait(&mut self, atomic: &Atomic, mut spaces: Spaces, awaited: Awaited) {
        let (target, mut scope) = (self.target, atomic.scope);
        let waits_for_memory = spaces.intersects(Spaces::GLOBAL | Spaces::SCRATCH)
            && match self.caches.row(target, scope).waits {
                Waits::Never => false,
                Waits::OnRelease => atomic.releases(),
                Waits::Always => true,
            };
        // In threadgroup split mode there is no LDS, and a workgroup is as far apart as an agent.
        if target.generation() < Generation::Gfx10 && caches::splits_workgroups(target) {
            spaces.remove(Spaces::LDS);
            scope = if scope == Scope::Workgroup { Scope::Agent } else { scope };
        }
        // LDS and GDS each keep their own accesses in order.
        let has_gds = target.generation() < Generation::Gfx12;
        let waits_for_ds = atomic.crosses_spaces
            && (spaces.contains(Spaces::LDS) && scope >= Scope::Workgroup
                || spaces.contains(Spaces::GDS) && scope >= Scope::Agent && has_gds);
        let waits_for_lds_dma = target.has(feature::VMEM_TO_LDS_LOAD_INSTS)
            && atomic.releases()
            && scope == Scope::Workgroup
            && spaces.contains(Spaces::LDS);

        let memory = if waits_for_memory { awaited.counters() } else { &[] };
        let ds: &[Counter] = if waits_for_ds { &[Counter::Ds] } else { &[] };
        if target.generation() >= Generation::Gfx12 {
            self.soft_wait(memory);
            return self.soft_wait(ds);
        }
        let mut wait = Wait::for_all_of(memory.iter().chain(ds).copied());
        if target.generation() < Generation::Gfx10 && wait.take(Counter::Store).is_some() {
            wait.add(Counter::Load, 0);
        }
        if wait.has(Counter::Load) || wait.has(Counter::Ds) {
            self.at.build(op::S_WAITCNT_soft).imm(target.wait_forms()[0].encode(&wait)).emit();
        }
        if waits_for_lds_dma {
            self.at.build(op::S_WAITCNT_lds_direct).emit();
        }
        if wait.has(Counter::Store) {
            let null = RegOperand::from(reg::SGPR_NULL).with(RegFlags::UNDEF);
            self.at.build(op::S_WAITCNT_VSCNT_soft).arg(null).imm(0).emit();
        }
    }

    /// From gfx12 on, each counter has an instruction of its own.
    fn soft_wait(&mut self, counters: &[Counter]) {
        let has_images = self.target.has(feature::IMAGE_INSTS);
        for &counter in counters {
            let mut forms = self.target.wait_forms().iter();
            let soft = forms.find_map(|form| form.soft.filter(|_| form.counters().eq([counter])));
            let is_there = has_images || !matches!(counter, Counter::Sample | Counter::Bvh);
            if let Some(opcode) = soft.filter(|_| is_there) {
                self.at.build(opcode).imm(0).emit();
            }
        }
    }
}
