//! The stretches of llc's pipeline that are refused. `mir-tests/stretch` has those that run.

use mirpass::{Color, Options, Source, run};

const DEBUG_VALUE: &str =
    "name: f\nbody: |\n  bb.0:\n    DBG_VALUE $vgpr0, $noreg\n    S_ENDPGM 0\n";

/// What the user is told of a run that must fail.
fn refusal(options: &str) -> String {
    let source = Source::new("f.mir", DEBUG_VALUE);
    let errors = match Options::parse(options.split(' ').chain(["-mcpu=gfx900"])) {
        Ok(options) => {
            let outcome = run(source, &options);
            assert_eq!(outcome.output(), None);
            outcome.diagnostics().to_vec()
        }
        Err(error) => vec![error],
    };
    errors.iter().map(|error| error.render(source, Color::Plain)).collect()
}

#[test]
fn the_passes_that_are_lacked_are_named_with_a_way_round() {
    let message = refusal("-start-before=prologepilog -stop-after=postrapseudos");
    let lacked = "lacks machine-latecleanup, branch-folder, tailduplication, machine-cp, which";
    assert!(message.contains(lacked), "{message}");
    assert!(message.contains("go on with -start-after=machine-cp,1"), "{message}");
}

#[test]
fn a_pass_that_is_lacked_but_often_idle_is_refused_at_what_needs_it() {
    let message = refusal("-start-before=branch-relaxation -stop-after=livedebugvalues");
    assert!(message.contains("lacks livedebugvalues, which a debug value needs"), "{message}");
    assert!(message.contains("f.mir:4:5"), "{message}");
}

#[test]
fn ends_that_make_no_stretch_are_refused() {
    for (options, cause) in [
        ("-O0 -start-after=si-shrink-instructions", "at -O0 has no 'si-shrink-instructions'"),
        ("-start-after=si-shrink-instructions,2", "its instances have the numbers 0 to 1"),
        ("-start-after=postrapseudos,x", "'x' is not an instance number"),
        ("-start-after=branch-relaxation -stop-before=postrapseudos", "stop is before the start"),
        ("-stop-after=postrapseudos", "no pass is named to start with"),
        ("--llvm=21 -O0 -start-before=prologepilog -stop-before=postrapseudos", "22, not 21"),
    ] {
        let message = refusal(options);
        assert!(message.contains(cause), "{options}: {message}");
    }
}
