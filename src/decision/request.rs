//! What an agent sends.

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value as Json};

use crate::json::{self, Arena, Hash, Limit, Value};
use crate::policy::is_name;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// All of it, including what is not read.
    pub whole: Value<'a>,
    pub intent: Value<'a>,
    pub action: &'a str,
    pub policy: Option<PolicyName<'a>>,
    pub signals: Value<'a>,
    pub attestations: &'a [Value<'a>],
    pub transaction: Option<&'a str>,
}

/// What an agent asks to do, and what it claims. Other fields are kept in the record and not read.
#[derive(JsonSchema)]
#[schemars(title = "Countersign request", rename_all = "camelCase")]
pub struct RequestShape {
    /// At most one request with this id is ever approved.
    #[schemars(default)]
    pub business_transaction_id: String,
    pub intent: IntentShape,
    pub policy: PolicyName<'static>,
    /// The agent's claims, and the approvals that it carries.
    #[schemars(default)]
    pub signals: Map<String, Json>,
    #[schemars(default)]
    pub attestations: Vec<Json>,
}

#[derive(JsonSchema)]
pub struct IntentShape {
    /// A capability, such as `paytm:refund`.
    pub action: String,
    #[schemars(default)]
    pub target: String,
    #[schemars(default)]
    pub parameters: Map<String, Json>,
}

#[derive(Clone, Copy, Debug, Serialize, JsonSchema)]
pub struct PolicyName<'a> {
    pub name: &'a str,
    pub version: &'a str,
}

impl<'a> Request<'a> {
    pub fn parse(bytes: &'a [u8], arena: &'a Arena) -> Result<Self> {
        Self::read(json::parse(bytes, Limit::REQUEST, arena)?)
    }

    pub fn read(whole: Value<'a>) -> Result<Self> {
        let is_object = |value: Value<'a>| matches!(value, Value::Object(_)).then_some(value);
        let is_array = |value: Value<'a>| matches!(value, Value::Array(_)).then_some(value.items());
        if is_object(whole).is_none() {
            return Err(malformed(format!("a request is an object, not {}", whole.kind())));
        }
        let intent = required(whole, "", "intent", "an object", is_object)?;
        optional(intent, "intent.", "target", "a string", Value::as_str)?;
        optional(intent, "intent.", "parameters", "an object", is_object)?;
        let named = |policy: Value<'a>| -> Result<PolicyName<'a>> {
            let part = |key: &str| required(policy, "policy.", key, "a string", Value::as_str);
            Ok(PolicyName { name: part("name")?, version: part("version")? })
        };
        Ok(Self {
            whole,
            intent,
            action: required(intent, "intent.", "action", "a string", Value::as_str)?,
            policy: optional(whole, "", "policy", "an object", is_object)?.map(named).transpose()?,
            signals: optional(whole, "", "signals", "an object", is_object)?.unwrap_or(Value::EMPTY_OBJECT),
            attestations: optional(whole, "", "attestations", "an array", is_array)?.unwrap_or_default(),
            transaction: optional(whole, "", "businessTransactionId", "a string", Value::as_str)?,
        })
    }

    /// The policy that it names, which only a dry run against a given file can do without.
    pub fn named_policy(&self) -> Result<PolicyName<'a>> {
        self.policy.ok_or_else(|| malformed("the request has no `policy`".into()))
    }

    pub fn target(&self) -> Option<&'a str> {
        self.intent.text("target")
    }

    pub fn parameters(&self) -> Value<'a> {
        self.intent.get("parameters").unwrap_or(Value::EMPTY_OBJECT)
    }

    /// The target and each parameter, for a person to read. What could be mistaken is in quotes.
    pub fn details(&self) -> Vec<(String, String)> {
        let is_plain = |text: &str| {
            let could_be_json = json::parse(text.as_bytes(), Limit::REQUEST, &Arena::new()).is_ok();
            !could_be_json
                && !text.is_empty()
                && text.trim() == text
                && !text.contains("  ")
                && !text.contains(['\\', '"'])
        };
        let shown = |value: Value<'_>| {
            value.as_str().filter(|text| is_plain(text)).map_or_else(|| value.canonical(), str::to_owned)
        };
        let label = |name: &str| {
            if is_name(name) && name != "target" { name.to_owned() } else { Value::String(name).canonical() }
        };
        let parameters = self.parameters().members().iter().map(|(name, value)| (label(name), shown(*value)));
        self.intent
            .get("target")
            .map(|target| ("target".to_owned(), shown(target)))
            .into_iter()
            .chain(parameters)
            .collect()
    }

    /// What an exact approval fixes.
    pub fn intent_hash(&self) -> Hash {
        Hash::of_bytes(self.intent.canonical_keeping(|key| matches!(key, "action" | "target" | "parameters")))
    }
}

#[inline(always)]
fn optional<'a, T>(
    parent: Value<'a>,
    path: &str,
    key: &str,
    kind: &str,
    read: impl Fn(Value<'a>) -> Option<T>,
) -> Result<Option<T>> {
    parent.get(key).map(|found| read(found).ok_or_else(|| wrong_type(path, key, kind, found))).transpose()
}

#[inline(always)]
fn required<'a, T>(
    parent: Value<'a>,
    path: &str,
    key: &str,
    kind: &str,
    read: impl Fn(Value<'a>) -> Option<T>,
) -> Result<T> {
    optional(parent, path, key, kind, read)?.ok_or_else(|| malformed(format!("the request has no `{path}{key}`")))
}

#[cold]
fn wrong_type(path: &str, key: &str, kind: &str, found: Value<'_>) -> Error {
    malformed(format!("`{path}{key}` must be {kind}, not {}", found.kind()))
}

#[cold]
fn malformed(message: String) -> Error {
    Error::input(message).with_help("`countersign schema request` gives the shape of a request")
}
