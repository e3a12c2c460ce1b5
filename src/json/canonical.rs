//! RFC 8785: the one spelling of a value that hashes and signatures cover.

use std::cmp::Ordering;

use super::value::whole;
use super::{Member, Value};

impl Value<'_> {
    pub fn canonical(self) -> String {
        let mut out = String::with_capacity(if matches!(self, Self::Object(_)) { 1024 } else { 0 });
        self.write_canonical(&mut out);
        out
    }

    /// The canonical form of an object with only the members that `keep` accepts.
    pub fn canonical_keeping(self, keep: impl Fn(&str) -> bool) -> String {
        let mut out = String::with_capacity(1024);
        write_object(self.members(), keep, &mut out);
        out
    }

    fn write_canonical(self, out: &mut String) {
        match self {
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
                    item.write_canonical(out);
                }
                out.push(']');
            }
            Self::Object(members) => write_object(members, |_| true, out),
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

fn write_string(text: &str, out: &mut String) {
    // A fold, unlike `any`, is compiled to vector instructions.
    if text.bytes().fold(false, |found, byte| found | (byte < 0x20) | (byte == b'"') | (byte == b'\\')) {
        // serde_json escapes exactly the characters that RFC 8785 does, in the same way.
        out.push_str(&serde_json::Value::from(text).to_string());
    } else {
        out.push('"');
        out.push_str(text);
        out.push('"');
    }
}

fn write_object(members: &[Member<'_>], keep: impl Fn(&str) -> bool, out: &mut String) {
    let mut sorted: Vec<&Member<'_>> = Vec::with_capacity(members.len());
    sorted.extend(members.iter().filter(|(key, _)| keep(key)));
    sorted.sort_unstable_by(|a, b| utf16_order(a.0, b.0));
    out.push('{');
    for (at, (key, value)) in sorted.into_iter().enumerate() {
        if at > 0 {
            out.push(',');
        }
        write_string(key, out);
        out.push(':');
        value.write_canonical(out);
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
