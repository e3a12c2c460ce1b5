//! `records`, `replay` and `report`.

use serde_json::{Value, json};

use crate::common::*;
use crate::machine::*;

/// A refusal, an approval and another refusal, exported.
fn audited() -> (Machine, Vec<Value>) {
    let machine = Machine::refunds();
    let hostile =
        edited(refund("=1+1", 5), [("/intent/target", json!("@SUM(A1)")), ("/businessTransactionId", json!("t-1"))]);
    machine.pipe(jsonl([hostile, approved(&refund("A", 1500)), refund("B", 100001)]), "decide - --stream").exits(1);
    let records = machine.records();
    machine.write("export.jsonl", jsonl(records.clone()));
    (machine, records)
}

#[test]
fn an_export_and_the_state_are_all_that_an_auditor_needs() {
    let (machine, records) = audited();
    let (auditor, pin) = (machine.clone_elsewhere(), &records[2]["hash"]);
    assert_eq!(auditor.run("replay export.jsonl --format json").exits(0).json()["complete"], false);
    assert_eq!(auditor.json(&format!("replay export.jsonl --pin {pin}"))["complete"], true);
    auditor.pipe(jsonl(records[..2].to_vec()), &format!("replay - --pin {pin}")).exits(1).says("not pinned");
    let first = &records[0]["hash"];
    auditor.pipe(records[0].to_string(), &format!("replay - --pin {first}")).exits(0).says("complete up to the pinned");
    auditor.pipe(machine.run("records --format csv").out, "replay -").exits(2).says("CSV can't be replayed");
    auditor.run("replay").exits(2).says("name an export");
    auditor.pipe("\n", "replay -").exits(2).says("no records");
    assert!(!auditor.home.exists());
}

#[test]
fn a_line_that_is_not_a_record_is_reported_by_its_place() {
    let (machine, records) = audited();
    let summary =
        machine.pipe(format!("{}\n{{oops\n{}", records[0], records[2]), "replay - --format json").exits(1).json();
    assert_eq!([&summary["reproduced"], &summary["problems"][0]["line"]], [2, 2]);
    let newer = edited(records[0].clone(), [("/version", json!(2))]);
    machine.pipe(newer.to_string(), "replay -").exits(2).says("upgrade countersign");
}

#[test]
fn nothing_that_the_gate_did_not_sign_rides_along_with_a_record() {
    let (machine, records) = audited();
    let answer = json!({"record": records[0], "release": null});
    machine.pipe(answer.to_string(), "replay -").exits(0).says("`release` printed beside a record was not checked");
    let forged = json!({"type": "decision", "seq": 1, "outcome": "APPROVED", "record": records[0]});
    let export = jsonl([forged, records[1].clone(), records[2].clone()]);
    assert_eq!(machine.pipe(export, "replay - --format json").exits(1).json()["problems"][0]["line"], 1);
}

#[test]
fn an_old_log_does_not_hide_the_records_of_a_later_gate() {
    let machine = audited().0;
    let old_log = machine.read(LOG);
    machine.replace_gate("");
    machine.decide(&refund("C", 1)).exits(1);
    machine.write(LOG, old_log);
    for command in ["records", "replay", "report --out report.html"] {
        machine.run(command).exits(2).says("countersign gate log");
    }
    assert_eq!(machine.json("replay export.jsonl")["complete"], false);
}

#[test]
fn one_decision_is_told_in_plain_words() {
    let (machine, records) = audited();
    let by_id = machine.run(&format!("replay {}", records[1]["decisionId"]));
    for story in [by_id, machine.pipe(format!("{:#}", records[1]), "replay -")] {
        story.exits(0).says("refund 1.0.0").says("ravi").says("too-much").says("priya");
    }
}

#[test]
fn records_can_be_filtered() {
    let machine = audited().0;
    for (filter, expected) in [
        ("--outcome rejected", json!([1, 3])),
        ("--approver priya --capability paytm:refund", json!([2])),
        ("--transaction t-1", json!([1])),
        ("--since 2020-01-01 --until 2999-01-01", json!([1, 2, 3])),
        ("--until 2020-01-01", json!([])),
    ] {
        let listed = machine.run(&format!("records {filter} --format json")).exits(0).lines();
        assert_eq!(listed.iter().map(|record| record["seq"].clone()).collect::<Value>(), expected, "{filter}");
    }
}

#[test]
fn no_cell_of_the_csv_is_a_formula() {
    let text = audited().0.run("records --format csv").exits(0).says("=1+1").says("@SUM(A1)").out;
    let rows: Vec<_> = csv::Reader::from_reader(text.as_bytes()).into_records().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 3);
    assert!(rows.iter().flatten().all(|cell| !cell.starts_with(['=', '+', '-', '@', '\t', '\r'])));
}

#[test]
fn a_draft_that_turns_a_decision_exits_1() {
    let machine = audited().0;
    machine.run(&format!("replay --against {POLICY}")).exits(0);
    machine.write("draft.json", machine.read(POLICY).replace("100000", "1000"));
    let changed = machine.run("replay --against draft.json --format json").exits(1).json()["changed"].take();
    assert_eq!((&changed[0]["seq"], &changed[0]["to"], changed.get(1)), (&json!(2), &json!("REJECTED"), None));
}

#[test]
fn the_report_has_the_verdict_and_escapes_all_text() {
    let machine = audited().0;
    let id = machine.propose("revoke priya");
    machine.run(&format!("reject {id} --reason '<script>alert(1)</script>' --key ravi.key --yes")).exits(0);
    machine.run("report --out good.html").exits(0);
    let page = machine.read("good.html");
    ["Every record was reproduced", "&lt;script&gt;", "1,500", "too-much"]
        .iter()
        .for_each(|part| assert_says(&page, part));
    assert!(!page.contains("<script") && !page.contains("http://") && !page.contains("https://"));
    machine.write("export.jsonl", machine.read("export.jsonl").replace("1500", "15"));
    machine.run("report export.jsonl --out bad.html").exits(1);
    assert_says(machine.read("bad.html"), "Not reproduced: 1 of 3");
}
