//! What alias scopes say of two accesses. LLVM's counterpart is `ScopedNoAliasAA`.

use crate::mir::{AliasScope, Context, Function, MemOperand};

const SCOPES: &str = "!alias.scope !";
const EXCLUDED: &str = "!noalias !";

impl Context<'_> {
    /// Whether `!alias.scope` and `!noalias` show that the two never meet.
    pub fn scopes_part(&self, func: &Function, one: &MemOperand, other: &MemOperand) -> bool {
        [(one, other), (other, one)].into_iter().any(|(inside, outside)| {
            let scopes = self.scope_list(func, inside, SCOPES);
            let excluded = self.scope_list(func, outside, EXCLUDED);
            // One domain is enough, if it excludes every scope that the access has in it.
            scopes.iter().any(|first| {
                let mut of_domain = scopes.iter().filter(|scope| scope.domain == first.domain);
                of_domain.all(|scope| excluded.contains(scope))
            })
        })
    }

    /// Empty if there is none, or if it is not one of the module's.
    fn scope_list(&self, func: &Function, memory: &MemOperand, kind: &str) -> &[AliasScope] {
        let list = || {
            let (_, rest) = func.names[memory.metadata?].split_once(kind)?;
            self.module.scope_lists.get(&rest.split(',').next()?.parse().ok()?)
        };
        list().map_or(&[], Vec::as_slice)
    }
}
