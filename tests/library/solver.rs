//! The solver against brute force, on random policies over every operator.

use std::collections::{BTreeSet, HashSet};
use std::sync::LazyLock;

use countersign::analysis::{Reach, Suite, Witness, diff, generate, mutate, reach};
use countersign::json::{self, Arena};
use countersign::policy::{Ending, Policy, first_match};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use serde_json::{Value, json};

use crate::common::{is_true, rule, test};
use crate::world::{load, seeded};

/// For each signal in order of name, enough values to tell apart all that the generated tests can.
static DOMAINS: LazyLock<[Vec<Value>; 5]> = LazyLock::new(|| {
    let mut strings = vec![String::new()];
    for at in 0..(0..6).map(|length| 4usize.pow(length)).sum() {
        strings.extend(["a", "b", "-", "😀"].map(|letter| format!("{}{letter}", strings[at])));
    }
    let arrays = (0..32usize).flat_map(|chosen| {
        let items = [json!("a"), json!("b"), json!(1), json!(true), json!("other")].into_iter().enumerate();
        let items: Vec<Value> = items.filter(|(at, _)| chosen >> at & 1 == 1).map(|(_, item)| item).collect();
        (items.len()..7).map(move |length| items.iter().cycle().take(length).cloned().collect())
    });
    let numbers = [-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 1.0f64.next_up(), 1.2, 1.5, 2.0].map(Value::from).into();
    let booleans = || vec![json!(false), json!(true)];
    [booleans(), arrays.collect(), numbers, booleans(), strings.into_iter().map(Value::from).collect()]
});

fn leaf() -> impl Strategy<Value = Value> {
    let values = |list: Value| list.as_array().unwrap().clone();
    let numbers = values(json!([-1, 0, 1, 1.0f64.next_up(), 1.5]));
    let strings = values(json!(["", "a", "b", "ab", "ba", "😀"]));
    let items = values(json!(["a", "b", 1, true]));
    let patterns = values(json!(["^a*$", "ab", "^(a|b)b?$", r"a\b", r"^\W", "^.$", "[^a]$", "^[ab]{2,3}$"]));
    let lengths = ["length_eq", "length_gt", "length_gte", "length_lt", "length_lte"];
    let one = |list: &Vec<Value>| select(list.clone()).boxed();
    let some = |list: &Vec<Value>, least: usize| subsequence(list.clone(), least..=2).prop_map(Value::from).boxed();
    let with = |fact: &'static str, operators: &[&'static str], operand: BoxedStrategy<Value>| {
        (select(operators.to_vec()), operand).prop_map(move |(operator, value)| test(fact, operator, value)).boxed()
    };
    let bare = |facts: Vec<&'static str>, operators: Vec<&'static str>| {
        (select(facts), select(operators)).prop_map(|(fact, operator)| json!({"fact": fact, "operator": operator}))
    };
    let (booleans, size) = (values(json!([false, true])), (0..=3).prop_map(Value::from).boxed());
    prop_oneof![
        3 => bare(vec!["flag", "signed"], vec!["is_true", "is_false"]),
        1 => with("flag", &["eq", "neq"], one(&booleans)),
        1 => with("flag", &["in", "not_in"], some(&booleans, 1)),
        6 => with("number", &["eq", "neq", "gt", "gte", "lt", "lte"], one(&numbers)),
        1 => with("number", &["in", "not_in"], some(&numbers, 1)),
        2 => with("number", &["between"], (one(&numbers), one(&numbers)).prop_map(|ends| json!(ends)).boxed()),
        4 => with("text", &["eq", "neq", "starts_with", "ends_with"], one(&strings)),
        1 => with("text", &["in", "not_in"], some(&strings, 1)),
        3 => with("text", &["matches"], one(&patterns)),
        3 => with("text", &lengths, size.clone()),
        2 => with("list", &["contains", "not_contains"], one(&items)),
        2 => with("list", &["contains_all", "contains_any"], some(&items, 0)),
        3 => with("list", &lengths, size),
        1 => bare(vec!["flag", "text"], vec!["exists", "not_exists", "is_null", "is_not_null"]),
        1 => with("number", &["type_is"], one(&values(json!(["number", "string"])))),
        1 => Just(json!({"always": true})),
    ]
}

fn policy() -> impl Strategy<Value = Value> {
    let condition = leaf().prop_recursive(2, 4, 3, |part| {
        (select(vec!["all", "any"]), prop::collection::vec(part, 1..4)).prop_map(|(kind, parts)| json!({kind: parts}))
    });
    (prop::collection::vec((condition, any::<bool>()), 1..7), any::<prop::sample::Index>()).prop_map(|(rules, approve)| {
        let approve = approve.index(rules.len());
        let rules = rules.into_iter().enumerate().map(|(at, (condition, approves))| match approves || at == approve {
            true => rule(&format!("r{at}"), "approve", json!({"all": [is_true("signed"), condition]})),
            false => rule(&format!("r{at}"), "reject", condition),
        });
        json!({
            "policyId": "random", "policyVersion": "1", "schemaVersion": "1.0.0",
            "signalsSchema": {"flag": "boolean", "list": "array", "number": "number", "signed": "boolean", "text": "string"},
            "approvalSignals": {"signed": {"resourceId": "target"}},
            "unboundSignalReasons": {"flag": "Test.", "list": "Test.", "number": "Test.", "text": "Test."},
            "rules": rules.collect::<Vec<_>>(),
        })
    })
}

