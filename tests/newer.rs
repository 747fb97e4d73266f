//! MIR from an LLVM newer than any that mirpass knows: the commands that only look read it, and
//! give no meaning to what they do not know.

use std::fs;

use mirpass::{Captured, run_captured};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const NEWER: &str = include_str!("../mir-tests/format/Inputs/newer.mir");

/// Runs a command on files that hold `texts`.
fn mirpass(words: &[&str], texts: &[&str]) -> Captured {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Vec::from_iter(["mirpass"].iter().chain(words).map(|&word| word.to_owned()));
    for (index, text) in texts.iter().enumerate() {
        let path = folder.path().join(format!("{index}.mir"));
        fs::write(&path, text).unwrap();
        command.push(path.display().to_string());
    }
    run_captured(&command, "")
}

fn function(line: &str) -> String {
    format!("---\nname: f\nbody: |\n  bb.0:\n    {line}\n    S_ENDPGM 0\n...\n")
}

#[test]
fn what_is_understood_is_proved_without_a_warning() {
    let Captured { status, stdout, stderr, .. } = mirpass(&["check", "--strict"], &[NEWER]);
    assert_eq!((status, &*stderr), (0, ""), "{stdout}");
}

#[test]
fn the_pass_runner_refuses_it_as_unsupported() {
    let lines = ["S_WAITCNT .Vmcnt_0", "S_NEXT_YEAR 0", "%0:_(i32) = G_IMPLICIT_DEF"];
    for text in lines.map(function).iter().map(String::as_str).chain([NEWER]) {
        let refusal = mirpass(&["-run-pass=none"], &[text]);
        assert!(refusal.unsupported.is_some() && refusal.stderr.contains("22"), "{text}");
    }
}

/// The numbers are the ISA's encodings, with unused bits as llc 22 leaves them.
#[test]
fn a_mnemonic_stands_for_its_immediate() {
    for (cpu, newer, older) in [
        ("gfx803", "S_WAITCNT .Lgkmcnt_0", "S_WAITCNT 127"),
        ("gfx900", "S_WAITCNT .Lgkmcnt_0", "S_WAITCNT 49279"),
        ("gfx900", "S_WAITCNT .Vmcnt_17", "S_WAITCNT 20337"),
        ("gfx1030", "S_WAITCNT .Vmcnt_0", "S_WAITCNT 16240"),
        ("gfx1100", "S_WAITCNT .Vmcnt_0", "S_WAITCNT 1015"),
        ("gfx1100", "S_WAITCNT .Vmcnt_0_Expcnt_0_Lgkmcnt_0", "S_WAITCNT 0"),
        ("gfx1201", "S_WAITCNT_DEPCTR .SaSdst_0", "S_WAITCNT_DEPCTR 65438"),
        ("gfx1201", "S_WAIT_LOADCNT_DSCNT .Loadcnt_1_Dscnt_0", "S_WAIT_LOADCNT_DSCNT 256"),
        (
            "gfx900",
            "INLINEASM &x, sideeffect attdialect, clobber, implicit-def $vgpr1",
            "INLINEASM &x, 1, 12, implicit-def $vgpr1",
        ),
    ] {
        let compare = |older: &str| {
            let options = ["diff", "--llvm=22", &format!("-mcpu={cpu}")];
            mirpass(&options, &[&function(older), &function(newer)]).status
        };
        assert_eq!(compare(older), 0, "{newer}");
        assert_eq!(compare(&older.replacen(' ', " 1", 1).replace("1&x, 1", "&x, 0")), 1, "{newer}");
    }
}

