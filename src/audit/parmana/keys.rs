//! The keys that an auditor trusts a Parmana server to have, and its signatures.

use std::path::Path;

use serde::Deserialize;
use sha2::{Digest, Sha512};

use crate::audit::Verdict;
use crate::audit::summary::Objection;
use crate::json::{self, Arena, Limit, Value};
use crate::signing::PublicKeys;
use crate::store::files;
use crate::time::Time;
use crate::{Error, Result};

const LARGE_MESSAGE: usize = 4096;
const LARGE_MESSAGE_TAG: &[u8] = b"PARMANA-ED25519-LARGE-MESSAGE-V1\0";
pub(super) const QUANTUM: &str = "dilithium3";

pub struct Keys(Vec<(Terms, PublicKeys)>);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Terms {
    /// A key from a bare PEM file answers to any id.
    key_id: Option<String>,
    valid_from: Option<Time>,
    valid_until: Option<Time>,
    compromised: Option<bool>,
}

impl Keys {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path, Limit::KEY)?;
        Self::parse(&text).map_err(|error| error.at(files::name(path)))
    }

    fn parse(text: &str) -> Result<Self> {
        if !text.trim_start().starts_with('{') {
            return Ok(Self(vec![(Terms::default(), PublicKeys::read(text)?)]));
        }
        let arena = Arena::new();
        let whole = json::parse(text.as_bytes(), Limit::KEY, &arena)?;
        let described = |entry: &Value<'_>| {
            let pem = entry
                .text("publicKeyPem")
                .or(entry.text("pem"))
                .ok_or_else(|| Error::input("a key has no `pem` or `publicKeyPem`"))?;
            Ok((entry.to_loosely()?, PublicKeys::read(pem)?))
        };
        let listed = |(id, pems): &(&str, Value<'_>)| {
            let pems: Vec<&str> = pems.items().iter().chain([pems]).filter_map(|pem| pem.as_str()).collect();
            Ok((Terms { key_id: Some((*id).into()), ..Terms::default() }, PublicKeys::read(&pems.join("\n"))?))
        };
        let keys: Result<Vec<_>> = match whole.get("keys") {
            Some(keys) => keys.items().iter().map(described).collect(),
            None if whole.get("keyId").is_some() => described(&whole).map(|key| vec![key]),
            None => whole.members().iter().map(listed).collect(),
        };
        keys.and_then(|keys| if keys.is_empty() { Err(Error::input("it holds no key")) } else { Ok(Self(keys)) })
    }

    pub(super) fn has_quantum(&self) -> bool {
        self.0.iter().any(|(_, keys)| !keys.quantum.is_empty())
    }

    /// Checks `{algorithm, keyId, <field>}` over `message`, with a key that was in use `at` that time.
    pub(super) fn check(
        &self,
        signature: Value<'_>,
        field: &str,
        message: &str,
        at: Option<&str>,
    ) -> Result<(), Objection> {
        let object = |verdict: Verdict, why: String| Err((verdict, Error::refused(why)));
        let (Some(algorithm), Some(id), Some(value)) =
            (signature.text("algorithm"), signature.text("keyId"), signature.text(field))
        else {
            return object(Verdict::Tampered, "a signature is missing or malformed".into());
        };
        let is_candidate = |(terms, keys): &&(Terms, PublicKeys)| {
            let has_algorithm = if algorithm == QUANTUM {
                !keys.quantum.is_empty()
            } else {
                algorithm == "ed25519" && !keys.classic.is_empty()
            };
            has_algorithm && terms.key_id.as_deref().is_none_or(|known| known == id)
        };
        let candidates: Vec<_> = self.0.iter().filter(is_candidate).collect();
        if candidates.is_empty() {
            return object(Verdict::Unverifiable, format!("there is no trusted `{algorithm}` key `{id}`"));
        }
        let signers: Vec<&Terms> = candidates
            .iter()
            .filter(|(_, keys)| verifies(keys, algorithm, message, value))
            .map(|(terms, _)| terms)
            .collect();
        let at: Option<Time> = at.and_then(|text| text.parse().ok());
        let was_in_use = |terms: &&Terms| {
            terms.valid_from.is_none_or(|from| at.is_some_and(|at| from <= at))
                && terms.valid_until.is_none_or(|until| at.is_some_and(|at| at <= until))
        };
        match () {
            () if signers.is_empty() => {
                object(Verdict::Tampered, format!("its `{algorithm}` signature is not by the key `{id}`"))
            }
            () if signers.iter().any(|terms| terms.compromised == Some(true)) => {
                object(Verdict::Unverifiable, format!("the key `{id}` is compromised"))
            }
            () if !signers.iter().any(was_in_use) => {
                object(Verdict::Unverifiable, format!("the key `{id}` was not valid at the record's time"))
            }
            () => Ok(()),
        }
    }
}

fn verifies(keys: &PublicKeys, algorithm: &str, message: &str, value: &str) -> bool {
    if algorithm == QUANTUM {
        return keys.quantum.iter().any(|key| key.verifies(message.as_bytes(), value));
    }
    let Ok(signature) = value.parse() else { return false };
    let commitment = (message.len() > LARGE_MESSAGE).then(|| [LARGE_MESSAGE_TAG, &Sha512::digest(message)].concat());
    let forms = [Some(message.as_bytes()), commitment.as_deref()];
    keys.classic.iter().any(|key| forms.iter().flatten().any(|form| key.verifies(form, &signature)))
}
