//! `run` through the library. Expected values are the host's, or are worked out as the ISA says.

use mirpass::Source;
use mirpass::interpreter::{Argument, Launch, Observer, RegisterValue, Stop, Trace, Traced};

const SAXPY: &str = include_str!("../examples/saxpy.mir");

#[rustfmt::skip]
const EDGES: [u32; 16] = [
    0, 1, 31, 32, 0x7fff, 0x8000, 0xffff, 0x0080_0000, 0x00ff_ffff, 0x3f80_0000, 0x7f7f_ffff,
    0x7f80_0000, 0x7fff_ffff, 0x8000_0000, 0xbf00_0001, 0xffff_ffff,
];

/// Edge values, and then seeded random ones.
fn inputs(seed: u32) -> Vec<u32> {
    let next = |state: &u32| Some((state ^ state >> 15).wrapping_mul(0x2c1b_3c6d).wrapping_add(1));
    let random = std::iter::successors(Some(seed), next).skip(3);
    let edges = (0..32).map(|lane| EDGES[(lane * (2 * seed as usize + 1) + lane / 16) % 16]);
    edges.chain(random).take(64).collect()
}

fn function(code: &str) -> String {
    let lines = code.lines().map(|line| format!("    {}\n", line.trim()));
    format!("name: f\nbody: |\n  bb.0:\n{}", lines.collect::<String>())
}

/// The dwords of `result`, after `code` has run with these values in the VGPRs from 0 on.
fn execute(cpu: &str, code: &str, vgprs: &[Vec<u32>], result: &str) -> Vec<Vec<u32>> {
    let mut launch = Launch::default();
    (launch.cpu, launch.llvm, launch.shown) = (Some(cpu.into()), Some(22), vec![result.into()]);
    for (index, lanes) in vgprs.iter().enumerate() {
        let lanes = lanes.iter().map(|value| value.to_le_bytes().into()).collect();
        launch.registers.push((format!("vgpr{index}"), RegisterValue::Lanes(lanes)));
    }
    let execution = launch.run(Source::new("f.mir", &function(code)));
    let registers = execution.unwrap_or_else(|stop| panic!("{code}: {stop}")).registers;
    registers.iter().map(|dword| dword.lanes.iter().map(|lane| lane.unwrap()).collect()).collect()
}

fn float(bits: u32) -> f32 {
    f32::from_bits(bits)
}

type Reference = fn(u32, u32, u32) -> u32;

/// `$a`, `$b` and `$c` stand for the sources. `same` says whether two results count as equal.
fn compare(rows: &[(&str, Reference)], same: fn(u32, u32) -> bool) {
    let sources = [1, 2, 3].map(inputs);
    for (text, reference) in rows {
        let text = text.replace("$a", "$vgpr0").replace("$b", "$vgpr1").replace("$c", "$vgpr2");
        let ours =
            &execute("gfx900", &format!("$vgpr3 = {text}, implicit $exec"), &sources, "vgpr3")[0];
        for (lane, &ours) in ours.iter().enumerate() {
            let [a, b, c] = [0, 1, 2].map(|source| sources[source][lane]);
            let theirs = reference(a, b, c);
            assert!(
                same(ours, theirs),
                "{text} of {a:#x}, {b:#x}, {c:#x}: {ours:#x}, not {theirs:#x}"
            );
        }
    }
}

#[test]
fn integer_instructions_agree_with_the_host() {
    fn low24(bits: u32) -> i64 {
        (bits.cast_signed() << 8 >> 8).into()
    }
    fn halves(of: impl Fn(u32) -> u16) -> u32 {
        u32::from(of(0)) | u32::from(of(16)) << 16
    }
    let rows: &[(&str, Reference)] = &[
        ("V_SUBREV_U32_e32 $a, $b", |a, b, _| b.wrapping_sub(a)),
        ("V_ADD_U32_e64 $a, $b, 1", |a, b, _| a.saturating_add(b)),
        ("V_SUB_I32_e64 $a, $b, 1", |a, b, _| (a as i32).saturating_sub(b as i32) as u32),
        ("V_ASHRREV_I32_e32 $a, $b", |a, b, _| (b as i32).wrapping_shr(a) as u32),
        ("V_MUL_HI_I32_e64 $a, $b", |a, b, _| ((a as i32 as i64 * b as i32 as i64) >> 32) as u32),
        ("V_MUL_HI_I32_I24_e32 $a, $b", |a, b, _| ((low24(a) * low24(b)) >> 32) as u32),
        ("V_MAD_I32_I24_e64 $a, $b, $c, 0", |a, b, c| (low24(a) * low24(b) + c as i64) as u32),
        ("V_MED3_I32_e64 $a, $b, $c", |a, b, c| {
            let mut all = [a, b, c].map(u32::cast_signed);
            all.sort();
            all[1] as u32
        }),
        ("V_BFE_U32_e64 $a, $b, $c", |a, b, c| a.wrapping_shr(b) & ((1 << (c % 32)) - 1)),
        ("V_BFI_B32_e64 $a, $b, $c", |a, b, c| a & b | !a & c),
        ("V_ALIGNBIT_B32_e64 $a, $a, $b", |a, b, _| a.rotate_right(b)),
        ("V_PERM_B32_e64 $a, $b, 67438087", |a, _, _| a.swap_bytes()),
        ("V_BFREV_B32_e32 $a", |a, _, _| a.reverse_bits()),
        ("V_FFBH_U32_e32 $a", |a, _, _| if a == 0 { !0 } else { a.leading_zeros() }),
        ("V_BCNT_U32_B32_e64 $a, $b", |a, b, _| b.wrapping_add(a.count_ones())),
        ("V_SAD_U8_e64 $a, $b, $c, 0", |a, b, c| {
            let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
            pairs.fold(c, |sum, (a, b)| sum.wrapping_add(a.abs_diff(b).into()))
        }),
        ("V_PK_SUB_I16 8, $a, 4, $b, 1, 0, 0, 0, 0", |a, b, _| {
            halves(|at| ((a >> at) as i16).saturating_sub((b >> (16 - at)) as i16) as u16)
        }),
        // Byte 1 of the first and the signed high word of the second go to the high word.
        ("V_ADD_U32_sdwa 0, $a, 16, $b, 0, 5, 0, 1, 5", |a, b, _| {
            (a >> 8 & 255).wrapping_add((b as i32 >> 16) as u32) << 16
        }),
    ];
    compare(rows, |ours, theirs| ours == theirs);
}

