//! The sizes and alignments of IR types under AMDGPU's data layout, and the address spaces of
//! pointers.

use std::borrow::Cow;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use super::{skip_statement, skip_tree};
use crate::mir::{AddressSpace, Align};
use crate::text::scanner::Scanner;
use crate::text::{MAX_NESTING, Result};

#[derive(Clone, Copy, Default)]
pub struct Layout {
    pub bits: u64,
    pub alignment: Align,
    /// Where it points, if it is a pointer.
    pub space: Option<AddressSpace>,
    /// Where the first pointer within it points.
    pub inner_space: Option<AddressSpace>,
    /// It is a structure, or an array of them.
    pub is_structure: bool,
}

impl Layout {
    /// The distance between two of them in an array.
    pub fn size(&self) -> u64 {
        self.alignment.round_up(self.bits.div_ceil(8)).unwrap_or(u64::MAX)
    }

    fn natural(bits: u64) -> Self {
        Self { bits, alignment: Align::covering(bits.div_ceil(8)), ..Self::default() }
    }

    fn pointer(space: AddressSpace) -> Self {
        Self {
            space: Some(space),
            inner_space: Some(space),
            ..Self::natural(space.pointer_bits().into())
        }
    }

    fn integer(bits: u64) -> Self {
        Self { bits, ..Self::natural(bits.min(64)) }
    }
}

