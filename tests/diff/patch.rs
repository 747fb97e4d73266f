//! Whole patches, from folders and from git, and mirpass as git's external diff.

use std::fs;
use std::path::Path;
use std::process::Command;

use serde_json::{Value, json};

use crate::{edited, json, mirpass};

const MIRPASS: &str = env!("CARGO_BIN_EXE_mirpass");

fn kernel(name: &str, code: &[&str]) -> String {
    let checks: String = code.iter().map(|line| format!("; CHECK-NEXT:    {line}\n")).collect();
    format!(
        "; RUN: llc -mtriple=amdgcn -mcpu=gfx900 < %s | FileCheck %s\n\
         define amdgpu_kernel void @{name}() {{\n; CHECK-LABEL: {name}:\n; CHECK: ; %bb.0:\n\
         {checks}; CHECK-NEXT:    s_endpgm\n  ret void\n}}\n"
    )
}

const MIR: &str = "\
# DEFINE: %{cpu} = gfx900
# RUN: llc -mtriple=amdgcn -mcpu=%{cpu} -run-pass=none %s -o - | FileCheck %s
--- |
  define void @f() { ret void }
...
---
name: f
body: |
  bb.0:
    ; CHECK-LABEL: name: f
    ; CHECK: S_NOP 0
    ; CHECK-NEXT: S_ENDPGM 0
    S_NOP 0
    S_ENDPGM 0
...
";

/// Each file's name and its two versions. An empty version is not there.
fn files() -> Vec<(&'static str, [String; 2])> {
    let store = |name, register: &str| kernel(name, &[&format!("ds_write_b32 v0, {register}")]);
    let pair = |first: &str, second: &str| {
        let code =
            format!("v_mov_b32 {first}, 0|v_not_b32 {second}, {first}|ds_write_b32 v0, {second}");
        kernel("pair", &code.split('|').collect::<Vec<_>>())
    };
    vec![
        (
            "better.ll",
            [kernel("shrinks", &["s_nop 0", "s_nop 1"]), kernel("shrinks", &["s_nop 0"])],
        ),
        ("longer.ll", [kernel("grows", &[]), kernel("grows", &["s_waitcnt vmcnt(0)"])]),
        ("sub/worst.ll", [store("<b>|x", "v23"), store("<b>|x", "v50")]),
        ("renamed.ll", [pair("v1", "v2"), pair("v2", "v1")]),
        ("off.mir", [MIR.to_owned(), format!("# XFAIL: *\n{MIR}")]),
        ("new.ll", [String::new(), store("fresh", "v1")]),
        ("same.ll", [store("kept", "v1"), store("kept", "v1")]),
        ("broken.mir", [MIR.to_owned(), edited(MIR, "    S_NOP 0", "    S_NOP (")]),
        ("Pass.cpp", ["old\n".to_owned(), "new\n".to_owned()]),
    ]
}

fn write_side(folder: &Path, side: usize) {
    fs::create_dir_all(folder.join("sub")).unwrap();
    for (name, versions) in files().into_iter().filter(|(_, versions)| !versions[side].is_empty()) {
        fs::write(folder.join(name), &versions[side]).unwrap();
    }
}

fn on_folders(options: &[&str]) -> mirpass::Captured {
    let root = tempfile::tempdir().unwrap();
    let [old, new] = [0, 1].map(|side| {
        write_side(&root.path().join(side.to_string()), side);
        root.path().join(side.to_string()).display().to_string()
    });
    mirpass(&[options, &[&old, &new]].concat())
}

fn column(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|entry| entry[key].clone()).collect()
}

#[test]
fn a_patch_is_summed_up_worst_first() {
    let result = on_folders(&["--format=json"]);
    let patch = json(&result);
    assert_eq!((result.status, &patch["other_files"]), (1, &json!(["Pass.cpp"])));
    assert_eq!(
        column(&patch["tests"], "path"),
        json!([
            "off.mir",
            "sub/worst.ll",
            "longer.ll",
            "better.ll",
            "new.ll",
            "broken.mir",
            "renamed.ll"
        ])
    );
    assert_eq!(
        column(&patch["functions"], "name"),
        json!(["<b>|x", "grows", "shrinks", "fresh", "pair"])
    );
    let worst = &patch["functions"][0];
    assert_eq!([&worst["old"]["occupancy"], &worst["new"]["occupancy"]], [10, 4]);
    assert!(patch["tests"][5]["notes"][0].as_str().unwrap().contains("new side at 13:"));
    let only = json(&on_folders(&["--format=json", "--function=gr*"]));
    assert_eq!(column(&only["tests"], "path"), json!(["longer.ll"]));
}

