//! The step-up that a Parmana server takes. Our own log doesn't: it names no place in the log.

use serde::Serialize;
use serde_json::json;

use crate::Result;
use crate::json::{Arena, Value};
use crate::policy::Action;
use crate::signing::{Algorithm, Signer};
use crate::time::{Duration, Time};

pub const MAX_STEP_UP: Duration = Duration::seconds(120);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ParmanaStepUp<'a> {
    pub nonce: &'a str,
    pub pending_policy_change_id: &'a str,
    pub action: Action,
    pub authorized_at: Time,
    pub expires_at: Time,
}

impl ParmanaStepUp<'_> {
    pub fn sign(&self, signer: &dyn Signer, key_id: &str) -> Result<serde_json::Value> {
        let arena = Arena::new();
        let payload = Value::of(self, &arena)?.with("version", Value::Number(1.0), &arena);
        let signature = signer.sign(payload.canonical().as_bytes())?;
        Ok(json!({"payload": payload, "signature": signature, "keyId": key_id, "algorithm": Algorithm::Ed25519}))
    }
}
