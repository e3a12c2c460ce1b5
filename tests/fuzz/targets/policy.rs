//! The loader, lint and the solver.
#![no_main]

use countersign::analysis::{Verdict, diff};
use countersign::lint::lint;
use countersign::policy::Policy;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (policy, findings) = lint(text, None);
    assert!(findings.iter().all(|finding| text.get(finding.span.clone()).is_some() && finding.line >= 1));
    let Some(policy) = policy else { return assert!(!findings.is_empty()) };
    assert!(policy.rules.iter().all(|rule| !rule.approves() || rule.gates(&policy.signals).count() > 0));
    let stored = Policy::from_text(&policy.content).unwrap();
    assert_eq!(stored.hash, policy.hash);
    assert!(matches!(diff(&policy, &stored).verdict, Verdict::Equivalent | Verdict::Undecided));
});
