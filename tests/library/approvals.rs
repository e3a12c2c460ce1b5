//! When an approval is valid, and that it is spent once.

use countersign::approval::Grant;
use countersign::governance::{ChainEnd, Change};
use countersign::time::{DAY, Duration, Time};
use serde_json::{Value, json};

use crate::common::*;
use crate::world::*;

/// The verdict on a refund of 1500 whose approval had these edits before it was signed.
fn with_payload<const N: usize>(world: &World, edits: [(&str, Value); N]) -> String {
    let request = refund("A-1", 1500);
    world.verdict(&carrying(&request, approval(edited(payload("priya", &request, world.now), edits))))
}

fn quorum_of_two() -> World {
    let mut world = World::under(&edited(refund_policy(), [("/approvalSignals/manager/quorum", json!(2))]));
    world.change(trust("omar", &[REFUND]));
    world
}

#[test]
fn a_claim_alone_approves_nothing() {
    let (world, request) = (World::refunds(), refund("A-1", 1500));
    assert_eq!(world.verdict(&edited(request.clone(), [("/signals/manager", json!(true))])), "missing");
    for (artifact, code) in
        [(json!(null), "missing"), (json!([]), "missing"), (json!({}), "malformed"), (json!(true), "malformed")]
    {
        assert_eq!(world.verdict(&carrying(&request, artifact)), code);
    }
}

#[test]
fn each_fault_of_a_payload_has_its_code() {
    let (world, at) = (World::refunds(), |milliseconds: i64| json!(Time(START.0 + milliseconds)));
    for (pointer, value, code) in [
        ("/version", json!(1), "signed"),
        ("/version", json!(2), "malformed"),
        ("/nonce", json!(""), "malformed"),
        ("/extra", json!(1), "malformed"),
        ("/constraints", json!({"region": "eu"}), "malformed"),
        ("/constraints", json!({"intentHash": null}), "malformed"),
        ("/issuer/keyId", json!("priya-2"), "untrusted"),
        ("/issuer/approverId", json!("Priya"), "untrusted"),
        ("/issuer", json!({"approverId": "asha", "keyId": "asha-1"}), "not-permitted"),
        ("/expiresAt", at(0), "expired"),
        ("/expiresAt", at(1), "signed"),
        ("/expiresAt", at(DAY.0), "signed"),
        ("/expiresAt", at(DAY.0 + 1), "too-long"),
        ("/issuedAt", at(30_000), "signed"),
        ("/issuedAt", at(60_000), "signed"),
        ("/issuedAt", at(60_001), "not-yet-valid"),
        ("/capability", json!("paytm:payout"), "wrong-capability"),
        ("/resourceId", json!("A-2"), "wrong-resource"),
        ("/scope/value", json!(1499.99), "not-covered"),
        ("/scope/field", json!("resourceId"), "not-covered"),
        ("/constraints", json!({"intentHash": hash(&refund("A-1", 1500)["intent"])}), "signed"),
        ("/constraints", json!({"intentHash": hash(&refund("A-1", 1499)["intent"])}), "wrong-request"),
        ("/constraints", json!({"gate": gate("first").gate_key().id()}), "signed"),
        ("/constraints", json!({"gate": gate("other").gate_key().id()}), "wrong-request"),
    ] {
        assert_eq!(with_payload(&world, [(pointer, value.clone())]), code, "{pointer} = {value}");
    }
    assert_eq!(with_payload(&world, [("/issuedAt", at(5)), ("/expiresAt", at(5))]), "malformed");
}

#[test]
fn a_clock_ten_minutes_ahead_is_refused_with_both_times() {
    let decision = World::refunds().eval(&signed(&refund("A-1", 1), START + Duration::seconds(600)));
    assert_says(&decision["reason"], "issued at 2027-01-02T09:40:00.000Z, but it is only 2027-01-02T09:30:00.000Z");
}

#[test]
fn an_approval_altered_after_signing_is_refused() {
    let (world, request) = (World::refunds(), signed(&refund("A-1", 1500), START));
    let other = approval(payload("asha", &request, START));
    for (pointer, value) in [
        ("payload/scope/value", json!(9999)),
        ("signature/keyId", json!("priya-2")),
        ("signature/value", other["signature"]["value"].clone()),
    ] {
        let altered = edited(request.clone(), [(&*format!("/signals/approvalArtifact/{pointer}"), value)]);
        assert_eq!(world.verdict(&altered), "bad-signature", "{pointer}");
    }
}

