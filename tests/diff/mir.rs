//! Two files of MIR: what the options set aside, the forms of output, and git's way of calling.

use std::fs;

use mirpass::{Captured, run_captured};
use serde_json::{Value, json};

const LOOP: &str = include_str!("../../mir-tests/diff/Inputs/loop.mir");

/// Runs `mirpass diff` with `OLD` and `NEW` among `words` standing for files that hold these texts.
fn run(words: &[&str], old: &str, new: &str) -> Captured {
    let folder = tempfile::tempdir().unwrap();
    let file = |name, text| {
        let path = folder.path().join(name);
        fs::write(&path, text).unwrap();
        path.display().to_string()
    };
    let fill = |word: &&str| match *word {
        "OLD" => file("old.mir", old),
        "NEW" => file("new.mir", new),
        word => word.to_owned(),
    };
    run_captured(
        &["llc-22", "diff", "-mcpu=gfx1100"].iter().chain(words).map(fill).collect::<Vec<_>>(),
        "",
    )
}

fn diff(options: &[&str], old: &str, new: &str) -> Captured {
    run(&[options, &["OLD", "NEW"]].concat(), old, new)
}

fn function(name: &str, body: &str) -> String {
    format!("---\nname: {name}\nbody: |\n  bb.0:\n    {body}\n    S_ENDPGM 0\n...\n")
}

#[test]
fn the_way_a_file_is_written_is_no_difference() {
    let printed = |options: &[&str]| {
        let words = [&["llc-22", "-mcpu=gfx1100", "-run-pass=none"], options].concat();
        run_captured(&words.into_iter().map(String::from).collect::<Vec<_>>(), LOOP).stdout
    };
    let respelled = [
        printed(&[]),
        printed(&["-simplify-mir"]),
        format!("\u{feff}{}", LOOP.replace('\n', "\r\n")),
        LOOP.replace(", implicit", " ,\timplicit").replace("  bb.1:", "\n  ; The loop.\n  bb.1:"),
        LOOP.replace("tracksRegLiveness: true\n", "").replace(
            "stack:\n  - { id: 0, size: 4",
            "tracksRegLiveness: yes\nstack:\n  - { size: 4, offset: 0, id: 0",
        ),
        LOOP.replace("$vgpr0, $vgpr1,", "$vgpr1, $vgpr0,").replace("%6", "%rest"),
    ];
    for text in respelled {
        let result = diff(&[], LOOP, &text);
        assert_eq!(result.status, 0, "{text}{}{}", result.stdout, result.stderr);
        assert!(result.stdout.starts_with("same: 1 function unchanged\n"));
    }
}

#[test]
fn each_option_sets_aside_its_own_change_and_no_other() {
    let renamed = LOOP
        .replace("$vgpr2_vgpr3", "$vgpr8_vgpr9")
        .replace("$vgpr0", "$vgpr7")
        .replace("$sgpr4", "$sgpr9");
    let changes = [
        ("liveness", LOOP.replace("killed ", "").replace("dead ", "").replace("undef ", "")),
        ("liveins", LOOP.replace("liveins: ", "liveins: $vgpr9, ")),
        (
            "memory",
            LOOP.replace("volatile ", "")
                .replace(" :: (load (s32) from %stack.0, addrspace 5)", ""),
        ),
        ("registers", renamed),
    ];
    for (own, text) in &changes {
        for (option, _) in &changes {
            assert_eq!(
                diff(&["--ignore", option], LOOP, text).status,
                u8::from(option != own),
                "{option} on {own}"
            );
        }
    }
}

#[test]
fn a_renaming_must_be_one_to_one_and_keep_tuples_whole() {
    let old = function("f", "$vgpr0_vgpr1 = COPY $vgpr2_vgpr3\n    $vgpr4 = COPY $vgpr1");
    for (copy, status) in [
        ("$vgpr9 = COPY $vgpr7", 0),
        ("$vgpr9 = COPY $vgpr6", 1),
        ("$vgpr2 = COPY $vgpr7", 1),
        ("$agpr9 = COPY $vgpr7", 1),
    ] {
        let new = function("f", &format!("$vgpr6_vgpr7 = COPY $vgpr2_vgpr3\n    {copy}"));
        assert_eq!(diff(&["--ignore=registers"], &old, &new).status, status, "{copy}");
    }
}

