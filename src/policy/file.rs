//! The shape of a policy file. The loader reads through these types and `schema policy` prints them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::{Part, Value};
use crate::text::display_as_in_json;

pub const SCHEMA_VERSION: &str = "1.0.0";

/// Sorted, because the order of keys doesn't change a policy's hash and so must not change its decisions.
pub(super) type Section<'a, T> = Option<BTreeMap<&'a str, Part<T>>>;

/// Ordered rules for one action. The first that matches decides; none matching refuses.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(title = "Countersign policy")]
pub struct PolicyFile<'a> {
    #[serde(rename = "$schema")]
    pub schema: Option<&'a str>,
    /// The policy's name.
    #[schemars(pattern(r"^[A-Za-z0-9._-]+$"))]
    #[serde(borrow)]
    pub policy_id: Part<&'a str>,
    /// Once approved, a name and version never get other content.
    #[schemars(pattern(r"^[A-Za-z0-9._-]+$"))]
    #[serde(borrow)]
    pub policy_version: Part<&'a str>,
    #[schemars(extend("const" = SCHEMA_VERSION))]
    #[serde(borrow)]
    pub schema_version: Part<&'a str>,
    pub description: Option<&'a str>,
    /// The type of each signal.
    #[serde(borrow)]
    pub signals_schema: Section<'a, SignalType>,
    /// Signals that must equal a field of the intent: `target` or `parameters.a.b`.
    #[serde(borrow)]
    pub bound_signals: Section<'a, &'a str>,
    /// Signals that are true only with a person's signature.
    #[serde(borrow)]
    pub approval_signals: Section<'a, ApprovalEntry<'a>>,
    /// Signals that a business system signs for.
    #[serde(borrow)]
    pub signal_sources: Section<'a, SourceEntry<'a>>,
    /// For each remaining signal, why nothing checks it.
    #[serde(borrow)]
    pub unbound_signal_reasons: Section<'a, &'a str>,
    #[schemars(length(min = 1))]
    #[serde(borrow)]
    pub rules: Part<Vec<Part<RuleEntry<'a>>>>,
    #[serde(borrow)]
    pub limits: Option<Vec<Part<LimitEntry<'a>>>>,
    /// For each lint warning that doesn't apply to this policy, why not.
    #[serde(borrow)]
    pub waive: Section<'a, &'a str>,
    /// Parmana's caller accounts, which Countersign lacks.
    #[schemars(extend("const" = false))]
    pub require_authority_grant: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ApprovalEntry<'a> {
    /// The path of what is approved, such as an order's id.
    pub resource_id: &'a str,
    /// The path of the amount or text that the approval must cover.
    pub value: Option<&'a str>,
    /// The signal that carries the approval; `approvalArtifact` by default.
    pub artifact: Option<&'a str>,
    /// Accept only approvals of the whole intent.
    pub exact: Option<bool>,
    /// How many different people must sign.
    #[schemars(range(min = 1, max = 32))]
    pub quorum: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SourceEntry<'a> {
    pub source: &'a str,
    pub claim: &'a str,
    /// The path of what the claim is about.
    pub subject: &'a str,
    /// Parameters of the intent whose values the attestation must repeat.
    #[serde(borrow)]
    pub parameters: Option<Vec<&'a str>>,
    /// 300 by default.
    #[schemars(range(min = 1, max = 86400))]
    pub max_age_seconds: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LimitEntry<'a> {
    pub id: &'a str,
    /// The path of the amount to total. Without it, requests are counted.
    pub sum: Option<&'a str>,
    /// The path of the field for whose every value there is a separate total.
    pub per: Option<&'a str>,
    /// A rolling window, such as `24h`.
    #[schemars(pattern(r"^[0-9]+[smhd]$"))]
    pub window: &'a str,
    #[schemars(range(min = 0))]
    pub max: f64,
    pub reason: Option<&'a str>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RuleEntry<'a> {
    #[serde(borrow)]
    pub id: Part<&'a str>,
    #[serde(borrow)]
    pub condition: Part<ConditionEntry<'a>>,
    #[serde(borrow)]
    pub outcome: Part<OutcomeEntry<'a>>,
    /// For each lint warning that doesn't apply to this rule, why not.
    #[serde(borrow)]
    pub waive: Section<'a, &'a str>,
}

/// One of `{fact, operator, value?}`, `{all}`, `{any}` and `{always}`.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(extend("oneOf" = [
    {"required": ["fact", "operator"]}, {"required": ["all"]}, {"required": ["any"]}, {"required": ["always"]}
]))]
pub struct ConditionEntry<'a> {
    pub fact: Option<&'a str>,
    pub operator: Option<Operator>,
    pub value: Option<serde_json::Value>,
    #[schemars(length(min = 1))]
    #[serde(borrow)]
    pub all: Option<Vec<Part<ConditionEntry<'a>>>>,
    #[schemars(length(min = 1))]
    #[serde(borrow)]
    pub any: Option<Vec<Part<ConditionEntry<'a>>>>,
    #[schemars(extend("const" = true))]
    pub always: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutcomeEntry<'a> {
    pub action: Action,
    pub reason: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Approve,
    Reject,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SignalType {
    Boolean,
    Number,
    String,
    Array,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Operator {
    Eq,
    Neq,
    In,
    NotIn,
    IsTrue,
    IsFalse,
    Gt,
    Gte,
    Lt,
    Lte,
    Between,
    StartsWith,
    EndsWith,
    Matches,
    Contains,
    NotContains,
    ContainsAll,
    ContainsAny,
    LengthEq,
    LengthGt,
    LengthGte,
    LengthLt,
    LengthLte,
    Exists,
    IsNotNull,
    NotExists,
    IsNull,
    TypeIs,
}

impl SignalType {
    pub fn of(value: Value<'_>) -> Option<Self> {
        match value {
            Value::Bool(_) => Some(Self::Boolean),
            Value::Number(_) => Some(Self::Number),
            Value::String(_) => Some(Self::String),
            Value::Array(_) => Some(Self::Array),
            Value::Null | Value::Object(_) => None,
        }
    }

    /// "a number", "an array".
    pub fn with_article(self) -> String {
        format!("{} {self}", if self == Self::Array { "an" } else { "a" })
    }
}

display_as_in_json!(Action, SignalType, Operator);
