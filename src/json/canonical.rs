//! Writing JSON, above all in the one spelling that hashes and signatures cover: RFC 8785.

use std::cmp::Ordering;

use super::value::whole;
use super::{Member, Value};

impl Value<'_> {
    pub fn canonical(self) -> String {
        let mut out = String::with_capacity(if matches!(self, Self::Object(_)) { 1000 } else { 0 });
        self.write::<true>(&mut out);
        out
    }

    /// The canonical form of an object with only the members that `keep` accepts.
    pub fn canonical_keeping(self, keep: impl Fn(&str) -> bool) -> String {
        let mut kept = self.members().to_vec();
        kept.retain(|(key, _)| keep(key));
        Value::Object(&kept).canonical()
    }

    /// As the canonical form, but with members in their own order, which reads better.
    pub fn write_in_order(&self, out: &mut String) {
        self.write::<false>(out);
    }

    /// Adds this object's members to the object that `out` ends with. Neither may be empty.
    pub fn write_more(&self, out: &mut String) {
        out.pop();
        write_members::<false>(',', self.members().iter(), out);
    }

    fn write<const SORTED: bool>(&self, out: &mut String) {
        match *self {
            Self::Null => out.push_str("null"),
            Self::Bool(truth) => out.push_str(if truth { "true" } else { "false" }),
            Self::Number(number) => write_number(number, out),
            Self::String(text) => write_string(text, out),
            Self::Array(items) => {
                out.push('[');
                for (at, item) in items.iter().enumerate() {
                    if at > 0 {
                        out.push(',');
                    }
                    item.write::<SORTED>(out);
                }
                out.push(']');
            }
            Self::Object(members) if SORTED && !members.is_sorted_by(|a, b| utf16_order(a.0, b.0).is_lt()) => {
                let mut sorted: Vec<&Member<'_>> = members.iter().collect();
                sorted.sort_unstable_by(|a, b| utf16_order(a.0, b.0));
                write_members::<SORTED>('{', sorted.into_iter(), out);
            }
            Self::Object(members) => write_members::<SORTED>('{', members.iter(), out),
        }
    }
}

/// A number as JavaScript writes it.
pub fn number_text(number: f64) -> String {
    Value::Number(number).canonical()
}

fn write_number(number: f64, out: &mut String) {
    match whole(number) {
        Some(integer) => out.push_str(itoa::Buffer::new().format(integer)),
        None => out.push_str(ryu_js::Buffer::new().format(number)),
    }
}

#[inline]
fn write_string(text: &str, out: &mut String) {
    if needs_escapes(text.as_bytes()) {
        return write_escaped(text, out);
    }
    out.reserve(text.len() + 2);
    out.push('"');
    out.push_str(text);
    out.push('"');
}

/// `serde_json` escapes exactly the characters that RFC 8785 does, in the same way.
#[cold]
fn write_escaped(text: &str, out: &mut String) {
    out.push_str(&serde_json::Value::from(text).to_string());
}

/// Sixteen or eight bytes at a time, without branches, which compiles to vector instructions.
#[inline]
fn needs_escapes(text: &[u8]) -> bool {
    fn any<const N: usize>(block: &[u8; N]) -> bool {
        block.iter().fold(0, |found, byte| found | u8::from((*byte < 0x20) | (*byte == b'"') | (*byte == b'\\'))) != 0
    }
    match (text.last_chunk::<16>(), text.first_chunk::<8>().zip(text.last_chunk::<8>())) {
        (Some(last), _) => text.as_chunks::<16>().0.iter().any(any) || any(last),
        (None, Some((first, last))) => any(first) || any(last),
        (None, None) => text.iter().any(|byte| any(&[*byte])),
    }
}

#[inline]
fn write_members<'m, const SORTED: bool>(
    opening: char,
    members: impl Iterator<Item = &'m Member<'m>>,
    out: &mut String,
) {
    out.push(opening);
    for (at, (key, value)) in members.enumerate() {
        if at > 0 {
            out.push(',');
        }
        write_string(key, out);
        out.push(':');
        value.write::<SORTED>(out);
    }
    out.push('}');
}

/// UTF-16 sorts as UTF-8 does, except that U+E000 to U+FFFF (lead bytes EE and EF) come last.
fn utf16_order(a: &str, b: &str) -> Ordering {
    let rank = |byte: u8| if matches!(byte, 0xee | 0xef) { byte + 0x10 } else { byte };
    match a.bytes().zip(b.bytes()).find(|(x, y)| x != y) {
        Some((x, y)) => rank(x).cmp(&rank(y)),
        None => a.len().cmp(&b.len()),
    }
}
