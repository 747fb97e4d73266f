//! Assembly, as a file and as CHECK lines: what is a renaming, a reordering and a change.

use serde_json::json;

use crate::{diff_as, edited, json};

/// Instructions are parted by `|`.
fn lines(code: &str) -> impl Iterator<Item = &str> {
    code.split('|').map(str::trim)
}

/// A test as `update_llc_test_checks.py` writes it.
fn test(signature: &str, code: &str) -> String {
    let checks: String = lines(code).map(|line| format!("; GCN-NEXT:    {line}\n")).collect();
    format!(
        "; RUN: llc -mtriple=amdgcn -mcpu=gfx900 < %s | FileCheck -check-prefix=GCN %s\n\
         define {signature} @f() {{\n; GCN-LABEL: f:\n; GCN:       ; %bb.0:\n\
         {checks}  unreachable\n}}\n"
    )
}

fn verdict(signature: &str, old: &str, new: &str) -> String {
    let result = diff_as("ll", &["--format=json"], &test(signature, old), &test(signature, new));
    let function = &json(&result)["functions"][0];
    let verdict = function["verdict"].as_str().unwrap();
    let is_doubted = function["doubt"].is_string();
    assert_eq!(result.status == 0, verdict == "renamed" && !is_doubted);
    if is_doubted { "doubted" } else { verdict }.to_owned()
}

const KERNEL: &str = "amdgpu_kernel void";

/// Each case is code in which `{old/new}` marks what differs.
fn assert_verdicts(expected: &str, cases: &[(&str, &str)]) {
    let choice = regex::Regex::new(r"\{([^/}]*)/([^}]*)\}").unwrap();
    for (signature, code) in cases {
        let end = if *signature == KERNEL { "s_endpgm" } else { "s_setpc_b64 s[30:31]" };
        let [old, new] =
            ["$1", "$2"].map(|side| format!("{} | {end}", choice.replace_all(code, side)));
        assert_eq!(verdict(signature, &old, &new), expected, "{code}");
    }
}

#[test]
fn a_value_may_move_to_any_free_register() {
    assert_verdicts(
        "renamed",
        &[
            ("i32", "v_mov_b32 {v1/v2}, 7 | v_add_u32 v0, v0, {v1/v2}"),
            // One register's two live ranges part ways.
            (
                "i32",
                "v_not_b32 v1, v0 | v_add_u32 v0, v0, v1 | v_not_b32 {v1/v2}, v0 | \
                 v_or_b32 v0, v0, {v1/v2}",
            ),
            (
                KERNEL,
                "s_load_dwordx2 {s[0:1]/s[2:3]}, s[4:5], 0 | v_mov_b32 v1, {s1/s3} | \
                 ds_write_b32 v0, v1",
            ),
            (
                KERNEL,
                "s_mov_b32 {s0/s1}, 9 | .LBB0_1: | s_add_i32 {s0/s1}, {s0/s1}, -1 | \
                 s_cbranch_scc1 .LBB0_1",
            ),
            (
                KERNEL,
                "s_and_saveexec_b64 s[0:1], vcc | v_mov_b32 {v5/v6}, 1 | \
                 s_mov_b64 exec, s[0:1] | ds_write_b32 v0, {v5/v6}",
            ),
            (
                KERNEL,
                "v_add_co_u32 v1, {s[0:1]/s[2:3]}, v0, v0 | \
                 v_addc_co_u32 v1, vcc, 0, v1, {s[0:1]/s[2:3]} | ds_write_b32 v0, v1",
            ),
        ],
    );
}

#[test]
fn a_register_that_others_know_cannot_be_renamed() {
    assert_verdicts(
        "changed",
        &[
            ("i32", "v_sub_u32 v0, {v0, v1/v1, v0}"),
            ("i32", "v_not_b32 {v0/v1}, v0"),
            ("i64", "v_not_b32 {v1/v2}, v0 | v_not_b32 v0, {v1/v2}"),
            (KERNEL, "v_mov_b32 v1, {s6/s7} | ds_write_b32 v0, v1"),
            // Firmware may preload it, and start at the label.
            (
                KERNEL,
                "s_load_dword {s2/s3}, s[0:1], 0 | s_branch .LBB0_0 | .p2align 8 | .LBB0_0: | \
                 s_mov_b32 m0, {s2/s3}",
            ),
            // It is callee-saved, an argument of the call, or live across it.
            ("i32", "v_mov_b32 {v1/v40}, 7 | v_add_u32 v0, v0, {v1/v40}"),
            (KERNEL, "v_mov_b32 {v1/v2}, 7 | s_swappc_b64 s[30:31], s[4:5]"),
            (
                KERNEL,
                "v_mov_b32 {v40/v39}, 7 | s_swappc_b64 s[30:31], s[4:5] | \
                 ds_write_b32 v0, {v40/v39}",
            ),
        ],
    );
}

