//! The chain of records.

use super::{Ledger, Session};
use crate::Result;
use crate::decision::Written;
use crate::json::{self, Arena, Hash, Limit};
use crate::store::{Chunk, Feed};

/// A ledger's records, from the first to the last that it had when this was made.
pub struct Rows {
    ledger: Ledger,
    done: u64,
    pub end: LedgerEnd,
}

#[derive(Clone)]
pub struct LedgerEnd {
    pub gate: String,
    /// How many records the gate has made, which is more than a ledger from a backup holds.
    pub made: u64,
    /// Of the last record that the ledger knows of.
    pub hash: Option<Hash>,
}

impl Session<'_> {
    /// Adds the record that was signed for `tip.seq + 1`.
    pub fn append(&mut self, decision_id: &str, record: &Written) -> Result<()> {
        let id = id_range(decision_id).map_or(0, |(first, _)| first);
        self.run("INSERT INTO records VALUES (?, ?, ?)", (self.tip.seq as i64 + 1, id, &record.text))?;
        (self.tip.seq, self.tip.link, self.tip.hash) = (self.tip.seq + 1, Some(record.link), Some(record.hash));
        Ok(())
    }

    pub fn record(&self, seq: u64) -> Result<Option<String>> {
        self.one("SELECT record FROM records WHERE seq = ?", [seq as i64], |row| row.get(0))
    }

    /// The records of each decision whose id begins with `prefix`, stopping once there are two decisions.
    pub fn find(&self, prefix: &str) -> Result<Vec<Vec<String>>> {
        let Some(range) = id_range(prefix) else { return Ok(Vec::new()) };
        let mut found: Vec<(String, Vec<String>)> = Vec::new();
        self.each("SELECT record FROM records WHERE id BETWEEN ? AND ? ORDER BY id, seq", range, |_, text| {
            let arena = Arena::new();
            let id = json::parse(text, Limit::RECORD, &arena)?.text("decisionId").unwrap_or_default();
            let text = String::from_utf8_lossy(text).into_owned();
            match found.iter_mut().find(|(known, _)| known == id) {
                Some((_, records)) => records.push(text),
                None => found.extend(id.starts_with(prefix).then(|| (id.to_owned(), vec![text]))),
            }
            Ok(found.len() < 2)
        })?;
        Ok(found.into_iter().map(|(_, records)| records).collect())
    }
}

impl Ledger {
    pub fn end(&mut self) -> Result<LedgerEnd> {
        // Read first, so that it can't be ahead only because another process has just committed.
        let made = self.place.high_water();
        let tip = self.read()?.tip;
        Ok(LedgerEnd { gate: self.gate().to_owned(), made: made.max(tip.seq), hash: tip.hash })
    }
}

impl Rows {
    pub fn new(mut ledger: Ledger) -> Result<Self> {
        Ok(Self { end: ledger.end()?, ledger, done: 0 })
    }
}

impl Feed for Rows {
    fn fill(&mut self, chunk: &mut Chunk) -> Result<bool> {
        chunk.clear();
        let (range, done) = ((self.done as i64, self.end.made as i64), &mut self.done);
        self.ledger.read()?.each(
            "SELECT record, seq FROM records WHERE seq > ? AND seq <= ? ORDER BY seq",
            range,
            |row, text| {
                *done = row.get(1).map_or(u64::MAX >> 1, |seq: i64| seq as u64);
                Ok(chunk.push(*done, text))
            },
        )?;
        Ok(chunk.lines().len() > 0)
    }
}

/// The values of the `id` column that a decision id with this beginning may have.
pub(super) fn id_range(prefix: &str) -> Option<(i64, i64)> {
    let digits: String = prefix.chars().filter(|c| *c != '-').take(12).collect();
    let start = i64::from_str_radix(&digits, 16).ok()?;
    let unknown_bits = 4 * (12 - digits.len());
    Some((start << unknown_bits, ((start + 1) << unknown_bits) - 1))
}
