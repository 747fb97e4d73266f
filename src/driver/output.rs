//! A run's result on its way out.

use crate::mir::{Context, Function};
use crate::text::{Buffer, Detail, Printer, print_function};

pub(super) enum Document<'f> {
    Printed(Buffer),
    /// Printed only as it is written, so that it and its text never take up memory together.
    Large(Box<(Context<'f>, Function)>),
}

impl<'f> Document<'f> {
    pub fn new(cx: Context<'f>, func: Function, detail: Detail) -> Self {
        if func.is_large() {
            return Self::Large(Box::new((cx, func)));
        }
        let mut text = print_function(&cx, &func, detail);
        text.shrink_to_fit();
        Self::Printed(text)
    }
}

pub struct Output<'f> {
    pub(super) documents: Vec<Document<'f>>,
    pub(super) detail: Detail,
}

impl Output<'_> {
    /// Hands the whole text to `write`, in order and in as few calls as memory allows.
    pub fn write<E>(self, write: &mut dyn FnMut(&[Buffer]) -> Result<(), E>) -> Result<(), E> {
        let mut pieces = Vec::new();
        for document in self.documents {
            match document {
                Document::Printed(text) => pieces.push(text),
                Document::Large(large) => {
                    write(&std::mem::take(&mut pieces))?;
                    let (cx, func) = *large;
                    Printer::new(&cx, &func).with_detail(self.detail).stream(write)?;
                    // Freeing it walks every instruction, which nobody need wait for.
                    rayon::spawn(|| drop(func));
                }
            }
        }
        write(&pieces)
    }
}
