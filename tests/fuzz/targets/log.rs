//! The readers of the governance log and of proposals.
#![no_main]

use countersign::governance::{Proposal, rebuild};
use countersign_fuzz::{DIR, STATE};

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(state) = rebuild(text, &|id| DIR.proposal(id), &|_| false) {
        assert!(state.lines().iter().zip(STATE.lines()).all(|(line, real)| line.text == real.text));
    }
    if let Ok(proposal) = Proposal::read(text) {
        assert_eq!(Proposal::read(&proposal.text).unwrap().id, proposal.id);
        proposal.change.summary();
        _ = (STATE.check_current(&proposal), STATE.review(&proposal));
        assert!(
            STATE.authenticate(&proposal, &countersign::signing::Strict).is_err() || DIR.proposal(proposal.id).is_ok()
        );
    }
});
