//! `validate --llc`, with a script in llc's place.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::PermissionsExt;

use assert_cmd::Command;
use assert_cmd::cargo::cargo_bin;
use serde_json::Value;
use tempfile::TempDir;

/// Its pipeline doubles `$vgpr0`. `fold` keeps that, then breaks it on its second run; `hidden` is a
/// pass at which it cannot stop. The variable `END` is the last thing that the whole compile does.
const LLC: &str = r#"#!/bin/sh
state() {
  printf 'name: f\nbody: |\n  bb.0:\n    $vgpr0 = %s, implicit $exec\n' "$1"
  echo '    SI_RETURN implicit $vgpr0'
}
sum='V_ADD_U32_e32 $vgpr0, $vgpr0' shift='V_LSHLREV_B32_e32 1, $vgpr0'
case "$*" in
  --version) echo 'LLVM version 22.1.0' ;;
  *-print-changed*)
    for pass in amdgpu-isel finalize-isel fold hidden fold; do
      echo "*** IR Dump After Some Pass ($pass) on f ***" >&2
    done
    eval "$END" ;;
  *-stop-after=finalize-isel,0*) state "$sum" ;;
  *-stop-after=fold,0*) state "$shift" ;;
  *-stop-before=fold,1*) state "${HIDDEN:-$shift}" ;;
  *-stop-after=fold,1*) state "${LAST:-$sum}" ;;
  *) exit 1 ;;
esac
"#;

const WRONG: &str = "V_LSHLREV_B32_e32 2, $vgpr0";

struct Bench(TempDir);

impl Bench {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("llc"), LLC).unwrap();
        fs::set_permissions(folder.path().join("llc"), fs::Permissions::from_mode(0o755)).unwrap();
        fs::write(folder.path().join("k.ll"), "").unwrap();
        Self(folder)
    }

    fn run(&self, variables: &[(&str, &str)], words: &[&str]) -> (i32, String, String) {
        let mut command = Command::new(cargo_bin!());
        command.current_dir(&self.0).envs(variables.iter().copied());
        command.args(["validate", "--llc=./llc", "-mcpu=gfx900", "k.ll"]).args(words);
        let output = command.output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
    }

    fn function(&self, variables: &[(&str, &str)]) -> Value {
        let (_, json, _) = self.run(variables, &["--format=json"]);
        serde_json::from_str::<Value>(&json).unwrap()["functions"][0].take()
    }
}

/// One test, since a script cannot be started while another thread's child holds it open to write.
#[test]
fn the_first_pass_that_breaks_a_function_is_named() {
    let bench = Bench::new();
    let (status, text, _) = bench.run(&[], &[]);
    assert!(status == 0 && text.contains("0 broken, 0 unknown"), "{text}");

    assert_eq!(bench.run(&[("LAST", WRONG)], &["--quiet"]), (1, String::new(), String::new()));
    assert_eq!(fs::read_dir(&bench.0).unwrap().count(), 2, "--quiet saves nothing");

    let mine = bench.0.path().join("k.fold.before.mir");
    fs::write(&mine, "mine").unwrap();
    let found = bench.function(&[("LAST", WRONG)]);
    assert_eq!((&found["pass"], &found["instance"]), (&"fold".into(), &1.into()));
    assert_eq!(
        (&found["or_earlier"], &found["before"]),
        (&false.into(), &"k.fold-2.before.mir".into())
    );
    assert_eq!(fs::read_to_string(mine).unwrap(), "mine");

    assert_eq!(bench.function(&[("HIDDEN", WRONG), ("LAST", WRONG)])["or_earlier"], true);

    let (status, text, errors) = bench.run(&[("END", "kill -ABRT $$")], &[]);
    assert!(status == 2 && text.contains("fold,1") && errors.contains("crashed"), "{errors}");

    let (status, _, errors) = bench.run(&[], &["--only=fodl"]);
    assert!(status == 2 && errors.contains("no pass 'fodl'"), "{errors}");
}
