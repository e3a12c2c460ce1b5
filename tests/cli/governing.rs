//! Proposals, the log, and `verify`.

use std::fs;

use serde_json::json;

use crate::common::*;
use crate::machine::*;

fn statuses(machine: &Machine, flags: &str, code: i32) -> Vec<String> {
    let report = machine.run(&format!("verify {flags} --format json")).exits(code).json();
    report["files"].as_array().unwrap().iter().map(|file| file["status"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn init_needs_two_people_and_overwrites_nothing() {
    let machine = Machine::new();
    machine.run("init --admin asha.pub").exits(1).says("2 different people");
    machine.run(&format!("{INIT} --checkers 0")).exits(1).says("at least one checker");
    assert!(!machine.dir.join(".countersign").exists());
    machine.run(INIT).exits(0);
    machine.run(INIT).exits(2).says("not overwritten");
}

#[test]
fn a_checker_sees_the_diff_and_verify_follows_a_version_through_its_life() {
    let (machine, next) = (Machine::refunds(), "policies/refund/1.1.0/policy.json");
    machine.write(next, machine.read(POLICY).replace("100000", "150000").replacen("1.0.0", "1.1.0", 1));
    assert_eq!(statuses(&machine, "", 1), ["in-effect", "unapproved"]);
    let id = machine.propose(&format!("policy {next}"));
    assert_eq!(statuses(&machine, "", 1), statuses(&machine, "--allow-pending", 0));
    machine.run(&format!("changes {}", &id[..8])).exits(0).says("amount above 100000 up to 150000").says("priya");
    machine.run(&format!("approve {id} --key asha.key --yes")).exits(1).says("may not approve it");
    machine.run(&format!("approve {id} --key ravi.key")).exits(2).says("--yes");
    machine.run(&format!("approve {id} --key ravi.key --yes")).exits(0).says("amount above 100000");
    assert_eq!(statuses(&machine, "", 0), ["superseded", "in-effect"]);

    machine.change(&format!("policy {POLICY}"));
    let in_effect = machine.json("in-effect paytm:refund");
    assert_eq!((&in_effect["policy"]["version"], in_effect.get("rules")), (&json!("1.0.0"), None));
    machine.run("in-effect paytm:payout").exits(1);
    fs::remove_file(machine.dir.join(POLICY)).unwrap();
    assert!(statuses(&machine, "", 1).contains(&"missing".to_owned()));
}

#[test]
fn the_gate_runs_the_approved_content_and_never_the_working_file() {
    let machine = Machine::refunds();
    machine.write(POLICY, machine.read(POLICY).replace("100000", "900000"));
    assert_eq!(statuses(&machine, "", 1), ["modified"]);
    assert_eq!(machine.decide(&approved(&refund("A", 200000))).exits(1).json()["matchedRuleId"], "too-much");
}

#[test]
fn a_policy_with_errors_or_warnings_is_not_proposed() {
    let machine = Machine::refunds();
    for (edit, cause) in [
        (("/rules/2/condition", is_true("clean")), "ungated-approve"),
        (("/signalsSchema/spare", json!("number")), "unused-signal"),
    ] {
        machine.write("draft.json", edited(refund_policy(), [("/policyVersion", json!("2")), edit]).to_string());
        machine.run("propose policy draft.json --reason Try --key asha.key").exits(1).says(cause);
    }
}

#[test]
fn a_shortened_log_fails_its_pin_and_stops_the_gate_until_it_is_written_back() {
    let (machine, request) = (Machine::refunds(), approved(&refund("A", 1)));
    let short = machine.read(LOG);
    machine.change("revoke priya");
    let head = machine.json("status")["head"].take();
    machine.decide(&request).exits(1).says("revoked");

    machine.write(LOG, short);
    machine.run(&format!("verify --pin {head}")).exits(1);
    machine.decide(&request).exits(2).says("the gate has seen 4").says("gate log");
    machine.run("gate log .countersign").exits(0);
    machine.run(&format!("verify --pin {head}")).exits(0);
    machine.decide(&request).exits(1).says("revoked");
}

#[test]
fn a_broken_log_fails_verify_and_stops_everything_else() {
    let (machine, request) = (Machine::refunds(), approved(&refund("A", 1)));
    let log = machine.read(LOG);
    for (broken, cause) in
        [(log.replacen("ravi-1", "meera-1", 2), "has been altered"), (log[..log.len() - 40].into(), "cut short")]
    {
        machine.write(LOG, &broken);
        machine.run("verify").exits(1).says(cause);
        for line in [
            "status",
            "changes",
            "pending",
            "records",
            "replay",
            "in-effect paytm:refund",
            "propose revoke priya --reason x --key asha.key",
        ] {
            machine.run(line).exits(2).says(cause);
        }
        machine.decide(&request).exits(2).says(cause);
        assert_eq!(machine.read(LOG), broken);
    }
    machine.write(LOG, log);
    machine.decide(&request).exits(0);
}

#[test]
fn an_edited_proposal_is_neither_approved_nor_relied_on() {
    let machine = Machine::refunds();
    machine.decide(&approved(&refund("A", 1))).exits(0);
    let open = machine.propose("key omar.pub --may-sign paytm:refund,max=100000");
    for entry in fs::read_dir(machine.dir.join(".countersign/changes")).unwrap().map(Result::unwrap) {
        fs::write(entry.path(), fs::read_to_string(entry.path()).unwrap().replace("100000", "900000")).unwrap();
    }
    machine.run(&format!("approve {open} --key ravi.key --yes")).exits(2).says("has been altered");
    machine.decide(&approved(&refund("B", 200000))).exits(2).says("has been altered");
}
