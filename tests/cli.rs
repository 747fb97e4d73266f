//! The program as a user runs it: files, streams and exit status.

use std::fs;
use std::process::{Output, Stdio};

use assert_cmd::Command;
use assert_cmd::cargo::cargo_bin;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/spill.mir");
const LOWER: [&str; 2] = ["--llvm=22", "-run-pass=prologepilog"];

fn mirpass(arguments: &[&str]) -> Command {
    let mut command = Command::new(cargo_bin!());
    command.env_remove("MIRPASS_LLVM").args(arguments);
    command
}

fn stdout(command: &mut Command) -> String {
    String::from_utf8(command.assert().success().get_output().stdout.clone()).unwrap()
}

/// Standard error of a run that must fail with status 1 and print no result.
fn refusal(command: &mut Command) -> String {
    String::from_utf8(command.assert().code(1).stdout("").get_output().stderr.clone()).unwrap()
}

fn example() -> String {
    fs::read_to_string(EXAMPLE).unwrap()
}

fn functions(count: usize) -> String {
    let function = |n: usize| {
        format!(
            "---\nname: f{n}\nbody: |\n  bb.0:\n{}    SI_RETURN\n",
            "    S_NOP 0\n".repeat(n % 90)
        )
    };
    (0..count).map(function).collect()
}

#[test]
fn options_may_be_spelled_as_for_llc() {
    let expected = stdout(mirpass(&LOWER).arg(EXAMPLE));
    assert!(expected.contains("frame-setup S_ADD_I32"));
    for spelling in [
        "-llvm 22 --run-pass prologepilog -o - -x mir -O0 -",
        "--llvm=22 -run-pass=none -run-pass=prologepilog -verify-machineinstrs=1 -march=amdgcn",
        "-start-before=prologepilog -stop-after prologepilog -llvm=22 -simplify-mir=false",
        "-passes=prolog-epilog -llvm=22",
    ] {
        let arguments: Vec<_> = spelling.split(' ').collect();
        assert_eq!(stdout(mirpass(&arguments).write_stdin(example())), expected, "{spelling}");
    }
}

#[test]
fn what_we_lack_is_refused_by_name() {
    for (option, name) in [
        ("-run-pass=greedy", "greedy"),
        ("-enable-misched", "enable-misched"),
        ("-mcpu=gfx9999", "gfx9999"),
        ("-mattr=+warp-drive", "warp-drive"),
        ("-mtriple=x86_64", "x86_64"),
        ("--llvm=17", "17"),
        ("no-such-file.mir", "no-such-file.mir"),
    ] {
        let message = refusal(mirpass(&["-run-pass=none", option]).write_stdin(example()));
        assert!(message.starts_with("error") && message.contains(name), "{message}");
    }
}

#[test]
fn bad_input_is_shown_at_its_place() {
    let text = example();
    let cut = |at: &str| text[..text.find(at).unwrap()].to_owned();
    let faults = [
        text.replace("V_ADD_F32_e32", "V_ADD_F33_e32"),
        text.replace("$vgpr40 = V_MOV", "$vgpr4000 = V_MOV"),
        text.replace("hasCalls", "hasCats"),
        text.replace("gfx1100", "gfx1199"),
        text.replace("e32 $vgpr0,", "e32 %stack.3,"),
        text.replace("killed $vgpr40, implicit $mode,", "killed $vgpr40,"),
        text.replace("[ '$vgpr41' ]", "[ '$vgpr41'"),
        cut("  }\n"),
        cut(" = SI_CALL"),
    ];
    let messages = faults.map(|fault| refusal(mirpass(&LOWER).write_stdin(fault)));
    insta::assert_snapshot!(messages.join("\n"));
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let text = example();
    let functions = |text: String| {
        let output = stdout(mirpass(&LOWER).write_stdin(text));
        assert!(!output.contains('\r'));
        output.split_once("\n---\n").unwrap().1.to_owned()
    };
    let expected = functions(text.clone());
    for (name, variant) in [
        ("CRLF", text.replace('\n', "\r\n")),
        ("BOM", format!("\u{feff}{text}")),
        ("tabs between tokens", text.replace(", ", ",\t").replace(" = SI", "\t=\tSI")),
        (
            "tab-indented mapping",
            text.replace("\n  adjusts", "\n\tadjusts").replace("\n  hasCalls", "\n\thasCalls"),
        ),
        ("no final newline", text.trim_end_matches("\n...\n").to_owned()),
        ("stray markers", text.replace("...\n---\n", "...\n...\n---\n\n---\n") + "---\n"),
        ("missing marker", text.replace("...\n---\n", "...\n")),
        (
            "other booleans",
            text.replace("hasCalls: true", "hasCalls: yes").replace("Stack: true", "Stack: 'true'"),
        ),
        (
            "other integers",
            text.replace("  hasCalls", "  stackSize: '0'\n  localFrameSize: 0x0\n  hasCalls"),
        ),
        (
            "other YAML",
            text.replace("'$sgpr33'", "\"$sgpr33\" # FP")
                .replace("name: caller", "name: &n >-\n  caller"),
        ),
        ("trailing blanks", text.replace('\n', "  \n")),
    ] {
        assert_eq!(functions(variant), expected, "{name}");
    }
}

