//! Replay of records that were tampered with, and of records that the real gate signed and should not have.

use countersign::audit::{Options, Records, Summary, replay};
use countersign::decision::{Header, RecordKind, RequestText, Written, check_release};
use countersign::governance::{ChainEnd, Change};
use countersign::json::{self, Arena, Hash};
use countersign::signing::GateSecret;
use countersign::time::{Duration, HOUR};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::common::*;
use crate::world::*;

/// A gate that signs whatever it is told to.
pub struct Chain {
    secret: GateSecret,
    records: Vec<Value>,
    link: Option<Hash>,
}

impl Chain {
    pub fn of(name: &str) -> Self {
        Self { secret: gate(name), records: Vec::new(), link: None }
    }

    pub fn decide(&mut self, world: &mut World, request: &Value) -> Value {
        let body = world.decide(request);
        self.claim(world, request, body)
    }

    fn claim(&mut self, world: &World, request: &Value, body: Value) -> Value {
        self.sign(world, RecordKind::Decision, &countersign::store::new_id(), Some(request), body)
    }

    fn release(&mut self, world: &World, decided: &Value) -> Value {
        let (arena, content) = (Arena::new(), decided["policy"]["contentHash"].as_str().unwrap());
        let body = json!(
            check_release(&request(&decided["request"], &arena), START, content, &world.context(&arena)).unwrap()
        );
        self.sign(world, RecordKind::Release, decided["decisionId"].as_str().unwrap(), Some(&decided["request"]), body)
    }

    fn sign(
        &mut self,
        world: &World,
        kind: RecordKind,
        decision_id: &str,
        value: Option<&Value>,
        body: Value,
    ) -> Value {
        let (arena, gate, seq) = (Arena::new(), &self.secret.gate_key().id(), self.records.len() as u64 + 1);
        let governance_head = world.state.head().hash;
        let header = Header { kind, gate, seq, prev: self.link, decision_id, evaluated_at: world.now, governance_head };
        let text = value.map(|value| RequestText::of(&request(value, &arena)));
        let written =
            Written::sign(header, json::Value::view(&body, &arena), text.as_ref(), &self.secret, &arena).unwrap();
        self.link = Some(written.link);
        self.records.push(serde_json::from_str(&written.text).unwrap());
        self.records.last().unwrap().clone()
    }

    fn head(&self) -> Hash {
        self.records.last().unwrap()["hash"].as_str().unwrap().parse().unwrap()
    }
}

/// Shows `check` the document with each value in turn changed, and with each member in turn removed.
pub fn each_alteration(document: &Value, check: &mut dyn FnMut(&str, Value)) {
    let mut pointers = vec![String::new()];
    while let Some(pointer) = pointers.pop() {
        let changed = match document.pointer(&pointer).unwrap() {
            Value::Object(members) => {
                for name in members.keys().map(|name| format!("{pointer}/{name}")) {
                    check(&name, edited(document.clone(), [(&name, gone())]));
                    pointers.push(name);
                }
                check(&pointer, edited(document.clone(), [(&format!("{pointer}/added"), json!(null))]));
                continue;
            }
            Value::Array(items) => {
                pointers.extend((0..items.len()).map(|at| format!("{pointer}/{at}")));
                json!([&items[..], &[json!(1)]].concat())
            }
            Value::String(text) => {
                json!(format!("{}{}", if text.starts_with('1') { 2 } else { 1 }, text.get(1..).unwrap_or("")))
            }
            Value::Number(number) => json!(number.as_f64().unwrap() + 1.0),
            other => json!(*other != true),
        };
        check(&pointer, edited(document.clone(), [(&pointer, changed)]));
    }
}

fn replay_with(world: &World, records: &[Value], options: Options<'_>) -> countersign::Result<Summary> {
    replay(
        Records::of_texts("export", records.iter().map(Value::to_string).collect()),
        &world.state,
        options,
        &mut |_| {},
    )
}

fn replayed(world: &World, records: &[Value]) -> Summary {
    replay_with(world, records, Options::default()).unwrap()
}

