//! A decision, and its JSON.

use std::borrow::Cow;

use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::{Mark, PolicyName, Request};
use crate::approval::{Demand, Fault, VerifiedApproval};
use crate::json::Value;
use crate::policy::{Policy, Rule};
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
    pub problems: Vec<SignalProblem<'a>>,
    pub approved_by: Vec<VerifiedApproval<'a>>,
    /// What the rules saw, if they ran.
    pub values: Option<&'a [Value<'a>]>,
}

#[derive(Debug, Serialize)]
pub struct SignalProblem<'a> {
    pub signal: &'a str,
    #[serde(flatten)]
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

impl Serialize for Decision<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        struct Path<'a>(&'a [Rule]);

        impl Serialize for Path<'_> {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_seq(self.0.iter().map(|rule| &rule.id))
            }
        }

        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("outcome", &self.outcome)?;
        map.serialize_entry("reason", &self.reason)?;
        map.serialize_entry("matchedRuleId", self.rule_id)?;
        map.serialize_entry("evaluatedRules", &self.tried.len())?;
        map.serialize_entry("matchedPath", &Path(self.tried))?;
        match self.policy {
            Some(policy) => map.serialize_entry("policy", &policy.reference)?,
            None => map.serialize_entry("policy", &self.named)?,
        }
        if !self.needs.is_empty() {
            map.serialize_entry("needs", &self.needs)?;
        }
        if !self.problems.is_empty() {
            map.serialize_entry("problems", &self.problems)?;
        }
        if self.is_approved() {
            map.serialize_entry("approvedBy", &self.approved_by)?;
        }
        map.end()
    }
}
