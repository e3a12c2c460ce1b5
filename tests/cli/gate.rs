//! Deciding for real, releasing, and the gate's life.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::*;
use crate::machine::*;

#[test]
fn a_refund_is_refused_signed_approved_once_and_released_once() {
    let machine = Machine::refunds();
    let refusal = machine.decide(&refund("A", 1500)).exits(1).id();
    machine.decide(&refund("A", 1500)).exits(1);
    machine.decide(&refund("B", 100001)).exits(1);
    let pending = machine.json("pending");
    assert_eq!((pending.as_array().unwrap().len(), &pending[0]["decisionId"]), (1, &json!(refusal)));
    machine.run(&format!("release {refusal}")).exits(1).says("not approved");

    machine.run(&format!("sign {refusal} --key priya.key --yes --out approval.json")).exits(0);
    let again = format!("decide {} --approval approval.json --format json", &refusal[..13]);
    let approval = machine.run(&again).exits(0).id();
    machine.run(&again).exits(1).says("already-used");
    assert_eq!(machine.json(&format!("release {approval}"))["release"]["authorizationId"], approval);
    machine.run(&format!("release {approval}")).exits(1).says("already been released");
    machine.pipe(refund("A", 1500).to_string(), "sign - --key priya.key --yes").says("This same request was approved");
    machine.assert_replays(6);
}

#[test]
fn eval_reads_the_ledger_and_spends_nothing() {
    let (machine, request) = (Machine::refunds(), approved(&refund("A", 1)).to_string());
    for (line, code) in [("eval -", 0), ("eval -", 0), ("decide -", 0), ("eval -", 1)] {
        machine.pipe(&request, line).exits(code);
    }
    machine.assert_replays(1);
}

#[test]
fn a_running_stream_answers_at_once_and_sees_a_revocation() {
    let machine = Machine::refunds();
    let mut child = machine.command("decide - --stream --release").stdin(Stdio::piped()).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    let mut ask = |order: &str| -> Value {
        writeln!(input, "{}", approved(&refund(order, 1))).unwrap();
        serde_json::from_str(&output.next().unwrap().unwrap()).unwrap()
    };
    assert_eq!(ask("A")["release"]["release"]["parameters"]["orderId"], "A");
    machine.change("revoke priya");
    assert_eq!(ask("B")["record"]["problems"][0]["code"], "revoked");
    drop(input);
    Run::from(child).exits(1);
}

#[test]
fn one_approval_twice_in_one_group_of_a_stream_approves_once() {
    let (machine, request) = (Machine::refunds(), approved(&refund("A", 1)));
    let records = machine.pipe(jsonl([request.clone(), request]), "decide - --stream").exits(1).lines();
    assert_eq!([&records[0]["outcome"], &records[1]["outcome"]], ["APPROVED", "REJECTED"]);
}

#[test]
fn a_new_limit_counts_what_was_approved_before_it() {
    let machine = Machine::refunds();
    machine.decide(&approved(&refund("A", 600))).exits(0);
    let limited = limited_policy(json!({"id": "day", "sum": "parameters.amount", "window": "24h", "max": 1000}));
    machine.write("next.json", edited(limited, [("/policyVersion", json!("2"))]).to_string());
    machine.change("policy next.json");
    for (amount, code) in [(400.01, 1), (399.99, 0), (0.02, 1), (0.01, 0)] {
        machine.decide(&approved(&edited(refund("B", amount), [("/policy/version", json!("2"))]))).exits(code);
    }
    machine.assert_replays(5);
}

#[test]
fn a_fact_comes_from_the_system_that_attests_it() {
    let clean = json!({"clean": {"source": "orders", "claim": "ok", "subject": "parameters.orderId"}});
    let machine =
        Machine::under(&edited(refund_policy(), [("/unboundSignalReasons", gone()), ("/signalSources", clean)]));
    machine.change("source orders omar.pub");
    machine.write("request.json", approved(&refund("A", 1)).to_string());
    machine.run("decide request.json").exits(1).says("no valid attestation");
    for (value, code) in [(false, 1), (true, 0)] {
        let fact = machine
            .run(&format!("attest --source orders --claim ok --subject A --value {value} --key omar.key"))
            .exits(0);
        machine.pipe(fact.out, "decide request.json --attestation -").exits(code);
    }
    machine.assert_replays(3);
}

#[test]
fn only_the_gates_machine_decides() {
    let (machine, request) = (Machine::refunds(), approved(&refund("A", 1)));
    let elsewhere = machine.clone_elsewhere();
    elsewhere.decide(&request).exits(2).says("not on this machine");
    let new = elsewhere.json("gate new")["publicKeyFile"].take();
    elsewhere.run(&format!("propose gate {new} --reason Move --key asha.key")).exits(1).says("--lost");
    machine.decide(&request).exits(0);
}

#[test]
fn proposing_a_gate_stops_the_old_one_unless_the_change_is_rejected() {
    let (machine, request) = (Machine::refunds(), approved(&refund("A", 1)));
    let id = machine.propose(&format!("gate {}", machine.json("gate new")["publicKeyFile"]));
    machine.decide(&request).exits(2).says("this gate has stopped");
    machine.run(&format!("reject {id} --reason No --key ravi.key --yes")).exits(0);
    machine.decide(&request).exits(0);

    let old_log = machine.read(LOG);
    machine.change(&format!("gate {}", machine.json("gate new --hybrid")["publicKeyFile"]));
    let record = machine.decide(&request).exits(1).says("predates-gate").json();
    assert!(record["seq"] == 1 && record["signature"]["mlDsa65"].is_string());
    machine.assert_replays(2);
    machine.write(LOG, old_log);
    machine.decide(&approved(&refund("B", 1))).exits(2);
}

#[test]
fn a_ledger_that_is_gone_cut_or_put_back_approves_nothing_until_the_gate_is_replaced() {
    for damage in ["gone", "empty", "halved", "backup"] {
        let (machine, request) = (Machine::refunds(), approved(&refund("A", 1)));
        let (ledger, backup) = (machine.ledger(), fs::read(machine.ledger()).unwrap());
        machine.decide(&request).exits(0);
        match damage {
            "gone" => fs::remove_file(ledger),
            "empty" => fs::write(ledger, ""),
            "halved" => fs::write(ledger, &backup[..backup.len() / 2]),
            _ => fs::write(ledger, backup),
        }
        .unwrap();
        machine.decide(&request).exits(2).says("countersign gate new");
        machine.replace_gate("--lost");
        let refusal = machine.decide(&request).exits(1).says("predates-gate").id();
        let approval = machine.run(&format!("sign {refusal} --key priya.key --yes")).exits(0).out;
        machine.pipe(approval, &format!("decide {refusal} --approval -")).exits(0);
    }
}

#[test]
fn a_record_edited_in_the_ledger_is_not_released() {
    let machine = Machine::refunds();
    let id = machine.decide(&approved(&refund("A", 1))).exits(0).id();
    let edit = r#"UPDATE records SET record = replace(record, '"amount":1', '"amount":9')"#;
    rusqlite::Connection::open(machine.ledger()).unwrap().execute_batch(edit).unwrap();
    machine.run(&format!("release {id}")).exits(1).says("has been altered");
    machine.run("replay").exits(1).says("tampered");
}
