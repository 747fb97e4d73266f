//! The library's analyses and edits, against their definitions on seeded random graphs.

use std::collections::HashSet;
use std::fmt::Write;

use mirpass::{Block, Diagnostic, Instruction, MachineFunction, Operand, Options, Source};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const REGISTERS: usize = 4;

/// Each block has copies between SGPRs, and branches that may fall through.
#[derive(Clone, Debug)]
struct Shape {
    copies: Vec<(usize, usize)>,
    targets: Vec<usize>,
    falls_through: bool,
}

fn graphs() -> impl Strategy<Value = String> {
    let copies = prop::collection::vec((0..REGISTERS, 0..REGISTERS), 0..3);
    let shape = (copies, prop::collection::vec(0..64_usize, 0..3), prop::bool::weighted(0.7))
        .prop_map(|(copies, targets, falls_through)| Shape { copies, targets, falls_through });
    prop::collection::vec(shape, 1..14).prop_map(|shapes| function(&shapes))
}

fn function(shapes: &[Shape]) -> String {
    let live_ins = "    liveins: $sgpr0, $sgpr1, $sgpr2, $sgpr3\n";
    let mut mir = format!("name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n{live_ins}");
    for (number, shape) in (1..).zip(shapes) {
        write!(mir, "  bb.{number}:\n{live_ins}    S_NOP {number}\n").unwrap();
        for (to, from) in &shape.copies {
            writeln!(mir, "    $sgpr{to} = COPY $sgpr{from}").unwrap();
        }
        for target in shape.targets.iter().map(|target| target % shapes.len() + 1) {
            writeln!(mir, "    S_CBRANCH_EXECZ %bb.{target}, implicit $exec").unwrap();
        }
        if !shape.falls_through || number == shapes.len() {
            mir += "    S_ENDPGM 0\n";
        }
    }
    mir
}

type Outcome = Result<(), Diagnostic>;

/// Runs a pass and the verifier. A failed assertion in the pass fails the test.
fn run(
    mir: &str,
    pass: impl Fn(&mut MachineFunction) -> Outcome + Send + Sync + 'static,
) -> Result<String, String> {
    let target = ["--llvm=22", "-mcpu=gfx900", "-run-pass=none", "-verify-machineinstrs"];
    let mut options = Options::parse(target).unwrap();
    options.add_pass("test", pass);
    let outcome = mirpass::run(Source::new("f.mir", mir), &options);
    let problems = format!("{:?}", outcome.diagnostics());
    outcome.output().ok_or(problems)
}

/// The blocks on the paths from `starts` that have only `allowed` blocks.
fn reach(
    func: &MachineFunction,
    mut starts: Vec<Block>,
    allowed: impl Fn(Block) -> bool,
) -> HashSet<Block> {
    let mut reached = HashSet::new();
    while let Some(block) = starts.pop() {
        if allowed(block) && reached.insert(block) {
            starts.extend(func.successors(block));
        }
    }
    reached
}

fn check_dominators(func: &mut MachineFunction) -> Outcome {
    let (blocks, tree) = (func.basic_blocks(), func.dominators());
    let reachable = reach(func, vec![blocks[0]], |_| true);
    for &one in &blocks {
        let without = reach(func, vec![blocks[0]], |block| block != one);
        for &other in &blocks {
            let dominates = reachable.contains(&other) && !without.contains(&other);
            assert_eq!(tree.dominates(one, other), dominates);
            let mut above = std::iter::successors(Some(other), |&block| tree.immediate(block));
            assert_eq!(reachable.contains(&other) && above.any(|block| block == one), dominates);
            if let (Some(&first), Some(&last)) =
                (func.instructions(one).first(), func.instructions(other).last())
            {
                assert_eq!(tree.precedes(func, first, last)?, dominates && first != last);
            }
        }
    }
    Ok(())
}

/// The loops of a region are its cycles, and those within one are its cycles without its header.
fn check_nest(func: &MachineFunction, region: &HashSet<Block>, outer: &[Block]) {
    let loops = func.loops();
    let after = |block| reach(func, func.successors(block), |it| region.contains(&it));
    for &block in region {
        let cycle: HashSet<_> =
            after(block).into_iter().filter(|&other| after(other).contains(&block)).collect();
        let around: Vec<_> = loops.around(block).collect();
        assert!(around.ends_with(outer));
        let Some(&header) = around.iter().rev().nth(outer.len()) else {
            assert!(cycle.is_empty());
            continue;
        };
        let members = func.basic_blocks().into_iter().filter(|&it| loops.contains(header, it));
        assert_eq!(members.collect::<HashSet<_>>(), cycle);
        if block == header {
            assert!(func.predecessors(header).iter().any(|from| !cycle.contains(from)));
            let inside = cycle.into_iter().filter(|&it| it != header).collect();
            check_nest(func, &inside, &around);
        }
    }
}

