//! The checks of a decision in their order, and the second check at release.

use countersign::decision::{Context, Request, check_release, decide};
use countersign::json::{self, Arena};
use countersign::signing::Signer;
use countersign::time::{Duration, Time};
use serde_json::{Value, json};

use crate::attestations::{attestation, attested_policy};
use crate::common::*;
use crate::world::*;

#[test]
fn a_refusal_by_the_rules_says_what_was_tried_and_what_is_needed() {
    let expected = json!({
        "outcome": "REJECTED", "reason": "Because unsigned.", "matchedRuleId": "unsigned", "evaluatedRules": 4,
        "matchedPath": ["fraud", "too-much", "signed", "unsigned"],
        "policy": {"name": "refund", "version": "1.0.0", "contentHash": hash(&refund_policy())},
        "needs": [{"signal": "manager", "capability": REFUND, "resourceId": "A-1", "value": 1500}],
    });
    assert_eq!(World::refunds().eval(&refund("A-1", 1500)), expected);
}

#[test]
fn an_approval_names_its_rule_and_those_before_it() {
    let decision = World::refunds().eval(&signed(&refund("A-1", 1500), START));
    assert_eq!([&decision["outcome"], &decision["reason"]], ["APPROVED", "Because signed."]);
    assert_eq!(decision["matchedPath"], json!(["fraud", "too-much", "signed"]));
}

#[test]
fn with_every_check_failing_they_refuse_in_order() {
    let extra = [
        ("/limits", json!([{"id": "fees", "sum": "parameters.fee", "window": "1h", "max": 1}])),
        ("/signalsSchema/risk", json!("number")),
        ("/unboundSignalReasons", json!({"risk": "The agent's word."})),
        ("/rules/1", rule("risky", "reject", test("risk", "gt", json!(5)))),
    ];
    let mut world = World::under(&edited(attested_policy(), extra));
    world.change(source("orders", Some("orders")));
    let mut request = edited(
        signed(&refund("A-1", 1500), START),
        [
            ("/businessTransactionId", json!("t-1")),
            ("/attestations", json!([attestation("orders", [])])),
            ("/signals/risk", json!(1)),
            ("/intent/parameters/fee", json!(0)),
        ],
    );
    assert_eq!(verdict(&world.decide(&request)), "signed");
    request = signed(&request, START);
    for (pointer, value, id) in [
        ("/signals/undeclared", json!(null), "duplicate-transaction"),
        ("/intent/parameters/fee", json!(2), "limit-exceeded"),
        ("/signals/approvalArtifact", gone(), "signal-state-verification-violation"),
        ("/signals/risk", json!(6), "risky"),
        ("/signals/risk", gone(), "missing-fact"),
        ("/signals/manager", json!("true"), "signal-type-violation"),
        ("/attestations", gone(), "business-validation-missing-data"),
        ("/signals/amount", json!(15), "signal-intent-binding-violation"),
        ("/policy/version", json!("0.9.0"), "capability-policy-binding-violation"),
    ] {
        request = edited(request, [(pointer, value)]);
        let decision = world.eval(&request);
        assert_eq!([&decision["outcome"], &decision["matchedRuleId"]], ["REJECTED", id]);
        assert_eq!(decision["evaluatedRules"], if id == "risky" { 2 } else { 0 }, "{id}");
        assert_eq!(decision.get("needs"), None, "{id}");
    }
}

#[test]
fn the_agent_cannot_choose_its_policy() {
    let (world, request) = (World::refunds(), signed(&refund("A-1", 1), START));
    let other = world.eval(&edited(request.clone(), [("/policy/name", json!("lenient"))]));
    assert_eq!(other["reason"], "`paytm:refund` is governed by `refund 1.0.0`, not `lenient 1.0.0`.");
    assert_eq!(other["policy"], json!({"name": "lenient", "version": "1.0.0"}));
    assert_says(&world.eval(&edited(request, [("/intent/action", json!("paytm:payout"))]))["reason"], "not bound");
}

