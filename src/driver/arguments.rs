//! llc's command line, as far as we have it.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Arg, ArgAction, ArgGroup, Args, Command, FromArgMatches};

use crate::diagnostic::Diagnostic;
use crate::mir::HazardOptions;
use crate::target::Release;
use crate::text::{ReadOptions, Strictness};

// The options that every command takes.
#[derive(Args, Clone, Debug, Default, PartialEq)]
#[command(next_help_heading = "Target")]
pub struct TargetArgs {
    /// The target triple [default: the IR module's, or amdgcn]
    #[arg(long, value_name = "TRIPLE")]
    pub mtriple: Option<String>,
    /// The architecture, which can only be amdgcn
    #[arg(long, value_name = "ARCH", value_parser = ["amdgcn"], hide_possible_values = true)]
    pub march: Option<String>,
    /// The processor, for functions that name none themselves
    #[arg(long, value_name = "CPU")]
    pub mcpu: Option<String>,
    /// Features to turn on (+name) or off (-name)
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    pub mattr: Vec<String>,
    /// The LLVM release to follow, 18 to 22 [default: from a program name such as llc-22, from
    /// MIRPASS_LLVM, or the oldest that fits the file]
    #[arg(long, value_name = "N", value_parser = release)]
    #[arg(value_delimiter = ',', action = ArgAction::Set)]
    pub llvm: Vec<Release>,
}

pub fn release(number: &str) -> Result<Release, String> {
    let known = || Release::ALL.map(|release| release.to_string()).join(", ");
    number
        .parse()
        .ok()
        .and_then(Release::from_number)
        .ok_or_else(|| format!("the releases are {}", known()))
}

impl TargetArgs {
    /// The options for a command that only looks at a file, and so reads it leniently.
    /// `release` stands in for `--llvm`.
    pub fn read_options(&self, release: Option<Release>) -> Result<ReadOptions, Diagnostic> {
        if self.llvm.len() > 1 {
            return Err(Diagnostic::error("--llvm takes one release here"));
        }
        Ok(ReadOptions {
            release: self.llvm.first().copied().or(release),
            triple: self.mtriple.clone().filter(|triple| !triple.is_empty()),
            cpu: self.mcpu.clone().filter(|cpu| !cpu.is_empty()),
            features: self.mattr.join(","),
            strictness: Strictness::Lenient,
            ..ReadOptions::default()
        })
    }
}

/// A switch as llc has them: alone it means true, and it may be given `=0` or `=false`.
pub trait Switch {
    fn switch(self, default: &'static str) -> Self;
}

impl Switch for Arg {
    fn switch(self, default: &'static str) -> Self {
        let valued = self.action(ArgAction::Set).value_parser(truth).value_name("BOOL");
        let optional = valued.num_args(0..=1).require_equals(true).default_missing_value("true");
        optional
            .default_value(default)
            .hide_possible_values(true)
            .hide_default_value(default == "false")
    }
}

fn truth(value: &str) -> Result<bool, &'static str> {
    match value {
        "" | "1" | "true" | "True" | "TRUE" => Ok(true),
        "0" | "false" | "False" | "FALSE" => Ok(false),
        _ => Err("expected 0, 1, true or false"),
    }
}

#[derive(Args, Clone, Debug, Default, PartialEq)]
pub struct HazardArgs {
    /// Put at least so many wait states before every instruction
    #[arg(long, value_name = "N", default_value_t = 0)]
    amdgpu_snop_padding: u8,
    /// Fill this share of the time between two MFMAs with S_NOP
    #[arg(long, value_name = "PERCENT", default_value_t = 0)]
    #[arg(value_parser = clap::value_parser!(u32).range(0..=100))]
    amdgpu_mfma_padding_ratio: u32,
    /// On gfx12, wait for writes to SGPRs that the VALU has read [default: true]
    #[arg(long, switch = "false", default_value = None)]
    amdgpu_sgpr_hazard_wait: Option<bool>,
    /// End those hazards at calls and returns
    #[arg(long, switch = "false", default_value = None)]
    amdgpu_sgpr_hazard_boundary_cull: Option<bool>,
    /// End those hazards at waits for vector memory
    #[arg(long, switch = "false", default_value = None)]
    amdgpu_sgpr_hazard_mem_wait_cull: Option<bool>,
    /// Do so only once the VALU has read this many pairs of SGPRs [default: 8]
    #[arg(long, value_name = "N")]
    amdgpu_sgpr_hazard_mem_wait_cull_threshold: Option<u32>,
}

