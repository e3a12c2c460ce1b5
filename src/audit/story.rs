//! One decision, in plain words.

use super::Replayed;
use crate::decision::{Decision, Record, RecordKind};
use crate::governance::{Subject, Trust, TrustedState};
use crate::text::list;

/// Kept only while the records are all about one decision.
#[derive(Default)]
pub struct Story {
    decisions: u64,
    lines: Vec<String>,
}

impl Story {
    pub fn hear(&mut self, replayed: &Replayed<'_>, state: &TrustedState) {
        let (record, at) = (replayed.record, || replayed.record.header.evaluated_at.plain());
        self.decisions += u64::from(record.header.kind == RecordKind::Decision);
        match replayed.decision {
            _ if self.decisions > 1 => {}
            Some(decision) => self.tell(record, decision, replayed.governance_line, state),
            None if record.header.kind == RecordKind::Release => {
                self.say(format!("It was released to {} at {}.", record.text("audience"), at()))
            }
            None => self.say(format!("Its outcome at {} was: {}.", at(), record.text("status"))),
        }
    }

    pub fn lines(&self) -> &[String] {
        if self.decisions > 1 { &[] } else { &self.lines }
    }

    fn say(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn tell(&mut self, record: &Record<'_>, decision: &Decision<'_>, line: usize, state: &TrustedState) {
        let Ok(request) = record.request() else { return };
        let principal = request.whole.get("authority").and_then(|authority| authority.text("principalId"));
        let who = principal.map_or("an agent".into(), |name| format!("an agent that called itself `{name}`"));
        self.say(format!("At {}, {who} asked for {}:", record.header.evaluated_at.plain(), request.action));
        self.lines.extend(request.details().into_iter().map(|(name, value)| format!("  {name}: {value}")));

        let trust = state.as_of(line);
        let change = decision.policy.and_then(|policy| trust.entry(&Subject::policy(&policy.name)).ok()??.change);
        if let Some((policy, progress)) = decision.policy.zip(change.and_then(|change| state.progress(change))) {
            let (maker, checkers) =
                (&progress.proposal.maker.person, list(progress.approvers.iter().map(|it| &it.person), "and"));
            self.say(format!("In effect was {}, proposed by {maker} and approved by {checkers}.", policy.title()));
        }
        for trace in decision.explain() {
            self.say(format!(
                "  The rule `{}` {}.",
                trace.rule,
                if trace.matched { "matched" } else { "didn't match" }
            ));
        }
        for approval in decision.approved_by.iter().filter(|_| record.is_approval()) {
            self.say(format!("{} signed for it, with the key {}.", approval.approver_id, approval.key_id));
        }
        let outcome = if record.is_approval() { "approved" } else { "refused" };
        self.say(format!("The gate {outcome} it ({}): {}", record.text("matchedRuleId"), record.text("reason")));
    }
}