#[test]
fn an_unknown_class_has_the_width_that_its_name_or_its_opcode_gives() {
    let live = |class: &str| {
        let load = format!("%0:{class} = GLOBAL_LOAD_DWORDX4 $vgpr0_vgpr1, 0, 0, implicit $exec");
        let text = function(&format!("{load}\n    S_NOP 0, implicit %0"));
        let report = mirpass(&["report", "--llvm=22", "-mcpu=gfx1100", "--format=json"], &[&text]);
        let report: serde_json::Value = serde_json::from_str(&report.stdout).unwrap();
        report["functions"][0]["max_live_vgprs"].as_u64()
    };
    assert_eq!(["vreg_128", "vreg_128_next_year", "quad"].map(live), [Some(4); 3]);
}

/// Text of [`NEWER`], what it becomes around a new word `@`, and whether the verdict depends on it.
const CHANGES: [(&str, &str, bool); 16] = [
    ("SCRATCH_STORE_DWORD_SADDR", "SCRATCH_@", true),
    ("SCRATCH_LOAD_DWORD_SADDR $sgpr32, 0", "SCRATCH_LOAD_DWORD_SADDR $sgpr32, .@, 0", true),
    ("SI_RETURN", "SI_RETURN_@", true),
    ("V_ADD_F32_e32", "V_@_e32", true),
    ("implicit $mode", "implicit $@", true),
    ("killed $vgpr0", "@ $vgpr0", true),
    ("nofpexcept", "@", true),
    ("Vmcnt", "@", true),
    ("V_ADD_F32_e32 1", "V_ADD_F32_e32 @(1, 2)", true),
    ("@f()", "@f() \"target-cpu\"=\"gfx11@\"", true),
    ("llvm_vector_offset", "@", false),
    ("amdgpu-thread-private", "@", false),
    ("from %stack.0", "from %stack.0, @ 3", false),
    ("align 16", "@ 16", false),
    ("minNumAGPRs", "@", false),
    ("type: spill-slot", "@: [ 1 ], type: spill-slot", false),
];

fn changed((old, new, _): (&str, &str, bool), word: &str) -> String {
    let at = new.rfind('@').unwrap();
    NEWER.replacen(old, &[&new[..at], word, &new[at + 1..]].concat(), 1)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 96,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_name_never_seen_is_kept(change in select(&CHANGES), word in "q[a-z0-9_]{3,12}") {
        let (text, other) = (changed(change, &word), changed(change, &format!("{word}x")));
        prop_assert_eq!(mirpass(&["diff"], &[&text, &text]).status, 0);
        let diff = mirpass(&["diff"], &[&text, &other]);
        prop_assert!(diff.status == 1 && diff.stdout.contains(&word), "{}", diff.stdout);

        let report = mirpass(&["report"], &[&text]);
        prop_assert!(report.status == 0 && report.stderr.contains(&word), "{}", report.stderr);
        let counts_vgprs = |line: &str| line.contains("VGPRs") && line.contains("56");
        // An unknown register may be of any bank.
        let is_countable = !change.1.contains("$@");
        prop_assert_eq!(report.stdout.lines().any(counts_vgprs), is_countable, "{}", report.stdout);

        let check = mirpass(&["check"], &[&text]);
        let is_unknown = check.stdout.contains("1 unknown") && check.stdout.contains(&word);
        prop_assert!(check.status == 0 && is_unknown == change.2, "{}", check.stdout);
    }

    #[test]
    fn a_file_cut_within_a_word_gets_a_located_error(place: Index) {
        let body = NEWER.find("    SCRATCH_STORE").unwrap()..NEWER.find("\n    SI_RETURN").unwrap();
        let end = body.start + place.index(body.len());
        let is_in_word = NEWER.as_bytes()[end - 1..=end].iter().all(u8::is_ascii_alphabetic);
        let is_in_directive = NEWER[..end].lines().last().unwrap().contains("CFI_INSTRUCTION ");
        let report = mirpass(&["report"], &[&NEWER[..end]]);
        let is_refused = report.status == 2 && report.stderr.contains("0.mir:");
        prop_assert!(is_refused || !is_in_word || is_in_directive, "{}", &NEWER[..end]);
    }
}
