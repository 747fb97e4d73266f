//! Seeded properties of `si-insert-waitcnts`, which `check --waits` judges.

use std::cell::Cell;

use mirpass::{Captured, run_captured};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{RngSeed, TestRunner};

/// `<V>` stands for a VGPR, `<W>` for a pair, `<S>` for an SGPR and `<A>` for aliasing metadata.
const EVERYWHERE: &[&str] = &[
    "<V> = V_ADD_F32_e32 <S>, <V>, implicit $mode, implicit $exec",
    "<V> = V_MOV_B32_e32 <V>, implicit $exec",
    "<S> = S_MOV_B32 <S>",
    "$exec = S_MOV_B64 -1",
    "<S> = S_LOAD_DWORD_IMM $sgpr8_sgpr9, 0, 0",
    "<V> = GLOBAL_LOAD_DWORD <W>, 0, 0, implicit $exec",
    "<W> = GLOBAL_LOAD_DWORDX2 <W>, 0, 0, implicit $exec",
    "<V> = GLOBAL_ATOMIC_ADD_RTN <W>, <V>, 0, 1, implicit $exec",
    "GLOBAL_STORE_DWORD <W>, <V>, 0, 0, implicit $exec",
    "<V> = FLAT_LOAD_DWORD <W>, 0, 0, implicit $exec, implicit $flat_scr",
    "FLAT_STORE_DWORD <W>, <V>, 0, 0, implicit $exec, implicit $flat_scr",
    "<V> = DS_READ_B32_gfx9 <V>, 0, 0, implicit $exec",
    "<V> = DS_READ_B32_gfx9 <V>, 0, 0, implicit $exec :: (load (s32) from %ir.p<A>, addrspace 3)",
    "DS_WRITE_B32_gfx9 <V>, <V>, 0, 0, implicit $exec :: (store (s32) into %ir.p<A>, addrspace 3)",
    "$sgpr30_sgpr31 = SI_CALL $sgpr0_sgpr1, 0, csr_amdgpu",
];
const LOAD_TO_LDS: &str = "GLOBAL_LOAD_LDS_DWORD <W>, 0, 0, implicit $m0, implicit $exec \
    :: (load (s32), addrspace 1), (store (s32) into %ir.p<A>, addrspace 3)";
const EXPORT: &str = "EXP 0, <V>, <V>, <V>, <V>, 0, 0, 15, implicit $exec";
const PARAMETER: &str = "EXP 32, <V>, <V>, <V>, <V>, 0, 0, 15, implicit $exec";
const MESSAGE: &str = "<S> = S_SENDMSG_RTN_B32 128";

const PROCESSORS: &[(&str, &[&str])] = &[
    ("gfx900", &[LOAD_TO_LDS, EXPORT, PARAMETER, "S_WAITCNT 3953", "S_WAITCNT_soft 49279"]),
    ("gfx942", &[LOAD_TO_LDS, LOAD_TO_LDS, LOAD_TO_LDS, "S_WAITCNT 49535"]),
    ("gfx1030", &[LOAD_TO_LDS, EXPORT, PARAMETER, "S_WAITCNT 16241"]),
    ("gfx1100", &[EXPORT, MESSAGE, "S_WAITCNT 64535"]),
    ("gfx1200", &[EXPORT, MESSAGE, "S_WAIT_LOADCNT 1", "S_WAIT_DSCNT_soft 0"]),
    ("gfx1250", &[MESSAGE, "S_WAIT_LOADCNT_DSCNT 257", "S_WAIT_KMCNT 1"]),
];

const MODULE: &str = "--- |
  define void @f(ptr addrspace(3) %p) {
    %v = load i32, ptr addrspace(3) %p, !alias.scope !0, !noalias !3
    ret void
  }
  !0 = !{!1}
  !1 = distinct !{!1, !2}
  !2 = distinct !{!2}
  !3 = !{!4}
  !4 = distinct !{!4, !2}
...
---
name: f
body: |
";

fn instruction(own: &'static [&'static str]) -> impl Strategy<Value = String> {
    let aliasing = ["", ", !alias.scope !0, !noalias !3", ", !alias.scope !3, !noalias !0"];
    (select([EVERYWHERE, own].concat()), any::<[u8; 4]>()).prop_map(move |(form, choices)| {
        choices.into_iter().map(usize::from).fold(form.to_owned(), |text, choice| {
            let pair = choice / 6 % 3 * 2;
            text.replacen("<V>", &format!("$vgpr{}", choice % 6), 1)
                .replacen("<W>", &format!("$vgpr{pair}_vgpr{}", pair + 1), 1)
                .replacen("<S>", &format!("$sgpr{}", choice % 3), 1)
                .replacen("<A>", aliasing[choice % 3], 1)
        })
    })
}

/// A processor, and a function with loops of any shape.
fn program() -> impl Strategy<Value = (&'static str, String)> {
    select(PROCESSORS).prop_flat_map(|(cpu, own)| {
        let block = (prop::collection::vec(instruction(own), 0..7), any::<Option<Index>>());
        prop::collection::vec(block, 1..6).prop_map(move |blocks| {
            let mut text = MODULE.to_owned();
            for (number, (insts, target)) in blocks.iter().enumerate() {
                let target = target.map(|target| 1 + target.index(blocks.len()));
                let branch = target.map(|to| format!("S_CBRANCH_SCC1 %bb.{to}, implicit $scc"));
                text += &format!("  bb.{number}:\n");
                insts.iter().chain(&branch).for_each(|inst| text += &format!("    {inst}\n"));
            }
            (cpu, text + &format!("  bb.{}:\n    SI_RETURN\n...\n", blocks.len()))
        })
    })
}

fn mirpass(cpu: &str, words: &[&str], stdin: &str) -> Captured {
    let target = ["--llvm=22", "-mtriple=amdgcn", &format!("-mcpu={cpu}"), "-"];
    let command = ["mirpass"].iter().chain(words).chain(&target).map(|&word| word.to_owned());
    run_captured(&command.collect::<Vec<_>>(), stdin)
}

#[test]
fn the_waits_are_proved_and_are_llcs_unless_a_note_says_otherwise() {
    const PASS: [&str; 4] = ["-run-pass=si-insert-waitcnts", "-x=mir", "-o", "-"];
    const CHECK: [&str; 3] = ["check", "--waits", "--strict"];
    let config = ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(18),
        failure_persistence: None,
        ..ProptestConfig::default()
    };
    let wrong_in_llc = Cell::new(0);
    let outcome = TestRunner::new(config).run(&program(), |(cpu, text)| {
        let ours = mirpass(cpu, &PASS, &text);
        prop_assert_eq!(ours.status, 0, "{}", ours.stderr);
        let verdict = mirpass(cpu, &CHECK, &ours.stdout);
        prop_assert_eq!(verdict.status, 0, "{}{}", verdict.stdout, verdict.stderr);

        let llcs = mirpass(cpu, &[&PASS[..], &["--as-llc"]].concat(), &text);
        prop_assert_eq!(ours.stdout != llcs.stdout, ours.stderr.contains("this differs from llc"));
        // The checker knows nothing of fences.
        if ours.stdout != llcs.stdout && !ours.stderr.contains("a fence's wait") {
            prop_assert_eq!(mirpass(cpu, &CHECK, &llcs.stdout).status, 1, "{}", ours.stderr);
            wrong_in_llc.set(wrong_in_llc.get() + 1);
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(wrong_in_llc.get() > 5, "the programs do not reach llc's faults");
}
