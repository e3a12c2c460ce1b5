//! What each kind of change does to the state, and when it may not.

use std::sync::Arc;

use super::{Binding, ChainEnd, Change, Fact, Gate, Person, Subject, Trust, TrustedState, is_safe_endpoint};
use crate::approval::{Grant, TrustedKey};
use crate::policy::{Capability, Policy, is_name};
use crate::signing::{GateKey, PublicKey};
use crate::time::Time;
use crate::{Error, Result};

impl TrustedState {
    /// What would be so of each subject that the change touches. `policy` is its policy, loaded.
    pub(super) fn effects(
        &self,
        change: &Change,
        policy: Option<&Arc<Policy>>,
        at: Time,
    ) -> Result<Vec<(Subject, Fact)>> {
        let effect = match change {
            Change::Policy { bind, .. } => {
                return self.publish(policy.ok_or_else(|| Error::refused("the change holds no policy"))?, bind);
            }
            Change::Binding { capability, policy, endpoint } => (
                Subject::capability(capability.as_str()),
                self.bind(capability, policy.as_deref(), endpoint.as_deref())?,
            ),
            Change::Key { person, key_id, public_key, admin, grants } => {
                self.keeping_admins(self.with_key(person, key_id, public_key, *admin, grants)?)?
            }
            Change::Revoke { person, key_id } => self.keeping_admins(self.revoke(person, key_id.as_deref())?)?,
            Change::Source { name, public_key } => {
                (Subject::source(name), self.set_source(name, public_key.as_deref())?)
            }
            Change::Gate { gate, previous } => (Subject::gate(), self.new_gate(gate, Some((at, *previous)))?),
        };
        Ok(vec![effect])
    }

    fn publish(&self, policy: &Arc<Policy>, bind: &[Capability]) -> Result<Vec<(Subject, Fact)>> {
        if self.approved_version(&policy.name, &policy.version).is_some_and(|approved| approved.hash != policy.hash) {
            return Err(Error::refused(format!("`{}` was approved with other content", policy.title()))
                .with_help("give this content a new `policyVersion`"));
        }
        let mut effects = vec![(Subject::policy(&policy.name), Fact::Policy(policy.clone()))];
        for capability in bind.iter().map(Capability::as_str) {
            // A new version of a policy is no reason to lose the connector.
            let endpoint = self.binding(capability)?.and_then(|binding| binding.endpoint.clone());
            effects.push((
                Subject::capability(capability),
                Fact::Binding(Binding { policy: policy.name.clone(), endpoint }),
            ));
        }
        Ok(effects)
    }

    fn bind(&self, capability: &Capability, policy: Option<&str>, endpoint: Option<&str>) -> Result<Fact> {
        let Some(policy) = policy else {
            let removed = self.binding(capability.as_str())?.filter(|_| endpoint.is_none()).map(|_| Fact::Removed);
            return removed.ok_or_else(|| Error::refused(format!("`{capability}` has no binding to remove")));
        };
        if self.policy(policy)?.is_none() {
            return Err(Error::refused(format!("the policy `{policy}` has no approved version"))
                .with_help(format!("propose both at once: `countersign propose policy FILE --bind {capability}`")));
        }
        if let Some(url) = endpoint.filter(|url| !is_safe_endpoint(url)) {
            return Err(Error::refused(format!("`{url}` can't be an endpoint"))
                .with_help("give an `https://` address, or `http://` on loopback, with no user name or password"));
        }
        Ok(Fact::Binding(Binding { policy: policy.into(), endpoint: endpoint.map(str::to_owned) }))
    }

