//! The sixth check: each approval signal that is claimed has its approvals, unspent and from enough people.

use std::cell::LazyCell;

use super::outcome::marks;
use super::{Context, Request, SignalProblem};
use crate::Result;
use crate::approval::{Approval, Demand, Fault, FaultCode, Issuer, Setting, VerifiedApproval};
use crate::json::Value;
use crate::policy::{ApprovalNeed, Policy};

/// Twice the largest quorum. More is refused before any signature is checked.
pub(super) const MAX_APPROVALS: usize = 64;

/// An approval that has been accepted, and the signal that it fills.
type Filled<'a> = (VerifiedApproval<'a>, &'a str);

pub(super) fn check<'a>(
    policy: &'a Policy,
    values: &[Value<'a>],
    request: &Request<'a>,
    cx: &Context<'a>,
) -> Result<(Vec<VerifiedApproval<'a>>, Vec<SignalProblem<'a>>)> {
    let (mut filled, mut problems) = (Vec::new(), Vec::new());
    let claimed = policy.approvals().filter(|(at, ..)| !cx.assume_signed && values[*at] == Value::Bool(true));
    for (_, signal, need) in claimed {
        let faults = check_signal(signal, need, request, cx, &mut filled)?;
        problems.extend(faults.into_iter().map(|fault| SignalProblem { signal, fault }));
    }
    Ok((filled.into_iter().map(|(approval, ..)| approval).collect(), problems))
}

fn check_signal<'a>(
    signal: &'a str,
    need: &'a ApprovalNeed,
    request: &Request<'a>,
    cx: &Context<'a>,
    filled: &mut Vec<Filled<'a>>,
) -> Result<Vec<Fault>> {
    let artifact = request.signals.get(&need.artifact);
    let offered = match &artifact {
        None | Some(Value::Null | Value::Array([])) => {
            return Ok(vec![
                FaultCode::Missing.because(format!("it is only claimed; `{}` holds no approval", need.artifact)),
            ]);
        }
        Some(Value::Array(list)) if need.quorum.is_some() && list.len() <= MAX_APPROVALS => list,
        Some(one) => std::slice::from_ref(one),
    };
    let demand = match Demand::new(signal, need, request.action, request.intent) {
        Ok(demand) => demand,
        Err(fault) => return Ok(vec![fault]),
    };

    let (mut faults, mut people) = (Vec::new(), 0);
    for value in offered {
        match verify(*value, &demand, request, cx)?.and_then(|approval| check_alone(approval, filled)) {
            Ok(approval) => {
                filled.push((approval, signal));
                people += 1;
            }
            // One of each kind says enough, and each may repeat a long part of the request.
            Err(fault) if faults.iter().any(|other: &Fault| other.code == fault.code) => {}
            Err(fault) => faults.push(fault),
        }
    }
    if need.people() > 1 && people < need.people() && faults.iter().all(|fault| fault.code != FaultCode::Quorum) {
        faults
            .push(FaultCode::Quorum.because(format!("{} different people must sign, and {people} did", need.people())));
    }
    Ok(faults)
}

/// One approval, valid and unspent.
pub(super) fn verify<'a>(
    value: Value<'a>,
    demand: &Demand<'_>,
    request: &Request<'_>,
    cx: &Context<'_>,
) -> Result<Result<VerifiedApproval<'a>, Fault>> {
    let approval = match Approval::read(value) {
        Ok(approval) => approval,
        Err(error) => return Ok(Err(FaultCode::Malformed.because(format!("the approval is malformed: {error}")))),
    };
    let Issuer { approver_id, key_id } = approval.payload.issuer;
    let gate = cx.trust.gate()?.map(|gate| (gate.id.as_str(), gate.succeeded.map(|(at, _)| at)));
    let intent_hash = LazyCell::new(|| request.intent_hash());
    let setting = Setting { now: cx.now, verifier: cx.verifier, intent_hash: &|| *intent_hash, gate };
    let verified = approval.verify(demand, cx.trust.key(approver_id, key_id)?, &setting);
    for (mark, why) in verified.iter().flat_map(marks).zip(USED) {
        if cx.history.is_spent(mark)? {
            return Ok(Err(FaultCode::AlreadyUsed.because(why)));
        }
    }
    Ok(verified)
}

const USED: [&str; 2] =
    ["the approval has already been used", "the refusal that it answers has already led to an approved request"];

/// One approval fills one place, and one person counts once for one resource.
fn check_alone<'a>(approval: VerifiedApproval<'a>, filled: &[Filled<'_>]) -> Result<VerifiedApproval<'a>, Fault> {
    if let Some((_, signal)) = filled.iter().find(|(other, ..)| other.nonce == approval.nonce) {
        return Err(FaultCode::AlreadyUsed.because(format!("the approval already counts for `{signal}`")));
    }
    let person = approval.approver_id;
    match filled.iter().find(|(other, _)| other.approver_id == person && other.resource_id == approval.resource_id) {
        Some((_, signal)) => {
            Err(FaultCode::Quorum.because(format!("`{person}` already counts for `{signal}`; someone else must sign")))
        }
        None => Ok(approval),
    }
}
