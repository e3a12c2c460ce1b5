//! A request for a signature, as an approver receives it.

use serde::Deserialize;

use super::{Outcome, Record, Request};
use crate::approval::Demand;
use crate::json::{Limit, Value};
use crate::{Error, Result};

/// A request for a signature, from whichever kind of file it came in.
pub struct Ask<'a> {
    /// `None` for Parmana's own event, which doesn't hold it.
    pub request: Option<Request<'a>>,
    pub record: Option<Record<'a>>,
    pub action: &'a str,
    pub refusal: Option<&'a str>,
    /// What the file itself says is needed.
    pub stated: Vec<Demand<'a>>,
}

impl<'a> Ask<'a> {
    /// From a request, a refusal's record, or an approval-needed event.
    pub fn read(value: Value<'a>) -> Result<Self> {
        // A request may have any other members, so they say nothing about what it is.
        if value.get("intent").is_none() {
            if let Some(record) = value.get("record").or(value.get("requestHash").map(|_| value)) {
                return Self::from_record(Record::read(record)?);
            }
            if value.text("type") == Some("approval.needed") {
                let action = value.text("action").ok_or_else(|| Error::input("the event has no `action`"))?;
                let stated = demands(value.get("approvals").map(Value::items).unwrap_or_default(), action)?;
                return Ok(Self { request: None, record: None, action, refusal: value.text("decisionId"), stated });
            }
            if value.get("dryRun").is_some() {
                return Err(Error::input("this is the result of a dry run, which doesn't hold its request")
                    .with_help("give the request itself, or a refusal from `countersign decide`"));
            }
        }
        if value.canonical().len() > Limit::REQUEST.bytes {
            return Err(Limit::REQUEST.exceeded());
        }
        let request = Request::read(value)?;
        Ok(Self { request: Some(request), record: None, action: request.action, refusal: None, stated: Vec::new() })
    }

    fn from_record(record: Record<'a>) -> Result<Self> {
        record.check_hashes().map_err(|error| error.at("the refusal").with_help("ask for it to be sent again"))?;
        if record.outcome() != Some(Outcome::Rejected) {
            return Err(Error::refused("this record is not a refusal, so there is nothing to sign"));
        }
        let request = record.request()?;
        let (stated, refusal) = (record.needs()?, Some(record.header.decision_id));
        Ok(Self { request: Some(request), record: Some(record), action: request.action, refusal, stated })
    }
}

impl<'a> Record<'a> {
    /// The signatures that a refusal says it needs.
    pub fn needs(&self) -> Result<Vec<Demand<'a>>> {
        demands(self.list("needs"), self.request()?.action)
    }
}

fn demands<'a>(entries: &[Value<'a>], capability: &'a str) -> Result<Vec<Demand<'a>>> {
    #[derive(Deserialize)]
    struct Stated<'a> {
        signal: &'a str,
        artifact: Option<&'a str>,
        quorum: Option<u32>,
        exact: Option<bool>,
    }

    let demand = |entry: &Value<'a>| {
        let Stated { signal, artifact, quorum, exact } = entry.to_loosely()?;
        let resource_id =
            entry.get("resourceId").and_then(Value::as_id).ok_or_else(|| Error::input("a need has no `resourceId`"))?;
        let value = entry.get("value").filter(|value| *value != Value::Null);
        Ok(Demand { signal, capability, resource_id, value, artifact, quorum, exact: exact == Some(true) })
    };
    entries.iter().map(demand).collect()
}
