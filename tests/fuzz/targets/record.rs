//! The readers of records, and of the refusals that approvers are sent.
#![no_main]

use countersign::decision::{Ask, Record};
use countersign::json::{self, Arena, Limit};
use countersign::signing::Strict;
use countersign_fuzz::{STATE, records};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let arena = Arena::new();
    let Ok(value) = json::parse(bytes, Limit::RECORD, &arena) else { return };
    _ = Ask::read(value);
    let Ok(record) = Record::read(value) else { return };
    _ = (record.request(), record.outcome(), record.link());
    if record.check_hashes().is_ok() && STATE.gates().any(|gate| record.is_signed_by(&gate.key, &Strict)) {
        assert!(records(&arena).any(|real| real.whole == record.whole));
    }
});
