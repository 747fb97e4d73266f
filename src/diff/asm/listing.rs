//! Lines of assembly, for comparing: their operands and names, and what they read and write.

use super::convention::Claim;
use super::syntax::{self, Instruction, Register, Role, Statement};
use super::webs::Webs;
use crate::diff::align::{self, Access, Code, Effects, Line, Listing, Name, NameKind};

/// Which registers are names, and so may differ between the sides.
#[derive(Clone, Copy)]
pub enum Renaming<'w> {
    None,
    /// The webs that have at most this claim on them.
    Webs(&'w Webs, Claim),
    /// Every register, as a whole.
    Registers,
}

/// `statements` are those of the body's lines.
pub fn listing<'t>(
    code: &'t Code,
    statements: &[(&'t str, Statement<'t>)],
    renaming: Renaming,
) -> Listing<'t> {
    let mut listing = Listing::for_text(2 * code.body().len());
    listing.header =
        code.header().lines().map(|line| listing.words(line, align::Role::Setting)).collect();
    let mut mentions = 0;
    let mut name_of = |register: Register| {
        mentions += 1;
        let web = match renaming {
            Renaming::None => return None,
            Renaming::Registers => 0,
            Renaming::Webs(webs, most) => {
                Some(webs.mentions[mentions - 1]).filter(|&(_, claim)| claim <= most)?.0
            }
        };
        Some(Name { kind: register.kind(), spelling: "", web: (register.0, web) })
    };
    for (text, (_, statement)) in code.body().lines().zip(statements) {
        listing.push_line(text, |listing, text| match statement {
            Statement::Label(name) => {
                let start = listing.items.len();
                push_label(listing, name);
                listing.mark_definitions(start);
                listing.line(text, align::Role::Label, "", start)
            }
            Statement::Instruction(found) => instruction(listing, text, found, &mut name_of),
            Statement::Other => listing.words(text, align::Role::Setting),
        });
    }
    listing
}

/// Whether it is one of the labels that llc numbers, and that no other file can name.
pub fn is_local_label(word: &str) -> bool {
    [".LBB", "BB", ".Ltmp", "%bb."].iter().any(|start| {
        word.strip_prefix(start).is_some_and(|number| {
            !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit() || byte == b'_')
        })
    })
}

/// Adds an item that is a label, may hold one in an expression, or has no name in it at all.
fn push_label<'t>(listing: &mut Listing<'t>, word: &'t str) {
    let inner = word.strip_prefix('(').and_then(|rest| rest.split(['-', '+', ')']).next());
    if let Some(label) = Some(inner.unwrap_or(word)).filter(|label| is_local_label(label)) {
        let start = usize::from(inner.is_some());
        listing.push_text(&word[..start]);
        listing.push_name(Name::new(NameKind::Block, label));
        listing.push_text(&word[start + label.len()..]);
    }
    listing.finish_item(word);
}

fn instruction<'t>(
    listing: &mut Listing<'t>,
    text: &'t str,
    instruction: &Instruction<'t>,
    name_of: &mut impl FnMut(Register) -> Option<Name<'t>>,
) -> Line<'t> {
    let start = listing.items.len();
    listing.finish_item(instruction.mnemonic);
    for operand in &instruction.operands {
        let (item, mut copied) = (listing.items.len(), 0);
        for (place, registers) in syntax::registers(operand.text) {
            listing.push_text(&operand.text[copied..place.start]);
            for register in registers {
                match name_of(register) {
                    Some(name) => listing.push_name(name),
                    None => listing.push_number(register.0),
                }
            }
            copied = place.end;
        }
        if copied == 0 {
            push_label(listing, operand.text);
        } else {
            listing.push_text(&operand.text[copied..]);
            listing.finish_item(operand.text);
        }
        if operand.role == Role::Def {
            listing.mark_definitions(item);
        }
    }
    if !instruction.comment.is_empty() {
        listing.finish_item(instruction.comment);
    }
    listing.line(text, align::Role::Instruction, instruction.mnemonic, start)
}

pub fn effects(line: &str) -> Effects {
    const STATE: [&str; 3] = ["exec", "vcc", "m0"];
    let Statement::Instruction(instruction) = Statement::of(line) else {
        return Effects::default();
    };
    let mut effects = Effects::of_opcode(instruction.mnemonic);
    let is_memory = !effects.is_empty();
    let (mut has_result, is_scalar) = (false, instruction.mnemonic.starts_with("s_"));
    for (index, operand) in instruction.operands.iter().enumerate() {
        let accesses: &[Access] = match operand.role {
            Role::Use => &[Access::Read],
            Role::Def if index == 1 => &[Access::Clobber],
            Role::Def => &[Access::Write],
            Role::Update => &[Access::Read, Access::Write],
        };
        for &access in accesses {
            let mut registers = syntax::registers(operand.text).flat_map(|(_, all)| all).peekable();
            has_result |= access != Access::Read && registers.peek().is_some();
            registers.for_each(|register| effects.add(access, register));
            for state in STATE.into_iter().filter(|state| operand.text.starts_with(state)) {
                has_result |= access != Access::Read;
                effects.add(access, state);
            }
        }
    }
    if !is_scalar {
        effects.add(Access::Read, "exec");
    }
    if instruction.is_any(&["ds_", "interp", "lds", "movrel", "sendmsg"]) {
        effects.add(Access::Read, "m0");
    }
    if instruction.is_any(&["cbranch_vcc", "div_fmas", "dual_cndmask"])
        || instruction.operands.iter().any(|operand| operand.text.starts_with("v_dual_cndmask"))
    {
        effects.add(Access::Read, "vcc");
    }
    if instruction.is_any(&["_scc", "cselect", "s_addc", "s_subb", "_co_ci", "s_cmov"]) {
        effects.add(Access::Read, "scc");
    }
    let keeps_scc = ["s_mov", "s_cmov", "s_mul", "cselect", "s_pack", "s_sext", "s_get", "s_brev"];
    if is_scalar && has_result && !is_memory && !instruction.is_any(&keeps_scc)
        || instruction.is_any(&["s_cmp", "s_bitcmp"])
    {
        has_result = true;
        effects.add(Access::Clobber, "scc");
    }
    let has_operand = |test: fn(&str) -> bool| instruction.operands.iter().any(|it| test(it.text));
    effects.counts_loads &= has_operand(|text| text.contains(|c| matches!(c, '1'..='9')));
    // Such an address is reckoned from where the instruction stands.
    effects.is_fence |= has_operand(|text| text.contains("rel32@"));
    let is_hint = instruction.is_any(&["_nop", "s_delay_alu", "s_clause"]);
    effects.is_fence |= instruction.writes_exec() || !(has_result || is_memory || is_hint);
    effects
}
