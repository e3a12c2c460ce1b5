//! What a checker is told about a change to a policy.

use countersign::analysis::diff;
use serde_json::{Value, json};

use crate::common::*;
use crate::world::load;

fn compare(old: &Value, new: &Value) -> Value {
    json!(diff(&load(old), &load(new)))
}

#[test]
fn a_raised_maximum_is_described_in_words_with_a_witness() {
    let raised = edited(refund_policy(), [("/rules/1/condition/value", json!(150000))]);
    let found = compare(&refund_policy(), &raised);
    assert_eq!((&found["verdict"], &found["nowRefused"]), (&json!("looser"), &json!([])));
    assert_eq!(found["nowApproved"][0]["signals"]["amount"], 100001);
    assert_says(&found["nowApproved"][0]["summary"], "amount above 100000 up to 150000");
    assert_eq!(compare(&raised, &refund_policy())["verdict"], "stricter");
}

#[test]
fn rewording_and_reordering_that_change_no_outcome_are_equivalent() {
    let mut reordered = edited(refund_policy(), [("/rules/0/condition", test("clean", "neq", json!(true)))]);
    reordered["rules"].as_array_mut().unwrap().swap(0, 1);
    assert_eq!(compare(&refund_policy(), &reordered)["verdict"], "equivalent");
}

#[test]
fn a_safeguard_that_is_weakened_loosens_and_put_back_tightens() {
    let strong = edited(
        limited_policy(json!({"id": "day", "sum": "parameters.amount", "window": "24h", "max": 500})),
        [("/approvalSignals/manager/quorum", json!(2)), ("/approvalSignals/manager/exact", json!(true))],
    );
    let unbound = [("/boundSignals/amount", gone()), ("/unboundSignalReasons/amount", json!("Trusted."))];
    for (weak, words) in [
        (edited(strong.clone(), [("/approvalSignals/manager/quorum", json!(1))]), "goes from 2 to 1"),
        (edited(strong.clone(), [("/approvalSignals/manager/exact", gone())]), "no longer required to be exact"),
        (edited(strong.clone(), [("/approvalSignals/manager/value", gone())]), "no longer required to cover"),
        (edited(strong.clone(), [("/limits/0/max", json!(501))]), "to 501 of `parameters.amount` in 1 day"),
        (edited(strong.clone(), [("/limits/0/window", json!("23h"))]), "in 23 hours"),
        (edited(strong.clone(), [("/limits", gone())]), "is gone"),
        (edited(strong.clone(), unbound), "no longer bound to `parameters.amount`"),
    ] {
        let found = compare(&strong, &weak);
        assert_eq!(found["verdict"], "looser", "{words}");
        assert_says(&found["safeguards"][0]["change"], words);
        assert_eq!(compare(&weak, &strong)["verdict"], "stricter", "{words}");
    }
}
