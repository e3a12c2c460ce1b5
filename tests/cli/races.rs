//! Many processes at once.

use std::io::Write;
use std::process::Stdio;

use serde_json::{Value, json};

use crate::common::*;
use crate::machine::*;

/// Starts a `decide` for each request and then gives them all their input. Returns how many approved.
fn race(machine: &Machine, requests: Vec<Value>) -> usize {
    let mut children: Vec<_> =
        requests.iter().map(|_| machine.command("decide -").stdin(Stdio::piped()).spawn().unwrap()).collect();
    for (child, request) in children.iter_mut().zip(requests) {
        write!(child.stdin.take().unwrap(), "{request}").unwrap();
    }
    successes(children)
}

fn successes(children: Vec<std::process::Child>) -> usize {
    let runs =
        children.into_iter().map(Run::from).inspect(|run| assert!(matches!(run.code, Some(0 | 1)), "{}", run.err));
    runs.filter(|run| run.code == Some(0)).count()
}

#[test]
fn of_64_processes_with_one_approval_one_is_approved() {
    let machine = Machine::refunds();
    assert_eq!(race(&machine, vec![approved(&refund("A", 1)); 64]), 1);
    machine.assert_replays(64);
}

#[test]
fn of_64_processes_only_as_many_as_fit_get_the_last_of_a_limit() {
    let machine =
        Machine::under(&limited_policy(json!({"id": "day", "sum": "parameters.amount", "window": "24h", "max": 1000})));
    machine.decide(&approved(&refund("A", 700))).exits(0);
    assert_eq!(race(&machine, (0..64).map(|at| approved(&refund(&format!("B-{at}"), 100))).collect()), 3);
    machine.assert_replays(65);
}

#[test]
fn of_many_releases_of_one_decision_one_succeeds() {
    let machine = Machine::refunds();
    let release = format!("release {}", machine.decide(&approved(&refund("A", 1))).id());
    assert_eq!(successes((0..16).map(|_| machine.start(&release)).collect()), 1);
    machine.assert_replays(2);
}

#[test]
fn approvals_at_the_same_moment_each_take_effect_once() {
    let machine = Machine::refunds();
    let changes =
        ["revoke priya", "key omar.pub", "binding paytm:refund --remove"].map(|change| machine.propose(change));
    let lines = changes
        .iter()
        .flat_map(|id| ["ravi", "meera"].map(|checker| format!("approve {id} --key {checker}.key --yes")));
    assert_eq!(successes(lines.map(|line| machine.start(&line)).collect()), 3);
    assert_eq!(machine.read(LOG).lines().count(), 6);
    machine.run("status").exits(0);
}