#[test]
fn a_file_that_yields_nothing_says_why() {
    assert!(
        refusal(mirpass(&LOWER).write_stdin(example().replace('\n', "\r")))
            .contains("carriage return")
    );
    mirpass(&LOWER)
        .write_stdin("")
        .assert()
        .success()
        .stderr("warning: <stdin> has no machine functions\n");
}

#[test]
fn the_release_comes_from_the_flag_the_environment_or_the_file() {
    let run = |command: &mut Command| {
        let Output { stdout, stderr, .. } = command.arg("-run-pass=none").output().unwrap();
        (String::from_utf8(stdout).unwrap(), String::from_utf8(stderr).unwrap())
    };
    let (oldest, note) = run(mirpass(&[]).arg(EXAMPLE));
    assert_eq!(
        note,
        "note: taking this for LLVM 18; choose another release with --llvm=N or MIRPASS_LLVM=N\n"
    );
    assert_eq!(run(&mut mirpass(&["--llvm=18", EXAMPLE])), (oldest, String::new()));

    for release in ["18", "19", "20", "21", "22"] {
        let named = run(mirpass(&["--llvm", release, EXAMPLE]).env("MIRPASS_LLVM", "20"));
        assert_eq!(run(mirpass(&[EXAMPLE]).env("MIRPASS_LLVM", release)), named);
        assert_eq!(
            run(mirpass(&[]).write_stdin(named.0.clone())),
            named,
            "a full header settles it"
        );
    }
    let (_, note) = run(mirpass(&["-mcpu=gfx950"]).write_stdin("name: f\n"));
    assert!(note.contains("LLVM 20"), "{note}");
}

#[test]
fn the_output_names_its_target_for_a_later_run() {
    let bare =
        "--- |\n  define void @f() {\n    ; CHECK: itself\n    ret void\n  }\n...\nname: f\n";
    let target = ["-mtriple=amdgcn-amd-amdpal", "-mcpu=gfx1030", "-mattr=+enable-flat-scratch"];
    let first = stdout(mirpass(&["--llvm=22", "-run-pass=none"]).args(target).write_stdin(bare));
    assert!(!first.contains("CHECK"));
    assert_eq!(stdout(mirpass(&["-run-pass=none"]).write_stdin(first.clone())), first);
}

#[test]
fn a_failed_run_leaves_the_output_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.mir");
    fs::write(&path, "precious").unwrap();
    refusal(
        mirpass(&LOWER)
            .arg("-o")
            .arg(&path)
            .write_stdin(example().replace("SI_RETURN", "SI_RETREAT")),
    );
    assert_eq!(fs::read_to_string(&path).unwrap(), "precious");

    stdout(mirpass(&LOWER).arg(EXAMPLE).arg("-o").arg(&path));
    assert_eq!(fs::read_to_string(&path).unwrap(), stdout(mirpass(&LOWER).arg(EXAMPLE)));
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn a_file_can_be_replaced_by_its_own_result() {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&file, example()).unwrap();
    stdout(mirpass(&LOWER).arg(&file).arg("-o").arg(&file));
    assert_eq!(fs::read_to_string(&file).unwrap(), stdout(mirpass(&LOWER).write_stdin(example())));
}

#[test]
#[cfg(unix)]
fn the_output_goes_through_links() {
    let folder = tempfile::tempdir().unwrap();
    let [file, hard, soft, new, dangling] =
        ["file", "hard", "soft", "new", "dangling"].map(|name| folder.path().join(name));
    fs::write(&file, example()).unwrap();
    fs::hard_link(&file, &hard).unwrap();
    std::os::unix::fs::symlink("hard", &soft).unwrap();
    std::os::unix::fs::symlink("new", &dangling).unwrap();
    for link in [&soft, &dangling] {
        refusal(mirpass(&LOWER).arg("-o").arg(link).write_stdin("name: ["));
    }
    assert!(fs::read_to_string(&file).unwrap() == example() && !new.exists());

    let expected = stdout(mirpass(&LOWER).arg(&file));
    for (link, target) in [(&dangling, &new), (&soft, &file)] {
        stdout(mirpass(&LOWER).arg(&file).arg("-o").arg(link));
        assert!(link.is_symlink());
        assert_eq!(fs::read_to_string(target).unwrap(), expected);
    }
}

