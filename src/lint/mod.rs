//! Findings: the loader's errors, and one file for each warning.

mod errors;
mod explain;
mod finding;
mod hidden_character;
mod impossible_rule;
mod overridden_reject;
mod path_mismatch;
mod shadowed_rule;
mod uncovered_amount;
mod undecided;
mod unused_signal;
mod unused_waiver;

use std::path::Path;

pub use explain::Explanation;
use finding::Warning;
pub use finding::{Finding, Severity};

use crate::analysis::{self, Reach};
use crate::policy::{Policy, Rule};

/// What a warning may look at.
struct Subject<'a> {
    policy: &'a Policy,
    file: Option<&'a Path>,
    reach: &'a [Reach],
}

impl Subject<'_> {
    fn each_rule(&self, check: impl Fn(usize, &Rule, &Reach) -> Option<Warning>) -> Vec<Warning> {
        let rules = self.policy.rules.iter().zip(self.reach).enumerate();
        rules.filter_map(|(at, (rule, reach))| check(at, rule, reach)).collect()
    }
}

struct Lint {
    explanation: Explanation,
    check: fn(&Subject<'_>) -> Vec<Warning>,
}

const LINTS: [&Lint; 8] = [
    &impossible_rule::LINT,
    &shadowed_rule::LINT,
    &overridden_reject::LINT,
    &uncovered_amount::LINT,
    &unused_signal::LINT,
    &path_mismatch::LINT,
    &hidden_character::LINT,
    &undecided::LINT,
];

/// Every finding in a policy's text, in the order of the text, and the policy if it loads.
pub fn lint(text: &str, file: Option<&Path>) -> (Option<Policy>, Vec<Finding>) {
    let name = file.map_or("policy".into(), Path::to_string_lossy);
    match Policy::load(text) {
        Err(problems) => (None, finding::from_problems(problems, text, &name)),
        Ok(policy) => {
            let subject = Subject { policy: &policy, file, reach: &analysis::reach(&policy) };
            let raised = |lint: &'static Lint| (lint.check)(&subject).into_iter().map(|it| (lint.explanation.code, it));
            let warnings = unused_waiver::apply(&policy, LINTS.into_iter().flat_map(raised).collect());
            let findings = finding::from_warnings(warnings, &policy, text, &name);
            (Some(policy), findings)
        }
    }
}

/// Every code that `lint` can report, the errors first.
pub fn explanations() -> impl Iterator<Item = (Severity, &'static Explanation)> {
    let warnings = LINTS.into_iter().map(|lint| &lint.explanation).chain([&unused_waiver::EXPLANATION]);
    errors::EXPLANATIONS.iter().map(|it| (Severity::Error, it)).chain(warnings.map(|it| (Severity::Warning, it)))
}
