//! No change of meaning hides behind a guessed release, a missing key or a RUN line.

use serde_json::json;

use crate::{diff_as, edited, json};

const FILE: &str = r#"--- |
  target triple = "amdgcn-amd-amdhsa"
  %pair = type { i32, i32 }
  @table = addrspace(4) constant %pair { i32 1, i32 2 }
  declare void @callee(i32) #1
  define void @f(ptr addrspace(1) %p) #0 { ret void }
  define i32 @uncompiled(i32 %a, i32 %b) #0 {
    %d = sub i32 %a, %b
    ret i32 %d
  }
  attributes #0 = { "target-cpu"="gfx1100" }
  attributes #1 = { nounwind }
  !llvm.module.flags = !{!0}
  !0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
  !1 = !{i32 0, i32 8}
...
---
name: f
machineFunctionInfo:
  stackPtrOffsetReg: '$sgpr32'
body: |
  bb.0:
    $vgpr0 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0, implicit $exec :: (load (s32) from %ir.p, !range !1)
    SI_RETURN
...
"#;

const CPU: &str = r#""target-cpu"="gfx1100""#;

#[test]
fn each_change_is_shown_whichever_releases_are_named() {
    let info = "machineFunctionInfo:\n";
    let changes = [
        (info, "machineFunctionInfo:\n  hasInitWholeWave: true\n", "hasInitWholeWave"),
        (info, "machineFunctionInfo:\n  isWholeWaveFunction: true\n", "isWholeWaveFunction"),
        (info, "machineFunctionInfo:\n  spillPhysVGPRs: [ '$vgpr9' ]\n", "spillPhysVGPRs"),
        (info, "machineFunctionInfo:\n  keyOfAFork: 3\n", "keyOfAFork"),
        (info, "calleeSavedRegisters: []\nmachineFunctionInfo:\n", "calleeSavedRegisters"),
        (CPU, r#""target-cpu"="gfx1100" "target-features"="+wavefrontsize64""#, "wavefrontsize64"),
        (CPU, r#""target-cpu"="gfx1100" "target-features"="+of-a-fork""#, "of-a-fork"),
        (CPU, r#""target-cpu"="gfx1100" "frame-pointer"="all""#, "frame-pointer"),
        (CPU, r#""target-cpu"="gfx1100" memory(none)"#, "memory"),
        (CPU, r#""target-cpu"="gfx1101""#, "gfx1101"),
        (CPU, r#""target-cpu"="gfx1900""#, "gfx1900"),
        (CPU, "", "processor"),
        ("amd-amdhsa", "amd-amdpal", "amdpal"),
        ("  target triple = \"amdgcn-amd-amdhsa\"\n", "", "triple"),
        ("define void", "define internal void", "internal"),
        ("define void", "define amdgpu_gfx void", "callingConvention"),
        ("(1) %p", "(1) inreg %p", "inreg"),
        ("%p) #0", "%p) #0 section \".hot\"", ".hot"),
        ("i32 1, i32 2 }", "i32 1, i32 3 }", "@table"),
        ("type { i32, i32 }", "type <{ i32, i32 }>", "%pair"),
        ("{ nounwind }", "{ nounwind noreturn }", "noreturn"),
        ("declare void", "declare amdgpu_gfx void", "@callee"),
        ("i32 500", "i32 400", "i32 400"),
        ("i32 0, i32 8", "i32 0, i32 9", "i32 9"),
        ("sub i32 %a, %b", "sub i32 %b, %a", "sub i32"),
    ];
    for (old, new, shown) in changes {
        let changed = edited(FILE, old, new);
        for options in [&[][..], &["--llvm=18"], &["--llvm=22"], &["--llvm=19,22"]] {
            for [old, new] in [[FILE, &changed], [&changed, FILE]] {
                let result = diff_as("mir", options, old, new);
                assert_eq!(result.status, 1, "{shown} {options:?}: {}", result.stderr);
                assert!(result.stdout.contains(shown), "{shown} {options:?}: {}", result.stdout);
            }
        }
    }
}

#[test]
fn another_spelling_of_the_module_is_no_change() {
    let respellings = [
        ("%p) #0", "%p) \"target-cpu\"=\"gfx1100\""),
        ("(i32) #1", "(i32)   nounwind ; a comment"),
        ("amdgcn-amd-amdhsa", "amdgcn-amd-amdhsa-unknown"),
        ("amdgcn-amd-amdhsa", "amdgpu11.00-amd-amdhsa"),
        ("define void", "define dso_local ccc void"),
        ("  !1 =", "  !7 = !{!\"unused\"}\n  !1 ="),
    ];
    for (old, new) in respellings {
        let result = diff_as("mir", &[], FILE, &edited(FILE, old, new));
        assert_eq!(result.status, 0, "{new}: {}{}", result.stdout, result.stderr);
    }
    let with = |attributes: &str| edited(FILE, CPU, &format!("{CPU} {attributes}"));
    let [old, new] = [with("readonly argmemonly"), with("memory(argmem: read)")];
    assert_eq!(diff_as("mir", &[], &old, &new).status, 0);
    assert_eq!(diff_as("mir", &["--ignore=attributes"], FILE, &new).status, 0);
}

#[test]
fn a_convention_does_not_stand_in_for_its_header_key() {
    let file = edited(FILE, "define void", "define amdgpu_gfx_whole_wave void");
    let keyed = edited(&file, "Info:\n", "Info:\n  isWholeWaveFunction: true\n");
    assert_eq!(diff_as("mir", &["--llvm=22"], &keyed, &file).status, 1);
}

fn kernel(run: &str, header: &str, register: u32) -> String {
    format!(
        "{run}\n--- |\n  define amdgpu_kernel void @k() {{ ret void }}\n...\n---\nname: k\n\
         machineFunctionInfo: {{ isEntryFunction: true{header} }}\nbody: |\n  bb.0:\n    \
         $vgpr{register} = V_MOV_B32_e32 1, implicit $exec\n    S_ENDPGM 0\n"
    )
}

#[test]
fn figures_are_for_the_run_lines_processor_and_for_no_other() {
    let occupancy = |run: &str, options: &[&str]| {
        let options = [&["--format=json"], options].concat();
        let result = json(&diff_as("mir", &options, &kernel(run, "", 23), &kernel(run, "", 50)));
        assert_eq!(result["functions"][0]["new"]["vgprs"], 51);
        json!([
            result["functions"][0]["old"]["occupancy"],
            result["functions"][0]["new"]["occupancy"]
        ])
    };
    let run =
        "# DEFINE: %{cpu} = gfx1100\n# RUN: llc -mtriple amdgcn -mcpu=%{cpu} -run-pass=none %s";
    assert_eq!(occupancy(run, &[]), json!([16, 16]));
    assert_eq!(occupancy(run, &["-mcpu=gfx900", "--llvm=22"]), json!([10, 4]));
    assert_eq!(occupancy("", &["--llvm=22"]), json!([null, null]));
    // LLVM 18 and 19 make 8 waves of the first.
    assert_eq!(occupancy("", &["-mcpu=gfx900"]), json!([null, 4]));
}

#[test]
fn a_run_lines_target_counts() {
    let runs =
        "# RUN: llc -mcpu=gfx900 -run-pass=none %s\n# RUN: llc -mcpu=gfx1100 -run-pass=none %s";
    let old = kernel(runs, "", 0);
    for (from, to) in [("gfx900", "gfx906"), ("gfx1100", "gfx1100 -mattr=+wavefrontsize64")] {
        let result = diff_as("mir", &[], &old, &edited(&old, from, to));
        assert!(result.status == 1 && result.stdout.contains(to), "{}", result.stdout);
    }
}

#[test]
fn releases_that_disagree_give_no_same() {
    let [old, new] = ["", ", occupancy: 8"].map(|header| kernel("", header, 0));
    let status = |release| diff_as("mir", &["-mcpu=gfx900", release], &old, &new).status;
    assert_eq!([status("--llvm=18"), status("--llvm=22")], [0, 1]);
    let open = diff_as("mir", &["-mcpu=gfx900"], &old, &new);
    assert!(open.status == 1 && open.stdout.contains("choose with --llvm"), "{}", open.stdout);
}

const CHECKS: &str = "\
; GCN-LABEL: name: f
; GCN: liveins: $vgpr0
; GCN-NEXT: {{  $}}
; GCN-NEXT: [[A:%[0-9]+]]:vgpr_32 = COPY $vgpr0
; GCN-NEXT: S_NOP 0, implicit [[A]]
; GCN-EMPTY:
; GCN-LABEL: name: g
; GCN: S_ENDPGM 0
";

#[test]
fn a_weaker_directive_is_a_change() {
    let changes = [
        ("GCN-NEXT: S_NOP", "GCN: S_NOP"),
        ("GCN-NEXT: S_NOP", "GCN-DAG: S_NOP"),
        ("GCN-NEXT: S_NOP", "GCN-NEXT{LITERAL}: S_NOP"),
        ("GCN-NEXT: S_NOP", "COM: GCN-NEXT: S_NOP"),
        ("GCN: liveins", "GCN-NEXT: liveins"),
        ("; GCN-NEXT: {{  $}}\n", ""),
        ("; GCN-EMPTY:\n", ""),
        ("implicit [[A]]", "implicit [[A:%[0-9]+]]"),
        ("name: f", "name: f{{$}}"),
    ];
    let status = |new: &str| diff_as("mir", &["--checks=GCN"], CHECKS, new).status;
    for (old, new) in changes {
        assert_eq!(status(&edited(CHECKS, old, new)), 1, "{old} -> {new}");
    }
    let (first, second) = CHECKS.split_at(CHECKS.find("; GCN-LABEL: name: g").unwrap());
    assert_eq!(status(&[second, first].concat()), 1);
    assert_eq!(status(&CHECKS.replace("[[A", "[[COPY")), 0);
}

#[test]
fn check_lines_give_registers_and_spills() {
    let test = |saved: std::ops::Range<u32>| {
        let save = |n| {
            format!(
                "; CHECK: SCRATCH_STORE_DWORD_SADDR $vgpr{n}, $sgpr32 \
                 :: (store (s32) into %stack.{n})\n"
            )
        };
        let local =
            "; CHECK: SCRATCH_STORE_DWORD $vgpr0, $vgpr1 :: (store (s32) into %stack.0.array)\n";
        format!("; CHECK-LABEL: name: f\n{}{local}", saved.map(save).collect::<String>())
    };
    let text = diff_as("mir", &["--checks=CHECK"], &test(40..41), &test(40..43)).stdout;
    assert!(text.contains("VGPRs 41 -> 43 (+2), spills 1 -> 3 (+2)"), "{text}");
}
