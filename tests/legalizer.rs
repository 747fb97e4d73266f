//! Seeded properties of the legalizer: `validate` finds that it keeps the meaning of an operation,
//! whatever its types.

use mirpass::run_captured;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Operations on integers. `T` is their type, and `B` as many bits as that has elements. `%x`, `%y`
/// and `%z` are sources, `%c` is a condition and `%n` a safe amount to shift by.
#[rustfmt::skip]
const INTEGER: &[&str] = &[
    "G_ADD %x, %y", "G_SUB %x, %y", "G_MUL %x, %y", "G_UMULH %x, %y",
    "G_AND %x, %y", "G_XOR %x, %y",
    "G_SMIN %x, %y", "G_SMAX %x, %y", "G_UMIN %x, %y", "G_UMAX %x, %y", "G_ABS %x",
    "G_UADDSAT %x, %y", "G_SADDSAT %x, %y", "G_USUBSAT %x, %y", "G_SSUBSAT %x, %y",
    "G_SHL %x, %n", "G_LSHR %x, %n", "G_ASHR %x, %n", "G_SSHLSAT %x, %n", "G_USHLSAT %x, %n",
    "G_FSHL %x, %y, %n", "G_FSHR %x, %y, %n", "G_ROTL %x, %n", "G_ROTR %x, %n",
    "G_CTLZ %x", "G_CTTZ %x", "G_CTPOP %x", "G_BITREVERSE %x", "G_SEXT_INREG %x, 5", "G_FREEZE %x",
    "G_SELECT %c, %x, %y",
];

/// Those that also give a carry or an overflow.
#[rustfmt::skip]
const CHECKED: &[&str] = &[
    "G_UADDO %x, %y", "G_USUBO %x, %y", "G_SADDO %x, %y", "G_SSUBO %x, %y", "G_UMULO %x, %y",
    "G_UADDE %x, %y, %c", "G_USUBE %x, %y, %c", "G_SADDE %x, %y, %c", "G_SSUBE %x, %y, %c",
];

#[rustfmt::skip]
const FLOAT: &[&str] = &[
    "G_FADD %x, %y", "G_FSUB %x, %y", "G_FMUL %x, %y", "G_FMA %x, %y, %z", "G_FCOPYSIGN %x, %y",
    "G_FNEG %x", "G_FMINIMUM %x, %y", "G_FMAXIMUM %x, %y", "G_INTRINSIC_ROUND %x", "G_FRINT %x",
    "G_UITOFP %c", "G_SITOFP %c",
];

/// A scalar or a vector.
#[derive(Clone, Copy, Debug)]
struct Shape {
    lanes: u32,
    bits: u32,
}

impl Shape {
    fn of(self, bits: u32) -> String {
        if self.lanes == 1 { format!("s{bits}") } else { format!("<{} x s{bits}>", self.lanes) }
    }

    /// The bits of the registers that an element is passed in.
    fn passed(self) -> u32 {
        self.bits.next_multiple_of(32)
    }

    fn dwords(self) -> u32 {
        self.lanes * self.passed() / 32
    }

    /// The registers that the `nth` value is passed in.
    fn registers(self, nth: u32) -> String {
        let names = (0..self.dwords()).map(|dword| format!("vgpr{}", 8 * nth + dword));
        format!("${}", names.collect::<Vec<_>>().join("_"))
    }

    fn cast(self, cast: &str) -> &str {
        if self.passed() == self.bits { "COPY" } else { cast }
    }
}

/// A function in which `work` makes `%r` and `%o` of the sources, and returns them.
fn function(shape: Shape, work: &str) -> String {
    let (ty, passed, bit) = (shape.of(shape.bits), shape.of(shape.passed()), shape.of(1));
    let [x, y, z] = [0, 1, 2].map(|nth| shape.registers(nth));
    let (narrow, widen) = (shape.cast("G_TRUNC"), shape.cast("G_ZEXT"));
    let amount_bits = shape.bits.ilog2();
    let amount = shape.of(amount_bits);
    format!(
        "---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: {x}, {y}, {z}, $vgpr24_vgpr25
    %x0:_({passed}) = COPY {x}
    %y0:_({passed}) = COPY {y}
    %z0:_({passed}) = COPY {z}
    %address:_(p1) = COPY $vgpr24_vgpr25
    %x:_({ty}) = {narrow} %x0
    %y:_({ty}) = {narrow} %y0
    %z:_({ty}) = {narrow} %z0
    %c:_({bit}) = G_TRUNC %z0
    %n0:_({amount}) = G_TRUNC %z0
    %n:_({ty}) = G_ZEXT %n0
    {work}
    %r0:_({passed}) = {widen} %r
    %o0:_({passed}) = G_ZEXT %o
    {x} = COPY %r0
    {y} = COPY %o0
    SI_RETURN implicit {x}, implicit {y}
...
",
        work = work
            .replace("(T)", &format!("({ty})"))
            .replace("(B)", &format!("({bit})"))
            .replace("; ", "\n    "),
    )
}