#[test]
fn json_lists_every_function_with_its_figures_and_changes() {
    let old = function("kept", "S_NOP 0")
        + &function("edited", "$vgpr1 = COPY $vgpr0")
        + &function("gone", "S_NOP 0");
    let new = function("edited", "$vgpr5 = COPY $vgpr0")
        + &function("kept", "S_NOP 0")
        + &function("come", "S_NOP 0");
    let result = diff(&["--format=json"], &old, &new);
    let json: Value = serde_json::from_str(&result.stdout).unwrap();
    assert_eq!(
        (result.status, &json["verdict"], &json["new"]["llvm"]),
        (1, &json!("different"), &json!(22))
    );
    let functions = json["functions"].as_array().unwrap();
    let verdicts: Value =
        functions.iter().map(|function| json!([function["name"], function["verdict"]])).collect();
    assert_eq!(
        verdicts,
        json!([["edited", "changed"], ["kept", "same"], ["come", "added"], ["gone", "removed"]])
    );
    assert_eq!([&functions[0]["old"]["vgprs"], &functions[0]["new"]["vgprs"]], [2, 6]);
    let change = json!({
        "kind": "changed", "part": "body", "block": "bb.0",
        "old": { "text": "$vgpr1 = COPY $vgpr0", "marked": ["$vgpr1"] },
        "new": { "text": "$vgpr5 = COPY $vgpr0", "marked": ["$vgpr5"] },
    });
    assert_eq!(functions[0]["changes"], json!([change]));
}

#[test]
fn html_keeps_the_users_text_as_text_and_folds_what_is_unchanged() {
    let file = |text: &str| {
        function("'<b>f'", &format!("{}INLINEASM &\"{text}\", 1", "S_NOP 0\n    ".repeat(9)))
    };
    let page = diff(&["--format=html"], &file("a"), &file("<script>")).stdout;
    assert!(page.starts_with("<!DOCTYPE html>"));
    assert!(!page.contains("<script") && !page.contains("<b>f"), "{page}");
    assert!(page.contains("<mark>&#38;&#34;&#60;script&#62;&#34;</mark>"), "{page}");
    assert!(page.contains("<summary>7 unchanged lines</summary>"), "{page}");
}

#[test]
fn trouble_names_the_side_and_the_place() {
    let result = diff(&[], LOOP, &LOOP.replace("V_SUB_U32_e32 %5", "V_SUB_U32_e32 %bb.9"));
    assert_eq!((result.status, &*result.stdout), (2, ""));
    assert!(result.stderr.contains("new.mir:38:36"), "{}", result.stderr);
    assert_eq!(run(&["OLD"], LOOP, LOOP).status, 2);
    assert_eq!(diff(&["--checks=ABSENT"], LOOP, LOOP).status, 2);
}

#[test]
fn git_gets_a_comparison_and_success_whatever_the_file() {
    let git = |name, old, texts: [&str; 2]| {
        let result =
            run(&[name, old, "1111", "100644", "NEW", "2222", "100644"], texts[0], texts[1]);
        assert_eq!(result.status, 0, "{}", result.stderr);
        result.stdout
    };
    let test = |run, check, code| {
        format!(
            "# RUN: {run} | FileCheck %s\n{}",
            function("f", &format!("; CHECK: S_NOP {check}\n    S_NOP {code}"))
        )
    };
    let changed = git("t.mir", "OLD", [&test("llc", 0, 0), &test("llc", 0, 1)]);
    assert!(
        changed.starts_with(
            "different: 1 function changed, 1 unchanged\n--- a/t.mir (LLVM 22)\n+++ b/t.mir"
        ),
        "{changed}"
    );
    assert!(!changed.contains("[CHECK]") && !changed.contains("outside"), "{changed}");
    assert!(git("t.mir", "/dev/null", ["", LOOP]).starts_with("different: 1 function added"));
    assert!(git("t.mir", "OLD", [LOOP, "name: [\n"]).contains("\n+name: [\n"));
    assert!(git("notes.txt", "OLD", ["a\n", "b\n"]).ends_with("-a\n+b\n"));
    let renamed = run(
        &["t.mir", "OLD", "1", "100644", "NEW", "2", "100644", "u.mir", "similarity index 100%\n"],
        LOOP,
        LOOP,
    );
    assert!(renamed.stdout.contains("+++ b/u.mir"), "{}", renamed.stdout);
}

