//! What the fuzz targets share.

/// Runs a command on `input`, whose length picks the release and the processor. Gives the output if
/// it succeeds.
pub fn mirpass(words: &[&str], input: &str) -> Option<String> {
    const PROCESSORS: [&str; 4] = ["gfx803", "gfx908", "gfx942", "gfx1100"];
    let release = format!("llc-{}", 22 - input.len() / PROCESSORS.len() % 5);
    let processor = format!("-mcpu={}", PROCESSORS[input.len() % PROCESSORS.len()]);
    let command: Vec<_> = [release].into_iter().chain(words.iter().map(|&word| word.into())).chain([processor]).collect();
    let captured = mirpass::run_captured(&command, input);
    (captured.status == 0).then_some(captured.stdout)
}
