//! The explanations of the loader's errors.

use super::Explanation;

pub static EXPLANATIONS: [Explanation; 12] = [
    Explanation {
        code: "invalid-json",
        finds: "The file is not strict JSON: a syntax error, a comment, a trailing comma, a lone surrogate, a number \
              of 2^53 or more, or more than 16 MiB or 64 levels.",
        why: "A policy is approved by its hash, so every program must read it the same way.",
        bad: r#""description": "Refunds." // reviewed"#,
        good: r#""description": "Refunds.""#,
    },
    Explanation {
        code: "duplicate-key",
        finds: "An object has the same key twice.",
        why: "A checker might read the first while the gate used the second.",
        bad: r#""boundSignals": {"amount": "parameters.amount", "amount": "parameters.fee"}"#,
        good: r#""boundSignals": {"amount": "parameters.amount"}"#,
    },
    Explanation {
        code: "invalid-policy",
        finds: "A field is missing, has the wrong shape, or holds something that it may not.",
        why: "The gate runs only what it fully understands.",
        bad: r#""boundSignals": {"amount": "amount"}"#,
        good: r#""boundSignals": {"amount": "parameters.amount"}"#,
    },
    Explanation {
        code: "unknown-field",
        finds: "A field that policies don't have.",
        why: "A misspelt safeguard would otherwise be no safeguard.",
        bad: r#""approvalSignals": {"signed": {"resourceId": "parameters.orderId", "vaule": "parameters.amount"}}"#,
        good: r#""approvalSignals": {"signed": {"resourceId": "parameters.orderId", "value": "parameters.amount"}}"#,
    },
    Explanation {
        code: "duplicate-rule-id",
        finds: "Two rules have the same id.",
        why: "A record names the rule that decided by its id.",
        bad: r#""rules": [
  {"id": "signed", "condition": {"fact": "amount", "operator": "gt", "value": 1000},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
        good: r#""rules": [
  {"id": "too-much", "condition": {"fact": "amount", "operator": "gt", "value": 1000},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
    },
    Explanation {
        code: "untyped-signal",
        finds: "A rule reads a signal that `signalsSchema` gives no type.",
        why: "Without a type, the string \"5000\" would get round a rule about numbers.",
        bad: r#""signalsSchema": {"signed": "boolean"}"#,
        good: r#""signalsSchema": {"amount": "number", "signed": "boolean"}"#,
    },
    Explanation {
        code: "type-mismatch",
        finds: "An operator or a value doesn't suit the signal's type.",
        why: "Such a test could never mean what its author meant.",
        bad: r#""rules": [
  {"id": "too-much", "condition": {"fact": "amount", "operator": "gt", "value": "1000"},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
        good: r#""rules": [
  {"id": "too-much", "condition": {"fact": "amount", "operator": "gt", "value": 1000},
   "outcome": {"action": "reject", "reason": "At most 1000."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
    },
    Explanation {
        code: "invalid-pattern",
        finds: "A `matches` pattern is malformed or too large, or uses look-around, a back-reference, a flag or \
              syntax that JavaScript reads differently.",
        why: "Patterns run in linear time on the agent's text, and are analysed exactly.",
        bad: r#""signalsSchema": {"order": "string", "signed": "boolean"},
"boundSignals": {"order": "parameters.orderId"},
"rules": [
  {"id": "test-order", "condition": {"fact": "order", "operator": "matches", "value": "^(?!ORD-)"},
   "outcome": {"action": "reject", "reason": "A test order."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
        good: r#""signalsSchema": {"order": "string", "signed": "boolean"},
"boundSignals": {"order": "parameters.orderId"},
"rules": [
  {"id": "test-order", "condition": {"fact": "order", "operator": "matches", "value": "^TEST-"},
   "outcome": {"action": "reject", "reason": "A test order."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
    },
    Explanation {
        code: "unaccounted-signal",
        finds: "A rule reads a signal that is in none of `boundSignals`, `approvalSignals`, `signalSources` and \
              `unboundSignalReasons`.",
        why: "Signals come from the agent. Unless one is tied to the action, the agent can claim 5 and refund \
              5000.",
        bad: r#""boundSignals": {}"#,
        good: r#""boundSignals": {"amount": "parameters.amount"}"#,
    },
    Explanation {
        code: "conflicting-accounts",
        finds: "A signal is in more than one of those four sections.",
        why: "A checker must be able to tell what vouches for each signal.",
        bad: r#""unboundSignalReasons": {"amount": "Trusted."}"#,
        good: r#""unboundSignalReasons": {}"#,
    },
    Explanation {
        code: "ungated-approve",
        finds: "An approve rule doesn't have `is_true` on an approval signal as its whole condition, or as a direct \
              child of its top-level `all`.",
        why: "The agent could satisfy the rule with its own claims, and so authorize itself.",
        bad: r#""rules": [
  {"id": "small", "condition": {"any": [
     {"fact": "signed", "operator": "is_true"},
     {"fact": "amount", "operator": "lt", "value": 10}]},
   "outcome": {"action": "approve", "reason": "A small refund."}}
]"#,
        good: r#""rules": [
  {"id": "small", "condition": {"all": [
     {"fact": "signed", "operator": "is_true"},
     {"fact": "amount", "operator": "lt", "value": 10}]},
   "outcome": {"action": "approve", "reason": "A small refund."}}
]"#,
    },
    Explanation {
        code: "unused-approval",
        finds: "No rule reads an approval signal.",
        why: "The policy looks as if it needed that signature, and doesn't.",
        bad: r#""approvalSignals": {"signed": {"resourceId": "parameters.orderId", "value": "parameters.amount"},
                    "director": {"resourceId": "parameters.orderId"}}"#,
        good: r#""approvalSignals": {"signed": {"resourceId": "parameters.orderId", "value": "parameters.amount"}}"#,
    },
];
