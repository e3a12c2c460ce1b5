//! The one envelope of proposals, log lines and records: an object that holds its own `hash` and
//! `signature`, both over the canonical form of the rest.

use serde::{Deserialize, Deserializer, Serialize};

use super::{GateKey, PublicKey, Signature, Signer, Verifier};
use crate::json::{Arena, Hash, Value};
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Algorithm {
    Ed25519,
}

/// The `signature` member.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Seal {
    pub algorithm: Algorithm,
    pub key_id: String,
    pub value: Signature,
    /// Never `null`: a seal with two spellings would give one signed proposal two ids.
    #[serde(default, skip_serializing_if = "Option::is_none", deserialize_with = "present")]
    pub ml_dsa65: Option<String>,
}

impl Seal {
    pub fn new(text: &str, signer: &dyn Signer, key_id: &str) -> Result<Self> {
        let (value, ml_dsa65) = (signer.sign(text.as_bytes())?, signer.sign_quantum(text.as_bytes()));
        Ok(Self { algorithm: Algorithm::Ed25519, key_id: key_id.to_owned(), value, ml_dsa65 })
    }

    pub fn is_by(&self, key: &PublicKey, key_id: &str, text: &str, verifier: &dyn Verifier) -> bool {
        self.key_id == key_id && self.ml_dsa65.is_none() && verifier.holds(key, text, &self.value)
    }

    /// A hybrid gate's seal needs both of its signatures.
    pub fn is_by_gate(&self, gate: &GateKey, text: &str, verifier: &dyn Verifier) -> bool {
        self.key_id == gate.id()
            && verifier.holds(&gate.public_key, text, &self.value)
            && match (&gate.ml_dsa65, &self.ml_dsa65) {
                (Some(key), Some(signature)) => key.verifies(text.as_bytes(), signature),
                (key, signature) => key.is_none() && signature.is_none(),
            }
    }
}

/// The text that an envelope's hash and signature cover. A record's `request` is covered through its hash.
pub fn signed_text(envelope: Value<'_>) -> String {
    envelope.canonical_keeping(|key| !matches!(key, "hash" | "signature" | "request"))
}

/// `body` with its `hash` and `signature` added, and that hash.
pub fn seal<'a>(body: Value<'a>, signer: &dyn Signer, key_id: &str, arena: &'a Arena) -> Result<(Value<'a>, Hash)> {
    let text = signed_text(body);
    let hash = Hash::of_bytes(&text);
    let signature = Value::of(&Seal::new(&text, signer, key_id)?, arena)?;
    let hashed = body.with("hash", Value::shown(hash, arena), arena);
    Ok((hashed.with("signature", signature, arena), hash))
}

/// A stored document's `type`, if it is one of `known` and this release can read its `version`.
pub fn check_format<'a>(document: Value<'a>, known: &[&str]) -> Result<&'a str> {
    let (Some(kind), Some(version)) = (document.text("type"), document.get("version")) else {
        return Err(Error::input("it has no `type` and `version`"));
    };
    if known.contains(&kind) && version == Value::Number(1.0) {
        return Ok(kind);
    }
    Err(Error::new(ErrorKind::Upgrade, format!("this release can't read type `{kind}`, version {version} here"))
        .with_help("upgrade countersign"))
}

fn present<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    String::deserialize(deserializer).map(Some)
}
