//! The approval-needed webhook, in Parmana's format.

use std::time::Duration;

use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;

use super::http;
use crate::decision::Record;
use crate::governance::is_safe_endpoint;
use crate::json::Value;
use crate::store;

pub fn send(url: &str, secret: &str, record: &Record<'_>, patience: Duration) -> Result<(), String> {
    if !is_safe_endpoint(url) {
        return Err("`COUNTERSIGN_WEBHOOK_URL` must be `https://`, or `http://` on loopback, with no password".into());
    }
    let (request, id) = (record.request().map_err(|error| error.to_string())?, record.header.decision_id);
    let approval = |need: &Value<'_>| {
        let members = need.members().iter().filter(|(name, _)| ["signal", "resourceId", "value"].contains(name));
        members.map(|(name, value)| ((*name).to_owned(), value.to_owned_json())).collect::<serde_json::Map<_, _>>()
    };
    let event = json!({
        "type": "approval.needed",
        "occurredAt": record.header.evaluated_at,
        "businessTransactionId": request.transaction.unwrap_or(id),
        "decisionId": id,
        "action": request.action,
        "target": request.target().unwrap_or_default(),
        "policyId": record.policy("name"),
        "policyVersion": record.policy("version"),
        "reason": record.text("reason"),
        "approvals": record.list("needs").iter().map(approval).collect::<Vec<_>>(),
        "record": record.whole,
    });
    let (body, timestamp) = (event.to_string(), (store::now().0 / 1000).to_string());
    let mac = Hmac::<sha2::Sha256>::new_from_slice(secret.as_bytes()).map_err(|error| error.to_string())?;
    let signature =
        format!("v1={}", const_hex::encode(mac.chain_update(format!("{timestamp}.{body}")).finalize().into_bytes()));
    let headers = [("parmana-webhook-timestamp", timestamp.as_str()), ("parmana-webhook-signature", &signature)];
    match http::post(url, &headers, &body, patience)?.status() {
        status if status.is_success() => Ok(()),
        status => Err(format!("the answer had status {}", status.as_u16())),
    }
}
