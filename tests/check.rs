//! Random frames go through prologepilog and must be proved. With a restore taken out, they must be
//! refused.

use std::fmt::Write;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::Value;

const SLOTS: usize = 3;

/// A piece of a function's body. None of them meets a fault that llc is known to have.
#[derive(Clone, Debug)]
enum Piece {
    /// Writes a VGPR, which may be callee-saved.
    Clobber(u32),
    Spill {
        slot: usize,
        dwords: u32,
    },
    Reload {
        slot: usize,
        dwords: u32,
    },
    /// Keeps a callee-saved SGPR in a lane while it is overwritten.
    LaneSpill(u32),
    Address {
        object: usize,
        addend: u32,
    },
    Store {
        object: usize,
        offset: u32,
    },
    Call,
    If(Vec<Piece>),
    Loop(Vec<Piece>),
}

#[derive(Clone, Debug)]
struct Frame {
    release: u32,
    cpu: &'static str,
    /// The size and the alignment of each variable.
    objects: [(u32, u32); 2],
    body: Vec<Piece>,
}

fn frames() -> impl Strategy<Value = Frame> {
    let dwords = || prop::sample::select(&[1, 2, 4][..]);
    let leaf = prop_oneof![
        (36..60_u32).prop_map(Piece::Clobber),
        (0..SLOTS, dwords()).prop_map(|(slot, dwords)| Piece::Spill { slot, dwords }),
        (0..SLOTS, dwords()).prop_map(|(slot, dwords)| Piece::Reload { slot, dwords }),
        (2..32_u32).prop_map(Piece::LaneSpill),
        (0..2_usize, 0..200_u32).prop_map(|(object, addend)| Piece::Address { object, addend }),
        (0..2_usize, 0..2_u32)
            .prop_map(|(object, dword)| Piece::Store { object, offset: 4 * dword }),
        Just(Piece::Call),
    ];
    let piece = leaf.prop_recursive(3, 16, 4, |inner| {
        let pieces = prop::collection::vec(inner, 1..4);
        prop_oneof![pieces.clone().prop_map(Piece::If), pieces.prop_map(Piece::Loop)]
    });
    let object = || {
        (
            prop::sample::select(&[8, 60, 2040, 4080, 70_000][..]),
            prop::sample::select(&[4, 16, 256][..]),
        )
    };
    let cpu =
        prop::sample::select(&["gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200"][..]);
    (18..=22_u32, cpu, [object(), object()], prop::collection::vec(piece, 1..6))
        .prop_map(|(release, cpu, objects, body)| Frame { release, cpu, objects, body })
}

fn tuple(bank: &str, first: u32, dwords: u32) -> String {
    format!(
        "${}",
        (first..first + dwords).map(|index| format!("{bank}{index}")).collect::<Vec<_>>().join("_")
    )
}

/// Writes a body. Masks are kept in callee-saved SGPRs, which go to lanes of v72 first, as the
/// return address does.
struct Writer<'f> {
    frame: &'f Frame,
    text: String,
    blocks: usize,
}

const SAVED: [u32; 9] = [30, 31, 48, 64, 65, 66, 67, 68, 69];
const SCC: &str = "implicit-def dead $scc";

