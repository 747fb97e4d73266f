//! What proofs and tests both take on trust from each function. A pass that changes it makes the
//! verdict `unknown`, or it could prove itself right by saying so.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{AFTER, BEFORE, Doubt, Pair, Side};
use crate::analysis::effects::CallMask;
use crate::diagnostic::Span;
use crate::mir::{Inst, Operand};
use crate::target::PhysReg;

/// Both functions are started with the same values in the same registers.
pub fn moved_argument(sides: Pair<Side>) -> Option<Doubt> {
    let [old, new] = sides.map(|side| &side.func.info.arguments);
    let reason = "its argumentInfo has changed, so the two do not start alike";
    (!new.includes(old)).then(|| Doubt::new(reason).at(AFTER, sides[AFTER].func.span))
}

/// Every address has memory, whatever the function asks for.
pub fn lost_memory(sides: Pair<Side>) -> Option<Doubt> {
    let [old, new] = sides.map(|side| &side.func.info);
    let has_less = new.lds_size < old.lds_size || new.gds_size < old.gds_size;
    let reason = "it now asks for less LDS or GDS, and no run can tell whether that is enough";
    has_less.then(|| Doubt::new(reason).at(AFTER, sides[AFTER].func.span))
}

/// A callee keeps what the mask of its call says.
pub fn wider_call_mask(sides: Pair<Side>) -> Option<Doubt> {
    let mut known: FxHashMap<_, Vec<CallMask>> = FxHashMap::default();
    for Call { callee, mask, .. } in calls(sides[BEFORE]) {
        let masks = known.entry(callee).or_default();
        masks.extend((!masks.contains(&mask)).then_some(mask));
    }
    let func = sides[AFTER].func;
    // Few passes change a mask, and only then do these matter.
    let named = LazyCell::new(|| {
        let regs = func.all_insts().flat_map(|id| func[id].regs()).filter_map(|it| it.reg.phys());
        FxHashSet::from_iter(regs.flat_map(PhysReg::dword_parts))
    });
    let call = calls(sides[AFTER]).find(|&Call { callee, mask, .. }| {
        let keeps_as_much = |&old: &CallMask| {
            old == mask || named.iter().all(|&reg| old.preserves(reg) || !mask.preserves(reg))
        };
        !known.get(&callee).is_some_and(|masks| masks.iter().any(keeps_as_much))
    })?;
    let reason = "this call's mask keeps registers that no call of its callee kept before";
    Some(Doubt::new(reason).at(AFTER, call.span))
}

struct Call<'a> {
    /// None if the call is indirect.
    callee: Option<&'a str>,
    mask: CallMask<'a>,
    span: Span,
}

fn calls(Side { cx, func, .. }: Side) -> impl Iterator<Item = Call> {
    let call = move |inst: &Inst| {
        let mask = CallMask::of_call(cx.release, func, inst)?;
        let callee = inst.operands.iter().find_map(|operand| match *operand {
            Operand::Address(address) => Some(&func.names[address.name]),
            _ => None,
        });
        Some(Call { callee, mask, span: inst.span })
    };
    func.all_insts().filter_map(move |id| call(&func[id]))
}