/// A register is live if some path reads it before it writes it.
fn check_liveness(func: &mut MachineFunction) -> Outcome {
    let liveness = func.liveness();
    for reg in (0..REGISTERS).map(|index| func.register(&format!("$sgpr{index}")).unwrap()) {
        let reads_first = |block| {
            func.instructions(block).into_iter().find_map(|inst| {
                let reads = func.reads(inst).unwrap().contains(&reg);
                (reads || func.writes(inst).unwrap().contains(&reg)).then_some(reads)
            })
        };
        let is_live = |starts| {
            let reached = reach(func, starts, |block| reads_first(block) != Some(false));
            reached.into_iter().any(|block| reads_first(block) == Some(true))
        };
        for block in func.basic_blocks() {
            assert_eq!(liveness.live_in(block).contains(reg), is_live(vec![block]));
            assert_eq!(liveness.live_out(block).contains(reg), is_live(func.successors(block)));
        }
    }
    Ok(())
}

/// Splits a block or redirects an edge, and checks the edges that this must leave.
fn edit_graph(func: &mut MachineFunction, (kind, a, b): (bool, usize, usize)) -> Outcome {
    let blocks = func.basic_blocks();
    let [block, other] = [a, b].map(|index| blocks[1 + index % (blocks.len() - 1)]);
    let mut expected: HashSet<_> = func.successors(block).into_iter().collect();
    let mut source = block;
    if let Some(&first) = func.instructions(block).first().filter(|_| kind) {
        let moved = func.instructions(block);
        source = func.split_block(first)?;
        assert_eq!((func.successors(block), func.instructions(source)), (vec![source], moved));
    } else if let Some(&old) = func.successors(block).get(b % 2) {
        func.redirect_edge(block, old, other)?;
        expected.remove(&old);
        expected.insert(other);
    }
    assert_eq!(func.successors(source).into_iter().collect::<HashSet<_>>(), expected);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 300,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_dominator_is_on_every_path(mir in graphs()) {
        run(&mir, check_dominators).unwrap();
    }

    #[test]
    fn loops_are_nested_cycles(mir in graphs()) {
        run(&mir, |func| {
            check_nest(func, &func.post_order().into_iter().collect(), &[]);
            Ok(())
        })
        .unwrap();
    }

    #[test]
    fn a_live_register_is_read_on_some_path(mir in graphs()) {
        run(&mir, check_liveness).unwrap();
    }

    /// Read again with no lists of successors, the output gets the edges that its branches make.
    #[test]
    fn edges_follow_branches_through_edits(
        mir in graphs(),
        edits in prop::collection::vec((any::<bool>(), 0..64_usize, 0..64_usize), 1..6),
    ) {
        let edited = run(&mir, move |func| {
            edits.iter().try_for_each(|&edit| edit_graph(func, edit))?;
            func.recompute_live_ins();
            Ok(())
        })
        .unwrap();
        let bare = edited.lines().filter(|line| !line.contains("successors:"));
        let guessed = run(&bare.collect::<Vec<_>>().join("\n"), |_| Ok(())).unwrap();
        prop_assert_eq!(edges(&edited), edges(&guessed));
    }

    /// Runs of insertions at one place use up the gaps between ranks.
    #[test]
    fn the_order_test_agrees_with_the_list(
        runs in prop::collection::vec((0..4096_usize, 1..60_usize, any::<bool>()), 1..8),
    ) {
        run("name: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n", move |func| {
            let mut list: Vec<Instruction> = func.blocks().concat();
            for &(place, count, is_backwards) in &runs {
                let mut place = place % list.len();
                for _ in 0..count {
                    let new = func.insert(list[place], "S_NOP", &[Operand::Immediate(0)])?;
                    list.insert(place, new);
                    place += usize::from(!is_backwards);
                }
                func.remove(list.remove(place % (list.len() - 1)))?;
                for pair in list.windows(2) {
                    assert!(func.comes_before(pair[0], pair[1])?);
                    assert!(!func.comes_before(pair[1], pair[0])?);
                }
            }
            Ok(())
        })
        .unwrap();
    }
}

