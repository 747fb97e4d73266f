//! What surrounds a machine function and no pass changes.

use rustc_hash::FxHashMap;

use super::{Function, Inst, IrFunction, MemBase, Module};
use crate::diagnostic::Span;
use crate::target::{InstDesc, LlcFault, Release, Target};

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub release: Release,
    /// The processor and features of this function, whose attributes may differ from the command
    /// line.
    pub target: &'a Target,
    pub module: &'a Module,
    pub ir: &'a IrFunction,
    pub ir_text: &'a dyn IrText,
    pub options: &'a CodegenOptions,
}

/// What few passes ask of the IR module, and so is read only when they do.
pub trait IrText: Sync {
    /// The synchronization scopes that the file names, in the order of their first use.
    fn sync_scopes(&self) -> &[String];

    /// The text of a metadata node such as `!3`, and of every node that it reaches.
    fn nodes_under(&self, node: &str) -> Vec<&str>;

    /// A number for the object that each address of the function's memory operands points into,
    /// where that is defined.
    fn underlying_objects(&self, func: &Function) -> FxHashMap<MemBase, usize>;
}

impl Context<'_> {
    #[inline(always)]
    pub fn desc(&self, inst: &Inst) -> InstDesc {
        self.target.desc(inst.opcode)
    }

    pub fn code_object_version(&self) -> i64 {
        self.module.code_object_version(self.release)
    }

    /// Whether to make llc's mistake, as `--as-llc` asks. A pass asks only once it knows that llc's
    /// code would be wrong at `span`, because the user is told of each answer that parts from llc.
    pub fn repeats(&self, fault: LlcFault, func: &mut Function, span: Option<Span>) -> bool {
        let is_llcs = fault.is_in(self.release);
        if is_llcs && !self.options.as_llc {
            let note = fault.note(self.release).at(span).at(func.span);
            if func.diagnostics.iter().all(|known| known.message() != note.message()) {
                func.diagnostics.push(note);
            }
        }
        is_llcs && self.options.as_llc
    }
}

/// llc's options that bear on what passes do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CodegenOptions {
    /// llc's code is wanted, faults and all.
    pub as_llc: bool,
    /// Even so, all that llc writes is read: the run finishes a compilation that llc has stopped.
    pub resumes_llc: bool,
    /// The digit of `-O`.
    pub opt_level: u8,
    pub spill_vgpr_to_agpr: bool,
    pub spill_sgpr_to_vgpr: bool,
    /// How many bits a branch has for its distance in dwords. Tests lower it.
    pub branch_bits: u8,
    pub bank_mode: BankMode,
    pub hazards: HazardOptions,
    pub global_isel_abort: GlobalIselAbort,
}

/// How `regbankselect` chooses among an instruction's mappings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BankMode {
    Fast,
    Greedy,
}

/// What is not given here, a function's attributes may say.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HazardOptions {
    pub snop_padding: u32,
    pub mfma_padding_ratio: u32,
    pub sgpr_wait: Option<bool>,
    pub sgpr_boundary_cull: Option<bool>,
    pub sgpr_mem_wait_cull: Option<bool>,
    pub sgpr_mem_wait_cull_threshold: Option<u32>,
}

/// Whether a failure of GlobalISel ends the run. If not, the function is marked `failedISel`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GlobalIselAbort {
    Disable,
    Enable,
    DisableWithDiag,
}

impl Default for CodegenOptions {
    fn default() -> Self {
        Self {
            as_llc: false,
            resumes_llc: false,
            opt_level: 2,
            spill_vgpr_to_agpr: true,
            spill_sgpr_to_vgpr: true,
            bank_mode: BankMode::Fast,
            hazards: HazardOptions::default(),
            branch_bits: 16,
            global_isel_abort: GlobalIselAbort::Enable,
        }
    }
}
