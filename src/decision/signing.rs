//! Working out what an approver should sign, and whether that would help.

use serde::Deserialize;

use super::{Context, Mark, Record, Request, decide, needs};
use crate::approval::{Constraints, Demand, Scope, TrustedKey};
use crate::json::{Hash, Value};
use crate::policy::{Account, Policy, reserved};
use crate::text::names;
use crate::{Error, Result};

/// A request for a signature, from whichever kind of file it came in.
pub struct Ask<'a> {
    /// `None` for Parmana's own event, which doesn't hold it.
    pub request: Option<Request<'a>>,
    pub record: Option<Record<'a>>,
    pub action: &'a str,
    pub refusal: Option<&'a str>,
    /// What the file itself says is needed.
    pub stated: Vec<Demand<'a>>,
}

/// What the approver asked for, and what is known of their key.
#[derive(Clone, Copy, Default)]
pub struct Choice<'a> {
    pub signal: Option<&'a str>,
    pub max_amount: Option<f64>,
    /// `None` where there is no state to ask.
    pub key: Option<&'a TrustedKey>,
}

/// What there is to sign.
pub struct Offer<'a> {
    pub demand: Demand<'a>,
    pub scope: Scope<'a>,
    pub constraints: Constraints<'a>,
    /// The policy that it was worked out from, if one was at hand.
    pub policy: Option<&'a Policy>,
    /// Signals that are only the agent's word. Without the policy, that may be any of them.
    pub unchecked: Vec<(&'a str, Value<'a>)>,
    /// Whether it was refused for an approval that had been spent.
    pub is_repeat: bool,
}

impl<'a> Ask<'a> {
    /// From a request, a refusal's record, or an approval-needed event.
    pub fn read(value: Value<'a>) -> Result<Self> {
        if let Some(record) = value.get("record").or(value.get("requestHash").map(|_| value)) {
            return Self::from_record(Record::read(record)?);
        }
        if value.text("type") == Some("approval.needed") {
            let action = value.text("action").ok_or_else(|| Error::input("the event has no `action`"))?;
            let stated = demands(value.get("approvals").map(Value::items).unwrap_or_default(), action)?;
            return Ok(Self { request: None, record: None, action, refusal: value.text("decisionId"), stated });
        }
        if value.get("dryRun").is_some() && value.get("intent").is_none() {
            return Err(Error::input("this is the result of a dry run, which doesn't hold its request")
                .with_help("give the request itself, or a refusal from `countersign decide`"));
        }
        let request = Request::read(value)?;
        Ok(Self { request: Some(request), record: None, action: request.action, refusal: None, stated: Vec::new() })
    }

    fn from_record(record: Record<'a>) -> Result<Self> {
        record.check_hashes().map_err(|error| error.at("the refusal").with_help("ask for it to be sent again"))?;
        if record.outcome() != Some(super::Outcome::Rejected) {
            return Err(Error::refused("this record is not a refusal, so there is nothing to sign"));
        }
        let request = record.request()?;
        let (stated, refusal) = (demands(record.list("needs"), request.action)?, Some(record.header.decision_id));
        Ok(Self { request: Some(request), record: Some(record), action: request.action, refusal, stated })
    }

