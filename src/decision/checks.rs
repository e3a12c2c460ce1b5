//! The decision: eight checks in order, for `eval`, `decide`, `release` and `replay` alike.

use std::borrow::Cow;

use super::{Decision, History, Mark, Outcome, Request, Series, approvals, needs};
use crate::approval::{Demand, attested_value};
use crate::governance::Trust;
use crate::json::{Arena, Value};
use crate::policy::{Ending, Policy, Signals, first_match, reserved};
use crate::signing::Verifier;
use crate::time::Time;
use crate::{Error, Result};

/// All that a decision depends on, besides the request.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub trust: &'a dyn Trust,
    /// What happened before this decision.
    pub history: &'a dyn History,
    pub verifier: &'a dyn Verifier,
    pub now: Time,
    pub arena: &'a Arena,
    /// Use this policy, and skip the first check.
    pub policy: Option<&'a Policy>,
    /// Take approval and sourced signals as claimed.
    pub assume_signed: bool,
}

/// Why the checks stopped short of approving.
enum Stop<'a> {
    Refused(&'a str, Cow<'a, str>),
    /// A look-up failed, so there is no decision at all.
    Failed(Error),
}

impl<'a> Context<'a> {
    pub fn new(
        trust: &'a dyn Trust,
        history: &'a dyn History,
        verifier: &'a dyn Verifier,
        now: Time,
        arena: &'a Arena,
    ) -> Self {
        Self { trust, history, verifier, now, arena, policy: None, assume_signed: false }
    }

    /// The policy that would decide a request for `action`.
    pub fn policy_for(&self, action: &str) -> Result<Option<&'a Policy>> {
        self.policy.map_or_else(|| self.trust.in_effect(action), |policy| Ok(Some(policy)))
    }
}

pub fn decide<'a>(request: &Request<'a>, cx: &Context<'a>) -> Result<Decision<'a>> {
    let mut decision = Decision {
        outcome: Outcome::Rejected,
        rule_id: reserved::NO_MATCH,
        reason: "".into(),
        tried: &[],
        policy: None,
        named: request.policy,
        needs: Vec::new(),
        obstacle: None,
        problems: Vec::new(),
        approved_by: Vec::new(),
        values: None,
    };
    match check(request, cx, &mut decision) {
        Ok(()) => decision.outcome = Outcome::Approved,
        Err(Stop::Refused(rule_id, reason)) => (decision.rule_id, decision.reason) = (rule_id, reason),
        Err(Stop::Failed(error)) => return Err(error),
    }
    Ok(decision)
}

fn check<'a>(request: &Request<'a>, cx: &Context<'a>, decision: &mut Decision<'a>) -> Result<(), Stop<'a>> {
    let policy = cx.policy.map_or_else(|| bound_policy(request, cx.trust), Ok)?;
    decision.policy = Some(policy);
    let mut signals = policy.gather(request.signals, cx.arena);
    check_bound_signals(policy, &signals, request.intent)?;
    if !cx.assume_signed {
        fill_attested_signals(policy, &mut signals, request, cx)?;
    }
    let values = policy.admit(&signals, cx.arena)?;
    decision.values = Some(values);

    let ending = first_match(&policy.rules, values).map_or(Ending::NoMatch, Ending::Rule);
    let (tried, rule_id) = (ending.tried(policy), ending.rule_id(policy));
    let reason =
        tried.last().filter(|_| ending != Ending::NoMatch).map_or("No rule matches this request.", |rule| &rule.reason);
    if !ending.approves(policy) {
        decision.tried = tried;
        if let Some(wanted) = needs::smallest(policy, values, tried.len() - 1, request, None, cx.arena) {
            let problems = approvals::check(policy, values, request, cx)?.1;
            ask_for(needs::list(policy, &wanted, &problems, request), policy, request, cx, decision)?;
        }
        return Err(Stop::Refused(rule_id, reason.into()));
    }

    let (approved_by, problems) = approvals::check(policy, values, request, cx)?;
    if let Some(first) = problems.first() {
        let reason = format!("`{}` has no valid approval: {}.", first.signal, first.fault.message);
        if needs::has_room(policy, |at| values[at] == Value::Bool(true)) {
            ask_for(needs::list(policy, &[], &problems, request), policy, request, cx, decision)?;
        }
        decision.problems = problems;
        return Err(Stop::Refused(reserved::APPROVAL, reason.into()));
    }
    if let Some(refusal) = history_objection(policy, request, cx)? {
        return Err(refusal.into());
    }
    (decision.rule_id, decision.reason, decision.tried, decision.approved_by) =
        (rule_id, reason.into(), tried, approved_by);
    Ok(())
}

