//! `mirpass run`.

mod output;
mod values;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};

use super::console::{Console, Failure};
use super::{FAILED, Format, SUCCESS, Status, TROUBLE};
use crate::driver::TargetArgs;
use crate::run::{Launch, Observer, Stop, Trace, Traced, WaveId};
use crate::text::File;
use values::{Number, Shown};

const EXAMPLES: &str = "\
A VALUE is @FILE or zeros:BYTES, which make a buffer and pass its address, or TYPE:NUMBER.
[TYPE:A,B,...] makes a buffer of numbers. The types are u8 to u64, i8 to i64, x8 to x64 (hex),
f16, bf16, f32 and f64.

Examples:
  mirpass run --workgroups=2 --workgroup-size=64 --arg=@in.bin --arg=zeros:512 --arg=u32:7 k.mir
  mirpass run --function=f -mcpu=gfx1100 --reg=vgpr0=lane --reg=sgpr4=f32:0.5 --trace f.mir";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// MIR from any stage; `-` is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    input: PathBuf,
    /// The kernel or function to run [default: the only one]
    #[arg(long, visible_alias = "function", value_name = "NAME")]
    kernel: Option<String>,
    /// How many workgroups to launch
    #[arg(long, value_name = "X[,Y,Z]", default_value = "1", value_parser = values::extent)]
    workgroups: [u32; 3],
    /// The work-items of each [default: what the kernel requires, or one wave]
    #[arg(long, value_name = "X[,Y,Z]", value_parser = values::extent)]
    workgroup_size: Option<[u32; 3]>,
    /// Dynamic LDS, beyond the kernel's own
    #[arg(long, value_name = "BYTES", default_value_t = 0)]
    lds: u32,
    /// The kernel's next argument
    #[arg(long, value_name = "VALUE")]
    arg: Vec<String>,
    /// What a register starts with: a VALUE, TYPE:A,B,... for the lanes in turn, or `lane`
    #[arg(long, value_name = "REG=VALUE")]
    reg: Vec<String>,
    /// Make up memory outside the buffers, and the results of what cannot be run
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The dwords that --seed chooses from [default: any]
    #[arg(long, value_name = "TYPE:A,B,...", requires = "seed", value_parser = values::dwords)]
    fill: Option<values::Dwords>,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    limits: Limits,
    #[command(flatten)]
    target: TargetArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
struct OutputArgs {
    /// Print only this buffer, by its argument's number, or this register
    #[arg(long, value_name = "N|REG[:TYPE]", value_parser = Shown::parse)]
    print: Vec<Shown>,
    /// The type as which to print what names none
    #[arg(long = "as", value_name = "TYPE", default_value = "x32", value_parser = Number::parse)]
    number: Number,
    /// Write a buffer's final bytes to a file
    #[arg(long, value_name = "N=FILE", value_parser = values::saved)]
    save: Vec<(String, PathBuf)>,
    /// Count the instructions executed, by kind
    #[arg(long)]
    counts: bool,
    /// How to write the results
    #[arg(long, default_value = "text")]
    format: Format,
    /// Show each instruction, with the lanes that it changes, on standard error
    #[arg(long)]
    trace: bool,
    /// Trace only this wave
    #[arg(long, value_name = "[WORKGROUP:]WAVE", value_parser = values::wave)]
    trace_wave: Option<WaveId>,
    /// Trace only what changes this register
    #[arg(long, value_name = "REG")]
    trace_reg: Vec<String>,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
struct Limits {
    /// The most instructions that the waves of one workgroup may execute
    #[arg(long, value_name = "N", default_value_t = Launch::default().max_steps)]
    max_steps: u64,
    /// The most bytes that buffers may take, and one workgroup's stacks; K, M or G may follow
    #[arg(long, value_name = "BYTES", default_value = "1G", value_parser = values::size)]
    max_memory: u64,
}

pub fn run(args: Args, console: &mut Console) -> Result<Status, Failure> {
    let options = args.target.read_options(console.default_release)?;
    let launch = args.launch()?;
    let input = console.read(&args.input)?;
    let mut watcher =
        Watcher { console, number: args.output.number, started: Instant::now(), bar: None };
    let file = File::open(input.source(), &options).map_err(Stop::from);
    let result = file.and_then(|file| launch.run_file(&file, &mut watcher));
    watcher.bar.inspect(ProgressBar::finish_and_clear);
    match result {
        Ok(execution) => {
            output::write(&execution, &args.output, &launch, console).map(|()| SUCCESS)
        }
        Err(stop) => {
            console.report(input.source(), [stop.diagnostic()]);
            Ok(if matches!(stop, Stop::Fault(_)) { FAILED } else { TROUBLE })
        }
    }
}

impl Args {
    fn launch(&self) -> Result<Launch, Failure> {
        let is_traced = self.output.trace
            || self.output.trace_wave.is_some()
            || !self.output.trace_reg.is_empty();
        let limit = self.limits.max_memory;
        let registers: Vec<_> =
            self.reg.iter().map(|text| values::register(text, limit)).collect::<Result<_, _>>()?;
        let shown = self.output.print.iter().filter(|shown| shown.name.parse::<usize>().is_err());
        Ok(Launch {
            function: self.kernel.clone(),
            workgroups: self.workgroups,
            workgroup_size: self.workgroup_size,
            dynamic_lds: self.lds,
            arguments: self
                .arg
                .iter()
                .map(|text| values::argument(text, limit))
                .collect::<Result<_, _>>()?,
            shown: shown.map(|shown| shown.name.clone()).collect(),
            registers,
            seed: self.seed,
            fill: self.fill.clone().map_or_else(Vec::new, |fill| fill.0),
            trace: is_traced.then(|| Trace {
                wave: self.output.trace_wave,
                registers: self.output.trace_reg.clone(),
            }),
            max_steps: self.limits.max_steps,
            max_memory: limit,
            ..Launch::default()
        })
    }
}

struct Watcher<'c> {
    console: &'c mut Console,
    number: Number,
    started: Instant,
    bar: Option<ProgressBar>,
}

impl Observer for Watcher<'_> {
    fn progress(&mut self, done: u64, all: u64) {
        let is_long = || self.started.elapsed() > Duration::from_millis(500);
        if self.bar.is_none() && done < all && is_long() && self.console.stderr_is_terminal() {
            let style = ProgressStyle::with_template("{elapsed} {bar:30} {pos}/{len} workgroups");
            self.bar = Some(
                ProgressBar::new(all)
                    .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())),
            );
        }
        self.bar.iter().for_each(|bar| bar.set_position(done));
    }

    fn trace(&mut self, traced: &Traced) {
        // The trace itself shows the progress.
        self.started = Instant::now();
        self.console.eprint(&output::traced(traced, self.number));
    }
}
