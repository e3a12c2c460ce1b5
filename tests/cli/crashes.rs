//! Kills at random moments. `KILLS` sets how many each command gets, and `SEED` their moments.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use countersign::json::Hash;
use serde_json::{Value, json};

use crate::common::*;
use crate::machine::*;

struct Killer {
    /// How long the command took when it was left alone.
    life: Duration,
}

fn rounds() -> std::ops::Range<usize> {
    0..std::env::var("KILLS").map_or(50, |kills| kills.parse().unwrap())
}

impl Killer {
    /// The first round is left to finish, to learn how long the command takes.
    fn run(&mut self, machine: &Machine, line: &str, round: usize) -> Run {
        let (start, mut child) = (Instant::now(), machine.start(line));
        if round == 0 {
            let run = Run::from(child);
            self.life = start.elapsed();
            return run;
        }
        let random = Hash::of_bytes(format!("{round} {:?}", std::env::var("SEED"))).0[0];
        std::thread::sleep(self.life * u32::from(random) / 230);
        child.kill().unwrap();
        child.into()
    }
}

fn killer() -> Killer {
    Killer { life: Duration::ZERO }
}

#[test]
fn a_killed_decide_approves_nothing_twice_and_loses_no_printed_record() {
    let limit = json!({"id": "day", "window": "24h", "max": 3 * rounds().len() - 1});
    let (machine, mut killer, mut printed) = (Machine::under(&limited_policy(limit)), killer(), Vec::new());
    for round in rounds() {
        let requests = ["A", "B", "C"].map(|order| approved(&refund(order, round)));
        machine.write("one.json", requests[0].to_string());
        machine.write("all.jsonl", jsonl(requests));
        let line = if round % 2 == 0 { "decide all.jsonl --stream" } else { "decide one.json --format json" };
        printed.extend(killer.run(&machine, line, round).lines());
        printed.extend(machine.run("decide all.jsonl --stream").lines());
    }
    let records = machine.records();
    assert!(printed.iter().all(|record| records[record["seq"].as_u64().unwrap() as usize - 1] == *record));
    let spent: Vec<&Value> = records.iter().filter_map(|record| record.get("approvedBy")).collect();
    assert_eq!([spent.len(), spent.iter().collect::<HashSet<_>>().len()], [3 * rounds().len() - 1; 2]);
    machine.assert_replays(records.len());
}

#[test]
fn a_killed_release_is_never_given_out_twice() {
    let (machine, mut killer) = (Machine::refunds(), killer());
    for round in rounds() {
        let line = format!("release {} --format json", machine.decide(&approved(&refund("A", 1))).exits(0).id());
        let (killed, again) = (killer.run(&machine, &line, round), machine.run(&line));
        if again.code != Some(0) || !killed.out.is_empty() {
            again.exits(1).says("already been released");
        }
    }
    machine.assert_replays(2 * rounds().len());
}

#[test]
fn a_killed_approve_leaves_the_old_log_or_the_new() {
    let (machine, mut killer) = (Machine::refunds(), killer());
    let before = machine.read(LOG);
    let line = format!("approve {} --key ravi.key --yes", machine.propose("revoke priya"));
    for round in rounds() {
        machine.write(LOG, &before);
        let killed = killer.run(&machine, &line, round);
        let is_old = machine.read(LOG) == before;
        assert!(!is_old || killed.out.is_empty());
        machine.run(&line).exits(if is_old { 0 } else { 1 });
        assert!(machine.read(LOG).strip_prefix(&before).is_some_and(|added| added.lines().count() == 1));
    }
}

#[test]
fn a_killed_init_leaves_a_working_state_or_room_for_one() {
    let (machine, mut killer) = (Machine::new(), killer());
    for round in rounds() {
        killer.run(&machine, INIT, round);
        if !machine.dir.join(LOG).exists() {
            machine.run(INIT).exits(0);
        }
        machine.decide(&refund("A", 1)).exits(1).says("not bound");
        [&machine.dir.join(".countersign"), &machine.home]
            .iter()
            .for_each(|folder| fs::remove_dir_all(folder).unwrap());
    }
}
