//! Bad input gets a clear error, approves nothing and loses nothing.

use serde_json::json;

use crate::common::*;
use crate::machine::*;

#[test]
fn a_request_that_programs_could_read_differently_is_not_decided() {
    let (machine, good) = (Machine::refunds(), approved(&refund("9007199254740992", 7777)).to_string());
    let order = |with: &str| good.replace(r#""orderId":"9007199254740992""#, with);
    for (request, cause) in [
        (order(r#""orderId":9007199254740993"#), "send it as a string"),
        (good.replace("7777", "1e400"), "too large to be exact"),
        (order(r#""orderId":"B","\u006frderId":"9007199254740992""#), "duplicate key `orderId`"),
        (order(r#""orderId":"\ud800""#), "lone surrogate"),
        (order(&format!(r#""a":{}{}"#, "[".repeat(62), "]".repeat(62))), "depth of at most 64"),
        (order(&format!(r#""a":"{}""#, "x".repeat(1 << 20))), "at most 1 MiB"),
    ] {
        machine.pipe(&request, "decide -").exits(2).says(cause);
        assert_says(&machine.pipe(&request, "decide - --stream").exits(2).json()["error"], cause);
    }
    assert_eq!(
        machine.pipe(order(r#""orderId":"9007199254740993""#), "decide - --format json").json()["problems"][0]["code"],
        "wrong-resource"
    );
    machine.pipe(&good, "decide -").exits(0);
    machine.assert_replays(2);
}

#[test]
fn the_largest_and_deepest_request_is_recorded_and_reads_back() {
    let (machine, start) = (Machine::refunds(), refund("A", 1).to_string());
    let start = format!(r#"{},"deep":{}{},"wide":["#, &start[..start.len() - 1], "[".repeat(63), "]".repeat(63));
    let request = format!("{start}{}1]}}", "1e15,".repeat(((1 << 20) - start.len() - 3) / 5));
    machine.pipe(request, "decide -").exits(1);
    machine.assert_replays(1);
}

#[test]
fn an_oversized_policy_is_refused() {
    let machine = Machine::new();
    machine.write("big.json", edited(refund_policy(), [("/description", json!("x".repeat(16 << 20)))]).to_string());
    machine.run("lint big.json").exits(1).says("at most 16 MiB");
    machine.run("diff big.json big.json").exits(2).says("at most 16 MiB");
}

#[test]
fn a_closed_pipe_never_turns_a_no_into_a_yes() {
    let machine = Machine::refunds();
    machine.write("request.json", refund("A", 1).to_string());
    machine.write("bad.json", "{");
    machine.run("decide request.json").exits(1);
    for (line, codes) in [
        ("decide request.json", 1..=1),
        ("lint bad.json", 1..=1),
        ("eval request.json --stream", 1..=2),
        ("records", 0..=0),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = Run::from(machine.command(line).stdout(writer).spawn().unwrap());
        assert!(codes.contains(&run.code.unwrap()) && run.err.is_empty(), "{line}: {:?} {}", run.code, run.err);
    }
}

#[test]
fn a_file_of_the_wrong_kind_is_named() {
    let machine = Machine::refunds();
    machine.write("request.json", refund("A", 1).to_string());
    machine.run("decide request.json --approval request.json").exits(2).says("request.json: this is not an approval");
    machine.run("decide request.json --attestation request.json").exits(2).says("not an attestation");
    machine.run("decide absent.json").exits(2).says("absent.json: no such file");
    machine.run("decide policies").exits(2).says("it is a folder");
    machine.run("sign request.json --key priya.pub --yes").exits(2).says("public key");
    machine.run("propose key omar.key --reason Oops --key asha.key").exits(2).says("private key");
    assert!(machine.records().is_empty());
}
