//! An approval as it travels.

use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::json::{Arena, Hash, Value};
use crate::signing::{Algorithm, Signature, Signer};
use crate::time::Time;
use crate::{Error, Result};

/// Well formed, and nothing more.
pub struct Approval<'a> {
    pub payload: Payload<'a>,
    pub(super) signature: Detached<'a>,
    pub(super) signed: Value<'a>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Payload<'a> {
    pub version: u32,
    pub approval_id: &'a str,
    pub issuer: Issuer<'a>,
    pub issued_at: Time,
    pub expires_at: Time,
    pub capability: &'a str,
    pub resource_id: &'a str,
    pub scope: Scope<'a>,
    pub nonce: &'a str,
    #[serde(default, skip_serializing_if = "Constraints::is_empty")]
    pub constraints: Constraints<'a>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Issuer<'a> {
    pub approver_id: &'a str,
    pub key_id: &'a str,
}

#[derive(Serialize, Deserialize)]
pub struct Scope<'a> {
    pub field: &'a str,
    pub comparator: Comparator,
    pub value: serde_json::Value,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Comparator {
    Eq,
    Lte,
    Gte,
    Lt,
    Gt,
    Between,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Constraints<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub intent_hash: Option<Hash>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gate: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<&'a str>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Detached<'a> {
    pub algorithm: Algorithm,
    pub key_id: &'a str,
    pub value: Signature,
    pub signed_at: Option<Time>,
}

impl<'a> Approval<'a> {
    pub fn read(value: Value<'a>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Whole<'a> {
            #[serde(borrow)]
            payload: Payload<'a>,
            signature: Detached<'a>,
        }

        let Whole { payload, signature } = value.to()?;
        let signed = value.get("payload").unwrap_or(Value::Null);
        let constraints = signed.get("constraints").map(Value::members).unwrap_or_default();
        if payload.version != 1 {
            return Err(
                Error::input(format!("its version is {}, not 1", payload.version)).with_help("upgrade countersign")
            );
        }
        if payload.nonce.is_empty() || constraints.iter().any(|(_, value)| *value == Value::Null) {
            return Err(Error::input("its nonce or one of its constraints is empty"));
        }
        Ok(Self { payload, signature, signed })
    }
}

impl Payload<'_> {
    pub fn sign(&self, signer: &dyn Signer) -> Result<serde_json::Value> {
        let value = signer.sign(Value::of(self, &Arena::new())?.canonical().as_bytes())?;
        let (key_id, signed_at) = (self.issuer.key_id, Some(self.issued_at));
        Ok(json!({"payload": self, "signature": Detached { algorithm: Algorithm::Ed25519, key_id, value, signed_at }}))
    }
}

impl Constraints<'_> {
    fn is_empty(&self) -> bool {
        self.intent_hash.is_none() && self.gate.is_none() && self.refusal.is_none()
    }
}

impl Scope<'_> {
    /// Up to `value` if it is an amount, exactly `value` if it is anything else, and otherwise the resource.
    pub fn covering(resource: &str, value: Option<Value<'_>>) -> Self {
        let is_amount = value.and_then(Value::as_number).is_some_and(|amount| amount >= 0.0);
        Self {
            field: if value.is_some() { "value" } else { "resourceId" },
            comparator: if is_amount { Comparator::Lte } else { Comparator::Eq },
            value: value.unwrap_or(Value::String(resource)).to_owned_json(),
        }
    }

    /// `value` is the intent's, if the policy's declaration names one.
    pub fn covers(&self, resource: &str, value: Option<Value<'_>>) -> bool {
        let (field, value) = value.map_or(("resourceId", Value::String(resource)), |value| ("value", value));
        let end = |key: &str| self.value.get(key).and_then(serde_json::Value::as_f64);
        self.field == field
            && match (value, self.comparator, self.value.as_f64()) {
                (Value::String(text), Comparator::Eq, _) => self.value.as_str() == Some(text),
                (Value::Number(amount), Comparator::Eq, Some(bound)) => amount == bound,
                (Value::Number(amount), Comparator::Lte, Some(bound)) => (0.0..=bound).contains(&amount),
                (Value::Number(amount), Comparator::Lt, Some(bound)) => (0.0..bound).contains(&amount),
                (Value::Number(amount), Comparator::Gte, Some(bound)) => amount >= bound,
                (Value::Number(amount), Comparator::Gt, Some(bound)) => amount > bound,
                (Value::Number(amount), Comparator::Between, _) => {
                    end("min").zip(end("max")).is_some_and(|(min, max)| (min..=max).contains(&amount))
                }
                _ => false,
            }
    }

    /// "up to 1500".
    pub fn in_words(&self) -> String {
        let relation = match self.comparator {
            _ if self.field != "value" => return "no amount".into(),
            Comparator::Eq => "exactly",
            Comparator::Lte => "up to",
            Comparator::Lt => "less than",
            Comparator::Gte => "at least",
            Comparator::Gt => "more than",
            Comparator::Between => "the range",
        };
        format!("{relation} {}", Value::view(&self.value, &Arena::new()))
    }
}
