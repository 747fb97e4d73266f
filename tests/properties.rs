//! Seeded properties of reading and printing.

use std::sync::LazyLock;

use mirpass::{Color, Options, Source};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

const RELEASES: [&str; 5] = ["--llvm=18", "--llvm=19", "--llvm=20", "--llvm=21", "--llvm=22"];

/// The output, or the messages.
fn run(text: &str, flags: &[&str]) -> Result<String, String> {
    let options =
        Options::parse(["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx90a"].iter().chain(flags)).unwrap();
    let source = Source::new("input.mir", text);
    let outcome = mirpass::run(source, &options);
    let messages =
        outcome.diagnostics().iter().map(|diagnostic| diagnostic.render(source, Color::Plain));
    let messages: String = messages.collect();
    outcome.output().ok_or(messages)
}

/// A valid instruction. `#` stands for a number that no other instruction has.
fn instruction() -> impl Strategy<Value = String> {
    let memory = "(volatile )?(invariant )?load (syncscope\\(\"[a-z]{1,4}\"\\) acquire )?\\((s32|p5|<2 x s16>)\\)\
                  ( from (%stack[.][37]|@g|got|%ir[.]p|`ptr null`)( [-+] (8|16))?)?\
                      (, align [1248])?(, addrspace [15])?";
    prop_oneof![
        "\\$sgpr[0-9] = (frame-setup )?S_MOV_B32 (-?[0-9]{1,9}|%stack[.][37]|\
            target-flags\\(amdgpu-abs32-lo\\) @g \\+ [1-9])",
        "(dead )?(renamable )?\\$vgpr[1-9] = (nnan )?(nsz )?V_MOV_B32_e32 (killed |\
            undef )?\\$vgpr0, implicit \\$exec",
        "%#:_\\(s64\\) = G_CONSTANT i64 -?[0-9]{1,18}",
        any::<u64>().prop_map(|bits| format!("%#:_(s64) = G_FCONSTANT double 0x{bits:016X}")),
        "%#:(vgpr_32|sreg_64|vreg_128_align2) = IMPLICIT_DEF",
        "INLINEASM &\"[a-z ;$]{0,6}(\\\\0A)?\", [01], 12, implicit-def early-clobber \\$vgpr[0-9]",
        "BUNDLE \\{\n      S_NOP [0-7]\n      S_NOP 0, debug-instr-number 1#\n    \\}",
        prop::string::string_regex(memory).unwrap().prop_map(|memory| {
            format!("$vgpr2 = GLOBAL_LOAD_DWORD $vgpr0_vgpr1, 0, 0, implicit $exec :: ({memory})")
        }),
    ]
}

/// Its virtual registers are all named or all numbered, because llc renumbers a mix each time it
/// reads one.
fn function() -> impl Strategy<Value = String> {
    let block = (prop::collection::vec(instruction(), 0..6), any::<Index>(), 0..9u32, 1..9u32);
    (prop::collection::vec(block, 1..5), 1..5000u32, "1|4|64", "%|%x").prop_map(
        |(blocks, size, alignment, sigil)| {
            let mut text = format!(
                "--- |\n  @g = global i32 0\n  define void @f(ptr addrspace(3) %p) {{ ret void }}\n\
                ...\n---\nname: f\nstack:\n\
             - {{ id: 7, size: {size}, alignment: {alignment} }}\n\
                 - {{ id: 3, size: 4, type: spill-slot }}\nbody: |\n"
            );
            let count = blocks.len();
            for (number, (insts, target, taken, fallen)) in blocks.into_iter().enumerate() {
                let (target, next) = (target.index(count), number + 1);
                text += &format!("  bb.{number}:\n");
                if target != next {
                    text +=
                        &format!("    successors: %bb.{target}({taken}), %bb.{next}({fallen})\n");
                }
                for (index, inst) in insts.iter().enumerate() {
                    let inst = inst
                        .replace("%#", &format!("{sigil}#"))
                        .replace('#', &format!("{next}{index}"));
                    text += &format!("    {inst}\n");
                }
                text += &format!("    S_CBRANCH_SCC1 %bb.{target}, implicit undef $scc\n");
            }
            text + &format!("  bb.{count}:\n    SI_RETURN\n")
        },
    )
}

/// An instruction of registers and immediates, valid or not.
fn plain_instruction() -> impl Strategy<Value = String> {
    let flags = "((implicit|implicit-def|def|dead|killed|undef|renamable) ){0,2}";
    let name = "([svai]gpr|ttmp)(0|4|04|105|255|1024)(_[sv]gpr[15]|_lo16|_vi|x)?|exec|exec_lo|\
        execs|mode|vcc|noreg";
    let operand = format!(
        "({flags}\\$({name})|implicit \\$(exec|mode|vcc)|\
        %stack[.][01]([.][ab]( b)?)?|[0-9]|[0-9]{{1,20}})"
    );
    let opcode = "(nofpexcept )?(KILL|DBG_VALUE|S_BITSET0_B32|V_MOV_B32_e32|V_ADDC_U32_e32|V_NO)";
    prop::string::string_regex(&format!(
        "({flags}\\$({name}) = )?{opcode} {operand}(, {operand}){{0,3}}"
    ))
    .unwrap()
}

