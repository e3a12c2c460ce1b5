//! The gate's signed, chained records.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

use super::{Outcome, Request};
use crate::json::{self, Arena, Hash, Limit, Value};
use crate::signing::{GateKey, Seal, Signer, Verifier, check_format, seal, signed_text};
use crate::text::display_as_in_json;
use crate::time::Time;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum RecordKind {
    Decision,
    Release,
    Outcome,
}

display_as_in_json!(RecordKind);

/// The members that every record has.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header<'a> {
    #[serde(rename = "type")]
    pub kind: RecordKind,
    pub gate: &'a str,
    /// From 1, in each gate's chain.
    pub seq: u64,
    pub prev: Option<Hash>,
    pub decision_id: &'a str,
    pub evaluated_at: Time,
    pub governance_head: Hash,
}

/// A request in canonical form, as a record holds it.
pub struct RequestText {
    text: String,
    pub hash: Hash,
}

/// A record that has just been signed.
pub struct Written {
    pub text: String,
    pub hash: Hash,
    /// The next record's `prev`.
    pub link: Hash,
}

/// A record that is well formed. It may yet be forged or altered.
#[derive(Clone)]
pub struct Record<'a> {
    pub header: Header<'a>,
    pub hash: Hash,
    pub whole: Value<'a>,
    seal: Seal,
}

impl RequestText {
    pub fn of(request: &Request<'_>) -> Self {
        let text = request.whole.canonical();
        Self { hash: Hash::of_bytes(&text), text }
    }
}

impl Written {
    /// `body` has the members that this kind of record adds.
    pub fn sign<'a>(
        header: Header<'a>,
        body: Value<'a>,
        request: Option<&RequestText>,
        signer: &dyn Signer,
        arena: &'a Arena,
    ) -> Result<Self> {
        let shown = |text: &dyn Display| Some(Value::shown(text, arena));
        let common = [
            ("type", shown(&header.kind)),
            ("version", Some(Value::Number(1.0))),
            ("gate", Some(Value::String(header.gate))),
            ("seq", Some(Value::Number(header.seq as f64))),
            ("prev", header.prev.map_or(Some(Value::Null), |prev| shown(&prev))),
            ("decisionId", Some(Value::String(header.decision_id))),
            ("evaluatedAt", shown(&header.evaluated_at)),
            ("governanceHead", shown(&header.governance_head)),
            ("requestHash", request.and_then(|request| shown(&request.hash))),
        ];
        let (record, hash) = seal(Value::object(common, arena).joined(body, arena), signer, header.gate, arena)?;
        let mut text = record.canonical();
        let link = Hash::of_bytes(&text);
        if let Some(request) = request {
            text.pop();
            text.extend([r#","request":"#, &request.text, "}"]);
        }
        if text.len() > Limit::RECORD.bytes {
            return Err(Limit::RECORD.exceeded());
        }
        Ok(Self { text, hash, link })
    }
}

impl<'a> Record<'a> {
    pub fn parse(bytes: &'a [u8], arena: &'a Arena) -> Result<Self> {
        Self::read(json::parse(bytes, Limit::RECORD, arena)?)
    }

    pub fn read(whole: Value<'a>) -> Result<Self> {
        check_format(whole, &["decision", "release", "outcome"])?;
        let field = |name: &str| whole.get(name).ok_or_else(|| Error::input(format!("missing field `{name}`")));
        Ok(Self { header: whole.to_loosely()?, hash: field("hash")?.to()?, seal: field("signature")?.to()?, whole })
    }

    /// That nothing in it has changed since its hashes were taken.
    pub fn check_hashes(&self) -> Result<()> {
        if Hash::of_bytes(signed_text(self.whole)) != self.hash {
            return Err(Error::refused("it has been altered: it doesn't match its `hash`"));
        }
        if self.whole.get("request").map(Hash::of) != self.whole.get("requestHash").map(Value::to).transpose()? {
            return Err(Error::refused("its request has been altered: it doesn't match `requestHash`"));
        }
        Ok(())
    }

    pub fn is_signed_by(&self, gate: &GateKey, verifier: &dyn Verifier) -> bool {
        self.seal.is_by_gate(gate, &signed_text(self.whole), verifier)
    }

    /// What the next record's `prev` must be. It covers this one's signature.
    pub fn link(&self) -> Hash {
        Hash::of_bytes(self.whole.canonical_keeping(|key| key != "request"))
    }

    pub fn request(&self) -> Result<Request<'a>> {
        Request::read(self.whole.get("request").ok_or_else(|| Error::input("the record holds no request"))?)
    }

    /// `None` unless it is a decision.
    pub fn outcome(&self) -> Option<Outcome> {
        self.whole.get("outcome").filter(|_| self.header.kind == RecordKind::Decision)?.to().ok()
    }

    pub fn is_approval(&self) -> bool {
        self.outcome() == Some(Outcome::Approved)
    }

    pub fn text(&self, field: &str) -> &'a str {
        self.whole.text(field).unwrap_or_default()
    }

    pub fn list(&self, field: &str) -> &'a [Value<'a>] {
        self.whole.get(field).map(Value::items).unwrap_or_default()
    }

    /// `name`, `version` or `contentHash`.
    pub fn policy(&self, field: &str) -> &'a str {
        self.whole.get("policy").and_then(|policy| policy.text(field)).unwrap_or_default()
    }

    pub fn approvers(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.list("approvedBy").iter().filter_map(|approval| approval.text("approverId"))
    }
}