    pub(super) fn with_key(
        &self,
        id: &str,
        key_id: &str,
        key: &PublicKey,
        admin: bool,
        grants: &[Grant],
    ) -> Result<Person> {
        check_name(id, "a person")?;
        check_name(key_id, "a key")?;
        let mut person = self.person(id)?.cloned().unwrap_or(Person { id: id.into(), keys: Vec::new() });
        if person.id != id {
            return Err(Error::refused(format!("`{id}` differs only in case from `{}`", person.id))
                .with_help("use that spelling for the same person, or a clearly different name"));
        }
        self.check_key(key, &Subject::person(id), key_id)?;
        let trusted =
            TrustedKey { key_id: key_id.into(), public_key: *key, admin, grants: grants.to_vec(), revoked: false };
        match person.keys.iter_mut().find(|known| known.key_id == key_id) {
            None => person.keys.push(trusted),
            Some(known) if known.public_key == *key && !known.revoked => *known = trusted,
            Some(known) => {
                let why = if known.revoked { "was revoked, which is final" } else { "is another public key" };
                return Err(Error::refused(format!("the key `{key_id}` of `{id}` {why}"))
                    .with_help(format!("use a new key with a new id: `countersign key new {id} --key-id ID`")));
            }
        }
        Ok(person)
    }

    fn revoke(&self, id: &str, key_id: Option<&str>) -> Result<Person> {
        let mut person = self.person(id)?.filter(|person| person.id == id).cloned();
        let keys = person.iter_mut().flat_map(|person| &mut person.keys);
        let chosen = keys.filter(|key| !key.revoked && key_id.is_none_or(|key_id| key_id == key.key_id));
        let revoked = chosen.map(|key| key.revoked = true).count();
        person.filter(|_| revoked > 0).ok_or_else(|| {
            let key = key_id.map(|key_id| format!(" `{key_id}`")).unwrap_or_default();
            Error::refused(format!("`{id}` has no trusted key{key} to revoke"))
                .with_help("`countersign status` lists the keys")
        })
    }

    fn keeping_admins(&self, person: Person) -> Result<(Subject, Fact)> {
        let others = self.admins.len() - usize::from(self.admins.contains(&person.id));
        if others + usize::from(person.keys.iter().any(TrustedKey::governs)) <= self.checkers() {
            return Err(Error::refused(format!(
                "without `{}` too few admins would be left to make the next change",
                person.id
            ))
            .with_help("add another admin first: `countersign propose key FILE --admin`"));
        }
        Ok((Subject::person(&person.id), Fact::Person(person)))
    }

    fn set_source(&self, name: &str, key: Option<&PublicKey>) -> Result<Fact> {
        check_name(name, "a source")?;
        match key {
            Some(key) => self.check_key(key, &Subject::source(name), "").map(|()| Fact::Source(Box::new(*key))),
            None if self.source(name)?.is_some() => Ok(Fact::Removed),
            None => Err(Error::refused(format!("there is no source `{name}` to remove"))),
        }
    }

    pub(super) fn new_gate(&self, key: &GateKey, succeeded: Option<(Time, ChainEnd)>) -> Result<Fact> {
        // No gate has the empty id, so even a former gate's key is refused: its chain has ended.
        self.check_key(&key.public_key, &Subject::gate(), "")?;
        Ok(Fact::Gate(Box::new(Gate { id: key.id(), key: key.clone(), succeeded })))
    }

    /// A public key belongs to one owner under one id, for ever.
    fn check_key(&self, key: &PublicKey, owner: &Subject, key_id: &str) -> Result<()> {
        let why = match self.owners.get(key.as_bytes()) {
            Some((known, id)) if known == owner && id == key_id => return Ok(()),
            Some((known, id)) if id.is_empty() => format!("already belongs to {known}"),
            Some((known, id)) => format!("already belongs to {known}, as `{id}`"),
            None if key.is_weak() => "is weak: its signatures would prove nothing".to_owned(),
            None => return Ok(()),
        };
        Err(Error::refused(format!("the key {} {why}", key.fingerprint())).with_help("make a new key"))
    }
}

fn check_name(name: &str, what: &str) -> Result<()> {
    if is_name(name) {
        return Ok(());
    }
    Err(Error::refused(format!("`{name}` can't name {what}"))
        .with_help("use only ASCII letters, digits, `.`, `_` and `-`"))
}
