//! What each released format version stored must open, whole, for ever. Never regenerate `tests/frozen/v1`.

use serde_json::{Value, json};

use crate::common::*;
use crate::machine::*;

fn thawed() -> Machine {
    let machine = Machine::new();
    copy_folder(&repo("tests/frozen/v1"), &machine.dir);
    machine
}

#[test]
fn the_state_and_export_of_version_1_replay() {
    let machine = thawed();
    let last: Value = serde_json::from_str(machine.read("export.jsonl").lines().last().unwrap()).unwrap();
    let summary =
        machine.run(&format!("replay export.jsonl --state state --pin {} --format json", last["hash"])).exits(0).json();
    assert_eq!((&summary["reproduced"], &summary["complete"]), (&json!(16), &json!(true)));
    machine.run("changes --state state").exits(0);
}

#[test]
fn the_ledgers_of_version_1_open_whole() {
    let machine = thawed();
    copy_folder(&machine.dir.join("gates"), &machine.home.join("gates"));
    machine.run("gate log .countersign").exits(0);
    assert!(machine.read("state/governance.jsonl").starts_with(&machine.read(LOG)));
    assert!(machine.run("records --format json").exits(0).out.lines().eq(machine.read("export.jsonl").lines()));
    machine.assert_replays(16);
    // The ledger's own copy of who is trusted and what is in effect, which a dry run reads.
    let last = machine.records().into_iter().rfind(|record| record["outcome"] == "APPROVED").unwrap();
    assert_eq!(
        machine.pipe(last["request"].to_string(), "eval - --format json").exits(1).json()["policy"],
        last["policy"]
    );
}

#[test]
fn each_alteration_of_the_vectors_is_caught() {
    for vector in read_json("tests/vectors/alterations.json").as_array().unwrap() {
        let (machine, file, at) =
            (thawed(), vector["file"].as_str().unwrap(), vector["line"].as_u64().unwrap() as usize - 1);
        let mut lines: Vec<String> = machine.read(file).lines().map(Into::into).collect();
        let part = |index: usize| vector["edit"]["replace"][index].as_str().unwrap();
        match vector["edit"].as_str() {
            Some("drop") => drop(lines.remove(at)),
            Some("repeat") => lines.insert(at, lines[at].clone()),
            Some("swap-with-next") => lines.swap(at, at + 1),
            _ => lines[at] = lines[at].replacen(part(0), part(1), 1),
        }
        machine.write(file, lines.join("\n"));
        let run = machine.run("replay export.jsonl --state state");
        let (code, says) = if vector["expect"] == "tampered" { (1, "tampered:") } else { (2, "governance.jsonl") };
        assert_eq!(run.code, Some(code), "{}", vector["name"]);
        run.says(says);
    }
}
