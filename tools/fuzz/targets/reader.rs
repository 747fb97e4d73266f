//! Reads, verifies and prints any text.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    mirpass_fuzz::mirpass(&["-run-pass=none", "-simplify-mir"], text);
});
