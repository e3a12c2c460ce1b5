//! Who may propose, approve and reject.

use super::{Change, Proposal, Signatory, Trust, TrustedState};
use crate::approval::TrustedKey;
use crate::json::Hash;
use crate::policy::Action;
use crate::signing::{PublicKey, Verifier};
use crate::{Error, Result};

impl TrustedState {
    /// Whose key this is, if it may govern.
    pub fn admin_with(&self, key: &PublicKey) -> Result<Signatory> {
        let who = self.identify(key).ok_or_else(|| {
            Error::refused(format!("the key {} is not an admin's: governance doesn't know it", key.fingerprint()))
                .with_help("`countersign status` lists the admins")
        })?;
        self.admin_key(&who)?;
        Ok(who)
    }

    /// That it is a proposal for this state, signed by the key that it names.
    pub fn authenticate(&self, proposal: &Proposal, verifier: &dyn Verifier) -> Result<()> {
        let Signatory { person, key_id } = &proposal.maker;
        if proposal.root != self.root() {
            return Err(Error::refused("the proposal was made for another state, with another root"));
        }
        match self.key(person, key_id)? {
            Some(key) if proposal.seal.is_by(&key.public_key, key_id, &proposal.signed, verifier) => Ok(()),
            _ => Err(Error::refused(format!("the proposal is not signed by a known key of `{person}`"))),
        }
    }

    /// That an admin may give this answer to an authentic proposal now.
    pub fn check_answer(&self, proposal: &Proposal, action: Action, checker: &Signatory) -> Result<()> {
        let (maker, person) = (&proposal.maker.person, &checker.person);
        if let Some((line, answer)) = self.progress(proposal.id).and_then(|progress| progress.closed) {
            let what = if answer == Action::Approve { "has already taken effect" } else { "was rejected" };
            return Err(Error::refused(format!("this change {what}, at line {line}")).with_help(PROPOSE_AGAIN));
        }
        if action == Action::Reject {
            return match &proposal.change {
                Change::Key { person: owner, .. } | Change::Revoke { person: owner, .. }
                    if owner == person && maker != person =>
                {
                    Err(Error::refused(format!("`{person}` may not reject another's change to their own keys")))
                }
                _ => Ok(()),
            };
        }
        if maker == person {
            return Err(Error::refused(format!("`{person}` proposed this change, and so may not approve it"))
                .with_help("a different admin must check it"));
        }
        if self.counted_approvers(proposal.id).contains(&person.as_str()) {
            return Err(Error::refused(format!("`{person}` has already approved this change"))
                .with_help("it needs another admin"));
        }
        self.check_current(proposal)
    }

    /// That an open proposal could still take effect.
    pub fn check_current(&self, proposal: &Proposal) -> Result<()> {
        self.admin_key(&proposal.maker)
            .map_err(|error| error.at("its maker can no longer propose").with_help(PROPOSE_AGAIN))?;
        let mut changed =
            proposal.replaces.iter().filter(|(subject, replaced)| self.last_change(subject) != **replaced);
        if let Some((subject, _)) = changed.next() {
            return Err(
                Error::refused(format!("{subject} has changed since this was proposed")).with_help(PROPOSE_AGAIN)
            );
        }
        let effects = self.effects(&proposal.change, proposal.policy()?, proposal.proposed_at)?;
        match effects.iter().find(|(subject, _)| !proposal.replaces.contains_key(subject)) {
            Some((subject, _)) => {
                Err(Error::refused(format!("the proposal doesn't say what it replaces for {subject}")))
            }
            None => Ok(()),
        }
    }

    /// The people whose approvals of an open change count: those whose keys still govern.
    pub fn counted_approvers(&self, change: Hash) -> Vec<&str> {
        let approvers = self.progress(change).into_iter().flat_map(|progress| &progress.approvers);
        let mut people: Vec<&str> =
            approvers.filter(|who| self.admin_key(who).is_ok()).map(|who| &*who.person).collect();
        people.sort_unstable();
        people.dedup();
        people
    }

    pub(super) fn admin_key(&self, who: &Signatory) -> Result<&TrustedKey> {
        let Signatory { person, key_id } = who;
        match self.key(person, key_id)? {
            Some(key) if key.governs() => Ok(key),
            Some(key) if key.revoked => {
                Err(Error::refused(format!("the key `{key_id}` of `{person}` has been revoked")))
            }
            _ => Err(Error::refused(format!("the key `{key_id}` of `{person}` is not an admin's"))),
        }
    }
}

const PROPOSE_AGAIN: &str = "if it is still wanted, propose it again";
