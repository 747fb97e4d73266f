//! The default is right code: what `mir-tests/faults` cannot say a file at a time.

use std::fs;

use mirpass::{Captured, run_captured};

fn run(program: &str, words: &[&str], stdin: &str) -> Captured {
    let command: Vec<_> = [program].iter().chain(words).map(|&word| word.to_owned()).collect();
    run_captured(&command, stdin)
}

/// The inputs on which `check` finds llc's code broken, each with the target of its first RUN line.
#[test]
fn every_fault_that_check_finds_in_llc_is_mended() {
    for entry in fs::read_dir("mir-tests/check/llc").unwrap() {
        let path = entry.unwrap().path().display().to_string();
        let text = fs::read_to_string(&path).unwrap();
        let first_line = text.lines().next().unwrap().split(' ');
        let target: Vec<_> = first_line.filter(|word| word.starts_with("-m")).collect();
        for release in ["--llvm=18", "--llvm=19", "--llvm=20", "--llvm=21", "--llvm=22"] {
            let lacks_convention = text.contains("gfx_whole_wave") && release != "--llvm=22";
            let is_exception = path.ends_with("chain-reload.mir") && release == "--llvm=18";
            if lacks_convention || is_exception {
                continue;
            }
            let rest = [release, "-run-pass=prologepilog", "-verify-machineinstrs", &path];
            let lowered =
                run("mirpass", &[&target, &rest[..], &["--check", "--strict"]].concat(), "");
            assert_eq!(lowered.status, 0, "{path} {release}: {}", lowered.stderr);
        }
    }
}

const WRITELANE: &str = "\
---
name: NAME
tracksRegLiveness: true
machineFunctionInfo: { stackPtrOffsetReg: '$sgpr32' }
body: |
  bb.0:
    liveins: $vgpr0
    $vgpr0 = V_WRITELANE_B32 1, 9, $vgpr0
    SI_RETURN implicit $vgpr0
...
";
const LOWER: [&str; 6] =
    ["-mtriple=amdgcn", "-mcpu=gfx1100", "-run-pass=prologepilog", "-x=mir", "-o", "-"];

#[test]
fn a_difference_is_told_once_a_kind_with_no_release_named() {
    let two = WRITELANE.replace("NAME", "f") + &WRITELANE.replace("NAME", "g");
    let lowered = run("mirpass", &LOWER, &two);
    assert_eq!(lowered.stdout.matches("SCRATCH_STORE_DWORD_SADDR $vgpr0").count(), 2);
    assert_eq!(lowered.stderr.matches("this differs from llc").count(), 1, "{}", lowered.stderr);
}

#[test]
fn the_option_and_the_names_of_llc_ask_for_its_faults() {
    let with_option = [&LOWER[..], &["--as-llc"]].concat();
    for (program, words) in [("mirpass", &with_option[..]), ("llc", &LOWER), ("llc-22", &LOWER)] {
        let lowered = run(program, words, WRITELANE);
        assert_eq!(lowered.status, 0, "{}", lowered.stderr);
        assert!(!lowered.stdout.contains("SCRATCH_STORE") && !lowered.stderr.contains("differs"));
    }
}

#[test]
fn the_chain_reload_of_llvm_18_stays_with_one_warning() {
    let input = "mir-tests/check/llc/chain-reload.mir";
    let words = ["--llvm=18", "-mcpu=gfx1100", "-run-pass=prologepilog", input];
    let (ours, llcs) =
        (run("mirpass", &words, ""), run("mirpass", &[&words[..], &["--as-llc"]].concat(), ""));
    assert!(ours.stdout == llcs.stdout && ours.stdout.contains("SCRATCH_LOAD_DWORD_SADDR $sgpr32"));
    assert_eq!(ours.stderr.matches("warning: this code is wrong").count(), 1, "{}", ours.stderr);
}
