//! Whether one approval is valid for one signal of one request. Single use and quorums are in `decision`.

use std::borrow::Cow;

use serde::Serialize;

use super::{Approval, Issuer, TrustedKey};
use crate::json::{Hash, Value};
use crate::policy::ApprovalNeed;
use crate::signing::Verifier;
use crate::text::display_as_in_json;
use crate::time::{CLOCK_SKEW, DAY, Time};

/// What an approval must be for: a declaration, filled in from an intent.
#[derive(Clone, Debug)]
pub struct Demand<'a> {
    pub signal: &'a str,
    pub capability: &'a str,
    pub resource_id: Cow<'a, str>,
    pub value: Option<Value<'a>>,
    /// Given only if it isn't the default.
    pub artifact: Option<&'a str>,
    pub quorum: Option<u32>,
    pub exact: bool,
}

/// The rest of what validity depends on.
pub struct Setting<'a> {
    pub now: Time,
    pub verifier: &'a dyn Verifier,
    pub intent_hash: &'a dyn Fn() -> Hash,
    /// The gate's key id, and when it replaced another.
    pub gate: Option<(&'a str, Option<Time>)>,
}

/// An approval that has passed every check that needs no history. Only those checks make one.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VerifiedApproval<'a> {
    pub approver_id: &'a str,
    pub key_id: &'a str,
    pub approval_id: &'a str,
    pub resource_id: &'a str,
    pub nonce: &'a str,
    pub refusal: Option<&'a str>,
    /// The amount in the request, if the policy has the approval cover one.
    pub amount: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub code: FaultCode,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultCode {
    Missing,
    Malformed,
    Untrusted,
    Revoked,
    BadSignature,
    Expired,
    NotYetValid,
    TooLong,
    WrongCapability,
    WrongResource,
    NotCovered,
    WrongRequest,
    NotPermitted,
    AlreadyUsed,
    PredatesGate,
    Quorum,
}

display_as_in_json!(FaultCode);

impl FaultCode {
    pub fn because(self, message: impl Into<String>) -> Fault {
        Fault { code: self, message: message.into() }
    }

    fn unless(self, holds: bool, message: impl FnOnce() -> String) -> Result<(), Fault> {
        if holds { Ok(()) } else { Err(self.because(message())) }
    }
}

impl<'a> Demand<'a> {
    /// Fails if the intent lacks what is to be signed for, so that no approval could fit it.
    pub fn new(signal: &'a str, need: &'a ApprovalNeed, capability: &'a str, intent: Value<'a>) -> Result<Self, Fault> {
        let resource_id =
            need.resource.find(intent).and_then(Value::as_id).filter(|id| !id.is_empty()).ok_or_else(|| {
                FaultCode::WrongResource.because(format!("the request names nothing to approve in `{}`", need.resource))
            })?;
        let value = need.value.as_ref().map(|path| match path.find(intent) {
            Some(value @ (Value::Number(_) | Value::String(_))) => Ok(value),
            _ => Err(FaultCode::NotCovered.because(format!("the request has no number or string in `{path}`"))),
        });
        let artifact = Some(need.artifact.as_str()).filter(|name| *name != ApprovalNeed::DEFAULT_ARTIFACT);
        Ok(Self {
            signal,
            capability,
            resource_id,
            value: value.transpose()?,
            artifact,
            quorum: need.quorum,
            exact: need.exact,
        })
    }

    /// "ORD-1042 up to 1500".
    pub fn in_words(&self) -> String {
        match self.value {
            Some(Value::Number(amount)) if amount >= 0.0 => {
                format!("{} up to {}", self.resource_id, Value::Number(amount))
            }
            Some(value) => format!("{} at {}", self.resource_id, value.as_id().unwrap_or_default()),
            None => self.resource_id.to_string(),
        }
    }
}

