//! The first line of an IR function: its name, calling convention, parameters and attributes.

use std::borrow::Cow;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::symbols::linkage;
use super::types::NamedTypes;
use super::{Places, skip_tree};
use crate::diagnostic::{Diagnostic, Span};
use crate::mir::{Align, Attributes, IrFunction, Parameter};
use crate::target::CallingConv;
use crate::text::Result;
use crate::text::scanner::Scanner;

/// Any number of functions may share a group, so these bound the work for each.
const MAX_ATTRIBUTES: usize = 256;
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

pub struct Signature<'a> {
    pub function: IrFunction,
    pub places: Places,
    pub attributes: AttributeList,
    /// The spelling of its attributes if they are all groups, which many functions then share.
    pub only_groups: Option<&'a str>,
    pub work_group_size: Option<u32>,
}

impl<'a> Signature<'a> {
    /// Scans from after `define` or `declare` to the end of the attributes.
    pub fn scan(s: &mut Scanner<'a>) -> Result<Self> {
        let mut function = IrFunction { symbol: linkage(*s), ..IrFunction::default() };
        while s.peek() != Some(b'@') {
            match s.word() {
                Some("void") => function.returns_void = true,
                Some("cc") => function.calling_conv = CallingConv::from_number(s.integer()?),
                Some(word) => {
                    function.calling_conv =
                        CallingConv::from_keyword(word).unwrap_or(function.calling_conv)
                }
                None => skip_tree(s)?,
            }
            s.skip_lines();
        }
        let start = s.offset();
        s.expect(b'@')?;
        function.name = s.name()?.into_owned();
        let mut places = Places { name: s.span_since(start), ..Places::default() };

        let start = s.offset();
        if s.peek() != Some(b'(') {
            return Err(s.expected("'('"));
        }
        skip_tree(s)?;
        places.parameters = Span::new(start + 1..start + s.text_since(start).len() - 1);
        _ = s.keyword("unnamed_addr") || s.keyword("local_unnamed_addr");
        if s.keyword("addrspace") {
            skip_tree(s)?;
        }

        places.attributes = s.span_since(start).end as usize;
        let (start, mut attributes) = (s.offset(), AttributeList::default());
        while !s.at_line_end() && attributes.scan_one(s)? {}
        let only_groups = attributes.pairs.is_empty().then(|| s.text_since(start));
        places.body = s.span_since(s.offset());
        function.has_pc_sections = attachment(*s, "!pcsections").is_some();
        let work_group_size = attachment(*s, "!reqd_work_group_size");
        Ok(Self { function, places, attributes, only_groups, work_group_size })
    }
}

/// The number of the metadata node that a function has under `kind`.
fn attachment(mut s: Scanner, kind: &'static str) -> Option<u32> {
    while !s.at_line_end() && s.peek() != Some(b'{') {
        if s.keyword(kind) && s.eat(b'!') {
            return s.integer().ok();
        }
        s.skip_token().ok()?;
    }
    None
}

#[derive(Default)]
pub struct AttributeList {
    pairs: Vec<(Arc<str>, Arc<str>)>,
    groups: Vec<u32>,
    /// The closing quote of `"target-features"`.
    features_end: Option<usize>,
}

impl AttributeList {
    /// Scans from after the `{` of `attributes #0 = { ... }`.
    pub fn scan_group(&mut self, s: &mut Scanner) -> Result<()> {
        s.skip_lines();
        while self.scan_one(s)? {
            s.skip_lines();
        }
        s.expect(b'}')
    }

