//! What people are told about a proposal. None of this decides whether a log verifies.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{ChainEnd, Change, Fact, Proposal, Subject, Trust, TrustedState};
use crate::analysis::{Diff, diff};
use crate::approval::{Grant, TrustedKey};
use crate::json::number_text;
use crate::lint::{Finding, lint};
use crate::policy::{Action, ApprovalNeed, Capability, Policy};
use crate::signing::Strict;
use crate::text::{display_as_in_json, names};
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Pending,
    Approved,
    Rejected,
    /// It can no longer take effect.
    Stale,
    /// It is not signed by its maker, or is for another state.
    Invalid,
}

display_as_in_json!(Standing);

/// What a checker should know before signing.
#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub notes: Vec<String>,
    pub findings: Vec<Finding>,
    /// Against each policy that it would take over from.
    pub diffs: Vec<Comparison>,
    pub signers: Vec<Signers>,
}

#[derive(Serialize)]
pub struct Comparison {
    pub from: String,
    pub to: String,
    #[serde(flatten)]
    pub diff: Diff,
}

/// Who can sign one approval signal for one capability.
#[derive(Serialize)]
pub struct Signers {
    pub signal: String,
    pub capability: String,
    pub quorum: usize,
    pub people: Vec<String>,
}

/// Refuses new content that has warnings. What was approved once can always be rolled back to.
pub fn vet(state: &TrustedState, policy: &Policy, findings: &[Finding]) -> Result<()> {
    let is_known = state.approved_version(&policy.name, &policy.version).is_some_and(|known| known.hash == policy.hash);
    if findings.is_empty() || is_known {
        return Ok(());
    }
    let codes: BTreeSet<&str> = findings.iter().map(|finding| finding.code.as_str()).collect();
    Err(Error::refused(format!("`{}` has warnings: {}", policy.title(), names(codes, "and")))
        .with_help("fix each, or waive it with a reason; `countersign lint` shows them"))
}

impl TrustedState {
    /// Where a proposal stands and, if it can't take effect, why not.
    pub fn standing(&self, proposal: &Proposal) -> (Standing, Option<Error>) {
        match self.progress(proposal.id).and_then(|progress| progress.closed) {
            Some((_, Action::Approve)) => (Standing::Approved, None),
            Some((_, Action::Reject)) => (Standing::Rejected, None),
            None => match (self.authenticate(proposal, &Strict), self.check_current(proposal)) {
                (Err(error), _) => (Standing::Invalid, Some(error)),
                (_, Err(error)) => (Standing::Stale, Some(error)),
                _ => (Standing::Pending, None),
            },
        }
    }

    /// The proposal beside the state that it would change or, once closed, did change.
    pub fn review(&self, proposal: &Proposal) -> Result<Review> {
        let closed = self.progress(proposal.id).and_then(|progress| progress.closed);
        let before = self.as_of(closed.map_or(self.head().seq, |(line, _)| line - 1));
        let mut review = Review { notes: notes(&proposal.change, &before)?, ..Review::default() };
        match (&proposal.change, proposal.policy()?) {
            (Change::Policy { bind, .. }, Some(policy)) => {
                review.findings = lint(&policy.content, None).1;
                let capabilities =
                    bind.iter().map(Capability::as_str).chain(self.capabilities_of(&policy.name)).collect();
                review.compare(before.policy(&policy.name)?, policy);
                self.review_use(policy, capabilities, &before, &mut review)?;
            }
            (Change::Binding { capability, policy: Some(name), .. }, _) => {
                if let Some(policy) = before.policy(name)? {
                    self.review_use(policy, [capability.as_str()].into(), &before, &mut review)?;
                }
            }
            _ => {}
        }
        Ok(review)
    }

    /// What a change would do that its summary doesn't say.
    pub fn notes(&self, change: &Change) -> Result<Vec<String>> {
        notes(change, self)
    }

    fn capabilities_of<'a>(&'a self, policy: &'a str) -> impl Iterator<Item = &'a str> {
        let bound =
            self.entries().filter(move |(_, _, entry)| matches!(&entry.fact, Fact::Binding(it) if it.policy == policy));
        bound.map(|(subject, ..)| subject).map(Subject::name)
    }

