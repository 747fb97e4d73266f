//! Reading, verifying, frame lowering and printing, each by itself and as a whole run.

mod workloads;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mirpass::Source;

fn stages(criterion: &mut Criterion) {
    let (plain, timed) = (["-run-pass=prologepilog"], ["-run-pass=prologepilog", "-time-passes"]);
    let (plain, timed) = (workloads::options(&plain), workloads::options(&timed));
    for (name, count, blocks) in [("usual", 4, 1), ("many", 1000, 1), ("huge", 1, 2000)] {
        let mir = workloads::functions(count, blocks);
        let source = Source::new(name, &mir);
        let mut group = criterion.benchmark_group(name);
        group.sample_size(20).throughput(Throughput::Bytes(mir.len() as u64));
        group.bench_function("whole run", |bencher| bencher.iter(|| mirpass::run(source, &plain)));
        for stage in ["read", "verify", "prologepilog", "print"] {
            let time = |_| mirpass::run(source, &timed).time(stage).expect("the stage ran");
            group.bench_function(stage, |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(time).sum())
            });
        }
        group.finish();
    }
}

criterion_group!(benches, stages);
criterion_main!(benches);
