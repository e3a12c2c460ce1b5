//! One gate's chain as far as it has been replayed, which is the history of its next record.

use std::collections::BTreeSet;

use bigdecimal::BigDecimal;

use super::Verdict;
use super::summary::Objection;
use crate::decision::{Header, History, Mark, Record, RecordKind, Series, Tallies};
use crate::governance::ChainEnd;
use crate::json::Hash;
use crate::store::LedgerEnd;
use crate::time::{CLOCK_SKEW, Time};
use crate::{Error, Result};

#[derive(Default)]
pub struct Chain {
    pub seq: u64,
    pub hash: Option<Hash>,
    link: Option<Hash>,
    /// Whether a record up to here was missing or not authentic.
    pub has_gap: bool,
    /// Whether something approved may be missing from the history.
    pub is_inexact: bool,
    /// The last pinned record that it reached with no gap.
    pub pinned: Option<u64>,
    /// When its gate was replaced, and how the chain was then said to end.
    end: Option<(Time, ChainEnd)>,
    governance_line: usize,
    approved_at: Time,
    /// A tree grows smoothly, where a hash table would need three times its size while it doubled.
    pub marks: BTreeSet<Mark>,
    pub tallies: Tallies,
}

impl Chain {
    pub fn ending(end: Option<(Time, ChainEnd)>) -> Self {
        Self { end, ..Self::default() }
    }

    /// Moves on to an authentic record. `Ok` has the number of records that are missing before it.
    pub fn advance(&mut self, record: &Record<'_>, link: Hash) -> Result<u64, Objection> {
        let Header { seq, prev, .. } = record.header;
        if seq <= self.seq {
            let message = format!("record {seq} comes after record {}: it is repeated or out of order", self.seq);
            return Err((Verdict::Tampered, Error::refused(message)));
        }
        let missing = seq - self.seq - 1;
        let is_linked = missing > 0 || prev == self.link;
        (self.seq, self.hash, self.link) = (seq, Some(record.hash), Some(link));
        self.has_gap |= missing > 0 || !is_linked;
        self.is_inexact |= self.has_gap;
        if is_linked {
            return Ok(missing);
        }
        Err((
            Verdict::Tampered,
            Error::refused("it follows another record than the one before it: the gate's chain has forked"),
        ))
    }

    /// That the gate could make this record here: before its chain's end, and not back in time.
    pub fn check_order(&mut self, record: &Record<'_>, governance_line: usize) -> Result<()> {
        let Header { seq, evaluated_at, .. } = record.header;
        let is_beyond = match self.end {
            Some((_, ChainEnd::Empty)) => true,
            Some((_, ChainEnd::Last { seq: last, hash })) => seq > last || (seq == last && record.hash != hash),
            Some((replaced_at, ChainEnd::Lost)) => evaluated_at > replaced_at + CLOCK_SKEW,
            None => false,
        };
        if is_beyond {
            return Err(Error::refused("its gate made it after governance had ended that gate's chain"));
        }
        if governance_line < self.governance_line {
            return Err(Error::refused(format!(
                "it goes back from governance line {} to {governance_line}",
                self.governance_line
            )));
        }
        if evaluated_at < self.approved_at {
            return Err(Error::refused(format!(
                "its time is earlier than that of the last approval, {}",
                self.approved_at
            )));
        }
        self.governance_line = governance_line;
        if record.is_approval() {
            self.approved_at = evaluated_at;
        }
        Ok(())
    }

    /// That a release follows its approval and an outcome its release, each once.
    pub fn check_sequel(&mut self, record: &Record<'_>) -> Result<()> {
        let id = record.header.decision_id;
        let (own, earlier, what) = match record.header.kind {
            RecordKind::Decision if !record.is_approval() => return Ok(()),
            RecordKind::Decision => (approval_mark(record, "evaluatedAt"), None, "approved"),
            RecordKind::Release => (Mark::release(id), Some(approval_mark(record, "decidedAt")), "released"),
            RecordKind::Outcome => (Mark::of(&["outcome", id]), Some(Mark::release(id)), "given an outcome"),
        };
        if earlier.is_some_and(|earlier| !self.has_gap && !self.marks.contains(&earlier)) {
            return Err(Error::refused(format!("no earlier record allows the decision {id} to be {what}")));
        }
        if self.marks.insert(own) { Ok(()) } else { Err(Error::refused(format!("the decision {id} was {what} twice"))) }
    }

    /// How many records its gate is known to have made, and the hash of the last.
    pub fn known_end(&self, ledger: Option<&LedgerEnd>) -> Option<(u64, Option<Hash>)> {
        match self.end {
            Some((_, ChainEnd::Empty)) => Some((0, None)),
            Some((_, ChainEnd::Last { seq, hash })) => Some((seq, Some(hash))),
            Some((_, ChainEnd::Lost)) | None => ledger.map(|end| (end.made, end.hash)),
        }
    }

    /// Whether a pin may stand in for its end: not once governance has named that.
    pub fn is_open_ended(&self) -> bool {
        self.end.is_none_or(|(_, end)| end == ChainEnd::Lost)
    }
}

/// All that a release repeats of its decision.
fn approval_mark(record: &Record<'_>, time: &str) -> Mark {
    Mark::of(&[
        "approved",
        record.header.decision_id,
        record.text("requestHash"),
        record.text(time),
        record.policy("contentHash"),
    ])
}

impl History for Chain {
    fn is_spent(&self, mark: Mark) -> Result<bool> {
        Ok(self.marks.contains(&mark))
    }

    fn running_total(&self, _: &Series<'_>, tally: Mark, through: Time) -> Result<BigDecimal> {
        Ok(self.tallies.running_total(tally, through))
    }
}