impl HazardArgs {
    pub fn options(&self) -> HazardOptions {
        HazardOptions {
            snop_padding: self.amdgpu_snop_padding.into(),
            mfma_padding_ratio: self.amdgpu_mfma_padding_ratio,
            sgpr_wait: self.amdgpu_sgpr_hazard_wait,
            sgpr_boundary_cull: self.amdgpu_sgpr_hazard_boundary_cull,
            sgpr_mem_wait_cull: self.amdgpu_sgpr_hazard_mem_wait_cull,
            sgpr_mem_wait_cull_threshold: self.amdgpu_sgpr_hazard_mem_wait_cull_threshold,
        }
    }
}

#[derive(Args, Clone, Debug, Default, PartialEq)]
#[command(args_override_self = true, group = ArgGroup::new("judged").multiple(true))]
pub struct LlcArgs {
    /// The MIR file; - or none for standard input
    #[arg(value_name = "FILE")]
    pub input: Option<PathBuf>,
    /// Where the result goes [default: standard output]
    #[arg(short = 'o', value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The passes to run, in order; `none` only reads, verifies and prints
    #[arg(long, visible_alias = "passes", value_name = "PASSES", value_delimiter = ',')]
    pub run_pass: Vec<String>,
    /// Run llc's pipeline from this pass on; PASS,1 is its second instance
    #[arg(long, value_name = "PASS", conflicts_with_all = ["run_pass", "start_after"])]
    pub start_before: Option<String>,
    /// Run llc's pipeline from the pass after this one
    #[arg(long, value_name = "PASS", conflicts_with = "run_pass")]
    pub start_after: Option<String>,
    /// Stop before this pass and print MIR [default: go on to assembly]
    #[arg(long, value_name = "PASS", conflicts_with_all = ["run_pass", "stop_after"])]
    pub stop_before: Option<String>,
    /// Stop after this pass and print MIR
    #[arg(long, value_name = "PASS", conflicts_with = "run_pass")]
    pub stop_after: Option<String>,
    /// The pipeline starts with GlobalISel's passes, not SelectionDAG's
    #[arg(long, switch = "false")]
    pub global_isel: bool,
    /// Where GlobalISel fails: 1 is an error, 0 marks the function failedISel, 2 also warns
    #[arg(long, value_name = "MODE", default_value_t = 1)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=2))]
    pub global_isel_abort: u8,
    /// Give llc's code even where it is wrong, and refuse what llc refuses
    #[arg(long)]
    pub as_llc: bool,
    /// Verify after each pass too, not only the input
    #[arg(long, switch = "false")]
    pub verify_machineinstrs: bool,
    /// Prove the frame code that prologepilog writes, and fail if it is broken
    #[arg(long, group = "judged")]
    pub check: bool,
    /// Validate each pass, and fail if one breaks a function
    #[arg(long, group = "judged")]
    pub validate: bool,
    /// With --check or --validate, also fail where the verdict is `unknown`
    #[arg(long, requires = "judged")]
    pub strict: bool,
    /// Leave out of the output what can be inferred
    #[arg(long, switch = "false")]
    pub simplify_mir: bool,
    /// The input's language, which can only be mir
    #[arg(short = 'x', value_name = "LANGUAGE")]
    pub language: Option<String>,
    /// The optimization level
    #[arg(short = 'O', value_name = "LEVEL", default_value_t = 2)]
    #[arg(value_parser = clap::value_parser!(u8).range(0..=3))]
    pub opt_level: u8,
    /// Let VGPRs spill to AGPRs
    #[arg(long, switch = "true")]
    pub amdgpu_spill_vgpr_to_agpr: bool,
    /// Let SGPRs spill to lanes of VGPRs
    #[arg(long, switch = "true")]
    pub amdgpu_spill_sgpr_to_vgpr: bool,
    /// Take a branch to have only this many bits for its distance
    #[arg(long, value_name = "BITS", default_value_t = 16)]
    #[arg(value_parser = clap::value_parser!(u8).range(4..=16))]
    pub amdgpu_s_branch_bits: u8,
    /// Give each instruction its usual register banks [default]
    #[arg(long, overrides_with = "regbankselect_greedy")]
    pub regbankselect_fast: bool,
    /// Give each instruction the register banks that take the fewest copies
    #[arg(long)]
    pub regbankselect_greedy: bool,
    #[command(flatten)]
    pub hazards: HazardArgs,
    /// Print each function to standard error before these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    pub print_before: Vec<String>,
    /// Print each function to standard error after these passes
    #[arg(long, value_name = "PASSES", value_delimiter = ',')]
    pub print_after: Vec<String>,
    /// Print each function before every pass
    #[arg(long)]
    pub print_before_all: bool,
    /// Print each function after every pass
    #[arg(long)]
    pub print_after_all: bool,
    /// Print how long each stage took to standard error
    #[arg(long)]
    pub time_passes: bool,
    #[command(flatten)]
    pub target: TargetArgs,
}