impl Writer<'_> {
    fn line(&mut self, line: &str) {
        writeln!(self.text, "    {line}").unwrap();
    }

    fn start_block(&mut self, number: usize, depth: u32) {
        let masks = (64..64 + 2 * depth).map(|index| format!(", $sgpr{index}")).collect::<String>();
        writeln!(self.text, "  bb.{number}:\n    liveins: $sgpr48, $vgpr41, $vgpr72{masks}")
            .unwrap();
    }

    fn piece(&mut self, piece: &Piece, depth: u32) {
        let place = |slot| {
            format!("%stack.{}, $sgpr32, 0, implicit $exec", slot + self.frame.objects.len())
        };
        let memory = |slot, dwords| {
            format!(
                "(s{}) %stack.{}, align 4, addrspace 5)",
                32 * dwords,
                slot + self.frame.objects.len()
            )
        };
        let lines = match *piece {
            Piece::Clobber(index) => {
                vec![format!("$vgpr{index} = V_MOV_B32_e32 {index}, implicit $exec")]
            }
            Piece::Spill { slot, dwords } => {
                let (reg, memory) =
                    (tuple("vgpr", 8, dwords), memory(slot, dwords).replace(") %", ") into %"));
                vec![
                    format!("S_NOP 0, implicit-def {reg}"),
                    format!(
                        "SI_SPILL_V{}_SAVE {reg}, {} :: (store {memory}",
                        32 * dwords,
                        place(slot)
                    ),
                ]
            }
            Piece::Reload { slot, dwords } => {
                let (reg, memory) =
                    (tuple("vgpr", 44, dwords), memory(slot, dwords).replace(") %", ") from %"));
                vec![
                    format!(
                        "{reg} = SI_SPILL_V{}_RESTORE {} :: (load {memory}",
                        32 * dwords,
                        place(slot)
                    ),
                    format!("S_NOP 0, implicit {reg}"),
                ]
            }
            Piece::LaneSpill(lane) => {
                let lane = lane.max(SAVED.len() as u32);
                vec![
                    format!("$vgpr72 = SI_SPILL_S32_TO_VGPR $sgpr48, {lane}, $vgpr72"),
                    "S_NOP 0, implicit-def $sgpr48".to_owned(),
                    format!("$sgpr48 = SI_RESTORE_S32_FROM_VGPR $vgpr72, {lane}"),
                ]
            }
            Piece::Address { object, addend } => vec![
                format!("$sgpr8 = S_ADD_I32 %stack.{object}, {}, {SCC}", addend % 64),
                format!("$vgpr2 = V_ADD_U32_e32 %stack.{object}, $vgpr41, implicit $exec"),
                "S_NOP 0, implicit $sgpr8, implicit $vgpr2".to_owned(),
            ],
            Piece::Store { object, offset } if self.frame.has_flat_scratch() => vec![format!(
                "SCRATCH_STORE_DWORD_SADDR $vgpr41, %stack.{object}, {offset}, 0, \
                 implicit $exec, implicit $flat_scr"
            )],
            Piece::Store { object, offset } => vec![format!(
                "BUFFER_STORE_DWORD_OFFEN $vgpr41, %stack.{object}, {}, 0, {offset}, 0, 0, \
                 implicit $exec",
                tuple("sgpr", 0, 4)
            )],
            Piece::Call => {
                let mask =
                    if self.frame.has_agprs() { "csr_amdgpu_gfx90ainsts" } else { "csr_amdgpu" };
                vec![format!("dead $sgpr30_sgpr31 = SI_CALL undef $sgpr4_sgpr5, 0, {mask}")]
            }
            Piece::If(ref body) | Piece::Loop(ref body) => {
                return self.divergent(piece, body, depth);
            }
        };
        lines.iter().for_each(|line| self.line(line));
    }

    fn divergent(&mut self, piece: &Piece, body: &[Piece], depth: u32) {
        let (bits, exec, vcc) = if self.frame.is_wave32() {
            (32, "$exec_lo", "$vcc_lo")
        } else {
            (64, "$exec", "$vcc")
        };
        let (mask, pair) =
            (tuple("sgpr", 64 + 2 * depth, bits / 32), tuple("sgpr", 64 + 2 * depth, 2));
        let compare = format!("{vcc} = V_CMP_NE_U32_e64 0, $vgpr41, implicit $exec");
        let (inside, after) = (self.blocks + 1, self.blocks + 2);
        self.blocks = after;
        self.line(&format!("{pair} = S_MOV_B64 0"));
        if matches!(piece, Piece::If(_)) {
            self.line(&compare);
            self.line(&format!(
                "{mask} = S_AND_SAVEEXEC_B{bits} {vcc}, implicit-def $exec, {SCC}, implicit $exec"
            ));
            self.line(&format!("S_CBRANCH_EXECZ %bb.{after}, implicit $exec"));
        }
        self.start_block(inside, depth + 1);
        body.iter().for_each(|piece| self.piece(piece, depth + 1));
        if matches!(piece, Piece::Loop(_)) {
            self.line(&compare);
            self.line(&format!("{mask} = S_OR_B{bits} {vcc}, {mask}, {SCC}"));
            self.line(&format!("{exec} = S_ANDN2_B{bits} {exec}, {mask}, {SCC}"));
            self.line(&format!("S_CBRANCH_EXECNZ %bb.{inside}, implicit $exec"));
        }
        self.start_block(after, depth + 1);
        self.line(&format!("{exec} = S_OR_B{bits} {exec}, {mask}, {SCC}"));
    }
}

