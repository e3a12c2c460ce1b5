use super::{Explanation, Lint, Subject, Warning};
use crate::policy::{Check, Rule, Signal, SignalType, Test};

pub const LINT: Lint = Lint {
    explanation: Explanation {
        code: "uncovered-amount",
        finds: "An approve rule in a policy that compares a bound number, where none of the rule's approvals has a \
              `value` or is exact.",
        why: "A manager who signs with 10 in mind has signed for any amount that the rules allow.",
        bad: r#""approvalSignals": {"signed": {"resourceId": "parameters.orderId"}}"#,
        good: r#""approvalSignals": {"signed": {"resourceId": "parameters.orderId", "value": "parameters.amount"}}"#,
    },
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Warning> {
    let signals = &subject.policy.signals;
    let is_amount = |test: &&Test| {
        let signal = &signals[test.signal];
        signal.kind == Some(SignalType::Number) && signal.bound_to().is_some() && !matches!(test.check, Check::Anything)
    };
    let mut tests = subject.policy.rules.iter().flat_map(|rule| rule.condition.tests());
    let Some(amount) = tests.find(is_amount).map(|test| &signals[test.signal]) else { return Vec::new() };
    subject.each_rule(|at, rule, _| {
        let covered = rule.gates(signals).filter_map(Signal::approval).any(|need| need.value.is_some() || need.exact);
        let path = amount.bound_to().filter(|_| rule.approves() && !covered)?;
        let message = format!("the signature that `{}` needs doesn't cover `{}`", rule.id, amount.name);
        let help = format!(r#"add `"value": "{path}"` or `"exact": true` to its entry in `approvalSignals`"#);
        Some(Warning { signal: Some(amount.name.clone()), ..Warning::new(Rule::place(at), message, help) })
    })
}