impl LlcArgs {
    pub fn parse(arguments: impl IntoIterator<Item = OsString>) -> Result<Self, Diagnostic> {
        let command = Self::augment_args(Command::new("mirpass").no_binary_name(true));
        let arguments = llc_spelling_to_clap(&command, arguments)?;
        let parsed = command
            .try_get_matches_from(arguments)
            .and_then(|matches| Self::from_arg_matches(&matches));
        parsed.map_err(|error| {
            let message = error.to_string();
            Diagnostic::error(
                message.lines().next().unwrap_or_default().trim_start_matches("error: "),
            )
        })
    }
}

/// Respells options as clap wants them: LLVM's tools take one dash for two, and a value that starts
/// with a dash. An option that `command` lacks is refused by name.
pub fn llc_spelling_to_clap(
    command: &Command,
    arguments: impl IntoIterator<Item = OsString>,
) -> Result<Vec<OsString>, Diagnostic> {
    let (mut arguments, mut respelled) = (arguments.into_iter(), Vec::new());
    while let Some(argument) = arguments.next() {
        let option = argument.to_str().filter(|word| word.starts_with('-') && *word != "-");
        let Some(option) = option.map(|word| word.strip_prefix("--").unwrap_or(&word[1..])) else {
            respelled.push(argument);
            continue;
        };
        if option.is_empty() {
            respelled.extend([argument].into_iter().chain(arguments.by_ref()));
            break;
        }
        // FileCheck's, whose value follows with nothing between.
        if let Some(value) = option.strip_prefix('D')
            && command.get_arguments().any(|known| known.get_short() == Some('D'))
        {
            respelled.push(format!("-D={value}").into());
            continue;
        }
        let (name, value) =
            option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        let has_name = |known: &&Arg| {
            known.get_long_and_visible_aliases().is_some_and(|names| names.contains(&name))
                || known.get_short().is_some_and(|short| name == short.encode_utf8(&mut [0; 4]))
        };
        let dashes = if name.len() == 1 { "-" } else { "--" };
        match command.get_arguments().find(has_name) {
            Some(known) => {
                let mut whole = OsString::from([dashes, option].concat());
                if value.is_none()
                    && known.get_action().takes_values()
                    && !known.is_require_equals_set()
                {
                    whole
                        .extend(arguments.next().into_iter().flat_map(|value| ["=".into(), value]));
                }
                respelled.push(whole);
            }
            None if matches!(name, "h" | "help" | "V" | "version") => {
                respelled.push([dashes, option].concat().into())
            }
            None if matches!(name.as_bytes(), [b'O' | b'j', b'0'..=b'9', ..]) => {
                respelled.push(argument)
            }
            None => {
                let error = Diagnostic::unsupported(format!("mirpass has no option '-{name}'"));
                let hands_on = command.get_arguments().any(Arg::is_last_set);
                let help = if hands_on { ", and llc's go after `--`" } else { "" };
                return Err(error.help(format!("--help lists the options that it has{help}")));
            }
        }
    }
    Ok(respelled)
}