#[test]
#[cfg(unix)]
fn standard_output_by_name_is_neither_emptied_nor_replaced() {
    let log = tempfile::NamedTempFile::new().unwrap();
    fs::write(&log, "before\n").unwrap();
    let appending = fs::File::options().append(true).open(&log).unwrap();
    let mut command = std::process::Command::new(cargo_bin!());
    command.args(LOWER).args([EXAMPLE, "-o", "/dev/stdout"]).stdout(appending);
    assert!(command.status().unwrap().success());
    let expected = "before\n".to_owned() + &stdout(mirpass(&LOWER).arg(EXAMPLE));
    assert_eq!(fs::read_to_string(&log).unwrap(), expected);
}

#[test]
fn only_the_name_llc_implies_as_llc() {
    // llc refuses a last `...` with no line ending.
    let status = |words: &[&str]| {
        let words = [words, &["-run-pass=none"]].concat();
        let words: Vec<String> = words.into_iter().map(String::from).collect();
        mirpass::run_captured(&words, example().trim_end()).status
    };
    assert_eq!(status(&["mirpass", "--llvm=22"]), 0);
    for words in [&["mirpass", "--llvm=22", "--as-llc"][..], &["bin/llc-22"], &["llc"]] {
        assert_eq!(status(words), 1, "{words:?}");
    }
}

#[test]
fn two_inputs_are_refused_as_such() {
    assert!(refusal(mirpass(&LOWER).args([EXAMPLE, "b.mir"])).contains("two input files"));
}

#[test]
fn no_command_shows_a_control_character() {
    let text = "name: \"f\\e[2J\\a\"\nbody: |\n  bb.0:\n    SI_RETURN\n";
    let broken = text.replace("SI_RETURN", "SI_RETURN \x1b]0;title\x07");
    let other = tempfile::NamedTempFile::new().unwrap();
    fs::write(&other, "name: g\n").unwrap();
    for (words, text) in [
        (&["-run-pass=none"][..], &broken[..]),
        (&["check"], text),
        (&["report"], text),
        (&["diff", "-", other.path().to_str().unwrap()], text),
    ] {
        let mut command = mirpass(words);
        let output =
            command.args(["--llvm=22", "-mcpu=gfx900"]).write_stdin(text).output().unwrap();
        let shown = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(!shown.is_empty() && !shown.contains(['\x1b', '\x07']), "{words:?}: {shown:?}");
    }
}

#[test]
fn one_long_instruction_gets_a_short_answer() {
    let operands = ", implicit $vgpr1".repeat(3000);
    let text =
        format!("name: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    S_NOP 0{operands}\n");
    let message = refusal(mirpass(&LOWER).write_stdin(text));
    assert!(message.contains("$vgpr1 is read") && message.len() < 30_000, "{}", message.len());
}

#[test]
fn a_path_need_not_name_a_file_of_text() {
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    let warning = format!("warning: {} has no machine functions\n", file.display());
    mirpass(&LOWER).arg(&file).assert().success().stderr(warning);
    fs::write(&file, b"name: \xff\n").unwrap();
    assert!(refusal(mirpass(&LOWER).arg(&file)).contains(":1:7: the text is not UTF-8"));
    if cfg!(unix) {
        let piped = stdout(mirpass(&LOWER).arg("/dev/stdin").write_stdin(example()));
        assert_eq!(piped, stdout(mirpass(&LOWER).arg(EXAMPLE)));
    }
}

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let run = |threads| {
        stdout(mirpass(&LOWER).env("RAYON_NUM_THREADS", threads).write_stdin(functions(600)))
    };
    assert_eq!(run("1"), run("7"));
    let fewer = stdout(mirpass(&LOWER).write_stdin(functions(100)));
    assert!(run("1").contains(&fewer[fewer.find("\nname:").unwrap()..]));
}

#[test]
fn a_closed_pipe_is_silent() {
    let input = tempfile::NamedTempFile::new().unwrap();
    fs::write(&input, functions(600)).unwrap();
    let mut command = std::process::Command::new(cargo_bin!());
    let mut child = command
        .args(LOWER)
        .arg(input.path())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    assert!(
        refusal(mirpass(&LOWER).args([EXAMPLE, "-o", "/dev/full"]))
            .contains("cannot write /dev/full")
    );
}

