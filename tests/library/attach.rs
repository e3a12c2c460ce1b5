//! Putting approvals from files into a request.

use countersign::decision::{Attachments, OfferedApproval};
use countersign::json::{self, Arena};
use serde_json::{Value, json};

use crate::common::*;
use crate::world::*;

/// Priya may sign as the manager, Omar as the director, and Lena as either.
pub fn tiered_world() -> World {
    let mut policy = edited(
        refund_policy(),
        [
            ("/signalsSchema/director", json!("boolean")),
            (
                "/approvalSignals/director",
                json!({"resourceId": "parameters.orderId", "value": "parameters.amount", "artifact": "second"}),
            ),
        ],
    );
    policy["rules"].as_array_mut().unwrap().insert(3, rule("directed", "approve", is_true("director")));
    let mut world = World::under(&policy);
    world.change(trust("priya", &["paytm:refund,signal=manager,max=2000"]));
    world.change(trust("omar", &["paytm:refund,signal=director"]));
    world.change(trust("lena", &[REFUND]));
    world
}

fn attach(world: &World, value: &Value, offered: &[(Option<&str>, &Value)]) -> Result<Value, String> {
    let arena = Arena::new();
    let approvals = offered
        .iter()
        .map(|(signal, value)| OfferedApproval { signal: *signal, value: json::Value::view(value, &arena) });
    let attachments = Attachments { approvals: approvals.collect(), attestations: Vec::new() };
    let attached = attachments.attach(request(value, &arena), &world.context(&arena), &arena);
    attached.map(|request| request.whole.to_owned_json()).map_err(|error| error.to_string())
}

#[test]
fn an_approval_goes_to_the_signal_that_it_and_its_keys_grants_fit() {
    let (mut world, request) = (tiered_world(), refund("A", 1500));
    let by = |person: &str| approval(payload(person, &request, START));
    let verdict = |world: &World, signal: Option<&str>, approval: Value| {
        attach(world, &request, &[(signal, &approval)]).map_or_else(|error| error, |request| world.verdict(&request))
    };
    assert_eq!(verdict(&world, None, by("priya")), "signed");
    assert_eq!(verdict(&world, None, by("omar")), "directed");
    assert_eq!(verdict(&world, Some("director"), by("lena")), "directed");
    assert_eq!(verdict(&world, Some("director"), by("priya")), "not-permitted");
    assert_says(verdict(&world, None, by("lena")), "could be for `director` or `manager`");
    assert_says(verdict(&world, Some("clean"), by("lena")), "not an approval signal");
    assert_says(verdict(&world, None, approval(payload("lena", &refund("B", 1500), START))), "fit no approval signal");
    world.change(revoke("priya"));
    assert_says(verdict(&world, None, by("priya")), "could be for");
}

#[test]
fn with_one_signal_the_decision_says_what_is_wrong_with_an_approval() {
    let (world, request) = (World::refunds(), refund("A", 1500));
    let other = approval(payload("priya", &refund("B", 1500), START));
    assert_eq!(world.verdict(&attach(&world, &request, &[(None, &other)]).unwrap()), "wrong-resource");
    assert_says(attach(&world, &request, &[(None, &other), (None, &other)]).unwrap_err(), "carries only one");
}

#[test]
fn an_approval_joins_the_valid_ones_of_a_quorum() {
    let mut world = World::under(&edited(refund_policy(), [("/approvalSignals/manager/quorum", json!(2))]));
    world.change(trust("omar", &[REFUND]));
    let request = refund("A", 1500);
    let [priya, again, omar, nobody] =
        ["priya", "priya", "omar", "nobody"].map(|person| approval(payload(person, &request, START)));
    let carried = |had: Value, offered: &[(Option<&str>, &Value)]| {
        attach(&world, &carrying(&request, had), offered).unwrap()["signals"]["approvalArtifact"].take()
    };
    assert_eq!(carried(json!([]), &[(None, &priya), (None, &omar)]), json!([priya, omar]));
    assert_eq!(carried(json!([nobody, priya, again]), &[(None, &omar)]), json!([priya, omar]));
    assert_eq!(carried(json!([priya]), &[(None, &again)]), json!([again]));
}

#[test]
fn attestations_join_those_that_the_request_has() {
    let (world, value, arena) = (World::new(), edited(refund("A", 1), [("/attestations", json!([1]))]), Arena::new());
    let attachments = Attachments { approvals: Vec::new(), attestations: vec![json::Value::Number(2.0)] };
    let attached = attachments.attach(request(&value, &arena), &world.context(&arena), &arena).unwrap();
    assert_eq!(attached.whole.to_owned_json(), edited(value.clone(), [("/attestations", json!([1, 2]))]));
}

#[test]
fn without_a_quorum_an_approval_replaces_the_one_that_the_request_has() {
    let (mut world, request) = (World::refunds(), refund("A", 1500));
    world.change(trust("omar", &[REFUND]));
    let [priya, omar] = ["priya", "omar"].map(|person| approval(payload(person, &request, START)));
    let attached = attach(&world, &carrying(&request, priya), &[(None, &omar)]).unwrap();
    assert_eq!(attached["signals"]["approvalArtifact"], omar);
}
