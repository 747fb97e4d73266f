//! Answers a pass's rare questions about the IR module from its text.

use std::sync::OnceLock;

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};

use super::metadata::walk;
use super::origins::Pointer;
use super::{IrModule, Locals};
use crate::mir::{Function, Global, IrName, MemBase};
use crate::text::scanner::Scanner;

/// What has been worked out for the whole file.
#[derive(Default)]
pub struct Answers {
    sync_scopes: OnceLock<Vec<String>>,
    /// Each metadata node's number in the file, by its printed number.
    written_numbers: OnceLock<FxHashMap<u32, u32>>,
}

impl<'a> IrModule<'a> {
    pub fn sync_scopes(&self, file: &str) -> &[String] {
        const OPENING: &str = "syncscope(";
        self.answers.sync_scopes.get_or_init(|| {
            let name = |at: usize| {
                let before = file[..at].rsplit('\n').next()?;
                let is_comment = before.contains(';') || before.trim_start().starts_with('#');
                let name = Scanner::new(&file[at + OPENING.len()..], 0).string().ok()?;
                (!is_comment).then_some(name)
            };
            let mut seen = FxHashSet::default();
            let names = memmem::find_iter(file.as_bytes(), OPENING).filter_map(name);
            names.filter(|name| seen.insert(name.clone())).map(String::from).collect()
        })
    }

    pub fn nodes_under(&self, printed: u32) -> Vec<&'a str> {
        let written = self.answers.written_numbers.get_or_init(|| {
            self.metadata.numbers.iter().map(|(&written, &printed)| (printed, written)).collect()
        });
        let (mut seen, mut texts) = (FxHashSet::default(), Vec::new());
        if let Some(&root) = written.get(&printed) {
            walk(root, |id| {
                let text = *self.metadata.nodes.get(&id).filter(|_| seen.insert(id))?;
                texts.push(text);
                Some(text)
            });
        }
        texts
    }

    pub fn underlying_objects(&self, file: &str, func: &Function) -> FxHashMap<MemBase, usize> {
        let Some(&Global::Function(index)) = self.module.globals.get(&*func.name) else {
            return FxHashMap::default();
        };
        let Ok(locals) = Locals::scan(file, self, index) else { return FxHashMap::default() };
        let spelled = |name| match name {
            IrName::Named(name) => func.names[name].into(),
            IrName::Numbered(number) => u32::to_string(&number).into(),
        };
        let mut numbers = FxHashMap::default();
        let number_object = |base| {
            let pointer = match base {
                MemBase::Value(name) => Pointer::Local(spelled(name)),
                MemBase::Global(name) => Pointer::Global(spelled(name)),
                MemBase::Constant(text) => {
                    Pointer::scan(Scanner::new(&func.names[text], 0), &self.types)?
                }
                _ => return None,
            };
            let next = numbers.len();
            Some((base, *numbers.entry(pointer.object(&locals, &self.types)?).or_insert(next)))
        };
        let memory = func.all_insts().flat_map(|inst| &func[inst].memory);
        let bases: FxHashSet<_> = memory.map(|memory| memory.base).collect();
        bases.into_iter().filter_map(number_object).collect()
    }
}