fn is_clean_up_to(pin: Hash, world: &World, records: &[Value]) -> bool {
    replay_with(world, records, Options { pins: &[pin], ..Options::default() }).is_ok_and(|summary| summary.is_clean())
}

/// A refusal, an approval, its release and outcome, the approval sent again, and a refund over the limit.
fn history() -> (World, Chain) {
    let limit = json!({"id": "day", "sum": "parameters.amount", "window": "24h", "max": 2000});
    let (mut world, mut chain) = (World::under(&limited_policy(limit)), Chain::of("first"));
    let request = signed(&refund("A", 1500), START);
    chain.decide(&mut world, &refund("A", 1500));
    let approved = chain.decide(&mut world, &request);
    chain.release(&world, &approved);
    let delivered = json!({"status": "succeeded", "detail": "{}"});
    chain.sign(&world, RecordKind::Outcome, approved["decisionId"].as_str().unwrap(), None, delivered);
    chain.decide(&mut world, &request);
    chain.decide(&mut world, &signed(&refund("B", 501), START));
    (world, chain)
}

#[track_caller]
fn assert_last_differs(world: &World, chain: &Chain, cause: &str) {
    let summary = replayed(world, &chain.records);
    assert_eq!((summary.differs, summary.reproduced + 1), (1, summary.records), "{:?}", summary.problems);
    assert_eq!(summary.problems[0].seq, Some(summary.records));
    assert_says(&summary.problems[0].message, cause);
}

/// The approval that the gate would give this request if nothing had happened before.
fn as_if_first(world: &mut World, request: &Value) -> Value {
    let past = std::mem::take(&mut world.past);
    let decision = world.eval(request);
    world.past = past;
    decision
}

#[test]
fn an_honest_chain_is_reproduced_and_complete_only_with_a_pin() {
    let (world, chain) = history();
    let summary = replayed(&world, &chain.records);
    assert_eq!((summary.reproduced, summary.complete, summary.head), (6, false, Some(chain.head())));
    assert!(
        replay_with(&world, &chain.records, Options { pins: &[chain.head()], ..Options::default() }).unwrap().complete
    );
    assert_says(replay_with(&world, &[], Options::default()).unwrap_err(), "no records");
}

