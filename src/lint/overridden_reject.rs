use super::{Explanation, Lint, Subject, Warning};
use crate::analysis::Reach;
use crate::policy::Rule;
use crate::text::names;

pub const LINT: Lint = Lint {
    explanation: Explanation {
        code: "overridden-reject",
        finds: "A reject rule that can fire and is not always true, yet describes a request that an earlier rule \
              approves.",
        why: "It reads as a hard limit, and one signature gets round it.",
        bad: r#""rules": [
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}},
  {"id": "too-much", "condition": {"fact": "amount", "operator": "gt", "value": 1000},
   "outcome": {"action": "reject", "reason": "At most 1000."}}
]"#,
        good: r#""rules": [
  {"id": "too-much", "condition": {"fact": "amount", "operator": "gt", "value": 1000},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
    },
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Warning> {
    subject.each_rule(|at, rule, reach| {
        let Reach::Overridden { by, witness } = reach else { return None };
        let (signals, earlier) = (&subject.policy.signals, &subject.policy.rules[*by]);
        let message = format!("`{}` doesn't stop every request that it describes", rule.id);
        let help = format!(
            "move `{}` above `{}`; or, if it only asks for a signature, add `is_false` on {} to it",
            rule.id,
            earlier.id,
            names(earlier.gates(signals).map(|signal| &signal.name), "or")
        );
        let related = vec![(*by, "this earlier rule approves first")];
        Some(Warning { related, witness: Some(witness.clone()), ..Warning::new(Rule::place(at), message, help) })
    })
}
