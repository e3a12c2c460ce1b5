//! Releasing an approved action, once.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Answer, Decided, Gate, http};
use crate::decision::{
    Context, Delivery, DeliveryStatus, History, Mark, Record, RecordKind, RequestText, Written, check_release,
};
use crate::json::{Arena, Value};
use crate::signing::Strict;
use crate::store::CopyOfTrust;
use crate::{Error, ErrorKind, Result};

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_ANSWER: u64 = 64 << 10;

#[derive(Serialize)]
#[serde(untagged)]
pub enum Released {
    /// For the caller to hand to whatever performs the action.
    Signed(serde_json::Value),
    /// The binding has an endpoint, and the release went there.
    Delivered(Delivery),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reply {
    business_transaction_id: String,
    capability: String,
    success: bool,
}

impl Gate {
    /// The release is on the disk before it leaves, so a crash can lose an action but never repeat one.
    pub fn release(&self, decision_id: &str) -> Result<Released> {
        let (records, arena) = (self.find(decision_id)?, Arena::new());
        let record = Record::parse(records[0].as_bytes(), &arena)?;
        let (id, request) = (record.header.decision_id, record.request()?);
        let refusal = |error: Error| error.at(format!("the decision {id} can't be released"));
        record.check_hashes().map_err(refusal)?;
        if !record.is_signed_by(&self.secret.gate_key(), &Strict) {
            return Err(refusal(Error::refused("its record is not signed by this gate")));
        }
        if !record.is_approval() {
            return Err(refusal(Error::refused("it was not approved")));
        }

        // While the gate's time stands still, the 120 s would never run out.
        if let Some(warning) = self.clock_warning() {
            return Err(refusal(Error::refused(warning)));
        }

        let (message, endpoint) = self.transact(|session, cache| {
            if session.is_spent(Mark::release(id))? {
                return Err(refusal(Error::refused("it has already been released")));
            }
            let (now, trust) = (session.now(), CopyOfTrust { cache, source: Some((session, &self.dir)) });
            let cx = Context::new(&trust, session, &Strict, now, &arena);
            let release = check_release(&request, record.header.evaluated_at, record.policy("contentHash"), &cx)
                .map_err(refusal)?;
            let header = self.header(session, RecordKind::Release, id, now)?;
            let written = Written::sign(
                header,
                Value::of(&release, &arena)?,
                Some(&RequestText::of(&request)),
                &self.secret,
                &arena,
            )?;
            let sending =
                (release.sign(&request, id, now, &self.secret, &self.id)?, release.endpoint.map(str::to_owned));
            session.append(id, &written)?;
            session.spend(Mark::release(id)).map(|()| sending)
        })?;
        let Some(endpoint) = endpoint else { return Ok(Released::Signed(message)) };

        let mut delivery = deliver(&endpoint, &message);
        let noted = self.transact(|session, _| {
            let header = self.header(session, RecordKind::Outcome, id, session.now())?;
            session.append(id, &Written::sign(header, Value::of(&delivery, &arena)?, None, &self.secret, &arena)?)
        });
        if let Err(error) = noted {
            // The action may well have happened, so the caller must hear the endpoint's answer all the same.
            delivery.detail += &format!(" (this outcome could not be recorded: {error})");
        }
        Ok(Released::Delivered(delivery))
    }
}

impl Released {
    pub fn answer(&self) -> Answer {
        matches!(self, Self::Signed(_) | Self::Delivered(Delivery { status: DeliveryStatus::Succeeded, .. })).into()
    }

    /// `{record, release}` on one line. If the release was tried and failed, `error` says why.
    pub fn beside(decided: &Decided, released: Option<&Result<Self>>) -> (Answer, String) {
        let (answer, rest) = match released {
            None => (Answer::No, json!({"release": null})),
            Some(Ok(released)) => (released.answer(), json!({"release": released})),
            Some(Err(error)) => {
                let answer = if error.kind() == ErrorKind::Refused { Answer::No } else { Answer::Error };
                (answer, json!({"release": null, "error": error.in_full()}))
            }
        };
        (answer, format!(r#"{{"record":{},{}"#, decided.record, &rest.to_string()[1..]))
    }
}

fn deliver(endpoint: &str, message: &serde_json::Value) -> Delivery {
    let unknown = |detail: String| Delivery { status: DeliveryStatus::Unknown, detail };
    let body = http::post(endpoint, &[], &message.to_string(), PATIENCE).and_then(|response| {
        match response.status().as_u16() {
            200 => http::read_body(response, MAX_ANSWER),
            status => Err(format!("the endpoint answered with status {status}")),
        }
    });
    let detail = match body {
        Ok(body) => body,
        Err(why) => return unknown(why),
    };
    let (sent, reply) = (
        &message["release"],
        serde_json::from_str::<Reply>(&detail).ok().filter(|_| detail.trim_start().starts_with('{')),
    );
    match reply
        .filter(|it| sent["businessTransactionId"] == it.business_transaction_id && sent["capability"] == it.capability)
    {
        Some(Reply { success: true, .. }) => Delivery { status: DeliveryStatus::Succeeded, detail },
        Some(_) => Delivery { status: DeliveryStatus::Failed, detail },
        None => unknown(format!("the endpoint's answer is not about this release: {detail}")),
    }
}
