//! The part of a replay that needs no earlier record, and so runs on any core: hashes and signatures.

use super::Verdict;
use super::summary::Objection;
use crate::decision::{Context, NoHistory, Record, decide};
use crate::governance::TrustedState;
use crate::json::{self, Arena, Hash, Limit, Value};
use crate::signing::{Deferred, Remembered, Strict, Verifier};
use crate::store::Chunk;
use crate::{Error, ErrorKind, Result};

/// One line of the input.
pub struct Entry<'a> {
    pub line: u64,
    pub seq: Option<u64>,
    pub is_legible: bool,
    /// The line also holds a release, which is not checked.
    pub has_release: bool,
    pub record: Result<Authentic<'a>, Objection>,
}

/// A record that one of the state's gates signed, just as it is.
pub struct Authentic<'a> {
    pub record: Record<'a>,
    pub link: Hash,
    /// Knows the signatures in its request.
    pub verifier: Remembered,
}

pub fn authenticate<'a>(chunk: &'a Chunk, state: &TrustedState, arena: &'a Arena) -> Vec<Entry<'a>> {
    let mut entries: Vec<Entry<'a>> = chunk.lines().map(|(line, text)| read(line, text, arena)).collect();

    // A signed `prev` covers the record before it, signature and all, so a run is vouched for by its last.
    let mut vouched: Option<(&str, Hash)> = None;
    for entry in entries.iter_mut().rev() {
        let Ok(Authentic { record, link, .. }) = &entry.record else { continue };
        let header = record.header;
        match if vouched == Some((header.gate, *link)) { Ok(()) } else { check_signature(record, state) } {
            Ok(()) => vouched = header.prev.map(|prev| (header.gate, prev)),
            Err(objection) => entry.record = Err(objection),
        }
    }

    // What was approved should hold only good signatures, so those are checked in one batch.
    let (mut batched, mut askers) = (Vec::new(), Vec::new());
    for authentic in entries.iter_mut().filter_map(|entry| entry.record.as_mut().ok()) {
        if authentic.record.list("approvedBy").is_empty() {
            rehearse(&authentic.record, state, &authentic.verifier, arena);
        } else {
            let deferred = Deferred::default();
            rehearse(&authentic.record, state, &deferred, arena);
            askers.push(deferred);
            batched.push(authentic);
        }
    }
    batched
        .into_iter()
        .zip(Deferred::settle_in_batch(askers))
        .for_each(|(authentic, verifier)| authentic.verifier = verifier);
    entries
}

fn read<'a>(line: u64, text: Result<&'a [u8]>, arena: &'a Arena) -> Entry<'a> {
    let value =
        text.and_then(|text| json::parse(text, Limit::RECORD, arena).map_err(|error| Error::input(error.message)));
    let (value, has_release) = match value.as_ref().ok().and_then(|answer| Some((*answer, inner_record(*answer)?))) {
        Some((answer, record)) => (Ok(record), answer.get("release").is_some()),
        None => (value, false),
    };
    let field = |name: &str| value.as_ref().ok().and_then(|value| value.get(name));
    let seq = field("seq").and_then(Value::as_number).map(|seq| seq as u64);
    let is_legible = field("governanceHead").is_some() || field("prev").is_some();
    let is_parmanas = field("trustRecordHash").or(field("refusalRecordHash")).is_some();
    let record =
        value.and_then(Record::read).and_then(|record| record.check_hashes().map(|()| record)).map_err(|error| {
            let verdict = if is_legible && error.kind() != ErrorKind::Upgrade {
                Verdict::Tampered
            } else {
                Verdict::Unverifiable
            };
            (
                verdict,
                if is_parmanas {
                    Error::input("this is one of Parmana's records").with_help("pass `--trust KEYS`")
                } else {
                    error
                },
            )
        });
    let record = record.map(|record| Authentic { link: record.link(), record, verifier: Remembered::default() });
    Entry { line, seq, is_legible, has_release, record }
}

/// The record in what `decide --release` prints. Any other member could pass for a part of the record.
fn inner_record(answer: Value<'_>) -> Option<Value<'_>> {
    answer
        .get("record")
        .filter(|_| answer.members().iter().all(|(name, _)| ["record", "release", "error"].contains(name)))
}

fn check_signature(record: &Record<'_>, state: &TrustedState) -> Result<(), Objection> {
    let id = record.header.gate;
    match state.gates().find(|gate| gate.id == id) {
        Some(gate) if record.is_signed_by(&gate.key, &Strict) => Ok(()),
        Some(_) => Err((Verdict::Tampered, Error::refused(format!("the gate `{id}` didn't sign it")))),
        None => Err((
            Verdict::Unverifiable,
            Error::refused(format!("this state has never named the gate `{id}`"))
                .with_help("use the latest state of the same root"),
        )),
    }
}

/// Decides a record's request only so that `verifier` is asked about its signatures.
fn rehearse(record: &Record<'_>, state: &TrustedState, verifier: &dyn Verifier, arena: &Arena) {
    if let (Ok(request), Some(line)) = (record.request(), state.line_number(record.header.governance_head)) {
        _ = decide(
            &request,
            &Context::new(&state.as_of(line), &NoHistory, verifier, record.header.evaluated_at, arena),
        );
    }
}
