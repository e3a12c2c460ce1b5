//! The JSON reader, and a decision on whatever it accepts.
#![no_main]

use countersign::decision::Request;
use countersign::json::Arena;
use countersign_fuzz::{decide_as_at, records};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let arena = Arena::new();
    let Ok(request) = Request::parse(bytes, &arena) else { return };
    let canonical = request.whole.canonical();
    assert_eq!(Request::parse(canonical.as_bytes(), &arena).unwrap().whole.canonical(), canonical);
    request.details();
    records(&arena).filter(|record| record.is_approval()).for_each(|record| decide_as_at(&record, &request, &arena));
});
