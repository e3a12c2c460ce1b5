//! Working out what an approver should sign, and whether that would help.

use super::{Ask, Context, Mark, Request, approvals, decide, needs};
use crate::approval::{Constraints, Demand, FaultCode, Grant, Scope, TrustedKey, VerifiedApproval};
use crate::json::Value;
use crate::policy::{Account, Policy, reserved};
use crate::text::names;
use crate::{Error, Result};

/// Who signs, and what they asked for.
#[derive(Clone, Copy)]
pub struct Choice<'a> {
    pub person: &'a str,
    /// `None` where there is no state to ask.
    pub key: Option<&'a TrustedKey>,
    pub signal: Option<&'a str>,
    pub max_amount: Option<f64>,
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
    /// Whether the request came with an approval that had been spent.
    pub is_repeat: bool,
}

/// How a request stands now.
#[derive(Default)]
struct Prospects<'a> {
    policy: Option<&'a Policy>,
    /// What it needs, then what it would need with each other approval signal instead.
    options: Vec<Vec<Demand<'a>>>,
    /// The valid approvals that it has.
    counted: Vec<VerifiedApproval<'a>>,
    is_attested: bool,
    is_repeat: bool,
}

impl<'a> Ask<'a> {
    /// With a state or a policy at hand the request is decided again, and what the file says it needs is not relied on.
    pub fn offer(&self, choice: Choice<'_>, cx: &Context<'a>) -> Result<Offer<'a>> {
        let gate = self.check_gate(cx)?;
        if self.refusal.map_or(Ok(false), |id| cx.history.is_spent(Mark::refusal(id)))? {
            return Err(Error::refused("this refusal has already been answered, and its request approved"));
        }
        let prospects = self.prospects(cx)?;
        let demand = choose(&prospects.options, choice)?;
        if prospects.counted.iter().any(|it| it.approver_id == choice.person && it.resource_id == demand.resource_id) {
            return Err(Error::refused(format!("`{}` has signed for this already, and counts once", choice.person))
                .with_help("someone else must sign"));
        }
        let scope = Scope::covering(&demand.resource_id, choice.max_amount.map(Value::Number).or(demand.value));
        if choice.max_amount.is_some() && (demand.exact || !scope.covers(&demand.resource_id, demand.value)) {
            let why = if demand.exact {
                "the policy needs an approval of the exact request".into()
            } else {
                format!("it doesn't cover this request, which is for {}", demand.in_words())
            };
            return Err(Error::refused(format!("`--max-amount` would not help: {why}")).with_help("leave it out"));
        }
        let is_granted =
            |key: &TrustedKey, most| key.may_sign(demand.capability, demand.signal, Some(Value::Number(most)));
        if choice.key.zip(choice.max_amount).is_some_and(|(key, most)| !is_granted(key, most)) {
            return Err(not_permitted("that much ", demand.capability));
        }
        let policy = match self.request {
            Some(_) => prospects.policy,
            None => check_inexact(self.action, demand.value, choice, cx)?,
        };
        let intent_hash = self.request.filter(|_| choice.max_amount.is_none()).map(|request| request.intent_hash());
        let constraints = Constraints { intent_hash, gate, refusal: self.refusal };
        Ok(Offer {
            demand,
            scope,
            constraints,
            policy,
            unchecked: self.unchecked(&prospects),
            is_repeat: prospects.is_repeat,
        })
    }

    fn prospects(&self, cx: &Context<'a>) -> Result<Prospects<'a>> {
        match (&self.request, &self.record) {
            (Some(request), _) if cx.trust.gate()?.is_some() || cx.policy.is_some() => decide_again(request, cx),
            (Some(_), None) => {
                Err(Error::input("a request alone doesn't say what must be signed, and there is no state here")
                    .with_help("pass `--policy FILE` or `--state DIR`, or sign the gate's refusal instead"))
            }
            (_, record) if self.stated.is_empty() => {
                Err(no_help(record.as_ref().map_or("", |it| it.whole.text("obstacle").unwrap_or(it.text("reason")))))
            }
            (_, record) => {
                let is_repeat =
                    record.iter().flat_map(|it| it.list("problems")).any(|it| it.text("code") == Some("already-used"));
                Ok(Prospects { options: vec![self.stated.clone()], is_repeat, ..Prospects::default() })
            }
        }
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

    fn unchecked(&self, prospects: &Prospects<'_>) -> Vec<(&'a str, Value<'a>)> {
        let is_unchecked = |(name, value): &(&str, Value<'_>)| match prospects.policy {
            Some(policy) => policy.signal(name).is_some_and(|signal| {
                signal.account == Some(Account::Unchecked) || (signal.source().is_some() && !prospects.is_attested)
            }),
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
    let value = choice.max_amount.map(Value::Number);
    let policy = check_inexact(capability, value, choice, cx)?;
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

/// That the policy in effect, if one is known, would take this key's approval of a resource and a value alone.
fn check_inexact<'a>(
    capability: &str,
    value: Option<Value<'_>>,
    choice: Choice<'_>,
    cx: &Context<'a>,
) -> Result<Option<&'a Policy>> {
    if choice.key.is_some_and(|key| !key.grants.iter().any(|grant| grant.reaches(capability))) {
        return Err(not_permitted("", capability));
    }
    let Some(policy) = cx.trust.in_effect(capability)? else { return Ok(None) };
    let usable = policy.approvals().filter(|(.., need)| !need.exact && need.value.is_some() == value.is_some());
    let signals: Vec<&str> = usable.map(|(_, signal, _)| signal).collect();
    if signals.is_empty() {
        let (what, other) = if value.is_some() { ("up to an amount", "leave out") } else { ("with no amount", "pass") };
        return Err(Error::refused(format!("`{}` takes no approval of a resource {what}", policy.title()))
            .with_help(format!("sign the request or its refusal instead, or {other} `--max-amount`")));
    }
    if choice.key.is_some_and(|key| !signals.iter().any(|signal| key.may_sign(capability, signal, value))) {
        return Err(not_permitted("that much ", capability));
    }
    Ok(Some(policy))
}

const WHO_MAY: &str = "`countersign status` lists who may";

fn not_permitted(what: &str, capability: &str) -> Error {
    Error::refused(format!("this key may not sign {what}for `{capability}`")).with_help(WHO_MAY)
}

fn decide_again<'a>(request: &Request<'a>, cx: &Context<'a>) -> Result<Prospects<'a>> {
    let mut decision = decide(request, cx)?;
    let is_attested = ![reserved::STALE_ATTESTATION, reserved::UNATTESTED].contains(&decision.rule_id);
    if !is_attested {
        // A person takes longer than an attestation stays fresh, and the agent can bring a new one.
        let assumed = decide(&as_if_attested(request, cx)?, &Context { assume_signed: true, ..*cx })?;
        decision = if assumed.rule_id == reserved::MISSING { decision } else { assumed };
    }
    if decision.is_approved() {
        return Err(Error::refused("this request has all the signatures that it needs"));
    }
    let (Some(policy), Some(values), false) = (decision.policy, decision.values, decision.needs.is_empty()) else {
        return Err(no_help(decision.obstacle.as_deref().unwrap_or(&decision.reason)));
    };
    let (counted, problems) = approvals::check(policy, values, request, cx)?;
    let mut options = vec![decision.needs];
    for (at, ..) in policy.approvals().filter(|(at, ..)| values[*at] == Value::Bool(false) && problems.is_empty()) {
        let wanted = needs::smallest(policy, values, 0, request, Some(at), cx.arena);
        options.extend(wanted.map(|wanted| needs::list(policy, &wanted, &[], request)));
    }
    let is_repeat = problems.iter().any(|problem| problem.fault.code == FaultCode::AlreadyUsed);
    Ok(Prospects { policy: Some(policy), options, counted, is_attested, is_repeat })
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
fn choose<'a>(options: &[Vec<Demand<'a>>], choice: Choice<'_>) -> Result<Demand<'a>> {
    let is_named = |demand: &&Demand<'_>| choice.signal.is_none_or(|signal| signal == demand.signal);
    let is_granted = |demand: &&Demand<'_>| {
        choice.key.is_none_or(|key| key.may_sign(demand.capability, demand.signal, demand.value))
    };
    for option in options {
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
            let grants = choice.key.iter().flat_map(|key| key.grants_for(it.capability, it.signal));
            let most = grants.filter_map(Grant::max).reduce(f64::max);
            let limit = most.map(|most| format!(": its limit is {}", Value::Number(most))).unwrap_or_default();
            let what = format!("`{}` for `{}` {}", it.signal, it.capability, it.in_words());
            Error::refused(format!("this key may not sign {what}{limit}")).with_help(WHO_MAY)
        }
        None => Error::refused(format!("signing `{}` would not help this request", choice.signal.unwrap_or_default())),
    })
}

fn no_help(reason: &str) -> Error {
    Error::refused(format!("no signature would get this request approved. {reason}").trim_end())
}
