//! Scans any text as the IR module of a function that names values and metadata in it.
#![no_main]

const FUNCTION: &str = "name: f\nbody: |\n  bb.0:\n    INLINEASM &\"\", 8, debug-location !0 :: (load (s8) from %ir.p, !noalias !1)\n";

libfuzzer_sys::fuzz_target!(|text: &str| {
    let module = format!("--- |\n  {}\n...\n", text.replace('\n', "\n  "));
    if mirpass_fuzz::mirpass(&["-run-pass=none"], &module).is_some() {
        mirpass_fuzz::mirpass(&["-run-pass=none"], &(module + FUNCTION));
    }
});
