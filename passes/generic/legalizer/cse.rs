//! Meets a request with an equal instruction of the same block, as LLVM's `CSEMIRBuilder` does.

use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use rustc_hash::{FxHashMap, FxHasher};
use slotmap::SecondaryMap;

use super::Legalizer;
use super::worklist::Worklist;
use crate::edit::generic::{Dst, Request};
use crate::mir::{BlockId, Constraint, Context, Function, InstFlags, InstId, Operand, Type};
use crate::target::{Opcode, op};

/// All that makes two instructions interchangeable.
struct Key<'a> {
    shape: Shape,
    srcs: &'a [Operand],
}

#[derive(PartialEq, Eq, Hash)]
struct Shape {
    block: BlockId,
    opcode: Opcode,
    flags: InstFlags,
    results: usize,
    result: (Option<Type>, Constraint),
}

impl<'a> Key<'a> {
    fn of(func: &'a Function, id: InstId) -> Option<Self> {
        let inst = &func[id];
        let (defs, srcs) = inst.operands.split_at(inst.leading_defs());
        let result = &func.vregs[defs.first()?.virt()?];
        let (block, result) = (func.block_of(id), (result.ty, result.constraint));
        let (opcode, flags) = (inst.opcode, inst.flags);
        Some(Self { shape: Shape { block, opcode, flags, results: defs.len(), result }, srcs })
    }

    fn wanted(func: &Function, block: BlockId, request: Request<'a>) -> Option<Self> {
        let Request { opcode, dsts, srcs, flags } = request;
        let result = match *dsts {
            [Dst::New(ty), ..] => (Some(ty), Constraint::None),
            [Dst::Into(value)] => (Some(value.ty), func.vregs[value.reg].constraint),
            // Each result would take a copy.
            _ => return None,
        };
        Some(Self { shape: Shape { block, opcode, flags, results: dsts.len(), result }, srcs })
    }

    /// Its sources, less their flags.
    fn sources(&self) -> impl Iterator<Item = Operand> {
        self.srcs.iter().map(|&src| src.virt().map_or(src, Operand::from))
    }

    fn fingerprint(&self) -> u64 {
        let mut hasher = FxHasher::default();
        self.shape.hash(&mut hasher);
        self.sources().for_each(|src| src.hash(&mut hasher));
        hasher.finish()
    }

    fn equals(&self, other: &Key) -> bool {
        self.shape == other.shape && self.sources().eq(other.sources())
    }
}

pub struct CseInfo {
    optimizes: bool,
    /// The instructions hold the keys, so the table needs no copy of them.
    by_fingerprint: FxHashMap<u64, InstId>,
    fingerprints: SecondaryMap<InstId, u64>,
    /// Entered at the next look-up, newest first. Of equal instructions, the first entered is the
    /// one reused.
    waiting: Worklist,
}

impl CseInfo {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let mut table = Self {
            optimizes: cx.options.opt_level > 0,
            by_fingerprint: FxHashMap::with_capacity_and_hasher(func.inst_count(), <_>::default()),
            fingerprints: SecondaryMap::with_capacity(func.inst_count()),
            waiting: Worklist::default(),
        };
        for id in func.all_insts() {
            if table.admits(func[id].opcode) {
                table.enter(func, id);
            }
        }
        table
    }

    #[rustfmt::skip]
    fn admits(&self, opcode: Opcode) -> bool {
        match opcode {
            op::G_CONSTANT | op::G_FCONSTANT | op::G_IMPLICIT_DEF => true,
            op::G_ADD | op::G_SUB | op::G_MUL | op::G_UDIV | op::G_SDIV | op::G_UREM | op::G_SREM
            | op::G_AND | op::G_OR | op::G_XOR | op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_PTR_ADD
            | op::G_ZEXT | op::G_SEXT | op::G_ANYEXT | op::G_TRUNC | op::G_SEXT_INREG | op::G_SELECT
            | op::G_UNMERGE_VALUES | op::G_BUILD_VECTOR | op::G_BUILD_VECTOR_TRUNC
            | op::G_FADD | op::G_FSUB | op::G_FMUL | op::G_FDIV | op::G_FABS
            | op::G_FMINNUM | op::G_FMAXNUM | op::G_FMINNUM_IEEE | op::G_FMAXNUM_IEEE => {
                self.optimizes
            }
            _ => false,
        }
    }

    fn enter(&mut self, func: &Function, id: InstId) {
        let Some(fingerprint) = Key::of(func, id).map(|key| key.fingerprint()) else { return };
        if let Entry::Vacant(entry) = self.by_fingerprint.entry(fingerprint) {
            self.fingerprints.insert(id, fingerprint);
            entry.insert(id);
        }
    }

    fn find(&mut self, func: &Function, key: &Key) -> Option<InstId> {
        while let Some(id) = self.waiting.pop() {
            self.enter(func, id);
        }
        let found = *self.by_fingerprint.get(&key.fingerprint())?;
        Key::of(func, found)?.equals(key).then_some(found)
    }

    pub fn forget(&mut self, id: InstId) {
        self.waiting.remove(id);
        if let Some(fingerprint) = self.fingerprints.remove(id) {
            self.by_fingerprint.remove(&fingerprint);
        }
    }

    pub fn changed(&mut self, func: &Function, id: InstId) {
        self.forget(id);
        if self.admits(func[id].opcode) {
            self.waiting.push(id);
        }
    }
}

impl Legalizer<'_> {
    pub(super) fn build_with_cse(&mut self, request: Request<'_>) -> InstId {
        if !self.observer.cse.admits(request.opcode) {
            return self.insert(request);
        }
        let Some(key) = Key::wanted(self.func, self.position.block, request) else {
            let id = self.insert(request);
            self.observer.cse.forget(id);
            return id;
        };
        let Some(found) = self.observer.cse.find(self.func, &key) else {
            let id = self.insert(request);
            self.observer.cse.waiting.remove(id);
            self.observer.cse.enter(self.func, id);
            return id;
        };
        self.bring_ahead(found);
        match (request.dsts, self.func[found].operands.first().and_then(Operand::virt)) {
            ([Dst::Into(_)], Some(reg)) => self.insert(Request {
                opcode: op::COPY,
                srcs: &[reg.into()],
                flags: InstFlags::empty(),
                ..request
            }),
            _ => found,
        }
    }

    /// Sees to it that `id` runs before what is emitted next.
    fn bring_ahead(&mut self, id: InstId) {
        if self.position.before == Some(id) {
            self.go_after(id);
        } else if self.position.before.is_some_and(|next| self.func.comes_before(next, id)) {
            self.func.move_inst(id, self.position);
        }
        // It now stands for two places in the source.
        if self.func[id]
            .debug_location
            .is_some_and(|location| Some(location) != self.debug_location)
        {
            self.func.inst_mut(id).debug_location = None;
        }
    }
}
