//! A run's result on its way out.

use crate::mir::{Context, Function};
use crate::pipeline::{Job, Pipeline};
use crate::text::{Buffer, Detail, Printer, usual_bytes};

pub(super) enum Document<'f> {
    Printed(Buffer),
    /// Printed only as it is written, so that it and its text never take up memory together.
    Large(Box<(Context<'f>, Function)>),
}

impl<'f> Document<'f> {
    /// The functions' texts share one allocation. Many small ones that last would scatter the
    /// short-lived memory of later batches over fresh pages.
    pub fn all(pipeline: &Pipeline, batch: Vec<Job<'f, '_>>, detail: Detail) -> Vec<Self> {
        let small = batch.iter().map(|job| &job.func).filter(|func| !func.is_large());
        let mut text = Buffer::with_capacity(small.map(usual_bytes).sum());
        let mut documents = Vec::new();
        for Job { cx, func, record, .. } in batch {
            if func.is_large() {
                documents.push(Self::Printed(std::mem::take(&mut text)));
                documents.push(Self::Large(Box::new((cx, func))));
            } else {
                let print = || Printer::new(&cx, &func).with_detail(detail).document(&mut text);
                pipeline.timed("print", record, print);
            }
        }
        documents.push(Self::Printed(text));
        documents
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
