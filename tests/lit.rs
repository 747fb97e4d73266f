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

#[test]
fn run_lines_give_lits_verdicts() {
    let cases = [
        ("PASS", "RUN: echo a | \\\nRUN: count 1"),
        ("PASS", "RUN: not false && not not true"),
        ("PASS", "RUN: false || true"),
        ("PASS", "RUN: echo a > %t; echo b >> %t\nRUN: count 2 < %t"),
        ("PASS", "RUN: echo 'a | b' > %t.1\nRUN: echo \"a | b\" | diff - %t.1"),
        ("PASS", "RUN: not cat %t.missing 2>&1 | count 1"),
        ("PASS", "RUN: not cat %t.missing 2>&1 >/dev/null | count 1"),
        ("PASS", "RUN: not cat %t.missing >/dev/null 2>&1 | count 0"),
        ("PASS", "RUN: echo x | not --crash llc -run-pass=none 2> %t\nRUN: not count 0 < %t"),
        ("PASS", "DEFINE: %{do} = false\nREDEFINE: %{do} = true\nRUN: %{do}\nEND.\nRUN: false"),
        ("PASS", "REQUIRES: amdgpu-registered-target\nXFAIL: asserts\nRUN: true"),
        ("XFAIL", "XFAIL: *\nRUN: false"),
        ("FAIL", "XFAIL: *\nRUN: true"),
        ("FAIL", "RUN: false | true"),
        ("FAIL", "RUN: false\nRUN: true"),
        ("FAIL", "RUN: false && true"),
        ("FAIL", "RUN: true \\"),
        ("FAIL", "RUN: true\r(with old line endings)"),
        ("FAIL", "no line says what to run"),
        ("UNSUPPORTED", "REQUIRES: asserts\nRUN: true"),
        ("UNSUPPORTED", "UNSUPPORTED: !asserts\nRUN: true"),
        ("UNSUPPORTED", "RUN: false\nRUN: opt -S %s"),
        ("UNSUPPORTED", "RUN: not llc -run-pass=greedy %s"),
        ("UNSUPPORTED", "XFAIL: *\nRUN: llc -run-pass=none -stress-regalloc=2 %s"),
        ("UNSUPPORTED", "RUN: not FileCheck --no-such-option %s"),
        ("UNSUPPORTED", "RUN: mirpass test %s"),
    ];
    for (verdict, script) in cases {
        let result = Suite::of(&[("a.mir", script)]).run(&[]);
        assert_eq!(result.stdout.split(' ').next(), Some(verdict), "{script}\n{}", result.stdout);
        assert_eq!(result.status, u8::from(verdict == "FAIL"), "{script}");
    }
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
    let as_saved_on_windows =
        |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n").trim_end());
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
