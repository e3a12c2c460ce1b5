//! What a replay found, and what it could not prove.

use serde::Serialize;

use crate::decision::Outcome;
use crate::json::Hash;
use crate::text::display_as_in_json;
use crate::time::Time;
use crate::{Error, ErrorKind, Result};

/// The longest that each list gets. The counts are exact whatever their length.
const MAX_PROBLEMS: usize = 1000;
const MAX_LISTED: usize = 50_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Reproduced,
    /// The gate signed it, and should not have.
    Differs,
    /// It is not what the gate signed, or not where the gate put it.
    Tampered,
    Unverifiable,
}

display_as_in_json!(Verdict);

/// Why a record is not reproduced.
pub(super) type Objection = (Verdict, Error);

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Place<'a> {
    pub file: &'a str,
    pub line: u64,
    /// What the record says its number is.
    pub seq: Option<u64>,
}

#[derive(Debug, Serialize)]
pub struct Problem {
    pub seq: Option<u64>,
    pub verdict: Verdict,
    pub message: String,
    pub file: String,
    pub line: Option<u64>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SinceRevoked {
    pub seq: u64,
    pub decision_id: String,
    pub evaluated_at: Time,
    pub approver_id: String,
    pub key_id: String,
}

/// A decision that a draft would turn.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Changed {
    pub seq: u64,
    pub decision_id: String,
    pub from: Outcome,
    pub to: Outcome,
    pub matched_rule_id: String,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub records: u64,
    pub reproduced: u64,
    pub differs: u64,
    pub tampered: u64,
    pub unverifiable: u64,
    pub complete: bool,
    /// Some chain is known to be whole only as far as a pin.
    #[serde(skip)]
    pub(super) rests_on_pin: bool,
    /// The hash of the last authentic record: what to pin next time.
    pub head: Option<Hash>,
    pub since_revoked: Vec<SinceRevoked>,
    pub since_revoked_count: u64,
    pub problems: Vec<Problem>,
    pub unmatched_pins: Vec<Hash>,
    /// What this replay doesn't prove.
    pub caveats: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed: Option<Vec<Changed>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_count: Option<u64>,
    /// How many lines were records at all, and the first reason to think that the job itself can't be done.
    #[serde(skip)]
    pub(super) legible: u64,
    #[serde(skip)]
    pub upgrade: Option<Error>,
}

impl Problem {
    /// "record 7, records.jsonl, line 7".
    pub fn place(&self) -> String {
        let parts = [
            self.seq.map(|seq| format!("record {seq}")),
            Some(self.file.clone()),
            self.line.map(|line| format!("line {line}")),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
    }
}

impl Summary {
    pub fn is_clean(&self) -> bool {
        self.is_sound() && self.changed_count.is_none_or(|count| count == 0)
    }

    /// Whether the evidence holds, whatever a draft would do to it.
    pub fn is_sound(&self) -> bool {
        self.problems.is_empty() && self.unmatched_pins.is_empty()
    }

    /// `complete`, for a reader who doesn't know what a pin leaves open.
    pub fn extent(&self) -> &'static str {
        match (self.complete, self.rests_on_pin) {
            (false, _) => "not proven complete",
            (true, true) => "complete up to the pinned record",
            (true, false) => "complete",
        }
    }

    /// Records that are missing from the end of a chain, and so have no place in the input.
    pub(super) fn add_shortfall(&mut self, gate: &str, message: String) {
        self.complete = false;
        self.problems.push(Problem { seq: None, verdict: Verdict::Tampered, message, file: gate.into(), line: None });
    }

    pub(super) fn count(&mut self, place: Place<'_>, result: Result<(), Objection>) {
        self.records += 1;
        let Err((verdict, error)) = result else {
            self.reproduced += 1;
            return;
        };
        *match verdict {
            Verdict::Differs => &mut self.differs,
            Verdict::Tampered => &mut self.tampered,
            Verdict::Reproduced | Verdict::Unverifiable => &mut self.unverifiable,
        } += 1;
        let Place { file, line, seq } = place;
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(Problem { seq, verdict, message: error.in_full(), file: file.into(), line: Some(line) });
        }
        if error.kind() == ErrorKind::Upgrade {
            self.upgrade.get_or_insert(error.at(format!("{file}: line {line}")));
        }
    }

    pub(super) fn add_since_revoked(&mut self, approval: SinceRevoked) {
        self.since_revoked_count += 1;
        self.since_revoked.extend((self.since_revoked.len() < MAX_LISTED).then_some(approval));
    }

    pub(super) fn add_changed(&mut self, change: Changed) {
        *self.changed_count.get_or_insert(0) += 1;
        let listed = self.changed.get_or_insert_default();
        listed.extend((listed.len() < MAX_LISTED).then_some(change));
    }

    /// Nothing checked is not a success.
    pub(super) fn if_any(self) -> Result<Self> {
        match self.problems.first() {
            _ if self.legible > 0 || self.upgrade.is_some() => Ok(self),
            first => Err(Error::input(first.map_or("there are no records to replay".into(), |first| {
                format!("no record was found in {}: {}", first.place(), first.message)
            }))
            .with_help("`countersign records --format json` exports them; its table and its CSV can't be replayed")),
        }
    }
}
