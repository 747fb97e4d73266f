//! Cuts a file of assembly into its functions and the rest.

use rustc_hash::{FxHashMap, FxHashSet};

use super::convention::Signature;
use super::listing::is_local_label;
use super::syntax::{self, Statement};
use super::{Function, figures};
use crate::diagnostic::{Diagnostic, Span};
use crate::diff::align::Code;
use crate::diff::checks::target;
use crate::diff::{Figure, Figures};

#[derive(Default)]
pub struct Assembly<'t> {
    pub functions: Vec<(&'t str, Function)>,
    /// The lines outside the functions, less comments and what only marks their bounds.
    pub rest: String,
}

/// Stands for code that no label starts, as in a fragment.
const UNLABELLED: &str = "(before any label)";

/// What opens a stretch, and what must close it.
const BRACKETS: [(&str, &str); 5] = [
    (".amdhsa_kernel", ".end_amdhsa_kernel"),
    (".amd_kernel_code_t", ".end_amd_kernel_code_t"),
    (".amdgpu_metadata", ".end_amdgpu_metadata"),
    (".amdgpu_pal_metadata", ".end_amdgpu_pal_metadata"),
    (";;#ASMSTART", ";;#ASMEND"),
];

#[derive(Default)]
struct Draft<'t> {
    name: &'t str,
    header: String,
    body: String,
    stated: Figures,
    signature: Signature,
}

#[derive(Default)]
struct Reader<'t> {
    file: &'t str,
    drafts: Vec<Draft<'t>>,
    /// Each draft by its name.
    places: FxHashMap<&'t str, usize>,
    rest: String,
    /// The last draft takes further code.
    is_in_function: bool,
    /// A label outside any function, which starts one if code follows.
    label: Option<&'t str>,
    /// The line that opened a stretch, and what will close it.
    open: Option<(&'t str, &'static str)>,
    /// llc's comment at a function's start, until the one at its end.
    begun: Option<&'t str>,
    target_id: Option<&'t str>,
    labels: FxHashSet<&'t str>,
    /// Only debug information names its `.Ltmp` labels.
    has_debug_labels: bool,
    /// The local labels that instructions name.
    targets: Vec<&'t str>,
}

impl<'t> Assembly<'t> {
    pub fn read(file: &'t str) -> Result<Self, Diagnostic> {
        let has_debug_labels = file.contains(".debug_") && !file.lines().any(names_temporary_label);
        let mut reader = Reader { file, has_debug_labels, ..Reader::default() };
        file.lines().try_for_each(|line| reader.line(line.trim_ascii()))?;
        let unclosed = reader.open.or(reader.begun.map(|begun| (begun, "; -- End function")));
        if let Some((opening, closing)) = unclosed {
            let error = Diagnostic::error(format!("the file ends before the `{closing}` of this"));
            return Err(error.at(Span::of(opening, file)));
        }
        if let Some(lost) = reader.targets.iter().find(|label| !reader.labels.contains(*label)) {
            let error = Diagnostic::error(format!("there is no label `{lost}`"));
            return Err(error.at(Span::of(lost, file)));
        }
        reader.flush_label();
        let target_id = reader.target_id;
        let functions =
            reader.drafts.into_iter().map(|draft| (draft.name, draft.finish(target_id)));
        Ok(Self { functions: functions.collect(), rest: reader.rest })
    }
}

impl<'t> Reader<'t> {
    fn line(&mut self, line: &'t str) -> Result<(), Diagnostic> {
        let (code, comment) = syntax::split_comment(line);
        let first = line.split_ascii_whitespace().next().unwrap_or("");
        if let Some((opening, closing)) = self.open {
            self.open.take_if(|_| first == closing);
            return self.enclosed_line(opening, line, code);
        }
        if let Some(&(_, closing)) = BRACKETS.iter().find(|(opening, _)| *opening == first) {
            self.open = Some((line, closing));
            return self.enclosed_line(line, line, code);
        }
        self.note_comment(comment);
        // A label may share its line with an instruction.
        if first.ends_with(':') && first.len() < code.len() {
            return self.line(first).and_then(|()| self.line(line[first.len()..].trim_ascii()));
        }
        match Statement::skimmed(line) {
            Statement::Label(name) => self.label(name),
            Statement::Instruction(found) => {
                let operands = found.operands.iter().map(|operand| operand.text);
                self.targets.extend(operands.filter(|text| is_local_label(text)));
                let is_spill = found.comment.contains("Spill") || found.comment.contains("Reload");
                self.instruction(if is_spill { line } else { code })?;
            }
            Statement::Other if code.is_empty() => {}
            Statement::Other => self.directive(first, code),
        }
        Ok(())
    }

    fn enclosed_line(
        &mut self,
        opening: &str,
        line: &'t str,
        code: &'t str,
    ) -> Result<(), Diagnostic> {
        let mut words = opening.split_ascii_whitespace();
        let draft = match words.next() {
            Some(";;#ASMSTART") if line.is_empty() => return Ok(()),
            Some(";;#ASMSTART") => return self.instruction(line),
            Some(".amdhsa_kernel") => words.next().and_then(|name| self.places.get(name).copied()),
            Some(".amd_kernel_code_t") => Some(self.current()),
            _ => None,
        };
        match draft.map(|at| &mut self.drafts[at]) {
            _ if code.is_empty() => {}
            Some(draft) => {
                draft.signature = Signature::Kernel;
                draft.header.extend([code, "\n"]);
            }
            // The indentation of YAML is part of its meaning.
            None => {
                let start = Span::of(line, self.file).range().start;
                let indentation = &self.file[self.file[..start].trim_end_matches(' ').len()..start];
                self.push_rest(&[indentation, line].concat());
            }
        }
        Ok(())
    }