#[test]
fn a_scope_covers_the_value_in_the_intent() {
    let world = World::refunds();
    for (comparator, bound, covered, not_covered) in [
        ("eq", json!(10), vec![10.0], vec![9.0, 11.0]),
        ("lte", json!(10), vec![0.0, 10.0], vec![-0.01, 10.01]),
        ("lt", json!(10), vec![0.0, 9.99], vec![-0.01, 10.0]),
        ("gte", json!(10), vec![10.0, 11.0], vec![9.99]),
        ("gt", json!(10), vec![10.01], vec![9.0, 10.0]),
        ("between", json!({"min": -1, "max": 10}), vec![-1.0, 10.0], vec![-2.0, 11.0]),
        ("between", json!({"max": 10}), vec![], vec![5.0]),
        ("lte", json!("10"), vec![], vec![5.0]),
    ] {
        for (amounts, code) in [(covered, "signed"), (not_covered, "not-covered")] {
            for request in amounts.into_iter().map(|amount| refund("A-1", amount)) {
                let edits = [("/scope/comparator", json!(comparator)), ("/scope/value", bound.clone())];
                let artifact = approval(edited(payload("priya", &request, START), edits));
                assert_eq!(world.verdict(&carrying(&request, artifact)), code, "{comparator} {bound}: {request}");
            }
        }
    }
}

#[test]
fn a_text_or_a_bare_resource_is_covered_only_by_eq() {
    let scope = |field: &str, comparator: &str, value: &str| {
        [("/scope", json!({"field": field, "comparator": comparator, "value": value}))]
    };
    let on_text =
        World::under(&edited(refund_policy(), [("/approvalSignals/manager/value", json!("parameters.orderId"))]));
    assert_eq!(with_payload(&on_text, scope("value", "eq", "A-1")), "signed");
    assert_eq!(with_payload(&on_text, scope("value", "eq", "A-2")), "not-covered");
    assert_eq!(with_payload(&on_text, scope("value", "lte", "A-1")), "not-covered");
    let on_resource = World::under(&edited(refund_policy(), [("/approvalSignals/manager/value", gone())]));
    assert_eq!(with_payload(&on_resource, scope("resourceId", "eq", "A-1")), "signed");
    assert_eq!(with_payload(&on_resource, []), "not-covered");
}

#[test]
fn a_resource_that_is_a_number_is_compared_as_its_text() {
    let (world, approved) = (World::refunds(), signed(&refund("7", 1), START));
    for (order, code) in [
        (json!(7), "signed"),
        (json!(7.5), "wrong-resource"),
        (json!([7]), "wrong-resource"),
        (gone(), "wrong-resource"),
    ] {
        assert_eq!(world.verdict(&edited(approved.clone(), [("/intent/parameters/orderId", order)])), code);
    }
    assert_eq!(world.verdict(&signed(&refund("", 1), START)), "wrong-resource");
}

#[test]
fn an_exact_declaration_takes_only_an_approval_of_the_whole_intent() {
    let world = World::under(&edited(refund_policy(), [("/approvalSignals/manager/exact", json!(true))]));
    let exact = json!({"intentHash": hash(&refund("A-1", 1500)["intent"])});
    assert_eq!(with_payload(&world, []), "wrong-request");
    assert_eq!(with_payload(&world, [("/constraints", exact)]), "signed");
}

#[test]
fn a_key_signs_only_within_its_grants() {
    let mut world = World::refunds();
    for (grants, code) in [
        (&["paytm:*"][..], "signed"),
        (&["paytm:refund,signal=manager,max=1500"], "signed"),
        (&["paytm:refund,max=1", "paytm:refund,max=2000"], "signed"),
        (&["paytm:refund,max=1499"], "not-permitted"),
        (&["paytm:refund,signal=director"], "not-permitted"),
        (&["paytm:refunds", "pay:*", "paytmx:*"], "not-permitted"),
        (&["admin"], "not-permitted"),
    ] {
        world.change(trust("priya", grants));
        assert_eq!(with_payload(&world, []), code, "{grants:?}");
    }
}

#[test]
fn a_grant_with_a_maximum_covers_no_request_without_an_amount() {
    let mut world = World::under(&edited(refund_policy(), [("/approvalSignals/manager/value", gone())]));
    world.change(trust("priya", &["paytm:refund,max=9999"]));
    let scope = json!({"field": "resourceId", "comparator": "eq", "value": "A-1"});
    assert_eq!(with_payload(&world, [("/scope", scope)]), "not-permitted");
}