#[test]
fn changing_any_one_value_never_replays_clean() {
    let (world, chain) = history();
    // The last record of an input has no later one to vouch for it, so each is tried in both places.
    for (at, end) in [(1, 2), (1, 3), (2, 3), (3, 4), (4, 5)] {
        let mut records = chain.records[..end].to_vec();
        each_alteration(&chain.records[at], &mut |pointer, altered| {
            records[at] = altered;
            assert!(!replayed(&world, &records).is_clean(), "record {at}, {pointer}");
        });
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn dropping_repeating_or_reordering_before_a_pin_never_replays_clean(
        edits in prop::collection::vec((0..3, any::<prop::sample::Index>(), any::<prop::sample::Index>()), 1..4)
    ) {
        let (world, chain) = history();
        let mut records = chain.records.clone();
        for (kind, from, to) in edits {
            let (from, to) = (from.index(records.len()), to.index(records.len()));
            match kind {
                0 => drop(records.remove(from)),
                1 => records.insert(to, records[from].clone()),
                _ => records.swap(from, to),
            }
        }
        prop_assert_eq!(is_clean_up_to(chain.head(), &world, &records), records == chain.records);
    }
}

#[test]
fn one_bad_line_is_named_and_the_rest_is_still_checked() {
    let (world, mut chain) = history();
    chain.records[0]["reason"] = json!("Edited.");
    let summary = replayed(&world, &chain.records);
    assert_eq!((summary.tampered, summary.reproduced, summary.problems[0].line), (1, 5, Some(1)));
}

#[test]
fn a_gap_passes_only_for_one_record_or_when_allowed() {
    let (world, chain) = history();
    assert!(replayed(&world, &chain.records[4..5]).is_clean());
    assert!(!replayed(&world, &chain.records[4..]).is_clean());
    let partial = replay_with(
        &world,
        &chain.records[4..],
        Options { partial: true, pins: &[chain.head()], ..Options::default() },
    );
    assert!(partial.is_ok_and(|summary| summary.is_clean() && !summary.complete));
}

#[test]
fn a_signed_record_with_another_outcome_differs() {
    for (pointer, value) in
        [("/outcome", json!("APPROVED")), ("/reason", json!("Other.")), ("/needs/0/value", json!(9))]
    {
        let ((world, mut chain), request) = (history(), refund("C", 1));
        chain.claim(&world, &request, edited(world.eval(&request), [(pointer, value)]));
        assert_last_differs(&world, &chain, "deciding again");
    }
}

#[test]
fn a_signed_record_that_spends_an_approval_twice_differs() {
    let (mut world, mut chain) = history();
    let (request, body) = (chain.records[1]["request"].clone(), as_if_first(&mut world, &chain.records[1]["request"]));
    chain.claim(&world, &request, body);
    assert_last_differs(&world, &chain, "already been used");
}

#[test]
fn a_signed_record_that_passes_a_limit_differs() {
    let ((mut world, mut chain), request) = (history(), signed(&refund("C", 501), START));
    let body = as_if_first(&mut world, &request);
    chain.claim(&world, &request, body);
    assert_last_differs(&world, &chain, "limit-exceeded");
}

#[test]
fn a_signed_record_whose_approver_was_not_trusted_then_differs() {
    let ((mut world, mut chain), mut later) = (history(), history().0);
    let request = carrying(&refund("C", 1), approval(payload("omar", &refund("C", 1), START)));
    later.change(trust("omar", &[REFUND]));
    chain.claim(&world, &request, later.eval(&request));
    world.change(trust("omar", &[REFUND]));
    assert_last_differs(&world, &chain, "`omar` has no trusted key");
}

#[test]
fn a_signed_record_of_a_forged_approval_differs() {
    let ((world, mut chain), request) = (history(), signed(&refund("C", 1), START));
    let forged = edited(request.clone(), [("/signals/approvalArtifact/payload/scope/value", json!(2))]);
    chain.claim(&world, &forged, world.eval(&request));
    assert_last_differs(&world, &chain, "was altered");
}

#[test]
fn a_second_release_or_a_step_back_in_time_differs() {
    let (world, mut chain) = history();
    chain.release(&world, &chain.records[1].clone());
    assert_last_differs(&world, &chain, "released twice");
    let (mut world, mut chain) = history();
    world.now = START - Duration(1);
    chain.decide(&mut world, &refund("C", 1));
    assert_last_differs(&world, &chain, "earlier than that of the last approval");
}

#[test]
fn a_retired_gates_record_beyond_its_end_differs() {
    for is_lost in [false, true] {
        let ((mut world, mut chain), mut unaware) = (history(), history().0);
        let previous = if is_lost { ChainEnd::Lost } else { ChainEnd::Last { seq: 6, hash: chain.head() } };
        world.change(Change::Gate { gate: gate("second").gate_key().into(), previous });
        unaware.now = START + HOUR;
        chain.decide(&mut unaware, &refund("C", 1));
        assert_last_differs(&world, &chain, "after governance had ended that gate's chain");
    }
}

#[test]
fn approvals_by_a_key_revoked_later_stand_and_are_listed() {
    let (mut world, chain) = history();
    world.change(revoke("priya"));
    let summary = replayed(&world, &chain.records);
    assert!(summary.is_clean());
    assert_eq!(summary.since_revoked.iter().map(|it| (it.seq, &*it.approver_id)).collect::<Vec<_>>(), [(2, "priya")]);
}

#[test]
fn a_draft_lists_the_decisions_that_it_would_turn() {
    let (world, chain) = history();
    let draft = load(&edited(refund_policy(), [("/rules/1/condition/value", json!(1000))]));
    let summary = replay_with(&world, &chain.records, Options { against: Some(&draft), ..Options::default() }).unwrap();
    let turned: Vec<_> =
        summary.changed.iter().flatten().map(|it| format!("{} {} {}", it.seq, it.to, it.matched_rule_id)).collect();
    assert_eq!(turned, ["2 REJECTED too-much", "6 APPROVED signed"]);
}
