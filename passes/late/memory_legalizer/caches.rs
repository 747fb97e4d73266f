//! What each family's caches need for an access to be seen at a scope. The rows follow the code
//! sequences of LLVM's "User Guide for AMDGPU Backend".

use super::request::Scope;
use crate::target::{Generation, Opcode, Os, Target, feature, op};

/// A change to the `cpol` operand.
#[derive(Clone, Copy)]
pub struct Policy {
    cleared: i64,
    set: i64,
}

impl Policy {
    pub fn applied_to(self, cpol: i64) -> i64 {
        cpol & !self.cleared | self.set
    }
}

const GLC: i64 = 1;
const SLC: i64 = 2;
const DLC: i64 = 4;
// gfx940's names.
const SC0: i64 = 1;
const NT: i64 = 2;
const SC1: i64 = 16;
// gfx12's two fields.
const TH: i64 = 7;
const TH_NT: i64 = 1;
const TH_LU: i64 = 3;
pub const SCOPE: i64 = 24;
const SE: i64 = 8;
pub const DEV: i64 = 16;
pub const SYS: i64 = 24;

const KEEP: Policy = bits(0);

const fn bits(set: i64) -> Policy {
    Policy { cleared: 0, set }
}

const fn hint(set: i64) -> Policy {
    Policy { cleared: TH, set }
}

pub const fn scope(set: i64) -> Policy {
    Policy { cleared: SCOPE, set }
}

/// An opcode, and its `cpol` if it has one.
pub type CacheOperation = (Opcode, Option<i64>);

/// When vector memory accesses must have finished for others in the scope to see them in order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Waits {
    Never,
    /// The scope shares a cache, but one of its waves may release the data to a wider scope.
    OnRelease,
    Always,
}

/// What one scope takes.
#[derive(Clone, Copy)]
pub struct Row {
    pub load: Policy,
    pub store: Policy,
    pub update: Policy,
    pub waits: Waits,
    pub write_back: Option<CacheOperation>,
    /// The outer cache comes first, or the inner one could refill from it.
    pub invalidate: &'static [CacheOperation],
}

const fn row(
    [load, store, update]: [Policy; 3],
    waits: Waits,
    write_back: Option<CacheOperation>,
    invalidate: &'static [CacheOperation],
) -> Row {
    Row { load, store, update, waits, write_back, invalidate }
}

#[derive(Clone, Copy)]
pub struct Caches {
    /// A workgroup on one compute unit.
    workgroup: Row,
    /// A workgroup on several: in threadgroup split mode, or in WGP mode.
    split_workgroup: Row,
    cluster: Option<Row>,
    agent: Row,
    system: Row,
    /// For a load, and for a store.
    pub volatile: [Policy; 2],
    pub non_temporal: [Policy; 2],
    pub last_use: Option<Policy>,
    /// Whether a volatile access keeps its hint as well.
    pub hints_volatile: bool,
}

use Waits::*;

const NOTHING: Row = row([KEEP; 3], Never, None, &[]);

/// Only the lines of volatile memory; [`l1_invalidation`] says where that is not enough.
const L1: CacheOperation = (op::BUFFER_WBINVL1_VOL, None);
const GL0: CacheOperation = (op::BUFFER_GL0_INV, None);
const GL1: CacheOperation = (op::BUFFER_GL1_INV, None);
const L2: CacheOperation = (op::BUFFER_INVL2, None);

const fn loads(set: i64) -> [Policy; 3] {
    [bits(set), KEEP, KEEP]
}

const fn inv(cpol: i64) -> CacheOperation {
    (op::BUFFER_INV, Some(cpol))
}

const fn wbl2(cpol: i64) -> Option<CacheOperation> {
    Some((op::BUFFER_WBL2, Some(cpol)))
}

const fn global_inv(cpol: i64) -> CacheOperation {
    (op::GLOBAL_INV, Some(cpol))
}

const fn global_wb(cpol: i64) -> Option<CacheOperation> {
    Some((op::GLOBAL_WB, Some(cpol)))
}

#[rustfmt::skip]
const GFX6: Caches = Caches {
    workgroup:       NOTHING,
    split_workgroup: NOTHING,
    cluster:         None,
    agent:           row(loads(GLC), Always, None, &[L1]),
    system:          row(loads(GLC), Always, None, &[L1]),
    volatile:        [bits(GLC), KEEP],
    non_temporal:    [bits(GLC | SLC); 2],
    last_use:        None,
    hints_volatile:  false,
};

