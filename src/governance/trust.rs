//! What a decision may ask of governance.

use std::fmt::{self, Display};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::ChainEnd;
use crate::Result;
use crate::approval::TrustedKey;
use crate::json::Hash;
use crate::policy::Policy;
use crate::signing::{GateKey, PublicKey};
use crate::time::Time;

/// Something that changes as a whole: a policy name, a capability, a person, a source or the gate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Subject(String);

/// What is so of a subject, and the change that made it so. The first line is no change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub change: Option<Hash>,
    pub fact: Fact,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fact {
    Policy(Arc<Policy>),
    Binding(Binding),
    Person(Person),
    Source(Box<PublicKey>),
    Gate(Box<Gate>),
    Removed,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Binding {
    pub policy: String,
    pub endpoint: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Person {
    pub id: String,
    pub keys: Vec<TrustedKey>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gate {
    pub id: String,
    pub key: GateKey,
    /// When it replaced another gate, and how that one's chain ended.
    pub succeeded: Option<(Time, ChainEnd)>,
}

/// The trusted state as of one line of the log.
pub trait Trust {
    fn entry(&self, subject: &Subject) -> Result<Option<&Entry>>;

    fn fact(&self, subject: &Subject) -> Result<&Fact> {
        Ok(self.entry(subject)?.map_or(&Fact::Removed, |entry| &entry.fact))
    }

    fn policy(&self, name: &str) -> Result<Option<&Policy>> {
        Ok(if let Fact::Policy(policy) = self.fact(&Subject::policy(name))? { Some(policy) } else { None })
    }

    fn binding(&self, capability: &str) -> Result<Option<&Binding>> {
        Ok(if let Fact::Binding(binding) = self.fact(&Subject::capability(capability))? { Some(binding) } else { None })
    }

    /// The policy in effect for an action.
    fn in_effect(&self, capability: &str) -> Result<Option<&Policy>> {
        self.binding(capability)?.map_or(Ok(None), |binding| self.policy(&binding.policy))
    }

    /// Whoever has this id, in any case of its letters.
    fn person(&self, id: &str) -> Result<Option<&Person>> {
        Ok(if let Fact::Person(person) = self.fact(&Subject::person(id))? { Some(person) } else { None })
    }

    fn key(&self, person: &str, key_id: &str) -> Result<Option<&TrustedKey>> {
        let found = self.person(person)?.filter(|found| found.id == person);
        Ok(found.and_then(|found| found.keys.iter().find(|key| key.key_id == key_id)))
    }

    fn source(&self, name: &str) -> Result<Option<&PublicKey>> {
        Ok(if let Fact::Source(key) = self.fact(&Subject::source(name))? { Some(key) } else { None })
    }

    fn gate(&self) -> Result<Option<&Gate>> {
        Ok(if let Fact::Gate(gate) = self.fact(&Subject::gate())? { Some(gate) } else { None })
    }
}

/// With no state, nobody is trusted and nothing is in effect.
pub struct NoTrust;

impl Trust for NoTrust {
    fn entry(&self, _: &Subject) -> Result<Option<&Entry>> {
        Ok(None)
    }
}

impl Subject {
    pub fn policy(name: &str) -> Self {
        Self(["policy/", name].concat())
    }

    pub fn capability(capability: &str) -> Self {
        Self(["capability/", capability].concat())
    }

    pub fn person(id: &str) -> Self {
        let mut subject = ["person/", id].concat();
        subject.make_ascii_lowercase();
        Self(subject)
    }

    pub fn source(name: &str) -> Self {
        Self(["source/", name].concat())
    }

    pub fn gate() -> Self {
        Self("gate".into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The capability, or the name of the policy or source.
    pub fn name(&self) -> &str {
        self.0.split_once('/').map_or("", |(_, name)| name)
    }
}

/// "the policy `customer-refund`".
impl Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.split_once('/') {
            Some((kind, name)) => write!(f, "the {kind} `{name}`"),
            None => write!(f, "the {}", self.0),
        }
    }
}
