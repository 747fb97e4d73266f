//! `--check`: proves each frame that llc lowers in a RUN line, by running that line's llc again up
//! to frame lowering and up to just after it.

use serde::Deserialize;

use super::execute::Shell;
use super::external::Streams;
use super::program::{Call, Exit, has_option, option_values, without};
use super::{files, stand_in};
use crate::diagnostic::Diagnostic;
use crate::driver::NEW_FRAME_LOWERING;
use crate::passes::FRAME_LOWERING;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum FrameCheck {
    Off,
    On,
    /// A verdict of `unknown` fails the test too.
    Strict,
}

/// The verdicts on a test's frames. A broken one has failed the test.
#[derive(Clone, Debug, Default)]
pub struct Frames {
    pub proved: usize,
    /// The functions, or why a RUN line's could not be told.
    pub unknown: Vec<String>,
}

#[derive(Deserialize)]
struct Answer {
    functions: Vec<Judged>,
}

#[derive(Deserialize)]
struct Judged {
    name: String,
    verdict: String,
}

pub fn prove(shell: &mut Shell, call: &Call, stdin: &[u8]) -> Result<(), Diagnostic> {
    let runner = *shell.runner;
    if runner.frame_check == FrameCheck::Off {
        return Ok(());
    }
    let args = without(&shell.with_target(call.args())?, &["o", "filetype"]);
    let Some((args, cuts)) = cuts(shell, call, args, stdin)? else { return Ok(()) };
    let paths = ["before", "after"].map(|name| shell.scratch.join(format!("{name}-frames.mir")));
    let [before, after] = paths.map(|path| path.display().to_string());
    for (cut, path) in cuts.into_iter().zip([&before, &after]) {
        let args = [&args[..], &[cut.clone(), "-simplify-mir=0".into(), "-o=-".into()]].concat();
        let ran = shell.run_llc(call, &args, stdin, Streams::Apart)?;
        if ran.exit != Exit::Success {
            return leave_open(shell, format!("those on which `llc {cut}` fails"));
        }
        files::replace(path, &ran.stdout)?;
    }

    let release = runner.release_of(call);
    let mut words = vec!["check".into(), "--before".into(), before, after];
    for name in ["mcpu", "mattr"] {
        words.extend(option_values(&args, name).last().map(|value| format!("--{name}={value}")));
    }
    words.extend((runner.frame_check == FrameCheck::Strict).then(|| "--strict".into()));
    let check = |format: &str| {
        (runner.mirpass)(&[&words[..], &[format!("--format={format}")]].concat(), "", release)
    };
    let checked = check("json");
    let Ok(Answer { functions }) = serde_json::from_str(&checked.stdout) else {
        let cause = checked.stderr.lines().find_map(|line| line.strip_prefix("error: "));
        return leave_open(shell, format!("those that cannot be read: {}", cause.unwrap_or("")));
    };
    if checked.status != 0 {
        shell.log += &check("text").stdout;
        return Err(Diagnostic::error("a frame that this line lowers is not proved"));
    }
    let (proved, unknown): (Vec<_>, _) =
        functions.into_iter().partition(|it| it.verdict == "proved");
    shell.frames.proved += proved.len();
    shell.frames.unknown.extend(unknown.into_iter().map(|function| function.name));
    Ok(())
}

fn leave_open(shell: &mut Shell, which: String) -> Result<(), Diagnostic> {
    if shell.runner.frame_check == FrameCheck::Strict {
        return Err(Diagnostic::error(format!("some frames are not proved: {which}")));
    }
    shell.frames.unknown.push(which);
    Ok(())
}

/// The arguments that two runs share, and the option that ends each.
type Cuts = (Vec<String>, [String; 2]);

/// None if the line lowers no frame.
fn cuts(
    shell: &mut Shell,
    call: &Call,
    args: Vec<String>,
    stdin: &[u8],
) -> Result<Option<Cuts>, Diagnostic> {
    let lowers = |pass: &&str| [FRAME_LOWERING, NEW_FRAME_LOWERING].contains(pass);
    let list = if has_option(&args, "passes") { "passes" } else { "run-pass" };
    let mut passes: Vec<&str> = option_values(&args, list).flat_map(|it| it.split(',')).collect();
    passes.extend(option_values(&args, "start-before").filter(lowers));
    let unstopped = without(&args, &["stop-before", "stop-after"]);
    if !passes.is_empty() {
        let up_to = |end: usize| match end {
            0 => "-run-pass=none".to_owned(),
            _ => format!("-{list}={}", passes[..end].join(",")),
        };
        let shared = without(&unstopped, &[list, "start-before"]);
        return Ok(passes.iter().position(lowers).map(|at| (shared, [up_to(at), up_to(at + 1)])));
    }
    let around = |pass: &str| ["before", "after"].map(|end| format!("-stop-{end}={pass}"));
    if !shell.runner.llc.is_some_and(|llc| llc.serves(call)) {
        let lowers = stand_in::lowers_frames(call, &args, shell)?;
        return Ok(lowers.then(|| (unstopped, around(FRAME_LOWERING))));
    }
    // Only llc knows whether its pipeline, as this line cuts it, holds the pass.
    let asking = [&args[..], &["-debug-pass=Arguments".into(), "-o=-".into()]].concat();
    let listed = shell.run_llc(call, &asking, stdin, Streams::Apart)?.stderr;
    let listed = String::from_utf8_lossy(&listed);
    let pass = listed.split_whitespace().filter_map(|word| word.strip_prefix('-')).find(lowers);
    Ok(pass.map(|pass| (unstopped, around(pass))))
}
