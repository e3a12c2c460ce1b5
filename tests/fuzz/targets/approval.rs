//! Any JSON in the place of a real approval, and of a real attestation.
#![no_main]

use countersign::approval::{Approval, Attestation};
use countersign::decision::Request;
use countersign::json::{self, Arena, Limit, Value};
use countersign_fuzz::{decide_as_at, records};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let arena = Arena::new();
    let Ok(value) = json::parse(bytes, Limit::SIGNED, &arena) else { return };
    if Approval::read(value).is_err() && Attestation::read(value).is_err() {
        return;
    }
    for record in records(&arena).filter(|record| record.is_approval()) {
        let Request { whole, signals, .. } = record.request().unwrap();
        let (artifact, _) = signals.members().iter().find(|(_, signal)| signal.get("payload").is_some()).unwrap();
        let as_approval = whole.with("signals", signals.with(artifact, value, &arena), &arena);
        let as_attestation = whole.with("attestations", Value::Array(arena.alloc([value])), &arena);
        for altered in [as_approval, as_attestation] {
            decide_as_at(&record, &Request::read(altered).unwrap(), &arena);
        }
    }
});
