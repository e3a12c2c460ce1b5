//! The HTML report: totals gathered during a replay, whose size doesn't follow the number of records.

use std::collections::{BTreeMap, VecDeque};

use bigdecimal::BigDecimal;
use minijinja::value::Serde;
use minijinja::{AutoEscape, Environment};
use serde_json::{Value as Json, json};

use super::{Replayed, Summary};
use crate::decision::{RecordKind, decimal};
use crate::governance::{Line, LineBody, TrustedState};
use crate::policy::Action;
use crate::text::{list, visible};
use crate::time::{Duration, Time};
use crate::{Error, Result};

const MAX_BARS: i64 = 60;
const MAX_ROWS: usize = 200;
const MAX_LATEST: usize = 50;
/// The most characters shown of a text that comes from a request.
const MAX_CELL: usize = 200;
/// In minutes, each a multiple of the one before.
const BAR_WIDTHS: [i64; 9] = [1, 5, 15, 60, 360, 1440, 10_080, 40_320, 524_160];
const MINUTE: i64 = 60_000;

#[derive(Default)]
pub struct Statistics {
    /// Refused and approved, by minute.
    minutes: BTreeMap<i64, [u64; 2]>,
    /// By policy and rule: how many, and the first one's reason.
    refusals: BTreeMap<(String, String), (u64, String)>,
    latest: VecDeque<Approved>,
    /// By person and capability: how many, and the sum of those that have an amount.
    approvers: BTreeMap<(String, String), (u64, Option<BigDecimal>)>,
    releases: u64,
    outcomes: BTreeMap<String, u64>,
}

struct Approved {
    seq: u64,
    at: Time,
    action: String,
    resource: String,
    amount: Option<f64>,
    people: Vec<String>,
}

impl Statistics {
    pub fn hear(&mut self, Replayed { record, decision, .. }: &Replayed<'_>) {
        let Some(decision) = decision else {
            *match record.header.kind {
                RecordKind::Release => &mut self.releases,
                _ => self.outcomes.entry(record.text("status").into()).or_default(),
            } += 1;
            return;
        };
        let is_approval = record.is_approval();
        self.minutes.entry(record.header.evaluated_at.0.div_euclid(MINUTE)).or_default()[usize::from(is_approval)] += 1;
        if !is_approval {
            // Not the name in the request, of which an agent could invent any number.
            let policy = decision.policy.map(|policy| policy.name.clone()).unwrap_or_default();
            let entry = self.refusals.entry((policy, record.text("matchedRuleId").into()));
            entry.or_insert_with(|| (0, clipped(record.text("reason")))).0 += 1;
            return;
        }
        let action = record.request().map_or("", |request| request.action);
        if self.latest.len() == MAX_LATEST {
            self.latest.pop_front();
        }
        self.latest.extend(decision.approved_by.first().map(|first| Approved {
            seq: record.header.seq,
            at: record.header.evaluated_at,
            action: action.into(),
            resource: clipped(first.resource_id),
            amount: first.amount,
            people: decision.approved_by.iter().map(|it| it.approver_id.into()).collect(),
        }));
        for approval in &decision.approved_by {
            let (count, total) = self.approvers.entry((approval.approver_id.into(), action.into())).or_default();
            *count += 1;
            approval.amount.into_iter().for_each(|amount| *total.get_or_insert_default() += decimal(amount));
        }
    }

    /// One page that needs no network and runs no script.
    pub fn page(&self, summary: &Summary, state: &TrustedState, sources: &[String], now: Time) -> Result<String> {
        let mut refusals: Vec<_> = self.refusals.iter().collect();
        refusals.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
        let mut approvers: Vec<_> = self.approvers.iter().collect();
        approvers.sort_by_key(|(_, (count, _))| std::cmp::Reverse(*count));
        let amount = |total: &Option<BigDecimal>| total.as_ref().map(in_digits);
        let total = |approved: usize| self.minutes.values().map(|counts| counts[approved]).sum::<u64>();
        let mut data = json!({
            "made": now.plain(), "sources": sources, "root": state.root(), "governanceHead": state.head().hash,
            "clean": summary.is_clean(), "summary": summary, "approved": total(1), "refused": total(0),
            "releases": self.releases, "outcomes": self.outcomes, "chart": self.chart(), "maxRows": MAX_ROWS,
            "extent": summary.extent(), "latest": self.latest.iter().map(Approved::row).collect::<Vec<_>>(),
            "refusals": table(refusals.into_iter(), |((policy, rule), (count, reason))| {
                json!({"policy": policy, "rule": rule, "count": count, "reason": reason})
            }),
            "approvers": table(approvers.into_iter(), |((person, capability), (count, total))| {
                json!({"person": person, "capability": capability, "count": count, "amount": amount(total)})
            }),
            "timeline": table(state.lines().iter().rev(), |line| event(line, state)),
        });
        make_visible(&mut data);
        let mut environment = Environment::new();
        environment.set_auto_escape_callback(|_| AutoEscape::Html);
        environment.add_filter("n", grouped);
        environment
            .render_str(include_str!("report.html"), Serde(&data))
            .map_err(|error| Error::unusable(error.to_string()))
    }