    /// With a state or a policy at hand the request is decided again, and what the file says it needs is not relied on.
    pub fn offer(&self, choice: Choice<'_>, cx: &Context<'a>) -> Result<Offer<'a>> {
        let (gate, has_state) = (self.check_gate(cx)?, cx.trust.gate()?.is_some());
        if self.refusal.map_or(Ok(false), |id| cx.history.is_spent(Mark::refusal(id)))? {
            return Err(Error::refused("this refusal has already been answered, and its request approved"));
        }
        let (policy, options) = match &self.request {
            Some(request) if has_state || cx.policy.is_some() => {
                options(request, cx).map(|(it, options)| (Some(it), options))?
            }
            Some(_) if self.record.is_none() => {
                return Err(Error::input(
                    "a request alone doesn't say what must be signed, and there is no state here",
                )
                .with_help("pass `--policy FILE` or `--state DIR`, or sign the gate's refusal instead"));
            }
            _ if self.stated.is_empty() => {
                return Err(no_help(self.record.as_ref().map_or("", |it| it.text("reason"))));
            }
            _ => (None, vec![self.stated.clone()]),
        };
        let demand = choose(options, choice)?;
        let scope = Scope::covering(&demand.resource_id, choice.max_amount.map(Value::Number).or(demand.value));
        if choice.max_amount.is_some() && (demand.exact || !scope.covers(&demand.resource_id, demand.value)) {
            let why = if demand.exact {
                "the policy needs an approval of the exact request"
            } else {
                "it doesn't cover this request"
            };
            return Err(Error::refused(format!("`--max-amount` would not help: {why}")).with_help("leave it out"));
        }
        let intent_hash: Option<Hash> = self.request.filter(|_| choice.max_amount.is_none()).map(|it| it.intent_hash());
        let constraints = Constraints { intent_hash, gate, refusal: self.refusal };
        let mut problems = self.record.iter().flat_map(|record| record.list("problems"));
        let is_repeat = problems.any(|problem| problem.text("code") == Some("already-used"));
        Ok(Offer { demand, scope, constraints, policy, unchecked: self.unchecked(policy), is_repeat })
    }

    /// The gate that the approval is for. A refusal must be from the gate that governance names.
    fn check_gate(&self, cx: &Context<'a>) -> Result<Option<&'a str>> {
        match (cx.trust.gate()?, &self.record) {
            (Some(gate), Some(record)) if !record.is_signed_by(&gate.key, cx.verifier) => {
                Err(Error::refused(format!("this refusal is not signed by the current gate, `{}`", gate.id))
                    .with_help("pull the latest state; if it is the latest, have the agent ask again"))
            }
            (Some(gate), _) => Ok(Some(&gate.id)),
            (None, record) => Ok(record.as_ref().map(|record| record.header.gate)),
        }
    }

    fn unchecked(&self, policy: Option<&Policy>) -> Vec<(&'a str, Value<'a>)> {
        let is_unchecked = |(name, value): &(&str, Value<'_>)| match policy {
            Some(policy) => policy.signal(name).is_some_and(|signal| signal.account == Some(Account::Unchecked)),
            None => value.get("payload").is_none() && self.stated.iter().all(|demand| demand.signal != *name),
        };
        self.request.iter().flat_map(|request| request.signals.members()).copied().filter(is_unchecked).collect()
    }
}

/// An approval of any request for one resource, up to `choice.max_amount`.
pub fn offer_for_resource<'a>(
    capability: &'a str,
    resource: &'a str,
    choice: Choice<'_>,
    cx: &Context<'a>,
) -> Result<Offer<'a>> {
    let (value, policy) = (choice.max_amount.map(Value::Number), cx.trust.in_effect(capability)?);
    if choice.key.is_some_and(|key| !key.grants.iter().any(|grant| grant.reaches(capability))) {
        return Err(Error::refused(format!("this key may not sign for `{capability}`"))
            .with_help("`countersign status` lists who may"));
    }
    if let Some(policy) = policy {
        let usable = policy.approvals().filter(|(.., need)| !need.exact && need.value.is_some() == value.is_some());
        let signals: Vec<&str> = usable.map(|(_, signal, _)| signal).collect();
        if signals.is_empty() {
            let (what, other) =
                if value.is_some() { ("up to an amount", "leave out") } else { ("with no amount", "pass") };
            return Err(Error::refused(format!("`{}` takes no approval of a resource {what}", policy.title()))
                .with_help(format!("sign the request or its refusal instead, or {other} `--max-amount`")));
        }
        if choice.key.is_some_and(|key| !signals.iter().any(|signal| key.may_sign(capability, signal, value))) {
            return Err(Error::refused(format!("this key's grants for `{capability}` don't reach that far"))
                .with_help("`countersign status` lists them"));
        }
    }
    let demand = Demand {
        signal: "",
        capability,
        resource_id: resource.into(),
        value,
        artifact: None,
        quorum: None,
        exact: false,
    };
    let constraints = Constraints { gate: cx.trust.gate()?.map(|gate| gate.id.as_str()), ..Constraints::default() };
    Ok(Offer {
        demand,
        scope: Scope::covering(resource, value),
        constraints,
        policy,
        unchecked: Vec::new(),
        is_repeat: false,
    })
}

