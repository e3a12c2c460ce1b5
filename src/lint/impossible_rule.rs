use super::{Explanation, Lint, Subject, Warning};
use crate::analysis::Reach;
use crate::policy::Rule;

pub const LINT: Lint = Lint {
    explanation: Explanation {
        code: "impossible-rule",
        finds: "A condition that no signals satisfy.",
        why: "The rule does nothing, so whatever it was meant to stop gets through.",
        bad: r#""rules": [
  {"id": "too-much", "condition": {"all": [
     {"fact": "amount", "operator": "lt", "value": 0},
     {"fact": "amount", "operator": "gt", "value": 1000}]},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
        good: r#""rules": [
  {"id": "too-much", "condition": {"any": [
     {"fact": "amount", "operator": "lt", "value": 0},
     {"fact": "amount", "operator": "gt", "value": 1000}]},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
    },
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Warning> {
    let warning = |at: usize, rule: &Rule| {
        let help = "look for tests that contradict each other or the bindings, or `all` where `any` was meant";
        Warning::new(Rule::place(at), format!("no request can match `{}`", rule.id), help)
    };
    subject.each_rule(|at, rule, reach| (*reach == Reach::Impossible).then(|| warning(at, rule)))
}
