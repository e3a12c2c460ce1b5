use super::{Explanation, Lint, Subject, Warning};
use crate::json::{Arena, Pointer, Value};
use crate::text::{is_hidden, visible};

pub const LINT: Lint = Lint {
    explanation: Explanation {
        code: "hidden-character",
        finds: "An invisible or bidirectional character in a name or a compared value.",
        why: "The checker sees one text and the gate compares another.",
        bad: r#""signalsSchema": {"order": "string", "signed": "boolean"},
"boundSignals": {"order": "parameters.orderId"},
"rules": [
  {"id": "test-order", "condition": {"fact": "order", "operator": "starts_with", "value": "TEST\u200b-"},
   "outcome": {"action": "reject", "reason": "A test order."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
        good: r#""signalsSchema": {"order": "string", "signed": "boolean"},
"boundSignals": {"order": "parameters.orderId"},
"rules": [
  {"id": "test-order", "condition": {"fact": "order", "operator": "starts_with", "value": "TEST-"},
   "outcome": {"action": "reject", "reason": "A test order."}},
  {"id": "signed", "condition": {"fact": "signed", "operator": "is_true"},
   "outcome": {"action": "approve", "reason": "A manager signed."}}
]"#,
    },
    check,
};

fn check(subject: &Subject<'_>) -> Vec<Warning> {
    let mut warnings = Vec::new();
    // Canonical JSON writes control characters with a backslash.
    if subject.policy.content.contains(|c: char| c == '\\' || is_hidden(c)) {
        search(subject.policy.document(&Arena::new()), &Pointer::default(), false, &mut warnings);
    }
    warnings
}

/// Looks at every key and string but those that are prose. Where `keys_are_signals`, no key marks prose.
fn search(value: Value<'_>, at: &Pointer, keys_are_signals: bool, warnings: &mut Vec<Warning>) {
    warnings.extend(value.as_str().and_then(|text| warning(text, at.clone())));
    for (index, item) in value.items().iter().enumerate() {
        search(*item, &at.index(index), false, warnings);
    }
    for (key, member) in value.members() {
        warnings.extend(warning(key, at.key(key).name()));
        // A `fact` repeats a name that has been reported where it is declared.
        if keys_are_signals || !["description", "reason", "unboundSignalReasons", "waive", "fact"].contains(key) {
            search(*member, &at.key(key), ["boundSignals", "approvalSignals", "signalSources"].contains(key), warnings);
        }
    }
}

fn warning(text: &str, at: Pointer) -> Option<Warning> {
    let hidden = text.chars().find(|c| is_hidden(*c) && !['\n', '\r', '\t'].contains(c))?;
    let message = format!("`{}` holds the invisible character U+{:04X}", visible(text), u32::from(hidden));
    Some(Warning::new(at, message, "delete it, or type the text again"))
}
