//! What each operator means, on both sides of its boundary.

use countersign::json::{self, Arena};
use countersign::policy::{Ending, Pattern, Policy};
use serde_json::{Value, json};

use crate::common::*;

fn policy_of(kind: &str, operator: &str, operand: &Value) -> Value {
    let condition = if operand.is_null() {
        json!({"fact": "x", "operator": operator})
    } else {
        test("x", operator, operand.clone())
    };
    json!({
        "policyId": "p", "policyVersion": "1", "schemaVersion": "1.0.0",
        "signalsSchema": {"x": kind}, "unboundSignalReasons": {"x": "A test."},
        "rules": [rule("hit", "reject", condition)],
    })
}

#[test]
fn each_operator_holds_for_the_first_values_and_not_for_the_second() {
    let table = json!([
        ["boolean", "is_true", null, [true], [false]],
        ["boolean", "is_false", null, [false], [true]],
        ["boolean", "eq", false, [false], [true]],
        ["boolean", "not_in", [true], [false], [true]],
        ["number", "eq", 120, [120, 120.0], [119.99999999999999, 0]],
        ["number", "neq", 0, [1e-300, -1], [0]],
        ["number", "in", [3, -1, 2.5], [-1, 2.5, 3], [0, 2, 4]],
        ["number", "not_in", [1, 2], [0, 3], [1, 2]],
        ["number", "gt", 1, [1.0000000000000002, 9007199254740991i64], [1, 0]],
        ["number", "gte", 1, [1, 2], [0.9999999999999999]],
        ["number", "lt", 1, [0.9999999999999999, -9007199254740991i64], [1, 2]],
        ["number", "lte", 1, [1, -5], [1.0000000000000002]],
        ["number", "between", [1, 3], [1, 2, 3], [0.5, 3.5]],
        ["number", "between", [3, 1], [], [1, 2, 3]],
        ["string", "eq", "a", ["a"], ["A", "a ", ""]],
        ["string", "in", ["b", "a", "é"], ["a", "b", "é"], ["ab", "e\u{301}"]],
        ["string", "starts_with", "ab", ["ab", "abc"], ["cab", "a"]],
        ["string", "ends_with", "ab", ["ab", "cab"], ["abc", "b"]],
        ["string", "matches", "b+c", ["abbcd"], ["ac"]],
        ["string", "length_eq", 2, ["ab", "éé", "😀"], ["a", "abc", "é"]],
        ["string", "length_gt", 2, ["abc"], ["ab"]],
        ["string", "length_gte", 2, ["ab", "abc"], ["a"]],
        ["string", "length_lt", 2, ["", "a"], ["ab"]],
        ["string", "length_lte", 2, ["", "ab"], ["abc"]],
        ["array", "length_eq", 1, [[[1, 2]]], [[], [1, 1]]],
        ["array", "contains", 1, [[2, 1]], [[], ["1"], [true], [[1]], [null]]],
        ["array", "not_contains", "a", [[], ["b"]], [["b", "a"]]],
        ["array", "contains_all", ["a", 1, true], [[true, "z", 1, "a"]], [["a", "a", "a"], ["a", 1], [1, true]]],
        ["array", "contains_all", [], [[], [1]], []],
        [
            "array",
            "contains_any",
            ["a", 2, 1, false, "c"],
            [["a"], ["c"], [1], [2], [false]],
            [[], [true, "b", 3, null, {}]]
        ],
        ["array", "contains_any", [], [], [[], [1]]],
        ["string", "exists", null, [""], []],
        ["number", "is_not_null", null, [0], []],
        ["array", "not_exists", null, [], [[]]],
        ["boolean", "is_null", null, [], [false]],
        ["string", "type_is", "string", ["a"], []],
        ["string", "type_is", "object", [], ["a"]],
    ]);
    for row in table.as_array().unwrap() {
        let policy = crate::world::load(&policy_of(row[0].as_str().unwrap(), row[1].as_str().unwrap(), &row[2]));
        for (values, expected) in [(&row[3], Ending::Rule(0)), (&row[4], Ending::NoMatch)] {
            for value in values.as_array().unwrap() {
                let (signals, arena) = (json!({"x": value}), Arena::new());
                assert_eq!(policy.evaluate(json::Value::view(&signals, &arena), &arena), expected, "{value} in {row}");
            }
        }
    }
}

