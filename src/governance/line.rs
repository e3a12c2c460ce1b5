//! One line of `governance.jsonl`.

use serde::{Deserialize, Serialize};

use super::Signatory;
use crate::json::{self, Arena, Hash, Limit, Value};
use crate::policy::Action;
use crate::signing::{GateKey, PublicKey, Seal, Signer, check_format, seal, signed_text};
use crate::time::Time;
use crate::{Error, Result};

#[derive(Debug)]
pub struct Line {
    pub seq: usize,
    pub prev: Option<Hash>,
    pub at: Time,
    pub body: LineBody,
    pub hash: Hash,
    /// The whole line in canonical form.
    pub text: String,
    pub(super) signed: String,
    pub(super) seal: Seal,
}

#[derive(Debug, Serialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum LineBody {
    Root(Box<Root>),
    StepUp(StepUp),
}

/// The first line, which the first gate signs.
#[derive(Debug, Serialize, Deserialize)]
pub struct Root {
    pub checkers: usize,
    pub admins: Vec<Founder>,
    pub gate: GateKey,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Founder {
    pub person: String,
    pub key_id: String,
    pub public_key: PublicKey,
}

/// A checker's signed answer to a proposal.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct StepUp {
    pub change_id: Hash,
    pub action: Action,
    pub checker: Signatory,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The members that every line has.
#[derive(Deserialize)]
struct Header {
    seq: usize,
    prev: Option<Hash>,
    at: Time,
    hash: Hash,
    signature: Seal,
}

const HEADER: [&str; 7] = ["type", "version", "seq", "prev", "at", "hash", "signature"];

impl Line {
    /// Well formed and true to its hash. `TrustedState` checks the rest.
    pub fn read(text: &str) -> Result<Self> {
        let arena = Arena::new();
        let value = json::parse(text.as_bytes(), Limit::RECORD, &arena).map_err(|error| Error::input(error.message))?;
        let kind = check_format(value, &["root", "step-up"])?;
        let (header, body): (Vec<_>, Vec<_>) =
            value.members().iter().copied().partition(|(key, _)| HEADER.contains(key));
        let header: Vec<_> = header.into_iter().filter(|(key, _)| !HEADER[..2].contains(key)).collect();
        let Header { seq, prev, at, hash, signature } = Value::Object(&header).to()?;
        let body = Value::Object(&body);
        let body = if kind == "root" { LineBody::Root(body.to()?) } else { LineBody::StepUp(body.to()?) };
        let signed = signed_text(value);
        if Hash::of_bytes(&signed) != hash {
            return Err(Error::input("it has been altered: it doesn't match its `hash`"));
        }
        Ok(Self { seq, prev, at, body, hash, text: value.canonical(), signed, seal: signature })
    }

    /// The line after `previous`, or the first.
    pub fn sign(body: &LineBody, previous: Option<&Self>, at: Time, signer: &dyn Signer) -> Result<Self> {
        let arena = Arena::new();
        let mut line = serde_json::json!(body);
        line["version"] = 1.into();
        line["seq"] = previous.map_or(1, |line| line.seq + 1).into();
        line["prev"] = previous.map(|line| line.hash.to_string()).into();
        line["at"] = at.to_string().into();
        let key_id = match body {
            LineBody::Root(root) => root.gate.id(),
            LineBody::StepUp(step_up) => step_up.checker.key_id.clone(),
        };
        Self::read(&seal(Value::view(&line, &arena), signer, &key_id, &arena)?.0.canonical())
    }

    pub fn step_up(&self) -> Option<&StepUp> {
        if let LineBody::StepUp(step_up) = &self.body { Some(step_up) } else { None }
    }
}
