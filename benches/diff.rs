//! A diff of two large files, beside a pass run on one of them; and the summary of a patch, beside
//! `git diff`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::Duration;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use mirpass::run_captured;

const MEGABYTE: usize = 1_000_000;

fn mirpass(words: &[&str], stdin: &str, status: u8) -> String {
    let words = ["llc-22"].iter().chain(words).chain(&["-mcpu=gfx1100"]);
    let captured = run_captured(&words.map(|&word| word.to_owned()).collect::<Vec<_>>(), stdin);
    assert_eq!(captured.status, status, "{}", captured.stderr);
    captured.stdout
}

/// A function that spills in each of `steps` runs of five instructions.
fn function(name: usize, steps: usize) -> String {
    let step = |step: usize| {
        let (reg, slot) = (1 + (name + step * 7) % 60, step % 2);
        format!(
            "    $vgpr{reg} = V_ADD_U32_e32 {step}, $vgpr0, implicit $exec
    SI_SPILL_V32_SAVE killed $vgpr{reg}, %stack.{slot}, $sgpr32, 0, implicit $exec :: (store (s32) into %stack.{slot}, addrspace 5)
    $vgpr0 = V_LSHLREV_B32_e32 1, killed $vgpr0, implicit $exec
    $vgpr{reg} = SI_SPILL_V32_RESTORE %stack.{slot}, $sgpr32, 0, implicit $exec :: (load (s32) from %stack.{slot}, addrspace 5)
    $vgpr0 = V_XOR_B32_e32 killed $vgpr{reg}, killed $vgpr0, implicit $exec\n"
        )
    };
    let code: String = (0..steps).map(step).collect();
    format!(
        "---
name: f{name}
tracksRegLiveness: true
stack:
  - {{ id: 0, type: spill-slot, size: 4, alignment: 4 }}
  - {{ id: 1, type: spill-slot, size: 4, alignment: 4 }}
machineFunctionInfo: {{ stackPtrOffsetReg: '$sgpr32', frameOffsetReg: '$sgpr33' }}
body: |
  bb.0:
    liveins: $vgpr0
{code}    SI_RETURN implicit $vgpr0
...\n"
    )
}

/// About so many bytes of MIR as llc prints it, in small functions or in one.
fn inputs(bytes: usize) -> [(&'static str, String); 2] {
    const STEPS: usize = 8;
    let print = |text: &str| mirpass(&["-run-pass=none"], text, 0);
    let count = bytes / print(&function(0, STEPS)).len();
    let steps = bytes * 1000 / function(0, 1000).len();
    [
        ("many", print(&(0..count).map(|name| function(name, STEPS)).collect::<String>())),
        ("one", print(&function(0, steps))),
    ]
}

/// The pass changes every function, so no comparison is cut short.
fn diff(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let paths = ["old.mir", "new.mir"].map(|name| folder.path().join(name).display().to_string());
    let [old, new] = [&*paths[0], &*paths[1]];
    let mut group = criterion.benchmark_group("diff");
    group
        .sample_size(10)
        .warm_up_time(Duration::from_secs(1))
        .sampling_mode(criterion::SamplingMode::Flat);
    for megabytes in [5, 20] {
        for (shape, text) in inputs(megabytes * MEGABYTE) {
            group.throughput(Throughput::Bytes(text.len() as u64));
            fs::write(old, text).unwrap();
            let pass = || mirpass(&["-run-pass=prologepilog", old], "", 0);
            fs::write(new, pass()).unwrap();
            let id = |what| BenchmarkId::new(format!("{what}/{shape}"), format!("{megabytes}MB"));
            group.bench_function(id("pass"), |bencher| bencher.iter(pass));
            group.bench_function(id("diff"), |bencher| {
                bencher.iter(|| mirpass(&["diff", old, new], "", 1))
            });
        }
    }
    group.finish();
}

/// A test as `update_llc_test_checks.py` writes it, of about 85 kB. After the patch, half of its
/// functions differ: by a renaming, a reordering or another instruction, in equal parts.
fn test(number: usize, is_patched: bool) -> String {
    const PREFIXES: [&str; 4] = ["gfx803", "gfx900", "gfx1030", "gfx1100"];
    const FUNCTIONS: usize = 12;
    let run = |cpu| {
        format!("; RUN: llc -mtriple=amdgcn -mcpu={cpu} < %s | FileCheck -check-prefix={cpu} %s\n")
    };
    let mut text = PREFIXES.map(run).concat();
    for function in 0..FUNCTIONS {
        let edit = if is_patched { (number + function) % 6 } else { 5 };
        let step = |step: usize| {
            let (value, offset) = (2 + step % 5, 4 * (number + step));
            let constant = if edit == 0 { 8 } else { 7 };
            let mut lines = vec![
                format!("global_load_dword v{value}, v0, s[0:1] offset:{offset}"),
                format!("v_mov_b32_e32 v{constant}, {:#x}", number * 97 + step),
                "s_waitcnt vmcnt(0)".to_owned(),
                format!("v_mul_lo_u32 v{value}, v{value}, v{constant}"),
                format!("global_store_dword v0, v{value}, s[2:3] offset:{offset}"),
            ];
            match edit {
                1 => lines.swap(0, 1),
                2 if step.is_multiple_of(3) => lines.insert(3, "s_nop 0".to_owned()),
                _ => {}
            }
            lines
        };
        let code: Vec<String> = (0..2 + function).flat_map(step).collect();
        let checks = PREFIXES.map(|prefix| {
            let next = |line: &str| format!("; {prefix}-NEXT:    {line}\n");
            let lines: String = code.iter().map(|line| next(line)).collect();
            format!(
                "; {prefix}-LABEL: k{function}:\n; {prefix}:       ; %bb.0:\n{lines}{}",
                next("s_endpgm")
            )
        });
        text += &format!(
            "\ndefine amdgpu_kernel void @k{function}() {{\n{}  ret void\n}}\n",
            checks.join(";\n")
        );
    }
    text
}

/// Both are whole processes, whose output is thrown away.
fn patch(criterion: &mut Criterion) {
    const TESTS: usize = 500;
    let folder = tempfile::tempdir().unwrap();
    let run = |program: &str, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(folder.path()).env("GIT_CONFIG_GLOBAL", "/dev/null");
        command.stdout(Stdio::null()).status().unwrap().code().unwrap()
    };
    let git = |arguments: &[&str]| assert_eq!(run("git", arguments), 0);
    git(&["init", "-q"]);
    for is_patched in [false, true] {
        for number in 0..TESTS {
            fs::write(folder.path().join(format!("{number}.ll")), test(number, is_patched))
                .unwrap();
        }
        git(&["add", "."]);
        git(&["-c", "user.name=bench", "-c", "user.email=bench@example.com", "commit", "-m."]);
    }
    let mut group = criterion.benchmark_group("patch");
    group.sample_size(10).sampling_mode(criterion::SamplingMode::Flat);
    group.bench_function("git", |bencher| bencher.iter(|| git(&["diff", "HEAD~..HEAD"])));
    for format in ["text", "html"] {
        let arguments = ["diff", "--format", format, "HEAD~..HEAD"];
        let sum_up = || assert_eq!(run(env!("CARGO_BIN_EXE_mirpass"), &arguments), 1);
        group.bench_function(format, |bencher| bencher.iter(sum_up));
    }
    group.finish();
}

criterion_group!(benches, diff, patch);
criterion_main!(benches);