#[test]
fn neither_a_wrong_type_nor_a_fact_left_out_gets_round_a_reject_rule() {
    let (world, request) = (World::refunds(), signed(&refund("A-1", 150000), START));
    let amount = |value: Value| {
        edited(request.clone(), [("/signals/amount", value.clone()), ("/intent/parameters/amount", value)])
    };
    assert_eq!(world.verdict(&request), "too-much");
    assert_eq!(world.eval(&amount(json!("150000")))["reason"], "The signal `amount` must be a number, not a string.");
    assert_eq!(world.verdict(&amount(json!(null))), "signal-type-violation");
    assert_eq!(world.verdict(&amount(gone())), "missing-fact");
    assert_eq!(
        world.verdict(&edited(request.clone(), [("/signals/amount", gone())])),
        "signal-intent-binding-violation"
    );
}

#[test]
fn a_signal_that_no_rule_reads_may_be_absent() {
    let policy =
        edited(refund_policy(), [("/signalsSchema/note", json!("string")), ("/boundSignals/note", json!("target"))]);
    assert_eq!(World::under(&policy).verdict(&signed(&refund("A-1", 1), START)), "signed");
}

#[test]
fn no_matching_rule_refuses() {
    let mut policy = refund_policy();
    policy["rules"].as_array_mut().unwrap().pop();
    let decision = World::under(&policy).eval(&refund("A-1", 1));
    assert_eq!([&decision["matchedRuleId"], &decision["reason"]], ["none", "No rule matches this request."]);
    assert_eq!(decision["evaluatedRules"], 3);
}

#[test]
fn only_an_approved_request_uses_up_its_transaction_id() {
    let mut world = World::refunds();
    let request = |id: &str| edited(refund("A-1", 1), [("/businessTransactionId", json!(id))]);
    assert_eq!(verdict(&world.decide(&request("t-1"))), "unsigned");
    assert_eq!(
        ["t-1", "t-1", "t-2"].map(|id| world.submit(&request(id))),
        ["signed", "duplicate-transaction", "signed"]
    );
}

#[test]
fn a_request_of_the_wrong_shape_is_an_error_that_names_the_field() {
    for (request, cause) in [
        (json!([]), "a request is an object, not an array"),
        (json!({}), "has no `intent`"),
        (json!({"intent": {}}), "has no `intent.action`"),
        (edited(refund("A", 1), [("/intent/target", json!(1))]), "`intent.target` must be a string, not a number"),
        (edited(refund("A", 1), [("/intent/parameters", json!([]))]), "`intent.parameters` must be an object"),
        (edited(refund("A", 1), [("/policy/version", gone())]), "has no `policy.version`"),
        (edited(refund("A", 1), [("/businessTransactionId", json!(7))]), "`businessTransactionId` must be a string"),
        (edited(refund("A", 1), [("/attestations", json!({}))]), "`attestations` must be an array"),
    ] {
        assert_says(Request::read(json::Value::view(&request, &Arena::new())).unwrap_err(), cause);
    }
}

#[test]
fn an_explanation_shows_each_condition_tried_and_what_it_saw() {
    let either = json!({"any": [is_false("clean"), test("amount", "lt", json!(0))]});
    let world = World::under(&edited(refund_policy(), [("/rules/0/condition", either)]));
    let (value, arena) = (refund("A-1", 100001), Arena::new());
    let decision = decide(&request(&value, &arena), &world.context(&arena)).unwrap();
    let expected = json!([
        {"rule": "fraud", "action": "reject", "matched": false, "conditions": [
            {"depth": 0, "condition": "any of", "holds": false},
            {"depth": 1, "condition": "clean is_false", "holds": false, "saw": true},
            {"depth": 1, "condition": "amount lt 0", "holds": false, "saw": 100001}]},
        {"rule": "too-much", "action": "reject", "matched": true, "conditions": [
            {"depth": 0, "condition": "amount gt 100000", "holds": true, "saw": 100001}]},
    ]);
    assert_eq!(json!(decision.explain()), expected);
}

