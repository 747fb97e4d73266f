//! What the passes' files in `mir-tests` cannot say: refusals, which their runner skips, and long
//! inputs.

use mirpass::{Options, Source};

#[test]
fn the_passes_refuse_other_releases() {
    let source = Source::new("f.mir", "---\nname: f\nbody: |\n  bb.0:\n    S_ENDPGM 0\n...\n");
    for pass in ["si-fold-operands", "dead-mi-elimination"] {
        let options = Options::parse(["--llvm=21", "-mtriple=amdgcn", "-run-pass", pass]);
        let message = options.map_or_else(
            |error| format!("{error:?}"),
            |options| {
                let outcome = mirpass::run(source, &options);
                assert!(outcome.output().is_none());
                format!("{:?}", outcome.diagnostics())
            },
        );
        assert!(message.contains(&format!("{pass} follows LLVM 22, not 21")), "{message}");
    }
}

/// Past some number of readers the legalizer stops revisiting them all, but must still follow the
/// new ones' copies.
#[test]
fn casts_cancel_however_many_read_one_register() {
    const READERS: usize = 600;
    let reader = |n| {
        format!(
            "    %t{n}:_(s16) = G_TRUNC %v
    %e{n}:_(s32) = G_ANYEXT %t{n}
    %c{n}:_(s32) = COPY %e{n}
    %x{n}:_(s64) = G_ZEXT %c{n}
    $vgpr0_vgpr1 = COPY %x{n}\n"
        )
    };
    let readers: String = (0..READERS).map(reader).collect();
    let mir =
        format!("---\nname: f\nbody: |\n  bb.0:\n    %v:_(s32) = G_CONSTANT i32 7\n{readers}...\n");
    let options =
        Options::parse(["--llvm=22", "-mtriple=amdgcn", "-mcpu=gfx900", "-run-pass=legalizer"])
            .unwrap();
    let outcome = mirpass::run(Source::new("f.mir", &mir), &options);
    let output = outcome.output().unwrap().to_string();
    assert_eq!(output.matches("$vgpr0_vgpr1 = COPY").count(), READERS);
    assert!(["G_TRUNC", "G_ANYEXT", "G_ZEXT"].iter().all(|cast| !output.contains(cast)));
}
