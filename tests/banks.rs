//! Seeded property: `regbankselect` keeps the meaning of legal code, whatever banks its inputs are
//! in.

use std::fmt::Write;

use mirpass::run_captured;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

/// A type, and the code that defines `%#` of it. `[TYPE]` stands for an earlier value, and `#` for
/// the step's name. No step is undefined for any input.
#[rustfmt::skip]
const STEPS: &[(&str, &str)] = &[
    ("s1", "G_ICMP intpred({eq|ult|sge}), [s32], [s32]"),
    ("s1", "G_ICMP intpred({eq|ne|slt}), [s64], [s64]"),
    ("s1", "G_{AND|OR|XOR} [s1], [s1]"),
    ("s1", "G_TRUNC [s32]"),
    ("s1", "G_CONSTANT i1 {true|false}"),
    ("s1", "%#a:_(s32), %#:_(s1) = G_{UADDE|USUBE} [s32], [s32], [s1]"),
    ("s1", "%#a:_(s64), %#:_(s1) = G_AMDGPU_MAD_{U64_U32|I64_I32} [s32], [s32], [s64]"),
    ("s16", "G_{ADD|SUB|MUL|AND|XOR|SMIN|SMAX|UMIN|UMAX} [s16], [s16]"),
    ("s16", "%#a:_(s16) = G_CONSTANT i16 {0|3|15}; G_{SHL|LSHR|ASHR} [s16], %#a"),
    ("s16", "G_ABS [s16]"),
    ("s16", "G_TRUNC [s32]"),
    ("s16", "G_{ZEXT|SEXT} [s1]"),
    ("s32", "G_{ADD|MUL|UMULH|SMULH|OR|SMIN} [s32], [s32]"),
    ("s32", "G_{ZEXT|SEXT} {[s1]|[s16]}"),
    ("s32", "G_SELECT [s1], [s32], [s32]"),
    ("s32", "G_{CTPOP|AMDGPU_FFBH_U32|AMDGPU_FFBL_B32} [s64]"),
    ("s32", "G_BITCAST [<2 x s16>]"),
    ("s32", "%#:_(s32), %#a:_(s1) = G_{UADDO|USUBO} [s32], [s32]"),
    ("s32", "%#a:_(s32) = G_CONSTANT i32 {1|9}; G_{SBFX|UBFX} [s32], %#a(s32), %#a"),
    ("s64", "G_{AND|OR|XOR|MUL} [s64], [s64]"),
    ("s64", "G_{ZEXT|SEXT} {[s1]|[s16]|[s32]}"),
    ("s64", "G_SELECT [s1], [s64], [s64]"),
    ("s64", "G_SEXT_INREG [s64], {1|16|32|33|63}"),
    ("s64", "G_BITREVERSE [s64]"),
    ("s64", "%#:_(s64), %#a:_(s1) = G_AMDGPU_MAD_{U64_U32|I64_I32} [s32], [s32], [s64]"),
    ("s64", "%#a:_(s32) = G_CONSTANT i32 {5|32|40}; G_{SBFX|UBFX} [s64], %one(s32), %#a"),
    ("s64", "%#a:_(s32) = G_AND [s32], %one; %#b:_(s32) = G_ADD %#a, %one; \
             G_{SBFX|UBFX} [s64], %#a(s32), %#b"),
    ("s64", "%#a:_(s32) = G_AND [s32], %one; %#b:_(s32) = G_ADD %#a, %one; \
             G_EXTRACT_VECTOR_ELT [<8 x s64>], %#{a|b}"),
    ("<2 x s16>", "G_{ADD|SUB|MUL|SMIN|SMAX|UMIN|UMAX} [<2 x s16>], [<2 x s16>]"),
    ("<2 x s16>", "%#a:_(s16) = G_CONSTANT i16 {1|15}; %#b:_(<2 x s16>) = G_BUILD_VECTOR %#a, %#a; \
                   G_{SHL|LSHR|ASHR} [<2 x s16>], %#b"),
    ("<2 x s16>", "G_BUILD_VECTOR [s16], [s16]"),
    ("<8 x s64>", "%#a:_(s32) = G_AND [s32], %one; %#b:_(s32) = G_ADD %#a, %one; \
                   G_INSERT_VECTOR_ELT [<8 x s64>], [s64], %#{a|b}"),
];

/// A function as it is written, and the values that it has so far.
struct Program {
    text: String,
    values: Vec<(&'static str, String)>,
    choices: std::vec::IntoIter<Index>,
}

impl Program {
    fn line(&mut self, line: &str) {
        writeln!(self.text, "    {}", line.trim()).unwrap();
    }

    fn choose(&mut self, options: &[String]) -> String {
        self.choices.next().expect("there are enough choices").get(options).clone()
    }

    /// Replaces each stretch between `marks` by one of its `options`.
    fn fill(
        &mut self,
        mut code: String,
        marks: [char; 2],
        options: impl Fn(&Self, &str) -> Vec<String>,
    ) -> String {
        while let Some((start, end)) = code.find(marks[0]).zip(code.find(marks[1])) {
            let chosen = self.choose(&options(self, &code[start + 1..end]));
            code.replace_range(start..=end, &chosen);
        }
        code
    }

