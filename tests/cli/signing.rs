//! Keys, and `sign` with no terminal.

use std::fs;

use countersign::time::{Duration, Time};
use serde_json::json;

use crate::common::*;
use crate::machine::*;

const FOR_ORDER: &str = "sign --capability paytm:refund --resource-id A";

#[test]
fn a_new_key_is_encrypted_is_the_default_key_and_is_never_overwritten() {
    let machine = Machine::new();
    machine.write("right.txt", "correct horse\r\nignored\r\n");
    machine.write("wrong.txt", "correct horsE\n");
    machine.run("key new lena").exits(2).says("--passphrase-file");
    let path = machine.json("key new lena --passphrase-file right.txt")["privateKeyFile"].take();
    let pem = machine.read(path.as_str().unwrap());
    assert_says(&pem, "BEGIN ENCRYPTED");
    machine.run("key new lena --no-passphrase").exits(2).says("not overwritten");
    assert_eq!(machine.read(path.as_str().unwrap()), pem);

    machine.run(FOR_ORDER).exits(2).says("--passphrase-file");
    machine.run(&format!("{FOR_ORDER} --passphrase-file wrong.txt")).exits(2).says("passphrase");
    let payload = machine.run(&format!("{FOR_ORDER} --passphrase-file right.txt")).exits(0).json()["payload"].take();
    assert_eq!(payload["issuer"], json!({"approverId": "lena", "keyId": "lena-1"}));
    let [issued, expires] =
        ["issuedAt", "expiresAt"].map(|field| payload[field].as_str().unwrap().parse::<Time>().unwrap());
    assert_eq!(expires, issued + Duration::seconds(900));
}

#[test]
fn without_a_terminal_nothing_is_signed_unless_told() {
    let machine = Machine::refunds();
    let run = machine.pipe(refund("A", 1500).to_string(), "sign - --key priya.key").exits(2).says("--yes");
    assert_eq!(run.out, "");
    let id = machine.decide(&refund("A", 1500)).id();
    machine.run(&format!("sign {} --key priya.key --yes", &id[..8])).exits(2).says("the whole id is needed");
    let run = machine.run(&format!("sign {id} --key priya.key --yes")).exits(0);
    assert_says(&run.err, "refund 1.0.0 (in effect, verified)");
    assert_says(&run.err, "The agent's word, unchecked: clean = true");
    machine.run(&format!("sign {id} --key omar.key --yes")).exits(1).says("is not trusted");
}

#[test]
fn the_agents_text_is_shown_whole_and_inert() {
    let (machine, long) = (Machine::refunds(), "long ".repeat(1000) + "end");
    let parameters =
        json!({"orderId": "A", "amount": 1, "a": "ok\rgone", "b": "\u{1b}[2J", "c\u{202e}": "\u{202e}gpj", "d": long});
    let request = edited(refund("A", 1), [("/intent/parameters", parameters)]).to_string();
    let shown = machine.pipe(request, "sign - --key priya.key --yes").exits(0).err;
    [r"ok\rgone", r"\u001b[2J", r"\u202egpj", &long].iter().for_each(|part| assert_says(&shown, part));
    assert!(!shown.contains(['\r', '\u{1b}', '\u{202e}']));
    assert!(shown.find("You approve: paytm:refund for A, up to 1") > shown.find(&long));
}

#[test]
fn flags_that_could_be_misread_are_refused() {
    let machine = Machine::new();
    for (flags, cause) in [
        ("--max-amount 1,500", "no commas"),
        ("--max-amount -5", "not an amount"),
        ("--max-amount 1e400", "not an amount"),
        ("--ttl 25h", "a day at most"),
        ("--ttl 15", "not a duration"),
    ] {
        machine.run(&format!("{FOR_ORDER} --key priya.key {flags}")).exits(2).says(cause);
    }
}

#[test]
fn an_existing_file_at_out_is_kept() {
    let machine = Machine::new();
    machine.write("taken.json", "mine");
    machine.run(&format!("{FOR_ORDER} --key priya.key --out taken.json")).exits(2).says("not overwritten");
    assert_eq!(machine.read("taken.json"), "mine");
}

#[cfg(unix)]
#[test]
fn a_link_at_out_is_not_followed_and_a_key_that_others_can_read_is_not_used() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let machine = Machine::new();
    symlink("target.json", machine.dir.join("link.json")).unwrap();
    machine.run(&format!("{FOR_ORDER} --key priya.key --out link.json")).exits(2).says("not overwritten");
    assert!(!machine.dir.join("target.json").exists());

    let made = machine.json("key new lena --no-passphrase")["privateKeyFile"].as_str().unwrap().to_owned();
    let mode = |path: &std::path::Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(made.as_ref()), mode(&machine.home)), (0o600, 0o700));
    fs::set_permissions(&made, fs::Permissions::from_mode(0o644)).unwrap();
    machine.run(FOR_ORDER).exits(2).says("chmod 600");
}

#[test]
fn a_step_up_for_parmana_lasts_two_minutes_at_most() {
    let (machine, line) = (
        Machine::new(),
        "step-up --private-key-file asha.key --key-id k --pending-policy-change-id c --action approve",
    );
    let step_up = machine.run(line).exits(0).json();
    let signature =
        countersign::signing::Signer::sign(&key("asha"), canonical(&step_up["payload"]).as_bytes()).unwrap();
    assert_eq!((&step_up["signature"], &step_up["payload"]["pendingPolicyChangeId"]), (&json!(signature), &json!("c")));
    machine.run(&format!("{line} --ttl-seconds 121")).exits(2);
}
