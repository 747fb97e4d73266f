//! Dead-instruction elimination, as `dead-mi-elimination` does it, on the public library alone.
//!
//!     cargo run --example dead_instructions -- FILE -mcpu=gfx1100 --llvm=22

mod common;

use std::error::Error;
use std::process::ExitCode;

use mirpass::{Diagnostic, Instruction, LiveRegisters, MachineFunction, Property};

fn eliminate(func: &mut MachineFunction) -> Result<(), Diagnostic> {
    // What only a dead instruction read is dead too, so go on until a sweep finds nothing.
    while !func.has_attribute("optnone") && sweep(func)? > 0 {}
    Ok(())
}

/// Walks from the function's end to its start, and returns how many instructions it erased.
fn sweep(func: &mut MachineFunction) -> Result<usize, Diagnostic> {
    let (liveness, mut erased) = (func.liveness(), 0);
    for block in func.post_order() {
        let mut live = liveness.live_out(block);
        for inst in func.instructions(block).into_iter().rev() {
            if is_dead(func, inst, &live)? {
                func.erase(inst)?;
                erased += 1;
            } else {
                live.step_back(func, inst)?;
            }
        }
    }
    Ok(erased)
}

fn is_dead(
    func: &MachineFunction,
    inst: Instruction,
    live: &LiveRegisters,
) -> Result<bool, Diagnostic> {
    let is_needed = |reg| live.contains(reg) || func.readers(reg).any(|reader| reader != inst);
    Ok(func.has(inst, Property::Removable)? && !func.writes(inst)?.into_iter().any(is_needed))
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    common::run_on_file("dead-instructions", eliminate)
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use mirpass::{Options, Source};
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    /// The output of this pass and of the built-in one.
    fn outputs(mir: &str) -> [String; 2] {
        let options = |pass| {
            let target = ["--llvm=22", "-mtriple=amdgcn", "-mcpu=gfx900", "-verify-machineinstrs"];
            Options::parse(target.into_iter().chain(["-run-pass", pass])).unwrap()
        };
        let mut ours = options("none");
        ours.add_pass("dead-instructions", super::eliminate);
        [ours, options("dead-mi-elimination")].map(|options| {
            let outcome = mirpass::run(Source::new("f.mir", mir), &options);
            let problems = format!("{:?}", outcome.diagnostics());
            outcome.output().expect(&problems)
        })
    }

    #[test]
    fn it_equals_the_built_in_pass_on_the_tests_of_that() {
        let [ours, built_in] = outputs(include_str!("../mir-tests/fold/dead-instructions.mir"));
        assert_eq!(ours, built_in);
    }

    /// A kind of instruction, and the two values that it picks.
    type Pick = (u8, usize, usize);

    /// A chain of blocks that may each branch back.
    fn function(blocks: &[(usize, Vec<Pick>)]) -> String {
        let mut mir = "name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n".to_owned();
        mir += "    %0:sreg_32 = S_MOV_B32 0\n";
        let mut count = 1;
        for (number, (back, insts)) in (1..).zip(blocks) {
            writeln!(mir, "  bb.{number}:").unwrap();
            for (kind, a, b) in insts {
                let (a, b, new) = (a % count, b % count, format!("%{count}:sreg_32"));
                mir += &match kind {
                    0 => format!("    {new} = S_ADD_U32 %{a}, %{b}, implicit-def $scc\n"),
                    1 => format!("    $sgpr4 = COPY %{a}\n    {new} = COPY $sgpr4\n"),
                    2 => format!("    $m0 = COPY %{a}\n    {new} = S_MOV_B32 1\n"),
                    3 => format!("    S_NOP 0, implicit %{a}\n    {new} = COPY %{b}\n"),
                    _ => format!(
                        "    S_CMP_EQ_U32 %{a}, 0, implicit-def $scc\n    \
                         {new} = S_CSELECT_B32 %{b}, 1, implicit $scc\n"
                    ),
                };
                count += 1;
            }
            writeln!(mir, "    S_CBRANCH_EXECZ %bb.{}, implicit $exec", back % number + 1).unwrap();
        }
        mir + &format!("  bb.{}:\n    S_ENDPGM 0\n", blocks.len() + 1)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 100,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn it_equals_the_built_in_pass_on_random_functions(
            blocks in vec((0..8_usize, vec((0..5_u8, 0..64_usize, 0..64_usize), 0..8)), 1..5),
        ) {
            let [ours, built_in] = outputs(&function(&blocks));
            prop_assert_eq!(ours, built_in);
        }
    }
}
