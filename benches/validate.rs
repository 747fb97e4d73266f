//! A proof and a test of one pass's work, from text, at two sizes to show their growth. Where
//! llc-22 is installed, also its compile of the same file.

use std::fmt::Write;
use std::fs;
use std::process::{Command, Stdio};

use criterion::{BenchmarkId, Criterion, SamplingMode, criterion_group, criterion_main};
use mirpass::run_captured;

const TARGET: [&str; 2] = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100"];

/// A function of so many loops, each of which lanes leave one by one. `sum` makes `%new#` the sum
/// of `%old#` and `%load#`.
fn function(loops: usize, sum: &str) -> String {
    let mut mir = "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:
    liveins: $vgpr0_vgpr1, $vgpr2
    %at:vreg_64 = COPY $vgpr0_vgpr1
    %limit:vgpr_32 = V_AND_B32_e64 3, $vgpr2, implicit $exec
    %zero:vgpr_32 = V_MOV_B32_e32 0, implicit $exec
    %none:sreg_32 = S_MOV_B32 0\n"
        .to_owned();
    for n in 0..loops {
        let (before, inside, after, offset) = (2 * n, 2 * n + 1, 2 * n + 2, 4 * (n % 500));
        let sum = sum.replace('#', &n.to_string());
        _ = writeln!(
            mir,
            "  bb.{inside}:
    %left{n}:sreg_32 = PHI %none, %bb.{before}, %all{n}, %bb.{inside}
    %turn{n}:vgpr_32 = PHI %zero, %bb.{before}, %next{n}, %bb.{inside}
    %old{n}:vgpr_32 = PHI %limit, %bb.{before}, %new{n}, %bb.{inside}
    %load{n}:vgpr_32 = GLOBAL_LOAD_DWORD %at, {offset}, 0, implicit $exec
    {sum}
    %next{n}:vgpr_32 = V_ADD_U32_e64 1, %turn{n}, 0, implicit $exec
    %done{n}:sreg_32 = V_CMP_GT_U32_e64 %next{n}, %limit, implicit $exec
    %all{n}:sreg_32 = SI_IF_BREAK %done{n}, %left{n}, implicit-def dead $scc
    SI_LOOP %all{n}, %bb.{inside}, implicit-def dead $exec, implicit-def dead $scc, implicit $exec
  bb.{after}:
    SI_END_CF %all{n}, implicit-def dead $exec, implicit-def dead $scc, implicit $exec
    GLOBAL_STORE_DWORD %at, %new{n}, {offset}, 0, implicit $exec"
        );
    }
    mir + "    S_ENDPGM 0\n...\n"
}

const SUM: &str = "%new#:vgpr_32 = V_ADD_U32_e64 %old#, %load#, 0, implicit $exec";
const COMMUTED: &str = "%new#:vgpr_32 = V_ADD_U32_e32 %load#, %old#, implicit $exec";
/// The prover does not know that this is a sum.
const BY_BITS: &str = "%or#:vgpr_32 = V_OR_B32_e32 %old#, %load#, implicit $exec
    %and#:vgpr_32 = V_AND_B32_e32 %old#, %load#, implicit $exec
    %new#:vgpr_32 = V_ADD_U32_e32 %or#, %and#, implicit $exec";

fn validating(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let [before, after] =
        ["before.mir", "after.mir"].map(|it| folder.path().join(it).display().to_string());
    let words =
        ["mirpass", "validate", "--llvm=22", TARGET[0], TARGET[1], "--before", &before, &after];
    let words = words.map(String::from);
    let compile = || {
        let mut llc = Command::new("llc-22");
        llc.args(TARGET).args(["-start-after=finalize-isel", "-o", "-", &before]);
        llc.stdout(Stdio::null()).status().is_ok_and(|status| status.success())
    };
    let mut group = criterion.benchmark_group("validate");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for loops in [10, 100] {
        fs::write(&before, function(loops, SUM)).unwrap();
        for (verdict, sum) in [("proved", COMMUTED), ("tested", BY_BITS)] {
            fs::write(&after, function(loops, sum)).unwrap();
            let captured = run_captured(&words, "");
            assert!(captured.stdout.starts_with(verdict), "{}{}", captured.stdout, captured.stderr);
            group.bench_function(BenchmarkId::new(verdict, loops), |it| {
                it.iter(|| run_captured(&words, ""))
            });
        }
        if compile() {
            group.bench_function(BenchmarkId::new("llc-22", loops), |it| it.iter(compile));
        }
    }
    group.finish();
}

criterion_group!(benches, validating);
criterion_main!(benches);
