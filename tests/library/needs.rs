//! Which signatures a refusal asks for.

use countersign::decision::{Context, decide};
use countersign::json::Arena;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::common::*;
use crate::world::*;

const SIGNALS: [&str; 4] = ["a", "b", "c", "d"];

/// Rules over four approval signals, each with an artifact of its own.
fn policy_of(mut rules: Vec<Value>) -> Value {
    let mut policy = edited(refund_policy(), [("/approvalSignals", json!({})), ("/signalsSchema/manager", gone())]);
    for name in SIGNALS {
        policy["signalsSchema"][name] = json!("boolean");
        policy["approvalSignals"][name] =
            json!({"resourceId": "parameters.orderId", "artifact": format!("{name}-approval")});
    }
    rules.push(rule("rest", "reject", json!({"any": SIGNALS.map(is_true)})));
    edited(policy, [("/rules", json!(rules))])
}

fn approve(id: &str, signals: &[&str]) -> Value {
    rule(id, "approve", json!({"all": signals.iter().copied().map(is_true).collect::<Vec<_>>()}))
}

fn needed(world: &World, request: &Value) -> String {
    world.eval(request)["needs"].as_array().into_iter().flatten().map(|need| need["signal"].as_str().unwrap()).collect()
}

#[test]
fn no_signature_is_asked_for_where_none_would_help() {
    let world = World::refunds();
    assert_eq!(needed(&world, &refund("A", 100000)), "manager");
    assert_eq!(needed(&world, &refund("A", 100001)), "");
    assert_eq!(needed(&world, &edited(refund("A", 1), [("/signals/clean", json!(false))])), "");
    assert_eq!(needed(&world, &edited(refund("A", 1), [("/intent/parameters/orderId", gone())])), "");
}

#[test]
fn the_smallest_set_is_asked_for_and_on_a_tie_the_earliest() {
    for (rules, expected) in [
        (vec![approve("r1", &["a", "b"]), approve("r2", &["d"]), approve("r3", &["c"])], "d"),
        (vec![approve("r1", &["c", "d"]), approve("r2", &["a", "b"])], "cd"),
        (vec![rule("r0", "reject", is_false("b")), approve("r1", &["a"])], "ab"),
        (vec![rule("r0", "reject", is_true("a")), approve("r1", &["a"]), approve("r2", &["b", "c"])], "bc"),
    ] {
        assert_eq!(needed(&World::under(&policy_of(rules)), &refund("A", 1)), expected);
    }
}

#[test]
fn a_set_that_the_request_could_not_carry_or_name_is_passed_over() {
    let policy = policy_of(vec![approve("r1", &["a", "b"]), approve("r2", &["c", "d"])]);
    for edit in
        [("/approvalSignals/b/artifact", json!("a-approval")), ("/approvalSignals/b/resourceId", json!("target"))]
    {
        assert_eq!(needed(&World::under(&edited(policy.clone(), [edit])), &refund("A", 1)), "cd");
    }
}

#[test]
fn a_claim_without_a_valid_approval_is_still_needed() {
    let world = World::under(&policy_of(vec![approve("r1", &["a", "b"])]));
    let claims_a = edited(refund("A", 1), [("/signals/a", json!(true))]);
    assert_eq!(needed(&world, &claims_a), "ab");
    let scope = json!({"field": "resourceId", "comparator": "eq", "value": "A"});
    let artifact = approval(edited(payload("priya", &claims_a, START), [("/scope", scope)]));
    let has_a = edited(claims_a, [("/signals/a-approval", artifact)]);
    assert_eq!(needed(&world, &has_a), "b");
    assert_eq!(needed(&world, &edited(has_a, [("/signals/b", json!(true))])), "b");
}

#[test]
fn claims_that_share_an_artifact_ask_for_nothing() {
    let policy = policy_of(vec![approve("r1", &["a"])]);
    let world = World::under(&edited(policy, [("/approvalSignals/b/artifact", json!("a-approval"))]));
    let claims_a = edited(refund("A", 1), [("/signals/a", json!(true))]);
    assert_eq!(needed(&world, &claims_a), "a");
    assert_eq!(needed(&world, &edited(claims_a, [("/signals/b", json!(true))])), "");
}

#[test]
fn a_need_says_all_that_its_declaration_asks() {
    let declaration = json!({"resourceId": "parameters.orderId", "artifact": "board", "quorum": 2, "exact": true});
    let world = World::under(&edited(refund_policy(), [("/approvalSignals/manager", declaration)]));
    let need = json!({"signal": "manager", "capability": REFUND, "resourceId": "A", "artifact": "board", "quorum": 2, "exact": true});
    assert_eq!(world.eval(&refund("A", 1))["needs"], json!([need]));
}

fn random_rules() -> impl Strategy<Value = Vec<Value>> {
    let signal = || prop::sample::select(&SIGNALS[..]);
    let literal =
        (signal(), any::<bool>()).prop_map(|(name, truth)| if truth { is_true(name) } else { is_false(name) });
    let part = (prop::sample::select(&["all", "any"][..]), prop::collection::vec(literal, 1..4));
    prop::collection::vec((part, prop::option::of(signal())), 1..6).prop_map(|rules| {
        let each = rules.into_iter().enumerate().map(|(at, ((kind, parts), gate))| match gate {
            Some(gate) => rule(&format!("r{at}"), "approve", json!({"all": [is_true(gate), {kind: parts}]})),
            None => rule(&format!("r{at}"), "reject", json!({kind: parts})),
        });
        each.collect()
    })
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn what_is_asked_for_is_as_small_as_any_set_that_would_do(rules in random_rules()) {
        let (policy, world, arena) = (load(&policy_of(rules)), World::founded(&["asha", "ravi"], 1), Arena::new());
        let cx = Context { policy: Some(&policy), assume_signed: true, ..world.context(&arena) };
        let decide_with = |set: u32| {
            let mut value = refund("A", 1);
            SIGNALS.iter().enumerate().for_each(|(at, name)| value["signals"][name] = json!(set >> at & 1 == 1));
            let decision = decide(&request(&value, &arena), &cx).unwrap();
            let needs = decision.needs.iter().map(|need| 1 << SIGNALS.iter().position(|it| *it == need.signal).unwrap());
            (decision.is_approved(), needs.sum::<u32>())
        };
        let (asked, enough): (u32, Vec<u32>) = (decide_with(0).1, (0..16).filter(|set| decide_with(*set).0).collect());
        prop_assert_eq!(asked.count_ones(), enough.iter().map(|set| set.count_ones()).min().unwrap_or(0));
        prop_assert!(enough.is_empty() || enough.contains(&asked));
    }
}
