//! The one loader. What it accepts for a `schemaVersion` never shrinks: new checks go in `lint`.

use std::cell::OnceCell;
use std::collections::HashSet;

use super::file::{LimitEntry, PolicyFile, SCHEMA_VERSION, Section};
use super::{Path, Policy, Problem, RateLimit, Rule, Waivers, accounts, is_name, rules};
use crate::json::{self, Arena, Hash, Limit, Part, Pointer, Position, Spans, Value};
use crate::text::count;
use crate::{Error, Result};

impl Policy {
    /// The policy, or everything that is wrong with it.
    pub fn load(text: &str) -> Result<Self, Vec<Problem>> {
        let arena = Arena::with_capacity(text.len() * 2);
        let document = json::parse(text.as_bytes(), Limit::POLICY, &arena).map_err(|error| vec![error.into()])?;
        let (file, flaws) = document.survey();
        let mut problems: Vec<Problem> = flaws.into_iter().map(Problem::from).collect();
        if let Some(policy) = file.and_then(|file| build(file, document, &mut problems)).filter(|_| problems.is_empty())
        {
            return Ok(policy);
        }
        let rules = document.get("rules").map(Value::items).unwrap_or_default();
        for problem in &mut problems {
            problem.rule = problem.at.item_of("rules").and_then(|at| rules.get(at)?.text("id")).map(str::to_owned);
        }
        Err(problems)
    }

    /// The policy, or the first thing that is wrong with it.
    pub fn from_text(text: &str) -> Result<Self> {
        Self::load(text).map_err(|problems| {
            let Some(first) = problems.first() else { return Error::input("the policy doesn't load") };
            let spans = OnceCell::new();
            let start = first.span(text, || spans.get_or_init(|| Spans::of(text))).start;
            let Position { line, column } = Position::of(text, start);
            Error::input(format!("line {line}, column {column}: {} [{}]", first.message, first.code)).with_help(
                format!(
                    "{} (the policy has {}, which `countersign lint` shows)",
                    first.help,
                    count(problems.len(), "error")
                ),
            )
        })
    }
}

/// A part that is `None` has had its flaw noted; whatever depends on it is passed over in silence.
fn build(file: PolicyFile<'_>, document: Value<'_>, problems: &mut Vec<Problem>) -> Option<Policy> {
    check_header(&file, problems);
    let mut signals = accounts::declare(&file, problems);
    let limits = limits(file.limits.as_deref().unwrap_or_default(), problems);
    let waivers = waivers(&file.waive, Pointer::default, problems);
    let rules = rules::compile(file.rules.0?, &mut signals, problems)?;
    let is_unsigned =
        |rule: &&Rule| rule.condition.tests().iter().all(|it| signals.list[it.signal].approval().is_none());
    let unsigned_rules = rules.iter().take_while(is_unsigned).count();
    let content = document.canonical();
    let (name, version, hash) = (file.policy_id.0?, file.policy_version.0?, Hash::of_bytes(&content));
    Some(Policy {
        name: name.to_owned(),
        version: version.to_owned(),
        hash_text: hash.to_string(),
        description: file.description.map(str::to_owned),
        hash,
        content,
        positions: signals.positions,
        signals: signals.list,
        rules,
        unsigned_rules,
        limits,
        waivers,
    })
}

fn check_header(file: &PolicyFile<'_>, problems: &mut Vec<Problem>) {
    for (field, name) in [("policyId", file.policy_id.0), ("policyVersion", file.policy_version.0)] {
        if let Some(name) = name.filter(|name| !is_name(name)) {
            let help = "use only ASCII letters, digits, `.`, `_` and `-`";
            problems.push(Problem::invalid(Pointer::to(field), format!("`{name}` can't be a `{field}`"), help));
        }
    }
    if let Some(version) = file.schema_version.0.filter(|version| *version != SCHEMA_VERSION) {
        let help = format!("write `{SCHEMA_VERSION}`, or upgrade countersign");
        problems.push(Problem::invalid(
            Pointer::to("schemaVersion"),
            format!("unknown schema version `{version}`"),
            help,
        ));
    }
    if file.require_authority_grant == Some(true) {
        problems.push(Problem::invalid(
            Pointer::to("requireAuthorityGrant"),
            "`requireAuthorityGrant` needs Parmana's caller accounts, which Countersign lacks",
            "remove it, and limit approvers with `propose key --may-sign`",
        ));
    }
}

fn limits(entries: &[Part<LimitEntry<'_>>], problems: &mut Vec<Problem>) -> Vec<RateLimit> {
    let mut ids = HashSet::new();
    let mut limits = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        let Some(entry) = &entry.0 else { continue };
        let at = |field: &str| Pointer::to("limits").index(index).key(field);
        if entry.id.is_empty() || !ids.insert(entry.id) {
            problems.push(Problem::invalid(at("id"), "each limit needs an id of its own", "give it another id"));
        }
        if entry.max < 0.0 {
            problems.push(Problem::invalid(at("max"), "a limit can't be negative", "write zero or more"));
        }
        let sum = entry.sum.and_then(|text| path(text, || at("sum"), problems));
        let per = entry.per.and_then(|text| path(text, || at("per"), problems));
        match entry.window.parse() {
            Ok(window) => {
                let (id, reason) = (entry.id.to_owned(), entry.reason.map(str::to_owned));
                limits.push(RateLimit { id, sum, per, window, max: entry.max, reason });
            }
            Err(error) => problems.push(Problem::invalid(
                at("window"),
                error.to_string(),
                Error::help(&error).unwrap_or_default(),
            )),
        }
    }
    limits
}

pub(super) fn waivers(
    section: &Section<'_, &str>,
    owner: impl Fn() -> Pointer,
    problems: &mut Vec<Problem>,
) -> Waivers {
    let mut waivers = Waivers::new();
    for (code, reason) in section.iter().flatten() {
        if reason.0.is_some_and(|reason| reason.trim().is_empty()) {
            let message = format!("`{code}` is waived without a reason");
            problems.push(Problem::invalid(owner().key("waive").key(code), message, "say why it doesn't apply"));
        }
        waivers.insert((*code).to_owned(), reason.0.unwrap_or_default().to_owned());
    }
    waivers
}

pub(super) fn path(text: &str, at: impl FnOnce() -> Pointer, problems: &mut Vec<Problem>) -> Option<Path> {
    let path = Path::parse(text);
    if path.is_none() {
        let help = "write `target`, or `parameters.` and a name, such as `parameters.amount`";
        problems.push(Problem::invalid(at(), format!("`{text}` is not a path into the intent"), help));
    }
    path
}
