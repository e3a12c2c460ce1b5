//! Policies: their file, the one loader, and the evaluator.

mod accounts;
mod condition;
mod evaluate;
pub mod file;
mod load;
mod model;
mod names;
mod pattern;
mod problem;
mod rules;

pub use condition::{Check, Condition, Scalar, ScalarSet, Test, length_of};
pub use evaluate::{Ending, Signals, first_match};
pub use file::{Action, Operator, SignalType};
pub use model::{Account, ApprovalNeed, Policy, RateLimit, Rule, Signal, Source, Waivers};
pub use names::{Capability, Path, is_name};
pub use pattern::Pattern;
pub use problem::{Problem, ProblemCode};

/// The `matchedRuleId` of each refusal that no rule made. No rule may have one of these ids.
pub mod reserved {
    pub const BINDING: &str = "capability-policy-binding-violation";
    pub const INTENT: &str = "signal-intent-binding-violation";
    pub const UNATTESTED: &str = "business-validation-missing-data";
    pub const BAD_ATTESTATION: &str = "business-validation-invalid";
    pub const STALE_ATTESTATION: &str = "business-validation-validation-expired";
    pub const TYPE: &str = "signal-type-violation";
    pub const MISSING: &str = "missing-fact";
    pub const NO_MATCH: &str = "none";
    pub const APPROVAL: &str = "signal-state-verification-violation";
    pub const LIMIT: &str = "limit-exceeded";
    pub const DUPLICATE: &str = "duplicate-transaction";

    pub const ALL: [&str; 11] = [
        BINDING,
        INTENT,
        UNATTESTED,
        BAD_ATTESTATION,
        STALE_ATTESTATION,
        TYPE,
        MISSING,
        NO_MATCH,
        APPROVAL,
        LIMIT,
        DUPLICATE,
    ];
}