    /// Takes an attribute, if one comes next.
    fn scan_one(&mut self, s: &mut Scanner) -> Result<bool> {
        if s.eat(b'#') {
            self.groups.push(s.integer()?);
            return Ok(true);
        }
        let before = *s;
        let key = match s.name() {
            Ok(key)
                if !matches!(
                    &*key,
                    "section" | "comdat" | "gc" | "prefix" | "prologue" | "personality"
                ) =>
            {
                key
            }
            _ => {
                *s = before;
                return Ok(false);
            }
        };
        let start = s.offset();
        let value = if s.eat(b'=') || key == "align" {
            s.name()?
        } else if s.peek() == Some(b'(') {
            skip_tree(s)?;
            s.text_since(start).trim_matches(['(', ')']).into()
        } else {
            "".into()
        };
        if key == "target-features" && s.text_since(start).ends_with('"') {
            self.features_end = Some(s.span_since(start).end as usize - 1);
        }
        if key.len() + value.len() > MAX_ATTRIBUTE_BYTES {
            return Err(before.error(format!(
                "an attribute may have at most {} KiB",
                MAX_ATTRIBUTE_BYTES >> 10
            )));
        }
        self.pairs.push((key.into(), value.into()));
        Ok(true)
    }

    /// These attributes and those of their groups, and where their `"target-features"` ends.
    pub fn merged(
        &self,
        groups: &FxHashMap<u32, Self>,
    ) -> Result<(Arc<Attributes>, Option<usize>)> {
        let lists = std::iter::once(self).chain(self.groups.iter().filter_map(|id| groups.get(id)));
        if lists.clone().map(|list| list.pairs.len()).sum::<usize>() > MAX_ATTRIBUTES {
            return Err(Diagnostic::error(format!(
                "a function may have at most {MAX_ATTRIBUTES} attributes"
            )));
        }
        let (mut attributes, mut features_end) = (Attributes::default(), None);
        for list in lists {
            list.pairs.iter().cloned().for_each(|(key, value)| attributes.set(key, value));
            features_end = list.features_end.or(features_end);
        }
        Ok((Arc::new(attributes), features_end))
    }
}

/// Each parameter, with its name if it has one.
pub fn parameters<'a>(
    mut s: Scanner<'a>,
    types: &NamedTypes<'a>,
) -> Result<Vec<(Option<Cow<'a, str>>, Parameter)>> {
    let mut parameters = Vec::new();
    s.skip_lines();
    while s.peek().is_some() && !s.keyword("...") {
        parameters.push(parameter(&mut s, types)?);
        s.skip_lines();
    }
    Ok(parameters)
}

fn parameter<'a>(
    s: &mut Scanner<'a>,
    types: &NamedTypes<'a>,
) -> Result<(Option<Cow<'a, str>>, Parameter)> {
    let own = types.scan(s)?;
    let (mut name, mut pointee, mut alignment) = (None, None, None);
    let mut parameter = Parameter { bits: own.bits, space: own.space, ..Parameter::default() };
    while s.peek().is_some() && !s.eat(b',') {
        if s.eat(b'%') {
            name = Some(s.name()?);
        } else if s.keyword("byref") {
            pointee = Some(s.parenthesized(|s| types.scan(s))?);
        } else if s.keyword("align") {
            alignment = Align::new(s.integer().or_else(|_| s.parenthesized(Scanner::integer))?);
        } else if s.keyword("inreg") {
            parameter.is_in_reg = true;
        } else if s.keyword("noalias") {
            parameter.is_no_alias = true;
        } else if s.keyword("readonly") || s.keyword("readnone") {
            parameter.is_read_only = true;
        } else if s.keyword("writeonly") {
            parameter.is_write_only = true;
        } else if s.keyword("\"amdgpu-hidden-argument\"") {
            parameter.is_hidden = true;
        } else {
            skip_tree(s)?;
        }
        s.skip_lines();
    }
    (parameter.size, parameter.alignment) = match pointee {
        Some(pointee) => (pointee.size(), alignment.unwrap_or(pointee.alignment)),
        None => (own.size(), own.alignment),
    };
    parameter.value_space = pointee.unwrap_or(own).space;
    parameter.pointee_alignment = alignment.unwrap_or_default();
    Ok((name, parameter))
}