/// Lists the signatures that are needed, unless a later check would refuse the request even with them.
fn ask_for<'a>(
    needs: Vec<Demand<'a>>,
    policy: &Policy,
    request: &Request<'_>,
    cx: &Context<'_>,
    decision: &mut Decision<'a>,
) -> Result<()> {
    match history_objection(policy, request, cx)? {
        Some((_, why)) => decision.obstacle = Some(why),
        None => decision.needs = needs,
    }
    Ok(())
}

fn bound_policy<'a>(request: &Request<'a>, trust: &'a dyn Trust) -> Result<&'a Policy, Stop<'a>> {
    let (named, action) = (request.named_policy()?, request.action);
    let reason = match trust.in_effect(action)? {
        Some(policy) if (policy.name.as_str(), policy.version.as_str()) == (named.name, named.version) => {
            return Ok(policy);
        }
        Some(policy) => {
            format!("`{action}` is governed by `{}`, not `{} {}`.", policy.title(), named.name, named.version)
        }
        None => format!("`{action}` is not bound to any policy, so nothing can approve it."),
    };
    Err((reserved::BINDING, reason).into())
}

fn check_bound_signals(policy: &Policy, signals: &Signals<'_>, intent: Value<'_>) -> Result<(), Stop<'static>> {
    for (signal, claimed) in policy.signals.iter().zip(signals.0.iter()) {
        if let Some(path) = signal.bound_to().filter(|path| path.find(intent) != *claimed) {
            let shown = |value: Option<Value<'_>>| value.map_or("absent".into(), Value::canonical);
            let (claimed, actual) = (shown(*claimed), shown(path.find(intent)));
            return Err((
                reserved::INTENT,
                format!("The signal `{}` is {claimed}, but `{path}` is {actual}.", signal.name),
            )
                .into());
        }
    }
    Ok(())
}

fn fill_attested_signals<'a>(
    policy: &Policy,
    signals: &mut Signals<'a>,
    request: &Request<'a>,
    cx: &Context<'a>,
) -> Result<(), Stop<'a>> {
    for (signal, slot) in policy.signals.iter().zip(signals.0.iter_mut()) {
        let Some(source) = signal.source() else { continue };
        let (name, key) = (&signal.name, cx.trust.source(&source.source)?);
        let attested = attested_value(request.attestations, source, request.intent, key, cx.now, cx.verifier)
            .map_err(|(id, why)| (id, format!("`{name}` has no valid attestation: {why}.")))?;
        if let Some(claimed) = slot.replace(attested).filter(|claimed| *claimed != attested) {
            let reason = format!("The signal `{name}` is {claimed}, but `{}` attests {attested}.", source.source);
            return Err((reserved::BAD_ATTESTATION, reason).into());
        }
    }
    Ok(())
}

/// The last two checks, which no signature gets round: limits, and a repeated transaction.
fn history_objection(
    policy: &Policy,
    request: &Request<'_>,
    cx: &Context<'_>,
) -> Result<Option<(&'static str, String)>> {
    for limit in &policy.limits {
        if let Some(reason) = (Series { policy: &policy.name, limit }).objection(request.intent, cx.now, cx.history)? {
            return Ok(Some((reserved::LIMIT, reason)));
        }
    }
    match request.transaction {
        Some(id) if cx.history.is_spent(Mark::transaction(id))? => {
            Ok(Some((reserved::DUPLICATE, format!("The transaction `{id}` has already been approved."))))
        }
        _ => Ok(None),
    }
}

impl From<Error> for Stop<'_> {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl From<(&'static str, String)> for Stop<'_> {
    fn from((rule_id, reason): (&'static str, String)) -> Self {
        Self::Refused(rule_id, reason.into())
    }
}
