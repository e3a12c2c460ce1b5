//! Listing records: filters, and a decision as a row.

use super::Records;
use crate::Result;
use crate::approval::Demand;
use crate::decision::{Outcome, Record, RecordKind};
use crate::governance::TrustedState;
use crate::json::{Arena, Value};
use crate::store::{Chunk, Turn, in_order};
use crate::text::visible;
use crate::time::Time;

#[derive(Default)]
pub struct Filter {
    pub outcome: Option<Outcome>,
    pub capability: Option<String>,
    pub approver: Option<String>,
    pub transaction: Option<String>,
    pub since: Option<Time>,
    /// Not included.
    pub until: Option<Time>,
}

pub const CSV_COLUMNS: [&str; 15] = [
    "seq",
    "decisionId",
    "evaluatedAt",
    "outcome",
    "capability",
    "target",
    "resource",
    "value",
    "policy",
    "policyVersion",
    "matchedRuleId",
    "reason",
    "approvers",
    "businessTransactionId",
    "gate",
];

/// A decision's cells, in the order of [`CSV_COLUMNS`].
pub struct Row(pub [String; 15]);

/// Turns each record that passes the filter into a `T`, on any core, and hands those to `emit` in order.
pub fn export<T: Send>(
    mut records: Records,
    filter: &Filter,
    convert: impl Fn(&Record<'_>, &[u8]) -> Option<T> + Sync,
    emit: &mut (dyn FnMut(Vec<T>) -> Result<()> + Send),
) -> Result<()> {
    let names = records.names.clone();
    let worker = || {
        let (mut arena, names, convert) = (Arena::new(), &names, &convert);
        move |chunk: &Chunk, turn: &Turn<'_, &mut (dyn FnMut(Vec<T>) -> Result<()> + Send)>| {
            let mut converted = Vec::new();
            for (number, line) in chunk.lines() {
                arena.reset();
                let line = line?;
                let record = Record::parse(line, &arena)
                    .map_err(|error| error.at(format!("{}: record {number}", names[chunk.source])))?;
                converted.extend(filter.passes(&record).then(|| convert(&record, line)).flatten());
            }
            turn.take(|emit| emit(converted))
        }
    };
    in_order(&mut records, emit, 0, worker).map(drop)
}

impl Filter {
    /// Only times select releases and outcomes too.
    fn passes(&self, record: &Record<'_>) -> bool {
        let at = record.header.evaluated_at;
        let request = || record.request().ok().filter(|_| record.header.kind == RecordKind::Decision);
        self.since.is_none_or(|since| at >= since)
            && self.until.is_none_or(|until| at < until)
            && self.outcome.is_none_or(|outcome| record.outcome() == Some(outcome))
            && self.capability.as_deref().is_none_or(|wanted| request().is_some_and(|it| it.action == wanted))
            && self.transaction.as_deref().is_none_or(|wanted| {
                request().is_some_and(|it| it.transaction.unwrap_or(record.header.decision_id) == wanted)
            })
            && self
                .approver
                .as_deref()
                .is_none_or(|wanted| record.is_approval() && record.approvers().any(|it| it == wanted))
    }
}

impl Row {
    /// `None` unless it is a decision.
    pub fn of(record: &Record<'_>, state: &TrustedState) -> Option<Self> {
        let (outcome, request, header) = (record.outcome()?, record.request().ok()?, record.header);
        let policy = state.approved_version(record.policy("name"), record.policy("version"));
        let demands = policy.into_iter().flat_map(|policy| policy.approvals());
        let demands =
            demands.filter_map(|(_, signal, need)| Demand::new(signal, need, request.action, request.intent).ok());
        let demand = demands.min_by_key(|demand| request.signals.get(demand.signal) != Some(Value::Bool(true)));
        Some(Self([
            header.seq.to_string(),
            header.decision_id.into(),
            header.evaluated_at.to_string(),
            outcome.to_string(),
            request.action.into(),
            request.target().unwrap_or_default().into(),
            demand.as_ref().map(|demand| demand.resource_id.to_string()).unwrap_or_default(),
            demand.and_then(|demand| demand.value?.as_id()).unwrap_or_default().into(),
            record.policy("name").into(),
            record.policy("version").into(),
            record.text("matchedRuleId").into(),
            record.text("reason").into(),
            record.approvers().collect::<Vec<_>>().join(" "),
            request.transaction.unwrap_or_default().into(),
            header.gate.into(),
        ]))
    }

    pub fn get(&self, column: &str) -> &str {
        CSV_COLUMNS.iter().position(|name| *name == column).map_or("", |at| &self.0[at])
    }

    /// Each cell as text that no spreadsheet takes for a formula.
    pub fn for_spreadsheet(self) -> Self {
        Self(self.0.map(|cell| {
            let is_risky = cell.trim_start().starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
            format!("{}{}", if is_risky { "'" } else { "" }, visible(&cell))
        }))
    }
}
