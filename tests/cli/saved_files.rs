//! Files as other programs save them give the same result as clean ones.

use std::fs;

use serde_json::json;

use crate::common::*;
use crate::machine::*;

/// As Notepad, PowerShell 5 and a mail program save text.
const SAVERS: [fn(&str) -> Vec<u8>; 4] = [
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into_bytes(),
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
    |text| format!("\r\n\n{text}\n\n\n").into_bytes(),
];

#[test]
fn policies_requests_approvals_keys_and_exports() {
    let machine = Machine::refunds();
    let (key, public, content) = (machine.read("priya.key"), machine.read("priya.pub"), hash(&refund_policy()));
    let request = format!("{:#}", refund("café/1", 1500)).replace('/', "\\/");
    let fingerprint = machine.json("key show priya.pub")["fingerprint"].take();
    for (done, save) in SAVERS.iter().enumerate() {
        machine.write(POLICY, save(&format!("{:#}", refund_policy())));
        machine.run(&format!("hash {POLICY}")).exits(0).says(&content);
        machine.run("lint").exits(0);
        machine.run("verify").exits(0);

        machine.write("priya.pub", save(&public));
        assert_eq!(machine.json("key show priya.pub")["fingerprint"], fingerprint);
        machine.write("priya.key", save(&key));
        machine.write("request.json", save(&request));
        machine.write("approval.json", save(&machine.run("sign request.json --key priya.key --yes").exits(0).out));
        machine.run("decide request.json --approval approval.json").exits(0);
        machine.pipe(save(&jsonl([approved(&refund("é", 1))])), "decide - --stream").exits(0);

        machine.write("export.jsonl", save(&jsonl(machine.records())));
        assert_eq!(machine.run("replay export.jsonl --format json").exits(0).json()["reproduced"], 2 * done + 2);
    }
}

#[test]
fn a_state_checked_out_with_autocrlf() {
    let machine = Machine::refunds();
    let changes = fs::read_dir(machine.dir.join(".countersign/changes")).unwrap().map(|entry| entry.unwrap().path());
    for path in changes.chain([machine.dir.join(LOG)]) {
        fs::write(&path, fs::read_to_string(&path).unwrap().replace('\n', "\r\n")).unwrap();
    }
    machine.decide(&approved(&refund("A", 1))).exits(0);
    machine.change("revoke priya");
    machine.run("verify").exits(0);
    machine.assert_replays(1);
}

#[test]
fn amounts_survive_sign_decide_and_replay() {
    let machine = Machine::refunds();
    for amount in ["19.99", "0.000001", "117.63331139400017", "120.0", "1e2"] {
        machine.write("request.json", refund("A", 7777).to_string().replace("7777", amount));
        let approval = machine.run("sign request.json --key priya.key --yes").exits(0).out;
        let record = machine.pipe(approval, "decide request.json --approval - --format json").exits(0).json();
        assert_eq!(record["request"]["intent"]["parameters"]["amount"].as_f64(), amount.parse().ok());
    }
    machine.assert_replays(5);
    assert_eq!(machine.pipe("[120.0]", "hash -").exits(0).out.trim(), hash(&json!([120])));
}

#[test]
fn what_is_ambiguous_gets_a_message_that_names_the_cause() {
    let machine = Machine::new();
    let bare_utf16: Vec<u8> = "{}".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, cause) in [
        (&b"{\"a\": 1 // why\n}"[..], "a comment is not allowed"),
        (b"{\"a\": [1,]}", "a trailing comma"),
        (b"{'a': 1}", "wrong kind of quote"),
        (b"{\"a\": \"caf\xe9\"}", "save the file as UTF-8"),
        (&bare_utf16, "as UTF-16 does"),
        ("{\u{a0}}".as_bytes(), "an invisible character"),
        (b"```json\n{}\n```", "a Markdown code fence"),
        (b"[-Infinity]", "write a finite number"),
        (b"", "the input is empty"),
        (b"{\"a\": ", "ends too early"),
    ] {
        machine.pipe(bytes, "hash -").exits(2).says(cause);
    }
}
