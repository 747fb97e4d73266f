//! Inputs for the benchmarks, ready for frame lowering.

use std::fmt::Write;

use mirpass::{Options, Source};

pub const TARGET: [&str; 3] = ["--llvm=22", "-mtriple=amdgcn-amd-amdpal", "-mcpu=gfx1100"];

pub fn options(flags: &[&str]) -> Options {
    Options::parse(TARGET.iter().chain(flags)).expect("the options are valid")
}

pub fn run(mir: &str, options: &Options) -> String {
    let outcome = mirpass::run(Source::new("workload", mir), options);
    outcome.output().unwrap_or_else(|| panic!("{:?}", outcome.diagnostics()))
}

/// `count` functions of `blocks` blocks each, with full headers as llc writes them. A block has 100
/// instructions, of which every fifth is a spill or a reload.
pub fn functions(count: usize, blocks: usize) -> String {
    let mut mir = String::new();
    for number in 0..count {
        function(&mut mir, number, blocks).expect("a string takes any text");
    }
    run(&mir, &options(&["-run-pass=none"]))
}

fn function(mir: &mut String, number: usize, blocks: usize) -> std::fmt::Result {
    let slots = 2 + blocks.min(2000);
    writeln!(mir, "---\nname: f{number}\ntracksRegLiveness: true\nstack:")?;
    for slot in 0..slots {
        writeln!(mir, "  - {{ id: {slot}, type: spill-slot, size: 4, alignment: 4 }}")?;
    }
    writeln!(
        mir,
        "machineFunctionInfo: {{ frameOffsetReg: '$sgpr33', stackPtrOffsetReg: '$sgpr32' }}\nbody: |"
    )?;
    let live_ins: Vec<_> = (0..24).map(|index| format!("$vgpr{index}")).collect();
    for block in 0..blocks {
        writeln!(mir, "  bb.{block}:\n    liveins: {}", live_ins.join(", "))?;
        for group in 0..10 {
            let seed = number + 10 * block + group;
            let (spilled, slot) = (&live_ins[seed % 24], format!("%stack.{}", seed * 7 % slots));
            let place = format!("{slot}, $sgpr32, 0, implicit $exec");
            writeln!(
                mir,
                "    SI_SPILL_V32_SAVE {spilled}, {place} :: (store (s32) into {slot}, addrspace 5)"
            )?;
            for step in 1..=8 {
                let [to, one, other] =
                    [5, 7, 11].map(|stride| &live_ins[(seed + step * stride) % 24]);
                writeln!(
                    mir,
                    "    {to} = V_MUL_F32_e32 {one}, {other}, implicit $mode, implicit $exec"
                )?;
            }
            writeln!(
                mir,
                "    {spilled} = SI_SPILL_V32_RESTORE {place} :: (load (s32) from {slot}, addrspace 5)"
            )?;
        }
    }
    writeln!(
        mir,
        "    $vgpr40 = V_MOV_B32_e32 0, implicit $exec\n    SI_RETURN implicit $vgpr0\n..."
    )
}