    fn note_comment(&mut self, comment: &'t str) {
        if comment.starts_with("; -- Begin function") {
            (self.begun, self.is_in_function) = (Some(comment), false);
        } else if comment.starts_with("; -- End function") {
            (self.begun, self.is_in_function) = (None, false);
        } else if let Some((draft, (figure, value))) =
            self.drafts.last_mut().zip(figures::stated(comment))
        {
            draft.stated[figure] = Some(value);
        }
    }

    fn label(&mut self, name: &'t str) {
        self.labels.insert(name);
        if name.starts_with(".Lfunc_end") {
            self.is_in_function = false;
        } else if self.is_only_a_mark(name) {
            // Nothing reaches the code through it.
        } else if self.is_in_function || self.label.is_some() && is_local_label(name) {
            let at = self.current();
            let comment = if name.starts_with('%') { "; " } else { "" };
            self.drafts[at].body.extend([comment, name, ":\n"]);
        } else {
            self.flush_label();
            self.label = Some(name);
        }
    }

    fn is_only_a_mark(&self, label: &str) -> bool {
        label.starts_with(".Lfunc_begin")
            || label.ends_with("$local")
            || self.is_in_function && label.starts_with(".Ltmp") && self.has_debug_labels
    }

    fn instruction(&mut self, line: &'t str) -> Result<(), Diagnostic> {
        let code = syntax::split_comment(line).0;
        let is_balanced =
            |pair: [char; 2]| code.matches(pair[0]).count() == code.matches(pair[1]).count();
        if code.ends_with(',') || !is_balanced(['[', ']']) || !is_balanced(['(', ')']) {
            let error = Diagnostic::error("this instruction's operands are not complete");
            return Err(error.at(Span::of(code, self.file)));
        }
        let at = self.current();
        self.drafts[at].body.extend(["  ", line, "\n"]);
        Ok(())
    }

    fn directive(&mut self, first: &str, code: &'t str) {
        let argument = code[first.len().min(code.len())..].trim_ascii();
        let owner = argument.split(',').next().and_then(|symbol| symbol.rsplit_once('.'));
        let owner = owner.and_then(|(name, _)| self.places.get(name.trim_start_matches(".L")));
        match (first, owner) {
            (".loc" | ".file" | ".ident", _) => {}
            (".size", _) if self.places.contains_key(argument.split(',').next().unwrap_or("")) => {
                self.is_in_function = false;
            }
            // Each release has more of these to say that it uses none of something.
            (".set", Some(_)) if argument.ends_with(", 0") => {}
            (".set", Some(&at)) => self.drafts[at].header.extend([code, "\n"]),
            (".type", _) if argument.contains("$local") => {}
            (".text" | ".section" | ".data" | ".type" | ".globl", _) => {
                self.is_in_function = false;
                self.push_rest(code);
            }
            _ if self.is_in_function || self.label.is_some() && first.starts_with(".cfi_") => {
                let at = self.current();
                self.drafts[at].body.extend(["  ", code, "\n"]);
            }
            _ => {
                if first == ".amdgcn_target" {
                    self.target_id = Some(argument.trim_matches('"'));
                }
                self.push_rest(code);
            }
        }
    }

    /// The draft that takes code, which is begun if need be.
    fn current(&mut self) -> usize {
        if !self.is_in_function {
            let name = self.label.take().unwrap_or(UNLABELLED);
            self.places.insert(name, self.drafts.len());
            self.drafts.push(Draft { name, ..Draft::default() });
            self.is_in_function = true;
        }
        self.drafts.len() - 1
    }

    fn flush_label(&mut self) {
        self.rest.extend(self.label.take().into_iter().flat_map(|label| [label, ":\n"]));
    }

    fn push_rest(&mut self, line: &str) {
        self.flush_label();
        self.rest.extend([&line.replace('\t', " "), "\n"]);
    }
}

fn names_temporary_label(line: &str) -> bool {
    line.contains(".Ltmp") && matches!(Statement::of(line), Statement::Instruction(_))
}

impl Draft<'_> {
    /// `target_id` is such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
    fn finish(self, target_id: Option<&str>) -> Function {
        let setting = |key: &str| {
            let line = self.header.lines().find_map(|line| line.strip_prefix(key))?;
            line.trim_ascii().parse::<u64>().ok()
        };
        let features = match setting(".amdhsa_wavefront_size32") {
            Some(0) => "+wavefrontsize64",
            _ => "",
        };
        let cpu = target_id.and_then(|id| id[id.find("gfx")?..].split(':').next());
        let is_kernel =
            self.stated[Figure::Occupancy].is_some() && self.signature == Signature::Kernel;
        Function {
            targets: cpu
                .filter(|_| is_kernel)
                .map(|cpu| target(cpu, features))
                .into_iter()
                .collect(),
            granted_vgprs: setting(".amdhsa_accum_offset").or(setting(".amdhsa_next_free_vgpr")),
            signature: Some(self.signature),
            stated: self.stated,
            code: Code::new(self.header, self.body),
        }
    }
}
