//! The constant pool. llc respells each value, and gives values with the same bits one entry.

use nom::bytes::complete::take_while1;
use rustc_hash::FxHashMap;

use super::{Reader, constants};
use crate::mir::{Align, Names, Operand, PoolConstant};
use crate::text::grammar::operand::int_literal;
use crate::text::ir::skip_tree;
use crate::text::scanner::Scanner;
use crate::text::spelling::{FLOAT_FORMATS, integer_type, push_bytes, value_of};
use crate::text::yaml::{Mapping, Value};
use crate::text::{MAX_NESTING, Result, float};

/// A `splat` of more elements than this is left as it is written.
const MAX_SPLAT: usize = 128;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Constant {
    ty: String,
    value: String,
    /// Of a number or a vector of numbers, lowest first.
    bytes: Option<Vec<u8>>,
    is_zero: bool,
}

impl Reader<'_> {
    pub(super) fn constant_pool(&mut self, header: &mut Mapping) -> Result<()> {
        let mut entries = FxHashMap::default();
        for item in header.list("constants")? {
            let (constant, alignment) =
                Mapping::read(item, self.input.novelties, |item| self.pool_item(item))?;
            let value = self.func.names.intern(&format!("{} {}", constant.ty, constant.value));
            let pool = &mut self.func.side.constants;
            let index = *entries.entry(constant.bytes.ok_or(value)).or_insert(pool.len());
            match pool.get_mut(index) {
                Some(shared) => shared.alignment = shared.alignment.max(alignment),
                None => pool.push(PoolConstant { value, alignment }),
            }
        }
        Ok(())
    }

    fn pool_item(&mut self, item: &mut Mapping) -> Result<(Constant, Align)> {
        let node = item.require("id")?;
        let id = u32::read(node)?;
        if !self.constants.insert(id) {
            return Err(node.error(format!("the id {id} is used twice")));
        }
        let node = item.require("value")?;
        let (layout, constant) = node
            .scan(|s| Ok((self.input.ir.types.scan(&mut s.clone())?, self.constant(s, 0)?)))
            .map_err(|error| node.error(error.message()))?;
        let least = if constant.ty.starts_with('{') { Align::covering(8) } else { Align::BYTE };
        let alignment = item.get("alignment")?.unwrap_or(layout.alignment.max(least));
        if item.get("isTargetSpecific")? == Some(true) {
            return Err(node.error("a constant cannot be target-specific"));
        }
        Ok((constant, alignment))
    }

    fn constant(&self, s: &mut Scanner, depth: usize) -> Result<Constant> {
        if depth > MAX_NESTING {
            return Err(s.error(format!("this constant nests more than {MAX_NESTING} deep")));
        }
        let start = s.offset();
        let size = self.input.ir.types.scan(s)?.bits.div_ceil(8) as usize;
        let ty = respaced(s.text_since(start));
        if let Some((value, bits)) = number(s, &ty)? {
            let bytes = bits.to_le_bytes().get(..size).filter(|_| ty != "i1").map(Vec::from);
            return Ok(Constant { ty, value, bytes, is_zero: bits == 0 });
        }
        let count = Scanner::new(ty.get(1..).unwrap_or(""), 0).integer::<usize>().unwrap_or(0);
        let element = |s: &mut Scanner| self.constant(s, depth + 1);
        let elements = if (1..=MAX_SPLAT).contains(&count) && s.keyword("splat") {
            vec![s.parenthesized(element)?; count]
        } else if s.prefix("<{") {
            s.advance(0);
            s.list_until(b'}', element).and_then(|fields| s.expect(b'>').map(|()| fields))?
        } else if let Some(open @ (b'<' | b'[' | b'{')) = s.peek() {
            s.advance(1);
            s.list_until(open + (b'>' - b'<'), element)?
        } else {
            let start = s.offset();
            while !matches!(s.peek(), None | Some(b',' | b'>' | b']' | b'}' | b')')) {
                skip_tree(s)?;
            }
            let value = s.text_since(start).to_owned();
            let is_zero = matches!(&*value, "zeroinitializer" | "null");
            return Ok(Constant { ty, value, bytes: None, is_zero });
        };
        Ok(self.aggregate(ty, &elements))
    }

    fn aggregate(&self, ty: String, elements: &[Constant]) -> Constant {
        let bytes: Option<Vec<_>> = elements.iter().map(|element| element.bytes.clone()).collect();
        let (bytes, is_zero) = (bytes.map(|all| all.concat()), elements.iter().all(|e| e.is_zero));
        let is_vector = ty.starts_with('<') && !ty.starts_with("<{");
        let spelled = Vec::from_iter(elements.iter().map(|e| format!("{} {}", e.ty, e.value)));
        let all_are = |word: &&str| elements.iter().all(|element| element.value == *word);
        let is_splat = is_vector && bytes.is_some() && spelled.iter().all(|e| *e == spelled[0]);
        let value = match &bytes {
            _ if is_zero => "zeroinitializer".to_owned(),
            _ if let Some(word) = ["undef", "poison"].into_iter().find(all_are) => word.to_owned(),
            _ if is_splat && self.cx.release.prints_splats() => format!("splat ({})", spelled[0]),
            Some(bytes) if ty.ends_with(" x i8]") => {
                let mut text = String::from("c");
                push_bytes(&mut text, bytes);
                text
            }
            _ if is_vector => format!("<{}>", spelled.join(", ")),
            _ if ty.starts_with('[') => format!("[{}]", spelled.join(", ")),
            _ if ty.starts_with('<') => format!("<{{ {} }}>", spelled.join(", ")),
            _ => format!("{{ {} }}", spelled.join(", ")),
        };
        Constant { ty, value, bytes: bytes.filter(|_| is_vector), is_zero }
    }
}

/// The spelling and the bits of a number of type `ty`, if one that fits 64 bits comes next.
fn number(s: &mut Scanner, ty: &str) -> Result<Option<(String, u64)>> {
    let (format, width) = (value_of(FLOAT_FORMATS, ty), integer_type(ty));
    let mut ahead = *s;
    let literal = match ahead
        .token(take_while1(|next: char| next.is_alphanumeric() || "+-.".contains(next)))
    {
        Some("zeroinitializer") if format.is_some() => "0.0",
        Some("zeroinitializer" | "false") => "0",
        Some("true") => "1",
        Some(literal) if !literal.starts_with(char::is_alphabetic) => literal,
        _ => return Ok(None),
    };
    let number = if let Some(format) = format {
        let encoding = float::parse(format, literal);
        let encoding = encoding.ok_or_else(|| s.error(format!("a {ty} cannot hold {literal}")))?;
        (float::spell(format, encoding), encoding)
    } else if let (Some(width @ ..=u64::BITS), Ok(("", digits))) = (width, int_literal(literal))
        && let Operand::Int { value, .. } = constants::integer(width, digits, &mut Names::default())
    {
        let text = if width == 1 { (value != 0).to_string() } else { value.to_string() };
        (text, value.cast_unsigned())
    } else {
        return Ok(None);
    };
    *s = ahead;
    Ok(Some(number))
}

/// A type with the spaces that llc gives it.
fn respaced(ty: &str) -> String {
    let spaced = ty.replace(',', ", ").replace('{', "{ ").replace('}', " }");
    let words = spaced.split_ascii_whitespace().collect::<Vec<_>>().join(" ");
    [("< ", "<"), ("[ ", "["), (" >", ">"), (" ]", "]"), (" ,", ","), ("{ }", "{}")]
        .iter()
        .fold(words, |text, (loose, tight)| text.replace(loose, tight))
}
