//! `lint`, `eval`, `diff` and `test`, with no state.

use serde_json::json;

use crate::common::*;
use crate::machine::*;

fn author() -> Machine {
    let machine = Machine::new();
    machine.write(POLICY, format!("{:#}", refund_policy()));
    machine
}

#[test]
fn lint_reports_every_file_with_the_source_underlined() {
    let machine = author();
    machine.run("lint").exits(0);
    machine.write("policies/a.json", "{\n  \"policyId\": \"a\",\n}");
    machine.write("policies/b.json", format!("{:#}", refund_policy()).replacen("\"reject\"", "\"rejct\"", 1));
    machine.write("policies/b.request.json", "not a policy");
    machine
        .run("lint")
        .exits(1)
        .says("policies/a.json:3:1")
        .says("trailing comma")
        .says("^^^^^^^")
        .says("did you mean `reject`?");
    let report = machine.json("lint");
    assert_eq!((&report["files"], &report["findings"][1]["code"]), (&json!(3), &json!("invalid-policy")));
    machine.run("lint --format github").exits(1).says("::error file=policies/a.json,line=3");
    let sarif = machine.run("lint --format sarif").exits(1).json();
    assert_eq!(sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]["startLine"], 3);
}

#[test]
fn an_empty_folder_or_a_bad_file_before_a_good_one_never_exits_0() {
    let machine = author();
    machine.write("empty/readme.txt", "");
    machine.write("bad.json", "");
    for command in ["lint", "test"] {
        machine.run(&format!("{command} empty")).exits(2).says("no policy file");
        for first in ["empty", "absent.json", "bad.json"] {
            assert_ne!(machine.run(&format!("{command} {first} {POLICY}")).code, Some(0), "{command} {first}");
        }
    }
}

#[test]
fn eval_with_a_policy_needs_no_state_and_trusts_no_key() {
    let (machine, request) = (author(), approved(&refund("A", 1500)).to_string());
    let eval = format!("eval - --policy {POLICY} --format json");
    assert_eq!(machine.pipe(&request, &eval).exits(1).json()["problems"][0]["code"], "untrusted");
    assert_eq!(machine.pipe(&request, &format!("{eval} --assume-signed")).exits(0).json()["dryRun"], true);
    machine.pipe(&request, &format!("eval - --policy {POLICY} --explain")).says("amount gt 100000   (it is 1500)");
    machine.pipe(&request, "eval -").exits(2).says("--policy FILE");
    assert!(!machine.home.exists());
}

#[test]
fn a_stream_answers_every_line_in_order_and_exits_with_the_worst() {
    let (machine, eval) = (author(), format!("eval - --stream --policy {POLICY}"));
    let requests = jsonl((0..5000).map(|at| refund(&format!("A-{at}"), at)));
    let answers = machine.pipe(&requests, &eval).exits(1).lines();
    assert!(answers.iter().map(|answer| answer["needs"][0]["value"].as_u64().unwrap()).eq(0..5000));
    let answers = machine.pipe(format!("\n{{\n{}", refund("A", 100001)), &eval).exits(2).lines();
    assert_eq!((&answers[0]["line"], &answers[1]["matchedRuleId"]), (&json!(2), &json!("too-much")));
    machine.pipe("\n", &eval).exits(2).says("no request");
}

#[test]
fn diff_passes_only_what_is_no_looser() {
    let machine = author();
    machine.write("new.json", machine.read(POLICY).replace("100000", "150000"));
    machine.run(&format!("diff {POLICY} new.json")).exits(1).says("amount above 100000 up to 150000");
    machine.run(&format!("diff new.json {POLICY}")).exits(0).says("stricter");
}

#[test]
fn test_finds_weak_cases_generates_better_ones_and_then_catches_a_change() {
    let machine = author();
    let case =
        json!({"name": "<fraud>", "signals": {"amount": 1, "clean": false}, "expect": "reject", "rule": "fraud"});
    machine.write("policies/refund/1.0.0/tests.json", json!({"cases": [case]}).to_string());
    assert_eq!(machine.run("test --format json").exits(0).json()["uncoveredRules"].as_array().unwrap().len(), 3);
    machine.run("test --mutate").exits(1);
    machine.run("test --generate").exits(0);
    machine.run("test --mutate").exits(0);
    machine.write(POLICY, machine.read(POLICY).replace("100000", "100001"));
    machine.run("test --format junit").exits(1).says("&lt;fraud&gt;").says("<failure");
}

#[test]
fn a_case_with_a_misspelt_signal_fails_though_it_is_refused() {
    let machine = author();
    let run = |signals, expect| {
        let case = json!({"name": "fraud", "signals": signals, "expect": expect});
        machine.write("policies/refund/1.0.0/tests.json", json!({"cases": [case]}).to_string());
        machine.run("test")
    };
    run(json!({"ammount": 1, "clean": false}), "reject").exits(1).says("did you mean `amount`?");
    run(json!({"clean": false}), "reject").exits(0);
    run(json!({"clean": true}), "approve").exits(1).says("`amount` is missing");
}
