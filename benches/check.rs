//! The checker beside a whole run of the pass that it checks, both from text, at two sizes to show
//! its growth.

mod workloads;

use std::fs;

use criterion::{
    BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main,
};
use mirpass::{Source, run_captured};

fn check(files: &[&str]) {
    let words = ["mirpass", "check", "--strict"].iter().chain(&workloads::TARGET).chain(files);
    let captured = run_captured(&words.map(|&word| word.to_owned()).collect::<Vec<_>>(), "");
    assert_eq!(captured.status, 0, "{}{}", captured.stdout, captured.stderr);
}

/// Makes each block of a straight function a loop that lanes leave one by one, which costs further
/// sweeps.
fn with_loops(mir: &str) -> String {
    let mut looped = String::new();
    let mut blocks = mir.split("\n  bb.");
    looped += blocks.next().unwrap_or_default();
    let blocks: Vec<&str> = blocks.collect();
    for (number, block) in blocks.iter().enumerate() {
        let lines = block
            .lines()
            .skip(1)
            .filter(|line| !line.contains("successors:"))
            .collect::<Vec<_>>()
            .join("\n");
        let live_ins = lines.lines().next().unwrap_or_default();
        let [enter, inside, leave] = [0, 1, 2].map(|part| 3 * number + part);
        looped += &if number + 1 == blocks.len() {
            format!("\n  bb.{enter}:\n{lines}\n")
        } else {
            format!(
                "\n  bb.{enter}:\n{live_ins}\n    $sgpr0 = S_MOV_B32 0\n  bb.{inside}:\n    liveins: $sgpr0\n{lines}
    $vcc_lo = V_CMP_EQ_U32_e64 0, $vgpr0, implicit $exec
    $sgpr0 = S_OR_B32 $vcc_lo, $sgpr0, implicit-def dead $scc
    $exec_lo = S_ANDN2_B32 $exec_lo, $sgpr0, implicit-def dead $scc
    S_CBRANCH_EXECNZ %bb.{inside}, implicit $exec
  bb.{leave}:\n{live_ins}, $sgpr0
    $exec_lo = S_OR_B32 $exec_lo, $sgpr0, implicit-def dead $scc"
            )
        };
    }
    looped
}

fn checking(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let paths =
        ["before.mir", "after.mir"].map(|name| folder.path().join(name).display().to_string());
    let [before, after] = [&*paths[0], &*paths[1]];
    let pass = workloads::options(&["-run-pass=prologepilog"]);
    let mut group = criterion.benchmark_group("check");
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    for blocks in [200, 2000] {
        let one = workloads::functions(1, blocks);
        for (shape, mir) in
            [("many", workloads::functions(blocks, 1)), ("loops", with_loops(&one)), ("huge", one)]
        {
            fs::write(before, &mir).unwrap();
            fs::write(after, workloads::run(&mir, &pass)).unwrap();
            let id = |what| BenchmarkId::new(format!("{shape}/{what}"), 100 * blocks);
            group.throughput(Throughput::Elements(100 * blocks as u64));
            group.bench_function(id("pass"), |bencher| {
                bencher.iter(|| mirpass::run(Source::new(shape, &mir), &pass))
            });
            group.bench_function(id("alone"), |bencher| bencher.iter(|| check(&[after])));
            group.bench_function(id("before"), |bencher| {
                bencher.iter(|| check(&["--before", before, after]))
            });
        }
    }
    group.finish();
}

criterion_group!(benches, checking);
criterion_main!(benches);
