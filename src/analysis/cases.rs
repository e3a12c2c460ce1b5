//! A policy's tests: `tests.json`, and running it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::json::{self, Arena, Limit, Value};
use crate::policy::{Action, Ending, Policy, reserved};
use crate::text::did_you_mean;
use crate::{Error, Result};

/// Cases for one policy, run on its types and rules with approvals taken as claimed.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "Countersign policy tests")]
pub struct Suite {
    #[serde(rename = "$schema", skip_serializing_if = "Option::is_none")]
    pub schema: Option<String>,
    pub cases: Vec<Case>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Case {
    pub name: String,
    pub signals: serde_json::Map<String, serde_json::Value>,
    pub expect: Action,
    /// The `matchedRuleId` to expect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rule: Option<String>,
}

pub struct SuiteResult {
    /// For each case, its name and how it failed, if it did.
    pub cases: Vec<(String, Option<Failure>)>,
    /// The rules that decide no case.
    pub uncovered: Vec<String>,
}

pub type Failure = String;

impl Suite {
    pub fn from_text(text: &str) -> Result<Self> {
        json::parse(text.as_bytes(), Limit::TESTS, &Arena::new())?.to()
    }

    /// Indented, for a person to read and add to.
    pub fn to_text(&self) -> Result<String> {
        let text = serde_json::to_string_pretty(self).map_err(|error| Error::input(error.to_string()))? + "\n";
        if text.len() > Limit::TESTS.bytes { Err(Limit::TESTS.exceeded()) } else { Ok(text) }
    }

    pub fn run(&self, policy: &Policy) -> SuiteResult {
        let mut covered = foldhash::HashSet::default();
        let run = |case: &Case| {
            let arena = Arena::new();
            let ending = policy.evaluate(case.claimed(&arena), &arena);
            let (action, rule) =
                (if ending.approves(policy) { Action::Approve } else { Action::Reject }, ending.rule_id(policy));
            covered.insert(rule);
            let failure = if !case.expects(action, rule) {
                let by = case.rule.as_ref().map(|rule| format!(" by `{rule}`")).unwrap_or_default();
                let why = if let Ending::Stopped(_, reason) = &ending { format!(". {reason}") } else { String::new() };
                Some(format!("expected {}{by}, got {action} by `{rule}`{why}", case.expect))
            } else if rule == reserved::MISSING && case.rule.is_none() {
                case.typo(policy)
            } else {
                None
            };
            (case.name.clone(), failure)
        };
        let cases = self.cases.iter().map(run).collect();
        let uncovered = policy.rules.iter().map(|rule| &rule.id).filter(|id| !covered.contains(id.as_str()));
        SuiteResult { cases, uncovered: uncovered.cloned().collect() }
    }
}

impl Case {
    pub(super) fn claimed<'a>(&'a self, arena: &'a Arena) -> Value<'a> {
        let members = self.signals.iter().map(|(name, value)| (name.as_str(), Value::view(value, arena)));
        Value::Object(arena.alloc_slice_fill_iter(members))
    }

    /// A signal that the policy lacks, in place of one that it has, gets the case refused before any rule is tried.
    fn typo(&self, policy: &Policy) -> Option<Failure> {
        let absent = policy.signals.iter().map(|it| it.name.as_str()).filter(|name| !self.signals.contains_key(*name));
        self.signals.keys().filter(|name| policy.signal(name).is_none()).find_map(|name| {
            Some(format!(
                "it reaches no rule, as the policy has no signal `{name}`; {}",
                did_you_mean(name, absent.clone())?
            ))
        })
    }

    pub(super) fn expects(&self, action: Action, rule: &str) -> bool {
        self.expect == action && self.rule.as_ref().is_none_or(|expected| expected == rule)
    }
}
