//! What a checker is shown before signing.

use countersign::governance::{ChainEnd, Change, Standing, vet};
use countersign::policy::Action;
use serde_json::{Value, json};

use crate::attestations::attested_policy;
use crate::common::*;
use crate::world::*;

fn review(world: &mut World, change: Change) -> Value {
    let proposal = world.propose(change);
    json!(world.state.review(&proposal).unwrap())
}

#[test]
fn a_policy_is_shown_with_its_diff_and_who_can_sign() {
    let mut world = World::refunds();
    world.change(trust("omar", &["paytm:refund,max=50", "paytm:*,max=70"]));
    world.change(trust("lena", &["paytm:refund,signal=other"]));
    world.change(trust("gone", &[REFUND]));
    world.change(revoke("gone"));
    let raised = edited(refund_policy(), [("/policyVersion", json!("2")), ("/rules/1/condition/value", json!(150000))]);
    let proposal = world.propose(Change::of_policy(&load(&raised), Vec::new()));
    let before = json!(world.state.review(&proposal).unwrap());
    let [diff] = &before["diffs"].as_array().unwrap()[..] else { panic!("expected one diff") };
    assert_eq!([&diff["from"], &diff["to"], &diff["verdict"]], ["refund 1.0.0", "refund 2", "looser"]);
    let signers =
        json!([{"signal": "manager", "capability": REFUND, "quorum": 1, "people": ["omar (up to 70)", "priya"]}]);
    assert_eq!((&before["signers"], &before["notes"]), (&signers, &json!([])));
    world.approve("ravi", &proposal).unwrap();
    assert_eq!(json!(world.state.review(&proposal).unwrap()), before);
}

#[test]
fn a_binding_is_compared_with_the_policy_that_it_replaces() {
    let mut world = World::refunds();
    let lenient = edited(refund_policy(), [("/policyId", json!("lenient")), ("/rules/1/condition/value", json!(1e9))]);
    let unbound = world.change(Change::of_policy(&load(&lenient), Vec::new()));
    assert_says(json!(world.state.review(&unbound).unwrap().notes), "No action is bound");
    assert_eq!(review(&mut world, bind(Some("lenient"), None))["diffs"][0]["verdict"], "looser");
    assert_eq!(review(&mut world, bind(Some("refund"), None))["diffs"], json!([]));
}

#[test]
fn what_a_summary_leaves_out_is_in_the_notes() {
    let mut world = World::refunds();
    world.change(bind(Some("refund"), Some("https://pay.example/a")));
    let sourced = edited(attested_policy(), [("/policyVersion", json!("2"))]);
    let crowded = edited(
        refund_policy(),
        [
            ("/policyVersion", json!("2")),
            ("/signalsSchema/director", json!("boolean")),
            ("/approvalSignals/director", json!({"resourceId": "target"})),
            ("/rules/2/condition", json!({"all": [is_true("manager"), is_true("director")]})),
        ],
    );
    let gate = Change::Gate { gate: gate("second").gate_key().into(), previous: ChainEnd::Lost };
    for (change, summary, note) in [
        (trust("priya", &["admin"]), "trust priya/priya-1 as an admin", "would lose: paytm:refund."),
        (trust("meera", &[REFUND]), "trust meera/meera-1 to sign paytm:refund", "would lose: admin."),
        (trust("omar", &["paytm:refnd"]), "trust omar", "no policy governs `paytm:refnd`"),
        (trust("omar", &["paytm:refund,signal=Manager"]), "trust omar", "asks only for `manager`"),
        (revoke("priya"), "revoke every key of priya", "Revoking is final"),
        (bind(None, None), "unbind paytm:refund", "will be refused"),
        (bind(Some("refund"), None), "bind paytm:refund to refund", "no longer go to https://pay.example/a"),
        (publish(&sourced), "put refund 2 in effect for paytm:refund", "`orders` has no key"),
        (publish(&crowded), "put refund 2", "`signed` can never approve"),
        (gate, "the gate", "limits and transaction ids are per gate"),
    ] {
        assert_says(change.summary(), summary);
        assert_says(&review(&mut world, change)["notes"], note);
    }
    assert_eq!(world.state.notes(&trust("priya", &[REFUND, "admin"])).unwrap().len(), 1);
}

#[test]
fn new_content_with_warnings_is_refused_but_approved_content_can_come_back() {
    let (mut world, untidy) = (World::new(), edited(refund_policy(), [("/signalsSchema/spare", json!("number"))]));
    let proposal = world.propose(publish(&untidy));
    let findings = world.state.review(&proposal).unwrap().findings;
    assert_says(vet(&world.state, &load(&untidy), &findings).unwrap_err(), "has warnings: `unused-signal`");
    assert!(vet(&world.state, &load(&refund_policy()), &[]).is_ok());
    world.approve("ravi", &proposal).unwrap();
    assert!(vet(&world.state, &load(&untidy), &findings).is_ok());
}

#[test]
fn a_proposal_has_a_standing() {
    let mut world = World::new();
    let foreign = World::founded(&["asha", "ravi"], 1).propose(trust("omar", &[]));
    let (stale, rejected, pending) =
        (world.propose(trust("omar", &[])), world.propose(revoke("ravi")), world.propose(revoke("meera")));
    let approved = world.change(trust("omar", &[REFUND]));
    world.answer("meera", Action::Reject, &rejected).unwrap();
    let standings = [pending, approved, rejected, stale, foreign].map(|proposal| world.state.standing(&proposal).0);
    assert_eq!(
        standings,
        [Standing::Pending, Standing::Approved, Standing::Rejected, Standing::Stale, Standing::Invalid]
    );
}