    fn step(&mut self, (ty, template): (&'static str, &str)) {
        let name = format!("v{}", self.text.len());
        let code = self.fill(template.replace('#', &name), ['{', '}'], |_, list| {
            list.split('|').map(String::from).collect()
        });
        let code = self.fill(code, ['[', ']'], |this, ty| {
            this.values.iter().filter(|value| value.0 == ty).map(|value| value.1.clone()).collect()
        });
        for line in code.split(';') {
            match line.contains(" = ") {
                true => self.line(line),
                false => self.line(&format!("%{name}:_({ty}) = {}", line.trim())),
            }
        }
        self.values.push((ty, format!("%{name}")));
    }

    /// Values of each type, in both banks.
    fn arguments(&mut self) {
        self.line("liveins: $sgpr4, $sgpr5, $sgpr6_sgpr7, $vgpr0, $vgpr1, $vgpr2_vgpr3");
        self.line("%one:_(s32) = G_CONSTANT i32 1");
        for (dwords, pair) in [("$sgpr{4|5}", "$sgpr6_sgpr7"), ("$vgpr{0|1}", "$vgpr2_vgpr3")] {
            self.step(("s32", &format!("COPY {dwords}")));
            self.step(("<2 x s16>", &format!("COPY {dwords}")));
            self.step(("s64", &format!("COPY {pair}")));
            self.step(("s16", "G_TRUNC [s32]"));
            self.step(("s1", "G_ICMP intpred(slt), [s32], %one"));
            self.step(("<8 x s64>", &format!("G_BUILD_VECTOR {}", ["[s64]"; 8].join(", "))));
        }
    }

    /// Runs `steps` in some of the lanes, and joins their results with earlier values.
    fn branch(&mut self, steps: &[(&'static str, &str)]) {
        self.text += "    %left:_(s32) = COPY $vgpr0
    %right:_(s32) = COPY $vgpr1
    %if:sreg_64_xexec(s1) = G_ICMP intpred(ult), %left, %right
    %mask:sreg_64_xexec(s64) = SI_IF %if, %bb.2, implicit-def $exec, implicit-def $scc, \
        implicit $exec
    G_BR %bb.1
  bb.1:\n";
        let outside = self.values.len();
        steps.iter().for_each(|&step| self.step(step));
        self.text += "  bb.2:\n";
        // An earlier pass has made other instructions of the PHIs of booleans.
        let inside = self.values.split_off(outside).into_iter().filter(|value| value.0 != "s1");
        let mut joined = Vec::new();
        for (ty, value) in inside {
            self.step((ty, &format!("G_PHI [{ty}], %bb.0, {value}, %bb.1")));
            joined.extend(self.values.pop());
        }
        self.values.extend(joined);
        self.line("G_INTRINSIC_W_SIDE_EFFECTS intrinsic(@llvm.amdgcn.end.cf), %mask");
    }

    /// Returns every value from the `first` on.
    fn results(&mut self, first: usize) {
        let (mut returned, mut free) = (Vec::new(), 0);
        for (ty, value) in self.values.split_off(first) {
            let dwords = match ty {
                "s64" => 2,
                "<8 x s64>" => 16,
                _ => 1,
            };
            let value = match ty {
                "s1" | "s16" => {
                    self.step(("s32", &format!("G_ZEXT {value}")));
                    self.values.pop().unwrap().1
                }
                _ => value,
            };
            let regs = (free..free + dwords).map(|number| format!("vgpr{number}"));
            free += dwords + dwords % 2;
            let regs = regs.collect::<Vec<_>>().join("_");
            self.line(&format!("${regs} = COPY {value}"));
            returned.push(format!("implicit ${regs}"));
        }
        self.line(&format!("SI_RETURN {}", returned.join(", ")));
    }
}

/// Every step once: a third before a branch, a third in it, and a third after it.
fn function() -> impl Strategy<Value = String> {
    let choices = prop::collection::vec(any::<Index>(), 300);
    (Just(STEPS.to_vec()).prop_shuffle(), choices).prop_map(|(steps, choices)| {
        let (before, rest) = steps.split_at(steps.len() / 3);
        let (inside, after) = rest.split_at(before.len());
        let text = "---\nname: f\nlegalized: true\ntracksRegLiveness: true\nbody: |\n  bb.0:\n";
        let mut program =
            Program { text: text.into(), values: Vec::new(), choices: choices.into_iter() };
        program.arguments();
        let first = program.values.len();
        before.iter().for_each(|&step| program.step(step));
        program.branch(inside);
        after.iter().for_each(|&step| program.step(step));
        program.results(first);
        program.text + "...\n"
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 4,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn banks_keep_the_meaning(
        mir in function(),
        cpu in select(&["-mcpu=fiji", "-mcpu=gfx900", "-mcpu=gfx90a", "-mcpu=gfx1201"]),
        mode in select(&["-regbankselect-fast", "-regbankselect-greedy"]),
    ) {
        let command = [
            "mirpass", "--llvm=22", "-mtriple=amdgcn", cpu, "-mattr=+wavefrontsize64", mode,
            "-run-pass=regbankselect", "-verify-machineinstrs", "--validate", "--strict",
        ];
        let outcome = run_captured(&command.map(String::from), &mir);
        prop_assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    }
}
