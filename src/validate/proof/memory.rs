//! Memory, as chains of what has been done to it. Stores that cannot meet are kept in one order,
//! and a load looks past those that it cannot see.

use super::conditions::Cond;
use super::terms::{Function, Node, Spread, Term, Terms};
use crate::semantics::Space;

/// How many stores an access is moved past.
const REACH: usize = 48;

/// Its number is that of its place.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Chain {
    Global,
    Lds,
    Scratch,
    /// All else that happens in order: volatile accesses, barriers, calls, markers.
    World,
}

impl Chain {
    pub const ALL: [Self; 4] = [Self::Global, Self::Lds, Self::Scratch, Self::World];

    pub fn of(space: Space) -> &'static [Self] {
        match space {
            Space::Global => &[Self::Global],
            Space::Lds => &[Self::Lds],
            Space::Scratch => &[Self::Scratch],
            Space::Flat => &[Self::Global, Self::Lds, Self::Scratch],
        }
    }

    pub fn name(self) -> &'static str {
        ["global memory", "LDS", "scratch memory", "the order of effects"][self as usize]
    }
}

/// Some bytes at an address that each of these lanes has.
#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub address: Term,
    pub bytes: u8,
    pub lanes: Cond,
}

pub fn initial(terms: &mut Terms, chain: Chain) -> Term {
    terms.symbol(chain.name(), Spread::Uniform, 32)
}

pub fn address_bits(space: Space) -> u8 {
    if matches!(space, Space::Lds | Space::Scratch) { 32 } else { 64 }
}

/// The last link, if it is a store; what that stores; and the rest of the chain.
fn last_store(terms: &Terms, chain: Term) -> Option<(Access, Term, Term)> {
    let Node::Apply(Function::Store(space, bytes), arguments) = terms.node(chain) else {
        return None;
    };
    let Node::Across(lanes, stored) = terms.node(arguments[1]) else { return None };
    let access = Access { space: *space, address: stored[0], bytes: *bytes, lanes: *lanes };
    Some((access, arguments[1], arguments[0]))
}

/// Whether they lie at different offsets from one base, and if so whether `one` is the lower.
///
/// Two lanes with different bases could still meet. In global memory that would be a race, as it is
/// for LLVM; through LDS, code that is written by hand may mean it.
fn order(terms: &mut Terms, one: Access, other: Access) -> Option<bool> {
    let bits = address_bits(one.space);
    let [(base, first), (other_base, second)] =
        [one, other].map(|it| terms.base_and_offset(it.address, bits));
    let distance = |from: u64, to: u64| to.wrapping_sub(from) << (64 - bits) >> (64 - bits);
    let are_apart = (one.space, base) == (other.space, other_base)
        && (matches!(one.space, Space::Global | Space::Scratch) || terms.is_uniform(base))
        && distance(first, second) >= one.bytes.into()
        && distance(second, first) >= other.bytes.into();
    are_apart.then_some(first < second)
}

/// `stored` is the address and the data across the lanes.
pub fn store(terms: &mut Terms, mut chain: Term, access: Access, stored: Term) -> Term {
    let mut passed = Vec::new();
    while let Some((other, its_data, rest)) = last_store(terms, chain)
        && passed.len() < REACH
        && other.lanes == access.lanes
        && order(terms, access, other) == Some(true)
    {
        passed.push((other, its_data));
        chain = rest;
    }
    passed.push((access, stored));
    let link = |chain, (it, stored): (Access, Term)| {
        terms.call(Function::Store(it.space, it.bytes), &[chain, stored])
    };
    passed.into_iter().rev().fold(chain, link)
}

/// The chain, less the last stores that a load on this path cannot see.
pub fn seen_by(terms: &mut Terms, mut chain: Term, load: Access, path: Cond) -> Term {
    for _ in 0..REACH {
        chain = terms.in_lanes(chain, path);
        match last_store(terms, chain) {
            Some((store, _, rest))
                if !terms.conds.meet(store.lanes, path) || order(terms, load, store).is_some() =>
            {
                chain = rest;
            }
            _ => break,
        }
    }
    chain
}

/// Whether `chain` is `earlier` and then only stores that no lane makes on this path.
pub fn past_idle_stores(terms: &mut Terms, mut chain: Term, path: Cond, earlier: Term) -> bool {
    while chain != earlier {
        match last_store(terms, chain) {
            Some((store, _, rest))
                if terms.conds.burn(1) && !terms.conds.meet(store.lanes, path) =>
            {
                chain = rest
            }
            _ => return false,
        }
    }
    true
}