fn shapes(bits: &'static [u32]) -> impl Strategy<Value = Shape> {
    let shapes =
        (select(&[1, 1, 2, 3]), select(bits)).prop_map(|(lanes, bits)| Shape { lanes, bits });
    shapes.prop_filter("it fits its registers", |shape| shape.dwords() <= 8)
}

fn processors() -> impl Strategy<Value = &'static str> {
    select(&["-mcpu=hawaii", "-mcpu=fiji", "-mcpu=gfx900", "-mcpu=gfx90a", "-mcpu=gfx1201"])
}

fn keeps_meaning(cpu: &str, mir: &str) -> Result<(), TestCaseError> {
    let options = ["-run-pass=legalizer", "-verify-machineinstrs", "--validate", "--strict"];
    let command = ["mirpass", "--llvm=22", "-mtriple=amdgcn", cpu].into_iter().chain(options);
    let result = run_captured(&command.map(String::from).collect::<Vec<_>>(), mir);
    prop_assert_eq!(result.status, 0, "{}{}", mir, result.stderr);
    Ok(())
}

/// llc would write it out, so the option for llc's failures must not hide the refusal.
#[test]
fn a_transfer_past_the_limit_is_refused() {
    let mir = "name: f\nbody: |\n  bb.0:
    %to:_(p1) = COPY $vgpr0_vgpr1
    %byte:_(s8) = G_CONSTANT i8 0
    %length:_(s64) = G_CONSTANT i64 65537
    G_MEMSET %to, %byte, %length, 0 :: (store (s8), addrspace 1)\n";
    let command = ["mirpass", "--llvm=22", "-run-pass=legalizer", "-global-isel-abort=0"];
    let result = run_captured(&command.map(String::from), mir);
    assert_eq!(result.status, 1);
    assert!(result.stderr.contains("no rule for G_MEMSET with a length of more than 65,536"));
    assert!(result.stderr.contains(":7:5"), "{}", result.stderr);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 24,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn integers(
        cpu in processors(),
        shape in shapes(&[7, 8, 16, 24, 32, 64, 128]),
        operation in select(INTEGER),
        predicate in select(&["eq", "slt", "uge"]),
    ) {
        let work = format!("%r:_(T) = {operation}; %o:_(B) = G_ICMP intpred({predicate}), %r, %y");
        keeps_meaning(cpu, &function(shape, &work))?;
    }

    #[test]
    fn carries(
        cpu in processors(),
        shape in shapes(&[7, 16, 24, 32, 64]),
        operation in select(CHECKED),
    ) {
        keeps_meaning(cpu, &function(shape, &format!("%r:_(T), %o:_(B) = {operation}")))?;
    }

    #[test]
    fn floats(
        cpu in processors(),
        shape in shapes(&[16, 32, 64]),
        operation in select(FLOAT),
        classes in 0..1024,
    ) {
        let work = format!("%r:_(T) = {operation}; %o:_(B) = G_IS_FPCLASS %x, {classes}");
        keeps_meaning(cpu, &function(shape, &work))?;
    }

    /// A value is stored, and one at another alignment is loaded from the same place.
    #[test]
    fn memory(
        cpu in processors(),
        shape in shapes(&[8, 16, 32, 64]),
        [stored, loaded] in [select(&[1, 2, 4]), select(&[1, 2, 4])],
    ) {
        let work = format!(
            "G_STORE %x, %address :: (store (T), align {stored}, addrspace 1); \
             %r:_(T) = G_LOAD %address :: (load (T), align {loaded}, addrspace 1); \
             %o:_(B) = G_ICMP intpred(eq), %r, %y"
        );
        keeps_meaning(cpu, &function(shape, &work))?;
    }
}
