//! What stops a policy from loading.

use std::ops::Range;

use serde::Serialize;

use crate::json::{Flaw, FlawKind, Pointer, Spans, SyntaxError};
use crate::text::display_as_in_json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ProblemCode {
    InvalidJson,
    DuplicateKey,
    InvalidPolicy,
    UnknownField,
    DuplicateRuleId,
    UntypedSignal,
    TypeMismatch,
    InvalidPattern,
    UnaccountedSignal,
    ConflictingAccounts,
    UngatedApprove,
    UnusedApproval,
}

display_as_in_json!(ProblemCode);

#[derive(Clone, Debug)]
pub struct Problem {
    pub code: ProblemCode,
    pub at: Pointer,
    /// In place of `at`, in a text that is not JSON.
    pub offset: Option<usize>,
    pub message: String,
    pub help: String,
    pub rule: Option<String>,
    pub signal: Option<String>,
}

impl Problem {
    pub fn new(code: ProblemCode, at: Pointer, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { code, at, offset: None, message: message.into(), help: help.into(), rule: None, signal: None }
    }

    pub fn invalid(at: Pointer, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self::new(ProblemCode::InvalidPolicy, at, message, help)
    }

    #[must_use]
    pub fn about(self, signal: &str) -> Self {
        Self { signal: Some(signal.to_owned()), ..self }
    }

    /// The bytes of `text` to underline. `spans` is called only if `text` is JSON.
    pub fn span<'a>(&self, text: &str, spans: impl FnOnce() -> &'a Spans) -> Range<usize> {
        self.offset.map_or_else(|| spans().find(&self.at), |offset| offset..text.ceil_char_boundary(offset + 1))
    }
}

impl From<SyntaxError> for Problem {
    fn from(error: SyntaxError) -> Self {
        let code = if error.duplicate_key { ProblemCode::DuplicateKey } else { ProblemCode::InvalidJson };
        Self { offset: Some(error.offset), ..Self::new(code, Pointer::default(), error.message, error.help) }
    }
}

impl From<Flaw> for Problem {
    fn from(flaw: Flaw) -> Self {
        let code = match flaw.kind {
            FlawKind::UnknownField => ProblemCode::UnknownField,
            FlawKind::WrongShape => ProblemCode::InvalidPolicy,
        };
        let help = flaw.help.unwrap_or_else(|| "`countersign schema policy` gives the shape of a policy".into());
        Self::new(code, flaw.at, flaw.message, help)
    }
}