#[test]
fn a_dry_run_can_take_approvals_and_sourced_signals_as_claimed() {
    let (world, policy, arena) = (World::new(), load(&attested_policy()), Arena::new());
    let claimed = edited(refund("A-1", 1), [("/signals/manager", json!(true))]);
    let cx = Context { policy: Some(&policy), assume_signed: true, ..world.context(&arena) };
    assert!(decide(&request(&claimed, &arena), &cx).unwrap().is_approved());
}

/// The signed release of a request that was approved at the start, or why there is none.
fn release(world: &World, value: &Value) -> Result<Value, String> {
    let arena = Arena::new();
    let request = request(value, &arena);
    let release = check_release(&request, START, &hash(&refund_policy()), &world.context(&arena));
    Ok(release.map_err(|error| error.to_string())?.sign(&request, "d-1", world.now, &gate("first"), "g-1").unwrap())
}

#[test]
fn a_release_follows_its_decision_within_120_seconds() {
    let (mut world, request) = (World::refunds(), signed(&refund("A-1", 1), START));
    for (later, is_allowed) in [(-1, false), (0, true), (120_000, true), (120_001, false)] {
        world.now = Time(START.0 + later);
        assert_eq!(release(&world, &request).is_ok(), is_allowed, "{later}");
    }
}

#[test]
fn a_release_is_refused_once_its_approver_or_its_policy_has_gone() {
    let request = signed(&refund("A-1", 1), START);
    let next = edited(refund_policy(), [("/policyVersion", json!("1.1.0"))]);
    for (change, cause) in
        [(revoke("priya"), "has been revoked"), (publish(&next), "governed by"), (bind(None, None), "not bound")]
    {
        let mut world = World::refunds();
        world.change(change);
        assert_says(release(&world, &request).unwrap_err(), cause);
    }
    let same_name = World::under(&edited(refund_policy(), [("/description", json!("Other content."))]));
    assert_says(release(&same_name, &request).unwrap_err(), "no longer in effect");
}

#[test]
fn a_release_is_signed_for_its_audience_for_a_minute() {
    let (mut world, request) = (World::refunds(), signed(&refund("A-1", 1), START));
    let message = release(&world, &request).unwrap();
    let expected = json!({
        "version": 1, "connectorId": "ext-paytm:refund", "audience": REFUND, "businessTransactionId": "d-1",
        "authorizationId": "d-1", "capability": REFUND, "target": "", "parameters": request["intent"]["parameters"],
        "policy": world.eval(&request)["policy"], "approvedBy": world.eval(&request)["approvedBy"],
        "issuedAt": START, "expiresAt": START + Duration::seconds(60),
    });
    assert_eq!(message["release"], expected);
    assert_eq!(message["signature"]["value"], json!(gate("first").sign(canonical(&expected).as_bytes()).unwrap()));

    world.change(bind(Some("refund"), Some("https://pay.example/refund")));
    let message = release(&world, &edited(request, [("/intent/target", json!("shop"))])).unwrap();
    assert_eq!(
        [&message["release"]["audience"], &message["release"]["target"]],
        ["https://pay.example/refund", "shop"]
    );
}

#[test]
fn decisions_that_one_rule_made_share_their_ruling_and_no_others_do() {
    let mut open_ended = refund_policy();
    open_ended["rules"].as_array_mut().unwrap().pop();
    let (world, arena) = (World::refunds(), Arena::new());
    let policy = load(&open_ended);
    let cx = Context { policy: Some(&policy), ..world.context(&arena) };
    let ruled_by = |value: &Value| decide(&request(value, &arena), &cx).unwrap().ruled_by();
    assert_eq!(ruled_by(&refund("A", 100001)), Some((policy.hash, 2)));
    assert_eq!(ruled_by(&signed(&refund("A", 1), START)), Some((policy.hash, 3)));
    // The first tried as many rules as the approval did, and the second's reason is its own.
    assert_eq!(ruled_by(&refund("A", 1)), None);
    assert_eq!(ruled_by(&edited(refund("A", 1), [("/signals/clean", gone())])), None);
}