impl Frame {
    fn is_wave32(&self) -> bool {
        self.cpu.starts_with("gfx1")
    }

    fn has_flat_scratch(&self) -> bool {
        matches!(self.cpu, "gfx942" | "gfx1100" | "gfx1200")
    }

    fn has_agprs(&self) -> bool {
        matches!(self.cpu, "gfx90a" | "gfx942")
    }

    fn mir(&self) -> String {
        let mut writer = Writer { frame: self, text: String::new(), blocks: 0 };
        let saved = SAVED.map(|index| format!("$sgpr{index}"));
        writer.line(&format!("liveins: $vgpr0, $vgpr72, {}", saved.join(", ")));
        for (lane, reg) in saved.iter().enumerate() {
            writer.line(&format!("$vgpr72 = SI_SPILL_S32_TO_VGPR {reg}, {lane}, $vgpr72"));
        }
        writer.line("$vgpr41 = COPY $vgpr0");
        self.body.iter().for_each(|piece| writer.piece(piece, 0));
        for (lane, reg) in saved.iter().enumerate() {
            writer.line(&format!("{reg} = SI_RESTORE_S32_FROM_VGPR $vgpr72, {lane}"));
        }
        let variables =
            self.objects.map(|(size, alignment)| format!("size: {size}, alignment: {alignment}"));
        let slots = [const { "type: spill-slot, size: 16, alignment: 4" }; SLOTS].map(String::from);
        let objects = variables
            .iter()
            .chain(&slots)
            .enumerate()
            .map(|(id, object)| format!("  - {{ id: {id}, {object} }}\n"));
        let descriptor = if self.has_flat_scratch() {
            "$private_rsrc_reg".to_owned()
        } else {
            tuple("sgpr", 0, 4)
        };
        format!(
            "name: f
tracksRegLiveness: true
frameInfo: {{ hasCalls: {calls}, adjustsStack: {calls} }}
stack:
{objects}machineFunctionInfo:
  hasSpilledVGPRs: true
  scratchRSrcReg: '{descriptor}'
  frameOffsetReg: '$sgpr33'
  stackPtrOffsetReg: '$sgpr32'
  wwmReservedRegs: [ '$vgpr72' ]
body: |
  bb.0:
{body}    $vgpr0 = COPY $vgpr41
    SI_RETURN implicit $vgpr0
",
            calls = writer.text.contains("SI_CALL"),
            objects = objects.collect::<String>(),
            body = writer.text,
        )
    }
}

fn mirpass(words: &[&str], (release, cpu): (u32, &str), stdin: &str) -> mirpass::Captured {
    let target = [
        format!("--llvm={release}"),
        "-mtriple=amdgcn-amd-amdpal".to_owned(),
        format!("-mcpu={cpu}"),
    ];
    let words: Vec<String> =
        ["mirpass"].iter().chain(words).map(|&word| word.to_owned()).chain(target).collect();
    mirpass::run_captured(&words, stdin)
}

/// The JSON for the one function of `mir`, and the exit status.
fn check(target: (u32, &str), mir: &str) -> (Value, u8) {
    let captured = mirpass(&["check", "--format=json"], target, mir);
    let json: Value = serde_json::from_str(&captured.stdout).expect(&captured.stderr);
    (json["functions"][0].clone(), captured.status)
}

/// Where the epilogue of `lowered` gives a register back to the caller.
fn restores(lowered: &str) -> Vec<&str> {
    let epilogue = lowered.lines().rev().take_while(|line| !line.contains("$vgpr0 = COPY $vgpr41"));
    let restores = ["$vgpr4", "$vgpr5", "$vgpr72", "$sgpr32", "$sgpr33", "$sgpr34"];
    epilogue.filter(|line| restores.iter().any(|reg| line.trim_start().starts_with(reg))).collect()
}

