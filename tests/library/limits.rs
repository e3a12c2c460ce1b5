//! Limits: exact totals over a rolling window.

use countersign::decision::{Series, Tallies, decimal};
use countersign::json::{self, Arena};
use countersign::time::{Duration, HOUR};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::common::*;
use crate::world::*;

const OVER: &str = "limit-exceeded";

fn hourly(max: Value) -> Value {
    json!({"id": "hourly", "sum": "parameters.amount", "window": "1h", "max": max})
}

#[test]
fn sums_are_exact_decimals() {
    let mut world = World::under(&limited_policy(hourly(json!(0.3))));
    let verdicts = [0.1, 0.2, 0.000001, 0.0].map(|amount| world.submit(&refund("A", amount)));
    assert_eq!(verdicts, ["signed", "signed", OVER, "signed"]);
}

#[test]
fn what_a_ledger_stores_is_each_running_total() {
    let (policy, arena, mut tallies) = (load(&limited_policy(hourly(json!(9)))), Arena::new(), Tallies::default());
    let series = Series { policy: &policy.name, limit: &policy.limits[0] };
    for (amount, at) in [(2, START), (3, START + HOUR)] {
        tallies.count(&series, json::Value::view(&refund("A", amount)["intent"], &arena), at);
    }
    let totals: Vec<_> = tallies.into_totals().map(|(_, at, total)| (at, total)).collect();
    assert_eq!(totals, [(START, decimal(2.0)), (START + HOUR, decimal(5.0))]);
}

#[test]
fn an_approval_leaves_the_window_after_exactly_its_length() {
    let mut world =
        World::under(&limited_policy(json!({"id": "once", "window": "1h", "max": 1, "reason": "One an hour."})));
    assert_eq!(world.submit(&refund("A", 5)), "signed");
    world.now = START + HOUR - Duration(1);
    assert_eq!(world.decide(&signed(&refund("B", 5), world.now))["reason"], "One an hour.");
    world.now = START + HOUR;
    assert_eq!(world.submit(&refund("B", 5)), "signed");
}

#[test]
fn each_value_of_per_has_its_own_total_and_a_number_is_its_text() {
    let mut world = World::under(&limited_policy(edited(hourly(json!(10)), [("/per", json!("parameters.customer"))])));
    for (customer, expected) in [(json!(7), "signed"), (json!("7"), OVER), (json!(8), "signed"), (json!(null), OVER)] {
        assert_eq!(world.submit(&edited(refund("A", 10), [("/intent/parameters/customer", customer)])), expected);
    }
    assert_eq!(world.submit(&refund("A", 1)), OVER);
}

#[test]
fn an_amount_that_is_missing_negative_or_text_refuses() {
    let mut world = World::under(&limited_policy(edited(hourly(json!(10)), [("/sum", json!("parameters.fee"))])));
    assert_eq!(world.submit(&refund("A", 1)), OVER);
    for (fee, expected) in [(json!(-1), OVER), (json!("1"), OVER), (json!(0), "signed")] {
        assert_eq!(world.submit(&edited(refund("A", 1), [("/intent/parameters/fee", fee)])), expected);
    }
}

#[test]
fn a_request_over_the_limit_spends_nothing_and_asks_for_no_signature() {
    let mut world = World::under(&limited_policy(hourly(json!(10))));
    let unsigned = world.eval(&refund("A", 11));
    assert_eq!(
        (unsigned.get("needs"), &unsigned["obstacle"]),
        (None, &json!("The limit `hourly` allows at most 10 in 1 hour."))
    );
    assert_eq!(world.submit(&refund("A", 11)), OVER);
    assert!(world.past.marks.is_empty());
}

#[test]
fn limits_that_count_different_things_are_kept_apart() {
    let count = json!({"id": "count", "window": "1h", "max": 2});
    let mut world = World::under(&edited(refund_policy(), [("/limits", json!([hourly(json!(100)), count]))]));
    assert_eq!([40, 70, 40, 1].map(|amount| world.submit(&refund("A", amount))), ["signed", OVER, "signed", OVER]);
}

proptest! {
    #![proptest_config(seeded(10))]

    #[test]
    fn the_total_is_that_of_a_plain_list(steps in prop::collection::vec((0..1800u32, 0..6000u32), 20)) {
        let (mut world, mut approved) = (World::under(&limited_policy(hourly(json!(100)))), Vec::new());
        for (wait, cents) in steps {
            world.now = world.now + Duration::seconds(wait);
            let before: u32 = approved.iter().filter(|(at, _)| *at > world.now - HOUR).map(|(_, cents)| cents).sum();
            let fits = before + cents <= 10_000;
            prop_assert_eq!(world.submit(&refund("A", f64::from(cents) / 100.0)), if fits { "signed" } else { OVER });
            approved.extend(fits.then_some((world.now, cents)));
        }
    }
}
