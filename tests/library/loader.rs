//! What stops a policy from loading, and where the finding points.

use countersign::lint::lint;
use countersign::policy::{Capability, Policy};
use serde_json::{Value, json};

use crate::common::*;
use crate::world::load;

/// Each finding's code, and the text that it underlines.
fn findings(policy: &Value) -> Vec<String> {
    let text = format!("{policy:#}");
    lint(&text, None).1.into_iter().map(|finding| format!("{} {}", finding.code, &text[finding.span])).collect()
}

fn with_source(source: Value) -> Value {
    edited(refund_policy(), [("/unboundSignalReasons", gone()), ("/signalSources", json!({"clean": source}))])
}

#[test]
fn each_mistake_is_one_finding_at_its_place() {
    let manager = "/approvalSignals/manager";
    for (pointer, value, expected) in [
        ("/policyId", json!("a b"), r#"invalid-policy "a b""#),
        ("/policyVersion", json!(""), r#"invalid-policy """#),
        ("/schemaVersion", json!("2.0.0"), r#"invalid-policy "2.0.0""#),
        ("/requireAuthorityGrant", json!(true), "invalid-policy true"),
        ("/descripton", json!("x"), r#"unknown-field "descripton""#),
        ("/signalsSchema/amount", json!("integer"), r#"invalid-policy "integer""#),
        ("/signalsSchema/clean", gone(), r#"untyped-signal "clean""#),
        ("/unboundSignalReasons/clean", gone(), r#"unaccounted-signal "clean""#),
        ("/unboundSignalReasons/clean", json!(" "), r#"unaccounted-signal " ""#),
        ("/unboundSignalReasons/amount", json!("Why."), r#"conflicting-accounts "amount""#),
        ("/unboundSignalReasons/manager", json!("Why."), r#"conflicting-accounts "manager""#),
        ("/boundSignals/amount", json!("parameters."), r#"invalid-policy "parameters.""#),
        ("/boundSignals/amount", json!("target.a"), r#"invalid-policy "target.a""#),
        (&format!("{manager}/resourceId"), json!("orderId"), r#"invalid-policy "orderId""#),
        (&format!("{manager}/value"), json!("amount"), r#"invalid-policy "amount""#),
        (&format!("{manager}/quorum"), json!(0), "invalid-policy 0"),
        (&format!("{manager}/quorum"), json!(33), "invalid-policy 33"),
        (&format!("{manager}/artifact"), json!("clean"), r#"invalid-policy "clean""#),
        (&format!("{manager}/artifact"), json!(""), r#"invalid-policy """#),
        ("/rules/1/id", json!("fraud"), r#"duplicate-rule-id "fraud""#),
        ("/rules/1/id", json!("none"), r#"invalid-policy "none""#),
        ("/rules/1/id", json!(" "), r#"invalid-policy " ""#),
        ("/rules/1/outcome/action", json!("rejct"), r#"invalid-policy "rejct""#),
        ("/rules/2/outcome/action", json!("Approve"), r#"invalid-policy "Approve""#),
        ("/rules/1/outcome/reason", json!(""), r#"invalid-policy """#),
        ("/rules/1/condition", test("amount", "in", json!([])), "type-mismatch []"),
        ("/rules/1/condition", json!({"all": []}), "invalid-policy []"),
        ("/rules/1/condition/value", json!("100000"), r#"type-mismatch "100000""#),
        ("/rules/1/waive", json!({"shadowed-rule": ""}), r#"invalid-policy """#),
    ] {
        let policy = edited(refund_policy(), [(pointer, value)]);
        assert_eq!(findings(&policy), [expected], "{pointer}");
        assert!(Policy::load(&policy.to_string()).is_err(), "{pointer}");
    }
}

#[test]
fn a_misspelt_signal_is_reported_once_with_the_likely_name() {
    let twice = json!({"any": [test("ammount", "gt", json!(1)), test("ammount", "lt", json!(0))]});
    let found = lint(&edited(refund_policy(), [("/rules/1/condition", twice)]).to_string(), None).1;
    assert_eq!(found.iter().map(|it| &*it.code).collect::<Vec<_>>(), ["untyped-signal", "unaccounted-signal"]);
    assert_eq!(found[0].help, "did you mean `amount`?");
    assert_eq!((found[0].rule.as_deref(), found[0].signal.as_deref()), (Some("too-much"), Some("ammount")));
}

#[test]
fn no_approve_rule_loads_without_a_signature_at_its_top() {
    let signed = || is_true("manager");
    for condition in [
        json!({"any": [signed(), is_true("clean")]}),
        json!({"any": [signed()]}),
        json!({"all": [{"all": [signed()]}]}),
        json!({"all": [is_false("manager"), is_true("clean")]}),
        test("manager", "eq", json!(true)),
    ] {
        let policy = edited(refund_policy(), [("/rules/2/condition", condition.clone())]);
        assert_eq!(findings(&policy), [r#"ungated-approve "signed""#], "{condition}");
    }
    let never_read = edited(refund_policy(), [("/rules/2/condition", json!({"always": true}))]);
    assert_eq!(findings(&never_read), [r#"unused-approval "manager""#, r#"ungated-approve "signed""#]);
}

#[test]
fn other_shapes_that_do_not_load() {
    let source = || json!({"source": "orders", "claim": "ok", "subject": "parameters.orderId"});
    let limit = || json!({"id": "day", "window": "24h", "max": 1});
    for (policy, cause) in [
        (json!({"policyId": "p", "policyVersion": "1", "schemaVersion": "1.0.0", "rules": []}), "has no rules"),
        (edited(refund_policy(), [("/rules/3/condition", json!({"always": false}))]), "not a condition"),
        (edited(refund_policy(), [("/rules/0/condition/all", json!([is_true("clean")]))]), "not a condition"),
        (edited(refund_policy(), [("/signalsSchema/manager", json!("string"))]), "declared as a string"),
        (with_source(edited(source(), [("/source", json!("a b"))])), "can't name a source"),
        (with_source(edited(source(), [("/claim", json!(""))])), "claim is empty"),
        (with_source(edited(source(), [("/maxAgeSeconds", json!(0))])), "out of range"),
        (with_source(edited(source(), [("/maxAgeSeconds", json!(86401))])), "out of range"),
        (limited_policy(edited(limit(), [("/id", json!(""))])), "id of its own"),
        (limited_policy(edited(limit(), [("/max", json!(-1))])), "can't be negative"),
        (limited_policy(edited(limit(), [("/window", json!("0h"))])), "not a duration"),
        (limited_policy(edited(limit(), [("/sum", json!("amount"))])), "not a path"),
        (edited(refund_policy(), [("/limits", json!([limit(), limit()]))]), "id of its own"),
    ] {
        assert_says(Policy::from_text(&policy.to_string()).unwrap_err(), cause);
    }
}

#[test]
fn the_edges_of_what_loads() {
    let longest = json!({"source": "orders", "claim": "ok", "subject": "target", "maxAgeSeconds": 86400});
    for policy in [
        with_source(longest),
        limited_policy(json!({"id": "closed", "window": "1s", "max": 0})),
        edited(refund_policy(), [("/approvalSignals/manager/quorum", json!(32))]),
        edited(refund_policy(), [("/$schema", json!("policy.schema.json")), ("/requireAuthorityGrant", json!(false))]),
        edited(refund_policy(), [("/boundSignals/untyped", json!("parameters.a.b"))]),
    ] {
        assert_eq!(findings(&policy), [""; 0]);
    }
}

#[test]
fn patterns_are_limited_together() {
    let policy = |count: usize, pattern: &dyn Fn(usize) -> String| {
        let any: Vec<_> = (0..count).map(|at| test("clean", "matches", json!(pattern(at)))).collect();
        let edits = [("/signalsSchema/clean", json!("string")), ("/rules/0/condition", json!({"any": any}))];
        Policy::from_text(&edited(refund_policy(), edits).to_string())
    };
    assert!(policy(10_001, &|at| format!("a{at}")).is_ok());
    assert_says(policy(10_002, &|at| format!("a{at}")).unwrap_err(), "too large together");
    assert!(policy(10_002, &|_| "same".into()).is_ok());
}

#[test]
fn the_content_hash_ignores_layout_and_nothing_else() {
    let (policy, plain) = (refund_policy(), load(&refund_policy()).hash);
    let relaid = format!("{policy:#}").replace('\n', "\r\n").replace("100000", "100000.0");
    assert_eq!(Policy::from_text(&relaid).unwrap().hash, plain);
    assert_eq!(plain.to_string(), hash(&policy));
    assert_ne!(load(&edited(policy, [("/rules/0/outcome/reason", json!("Because fraud"))])).hash, plain);
}

#[test]
fn a_capability_is_a_system_and_an_action() {
    assert_eq!("a-b_1:c.d".parse::<Capability>().unwrap().to_string(), "a-b_1:c.d");
    for text in ["refund", "a.b:c", ":c", "a:", "a:b:c", "a b:c", "é:c"] {
        assert!(text.parse::<Capability>().is_err(), "{text}");
    }
}
