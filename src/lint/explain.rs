//! What `lint --explain` and the reference page say about a code.

/// Both examples are members of a policy, to be read in place of those of [`Explanation::BASE`].
pub struct Explanation {
    pub code: &'static str,
    pub finds: &'static str,
    pub why: &'static str,
    pub bad: &'static str,
    pub good: &'static str,
}

impl Explanation {
    /// A clean policy, which each example changes.
    pub const BASE: &str = r#"{
  "policyId": "refund", "policyVersion": "1.0.0", "schemaVersion": "1.0.0",
  "signalsSchema": {"amount": "number", "signed": "boolean"},
  "boundSignals": {"amount": "parameters.amount"},
  "approvalSignals": {"signed": {"resourceId": "parameters.orderId", "value": "parameters.amount"}},
  "rules": [
    {"id": "too-much", "condition": {"fact": "amount", "operator": "gt", "value": 1000},
     "outcome": {"action": "reject", "reason": "At most 1000."}},
    {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
     "outcome": {"action": "approve", "reason": "A manager signed."}}
  ]
}"#;

    pub fn markdown(&self) -> String {
        let Self { code, finds, why, bad, good } = self;
        format!("## {code}\n\n{finds}\n\n{why}\n\nBad:\n\n```json\n{bad}\n```\n\nGood:\n\n```json\n{good}\n```\n")
    }
}
