//! Warnings, waivers, and the examples that explain each code.

use std::path::Path;

use countersign::lint::{Explanation, Finding, Severity, explanations, lint};
use serde_json::{Value, json};

use crate::common::*;

fn findings(policy: &Value) -> Vec<Finding> {
    lint(&format!("{policy:#}"), None).1
}

fn codes(policy: &Value) -> Vec<String> {
    findings(policy).into_iter().map(|finding| finding.code).collect()
}

/// The base policy with the example's members in place of its own. The example is kept as text: it may not be JSON.
fn example(members: &str) -> String {
    let mut base: serde_json::Map<String, Value> = serde_json::from_str(Explanation::BASE).unwrap();
    base.retain(|name, _| !members.lines().any(|line| line.starts_with(&format!("\"{name}\":"))));
    format!("{{{members}\n,{}", &Value::Object(base).to_string()[1..])
}

fn swapped() -> Value {
    let mut policy = refund_policy();
    policy["rules"].as_array_mut().unwrap().swap(1, 2);
    policy
}

#[test]
fn each_bad_example_raises_its_code_and_each_good_one_nothing() {
    let file = Some(Path::new("refund/1.0.0/policy.json"));
    for (severity, explanation) in explanations() {
        let (policy, bad) = lint(&example(explanation.bad), file);
        assert!(bad.iter().any(|it| it.code == explanation.code && it.severity == severity), "{}", explanation.code);
        assert_eq!(policy.is_some(), severity == Severity::Warning, "{}", explanation.code);
        let good = lint(&example(explanation.good), file).1;
        assert!(good.is_empty(), "{}: {good:?}", explanation.code);
    }
}

#[test]
fn the_reference_page_is_made_from_the_explanations() {
    let rows = explanations().map(|(severity, it)| format!("| [`{0}`](#{0}) | {severity} |\n", it.code));
    let page = format!(
        "# Lint codes\n\nAn error stops a policy from loading. A warning doesn't, but `lint` exits 1 and `propose` refuses new\n\
         content until it is fixed or [waived](authors.md). `countersign lint --explain CODE` prints one section of\n\
         this page.\n\n| Code | Severity |\n|---|---|\n{}\n\
         Each example gives members to read in place of those of this policy:\n\n```json\n{}\n```\n{}",
        rows.collect::<String>(),
        Explanation::BASE,
        explanations().map(|(_, it)| format!("\n{}", it.markdown())).collect::<String>(),
    );
    assert_snapshot("docs/lint.md", &page);
}

#[test]
fn an_overridden_reject_has_the_simplest_witness_and_both_fixes() {
    let [finding] = &findings(&swapped())[..] else { panic!("expected one finding") };
    assert_eq!((&*finding.code, finding.rule.as_deref()), ("overridden-reject", Some("too-much")));
    assert_eq!(json!(finding.witness), json!({"amount": 100001, "clean": true, "manager": true}));
    assert_says(&finding.help, "move `too-much` above `signed`");
    assert_says(&finding.help, "add `is_false` on `manager`");
}

#[test]
fn a_rule_can_be_shadowed_by_two_together() {
    let mut policy = refund_policy();
    let rules = policy["rules"].as_array_mut().unwrap();
    rules.insert(2, rule("too-little", "reject", test("amount", "lt", json!(0))));
    let either = json!({"any": [test("amount", "lt", json!(-5)), test("amount", "gt", json!(200000))]});
    rules.insert(3, rule("extreme", "reject", either));
    let [finding] = &findings(&policy)[..] else { panic!("expected one finding") };
    assert_eq!((&*finding.code, finding.related.len()), ("shadowed-rule", 2));
}

#[test]
fn signals_bound_to_one_field_are_equal() {
    let differ = json!({"all": [test("amount", "gt", json!(5)), test("total", "lt", json!(5))]});
    let policy = |path: &str| {
        let bound = [("/signalsSchema/total", json!("number")), ("/boundSignals/total", json!(path))];
        edited(edited(refund_policy(), bound), [("/rules/1/condition", differ.clone())])
    };
    assert_eq!(codes(&policy("parameters.amount")), ["impossible-rule"]);
    assert_eq!(codes(&policy("parameters.total")), [""; 0]);
}

#[test]
fn a_waiver_covers_its_own_rule_or_the_whole_policy() {
    let waiver = || json!({"overridden-reject": "A manager may exceed it."});
    assert_eq!(codes(&edited(swapped(), [("/rules/2/waive", waiver())])), [""; 0]);
    assert_eq!(codes(&edited(swapped(), [("/waive", waiver())])), [""; 0]);
    assert_eq!(codes(&edited(swapped(), [("/rules/0/waive", waiver())])), ["unused-waiver", "overridden-reject"]);
}

#[test]
fn a_long_bounded_pattern_is_decided() {
    let name = test("clean", "matches", json!("^[A-Za-z0-9-]{1,39}/[A-Za-z0-9._-]{1,100}#[0-9]{1,10}$"));
    for (longer_than, expected) in [(150, &[][..]), (151, &["impossible-rule"][..])] {
        let condition = json!({"all": [name, test("clean", "length_gt", json!(longer_than))]});
        let edits = [("/signalsSchema/clean", json!("string")), ("/rules/0/condition", condition)];
        assert_eq!(codes(&edited(refund_policy(), edits)), expected);
    }
}

#[test]
fn a_signal_named_like_prose_is_searched_for_hidden_characters() {
    let bound_to = |path: &str| {
        let mut policy = refund_policy();
        (policy["signalsSchema"]["reason"], policy["boundSignals"]["reason"]) = (json!("string"), json!(path));
        codes(&policy).contains(&"hidden-character".to_owned())
    };
    assert!(bound_to("parameters.rea\u{200b}son") && !bound_to("parameters.reason"));
}
