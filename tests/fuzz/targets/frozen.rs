//! The frozen state and its records: all that is really signed, for the targets to compare with.

use std::sync::LazyLock;

use countersign::decision::{Context, Decision, NoHistory, Record, Request, decide};
use countersign::governance::TrustedState;
use countersign::json::Arena;
use countersign::signing::Strict;
use countersign::store::StateDir;

const EXPORT: &str = include_str!("../../frozen/v1/export.jsonl");

pub static DIR: LazyLock<StateDir> =
    LazyLock::new(|| StateDir::at(concat!(env!("CARGO_MANIFEST_DIR"), "/../frozen/v1/state")));
pub static STATE: LazyLock<TrustedState> = LazyLock::new(|| DIR.load().unwrap());

pub fn records(arena: &Arena) -> impl Iterator<Item = Record<'_>> {
    EXPORT.lines().map(|line| Record::parse(line.as_bytes(), arena).unwrap())
}

/// Decides at the time and on the state of `record`, and checks that only what a person signed is approved.
pub fn decide_as_at(record: &Record<'_>, request: &Request<'_>, arena: &Arena) {
    let trust = STATE.as_of(STATE.line_number(record.header.governance_head).unwrap());
    let Ok(decision) = decide(request, &Context::new(&trust, &NoHistory, &Strict, record.header.evaluated_at, arena))
    else {
        return;
    };
    decision.to_json(arena).canonical();
    decision.explain();
    assert!(!decision.is_approved() || rests_on_signed_payloads(&decision, request));
}

fn rests_on_signed_payloads(decision: &Decision<'_>, request: &Request<'_>) -> bool {
    let payloads = request.signals.members().iter().filter_map(|(_, signal)| signal.get("payload"));
    !decision.approved_by.is_empty() && payloads.into_iter().any(|payload| EXPORT.contains(&payload.canonical()))
}
