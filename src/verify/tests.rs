//! The faults that the reader never lets in, and that only a pass can make. `mir-tests/verify/` has
//! all the others.

use super::verify;
use crate::diagnostic::Source;
use crate::mir::{Function, InstId, Props, RegFlags, RegOperand};
use crate::target::{Release, op, sub};
use crate::text::{File, ReadOptions};

const SOUND: &str = "
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0
    %0:_(s32) = G_IMPLICIT_DEF
    %1:vgpr_32 = V_MOV_B32_e32 $vgpr0, implicit $exec
    %2:vgpr_32 = V_MAC_F32_e32 %1, %1, %1, implicit $mode, implicit $exec
  bb.1:
    %3:vgpr_32 = PHI %2, %bb.0
";

/// Asserts that `spoil` makes the sound function break the rule that starts with `cause`.
fn assert_refused(cause: &str, spoil: impl FnOnce(&mut Function)) {
    let options = ReadOptions {
        release: Some(Release::LLVM_22),
        cpu: Some("gfx900".into()),
        ..ReadOptions::default()
    };
    let file = File::open(Source::new("sound.mir", SOUND), &options).unwrap();
    let (cx, mut func) = file.read(0).unwrap();
    assert_eq!(verify(&cx, &func), []);
    spoil(&mut func);
    let faults = verify(&cx, &func);
    assert!(faults.iter().any(|fault| fault.message().starts_with(cause)), "{faults:?}");
}

fn find(func: &Function, opcode: crate::target::Opcode) -> InstId {
    func.all_insts().find(|&inst| func[inst].opcode == opcode).unwrap()
}

fn edit_source(func: &mut Function, edit: impl FnOnce(&mut RegOperand)) {
    let copy = find(func, op::V_MOV_B32_e32);
    edit(func.inst_mut(copy).regs_mut().find(|reg| reg.is_use()).unwrap());
}

#[test]
fn a_second_definition_in_ssa_form() {
    assert_refused("in SSA form", |func| {
        let first = func[find(func, op::V_MOV_B32_e32)].defs().next().unwrap().reg;
        let second = find(func, op::V_MAC_F32_e32);
        func.inst_mut(second).regs_mut().next().unwrap().reg = first;
    });
}

#[test]
fn a_phi_where_none_are_promised() {
    assert_refused("the header says `noPhis`", |func| func.props |= Props::NO_PHIS);
}

#[test]
fn a_lost_tie() {
    assert_refused("this must be tied", |func| {
        let accumulate = find(func, op::V_MAC_F32_e32);
        func.inst_mut(accumulate).untie(0);
    });
}

#[test]
fn a_lost_type() {
    assert_refused("a generic register needs a type", |func| {
        let generic =
            func[find(func, op::G_IMPLICIT_DEF)].defs().next().unwrap().reg.virt().unwrap();
        func.vregs[generic].ty = None;
    });
}

#[test]
fn a_part_of_a_physical_register() {
    assert_refused("a physical register takes no", |func| {
        edit_source(func, |source| source.sub = sub::LO16)
    });
}

#[test]
fn an_implicit_operand_among_the_explicit() {
    assert_refused("this operand cannot be `implicit`", |func| {
        let accumulate = find(func, op::V_MAC_F32_e32);
        func.inst_mut(accumulate).regs_mut().find(|reg| reg.is_use()).unwrap().flags |=
            RegFlags::IMPLICIT;
    });
}
