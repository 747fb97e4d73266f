//! A pass written outside the crate: it merges neighbouring `S_NOP`s.
//!
//!     cargo run --example merge_nops -- FILE -mcpu=gfx1100 --llvm=22

mod common;

use std::error::Error;
use std::process::ExitCode;

use mirpass::{Diagnostic, Instruction, MachineFunction, Operand};

/// `S_NOP n` waits `n + 1` cycles, and every processor takes `n` up to 7.
const MAX_CYCLES: i64 = 8;

fn cycles(func: &MachineFunction, inst: Instruction) -> Result<Option<i64>, Diagnostic> {
    Ok(match (func.opcode(inst)?, &func.operands(inst)?[..]) {
        ("S_NOP", &[Operand::Immediate(count @ 0..MAX_CYCLES)]) => Some(count + 1),
        _ => None,
    })
}

fn merge_nops(func: &mut MachineFunction) -> Result<(), Diagnostic> {
    for block in func.blocks() {
        let mut previous = None;
        for inst in block {
            previous = match (previous, cycles(func, inst)?) {
                (Some((earlier, waited)), Some(more)) if waited + more <= MAX_CYCLES => {
                    let merged =
                        func.insert(inst, "S_NOP", &[Operand::Immediate(waited + more - 1)])?;
                    func.remove(earlier)?;
                    func.remove(inst)?;
                    Some((merged, waited + more))
                }
                (_, waited) => waited.map(|waited| (inst, waited)),
            };
        }
    }
    Ok(())
}

fn main() -> Result<ExitCode, Box<dyn Error>> {
    common::run_on_file("merge-nops", merge_nops)
}

#[test]
fn neighbours_merge_until_one_instruction_is_full() {
    use mirpass::{Options, Source};

    let mut options =
        Options::parse(["--llvm=22", "-run-pass=none", "-verify-machineinstrs"]).unwrap();
    options.add_pass("merge-nops", merge_nops);
    let mir = "name: f
body: |
  bb.0:
    S_NOP 1
    S_NOP 2
    S_NOP 0
    S_NOP 4
    S_ENDPGM 0
";
    let output = mirpass::run(Source::new("f.mir", mir), &options).output().unwrap();
    assert!(output.ends_with("bb.0:\n    S_NOP 5\n    S_NOP 4\n    S_ENDPGM 0\n...\n"), "{output}");
}
