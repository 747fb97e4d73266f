//! `mirpass diff` hides every renumbering and no real change, even one made under a renumbering.

use std::sync::LazyLock;

use mirpass::{Captured, run_captured};
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use regex::{Captures, Regex};

const ORIGINAL: &str = "mir-tests/diff/Inputs/loop.mir";
const TEXT: &str = include_str!("../../mir-tests/diff/Inputs/loop.mir");

fn mirpass(words: &[&str], stdin: &str) -> Captured {
    let words = ["llc-22"].iter().chain(words).chain(&["-mcpu=gfx1100"]);
    run_captured(&words.map(|&word| word.to_owned()).collect::<Vec<_>>(), stdin)
}

/// Gives the virtual registers, blocks and stack objects other numbers, and declares the objects in
/// another order.
fn renumbered(text: &str, runner: &mut TestRunner) -> String {
    static NUMBERED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(%|bb\.|stack\.|\{ id: )(\d+)").unwrap());
    let mut shuffled = |count| {
        Just((0..count).collect::<Vec<usize>>()).prop_shuffle().new_tree(runner).unwrap().current()
    };
    let numbers = shuffled(32);
    let text = NUMBERED.replace_all(text, |found: &Captures| {
        format!("{}{}", &found[1], numbers[found[2].parse::<usize>().unwrap()])
    });
    let mut lines: Vec<&str> = text.lines().collect();
    for objects in lines.chunk_by_mut(|one, next| one.contains("{ id:") && next.contains("{ id:")) {
        let reordered: Vec<&str> =
            shuffled(objects.len()).into_iter().map(|index| objects[index]).collect();
        objects.copy_from_slice(&reordered);
    }
    lines.join("\n") + "\n"
}

/// Each way to change one number, drop one flag, or drop, repeat or move one instruction.
fn mutants() -> Vec<String> {
    let mut mutants = Vec::new();
    let mut replace = |pattern: &str, changes: &dyn Fn(&Captures) -> Vec<String>| {
        for found in Regex::new(pattern).unwrap().captures_iter(TEXT) {
            let range = found.get(0).unwrap().range();
            mutants.extend(
                changes(&found)
                    .iter()
                    .map(|new| [&TEXT[..range.start], new, &TEXT[range.end..]].concat()),
            );
        }
    };
    replace(r"(#|id: |%|\.|gpr|sub|SCC)?(\d+)", &|found| {
        let (kind, number): (_, u64) =
            (found.get(1).map_or("", |kind| kind.as_str()), found[2].parse().unwrap());
        match kind {
            "#" | "id: " => vec![],
            "" => vec![(number * 2).max(1).to_string()],
            _ => vec![format!("{kind}{}", number ^ 1)],
        }
    });
    replace("killed |dead |undef |nuw |volatile |amdgpu_gfx |type: spill-slot, | :: .*", &|_| {
        vec![String::new()]
    });
    replace("true|false", &|found| vec![(&found[0] == "false").to_string()]);
    replace(r"%5, %1|_SUB_|v_nop  ", &|found| {
        vec![found[0].replace("%5, %1", "%1, %5").replace("SUB", "ADD").replace("  ", " ")]
    });
    let instruction = r"    [%A-Zd].*\n";
    replace(instruction, &|found| vec![String::new(), found[0].repeat(2)]);
    replace(&format!("({instruction})({instruction})"), &|found| {
        vec![[&found[2], &found[1]].concat()]
    });
    mutants
}

#[test]
fn no_renumbering_is_a_difference() {
    let mut runner = TestRunner::deterministic();
    for _ in 0..40 {
        let text = renumbered(TEXT, &mut runner);
        let result = mirpass(&["diff", ORIGINAL, "-"], &text);
        assert_eq!(result.status, 0, "{text}\n{}{}", result.stdout, result.stderr);
    }
}

#[test]
fn no_real_change_is_hidden() {
    let printed = |text: &str| mirpass(&["-run-pass=none"], text).stdout;
    let (mut runner, mut caught) = (TestRunner::deterministic(), 0);
    for mutant in mutants() {
        let result = mirpass(&["diff", ORIGINAL, "-"], &renumbered(&mutant, &mut runner));
        match result.status {
            // A mutant may change what reading overrides, or respell a name that is used once.
            0 => assert!(
                !printed(TEXT).is_empty() && printed(&mutant) == printed(TEXT),
                "hidden:\n{mutant}"
            ),
            1 => caught += 1,
            _ => assert!(result.stderr.contains("<stdin>"), "{}", result.stderr),
        }
    }
    assert!(caught > 100, "only {caught} mutants could be read");
}

#[test]
fn a_changed_operand_is_all_that_is_marked() {
    let mut runner = TestRunner::deterministic();
    let changes = [
        ("$sgpr4, 7", "$sgpr4, 8", "7"),
        ("V_SUB_U32_e32 %5, %1", "V_SUB_U32_e32 %5, %0", "%1"),
        ("V_MOV_B32_e32 %stack.1", "V_MOV_B32_e32 %stack.0", "%stack.1"),
        ("V_SUB_U32", "V_ADD_U32", "V_SUB_U32_e32"),
        ("EXECNZ %bb.1", "EXECNZ %bb.2", "%bb.1"),
    ];
    for (old, new, marked) in changes {
        let result = mirpass(
            &["diff", "--format=json", ORIGINAL, "-"],
            &renumbered(&TEXT.replace(old, new), &mut runner),
        );
        let json: serde_json::Value = serde_json::from_str(&result.stdout).unwrap();
        let changes = json["functions"][0]["changes"].as_array().unwrap();
        let marks: Vec<_> = changes.iter().map(|change| &change["old"]["marked"]).collect();
        assert_eq!(marks, [&serde_json::json!([marked])], "{new}");
    }
}