proptest! {
    #![proptest_config(Config {
        cases: 64,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn lowered_frames_are_proved_and_need_every_restore(
        frame in frames(),
        choice in any::<prop::sample::Index>(),
    ) {
        let (target, mir) = ((frame.release, frame.cpu), frame.mir());
        let run = mirpass(&["-run-pass=prologepilog", "--check", "--strict"], target, &mir);
        prop_assert_eq!(run.status, 0, "{}\n{}", run.stderr, mir);
        let (proved, status) = check(target, &run.stdout);
        prop_assert_eq!((proved["verdict"].as_str(), status), (Some("proved"), 0), "{}", proved);

        let restore = *choice.get(&restores(&run.stdout));
        let at = run.stdout.rfind(restore).unwrap();
        let spoiled = [&run.stdout[..at], &run.stdout[at + restore.len()..]].concat();
        let (broken, status) = check(target, &spoiled);
        let found = (broken["verdict"].as_str(), status);
        prop_assert_eq!(found, (Some("broken"), 1), "without {}", restore);
    }

    /// As next year's LLVM may.
    #[test]
    fn whatever_is_renamed_is_named(frame in frames(), choice in any::<prop::sample::Index>()) {
        let target = (22, frame.cpu);
        let lowered = mirpass(&["-run-pass=prologepilog"], target, &frame.mir()).stdout;
        let body = lowered.find("\nbody:").unwrap();
        let names = regex::Regex::new(r"\b[A-Z]+(_[A-Z0-9]+)+\b|\bvgpr\d+\b|\bgfx\w+").unwrap();
        let is_used = |name: &regex::Match| {
            let line = lowered[..name.start()].lines().last().unwrap();
            name.start() > body && !line.contains("liveins") || line.contains("target-cpu")
        };
        let name = *choice.get(&names.find_iter(&lowered).filter(is_used).collect::<Vec<_>>());
        let new = format!("{}_next", name.as_str());
        let renamed = [&lowered[..name.start()], &new, &lowered[name.end()..]].concat();
        let words = ["mirpass", "check", "--strict"].map(String::from);
        let run = mirpass::run_captured(&words, &renamed);
        let reason = run.stdout.lines().next().unwrap_or(&run.stderr);
        prop_assert!(reason.contains("cannot prove") && reason.contains(&new), "{new}: {reason}");
    }
}

/// Each trip round the loop moves a value one register on, so each sweep learns of only one more
/// that changes.
#[test]
fn a_loop_that_is_slow_to_settle_is_unknown() {
    let verdict = |padding: usize| {
        let zeros = (4..100).map(|index| format!("    $sgpr{index} = S_MOV_B32 0\n"));
        let shifts = (4..99).map(|index| format!("    $sgpr{index} = COPY $sgpr{}\n", index + 1));
        let mir = format!(
            "name: f\nmachineFunctionInfo: {{ isEntryFunction: true }}\nbody: |\n  \
             bb.0:\n{}{}  bb.1:\n{}    $sgpr99 = S_MOV_B32 1\n    S_BRANCH %bb.1\n",
            zeros.collect::<String>(),
            "    S_NOP 0\n".repeat(padding),
            shifts.collect::<String>()
        );
        check((22, "gfx900"), &mir).0
    };
    assert_eq!(verdict(0)["verdict"], "proved");
    assert_eq!(verdict(3000)["findings"][0]["kind"], "limit");
}

/// Each branch skips half of the stores, so the merges grow with the square of the size.
#[test]
fn many_branches_over_many_slots_are_unknown() {
    let verdict = |half: usize| {
        let mut mir =
            "name: f\nmachineFunctionInfo: { stackPtrOffsetReg: '$sgpr32' }\nbody: |\n".to_owned();
        for block in 0..2 * half {
            let (data, offset) = (tuple("vgpr", 0, 4), 16 * block);
            writeln!(mir, "  bb.{block}:\n    S_NOP 0, implicit-def {data}").unwrap();
            writeln!(
                mir,
                "    SCRATCH_STORE_DWORDX4_SADDR {data}, $sgpr32, {offset}, 0, \
                 implicit $exec, implicit $flat_scr"
            )
            .unwrap();
            if block < half {
                writeln!(mir, "    S_CBRANCH_SCC1 %bb.{}, implicit undef $scc", block + half)
                    .unwrap();
            }
        }
        check((22, "gfx1200"), &(mir + "    SI_RETURN\n")).0
    };
    assert_eq!(verdict(50)["verdict"], "proved");
    assert_eq!(verdict(560)["findings"][0]["kind"], "limit");
}

