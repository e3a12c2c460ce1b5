//! Loading a policy's signals: the type of each, and why it can be believed.

use std::collections::BTreeMap;

use super::file::{ApprovalEntry, PolicyFile, SourceEntry};
use super::load::path;
use super::{Account, ApprovalNeed, Problem, ProblemCode, Signal, SignalType, Source, is_name};
use crate::json::Pointer;
use crate::time::{DAY, Duration};

const MAX_QUORUM: u32 = 32;
const DEFAULT_MAX_AGE: u32 = 300;

pub(super) struct Declared {
    pub list: Vec<Signal>,
    pub positions: foldhash::HashMap<String, usize>,
    /// Signals whose declaration has a problem already, which would only be repeated.
    pub flawed: Vec<bool>,
}

#[derive(Default)]
struct Draft {
    kind: Option<SignalType>,
    account: Option<Account>,
    section: Option<&'static str>,
    flawed: bool,
}

pub(super) fn declare(file: &PolicyFile<'_>, problems: &mut Vec<Problem>) -> Declared {
    let mut drafts: BTreeMap<&str, Draft> = BTreeMap::new();
    for (name, kind) in file.signals_schema.iter().flatten() {
        drafts.insert(name, Draft { kind: kind.0, flawed: kind.0.is_none(), ..Draft::default() });
    }

    let mut accounts = Vec::new();
    for (name, text) in file.bound_signals.iter().flatten() {
        let bound = text.0.and_then(|text| path(text, || Pointer::to("boundSignals").key(name), problems));
        accounts.push((*name, "boundSignals", bound.map(Account::Bound)));
    }
    for (name, entry) in file.approval_signals.iter().flatten() {
        accounts.push((name, "approvalSignals", entry.0.as_ref().and_then(|entry| approval(name, entry, problems))));
    }
    for (name, entry) in file.signal_sources.iter().flatten() {
        accounts.push((name, "signalSources", entry.0.as_ref().and_then(|entry| source(name, entry, problems))));
    }
    for (name, reason) in file.unbound_signal_reasons.iter().flatten() {
        if reason.0.is_some_and(|reason| reason.trim().is_empty()) {
            let (at, message) =
                (Pointer::to("unboundSignalReasons").key(name), format!("`{name}` has an empty reason"));
            let problem = Problem::new(ProblemCode::UnaccountedSignal, at, message, "say why nothing checks it");
            problems.push(problem.about(name));
        }
        accounts.push((name, "unboundSignalReasons", Some(Account::Unchecked)));
    }

    for (name, section, account) in accounts {
        let draft = drafts.entry(name).or_default();
        draft.flawed |= account.is_none() || draft.section.is_some();
        if let Some(first) = draft.section {
            let message = format!("`{name}` is in both `{first}` and `{section}`");
            let at = Pointer::to(section).key(name).name();
            problems.push(Problem::new(ProblemCode::ConflictingAccounts, at, message, "keep it in one").about(name));
        } else {
            (draft.section, draft.account) = (Some(section), account);
        }
    }
    for (name, draft) in &drafts {
        check_approval(name, draft, &drafts, problems);
    }

    let positions = drafts.keys().enumerate().map(|(at, name)| ((*name).to_owned(), at)).collect();
    let flawed = drafts.values().map(|draft| draft.flawed).collect();
    let signal = |(name, draft): (&str, Draft)| Signal {
        name: name.into(),
        kind: draft.kind,
        account: draft.account,
        is_read: false,
    };
    Declared { list: drafts.into_iter().map(signal).collect(), positions, flawed }
}

fn check_approval(name: &str, draft: &Draft, drafts: &BTreeMap<&str, Draft>, problems: &mut Vec<Problem>) {
    let Some(Account::Approval(need)) = &draft.account else { return };
    if let Some(kind) = draft.kind.filter(|kind| *kind != SignalType::Boolean) {
        let message = format!("the approval signal `{name}` is declared as {}", kind.with_article());
        let at = Pointer::to("signalsSchema").key(name);
        problems.push(Problem::new(ProblemCode::TypeMismatch, at, message, "make it `boolean`").about(name));
    }
    if need.artifact.is_empty() || drafts.contains_key(need.artifact.as_str()) {
        let at = Pointer::to("approvalSignals").key(name).key("artifact");
        let message = format!("`{}` can't carry an approval", need.artifact);
        problems.push(Problem::invalid(at, message, "name a signal that the policy doesn't declare").about(name));
    }
}

fn approval(name: &str, entry: &ApprovalEntry<'_>, problems: &mut Vec<Problem>) -> Option<Account> {
    let at = |field: &str| Pointer::to("approvalSignals").key(name).key(field);
    if entry.quorum.is_some_and(|quorum| !(1..=MAX_QUORUM).contains(&quorum)) {
        let message = format!("a quorum is from 1 to {MAX_QUORUM} people");
        problems.push(Problem::invalid(at("quorum"), message, "say how many must sign").about(name));
    }
    let value = entry.value.and_then(|text| path(text, || at("value"), problems));
    Some(Account::Approval(ApprovalNeed {
        resource: path(entry.resource_id, || at("resourceId"), problems)?,
        value,
        artifact: entry.artifact.unwrap_or(ApprovalNeed::DEFAULT_ARTIFACT).to_owned(),
        exact: entry.exact == Some(true),
        quorum: entry.quorum,
    }))
}

fn source(name: &str, entry: &SourceEntry<'_>, problems: &mut Vec<Problem>) -> Option<Account> {
    let at = |field: &str| Pointer::to("signalSources").key(name).key(field);
    let max_age = Duration::seconds(entry.max_age_seconds.unwrap_or(DEFAULT_MAX_AGE));
    let mut require = |holds: bool, field: &str, message: &str, help: &str| {
        problems.extend((!holds).then(|| Problem::invalid(at(field), message, help).about(name)));
    };
    require(is_name(entry.source), "source", "this can't name a source", "use the name given to `propose source`");
    require(!entry.claim.is_empty(), "claim", "the claim is empty", "say what the source is asked");
    require(max_age.0 > 0 && max_age <= DAY, "maxAgeSeconds", "`maxAgeSeconds` is out of range", "write 1 to 86400");
    let mut parameters: Vec<String> = entry.parameters.iter().flatten().map(|name| (*name).to_owned()).collect();
    parameters.sort();
    parameters.dedup();
    Some(Account::Sourced(Source {
        source: entry.source.to_owned(),
        claim: entry.claim.to_owned(),
        subject: path(entry.subject, || at("subject"), problems)?,
        parameters,
        max_age,
    }))
}
