//! `mirpass test` as a user meets it. FileCheck's own rules are tested in `mir-tests/filecheck`.

use std::fs;
use std::path::PathBuf;

use mirpass::{Captured, run_captured};
use tempfile::TempDir;

const LLC: &str = "llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none %s -o -";

const FUNCTION: &str = "\
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0
    ; The author's own remark.
    %0:vgpr_32 = COPY $vgpr0
    %1:vgpr_32 = COPY %0
    S_ENDPGM 0, implicit %1
...
";

const CHECKS: &str = "    ; CHECK-LABEL: name: f
    ; CHECK: liveins: $vgpr0
    ; CHECK-NEXT: {{  $}}
    ; CHECK-NEXT: [[COPY:%[0-9]+]]:vgpr_32 = COPY $vgpr0
    ; CHECK-NEXT: [[COPY1:%[0-9]+]]:vgpr_32 = COPY [[COPY]]
    ; CHECK-NEXT: S_ENDPGM 0, implicit [[COPY1]]
";

/// A folder of tests, with a space in its name.
struct Suite(TempDir);

impl Suite {
    fn of(files: &[(&str, &str)]) -> Self {
        let suite = Self(TempDir::with_prefix("my tests").unwrap());
        for (name, text) in files {
            fs::create_dir_all(suite.path(name).parent().unwrap()).unwrap();
            fs::write(suite.path(name), text).unwrap();
        }
        suite
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn run(&self, options: &[&str]) -> Captured {
        let words = ["mirpass", "test", "-v", self.0.path().to_str().unwrap()]
            .into_iter()
            .chain(options.iter().copied());
        run_captured(&words.map(String::from).collect::<Vec<_>>(), "")
    }
}

fn with_checks(checks: &str) -> String {
    format!(
        "# RUN: {LLC} | FileCheck %s\n{}",
        FUNCTION.replace("    %0:", &format!("{checks}    %0:"))
    )
}

impl Suite {
    /// The first word of the report on one test.
    fn verdict(test: &str, options: &[&str]) -> String {
        let result = Self::of(&[("a.mir", test)]).run(options);
        let verdict = result.stdout.split(' ').next().unwrap();
        assert_eq!(result.status, u8::from(verdict == "FAIL"), "{test}\n{}", result.stdout);
        verdict.to_owned()
    }
}

/// `script` with each line made a comment.
fn comments(script: &str) -> String {
    script.lines().map(|line| format!("# {line}\n")).collect()
}

#[test]
fn run_lines_give_lits_verdicts() {
    let passing = [
        "RUN: echo a | \\\nRUN: count 1",
        "RUN: tr\\\nRUN:ue",
        "RUN:",
        "RUN: not false && not not true",
        "RUN: false || true",
        "RUN: echo a > %t; echo b >> %t\nRUN: count 2 < %t",
        "RUN: echo 'a | *' > %t.1\nRUN: echo \"a | *\" | diff - %t.1",
        "RUN: not mirpass -run-pass=none %t.missing 2>&1 >/dev/null | not count 0",
        "RUN: not mirpass -run-pass=none %t.missing >/dev/null 2>&1 | count 0",
        "RUN: echo a%{fs-sep}b %%{pathsep} | FileCheck %s\nCHECK: a{{.}}b %{pathsep}",
        "RUN: %if asserts %{ false %} %else %{ %if true %{ true %} %}",
        "DEFINE: %{do} = false\nREDEFINE: %{do} = true\nRUN: %{do}\nEND.\nRUN: false",
        "REQUIRES: amdgpu-{{.*}}\nXFAIL: asserts\nRUN: true",
    ];
    let failing = [
        "XFAIL: *\nRUN: true",
        "XFAIL: system-{{.+}}\nRUN: true",
        "REQUIRES: *\nRUN: true",
        "ALLOW_RETRIES: twice\nRUN: true",
        "RUN: false | true",
        "RUN: false\nRUN: true",
        "RUN: false && true",
        "RUN: not --crash false",
        "RUN: true;",
        "RUN: true \\",
        "RUN: true \\\nDEFINE: %{a} = b\nRUN: true",
        "RUN: true\r(with old line endings)",
        "DEFINE: %{a} = false\nDEFINE: %{a} = true\nRUN: %{a}",
        "REDEFINE: %{a} = true\nRUN: %{a}",
        "DEFINE: %{1} = true\nRUN: %{1}",
        "RUN: echo a -1 | FileCheck %s --implicit-check-not -1\nCHECK: a",
        "RUN: echo a | FileCheck %s --check-prefix=A,B\nA: a\nB-NOT: b",
        "RUN: echo a | FileCheck %s --allow-empty=yes\nCHECK: a",
        "RUN: echo a | FileCheck %s -D X=a\nCHECK: a",
        "no line says what to run",
    ];
    let unsupported = [
        "REQUIRES: asserts\nRUN: true",
        "UNSUPPORTED: !asserts\nRUN: true",
        "XFAIL: x86-registered-target\nRUN: true",
        "RUN: false\nRUN: opt -S %s",
        "RUN: not cat %t.*",
        "RUN: not cat a.mir",
        "RUN: cat - < %s",
        "RUN: echo $HOME",
        "RUN: echo %{of-a-config}",
        "RUN: echo a > /dev/stderr",
        "RUN: echo a > %t | cat %t",
        "RUN: not cat %t.missing 2>&1 | count 1",
        "RUN: not FileCheck --no-such-option %s",
        "RUN: echo a | not FileCheck %s\nCHECK: {{(((a{255}){255}){255})}}",
        "RUN: mirpass test %s",
    ];
    for (verdict, scripts) in [
        ("PASS", &passing[..]),
        ("XFAIL", &["XFAIL: *\nRUN: false"]),
        ("FAIL", &failing),
        ("UNSUPPORTED", &unsupported),
    ] {
        for script in scripts {
            assert_eq!(Suite::verdict(script, &[]), verdict, "{script}");
        }
    }
}

/// Each PASS and FAIL is what lit gives with llc 22.
#[test]
fn the_word_llc_has_llcs_defaults_and_ways_to_fail() {
    let sound = FUNCTION;
    let unreadable = &FUNCTION.replace("S_ENDPGM", "S_END");
    let unverified = &FUNCTION.replace("liveins: $vgpr0", "");
    let with_module = &format!("--- |\n  define void @f() {{ret void}}\n...\n{FUNCTION}");
    let cases = [
        ("PASS", "%{llc} %s -o - | FileCheck %s", sound),
        ("PASS", "%{llc} -x mir < %s 2>&1 | FileCheck %s", sound),
        ("PASS", "%{llc} %s -o /dev/stdout | FileCheck %s", sound),
        ("PASS", "cat %s > %t.mir && %{llc} %t.mir && FileCheck %s < %t.s", sound),
        ("PASS", "not %{llc} %s.missing", sound),
        ("PASS", "not %{llc} %s -o -", unreadable),
        ("PASS", "not --crash %{llc} %s -o -", unverified),
        ("FAIL", "%{llc} %s | FileCheck %s", sound),
        ("FAIL", "%{llc} -o - < %s", sound),
        ("FAIL", "%{llc} %s -o - --check", sound),
        ("FAIL", "%{llc} %s -o - -passes=prolog-epilog", sound),
        ("FAIL", "llc -run-pass=none %s -o -", sound),
        ("FAIL", "%{llc} %s -o -", sound.trim_end()),
        ("FAIL", "%{llc} %s -o -", &sound.replace("    %", "\t%")),
        ("FAIL", "not --crash %{llc} %s.missing", sound),
        ("FAIL", "not --crash %{llc} %s -o -", unreadable),
        ("FAIL", "not %{llc} %s -o -", unverified),
        ("FAIL", "echo > %t; not %{llc} %s -o %t; cat %t", unreadable),
        ("UNSUPPORTED", "not %{llc} %s -o - -run-pass=prologepilog", sound),
        ("UNSUPPORTED", "%{llc} %s -o - -run-pass=prologepilog || true", sound),
        ("UNSUPPORTED", "not %{llc} %s -o - 2>&1 | not count 0", unreadable),
        ("UNSUPPORTED", "not %{llc} %s -o - -mcpu=gfx9999", sound),
        ("UNSUPPORTED", "not %{llc} %s -o - -run-pass=greedy", sound),
        ("UNSUPPORTED", "not %{llc} %s -o - @%t", sound),
        ("UNSUPPORTED", "%{llc} %s -o - -stress-regalloc=2\nXFAIL: *", sound),
        ("UNSUPPORTED", "%{llc} %s -o - -mattr=+xnack 2>&1 | FileCheck %s", sound),
        ("UNSUPPORTED", "%{llc} %s -o - -mtriple=amdgpu11.00", sound),
        ("UNSUPPORTED", "%{llc} %s -o - -run-pass=prolog-epilog", sound),
        ("UNSUPPORTED", "llc -mtriple=amdgcn %s -o - -passes=prologepilog", sound),
        ("UNSUPPORTED", "llc-99 -mtriple=amdgcn %s -o - -run-pass=none", sound),
        ("UNSUPPORTED", "%{llc} %s -o %T/a", sound),
        ("UNSUPPORTED", "%{llc} %s -o - | FileCheck %s\nCHECK: define void @f() #0", sound),
        ("UNSUPPORTED", "%{llc} %s -o -", "name: &n f\nalignment: *n\n"),
        ("UNSUPPORTED", "%{llc} %s -o - | FileCheck %s\nCHECK: {ret void}", with_module),
        ("UNSUPPORTED", "%{llc} %s -o - | FileCheck %s\nCHECK-NOT: ModuleID", sound),
    ];
    for (verdict, line, input) in cases {
        let llc = "DEFINE: %{llc} = llc -mtriple=amdgcn -mcpu=gfx900 -run-pass=none";
        let test = comments(&format!("{llc}\nRUN: {line}\nCHECK: S_ENDPGM")) + input;
        assert_eq!(Suite::verdict(&test, &["--llvm=22"]), verdict, "{line}");
    }
}

#[test]
fn the_word_mirpass_keeps_its_own_defaults() {
    let test = comments("RUN: mirpass -run-pass=none < %s | FileCheck %s\nCHECK: noPhis");
    // llc would refuse the last line, which has no end.
    assert_eq!(Suite::verdict(&(test + FUNCTION.trim_end()), &["--llvm=22"]), "PASS");
}

#[test]
fn no_guess_at_the_release_fails_a_test_or_goes_unsaid() {
    let report = |line: &str, check: &str| {
        let test = comments(&format!("RUN: {line} | FileCheck %s\n{check}")) + FUNCTION;
        let result = Suite::of(&[("a.mir", &test)]).run(&[]);
        (result.stdout.split(' ').next().unwrap().to_owned(), result.stdout)
    };
    let folding = &LLC.replace("none", "si-fold-operands");
    for (line, check, verdict, words) in [
        (LLC, "CHECK-NOT: noPhis", "PASS", "passes as LLVM 18, 19; fails as LLVM 20, 21, 22"),
        (LLC, "CHECK: noPhis", "UNSUPPORTED", "passes as LLVM 20, 21, 22; fails as LLVM 18, 19"),
        (&LLC.replace("llc", "mirpass"), "CHECK: noPhis", "UNSUPPORTED", "--llvm=N"),
        (folding, "CHECK: S_WAITCNT", "UNSUPPORTED", "fails as LLVM 22; cannot run as LLVM 18"),
        (LLC, "CHECK: S_WAITCNT", "FAIL", "expected string not found"),
    ] {
        let (word, text) = report(line, check);
        assert!(word == verdict && text.contains(words), "{line}, {check}: {text}");
    }
    let newer = format!("# RUN: {LLC}\n{}", FUNCTION.replace("S_ENDPGM", "S_OF_NEXT_YEAR"));
    assert_eq!(Suite::verdict(&newer, &[]), "UNSUPPORTED");
    assert_eq!(Suite::verdict(&newer, &["--llvm=22"]), "FAIL");
}

#[test]
#[cfg(unix)]
fn the_search_skips_what_lit_skips() {
    let suite = Suite::of(&[("a.mir", "RUN: true"), (".b.mir", ""), ("Output/c.mir", "")]);
    std::os::unix::fs::symlink("me@host.1", suite.path(".#a.mir")).unwrap();
    assert!(suite.run(&[]).stdout.contains("1 passed, 0 failed in "));
}

#[test]
fn control_characters_reach_neither_the_terminal_nor_junit() {
    let suite =
        Suite::of(&[("a.mir", "RUN: false '\x1b[2J\u{ffff}\u{9b}'"), ("b.mir", "RUN: \x07")]);
    let result = suite.run(&["--color=always", "--junit", suite.path("j.xml").to_str().unwrap()]);
    for text in [result.stdout, suite.read("j.xml")] {
        assert!(text.contains("␛[2J") && !text.contains(['\x07', '\u{ffff}', '\u{9b}']), "{text}");
    }
}

/// A suite with one test, and beside it an `llc` that lacks the lines which match `dropped`.
#[cfg(unix)]
fn with_llc(test: &str, dropped: &str) -> (Suite, String) {
    let script = format!(
        "case \"$1\" in\n\
         --version) echo 'LLVM version 22.1.0, built with assertions'; exit;;\n\
         -abort) kill -KILL $$;;\n\
         -speak) echo out; echo err >&2; echo out; exit;;\n\
         esac\n\
         '{}' --llvm=22 \"$@\" | grep -v '{dropped}'\n",
        env!("CARGO_BIN_EXE_mirpass")
    );
    let suite = Suite::of(&[("a.mir", test), ("llc.sh", &format!("#!/bin/sh\n{script}"))]);
    // Were it written by this process, a child of another test could still hold it open.
    let (from, to) = (suite.path("llc.sh"), suite.path("llc"));
    assert!(std::process::Command::new("install").args([&from, &to]).status().unwrap().success());
    (suite, format!("--llc={}", to.display()))
}

#[test]
#[cfg(unix)]
fn the_users_llc_runs_the_lines_and_gives_the_checks() {
    let script = "REQUIRES: asserts\nRUN: not --crash llc -abort\n\
                  RUN: llc -speak 2>&1 | sed s/err/ERR/ | FileCheck %s\n\
                  CHECK: out\nCHECK: ERR\nCHECK: out";
    let (suite, llc) = with_llc(script, "nothing");
    assert!(suite.run(&[&llc]).stdout.starts_with("PASS"));
    let (suite, llc) = with_llc("RUN: not llc -abort", "nothing");
    assert!(suite.run(&[&llc]).stdout.contains("llc crashed"));
    assert_eq!(suite.run(&["--llc", suite.path("missing").to_str().unwrap()]).status, 2);

    let (suite, llc) = with_llc(&with_checks(""), "S_ENDPGM");
    assert_eq!(suite.run(&[&llc, "--update"]).status, 0);
    assert_eq!(suite.read("a.mir"), with_checks(&CHECKS[..CHECKS.rfind("    ;").unwrap()]));
}

#[test]
#[cfg(unix)]
fn a_broken_frame_fails_a_test_whose_checks_pass() {
    let test = comments("RUN: llc -run-pass prologepilog %s -o - | FileCheck %s\nCHECK: SI_RETURN")
        + include_str!("../examples/spill.mir");
    let (suite, llc) = with_llc(&test, "nothing");
    assert!(suite.run(&[&llc, "--check", "--strict"]).stdout.contains("1 proved, 0 unknown"));
    let (suite, llc) = with_llc(&test, "vgpr40 = SCRATCH_LOAD");
    assert_eq!(suite.run(&[&llc]).status, 0);
    let result = suite.run(&[&llc, "--check"]);
    assert!(result.status == 1 && result.stdout.contains("$vgpr40"), "{}", result.stdout);
}

#[test]
fn what_is_past_a_limit_is_refused_by_name() {
    let check =
        |pattern: &str| format!("RUN: echo {} | FileCheck %s\nCHECK: {pattern}", "a".repeat(100));
    let lines = |count, line: fn(usize) -> String| (0..count).map(line).collect::<String>();
    let cases = [
        (
            check(&format!("{{{{{}a{}}}}}", "(".repeat(10_000), ")".repeat(10_000))),
            "nest more than 50 deep",
        ),
        (check(&format!("{{{{{}}}}}", "a".repeat(70_000))), "longer than 65536 bytes"),
        (check("{{(a{256})}}"), "counts from 0 to 255"),
        (check("{{(((a{255}){255}){255})}}"), "too large"),
        (check(&lines(200, |n| format!("{{{{(a{{100}}){{200}}|{n}}}}}"))), "more than 64 MiB"),
        (check(&format!("[[#{}1]]", "(".repeat(10_000))), "at most 256 operands"),
        (
            format!("RUN: FileCheck %s{}", lines(300, |n| format!(" --check-prefix=P{n}"))),
            "at most 256 prefixes",
        ),
        (format!("REQUIRES: {}a\nRUN: true", "!(".repeat(10_000)), "nests more than 64 deep"),
        (lines(300, |n| format!("DEFINE: %{{a{n}}} = x\n")), "at most 256 substitutions"),
        (
            lines(60, |n| format!("DEFINE: %{{a{}}} = %{{a{n}}} %{{a{n}}}\n", n + 1))
                + "RUN: %{a60}",
            "more than 4 MiB",
        ),
    ];
    for (script, refusal) in cases {
        let result = Suite::of(&[("a.mir", &script)]).run(&["--strict"]);
        assert!(
            result.status == 1 && result.stdout.contains(refusal),
            "{refusal}: {:.300}",
            result.stdout
        );
    }
}

#[test]
fn spoiling_any_check_fails_at_its_line() {
    let test = with_checks(CHECKS);
    assert_eq!(Suite::of(&[("a.mir", &test)]).run(&[]).status, 0);
    for (line, number) in test.lines().zip(1..).filter(|(line, _)| line.contains("; CHECK")) {
        let result = Suite::of(&[("a.mir", &test.replace(line, &format!("{line}x")))]).run(&[]);
        assert_eq!(result.status, 1, "{line}");
        assert!(result.stdout.contains(&format!("a.mir:{number}:")), "{}", result.stdout);
    }
}

#[test]
fn a_run_lines_own_release_comes_before_the_commands() {
    let test = |tool: &str| {
        format!("# RUN: {} | FileCheck %s\n# CHECK: noPhis\n{FUNCTION}", LLC.replace("llc", tool))
    };
    let suite = Suite::of(&[
        ("a.mir", &test("llc")),
        ("b.mir", &test("llc-22")),
        ("c.mir", &test("mirpass --llvm=22")),
    ]);
    assert!(suite.run(&["--llvm=19"]).stdout.contains("2 passed, 1 failed"));
    assert!(suite.run(&["--llvm=20"]).stdout.contains("3 passed, 0 failed"));
}

#[test]
fn summary_and_junit_count_each_verdict() {
    let suite = Suite::of(&[
        ("pass.mir", "RUN: true"),
        ("deep/<fail>.mir", "RUN: false"),
        ("lack.mir", "RUN: opt"),
        ("Inputs/data.mir", ""),
        ("notes.txt", ""),
    ]);
    let result = suite.run(&["--junit", suite.path("out.xml").to_str().unwrap()]);
    assert!(result.stdout.contains("lack.mir: needs `opt`"), "{}", result.stdout);
    assert!(result.stdout.contains("1 passed, 1 failed, 1 unsupported in "));
    let xml = suite.read("out.xml");
    assert!(xml.contains(r#"tests="3""#) && xml.contains(r#"failures="1""#), "{xml}");
    assert!(xml.contains("&lt;fail&gt;.mir") && xml.contains("<skipped"), "{xml}");
    assert!(suite.run(&["--strict"]).stdout.contains("1 passed, 2 failed in "));
}

#[test]
fn nothing_to_run_is_trouble() {
    assert_eq!(Suite::of(&[]).run(&[]).status, 2);
    assert_eq!(Suite::of(&[("a.mir", "RUN: true")]).run(&["no-such-folder"]).status, 2);
}

#[test]
fn update_writes_only_the_checks_and_only_once() {
    let as_saved_on_windows = |text: String| {
        format!("\u{feff}{}", text.replace('\n', "\r\n").trim_end_matches(['.', '\r', '\n']))
    };
    for save in [std::convert::identity, as_saved_on_windows] {
        for stale in ["", "    ; CHECK: stale\n    ;\n    ; CHECK-NOT: COPY\n"] {
            let suite = Suite::of(&[("a.mir", &save(with_checks(stale)))]);
            assert!(suite.run(&["--update"]).stdout.contains("1 passed, 0 failed, 1 updated"));
            assert_eq!(suite.read("a.mir"), save(with_checks(CHECKS)));
            assert!(suite.run(&["--update"]).stdout.contains("1 passed, 0 failed in "));
        }
    }
}

#[test]
fn update_shares_a_prefix_where_runs_agree() {
    let run = |cpu, prefixes| {
        format!("# RUN: {LLC} -mcpu={cpu} | FileCheck %s --check-prefixes={prefixes}\n")
    };
    let functions = "\
---
name: alike
body: |
  bb.0:
    S_BRANCH %bb.1
  bb.1:
    INLINEASM &\"; [[x]] {{y}}\", 1
    S_ENDPGM 0
---
name: unlike
body: |
  bb.0:
    INLINEASM &\"\", 1
    $vgpr0 = V_CNDMASK_B32_e32 0, undef $vgpr0, implicit undef $vcc, implicit $exec
";
    let runs = run("gfx900", "W64,ALL") + &run("gfx1100", "W32,ALL");
    let suite = Suite::of(&[("a.mir", &(runs + functions))]);
    assert_eq!(suite.run(&["--update", "--llvm=21"]).status, 0);
    let updated = suite.read("a.mir");
    let labels: Vec<_> =
        updated.lines().filter(|line| line.contains("-LABEL") || line.trim() == ";").collect();
    assert_eq!(
        labels,
        [
            "  ; ALL-LABEL: name: alike",
            "    ; W64-LABEL: name: unlike",
            "    ;",
            "    ; W32-LABEL: name: unlike"
        ]
    );

    let clash = run("gfx900", "ALL") + &run("gfx1100", "ALL") + functions;
    let suite = Suite::of(&[("a.mir", &clash)]);
    assert!(
        suite.run(&["--update", "--llvm=21"]).stdout.contains("give different code for `unlike`")
    );
    assert_eq!(suite.read("a.mir"), clash);
}

#[test]
fn update_leaves_a_test_whose_tool_fails() {
    let broken = with_checks(CHECKS).replace("S_ENDPGM 0, implicit %1", "S_END");
    let suite = Suite::of(&[("a.mir", &broken)]);
    assert_eq!(suite.run(&["--update"]).status, 1);
    assert_eq!(suite.read("a.mir"), broken);
}

#[test]
fn update_refuses_what_it_would_spoil() {
    let run = format!("# RUN: {LLC} | FileCheck %s\n");
    let by_release = format!(
        "{run}name: f\nbody: |\n  bb.0:\n    %0:_(s32) = COPY $vgpr0\n    \
         %1:_(s32) = disjoint G_OR %0, %0\n"
    );
    let shared =
        format!("# RUN: echo S_ENDPGM | FileCheck %s\n{}", with_checks("    ; CHECK: S_END\n"));
    for (test, release, cause) in [
        (by_release, None, "--llvm=N"),
        (format!("# NOTE: UTC_ARGS: --filter COPY\n{run}{FUNCTION}"), Some(22), "`--filter`"),
        (format!("# autogenerated by another.py\n{run}{FUNCTION}"), Some(22), "another script"),
        (format!("{run}# CHECK: stackSize: 4000\n{FUNCTION}"), Some(22), "would then fail"),
        (shared, Some(22), "would then fail"),
    ] {
        let suite = Suite::of(&[("a.mir", &test)]);
        let release = release.map_or("-j1".to_owned(), |number| format!("--llvm={number}"));
        let result = suite.run(&["--update", &release]);
        assert!(result.status == 1 && result.stdout.contains(cause), "{cause}: {}", result.stdout);
        assert_eq!(suite.read("a.mir"), test);
    }
}

#[test]
fn update_keeps_or_quotes_what_a_person_wrote() {
    let trailer = "# CHECK-NOT: S_WAITCNT\n# CHECK: {{.*}}\n";
    let suite = Suite::of(&[("a.mir", &(with_checks("    ; CHECK-NOT: S_NOP\n") + trailer))]);
    assert!(suite.run(&["--update"]).stdout.contains("dropped line 9: ; CHECK-NOT: S_NOP"));
    assert_eq!(suite.read("a.mir"), with_checks(CHECKS) + trailer);

    let suite = Suite::of(&[("a.mir", &with_checks(&CHECKS.replace("PGM 0", "PGM 1")))]);
    let report = suite.run(&["--update"]).stdout;
    assert!(report.contains("replaced: 1") && !report.contains("dropped"), "{report}");
}

#[test]
fn update_spells_checks_as_that_releases_script() {
    let body = "  bb.0: ; entry\n    %0:_(s32) = COPY $vgpr0\n  bb.1:\n    \
                %1:_(s32) = disjoint G_OR %0, %0\n";
    let test = format!("# RUN: {LLC} | FileCheck %s\nname: f\nbody: |\n{body}");
    for (release, register) in [("--llvm=19", "%1"), ("--llvm=22", "[[OR:%[0-9]+]]")] {
        let suite = Suite::of(&[("a.mir", &test)]);
        assert_eq!(suite.run(&["--update", release]).status, 0);
        let updated = suite.read("a.mir");
        let expected = format!("CHECK-NEXT: bb.1:\n  ; CHECK-NEXT:   {register}:_(s32) = disjoint");
        assert!(updated.contains(&expected), "{updated}");
    }
}
