//! Reads the commonest command lines without clap, whose setting up a usual run notices.
//!
//! It answers `None` to every other option and to every mistake, and leaves the verdict to clap.

use std::ffi::OsString;

use super::{LlcArgs, release};

pub fn parse(arguments: &[OsString]) -> Option<LlcArgs> {
    let mut args = defaults();
    let mut words = arguments.iter().map(|word| word.to_str().filter(|word| !word.is_empty()));
    // A first word that is no option may name a command.
    words.clone().next()??.strip_prefix('-')?;
    while let Some(word) = words.next() {
        let word = word?;
        let option = word.strip_prefix("--").or(word.strip_prefix('-'));
        match option.map(|option| option.split_once('=').ok_or(option)) {
            None if args.input.is_none() => args.input = Some(word.into()),
            Some(Err("o")) => args.output = Some(words.next()??.into()),
            Some(Err("verify-machineinstrs")) => args.verify_machineinstrs = true,
            Some(Err("simplify-mir")) => args.simplify_mir = true,
            Some(Ok(("run-pass", passes))) => args.run_pass.extend(passes.split(',').map(String::from)),
            Some(Ok(("mtriple", triple))) => args.target.mtriple = Some(triple.into()),
            Some(Ok(("mcpu", cpu))) => args.target.mcpu = Some(cpu.into()),
            Some(Ok(("mattr", features))) => args.target.mattr.push(features.into()),
            Some(Ok(("llvm", number))) => args.target.llvm = vec![release(number).ok()?],
            _ => return None,
        }
    }
    Some(args)
}

fn defaults() -> LlcArgs {
    LlcArgs { opt_level: 2, amdgpu_spill_vgpr_to_agpr: true, amdgpu_spill_sgpr_to_vgpr: true, ..LlcArgs::default() }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const WORD: &str =
        "-{1,2}(o|verify-machineinstrs|simplify-mir|(run-pass|mtriple|mcpu|mattr)=[a,=+-]{0,3}|llvm=2[123])|a|-|";

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_it_accepts_it_reads_as_clap_does(words in prop::collection::vec(WORD, 1..5)) {
            let words: Vec<OsString> = words.into_iter().map(Into::into).collect();
            if let Some(args) = parse(&words) {
                prop_assert_eq!(Ok(args), LlcArgs::parse(words));
            }
        }
    }

    #[test]
    fn it_accepts_a_usual_run_line() {
        let words =
            ["-mtriple=amdgcn", "-mcpu=gfx900", "-run-pass=prologepilog", "-verify-machineinstrs", "a", "-o", "-"];
        assert!(parse(&words.map(OsString::from)).is_some());
    }
}
