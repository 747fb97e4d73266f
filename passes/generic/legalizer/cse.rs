//! Meets a request with an equal instruction of the same block, as LLVM's `CSEMIRBuilder` does.

use std::collections::hash_map::Entry;

use rustc_hash::FxHashMap;
use slotmap::SecondaryMap;
use smallvec::SmallVec;

use super::Legalizer;
use super::worklist::Worklist;
use crate::edit::generic::{Dst, Request};
use crate::mir::{BlockId, Constraint, Context, Function, InstFlags, InstId, Operand, Type};
use crate::target::{Opcode, op};

/// All that makes two instructions interchangeable.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    block: BlockId,
    opcode: Opcode,
    flags: InstFlags,
    results: usize,
    result: (Option<Type>, Constraint),
    srcs: SmallVec<[Operand; 3]>,
}

impl Key {
    fn of(func: &Function, id: InstId) -> Option<Self> {
        let inst = &func[id];
        let (defs, srcs) = inst.operands.split_at(inst.leading_defs());
        let result = &func.vregs[defs.first()?.virt()?];
        Some(Self {
            block: func.block_of(id),
            opcode: inst.opcode,
            flags: inst.flags,
            results: defs.len(),
            result: (result.ty, result.constraint),
            srcs: srcs.iter().map(|&src| src.virt().map_or(src, Operand::from)).collect(),
        })
    }

    fn wanted(
        func: &Function,
        block: BlockId,
        Request { opcode, dsts, srcs, flags }: Request<'_>,
    ) -> Option<Self> {
        let result = match *dsts {
            [Dst::New(ty), ..] => (Some(ty), Constraint::None),
            [Dst::Into(value)] => (Some(value.ty), func.vregs[value.reg].constraint),
            // Each result would take a copy.
            _ => return None,
        };
        Some(Self { block, opcode, flags, results: dsts.len(), result, srcs: srcs.into() })
    }
}

pub struct CseInfo {
    optimizes: bool,
    by_key: FxHashMap<Key, InstId>,
    keys: SecondaryMap<InstId, Key>,
    /// Entered at the next look-up, newest first. Of equal instructions, the first entered is the
    /// one reused.
    waiting: Worklist,
}

impl CseInfo {
    pub fn of(cx: &Context, func: &Function) -> Self {
        let mut table = Self {
            optimizes: cx.options.opt_level > 0,
            by_key: FxHashMap::default(),
            keys: SecondaryMap::new(),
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
            op::G_AND | op::G_OR | op::G_XOR | op::G_SHL | op::G_LSHR | op::G_ASHR | op::G_PTR_ADD
            | op::G_ZEXT | op::G_SEXT | op::G_ANYEXT | op::G_TRUNC | op::G_SEXT_INREG | op::G_FABS
            | op::G_SELECT | op::G_UNMERGE_VALUES | op::G_BUILD_VECTOR => self.optimizes,
            _ => false,
        }
    }

    fn enter(&mut self, func: &Function, id: InstId) {
        if let Some(Entry::Vacant(entry)) = Key::of(func, id).map(|key| self.by_key.entry(key)) {
            self.keys.insert(id, entry.key().clone());
            entry.insert(id);
        }
    }

    fn find(&mut self, func: &Function, key: &Key) -> Option<InstId> {
        while let Some(id) = self.waiting.pop() {
            self.enter(func, id);
        }
        self.by_key.get(key).copied()
    }

    pub fn forget(&mut self, id: InstId) {
        self.waiting.remove(id);
        if let Some(key) = self.keys.remove(id) {
            self.by_key.remove(&key);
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