    fn chart(&self) -> Option<Json> {
        let (first, last) = (*self.minutes.first_key_value()?.0, *self.minutes.last_key_value()?.0);
        let width =
            BAR_WIDTHS.into_iter().find(|width| last / width - first / width < MAX_BARS).unwrap_or(last - first + 1);
        let bar = |index: i64| {
            let counts = self.minutes.range(index * width..(index + 1) * width).map(|(_, counts)| counts);
            (Time(index * width * MINUTE), counts.fold([0, 0], |sum, counts| [sum[0] + counts[0], sum[1] + counts[1]]))
        };
        let bars: Vec<_> = (first.div_euclid(width)..=last.div_euclid(width)).map(bar).collect();
        let tallest = bars.iter().map(|(_, counts)| counts[0] + counts[1]).max()?;
        // Round, and so is its half, which has a line too.
        let top = tallest.next_multiple_of(2 * 10_u64.pow(tallest.div_ceil(2).checked_ilog10()?));
        let layout = if width < 1440 { "%F %R" } else { "%F" };
        let bars = bars.iter().map(|(start, [refused, approved])| json!({"start": start.formatted(layout), "refused": refused, "approved": approved}));
        Some(json!({"bars": bars.collect::<Vec<_>>(), "top": top, "width": Duration(width * MINUTE).in_words()}))
    }
}

impl Approved {
    fn row(&self) -> Json {
        json!({
            "seq": self.seq, "at": self.at.formatted("%F %R"), "action": self.action, "resource": self.resource,
            "amount": self.amount.map(|amount| in_digits(&decimal(amount))), "people": self.people,
        })
    }
}

fn in_digits(amount: &BigDecimal) -> String {
    amount.normalized().to_plain_string()
}

fn clipped(text: &str) -> String {
    text.char_indices().nth(MAX_CELL).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

fn table<T>(rows: impl ExactSizeIterator<Item = T>, row: impl Fn(T) -> Json) -> Json {
    json!({"more": rows.len().saturating_sub(MAX_ROWS), "rows": rows.take(MAX_ROWS).map(row).collect::<Vec<_>>()})
}

fn event(line: &Line, state: &TrustedState) -> Json {
    let (what, who, why) = match &line.body {
        LineBody::Root(root) => {
            let admins = list(root.admins.iter().map(|admin| &admin.person), "and");
            (format!("start, with {} as the gate", root.gate.id()), format!("admins: {admins}"), String::new())
        }
        LineBody::StepUp(step_up) => {
            let Some(proposal) = state.progress(step_up.change_id).map(|progress| &progress.proposal) else {
                return Json::Null;
            };
            let verb = if step_up.action == Action::Approve { "approved" } else { "rejected" };
            let who = format!("proposed by {}, {verb} by {}", proposal.maker.person, step_up.checker.person);
            (proposal.change.summary(), who, step_up.reason.as_ref().unwrap_or(&proposal.reason).clone())
        }
    };
    json!({"line": line.seq, "at": line.at.formatted("%F %R"), "what": what, "who": who, "why": why})
}

fn make_visible(value: &mut Json) {
    match value {
        Json::String(text) => *text = visible(text).into_owned(),
        Json::Array(items) => items.iter_mut().for_each(make_visible),
        Json::Object(members) => members.values_mut().for_each(make_visible),
        _ => {}
    }
}

/// 1,234,567.89
fn grouped(number: &minijinja::Value) -> String {
    let mut text = number.to_string();
    let (start, end) = (usize::from(text.starts_with('-')), text.find('.').unwrap_or(text.len()));
    (start + 1..end).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    text
}
