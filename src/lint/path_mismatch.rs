use super::{Explanation, Lint, Subject, Warning};
use crate::json::Pointer;

pub const LINT: Lint = Lint {
    explanation: Explanation {
        code: "path-mismatch",
        finds: "A `<name>/<version>/policy.json` that says another name or version. The examples are in \
              `refund/1.0.0/policy.json`.",
        why: "Governance goes by what the file says, and people go by where it is.",
        bad: r#""policyVersion": "1.1.0""#,
        good: r#""policyVersion": "1.0.0""#,
    },
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Warning> {
    let mut parts = subject.file.into_iter().flat_map(|file| file.iter().rev()).map(|part| part.to_str());
    let (Some(Some("policy.json")), Some(Some(version)), Some(Some(name))) = (parts.next(), parts.next(), parts.next())
    else {
        return Vec::new();
    };
    let fields = [("policyId", &subject.policy.name, name), ("policyVersion", &subject.policy.version, version)];
    let mismatch = fields.into_iter().find(|(_, said, folder)| said != folder && ![".", ".."].contains(folder));
    let warning = mismatch.filter(|_| version.starts_with(|c: char| c.is_ascii_digit())).map(|(field, said, _)| {
        let message = format!("`{field}` is `{said}`, but the file is in `{name}/{version}`");
        Warning::new(Pointer::to(field), message, format!("correct `{field}`, or move the file"))
    });
    warning.into_iter().collect()
}
