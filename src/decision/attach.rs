//! Putting approvals and attestations from files into a request.

use std::collections::BTreeMap;

use super::approvals::{MAX_APPROVALS, verify};
use super::{Context, Request};
use crate::approval::{Approval, Demand};
use crate::json::{Arena, Value};
use crate::policy::{ApprovalNeed, Policy};
use crate::text::names;
use crate::{Error, Result};

#[derive(Default)]
pub struct Attachments<'a> {
    pub approvals: Vec<OfferedApproval<'a>>,
    pub attestations: Vec<Value<'a>>,
}

pub struct OfferedApproval<'a> {
    /// The approval signal that it is for, if the user said.
    pub signal: Option<&'a str>,
    pub value: Value<'a>,
}

impl<'a> Attachments<'a> {
    /// An approval takes the place of the one that its signal had, or joins a quorum's valid ones.
    /// Attestations join those there are.
    pub fn attach(&self, request: Request<'a>, cx: &Context<'_>, arena: &'a Arena) -> Result<Request<'a>> {
        let mut whole = request.whole;
        if !self.approvals.is_empty() {
            let mut signals = request.signals;
            for (name, value) in self.approval_signals(&request, cx, arena)? {
                signals = signals.with(arena.alloc_str(name), value, arena);
            }
            whole = whole.with("signals", signals, arena);
        }
        if !self.attestations.is_empty() {
            let all = [request.attestations, &self.attestations].concat();
            whole = whole.with("attestations", Value::Array(arena.alloc_slice_copy(&all)), arena);
        }
        Request::read(whole)
    }

    fn approval_signals<'p>(
        &self,
        request: &Request<'a>,
        cx: &Context<'p>,
        arena: &'a Arena,
    ) -> Result<Vec<(&'p str, Value<'a>)>> {
        // An unbound action is refused whatever it carries.
        let Some(policy) = cx.policy_for(request.action)? else { return Ok(Vec::new()) };
        let mut by_artifact: BTreeMap<&str, (&str, &ApprovalNeed, Vec<Value<'a>>)> = BTreeMap::new();
        for offered in &self.approvals {
            let (signal, need) = choose(policy, offered, request, cx)?;
            let (first, _, values) = by_artifact.entry(&need.artifact).or_insert((signal, need, Vec::new()));
            if !values.is_empty() && (*first != signal || need.quorum.is_none()) {
                return Err(Error::input(format!(
                    "two approvals were given, and `{}` carries only one",
                    need.artifact
                ))
                .with_help("give one, or say which signal each is for with `--approval SIGNAL=FILE`"));
            }
            values.push(offered.value);
        }
        for (signal, need, values) in by_artifact.values_mut().filter(|(_, need, _)| need.people() > 1) {
            let kept = still_counting(signal, need, values, request, cx)?;
            values.splice(..0, kept);
        }
        let members = by_artifact.into_iter().flat_map(|(artifact, (signal, need, values))| {
            let carried = if need.quorum.is_some() { Value::Array(arena.alloc_slice_copy(&values)) } else { values[0] };
            [(signal, Value::Bool(true)), (artifact, carried)]
        });
        Ok(members.collect())
    }
}

/// The valid approvals that the request carries for a quorum, from people who aren't signing anew.
fn still_counting<'a>(
    signal: &str,
    need: &ApprovalNeed,
    new: &[Value<'_>],
    request: &Request<'a>,
    cx: &Context<'_>,
) -> Result<Vec<Value<'a>>> {
    let Ok(demand) = Demand::new(signal, need, request.action, request.intent) else { return Ok(Vec::new()) };
    let mut people: Vec<&str> =
        new.iter().filter_map(|value| Some(Approval::read(*value).ok()?.payload.issuer.approver_id)).collect();
    let mut kept = Vec::new();
    for value in request.signals.get(&need.artifact).map(Value::items).unwrap_or_default().iter().take(MAX_APPROVALS) {
        if let Some(valid) =
            verify(*value, &demand, request, cx)?.ok().filter(|valid| !people.contains(&valid.approver_id))
        {
            people.push(valid.approver_id);
            kept.push(*value);
        }
    }
    Ok(kept)
}

fn choose<'p>(
    policy: &'p Policy,
    offered: &OfferedApproval<'_>,
    request: &Request<'_>,
    cx: &Context<'_>,
) -> Result<(&'p str, &'p ApprovalNeed)> {
    let all = || policy.approvals().map(|(_, name, need)| (name, need));
    let mut fitting: Vec<_> = all().filter(|(name, _)| offered.signal.is_none_or(|signal| signal == *name)).collect();
    if fitting.len() > 1 {
        let approval = Approval::read(offered.value)?;
        let key = cx.trust.key(approval.payload.issuer.approver_id, approval.payload.issuer.key_id)?;
        fitting.retain(|(name, need)| {
            Demand::new(name, need, request.action, request.intent).is_ok_and(|it| approval.fits(&it, key))
        });
    }
    let problem = match (fitting.as_slice(), offered.signal) {
        ([only], _) => return Ok(*only),
        (_, Some(signal)) => format!("`{signal}` is not an approval signal of `{}`", policy.title()),
        ([], None) => format!("this approval and its key's grants fit no approval signal of `{}`", policy.title()),
        (several, None) => format!("this approval could be for {}", names(several.iter().map(|(name, _)| name), "or")),
    };
    let choices = names(all().map(|(name, _)| name), "or");
    Err(Error::input(problem).with_help(format!("pass `--approval SIGNAL=FILE`, where SIGNAL is {choices}")))
}
