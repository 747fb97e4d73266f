//! Writes arrays as files of bytes, and the Rust that gives them and the ids their names.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::PathBuf;

use bytemuck::Pod;

use crate::layout::{ABSENT, first_slot};
use crate::table::narrow;

const LARGE_BYTES: usize = 48 << 10;

/// Rust source by file name. Each module includes the file that bears its name.
#[derive(Default)]
pub struct Output(BTreeMap<&'static str, String>);

fn save(file: &str, bytes: &[u8]) {
    let path = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR")).join(file);
    std::fs::write(&path, bytes).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
}

impl Output {
    fn line(&mut self, module: &'static str, code: impl Display) {
        self.0.entry(module).or_default().push_str(&format!("{code}\n"));
    }

    /// `static NAME: [ELEMENT; N]`, where `element` is the type as which the crate reads `T`.
    pub fn array<T: Pod>(&mut self, name: &str, element: &str, items: &[T]) {
        self.cast(name, &format!("[{element}; {}]", items.len()), items);
    }

    /// As `array`, with a row for each release. Short rows are filled with `padding`.
    pub fn rows<T: Pod>(&mut self, name: &str, element: &str, rows: &[Vec<T>], padding: T) {
        let width = rows.iter().map(Vec::len).max().unwrap_or(0);
        let padded = rows
            .iter()
            .flat_map(|row| row.iter().copied().chain(std::iter::repeat(padding)).take(width));
        self.cast(
            name,
            &format!("[[{element}; {width}]; {}]", rows.len()),
            &padded.collect::<Vec<T>>(),
        );
    }

    fn cast<T: Pod>(&mut self, name: &str, ty: &str, items: &[T]) {
        save(name, bytemuck::cast_slice(items));
        let array = format!("pub static {name}: {ty} = must_cast(*include_bytes!({name:?}));");
        // Arrays are laid out by path. With the large ones apart, the small ones share a few pages.
        let module = if size_of_val(items) < LARGE_BYTES { "data" } else { "large_data" };
        self.line(module, array);
    }

    pub fn text(&mut self, name: &str, text: &str) {
        save(name, text.as_bytes());
        self.line("data", format_args!("pub const {name}: &str = include_str!({name:?});"));
    }

    /// `static NAME: Names`.
    pub fn names(&mut self, name: &str, names: &[impl AsRef<str>]) {
        assert!(names.len() < usize::from(ABSENT), "{name} has outgrown 16-bit ids");
        let (mut text, mut bounds) = (String::new(), vec![0_u32]);
        for name in names {
            text.push_str(name.as_ref());
            bounds.push(narrow(text.len()));
        }
        save(name, text.as_bytes());
        self.array(&format!("{name}_BOUNDS"), "u32", &bounds);
        self.array(&format!("{name}_SLOTS"), "u16", &hash_table(names));
        let fields =
            format!("text: include_str!({name:?}), bounds: &{name}_BOUNDS, slots: &{name}_SLOTS");
        self.line("data", format_args!("pub static {name}: Names = Names {{ {fields} }};"));
    }

    /// `static NAME: Names`, which finds only `first`, the first names of `whole`.
    pub fn first_names(&mut self, name: &str, whole: &str, first: &[impl AsRef<str>]) {
        self.array(&format!("{name}_SLOTS"), "u16", &hash_table(first));
        self.line(
            "data",
            format_args!("pub static {name}: Names = Names {{ slots: &{name}_SLOTS, ..{whole} }};"),
        );
    }

    /// A constant of the one-field type `ty`, in the module `module`.
    pub fn constant(&mut self, module: &'static str, ty: &str, name: &str, id: impl Display) {
        self.line(module, format_args!("pub const {name}: {ty} = {ty}({id});"));
    }

    /// An enum whose variants are `names` in camel case, with their list and their spelling.
    pub fn enumeration(&mut self, ty: &str, names: &[&str]) {
        let variants: Vec<String> = names.iter().map(|name| camel_case(name)).collect();
        let (count, all) = (names.len(), variants.join(", Self::"));
        self.line("vocabulary", "#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]");
        self.line("vocabulary", format_args!("pub enum {ty} {{ {} }}", variants.join(", ")));
        self.line(
            "vocabulary",
            format_args!("impl {ty} {{ pub const ALL: [Self; {count}] = [Self::{all}];"),
        );
        self.line(
            "vocabulary",
            format_args!("pub fn name(self) -> &'static str {{ {names:?}[self as usize] }} }}"),
        );
    }

    /// A set of flags with a bit for each of `names`.
    pub fn flags(&mut self, ty: &str, names: &[&str]) {
        self.line(
            "vocabulary",
            "bitflags::bitflags! { #[derive(Clone, Copy, Debug, PartialEq, Eq)]",
        );
        self.line("vocabulary", format_args!("pub struct {ty}: u64 {{"));
        for (bit, name) in names.iter().enumerate() {
            self.line("vocabulary", format_args!("const {name} = 1 << {bit};"));
        }
        self.line("vocabulary", "} }");
    }

    pub fn finish(self) {
        for (module, code) in self.0 {
            save(&format!("{module}.rs"), code.as_bytes());
        }
    }
}

/// At most half full.
fn hash_table(names: &[impl AsRef<str>]) -> Vec<u16> {
    let mut slots = vec![ABSENT; (2 * names.len()).next_power_of_two()];
    for (id, name) in names.iter().enumerate() {
        let mut slot = first_slot(name.as_ref().as_bytes(), slots.len());
        while slots[slot] != ABSENT {
            slot = (slot + 1) % slots.len();
        }
        slots[slot] = narrow(id);
    }
    slots
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

/// A name that starts with a digit gets an underscore before it.
pub fn upper_snake_case(name: &str) -> String {
    let lead = if name.starts_with(|first: char| first.is_ascii_digit()) { "_" } else { "" };
    format!("{lead}{}", name.to_uppercase().replace(['-', '.'], "_"))
}
