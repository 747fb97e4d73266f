//! What an instruction asks of the memory model, read from its memory operands or a fence's own.

use bitflags::bitflags;

use crate::analysis::access::Access;
use crate::diagnostic::Diagnostic;
use crate::mir::{AddressSpace, Context, Function, MemFlags, Operand, Ordering};
use crate::target::{Generation, InstKind, feature, op};

pub struct Request {
    pub kind: Kind,
    /// Where the instruction itself may reach.
    pub spaces: Spaces,
    pub flags: MemFlags,
    pub atomic: Option<Atomic>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Load,
    Store,
    /// A read-modify-write, or a compare and swap.
    Update,
    LoadToLds,
    StoreFromLds,
    Fence,
}

#[derive(Clone, Copy)]
pub struct Atomic {
    pub ordering: Ordering,
    pub failure: Option<Ordering>,
    pub scope: Scope,
    /// Where the accesses that it orders may be.
    pub spaces: Spaces,
    /// Whether it orders accesses to one address space with those to another.
    pub crosses_spaces: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    Thread,
    Wavefront,
    Workgroup,
    Cluster,
    Agent,
    System,
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Spaces: u8 {
        const GLOBAL = 1;
        const LDS = 1 << 1;
        const SCRATCH = 1 << 2;
        const GDS = 1 << 3;
        const OTHER = 1 << 4;
        const WITH_ATOMICS = 0b1111;
    }
}

/// A scope, and whether it covers every address space.
#[derive(Clone, Copy)]
struct SyncScope(Scope, bool);

/// In the order in which llc numbers those that the input has not named.
const SYNC_SCOPES: [(&str, SyncScope); 12] = [
    ("singlethread", SyncScope(Scope::Thread, true)),
    ("", SyncScope(Scope::System, true)),
    ("agent", SyncScope(Scope::Agent, true)),
    ("workgroup", SyncScope(Scope::Workgroup, true)),
    ("wavefront", SyncScope(Scope::Wavefront, true)),
    ("cluster", SyncScope(Scope::Cluster, true)),
    ("one-as", SyncScope(Scope::System, false)),
    ("agent-one-as", SyncScope(Scope::Agent, false)),
    ("workgroup-one-as", SyncScope(Scope::Workgroup, false)),
    ("wavefront-one-as", SyncScope(Scope::Wavefront, false)),
    ("singlethread-one-as", SyncScope(Scope::Thread, false)),
    ("cluster-one-as", SyncScope(Scope::Cluster, false)),
];

/// The widest scope that can see an access that stays within some spaces.
const WIDEST: [(Spaces, Scope); 3] = [
    (Spaces::SCRATCH, Scope::Thread),
    (Spaces::SCRATCH.union(Spaces::LDS), Scope::Workgroup),
    (Spaces::SCRATCH.union(Spaces::LDS).union(Spaces::GDS), Scope::Agent),
];

impl Request {
    pub fn of(cx: &Context, func: &Function, it: Access) -> Result<Option<Self>, Diagnostic> {
        let kind = match (it.may_load(), it.may_store()) {
            _ if it.inst.opcode == op::ATOMIC_FENCE => return fence(cx, func, it).map(Some),
            (true, false) => Kind::Load,
            (false, true) => Kind::Store,
            (true, true) if it.loads_to_lds() => Kind::LoadToLds,
            (true, true) if it.is_lds_dma() => Kind::StoreFromLds,
            (true, true) => Kind::Update,
            (false, false) => return Ok(None),
        };
        let memory = &it.inst.memory;
        let mut flags = memory.iter().fold(MemFlags::empty(), |all, one| all | one.flags);
        let is_non_temporal = memory.iter().all(|one| one.flags.contains(MemFlags::NON_TEMPORAL));
        flags.set(MemFlags::NON_TEMPORAL, is_non_temporal);
        let spaces = memory.iter().map(|one| Spaces::of(one.space)).collect();
        let (spaces, atomic) = match kind {
            Kind::LoadToLds | Kind::StoreFromLds => (spaces, None),
            // Nothing is known of it, so it gets the strongest order.
            _ if memory.is_empty() => {
                let (order, sync) = (Ordering::SeqCst, SyncScope(Scope::System, true));
                (Spaces::all(), Some(Atomic::new(cx, order, Some(order), sync, Spaces::all())))
            }
            _ => (spaces, atomic_access(cx, func, it, spaces)?),
        };
        Ok(Some(Self { kind, spaces, flags, atomic }))
    }
}

fn atomic_access(
    cx: &Context,
    func: &Function,
    it: Access,
    spaces: Spaces,
) -> Result<Option<Atomic>, Diagnostic> {
    let (mut ordering, mut failure, mut sync) = (None, None, SyncScope(Scope::Thread, true));
    for memory in it.inst.memory.iter().filter(|memory| memory.ordering.is_some()) {
        let own = SyncScope::named(memory.scope.map_or("", |name| &func.names[name]))?;
        if own.0 > sync.0 || own.1 && !sync.1 {
            sync = own;
        }
        ordering = merged(ordering, memory.ordering);
        failure = merged(failure, memory.failure_ordering);
    }
    // The buffer intrinsics state no order.
    let is_buffer_atomic = cx.target.generation() >= Generation::Gfx12
        && it.is(Access::BUFFER)
        && it.is(InstKind::ATOMIC_RET | InstKind::ATOMIC_NO_RET);
    let Some(ordering) = ordering.or(is_buffer_atomic.then_some(Ordering::Monotonic)) else {
        return Ok(None);
    };
    if !spaces.intersects(Spaces::WITH_ATOMICS) {
        return Err(Diagnostic::error("this address space has no atomic accesses"));
    }
    Ok(Some(Atomic::new(cx, ordering, failure, sync, spaces)))
}

