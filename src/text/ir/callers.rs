//! Finds the functions whose every use is an ordinary call in this module.

use super::IrModule;
use crate::diagnostic::Span;
use crate::mir::Global;
use crate::text::scanner::Scanner;

pub fn mark_known_callers(file: &str, ir: &mut IrModule) {
    let functions = &mut ir.module.functions;
    for function in functions.iter_mut() {
        function.has_only_known_callers =
            function.has_local_linkage && function.attributes.has("norecurse");
    }
    let Some(span) =
        ir.span.filter(|_| functions.iter().any(|function| function.has_only_known_callers))
    else {
        return;
    };
    for line in file[span.range()].lines() {
        let comment = line.find(';').filter(|&at| !line[..at].contains('"'));
        let code = line[..comment.unwrap_or(line.len())].trim_start();
        let has = |keyword| code.split(' ').any(|word| word == keyword);
        let is_harmless = has("define") || has("call") && !has("tail") && !has("musttail");
        for (at, _) in code.match_indices('@') {
            let mut s = Scanner::within(file, Span::of(&code[at + 1..], file));
            if let Some(&Global::Function(index)) =
                s.name().ok().and_then(|name| ir.module.globals.get(&*name))
            {
                functions[index].has_only_known_callers &= is_harmless && s.eat(b'(');
            }
        }
    }
}
