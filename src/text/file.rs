//! A MIR file, indexed so that each function can be read on its own.

use std::ops::Range;

use bumpalo::Bump;
use rustc_hash::FxHashMap;

use super::documents::ModuleLines;
use super::ir::{self, Additions, IrModule};
use super::novelties::{Novelties, who_reads_it};
use super::spread::{self, map_indices};
use super::{Result, documents, not_mir, read, release_choice, yaml};
use crate::diagnostic::{Diagnostic, Source, Span};
use crate::mir::{CodegenOptions, Context, Function, Global, IrText, MemBase, Module, Variable};
use crate::target::{Release, Target, TargetError, Triple};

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
    /// The processor of the functions that name none: the options', the triple's, or empty.
    cpu: String,
    ir: IrModule<'a>,
    novelties: Novelties,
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
        let (module, rest) = documents::module(text);
        if options.strictness == Strictness::Llc && options.codegen.as_llc {
            documents::refuse_misindented(module.and_then(|module| module.misindented))?;
            if text.ends_with("\n...") || text.ends_with("\n---") {
                let error = Diagnostic::error("llc needs a line break after this marker");
                return Err(error.at(Span::new(text.len() - "...".len()..text.len())));
            }
        }
        let scan = |module: ModuleLines| IrModule::scan(text, module.span, options.strictness);
        let named = || {
            let documents = documents::split(text, rest);
            let name = |index| function_name(text, documents.functions[index]);
            (map_indices(documents.functions.len(), text, name), documents)
        };
        let (ir, (names, documents)) = spread::join(text, || module.map(scan).transpose(), named);
        let mut ir = ir?.unwrap_or_default();
        let placed =
            place_documents(text, documents.functions.iter().copied().zip(names), &mut ir)?;
        let functions = ir.module.functions.iter().enumerate();
        let entries =
            Vec::from_iter(functions.filter(|(_, ir)| !ir.is_declaration).map(|(function, _)| {
                Entry { function, target: 0, document: placed.get(&function).copied() }
            }));

        let (triple, triple_span) = match (&options.triple, &ir.triple) {
            (Some(triple), _) => (triple.clone(), None),
            (None, Some((triple, span))) => (triple.clone(), Some(*span)),
            (None, None) => ("amdgcn".to_owned(), None),
        };
        let Triple { is_newer, processor, .. } =
            Triple::parse(&triple).map_err(|error| unsupported(error).at(triple_span))?;
        let mut file = Self {
            source,
            options: options.clone(),
            releases: vec![options.release.unwrap_or(Release::NEWEST)],
            cpu: options.cpu.clone().or(processor).unwrap_or_default(),
            novelties: Novelties::new(Release::NEWEST, options),
            targets: Vec::new(),
            triple,
            ir,
            entries,
        };
        if is_newer {
            file.novelties.newer(format_args!("the triple '{}'", file.triple), triple_span)?;
        } else if options.release.is_none() {
            let mut processors = Vec::from_iter((0..file.len()).map(|index| file.processor(index)));
            processors.dedup();
            file.releases =
                release_choice::fitting(text, &documents.functions, &processors, options)?;
        }
        if let Some(span) = documents.appendix.filter(|_| !file.novelties.are_kept()) {
            let error = Diagnostic::unsupported("Triton's scheduling graph follows the MIR here");
            return Err(error.at(span).help(who_reads_it()));
        }
        file.resolve_targets()?;
        // A command that only looks must not take what a later release has for something unknown.
        while file.novelties.are_kept() && file.releases.len() > 1 && !file.has_nothing_newer() {
            file.releases.remove(0);
            file.resolve_targets()?;
        }
        Ok(file)
    }

    fn resolve_targets(&mut self) -> Result<()> {
        let (release, options) = (self.release(), &self.options);
        let novelties = Novelties::new(release, options);
        let target = |cpu: &str, own_features: &str, place: Option<Span>| {
            let features = format!("{own_features},{}", options.features);
            let warn = |error: TargetError| _ = novelties.unknown(&error.to_string(), place);
            match options.strictness {
                Strictness::Llc => Target::new(release, &self.triple, cpu, &features),
                Strictness::Lenient => Target::nearest(release, &self.triple, cpu, &features, warn),
            }
            .map_err(|error| unsupported(error).at(place))
        };
        let mut targets = vec![target(&self.cpu, "", None)?];
        let mut known = FxHashMap::from_iter([((&*self.cpu, ""), 0)]);
        for entry in &mut self.entries {
            let attributes = &self.ir.module.functions[entry.function].attributes;
            let cpu = attributes.get("target-cpu").unwrap_or(&self.cpu);
            let features = attributes.get("target-features").unwrap_or("");
            entry.target = *known.entry((cpu, features)).or_insert(targets.len());
            if entry.target == targets.len() {
                targets.push(target(cpu, features, Some(self.ir.places[entry.function].name))?);
            }
        }
        (self.targets, self.novelties) = (targets, novelties);
        Ok(())
    }

    fn has_nothing_newer(&self) -> bool {
        let is_known = |index| {
            let novelties = Novelties::new(self.release(), &self.options);
            self.read_noting(index, &novelties).is_ok_and(|(_, func)| !func.side.is_newer)
        };
        !self.novelties.found().is_newer && self.map(is_known).into_iter().all(|known| known)
    }

    /// As it is spelled, by the options or by the IR module.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    pub fn options(&self) -> &ReadOptions {
        &self.options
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

    /// Whether the function's attributes, the options or the triple name its processor. If not, its
    /// target is LLVM's generic one, on which no verdict or figure should rest.
    pub fn names_processor(&self, index: usize) -> bool {
        !self.processor(index).is_empty()
    }

    /// Whether it has the data layout that llc writes. llc also records a processor that it is
    /// given, so a function that names none is then for the generic one.
    pub fn is_from_llc(&self) -> bool {
        let has_layout =
            |it: &Release| self.ir_text().contains(&format!("\"{}\"", it.data_layout()));
        Release::ALL.iter().any(has_layout)
    }

    fn processor(&self, index: usize) -> &str {
        let function = &self.ir.module.functions[self.entries[index].function];
        function.attributes.get("target-cpu").unwrap_or(&self.cpu)
    }

    pub fn module(&self) -> &Module {
        &self.ir.module
    }

    /// None if the module has no variable of that name.
    pub fn variable(&self, name: &str) -> Result<Option<Variable>> {
        self.ir.variable(name)
    }

    pub fn ir(&self) -> &IrModule<'a> {
        &self.ir
    }

    /// The target of the options alone, whatever the functions' attributes say.
    pub fn module_target(&self) -> &Target {
        &self.targets[0]
    }

    /// Each machine function's index among the module's functions, its target, and its document.
    pub fn entries(&self) -> impl Iterator<Item = (usize, &Target, Option<Span>)> {
        self.entries.iter().map(|it| (it.function, &self.targets[it.target], it.document))
    }

    /// The IR module as it is written.
    pub fn ir_text(&self) -> &'a str {
        self.ir.span.map_or("", |span| &self.source.text[span.range()])
    }

    /// Which release was taken, if that was open, and warnings about the functions that have been
    /// read so far.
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
        guess.into_iter().chain(self.novelties.found().warnings()).collect()
    }

    /// How many machine functions it has. They are indexed in llc's order, which is the IR
    /// module's.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn name(&self, index: usize) -> &str {
        &self.ir.module.functions[self.entries[index].function].name
    }

    /// The function as it is written. Empty if the file has only its IR.
    pub fn document(&self, index: usize) -> &'a str {
        self.entries[index].document.map_or("", |span| &self.source.text[span.range()])
    }

    /// What `work` makes of each function's index, in order. A large file is worked on in parallel.
    pub fn map<T: Send>(&self, work: impl Fn(usize) -> T + Send + Sync) -> Vec<T> {
        map_indices(self.len(), self.source.text, work)
    }

    /// As [`Self::map`], for runs of functions that are small enough to stay in a cache together.
    pub fn map_batches<T: Send>(&self, work: impl Fn(Range<usize>) -> T + Send + Sync) -> Vec<T> {
        let sizes = (0..self.len()).map(|index| self.document(index).len());
        let batches = spread::batches(sizes, self.source.text);
        map_indices(batches.len(), self.source.text, |index| work(batches[index].clone()))
    }

    pub fn read(&self, index: usize) -> Result<(Context<'_>, Function)> {
        let novelties = Novelties::new(self.release(), &self.options);
        let read = self.read_noting(index, &novelties)?;
        if novelties.are_kept() {
            self.novelties.found().take_warnings_of(&mut novelties.found());
        }
        Ok(read)
    }

    fn read_noting(&self, index: usize, novelties: &Novelties) -> Result<(Context<'_>, Function)> {
        let Entry { function, target, document } = self.entries[index];
        let cx = Context {
            release: self.release(),
            target: &self.targets[target],
            module: &self.ir.module,
            ir: &self.ir.module.functions[function],
            ir_text: self,
            options: &self.options.codegen,
        };
        let Self { source: Source { text: file, .. }, ir, .. } = self;
        // Under an older release that is settled, operands that do not fit are simply a fault.
        let may_be_newer = self.releases.len() > 1 || self.release().stands_for_newer_ones();
        let keeps_misfits = novelties.are_kept() && may_be_newer;
        let input = read::Input { cx, file, ir, function, novelties, keeps_misfits };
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

impl IrText for File<'_> {
    fn sync_scopes(&self) -> &[String] {
        self.ir.sync_scopes(self.source.text)
    }

    fn nodes_under(&self, node: &str) -> Vec<&str> {
        let number = node.strip_prefix('!').and_then(|digits| digits.parse().ok());
        number.map(|number| self.ir.nodes_under(number)).unwrap_or_default()
    }

    fn underlying_objects(&self, func: &Function) -> FxHashMap<MemBase, usize> {
        self.ir.underlying_objects(self.source.text, func)
    }
}

fn unsupported(error: TargetError) -> Diagnostic {
    Diagnostic::unsupported(error.to_string())
}

/// Each document by the index of its IR function.
fn place_documents(
    file: &str,
    named: impl Iterator<Item = (Span, Result<(String, Span)>)>,
    ir: &mut IrModule,
) -> Result<FxHashMap<usize, Span>> {
    let mut placed = FxHashMap::default();
    for (document, name) in named {
        let (name, span) = name?;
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