#[test]
fn a_reschedule_is_told_from_a_change_and_shows_how_the_peak_moved() {
    let code = [
        "%0:vgpr_32 = V_MOV_B32_e32 0, implicit $exec",
        "%1:vgpr_32 = V_MOV_B32_e32 1, implicit $exec",
        "$vgpr0 = COPY %0",
        "$vgpr1 = COPY killed %1",
        "$vgpr0 = COPY $vgpr1",
    ];
    let in_order = |order: [usize; 5]| function("f", &order.map(|at| code[at]).join("\n    "));
    let old = in_order([0, 1, 2, 3, 4]);
    let result = diff(&[], &old, &in_order([0, 2, 1, 3, 4]).replace("killed ", ""));
    assert_eq!(result.status, 1);
    let peak = "@@ f: peak of live VGPRs\n- 2 after line 6: %1:vgpr_32 = V_MOV_B32_e32 1, \
                implicit $exec\n\
                + 1 after line 5: %0:vgpr_32";
    let text = result.stdout;
    assert!(
        text.contains("f: reordered; live VGPRs 2 -> 1 (-1)\n") && text.contains(peak),
        "{text}"
    );
    for order in [[0, 1, 2, 4, 3], [0, 1, 3, 4, 2]] {
        assert!(diff(&[], &old, &in_order(order)).stdout.contains("f: changed"), "{order:?}");
    }
}

#[test]
fn what_no_release_knows_is_compared_as_it_is_written() {
    let file = function("f", "%0:next_class = V_NEXT_OP $next_reg, .Mode_3");
    assert_eq!(diff(&[], &file, &file.replace("%0", "%7")).status, 0);
    for (old, new) in
        [("next_class", "other"), ("NEXT_OP", "OTHER"), ("next_reg", "other"), ("_3", "_4")]
    {
        let result = diff(&[], &file, &file.replace(old, new));
        assert!(result.status == 1 && result.stdout.contains(new), "{new}: {}", result.stderr);
    }
}

#[test]
fn many_functions_open_with_a_table_and_a_filter_picks_among_them() {
    let file = |step: usize| -> String {
        (0..7)
            .map(|at| function(&format!("f{at}"), &format!("$vgpr{} = COPY $vgpr0", 1 + at * step)))
            .collect()
    };
    let text = diff(&[], &file(0), &file(2)).stdout;
    let table: Vec<&str> = text.lines().skip(4).take(2).map(str::trim).collect();
    assert_eq!(table, ["VGPRs", "f6  2 -> 14 (+12)  changed"], "{text}");
    let only = |name| diff(&["--function", name], &file(0), &file(2)).status;
    assert_eq!([only("f0"), only("f1"), only("g*")], [0, 1, 2]);
}

#[test]
fn stack_objects_keep_the_numbers_that_their_files_give_them() {
    let file = |id, size| {
        format!(
            "name: f\nstack:\n  - {{ id: {id}, size: {size} }}\nbody: |\n  bb.0:\n    S_ENDPGM 0\n"
        )
    };
    let text = diff(&[], &file(7, 4), &file(7, 8)).stdout;
    assert!(
        text.contains("- %stack.7: offset: 0, size: 4")
            && text.contains("+ %stack.7: offset: 0, size: 8"),
        "{text}"
    );
}
