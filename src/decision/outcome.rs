//! A decision, and its JSON.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Mark, PolicyName, Request};
use crate::approval::{Demand, Fault, VerifiedApproval};
use crate::json::{Arena, Hash, Value};
use crate::policy::{Policy, Rule, reserved};
use crate::text::display_as_in_json;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Outcome {
    Approved,
    Rejected,
}

display_as_in_json!(Outcome);

/// Only [`super::decide`] makes one.
#[derive(Debug)]
#[non_exhaustive]
pub struct Decision<'a> {
    pub outcome: Outcome,
    pub rule_id: &'a str,
    pub reason: Cow<'a, str>,
    /// Empty unless the rules made the decision.
    pub tried: &'a [Rule],
    /// `None` if the request was for the wrong policy, which is then `named`.
    pub policy: Option<&'a Policy>,
    pub named: Option<PolicyName<'a>>,
    /// The signatures that would get it approved.
    pub needs: Vec<Demand<'a>>,
    /// What would refuse it even with them, if that is why none are listed.
    pub obstacle: Option<String>,
    pub problems: Vec<SignalProblem<'a>>,
    pub approved_by: Vec<VerifiedApproval<'a>>,
    /// What the rules saw, if they ran.
    pub values: Option<&'a [Value<'a>]>,
}

#[derive(Debug)]
pub struct SignalProblem<'a> {
    pub signal: &'a str,
    pub fault: Fault,
}

impl Decision<'_> {
    pub fn is_approved(&self) -> bool {
        self.outcome == Outcome::Approved
    }

    /// What it uses up. A refusal uses up nothing.
    pub fn spends(&self, request: &Request<'_>) -> Vec<Mark> {
        let approvals = self.approved_by.iter().flat_map(marks);
        approvals.chain(request.transaction.filter(|_| self.is_approved()).map(Mark::transaction)).collect()
    }
}

/// An approval is used up with the refusal that it answers: two answers to one notice make one action.
pub(super) fn marks(approval: &VerifiedApproval<'_>) -> impl Iterator<Item = Mark> + use<> {
    [Some(Mark::nonce(approval.nonce)), approval.refusal.map(Mark::refusal)].into_iter().flatten()
}

/// JSON is built in the arena, since a stream makes millions.
impl Decision<'_> {
    /// Its members in a record or a dry run.
    pub fn to_json<'j>(&'j self, arena: &'j Arena) -> Value<'j> {
        self.ruling(arena).joined(self.particulars(arena), arena)
    }

    /// The members that every decision has.
    pub fn ruling<'j>(&'j self, arena: &'j Arena) -> Value<'j> {
        let (name, version) =
            self.policy.map(|it| (&*it.name, &*it.version)).or(self.named.map(|it| (it.name, it.version))).unzip();
        let hash = self.policy.and_then(|policy| text(&policy.hash_text));
        let policy = [("name", name.and_then(text)), ("version", version.and_then(text)), ("contentHash", hash)];
        let members = [
            ("outcome", text(if self.is_approved() { "APPROVED" } else { "REJECTED" })),
            ("reason", text(&self.reason)),
            ("matchedRuleId", text(self.rule_id)),
            ("evaluatedRules", Some(Value::Number(self.tried.len() as f64))),
            ("matchedPath", Some(Value::array(self.tried.iter().map(|rule| Value::String(&rule.id)), arena))),
            ("policy", Some(Value::object(policy, arena))),
        ];
        Value::object(members, arena)
    }

    /// The policy and the place in it, if a rule decided. Decisions that share these have the same ruling.
    pub fn ruled_by(&self) -> Option<(Hash, usize)> {
        let by_rule = !self.tried.is_empty() && self.rule_id != reserved::NO_MATCH;
        self.policy.filter(|_| by_rule).map(|policy| (policy.hash, self.tried.len()))
    }

    /// The members about this request's signatures.
    pub fn particulars<'j>(&'j self, arena: &'j Arena) -> Value<'j> {
        let need = |need: &'j Demand<'_>| {
            let members = [
                ("signal", text(need.signal)),
                ("capability", text(need.capability)),
                ("resourceId", text(&need.resource_id)),
                ("value", need.value),
                ("artifact", need.artifact.and_then(text)),
                ("quorum", need.quorum.map(|people| Value::Number(people.into()))),
                ("exact", need.exact.then_some(Value::Bool(true))),
            ];
            Value::object(members, arena)
        };
        let problem = |SignalProblem { signal, fault }: &'j SignalProblem<'_>| {
            let code = Some(Value::shown(fault.code, arena));
            Value::object([("signal", text(signal)), ("code", code), ("message", text(&fault.message))], arena)
        };
        let approval = |it: &'j VerifiedApproval<'_>| {
            let (person, key, id) = (text(it.approver_id), text(it.key_id), text(it.approval_id));
            Value::object([("approverId", person), ("keyId", key), ("approvalId", id)], arena)
        };
        let members = [
            ("needs", (!self.needs.is_empty()).then(|| Value::array(self.needs.iter().map(need), arena))),
            ("obstacle", self.obstacle.as_deref().and_then(text)),
            ("problems", (!self.problems.is_empty()).then(|| Value::array(self.problems.iter().map(problem), arena))),
            ("approvedBy", self.is_approved().then(|| Value::array(self.approved_by.iter().map(approval), arena))),
        ];
        Value::object(members, arena)
    }
}

fn text(text: &str) -> Option<Value<'_>> {
    Some(Value::String(text))
}