impl<'a> Approval<'a> {
    /// `key` is what governance has under the issuer's name and key id. The first failure is the answer.
    pub fn verify(
        &self,
        demand: &Demand<'_>,
        key: Option<&TrustedKey>,
        setting: &Setting<'_>,
    ) -> Result<VerifiedApproval<'a>, Fault> {
        let key = self.check_signature(key, setting.verifier)?;
        self.check_time(setting.now)?;
        self.check_subject(demand)?;
        self.check_constraints(demand, setting)?;
        self.check_rights(demand, key)?;
        let (payload, replaced_at) = (&self.payload, setting.gate.and_then(|(_, since)| since));
        let postdates =
            payload.constraints.gate.is_some() || replaced_at.is_none_or(|at| payload.issued_at > at + CLOCK_SKEW);
        FaultCode::PredatesGate.unless(postdates, || {
            "the approval names no gate, and the previous gate may have spent it; sign this refusal instead".into()
        })?;
        let Issuer { approver_id, key_id } = payload.issuer;
        Ok(VerifiedApproval {
            approver_id,
            key_id,
            approval_id: payload.approval_id,
            resource_id: payload.resource_id,
            nonce: payload.nonce,
            refusal: payload.constraints.refusal,
            amount: demand.value.and_then(Value::as_number),
        })
    }

    /// Whether it was meant for this signal, valid or not.
    pub fn fits(&self, demand: &Demand<'_>, key: Option<&TrustedKey>) -> bool {
        self.check_subject(demand).is_ok()
            && key.is_none_or(|key| key.revoked || self.check_rights(demand, key).is_ok())
    }

    fn check_signature<'k>(
        &self,
        key: Option<&'k TrustedKey>,
        verifier: &dyn Verifier,
    ) -> Result<&'k TrustedKey, Fault> {
        let Issuer { approver_id, key_id } = self.payload.issuer;
        let key =
            key.ok_or_else(|| FaultCode::Untrusted.because(format!("`{approver_id}` has no trusted key `{key_id}`")))?;
        FaultCode::Revoked
            .unless(!key.revoked, || format!("the key `{key_id}` of `{approver_id}` has been revoked"))?;
        let holds = self.signature.key_id == key_id
            && verifier.holds(&key.public_key, &self.signed.canonical(), &self.signature.value);
        FaultCode::BadSignature
            .unless(holds, || format!("the approval was altered, or `{approver_id}` didn't sign it"))?;
        Ok(key)
    }

    fn check_time(&self, now: Time) -> Result<(), Fault> {
        let (issued, expires) = (self.payload.issued_at, self.payload.expires_at);
        FaultCode::Expired
            .unless(now < expires, || format!("the approval expired at {expires}, and it is now {now}"))?;
        FaultCode::NotYetValid.unless(issued <= now + CLOCK_SKEW, || {
            format!("the approval was issued at {issued}, but it is only {now} here; one of the two clocks is wrong")
        })?;
        FaultCode::Malformed.unless(issued < expires, || "the approval expires before it was issued".into())?;
        FaultCode::TooLong.unless(expires <= issued + DAY, || "the approval lasts longer than a day".into())
    }

    fn check_subject(&self, demand: &Demand<'_>) -> Result<(), Fault> {
        let (payload, resource) = (&self.payload, &demand.resource_id);
        FaultCode::WrongCapability.unless(payload.capability == demand.capability, || {
            format!("the approval is for `{}`, not `{}`", payload.capability, demand.capability)
        })?;
        FaultCode::WrongResource.unless(payload.resource_id == resource, || {
            format!("the approval is for `{}`, not `{resource}`", payload.resource_id)
        })?;
        FaultCode::NotCovered.unless(payload.scope.covers(resource, demand.value), || {
            let asked = demand.value.map_or(format!("just `{resource}`, with no amount"), Value::canonical);
            format!("the approval covers {}, and the request is for {asked}", payload.scope.in_words())
        })
    }

    fn check_constraints(&self, demand: &Demand<'_>, setting: &Setting<'_>) -> Result<(), Fault> {
        let (constraints, wrong) = (&self.payload.constraints, FaultCode::WrongRequest);
        wrong.unless(constraints.intent_hash.is_none_or(|hash| hash == (setting.intent_hash)()), || {
            "the approval is for a request whose details differ from this one's".into()
        })?;
        wrong.unless(constraints.intent_hash.is_some() || !demand.exact, || {
            "the policy needs an approval of the exact request, and this one is for the resource only".into()
        })?;
        wrong.unless(constraints.gate.is_none() || constraints.gate == setting.gate.map(|(id, _)| id), || {
            format!("the approval is for another gate, `{}`", constraints.gate.unwrap_or_default())
        })
    }

    fn check_rights(&self, demand: &Demand<'_>, key: &TrustedKey) -> Result<(), Fault> {
        FaultCode::NotPermitted.unless(key.may_sign(demand.capability, demand.signal, demand.value), || {
            let (person, Demand { signal, capability, .. }) = (self.payload.issuer.approver_id, demand);
            format!("`{person}` may not sign `{signal}` for `{capability}` {}", demand.in_words())
        })
    }
}