#[test]
fn float_instructions_agree_with_the_host() {
    let rows: &[(&str, Reference)] = &[
        ("V_SUBREV_F32_e32 $a, $b, implicit $mode", |a, b, _| (float(b) - float(a)).to_bits()),
        ("V_FMA_F32_e64 1, $a, 2, $b, 3, $c, 0, 0, implicit $mode", |a, b, c| {
            (-float(a)).mul_add(float(b).abs(), -float(c).abs()).to_bits()
        }),
        ("V_RNDNE_F32_e32 $a, implicit $mode", |a, _, _| float(a).round_ties_even().to_bits()),
        // The ISA has it flush denormals in every mode.
        ("V_RCP_F32_e32 $a, implicit $mode", |a, _, _| {
            let flush = |it: f32| if it.is_subnormal() { 0_f32.copysign(it) } else { it };
            flush(flush(float(a)).recip()).to_bits()
        }),
        ("V_CVT_F32_U32_e32 $a, implicit $mode", |a, _, _| (a as f32).to_bits()),
        ("V_CVT_I32_F32_e32 $a, implicit $mode", |a, _, _| float(a) as i32 as u32),
    ];
    compare(rows, |ours, theirs| ours == theirs || float(ours).is_nan() && float(theirs).is_nan());
}

/// The sequence is the ISA's for a correctly rounded quotient, denormals and overflow included.
#[test]
fn the_division_sequence_gives_the_hosts_quotient() {
    let fma = |to, neg, a, b, c| {
        format!(
            "$vgpr{to} = V_FMA_F32_e64 {neg}, $vgpr{a}, 0, $vgpr{b}, 0, {c}, 0, 0, implicit $mode, implicit $exec"
        )
    };
    let scale = |to, source| {
        format!(
            "$vgpr{to}, $vcc = V_DIV_SCALE_F32_e64 0, $vgpr{source}, 0, $vgpr1, 0, $vgpr0, 0, 0, implicit $mode, implicit $exec"
        )
    };
    let code = [
        scale(2, 1),
        scale(3, 0),
        "$vgpr4 = V_RCP_F32_e32 $vgpr2, implicit $mode, implicit $exec".into(),
        fma(5, 1, 2, 4, "1065353216"),
        fma(4, 0, 5, 4, "$vgpr4"),
        "$vgpr5 = V_MUL_F32_e32 $vgpr3, $vgpr4, implicit $mode, implicit $exec".into(),
        fma(6, 1, 2, 5, "$vgpr3"),
        fma(5, 0, 6, 4, "$vgpr5"),
        fma(6, 1, 2, 5, "$vgpr3"),
        "$vgpr5 = V_DIV_FMAS_F32_e64 0, $vgpr6, 0, $vgpr4, 0, $vgpr5, 0, 0, implicit $mode, \
         implicit $vcc, implicit $exec
         $vgpr5 = V_DIV_FIXUP_F32_e64 0, $vgpr5, 0, $vgpr1, 0, $vgpr0, 0, 0, implicit $mode, \
         implicit $exec"
            .into(),
    ];
    for seed in 0..8 {
        let sources = [inputs(seed), inputs(seed + 11)];
        let ours = &execute("gfx900", &code.join("\n"), &sources, "vgpr5")[0];
        for (lane, &ours) in ours.iter().enumerate() {
            let (a, b) = (float(sources[0][lane]), float(sources[1][lane]));
            let is_right = ours == (a / b).to_bits() || float(ours).is_nan() && (a / b).is_nan();
            assert!(is_right, "{a:e} / {b:e} is not {:e}", float(ours));
        }
    }
}

