//! Facts that a business system signs for.

use countersign::approval::Observation;
use countersign::json::{self, Arena};
use countersign::signing::Signer;
use countersign::time::Time;
use serde_json::{Value, json};

use crate::common::*;
use crate::world::*;

const INVALID: &str = "business-validation-invalid";
const STALE: &str = "business-validation-validation-expired";
const MISSING: &str = "business-validation-missing-data";

/// `clean` is the order system's word, about this order and amount.
pub fn attested_policy() -> Value {
    let clean = json!({"source": "orders", "claim": "ok", "subject": "parameters.orderId", "parameters": ["amount"]});
    edited(refund_policy(), [("/unboundSignalReasons", gone()), ("/signalSources", json!({"clean": clean}))])
}

pub fn attested_world() -> World {
    let mut world = World::under(&attested_policy());
    world.change(source("orders", Some("orders")));
    world
}

pub fn attestation<const N: usize>(signer: &str, edits: [(&str, Value); N]) -> Value {
    let answer = json!({
        "version": 1, "source": "orders", "claim": "ok", "subject": "A-1", "status": "observed", "value": true,
        "observedAt": START, "parameters": {"amount": 1500},
    });
    let answer = edited(answer, edits);
    let value = key(signer).sign(canonical(&answer).as_bytes()).unwrap();
    json!({"answer": answer, "signature": {"algorithm": "ed25519", "value": value}})
}

/// A signed refund that claims nothing about `clean`.
fn request_with(attestations: Value) -> Value {
    edited(signed(&refund("A-1", 1500), START), [("/signals/clean", gone()), ("/attestations", attestations)])
}

fn at(milliseconds: i64) -> Value {
    json!(Time(START.0 + milliseconds))
}

#[test]
fn an_attestation_must_be_for_this_request_and_fresh() {
    let world = attested_world();
    for (pointer, value, expected) in [
        ("/nonce", json!("n"), "signed"),
        ("/value", json!(false), "fraud"),
        ("/value", json!("yes"), "signal-type-violation"),
        ("/source", json!("billing"), MISSING),
        ("/claim", json!("other"), MISSING),
        ("/subject", json!("A-2"), INVALID),
        ("/parameters", gone(), INVALID),
        ("/parameters/amount", json!(15), INVALID),
        ("/parameters/orderId", json!("A-2"), INVALID),
        ("/status", json!("unavailable"), INVALID),
        ("/version", json!(2), INVALID),
        ("/extra", json!(1), INVALID),
        ("/observedAt", at(60_000), "signed"),
        ("/observedAt", at(60_001), INVALID),
        ("/observedAt", at(-299_999), "signed"),
        ("/observedAt", at(-300_000), STALE),
        ("/validUntil", at(0), STALE),
    ] {
        let request = request_with(json!([attestation("orders", [(pointer, value.clone())])]));
        assert_eq!(world.verdict(&request), expected, "{pointer} = {value}");
    }
    let without_subjects = request_with(json!([attestation("orders", [("/subject", gone())])]));
    assert_eq!(world.verdict(&edited(without_subjects, [("/intent/parameters/orderId", gone())])), INVALID);
}

#[test]
fn only_the_key_that_governance_names_can_attest() {
    let (mut world, good) = (attested_world(), request_with(json!([attestation("orders", [])])));
    assert_eq!(world.verdict(&signed(&refund("A-1", 1500), START)), MISSING);
    assert_eq!(world.verdict(&request_with(json!([attestation("agent", [])]))), INVALID);
    assert_eq!(world.verdict(&edited(good.clone(), [("/signals/clean", json!(true))])), "signed");
    assert_eq!(world.verdict(&edited(good.clone(), [("/signals/clean", json!(false))])), INVALID);
    world.change(source("orders", None));
    assert_eq!(world.verdict(&good), INVALID);
}

#[test]
fn the_newest_valid_attestation_counts() {
    let said = |value: bool, time: i64| attestation("orders", [("/value", json!(value)), ("/observedAt", at(time))]);
    let world = attested_world();
    for (offered, expected) in [
        (json!([said(false, 0), said(true, -1)]), "fraud"),
        (json!([said(false, -1), said(true, 0), said(true, 0)]), "signed"),
        (json!([said(false, 0), said(true, 0)]), INVALID),
        (json!([said(true, 0), said(false, -300_000)]), "signed"),
    ] {
        assert_eq!(world.verdict(&request_with(offered)), expected);
    }
}

#[test]
fn what_a_source_signs_is_accepted() {
    let (parameters, arena) = (json!({"amount": 1500}), Arena::new());
    let (value, parameters) = (json::Value::Bool(true), Some(json::Value::view(&parameters, &arena)));
    let observation =
        Observation { source: "orders", claim: "ok", subject: "A-1", value, parameters, observed_at: START };
    assert_eq!(attested_world().verdict(&request_with(json!([observation.sign(&key("orders")).unwrap()]))), "signed");
}
