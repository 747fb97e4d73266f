//! `run` beside plain Rust on an arithmetic loop, and its growth with the size of the launch.

use std::hint::black_box;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use mirpass::Source;
use mirpass::interpreter::{Argument, Launch, RegisterValue};

const ROUNDS: u32 = 100_000;

/// Each round mixes the bits of `$vgpr0` as a hash function does, and adds them to `$vgpr1`.
const LOOP: &str = "
name: mix
body: |
  bb.0:
    $vgpr1 = V_MOV_B32_e32 0, implicit $exec
  bb.1:
    $vgpr2 = V_LSHRREV_B32_e32 16, $vgpr0, implicit $exec
    $vgpr0 = V_XOR_B32_e32 $vgpr0, $vgpr2, implicit $exec
    $vgpr0 = V_MUL_LO_U32_e64 $vgpr0, 73244475, implicit $exec
    $vgpr2 = V_LSHRREV_B32_e32 13, $vgpr0, implicit $exec
    $vgpr0 = V_XOR_B32_e32 $vgpr0, $vgpr2, implicit $exec
    $vgpr0 = V_MUL_LO_U32_e64 $vgpr0, 668265261, implicit $exec
    $vgpr0 = V_ADD_U32_e32 12345, $vgpr0, implicit $exec
    $vgpr1 = V_ADD_U32_e32 $vgpr0, $vgpr1, implicit $exec
    $sgpr4 = S_ADD_I32 $sgpr4, -1, implicit-def dead $scc
    S_CMP_LG_U32 $sgpr4, 0, implicit-def $scc
    S_CBRANCH_SCC1 %bb.1, implicit $scc
  bb.2:
    SI_RETURN implicit $vgpr1
";

fn plain(rounds: u32) -> Vec<Option<u32>> {
    let (mut values, mut sums) = (std::array::from_fn::<_, 64, _>(|lane| lane as u32), [0_u32; 64]);
    for _ in 0..rounds {
        for (value, sum) in values.iter_mut().zip(&mut sums) {
            let mixed = (*value ^ *value >> 16).wrapping_mul(73_244_475);
            *value = (mixed ^ mixed >> 13).wrapping_mul(668_265_261).wrapping_add(12345);
            *sum = sum.wrapping_add(*value);
        }
    }
    sums.map(Some).into()
}

fn arithmetic(c: &mut Criterion) {
    let mut launch = Launch::default();
    launch.cpu = Some("gfx900".into());
    launch.registers = vec![
        ("vgpr0".into(), RegisterValue::LaneNumber),
        ("sgpr4".into(), RegisterValue::Same(Argument::Value(ROUNDS.to_le_bytes().into()))),
    ];
    let run = || launch.run(Source::new("mix.mir", LOOP)).unwrap().registers.remove(0).lanes;
    assert_eq!(run(), plain(ROUNDS));

    let mut group = c.benchmark_group("loop");
    group.sample_size(20).throughput(Throughput::Elements(11 * u64::from(ROUNDS)));
    group.bench_function("plain Rust", |b| b.iter(|| plain(black_box(ROUNDS))));
    group.bench_function("mirpass", |b| b.iter(run));
}

fn launches(c: &mut Criterion) {
    let source = Source::new("saxpy.mir", include_str!("../examples/saxpy.mir"));
    let mut group = c.benchmark_group("saxpy");
    for workgroups in [400, 4000] {
        let (mut launch, items) = (Launch::default(), 256 * workgroups);
        (launch.workgroups, launch.workgroup_size) = ([workgroups, 1, 1], Some([256, 1, 1]));
        launch.arguments = vec![
            Argument::Zeros(4 * u64::from(items)),
            Argument::Zeros(4 * u64::from(items)),
            Argument::Value(2_f32.to_le_bytes().into()),
            Argument::Value(items.to_le_bytes().into()),
        ];
        group.sample_size(10).throughput(Throughput::Elements(items.into()));
        group.bench_function(BenchmarkId::from_parameter(items), |b| {
            b.iter(|| launch.run(source).unwrap());
        });
    }
}

criterion_group!(benches, arithmetic, launches);
criterion_main!(benches);