/// Each block's successors, as the text names them.
fn edges(mir: &str) -> Vec<HashSet<&str>> {
    let successors = |block| {
        let list = str::lines(block).find_map(|line| line.trim().strip_prefix("successors:"));
        list.unwrap_or("").split([' ', '(']).filter(|word| word.starts_with('%')).collect()
    };
    mir.split("\n  bb.").map(successors).collect()
}

const LOOP: &str = "
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $vgpr0_vgpr1
    %0:vreg_64 = COPY $vgpr0_vgpr1
    %1:sreg_32 = S_MOV_B32 0
  bb.1:
    %2:sreg_32 = PHI %1, %bb.0, %3, %bb.1
    %3:sreg_32 = S_ADD_U32 %2, 1, implicit-def $scc
    %4:vgpr_32 = V_ADD_U32_e64 %3, %0.sub1, 0, implicit $exec
    S_CBRANCH_SCC0 %bb.1, implicit $scc
  bb.2:
    S_ENDPGM 0, implicit %4
";

fn assert_has(output: &str, lines: &[&str]) {
    lines.iter().for_each(|line| assert!(output.contains(line), "no `{line}` in\n{output}"));
}

#[test]
fn a_split_moves_phi_inputs_and_lists_what_is_live() {
    let output = run(LOOP, |func| func.split_block(func.blocks()[1][2]).map(drop)).unwrap();
    assert_has(&output, &["PHI %1, %bb.0, %3, %bb.2", "liveins: $scc\n  \n    %4:vgpr_32 ="]);
}

#[test]
fn an_edge_takes_its_phi_inputs_with_it() {
    let output = run(LOOP, |func| {
        let (body, branch) = (func.basic_blocks()[1], func.blocks()[1][3]);
        func.remove_edge(body, body);
        func.remove(branch)
    });
    assert_has(&output.unwrap(), &["PHI %1, %bb.0\n", "successors: %bb.2(0x80000000)"]);
}

#[test]
fn a_pass_can_build_a_loop() {
    let output = run(LOOP, |func| {
        let add = func.blocks()[1][2];
        let body = func.split_block(add)?;
        func.split_block(func.instructions(body)[1])?;
        func.append(body, "S_CBRANCH_EXECNZ", &[Operand::Block(body)])?;
        func.add_edge(body, body);
        assert_eq!(func.loops().around(body).count(), 2);
        Ok(())
    });
    let successors = "successors: %bb.3(0x40000000), %bb.2(0x40000000)";
    assert_has(&output.unwrap(), &[successors, "S_CBRANCH_EXECNZ %bb.2, implicit $exec"]);
}

#[test]
fn a_pass_can_rewrite_virtual_operands() {
    let output = run(LOOP, |func| {
        let add = func.blocks()[1][2];
        let index = func.operand_index(add, "src1")?.unwrap();
        let part = func.operands(add)?.remove(index);
        let copy = func.new_register("vgpr_32")?;
        let written = func.insert(add, "COPY", &[Operand::Virtual(copy), part])?;
        func.set_operand(add, index, &Operand::Virtual(copy))?;
        assert!(func.writers(copy).eq([written]) && func.readers(copy).eq([add]));
        assert_eq!(func.class_of(copy), Some("vgpr_32"));
        Ok(())
    });
    assert_has(&output.unwrap(), &["%5:vgpr_32 = COPY %0.sub1", "V_ADD_U32_e64 %3, %5, 0"]);
}

#[test]
fn an_edit_that_cannot_be_made_is_an_error() {
    let refusal = |pass: fn(&mut MachineFunction) -> Outcome| run(LOOP, pass).unwrap_err();
    assert!(refusal(|func| func.split_block(func.blocks()[1][0]).map(drop)).contains("among PHIs"));
    let into_phis = refusal(|func| {
        let body = func.split_block(func.blocks()[1][2])?;
        let header = func.predecessors(body)[0];
        func.redirect_edge(header, body, header)
    });
    assert!(into_phis.contains("would lack a value"));
    let twice = refusal(|func| {
        let inst = func.blocks()[0][0];
        func.remove(inst).and_then(|()| func.remove(inst))
    });
    assert!(twice.contains("has been removed"));
}
