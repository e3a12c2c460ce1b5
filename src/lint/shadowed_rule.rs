use super::{Explanation, Lint, Subject, Warning};
use crate::analysis::Reach;
use crate::policy::Rule;
use crate::text::list;

pub const LINT: Lint = Lint {
    explanation: Explanation {
        code: "shadowed-rule",
        finds: "A rule that some signals satisfy, but only ones that earlier rules decide. A last reject rule that \
              is always true is exempt.",
        why: "The first match decides, so this rule never does.",
        bad: r#""rules": [
  {"id": "too-much", "condition": {"fact": "amount", "operator": "gt", "value": 1000},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
  {"id": "far-too-much", "condition": {"fact": "amount", "operator": "gt", "value": 5000},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
        good: r#""rules": [
  {"id": "far-too-much", "condition": {"fact": "amount", "operator": "gt", "value": 5000},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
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
        let Reach::Shadowed { blame, and_others } = reach else { return None };
        let id = |at: &usize| format!("`{}`", subject.policy.rules[*at].id);
        let culprits = list(blame.iter().map(id).chain(and_others.then(|| "others".into())), "and");
        let message = format!("`{}` never fires: whatever it describes is decided first by {culprits}", rule.id);
        let help = format!("move `{}` above {}, or remove it", rule.id, id(blame.first()?));
        let related = blame.iter().map(|at| (*at, "this earlier rule decides first")).collect();
        Some(Warning { related, ..Warning::new(Rule::place(at), message, help) })
    })
}