#[test]
fn a_renaming_must_keep_every_flow_of_values() {
    assert_verdicts(
        "changed",
        &[
            (KERNEL, "v_mov_b32 v3, 1 | v_mov_b32 {v4/v3}, 2 | ds_write2_b32 v0, v3, {v4/v3}"),
            // The result is also a source, or is written only in part.
            (
                KERNEL,
                "v_not_b32 v3, v0 | ds_write_b32 v0, v3 | v_fmac_f32 {v3/v4}, v0, v0 | \
                 ds_write_b32 v0, {v3/v4}",
            ),
            (
                KERNEL,
                "v_not_b32 v3, v0 | ds_write_b32 v0, v3 | ds_read_u16_d16 {v3/v4}, v0 | \
                 ds_write_b32 v0, {v3/v4}",
            ),
            (
                KERNEL,
                "v_not_b32 v3, v0 | ds_write_b32 v0, v3 | v_mov_b16 {v3/v4}.h, 0 | \
                 ds_write_b32 v0, {v3/v4}",
            ),
            (KERNEL, "v_not_b32 v3, v0 | v_of_a_fork {v3/v4}, v0 | ds_write_b32 v0, {v3/v4}"),
            // The lanes that are off keep the first value, and so does the path that branches.
            (
                KERNEL,
                "v_mov_b32 {v3/v4}, 0 | s_and_saveexec_b64 s[0:1], vcc | v_mov_b32 v3, 1 | \
                 s_mov_b64 exec, s[0:1] | ds_write_b32 v0, v3",
            ),
            (
                KERNEL,
                "s_mov_b32 {s8/s9}, 0 | s_cbranch_scc1 .LBB0_2 | s_mov_b32 s8, 1 | .LBB0_2: | \
                 s_mov_b32 m0, s8",
            ),
            (
                KERNEL,
                "s_mov_b32 s8, 0 | .LBB0_1: | s_add_i32 {s8/s9}, s8, 1 | \
                 s_cmp_eq_u32 {s8/s9}, 9 | s_cbranch_scc0 .LBB0_1",
            ),
            (
                KERNEL,
                "v_mov_b32 {v4/v5}, 1 | ds_write_b32 v0, {v4/v5} | v_movrels_b32 v1, v3 | \
                 ds_write_b32 v0, v1",
            ),
        ],
    );
}

#[test]
fn a_result_of_unknown_size_leaves_doubt() {
    let code = "v_not_b32 {v1/v2}, v0 | v_not_b32 v0, {v1/v2}";
    assert_verdicts("doubted", &[("%struct", code)]);
    let [old, new] = ["v1", "v2"]
        .map(|it| test("i64", &(code.replace("{v1/v2}", it) + "| s_setpc_b64 s[30:31]")));
    assert_eq!(diff_as("ll", &["--ignore=registers"], &old, &new).status, 0);
}

#[test]
fn a_reordering_keeps_every_dependence() {
    let swapped = |before: &str, one: &str, other: &str, after: &str| {
        let [old, new] = [[one, other], [other, one]]
            .map(|[a, b]| format!("{before} | {a} | {b} | {after} | s_endpgm"));
        verdict(KERNEL, &old, &new)
    };
    let (load, store) = ("ds_read_b32 v1, v0", "ds_write2_b32 v0, v1, v2");
    assert_eq!(swapped(load, "v_mov_b32 v2, 0", "s_waitcnt lgkmcnt(0)", store), "reordered");
    assert_eq!(swapped("s_nop 0", "v_mov_b32 v2, 0", "v_mov_b32 v1, 1", store), "reordered");
    let loads = |wait| swapped("s_nop 0", load, "ds_read_b32 v2, v0 offset:4", wait);
    assert_eq!(
        [loads("s_waitcnt lgkmcnt(0)"), loads("s_waitcnt lgkmcnt(1)")],
        ["reordered", "changed"]
    );
    for (one, other) in [
        ("v_mov_b32 v2, 0", "v_not_b32 v3, v2"),
        ("s_waitcnt lgkmcnt(0)", "v_not_b32 v2, v1"),
        ("ds_write_b32 v0, v0", "ds_read_b32 v2, v0"),
        ("s_cmp_eq_u32 s0, 0", "s_cselect_b32 s1, 1, 0"),
        ("v_cmp_eq_u32_e32 vcc, 0, v0", "v_cndmask_b32_e32 v2, 0, v0, vcc"),
        ("s_mov_b64 exec, 1", "v_mov_b32 v2, 0"),
    ] {
        assert_eq!(swapped(load, one, other, store), "changed", "{one}");
    }
    let both = "{v_mov_b32 v1, 1 | v_mov_b32 v2, 2/v_mov_b32 v4, 2 | v_mov_b32 v3, 1} | \
                ds_write2_b32 v0, {v1, v2/v3, v4}";
    assert_verdicts("reordered", &[(KERNEL, both)]);
}

#[test]
fn some_of_a_functions_lines_prove_no_renaming() {
    let old = test("i32", "v_mov_b32 v1, 7 | v_add_u32 v0, v0, v1 | s_setpc_b64 s[30:31]");
    let old = edited(&old, "GCN-NEXT:    v_add", "GCN: v_add");
    let result = json(&diff_as("ll", &["--format=json"], &old, &old.replace("v1", "v2")));
    let function = &result["functions"][0];
    assert_eq!(
        [&function["verdict"], &function["new"]["vgprs"]],
        [&json!("changed"), &json!(null)]
    );
}