#[test]
fn an_operator_that_does_not_fit_its_signal_or_value_does_not_load() {
    let table = json!([
        ["array", "eq", 1],
        ["number", "eq", "1"],
        ["string", "in", ["a", 1]],
        ["string", "in", []],
        ["string", "not_in", "a"],
        ["number", "is_true", null],
        ["boolean", "is_true", true],
        ["string", "gt", 1],
        ["number", "gt", "1"],
        ["number", "lte", null],
        ["number", "between", [1]],
        ["number", "between", [1, 2, 3]],
        ["number", "starts_with", "1"],
        ["string", "ends_with", 1],
        ["string", "contains", "a"],
        ["array", "contains", [1]],
        ["array", "contains_all", [[1]]],
        ["number", "length_eq", 1],
        ["string", "length_gt", -1],
        ["string", "length_lt", 1.5],
        ["string", "exists", 1],
        ["string", "type_is", "text"],
    ]);
    for row in table.as_array().unwrap() {
        let policy = policy_of(row[0].as_str().unwrap(), row[1].as_str().unwrap(), &row[2]);
        let problems = Policy::load(&policy.to_string()).unwrap_err();
        assert_eq!(problems[0].code.to_string(), "type-mismatch", "{row}");
    }
}

#[test]
fn patterns_mean_what_they_do_in_javascript() {
    for (pattern, yes, no) in [
        (r"^\d$", "7", "\u{663}"),
        (r"^\D$", "\u{663}", "7"),
        (r"^[\w]$", "_", "é"),
        (r"^\s$", "\u{feff}", "\u{85}"),
        (r"^[^\S]$", "\u{a0}", "a"),
        (r"^.$", "😀", "\r"),
        (r"^.$", "a", "\u{2028}"),
        (r"a\b", "aé", "ab"),
        (r"a\B", "ab", "aé"),
        (r"^a$", "a", "a\nb"),
        (r"^(?:a|(?<n>b\d)){2}$", "ab1", "ab\u{663}"),
        (r"^[a-c\-]\x41\u0042$", "-AB", "dAB"),
    ] {
        let compiled = Pattern::new(pattern).unwrap();
        assert!(compiled.is_match(yes) && !compiled.is_match(no), "{pattern}");
    }
}

#[test]
fn patterns_that_javascript_reads_differently_are_refused() {
    let foreign = [
        r"(?=a)",
        r"(a)\1",
        r"(?i)a",
        r"(?i:a)",
        r"\Aa",
        r"\p{L}",
        r"[[:alpha:]]",
        r"[a&&b]",
        r"[]a]",
        r"[--a]",
        r"[a[b]]",
        r"(?P<n>a)",
        r"a**",
        r"a{1, 2}",
        r"\x{41}",
        r"[\x{41}]",
        r"[a-\x{7a}]",
        r"\a",
        r"\U00000041",
    ];
    for pattern in foreign {
        assert!(Pattern::new(pattern).is_err(), "{pattern}");
    }
}

#[test]
fn the_size_of_a_pattern_is_counted_with_its_repetitions_written_out() {
    for (pattern, size) in [
        ("a", 1),
        ("ab|c", 3),
        ("(ab){3}", 6),
        ("a{2,}", 2),
        ("a{0,5}b*", 6),
        ("[a]", 1),
        ("[abcdefghi]{2}", 4),
        ("[abcdefghijklmnop]{2}", 6),
    ] {
        assert_eq!(Pattern::new(pattern).unwrap().size, size, "{pattern}");
    }
    assert!(Pattern::new("a{20000}").is_ok());
    assert_says(Pattern::new("a{20001}").unwrap_err(), "longer than 20000");
}
