//! The second check, made when an approved action is about to happen, and what is then sent.

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Context, Decision, NoHistory, Request, decide};
use crate::json::{Arena, Value};
use crate::signing::{Seal, Signer};
use crate::text::display_as_in_json;
use crate::time::{Duration, Time};
use crate::{Error, Result};

/// How long after its decision an action may be released.
pub const RELEASE_WINDOW: Duration = Duration::seconds(120);
/// How long the signed release is then good for.
const RELEASE_LIFE: Duration = Duration::seconds(60);

/// What a `release` record adds to the common members.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Release<'a> {
    pub decided_at: Time,
    pub policy: serde_json::Value,
    pub approved_by: serde_json::Value,
    pub audience: &'a str,
    #[serde(skip)]
    pub endpoint: Option<&'a str>,
}

/// What an `outcome` record adds to them.
#[derive(Clone, Debug, Serialize)]
pub struct Delivery {
    pub status: DeliveryStatus,
    /// The endpoint's answer as it came, or why there is none.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeliveryStatus {
    Succeeded,
    Failed,
    Unknown,
}

display_as_in_json!(DeliveryStatus);

/// Decides an approved request again on today's trusted state, under the same policy content.
pub fn check_release<'a>(
    request: &Request<'a>,
    decided_at: Time,
    content_hash: &str,
    cx: &Context<'a>,
) -> Result<Release<'a>> {
    let again = "ask for a new decision";
    if cx.now > decided_at + RELEASE_WINDOW || cx.now < decided_at {
        let message =
            format!("it was decided at {decided_at}, and it is now {}: a release must follow within 120 s", cx.now);
        return Err(Error::refused(message).with_help(again));
    }
    // The history before the decision let it through, and under the same policy that can't have changed:
    // nothing in it was spent, and a later window holds no more of it.
    let decision: Decision<'a> = decide(request, &Context { history: &NoHistory, ..*cx })?;
    if !decision.is_approved() || decision.policy.is_none_or(|policy| policy.hash_text != content_hash) {
        let why = if decision.is_approved() { "Its policy is no longer in effect." } else { &decision.reason };
        return Err(Error::refused(format!("it would not be approved now. {why}")).with_help(again));
    }
    let member = |name: &str| decision.to_json(cx.arena).get(name).map(Value::to_owned_json).unwrap_or_default();
    let endpoint = cx.trust.binding(request.action)?.and_then(|binding| binding.endpoint.as_deref());
    Ok(Release {
        decided_at,
        policy: member("policy"),
        approved_by: member("approvedBy"),
        audience: endpoint.unwrap_or(request.action),
        endpoint,
    })
}

impl Release<'_> {
    /// The message for whatever performs the action, in Parmana's format.
    pub fn sign(
        &self,
        request: &Request<'_>,
        decision_id: &str,
        now: Time,
        signer: &dyn Signer,
        gate: &str,
    ) -> Result<serde_json::Value> {
        let release = json!({
            "version": 1,
            "connectorId": format!("ext-{}", request.action),
            "audience": self.audience,
            "businessTransactionId": request.transaction.unwrap_or(decision_id),
            "authorizationId": decision_id,
            "capability": request.action,
            "target": request.target().unwrap_or_default(),
            "parameters": request.parameters(),
            "policy": self.policy,
            "approvedBy": self.approved_by,
            "issuedAt": now,
            "expiresAt": now + RELEASE_LIFE,
        });
        let signature = Seal::new(&Value::view(&release, &Arena::new()).canonical(), signer, gate)?;
        Ok(json!({"release": release, "signature": signature}))
    }
}
