use super::{Explanation, Lint, Subject, Warning};
use crate::policy::Signal;

pub const LINT: Lint = Lint {
    explanation: Explanation {
        code: "unused-signal",
        finds: "A declared signal that is neither read nor bound.",
        why: "A rule has probably been forgotten, and a reader will assume that it is there.",
        bad: r#""signalsSchema": {"amount": "number", "signed": "boolean", "fraudCheckPassed": "boolean"}"#,
        good: r#""signalsSchema": {"amount": "number", "signed": "boolean"}"#,
    },
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Warning> {
    let warning = |signal: &Signal| {
        let message = format!("`{}` is declared, but no rule reads it", signal.name);
        let help = "add the rule that should read it, or remove it";
        Warning { signal: Some(signal.name.clone()), ..Warning::new(signal.declaration(), message, help) }
    };
    subject.policy.signals.iter().filter(|signal| !signal.is_read && signal.bound_to().is_none()).map(warning).collect()
}
