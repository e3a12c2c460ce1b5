//! One gate's chain as far as it has been replayed, which is the history of its next record.

use std::collections::BTreeSet;

use bigdecimal::BigDecimal;

use super::Verdict;
use super::summary::Objection;
use crate::decision::{Header, History, Mark, Record, RecordKind, Series, Tallies};
use crate::governance::ChainEnd;
use crate::json::Hash;
use crate::time::Time;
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
    /// How the chain ends, once its gate has been replaced.
    pub end: Option<ChainEnd>,
    governance_line: usize,
    approved_at: Time,
    /// A tree grows smoothly, where a hash table would need three times its size while it doubled.
    pub marks: BTreeSet<Mark>,
    pub tallies: Tallies,
}

impl Chain {
    pub fn ending(end: Option<ChainEnd>) -> Self {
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
            Some(ChainEnd::Empty) => true,
            Some(ChainEnd::Last { seq: last, hash }) => seq > last || (seq == last && record.hash != hash),
            Some(ChainEnd::Lost) | None => false,
        };
        if is_beyond {
            return Err(Error::refused("it is beyond the last record that governance names for this retired gate"));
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

    /// Whether it runs from its first record to one that is known to be its last, or to a pinned one.
    pub fn is_complete(&self, ledger_end: Option<Option<Hash>>) -> bool {
        let is_at_end = match self.end {
            Some(ChainEnd::Empty) => self.seq == 0,
            Some(ChainEnd::Last { hash, .. }) => self.hash == Some(hash),
            Some(ChainEnd::Lost) | None => ledger_end == Some(self.hash),
        };
        !self.has_gap && (is_at_end || self.pinned.is_some())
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
