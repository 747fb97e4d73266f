//! What the reader takes that llc's does not, and how it names what it cannot take.

use mirpass::{Options, Source, run};

/// The output of `-run-pass=none`, or the messages.
fn reprint(options: &[&str], text: &str) -> Result<String, String> {
    let options = [&["--llvm=22", "-mcpu=gfx1100", "-run-pass=none"], options].concat();
    let outcome = run(Source::new("in.mir", text), &Options::parse(options).unwrap());
    outcome.output().ok_or_else(|| outcome.diagnostics().iter().map(|d| d.message()).collect())
}

const MODULE: &str = r#"--- |
  define void @f() {
    %"größe" = alloca i32, addrspace(5)
    ret void, !a !0, !b !1
  }
  !0 = distinct !{}
  !1 = distinct !{}
...
"#;

fn function(header: &str, line: &str) -> String {
    format!("{MODULE}---\nname: f\n{header}\nbody: |\n  bb.0:\n    {line}\n...\n")
}

#[test]
fn what_llc_writes_is_read_back_except_as_llc() {
    let select = "$vgpr0 = V_CNDMASK_B32_e32 0, $vgpr1, implicit $vcc_lo, implicit $exec";
    let merged = "stack: [ { id: 0, size: 4, debug-info-variable: '!0!1',
        debug-info-expression: '!DIExpression()!DIExpression()', debug-info-location: '!1!0' } ]";
    let gap = "stack: [ { id: 0, size: 4 }, { id: 7, size: 4 } ]
machineFunctionInfo: { scavengeFI: '%stack.7' }";
    for (text, printed) in [
        (function("", select), select),
        (function(merged, "S_NOP 0"), "debug-info-variable: '!0!1'"),
        (function(gap, "S_NOP 0"), "scavengeFI:      '%stack.1'"),
        (function("", "S_NOP 0, pcsections <0x55d0c0de>"), "S_NOP 0, pcsections <0x>"),
    ] {
        assert!(reprint(&[], &text).unwrap().contains(printed), "{text}");
        assert!(reprint(&["--as-llc"], &text).is_err(), "{text}");
    }
}

#[test]
fn an_objects_name_need_not_be_ascii() {
    let line = "$sgpr0 = S_MOV_B32 %stack.0.größe";
    let text = function("stack: [ { id: 0, name: größe, size: 4 } ]", line);
    assert!(reprint(&[], &text).unwrap().contains(line));
}

#[test]
fn a_file_that_is_not_bare_mir_is_told_apart() {
    let mir = function("", "S_NOP 0");
    let unclosed = "name: f\nbody: |\n  bb.0:\n    S_NOP 0\n";
    for (text, cause) in [
        ("; ModuleID = 'a.c'\ndefine void @f() {\nentry:\n  ret void\n}\n".into(), "LLVM IR"),
        (mir.lines().map(|line| format!("    {line}\n")).collect(), "indented"),
        (format!("```mir\n{mir}```\n"), "Markdown fence"),
        (format!("{unclosed}```\n"), "Markdown fence"),
        ("\t.globl\tf\nf:\n\ts_endpgm\n".into(), "assembly"),
        ("bb.0:\n  S_NOP 0\n\n# End machine code for function f.\n".into(), "debug dump"),
    ] {
        let message = reprint(&[], &text).unwrap_err();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn functions_keep_their_order_and_their_errors_across_batches() {
    let padding = format!("    ; {}\n", "x".repeat(4000));
    let file = |line: &dyn Fn(usize) -> String| {
        let function = |n| format!("---\nname: f{n}\nbody: |\n  bb.0:\n{padding}    {}\n", line(n));
        String::from_iter((0..120).map(function))
    };
    let output = reprint(&[], &file(&|n| format!("S_NOP {n}"))).unwrap();
    let immediates =
        output.lines().filter_map(|line| line.strip_prefix("    S_NOP ")?.parse().ok());
    assert_eq!(Vec::<usize>::from_iter(immediates), Vec::from_iter(0..120));

    // The reader finds the second and the third, and the verifier the first.
    let faulty = file(&|n| match n {
        50 => "S_NOP".into(),
        51 | 119 => format!("NO_SUCH_{n}"),
        _ => "S_NOP 0".into(),
    });
    let messages = reprint(&[], &faulty).unwrap_err();
    let places =
        ["S_NOP takes 1", "NO_SUCH_51", "NO_SUCH_119"].map(|it| messages.find(it).unwrap());
    assert!(places.is_sorted(), "{messages}");
}
