//! A proposal: one change, signed by its maker.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use super::Subject;
use crate::approval::Grant;
use crate::json::{self, Arena, Hash, Limit, Value};
use crate::policy::{Capability, Policy};
use crate::signing::{GateKey, PublicKey, Seal, Signer, check_format, signed_text};
use crate::text::list;
use crate::time::Time;
use crate::{ErrorKind, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Signatory {
    pub person: String,
    pub key_id: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum Change {
    Policy {
        content: serde_json::Value,
        bind: Vec<Capability>,
    },
    /// With no policy, the binding is removed.
    Binding {
        capability: Capability,
        policy: Option<String>,
        endpoint: Option<String>,
    },
    Key {
        person: String,
        key_id: String,
        public_key: Box<PublicKey>,
        admin: bool,
        grants: Vec<Grant>,
    },
    /// With no key id, all the person's keys.
    Revoke {
        person: String,
        key_id: Option<String>,
    },
    /// With no key, the source is removed.
    Source {
        name: String,
        public_key: Option<Box<PublicKey>>,
    },
    Gate {
        gate: Box<GateKey>,
        previous: ChainEnd,
    },
}

/// Where a retired gate's records end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "end", rename_all = "camelCase", deny_unknown_fields)]
pub enum ChainEnd {
    /// Nobody knows.
    Lost,
    Empty,
    Last {
        seq: u64,
        hash: Hash,
    },
}

#[derive(Debug)]
pub struct Proposal {
    pub id: Hash,
    pub root: Hash,
    pub maker: Signatory,
    pub proposed_at: Time,
    pub reason: String,
    pub change: Change,
    /// For each subject that it touches, the last change to it when the maker looked.
    pub replaces: BTreeMap<Subject, Option<Hash>>,
    /// The whole file in canonical form.
    pub text: String,
    pub(super) signed: String,
    pub(super) seal: Seal,
    policy: OnceLock<Result<Option<Arc<Policy>>>>,
}

/// The file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Stored {
    #[serde(rename = "type")]
    pub kind: String,
    pub version: u32,
    pub root: Hash,
    pub maker: Signatory,
    pub proposed_at: Time,
    pub reason: String,
    pub change: Change,
    pub replaces: BTreeMap<Subject, Option<Hash>>,
    pub signature: Option<Seal>,
}

impl Proposal {
    pub(super) const TYPE: &str = "proposal";

    /// Well formed, and nothing more: `TrustedState` checks its signature and its maker's rights.
    pub fn read(text: &str) -> Result<Self> {
        let arena = Arena::new();
        let value = json::parse(text.as_bytes(), Limit::STORED, &arena)?;
        check_format(value, &[Self::TYPE])?;
        let Stored { root, maker, proposed_at, reason, change, replaces, signature, .. } = value.to()?;
        let seal = signature.ok_or_else(|| crate::Error::input("it is not signed"))?;
        let (text, signed, policy) = (value.canonical(), signed_text(value), OnceLock::new());
        Ok(Self {
            id: Hash::of_bytes(&text),
            root,
            maker,
            proposed_at,
            reason,
            change,
            replaces,
            text,
            signed,
            seal,
            policy,
        })
    }

    pub(super) fn sign(mut stored: Stored, signer: &dyn Signer) -> Result<Self> {
        let arena = Arena::new();
        stored.signature = Some(Seal::new(&signed_text(Value::of(&stored, &arena)?), signer, &stored.maker.key_id)?);
        Self::read(&Value::of(&stored, &arena)?.canonical())
    }

    /// The policy that it proposes, if that is what it does.
    pub fn policy(&self) -> Result<Option<&Arc<Policy>>> {
        self.policy.get_or_init(|| self.change.policy()).as_ref().map(Option::as_ref).map_err(Clone::clone)
    }
}

impl Change {
    pub fn of_policy(policy: &Policy, mut bind: Vec<Capability>) -> Self {
        bind.sort();
        bind.dedup();
        Self::Policy { content: policy.document(&Arena::new()).to_owned_json(), bind }
    }

    pub(super) fn policy(&self) -> Result<Option<Arc<Policy>>> {
        let Self::Policy { content, .. } = self else { return Ok(None) };
        let policy = Policy::from_text(&content.to_string());
        policy.map(|policy| Some(policy.into())).map_err(|error| error.at("the policy").into_kind(ErrorKind::Refused))
    }

    /// What it does, in a few words.
    pub fn summary(&self) -> String {
        match self {
            Self::Policy { content, bind } => {
                let field = |name: &str| content[name].as_str().unwrap_or_default();
                let bound = if bind.is_empty() { String::new() } else { format!(" for {}", list(bind, "and")) };
                format!("put {} {} in effect{bound}", field("policyId"), field("policyVersion"))
            }
            Self::Binding { capability, policy: None, .. } => format!("unbind {capability}"),
            Self::Binding { capability, policy: Some(policy), endpoint } => {
                let to = endpoint.as_ref().map(|url| format!(", releasing to {url}")).unwrap_or_default();
                format!("bind {capability} to {policy}{to}")
            }
            Self::Key { person, key_id, admin, grants, .. } => {
                let signing = (!grants.is_empty()).then(|| format!("to sign {}", list(grants, "and")));
                let rights = list(admin.then(|| "as an admin".to_owned()).into_iter().chain(signing), "and");
                format!("trust {person}/{key_id} {}", if rights.is_empty() { "with no rights" } else { &rights })
            }
            Self::Revoke { person, key_id: Some(key_id) } => format!("revoke {person}/{key_id}"),
            Self::Revoke { person, key_id: None } => format!("revoke every key of {person}"),
            Self::Source { name, public_key: Some(_) } => format!("trust a key for the source {name}"),
            Self::Source { name, public_key: None } => format!("remove the source {name}"),
            Self::Gate { gate, .. } => format!("make {} the gate", gate.id()),
        }
    }
}