fn fence(cx: &Context, func: &Function, it: Access) -> Result<Request, Diagnostic> {
    let [Operand::Imm(ordering), Operand::Imm(scope), ..] = it.inst.operands[..] else {
        return Err(Diagnostic::error("a fence takes the numbers of an ordering and a scope"));
    };
    let ordering = match ordering {
        0 => None,
        1 => Some(Ordering::Unordered),
        2 => Some(Ordering::Monotonic),
        4 => Some(Ordering::Acquire),
        5 => Some(Ordering::Release),
        6 => Some(Ordering::AcqRel),
        7 => Some(Ordering::SeqCst),
        _ => return Err(Diagnostic::error(format!("no ordering has the number {ordering}"))),
    };
    let (sync, spaces) = (SyncScope::numbered(cx, scope)?, Spaces::WITH_ATOMICS);
    let atomic = ordering.map(|ordering| Atomic {
        spaces: synchronized_spaces(cx, func, it).unwrap_or(spaces),
        ..Atomic::new(cx, ordering, None, sync, spaces)
    });
    Ok(Request { kind: Kind::Fence, spaces, flags: MemFlags::empty(), atomic })
}

/// The address spaces to which a fence's `mmra` tags narrow it.
fn synchronized_spaces(cx: &Context, func: &Function, it: Access) -> Option<Spaces> {
    let node = it.inst.attachments.as_ref()?.mmra?;
    let space = |tag: &str| match tag.split('"').skip(1).step_by(2).collect::<Vec<_>>()[..] {
        ["amdgpu-synchronize-as", "global"] => Spaces::GLOBAL,
        ["amdgpu-synchronize-as", "local"] => Spaces::LDS,
        _ => Spaces::empty(),
    };
    let spaces: Spaces = cx.ir_text.nodes_under(&func.names[node]).into_iter().map(space).collect();
    (!spaces.is_empty()).then_some(spaces)
}

fn merged(one: Option<Ordering>, other: Option<Ordering>) -> Option<Ordering> {
    use Ordering::{AcqRel, Acquire, Release};
    match (one, other) {
        (Some(Acquire), Some(Release)) | (Some(Release), Some(Acquire)) => Some(AcqRel),
        _ => one.into_iter().chain(other).max_by_key(|&ordering| ordering as u8),
    }
}

impl Atomic {
    fn new(
        cx: &Context,
        ordering: Ordering,
        failure: Option<Ordering>,
        SyncScope(scope, crosses_spaces): SyncScope,
        reached: Spaces,
    ) -> Self {
        let widest = WIDEST.iter().find(|(spaces, _)| spaces.contains(reached));
        let scope = match widest.map_or(scope, |&(_, widest)| scope.min(widest)) {
            Scope::Cluster if !cx.target.has(feature::CLUSTERS) => Scope::Agent,
            scope => scope,
        };
        let spaces = Spaces::WITH_ATOMICS & if crosses_spaces { Spaces::all() } else { reached };
        Self { ordering, failure, scope, spaces, crosses_spaces }
    }

    pub fn acquires(&self) -> bool {
        matches!(self.ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
    }

    pub fn releases(&self) -> bool {
        matches!(self.ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
    }
}

impl SyncScope {
    fn named(name: &str) -> Result<Self, Diagnostic> {
        let known = SYNC_SCOPES.iter().find(|&&(known, _)| known == name);
        known.map(|&(_, sync)| sync).ok_or_else(|| {
            Diagnostic::error(format!("AMDGPU has no synchronization scope '{name}'"))
        })
    }

    /// After the two that every target has, scopes are numbered as the file first names them.
    fn numbered(cx: &Context, number: i64) -> Result<Self, Diagnostic> {
        let known = SYNC_SCOPES.map(|(name, _)| name);
        let (common, own) = known.split_at(2);
        let written = cx.ir_text.sync_scopes().iter().map(String::as_str);
        let unwritten = own.iter().copied().filter(|name| written.clone().all(|it| it != *name));
        let mut names = (common.iter().copied())
            .chain(written.clone().filter(|name| !common.contains(name)))
            .chain(unwritten);
        let name = usize::try_from(number).ok().and_then(|number| names.nth(number));
        let unknown = || format!("no synchronization scope has the number {number}");
        Self::named(name.ok_or_else(|| Diagnostic::error(unknown()))?)
    }
}

impl Spaces {
    fn of(space: AddressSpace) -> Self {
        match space {
            AddressSpace::FLAT => Self::GLOBAL | Self::LDS | Self::SCRATCH,
            AddressSpace::GLOBAL
            | AddressSpace::BUFFER_FAT_POINTER
            | AddressSpace::BUFFER_RESOURCE
            | AddressSpace::BUFFER_STRIDED_POINTER => Self::GLOBAL,
            AddressSpace::LOCAL => Self::LDS,
            AddressSpace::PRIVATE => Self::SCRATCH,
            AddressSpace::REGION => Self::GDS,
            _ => Self::OTHER,
        }
    }
}
