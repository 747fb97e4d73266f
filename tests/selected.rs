//! Our passes on selected code, judged by `--validate` on random functions.

use mirpass::{Options, Source};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// `A` and `B` stand for earlier values, `M` and `N` for source modifiers, `C` for the clamp bit
/// and `K` for a constant. `S` is a scalar register with that constant.
const FORMS: [&str; 15] = [
    "COPY S",
    "COPY A",
    "V_MOV_B32_e32 K, implicit $exec",
    "V_AND_B32_e64 A, B, implicit $exec",
    "V_OR_B32_e64 A, B, implicit $exec",
    "V_XOR_B32_e64 S, B, implicit $exec",
    "V_OR_B32_e32 A, B, implicit $exec",
    "V_SUB_U32_e64 A, B, C, implicit $exec",
    "V_ADD_U32_e64 A, S, C, implicit $exec",
    "V_LSHLREV_B32_e64 A, B, implicit $exec",
    "V_ASHRREV_I32_e64 A, B, implicit $exec",
    "V_MIN_I32_e64 A, B, implicit $exec",
    "nofpexcept V_MUL_F32_e64 M, A, N, B, C, 0, implicit $mode, implicit $exec",
    "nofpexcept V_MAX_F32_e64 M, A, N, A, 1, 0, implicit $mode, implicit $exec",
    "nofpexcept V_FMA_F32_e64 M, A, N, B, 0, A, C, 0, implicit $mode, implicit $exec",
];
const CONSTANTS: [i32; 9] = [0, -1, 1, 31, 64, 65, i32::MIN, 0x3f80_0000, 0x4000_0000];

fn function() -> impl Strategy<Value = String> {
    let choices = (select(&FORMS[..]), select(&CONSTANTS[..]), [0..3_usize, 0..3], 0..32_u8);
    prop::collection::vec(choices, 2..9).prop_map(|instructions| {
        let mut body = String::new();
        for (at, &(form, constant, back, bits)) in instructions.iter().enumerate() {
            let [a, b] = back.map(|back| format!("%{}", (at + 1).saturating_sub(back)));
            let word = |word: &str| match word.trim_end_matches(',') {
                "A" => word.replace('A', &a),
                "B" => word.replace('B', &b),
                "S" => word.replace('S', &format!("%s{at}")),
                "K" => word.replace('K', &constant.to_string()),
                "M" => word.replace('M', &(bits & 3).to_string()),
                "N" => word.replace('N', &(bits >> 2 & 3).to_string()),
                "C" => word.replace('C', &(bits >> 4).to_string()),
                _ => word.to_owned(),
            };
            let operation = Vec::from_iter(form.split(' ').map(word)).join(" ");
            body += &format!("    %s{at}:sreg_32 = S_MOV_B32 {constant}\n");
            body += &format!("    %{}:vgpr_32 = {operation}\n", at + 2);
        }
        format!(
            "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $vgpr0, $vgpr1
    %0:vgpr_32 = COPY $vgpr0\n    %1:vgpr_32 = COPY $vgpr1\n{body}    S_ENDPGM 0, implicit %{}\n",
            instructions.len() + 1
        )
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 30,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn folding_and_shrinking_keep_the_meaning(
        text in function(),
        cpu in select(&["-mcpu=gfx900", "-mcpu=gfx1100"][..]),
    ) {
        let passes = "-run-pass=si-fold-operands,dead-mi-elimination,si-shrink-instructions";
        let options = Options::parse(["--llvm=22", cpu, passes, "--validate", "--strict"]).unwrap();
        let outcome = mirpass::run(Source::new("f.mir", &text), &options);
        prop_assert!(outcome.output().is_some(), "{text}{:?}", outcome.diagnostics());
    }
}