#[test]
fn a_function_is_followed_from_one_prefix_to_another_with_each_runs_target() {
    let runs = [("gfx900", "=GCN,GFX9"), ("gfx1100", " GCN,GFX11")].map(|(cpu, prefixes)| {
        format!("; RUN: llc -mtriple=amdgcn -mcpu={cpu} | FileCheck --check-prefixes{prefixes}\n")
    });
    let runs = runs.concat();
    let checks = |prefix: &str, register| {
        format!(
            "; {prefix}-LABEL: k:\n; {prefix}: ; %bb.0:\n\
             ; {prefix}-NEXT: ds_write_b32 v0, v{register}\n; {prefix}-NEXT: s_endpgm\n"
        )
    };
    let test = |checks: &[String]| {
        format!("{runs}define amdgpu_kernel void @k() {{\n{}  ret void\n}}\n", checks.join(";\n"))
    };
    let old = test(&[checks("GCN", 23)]);
    let text = diff_as("ll", &[], &old, &test(&[checks("GFX9", 50), checks("GFX11", 50)])).stdout;
    assert!(text.starts_with("different: 2 functions changed\n"), "{text}");
    assert!(
        text.contains("k [GCN -> GFX9]: changed; VGPRs 24 -> 51 (+27), occupancy 10 -> 4 (-6)\n"),
        "{text}"
    );
    assert!(text.contains("k [GCN -> GFX11]: changed; VGPRs 24 -> 51 (+27)\n"), "{text}");
    let lost = diff_as("ll", &[], &old, &test(&[checks("GFX9", 23)])).stdout;
    assert!(lost.starts_with("different: 1 function removed, 1 unchanged"), "{lost}");
}

#[test]
fn spills_are_counted_only_where_they_are_marked() {
    let spills = |code: &str| {
        let text = test("void", code);
        json(&diff_as("ll", &["--format=json"], &text, &text))["functions"][0]["new"]["spills"]
            .clone()
    };
    let stores = "scratch_store_b32 off, v40, s33 | scratch_store_b32 off, v41, s33 offset:4";
    assert_eq!(spills(&format!("{stores} ; 4-byte Folded Spill | v_writelane_b32 v1, s30, 0")), 2);
    assert_eq!(spills(&format!("s_clause 0x1 ; 8-byte Folded Spill | {stores}")), 2);
    assert_eq!(spills(&format!("s_clause 0x1 | {stores}")), json!(null));
}

const FILE: &str = include_str!("../../mir-tests/diff/Inputs/branch.s");

#[test]
fn a_file_has_llcs_figures_and_its_descriptors_and_metadata_count() {
    let same = json(&diff_as("s", &["--format=json"], FILE, FILE));
    let kernel = &same["functions"][0]["new"];
    assert_eq!([&kernel["vgprs"], &kernel["sgprs"], &kernel["occupancy"]], [2, 6, 16]);
    let respelled = [
        FILE.replace(".LBB0_", ".LBB7_").replace("func_end0", "func_end7"),
        format!("\u{feff}{}", FILE.replace('\n', "\r\n")),
        edited(FILE, "\ts_endpgm", "; done\n\n  s_endpgm   ; really"),
        edited(&edited(FILE, "v1, s2", "v3, s2"), "v0, v1", "v0, v3"),
    ];
    for text in respelled {
        let result = diff_as("s", &[], FILE, &text);
        assert_eq!(result.status, 0, "{}{}", result.stdout, result.stderr);
    }
    let beyond = edited(&edited(FILE, "v1, s2", "v9, s2"), "v0, v1", "v0, v9");
    assert!(diff_as("s", &[], FILE, &beyond).stdout.contains("renamed, but it uses more VGPRs"));
    for (old, new) in [
        ("ieee_mode 1", "ieee_mode 0"),
        (".wavefront_size: 32", ".wavefront_size: 64"),
        ("gfx1100\"", "gfx1101\""),
        ("scc0", "scc1"),
    ] {
        let result = diff_as("s", &[], FILE, &edited(FILE, old, new));
        assert!(result.status == 1 && result.stdout.contains(new), "{new}: {}", result.stdout);
    }
}

#[test]
fn a_file_that_is_cut_short_is_an_error_with_a_place() {
    for end in ["s_load_b64 s[0:", "s_cmp_lg", ".amdhsa_ieee", ".wavefront_size"] {
        let result = diff_as("s", &[], FILE, &FILE[..FILE.find(end).unwrap() + end.len()]);
        assert!(result.status == 2 && result.stderr.contains("new.s:"), "{end}: {}", result.stderr);
    }
    let whole = test("void", "s_setpc_b64 s[30:31]");
    let result = diff_as("ll", &[], &whole, &whole[..whole.find("  unreachable").unwrap()]);
    assert!(result.status == 2 && result.stderr.contains("new.ll:2:1"), "{}", result.stderr);
}
