//! The one JSON reader: `serde_json`'s parser, refusing what two programs could read differently.

use std::borrow::Cow;

use serde::de::DeserializeSeed;

use super::build::{Builder, OUT_OF_RANGE, TOO_DEEP};
use super::{Arena, Position, Value};
use crate::{Error, Result};

/// The greatest number accepted, 2^53 - 1. Beyond it, different integers read as the same double.
pub const MAX_NUMBER: f64 = 9_007_199_254_740_991.0;

/// How large and how deep one kind of document may be.
#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub what: &'static str,
    pub bytes: usize,
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub struct SyntaxError {
    /// The byte at which reading stopped.
    pub offset: usize,
    pub position: Position,
    pub duplicate_key: bool,
    pub message: String,
    pub help: &'static str,
}

impl Limit {
    pub const REQUEST: Self = Self { what: "a request", bytes: 1 << 20, depth: 64 };
    pub const POLICY: Self = Self { what: "a policy", bytes: 16 << 20, depth: 64 };
    pub const TESTS: Self = Self { what: "a file of tests", ..Self::POLICY };
    pub const SIGNED: Self = Self { what: "an approval or an attestation", ..Self::REQUEST };
    pub const KEY: Self = Self { what: "a key file", ..Self::REQUEST };
    /// Room for the largest request in its longest spelling (`1e15` takes 16 digits) and a decision on it.
    pub const RECORD: Self = Self { what: "a record", bytes: 32 << 20, depth: 72 };
    /// Room for the largest policy in its longest spelling, inside a proposal.
    pub const STORED: Self = Self { what: "a stored document", bytes: 96 << 20, depth: 72 };

    pub fn exceeded(self) -> Error {
        Error::input(format!("too large: {} may be at most {} MiB", self.what, self.bytes >> 20))
            .with_help("make it smaller, or refer to bulky content by its hash")
    }
}

/// Text from UTF-8 or, with a byte order mark, UTF-8 or UTF-16.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    match encoding_rs::UTF_8.decode(bytes) {
        (text, _, false) => Ok(text),
        (text, encoding, true) => {
            let line = Position::of(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0)).line;
            Err(Error::input(format!("line {line} is not valid {}", encoding.name())).with_help(SAVE_AS_UTF8))
        }
    }
}

const SAVE_AS_UTF8: &str = "save the file as UTF-8";

/// Reads one document. Its size is the business of whoever received it; only its depth is checked here.
pub fn parse<'a>(bytes: &'a [u8], limit: Limit, arena: &'a Arena) -> Result<Value<'a>, SyntaxError> {
    let text = simdutf8::compat::from_utf8(bytes).map_err(|error| {
        let (offset, message) = (error.valid_up_to(), "the text is not valid UTF-8".to_owned());
        let position = Position::of(&String::from_utf8_lossy(bytes), offset);
        SyntaxError { offset, position, duplicate_key: false, message, help: SAVE_AS_UTF8 }
    })?;
    let mut builder = Builder::new(limit, arena);
    let mut parser = serde_json::Deserializer::from_str(text);
    match builder.deserialize(&mut parser).and_then(|()| parser.end()) {
        Ok(()) => Ok(builder.finish()),
        Err(error) => Err(explain(text, &error, builder.duplicate)),
    }
}

/// An amount typed on a command line: a JSON number, zero or more.
pub fn parse_amount(text: &str) -> Result<f64> {
    let amount = parse(text.as_bytes(), Limit::REQUEST, &Arena::new()).ok().and_then(Value::as_number);
    amount.filter(|amount| *amount >= 0.0).ok_or_else(|| {
        Error::input(format!("`{text}` is not an amount")).with_help(
            "write a number from 0 to below 2^53 with no commas, spaces or currency sign, such as `1500` or `19.99`",
        )
    })
}

impl From<SyntaxError> for Error {
    fn from(error: SyntaxError) -> Self {
        let Position { line, column } = error.position;
        Self::input(format!("line {line}, column {column}: {}", error.message)).with_help(error.help)
    }
}

/// Turns the parser's complaint into the likely mistake.
#[cold]
fn explain(text: &str, error: &serde_json::Error, duplicate: Option<&str>) -> SyntaxError {
    let line_start: usize = text.split_inclusive('\n').take(error.line().saturating_sub(1)).map(str::len).sum();
    let stopped = text.floor_char_boundary(line_start + error.column().saturating_sub(1));
    // A duplicate is noticed where its object ends. A key without escapes is a slice of the text.
    let key_start = duplicate.and_then(|key| key.as_ptr().addr().checked_sub(text.as_ptr().addr() + 1));
    let offset = key_start.filter(|start| *start < text.len()).unwrap_or(stopped);

    let said = error.to_string();
    let said = said.rsplit_once(" at line ").map_or(said.as_str(), |(cause, _)| cause);
    let rest = &text[offset..];
    let (message, help) = match said {
        _ if duplicate.is_some() => (said, "keep one of them: programs disagree about which one counts"),
        _ if text.trim().is_empty() => ("the input is empty", "give a JSON document"),
        OUT_OF_RANGE => ("this number is too large to be exact (2^53 or more)", "send it as a string"),
        "trailing comma" => ("a trailing comma is not allowed in JSON", "remove the comma before this bracket"),
        _ if said.starts_with(TOO_DEEP) => (said, "flatten it"),
        _ if said.contains("surrogate") || said.contains("end of hex escape") => {
            ("a string holds a lone surrogate", "write the whole character, or both halves of its `\\u` pair")
        }
        _ if error.is_eof() => ("the JSON ends too early", "look for a missing bracket or quote, or a cut file"),
        _ if rest.starts_with(['/', '#']) => ("a comment is not allowed in JSON", "remove the comment"),
        _ if rest.starts_with(['\'', '‘', '’', '“', '”']) => {
            ("wrong kind of quote", "use straight double quotes")
        }
        _ if rest.starts_with('`') => ("a Markdown code fence is not JSON", "keep only what is inside it"),
        _ if ["NaN", "Infinity", "None", "True", "False"].iter().any(|word| rest.starts_with(word)) => {
            ("this word is not JSON", "write a finite number, `true`, `false` or `null`")
        }
        _ if rest.starts_with('\0') => ("the text holds a NUL byte, as UTF-16 does", SAVE_AS_UTF8),
        _ if rest.starts_with(['\u{a0}', '\u{feff}', '\u{200b}']) => {
            ("an invisible character (a no-break space or a byte order mark) is not JSON", "delete it")
        }
        "trailing characters" => {
            ("more text follows the JSON document", "give one document or, with `--stream`, one on each line")
        }
        _ => (said, "correct the JSON syntax here"),
    };
    let position = Position::of(text, offset);
    SyntaxError { offset, position, duplicate_key: duplicate.is_some(), message: message.to_owned(), help }
}
