//! Reads any text, runs each list of passes on it and prints it; then proves and explains the
//! frames.
#![no_main]

use mirpass_fuzz::mirpass;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if mirpass(&["-run-pass=none"], text).is_none() {
        return;
    }
    let lowered = mirpass(&["-run-pass=prologepilog", "-verify-machineinstrs", "--check"], text);
    for command in ["check", "report"] {
        mirpass(&[command, "-"], lowered.as_deref().unwrap_or(text));
    }
    for passes in ["si-fold-operands,dead-mi-elimination", "legalizer,regbankselect,instruction-select"] {
        mirpass(&["--llvm=22", "-verify-machineinstrs", "-run-pass", passes], text);
    }
});
