//! The assembly printer: what `mir-tests/asm` cannot say a file at a time.

use std::fmt::Write;

use mirpass::{Captured, run_captured};

fn run(words: &[&str], stdin: &str) -> Captured {
    let target = ["--llvm=22", "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-"];
    let command = ["mirpass"].iter().chain(words).chain(&target).map(|&word| word.to_owned());
    run_captured(&command.collect::<Vec<_>>(), stdin)
}

fn assemble(stdin: &str) -> Captured {
    run(&["-start-after=livedebugvalues"], stdin)
}

/// A kernel at the head of a chain of calls, each to the function after it. The last one takes 41
/// VGPRs, and every other 16 bytes of stack.
fn chain(length: usize) -> String {
    let (mut module, mut functions) = (String::from("--- |\n"), String::new());
    for at in 0..=length {
        let convention = if at == 0 { "amdgpu_kernel " } else { "" };
        _ = writeln!(module, "  define {convention}void @f{at}() norecurse {{ ret void }}");
        let (frame, inst) = match at < length {
            true => (
                "hasCalls: true, stackSize: 16",
                format!("$sgpr30_sgpr31 = SI_CALL $sgpr4_sgpr5, @f{}, csr_amdgpu", at + 1),
            ),
            false => ("stackSize: 0", "$vgpr40 = V_MOV_B32_e32 0, implicit $exec".into()),
        };
        _ = writeln!(functions, "---\nname: f{at}\nframeInfo: {{ {frame} }}");
        _ = writeln!(functions, "machineFunctionInfo: {{ isEntryFunction: {} }}", at == 0);
        _ = writeln!(functions, "body: |\n  bb.0:\n    {inst}\n    S_ENDPGM 0\n...");
    }
    module + "...\n" + &functions
}

fn figure(assembly: &str, key: &str) -> u64 {
    let value = assembly.lines().find_map(|line| line.trim().strip_prefix(key)).unwrap();
    value.trim().parse().unwrap()
}

#[test]
fn needs_reach_a_kernel_through_a_long_chain_of_later_functions() {
    let printed = assemble(&chain(3000));
    assert_eq!(printed.status, 0, "{}", printed.stderr);
    assert_eq!(figure(&printed.stdout, ".vgpr_count:"), 41);
    assert_eq!(figure(&printed.stdout, ".private_segment_fixed_size:"), 16 * 3000);
}

#[test]
fn the_metadata_has_the_figures_of_report() {
    let (input, keys) =
        (chain(3), [".sgpr_count:", ".vgpr_count:", ".private_segment_fixed_size:"]);
    let report: serde_json::Value =
        serde_json::from_str(&run(&["report", "--format=json"], &input).stdout).unwrap();
    let printed = assemble(&input).stdout;
    for (key, name) in keys.into_iter().zip(["sgprs", "total_vgprs", "scratch_size"]) {
        assert_eq!(report["functions"][0][name], figure(&printed, key), "{name}");
    }
}

#[test]
fn debug_information_is_refused_by_name() {
    let unit = "  !llvm.dbg.cu = !{!0}
  !llvm.module.flags = !{!2}
  !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
  !1 = !DIFile(filename: \"f.c\", directory: \"\")
  !2 = !{i32 2, !\"Debug Info Version\", i32 3}
...\n";
    let refused = assemble(&chain(1).replacen("...\n", unit, 1));
    assert_eq!((refused.status, &*refused.stdout), (1, ""));
    assert!(refused.stderr.contains("does not print debug information"), "{}", refused.stderr);
    assert!(refused.stderr.contains(":4:3"), "{}", refused.stderr);
}
