//! What `mir-tests/fold` cannot say, since its runner skips a file that mirpass does not support.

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
