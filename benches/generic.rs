//! `legalizer`, `regbankselect` and `instruction-select`, each by itself and as a whole run.

use std::fmt::{Result, Write};

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mirpass::{Options, Source};

/// Writes step number `step`, which reads `%v{step}` and defines the next.
type Step = fn(&mut String, usize) -> Result;

/// A select of three halves, which the legalizer lengthens and `regbankselect` cuts in two.
fn select(mir: &mut String, step: usize) -> Result {
    let (n, next) = (step, step + 1);
    write!(
        mir,
        "    %h{n}:_(s16) = G_TRUNC %v{n}
    %w{n}:_(s32) = COPY $vgpr1
    %g{n}:_(s16) = G_TRUNC %w{n}
    %a{n}:_(<3 x s16>) = G_BUILD_VECTOR %h{n}, %g{n}, %h{n}
    %b{n}:_(<3 x s16>) = G_BUILD_VECTOR %g{n}, %h{n}, %g{n}
    %c{n}:_(s1) = G_ICMP intpred(ult), %v{n}, %v0
    %s{n}:_(<3 x s16>) = G_SELECT %c{n}, %a{n}, %b{n}
    %x{n}:_(s16), %y{n}:_(s16), %z{n}:_(s16) = G_UNMERGE_VALUES %s{n}
    %v{next}:_(s32) = G_ZEXT %y{n}\n"
    )
}

/// A load with a 16-bit address and a status word, of fewer channels than its type has.
fn image(mir: &mut String, step: usize) -> Result {
    let (n, next) = (step, step + 1);
    write!(
        mir,
        "    %h{n}:_(s16) = G_TRUNC %v{n}
    %t{n}:_(<4 x s32>), %v{next}:_(s32) = G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.image.load.3d), \
        5, %h{n}, %half, %h{n}, %image, 1, 0 :: (load (<2 x s32>), addrspace 8)
    $vgpr0_vgpr1_vgpr2_vgpr3 = COPY %t{n}\n"
    )
}

/// A load through a resource that differs between lanes, which takes a loop of four blocks.
fn waterfall(mir: &mut String, step: usize) -> Result {
    let (n, next) = (step, step + 1);
    write!(
        mir,
        "    %r{n}:_(<4 x s32>) = G_BUILD_VECTOR %v{n}, %v0, %v0, %v0
    %v{next}:_(s32) = G_AMDGPU_BUFFER_LOAD %r{n}, %v0, %v0, %v0, 0, 0, 0 :: (load (s32))\n"
    )
}

fn function(mir: &mut String, number: usize, steps: usize, step: Step) -> Result {
    writeln!(mir, "---\nname: f{number}\nbody: |\n  bb.0:")?;
    writeln!(
        mir,
        "    %image:_(<8 x s32>) = COPY $sgpr0_sgpr1_sgpr2_sgpr3_sgpr4_sgpr5_sgpr6_sgpr7"
    )?;
    writeln!(mir, "    %v0:_(s32) = COPY $vgpr0\n    %half:_(s16) = G_TRUNC %v0")?;
    (0..steps).try_for_each(|index| step(mir, index))?;
    writeln!(mir, "    $vgpr0 = COPY %v{steps}\n    S_ENDPGM 0\n...")
}

fn options(passes: &[&str], extra: &[&str]) -> Options {
    let passes = format!("-run-pass={}", passes.join(","));
    let flags = ["--llvm=22", "-mtriple=amdgcn-amd-amdpal", "-mcpu=gfx1030", &passes];
    Options::parse(flags.iter().chain(extra)).expect("the options are valid")
}

fn measure(criterion: &mut Criterion, subject: &str, step: Step, passes: &[&str]) {
    let (plain, timed) = (options(passes, &[]), options(passes, &["-time-passes"]));
    // The last two differ tenfold in size: equal throughput shows linear time.
    for (size, count, steps) in [("many", 1000, 4), ("large", 1, 1_000), ("huge", 1, 10_000)] {
        let mut mir = String::new();
        (0..count)
            .try_for_each(|number| function(&mut mir, number, steps, step))
            .expect("a string takes any text");
        let source = Source::new(subject, &mir);
        let mut group = criterion.benchmark_group(format!("{subject} {size}"));
        group.sample_size(20).throughput(Throughput::Elements((count * steps) as u64));
        group.bench_function("whole run", |bencher| bencher.iter(|| mirpass::run(source, &plain)));
        for &pass in passes {
            let time = |_| mirpass::run(source, &timed).time(pass).expect("the pass ran");
            group.bench_function(pass, |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(time).sum())
            });
        }
        group.finish();
    }
}

fn generic(criterion: &mut Criterion) {
    measure(criterion, "select", select, &["legalizer", "regbankselect", "instruction-select"]);
    measure(criterion, "image", image, &["legalizer"]);
    measure(criterion, "waterfall", waterfall, &["legalizer", "regbankselect"]);
}

criterion_group!(benches, generic);
criterion_main!(benches);
