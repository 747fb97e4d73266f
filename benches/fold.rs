//! `si-fold-operands` and `dead-mi-elimination`, each by itself and as a whole run.

use std::fmt::Write;

use criterion::{Criterion, Throughput, criterion_group, criterion_main};
use mirpass::{Options, Source};

const PASSES: [&str; 2] = ["si-fold-operands", "dead-mi-elimination"];

/// Code as instruction selection leaves it, in steps of ten instructions. Every step reads the same
/// two scalars, so their chains of uses grow with the function.
fn function(mir: &mut String, number: usize, steps: usize) -> std::fmt::Result {
    writeln!(
        mir,
        "---\nname: f{number}\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $sgpr0, $vgpr0"
    )?;
    writeln!(
        mir,
        "    %0:sreg_32 = COPY $sgpr0\n    %1:sreg_32 = S_MOV_B32 3\n    %2:vgpr_32 = COPY $vgpr0"
    )?;
    for step in 0..steps {
        let [last, scalar, sum, literal, product, one, mac, pair, low, unread, next] =
            std::array::from_fn(|index| format!("%{}", 2 + 10 * step + index));
        let (exec, mode) = ("implicit $exec", "implicit $mode, implicit $exec");
        write!(
            mir,
            "    {scalar}:vgpr_32 = COPY %0
    {sum}:vgpr_32 = V_SUB_U32_e32 {last}, {scalar}, {exec}
    {literal}:sreg_32 = S_MOV_B32 {}
    {product}:vgpr_32 = V_MUL_U32_U24_e32 {literal}, {sum}, {exec}
    {one}:vgpr_32 = V_MOV_B32_e32 1065353216, {exec}
    {mac}:vgpr_32 = nofpexcept V_FMAC_F32_e64 0, {sum}, 0, {product}, 0, {one}, 0, 0, {mode}
    {pair}:vreg_64 = REG_SEQUENCE {mac}, %subreg.sub0, {sum}, %subreg.sub1
    {low}:vgpr_32 = COPY {pair}.sub0
    {unread}:vgpr_32 = V_NOT_B32_e32 {low}, {exec}
    {next}:vgpr_32 = V_LSHLREV_B32_e64 %1, {low}, {exec}\n",
            1000 + step
        )?;
    }
    writeln!(mir, "    S_ENDPGM 0, implicit %{}\n...", 2 + 10 * steps)
}

fn options(extra: &[&str]) -> Options {
    let passes = format!("-run-pass={}", PASSES.join(","));
    let flags = ["--llvm=22", "-mtriple=amdgcn-amd-amdpal", "-mcpu=gfx1100", &passes];
    Options::parse(flags.iter().chain(extra)).expect("the options are valid")
}

fn fold(criterion: &mut Criterion) {
    let (plain, timed) = (options(&[]), options(&["-time-passes"]));
    // The last two differ tenfold in size: equal throughput shows linear time.
    for (name, count, steps) in
        [("fold many", 1000, 10), ("fold large", 1, 2_000), ("fold huge", 1, 20_000)]
    {
        let mut mir = String::new();
        (0..count)
            .try_for_each(|number| function(&mut mir, number, steps))
            .expect("a string takes any text");
        let source = Source::new(name, &mir);
        let mut group = criterion.benchmark_group(name);
        group.sample_size(20).throughput(Throughput::Elements((count * steps * 10) as u64));
        group.bench_function("whole run", |bencher| bencher.iter(|| mirpass::run(source, &plain)));
        for pass in PASSES {
            let time = |_| mirpass::run(source, &timed).time(pass).expect("the pass ran");
            group.bench_function(pass, |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(time).sum())
            });
        }
        group.finish();
    }
}

criterion_group!(benches, fold);
criterion_main!(benches);