/// The project's own small test files.
static SAMPLES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let entries = walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/mir-tests"))
        .sort_by_file_name();
    let texts =
        entries.into_iter().filter_map(|entry| std::fs::read_to_string(entry.ok()?.path()).ok());
    let is_comment = |line: &&str| line.trim_start().starts_with(['#', ';']);
    texts
        .map(|text| text.lines().filter(|line| !is_comment(line)).collect::<Vec<_>>().join("\n"))
        .collect()
});

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(22),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn printing_then_reading_changes_nothing(text in function(), release in select(&RELEASES)) {
        let print = |text: &str, detail| {
            run(text, &[release, "-run-pass=none", detail]).map_err(TestCaseError::fail)
        };
        let full = print(&text, "-simplify-mir=0")?;
        prop_assert_eq!(&print(&full, "-simplify-mir=0")?, &full);
        prop_assert_eq!(&print(&print(&full, "-simplify-mir")?, "-simplify-mir=0")?, &full);
    }

    /// Operands that are spaced as llc spaces them take a shorter way through the reader.
    #[test]
    fn spacing_changes_neither_result_nor_cause(
        insts in prop::collection::vec(plain_instruction(), 10),
    ) {
        let read = |inst: &str| {
            let module = "--- |\n  define void @f() {\n    %a = alloca i32\n  }\n---";
            let header = "name: f\nfailedISel: true\nstack: [ { id: 0, name: a, size: 4 } ]";
            let text = format!("{module}\n{header}\nbody: |\n  bb.0:\n    {inst}\n    KILL\n");
            let result = run(&text, &["--llvm=22", "-run-pass=none"]);
            result.map_err(|messages| messages.lines().next().unwrap().to_owned())
        };
        for inst in insts {
            prop_assert_eq!(read(&inst), read(&(inst.replace(' ', "\t") + "\t")), "{}", inst);
        }
    }

    #[test]
    fn a_damaged_file_gives_a_result_or_a_located_error(
        (sample, start, length) in (any::<Index>(), any::<Index>(), 0..12usize),
        filler in "|[-0-9]{1,20}|[ -~\n\té]{1,3}",
        release in select(&RELEASES),
    ) {
        let mut text: Vec<char> = sample.get(&SAMPLES).chars().collect();
        let start = start.index(text.len());
        text.splice(start..text.len().min(start + length), filler.chars());
        let options = [release, "-run-pass=prologepilog", "--check"];
        if let Err(messages) = run(&String::from_iter(text), &options) {
            prop_assert!(messages.contains("--> input.mir:"), "{}", messages);
        }
    }
}

/// A function this large is read, verified and printed in parallel, until a virtual register or a
/// mistake turns up.
#[test]
fn a_large_function_reads_as_a_small_one_does() {
    let block = |number: usize| {
        let symbol = format!(
            "    $sgpr0 = S_MOV_B32 &s{}, pre-instr-symbol <mcsymbol m{number}>\n",
            number % 7
        );
        let bundle = "    BUNDLE {\n      S_NOP 1\n    }\n".repeat(40);
        format!(
            "  bb.{number}:\n    successors: %bb.{}(0x80000000)\n  \n{symbol}{bundle}  \n",
            number + 1
        )
    };
    for last in ["SI_RETURN", "%0:vgpr_32 = IMPLICIT_DEF"] {
        let body = (0..300).map(block).collect::<String>() + &format!("  bb.300:\n    {last}\n");
        let flags = ["--llvm=22", "-run-pass=none"];
        let output = run(&format!("name: f\nbody: |\n{body}"), &flags).unwrap();
        assert!(output.ends_with(&format!("|\n{body}...\n")));
        for (right, wrong) in [("m200>", "m200"), ("pre-instr-symbol <mcsymbol m200>", "7")] {
            let messages =
                run(&format!("name: f\nbody: |\n{}", body.replace(right, wrong)), &flags)
                    .unwrap_err();
            assert!(messages.contains(&format!("input.mir:{}:", 6 + 200 * 125)), "{messages}");
        }
    }
}

#[test]
fn a_large_function_gets_the_frame_of_a_small_one() {
    let lowered = |filler: &str| {
        let blocks: String =
            (1..300).map(|number| format!("  bb.{number}:\n    S_NOP 1\n{filler}")).collect();
        let first = "    $vgpr40 = V_MOV_B32_e32 0, implicit $exec\n";
        let last =
            "    $vgpr56 = V_MOV_B32_e32 0, implicit $exec\n    SI_RETURN implicit $vgpr41\n";
        let info = "{ stackPtrOffsetReg: '$sgpr32', scratchRSrcReg: '$sgpr0_sgpr1_sgpr2_sgpr3' }";
        let text = format!(
            "name: f\nmachineFunctionInfo: {info}\nbody: |\n  bb.0:\n{first}{blocks}{last}"
        );
        run(&text, &["--llvm=22", "-run-pass=prologepilog"]).unwrap().replace("    S_NOP 0\n", "")
    };
    let small = lowered("");
    assert_eq!(small.matches("V_ACCVGPR_WRITE").count(), 2);
    assert_eq!(lowered(&"    S_NOP 0\n".repeat(80)), small);
}
