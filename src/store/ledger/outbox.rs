//! Refusals that wait for a signature, and the notices of them.

use serde::Serialize;

use super::Session;
use super::records::id_range;
use crate::Result;
use crate::json::Hash;
use crate::text::display_as_in_json;
use crate::time::{DAY, Duration, HOUR, Time};

const MAX_PER_HOUR: i64 = 60;
/// After this long, an attempt that never reported back is taken to have died.
const LEASE: Duration = Duration::seconds(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Channel {
    Webhook,
    Email,
}

display_as_in_json!(Channel);

/// Whether a notice may be sent now.
#[derive(Debug, PartialEq, Eq)]
pub enum Claim {
    Free,
    /// It has been delivered, or another process is on it.
    Taken,
    /// Its capability has had its share for this hour.
    Held,
}

impl Session<'_> {
    /// Lists the refusal that has just been appended, and queues its notices, unless its intent is
    /// listed already under this policy. Returns whether it did.
    pub fn add_pending(
        &self,
        intent: Hash,
        policy: Hash,
        capability: &str,
        now: Time,
        channels: &[Channel],
    ) -> Result<bool> {
        let seq = self.tip.seq as i64;
        let sql = "INSERT INTO pending VALUES (?1, ?2, ?3, ?4, NULL) ON CONFLICT (intent)
                   DO UPDATE SET (seq, policy, at) = (?1, ?3, ?4) WHERE policy != ?3 OR abs(at - ?4) >= ?5";
        let is_new = self.run(sql, (seq, &intent.0[..16], &policy.0[..16], now.0, DAY.0))? > 0;
        for channel in channels.iter().filter(|_| is_new) {
            self.run("INSERT INTO outbox VALUES (?, ?, ?, NULL, 0)", (seq, channel.to_string(), capability))?;
        }
        Ok(is_new)
    }

    /// An intent has been approved, in answer to these refusals, which may have been of other intents.
    pub fn settle_pending(&self, intent: Hash, refusals: &[String], now: Time) -> Result<()> {
        self.run("UPDATE pending SET (at, approved_at) = (0, ?) WHERE intent = ?", (now.0, &intent.0[..16]))?;
        let sql = "UPDATE pending SET at = 0 WHERE seq IN (SELECT seq FROM records WHERE id = ?)";
        refusals.iter().filter_map(|id| id_range(id)).try_for_each(|(id, _)| self.run(sql, [id]).map(drop))
    }

    /// When an intent that once waited for a signature was last approved.
    pub fn last_approval(&self, intent: Hash) -> Result<Option<Time>> {
        let at = self.one("SELECT approved_at FROM pending WHERE intent = ?", [&intent.0[..16]], |row| row.get(0))?;
        Ok(at.flatten().map(Time))
    }

    /// The records of the refusals that wait, oldest first. One dated far ahead was made under a wrong clock.
    pub fn pending(&self) -> Result<Vec<String>> {
        let sql = "SELECT record FROM pending CROSS JOIN records USING (seq) WHERE at > ? AND at < ? ORDER BY at, seq";
        self.all(sql, [(self.now() - DAY).0, (self.now() + DAY).0], |row| row.get(0))
    }

    /// Forgets the notices that no longer matter, and lists those that are still to be delivered.
    pub fn undelivered(&self, channel: Channel) -> Result<Vec<u64>> {
        let now = self.now();
        let sql = "DELETE FROM outbox WHERE coalesce(sent_at, 0) <= ?
                   AND (delivered OR NOT EXISTS (SELECT 1 FROM pending WHERE seq = outbox.seq AND at > 0))";
        self.run(sql, [(now - HOUR).0])?;
        let sql = "SELECT seq FROM outbox JOIN pending USING (seq) WHERE channel = ? AND NOT delivered AND at > ? ORDER BY seq";
        self.all(sql, (channel.to_string(), (now - DAY).0), |row| row.get(0).map(|seq: i64| seq as u64))
    }

    pub fn may_send(&self, channel: Channel, seq: u64) -> Result<Claim> {
        let (now, sql) = (
            self.now(),
            "SELECT (SELECT count(*) FROM outbox WHERE channel = ?1 AND capability = it.capability AND sent_at > ?3
                     AND seq != ?2)
             FROM outbox AS it WHERE channel = ?1 AND seq = ?2 AND NOT delivered AND coalesce(sent_at, 0) <= ?4",
        );
        let sent: Option<i64> =
            self.one(sql, (channel.to_string(), seq as i64, (now - HOUR).0, (now - LEASE).0), |row| row.get(0))?;
        Ok(sent.map_or(Claim::Taken, |sent| if sent < MAX_PER_HOUR { Claim::Free } else { Claim::Held }))
    }

    /// `None` begins an attempt; `Some` ends it, with whether the notice was delivered. One that failed may
    /// have arrived all the same, so it gives up its lease and still counts towards the hour.
    pub fn note_attempt(&self, channel: Channel, seq: u64, delivered: Option<bool>) -> Result<()> {
        let sent_at = if delivered == Some(false) { self.now() - LEASE } else { self.now() };
        let sql = "UPDATE outbox SET (sent_at, delivered) = (?, ?) WHERE channel = ? AND seq = ?";
        self.run(sql, (sent_at.0, delivered == Some(true), channel.to_string(), seq as i64)).map(drop)
    }
}
