//! Finds the functions whose every use is an ordinary call in this module, as LLVM's
//! `isSafeForNoCSROpt` does.

use super::{IrModule, skip_tree};
use crate::diagnostic::Span;
use crate::mir::Global;
use crate::text::Result;
use crate::text::scanner::Scanner;

pub fn mark_known_callers(file: &str, ir: &mut IrModule) {
    for function in &mut ir.module.functions {
        function.has_only_known_callers =
            function.symbol.linkage.is_local() && function.attributes.has("norecurse");
    }
    let has_candidates = ir.module.functions.iter().any(|it| it.has_only_known_callers);
    let Some(module) = ir.span.filter(|_| has_candidates) else { return };
    for line in file[module.range()].lines() {
        let start = Span::of(line, file).range().start;
        for at in global_names(line) {
            let mut s = Scanner::within(file, Span::new(start + at + 1..module.range().end));
            let global = s.name().ok().and_then(|name| ir.module.globals.get(&*name));
            let Some(&Global::Function(index)) = global else { continue };
            let is_definition = ir.places[index].name.range().start == start + at;
            if ir.module.functions[index].has_only_known_callers && !is_definition {
                ir.module.functions[index].has_only_known_callers =
                    is_plain_call(file, ir, index, &line[..at], s);
            }
        }
    }
}

/// Where `line` has an `@` outside strings and comments.
fn global_names(line: &str) -> impl Iterator<Item = usize> {
    let mut is_quoted = false;
    let code = line.bytes().enumerate().filter(move |&(_, byte)| {
        is_quoted ^= byte == b'"';
        !is_quoted
    });
    code.take_while(|&(_, byte)| byte != b';').filter(|&(_, byte)| byte == b'@').map(|(at, _)| at)
}

/// Whether the function's name, between `lead` and `rest`, is the callee of a call that is not in
/// tail position and has the function's own type. With another type, its address counts as taken.
fn is_plain_call(
    file: &str,
    ir: &IrModule,
    function: usize,
    lead: &str,
    mut rest: Scanner,
) -> bool {
    let has = |keyword| lead.split_ascii_whitespace().any(|word| word == keyword);
    let places = &ir.places[function];
    let parameters = || types(ir, Scanner::within(file, places.parameters)).ok();
    (has("call") || has("invoke"))
        && !(has("tail") || has("musttail"))
        && rest.eat(b'(')
        && last_type(lead) == last_type(&file[..places.name.range().start])
        && types(ir, rest).is_ok_and(|arguments| Some(arguments) == parameters())
}

/// The types in a list of parameters or arguments, without blanks.
fn types<'a>(ir: &IrModule<'a>, mut s: Scanner<'a>) -> Result<Vec<String>> {
    let mut types = Vec::new();
    let is_over = |s: &mut Scanner| {
        s.skip_lines();
        matches!(s.peek(), None | Some(b')'))
    };
    while !is_over(&mut s) {
        let start = s.offset();
        ir.types.scan(&mut s)?;
        types.push(s.text_since(start).split_ascii_whitespace().collect());
        while !is_over(&mut s) && !s.eat(b',') {
            skip_tree(&mut s)?;
        }
    }
    Ok(types)
}

/// The last word of `text`, with the blanks that stand inside its brackets taken out.
fn last_type(text: &str) -> Vec<u8> {
    let mut depth = 0;
    let word = text.trim_ascii_end().bytes().rev().take_while(|byte| {
        depth += i32::from(b")]}>".contains(byte)) - i32::from(b"([{<".contains(byte));
        depth > 0 || !byte.is_ascii_whitespace()
    });
    word.filter(|byte| !byte.is_ascii_whitespace()).collect()
}