#[test]
fn a_grant_that_could_be_misread_is_refused() {
    let text = "paytm:refund,signal=manager,max=19.99";
    assert_eq!(text.parse::<Grant>().unwrap().to_string(), text);
    for text in
        ["*", "paytm:ref*", "a:b,max=1,500", "a:b,max=-1", "a:b,max=1,max=2", "a:b,signal=", "a:b,signal=x,signal=y"]
    {
        assert!(text.parse::<Grant>().is_err(), "{text}");
    }
}

#[test]
fn revoking_refuses_what_the_key_signed_before() {
    let (mut world, request) = (World::refunds(), signed(&refund("A-1", 1500), START));
    world.change(revoke("priya"));
    assert_eq!(world.verdict(&request), "revoked");
}

#[test]
fn an_approval_is_spent_by_an_approved_decision_only_and_once() {
    let (mut world, request) = (World::refunds(), signed(&refund("A-1", 1500), START));
    assert_eq!(verdict(&world.decide(&edited(request.clone(), [("/signals/clean", json!(false))]))), "fraud");
    let id = &request["signals"]["approvalArtifact"]["payload"]["approvalId"];
    assert_eq!(
        world.decide(&request)["approvedBy"],
        json!([{"approverId": "priya", "keyId": "priya-1", "approvalId": id}])
    );
    assert_eq!(verdict(&world.decide(&request)), "already-used");
    assert_eq!(world.submit(&refund("A-1", 1500)), "signed");
}

#[test]
fn two_answers_to_one_refusal_make_one_action() {
    let (mut world, request) = (World::refunds(), refund("A-1", 1500));
    for (refusal, code) in [("r-1", "signed"), ("r-1", "already-used"), ("r-2", "signed")] {
        let answer = edited(payload("priya", &request, START), [("/constraints", json!({"refusal": refusal}))]);
        assert_eq!(verdict(&world.decide(&carrying(&request, approval(answer)))), code);
    }
}

#[test]
fn a_new_gate_refuses_what_the_old_one_may_have_spent() {
    let (mut world, key) = (World::refunds(), gate("second").gate_key());
    world.change(Change::Gate { gate: key.clone().into(), previous: ChainEnd::Lost });
    world.now = START + MINUTE;
    assert_eq!(with_payload(&world, []), "predates-gate");
    assert_eq!(with_payload(&world, [("/constraints", json!({"gate": key.id()}))]), "signed");
    world.now = world.now + Duration(1);
    assert_eq!(with_payload(&world, []), "signed");
}

#[test]
fn a_quorum_counts_each_person_once() {
    let (mut world, request) = (quorum_of_two(), refund("A-1", 1500));
    let by = |person: &str| approval(payload(person, &request, START));
    let (priya, omar) = (by("priya"), by("omar"));
    for (artifact, codes) in [
        (priya.clone(), "quorum"),
        (json!([priya]), "quorum"),
        (json!([priya, priya]), "already-used quorum"),
        (json!([priya, by("priya"), by("priya")]), "quorum"),
        (json!([priya, by("nobody")]), "untrusted quorum"),
        (json!([priya, omar, by("nobody")]), "untrusted"),
        (json!(vec![&priya; 65]), "malformed quorum"),
        (json!([priya, omar]), "signed"),
        (json!([by("priya"), omar]), "already-used quorum"),
    ] {
        assert_eq!(verdict(&world.decide(&carrying(&request, artifact))), codes);
    }
    assert_eq!(World::refunds().verdict(&carrying(&request, json!([by("priya")]))), "malformed");
}

#[test]
fn two_signals_for_one_resource_need_two_people() {
    let both = |resource: &str| {
        let director = json!({"resourceId": resource, "value": "parameters.amount", "artifact": "second"});
        let mut world = World::under(&edited(
            refund_policy(),
            [
                ("/signalsSchema/director", json!("boolean")),
                ("/approvalSignals/director", director),
                ("/rules/2/condition", json!({"all": [is_true("manager"), is_true("director")]})),
            ],
        ));
        world.change(trust("omar", &[REFUND]));
        world
    };
    let request = signed(&edited(refund("A-1", 1500), [("/intent/target", json!("shop"))]), START);
    let with =
        |second: Value| edited(request.clone(), [("/signals/director", json!(true)), ("/signals/second", second)]);
    let same = both("parameters.orderId");
    assert_eq!(same.verdict(&with(request["signals"]["approvalArtifact"].clone())), "already-used");
    assert_eq!(same.verdict(&with(approval(payload("priya", &request, START)))), "quorum");
    assert_eq!(same.verdict(&with(approval(payload("omar", &request, START)))), "signed");
    let for_shop = edited(payload("priya", &request, START), [("/resourceId", json!("shop"))]);
    assert_eq!(both("target").verdict(&with(approval(for_shop))), "signed");
}
