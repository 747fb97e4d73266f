//! How releases differ in what their tests may say.

use super::Release;

impl Release {
    /// `llc -passes` knows this pass of ours. Each came to the new pass manager in its own time.
    pub(crate) fn has_new_manager_pass(self, name: &str) -> bool {
        match name {
            "dead-mi-elimination" => self.since(19),
            "si-fold-operands" => self.since(20),
            "prolog-epilog" => self.since(21),
            _ => false,
        }
    }

    /// Its lit has `%T`, the folder of `%t`.
    pub(crate) fn lit_names_temporary_folder(self) -> bool {
        !self.since(22)
    }

    /// `update_mir_test_checks.py` gives a variable to a register whose instruction has this flag.
    pub(crate) fn update_script_knows_flag(self, flag: &str) -> bool {
        match flag {
            "disjoint" => self.since(20),
            "unpredictable" | "noconvergent" | "nneg" | "nusw" | "samesign" | "inbounds" => {
                self.since(22)
            }
            _ => true,
        }
    }
}