/// Every combination of values, keeping one of those that no test of the policies tells apart.
fn requests<'a>(policies: &[&Policy], arena: &'a Arena) -> Vec<Vec<json::Value<'a>>> {
    let tests: Vec<_> =
        policies.iter().flat_map(|policy| &policy.rules).flat_map(|rule| rule.condition.tests()).collect();
    DOMAINS.iter().enumerate().fold(vec![Vec::new()], |requests, (signal, domain)| {
        let (mut seen, own): (HashSet<u128>, Vec<_>) =
            (HashSet::new(), tests.iter().filter(|it| it.signal == signal).collect());
        let mut values: Vec<_> = domain.iter().map(|value| json::Value::view(value, arena)).collect();
        values.retain(|value| {
            seen.insert(own.iter().fold(0, |truths, test| truths << 1 | u128::from(test.holds(*value))))
        });
        requests.iter().flat_map(|start| values.iter().map(|value| [&start[..], &[*value]].concat())).collect()
    })
}

fn ending(policy: &Policy, witness: &Witness) -> Ending {
    let (signals, arena) = (json!(witness), Arena::new());
    policy.evaluate(json::Value::view(&signals, &arena), &arena)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn reachability_agrees_with_brute_force(file in policy()) {
        let (policy, arena) = (load(&file), Arena::new());
        let requests = requests(&[&policy], &arena);
        for (at, (rule, found)) in policy.rules.iter().zip(reach(&policy)).enumerate() {
            let described: Vec<_> = requests.iter().filter(|values| rule.condition.holds(values)).collect();
            let stops: BTreeSet<_> = described.iter().filter_map(|values| first_match(&policy.rules, values)).collect();
            let (is_always, fires) = (described.len() == requests.len(), stops.contains(&at));
            let is_closing = is_always && !rule.approves() && at + 1 == policy.rules.len();
            let is_overridden = fires && !is_always && !rule.approves() && stops.iter().any(|by| policy.rules[*by].approves());
            match found {
                Reach::Impossible => prop_assert!(described.is_empty(), "rule {at}"),
                Reach::Sound => prop_assert!(is_closing || (fires && !is_overridden), "rule {at}"),
                Reach::Shadowed { blame, .. } => {
                    prop_assert!(!described.is_empty() && !fires && !is_closing, "rule {at}");
                    let is_taken = |values: &&Vec<_>| blame.iter().any(|by| *by < at && policy.rules[*by].condition.holds(values));
                    prop_assert!(described.iter().all(is_taken), "rule {at}");
                }
                Reach::Overridden { by, witness } => {
                    prop_assert!(is_overridden && policy.rules[by].approves(), "rule {at}");
                    prop_assert_eq!(ending(&policy, &witness), Ending::Rule(by));
                }
                Reach::Undecided => prop_assert!(false, "rule {at} is undecided"),
            }
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_diff_lists_exactly_the_pairs_of_rules_that_brute_force_finds(old in policy(), new in policy()) {
        let (old, new, arena) = (load(&old), load(&new), Arena::new());
        let mut expected = BTreeSet::new();
        for values in requests(&[&old, &new], &arena) {
            let [before, after] = [&old, &new].map(|it| first_match(&it.rules, &values).map_or(Ending::NoMatch, Ending::Rule));
            if before.approves(&old) != after.approves(&new) {
                expected.insert((after.approves(&new), before.rule_id(&old), after.rule_id(&new)));
            }
        }
        let (found, mut listed) = (diff(&old, &new), BTreeSet::new());
        for (approved, turns) in [(true, &found.now_approved), (false, &found.now_refused)] {
            for turn in turns {
                prop_assert_eq!(ending(&old, &turn.signals).rule_id(&old), &turn.old_rule);
                prop_assert_eq!(ending(&new, &turn.signals).rule_id(&new), &turn.new_rule);
                prop_assert!(listed.insert((approved, &*turn.old_rule, &*turn.new_rule)));
            }
        }
        prop_assert_eq!(listed, expected);
    }

    #[test]
    fn generated_cases_pass_reach_every_rule_that_can_fire_and_leave_no_mutant(file in policy()) {
        let (policy, arena) = (load(&file), Arena::new());
        let suite = Suite { cases: generate(&policy, &Suite::default()), ..Suite::default() };
        let result = suite.run(&policy);
        prop_assert!(result.cases.iter().all(|(_, failure)| failure.is_none()));
        let fired: BTreeSet<_> = requests(&[&policy], &arena).iter().filter_map(|values| first_match(&policy.rules, values)).collect();
        prop_assert_eq!(result.uncovered.len(), policy.rules.len() - fired.len());
        prop_assert!(mutate(&policy, &suite).survived.is_empty());
    }
}