/// A function for each body, with nothing but that in it.
fn functions(bodies: &[(&str, String)]) -> String {
    let function = |(name, body): &(&str, String)| {
        format!("---\nname: {name}\nbody: |\n  bb.0:\n{body}    SI_RETURN\n...\n")
    };
    bodies.iter().map(function).collect()
}

fn clobbers(vgprs: impl IntoIterator<Item = u32>) -> String {
    vgprs
        .into_iter()
        .map(|at| format!("    $vgpr{at} = V_MOV_B32_e32 0, implicit $exec\n"))
        .collect()
}

const TARGET: (u32, &str) = (22, "gfx1100");

#[test]
fn a_baseline_excuses_what_it_has_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("known.json");
    let [write, read] = ["write-", ""].map(|verb| format!("--{verb}baseline={}", path.display()));
    let run = |option: &str, bodies: &[_]| mirpass(&["check", option], TARGET, &functions(bodies));
    assert_eq!(run(&write, &[("f", clobbers(40..47))]).status, 0);
    assert_eq!(run(&write, &[("g", clobbers([41]))]).status, 0);

    // Lines have moved, and the second write has kept what the first one wrote.
    let moved = run(&read, &[("g", clobbers([0, 41])), ("f", clobbers((40..47).rev()))]);
    assert_eq!(moved.stdout.lines().last(), Some("0 proved, 2 broken (2 known), 0 unknown"));
    assert_eq!(moved.status, 0);

    // The new fault comes after more known ones than are ever shown.
    let worse = run(&read, &[("f", clobbers(40..48))]);
    assert!(worse.stdout.contains("$vgpr47") && !worse.stdout.contains("$vgpr40"));
    assert_eq!(worse.status, 1);
    assert_eq!(run(&read, &[("h", clobbers([41]))]).status, 1);

    let mended = run(&read, &[("g", clobbers([]))]);
    assert!(mended.stderr.contains("1 of the baseline's findings no longer occur"));
    assert_eq!(mended.status, 0);
}

#[test]
fn a_baseline_of_version_1_is_read_and_any_other_file_is_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("known.json");
    let run = |option: &str, text: &str| {
        std::fs::write(&path, text).unwrap();
        let mir = functions(&[("f", clobbers([40]))]);
        let run = mirpass(&["check", option, path.to_str().unwrap()], TARGET, &mir);
        assert_eq!(std::fs::read_to_string(&path).unwrap(), text);
        (run.status, run.stderr)
    };
    let stored = r#"{"version": 1, "functions": {"f": [
        {"kind": "not-preserved", "register": "$vgpr40", "lanes": "active lanes",
         "message": "any"}]}}"#;
    assert_eq!(run("--baseline", stored).0, 0);
    assert_eq!(run("--baseline", &format!("\u{feff}{}", stored.replace('\n', "\r\n"))).0, 0);
    let (status, message) = run("--write-baseline", &stored.replace(": 1", ": 2"));
    assert!(status == 2 && message.contains("version 2"), "{message}");
    let (status, message) = run("--write-baseline", "{\"version\": 1,\n  oops");
    assert!(status == 2 && message.contains("known.json:2:3"), "{message}");
}

#[test]
fn many_functions_open_with_a_table() {
    let names: Vec<String> = (0..12).map(|index| format!("f{index}")).collect();
    let bodies: Vec<_> = (30..).zip(&names).map(|(at, name)| (&**name, clobbers([at]))).collect();
    let text = |words: &[&str]| mirpass(words, TARGET, &functions(&bodies)).stdout;
    let table = "\
Functions  Verdict  Finding              Names
        2  broken   not-preserved        f10, f11
       10  proved                        f0, f1, f2, ...
";
    assert!(text(&["check"]).starts_with(table), "{}", text(&["check"]));
    let few = text(&["check", "--function=f2,f3"]);
    assert_eq!(few, "proved  f2\nproved  f3\n2 proved, 0 broken, 0 unknown\n");
}
