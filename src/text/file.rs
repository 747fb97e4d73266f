//! A MIR file, indexed so that each function can be read on its own.

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::ir::{self, Additions, IrModule};
use super::spread::map_indices;
use super::yaml::{self, Keys};
use super::{Result, documents, not_mir, read, release_choice};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::mir::{CodegenOptions, Context, Function, Global, IrFunction};
use crate::target::{Release, Target};

/// Several hundred times the largest real file, and small enough for 32-bit offsets.
pub const MAX_INPUT_BYTES: usize = 1 << 30;

#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// The release that the user named.
    pub release: Option<Release>,
    /// The one release that the passes asked for follow.
    pub required_release: Option<Release>,
    pub triple: Option<String>,
    /// It serves the functions that name no processor themselves.
    pub cpu: Option<String>,
    /// They come after each function's own.
    pub features: String,
    pub codegen: CodegenOptions,
    pub strictness: Strictness,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strictness {
    /// Refuse what llc refuses. What llc itself writes is taken, unless `as_llc` is set.
    #[default]
    Llc,
    /// For a command that only looks: keep what no release has, with a warning.
    Lenient,
}

pub struct File<'a> {
    source: Source<'a>,
    options: ReadOptions,
    /// Never empty.
    releases: Vec<Release>,
    triple: String,
    ir: IrModule<'a>,
    keys: Keys,
    targets: Vec<Target>,
    entries: Vec<Entry>,
}

struct Entry {
    /// Indices into the module's functions and the file's targets.
    function: usize,
    target: usize,
    /// None for an IR function with no machine function, which llc prints as an empty one.
    document: Option<Span>,
}

impl<'a> File<'a> {
    pub fn open(source: Source<'a>, options: &ReadOptions) -> Result<Self> {
        let text = source.text;
        if text.len() > MAX_INPUT_BYTES {
            return Err(Diagnostic::error(format!(
                "{} is larger than {} MiB",
                source.name,
                MAX_INPUT_BYTES >> 20
            )));
        }
        if let Some(at) = text.lines().next().and_then(|line| line.trim_end().find('\r')) {
            let error =
                Diagnostic::error("lines end in a carriage return alone").at(Span::new(at..at));
            return Err(error.help("save the file with LF or CRLF line endings"));
        }
        Self::index(source, options)
            .map_err(|error| not_mir::explain(error, text, Span::of(text, text)))
    }

    fn index(source: Source<'a>, options: &ReadOptions) -> Result<Self> {
        let text = source.text;
        let documents = documents::split(text);
        let mut ir = documents
            .module
            .map_or_else(|| Ok(IrModule::default()), |span| IrModule::scan(text, span))?;
        let placed = place_documents(text, &documents.functions, &mut ir)?;
        let definitions = || {
            ir.module.functions.iter().enumerate().filter(|(_, function)| !function.is_declaration)
        };

        let releases = match options.release {
            Some(release) => vec![release],
            None => {
                let mut processors: Vec<_> =
                    definitions().map(|(_, function)| processor(function, options)).collect();
                processors.dedup();
                release_choice::fitting(text, &documents.functions, &processors, options)?
            }
        };
        let release = releases[0];

        let triple =
            options.triple.clone().or_else(|| ir.triple.as_ref().map(|(triple, _)| triple.clone()));
        let triple = triple.unwrap_or_else(|| "amdgcn".into());
        let target = |cpu: &str, features: &str| {
            Target::new(release, &triple, cpu, features)
                .map_err(|error| Diagnostic::error(error.to_string()))
        };
        let triple_span =
            ir.triple.as_ref().filter(|_| options.triple.is_none()).map(|&(_, span)| span);
        target("", "").map_err(|error| error.at(triple_span))?;
        let mut targets = vec![target(options.cpu.as_deref().unwrap_or(""), &options.features)?];

        let mut known = FxHashMap::from_iter([((options.cpu.as_deref().unwrap_or(""), ""), 0)]);
        let mut entries = Vec::with_capacity(documents.functions.len());
        for (index, function) in definitions() {
            let (cpu, own) = (
                processor(function, options),
                function.attributes.get("target-features").unwrap_or(""),
            );
            let target = match known.get(&(cpu, own)) {
                Some(&target) => target,
                None => {
                    let features = format!("{own},{}", options.features);
                    targets.push(
                        target(cpu, features.trim_matches(','))
                            .map_err(|e| e.at(ir.places[index].name))?,
                    );
                    *known.entry((cpu, own)).or_insert(targets.len() - 1)
                }
            };
            entries.push(Entry { function: index, target, document: placed.get(&index).copied() });
        }
        let keys = Keys::new(release, options.strictness);
        Ok(Self { source, options: options.clone(), releases, triple, ir, keys, targets, entries })
    }