/// Lane `i + 16k` has A[i][k] and B[k][i]. Dword `r` of lane `j + 16g` has D[4g + r][j].
#[test]
fn mfma_multiplies_matrices() {
    let [a, b] =
        [1, 2].map(|seed| inputs(seed).iter().map(|it| (it % 17) as f32).collect::<Vec<_>>());
    let bits = |values: &[f32]| values.iter().map(|value| value.to_bits()).collect();
    let code = "$agpr0_agpr1_agpr2_agpr3 = V_MFMA_F32_16X16X4F32_e64 $vgpr0, $vgpr1, 1065353216, \
                0, 0, 0, implicit $mode, implicit $exec";
    let ours = execute("gfx90a", code, &[bits(&a), bits(&b)], "agpr0_agpr1_agpr2_agpr3");
    for (row, column) in (0..16).flat_map(|row| (0..16).map(move |column| (row, column))) {
        let sum: f32 = (0..4).map(|k| a[row + 16 * k] * b[column + 16 * k]).sum();
        assert_eq!(float(ours[row % 4][column + 16 * (row / 4)]), sum + 1.0);
    }
}

#[test]
fn an_instruction_with_no_meaning_is_named_if_a_wave_comes_to_it() {
    let mut launch = Launch::default();
    launch.cpu = Some("gfx900".into());
    let unknown = "$vgpr0 = V_INTERP_MOV_F32 0, 0, 0, implicit $mode, implicit $m0, implicit $exec";
    assert!(launch.run(Source::new("f.mir", &function(&format!("S_ENDPGM 0\n{unknown}")))).is_ok());
    let text = function(unknown);
    let source = Source::new("f.mir", &text);
    let Err(Stop::Trouble(error)) = launch.run(source) else { panic!("it must stop") };
    let message = error.render(source, mirpass::Color::Plain);
    assert!(message.contains("V_INTERP_MOV_F32 cannot be run") && message.contains("f.mir:4:5"));
}

fn floats(values: impl Iterator<Item = u32>) -> Vec<u8> {
    values.flat_map(|value| (value as f32).to_le_bytes()).collect()
}

fn saxpy(items: u32, workgroups: u32) -> Launch {
    let mut launch = Launch::default();
    (launch.workgroups, launch.workgroup_size) = ([workgroups, 1, 1], Some([96, 1, 1]));
    launch.arguments = vec![
        Argument::Buffer(floats(0..items)),
        Argument::Buffer(floats((0..items).map(|item| item % 7))),
        Argument::Value(3_f32.to_le_bytes().into()),
        Argument::Value(items.to_le_bytes().into()),
    ];
    launch
}

#[test]
fn workgroups_in_parallel_fill_a_buffer() {
    let execution = saxpy(2000, 21).run(Source::new("saxpy.mir", SAXPY)).unwrap();
    assert_eq!(execution.buffers[1].bytes, floats((0..2000).map(|item| 3 * item + item % 7)));
    // Three accesses in each of the two waves of each workgroup.
    assert_eq!(execution.counts["vmem"], 3 * 2 * 21);
}

/// With no workgroup's number in the index, each adds to what the one before it left.
#[test]
fn workgroups_that_race_give_the_result_of_running_in_order() {
    let racing = SAXPY.replace("S_MUL_I32 $sgpr4, %size", "S_MOV_B32 0");
    let execution = saxpy(96, 50).run(Source::new("saxpy.mir", &racing)).unwrap();
    assert_eq!(execution.buffers[1].bytes, floats((0..96).map(|item| 50 * 3 * item + item % 7)));
}

#[test]
fn the_first_fault_in_order_is_the_one_reported() {
    let mut launch = saxpy(1000, 30);
    launch.arguments[3] = Argument::Value(u32::MAX.to_le_bytes().into());
    let source = Source::new("saxpy.mir", SAXPY);
    let Err(Stop::Fault(fault)) = launch.run(source) else { panic!("it must fault") };
    let message = fault.render(source, mirpass::Color::Plain);
    assert!(message.contains("offset 4000 is outside argument 0"), "{message}");
    assert!(message.contains("workgroup 10,0,0, wave 0, lane 40"), "{message}");
}

#[test]
fn an_observer_is_told_of_progress_and_of_changes() {
    #[derive(Default)]
    struct Log(Vec<(u64, u64)>, Vec<u64>);
    impl Observer for Log {
        fn progress(&mut self, done: u64, all: u64) {
            self.0.push((done, all));
        }

        fn trace(&mut self, traced: &Traced) {
            self.1.extend(traced.changes.iter().map(|change| change.lanes));
        }
    }
    let (mut launch, mut trace, mut log) = (saxpy(100, 2), Trace::default(), Log::default());
    trace.registers.push("%sum".into());
    launch.trace = Some(trace);
    launch.run_observed(Source::new("saxpy.mir", SAXPY), &mut log).unwrap();
    log.0.dedup();
    assert_eq!(log.0, [(0, 2), (1, 2), (2, 2)]);
    assert_eq!(log.1, [u64::MAX, u32::MAX.into(), 0xf]);
}
