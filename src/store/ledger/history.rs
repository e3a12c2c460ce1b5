//! The ledger as a decision's history: what is spent, and running totals for limits.

use std::collections::HashMap;

use bigdecimal::BigDecimal;

use super::Session;
use crate::decision::{History, Mark, Record, Series, Tallies};
use crate::json::{Arena, Value};
use crate::policy::RateLimit;
use crate::time::Time;
use crate::{Error, ErrorKind, Result};

/// What this session has counted on top of the `totals` table.
///
/// A series catches up when it is first asked about. So a new limit counts what was approved before
/// it, a dry run writes nothing, and a limit that is no longer in effect costs nothing.
#[derive(Default)]
pub(super) struct Counting {
    tallies: Tallies,
    /// The series that are up to date, each with its policy's name.
    series: HashMap<Mark, (String, RateLimit)>,
}

impl Session<'_> {
    pub fn spend(&self, mark: Mark) -> Result<()> {
        self.run("INSERT OR IGNORE INTO spent VALUES (?)", [mark.0]).map(drop)
    }

    /// Uses up all that an approval under the policy `name` does. Its record has just been appended.
    pub fn approve(&mut self, name: &str, spends: &[Mark], intent: Value<'_>, at: Time) -> Result<()> {
        spends.iter().try_for_each(|mark| self.spend(*mark))?;
        self.run("INSERT INTO approved VALUES (?, ?, ?)", (name, at.0, self.tip.seq as i64))?;
        let Counting { tallies, series } = self.counting.get_mut();
        for (policy, limit) in series.values().filter(|(policy, _)| policy == name) {
            tallies.count(&Series { policy, limit }, intent, at);
        }
        self.tip.approved_at = at;
        Ok(())
    }

    pub(super) fn save_counts(&self) -> Result<()> {
        let Counting { tallies, series } = self.counting.take();
        let mut before = (None, BigDecimal::default());
        for (tally, at, added) in tallies.into_totals() {
            if before.0 != Some(tally) {
                before = (Some(tally), self.stored_total(tally, Time(i64::MAX))?);
            }
            self.run(
                "INSERT OR REPLACE INTO totals VALUES (?, ?, ?)",
                (tally.0, at.0, (&before.1 + added).to_string()),
            )?;
        }
        let counted = |id: &Mark| {
            self.run(
                "INSERT OR REPLACE INTO series VALUES (?, ?, ?)",
                (id.0, self.tip.approved_at.0, self.tip.seq as i64),
            )
        };
        series.keys().try_for_each(|id| counted(id).map(drop))
    }

    fn stored_total(&self, tally: Mark, through: Time) -> Result<BigDecimal> {
        let sql = "SELECT total FROM totals WHERE tally = ? AND at <= ? ORDER BY at DESC LIMIT 1";
        let total: Option<String> = self.one(sql, (tally.0, through.0), |row| row.get(0))?;
        total.map_or(Ok(BigDecimal::default()), |total| {
            total.parse().map_err(|_| Error::unusable("a total in the ledger is damaged"))
        })
    }

    fn catch_up(&self, series: &Series<'_>, counting: &mut Counting) -> Result<()> {
        let id = series.id();
        if counting.series.contains_key(&id) {
            return Ok(());
        }
        let counted =
            self.one("SELECT at, seq FROM series WHERE id = ?", [id.0], |row| Ok((row.get(0)?, row.get(1)?)))?;
        // No decision is earlier than the last approval, so no window will ever reach further back than this.
        let (at, seq): (i64, i64) =
            counted.unwrap_or_default().max(((self.tip.approved_at - series.limit.window).0, 0));
        let sql = "SELECT record FROM approved JOIN records USING (seq) WHERE policy = ? AND (at, seq) > (?, ?) ORDER BY at, seq";
        let mut arena = Arena::new();
        self.each(sql, (series.policy, at, seq), |_, text| {
            arena.reset();
            let record = Record::parse(text, &arena)?;
            counting.tallies.count(series, record.request()?.intent, record.header.evaluated_at);
            Ok(true)
        })
        .map_err(|error| error.into_kind(ErrorKind::Unusable))?;
        counting.series.insert(id, (series.policy.to_owned(), series.limit.clone()));
        Ok(())
    }
}

impl History for Session<'_> {
    fn is_spent(&self, mark: Mark) -> Result<bool> {
        Ok(self.one("SELECT 1 FROM spent WHERE mark = ?", [mark.0], |_| Ok(()))?.is_some())
    }

    fn running_total(&self, series: &Series<'_>, tally: Mark, through: Time) -> Result<BigDecimal> {
        let mut counting = self.counting.borrow_mut();
        self.catch_up(series, &mut counting)?;
        Ok(self.stored_total(tally, through)? + counting.tallies.running_total(tally, through))
    }
}
