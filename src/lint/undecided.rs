use super::{Explanation, Lint, Subject, Warning};
use crate::analysis::Reach;
use crate::policy::Rule;

pub const LINT: Lint = Lint {
    explanation: Explanation {
        code: "undecided",
        finds: "A rule on which the analysis ran out of its fixed budget.",
        why: "The analysis never guesses, so this rule may be impossible, shadowed or overridden.",
        bad: r#""signalsSchema": {"order": "string", "signed": "boolean"},
"boundSignals": {"order": "parameters.orderId"},
"rules": [
  {"id": "test-order", "condition": {"all": [
     {"fact": "order", "operator": "matches", "value": "a[ab]{40}$"},
     {"fact": "order", "operator": "matches", "value": "b[ab]{40}$"}]},
   "outcome": {"action": "reject", "reason": "A test order."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
        good: r#""signalsSchema": {"order": "string", "signed": "boolean"},
"boundSignals": {"order": "parameters.orderId"},
"rules": [
  {"id": "test-order", "condition": {"fact": "order", "operator": "matches", "value": "^[ab]{41}$"},
   "outcome": {"action": "reject", "reason": "A test order."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
    },
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Warning> {
    let warning = |at: usize, rule: &Rule| {
        let message = format!("the analysis ran out of its budget on `{}`, and proves nothing about it", rule.id);
        Warning::new(Rule::place(at), message, "simplify its patterns or conditions, or test it by hand and waive this")
    };
    subject.each_rule(|at, rule, reach| (*reach == Reach::Undecided).then(|| warning(at, rule)))
}