#[rustfmt::skip]
const GFX90A: Caches = Caches {
    split_workgroup: row(loads(GLC), Always, None,            &[L1]),
    system:          row(loads(GLC), Always, wbl2(SC0 | SC1), &[L2, L1]),
    ..GFX6
};

/// An update's SC0 says whether it returns a value.
const fn sc(set: i64, of_update: i64) -> [Policy; 3] {
    [bits(set), bits(set), bits(of_update)]
}

#[rustfmt::skip]
const GFX940: Caches = Caches {
    workgroup:       row(sc(SC0, 0),         Never,  None,            &[]),
    split_workgroup: row(sc(SC0, 0),         Always, None,            &[inv(SC0)]),
    agent:           row(sc(SC1, 0),         Always, wbl2(SC1),       &[inv(SC1)]),
    system:          row(sc(SC0 | SC1, SC1), Always, wbl2(SC0 | SC1), &[inv(SC0 | SC1)]),
    volatile:        [bits(SC0 | SC1); 2],
    non_temporal:    [bits(NT); 2],
    ..GFX6
};

#[rustfmt::skip]
const GFX10: Caches = Caches {
    workgroup:       row([KEEP; 3],        OnRelease, None, &[]),
    split_workgroup: row(loads(GLC),       Always,    None, &[GL0]),
    agent:           row(loads(GLC | DLC), Always,    None, &[GL1, GL0]),
    system:          row(loads(GLC | DLC), Always,    None, &[GL1, GL0]),
    volatile:        [bits(GLC | DLC), KEEP],
    non_temporal:    [bits(SLC), bits(GLC | SLC)],
    ..GFX6
};

#[rustfmt::skip]
const GFX11: Caches = Caches {
    agent:           row(loads(GLC), Always, None, &[GL1, GL0]),
    system:          row(loads(GLC), Always, None, &[GL1, GL0]),
    volatile:        [bits(GLC | DLC), bits(DLC)],
    non_temporal:    [bits(SLC | DLC), bits(GLC | SLC | DLC)],
    ..GFX10
};

#[rustfmt::skip]
const GFX12: Caches = Caches {
    workgroup:       row([KEEP; 3],       OnRelease, None,           &[]),
    split_workgroup: row([scope(SE); 3],  Always,    None,           &[global_inv(SE)]),
    cluster:         None,
    agent:           row([scope(DEV); 3], Always,    None,           &[global_inv(DEV)]),
    system:          row([scope(SYS); 3], Always,    global_wb(SYS), &[global_inv(SYS)]),
    volatile:        [scope(SYS); 2],
    non_temporal:    [hint(TH_NT); 2],
    last_use:        Some(hint(TH_LU)),
    hints_volatile:  true,
};

#[rustfmt::skip]
const GFX1250: Caches = Caches {
    workgroup:       row([KEEP; 3],       Always, None,           &[]),
    cluster:    Some(row([scope(SE); 3],  Always, None,           &[global_inv(SE)])),
    agent:           row([scope(DEV); 3], Always, global_wb(DEV), &[global_inv(DEV)]),
    ..GFX12
};

impl Caches {
    pub fn of(target: &Target) -> &'static Self {
        match target.generation() {
            Generation::Gfx12 if target.has_gfx1250_insts() => &GFX1250,
            Generation::Gfx12 => &GFX12,
            Generation::Gfx11 => &GFX11,
            Generation::Gfx10 => &GFX10,
            _ if target.has_gfx940_insts() => &GFX940,
            _ if target.has_gfx90a_insts() => &GFX90A,
            _ => &GFX6,
        }
    }

    pub fn row(&self, target: &Target, scope: Scope) -> &Row {
        match scope {
            Scope::Thread | Scope::Wavefront => &NOTHING,
            Scope::Workgroup if splits_workgroups(target) => &self.split_workgroup,
            Scope::Workgroup => &self.workgroup,
            Scope::Cluster => self.cluster.as_ref().unwrap_or(&self.agent),
            Scope::Agent => &self.agent,
            Scope::System => &self.system,
        }
    }
}

pub fn splits_workgroups(target: &Target) -> bool {
    match target.generation() >= Generation::Gfx10 {
        true => !target.has(feature::CUMODE),
        false => target.has_gfx90a_insts() && target.has(feature::TGSPLIT),
    }
}

/// gfx6 has no volatile lines, and graphics drivers mark none.
pub fn l1_invalidation(target: &Target) -> Opcode {
    let is_marked =
        target.generation() > Generation::Gfx6 && !matches!(target.os(), Os::AmdPal | Os::Mesa3d);
    if is_marked { op::BUFFER_WBINVL1_VOL } else { op::BUFFER_WBINVL1 }
}
