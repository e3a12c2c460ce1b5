//! Policies, requests and approvals as JSON, for both test programs.
#![allow(dead_code, reason = "each test program uses a part")]

use std::path::{Path, PathBuf};

use countersign::json::{self, Arena, Hash};
use countersign::signing::{SecretKey, Signer};
use countersign::time::{Duration, Time};
use serde_json::{Value, json};

pub const REFUND: &str = "paytm:refund";
pub const MINUTE: Duration = Duration::seconds(60);

/// A path in the repository.
pub fn repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read_json(path: &str) -> Value {
    serde_json::from_str(&std::fs::read_to_string(repo(path)).unwrap()).unwrap()
}

/// Compares a committed file with what it is generated from. `UPDATE=1` rewrites it instead.
pub fn assert_snapshot(path: &str, expected: &str) {
    if std::env::var_os("UPDATE").is_some() {
        std::fs::write(repo(path), expected).unwrap();
    }
    let committed = std::fs::read_to_string(repo(path)).unwrap().replace("\r\n", "\n");
    assert!(committed == expected, "{path} is out of date: run `UPDATE=1 cargo test`");
}

#[track_caller]
pub fn assert_says(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected `{part}` in: {text}");
}

/// `value` with each JSON pointer set, or removed if it is set to [`gone`].
pub fn edited<const N: usize>(mut value: Value, edits: [(&str, Value); N]) -> Value {
    for (pointer, new) in edits {
        let (parent, key) = pointer.rsplit_once('/').unwrap();
        match value.pointer_mut(parent).unwrap_or_else(|| panic!("nothing is at {parent}")) {
            Value::Object(members) if new == gone() => drop(members.remove(key).unwrap()),
            Value::Array(items) => items[key.parse::<usize>().unwrap()] = new,
            parent => parent[key] = new,
        }
    }
    value
}

pub fn gone() -> Value {
    json!("(gone)")
}

pub fn canonical(value: &Value) -> String {
    json::Value::view(value, &Arena::new()).canonical()
}

pub fn hash(value: &Value) -> String {
    Hash::of_bytes(canonical(value)).to_string()
}

/// The same key for the same name.
pub fn key(name: &str) -> SecretKey {
    SecretKey::from_seed(&Hash::of_bytes(name).0)
}

pub fn test(fact: &str, operator: &str, value: Value) -> Value {
    json!({"fact": fact, "operator": operator, "value": value})
}

pub fn is_true(fact: &str) -> Value {
    json!({"fact": fact, "operator": "is_true"})
}

pub fn is_false(fact: &str) -> Value {
    json!({"fact": fact, "operator": "is_false"})
}

pub fn rule(id: &str, action: &str, condition: Value) -> Value {
    json!({"id": id, "condition": condition, "outcome": {"action": action, "reason": format!("Because {id}.")}})
}

pub fn refund_policy() -> Value {
    json!({
        "policyId": "refund", "policyVersion": "1.0.0", "schemaVersion": "1.0.0",
        "signalsSchema": {"amount": "number", "clean": "boolean", "manager": "boolean"},
        "boundSignals": {"amount": "parameters.amount"},
        "approvalSignals": {"manager": {"resourceId": "parameters.orderId", "value": "parameters.amount"}},
        "unboundSignalReasons": {"clean": "The agent's word."},
        "rules": [
            rule("fraud", "reject", is_false("clean")),
            rule("too-much", "reject", test("amount", "gt", json!(100000))),
            rule("signed", "approve", is_true("manager")),
            rule("unsigned", "reject", json!({"always": true})),
        ],
    })
}

/// The refund policy with one limit.
pub fn limited_policy(limit: Value) -> Value {
    edited(refund_policy(), [("/limits", json!([limit]))])
}

/// A request that lacks only a signature.
pub fn refund(order: &str, amount: impl Into<Value>) -> Value {
    let amount = amount.into();
    json!({
        "intent": {"action": REFUND, "parameters": {"orderId": order, "amount": amount}},
        "policy": {"name": "refund", "version": "1.0.0"},
        "signals": {"amount": amount, "clean": true},
    })
}

/// What `person` would sign to approve a refund's order up to its amount, with a nonce of its own.
pub fn payload(person: &str, request: &Value, now: Time) -> Value {
    let parameters = &request["intent"]["parameters"];
    json!({
        "version": 1, "approvalId": countersign::store::new_id(), "nonce": countersign::store::new_id(),
        "issuer": {"approverId": person, "keyId": format!("{person}-1")},
        "issuedAt": now, "expiresAt": now + Duration::seconds(900),
        "capability": request["intent"]["action"], "resourceId": parameters["orderId"],
        "scope": {"field": "value", "comparator": "lte", "value": parameters["amount"]},
    })
}

/// Signed with the key of the payload's issuer.
pub fn approval(payload: Value) -> Value {
    let (person, key_id) = (payload["issuer"]["approverId"].as_str().unwrap(), &payload["issuer"]["keyId"]);
    let value = key(person).sign(canonical(&payload).as_bytes()).unwrap();
    json!({"signature": {"algorithm": "ed25519", "keyId": key_id, "value": value}, "payload": payload})
}

pub fn carrying(request: &Value, artifact: Value) -> Value {
    edited(request.clone(), [("/signals/manager", json!(true)), ("/signals/approvalArtifact", artifact)])
}

/// The request with Priya's approval.
pub fn signed(request: &Value, now: Time) -> Value {
    carrying(request, approval(payload("priya", request, now)))
}
