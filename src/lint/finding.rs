//! A finding, with its place in the file worked out.

use std::cell::OnceCell;
use std::ops::Range;

use serde::Serialize;

use crate::Error;
use crate::analysis::Witness;
use crate::json::{Pointer, Position, Spans};
use crate::policy::{Policy, Problem, Rule};
use crate::text::display_as_in_json;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    #[default]
    Error,
    Warning,
}

display_as_in_json!(Severity);

#[derive(Debug, Default, Serialize)]
pub struct Finding {
    pub code: String,
    pub severity: Severity,
    pub file: String,
    pub line: usize,
    pub column: usize,
    pub message: String,
    pub help: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub signal: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// The bytes to underline.
    #[serde(skip)]
    pub span: Range<usize>,
    /// Other bytes to point at, and why.
    #[serde(skip)]
    pub related: Vec<(Range<usize>, &'static str)>,
}

#[derive(Default)]
pub(super) struct Warning {
    pub at: Pointer,
    pub message: String,
    pub help: String,
    pub signal: Option<String>,
    pub witness: Option<Witness>,
    /// Other rules to point at, and why.
    pub related: Vec<(usize, &'static str)>,
}

impl Finding {
    /// For a file whose bytes are too many, or are not text.
    pub fn unreadable(file: &str, error: &Error) -> Self {
        let (message, help) = (error.to_string(), error.help().unwrap_or_default().to_owned());
        Self { code: "invalid-json".into(), file: file.into(), line: 1, column: 1, message, help, ..Self::default() }
    }
}

impl Warning {
    pub fn new(at: Pointer, message: impl Into<String>, help: impl Into<String>) -> Self {
        Self { at, message: message.into(), help: help.into(), ..Self::default() }
    }

    /// The position of the rule that it is in.
    pub fn rule(&self) -> Option<usize> {
        self.at.item_of("rules")
    }
}

pub(super) fn from_problems(problems: Vec<Problem>, text: &str, file: &str) -> Vec<Finding> {
    let spans = OnceCell::new();
    let finding = |problem: Problem| {
        let span = problem.span(text, || spans.get_or_init(|| Spans::of(text)));
        let Problem { code, message, help, rule, signal, .. } = problem;
        Finding { code: code.to_string(), message, help, rule, signal, span, ..Finding::default() }
    };
    placed(problems.into_iter().map(finding).collect(), text, file)
}

pub(super) fn from_warnings(warnings: Vec<(&str, Warning)>, policy: &Policy, text: &str, file: &str) -> Vec<Finding> {
    let spans = OnceCell::new();
    let find = |at: &Pointer| spans.get_or_init(|| Spans::of(text)).find(at);
    let finding = |(code, warning): (&str, Warning)| Finding {
        code: code.to_owned(),
        severity: Severity::Warning,
        rule: warning.rule().map(|at| policy.rules[at].id.clone()),
        span: find(&warning.at),
        related: warning.related.iter().map(|(at, why)| (find(&Rule::place(*at)), *why)).collect(),
        message: warning.message,
        help: warning.help,
        signal: warning.signal,
        witness: warning.witness,
        ..Finding::default()
    };
    placed(warnings.into_iter().map(finding).collect(), text, file)
}

/// Sorts the findings, and counts lines and columns in one pass.
fn placed(mut findings: Vec<Finding>, text: &str, file: &str) -> Vec<Finding> {
    findings.sort_by_key(|finding| finding.span.start);
    let (mut position, mut offset) = (Position::START, 0);
    for finding in &mut findings {
        position = position.after(&text[offset..finding.span.start]);
        offset = finding.span.start;
        (finding.file, finding.line, finding.column) = (file.to_owned(), position.line, position.column);
    }
    findings
}
