//! A business system's signed word on a fact.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::json::{Arena, Value};
use crate::policy::{Source, reserved};
use crate::signing::{Algorithm, PublicKey, Signature, Signer, Verifier};
use crate::time::{CLOCK_SKEW, Time};
use crate::{Error, Result};

/// What a source says.
pub struct Observation<'a> {
    pub source: &'a str,
    pub claim: &'a str,
    pub subject: &'a str,
    pub value: Value<'a>,
    pub parameters: Option<Value<'a>>,
    pub observed_at: Time,
}

/// Well formed, and nothing more.
pub struct Attestation<'a> {
    answer: Value<'a>,
    value: Value<'a>,
    times: Times,
    signature: Signature,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Times {
    observed_at: Time,
    valid_until: Option<Time>,
}

#[derive(Serialize, Deserialize)]
struct Detached {
    algorithm: Algorithm,
    value: Signature,
}

/// A reserved rule id, and why.
type Objection = (&'static str, String);

const FIELDS: [&str; 12] = [
    "version",
    "source",
    "claim",
    "subject",
    "status",
    "value",
    "observedAt",
    "validUntil",
    "parameters",
    "nonce",
    "signalKey",
    "keyId",
];

impl Observation<'_> {
    pub fn sign(&self, signer: &dyn Signer) -> Result<serde_json::Value> {
        let mut answer = json!({
            "version": 1, "source": self.source, "claim": self.claim, "subject": self.subject,
            "status": "observed", "value": self.value, "observedAt": self.observed_at,
        });
        if let Some(parameters) = self.parameters {
            answer["parameters"] = parameters.to_owned_json();
        }
        let value = signer.sign(Value::view(&answer, &Arena::new()).canonical().as_bytes())?;
        Ok(json!({"answer": answer, "signature": Detached { algorithm: Algorithm::Ed25519, value }}))
    }
}

impl<'a> Attestation<'a> {
    pub fn read(whole: Value<'a>) -> Result<Self> {
        let (Some(answer), Some(signature)) = (whole.get("answer"), whole.get("signature")) else {
            return Err(Error::input("an attestation needs an `answer` and a `signature`"));
        };
        if let Some((field, _)) = answer.members().iter().find(|(field, _)| !FIELDS.contains(field)) {
            return Err(Error::input(format!("its answer has the unknown field `{field}`")));
        }
        let observed = answer.get("version") == Some(Value::Number(1.0)) && answer.text("status") == Some("observed");
        let value = answer.get("value").filter(|_| observed);
        let value = value.ok_or_else(|| Error::input("its answer is not an observed value, in version 1"))?;
        Ok(Self { answer, value, times: answer.to_loosely()?, signature: signature.to_loosely::<Detached>()?.value })
    }

    fn check(
        &self,
        source: &Source,
        intent: Value<'_>,
        key: &PublicKey,
        now: Time,
        verifier: &dyn Verifier,
    ) -> Result<(), Objection> {
        let invalid = |why: String| Err((reserved::BAD_ATTESTATION, why));
        if !verifier.holds(key, &self.answer.canonical(), &self.signature) {
            return invalid(format!("it was altered, or `{}` didn't sign it", source.source));
        }
        let subject = source.subject.find(intent).and_then(Value::as_id);
        if subject.is_none() || subject != self.answer.get("subject").and_then(Value::as_id) {
            return invalid(format!("its subject is not this request's `{}`", source.subject));
        }
        let attested = self.answer.get("parameters").unwrap_or(Value::EMPTY_OBJECT);
        let asked = intent.get("parameters").unwrap_or(Value::EMPTY_OBJECT);
        // A parameter that the source named is part of what it said, whether or not the policy lists it.
        let mut names =
            source.parameters.iter().map(String::as_str).chain(attested.members().iter().map(|(name, _)| *name));
        if let Some(name) = names.find(|name| attested.get(name) != asked.get(name)) {
            return invalid(format!("it is not for this request's `{name}`"));
        }
        let Times { observed_at, valid_until } = self.times;
        if observed_at > now + CLOCK_SKEW {
            return invalid(format!("it was observed at {observed_at}, but it is only {now} here"));
        }
        let end = valid_until.into_iter().fold(observed_at + source.max_age, Time::min);
        if now < end {
            Ok(())
        } else {
            Err((reserved::STALE_ATTESTATION, format!("it went stale at {end}, and it is now {now}")))
        }
    }
}

/// The value in the newest valid attestation for `source`, whose key in governance is `key`.
pub fn attested_value<'a>(
    offered: &[Value<'a>],
    source: &Source,
    intent: Value<'_>,
    key: Option<&PublicKey>,
    now: Time,
    verifier: &dyn Verifier,
) -> Result<Value<'a>, Objection> {
    let is_relevant = |whole: &&Value<'a>| {
        let says = |field: &str| whole.get("answer").and_then(|answer| answer.text(field));
        says("source") == Some(&source.source) && says("claim") == Some(&source.claim)
    };
    let mut objection =
        (reserved::UNATTESTED, format!("the request has none of `{}` from `{}`", source.claim, source.source));
    let mut valid = Vec::new();
    for whole in offered.iter().filter(is_relevant) {
        let invalid = |why: String| (reserved::BAD_ATTESTATION, why);
        let key = key.ok_or_else(|| invalid(format!("governance names no key for the source `{}`", source.source)))?;
        let read = Attestation::read(*whole).map_err(|error| invalid(error.to_string()));
        match read.and_then(|it| it.check(source, intent, key, now, verifier).map(|()| it)) {
            Ok(attestation) => valid.push(attestation),
            Err(why) => objection = why,
        }
    }
    let newest = valid.iter().max_by_key(|it| it.times.observed_at).ok_or(objection)?;
    if valid.iter().any(|other| other.times.observed_at == newest.times.observed_at && other.value != newest.value) {
        return Err((reserved::BAD_ATTESTATION, "two of the same moment contradict each other".into()));
    }
    Ok(newest.value)
}