#[test]
fn every_form_folds_what_is_only_renamed_and_keeps_names_as_text() {
    let text = on_folders(&[]).stdout;
    assert!(
        text.starts_with("different: 6 tests changed, 1 only renamed, 1 other file;"),
        "{text}"
    );
    assert!(text.contains("XFAIL lines changed") && text.contains("10 -> 4 (-6)"), "{text}");
    assert!(text.contains("\nonly renamed: renamed.ll\n") && !text.contains("pair"), "{text}");
    let markdown = on_folders(&["--format=markdown"]).stdout;
    assert!(markdown.contains("`<b>\\|x [CHECK]` | **24 → 51 (+27)** |"), "{markdown}");
    assert!(markdown.contains("<summary>1 test only renamed</summary>"), "{markdown}");
    let page = on_folders(&["--format=html"]).stdout;
    assert!(page.contains("<mark>v50</mark>") && page.contains("# XFAIL: *"), "{page}");
    assert!(page.contains("<summary>1 test only renamed</summary>") && !page.contains("<b>|"));
}

struct Repository(tempfile::TempDir);

impl Repository {
    /// None where git is not installed.
    fn new() -> Option<Self> {
        Command::new("git").arg("--version").output().ok()?;
        let repository = Self(tempfile::tempdir().unwrap());
        repository.git(&["init", "-q"]);
        Some(repository)
    }

    fn run(&self, program: &str, arguments: &[&str]) -> (Option<i32>, String) {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(self.0.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        let output = command.env_remove("GIT_DIR").env_remove("GIT_INDEX_FILE").output().unwrap();
        (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
    }

    fn git(&self, arguments: &[&str]) -> String {
        let driver = format!("diff.external='{MIRPASS}' diff");
        let settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", &driver];
        let (status, output) = self.run("git", &[&settings, arguments].concat());
        assert_eq!(status, Some(0), "{output}");
        output
    }

    fn commit(&self) {
        self.git(&["add", "-A"]);
        self.git(&["commit", "-qm", "step"]);
    }
}

#[test]
fn a_range_of_commits_gives_what_the_folders_give() {
    let expected = json(&on_folders(&["--format=json"]));
    let Some(repository) = Repository::new() else { return };
    let summary = |arguments: &[&str]| -> Value {
        let (_, output) =
            repository.run(MIRPASS, &[&["diff", "--format=json"], arguments].concat());
        serde_json::from_str(&output).unwrap_or_else(|_| panic!("{output}"))
    };
    write_side(repository.0.path(), 0);
    repository.commit();
    write_side(repository.0.path(), 1);
    repository.git(&["add", "--intent-to-add", "."]);
    assert_eq!(summary(&["--git", "HEAD"])["functions"], expected["functions"]);
    repository.commit();
    let range = summary(&["HEAD~..HEAD"]);
    assert_eq!(
        [&range["tests"], &range["functions"]],
        [&expected["tests"], &expected["functions"]]
    );
    assert_eq!(
        column(&summary(&["--git=HEAD~..", "sub"])["tests"], "path"),
        json!(["sub/worst.ll"])
    );
    let (status, message) = repository.run(MIRPASS, &["diff", "--git", "absent..HEAD"]);
    assert!(status == Some(2) && message.contains("absent"), "{message}");
}

#[test]
fn as_gits_driver_it_shows_every_change_outside_the_functions() {
    let Some(repository) = Repository::new() else { return };
    let path = repository.0.path().join("-dash.mir");
    fs::write(&path, MIR).unwrap();
    repository.commit();
    let changes = [
        (format!("{MIR}# XFAIL: *\n"), "+ # XFAIL: *"),
        (format!("# REQUIRES: asserts\n{MIR}"), "+ # REQUIRES: asserts"),
        (edited(MIR, "gfx900", "gfx1100"), "+ # DEFINE: %{cpu} = gfx1100"),
        (edited(MIR, "| FileCheck %s", "| FileCheck %s || true"), "|| true"),
        (edited(MIR, "    S_NOP 0", "    S_NOP 0 ; UNSUPPORTED: true"), "+ ; UNSUPPORTED: true"),
        (edited(MIR, "CHECK: S_NOP 0", "CHECK: S_NOP 0 XFAIL: *"), "; CHECK: S_NOP 0 XFAIL"),
        (edited(MIR, "CHECK-NEXT:", "CHECK:"), "+ CHECK: S_ENDPGM 0"),
        (edited(MIR, "CHECK-NEXT:", "CHEKC-NEXT:"), "CHEKC"),
        (edited(MIR, "ret void", "unreachable"), "unreachable"),
        (edited(MIR, "    S_NOP 0", "    S_NOP 1"), "+     S_NOP 1"),
        (MIR.replace('\n', "\r\n"), "CRLF"),
        (MIR.trim_end().to_owned(), "no newline"),
    ];
    for (text, shown) in changes {
        fs::write(&path, text).unwrap();
        let output = repository.git(&["diff"]);
        assert!(output.starts_with("different") && output.contains(shown), "{shown}: {output}");
    }
    fs::write(&path, MIR).unwrap();
    repository.git(&["update-index", "--chmod=+x", "--", "-dash.mir"]);
    let output = repository.git(&["diff", "--cached"]);
    assert!(output.starts_with("different") && output.contains("+ (mode 100755)"), "{output}");
}