    fn review_use(
        &self,
        policy: &Policy,
        capabilities: BTreeSet<&str>,
        before: &dyn Trust,
        review: &mut Review,
    ) -> Result<()> {
        if capabilities.is_empty() {
            review.notes.push("No action is bound to this policy, so it decides nothing yet.".into());
        }
        for capability in capabilities {
            review.compare(before.in_effect(capability)?, policy);
            review.signers.extend(policy.approvals().map(|(_, signal, need)| self.signers(capability, signal, need)));
        }
        for rule in policy.rules.iter().filter(|rule| rule.approves()) {
            let gates: BTreeMap<&str, &str> =
                rule.gates(&policy.signals).filter_map(|it| Some((&*it.name, &*it.approval()?.artifact))).collect();
            let is_crowded = gates.values().collect::<BTreeSet<_>>().len() < gates.len();
            review.notes.extend(is_crowded.then(|| {
                format!("`{}` can never approve: give each of its approvals an `artifact` of its own.", rule.id)
            }));
        }
        for source in policy.signals.iter().filter_map(|signal| signal.source()) {
            let unknown = self.source(&source.source)?.is_none();
            review.notes.extend(
                unknown.then(|| format!("The source `{}` has no key, so nothing can be attested.", source.source)),
            );
        }
        Ok(())
    }

    fn signers(&self, capability: &str, signal: &str, need: &ApprovalNeed) -> Signers {
        let people = self.people().filter_map(|person| {
            let grants = person.keys.iter().flat_map(|key| key.grants_for(capability, signal));
            let usable = grants.map(Grant::max).filter(|max| max.is_none() || need.value.is_some());
            let most = usable.map(|max| max.unwrap_or(f64::INFINITY)).reduce(f64::max)?;
            Some(if most.is_finite() {
                format!("{} (up to {})", person.id, number_text(most))
            } else {
                person.id.clone()
            })
        });
        Signers {
            signal: signal.into(),
            capability: capability.into(),
            quorum: need.people(),
            people: people.collect(),
        }
    }
}

impl Review {
    fn compare(&mut self, old: Option<&Policy>, new: &Policy) {
        if let Some(old) =
            old.filter(|old| old.hash != new.hash && self.diffs.iter().all(|done| done.from != old.title()))
        {
            self.diffs.push(Comparison { from: old.title(), to: new.title(), diff: diff(old, new) });
        }
    }
}

fn notes(change: &Change, before: &dyn Trust) -> Result<Vec<String>> {
    let mut notes = Vec::new();
    match change {
        Change::Policy { .. } => {}
        Change::Binding { capability, policy, endpoint } => {
            let old = before.binding(capability.as_str())?.and_then(|old| old.endpoint.as_ref());
            notes.extend(
                old.filter(|url| Some(*url) != endpoint.as_ref())
                    .map(|url| format!("Releases will no longer go to {url}.")),
            );
            notes.extend(policy.is_none().then(|| format!("Every request for {capability} will be refused.")));
        }
        Change::Key { person, key_id, public_key, admin, grants } => {
            notes.push(format!("Ask {person} whether their key's fingerprint is {}.", public_key.fingerprint()));
            let kept = |right: &String| {
                if right == "admin" { *admin } else { grants.iter().any(|it| it.to_string() == *right) }
            };
            let lost: Vec<_> =
                before.key(person, key_id)?.into_iter().flat_map(TrustedKey::rights).filter(|it| !kept(it)).collect();
            notes.extend((!lost.is_empty()).then(|| format!("This key would lose: {}.", lost.join("; "))));
            for grant in grants {
                notes.extend(idleness(grant, before)?.map(|why| format!("`{grant}` allows nothing yet: {why}.")));
            }
        }
        Change::Revoke { .. } => {
            notes.push("Revoking is final, and refuses every unspent approval that was ever signed.".into())
        }
        Change::Source { public_key, .. } => {
            notes.extend(public_key.iter().map(|key| format!("The key's fingerprint is {}.", key.fingerprint())));
        }
        Change::Gate { previous, .. } => notes.extend([
            match previous {
                ChainEnd::Lost => "The old gate is declared lost: nothing proves where its records end.".into(),
                ChainEnd::Empty => "The old gate made no records.".into(),
                ChainEnd::Last { seq, hash } => format!("The old gate's records end at number {seq}, {hash}."),
            },
            "Chains, limits and transaction ids are per gate: the new gate starts them from nothing.".into(),
        ]),
    }
    Ok(notes)
}

/// Why a grant would let its key approve nothing under the policies in effect, as when it is misspelt.
fn idleness(grant: &Grant, trust: &dyn Trust) -> Result<Option<String>> {
    let Some(action) = grant.action() else { return Ok(None) };
    let Some(policy) = trust.in_effect(action)? else { return Ok(Some(format!("no policy governs `{action}`"))) };
    let named: Vec<_> = policy.approvals().filter(|(_, name, _)| grant.fills(name)).collect();
    Ok(if named.is_empty() {
        Some(format!("{} asks only for {}", policy.title(), names(policy.approvals().map(|(_, name, _)| name), "and")))
    } else {
        let is_unmeasured = grant.max().is_some() && named.iter().all(|(.., need)| need.value.is_none());
        is_unmeasured.then(|| format!("{} names no amount to hold to `max`", policy.title()))
    })
}
