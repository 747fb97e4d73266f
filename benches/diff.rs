//! A diff of two large files, beside a pass run on one of them.

use std::fs;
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

criterion_group!(benches, diff);
criterion_main!(benches);