#[test]
fn input_past_a_limit_is_refused() {
    let sparse = tempfile::NamedTempFile::new().unwrap();
    sparse.as_file().set_len((1 << 30) + 1).unwrap();
    assert!(refusal(mirpass(&LOWER).arg(sparse.path())).contains("larger than 1024 MiB"));
    for (text, cause) in [
        (format!("name: f\nstack: {}", "[".repeat(100_000)), "nests more than 64 deep"),
        (
            format!("--- |\n  define void @f({}) {{\n  }}\n", "[1 x ".repeat(99) + &"]".repeat(99)),
            "more than 64 deep",
        ),
        ("name: f\nstack: [ { id: 0, size: 0x10000000000 } ]".into(), "below 2^40"),
        (
            format!("name: f\nbody: |\n  bb.0:\n    S_NOP 0{}", ", implicit $exec".repeat(70_000)),
            "operands",
        ),
        (
            format!("name: f\nbody: |\n  bb.0:\n{}", "    successors: %bb.0\n".repeat(65)),
            "64 lines of successors",
        ),
        (
            format!("name: f\nbody: |\n  bb.0:\n    S_NOP 0 /*{}*/", " ".repeat(5000)),
            "expected ','",
        ),
        (
            format!("name: f\na: &a \"{}\"\nb: [{}]", "x".repeat(9000), "*a,".repeat(99)),
            "64 times as large",
        ),
        (format!("--- |\n  declare void @f() {}\n", "cold ".repeat(257)), "at most 256 attributes"),
        (format!("--- |\n  declare void @f() \"{}\"\n", "x".repeat(66_000)), "at most 64 KiB"),
    ] {
        let message = refusal(mirpass(&LOWER).write_stdin(text));
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn huge_ids_cost_nothing() {
    let text = "name: f\nstack: [ { id: 4000000000, size: 4 } ]\nbody: |\n  bb.4000000000:\n    \
                %4000000000:sreg_32 = S_MOV_B32 %stack.4000000000\n    S_BRANCH %bb.4000000000\n";
    let output = stdout(mirpass(&["--llvm=22", "-run-pass=none"]).write_stdin(text));
    assert!(output.contains("%0:sreg_32 = S_MOV_B32 %stack.0\n    S_BRANCH %bb.0"));
}

#[test]
fn passes_can_be_listed_dumped_and_timed() {
    assert!(stdout(&mut mirpass(&["--list-passes"])).contains("prologepilog"));
    let flags = [EXAMPLE, "-print-before=prologepilog", "-print-after-all", "-time-passes"];
    let log = String::from_utf8(mirpass(&LOWER).args(flags).output().unwrap().stderr).unwrap();
    let (before, after) = log.split_once("Dump After prologepilog").unwrap();
    assert!(before.contains("Dump Before prologepilog") && !before.contains("frame-setup"));
    assert!(after.contains("frame-setup") && after.contains("%  prologepilog\n"));
}

#[test]
fn help_completions_and_the_man_page_know_the_options() {
    for arguments in [&["--help"][..], &["completions", "bash"], &["man"]] {
        assert!(stdout(&mut mirpass(arguments)).contains("mtriple"), "{arguments:?}");
    }
}

#[test]
fn colour_codes_from_the_input_never_reach_a_coloured_terminal() {
    const CODE: &str = "\x1b[41m";
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, count: u32| {
        let body = format!("  bb.0:\n    S_NOP {count}\n    SI_RETURN\n");
        let path = folder.path().join(name).display().to_string();
        fs::write(&path, format!("name: \"f\\e[41m\"\nbody: |\n{body}")).unwrap();
        path
    };
    let (old, new) = (write("old.mir", 0), write(&format!("new{CODE}.mir"), 1));
    let dump = ["-run-pass=prologepilog", "-print-after-all", "-o", "/dev/null", &old];
    for words in [&["check", &old][..], &["report", &old], &["diff", &old, &new], &dump] {
        let options = ["--color=always", "--llvm=22", "-mcpu=gfx900"];
        let Output { stdout, stderr, .. } = mirpass(words).args(options).output().unwrap();
        let shown = String::from_utf8([stdout, stderr].concat()).unwrap();
        assert!(shown.contains("[41m") && !shown.contains(CODE), "{words:?}: {shown:?}");
    }
}

#[test]
fn each_commands_help_opens_with_its_own_summary() {
    let help = |words: &[&str]| {
        let words = ["mirpass"].iter().chain(words).map(|&word| word.to_owned());
        mirpass::run_captured(&Vec::from_iter(words), "").stdout
    };
    let list = help(&["-h"]);
    for command in ["check", "validate", "diff", "test", "report", "run"] {
        let own = help(&[command, "--help"]);
        assert!(list.contains(&format!("{command:13}{}", own.lines().next().unwrap())), "{own}");
    }
}
