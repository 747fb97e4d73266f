//! What alias scopes say of two accesses. LLVM's counterpart is `ScopedNoAliasAA`.

use crate::mir::{AddressSpace, AliasScope, Context, Function, MemOperand, Symbol};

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

    /// Whether `!noalias.addrspace` says that the access is not to `space`.
    pub fn rules_out_space(
        &self,
        func: &Function,
        memory: &MemOperand,
        space: AddressSpace,
    ) -> bool {
        let covers = || {
            let (_, rest) = func.names[memory.metadata?].split_once("!noalias.addrspace ")?;
            let node = rest.split(',').next()?;
            let own = |&text: &Symbol| func.names[text].strip_prefix(node)?.strip_prefix(" = ");
            let ranges = func.side.metadata.iter().find_map(own);
            let words = ranges.or(self.ir_text.nodes_under(node).first().copied())?;
            let bounds = words.split([' ', ',', '}']).filter_map(|word| word.parse().ok());
            let bounds: Vec<u32> = bounds.collect();
            Some(bounds.chunks_exact(2).any(|range| (range[0]..range[1]).contains(&space.0)))
        };
        covers().unwrap_or(false)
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