/// What the request needs now, then what it would need with each other approval signal instead.
fn options<'a>(request: &Request<'a>, cx: &Context<'a>) -> Result<(&'a Policy, Vec<Vec<Demand<'a>>>)> {
    let mut decision = decide(request, cx)?;
    if decision.rule_id == reserved::STALE_ATTESTATION || decision.rule_id == reserved::UNATTESTED {
        // A person takes longer than an attestation stays fresh, and the agent can bring a new one.
        decision = decide(&as_if_attested(request, cx)?, &Context { assume_signed: true, ..*cx })?;
    }
    if decision.is_approved() {
        return Err(Error::refused("this request has all the signatures that it needs"));
    }
    let (Some(policy), Some(values), false) = (decision.policy, decision.values, decision.needs.is_empty()) else {
        return Err(no_help(&decision.reason));
    };
    let mut options = vec![decision.needs];
    for (at, ..) in policy.approvals().filter(|(at, ..)| values[*at] == Value::Bool(false)) {
        if let Some(wanted) =
            needs::smallest(policy, values, request, Some(at), cx.arena).filter(|_| decision.problems.is_empty())
        {
            options.push(needs::list(policy, &wanted, &[], request, cx)?);
        }
    }
    Ok((policy, options))
}

/// The request with its approvals unclaimed, and each sourced signal as its attestation has it, however old.
fn as_if_attested<'a>(request: &Request<'a>, cx: &Context<'a>) -> Result<Request<'a>> {
    let mut signals = request.signals;
    for signal in cx.policy_for(request.action)?.iter().flat_map(|policy| &policy.signals) {
        let mut answers = request.attestations.iter().rev().filter_map(|attestation| attestation.get("answer"));
        let attested =
            signal.source().and_then(|source| answers.find(|it| it.text("claim") == Some(&source.claim))?.get("value"));
        if let Some(value) = signal.approval().map(|_| Value::Bool(false)).or(attested) {
            signals = signals.with(&signal.name, value, cx.arena);
        }
    }
    Request::read(request.whole.with("signals", signals, cx.arena))
}

/// The first of the options in which this key has something to sign.
fn choose<'a>(options: Vec<Vec<Demand<'a>>>, choice: Choice<'_>) -> Result<Demand<'a>> {
    let is_named = |demand: &&Demand<'_>| choice.signal.is_none_or(|signal| signal == demand.signal);
    let is_granted = |demand: &&Demand<'_>| {
        choice.key.is_none_or(|key| key.may_sign(demand.capability, demand.signal, demand.value))
    };
    for option in &options {
        match option.iter().filter(is_named).filter(is_granted).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => return Ok(only.clone()),
            ref several => {
                let signals = names(several.iter().map(|demand| demand.signal), "and");
                return Err(Error::input(format!("this request needs {signals}"))
                    .with_help("say which you sign with `--signal NAME`"));
            }
        }
    }
    Err(match options.iter().flatten().find(is_named) {
        Some(it) => {
            Error::refused(format!("this key may not sign `{}` for `{}` {}", it.signal, it.capability, it.in_words()))
                .with_help("`countersign status` lists who may")
        }
        None => Error::refused(format!("signing `{}` would not help this request", choice.signal.unwrap_or_default())),
    })
}

fn no_help(reason: &str) -> Error {
    Error::refused(format!("no signature would get this request approved. {reason}").trim_end())
}

fn demands<'a>(entries: &[Value<'a>], capability: &'a str) -> Result<Vec<Demand<'a>>> {
    #[derive(Deserialize)]
    struct Stated<'a> {
        signal: &'a str,
        artifact: Option<&'a str>,
        quorum: Option<u32>,
        exact: Option<bool>,
    }

    let demand = |entry: &Value<'a>| {
        let Stated { signal, artifact, quorum, exact } = entry.to_loosely()?;
        let resource_id =
            entry.get("resourceId").and_then(Value::as_id).ok_or_else(|| Error::input("a need has no `resourceId`"))?;
        let value = entry.get("value").filter(|value| *value != Value::Null);
        Ok(Demand { signal, capability, resource_id, value, artifact, quorum, exact: exact == Some(true) })
    };
    entries.iter().map(demand).collect()
}