/// The definition of each `%name = type ...`, and its layout once that is known.
#[derive(Default)]
pub struct NamedTypes<'a>(FxHashMap<Cow<'a, str>, (Scanner<'a>, OnceLock<Layout>)>);

impl<'a> NamedTypes<'a> {
    pub fn definition(&mut self, s: &mut Scanner<'a>) -> Result<()> {
        s.expect(b'%')?;
        let name = s.name()?;
        s.expect(b'=')?;
        s.expect_keyword("type")?;
        self.0.insert(name, (*s, OnceLock::new()));
        skip_statement(s)
    }

    pub fn scan(&self, s: &mut Scanner) -> Result<Layout> {
        self.nested(s, 0)
    }

    /// Moves from the start of an aggregate type to that of its member, and gives the member's
    /// offset.
    pub fn enter_member(&self, ty: &mut Scanner<'a>, index: i64) -> Result<i64> {
        if ty.eat(b'%') {
            let before = *ty;
            *ty = self.0.get(&ty.name()?).ok_or_else(|| before.error("undefined type"))?.0;
        }
        let is_packed = ty.prefix("<{");
        if !is_packed && !ty.eat(b'{') {
            if !ty.eat(b'[') && !ty.eat(b'<') {
                return Err(ty.expected("a type with members"));
            }
            ty.integer::<u64>().and_then(|_| ty.expect_keyword("x"))?;
            return Ok(index.wrapping_mul(self.scan(&mut { *ty })?.size() as i64));
        }
        let (mut end, mut left) = (0, index);
        loop {
            let (start, field) = (*ty, self.scan(ty)?);
            let alignment = if is_packed { Align::BYTE } else { field.alignment };
            let offset = alignment.round_up(end).unwrap_or(u64::MAX);
            if left == 0 {
                *ty = start;
                return Ok(offset as i64);
            }
            (end, left) = (offset.saturating_add(field.size()), left.wrapping_sub(1));
            ty.expect(b',')?;
        }
    }

    fn nested(&self, s: &mut Scanner, depth: usize) -> Result<Layout> {
        if depth > MAX_NESTING {
            return Err(s.error(format!("this type nests more than {MAX_NESTING} deep")));
        }
        s.skip_lines();
        let mut layout = self.base(s, depth + 1)?;
        // Typed pointers, which LLVM still reads.
        loop {
            let mut ahead = *s;
            let space = if ahead.keyword("addrspace") {
                address_space(&mut ahead)?
            } else {
                AddressSpace::FLAT
            };
            if !ahead.eat(b'*') {
                return Ok(layout);
            }
            (*s, layout) = (ahead, Layout::pointer(space));
        }
    }

    fn base(&self, s: &mut Scanner, depth: usize) -> Result<Layout> {
        let before = *s;
        if s.eat(b'{') {
            return self.structure(s, depth, |field| field.alignment);
        }
        if s.eat(b'[') {
            let (count, element) = self.repeated(s, depth, b']')?;
            return Ok(Layout {
                bits: element.size().saturating_mul(count).saturating_mul(8),
                space: None,
                ..element
            });
        }
        if s.eat(b'<') {
            if s.eat(b'{') {
                let packed = self.structure(s, depth, |_| Align::BYTE)?;
                return s.expect(b'>').map(|()| packed);
            }
            let (count, element) = self.repeated(s, depth, b'>')?;
            return Ok(Layout {
                inner_space: element.space,
                ..Layout::natural(element.bits.saturating_mul(count))
            });
        }
        if s.eat(b'%') {
            let name = s.name()?;
            return self
                .named(&name, s, depth)?
                .ok_or_else(|| before.error(format!("undefined type '%{name}'")));
        }
        Ok(match s.word() {
            Some("ptr") if s.keyword("addrspace") => Layout::pointer(address_space(s)?),
            Some("ptr") => Layout::pointer(AddressSpace::FLAT),
            Some("half" | "bfloat") => Layout::natural(16),
            Some("float") => Layout::natural(32),
            Some("double") => Layout::natural(64),
            Some("fp128" | "ppc_fp128" | "x86_fp80") => Layout::natural(128),
            Some("void" | "opaque" | "metadata" | "label" | "token") => Layout::default(),
            Some("target") if s.rest().starts_with(b"(\"amdgcn.named.barrier\"") => {
                skip_tree(s).map(|()| Layout::natural(128))?
            }
            Some("target") => skip_tree(s).map(|()| Layout::default())?,
            word => match word.and_then(|word| word.strip_prefix(['i', 'b'])?.parse().ok()) {
                Some(bits) => Layout::integer(bits),
                None => return Err(before.expected("a type")),
            },
        })
    }

    fn named(&self, name: &str, after: &Scanner, depth: usize) -> Result<Option<Layout>> {
        let Some((definition, known)) = self.0.get(name) else { return Ok(None) };
        // A type may point at itself, and then its layout does not matter.
        let mut after = *after;
        if after.peek() == Some(b'*') || after.keyword("addrspace") {
            return Ok(Some(Layout::default()));
        }
        if known.get().is_none() {
            _ = known.set(self.nested(&mut definition.clone(), depth)?);
        }
        Ok(known.get().copied())
    }

    /// `4 x float]`
    fn repeated(&self, s: &mut Scanner, depth: usize, close: u8) -> Result<(u64, Layout)> {
        _ = s.keyword("vscale") && s.keyword("x");
        let count = s.integer()?;
        s.expect_keyword("x")?;
        let element = self.nested(s, depth)?;
        s.expect(close).map(|()| (count, element))
    }

    fn structure(
        &self,
        s: &mut Scanner,
        depth: usize,
        alignment: fn(&Layout) -> Align,
    ) -> Result<Layout> {
        let fields = s.list_until(b'}', |s| self.nested(s, depth).inspect(|_| s.skip_lines()))?;
        let size = fields.iter().fold(0, |offset, field| {
            alignment(field).round_up(offset).unwrap_or(u64::MAX).saturating_add(field.size())
        });
        Ok(Layout {
            bits: size.saturating_mul(8),
            alignment: fields.iter().map(alignment).max().unwrap_or_default(),
            space: None,
            is_structure: true,
            inner_space: fields.iter().find_map(|field| field.inner_space),
        })
    }
}

/// The `(5)` after `addrspace`.
pub fn address_space(s: &mut Scanner) -> Result<AddressSpace> {
    s.parenthesized(|s| s.integer().map(AddressSpace))
}