    pub fn source(&self) -> Source<'a> {
        self.source
    }

    /// The release that it is read under: the first of [`Self::fitting_releases`].
    pub fn release(&self) -> Release {
        self.releases[0]
    }

    /// The releases that it may be meant for, oldest first. There is just one if the user named it
    /// or the file settles it; otherwise [`Self::release`] is a guess.
    pub fn fitting_releases(&self) -> &[Release] {
        &self.releases
    }

    /// The same file with the same options, read under another release.
    pub fn under(&self, release: Release) -> Result<Self> {
        Self::open(self.source, &ReadOptions { release: Some(release), ..self.options.clone() })
    }

    /// Whether the function's attributes or the options name its processor. If not, its target is
    /// LLVM's generic one, on which no verdict or figure should rest.
    pub fn names_processor(&self, index: usize) -> bool {
        let function = &self.ir.module.functions[self.entries[index].function];
        !processor(function, &self.options).is_empty()
    }

    /// The IR module as it is written.
    pub fn ir_text(&self) -> &'a str {
        self.ir.span.map_or("", |span| &self.source.text[span.range()])
    }

    /// Which release was taken, if that was open, and warnings about the functions that have been read so far.
    pub fn notes(&self) -> Vec<Diagnostic> {
        if self.entries.is_empty() {
            return vec![Diagnostic::warning(format!(
                "{} has no machine functions",
                self.source.name
            ))];
        }
        let guess = (self.releases.len() > 1).then(|| {
            Diagnostic::note(format!(
                "taking this for LLVM {}; choose another release with --llvm=N or MIRPASS_LLVM=N",
                self.release()
            ))
        });
        guess.into_iter().chain(self.keys.warnings()).collect()
    }

    /// How many machine functions it has. They are indexed in llc's order, which is the IR module's.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn name(&self, index: usize) -> &str {
        &self.ir.module.functions[self.entries[index].function].name
    }

    /// What `work` makes of each function's index, in order. A large file is worked on in parallel.
    pub fn map<T: Send>(&self, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
        map_indices(self.len(), self.source.text, work)
    }

    pub fn read(&self, index: usize) -> Result<(Context<'_>, Function)> {
        let Entry { function, target, document } = self.entries[index];
        let cx = Context {
            release: self.release(),
            target: &self.targets[target],
            module: &self.ir.module,
            ir: &self.ir.module.functions[function],
            options: &self.options.codegen,
        };
        let Self { source: Source { text: file, .. }, ir, keys, .. } = self;
        let input =
            read::Input { cx, file, ir, function, keys, strictness: self.options.strictness };
        let explain = |error| not_mir::explain(error, file, document.unwrap_or_default());
        Ok((cx, read::function(input, document).map_err(explain)?))
    }

    /// Writes the IR module's document.
    pub fn print_module(&self, out: &mut String) {
        let ReadOptions { cpu, features, .. } = &self.options;
        let additions =
            Additions { triple: &self.triple, cpu: cpu.as_deref().unwrap_or(""), features };
        ir::echo(out, self.source.text, &self.ir, &additions);
    }
}

fn processor<'s>(function: &'s IrFunction, options: &'s ReadOptions) -> &'s str {
    function.attributes.get("target-cpu").or(options.cpu.as_deref()).unwrap_or("")
}

/// Each document by the index of its IR function.
fn place_documents(
    file: &str,
    documents: &[Span],
    ir: &mut IrModule,
) -> Result<FxHashMap<usize, Span>> {
    let mut placed = FxHashMap::default();
    for &document in documents {
        let (name, span) = function_name(file, document)?;
        let function = match ir.module.globals.get(&*name) {
            Some(&Global::Function(function)) => function,
            None if ir.span.is_none() => ir.add_stand_in(&name),
            _ => {
                return Err(Diagnostic::error(format!(
                    "the IR module does not define a function '{name}'"
                ))
                .at(span));
            }
        };
        if let Some(first) = placed.insert(function, document) {
            let error =
                Diagnostic::error(format!("the machine function '{name}' is defined twice"));
            return Err(error.at(span).related(function_name(file, first)?.1, "first here"));
        }
    }
    Ok(placed)
}

/// Reads only the line of the name, if that tells it.
fn function_name(file: &str, document: Span) -> Result<(String, Span)> {
    let document = &file[document.range()];
    let name_in = |pieces: &[&str]| {
        let arena = Bump::new();
        let header = yaml::parse(pieces, file, &arena)?;
        let name = header.get("name").ok_or_else(|| header.error("missing required key 'name'"))?;
        Ok((name.text()?.to_owned(), name.span))
    };
    let line = documents::entry(document, "name").and_then(|entry| documents::lines(entry).next());
    match line.map(|line| name_in(&[line])) {
        Some(Ok((name, span))) if !name.is_empty() => Ok((name, span)),
        _ => name_in(&documents::parts(document).header),
    }
}
