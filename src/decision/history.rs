//! What earlier approvals have used up, and the rule of limits.

use std::collections::BTreeMap;

use bigdecimal::{BigDecimal, Zero};
use sha2::{Digest, Sha256};

use crate::Result;
use crate::json::{Value, number_text};
use crate::policy::{Path, RateLimit};
use crate::time::Time;

/// Something that can happen once, or one total, by 128 bits of the hash of its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Mark(pub [u8; 16]);

/// The past of one gate. It only answers look-ups: the rules are in this module and in `approvals`.
pub trait History {
    fn is_spent(&self, mark: Mark) -> Result<bool>;

    /// The sum of all that was counted in `tally`, one of the totals of `series`, up to and at `through`.
    fn running_total(&self, series: &Series<'_>, tally: Mark, through: Time) -> Result<BigDecimal>;
}

pub struct NoHistory;

/// What a limit counts. Versions of a policy that count the same thing share it.
#[derive(Clone, Copy)]
pub struct Series<'a> {
    pub policy: &'a str,
    pub limit: &'a RateLimit,
}

/// Running totals in memory, so that any window is the difference of two look-ups.
#[derive(Default)]
pub struct Tallies(BTreeMap<(Mark, Time), Box<str>>);

impl Mark {
    pub fn nonce(nonce: &str) -> Self {
        Self::of(&["nonce", nonce])
    }

    pub fn refusal(decision_id: &str) -> Self {
        Self::of(&["refusal", decision_id])
    }

    pub fn transaction(id: &str) -> Self {
        Self::of(&["transaction", id])
    }

    pub fn release(decision_id: &str) -> Self {
        Self::of(&["release", decision_id])
    }

    pub fn of(parts: &[&str]) -> Self {
        let mut hasher = Sha256::new();
        for part in parts {
            hasher.update((part.len() as u64).to_be_bytes());
            hasher.update(part);
        }
        let digest = hasher.finalize();
        Self(std::array::from_fn(|at| digest[at]))
    }
}

impl History for NoHistory {
    fn is_spent(&self, _: Mark) -> Result<bool> {
        Ok(false)
    }

    fn running_total(&self, _: &Series<'_>, _: Mark, _: Time) -> Result<BigDecimal> {
        Ok(BigDecimal::zero())
    }
}

impl Series<'_> {
    pub fn id(&self) -> Mark {
        self.mark(None)
    }

    /// Which total an intent counts towards, and by how much; or why it can't be counted.
    pub fn entry(&self, intent: Value<'_>) -> Result<(Mark, BigDecimal), String> {
        let amount = self.limit.sum.as_ref().map_or(Ok(1.0), |path| {
            let amount = path.find(intent).and_then(Value::as_number).filter(|amount| *amount >= 0.0);
            amount.ok_or_else(|| format!("`{path}` is not a number of zero or more"))
        })?;
        let group = self.limit.per.as_ref().map_or(Ok("".into()), |path| {
            path.find(intent).and_then(Value::as_id).ok_or_else(|| format!("`{path}` is not a string or a number"))
        })?;
        Ok((self.mark(Some(&group)), decimal(amount)))
    }

    /// Why this limit refuses an intent, if it does.
    pub(super) fn objection(&self, intent: Value<'_>, now: Time, history: &dyn History) -> Result<Option<String>> {
        let RateLimit { id, window, max, reason, .. } = self.limit;
        let (tally, amount) = match self.entry(intent) {
            Ok(entry) => entry,
            Err(why) => return Ok(Some(format!("The limit `{id}` can't count this request: {why}."))),
        };
        let before = history.running_total(self, tally, now)? - history.running_total(self, tally, now - *window)?;
        let default = || format!("The limit `{id}` allows at most {} in {}.", number_text(*max), window.in_words());
        Ok((before + amount > decimal(*max)).then(|| reason.clone().unwrap_or_else(default)))
    }

    fn mark(&self, group: Option<&str>) -> Mark {
        let text = |path: &Option<Path>| path.as_ref().map(Path::to_string).unwrap_or_default();
        let (RateLimit { sum, per, window, .. }, kind) = (self.limit, if group.is_some() { "tally" } else { "series" });
        Mark::of(&[kind, self.policy, &text(sum), &text(per), &window.0.to_string(), group.unwrap_or_default()])
    }
}

impl Tallies {
    /// Approvals come in order of time.
    pub fn count(&mut self, series: &Series<'_>, intent: Value<'_>, at: Time) {
        if let Ok((tally, amount)) = series.entry(intent) {
            self.0.insert((tally, at), (self.running_total(tally, at) + amount).to_string().into());
        }
    }

    pub fn running_total(&self, tally: Mark, through: Time) -> BigDecimal {
        let last = self.0.range((tally, Time(i64::MIN))..=(tally, through)).next_back();
        last.and_then(|(_, total)| total.parse().ok()).unwrap_or_default()
    }

    /// Each running total, in order of tally and then of time.
    pub fn into_totals(self) -> impl Iterator<Item = (Mark, Time, BigDecimal)> {
        self.0.into_iter().map(|((tally, at), total)| (tally, at, total.parse().unwrap_or_default()))
    }
}

/// The decimal that a number is written as, so that 0.1 and 0.2 make 0.3.
pub fn decimal(number: f64) -> BigDecimal {
    number_text(number).parse().unwrap_or_default()
}
